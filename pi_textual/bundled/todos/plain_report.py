"""The report of open todos as a person reads it: a line for each, with what holds it up."""

from rich.text import Text

from pi_textual.bundled.todos.drawing import with_code
from pi_textual.bundled.todos.report import Group, classify, open_blockers
from pi_textual.bundled.todos.state import Task, TodoList
from pi_textual.bundled.todos.text import id_list, owner_label
from pi_textual.bundled.todos.workers import Workers
from pi_textual.extensions.drawing import clip
from pi_textual.extensions.helpers import one_line, plural, truncate

_MOST_NAMED = 5
_LONGEST_SUBJECT = 100


def plain_report(todos: TodoList, workers: Workers, level: str) -> Text:
    """The most alarming come first."""
    groups = {task["id"]: classify(task, todos, workers) for task in todos.having("in_progress")}
    started = sorted(todos.having("in_progress"), key=lambda task: list(Group).index(groups[task["id"]]))
    heading = f"{plural(len(started), 'todo')} {'is' if len(started) == 1 else 'are'} still in progress."
    if workers.will_wake:
        heading += " The agent goes on when its background work reports."
    elif level == "warning":
        heading += " Send a message to go on."
    lines = [Text(heading, "warning" if level == "warning" else "muted")]
    for task in started[:_MOST_NAMED]:
        subject = clip(with_code(one_line(task["subject"]), "text"), _LONGEST_SUBJECT)
        reason = _reason(task, groups[task["id"]], todos, workers)
        lines.append(Text.assemble((f"◐ #{task['id']} ", "dim"), subject, (f" · {reason}", "muted")))
    if len(started) > _MOST_NAMED:
        lines.append(Text(f"and {len(started) - _MOST_NAMED} more · /todos", "dim"))
    return Text("\n").join(lines)


def _reason(task: Task, group: Group, todos: TodoList, workers: Workers) -> str:
    owner, agent = truncate(owner_label(task), 32), workers.agent_of(task)
    state = agent.state if agent else ""
    blockers = id_list((each["id"] for each in open_blockers(task, todos)), ", ")
    match group:
        case Group.ABANDONED:
            return f"{owner} failed" if state == "failed" else f"{owner} was stopped"
        case Group.LOST:
            return f"{owner} has not been seen since pit restarted"
        case Group.ELSEWHERE:
            return f"{owner} is on it, and reports to another session"
        case Group.SILENT:
            return f"{owner} is on it, but will not say when it is done"
        case Group.BLOCKED:
            return f"waits for {blockers}"
        case Group.RUNNING:
            return f"{owner} is queued" if state == "queued" else f"{owner} is on it"
    if blockers:
        return f"waits for {blockers}, which nobody is working on"
    if agent:
        return f"{owner} has finished, but it is not marked done"
    return f"assigned to {owner}" if owner else "nobody is working on it"
