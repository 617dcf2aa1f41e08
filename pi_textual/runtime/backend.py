"""The runtime as the extension host sees it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from pi_textual.agent.events import Event
from pi_textual.agent.tool import Tool
from pi_textual.base.errors import PitError
from pi_textual.base.paths import Places
from pi_textual.extensions.context import Context
from pi_textual.extensions.events import Delivery
from pi_textual.extensions.ui import Display
from pi_textual.llm.messages import CustomMessage
from pi_textual.llm.model import Model
from pi_textual.llm.provider import Provider
from pi_textual.resources.settings import Settings
from pi_textual.runtime.context import RuntimeContext
from pi_textual.sessions.session import Session
from pi_textual.tools.bash import bash_tool

if TYPE_CHECKING:
    from pi_textual.runtime.runtime import Runtime


class RuntimeBackend:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.context: Context = RuntimeContext(runtime)
        self.env: Mapping[str, str] = runtime.env

    @property
    def display(self) -> Display:
        return self._runtime.display

    @property
    def places(self) -> Places:
        return self._runtime.workspace.places

    @property
    def settings(self) -> Settings:
        return self._runtime.workspace.settings

    @property
    def session(self) -> Session:
        return self._runtime.session

    @property
    def scratch_dir(self) -> Path:
        return self._runtime.temporary.scratch

    def now(self) -> datetime:
        return self._runtime.options.clock()

    def publish(self, event: Event) -> None:
        self._runtime.events.publish(event)

    def trace(self, name: str) -> None:
        self._runtime.events.trace(name)

    async def send_user_message(self, text: str, deliver: Delivery, expand: bool) -> bool:
        try:
            if not self._runtime.is_loaded:
                raise PitError("A prompt cannot be sent during setup. Send it from session_start.")
            await self._runtime.intake.submit(text, source="extension", deliver=deliver, expand=expand)
        except PitError as error:
            self.display.notify(str(error), "error")
            return False
        return True

    def send_message(self, message: CustomMessage, deliver: Delivery, trigger_turn: bool) -> None:
        runtime = self._runtime
        if not trigger_turn or runtime.models.problem:
            runtime.runs.add_aside(message)
        elif runtime.runs.is_busy:
            runtime.queue.add(message, deliver)
        else:
            runtime.runs.start([message])

    def active_tools(self) -> list[str]:
        return list(self._runtime.tools.active)

    def set_active_tools(self, names: Sequence[str] | None) -> None:
        self._runtime.tools.override = None if names is None else list(names)

    def bash_tool(self, wrap: Sequence[str]) -> Tool:
        return bash_tool(self._runtime.tools.shell(wrap))

    def add_skills(self, folder: Path) -> None:
        self._runtime.workspace.resources.add_skills(folder)

    def register_provider(self, name: str, provider: Provider, models: Sequence[Model]) -> None:
        self._runtime.models.registry.register(name, provider, models)

    def unregister_provider(self, name: str) -> None:
        self._runtime.models.registry.unregister(name)
