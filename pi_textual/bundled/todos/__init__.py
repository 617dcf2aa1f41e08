"""Todos: a task list that the model keeps and the user sees."""

import asyncio

from pi_textual.bundled.todos import text
from pi_textual.bundled.todos.actions import Refusal
from pi_textual.bundled.todos.agent_tracker import AgentTracker
from pi_textual.bundled.todos.config import read_config
from pi_textual.bundled.todos.controller import PanelController
from pi_textual.bundled.todos.marks import Marks
from pi_textual.bundled.todos.reminders import Reminders
from pi_textual.bundled.todos.state import Task, TodoList
from pi_textual.bundled.todos.tool import todo_tool
from pi_textual.extensions import ExtensionAPI, State, channels
from pi_textual.extensions.helpers import Json


def setup(pi: ExtensionAPI) -> None:
    todos = pi.state("rpiv-todo-state", TodoList, from_details={"todo": lambda details: details}, summary=_summary)
    config = read_config(pi.env, pi.home)
    tracker, marks = AgentTracker(pi, todos), Marks(pi)
    controller = PanelController(pi, todos, tracker, marks, config.collapse_keys)
    Reminders(pi, todos, tracker)
    pi.register_tool(todo_tool(pi.ctx, todos, marks, config, lambda: controller.labels))

    def completed_since(entry_id: str) -> list[Task]:
        earlier = {(task["id"], task["subject"]) for task in todos.read(pi.ctx.session, entry_id).having("completed")}
        return [task for task in todos.value.having("completed") if (task["id"], task["subject"]) not in earlier]

    pi.events.on(channels.TODOS_OPEN, lambda _: [_on_bus(task, marks) for task in todos.value.open])
    pi.events.on(channels.TODOS_ALL, lambda _: [_on_bus(task, marks) for task in todos.value.listed])
    pi.events.on(channels.TODOS_COMPLETED, lambda since: [_on_bus(task, marks) for task in completed_since(since)])
    todos.watch(lambda: pi.events.emit(channels.TODOS_CHANGED, _progress(todos.value)))
    _follow_plans(pi, todos)


def _progress(todos: TodoList) -> channels.TodosChange:
    tasks = todos.having("in_progress") or todos.open
    return {"done": todos.done, "total": len(todos.listed), "current": tasks[0]["subject"] if tasks else ""}


def _summary(todos: TodoList) -> str | None:
    return f"{todos.done}/{len(todos.listed)} todos" if todos.listed else None


def _on_bus(task: Task, marks: Marks) -> Json:
    facts: Json = {"id": task["id"], "subject": task["subject"], "status": task["status"]}
    if "source" in task:
        facts["source"] = task["source"]
    if mark := marks.of(task):
        facts |= {"evidence": task.get("evidence", ""), "mark": mark}
    return facts


def _follow_plans(pi: ExtensionAPI, todos: State[TodoList]) -> None:
    def with_plan(before: TodoList, event: channels.Proposal) -> TodoList:
        from pi_textual.bundled.todos.plan_items import adopt, parse_plan

        return adopt(before, parse_plan(event["plan"]), event["id"])

    async def object_to(event: channels.Proposal) -> str | None:
        try:
            await asyncio.to_thread(with_plan, todos.value, event)
        except Refusal as refusal:
            return f"Its steps cannot become todos: {refusal}."
        return None

    def take_up(event: channels.Proposal) -> str:
        todos.commit(with_plan(todos.value, event))
        return text.after_approval(todos.value)

    pi.events.on(channels.PLAN_PROPOSED, object_to)
    pi.events.on(channels.PLAN_APPROVED, take_up)
