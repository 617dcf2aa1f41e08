"""Bytes from the terminal to Textual events, on legacy, Kitty and modifyOtherKeys terminals alike.

Chords get the names of `base.keys` and no character. What is not understood is dropped, never typed.
"""

import re

from textual import events
from textual._keyboard_protocol import FUNCTIONAL_KEYS
from textual._xterm_parser import XTermParser
from textual.keys import _character_to_key
from textual.message import Message
from textual.messages import TerminalSupportsSynchronizedOutput

from pi_textual.base.keys import normalize_key
from pi_textual.base.limits import PASTE_BYTES

_SHIFT, _ALT, _CTRL, _SUPER = 1, 2, 4, 8
_MODIFIERS = {_CTRL: "ctrl", _ALT: "alt", _SHIFT: "shift", _SUPER: "super"}
_PASTE_START, _PASTE_END = b"\x1b[200~", b"\x1b[201~"

_CHARACTER = rb"[\x00-\x1a\x1c-\x7f]|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}"
_REPLY = rb"\x1b(?:\][0-9]|P[0-9>!]|_G)[^\x00-\x1f]*"
_TOKEN = re.compile(
    rb"(?P<ignored>\x1b\[M...|" + _REPLY + rb"(?:\x07|\x1b\\)?)"
    rb"|\x1b(?P<meta>\x1b(?=[\[O][0-9;]*[A-DFH]|\[[1-8]~))?"
    rb"(?:\[\[(?P<console>[A-E])|\[(?P<csi>[0-?]*[ -/]*[@-~])|O(?P<ss3>[0-9;]*[@-~]))"
    rb"|(?P<broken>\x1b\[[0-?]+[ -/]*)"
    rb"|(?P<alt>\x1b)?(?P<character>" + _CHARACTER + rb")"
    rb"|(?P<escape>\x1b)|.",
    re.DOTALL,
)
# The rest of the input, if more bytes could change what it means.
_UNFINISHED = re.compile(
    rb"(?:\x1b\[M.{0,2}|\x1b\[\[|\x1b\[[0-?]*[ -/]*|\x1b\x1b?(?:[\[O][0-9;]*)?|\x1b[\]P_]|" + _REPLY + rb"\x1b?"
    rb"|\x1b?(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2}))\Z",
    re.DOTALL,
)
_KEY_FIELDS = re.compile(r"([0-9:;]*)([u~A-FHPQRS])")
_MOUSE = re.compile(r"<[0-9]{1,4};[0-9]{1,5};[0-9]{1,5}[Mm]")

_NAMES = {"\r": "enter", "\t": "tab", "\x1b": "escape", "\x7f": "backspace", "\x08": "backspace", " ": "space"}
_CONTROL_KEYS = {"\x00": " ", "\x1c": "\\", "\x1d": "]", "\x1e": "^", "\x1f": "-"}
_KEYPAD = dict(zip(range(57399, 57417), "0123456789./*-+\r=,", strict=True))
_SHIFTED_SYMBOLS = '~!@#$%^&*()_+{}|:"<>?'
# Where the letters of other layouts sit on the keyboard, for terminals that do not say.
_LATIN = str.maketrans(
    "йцукенгшщзхъфывапролджэячсмитьбюії" + "ςερτυθιοπασδφγηξκλζχψωβνμ",
    "qwertyuiop[]asdfghjkl;'zxcvbnm,.s]" + "wertyuiopasdfghjklzxcvbnm",
)


class PasteRefused(Message):
    """Tells the app that a paste has passed the limit. The rest of it is dropped as it comes."""


class KeyParser:
    """Feed it what arrives. If nothing more comes within `patience` seconds, call `flush`."""

    def __init__(self) -> None:
        self._pending = b""
        self._paste: bytearray | None = None
        self._is_paste_refused = False
        self._mouse = XTermParser()

    @property
    def patience(self) -> float | None:
        """None when nothing is waiting. Short only for what a key press could have sent."""
        if self._paste is not None:
            return 5.0
        if not self._pending:
            return None
        return 0.03 if len(self._pending) <= 2 and self._pending.isascii() else 0.5

    def feed(self, data: bytes) -> list[Message]:
        return self._parse(self._pending + data, final=False)

    def flush(self) -> list[Message]:
        """Take what is waiting as all that there is."""
        return self._parse(self._pending if self._paste is None else _PASTE_END, final=True)

    def _parse(self, data: bytes, final: bool) -> list[Message]:
        found: list[Message] = []
        at = 0
        while at < len(data):
            if self._paste is not None:
                data, at = self._go_on_pasting(self._paste, data[at:], found), 0
            elif data.startswith(_PASTE_START, at):
                at, self._paste, self._is_paste_refused = at + len(_PASTE_START), bytearray(), False
            elif not final and _UNFINISHED.match(data, at):
                break
            elif token := _TOKEN.match(data, at):
                found += self._events(token)
                at = token.end()
        self._pending = data[at:]
        return found

    def _go_on_pasting(self, paste: bytearray, data: bytes, found: list[Message]) -> bytes:
        """Gives what follows the end of the paste."""
        searched = max(0, len(paste) - len(_PASTE_END))
        paste += data
        end = paste.find(_PASTE_END, searched)
        if not self._is_paste_refused and (end if end >= 0 else len(paste) - len(_PASTE_END)) > PASTE_BYTES:
            self._is_paste_refused = True
            found.append(PasteRefused())
        if end < 0:
            if self._is_paste_refused:
                del paste[: -len(_PASTE_END)]
            return b""
        if not self._is_paste_refused:
            found.append(events.Paste(paste[:end].decode(errors="replace")))
        self._paste = None
        return bytes(paste[end + len(_PASTE_END) :])

    def _events(self, token: re.Match[bytes]) -> list[Message]:
        alt = _ALT if token["alt"] or token["meta"] else 0
        if token["character"]:
            return _press(token["character"].decode(errors="ignore"), alt)
        if token["escape"]:
            return _press("\x1b", 0)
        if token["console"]:
            return _chord(f"f{token['console'][0] - ord('@')}", 0)
        if token["ss3"]:
            body = token["ss3"].decode()
            return _press("\r", 0) if body == "M" else _sequence_key(f"1;{body.rpartition(';')[2]}", alt)
        return self._control_sequence(token["csi"].decode(), alt) if token["csi"] else []

    def _control_sequence(self, body: str, alt: int) -> list[Message]:
        if _MOUSE.fullmatch(body):
            event = self._mouse.parse_mouse_code(f"\x1b[{body}")
            return [event] if event else []
        match body:
            case "I":
                return [events.AppFocus()]
            case "O":
                return [events.AppBlur()]
            case "Z":
                return _chord("tab", _SHIFT)
            case "?2026;1$y" | "?2026;2$y":
                return [TerminalSupportsSynchronizedOutput()]
        return _sequence_key(body, alt)


def _sequence_key(body: str, modifiers: int) -> list[Message]:
    """`code:shifted:base ; modifiers:event ; text` and a final letter, or xterm's `27 ; modifiers ; code ~`."""
    if not (match := _KEY_FIELDS.fullmatch(body)):
        return []
    fields = [[int(part[:8] or 0) for part in field.split(":")] for field in f"{match[1]};;".split(";")]
    codes, state, text, final = *fields[:3], match[2]
    if state[1:] == [3]:  # a release
        return []
    modifiers |= max(0, state[0] - 1) & sum(_MODIFIERS)
    if final == "~" and codes == [27]:
        codes, text, final = text, [0], "u"
    if final != "u":
        return _chord(FUNCTIONAL_KEYS.get(f"{codes[0] or 1}{final}", ""), modifiers)
    if any(text) and not modifiers & (_CTRL | _SUPER) and (typed := "".join(map(_character, text))).isprintable():
        return [event for each in typed for event in _press(each, 0)]
    return _coded_key(codes, modifiers)


def _coded_key(codes: list[int], modifiers: int) -> list[Message]:
    code, shifted, base = [*codes, 0, 0][:3]
    if code in _KEYPAD:
        return _press(_KEYPAD[code], modifiers)
    if 57344 <= code <= 63743:
        return _chord(FUNCTIONAL_KEYS.get(f"{code}u", ""), modifiers)
    character = _character(shifted if shifted and modifiers & _SHIFT else code)
    if base and modifiers & ~_SHIFT and not character.isascii():
        character = _character(base)
    return _press(character, modifiers)


def _character(code: int) -> str:
    return chr(code) if 0 < code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF else ""


def _press(character: str, modifiers: int) -> list[Message]:
    if not character or "\x80" <= character <= "\x9f":
        return []
    if character < " " and character not in _NAMES:
        return _chord(_CONTROL_KEYS.get(character, chr(ord(character) + 0x60)), modifiers | _CTRL)
    if character >= " " and character != "\x7f" and not modifiers & ~_SHIFT:
        typed = character.upper()[0] if modifiers else character
        return [events.Key(_character_to_key(typed), typed)]
    if character.isupper():
        modifiers |= _SHIFT
    elif character in _SHIFTED_SYMBOLS:
        modifiers &= ~_SHIFT
    return _chord(character.lower().translate(_LATIN), modifiers)


def _chord(name: str, modifiers: int) -> list[Message]:
    held = [word for bit, word in _MODIFIERS.items() if modifiers & bit]
    key = normalize_key("+".join([*held, _NAMES.get(name, name)]))
    return [events.Key(key, None)] if key else []
