"""The transcript rows of the built-in tools.

Arguments may be partial or wrong, and results may be Pi's, so nothing here trusts a key or a type.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from pi_textual.agent.tool import ToolResult
from pi_textual.base.files import Json
from pi_textual.base.text import one_line, sanitize
from pi_textual.base.units import plural
from pi_textual.llm.messages import Outcome, blocks_of
from pi_textual.tools.limits import MAX_LINES, without_note

if TYPE_CHECKING:
    from rich.text import Text

# Whole results, in words that Pi uses too.
NO_OUTPUT = "(no output)"
NO_MATCHES = "No matches found"
NO_FILES = "No files found matching pattern"
EMPTY_FOLDER = "(empty directory)"
EMPTY_FILE = "(empty file)"

_PREVIEW_LINES = 5
_BRIEF_LINES = 3
_SHORT_NOTE = 100
# Longer lines are cut in a folded row, since they would wrap into a wall.
_FOLDED_LENGTH = 300
_EXPANDED_LENGTH = 64_000
_EXPANDED_LINES = 2 * MAX_LINES

# Some text and its style.
_Piece = tuple[str, str]


def read_call(arguments: Json, result: ToolResult | None) -> Text:
    offset = arguments.get("offset")
    facts = _extent(result, "line")
    if result and result.outcome.get("isImageLeftOut"):
        facts = ["image left out"]
    elif result and any(block["type"] == "image" for block in blocks_of(result.content)):
        facts = ["image"]
    start = f":{offset}" if isinstance(offset, int) and offset > 1 else ""
    headline = _headline("read", _word(arguments, "path") + start, facts)
    if result and (encoding := _word(result.details, "notDecodedAs")):
        headline.append(" · ", "muted").append(f"some bytes are not {encoding}", "warning")
    return headline


def has_caveat(result: ToolResult) -> bool:
    """Whether `read_call` warns that the model did not get the file as it is."""
    return bool(result.outcome.get("isImageLeftOut") or _string(result.details, "notDecodedAs"))


def folded_result(arguments: Json, result: ToolResult, expanded: bool) -> Text | None:
    """For the tools that only look: the headline says enough until the row is expanded."""
    return None if result.is_error else _head(_output(result.text if expanded else ""), expanded)


def write_call(arguments: Json, result: ToolResult | None) -> Text:
    content = _string(arguments, "content")
    return _headline("write", _word(arguments, "path"), [plural(count_lines(content), "line")] if content else [])


def write_result(arguments: Json, result: ToolResult, expanded: bool) -> Text | None:
    return None if result.is_error else _head(_output(_string(arguments, "content")), expanded)


def edit_call(arguments: Json, result: ToolResult | None) -> Text:
    headline = _headline("edit", _word(arguments, "path"))
    if result and (diff := _string(result.details, "diff")):
        added, removed = (("\n" + diff).count("\n" + sign) for sign in "+-")
        headline.append(" · ", "muted").append(f"+{added}", "toolDiffAdded")
        headline.append(" ").append(f"−{removed}", "toolDiffRemoved")
    return headline


def bash_call(arguments: Json, result: ToolResult | None) -> Text:
    lines = _string(arguments, "command").strip().split("\n")
    facts = []
    if len(lines) > _PREVIEW_LINES:
        # What a script is for often stands in its last line.
        facts, lines = [f"{len(lines):,} lines"], [lines[0], f"{lines[1]} …", lines[-1]]
    shown = "\n".join(sanitize(_cut_middle(line, 4 * _FOLDED_LENGTH)).expandtabs(4) for line in lines)
    headline = _headline("$", shown, facts, "toolTitle")
    if result and (failure := _failure_in(result.outcome)):
        headline.append(" · ", "muted").append(failure, "error")
    if result and "job" in result.outcome:
        headline.append(" · ", "muted").append(one_line(f"job {result.outcome['job']}"), "accent")
    return headline


def bash_result(arguments: Json, result: ToolResult, expanded: bool, is_brief: bool = False) -> Text:
    """Folded, the end of the output. With `is_brief` that is its last line, unless there is hardly more."""
    text = result.output
    path, error = _string(result.details, "fullOutputPath"), _string(result.details, "fullOutputError")
    if path or error:
        text = without_note(text)
    rows = [] if text == NO_OUTPUT else _output(text.rstrip().lstrip("\n"))
    # The sandbox's advice to the model would push the error itself out of view.
    has_advice = not expanded and bool(rows) and rows[-1][0].startswith("[Sandbox: ") and len(rows[-1][0]) > _SHORT_NOTE
    rows = rows[:-1] if has_advice else rows
    hidden = max(len(rows) - (_EXPANDED_LINES if expanded else _PREVIEW_LINES), 0)
    if is_brief and not expanded and len(rows) > _BRIEF_LINES:
        hidden = len(rows) - 1
    rows = rows[hidden:]
    if not expanded:
        rows = [(_cut_start(line, _FOLDED_LENGTH), role) for line, role in rows]
    if hidden:
        rows.insert(0, _hint(plural(hidden, "earlier line"), expanded))
    if has_advice:
        rows.append(_hint("a note from the sandbox", expanded))
    if path or error:
        rows.append((f"Full output: {path}" if path else f"Full output not saved: {error}", "dim"))
    command = _string(arguments, "command").strip()
    if expanded and (command.count("\n") >= _PREVIEW_LINES or len(command) > 4 * _FOLDED_LENGTH):
        rows = [(line, "muted") for line in f"$ {command}".split("\n")[:_EXPANDED_LINES]] + rows
    return _joined(rows, _EXPANDED_LENGTH)


def grep_call(arguments: Json, result: ToolResult | None) -> Text:
    facts = [glob] if (glob := _word(arguments, "glob")) else []
    if result and "count" in result.outcome:
        count, more = result.outcome["count"], "+" if result.outcome.get("hasMore") else ""
        facts.append(f"{count:,}{more} {'match' if count == 1 and not more else 'matches'}")
    return _headline("grep", _searched(arguments), facts)


def find_call(arguments: Json, result: ToolResult | None) -> Text:
    return _headline("find", _searched(arguments), _extent(result, "path"))


def ls_call(arguments: Json, result: ToolResult | None) -> Text:
    return _headline("ls", _word(arguments, "path") or ".", _extent(result, "item"))


def _string(values: Any, key: str) -> str:
    value = values.get(key) if isinstance(values, dict) else None
    return value if isinstance(value, str) else ""


def _word(arguments: Json, key: str) -> str:
    return one_line(_cut(_string(arguments, key), _FOLDED_LENGTH))


def _searched(arguments: Json) -> str:
    pattern, path = _word(arguments, "pattern"), _word(arguments, "path")
    return f"{pattern} in {path}" if path not in ("", ".") else pattern


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _cut_start(text: str, length: int) -> str:
    return text if len(text) <= length else "…" + text[1 - length :]


def _cut_middle(text: str, length: int) -> str:
    return text if len(text) <= length else _cut(text, length // 2) + text[-(length // 2) :]


def count_lines(text: str) -> int:
    return text.count("\n") + (text[-1:] not in ("", "\n"))


def _extent(result: ToolResult | None, noun: str) -> list[str]:
    """`84 lines`, or `2,000 of 9,000 lines`."""
    if not result or "count" not in result.outcome:
        return []
    count, total = result.outcome["count"], result.outcome.get("total", 0)
    return [f"{count:,} of {plural(total, noun)}" if total > count else plural(count, noun)]


def _failure_in(outcome: Outcome) -> str:
    """A few words on how a command failed, if it did."""
    if outcome.get("ending") == "timedOut":
        return "timed out"
    return f"exit {outcome['exitCode']}" if outcome.get("exitCode") else ""


def _output(text: str) -> list[_Piece]:
    return [(line, "toolOutput") for line in text.removesuffix("\n").split("\n")] if text else []


def _hint(what: str, expanded: bool) -> _Piece:
    return f"… {what}" + ("" if expanded else " (ctrl+o)"), "muted"


def _head(rows: list[_Piece], expanded: bool) -> Text:
    shown = rows[: _EXPANDED_LINES if expanded else _PREVIEW_LINES]
    if hidden := len(rows) - len(shown):
        shown.append(_hint(plural(hidden, "more line"), expanded))
    return _joined(shown, _EXPANDED_LENGTH if expanded else _FOLDED_LENGTH)


def _joined(rows: Iterable[_Piece], length: int) -> Text:
    from rich.text import Text

    text = Text()
    for number, (line, role) in enumerate(rows):
        line_break = "\n" if number else ""
        text.append(line_break + sanitize(_cut(line.rstrip("\r"), length)).expandtabs(4), role)
    return text


def _headline(title: str, subject: str, facts: Sequence[str] = (), role: str = "accent") -> Text:
    from rich.text import Text

    remarks = [(f" · {fact}", "muted") for fact in facts]
    return Text.assemble((title, "bold toolTitle"), " " if subject else "", (subject, role), *remarks)
