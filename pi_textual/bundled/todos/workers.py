"""The agents and monitors that other extensions have announced. None of this is stored."""

import json
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

from pi_textual.bundled.todos.state import Task

AgentState = Literal["queued", "running", "done", "failed", "stopped"]
MAX_AGENTS = 256


class Agent(NamedTuple):
    id: str
    name: str
    state: AgentState
    # Whether its end will wake the parent.
    notifies: bool
    # Rises with each agent that begins.
    serial: int

    @property
    def is_active(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def is_abandoned(self) -> bool:
        return self.state in ("failed", "stopped")

    @property
    def will_wake(self) -> bool:
        return self.is_active and self.notifies


def handle(name: str) -> str:
    """The form in which an owner is compared with an agent's name and id."""
    return name.strip().removeprefix("@").casefold()


def handles(*names: str) -> set[str]:
    return set(map(handle, names)) - {""}


class Workers:
    """What is known in one session."""

    def __init__(self, session_id: str) -> None:
        self.session_id = session_id
        self.monitors: set[str] = set()
        # Handles of the agents that run for other sessions, by the file of the session that each will wake.
        self.survivors: dict[str, set[str]] = {}
        # The files of the sessions that this one was forked from.
        self.ancestors: list[str] = []
        self._agents: dict[str, Agent] = {}
        self._serials = count()
        self._missing: dict[int, str] = {}

    def hear(self, agent_id: str, name: str, state: AgentState, notifies: bool | None = None) -> None:
        """`notifies` is None if the event does not say."""
        known = self._agents.get(agent_id)
        if known and (known.is_active or state not in ("queued", "running")):
            notifies = known.notifies if notifies is None else notifies
            agent = known._replace(name=name or known.name, state=state, notifies=notifies)
        else:
            agent = Agent(agent_id, name, state, bool(notifies), next(self._serials))
        if agent == known:
            return
        self._agents.pop(agent_id, None)
        self._agents[agent_id] = agent
        if len(self._agents) > MAX_AGENTS:
            del self._agents[next(iter(self._agents))]
        named = handles(agent.id, agent.name)
        self._missing = {number: owner for number, owner in self._missing.items() if owner not in named}

    def expect_owners(self, tasks: Iterable[Task]) -> None:
        """The process has just started, so whoever owned these tasks is gone unless an event names them."""
        owned = (task for task in tasks if task.get("owner") and not self.agent_of(task))
        self._missing = {task["id"]: handle(task["owner"]) for task in owned}

    def forget_reassigned(self, tasks: Iterable[Task]) -> None:
        self._missing = {task["id"]: self._missing[task["id"]] for task in tasks if self.is_missing(task)}

    def agent_of(self, task: Task) -> Agent | None:
        owner = handle(task.get("owner", ""))
        matches = [agent for agent in self._agents.values() if owner in handles(agent.id, agent.name)] if owner else []
        return max(matches, key=lambda agent: agent.serial, default=None)

    def is_missing(self, task: Task) -> bool:
        return self._missing.get(task["id"]) == handle(task.get("owner", ""))

    def works_for_ancestor(self, task: Task) -> bool:
        return any(handle(task.get("owner", "")) in self.survivors.get(file, ()) for file in self.ancestors)

    @property
    def will_wake(self) -> bool:
        """Whether anything will wake the parent."""
        return bool(self.monitors) or any(agent.will_wake for agent in self._agents.values())


def read_ancestors(parent: object) -> list[str]:
    """Blocking: a header's `parentSession`, then that file's own, and so on, spelled as they were written."""
    chain: list[str] = []
    while isinstance(parent, str) and parent not in chain:
        chain.append(parent)
        try:
            with Path(parent).open("rb") as file:
                parent = json.loads(file.readline(1 << 16)).get("parentSession")
        except (OSError, ValueError, AttributeError):
            break
    return chain
