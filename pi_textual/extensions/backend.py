"""What `pi` needs of the runtime. Not public."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Protocol

from pi_textual.agent.events import Event
from pi_textual.agent.tool import Tool, ToolKind
from pi_textual.base.paths import Folders
from pi_textual.extensions.context import Context
from pi_textual.extensions.events import Delivery, DeliveryOrNext
from pi_textual.extensions.jobs import Jobs
from pi_textual.llm.messages import CustomMessage, Usage
from pi_textual.providers.registry import ModelRegistry
from pi_textual.resources.settings import Settings
from pi_textual.sessions.current import Current
from pi_textual.sessions.temporary import TemporaryFiles
from pi_textual.tools.bash import Waiter
from pi_textual.tools.process import Process


class ToolChoice(Protocol):
    override: Sequence[str] | None

    @property
    def active(self) -> Mapping[str, Tool]: ...

    @property
    def kinds(self) -> Mapping[str, ToolKind]: ...

    @property
    def choices(self) -> list[str]: ...

    def bash_tool(self, wrap: Sequence[str]) -> Tool: ...

    def set_waiter(self, waiter: Waiter | None) -> None: ...

    def start_command(self, command: str) -> Process: ...

    def set_read_only(self, is_read_only: bool) -> None: ...

    async def require_read_only(self) -> None: ...


class Backend(NamedTuple):
    """What `pi` passes its calls on to."""

    ctx: Context
    current: Current
    settings: Settings
    models: ModelRegistry
    tools: ToolChoice
    jobs: Jobs
    temporary: TemporaryFiles
    folders: Folders
    env: Mapping[str, str]
    now: Callable[[], datetime]
    tell: Callable[[Event], None]
    trace: Callable[[str], None]
    add_skills: Callable[[Path], None]
    send_user_message: Callable[[str, Delivery, bool], Awaitable[bool]]
    send_message: Callable[[CustomMessage, DeliveryOrNext, bool], None]
    refresh_cache: Callable[[], Awaitable[Usage]]
    instructions_for: Callable[[Sequence[Path]], Awaitable[list[tuple[Path, str]]]]
