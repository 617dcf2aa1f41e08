"""The `edit` tool."""

from functools import partial
from pathlib import Path
from typing import Any

from pi_textual.agent.tool import Tool, ToolResult
from pi_textual.base.encoding import decode
from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.base.masking import Secrets
from pi_textual.base.text import well_formed
from pi_textual.base.units import plural
from pi_textual.tools import render
from pi_textual.tools.changing import Save, changing, require_unchanged, with_keys
from pi_textual.tools.diff import describe_change
from pi_textual.tools.files import refuse_binary
from pi_textual.tools.machine import Machine
from pi_textual.tools.nearest import describe_nearest
from pi_textual.tools.parameters import STRING, record
from pi_textual.tools.replace import NoMatch, as_typed, replace_all
from pi_textual.tools.seen import SeenFiles, stamp_of


class _EditTool(Tool):
    def parse_arguments(self, arguments: Json) -> Any:
        """Models often put a single edit beside the path, as older versions of Pi took it."""
        if "oldText" not in arguments or (arguments.get("edits") and not arguments["oldText"]):
            return super().parse_arguments(arguments)
        listed = super().parse_arguments(arguments)["edits"] if arguments.get("edits") else []
        single = super().parse_arguments({"path": arguments.get("path"), "edits": [arguments]})
        pairs = [(each["oldText"], each["newText"]) for each in (*listed, *single["edits"])]
        is_repeated = pairs[-1] in pairs[:-1]
        return single | {"edits": listed if is_repeated else listed + single["edits"]}


def edit_tool(machine: Machine, seen: SeenFiles) -> Tool:
    edits = {"type": "array", "items": record({"oldText": STRING, "newText": STRING})}
    return _EditTool(
        "edit",
        "Replace exact text in a file. Each oldText must occur once in the file as it is before the call, "
        "and not overlap another. All edits apply, or none.",
        record({"path": STRING, "edits": edits}),
        changing(partial(_edit, machine, seen), machine),
        snippet="Change parts of a file",
        guidelines=["Put all changes to one file in one edit call, each oldText short but unique."],
        sequential=True,
        kind="edit",
        render_call=render.edit_call,
    )


def _edit(machine: Machine, seen: SeenFiles, path: Path, arguments: Json) -> Save:
    name, secrets = arguments["path"], machine.secrets
    edits = [(well_formed(each["oldText"]), well_formed(each["newText"])) for each in arguments["edits"]]
    with machine.open(path, "edit") as file:
        data = file.read()
    refuse_binary(path, data, "edit")
    _, encoding, is_damaged = decode(data)
    try:
        if is_damaged and encoding.name != "UTF-8":
            raise PitError(f"some of its bytes are not {encoding.name}, and would be lost.")
        if is_damaged and not all((old + new).isascii() for old, new in edits):
            raise PitError("the file is not UTF-8, so oldText and newText must be ASCII.")
        # The mark, and bytes that are not UTF-8, pass through as they are.
        before = data.decode(encoding.name, "surrogateescape")
        edits = [(secrets.unmask(old, before), with_keys(new, before, secrets)) for old, new in edits]
        after, regions, is_reindented = replace_all(before, edits)
    except NoMatch as miss:
        raise PitError(f"{name} was not changed: {miss} {_advice(miss, before, secrets)}") from None
    except PitError as error:
        raise PitError(f"{name} was not changed: {error}") from None
    details = describe_change(name, well_formed(before), well_formed(after), regions)
    edited = after.encode(encoding.name, "surrogateescape")
    note = " The file is indented differently from oldText, so newText was indented to match." if is_reindented else ""

    def save() -> ToolResult:
        require_unchanged(machine, path, name, data)
        # An edit shows the model nothing of what someone else has changed in the file.
        is_outdated = seen.has_changed(path, stamp_of(path, data))
        machine.save(path, edited)
        stamp = {} if is_outdated else seen.note(path, stamp_of(path, edited))
        return ToolResult(f"Made {plural(len(edits), 'edit')} in {name}.{note}", details | stamp)

    return save


def _advice(miss: NoMatch, before: str, secrets: Secrets) -> str:
    # Masked first, since a key that was cut would no longer be found.
    text, old, new = (secrets.mask(well_formed(each)) for each in (as_typed(before), miss.old, miss.new))
    advice = describe_nearest(text, old)
    if advice is None:
        return "Nothing in the file is like it. Read the file and copy the text exactly."
    only_removes = new.strip() in old and new.strip() != old.strip()  # then newText was there all along
    if not only_removes and text.count(new) == 1:
        row = text.count("\n", 0, text.find(new)) + 1
        advice += f"\nnewText is already at line {row}, so this edit may have been made."
    return advice
