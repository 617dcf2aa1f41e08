"""Why each todo is still in progress when a run ends, and what the user is told of it."""

from collections.abc import Sequence
from enum import Enum
from typing import Literal, NamedTuple

from pi_textual.bundled.todos.state import Task, TodoList
from pi_textual.bundled.todos.text import named, owner_label
from pi_textual.bundled.todos.workers import Workers
from pi_textual.extensions.helpers import plural, truncate

_NAMED_PER_GROUP = 3
_LONGEST_NAME = 100
_ARMED = "armed: no todo-owned wake (monitor and agent notices list session wakes)"


class Group(Enum):
    """In the order of the report."""

    ABANDONED = "owner agent failed or stopped"
    LOST = "owner agent not found after resume"
    ELSEWHERE = "agent running for another session, which it wakes instead of this one"
    HELD = "held by the parent"
    SILENT = "agent running without a completion notice"
    BLOCKED = "blocked"
    RUNNING = "agent running"


class Report(NamedTuple):
    text: str
    level: Literal["info", "warning"]
    # Equal for two reports of which the second is no news.
    substance: object


def classify(task: Task, todos: TodoList, workers: Workers) -> Group:
    agent, blockers = workers.agent_of(task), open_blockers(task, todos)
    if agent and agent.is_abandoned:
        return Group.ABANDONED
    if not agent and workers.works_for_ancestor(task):
        return Group.ELSEWHERE
    if not agent and workers.is_missing(task):
        return Group.LOST
    if agent and agent.is_active and not agent.notifies:
        return Group.SILENT
    if any(_is_live(blocker, workers) for blocker in blockers):
        return Group.BLOCKED
    return Group.RUNNING if agent and agent.is_active and not blockers else Group.HELD


def unattended(todos: TodoList, workers: Workers) -> list[Task]:
    """The todos that only the parent can move on, if nothing will wake it."""
    started = [] if workers.will_wake else todos.having("in_progress")
    return [task for task in started if classify(task, todos, workers) in (Group.HELD, Group.LOST)]


def report(todos: TodoList, workers: Workers) -> Report | None:
    started = todos.having("in_progress")
    if not started:
        return None
    groups: dict[Group, list[Task]] = {group: [] for group in Group}
    for task in started:
        groups[classify(task, todos, workers)].append(task)
    parts = [f"Run ended with {plural(len(started), 'in_progress todo')}, {_ARMED}"]
    parts += [_group_text(group, tasks, todos, workers) for group, tasks in groups.items() if tasks]
    alarming = [Group.ABANDONED, Group.LOST, Group.SILENT, *([] if workers.will_wake else [Group.HELD])]
    substance = [
        (group, [_facts(each, workers) for each in (task, *open_blockers(task, todos))])
        for group, tasks in groups.items()
        for task in tasks
    ]
    return Report("; ".join(parts), "warning" if any(map(groups.get, alarming)) else "info", substance)


def open_blockers(task: Task, todos: TodoList) -> list[Task]:
    blockers = (todos.by_id[number] for number in task.get("blockedBy", ()))
    return [blocker for blocker in blockers if blocker["status"] not in ("completed", "deleted")]


def _is_live(blocker: Task, workers: Workers) -> bool:
    agent = workers.agent_of(blocker)
    if blocker["status"] == "in_progress":
        return not (agent and agent.is_abandoned)
    return blocker["status"] == "pending" and bool(agent and agent.will_wake)


def _facts(task: Task, workers: Workers) -> object:
    agent = workers.agent_of(task)
    return task["id"], task["status"], task.get("owner"), agent and (agent.state, agent.notifies)


def _group_text(group: Group, tasks: Sequence[Task], todos: TodoList, workers: Workers) -> str:
    shown = tasks if group in (Group.ABANDONED, Group.LOST) else tasks[:_NAMED_PER_GROUP]
    more = [f"+{len(tasks) - len(shown)} more"] if len(shown) < len(tasks) else []
    return f"{group.value}: {', '.join([*(_task_text(task, todos, workers) for task in shown), *more])}"


def _task_text(task: Task, todos: TodoList, workers: Workers) -> str:
    def owner(of: Task) -> str:
        agent = workers.agent_of(of)
        return f"{owner_label(of)} {agent.state}" if agent else owner_label(of)

    blockers = [f"#{each['id']} {each['status']} {owner(each)}".rstrip() for each in open_blockers(task, todos)]
    notes = "; ".join(filter(None, [owner(task), f"by {', '.join(blockers)}" if blockers else ""]))
    return truncate(named(task), _LONGEST_NAME) + (f" ({notes})" if notes else "")
