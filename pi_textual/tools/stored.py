"""Reading a tool's result from a session. Pi and pit 0.1 stored no outcome, so theirs is read from their words."""

import re
from collections.abc import Mapping
from typing import Any, cast

from pi_textual.agent.tool import ToolResult
from pi_textual.llm.messages import Outcome, text_of
from pi_textual.tools.limits import without_note
from pi_textual.tools.render import EMPTY_FILE, EMPTY_FOLDER, NO_FILES, count_lines

_ENDING = re.compile(
    r"(?:^|\n)(?P<note>(?P<aborted>Aborted before it (?:ran|finished)\.|(?:Command|Operation) aborted)"
    r"|Command exited with code (?P<code>-?\d{1,9})|Command timed out.*)\s*\Z"
)


def result_of(message: Mapping[str, Any]) -> ToolResult:
    """For a `toolResult` message."""
    content, is_error, outcome = message.get("content", ""), bool(message.get("isError")), message.get("outcome")
    if not isinstance(outcome, dict):
        outcome = _ending_in(text_of(content)) if is_error else _extent_in(text_of(content), message.get("toolName"))
    return ToolResult(content, message.get("details"), is_error, outcome=cast(Outcome, outcome))


def _ending_in(text: str) -> Outcome:
    if not (found := _ENDING.search(text, max(0, len(text) - 200))):
        return {}
    if found["code"]:
        return {"exitCode": int(found["code"]), "note": found["note"]}
    return {"ending": "aborted" if found["aborted"] else "timedOut", "note": found["note"]}


def _extent_in(text: str, tool_name: object) -> Outcome:
    if tool_name == "grep":
        return {"count": re.findall(r"(?m)^.*?([:-])\d+\1 ", text).count(":"), "hasMore": "more matches" in text[-200:]}
    if tool_name not in ("read", "find", "ls"):
        return {}
    body = without_note(text)
    count = 0 if body in (NO_FILES, EMPTY_FOLDER, EMPTY_FILE) else count_lines(body)
    total = re.search(r"Showing .*? of (\d{1,15})", text[len(body) :])
    return {
        "count": count,
        "total": int(total[1]) if total else count,
        "isImageLeftOut": text.startswith("[The image "),
    }
