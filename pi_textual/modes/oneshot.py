"""Print mode and JSON mode: run the command line's prompts, and exit."""

from contextlib import aclosing
from typing import TYPE_CHECKING, Literal

from pi_textual.agent.events import AutoRetryStart, CompactionEnd, Event
from pi_textual.base.errors import PitError
from pi_textual.base.files import json_line
from pi_textual.base.text import sanitize
from pi_textual.extensions.answer import Answer
from pi_textual.extensions.ui import Display, Level
from pi_textual.modes.piped import read_piped_input
from pi_textual.modes.stdio import ProtocolOut, run_until_signalled
from pi_textual.runtime.client import Client, Prompt
from pi_textual.runtime.headless import RunStopped, retry_notice, started, stream, text_of_answer
from pi_textual.runtime.options import Options
from pi_textual.runtime.wiring import connect

if TYPE_CHECKING:
    from rich.text import Text

FAILED, STOPPED = 1, 3


def run_oneshot(options: Options, mode: Literal["print", "json"]) -> int:
    """PitError if it cannot start."""
    piped = b"" if options.demo else read_piped_input()
    out = ProtocolOut()
    return run_until_signalled(_run(options, mode, piped, out), out)


class _Display(Display):
    """Keeps the plain notices, as those of a command are its answer."""

    def __init__(self, mode: Literal["print", "json"]) -> None:
        self.mode = mode
        self.notices: list[str] = []

    def notify(self, message: "str | Text", level: Level = "info", *, summary: "str | Text | None" = None) -> None:
        if level == "info":
            self.notices.append(sanitize(str(message)))
        super().notify(message, level)


async def _run(options: Options, mode: Literal["print", "json"], piped: bytes, out: ProtocolOut) -> int:
    def show(text: str) -> None:
        if mode == "print" and text:
            out.write(f"{sanitize(text) if out.is_terminal else text}\n".encode())

    def follow(event: Event) -> None:
        if mode == "print":
            _warn_of(event, display)
        elif event.on_wire:
            out.write(json_line(event.to_wire()))

    display = _Display(mode)
    async with started(connect(options, display)) as client:
        prompts = await client.first_prompts(piped)
        if not prompts:
            raise PitError('There is no prompt. Give one, as in: pit -p "explain this project"')
        if mode == "json":
            out.write(json_line(client.snapshot.session.header))
        client.subscribe(follow)
        try:
            for prompt in prompts:
                answer = Answer()
                text = await _answer(client, prompt, display, answer)
        except PitError as error:
            if not await client.extensions.shaped_answer():
                show(answer.before_failure)
            display.notify(str(error), "error")
            return STOPPED if isinstance(error, RunStopped) else FAILED
        show(text)
        is_cut_off = mode == "print" and answer.reply and answer.reply["stopReason"] == "length"
        if is_cut_off:
            display.notify("The answer was cut off at the model's output limit.", "warning")
        return FAILED if is_cut_off or client.extensions.has_command_failed else 0


async def _answer(client: Client, prompt: Prompt, display: _Display, answer: Answer) -> str:
    display.notices.clear()
    is_command = client.command_in(prompt.text)
    async with aclosing(stream(client, *prompt)) as events:
        async for event in events:
            answer.hear(event)
    if answer.text or not is_command:
        return await text_of_answer(client, answer)
    if display.mode == "json" and display.notices:  # which has no record for them
        display.notify("\n".join(display.notices), "warning")
    return "\n".join(display.notices)


def _warn_of(event: Event, display: Display) -> None:
    if isinstance(event, AutoRetryStart):
        display.notify(retry_notice(event), "warning")
    elif isinstance(event, CompactionEnd) and event.error_message:
        display.notify(event.error_message, "warning")
