"""Changing the value in a JSON text where it stands, so that the comments and the layout around it stay."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|//[^\n]*|/\*.*?\*/|[{}\[\],:]|[^\s"{}\[\],:/]+', re.DOTALL)
_INDENT = "  "


class _Value(NamedTuple):
    start: int
    end: int
    members: list["_Member"]


class _Member(NamedTuple):
    """An item of a list, or a key with its value. `comma` is where the one after it is."""

    key: str | int
    start: int
    value: _Value
    comma: int | None


def has_comments(text: str) -> bool:
    return any(map(_is_comment, _TOKEN.finditer(text)))


def rewrite(text: str, old: Any, new: Any) -> str:
    """`text` is valid, has LF line ends, and holds `old`. The result holds `new`, and every comment."""
    if all(map(_is_comment, _TOKEN.finditer(text))):
        return f"{text.rstrip()}\n{_written(new, '')}\n"
    return _change(text, [], old, new)


def _change(text: str, path: list[str | int], old: Any, new: Any) -> str:
    if json.dumps(old) == json.dumps(new):  # which, unlike Python, tells true from 1
        return text
    if isinstance(old, dict) and isinstance(new, dict):
        return _change_object(text, path, old, new)
    if isinstance(old, list) and isinstance(new, list):
        return _change_list(text, path, old, new)
    value = _find(text, path)
    return _replace(text, value.start, value.end, _written(new, _indent_at(text, value.start)))


def _change_object(text: str, path: list[str | int], old: dict[str, Any], new: dict[str, Any]) -> str:
    for key in old.keys() - new.keys():
        text = _remove(text, path, key)
    for key in old.keys() & new.keys():
        text = _change(text, [*path, key], old[key], new[key])
    return _append(text, path, [(f"{_written(key, '')}: ", new[key]) for key in new if key not in old])


def _change_list(text: str, path: list[str | int], old: list[Any], new: list[Any]) -> str:
    old = list(old)
    while len(old) > len(new):
        position = next((at for at, item in enumerate(new) if item != old[at]), len(new))
        text = _remove(text, path, position)
        del old[position]
    for position, item in enumerate(old):
        text = _change(text, [*path, position], item, new[position])
    return _append(text, path, [("", item) for item in new[len(old) :]])


def _remove(text: str, path: list[str | int], key: str | int) -> str:
    members = _find(text, path).members
    for position in reversed([at for at, member in enumerate(members) if member.key == key]):
        members = _find(text, path).members
        member = members[position]
        if member.comma is not None:
            text = _replace(text, member.comma, member.comma + 1, "")
        text = _replace(text, member.start, member.value.end, "")
        if member.comma is None and position and (comma := members[position - 1].comma):
            text = _replace(text, comma, comma + 1, "")
    return text


def _append(text: str, path: list[str | int], added: list[tuple[str, Any]]) -> str:
    """Each addition is what goes before a value, and the value."""
    if not added:
        return text
    parent = _find(text, path)
    outer = _indent_at(text, parent.start)
    head = text[: parent.end - 1].rstrip()
    tail = text[len(head) :]
    if parent.members and "\n" not in text[parent.start : parent.end]:
        head += ",".join(f" {lead}{json.dumps(value, ensure_ascii=False)}" for lead, value in added)
    else:
        indent = _indent_at(text, parent.members[-1].start) if parent.members else outer + _INDENT
        head += ",".join(f"\n{indent}{lead}{_written(value, indent)}" for lead, value in added)
        tail = f"\n{outer}{tail.lstrip()}"
    if parent.members and parent.members[-1].comma is None:
        end = parent.members[-1].value.end
        head = f"{head[:end]},{head[end:]}"
    return head + tail


def _replace(text: str, start: int, end: int, written: str) -> str:
    """The comments in what is replaced move behind it. A line that is left blank goes."""
    indent = _indent_at(text, start)
    comments = "".join(f" {each[0]}\n{indent}" for each in _TOKEN.finditer(text, start, end) if _is_comment(each))
    head, tail = text[:start], text[end:]
    if written or comments:
        return head + written + comments + tail
    if not head.rpartition("\n")[2].strip() and not tail.partition("\n")[0].strip():
        return head.rpartition("\n")[0] + tail.lstrip(" \t")
    return head + tail


def _find(text: str, path: list[str | int]) -> _Value:
    tokens = (token for token in _TOKEN.finditer(text) if not _is_comment(token) and token[0] != ":")
    value = _parse(next(tokens), tokens)
    for key in path:  # of a key that is given twice, the last counts
        value = [member.value for member in value.members if member.key == key][-1]
    return value


def _parse(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> _Value:
    if first[0] not in ("{", "["):
        return _Value(first.start(), first.end(), [])
    members: list[_Member] = []
    while (token := next(tokens))[0] not in ("}", "]"):
        if token[0] == ",":
            members[-1] = members[-1]._replace(comma=token.start())
        elif first[0] == "{":
            members.append(_Member(json.loads(token[0]), token.start(), _parse(next(tokens), tokens), None))
        else:
            members.append(_Member(len(members), token.start(), _parse(token, tokens), None))
    return _Value(first.start(), token.end(), members)


def _is_comment(token: re.Match[str]) -> bool:
    return token[0].startswith("/")


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]


def _written(value: Any, indent: str) -> str:
    return json.dumps(value, indent=_INDENT, ensure_ascii=False).replace("\n", f"\n{indent}")
