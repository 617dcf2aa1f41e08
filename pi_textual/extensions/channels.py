"""The bus channels of the built-in extensions, with what each carries and what may be answered."""

from typing import Literal, NotRequired, TypedDict

from pi_textual.agent.tool import ToolKind
from pi_textual.base.files import Json
from pi_textual.extensions.bus import Channel


class PinRequest(TypedDict):
    text: str
    level: NotRequired[Literal["warning", "action", "info"]]


class PinsChange(TypedDict):
    open: list[Json]
    new: list[Json]


class TodosChange(TypedDict):
    done: int
    total: int
    # The subject of the task in progress, or else of the next open one.
    current: str


class Standing(TypedDict):
    """`idle` is before the first run, and after one that the user stopped."""

    state: Literal["idle", "working", "needs you", "done"]
    # The question, the prompt in hand, or the answer.
    text: str
    # When it came to this state, in seconds since the epoch.
    since: float
    # It needs the user, and not merely for work that they broke off themselves.
    is_waiting: bool
    pins: list[Json]
    todos: TodosChange


class News(TypedDict):
    """Something to call the user for. `pins` has the ids of those that it is about."""

    state: Literal["needs you", "done"]
    text: str
    pins: list[int]


class Check(TypedDict):
    """The goal of `--until`. `passed` is None until it has been run, and `status` says how it stands in words."""

    command: str
    passed: bool | None
    status: str


class Proposal(TypedDict):
    id: str
    plan: str


class SubagentTurn(TypedDict):
    goes_on: bool
    failed: bool


class Writer(TypedDict):
    """Something outside a tool call that may change files: a job, a check, or the call of a subagent."""

    id: str
    kind: ToolKind
    command: object
    path: NotRequired[object]


PINS_RAISE = Channel[PinRequest, bool]("pins:raise")
PINS_OPEN = Channel[None, list[Json]]("pins:open")
PINS_CHANGED = Channel[PinsChange, None]("pins:changed")
PINS_QUESTIONS = Channel[PinsChange, None]("pins:questions")
TODOS_OPEN = Channel[None, list[Json]]("todos:open")
TODOS_ALL = Channel[None, list[Json]]("todos:all")
TODOS_COMPLETED = Channel[str, list[Json]]("todos:completed")
TODOS_CHANGED = Channel[TodosChange, None]("todos:changed")
STANDING_NOW = Channel[None, Standing]("standing:now")
STANDING_CHANGED = Channel[Standing, None]("standing:changed")
STANDING_NEWS = Channel[News, None]("standing:news")
UNTIL_CHECK = Channel[None, Check]("until:check")
PLAN_ACTIVE = Channel[None, bool]("plan:active")
PLAN_PROPOSED = Channel[Proposal, str]("plan:proposed")
PLAN_APPROVED = Channel[Proposal, str]("plan:approved")
CHECKPOINTS_CHANGES = Channel[Json | None, list[Json]]("checkpoints:changes")
# An answer has servers by name, in the form of `mcp.json`. Its values are taken as they are.
MCP_SERVERS = Channel[None, Json]("mcp:servers")
WRITING_STARTS = Channel[Writer, None]("writing:starts")
WRITING_ENDS = Channel[Writer, None]("writing:ends")
SUBAGENTS_WORKING = Channel[None, list[str]]("subagents:working")
SUBAGENTS_TURN_END = Channel[SubagentTurn, str]("subagents:turn_end")
# Other authors' extensions send these too, so a listener takes no field for granted.
SUBAGENTS_CREATED = Channel[Json, None]("subagents:created")
SUBAGENTS_STARTED = Channel[Json, None]("subagents:started")
SUBAGENTS_COMPLETED = Channel[Json, None]("subagents:completed")
SUBAGENTS_FAILED = Channel[Json, None]("subagents:failed")
SUBAGENTS_ANNOUNCE_SURVIVORS = Channel[Json, None]("subagents:announce_survivors")
SUBAGENTS_OTHER_SESSION_SURVIVOR = Channel[Json, None]("subagents:other_session_survivor")
MONITOR_STARTED = Channel[Json, None]("session-kit:monitor:started")
MONITOR_STOPPED = Channel[Json, None]("session-kit:monitor:stopped")


# The rest is not public. It passes between built-in extensions and the front ends, and may change.


class Shaped(TypedDict):
    """The answer in the form that a script asked for, or else the problem with it."""

    text: str
    problem: str | None


ANSWER_SHAPED = Channel[None, Shaped]("answer:shaped")
PLAN_CHOOSE = Channel[bool, None]("plan:choose")
CHECKPOINTS_RESTORED = Channel[None, None]("checkpoints:restored")
CHECKPOINTS_KEY = Channel[None, str]("checkpoints:key")
# What a subagent asks of its parent's servers, so that none is started twice.
MCP_REQUEST = Channel[Json, Json]("mcp:request")
# How an answer to a pin begins, as the model is given it.
PIN_REPLY = "Replying to pin #"
