"""The last line of the screen."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.style import Style
from rich.text import Text
from textual import events
from textual.content import Content

from pi_textual.widgets.lines import Lines
from pi_textual.widgets.wrapping import clip

_SEPARATOR = Text.assemble((" · ", "dim"))
_GAP = 3
_SHORTEST_CUT = 16


class Fact(NamedTuple):
    """Where room is short, the facts of least `weight` go first. One that `can_be_cut` is shortened if that will do.

    One that has a `brief` form gives way to it before anything is dropped. The `explanation` shows on hover.
    """

    text: Text
    weight: int
    on_right: bool = False
    can_be_cut: bool = False
    brief: Text | None = None
    explanation: str = ""


class Footer(Lines):
    DEFAULT_CSS = "Footer { dock: bottom; }"
    _facts: Sequence[Fact] = ()

    def show(self, facts: Sequence[Fact]) -> None:
        self._facts = facts
        self.redraw()

    def compose_lines(self, width: int) -> Sequence[Text]:
        return [Text.assemble(" ", footer_line(self._facts, width - 2))]

    def on_mouse_move(self, event: events.MouseMove) -> None:
        explanation = event.style.meta.get("explanation")
        self.tooltip = Content(explanation) if explanation else None


def footer_line(facts: Sequence[Fact], width: int) -> Text:
    """The weightiest fact always stays."""
    wanted = [fact for fact in facts if fact.text]
    if _needed(wanted) > width:
        wanted = [fact._replace(text=fact.brief or fact.text) for fact in wanted]
    kept: dict[int, Fact] = {}
    for place, fact in sorted(enumerate(wanted), key=lambda each: -each[1].weight):
        excess = _needed([*kept.values(), fact]) - width
        if excess <= 0 or not kept:
            kept[place] = fact
        elif fact.can_be_cut and (room := fact.text.cell_len - excess) >= _SHORTEST_CUT:
            kept[place] = fact._replace(text=clip(fact.text, room))
    left, right = _sides([kept[place] for place in sorted(kept)])
    return clip(Text.assemble(left, " " * (width - left.cell_len - right.cell_len), right), width)


def _sides(facts: Sequence[Fact]) -> list[Text]:
    sides = ([_marked(fact) for fact in facts if fact.on_right == side] for side in (False, True))
    return [_SEPARATOR.join(side) for side in sides]


def _marked(fact: Fact) -> Text:
    """Its cells carry its explanation, wherever the line puts them."""
    text = fact.text.copy()
    if fact.explanation:
        text.stylize(Style.from_meta({"explanation": fact.explanation}))
    return text


def _needed(facts: Sequence[Fact]) -> int:
    left, right = _sides(facts)
    return left.cell_len + right.cell_len + (_GAP if left and right else 0)
