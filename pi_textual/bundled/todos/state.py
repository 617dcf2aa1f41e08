"""The todo list, in the shape that Pi's todo extension stores, so that either program can carry on from the other."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypedDict, get_args

from pi_textual.extensions.helpers import Json, Schema, SchemaError

if TYPE_CHECKING:
    from pydantic_core import CoreSchema

Status = Literal["pending", "in_progress", "completed", "deferred", "deleted"]
STATUSES: tuple[Status, ...] = get_args(Status)
MAX_TASKS = 1000
MAX_SUBJECT = 2000


class Task(TypedDict):
    """Never changed in place, so snapshots share their tasks. Fields that are not listed here pass through."""

    id: int
    subject: str
    status: Status
    description: NotRequired[str]
    activeForm: NotRequired[str]
    blockedBy: NotRequired[list[int]]
    owner: NotRequired[str]
    metadata: NotRequired[Json]
    evidence: NotRequired[str]
    reason: NotRequired[str]
    source: NotRequired[str]
    planIdentity: NotRequired[Json]
    # Only Pi writes this: the lines nested in a plan item.
    planText: NotRequired[str]


_TEXTS = ("subject", "description", "activeForm", "owner", "evidence", "reason", "source", "planText")
_TASK = {
    "type": "object",
    "required": ["id", "subject", "status"],
    "properties": {
        "id": {"type": "integer", "minimum": 1},
        "status": {"enum": list(STATUSES)},
        "blockedBy": {"type": "array", "items": {"type": "integer"}},
        "metadata": {"type": "object"},
        **{name: {"type": "string"} for name in _TEXTS},
    },
}
_SNAPSHOT = Schema(
    type="object",
    required=["tasks", "nextId"],
    properties={"tasks": {"type": "array", "items": _TASK}, "nextId": {"type": "integer", "minimum": 1}},
)


def is_open(task: Task) -> bool:
    return task["status"] in ("pending", "in_progress")


def is_plan_item(task: Task) -> bool:
    return task.get("source") == "plan"


@dataclass(frozen=True)
class TodoList:
    tasks: tuple[Task, ...] = ()
    next_id: int = 1
    # The approved plan's `id` and `title`.
    plan: Json | None = None

    @cached_property
    def by_id(self) -> dict[int, Task]:
        return {task["id"]: task for task in self.tasks}

    @cached_property
    def listed(self) -> list[Task]:
        return [task for task in self.tasks if task["status"] != "deleted"]

    @cached_property
    def open(self) -> list[Task]:
        return list(filter(is_open, self.tasks))

    @cached_property
    def plan_items(self) -> list[Task]:
        return list(filter(is_plan_item, self.listed))

    @cached_property
    def open_plan_items(self) -> list[Task]:
        return list(filter(is_open, self.plan_items))

    @cached_property
    def done(self) -> int:
        return len(self.having("completed"))

    def having(self, status: Status) -> list[Task]:
        return [task for task in self.tasks if task["status"] == status]

    def to_json(self) -> Json:
        return {"tasks": list(self.tasks), "nextId": self.next_id, **({"plan": self.plan} if self.plan else {})}

    @classmethod
    def from_json(cls, data: object) -> TodoList:
        """ValueError if the snapshot is malformed."""
        try:
            snapshot = _SNAPSHOT.validate(data)
        except SchemaError as error:
            raise ValueError(str(error)) from None
        plan = snapshot.get("plan")
        todos = cls(tuple(snapshot["tasks"]), snapshot["nextId"], plan if isinstance(plan, dict) else None)
        if len(todos.by_id) < len(todos.tasks) or max(todos.by_id, default=0) >= todos.next_id:
            raise ValueError("an id is used twice, or would be")
        if any(blocker not in todos.by_id for task in todos.tasks for blocker in task.get("blockedBy", ())):
            raise ValueError("a dependency is missing")
        return todos

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> CoreSchema:
        """Without this, the defaults would make an empty list of a snapshot that has lost its tasks."""
        from pydantic_core import core_schema

        # The version tells Pi that every change has an entry of its own.
        entry = core_schema.plain_serializer_function_ser_schema(lambda it: {**it.to_json(), "persistenceVersion": 1})
        return core_schema.no_info_plain_validator_function(cls.from_json, serialization=entry)
