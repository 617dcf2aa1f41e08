import asyncio
import os
import subprocess
import threading

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pi_textual.agent.tool import Tool, ToolResult
from pi_textual.base.errors import PitError
from pi_textual.base.schema import SchemaError
from pi_textual.tools.changing import changing
from pi_textual.tools.diff import describe_change
from pi_textual.tools.machine import Machine
from pi_textual.tools.replace import replace_all
from tests.fakes.runtime import call, scripted_agent


def edits(*pairs):
    return [{"oldText": old, "newText": new} for old, new in pairs]


CASES = {
    "mixed line ends": (b"a\r\nb\r\nc\nd", "a\nb", "a\nB", b"a\r\nB\r\nc\nd"),
    "mixed ends inside the match": (b"a\r\nb\nc\r\nd", "a\nb\nc", "A\nB\nC", b"A\r\nB\nC\r\nd"),
    "added lines take CRLF": (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
    "match starts at a line end": (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
    "CRLF in the arguments": (b"a\r\nb\r\n", "a\r\nb", "x\r\ny", b"x\r\ny\r\n"),
    "byte-order mark": (b"\xef\xbb\xbfx=1\n", "x=1", "x=2", b"\xef\xbb\xbfx=2\n"),
    "mark in the arguments": (b"\xef\xbb\xbfx=1\n", "\ufeffx=1", "\ufeffx=2", b"\xef\xbb\xbfx=2\n"),
    "UTF-16": ("é=1\r\n".encode("utf-16"), "é=1", "é=2\nü", "é=2\r\nü\r\n".encode("utf-16")),
    "legacy bytes": (b"# Gr\xfc\xdfe\nn=1\n", "n=1", "n=2", b"# Gr\xfc\xdfe\nn=2\n"),
    "plain quote finds a curly one": ("“keep”  \nit’s old\n", "it's old", "new", "“keep”  \nnew\n"),
    "repeated lines stay the file's": ("“keep”  \nit’s old\n", '"keep"\nit\'s old', '"keep"\nnew', "“keep”  \nnew\n"),
    "exact match wins": ("it’s\nit's\n", "it's", "x", "it’s\nx\n"),
    "only a quote changes": ("it's\n", "'", "’", "it’s\n"),
    "trailing spaces go": ("a  \nb\n", "a  \n", "a\n", "a\nb\n"),
    "trailing spaces that the file lacks": ("foo\r\nfood\r\n", "foo  ", "bar", "bar\r\nfood\r\n"),
    "trailing spaces at the file's end": ("food\nfoo", "foo\t", "bar", "food\nbar"),
    "new text is literal": ("a\n", "a", r"\1 $& “x”", "\\1 $& “x”\n"),
    "other separators": ("a\u2028b\x0cc\rd\n", "c", "C", "a\u2028b\x0cC\rd\n"),
    "half a character": ("a\n", "a", "\ud83d", "\ufffd\n"),
}


@pytest.mark.parametrize("before, old, new, after", CASES.values(), ids=CASES)
async def test_edit_changes_only_what_was_asked(run, make, before, old, new, after):
    path = make("f", before)
    await run("edit", path="f", edits=edits((old, new)))
    assert path.read_bytes() == (after if isinstance(after, bytes) else after.encode())


@pytest.mark.parametrize(
    "content, pairs, cause",
    [
        (b"one\ntwo\ntwo\n", [("one", "1"), ("two", "2")], r"edits\[1\].oldText occurs more than once \(lines 2, 3\)"),
        (b"aaa", [("aa", "b")], "more than once"),
        (b"abc", [("ab", "x"), ("bc", "y")], "overlap"),
        (b"abc", [("x", "y")], "not found"),
        (b"foobar", [("foo ", "x")], "not found"),
        (b"abc", [("", "y")], "is empty"),
        (b"abc", [], "edits is empty"),
        (b"abc", [("b", "b")], "same as the old"),
        (b"caf\xe9 a", [(" a", " é")], "not UTF-8"),
        ("abc".encode("utf-16-le"), [("b", "xy")], "UTF-16 without"),
        ("abc".encode("utf-16") + b"\0\xd8", [("b", "xy")], "would be lost"),
    ],
)
async def test_a_refused_edit_names_the_cause_and_changes_nothing(run, make, content, pairs, cause):
    path = make("f", content)
    with pytest.raises(PitError, match=cause):
        await run("edit", path="f", edits=edits(*pairs))
    assert path.read_bytes() == content


def test_all_edits_are_matched_against_the_original():
    assert replace_all("a b", [("b", "a"), ("a", "b")])[0] == "b a"


@given(st.text("ab \n", max_size=12), st.text("ab \n", max_size=6), st.text("abc \n", max_size=6), st.booleans())
def test_an_exact_edit_is_plain_replacement(around, old, new, crlf):
    old = f"<{old}>"
    text, end = f"\n{around}{old}{around}", "\r\n" if crlf else "\n"
    assert replace_all(text.replace("\n", end), [(old, new)])[0] == text.replace(old, new).replace("\n", end)


async def test_details_have_pis_shape(run, make):
    make("f", "a\nb\nc\n")
    result = await run("edit", path="f", edits=edits(("b", "B")))
    patch = "--- f\n+++ f\n@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n"
    del result.details["seen"]
    assert result.details == {"diff": " 1 a\n-2 b\n+2 B\n 3 c", "patch": patch, "firstChangedLine": 2}


async def test_distant_changes_in_a_repetitive_file_are_two_small_hunks(run, make):
    make("f", "a\n" + "x\n" * 500 + "b\n")
    rows = (await run("edit", path="f", edits=edits(("a", "A"), ("b", "B")))).details["diff"].split("\n")
    assert len(rows) == 13 and rows[:2] == ["-  1 a", "+  1 A"] and rows[6:8] == ["     ...", " 498 x"]


TEXTS = st.lists(st.sampled_from(["a\n", "\n", "c\r\n", "d", "1\n2\n3\n4\n5\n6\n7\n8\n9\n"]), max_size=3).map("".join)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(TEXTS, TEXTS, TEXTS), min_size=1, max_size=4), TEXTS)
def test_git_can_apply_the_patch(make, pieces, end):
    before = "".join(f"{gap}<{n}>{old}" for n, (gap, old, _) in enumerate(pieces)) + end
    after, regions, _ = replace_all(before, [(f"<{n}>{old}", new) for n, (_, old, new) in enumerate(pieces)])
    path = make("f", before)
    patch = describe_change("f", before, after, regions)["patch"].encode()
    subprocess.run(["git", "apply", "-p0", "--whitespace=nowarn"], input=patch, cwd=path.parent, check=True)
    assert path.read_bytes() == after.encode()


CHANGES = {
    "edit": {"edits": edits(("old", "new"))},
    "write": {"content": "new\n"},
}


@pytest.mark.parametrize("tool", CHANGES)
async def test_links_and_mode_survive(run, make, tool):
    path = make("run.sh", "old\n")
    path.chmod(0o755)
    soft, hard = path.with_name("soft"), path.with_name("hard")
    soft.symlink_to("run.sh")
    hard.hardlink_to(path)
    await run(tool, path="soft", **CHANGES[tool])
    assert soft.is_symlink() and path.stat().st_mode & 0o777 == 0o755
    assert {each.read_text() for each in (path, soft, hard)} == {"new\n"}


@pytest.mark.parametrize("tool", CHANGES)
async def test_folders_and_pipes_are_refused(run, folders, tool):
    os.mkfifo(folders.cwd / "pipe")
    for path, cause in [("pipe", "a pipe"), (".", "a folder")]:
        with pytest.raises(PitError, match=cause):
            await run(tool, path=path, **CHANGES[tool])


async def test_changes_to_one_file_run_in_order_whatever_its_spelling(run, make, tools):
    path = make("f", "a\nb\n")
    assert {name for name, tool in tools.items() if tool.sequential} == {"edit", "write"}
    await run("edit", path="f", edits=edits(("a", "A")))
    await run("edit", path="./f", edits=edits(("b", "B")))
    assert path.read_text() == "A\nB\n"


async def test_a_full_disk_leaves_files_as_they_were(run, make, folders, disk_full_at):
    path, huge = make("f", "old\nrest\n"), "x" * 3_000_000
    calls = [("edit", "f", {"edits": edits(("old", huge))}), *(("write", name, {"content": huge}) for name in "fg")]
    for tool, name, arguments in calls:
        with disk_full_at(1_000_000), pytest.raises(PitError, match="Cannot write"):
            await run(tool, path=name, **arguments)
    assert path.read_text() == "old\nrest\n" and list(folders.cwd.iterdir()) == [path]


async def test_a_change_that_is_cancelled_while_it_is_saved_finishes_and_is_stored_as_a_success(folders, shell, until):
    began, go_on = threading.Event(), threading.Event()

    def save():
        began.set()
        go_on.wait()
        return ToolResult("changed")

    execute = changing(lambda path, arguments: save, Machine(folders, shell))
    tool = Tool("change", "Changes a file.", {"type": "object"}, execute)
    async with scripted_agent(folders, call("change", path="f")) as agent:
        agent.pi.register_tool(tool)
        await agent.submit("go")
        await until(began.is_set)
        asyncio.get_running_loop().call_later(0.05, go_on.set)
        await agent.client.abort()
        await agent.client.wait_for_work()
        assert [(result.text, result.is_error) for result in agent.results] == [("changed", False)]
        assert len(agent.model.requests) == 1


@pytest.mark.parametrize("odd", ['[{"oldText": "a", "newText": "b"}]', {"oldText": "a", "newText": "b"}])
async def test_edits_may_be_a_json_string_or_one_object(run, make, odd):
    path = make("f", "a")
    await run("edit", path="f", edits=odd)
    assert path.read_text() == "b"


async def test_edits_in_a_string_may_hold_real_line_breaks_and_tabs(run, make):
    path = make("f", "a\n\tb\n")
    await run("edit", path="f", edits='[\n{"oldText": "a\n\tb", "newText": "c\n\td"}]')
    assert path.read_text() == "c\n\td\n"


async def test_write_without_content_writes_nothing(run, folders):
    with pytest.raises(SchemaError, match="content"):
        await run("write", path="f")
    assert not (folders.cwd / "f").exists()


async def test_write_makes_folders_and_counts_lines(run, folders):
    assert (await run("write", path="~/a/ü", content="a\r\né\nc")).details.items() >= {"added": 3, "removed": 0}.items()
    assert (await run("write", path="~/a/ü", content="a\r\nb\n")).details.items() >= {"added": 1, "removed": 2}.items()
    assert (folders.home / "a/ü").read_bytes() == b"a\r\nb\n"


@pytest.mark.parametrize(
    "path, cause",
    [("f/g", "f is not a folder"), ("new/", "a folder"), ("a\0b", "not a valid"), ("x" * 300, "too long")],
)
async def test_write_explains_an_impossible_path(run, make, path, cause):
    make("f")
    with pytest.raises(PitError, match=cause):
        await run("write", path=path, content="x")


async def test_a_single_edit_may_stand_beside_the_path(run, make):
    path = make("f", "a\n")
    await run("edit", path="f", oldText="a", newText="b")
    assert path.read_text() == "b\n"


@pytest.mark.parametrize("beside, after", [(("b", "B"), "A\nB\n"), (("a", "A"), "A\nb\n"), (("", ""), "A\nb\n")])
async def test_an_edit_beside_the_list_counts_too(run, make, beside, after):
    path = make("f", "a\nb\n")
    await run("edit", path="f", edits=edits(("a", "A")), **edits(beside)[0])
    assert path.read_text() == after


async def test_write_spares_a_file_whose_name_differs_visibly(run, make, folders):
    kept, replaced = make("it’s/Q1 – plan", "keep"), make("1\u202fPM", "old")
    await run("write", path="it's/Q1 - plan", content="new")
    await run("write", path="1 PM", content="new")
    assert [each.read_text() for each in (kept, kept.with_name("Q1 - plan"), replaced)] == ["keep", "new", "new"]
