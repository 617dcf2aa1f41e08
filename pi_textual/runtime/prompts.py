"""Where every prompt comes in, from any front end."""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from typing import Literal, NamedTuple

from pi_textual.agent.events import QueueUpdate
from pi_textual.base.errors import PitError
from pi_textual.base.limits import require_near_window, require_prompt_fits, size_of
from pi_textual.base.part import part
from pi_textual.base.text import well_formed
from pi_textual.extensions.events import Delivery, DeliveryOrNext, HeldPromptsChange, Input, InputSource
from pi_textual.extensions.hooks import Hooks
from pi_textual.extensions.host import Host
from pi_textual.extensions.registrations import Command
from pi_textual.extensions.ui import Display
from pi_textual.llm.messages import CustomMessage, ImageBlock, Message, UserMessage, text_of, user_message
from pi_textual.resources.settings_table import AUTO_COMPACT, RESIZE_IMAGES, SKILL_COMMANDS
from pi_textual.runtime.dispatcher import texts_of
from pi_textual.runtime.meter import estimate_text
from pi_textual.runtime.model_choice import ModelChoice
from pi_textual.runtime.runner import Runner
from pi_textual.runtime.scheduler import Queued, Signal, Submit
from pi_textual.runtime.user_shell import UserShell
from pi_textual.runtime.workspace import Workspace
from pi_textual.sessions.current import Current
from pi_textual.tools.attachments import mentioned_images

Disposition = Literal["started", "queued", "handled"]
# A first word with a second slash is a path, and so a prompt.
_SLASH_COMMAND = re.compile(r"/([^\s/]+)(?:\s+(.*))?", re.DOTALL)
_BUSY = "The agent is busy. Set streamingBehavior to 'steer' or 'followUp' to queue the message."


class SlashCommand(NamedTuple):
    """Something that can follow a slash: a command, a prompt template or a skill."""

    name: str
    description: str
    hint: str = ""


@part
class Prompts:
    _runner: Runner
    _models: ModelChoice
    _workspace: Workspace
    _current: Current
    _shell: UserShell
    _host: Host
    _hooks: Hooks
    _display: Display

    def __post_init__(self) -> None:
        # Extensions may send prompts once they are loaded, and users once all is ready.
        self.is_loaded = False
        self.ready = asyncio.Event()
        # Typed, and neither stored nor queued yet.
        self.held: list[str] = []
        self._in_order = asyncio.Lock()

    def slash_commands(self) -> list[SlashCommand]:
        found = {name: SlashCommand(name, it.description, it.hint) for name, it in self._host.commands.items()}
        if self.is_loaded:
            resources = self._workspace.resources
            for name, template in resources.prompts.items():
                found.setdefault(name, SlashCommand(name, template.description, template.argument_hint or ""))
            if self._workspace.settings.get(SKILL_COMMANDS):
                for name, skill in resources.skills.items():
                    found.setdefault(f"skill:{name}", SlashCommand(f"skill:{name}", skill.description))
        return list(found.values())

    def command_in(self, text: str) -> tuple[Command, str] | None:
        """The command that this text runs, and its arguments."""
        match = _SLASH_COMMAND.fullmatch(text.strip())
        if not match or match[1] not in self._host.commands:
            return None
        return self._host.commands[match[1]], match[2] or ""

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

        `deliver` names the queue to use during a run; with None the prompt is refused then.
        """
        require_prompt_fits(size_of(text))
        if source != "extension":
            await self.ready.wait()
        await self._runner.wait_for_switch()
        text = well_formed(text)
        if expand and await self._run_as_command(text, source, queue_only):
            return "handled"
        # An input hook may itself send a prompt, which must not wait for the one in hand.
        async with nullcontext() if source == "extension" else self._in_turn(text, source):
            if self._runner.state.in_run and deliver is None:
                raise PitError(_BUSY)
            if (file := self._current.session.file) and file.lack_of_room:
                raise PitError(file.lack_of_room)
            asked = deliver or "follow_up"
            event = Input(text, list(images), source, asked if self._runner.state.is_busy else None)
            if (lane := await self._hooks.input(event, asked)) is None:
                return "handled"
            message = await self._message_for(event, expand)
            await self._runner.wait_for_switch()
            if not (self._runner.state.is_busy or queue_only):
                self._models.require()
            done = self._runner.apply(Submit(_queued(message, lane, text), may_start=not queue_only))
            return "started" if done.start_run else "queued"

    async def send_user_message(self, text: str, deliver: Delivery, expand: bool) -> bool:
        """For extensions. The user is told of a refusal."""
        try:
            if not self.is_loaded:
                raise PitError("A prompt cannot be sent during setup. Send it from session_start.")
            await self.submit(text, source="extension", deliver=deliver, expand=expand)
        except PitError as error:
            self._display.notify(str(error), "error")
            return False
        return True

    def send_message(self, message: CustomMessage, deliver: DeliveryOrNext, trigger_turn: bool) -> None:
        self._runner.apply(Submit(_queued(message, deliver) if trigger_turn else Queued(message, "context")))

    def take_back(self) -> QueueUpdate:
        """Take what the user queued out of the queue, and give its text."""
        return texts_of(self._runner.apply(Signal.TAKE_BACK).hand_back)

    def return_to_editor(self) -> None:
        """Put what the user queued before their draft."""
        texts = self.take_back()
        if returned := [*texts.steering, *texts.follow_up]:
            self._display.editor_text = "\n\n".join([*returned, *filter(None, [self._display.editor_text])])

    async def _run_as_command(self, text: str, source: InputSource, queue_only: bool) -> bool:
        if found := self.command_in(text):
            if queue_only:
                raise PitError(f"/{found[0].name} is a command, so it cannot be queued. Send it as a prompt.")
            await self._host.run_command(*found)
            return True
        if self._is_from_editor(source) and text.startswith("!") and text.strip("! \n"):
            if self._shell.is_running:
                raise PitError("Another shell command is still running. Wait for it, or press Esc to stop it.")
            await self._shell.run(text[1:].removeprefix("!").strip(), exclude_from_context=text.startswith("!!"))
            return True
        return False

    def _is_from_editor(self, source: InputSource) -> bool:
        return source == "interactive" and self._display.has_editor

    @asynccontextmanager
    async def _in_turn(self, text: str, source: InputSource) -> AsyncIterator[None]:
        """A prompt that is cancelled, as when the app quits, stays held."""
        is_held = self._is_from_editor(source)
        if is_held:
            self.held.append(text)
            self._hooks.tell_extensions_nowait(HeldPromptsChange())
        try:
            async with self._in_order:
                yield
        except asyncio.CancelledError:
            is_held = False
            raise
        finally:
            if is_held:
                self.held.remove(text)
                self._hooks.tell_extensions_nowait(HeldPromptsChange())

    async def _message_for(self, event: Input, expand: bool) -> UserMessage:
        workspace = self._workspace
        text = await self._expanded(event) if expand else event.text
        require_prompt_fits(size_of(text))  # a hook or a template may have added to it
        if (model := self._models.model) and workspace.settings.get(AUTO_COMPACT):
            # It would be summarised a piece at a time, and each piece is paid for.
            require_near_window(estimate_text(text), model.id, model.context_window)
        images = list(event.images)
        if event.source != "rpc" and ("@" in event.text or "/" in event.text):
            resize = workspace.settings.get(RESIZE_IMAGES)
            named = await asyncio.to_thread(mentioned_images, event.text, workspace.folders, resize)
            images += [block for block in named if block["type"] == "image"]
            text = "\n\n".join(filter(None, [text, text_of(named)]))
        if not (text.strip() or images):
            raise PitError("The prompt is empty.")
        if images and model and "image" not in model.input:
            self._display.notify(f"{model.id} cannot see images, so it gets a note instead.", "warning")
        return user_message(text, images)

    async def _expanded(self, event: Input) -> str:
        if not (match := _SLASH_COMMAND.fullmatch(event.text.strip())):
            return event.text
        name, resources = match[1], self._workspace.resources
        skill = resources.skills.get(name.removeprefix("skill:")) if name.startswith("skill:") else None
        if found := skill or resources.prompts.get(name):
            return await asyncio.to_thread(found.expand, match[2] or "")
        if self._is_from_editor(event.source):
            from difflib import get_close_matches

            nearest = get_close_matches(name[:100], [each.name for each in self.slash_commands()], 1, 0.5)
            advice = f"Did you mean /{nearest[0]}?" if nearest else "See /help."
            raise PitError(f"There is no command /{name}. {advice}")
        return event.text


def _queued(message: Message, lane: DeliveryOrNext, typed: str | None = None) -> Queued:
    return Queued(message, "steer", typed, is_urgent=True) if lane == "next" else Queued(message, lane, typed)
