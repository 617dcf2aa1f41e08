"""Where every prompt comes in, from any front end."""

from __future__ import annotations

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from typing import TYPE_CHECKING, Literal, NamedTuple

from pi_textual.base.encoding import decode
from pi_textual.base.errors import PitError
from pi_textual.base.files import as_prose
from pi_textual.base.text import well_formed
from pi_textual.extensions.events import Delivery, HeldPromptsChange, Input, InputSource
from pi_textual.extensions.registrations import Command
from pi_textual.llm.messages import Content, ImageBlock, UserMessage, blocks_of, text_of, user_message
from pi_textual.tools.attachments import attach_file, mentioned_images
from pi_textual.tools.seen import ATTACHED

if TYPE_CHECKING:
    from pi_textual.runtime.runtime import Runtime

Disposition = Literal["started", "queued", "handled"]
# A first word with a second slash is a path, and so a prompt.
_SLASH_COMMAND = re.compile(r"/([^\s/]+)(?:\s+(.*))?", re.DOTALL)


class Prompt(NamedTuple):
    text: str
    images: Sequence[ImageBlock] = ()


class Invocable(NamedTuple):
    """Something that can follow a slash: a command, a prompt template or a skill."""

    name: str
    description: str
    hint: str = ""


class Intake:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._in_order = asyncio.Lock()
        # Typed, and neither stored nor queued yet.
        self.held: list[str] = []

    def invocables(self) -> list[Invocable]:
        runtime = self._runtime
        found = {name: Invocable(name, it.description, it.hint) for name, it in runtime.extensions.commands.items()}
        if runtime.is_loaded:
            resources = runtime.workspace.resources
            for name, template in resources.prompts.items():
                found.setdefault(name, Invocable(name, template.description, template.argument_hint or ""))
            for name, skill in (
                resources.skills.items() if runtime.workspace.settings.get("enableSkillCommands") else ()
            ):
                found.setdefault(f"skill:{name}", Invocable(f"skill:{name}", skill.description))
        return list(found.values())

    def command_in(self, text: str) -> tuple[Command, str] | None:
        """The command that this text runs, and its arguments."""
        match = _SLASH_COMMAND.fullmatch(text.strip())
        command = self._runtime.extensions.commands.get(match[1]) if match else None
        return (command, match[2] or "") if match and command else None

    async def submit(
        self,
        text: str,
        images: Sequence[ImageBlock] = (),
        *,
        source: InputSource = "interactive",
        deliver: Delivery | None = "steer",
        expand: bool = True,
        queue_only: bool = False,
    ) -> Disposition:
        """Start a run, queue the text, or run it as a command, which is awaited. PitError if it is refused.

        `deliver` names the queue to use during a run; with None the prompt is refused then. `!` and `!!` are shell
        commands in the full-screen app alone.
        """
        runtime = self._runtime
        if source != "extension":
            await runtime.ready.wait()
        await runtime.navigator.settled()
        text = well_formed(text)
        if expand and (found := self.command_in(text)):
            if queue_only:
                raise PitError(f"/{found[0].name} is a command, so it cannot be queued. Send it as a prompt.")
            await runtime.extensions.run_command(*found)
            return "handled"
        is_typed = expand and source == "interactive" and runtime.display.mode == "tui"
        if is_typed and text.startswith("!") and text.strip("! \n"):
            if runtime.shell.is_running:
                raise PitError("Another shell command is still running. Wait for it, or press Esc to stop it.")
            await runtime.shell.run(text[1:].removeprefix("!").strip(), exclude_from_context=text.startswith("!!"))
            return "handled"
        # An input hook may itself send a prompt, which must not wait for the one in hand.
        async with nullcontext() if source == "extension" else self._in_turn(text, source):
            if runtime.runs.run and deliver is None:
                raise PitError(
                    "The agent is busy. Set streamingBehavior to 'steer' or 'followUp' to queue the message."
                )
            event = Input(text, list(images), source, (deliver or "follow_up") if runtime.runs.is_busy else None)
            if await runtime.hooks.input(event) is None:
                return "handled"
            message = await self._message_for(event, expand)
            await runtime.navigator.settled()
            if runtime.queue.is_held and runtime.runs.is_busy and not runtime.runs.run:
                deliver = "steer"  # The held follow-ups come after the message that releases them.
            runtime.queue.is_held = False
            if runtime.runs.is_busy or queue_only:
                runtime.queue.add(message, deliver or "follow_up", typed=text)
                return "queued"
            runtime.models.require()
            steering = runtime.queue.take("steer", whole=runtime.runs.left_queue)
            # What was meant for an earlier run must not have the last word.
            runtime.runs.start([*steering, message] if runtime.runs.left_queue else [message, *steering])
            return "started"

    @asynccontextmanager
    async def _in_turn(self, text: str, source: InputSource) -> AsyncIterator[None]:
        """A prompt that is cancelled, as when the app quits, stays held."""
        is_held = source == "interactive" and self._runtime.display.mode == "tui"
        if is_held:
            self.held.append(text)
            self._runtime.hooks.notify_soon(HeldPromptsChange())
        try:
            async with self._in_order:
                yield
        except asyncio.CancelledError:
            is_held = False
            raise
        finally:
            if is_held:
                self.held.remove(text)
                self._runtime.hooks.notify_soon(HeldPromptsChange())

    async def opening_prompts(self, piped: bytes = b"") -> list[Prompt]:
        """After `start`: the command line's prompts. Piped text and `@files` join the first. May raise PitError."""
        runtime = self._runtime
        workspace, words = runtime.workspace, runtime.extensions.flags.positionals
        texts = [word for word in words if not word.startswith("@")]
        problems: list[str] = []
        content: list[Content] = blocks_of(as_prose(decode(piped), "Standard input", problems).strip("\n"))
        resize = workspace.settings.get("images.autoResize")
        for name in (word[1:] for word in words if word.startswith("@")):
            content += await asyncio.to_thread(
                attach_file, name, workspace.places, runtime.tools.seen, problems, resize
            )
        if stamps := runtime.tools.seen.noted:
            runtime.session.append("custom", customType=ATTACHED, data=stamps)
        for problem in problems:
            runtime.display.notify(problem, "warning")
        parts = [runtime.secrets.mask(block["text"]) for block in content if block["type"] == "text"] + texts[:1]
        first = Prompt("\n\n".join(filter(str.strip, parts)), [block for block in content if block["type"] == "image"])
        return [prompt for prompt in (first, *map(Prompt, texts[1:])) if prompt.text.strip() or prompt.images]

    async def _message_for(self, event: Input, expand: bool) -> UserMessage:
        workspace = self._runtime.workspace
        text = await self._expanded(event) if expand else event.text
        images = list(event.images)
        if event.source != "rpc" and ("@" in event.text or "/" in event.text):
            resize = workspace.settings.get("images.autoResize")
            named = await asyncio.to_thread(mentioned_images, event.text, workspace.places, resize)
            images += [block for block in named if block["type"] == "image"]
            text = "\n\n".join(filter(None, [text, text_of(named)]))
        if not (text.strip() or images):
            raise PitError("The prompt is empty.")
        if images and (model := self._runtime.models.model) and "image" not in model.input:
            self._runtime.display.notify(f"{model.id} cannot see images, so it gets a note instead.", "warning")
        return user_message(text, images)

    async def _expanded(self, event: Input) -> str:
        if not (match := _SLASH_COMMAND.fullmatch(event.text.strip())):
            return event.text
        name, resources = match[1], self._runtime.workspace.resources
        skill = resources.skills.get(name.removeprefix("skill:")) if name.startswith("skill:") else None
        if found := skill or resources.prompts.get(name):
            return await asyncio.to_thread(found.expand, match[2] or "")
        if event.source == "interactive" and self._runtime.display.mode == "tui":
            from difflib import get_close_matches

            nearest = get_close_matches(name, [each.name for each in self.invocables()], 1, 0.5)
            raise PitError(
                f"There is no command /{name}. " + (f"Did you mean /{nearest[0]}?" if nearest else "See /help.")
            )
        return event.text
