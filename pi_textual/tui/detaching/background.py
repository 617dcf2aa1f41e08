"""The start of `pit --bg`, whose caller waits until the run is under way or has failed to start."""

import asyncio
from collections.abc import Sequence

from pi_textual.base.errors import PitError
from pi_textual.base.text import sanitize
from pi_textual.runs.fork import Caller
from pi_textual.runtime.client import Client, Prompt
from pi_textual.tui.ui_bridge import ScreenDisplay

# A prompt may be a command that takes its time.
_SECONDS_TO_ACCEPT = 2


class BackgroundStart:
    def __init__(self, client: Client, display: ScreenDisplay, caller: Caller) -> None:
        self._client, self._display, self._caller = client, display, caller
        self._warnings: list[str] = []
        self._has_returned = False
        display.on_warning, display.on_question = self._warnings.append, self._leave_question

    async def send(self, prompts: Sequence[Prompt]) -> None:
        """Raises PitError if there is nothing to do, or it cannot be done."""
        client = self._client
        if not (prompts or client.snapshot.session.is_stored):
            raise PitError('There is no prompt. Give one, as in: pit --bg "make the tests pass"')
        if problem := client.models.problem:
            raise PitError(problem)
        timer = asyncio.get_running_loop().call_later(_SECONDS_TO_ACCEPT, self._return)
        try:
            for prompt in prompts:
                await self._submit(prompt)
        finally:
            timer.cancel()
        self._return()

    async def _submit(self, prompt: Prompt) -> None:
        try:
            await self._client.submit(prompt.text, prompt.images, deliver="follow_up")
        except PitError as error:
            if not self._has_returned:
                raise
            self._display.notify(str(error), "error")
            self._display.editor_text = "\n\n".join(filter(None, [self._display.editor_text, prompt.text]))

    def _leave_question(self) -> None:
        self._warnings.append("The run waits on a question. Attach to answer it.")
        self._return()

    def _return(self) -> None:
        if self._has_returned:
            return
        self._has_returned = True
        self._display.on_warning, self._display.on_question = lambda text: None, lambda: None
        warnings = "".join(f"pit: {sanitize(each)}\n" for each in self._warnings)
        self._caller.let_go(f"{sanitize(self._client.snapshot.session.id)}\n", warnings)
