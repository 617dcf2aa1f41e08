"""The picker behind `/tree`: filters, folding and labels over an outline of the session."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any

from rich.text import Text

from pi_textual.base.text import one_line
from pi_textual.llm.messages import text_of
from pi_textual.sessions.entries import message_of, parse_timestamp
from pi_textual.sessions.session import Session
from pi_textual.tui.clipboard import copy_text
from pi_textual.tui.commands.outline import FILTERS, Node, Outline
from pi_textual.widgets.dialogs import InputDialog
from pi_textual.widgets.picker import Picker, PickerKey
from pi_textual.widgets.rows import excerpt, tick
from pi_textual.widgets.sheet import ask

_FILTER_ACTIONS = ("default", "noTools", "userOnly", "labeledOnly", "all")
_SPEAKER_STYLES = {"you": "bold accent", "agent": "success", "shell": "bashMode", "summary": "warning"}


class TreePicker(Picker[Node]):
    @classmethod
    async def load(cls, session: Session, filter_name: str) -> "TreePicker":
        outline = Outline(session)
        return cls(session, outline, filter_name, await asyncio.to_thread(outline.nodes, filter_name))

    def __init__(self, session: Session, outline: Outline, filter_name: str, nodes: list[Node]) -> None:
        self._session, self._outline, self._filter, self._outlined = session, outline, filter_name, nodes
        self._on_branch = {entry["id"] for entry in session.branch}
        self._folded: set[str] = set()
        self._shows_label_times = False
        self._words: Sequence[str] = ()
        self._here = self._outline.shown_as(session.leaf_id)
        filters = zip(_FILTER_ACTIONS, FILTERS, strict=True)
        super().__init__(
            self._title,
            self._outlined,
            text=lambda node: " ".join([self._label(node), *self._outline.describe(node.entry)]),
            row=self._draw,
            start=next((at for at, node in enumerate(self._outlined) if node.entry["id"] == self._here), 0),
            preview=lambda node, width: excerpt(self._full_text(node), width, self.search_words or self._words),
            empty="Nothing passes this filter.",
            verb="go there",
            keys=[
                PickerKey("app.tree.filter.cycleForward", "filter", partial(self._cycle_filter, 1)),
                PickerKey("app.tree.filter.cycleBackward", "", partial(self._cycle_filter, -1)),
                PickerKey("app.tree.foldOrUp", "fold", self._fold_or_up, on_item=True),
                PickerKey("app.tree.unfoldOrDown", "unfold", self._unfold_or_down, on_item=True),
                PickerKey("app.tree.editLabel", "label", self._edit_label, on_item=True),
                PickerKey("app.tree.toggleLabelTimestamp", "", self._toggle_label_times),
                PickerKey("app.message.copy", "copy", self._copy_entry, on_item=True),
                *(PickerKey(f"app.tree.filter.{key}", "", partial(self._toggle_filter, name)) for key, name in filters),
            ],
        )

    def point_at(self, entry_id: str, words: Sequence[str]) -> None:
        """Start at an entry on another branch, in which a search found these words."""
        self._words, self.notice = words, "The words are on another branch. Choose a row to go there, or close to stay."
        self.set_items(self._outlined, lambda node: node.entry["id"] == entry_id)

    @property
    def _title(self) -> str:
        return "Session tree" if self._filter == "default" else f"Session tree · {self._filter}"

    def _label(self, node: Node) -> str:
        if not (entry := self._session.labels.get(node.entry["id"])):
            return ""
        moment = parse_timestamp(entry.get("timestamp")) if self._shows_label_times else None
        when = f" · {moment.astimezone():%b %d %H:%M}" if moment else ""
        return f"[{one_line(entry['label'])}{when}] "

    def _draw(self, node: Node, width: int) -> Text:
        entry_id = node.entry["id"]
        speaker, said = self._outline.describe(node.entry)
        is_plain = entry_id in self._on_branch and speaker not in ("tool", "entry")
        return Text.assemble(
            tick(entry_id == self._here),
            (node.gutter, "dim"),
            ("▸ " if entry_id in self._folded else "", "accent"),
            (f"{speaker:<5} ", _SPEAKER_STYLES.get(speaker, "muted")),
            (self._label(node), "warning"),
            (one_line(said[: 4 * width]), "" if is_plain else "muted"),
        )

    def _full_text(self, node: Node) -> str:
        message: Any = message_of(node.entry) or {}
        is_result = message.get("role") == "toolResult"
        return text_of(message["content"]) if is_result else self._outline.describe(node.entry)[1]

    def _rebuild(self) -> None:
        """Later keys wait for the new rows, but the agent does not."""
        self.call_next(self._show_outline)

    async def _show_outline(self) -> None:
        """The highlight stays on its entry, or moves to the nearest one above it that is still shown."""
        highlighted = self.current.entry["id"] if self.current else self._session.leaf_id
        self._outlined = await asyncio.to_thread(self._outline.nodes, self._filter, self._folded)
        self.heading, self._here = self._title, self._outline.shown_as(self._session.leaf_id)
        wanted = self._outline.shown_as(highlighted)
        self.set_items(self._outlined, lambda node: node.entry["id"] == wanted)

    def _toggle_filter(self, name: str) -> None:
        self._filter = "default" if name == self._filter else name
        self._folded.clear()
        self._rebuild()

    def _cycle_filter(self, step: int) -> None:
        self._toggle_filter(FILTERS[(FILTERS.index(self._filter) + step) % len(FILTERS)])

    def _fold_or_up(self, node: Node) -> None:
        if node.starts_branch and node.has_children and node.entry["id"] not in self._folded:
            self._folded.add(node.entry["id"])
            self._rebuild()
        else:
            above = reversed(self._outlined[: self._outlined.index(node)])
            self._go_to(next((each for each in above if each.starts_branch), node))

    def _unfold_or_down(self, node: Node) -> None:
        if node.entry["id"] in self._folded:
            self._folded.remove(node.entry["id"])
            self._rebuild()
        else:
            below = self._outlined[self._outlined.index(node) + 1 :]
            self._go_to(next((each for each in below if each.starts_branch or not each.has_children), node))

    def _go_to(self, target: Node) -> None:
        self.set_items(self._outlined, lambda node: node is target)

    def _toggle_label_times(self) -> None:
        self._shows_label_times = not self._shows_label_times

    async def _edit_label(self, node: Node) -> None:
        old = self._session.label_of(node.entry["id"])
        new = await ask(self.app, InputDialog("Label", "empty for none", value=old))
        if new is not None and new.strip() != old:
            self._session.set_label(node.entry["id"], new.strip())
            self._rebuild()

    async def _copy_entry(self, node: Node) -> None:
        self.notice = await copy_text(self.app, self._full_text(node))
