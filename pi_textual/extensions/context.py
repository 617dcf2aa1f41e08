"""What a handler is told about the running agent, and what it can ask of it."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from pi_textual.extensions.jobs import Job
from pi_textual.extensions.ui import UI, Mode
from pi_textual.llm.model import Model, ThinkingLevel
from pi_textual.sessions.view import SessionView


class Launch(NamedTuple):
    """How to start another pit with this one's model, extensions and trust decision. Add a mode to `argv`."""

    argv: list[str]
    env: dict[str, str]


class Parent(NamedTuple):
    """The agent that this pit works for. A pit that one of its commands starts has the same parent."""

    # It is a pit, whose checkpoints cover what this one writes. Other programs start agents too.
    is_pit: bool
    # This pit is its subagent: it answers the dialogs, and ends this one when the run settles.
    is_connected: bool
    # It is connected, and runs in the full-screen app.
    has_screen: bool


def parent_of(env: Mapping[str, str], *, is_over_rpc: bool) -> Parent | None:
    """`bundled/subagents/child.py` sets both variables. Pi's extensions that start agents set only the first."""
    role, link = env.get("PI_ENSEMBLE_ROLE"), env.get("PIT_PARENT")
    if not role:
        return None
    is_connected = is_over_rpc and bool(link)
    return Parent(is_pit=role == "subagent", is_connected=is_connected, has_screen=is_connected and link == "attended")


class Context(Protocol):
    """`ctx`. There is one, and it always speaks of the current session, so it never goes stale."""

    @property
    def cwd(self) -> Path: ...

    @property
    def mode(self) -> Mode: ...

    @property
    def has_ui(self) -> bool:
        """Whether dialogs reach someone: in the full-screen app, in an editor and over RPC."""

    @property
    def ui(self) -> UI: ...

    @property
    def trusted(self) -> bool: ...

    @property
    def model(self) -> Model | None: ...

    @property
    def thinking_level(self) -> ThinkingLevel: ...

    @property
    def is_idle(self) -> bool: ...

    @property
    def is_compacting(self) -> bool:
        """True already while a run is being aborted for `/compact`."""

    @property
    def session(self) -> SessionView: ...

    @property
    def held_prompts(self) -> list[str]:
        """What the user has sent from the editor that is neither stored nor queued yet: an `input` hook has it."""

    @property
    def jobs(self) -> list[Job]:
        """Those that are running."""

    @property
    def cost(self) -> float:
        """What the whole session has cost so far, in US dollars."""

    def stop(self, reason: str, *, now: bool = False) -> None:
        """End the run before its next request, and say why; headless, pit then exits with status 3.

        If the model was finishing anyway, nothing happens. With `now`, a reply or a tool under way is cancelled too.
        """

    def ask_aside(self, question: str) -> AsyncGenerator[str, None]:
        """Ask the model about the conversation, also during a run, and get the answer in pieces. PitError if it fails.

        No tool runs, and nothing is stored but the cost. Closing the generator cancels the request.
        """

    def launch(
        self, without: Sequence[str] = (), model: Model | None = None, level: ThinkingLevel | None = None
    ) -> Launch:
        """`without` names further tools to withhold. `model` and `level` take the place of the current ones.

        PitError if a `tool_call` hook was given to the SDK as a function, which no other process can load.
        """

    # These wait for the run to end, so they are for commands and shortcuts. Within a run they raise PitError.
    # The last three give the destination session, or None if an extension cancelled the switch.

    async def wait_for_idle(self) -> None: ...

    async def pick_fork_point(self) -> str | None:
        """Let the user choose one of their earlier prompts; gives its entry id."""

    async def new_session(self) -> SessionView | None: ...

    async def fork(self, entry_id: str | None, position: Literal["before", "at"] = "before") -> SessionView | None:
        """Copy the path to an entry into a new session. `fork(ctx.session.leaf_id, "at")` is a clone."""

    async def switch_session(self, path: Path) -> SessionView | None: ...
