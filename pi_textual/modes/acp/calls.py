"""Tool calls, as the editor shows them."""

import asyncio
import uuid
from collections.abc import Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pi_textual.agent.events import ToolExecutionStart
from pi_textual.agent.tool import ToolKind, ToolResult
from pi_textual.base.errors import PitError
from pi_textual.base.files import Json, compact_json
from pi_textual.base.text import one_line, spelled_out, truncate
from pi_textual.llm.messages import ImageBlock, blocks_of, text_block
from pi_textual.modes.acp.diffs import made_diffs, old_text_of, proposed_diffs
from pi_textual.modes.acp.markdown import fenced
from pi_textual.modes.acp.thread import Thread
from pi_textual.runtime.client import Client
from pi_textual.tools.files import locate

_TITLE_WIDTH = 200


@dataclass
class Call:
    """`id` is the editor's. `facts` are the fields that do not change, and `content` is what it shows until it ends."""

    id: str
    facts: Json
    path: Path | None = None
    content: list[Json] = field(default_factory=list)
    # What the user was asked to approve, which stays in view.
    kept: list[Json] = field(default_factory=list)
    is_open: bool = True


# The call that the current task checks or runs, so that a dialog knows what it is about.
current_call: ContextVar[Call | None] = ContextVar("current_call", default=None)


def new_id() -> str:
    return f"pit-{uuid.uuid4().hex[:12]}"


def prose(markdown: str) -> Json:
    return {"type": "content", "content": text_block(markdown)}


def image_of(block: ImageBlock) -> Json:
    return {"type": "image", "data": block["data"], "mimeType": block["mimeType"]}


class Calls:
    """Its methods take the model's id for a call."""

    def __init__(self, client: Client, thread: Thread) -> None:
        self._client, self._thread = client, thread
        self._open: dict[str, Call] = {}
        self._used_ids: set[str] = set()
        self._old_texts: dict[str, str | None] = {}

    async def read_old_text(self, event: ToolExecutionStart, ctx: object) -> None:
        """Before a call replaces a whole file. Its result does not say what was there."""
        kind = self._kind_of(event.tool_name)
        if kind == "edit" and "content" in event.args and (path := self._path_in(event.args, kind)):
            self._old_texts[event.tool_call_id] = await asyncio.to_thread(old_text_of, path)

    def begin(self, call_id: str, name: str, arguments: Json) -> None:
        arguments, kind = self._thread.secrets.mask_json(arguments), self._kind_of(name)
        # Some services number the calls of each reply from the start, and the editor would take them for one.
        shown_id = new_id() if call_id in self._used_ids or not call_id else call_id
        self._used_ids.add(shown_id)
        facts: Json = {"title": self._title(name, kind, arguments), "kind": kind, "rawInput": arguments}
        self._open[call_id] = call = Call(shown_id, facts, self._path_in(arguments, kind))
        old_text, command = self._old_texts.pop(call_id, None), arguments.get("command")
        if call.path:
            facts["locations"] = [_location(call.path, arguments.get("offset") if kind == "read" else None)]
        if call.path and kind == "edit":
            call.content = proposed_diffs(call.path, arguments, old_text)
        elif kind == "execute" and isinstance(command, str) and command != facts["title"]:
            call.content = [prose(fenced(spelled_out(command, kept="\n\t")))]
        self._thread.update("tool_call", toolCallId=call.id, status="pending", content=call.content, **facts)

    def enter(self, call_id: str) -> None:
        current_call.set(self._open.get(call_id))

    def run(self, call_id: str) -> None:
        self.enter(call_id)
        if call := self._open.get(call_id):
            self._update(call, status="in_progress", content=call.content)

    def progress(self, call_id: str, partial: ToolResult) -> None:
        if call := self._open.get(call_id):
            self._update(call, content=_content_of(partial))

    def finish(self, call_id: str, result: ToolResult) -> None:
        if (call := self._open.pop(call_id, None)) is None:
            return
        call.is_open = False
        fields: Json = {"content": [*call.kept, *_content_of(result)]}
        if call.path and call.facts["kind"] == "edit" and not result.is_error:
            details = result.details if isinstance(result.details, dict) else {}
            fields["content"] = made_diffs(call.path, details) or call.content or fields["content"]
            fields["locations"] = [_location(call.path, details.get("firstChangedLine"))]
        self._update(call, status="failed" if result.is_error else "completed", **fields)

    def report(self, title: str, output: str, *, has_failed: bool) -> None:
        """A command that was no tool call: the user's own, a job or a check."""
        title = truncate(one_line(self._thread.secrets.mask(title)), _TITLE_WIDTH)
        status, content = "failed" if has_failed else "completed", _content_of(ToolResult(output))
        self._thread.update(
            "tool_call", toolCallId=new_id(), title=title, kind="execute", status=status, content=content
        )

    def give_up(self) -> None:
        """On the stored calls that have no result."""
        for call_id in list(self._open):
            self.finish(call_id, ToolResult("Interrupted.", is_error=True))

    def forget(self) -> None:
        self._open, self._used_ids = {}, set()

    def _update(self, call: Call, **fields: Any) -> None:
        self._thread.update("tool_call_update", toolCallId=call.id, **fields)

    def _kind_of(self, name: str) -> ToolKind:
        return self._client.extensions.tool_kinds().get(name, "other")

    def _path_in(self, arguments: Json, kind: ToolKind) -> Path | None:
        name, folders = arguments.get("path"), self._client.snapshot.folders
        if kind in ("read", "edit") and isinstance(name, str) and name:
            with suppress(PitError, OSError):
                return locate(name, folders.cwd, folders.home, may_be_new="content" in arguments)
        return None

    def _title(self, name: str, kind: ToolKind, arguments: Json) -> str:
        tool = self._client.extensions.tool(name)
        title = tool.title if tool and tool.title else name
        if arguments:
            title += f" {compact_json(arguments)}"
        if kind == "execute" and isinstance(arguments.get("command"), str):
            title = arguments["command"]
        elif tool and tool.render_call:
            with suppress(Exception):  # an extension's renderer may trust arguments that are wrong
                title = str(tool.render_call(arguments, None))
        return truncate(one_line(title[: 4 * _TITLE_WIDTH]), _TITLE_WIDTH) or name


def _location(path: Path, line: object) -> Json:
    if type(line) is int and 0 < line < 1 << 32:
        return {"path": str(path), "line": line}
    return {"path": str(path)}


def _content_of(result: ToolResult) -> Sequence[Json]:
    content = []
    for block in blocks_of(result.content):
        if block["type"] == "image":
            content.append({"type": "content", "content": image_of(block)})
        elif block["type"] == "text" and block["text"].strip():
            content.append(prose(fenced(block["text"])))
    return content
