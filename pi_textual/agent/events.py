"""What a running agent reports. Every front end gets the same events; on the wire they have Pi's names and shapes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, dataclass_transform

from pi_textual.agent.tool import ToolResult
from pi_textual.base.files import Json
from pi_textual.base.schema import camel_case
from pi_textual.llm.messages import AssistantMessage, Message, ToolResultMessage, Usage

CompactionReason = Literal["manual", "threshold", "overflow"]
# Each subclass of `Event` adds its own.
EVENT_NAMES: set[str] = set()


@dataclass_transform()
class Event:
    """Each subclass is a dataclass, and `type` is its name. Events that Pi does not have stay off the wire."""

    type: ClassVar[str]
    on_wire: ClassVar[bool]

    def __init_subclass__(cls, type: str, on_wire: bool = True) -> None:
        cls.type, cls.on_wire = type, on_wire
        EVENT_NAMES.add(type)

    def __new__(cls, *values: Any, **fields: Any) -> Self:
        # Only now, and only the constructor, as generating the code of fifty dataclasses would slow every start.
        if cls.__annotations__ and "__dataclass_fields__" not in vars(cls):
            dataclass(cls, repr=False, eq=False)
        return super().__new__(cls)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def to_wire(self) -> Json:
        record: Json = {"type": self.type}
        for name, value in vars(self).items():
            if value is not None:
                record[camel_case(name)] = value.to_wire() if isinstance(value, ToolResult) else value
        return record


class AgentStart(Event, type="agent_start"):
    """The loop began. One prompt can take several loops: after a retry, for one."""


class AgentEnd(Event, type="agent_end"):
    """The loop ended, having made these messages."""

    messages: list[Message]
    will_retry: bool


class AgentSettled(Event, type="agent_settled"):
    """The run is over: no retry, compaction or continuation follows. `stop_reason` is set if `ctx.stop` ended it."""

    aborted: bool
    stop_reason: str | None = None


class TurnStart(Event, type="turn_start"):
    """One reply and its tool calls began."""


class TurnEnd(Event, type="turn_end"):
    """One reply and its tool calls ended."""

    message: AssistantMessage
    tool_results: list[ToolResultMessage]


class MessageStart(Event, type="message_start"):
    """A message of any role began."""

    message: Message


class MessageUpdate(Event, type="message_update"):
    """One step of a streamed reply, such as `{"type": "text_delta", "contentIndex": 0, "delta": "Hi"}`."""

    usage: Usage
    assistant_message_event: Json


class MessageEnd(Event, type="message_end"):
    """A message is whole, and is in the session."""

    message: Message


class ToolExecutionStart(Event, type="tool_execution_start"):
    """A call is about to be checked and run."""

    tool_call_id: str
    tool_name: str
    args: Json


class BeforeToolRun(Event, type="before_tool_run", on_wire=False):
    """Every gate has let a call through, and it runs once the handlers have returned. `writes` is its tool's."""

    tool_call_id: str
    tool_name: str
    input: Json
    writes: bool


class ToolExecutionUpdate(Event, type="tool_execution_update"):
    """A partial result, which replaces the last."""

    tool_call_id: str
    tool_name: str
    args: Json
    partial_result: ToolResult


class ToolExecutionEnd(Event, type="tool_execution_end"):
    """`duration_ms` is None if the tool did not run."""

    tool_call_id: str
    tool_name: str
    result: ToolResult
    is_error: bool
    duration_ms: int | None


class QueueUpdate(Event, type="queue_update"):
    """The texts that are queued now."""

    steering: list[str]
    follow_up: list[str]


class EntryAppended(Event, type="entry_appended"):
    """An extension stored an entry."""

    entry: Mapping[str, Any]


class SessionInfoChanged(Event, type="session_info_changed"):
    """The session was named."""

    name: str | None


class ThinkingLevelChanged(Event, type="thinking_level_changed"):
    """The level for the next request."""

    level: str


class CompactionStart(Event, type="compaction_start"):
    """A summary is being written."""

    reason: CompactionReason


class CompactionEnd(Event, type="compaction_end"):
    """`result` is None if the compaction failed or was aborted."""

    reason: CompactionReason
    result: Json | None
    aborted: bool
    will_retry: bool
    error_message: str | None = None


class AutoRetryStart(Event, type="auto_retry_start"):
    """A wait before a retry began. `attempt` passes `max_attempts` while an extension rides out an outage."""

    attempt: int
    max_attempts: int
    delay_ms: int
    error_message: str


class AutoRetryEnd(Event, type="auto_retry_end"):
    """Retrying is over."""

    success: bool
    attempt: int
    final_error: str | None = None


class SummaryRetryScheduled(Event, type="summarization_retry_scheduled"):
    """A wait began before a summary is asked for again."""

    attempt: int
    max_attempts: int
    delay_ms: int
    error_message: str


class SummaryRetryStart(Event, type="summarization_retry_attempt_start"):
    """That wait is over."""

    source: Literal["compaction", "branchSummary"]
    reason: CompactionReason | None


class SummaryRetryEnd(Event, type="summarization_retry_finished"):
    """Retrying a summary is over."""


class BashExecutionUpdate(Event, type="bash_execution_update"):
    """More raw output of the user's own command."""

    id: Any
    delta: str


class ExtensionError(Event, type="extension_error"):
    """An extension raised. The user has been notified already."""

    extension_path: str
    event: str
    error: str


class BashExecutionStart(Event, type="bash_execution_start", on_wire=False):
    """The user's own command began."""

    command: str
    exclude_from_context: bool


class BashExecutionEnd(Event, type="bash_execution_end", on_wire=False):
    """The user's own command ended. Its message joins the session without message events."""

    message: Message


class RunStart(Event, type="run_start", on_wire=False):
    """The agent became busy with a prompt. `agent_settled` is the other end."""


class Activity(Event, type="activity", on_wire=False):
    """What keeps the agent busy outside a run, such as summarising a branch; None when that is over."""

    label: str | None


class ModelChanged(Event, type="model_changed", on_wire=False):
    """Another model was chosen."""


class BranchChanged(Event, type="branch_changed", on_wire=False):
    """Another session or branch is now the active one, so the history must be drawn again."""


class Reloaded(Event, type="reloaded", on_wire=False):
    """Settings, resources and extensions were loaded: at start, on `/reload`, or for another project."""
