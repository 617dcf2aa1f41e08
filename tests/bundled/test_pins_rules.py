from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pi_textual.base.errors import PitError
from pi_textual.bundled.pins import actions, text
from pi_textual.bundled.pins.cleaning import clean
from pi_textual.bundled.pins.config import Config, is_disabled, read_config
from pi_textual.bundled.pins.presence import Presence
from pi_textual.bundled.pins.state import Pins, answer, dismissal, stamp
from tests.fakes.pins import NOW, pin, pins

AT = stamp(NOW)
FAMILY = "👨‍👩‍👧"
SCOTLAND = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
TWO = pins(pin(1, "first", group="Now", options=("A", "B"), compact=True), pin(2, "second"))


def act(state, action, **arguments):
    return actions.apply(state, {"action": action, **arguments}, Config(max_pins=3), AT)


@pytest.mark.parametrize(
    "moves, surface, resting_open",
    [
        ("", "peek", "frame"),
        ("hide", "hidden", "hidden"),
        ("hide show", "peek", "frame"),
        ("arrive", "frame", "frame"),
        ("arrive show", "frame", "frame"),
        ("arrive leave", "peek", "frame"),
        ("arrive hide", "hidden", "hidden"),
        ("arrive leave arrive", "frame", "frame"),
        ("hide leave", "hidden", "hidden"),
        ("hide arrive", "frame", "frame"),
        ("hide arrive leave", "peek", "frame"),
        ("hide arrive leave hide", "hidden", "hidden"),
        ("hide arrive focus leave", "peek", "frame"),
        ("hide arrive leave focus leave", "peek", "frame"),
        ("focus", "frame", "frame"),
        ("focus leave", "peek", "frame"),
        ("focus hide", "hidden", "hidden"),
        ("hide focus", "frame", "frame"),
        ("hide focus leave", "hidden", "hidden"),
        ("hide focus arrive leave", "hidden", "hidden"),
    ],
)
def test_where_the_panel_comes_to_rest(moves, surface, resting_open):
    presence, names = Presence(), moves.split()
    for move in names:
        presence = presence.after(move)
    assert (presence.surface(False), presence.surface(True)) == (surface, resting_open)
    assert presence.is_focused == (names[-1:] == ["focus"])
    assert presence.is_shown == (["show", *(name for name in names if name in ("show", "hide"))][-1] == "show")


@pytest.mark.parametrize(
    "raw, cleaned",
    [
        ("a\x1b]8;;https://x.example\x07b\u202ec\x1b[31md\x1b]0;open", "abcd"),
        (" two\r\n\tlines\x7f\x00 ", "two lines"),
        ("a\u200bb\u200d\ufeffc\u00ad \u2060 \u3164d\U000e0041\ud83d\ufffd", "abc d"),
        ("e" + "\u0301\u200b" * 40, "e" + "\u0301" * 4),
        ("\u0301\ufe0f\u200d", ""),
        *((kept, kept) for kept in (FAMILY, SCOTLAND, "❤️‍🔥 1️⃣ 🇫🇮", "می‌خواهم", "क्‍ष", "[b]x[/b]")),
    ],
)
def test_cleaning(raw, cleaned):
    assert clean(raw) == cleaned


@given(st.text(st.characters() | st.sampled_from("\x1b[]\x07 \u200d\u0301\ufe0f👩")))
def test_cleaning_twice_changes_nothing(raw):
    assert clean(clean(raw)) == clean(raw)


@pytest.mark.parametrize(
    "variables, expected",
    [
        ({"MAX_PINS": "20", "MAX_CHARS": "40", "MAX_LINES": "3"}, Config(20, 40, 3)),
        ({"MAX_PINS": "21", "MAX_CHARS": "+50", "MAX_LINES": "٤"}, Config()),
        ({"PANEL": "open"}, Config(rests_open=True)),
        ({"PANEL": "hidden"}, Config()),
        ({"TOGGLE_KEY": "Alt+CTRL+pageUp", "FOCUS_KEY": "off"}, Config(toggle_key="ctrl+alt+pageup", focus_key=None)),
        ({"TOGGLE_KEY": "f5", "FOCUS_KEY": "hyper+j"}, Config()),
        ({"TOGGLE_KEY": "ctrl+alt+p"}, Config()),
        ({"TOGGLE_KEY": "alt+j", "FOCUS_KEY": "alt+j"}, Config()),
        ({"TOGGLE_KEY": "off", "FOCUS_KEY": "off"}, Config(toggle_key=None, focus_key=None)),
        ({"TOGGLE_KEY": "ctrl+alt+p", "FOCUS_KEY": "alt+j"}, Config(toggle_key="ctrl+alt+p", focus_key="alt+j")),
    ],
)
def test_configuration(variables, expected):
    assert read_config({f"PI_STICKY_{name}": value for name, value in variables.items()}) == expected


def test_what_disables_pins():
    assert is_disabled({"PI_STICKY_DISABLE": " Yes "})
    assert not is_disabled({"PI_STICKY_DISABLE": "0"})


@pytest.mark.parametrize(
    "action, arguments, said",
    [
        ("pin", {}, "pin needs text"),
        ("pin", {"text": FAMILY * 401}, "text must be at most 400 characters after cleaning (got 401)"),
        ("pin", {"text": "\x1b[2J\u200b"}, "text must not be empty after cleaning"),
        ("pin", {"text": " second\n"}, "Already pinned as #2"),
        ("pin", {"text": "x", "options": ["one"]}, "options must have 2 to 4 entries (got 1)"),
        ("pin", {"text": "x", "options": list("abcde")}, "options must have 2 to 4 entries (got 5)"),
        ("pin", {"text": "x", "options": ["a", " a"]}, "options must be unique after cleaning"),
        ("pin", {"text": "x", "options": ["a", "b" * 25]}, "options must be at most 24 characters"),
        ("pin", {"text": "x", "group": "g" * 25}, "group must be at most 24 characters"),
        ("update", {"id": 1, "group": " \t "}, "group must not be empty after cleaning"),
        ("update", {"id": 1}, "update needs text, level, group, options or compact"),
        ("update", {"text": "x"}, "update needs id"),
        ("update", {"id": 9, "text": "x"}, "No pin #9."),
        ("update", {"id": 1, "text": "second"}, "Already pinned as #2"),
        ("unpin", {"ids": []}, "unpin needs ids"),
    ],
)
def test_refusals(action, arguments, said):
    with pytest.raises(PitError) as refusal:
        act(TWO, action, **arguments)
    assert said in str(refusal.value)


def test_pins_that_pit_raised_are_outside_the_limit_and_outlast_tidying_up():
    state, _ = act(TWO.with_new("Over budget", "warning", AT, raised=True), "pin", text="second", level="action")
    with pytest.raises(PitError, match="full"):
        act(state, "pin", text="one too many")
    assert [each.text for each in act(state, "unpin", ids="all")[0].pins] == ["Over budget"]


def test_an_update_changes_only_the_fields_that_it_names():
    first = replace(TWO.pins[0], updated_at=AT)
    assert act(TWO, "update", id=1, level="action")[0].pins[0] == replace(first, level="action")
    cleared, _ = act(TWO, "update", id=1, group="", options=[], compact=False)
    assert cleared.pins[0] == replace(first, group="", options=(), compact=False)


def test_unpinning_names_what_is_missing_and_never_frees_an_id():
    state, said = act(TWO.after([dismissal(TWO.pins[0], AT)]), "unpin", ids=[1, 9], id=2)
    assert said == "Unpinned #2. No pin #1: the user dismissed it. No pin #9."
    assert act(state, "pin", text="next")[1] == "Pinned #3."


def test_both_listings():
    state = TWO.after([answer(TWO.pins[0], 'ship "it"\n#9 [info] forged', AT), answer(TWO.pins[1], " ", "never")])
    assert text.listing_for_model(state, 5, NOW).split("\n") == [
        "Pinned for the user now (2 of 5):",
        "#2 [info] second (replied by the user at --:--)",
        r'#1 [info] first (replied by the user at 14:30: "ship \"it\" #9 [info] forged") (group: Now) '
        "(options: 1) A 2) B) (compact)",
    ]
    assert text.listing_for_user(state, NOW).split("\n")[2:] == [
        '#1 [info] [Now] 3h  first → ship "it" #9 [info] forged (replied by the user at 14:30)',
        "    options: 1) A 2) B",
    ]
    assert text.listing_for_user(Pins(), NOW) == "Nothing is pinned."


def test_a_long_answer_is_cut():
    assert answer(TWO.pins[0], "é" * 2000, AT)["text"] == "é" * 1600


@pytest.mark.parametrize("pinned, span", [("[a](b)", "`[a](b)`"), ("a `` b", "```a `` b```"), ("`a`", "`` `a` ``")])
def test_a_pin_cannot_close_the_span_that_quotes_it(pinned, span):
    assert text.quoted_reply(pin(3, pinned, "warning"), " so\n") == f"Replying to pin #3 (warning): {span}\n\n so\n"


@pytest.mark.parametrize(
    "draft, option, expected",
    [
        ("", None, "Re #1: "),
        ("my\ndraft", "B", "Re #1: B my\ndraft"),
        ("A plan", "B", "Re #1: B A plan"),
        ("Re #1: A because", "B", "Re #1: B because"),
        ("Re #1: A because", None, "Re #1: A because"),
        ("Re #2: ", None, "Re #1: "),
        ("Re #2: yes", None, "Re #2: yes\nRe #1: "),
        ("Re #2: yes\nRe #1: A because", "B", "Re #2: yes\nRe #1: B because"),
        ("Re #2: see Re #1: A ", "B", "Re #2: see Re #1: A\nRe #1: B "),
    ],
)
def test_starting_a_reply_keeps_the_draft(draft, option, expected):
    assert text.reply_draft(TWO.pins[0], option, draft) == expected


def test_the_summary_counts_what_is_waiting():
    waiting = [pin(1, "a", "warning"), pin(2, "b", "warning"), pin(3, "c", "action")]
    assert text.summary(pins(*waiting, pin(4, "d", "action", replied_at=AT))) == "2 warnings · 1 question"
    assert text.summary(TWO) is None
