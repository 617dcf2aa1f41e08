import pytest
from hypothesis import given
from hypothesis import strategies as st

from pi_textual.base.masking import MASK, MaskedStream, Secrets

KEY, LONGER = "sk-sk-0123456789abcdef", "sk-sk-0123456789abcdef-more"
SECRETS = Secrets(lambda: [KEY, LONGER, "ollama"])
PIECES = st.lists(
    st.sampled_from([KEY, LONGER, "sk-", KEY[:-1], "é\n", "\x1b[1m", f"{KEY[:9]}\x1b[31m\x1b[K{KEY[9:]}"])
)


def test_each_key_has_its_own_mask_and_a_dummy_key_has_none():
    first, second, dummy = map(SECRETS.mask, (KEY, LONGER, "ollama"))
    assert MASK.fullmatch(first) and MASK.fullmatch(second) and first != second and dummy == "ollama"


@given(PIECES, st.integers(1, 40))
def test_pieces_are_masked_like_the_whole(pieces, size):
    data, stream = "".join(pieces).encode(), MaskedStream(SECRETS)
    shown = b"".join(stream.feed(data[at : at + size]) for at in range(0, len(data), size)) + stream.close()
    assert shown.decode() == SECRETS.mask(data.decode()) and KEY not in shown.decode()


def test_output_that_starts_no_key_is_not_held_back():
    assert MaskedStream(SECRETS).feed(b"Password: ") == b"Password: "


@pytest.mark.parametrize("original, is_given", [(f"A={KEY}", True), ("A=", False)])
def test_a_key_goes_back_only_where_it_was(original, is_given):
    assert (KEY in SECRETS.unmask(SECRETS.mask(KEY), original)) == is_given
