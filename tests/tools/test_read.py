import asyncio
import os
import re
import subprocess
import tracemalloc

import pytest

from pi_textual.base.errors import PitError
from pi_textual.tools.limits import MAX_BYTES, without_note


@pytest.mark.parametrize("width", [1, 200])
async def test_following_the_notes_gives_the_whole_file(run, make, width):
    content = "".join(f"{n:é>{width}}\n" for n in range(4500 if width == 1 else 500))
    make("f", content)
    pages, offset = [], 1
    while offset:
        text = (await run("read", path="f", offset=offset)).text
        pages += without_note(text).splitlines()
        assert len(without_note(text).encode()) <= MAX_BYTES and without_note(text).count("\n") <= 2000
        offset = (note := re.search(r"offset=(\d+)", text)) and int(note[1])
    assert pages == content.splitlines()


@pytest.mark.parametrize(
    "content, arguments, text",
    [
        ("a\nb\nc", {"offset": 2, "limit": 1}, "b\n\n[Showing lines 2-2 of 3. Use offset=3 to continue.]"),
        ("a\nb\n", {"limit": 2}, "a\nb\n"),
        ("a\nb", {"offset": None, "limit": "5"}, "a\nb"),
        ("a\nb", {"offset": 0, "limit": 0}, "a\nb"),
        ("\ufeffa\r\nb\r\n", {}, "a\nb\n"),
        (
            b"caf\xe9",
            {},
            "caf\ufffd\n\n[Some bytes are not UTF-8 and show as \ufffd. The encoding may be another one.]",
        ),
        ("caf\ufffd", {}, "caf\ufffd"),
        ("é\r\n😀\r\nc".encode("utf-16"), {"offset": 2}, "😀\nc"),
        ("\ufeffé\n".encode("utf-16-be"), {}, "é\n"),
        ("", {}, "(empty file)"),
    ],
)
async def test_pages(run, make, content, arguments, text):
    make("f", content)
    assert (await run("read", path="f", **arguments)).text == text


async def test_a_huge_line_comes_with_a_command_for_the_rest(run, make):
    line = "x" + "é" * 40_000
    make("it's", f"first\n{line}\n")
    text = (await run("read", path="it's", offset=2)).text
    rest = subprocess.check_output(re.search(r"run: (.*)\. Use offset=3", text)[1], shell=True, text=True)
    assert without_note(text) + rest == line + "\n"


async def test_a_few_lines_of_a_huge_file_take_little_memory(run, make):
    os.truncate(make("log", "".join(f"{n}\n" for n in range(1, 5000))), 2 << 30)
    tracemalloc.start()
    try:
        text = (await run("read", path="log", offset=10, limit=5)).text
        assert tracemalloc.get_traced_memory()[1] < 10 << 20
    finally:
        tracemalloc.stop()
    assert text == "10\n11\n12\n13\n14\n\n[Showing lines 10-14 of a 2 GB file. Use offset=15 to continue.]"


async def test_cancelling_stops_the_search_for_a_far_line(run, make):
    os.truncate(make("log", "line\n" * 5000), 1 << 40)
    task = asyncio.create_task(run("read", path="log", offset=9999))
    await asyncio.sleep(0.02)
    task.cancel()
    await asyncio.get_running_loop().shutdown_default_executor()
    assert task.cancelled()


@pytest.mark.parametrize(
    "path, cause",
    [("gone", "No such file"), (".", "a folder"), ("pipe", "a pipe"), ("bin", "binary"), ("two", "has 2 lines")],
)
async def test_what_cannot_be_read_is_explained(run, make, folders, path, cause):
    os.mkfifo(folders.cwd / "pipe")
    make("bin", b"\x7fELF\0")
    make("two", "a\nb\n")
    with pytest.raises(PitError, match=cause):
        await run("read", path=path, offset=3)


@pytest.mark.parametrize(
    "real, asked",
    [
        ("Shot 1.02\u202fPM.txt", "Shot 1.02 PM.txt"),
        ("cafe\u0301/d’e\u0301te\u0301", "café/d'été"),
        ("a.txt", "@a.txt"),
        ("@types/a", "@types/a"),
    ],
)
async def test_a_name_that_looks_the_same_is_found(run, make, real, asked):
    make(real, "found")
    assert (await run("read", path=asked)).text == "found"


async def test_the_exact_name_comes_first(run, make):
    make("a\u202fb", "twin")
    make("a b", "exact")
    assert (await run("read", path="a b")).text == "exact"
