"""The `write` tool."""

from collections import defaultdict, deque
from functools import partial
from pathlib import Path

from pi_textual.agent.tool import Tool, ToolResult
from pi_textual.base.encoding import REPLACEMENT, Decoded, Encoding, decode
from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.base.masking import MASK
from pi_textual.base.text import well_formed
from pi_textual.base.units import plural
from pi_textual.tools import render
from pi_textual.tools.changing import Save, changing, require_unchanged, with_keys
from pi_textual.tools.diff import count_changes
from pi_textual.tools.files import looks_binary
from pi_textual.tools.machine import Machine
from pi_textual.tools.parameters import STRING, record
from pi_textual.tools.seen import SeenFiles, stamp_of

_NO_TEXT = Decoded("", Encoding(), is_damaged=False)
_OUTDATED = (
    "it has changed since you last read or wrote it. Read it again, with no offset or limit, and keep those changes."
)


def write_tool(machine: Machine, seen: SeenFiles) -> Tool:
    return Tool(
        "write",
        "Create or overwrite a file, making its folders.",
        record({"path": STRING, "content": STRING}),
        changing(partial(_write, machine, seen), machine, may_be_new=True),
        snippet="Create files, or rewrite them whole",
        sequential=True,
        kind="edit",
        render_call=render.write_call,
        render_result=render.write_result,
    )


def _write(machine: Machine, seen: SeenFiles, path: Path, arguments: Json) -> Save:
    name, content = arguments["path"], well_formed(arguments["content"])
    if name.endswith("/"):
        raise PitError(f"Cannot write {name}: the path names a folder, not a file.")
    before, old, remark = None, _NO_TEXT, ""
    if machine.exists(path):
        with machine.open(path, "write") as file:
            before = file.read()
        old = _NO_TEXT if looks_binary(before) else decode(before)
        try:
            if seen.has_changed(path, stamp_of(path, before)):
                raise PitError(_OUTDATED)
            content = _in_the_form_of(old, with_keys(content, old.text, machine.secrets))
        except PitError as error:
            raise PitError(f"{name} was not written: {error}") from None
        if kept := _form(old, content):
            remark = f" The file's form was kept: {kept}."
    elif mask := MASK.search(content):
        remark = f" It holds the text {mask[0]}, not the key that this hides. A command can copy the key."
    data = old.encoding.encode(content)
    added, removed = count_changes(old.text, content)

    def save() -> ToolResult:
        if before is not None:
            require_unchanged(machine, path, name, before)
        machine.save(path, data)
        details = {"added": added, "removed": removed, **seen.note(path, stamp_of(path, data))}
        return ToolResult(f"Wrote {plural(len(data), 'byte')} to {name}.{remark}", details)

    return save


def _in_the_form_of(old: Decoded, content: str) -> str:
    """With the line ends that `read` hid. Content that has CRLF in it has chosen its own."""
    # In UTF-16 any character can be stored again. An unknown encoding is only known to have ASCII.
    if old.is_damaged and (REPLACEMENT in content or (old.encoding.name == "UTF-8" and not content.isascii())):
        raise PitError(
            f"the file is not {old.encoding.name}, so its other characters would be lost or change their encoding. "
            "Use edit with ASCII text, or convert the file first, as with iconv."
        )
    if old.encoding.mark:
        content = content.removeprefix("\ufeff")
    if "\r" in old.text and "\n" not in old.text and "\r" not in content:
        return content.replace("\n", "\r")
    if "\r\n" in content or "\r\n" not in old.text:
        return content
    ends: dict[str, deque[str]] = defaultdict(deque)
    for line in old.text.split("\n")[:-1]:
        ends[line.removesuffix("\r")].append("\r\n" if line.endswith("\r") else "\n")
    usual = "\r\n" if 2 * old.text.count("\r\n") >= old.text.count("\n") else "\n"
    *lines, last = content.split("\n")
    return "".join(line + (ends[line].popleft() if ends[line] else usual) for line in lines) + last


def _form(old: Decoded, content: str) -> str:
    facts = [f"{old.encoding.name} with a byte-order mark"] if old.encoding.mark else []
    if "\r\n" in old.text and "\r\n" in content:
        facts.append("CRLF line ends")
    return ", ".join(facts)
