"""The prompts of the command line."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from pi_textual.base.encoding import decode
from pi_textual.base.files import as_prose
from pi_textual.base.limits import require_prompt_fits, size_of
from pi_textual.base.masking import Secrets
from pi_textual.base.part import part
from pi_textual.extensions.flags import Flags
from pi_textual.extensions.ui import Display
from pi_textual.llm.messages import ImageBlock, blocks_of, text_of
from pi_textual.resources.settings_table import RESIZE_IMAGES
from pi_textual.runtime.workspace import Workspace
from pi_textual.sessions.current import Current
from pi_textual.tools.attachments import attach_file
from pi_textual.tools.seen import ATTACHED, SeenFiles


class Prompt(NamedTuple):
    text: str
    images: Sequence[ImageBlock] = ()


@part
class FirstPrompts:
    _flags: Flags
    _workspace: Workspace
    _current: Current
    _seen: SeenFiles
    _secrets: Secrets
    _display: Display

    async def read(self, piped: bytes = b"") -> list[Prompt]:
        """Once the extensions have taken their flags. Piped text and `@files` join the first. May raise PitError."""
        names = [word[1:] for word in self._flags.positionals if word.startswith("@")]
        texts = [word for word in self._flags.positionals if not word.startswith("@")]
        folders, resize = self._workspace.folders, self._workspace.settings.get(RESIZE_IMAGES)
        problems: list[str] = []
        content = blocks_of(as_prose(decode(piped), "Standard input", problems).strip("\n"))
        size = len(piped)
        for name in names:
            blocks = await asyncio.to_thread(attach_file, name, folders, self._seen, problems, resize)
            size += size_of(text_of(blocks))
            require_prompt_fits(size, "With its files, the prompt")
            content += blocks
        if self._seen.noted:
            self._current.session.append("custom", customType=ATTACHED, data=dict(self._seen.noted))
        for problem in problems:
            self._display.notify(problem, "warning")
        attached = [self._secrets.mask(block["text"]) for block in content if block["type"] == "text"]
        images = [block for block in content if block["type"] == "image"]
        first = Prompt("\n\n".join(filter(str.strip, attached + texts[:1])), images)
        return [prompt for prompt in (first, *map(Prompt, texts[1:])) if prompt.text.strip() or prompt.images]
