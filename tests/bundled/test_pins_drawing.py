import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pi_textual.base.text import sanitize
from pi_textual.bundled.pins.cleaning import clean
from pi_textual.bundled.pins.frame import frame, peek
from pi_textual.bundled.pins.rail import rail_lines
from pi_textual.bundled.pins.sections import Scroll, drawn_order
from pi_textual.bundled.pins.state import LEVELS
from tests.fakes.pins import NOW, SEVEN, pin, pins

KEY = "ctrl+alt+p"


def plain(drawn):
    return [row.text.plain for row in drawn.rows]


def framed(state, width, height, selected=None, key=KEY, top=0):
    return frame(state.ranked, width, height, NOW, key, selected, Scroll().by(top))


def lines(state, width=57, height=30, selected=None, key=KEY, top=0):
    return plain(framed(state, width, height, selected and state.numbered(selected), key, top))


def rail(state, most=8, width=60):
    return [line.plain for line in rail_lines(state.ranked, width, most, NOW)]


def test_the_focused_frame_at_57_columns():
    assert lines(SEVEN, selected=4) == [
        "╭ 📌 Pinned · 3 warnings · 2 needs you · 2 more ────────╮",
        "│  ! Warnings                                           │",
        "│ › Deploy is blocked on the flaky          #4          │",
        "│      migration                            2h          │",
        "│ 1 Roll it back   2 Wait for the fix                   │",
        "│  ! Keep provider A                        #2 3h       │",
        "│  ! CI is red on the replay branch         #1 3h       │",
        "│    Now                                                │",
        "│  ? Rotate the API key tomorrow            #5 2h       │",
        "│  ? Needs you                                          │",
        "│  ? Restart the queue                      #3 3h       │",
        "│  • FYI                                                │",
        "│  • Backups run nightly                    #7 3h       │",
        "│  • The staging box is on the old image    #6 3h       │",
        "╰ 1–2 answer · ↑↓/jk move · Enter reply · d dismiss · … ╯",
    ]


def test_the_rail_has_a_line_for_each_pin():
    state = pins(
        pin(1, "Decide which provider to keep", "action", 24), pin(2, "CI is red on the replay branch", "warning")
    )
    assert rail(state, 3) == [
        "📌 Pinned for you (2) · /pins",
        " ! #2 3h  CI is red on the replay branch",
        " ? #1 1d  Decide which provider to keep",
    ]


def test_the_rail_counts_what_it_hides():
    state = pins(
        pin(1, "Decide which provider to keep", "action", 24),
        pin(2, "Restart the queue before the deadline", "warning"),
        pin(3, "Pick a provider for the staging box", "action"),
        pin(4, "Deploy is blocked on the flaky migration", "warning", 2),
    )
    head = ["📌 Pinned for you (4) · /pins", " ! #4 2h  Deploy is blocked on the flaky migration"]
    assert rail(state, 3) == [*head, "   +3 more · /pins"]
    assert rail(state, 4) == [*head, " ! #2 3h  Restart the queue before the deadline", "   +2 more · /pins"]


def test_the_peek_is_the_best_pin_on_one_line():
    assert plain(peek(SEVEN.ranked, 33, NOW, KEY)) == [
        "╭ 📌 Pinned · 3 warnings · 2 n… ╮",
        "│  ! Deploy is blocke…   #4 2h  │",
        "╰ ctrl+alt+p to reply ──────────╯",
    ]


def test_one_section_has_no_heading_and_no_key_has_no_label():
    assert lines(pins(pin(1, "One", group="Now"), pin(2, "Two", group="Now")), 33, key=None) == [
        "╭ 📌 Pinned · 2 ────────────────╮",
        "│  • Two                 #2 3h  │",
        "│  • One                 #1 3h  │",
        "╰───────────────────────────────╯",
    ]


def test_a_group_cannot_pass_for_a_level():
    drawn = lines(pins(pin(1, "real", "warning"), pin(2, "fake", group="Warnings")))
    assert [line[1:13] for line in drawn if "Warnings" in line] == ["  ! Warnings", "    Warnings"]


def test_a_replied_pin_sinks_and_is_marked_without_colour():
    state = pins(pin(1, "open", "action"), pin(2, "done", "action", replied_at="?"))
    assert rail(state)[1:] == [" ? #1 3h  open", " ? #2 3h  ↩ done"]
    row = framed(state, 57, 9).rows[2].text
    assert "? ↩ done" in row.plain and {span.style for span in row.spans} == {"dim", "bold accent"}


def test_a_compact_pin_expands_under_the_bar_and_always_has_its_options():
    state = pins(pin(1, "word " * 12 + "end", compact=True, options=("Yes", "No")), pin(2, "other"))
    cut, whole = "\n".join(lines(state, selected=2)), "\n".join(lines(state, selected=1))
    assert "end" not in cut and "…" in cut and "end" in whole
    assert "1 Yes   2 No" in cut and "1 Yes   2 No" in whole


def test_options_that_do_not_fit_are_left_off_whole_and_the_rest_can_be_clicked():
    state = pins(pin(1, "Which?", options=("Roll it back", "漢字", "Wait for the fix")))
    drawn = framed(state, 33, 9)
    assert plain(drawn)[2] == "│ 1 Roll it back   2 漢字  +1   │"
    hits = [(drawn.option_at(x, 2) or [None, None])[1] for x in (1, 2, 15, 16, 19, 24, 25)]
    assert hits == [None, 0, 0, None, 1, 1, None] and drawn.option_at(3, 1) is None


def test_the_selected_pin_shows_every_option_at_any_width():
    state = pins(pin(1, "Which?", options=("Roll it back", "漢字", "Wait for the fix")))
    drawn = framed(state, 33, 9, state.numbered(1))
    assert [line[1:-1].strip() for line in plain(drawn)[2:4]] == ["1 Roll it back   2 漢字", "3 Wait for the fix"]
    assert drawn.option_at(2, 3)[1] == 2
    assert [line[1:-1].strip() for line in lines(state, 16, selected=1)[-3:-1]] == ["3 Wait for", "the fix"]


def test_a_pin_that_waits_is_loud_and_its_id_stands_apart():
    def styles(state):
        return {span.style for row in framed(state, 40, 20).rows for span in row.text.spans}

    question = pins(pin(1, "a b " * 20, "action"))
    assert {"bold accent", "bold reverse accent"} <= styles(question)
    assert not any("accent" in style for style in styles(pins(pin(1, "done", "info"))))
    assert "   #1" in lines(question, 40)[1] and "   3h" in lines(question, 40)[2]


def test_a_rail_of_one_line_shows_the_pin_that_waits():
    state = pins(pin(1, "Which one?", "action"), pin(2, "seen", "warning", replied_at="?"))
    assert [line.plain for line in rail_lines(state.ranked, 60, 1, NOW, KEY)] == [
        "📌 ? #1 3h  Which one? +1 · ctrl+alt+p"
    ]


def test_the_heading_stays_with_the_bar_unless_the_pin_needs_its_row():
    assert [line[2:16] for line in lines(SEVEN, height=4, selected=1)[1:-1]] == [" ! Warnings   ", "› CI is red on"]
    assert [line[2:10] for line in lines(SEVEN, height=5, selected=4)[1:-1]] == ["› Deploy", "     mig", "1 Roll i"]


def test_a_pin_taller_than_the_window_can_be_scrolled_through():
    state = pins(pin(1, "word " * 60 + "end", options=("Yes", "No")))
    assert lines(state, 33, 6, 1)[4].endswith("▼")
    scrolled = lines(state, 33, 6, 1, top=99)
    assert scrolled[1].endswith("▲") and "end" in scrolled[3] and "1 Yes" in scrolled[4]


PIECES = ["word", " ", "漢字", "👨‍👩‍👧", "❤️", "e\u0301", "\x1b[31m", "\x1b]0;", "\u202e", "\n", "\t", "[/b]", "x" * 50]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=12).map(lambda each: clean("".join(each)))
PINS = st.builds(
    pin,
    st.integers(1, 10**7),
    TEXTS.map(lambda text: text or "x"),
    st.sampled_from(LEVELS),
    st.integers(-5, 10**5),
    group=st.sampled_from(["", "Now", "漢" * 24]),
    options=st.lists(TEXTS, max_size=4).map(tuple),
    compact=st.booleans(),
    replied_at=st.sampled_from([None, ""]),
)
STATES = st.lists(PINS, min_size=1, max_size=6, unique_by=lambda each: each.id).map(lambda each: pins(*each))


@given(STATES, st.integers(30, 90), st.integers(3, 20), st.integers(0, 5), st.integers(-3, 40))
def test_any_frame_is_whole_and_has_its_bar_on_the_selected_pin(state, width, height, index, top):
    selected = drawn_order(state.ranked)[index % len(state.pins)]
    scrolled = framed(state, width, height, selected, top=top)
    for drawn in (scrolled, framed(state, width, height), peek(state.ranked, width, NOW, KEY)):
        assert 3 <= len(drawn.rows) <= height
        assert all(row.text.cell_len == width and sanitize(row.text.plain) == row.text.plain for row in drawn.rows)
    whole = framed(state, width, 999, selected).rows
    firsts = {row.pin: row.text.plain for row in reversed(whole) if row.pin}
    assert list(firsts)[::-1] == drawn_order(state.ranked)
    assert all(re.search(rf" #{each.id} ", line) for each, line in firsts.items())
    assert firsts[selected].startswith("│ › ")
    own = sum(row.pin == selected for row in whole)
    assert sum(row.pin == selected for row in scrolled.rows) == min(own, height - 2)


@given(STATES, st.integers(1, 120), st.integers(3, 30))
def test_any_rail_keeps_to_its_budget(state, width, most):
    drawn = rail_lines(state.ranked, width, most, NOW)
    assert len(drawn) == min(most, len(state.pins) + 1) and all(line.cell_len <= width for line in drawn)


@pytest.mark.parametrize("hours, age", [(0, "now"), (-1, "now"), (1 / 15, "4m"), (23.9, "23h"), (50, "2d")])
def test_ages(hours, age):
    assert rail(pins(pin(1, "x", hours=hours)))[1] == f" • #1 {age}  x"


def test_a_pin_with_a_broken_stamp_is_still_drawn():
    assert rail(pins(replace(pin(1, "x"), created_at="soon")))[1] == " • #1 now  x"
