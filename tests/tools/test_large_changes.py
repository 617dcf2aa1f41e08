"""Changes of many lines: their diffs are right, and nobody waits for them."""

import asyncio
import random
import threading

import pytest

from pi_textual.base.errors import PitError
from pi_textual.tools import edit, haystack, write
from pi_textual.tools.diff import describe_change, split_lines
from pi_textual.tools.haystack import Haystack

CHANGES = [
    ("write", write, "count_changes", {"content": "new\n"}),
    ("edit", edit, "describe_change", {"edits": [{"oldText": "old", "newText": "new"}]}),
]


def patched(text, patch):
    old, new, at = split_lines(text), [], 0
    for line in split_lines(patch.replace("\n\\ No newline at end of file\n", "\0\n"))[2:]:
        sign, body = line[0], line[1:].replace("\0\n", "")
        if sign == "@":
            start, count = map(int, line.split()[1][1:].split(","))
            new, at = new + old[at : start - bool(count)], start - bool(count)
            continue
        if sign != "+":
            assert old[at] == body
            at += 1
        if sign != "-":
            new.append(body)
    return "".join(new + old[at:])


def test_a_patch_gives_the_new_text():
    rng = random.Random(1)
    for size in [*range(60), 300, 1000, 6000, 9000]:
        kinds = [f"{number}\n" for number in range(rng.choice([2, 20, 10 * size + 1]))]
        old = rng.choices(kinds, k=size)
        thinned = [rng.choice(kinds) if rng.random() < 0.1 else line for line in old if rng.random() < 0.95]
        for new in (thinned, old[::-1], rng.sample(old, size), old[size // 2 :] + old[: size // 2]):
            before, after = ("".join(lines) + rng.choice(["", "end"]) for lines in (old, new))
            whole = (0, len(split_lines(before)), 0, len(split_lines(after)))
            assert patched(before, describe_change("f", before, after, [whole])["patch"]) == after


async def test_thousands_of_edits_in_one_call(run, make):
    before = "".join(f"key {number}\r\nold {number};\r\n" for number in range(2000))
    path = make("f", before)
    result = await run(
        "edit", path="f", edits=[{"oldText": f"old {n};\n", "newText": f"new {n};\n"} for n in range(2000)]
    )
    assert path.read_bytes().decode() == before.replace("old", "new") == patched(before, result.details["patch"])


def test_an_index_finds_what_a_plain_search_does(monkeypatch):
    monkeypatch.setattr(haystack, "_PLAIN_SEARCHES", 5)
    monkeypatch.setattr(haystack, "_BLOCK", 7)
    rng = random.Random(2)
    for letters in ("ab", "abcdefgh\n"):
        text = "".join(rng.choices(letters, k=1500))
        needles = [text[at : at + rng.randint(1, 20)] for at in (0, 1499, *rng.sample(range(1500), 200))]
        indexed = Haystack(text, needles[::2].copy)
        for needle in [*needles, *needles, "absent"]:
            assert list(indexed.find_all(needle)) == [at for at in range(1500) if text.startswith(needle, at)]


def test_many_searches_do_not_each_pass_over_the_text():
    class Counted(str):
        passed = 0

        def find(self, needle, start, end):
            self.passed += min(end, len(self)) - start
            return super().find(needle, start, end)

    needles = [f"    value({number})\n" for number in range(10_000)]
    text = Counted("".join(needles))
    indexed = Haystack(text, needles.copy)
    assert all(len(list(indexed.find_all(needle))) == 1 for needle in needles)
    assert text.passed < 1000 * len(text)


@pytest.mark.parametrize("tool, module, differ, arguments", CHANGES)
async def test_a_cancel_ends_the_diff_and_does_not_wait_for_it(
    run, make, updates, until, monkeypatch, tool, module, differ, arguments
):
    path, began, go_on, real = make("f", "old\n"), threading.Event(), threading.Event(), getattr(module, differ)
    diffs = []
    monkeypatch.setattr(module, differ, lambda *given: (began.set(), go_on.wait(), diffs.append(real(*given))))
    task = asyncio.create_task(run(tool, path="f", **arguments))
    try:
        await until(began.is_set)
        task.cancel()
        await until(task.done)
    finally:
        go_on.set()
    await asyncio.get_running_loop().shutdown_default_executor()
    assert task.cancelled() and [each.text for each in updates] == ["f was not changed."]
    assert path.read_text() == "old\n" and not diffs


@pytest.mark.parametrize("tool, module, differ, arguments", CHANGES)
async def test_what_the_user_saves_during_the_diff_is_kept(run, make, monkeypatch, tool, module, differ, arguments):
    path, real = make("f", "old\n"), getattr(module, differ)
    monkeypatch.setattr(module, differ, lambda *given: (path.write_text("old\nmine\n"), real(*given))[-1])
    with pytest.raises(PitError, match="f was not changed: something else"):
        await run(tool, path="f", **arguments)
    assert path.read_text() == "old\nmine\n"
