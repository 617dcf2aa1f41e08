"""What a transcript is made of. An item is cheap to make, and does no work until it is in view."""

import re
from collections.abc import Sequence
from functools import partial
from typing import ClassVar, Literal

from rich.text import Text

from pi_textual.base.text import one_line, sanitize
from pi_textual.base.units import plural
from pi_textual.widgets.markdown import Markdown
from pi_textual.widgets.parts import Part, parts_of
from pi_textual.widgets.transcript.pictures import Picture, picture_rows
from pi_textual.widgets.wrapping import Row, clip, wrap, wrap_columns

Fold = Literal["tools", "thinking"]
Level = Literal["info", "warning", "error"]

_SKILL = re.compile(r'<skill name="([^"]*)"[^>]*>\n(.*?)\n</skill>\s*', re.DOTALL)
_LONG_PROMPT_LINES, _LONG_PROMPT_CHARACTERS = 12, 1500
_INDENT = Text("  ")
_PROMPT_MARKER = Text("› ", "bold accent")
_NOTICES: dict[Level, tuple[str, str]] = {"info": ("·", "muted"), "warning": ("!", "warning"), "error": ("✗", "error")}


class Item:
    # Dense items follow each other with no blank line between.
    dense: ClassVar[bool] = False
    # The switch that expands every item of this kind. None if there is nothing to expand.
    fold: ClassVar[Fold | None] = None
    # Whoever changes an item raises this, so that a stale layout is noticed.
    revision = 0
    # An item above, which stands for this one until it is expanded.
    group: "Item | None" = None
    pictures: Sequence[Picture] = ()

    def parts(self, expanded: bool) -> list[Part]:
        """An item that may be long has many, and a short one only says how to `lay_out` the whole."""
        return [Part(partial(self.lay_out, expanded=expanded))]

    def lay_out(self, width: int, expanded: bool) -> list[Row]:
        raise NotImplementedError

    def searchable(self) -> str:
        """All the item's text, including what is folded away."""
        raise NotImplementedError

    def release(self) -> None:
        """The item is far from view: drop whatever can be worked out again."""


class NoticeItem(Item):
    dense = True

    def __init__(self, text: str | Text, level: Level = "info") -> None:
        self._text, self._level = text, level

    def parts(self, expanded: bool) -> list[Part]:
        glyph, role = _NOTICES[self._level]
        text = Text(sanitize(self._text), role) if isinstance(self._text, str) else self._text
        marker = Text(f"{glyph} ", role)
        return parts_of(text, lambda some, width, is_first: wrap_columns(some, width, marker if is_first else _INDENT))

    def searchable(self) -> str:
        return str(self._text)


class FoldedNoticeItem(NoticeItem):
    """A summary, with the whole message below it when expanded."""

    fold = "tools"

    def __init__(self, summary: str | Text, message: str, level: Level) -> None:
        super().__init__(summary, level)
        self._message = message

    def parts(self, expanded: bool) -> list[Part]:
        parts = super().parts(expanded)
        if expanded:
            parts += parts_of(Text(sanitize(self._message), "dim"), lambda some, width, _: wrap(some, width, _INDENT))
        return parts

    def searchable(self) -> str:
        return f"{super().searchable()}\n{self._message}"


class PromptItem(Item):
    """What the user said. A skill's text and the bulk of a long paste are chips until expanded."""

    fold = "tools"

    def __init__(self, text: str, pictures: Sequence[Picture] = ()) -> None:
        self._text, self.pictures = text, pictures

    def parts(self, expanded: bool) -> list[Part]:
        text, shown = sanitize(self._text).strip("\n"), []
        if skill := _SKILL.match(text):
            shown = [_chip(f"skill {skill[1]}"), *([Text(skill[2], "muted")] if expanded else [])]
            text = text[skill.end() :]
        if text:
            shown += [_user_words(text)] if expanded else _abridge(text)
        parts = parts_of(Text("\n").join(shown), _prompt_rows) if shown or not self.pictures else []
        if self.pictures:
            first = _INDENT if parts else _PROMPT_MARKER
            labels = "".join(f"\n{picture.label}" for picture in self.pictures)
            parts.append(Part(lambda width: _filled(picture_rows(self.pictures, width, expanded, first)), labels))
        return parts

    def searchable(self) -> str:
        return "\n".join((self._text, *(picture.label for picture in self.pictures)))


def _prompt_rows(text: Text, width: int, is_first: bool) -> list[Row]:
    return _filled(wrap(text, width, _PROMPT_MARKER if is_first else _INDENT, hang=True))


def _filled(rows: list[Row]) -> list[Row]:
    for row in rows:
        row.fill = "on userMessageBg"
    return rows


def _chip(label: str) -> Text:
    return Text(f"[{label}]", "accent")


def _user_words(text: str) -> Text:
    return Text(text, "bold userMessageText")


def _abridge(text: str) -> list[Text]:
    """The request usually stands before or after what was pasted, so both ends stay."""
    if text.count("\n") < _LONG_PROMPT_LINES and len(text) <= _LONG_PROMPT_CHARACTERS:
        return [_user_words(text)]
    head = "\n".join(text[:240].split("\n")[:2])
    tail = "\n".join(text[-240:].split("\n")[-2:])
    hidden = text[len(head) : len(text) - len(tail)]
    lines = hidden.count("\n") - 1
    size = plural(lines, "more line") if lines > 1 else plural(len(hidden), "more character")
    return [_user_words(head), _chip(size), _user_words(tail)]


class MarkdownItem(Item):
    """Markdown, which may still be arriving."""

    _style = ""

    def __init__(self, source: str = "") -> None:
        self._pieces = [source]
        self._markdown: Markdown | None = None

    def append(self, text: str) -> None:
        self._pieces.append(text)
        if self._markdown:
            self._markdown.append(text)

    def parts(self, expanded: bool) -> list[Part]:
        self._markdown = self._markdown or Markdown(self.searchable(), self._style)
        return self._markdown.parts()

    def searchable(self) -> str:
        return "".join(self._pieces)

    def release(self) -> None:
        self._markdown = None


class ThinkingItem(MarkdownItem):
    fold = "thinking"
    _style = "italic thinkingText"
    _counted = _words = 0  # pieces, and the words in them
    _is_in_word = False

    def parts(self, expanded: bool) -> list[Part]:
        if expanded:
            return super().parts(expanded)
        if new := "".join(self._pieces[self._counted :]):
            self._words += len(new.split()) - (self._is_in_word and not new[0].isspace())
            self._counted, self._is_in_word = len(self._pieces), not new[-1].isspace()
        row = Row(Text(f"▸ Thinking · {plural(self._words, 'word')}", self._style))
        return [Part(lambda width: [row])]


class SummaryItem(MarkdownItem):
    """A title, and Markdown that shows when expanded."""

    fold = "tools"

    def __init__(self, title: str, source: str) -> None:
        super().__init__(source)
        self._title = title

    def parts(self, expanded: bool) -> list[Part]:
        title = Text(f"{'▾' if expanded else '▸'} {one_line(self._title)}", "customMessageLabel")
        return [Part(lambda width: [Row(clip(title, width), 2)]), *(super().parts(expanded) if expanded else ())]


class LabelledItem(MarkdownItem):
    """Markdown from someone other than the model, under that someone's name."""

    _style = "customMessageText"

    def __init__(self, label: str, source: str) -> None:
        super().__init__(source)
        self._label = label

    def parts(self, expanded: bool) -> list[Part]:
        label = Text(one_line(self._label), "bold customMessageLabel")
        return [Part(lambda width: wrap(label, width, Text("◆ ", "customMessageLabel"))), *super().parts(expanded)]
