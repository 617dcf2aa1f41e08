"""The public extension API. An extension is a module with `setup(pi: ExtensionAPI)`, sync or async."""

from pi_textual.agent.events import (
    AgentEnd,
    AgentSettled,
    AgentStart,
    AutoRetryEnd,
    AutoRetryStart,
    BeforeToolRun,
    Event,
    MessageEnd,
    MessageStart,
    MessageUpdate,
    QueueUpdate,
    ToolExecutionEnd,
    ToolExecutionStart,
    ToolExecutionUpdate,
    TurnEnd,
    TurnStart,
)
from pi_textual.agent.tool import Invocation, Tool, ToolKind, ToolResult
from pi_textual.base.errors import PitError
from pi_textual.base.schema import CAMEL_CASE
from pi_textual.extensions import channels
from pi_textual.extensions.answer import Answer
from pi_textual.extensions.api import ExtensionAPI
from pi_textual.extensions.bus import Channel
from pi_textual.extensions.command_runs import COMMAND_ENDED, CommandRun, commands_run
from pi_textual.extensions.context import Context, Launch
from pi_textual.extensions.events import (
    AgentBeforeSettle,
    BeforeAgentStart,
    Block,
    Cancel,
    ContextEvent,
    EditorChange,
    Handled,
    IdleInterrupt,
    Input,
    Prepare,
    RetriesSpent,
    SessionBeforeSwitch,
    SessionCompact,
    SessionDeleted,
    SessionShutdown,
    SessionStart,
    SessionTree,
    TerminalAttached,
    ToolCallEvent,
    ToolResultEvent,
    Transform,
    UIPromptStart,
    WorkEnded,
)
from pi_textual.extensions.jobs import Job, JobChange
from pi_textual.extensions.registrations import Completion
from pi_textual.extensions.state import State
from pi_textual.extensions.ui import UI, Panel
from pi_textual.llm.messages import CustomMessage, Message, Usage, custom_message, text_of
from pi_textual.llm.model import Model
from pi_textual.llm.provider import (
    Chunk,
    Finish,
    Provider,
    ProviderError,
    Request,
    TextDelta,
    ThinkingDelta,
    TokenCounts,
    ToolCallDelta,
)
from pi_textual.resources import settings_table as settings
from pi_textual.sessions.entries import Entry
from pi_textual.sessions.view import SessionView
from pi_textual.tools.process import Process
from pi_textual.tools.stored import result_of

__all__ = [
    "CAMEL_CASE", "COMMAND_ENDED", "UI", "AgentBeforeSettle", "AgentEnd", "AgentSettled", "AgentStart", "Answer",
    "AutoRetryEnd", "AutoRetryStart", "BeforeAgentStart", "BeforeToolRun", "Block", "Cancel", "Channel", "Chunk",
    "CommandRun", "Completion", "Context", "ContextEvent", "CustomMessage", "EditorChange", "Entry", "Event",
    "ExtensionAPI", "Finish", "Handled", "IdleInterrupt", "Input", "Invocation", "Job", "JobChange", "Launch",
    "Message", "MessageEnd", "MessageStart", "MessageUpdate", "Model", "Panel", "PitError", "Prepare",
    "Process", "Provider", "ProviderError", "QueueUpdate", "Request", "RetriesSpent", "SessionBeforeSwitch",
    "SessionCompact", "SessionDeleted", "SessionShutdown", "SessionStart", "SessionTree", "SessionView", "State",
    "TerminalAttached", "TextDelta", "ThinkingDelta", "TokenCounts", "Tool", "ToolCallDelta", "ToolCallEvent",
    "ToolExecutionEnd", "ToolExecutionStart", "ToolExecutionUpdate", "ToolKind", "ToolResult", "ToolResultEvent",
    "Transform", "TurnEnd", "TurnStart", "UIPromptStart", "Usage", "WorkEnded", "channels", "commands_run",
    "custom_message", "result_of", "settings", "text_of",
]  # fmt: skip
