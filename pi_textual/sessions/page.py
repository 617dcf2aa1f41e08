"""A branch as one HTML page that needs no script and makes no request."""

import json
import re
import time
from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files
from typing import Any

from markdown_it import MarkdownIt
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from pi_textual.base.text import one_line, sanitize
from pi_textual.base.units import format_cost, format_tokens, plural
from pi_textual.llm import messages as llm
from pi_textual.sessions.entries import message_of, parse_timestamp
from pi_textual.sessions.projection import prompts_in
from pi_textual.sessions.session import Session
from pi_textual.sessions.totals import Totals, number_in

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_SUMMARY_TITLES = {"compactionSummary": "Earlier messages were compacted", "branchSummary": "Summary of another branch"}


def render_page(session: Session) -> str:
    prompts = prompts_in(session.branch)
    title = _text(session.name or one_line(prompts[0][1][:300] if prompts else "")[:80] or "Session")
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    messages = list(filter(None, map(message_of, session.branch)))
    body = "\n".join(html for at in range(len(messages)) for html in _render(messages, at))
    return (
        f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f'<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{title}</title><style>{style}</style></head>\n"
        f"<body><header><h1>{title}</h1><p>{_text(_facts(session, messages))}</p></header>\n{body}\n</body></html>\n"
    )


def _facts(session: Session, messages: Sequence[llm.Message]) -> str:
    totals, began = Totals(session).update(), parse_timestamp(session.header.get("timestamp"))
    models = dict.fromkeys(each["model"] for each in messages if each["role"] == "assistant")
    facts = [began and f"{began:%Y-%m-%d %H:%M} UTC", session.header.get("cwd"), ", ".join(models)]
    facts += [plural(totals.tool_calls, "tool call"), f"{format_tokens(sum(totals.tokens.values()))} tokens"]
    return " · ".join(map(str, filter(None, [*facts, totals.cost and format_cost(totals.cost)])))


def _render(messages: Sequence[llm.Message], at: int) -> Iterator[str]:
    message = messages[at]
    if message["role"] == "user":
        yield f'<section class="user">{_time(message)}{_content(llm.blocks_of(message["content"]), "div")}</section>'
    elif message["role"] == "assistant":
        yield from _reply(message, _results_after(messages, at))
    elif message["role"] == "bashExecution":
        has_failed = bool(message.get("exitCode") or message["cancelled"])
        typed = f"{'!!' if message.get('excludeFromContext') else '!'} {message['command']}"
        body = f'<pre class="arguments">{_text(typed)}</pre><pre>{_text(message["output"])}</pre>'
        yield _row(typed, body, has_failed)
    elif message["role"] == "custom" and message["display"]:
        yield f'<section class="note">{_markdown(llm.text_of(message["content"]))}</section>'
    elif message["role"] == "compactionSummary" or message["role"] == "branchSummary":
        yield _folded("note", _SUMMARY_TITLES[message["role"]], _markdown(message["summary"]))


def _time(message: llm.Message) -> str:
    seconds = number_in(message, "timestamp") / 1000
    return f"<time>{time.strftime('%b %d, %H:%M', time.gmtime(seconds))}</time>" if seconds else ""


def _results_after(messages: Sequence[llm.Message], at: int) -> dict[str, llm.ToolResultMessage]:
    results = {}
    for position in range(at + 1, len(messages)):
        message = messages[position]
        if message["role"] == "assistant":
            break
        if message["role"] == "toolResult":
            results[message["toolCallId"]] = message
    return results


def _reply(message: llm.AssistantMessage, results: dict[str, llm.ToolResultMessage]) -> Iterator[str]:
    for block in message["content"]:
        if block["type"] == "toolCall":
            yield _call(block, results.get(block["id"]))
        elif block["type"] == "thinking" and block["thinking"].strip():
            yield _folded("thinking", "Thinking", _markdown(block["thinking"]))
        elif block["type"] == "text" and block["text"].strip():
            yield f'<section class="answer">{_markdown(block["text"])}</section>'
    if message["stopReason"] in ("error", "aborted"):
        yield f'<p class="failure">{_text(str(message.get("errorMessage") or "Interrupted."))}</p>'
    elif message["stopReason"] == "length":
        yield '<p class="failure">Cut off at the output limit.</p>'


def _call(call: llm.ToolCallBlock, result: llm.ToolResultMessage | None) -> str:
    arguments = call["arguments"]
    target = next((arguments[key] for key in ("command", "pattern", "path", "subject", "text") if key in arguments), "")
    details = result.get("details") if result else None
    if isinstance(details, dict) and isinstance(details.get("diff"), str):
        lines = details["diff"].split("\n")
        added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
        target, body = f"{target} +{added} -{removed}", f"<pre>{''.join(map(_diff_line, lines))}</pre>"
    else:
        shown = "\n".join(
            f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for key, value in arguments.items()
        )
        body = f'<pre class="arguments">{_text(shown)}</pre>'
        body += _content(result["content"], "pre") if result else '<p class="failure">Interrupted.</p>'
    return _row(f"{'$' if call['name'] == 'bash' else call['name']} {target}", body, not result or result["isError"])


def _diff_line(line: str) -> str:
    kind = {"+": "added", "-": "removed"}.get(line[:1], "same")
    return f'<span class="{kind}">{_text(line)}\n</span>'


def _row(headline: str, body: str, has_failed: bool) -> str:
    kind, mark = ("tool failed", "✗") if has_failed else ("tool", "✓")
    return _folded(kind, one_line(f"{mark} {headline[:400].strip()}".replace("\n", " ↵ ")), body)


def _folded(kind: str, summary: str, body: str) -> str:
    return f'<details class="{kind}"><summary>{_text(summary)}</summary>{body}</details>'


def _content(blocks: Sequence[llm.Content], tag: str) -> str:
    parts = []
    for block in blocks:
        if block["type"] == "text":
            parts.append(f"<{tag}>{_text(block['text'])}</{tag}>")
        elif block["type"] == "image" and re.fullmatch(r"image/(png|jpeg|gif|webp)", block["mimeType"]):
            parts.append(f'<img alt="image" src="data:{block["mimeType"]};base64,{escape(block["data"])}">')
    return "".join(parts)


def _text(text: str) -> str:
    return escape(sanitize(text))


def _highlight(code: str, language: str, _attributes: str) -> str:
    try:
        return highlight(code, get_lexer_by_name(language), HtmlFormatter(nowrap=True))
    except ClassNotFound:
        return ""


# HTML stays text, and an image stays a link, so that nothing is fetched.
_PARSER: Any = MarkdownIt("js-default", {"highlight": _highlight, "breaks": True}).disable("image")


def _markdown(text: str) -> str:
    return str(_PARSER.render(sanitize(text)))
