"""What a call of the `todo` tool does to the list: a pure function, which raises `Refusal` or gives a new list."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

from pi_textual.bundled.todos import text
from pi_textual.bundled.todos.state import MAX_SUBJECT, MAX_TASKS, STATUSES, Task, TodoList, is_plan_item
from pi_textual.extensions import PitError
from pi_textual.extensions.helpers import Json, Schema, SchemaError, graphemes, one_line

MAX_OPS = 100
_TEXTS = ("subject", "description", "activeForm", "owner")
_EDITS = (*_TEXTS, "status", "evidence", "reason", "metadata", "addBlockedBy", "removeBlockedBy")
_ADVICE = {
    ("create", "status"): "a task starts pending, so update it afterwards",
    ("create", "addBlockedBy"): "use blockedBy",
    ("update", "blockedBy"): "use addBlockedBy or removeBlockedBy",
}
_TRANSITIONS = {
    "pending": ("in_progress", "completed", "deferred", "deleted"),
    "in_progress": ("pending", "completed", "deferred", "deleted"),
    "deferred": ("pending", "in_progress", "deleted"),
    "completed": ("deleted",),
    "deleted": (),
}
# The field that a status demands, and what belongs in it.
_REQUIRED_FOR = {
    "completed": ("evidence", "a command and its result, a commit, or a test name"),
    "deferred": ("reason", "why the work is put off"),
}

_STRING: Json = {"type": "string"}
_IDS: Json = {"type": "array", "items": {"type": "integer"}}
_OP_FIELDS: Json = {
    "id": {"type": "integer"},
    **dict.fromkeys((*_TEXTS, "evidence", "reason"), _STRING),
    "status": {"type": "string", "enum": list(STATUSES)},
    **dict.fromkeys(("blockedBy", "addBlockedBy", "removeBlockedBy"), _IDS),
    "metadata": {"type": "object"},
}


class Refusal(PitError):
    """The call changes nothing. The message names the field and the rule."""


class Outcome(NamedTuple):
    todos: TodoList
    text: str


def apply(todos: TodoList, arguments: Json) -> Outcome:
    try:
        call = PARAMETERS.validate(arguments)
    except SchemaError as error:
        raise Refusal(str(error)) from None
    return _perform(todos, call)


def check_subject(subject: str) -> None:
    if not one_line(subject):
        raise Refusal("subject cannot be blank")
    if len(subject) > MAX_SUBJECT and (len(subject) > 20 * MAX_SUBJECT or len(graphemes(subject)) > MAX_SUBJECT):
        raise Refusal(f"subject is limited to {MAX_SUBJECT:,} characters; put the detail in description")


def check_count(count: int) -> None:
    if count > MAX_TASKS:
        raise Refusal(f"the list is limited to {MAX_TASKS:,} tasks, deleted ones included; clear makes room")


def _perform(todos: TodoList, call: Json) -> Outcome:
    action = call["action"]
    perform, allowed = _ACTIONS[action]
    fields = {
        name: value
        for name, value in call.items()
        if name != "action" and value is not None and not (value == [] and name in ("addBlockedBy", "removeBlockedBy"))
    }
    if stray := [name for name in fields if name not in allowed]:
        takes = f"it takes {', '.join(allowed) or 'no other field'}"
        verb = "does" if len(stray) == 1 else "do"
        raise Refusal(f"{', '.join(stray)} {verb} not apply to {action}: {_ADVICE.get((action, stray[0]), takes)}")
    return perform(todos, fields)


def _create(todos: TodoList, fields: Json) -> Outcome:
    if not one_line(fields.get("subject", "")):
        raise Refusal("subject required for create")
    check_subject(fields["subject"])
    _check_blockers(todos, "blockedBy", fields.get("blockedBy", []))
    check_count(len(todos.tasks) + 1)
    task = _tidy({"id": todos.next_id, "subject": fields["subject"], "status": "pending", **fields})
    created = replace(todos, tasks=(*todos.tasks, task), next_id=todos.next_id + 1)
    return Outcome(created, f"Created {text.named(task, ': ')} (pending)")


def _update(todos: TodoList, fields: Json) -> Outcome:
    task = _find(todos, fields, "update")
    if fields.keys() == {"id"}:
        raise Refusal(
            "update requires at least one mutable field: "
            "subject, description, activeForm, status, owner, metadata, addBlockedBy, or removeBlockedBy"
        )
    number, old, new = task["id"], task["status"], fields.get("status", task["status"])
    if new != old and new not in _TRANSITIONS[old]:
        raise Refusal(f"illegal transition {old} → {new}")
    if old == "deleted" and fields.keys() != {"id", "status"}:
        raise Refusal(f"#{number} is deleted and cannot be edited")
    if "subject" in fields:
        check_subject(fields["subject"])
    _protect_plan(task, fields)
    edited = {
        **task,
        **{name: fields[name] for name in _TEXTS if name in fields},
        "status": new,
        "blockedBy": _blockers(todos, task, fields),
        "metadata": {**task.get("metadata", {}), **fields.get("metadata", {})},
        **_evidence_and_reason(task, new, fields),
    }
    updated = _tidy(edited)
    # As JSON, since Python takes true for 1.
    if json.dumps(updated, sort_keys=True) == json.dumps(_tidy(task), sort_keys=True):
        return Outcome(todos, f"No change: #{number} already matches the requested values (status: {old})")
    tasks = tuple(updated if each["id"] == number else each for each in todos.tasks)
    return Outcome(replace(todos, tasks=tasks), f"Updated #{number}" + (f" ({old} → {new})" if new != old else ""))


def _list(todos: TodoList, fields: Json) -> Outcome:
    tasks = todos.tasks if fields.get("includeDeleted") else todos.listed
    lines = [text.list_line(task) for task in tasks if fields.get("status") in (None, task["status"])]
    return Outcome(todos, "\n".join(lines) or "No tasks")


def _get(todos: TodoList, fields: Json) -> Outcome:
    return Outcome(todos, text.details(todos, _find(todos, fields, "get")))


def _delete(todos: TodoList, fields: Json) -> Outcome:
    task = _find(todos, fields, "delete")
    if task["status"] == "deleted":
        raise Refusal(f"#{task['id']} is already deleted")
    return Outcome(_update(todos, {**fields, "status": "deleted"}).todos, f"Deleted {text.named(task, ': ')}")


def _clear(todos: TodoList, fields: Json) -> Outcome:
    if todos.open_plan_items:
        raise Refusal("clear is refused while plan items are open: complete or defer each of them first")
    return Outcome(TodoList() if todos.tasks else todos, f"Cleared {len(todos.tasks)} tasks")


def _batch(todos: TodoList, fields: Json) -> Outcome:
    ops, lines = fields.get("ops", []), []
    if not 1 <= len(ops) <= MAX_OPS:
        raise Refusal(f"ops must hold 1 to {MAX_OPS} operations for batch")
    for index, op in enumerate(ops):
        try:
            todos, line = _perform(todos, op)
        except Refusal as refusal:
            raise Refusal(f"ops[{index}]: {refusal} (no operation was applied)") from None
        lines.append(f"{line}; reason: {one_line(op['reason'])}" if op.get("reason") else line)
    return Outcome(todos, "\n".join(lines))


def _call_schema(actions: Sequence[str], fields: Json) -> Json:
    action = {"type": "string", "enum": list(actions)}
    return {"type": "object", "properties": {"action": action, **fields}, "required": ["action"]}


# What performs each action, and the fields that it takes.
_ACTIONS: dict[str, tuple[Callable[[TodoList, Json], Outcome], Sequence[str]]] = {
    "create": (_create, (*_TEXTS, "metadata", "blockedBy")),
    "update": (_update, ("id", *_EDITS)),
    "list": (_list, ("status", "includeDeleted")),
    "get": (_get, ("id",)),
    "delete": (_delete, ("id",)),
    "clear": (_clear, ()),
    "batch": (_batch, ("ops",)),
}
_OPS = {"type": "array", "items": _call_schema(("create", "update", "delete"), _OP_FIELDS)}
PARAMETERS = Schema(_call_schema(list(_ACTIONS), {**_OP_FIELDS, "includeDeleted": {"type": "boolean"}, "ops": _OPS}))


def _find(todos: TodoList, fields: Json, action: str) -> Task:
    if "id" not in fields:
        raise Refusal(f"id required for {action}")
    if fields["id"] not in todos.by_id:
        raise Refusal(f"#{fields['id']} not found")
    return todos.by_id[fields["id"]]


def _tidy(task: Any) -> Task:
    """Without the fields and metadata keys that were emptied."""
    metadata = {key: value for key, value in task.get("metadata", {}).items() if value is not None}
    fields = {**task, "metadata": metadata}
    return cast(Task, {name: each for name, each in fields.items() if each not in ("", [], {}) or name == "subject"})


def _protect_plan(task: Task, fields: Json) -> None:
    if not is_plan_item(task):
        return
    if fields.get("status") == "deleted":
        raise Refusal(f"#{task['id']} is a plan item and cannot be deleted: complete it, or defer it with a reason")
    for name in ("subject", "description"):
        if name in fields and fields[name] != task.get(name, ""):
            raise Refusal(f"#{task['id']} is a plan item: its {name} is approved text and cannot be edited")


def _evidence_and_reason(task: Task, status: str, fields: Json) -> dict[str, str]:
    """The evidence and the reason that the task has after an update."""
    grounds = {"reason": ""} if status in ("pending", "in_progress") else {}
    for needing, (name, meaning) in _REQUIRED_FOR.items():
        given = fields.get(name)
        recorded = task.get(name) if task["status"] == needing else None
        if status != needing:
            if given is not None:
                raise Refusal(f"{name} applies only to a task that is or becomes {needing}")
        elif recorded:
            if given not in (None, recorded):
                raise Refusal(f"{name} of #{task['id']} is recorded and cannot change while it is {needing}")
        elif given and one_line(given):
            grounds[name] = given
        elif given is not None or task["status"] != needing:
            raise Refusal(f"{name} required to mark #{task['id']} {needing}: {meaning}")
    return grounds


def _blockers(todos: TodoList, task: Task, fields: Json) -> list[int]:
    added, removed = fields.get("addBlockedBy", []), fields.get("removeBlockedBy", [])
    if task["id"] in added:
        raise Refusal(f"cannot block #{task['id']} on itself")
    _check_blockers(todos, "addBlockedBy", added)
    _check_distinct("removeBlockedBy", removed)
    if task["id"] in _reachable(todos, added):
        raise Refusal("addBlockedBy would create a cycle in the blockedBy graph")
    return list(dict.fromkeys([*(each for each in task.get("blockedBy", ()) if each not in removed), *added]))


def _check_blockers(todos: TodoList, field: str, numbers: Sequence[int]) -> None:
    for number in numbers:
        if number not in todos.by_id:
            raise Refusal(f"{field}: #{number} not found")
        if todos.by_id[number]["status"] == "deleted":
            raise Refusal(f"{field}: #{number} is deleted")
    _check_distinct(field, numbers)


def _check_distinct(field: str, numbers: Sequence[int]) -> None:
    seen = set()
    for number in numbers:
        if number in seen:
            raise Refusal(f"{field}: #{number} is repeated")
        seen.add(number)


def _reachable(todos: TodoList, numbers: Sequence[int]) -> set[int]:
    """These tasks and all that they wait for, however indirectly."""
    found, waiting = set(numbers), list(numbers)
    while waiting:
        fresh = set(todos.by_id[waiting.pop()].get("blockedBy", ())) - found
        found |= fresh
        waiting += fresh
    return found
