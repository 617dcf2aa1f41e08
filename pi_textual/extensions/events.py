"""The events that only extensions get, and what a handler may return to change what happens."""

from typing import Literal, NamedTuple

from pi_textual.agent.events import Event
from pi_textual.agent.tool import ToolResult
from pi_textual.base.files import Json
from pi_textual.llm.messages import CustomMessage, ImageBlock, Message
from pi_textual.sessions.entries import Entry
from pi_textual.sessions.view import SessionView

SwitchReason = Literal["new", "resume", "fork"]
InputSource = Literal["interactive", "rpc", "extension"]
Delivery = Literal["steer", "follow_up"]
# `next` is steering that goes with the very next request, whatever else is queued.
DeliveryOrNext = Delivery | Literal["next"]


class Block(NamedTuple):
    """From `tool_call`: the tool does not run, and the model is told why."""

    reason: str


class Cancel:
    """From `session_before_switch`: stay in this session."""


class Transform(NamedTuple):
    """From `input`: go on with this text instead. With `deliver`, it waits in that queue if the agent is busy."""

    text: str
    deliver: DeliveryOrNext | None = None


class Handled:
    """From `input`: nothing is sent."""


class Prepare(NamedTuple):
    """From `before_agent_start`: a message to add after the prompt, and the system prompt for this run."""

    message: CustomMessage | None = None
    system_prompt: str | None = None


class SessionStart(Event, type="session_start"):
    """State has been replayed. Extensions outlive a session, so reset here whatever belongs to one."""

    reason: SwitchReason | Literal["startup", "reload"]
    previous: SessionView | None = None


class SessionShutdown(Event, type="session_shutdown"):
    """The session is being left. Spawned tasks are cancelled next."""

    reason: SwitchReason | Literal["quit", "reload"]


class SessionBeforeSwitch(Event, type="session_before_switch"):
    """May return `Cancel()`. A clone counts as a fork."""

    reason: SwitchReason


class SessionDeleted(Event, type="session_deleted", on_wire=False):
    """The user deleted another session's file. Delete whatever you keep for it."""

    session: SessionView


class SessionTree(Event, type="session_tree"):
    """The leaf moved within the session, and state has been replayed."""

    old_leaf_id: str | None
    new_leaf_id: str | None


class SessionCompact(Event, type="session_compact"):
    """A compaction was stored. A message sent from here reaches the model with the very next request."""

    entry: Entry


class Input(Event, type="input"):
    """A prompt, before skills and templates are expanded. May return `Transform` or `Handled()`.

    `delivery` is None if the agent is idle.
    """

    text: str
    images: list[ImageBlock]
    source: InputSource
    delivery: Delivery | None


class BeforeAgentStart(Event, type="before_agent_start"):
    """Once for each run, with its prompt stored already. May return `Prepare`."""

    prompt: str
    system_prompt: str


class ContextEvent(Event, type="context"):
    """Before each request, with a copy of its messages. May return the list to send this once."""

    messages: list[Message]


class ToolCallEvent(Event, type="tool_call"):
    """Before a tool runs. `input` may be changed in place. May return `Block`; an exception blocks too."""

    tool_call_id: str
    tool_name: str
    input: Json


class ToolResultEvent(Event, type="tool_result"):
    """After a tool ran. May return another `ToolResult`."""

    tool_call_id: str
    tool_name: str
    input: Json
    result: ToolResult


class AgentBeforeSettle(Event, type="agent_before_settle"):
    """The model has finished, with no error or abort. May return a `custom_message`, which it must then answer."""


class BeforeFollowUp(Event, type="before_follow_up"):
    """The model has finished, and a follow-up is next. May return a `custom_message`, which it must answer first."""


class RetriesSpent(Event, type="retries_spent"):
    """A transient error outlasted `retry.maxRetries`, or a limit ends at a stated time, and no fallback is left.

    May return the seconds to wait before one more try. `retry_after` is the wait that the service asked for, which is
    never cut short. `backoff` is where the doubling of the waits has got to.
    """

    attempt: int
    error_message: str
    retry_after: float | None = None
    backoff: float = 0


class WorkEnded(Event, type="work_ended", on_wire=False):
    """No run is under way or due, and no job will wake the model. `cut_short` if the last of them did not finish."""

    cut_short: bool


class UIPromptStart(Event, type="ui_prompt_start"):
    """In the full-screen app, a question from `ctx.ui` began to wait for the user."""

    title: str


class UIPromptEnd(Event, type="ui_prompt_end"):
    """That question was answered or withdrawn."""


class TerminalAttached(Event, type="terminal_attached", on_wire=False):
    """A terminal attached to a run that was live already. The user last typed `away` seconds ago."""

    away: float


class IdleInterrupt(Event, type="idle_interrupt", on_wire=False):
    """Esc on an empty editor, or `abort` over RPC, with no run to stop. Background work may take it as meant for it."""


class HeldPromptsChange(Event, type="held_prompts_change"):
    """`ctx.held_prompts` changed."""


class EditorChange(Event, type="editor_change"):
    """The draft in the full-screen app changed; `ctx.ui.editor_text` has it."""
