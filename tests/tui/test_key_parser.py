import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from textual import events

from pi_textual.base.limits import PASTE_BYTES
from pi_textual.tui.internals.key_parser import KeyParser


def described(event):
    if isinstance(event, events.Key):
        return f"typed {event.character}" if event.character else event.key
    if isinstance(event, events.Paste):
        return f"pasted {event.text}"
    return type(event).__name__


def parse(*chunks):
    parser = KeyParser()
    found = [event for chunk in chunks for event in parser.feed(chunk)]
    return [described(event) for event in found + parser.flush()]


CHORDS = {
    "enter": ["\r", "\x1b[13u", "\x1bOM", "\x1b[57414u", "\x1b[13;129u"],
    "shift+enter": ["\x1b[13;2u", "\x1b[27;2;13~"],
    "alt+enter": ["\x1b\r", "\x1b[13;3u", "\x1b[27;3;13~"],
    "ctrl+enter": ["\x1b[13;5u", "\x1b[27;5;13~"],
    "ctrl+alt+enter": ["\x1b[13;7u", "\x1b[27;7;13~"],
    "ctrl+j": ["\n", "\x1b[106;5u", "\x1b[27;5;106~"],
    "ctrl+alt+p": ["\x1b\x10", "\x1b[112;7u", "\x1b[27;7;112~"],
    "ctrl+shift+t": ["\x1b[116;6u", "\x1b[84;6u", "\x1b[116:84;6u", "\x1b[27;6;84~"],
    "alt+n": ["\x1bn", "\x1b[110;3u", "\x1b[27;3;110~", "\x1b[110;3:1u"],
    "alt+shift+n": ["\x1bN", "\x1b[110:78;4u"],
    "alt+<": ["\x1b<", "\x1b[44:60;4u", "\x1b[27;4;60~"],
    "alt+b": ["\x1bb"],
    "alt+backspace": ["\x1b\x7f", "\x1b[127;3u"],
    "alt+up": ["\x1b[1;3A", "\x1b\x1b[A"],
    "up": ["\x1b[A", "\x1bOA"],
    "ctrl+home": ["\x1b[1;5H"],
    "pageup": ["\x1b[5~"],
    "f1": ["\x1bOP", "\x1b[11~", "\x1b[[A"],
    "shift+tab": ["\x1b[Z", "\x1b[9;2u", "\x1b[27;2;9~"],
    "escape": ["\x1b", "\x1b[27u", "\x1b[27;1;27~"],
    "backspace": ["\x7f", "\x08"],
    "ctrl+-": ["\x1f", "\x1b[45;5u"],
    "ctrl+space": ["\x00", "\x1b[32;5u"],
    "alt+[": ["\x1b["],
    "ctrl+c": ["\x03", "\x1b[99;69u", "\x1b[1089;5u", "\x1b[1089::99;5u", "\x1b[1489::99;5u", "\x1b[27;5;1089~"],
    "typed A": ["A", "\x1b[97;2u", "\x1b[97;2;65u", "\x1b[27;2;65~"],
    "typed 1": ["\x1b[57400u"],
    "typed  ": [" ", "\x1b[32;2u"],
    "typed 世": ["世"],
    "AppFocus": ["\x1b[I"],
    "MouseScrollDown": ["\x1b[<65;10;4M"],
    "TerminalSupportsSynchronizedOutput": ["\x1b[?2026;2$y"],
}
NOISE = [
    b"\xa0",
    b"\xed\xa0\x80",
    b"\x1b[M#\xa0#",
    b"\x1b]11;rgb:1e1e/1e1e/2e2e\x07",
    b"\x1b]11;rgb:1e1e/1e1e/2e2e\x1b\\",
    b"\x1bP>|tmux 3.3a\x1b\\",
    b"\x1b[?62;4c",
    b"\x1b[97;1:3u",
    b"\x1b[57441;2u",
    b"\x1b[99999999999999u",
    b"\x1b[201~",
]


@pytest.mark.parametrize("name", CHORDS)
def test_every_protocol_gives_the_same_key(name):
    assert {sent: parse(sent.encode()) for sent in CHORDS[name]} == {sent: [name] for sent in CHORDS[name]}


@pytest.mark.parametrize("noise", NOISE)
def test_bad_bytes_and_replies_type_nothing(noise):
    assert parse(b"a" + noise + b"b") == ["typed a", "typed b"]


def test_a_long_input_method_commit_arrives_once():
    text = "日本語の入力です"
    sent = f"\x1b[32;;{':'.join(str(ord(each)) for each in text)}u"
    assert parse(sent.encode()) == [f"typed {each}" for each in text]


def test_a_paste_keeps_its_escapes_and_line_ends():
    pasted = "one \x1b[31mred\x1b[0m\rtwo\x1b\nthree"
    assert parse(f"\x1b[200~{pasted}\x1b[201~\r".encode()) == [f"pasted {pasted}", "enter"]


def test_a_paste_that_never_ends_is_still_a_paste():
    assert parse(b"\x1b[200~half\r") == ["pasted half\r"]


def test_escape_is_not_merged_with_a_report_or_another_escape():
    assert parse(b"\x1b\x1b") == ["escape", "escape"]
    assert parse(b"\x1b\x1b[<35;1;1M") == ["escape", "MouseMove"]


def test_only_a_possible_key_press_is_given_up_on_quickly():
    parser = KeyParser()
    assert parser.patience is None
    parser.feed(b"\x1b")
    assert parser.patience < 0.05
    parser.feed(b"[<35;1")
    assert parser.patience > 0.1


PIECES = [*NOISE, *(sent.encode() for forms in CHORDS.values() for sent in forms), b"\x1b[200~", b"\x1b", b"[", b"O"]


@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=3), max_size=25).map(b"".join), st.data())
def test_any_split_of_the_input_gives_the_same_events(data, drawn):
    cut = drawn.draw(st.integers(0, len(data)))
    assert parse(data) == parse(data[:cut], data[cut:]) == parse(*(bytes([byte]) for byte in data))


@pytest.mark.parametrize("cut", range(7))
def test_a_paste_is_taken_up_to_its_limit(cut):
    full, end = b"\x1b[200~" + b"x" * PASTE_BYTES, b"\x1b[201~"
    assert parse(full, end[:cut], end[cut:] + b"a") == ["pasted " + "x" * PASTE_BYTES, "typed a"]
    rest = end[cut:] + b"a\x1b[200~b" + end
    assert parse(full + b"\r", end[:cut], rest) == ["PasteRefused", "typed a", "pasted b"]


def test_an_endless_paste_is_refused_once_and_takes_no_more_memory():
    tracemalloc.start()
    try:
        assert parse(b"\x1b[200~", *[b"rm x\r" * 20_000] * 2000) == ["PasteRefused"]
        assert tracemalloc.get_traced_memory()[1] < 2 * PASTE_BYTES
    finally:
        tracemalloc.stop()
