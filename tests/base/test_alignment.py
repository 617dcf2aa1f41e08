import difflib
import random
import sys

import pytest

from pi_textual.base import alignment
from pi_textual.base.alignment import align


def numbered(count):
    return [f"line {number}" for number in range(count)]


def of_two_kinds(count, rng):
    return rng.choices("ab", k=count)


SHAPES = {
    "every other line": lambda n, rng: (numbered(n), [it if at % 2 else "new" for at, it in enumerate(numbered(n))]),
    "shuffled": lambda n, rng: (numbered(n), rng.sample(numbered(n), n)),
    "reversed": lambda n, rng: (numbered(n), numbered(n)[::-1]),
    "each line twice": lambda n, rng: (numbered(n // 2) * 2, numbered(n // 2)[::-1] * 2),
    "two kinds of line": lambda n, rng: (of_two_kinds(n, rng), of_two_kinds(n, rng)),
    "halves swapped": lambda n, rng: (["a"] * n + ["b"] * n, ["b"] * n + ["a"] * n),
}


def kept(old, new):
    """Checks that the stretches cover both, and that what they call equal is."""
    old_at = new_at = count = 0
    for tag, a, b, c, d in align(old, new):
        assert (a, c) == (old_at, new_at) and a <= b and c <= d
        if tag == "equal":
            assert old[a:b] == new[c:d]
            count += b - a
        old_at, new_at = b, d
    assert (old_at, new_at) == (len(old), len(new))
    return count


def lines_run(function):
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        function()
    finally:
        sys.settrace(before)
    return count


@pytest.mark.parametrize("window, steps", [(4096, 40), (4096, 0), (8, 0)])
def test_any_two_sequences_are_covered_rightly(monkeypatch, window, steps):
    monkeypatch.setattr(alignment, "_WINDOW", window)
    monkeypatch.setattr(alignment, "_STEPS_PER_ITEM", steps)
    rng = random.Random(1)
    for _ in range(500):
        kinds = numbered(rng.choice([1, 2, 5, 50, 500]))
        kept(rng.choices(kinds, k=rng.randrange(80)), rng.choices(kinds, k=rng.randrange(80)))


def test_over_the_budget_as_much_is_kept_as_can_be(monkeypatch):
    monkeypatch.setattr(alignment, "_STEPS_PER_ITEM", 0)
    rng = random.Random(2)
    for _ in range(200):
        old, new = rng.choices("abcd", k=rng.randrange(30)), rng.choices("abcd", k=rng.randrange(30))
        best = [0] * (len(new) + 1)
        for item in old:
            above, best = best, [0]
            for at, other in enumerate(new):
                best.append(above[at] + 1 if item == other else max(best[at], above[at + 1]))
        assert kept(old, new) == best[-1]


def test_an_ordinary_change_is_matched_as_difflib_does():
    old = [line for number in range(100) for line in (f"def f{number}():", f"    return {number}", "")]
    new = ["import os", *old[3:60], *old[200:230], "changed", *old[61:200], *old[230:], "end"]
    assert align(old, new)[1:-1] == difflib.SequenceMatcher(None, old, new).get_opcodes()


def test_long_files_keep_what_was_not_changed():
    rng = random.Random(3)
    assert kept(*SHAPES["every other line"](20_000, rng)) == 10_000
    old = of_two_kinds(20_000, rng)
    new = [line for line in old if rng.random() > 0.01]
    assert kept(old, new) == len(new)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_work_grows_with_the_length(monkeypatch, shape):
    monkeypatch.setattr(alignment, "_WINDOW", 64)
    for count in (150, 3000):
        old, new = SHAPES[shape](count, random.Random(4))
        assert lines_run(lambda: align(old, new)) < 250 * (len(old) + len(new))  # noqa: B023
