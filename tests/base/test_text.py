import pytest
from hypothesis import given
from hypothesis import strategies as st
from wcwidth import iter_graphemes

from pi_textual.base.text import _stands_alone, cell_width, graphemes, one_line, sanitize, truncate, well_formed

FAMILY = "👨‍👩‍👧"


@pytest.mark.parametrize(
    "text, clean",
    [
        ("a\x1b[2J\x1b[?1049l\x9b31mb", "ab"),
        ("a\x1b]2;title\x07b\x1b]8;;url\x1b\\c", "abc"),
        ("a\x1b]2;never ended\nb", "a\nb"),
        ("a\x1b(Bb\x1b", "ab"),
        ("a\r\nb\rc\u2028d", "a\nb\nc\nd"),
        ("a\0\x08\u202eb", "ab"),
        (f"[/x]\t{FAMILY}", f"[/x]\t{FAMILY}"),
    ],
)
def test_sanitize(text, clean):
    assert sanitize(text) == clean


@given(st.text(st.characters(max_codepoint=0xA0) | st.sampled_from("\x1b[]\ud83d\ude00")))
def test_clean_text_is_stable_and_has_no_controls(text):
    clean = sanitize(text)
    assert sanitize(clean) == clean.encode().decode()
    assert not [each for each in clean if (each < " " or "\x7f" <= each <= "\x9f") and each not in "\n\t"]


def test_halves_of_a_character_are_joined_or_replaced():
    assert well_formed("\ufeff\ud83d" + "\ude00 \ud83dx\ude00\ud83d") == "\ufeff😀 \ufffdx\ufffd\ufffd"


def test_one_line():
    assert one_line(" a\n\t\x1b[1mb ") == "a b"


def test_a_joined_emoji_or_a_flag_is_one_character():
    assert graphemes(f"a{FAMILY}🇫🇷") == ["a", FAMILY, "🇫🇷"]
    assert truncate(FAMILY * 3, 4) == FAMILY + "…"


@given(st.lists(st.sampled_from(["a", "日", "e\u0301", FAMILY])).map("".join), st.integers(0, 12))
def test_truncated_text_fits(text, width):
    cut = truncate(text, width)
    assert cell_width(cut) <= width and text.startswith(cut.removesuffix("…"))
    assert (cut == text) == (cell_width(text) <= width)


def test_characters_that_are_split_without_the_unicode_tables_never_join():
    alone = [each for each in map(chr, range(0x20000)) if _stands_alone(each)]
    text = "".join(f"{each}{each}a" for each in alone)
    assert "λ" in alone and list(iter_graphemes(text)) == list(text)
