"""Turning an approved plan into todos."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from textwrap import dedent
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from pi_textual.bundled.todos.actions import check_count, check_subject
from pi_textual.bundled.todos.state import Task, TodoList, is_plan_item

_CONTEXT_HEADINGS = {
    *("summary", "context", "background", "assumptions", "not adopted"),
    *("non goals", "risks", "notes", "open questions"),
}


class Item(NamedTuple):
    headings: tuple[str, ...]
    subject: str
    description: str
    # The whole item as written, nested lines and code included, without its bullet or number.
    body: str

    @property
    def identity(self) -> dict[str, Any]:
        return {"version": 1, "headingPath": list(self.headings), "workBody": self.body}


class Plan(NamedTuple):
    title: str
    items: list[Item]


def parse_plan(markdown: str) -> Plan:
    lines = re.split("\r\n?|\n", markdown.removeprefix("\ufeff"))
    blocks = SyntaxTreeNode(MarkdownIt().parse("\n".join(lines))).children
    path: dict[str, str] = {}
    items: list[Item] = []
    lead_in = ""
    for are_lists, run in groupby(blocks, lambda block: block.type.endswith("_list")):
        if not are_lists:
            for block in run:
                if block.type == "heading":
                    path = {tag: words for tag, words in path.items() if tag < block.tag} | {block.tag: _words(block)}
                lead_in = _words(block) if block.type == "paragraph" else ""
        elif not any(map(_is_context, [*path.values(), lead_in])):
            bullets = [bullet for block in run for bullet in block.children]
            items += filter(None, (_item(family, tuple(path.values()), lines) for family in _families(bullets, lines)))
    return Plan(next((_words(block) for block in blocks if block.tag == "h1"), "Plan"), items)


def adopt(todos: TodoList, plan: Plan, plan_id: str) -> TodoList:
    """The list with its plan items replaced. One that is unchanged, and has no twin in either plan, stays as it is."""
    others = [task for task in todos.tasks if not is_plan_item(task)]
    check_count(len(others) + len(plan.items))
    earlier = Counter(_key(task.get("planIdentity")) for task in todos.plan_items)
    coming = Counter(_key(item.identity) for item in plan.items)
    by_key = {_key(task.get("planIdentity")): task for task in todos.plan_items}
    seeded: list[Task] = []
    next_id = todos.next_id
    for item in plan.items:
        if earlier[key := _key(item.identity)] == coming[key] == 1:
            seeded.append(by_key[key])
        else:
            seeded.append(_new_task(next_id, item))
            next_id += 1
    ids = {task["id"] for task in [*others, *seeded]}
    tasks = tuple(_blocked_only_by(ids, task) for task in [*others, *seeded])
    return TodoList(tasks, next_id, {"id": plan_id, "title": plan.title})


def _new_task(number: int, item: Item) -> Task:
    check_subject(item.subject)
    task: Task = {"id": number, "subject": item.subject, "status": "pending", "source": "plan"}
    task["planIdentity"] = item.identity
    if item.description:
        task["description"] = item.description
    return task


def _key(identity: object) -> str:
    fields = identity if isinstance(identity, dict) else {}
    return repr([fields.get(name) for name in ("version", "headingPath", "workBody")])


def _blocked_only_by(ids: set[int], task: Task) -> Task:
    pruned = task.copy()
    if blockers := [each for each in pruned.pop("blockedBy", []) if each in ids]:
        pruned["blockedBy"] = blockers
    return pruned


def _words(block: SyntaxTreeNode) -> str:
    """The source of a heading or a paragraph, on one line."""
    return " ".join(line.strip() for line in block.children[0].content.split("\n"))


def _is_context(heading: str) -> bool:
    """`Risks`, and also `3. Risks:`, `**Non-goals**` and `Risks and open questions`."""
    parts = re.split(r"\band\b|[&/,]", heading.lower())
    return all(" ".join(re.findall(r"[^\W\d_]+", part)) in _CONTEXT_HEADINGS for part in parts)


def _families(bullets: Sequence[SyntaxTreeNode], lines: Sequence[str]) -> list[list[SyntaxTreeNode]]:
    """Each step with the bullets indented under it. Markdown nests none that stops short of its text, as under `10.`"""

    def indent(bullet: SyntaxTreeNode) -> int:
        line = lines[_span(bullet).start]
        return len(line) - len(line.lstrip())

    families: list[list[SyntaxTreeNode]] = []
    for bullet in bullets:
        if families and indent(bullet) >= indent(families[-1][0]) + 2:
            families[-1].append(bullet)
        else:
            families.append([bullet])
    return families


def _item(family: Sequence[SyntaxTreeNode], headings: tuple[str, ...], lines: Sequence[str]) -> Item | None:
    nodes = [node for bullet in family for node in bullet.walk()]
    first = next((node for node in nodes if node.type in ("paragraph", "heading")), None)
    if first is None or not (subject := _words(first).removeprefix("[ ] ")):
        return None
    rest = range(_span(first).stop, _span(family[-1]).stop)
    code = {number for node in nodes if node.type == "fence" for number in _span(node)}
    description = dedent("\n".join(lines[number] for number in rest if number not in code)).strip()
    nested = dedent("\n".join(lines[number] for number in rest))
    return Item(headings, subject, description, f"{subject}\n{nested}".strip())


def _span(node: SyntaxTreeNode) -> range:
    return range(*node.map) if node.map else range(0)
