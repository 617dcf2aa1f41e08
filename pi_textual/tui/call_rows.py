"""Transcript items for tool calls, the user's own shell commands, and reports of jobs and checks."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, get_args

from rich.text import Text

from pi_textual.agent.tool import Tool, ToolKind, ToolResult
from pi_textual.base.files import Json
from pi_textual.base.text import one_line, sanitize, without_incidentals
from pi_textual.base.units import format_duration, plural
from pi_textual.extensions.host import FAULTS
from pi_textual.llm.messages import BashExecutionMessage
from pi_textual.tools.render import bash_call, bash_result, has_caveat, write_result
from pi_textual.widgets.parts import Part
from pi_textual.widgets.transcript.activity import BODY_INDENT, ActivityItem, State
from pi_textual.widgets.wrapping import Row

if TYPE_CHECKING:
    from pi_textual.tui.edit_rows import EditDiff

_PREVIEW_LINES = 5
_SHORTEST_SHOWN_MS = 1000
_LONGEST_SUMMARY = 200
_LIVE_CHARACTERS = 50_000
_MOST_COLOURED = 10_000
_NOT_DRAWN = Text()

FindTool = Callable[[str], Tool | None]


class ToolItem(ActivityItem):
    """Drawn by the tool's own renderers, and plainly where it has none or they fail."""

    def __init__(self, name: str, find_tool: FindTool, expand_key: Callable[[], str]) -> None:
        super().__init__(expand_key)
        self.name, self._find_tool = name, find_tool
        self.partial: ToolResult | None = None
        self._arguments: Json | None = None
        self._arriving: list[str] = []
        self._result: ToolResult | None = None
        self._duration_ms: object = None
        self._drawn: EditDiff | None = None
        self.kind: ToolKind = "other"
        # The model made no call after this one's, and so has not mended its failure.
        self.ends_run = False

    @property
    def is_quiet(self) -> bool:
        return self.state == "failed" and not self.ends_run

    @property
    def is_routine(self) -> bool:
        """Whether it shows nothing that the user would miss: no failure, wait, picture or warning."""
        if self._result is None:
            return self.state != "interrupted" and not self.seconds
        return self.state == "done" and not self.pictures and not has_caveat(self._result)

    @property
    def title(self) -> str:
        """What its tool is shown as, if not by its name."""
        tool = self._find_tool(self.name)
        return tool.title if tool else ""

    @property
    def arguments(self) -> Json:
        """While the model is still writing them, as much as can be made out."""
        if self._arguments is not None:
            return self._arguments
        from jiter import from_json

        with suppress(ValueError):
            if isinstance(value := from_json("".join(self._arriving).encode(), partial_mode="trailing-strings"), dict):
                return value
        return {}

    def append(self, text: str) -> None:
        """More of the arguments' JSON."""
        self._arriving.append(text)

    def complete(self, name: str, arguments: Json) -> None:
        self.name, self._arguments, self._arriving = name, arguments, []
        self.revision += 1

    def finish(self, result: ToolResult, duration_ms: object) -> None:
        self._result, self._duration_ms, self.partial = result, duration_ms, None
        self.state = "failed" if result.is_error else "done"
        if result.outcome.get("ending") == "aborted":  # which the headline then says
            self.state, self._result = "interrupted", ToolResult(result.output, result.details, is_error=True)

    def repeats(self, other: "ToolItem") -> bool:
        """The same call with the same outcome, so that folding the two hides nothing that matters."""
        return (self.name, self._arguments) == (other.name, other._arguments) and self._outcome == other._outcome

    def headline(self) -> Text:
        tool = self._find_tool(self.name)
        headline = _rendered(tool and tool.render_call, self.arguments, self._result) or self._plain_headline()
        if isinstance(took := self._duration_ms, int) and took >= _SHORTEST_SHOWN_MS:
            duration = f"{took / 1000:.1f}s" if took < 10_000 else format_duration(took / 1000)
            return Text.assemble(headline, (f" · {duration}", "muted"))
        return headline

    def body(self, expanded: bool) -> Text | None:
        tool, result = self._find_tool(self.name), self._result or self.partial
        if self._drawn_diff() or (result is None and self.state != "interrupted"):
            return None
        result = result or ToolResult(is_error=True)
        renderer = tool and tool.render_result
        if renderer is bash_result:
            renderer = partial(bash_result, is_brief=self.state == "done" or self.is_quiet)
        body = _rendered(renderer, self.arguments, result, expanded)
        # A renderer that passes on a failure leaves it to be shown plainly.
        is_plain = body is None or (result.is_error and body is _NOT_DRAWN)
        return self._plain_body(result, expanded) if is_plain else body

    def coloured(self, body: Text) -> Text:
        tool = self._find_tool(self.name)
        if self.state == "done" and tool and tool.render_result is write_result:
            return _in_colour(body, str(self.arguments.get("path", "")))
        return body

    def parts(self, expanded: bool) -> list[Part]:
        parts = super().parts(expanded)
        if expanded and (drawn := self._drawn_diff()):
            parts[1:1] = drawn.parts(BODY_INDENT)
        return parts

    def body_rows(self, body: Text, width: int, expanded: bool) -> list[list[Row]]:
        if expanded or not (drawn := self._drawn_diff()):
            return super().body_rows(body, width, expanded)
        rows, hint = drawn.rows(width, BODY_INDENT)
        return rows + super().body_rows(Text(hint, "muted"), width, expanded)

    def _drawn_diff(self) -> "EditDiff | None":
        if not self._diff:
            return None
        if self._drawn is None:
            from pi_textual.tui.edit_rows import EditDiff

            self._drawn = EditDiff(self._diff, str(self.arguments.get("path", "")))
        return self._drawn if self._drawn.has_changes else None

    @property
    def _diff(self) -> str:
        """That of an edit whose tool does not draw its own."""
        details = self._result.details if self._result and self.state == "done" and self.kind == "edit" else None
        diff = details.get("diff") if isinstance(details, dict) else None
        if not isinstance(diff, str):
            return ""
        tool = self._find_tool(self.name)
        return "" if tool and tool.render_result else diff

    def searchable(self) -> str:
        """A long result stands for its body, since rendering thousands of those would hold up the first key."""
        if self._diff:
            return f"{self.headline().plain}\n{self._diff}"
        text = self._result.text if self._result else ""
        return f"{self.headline().plain}\n{text}" if len(text) > _LONGEST_SUMMARY else super().searchable()

    @property
    def _outcome(self) -> object:
        if self._result and self.state == "failed":
            return without_incidentals(self._result.text)
        return self._result and (self.state, self._result.content, self._result.details)

    def _plain_headline(self) -> Text:
        shown = {key: _as_text(each) for key, each in self.arguments.items()}
        pairs = shown.values() if len(shown) == 1 else (f"{key}={each}" for key, each in shown.items())
        summary = one_line(" ".join(pair[:_LONGEST_SUMMARY] for pair in pairs))
        return Text.assemble((one_line(self.title or self.name), "bold toolTitle"), (f" {summary}".rstrip(), "accent"))

    def _plain_body(self, result: ToolResult, expanded: bool) -> Text:
        lines = sanitize(result.text).strip("\n").split("\n")
        hidden = 0 if expanded else max(0, len(lines) - _PREVIEW_LINES)
        if self.is_quiet and not expanded:
            hidden = len(lines) - 1
            if self.kind == "execute":
                return Text.assemble(_hint(hidden, "earlier line", "{}\n"), lines[-1])
            # What follows the first sentence of a longer message leads into the lines that are left out.
            first = lines[0].partition(". ")[0] + "." if hidden and ". " in lines[0] else lines[0]
            return Text.assemble(first, _hint(hidden, "more line", "\n{}"))
        if result.is_error:
            return Text.assemble(_hint(hidden, "earlier line", "{}\n"), ("\n".join(lines[hidden:]), "error"))
        shown = "\n".join(lines[: len(lines) - hidden])
        return Text.assemble((shown, "toolOutput"), _hint(hidden, "more line", "\n{}"))


def _in_colour(body: Text, path: str) -> Text:
    """The lines of a written file, without the hint that may follow them."""
    from pi_textual.widgets.diff.syntax import language_of
    from pi_textual.widgets.markdown.code import highlight

    end = max((span.end for span in body.spans if span.style == "toolOutput"), default=0)
    if end > _MOST_COLOURED or not (language := language_of(path)):
        return body
    return Text.assemble(highlight(body.plain[:end], language), body[end:])


def _hint(count: int, noun: str, layout: str) -> Text:
    return Text(layout.format(f"… {plural(count, noun)} (ctrl+o)") if count else "", "muted")


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _rendered(renderer: Any, *arguments: object) -> Text | None:
    """None if there is no renderer or it fails, and `_NOT_DRAWN` if it gives None."""
    with suppress(*FAULTS):
        if renderer:
            text = renderer(*arguments)
            if text is None:
                return _NOT_DRAWN
            return text if isinstance(text, Text) else Text(sanitize(text))
    return None


class ShellItem(ActivityItem):
    """A command that the user ran with `!` or `!!`."""

    def __init__(self, command: str, is_private: bool, expand_key: Callable[[], str]) -> None:
        super().__init__(expand_key)
        self._arguments, self._is_private = {"command": command}, is_private
        self._live = ""
        self._message: BashExecutionMessage | None = None

    def finish(self, message: BashExecutionMessage) -> None:
        self._message, self._live = message, ""
        if message["cancelled"]:
            self.state = "interrupted"
        else:
            self.state = "failed" if message.get("exitCode") else "done"

    def add_output(self, text: str) -> None:
        self._live = (self._live + text)[-_LIVE_CHARACTERS:]

    def headline(self) -> Text:
        headline = Text.assemble(("!!" if self._is_private else "!", "bold bashMode"))
        headline += bash_call(self._arguments, None)[1:]
        if self.state == "failed" and self._message:
            headline.append(" · ", "muted").append(f"exit {self._message.get('exitCode')}", "error")
        return headline.append(" · not sent to the model" if self._is_private else "", "dim")

    def body(self, expanded: bool) -> Text:
        if self._message:
            return bash_result(self._arguments, ToolResult(self._message["output"], self._message), expanded)
        # Of a progress bar, only the last state counts.
        lines = (line.rstrip("\r").rpartition("\r")[2] for line in self._live.split("\n"))
        return bash_result(self._arguments, ToolResult("\n".join(lines)), expanded)


class ReportItem(ActivityItem):
    """What an extension has told the model of a command, such as the end of a job."""

    def __init__(
        self, label: str, command: str, status: str, state: str, output: str, expand_key: Callable[[], str]
    ) -> None:
        super().__init__(expand_key)
        self._label, self._arguments, self._status, self._output = label, {"command": command}, status, output
        self.state = next((each for each in get_args(State) if each == state), "done")

    def headline(self) -> Text:
        status = (one_line(self._status), "error" if self.state == "failed" else "muted")
        label = (f"{one_line(self._label)} ", "bold customMessageLabel")
        return Text.assemble(label, bash_call(self._arguments, None), (" · ", "muted"), status)

    def body(self, expanded: bool) -> Text:
        return bash_result(self._arguments, ToolResult(self._output), expanded, is_brief=self.state == "done")

    def _suffix(self) -> Text:
        return Text()
