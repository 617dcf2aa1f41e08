"""Which tool calls may run, and what becomes of their results."""

from collections.abc import Mapping
from pathlib import Path

from pi_textual.agent.tool import Tool, ToolResult
from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.base.masking import Secrets
from pi_textual.base.part import part
from pi_textual.extensions.events import ToolCallEvent, ToolResultEvent
from pi_textual.extensions.hooks import Hooks
from pi_textual.llm.messages import ToolCallBlock
from pi_textual.runtime.confinement import Confinement
from pi_textual.runtime.guards import Guards
from pi_textual.runtime.toolbox import Toolbox
from pi_textual.runtime.workspace import Workspace


@part
class CallGate:
    secrets: Secrets
    _toolbox: Toolbox
    _workspace: Workspace
    _guards: Guards
    _confinement: Confinement
    _hooks: Hooks

    @property
    def cwd(self) -> Path:
        return self._workspace.folders.cwd

    @property
    def tools(self) -> Mapping[str, Tool]:
        return self._toolbox.active

    async def check(self, call: ToolCallBlock, arguments: Json) -> Json:
        self._guards.require()
        self._confinement.require()
        event = ToolCallEvent(call["id"], call["name"], dict(arguments))
        if (block := await self._hooks.tool_call(event)) is not None:
            raise PitError(block.reason or "The call was blocked.")
        return dict(event.input)

    async def review(self, call: ToolCallBlock, arguments: Json, result: ToolResult) -> ToolResult:
        return await self._hooks.tool_result(ToolResultEvent(call["id"], call["name"], arguments, result))
