import asyncio
import os
import random
import shutil
import stat
import subprocess
import tempfile
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pi_textual.bundled.checkpoints import birth, pruning
from pi_textual.bundled.checkpoints.patches import compare
from pi_textual.bundled.checkpoints.pruning import prune
from pi_textual.bundled.checkpoints.records import record_files, save_ledger
from pi_textual.bundled.checkpoints.rescue import Rescue
from pi_textual.bundled.checkpoints.restore import carry_out, make_plan
from pi_textual.bundled.checkpoints.review import page as pages
from pi_textual.bundled.checkpoints.review.page import diff_page
from pi_textual.bundled.checkpoints.run_note import RunNote
from pi_textual.bundled.checkpoints.sources import Comparison
from pi_textual.bundled.checkpoints.state import goals_of
from pi_textual.bundled.checkpoints.store import MAX_FILE_BYTES, Gone, Store
from pi_textual.bundled.checkpoints.watch import Watch
from pi_textual.extensions import PitError
from tests.fakes.git import git, repository


class Project:
    def __init__(self, root, stores):
        self.root, self.now = root, time.time()
        self.store = Store.of(root, stores, os.environ, lambda: self.now)
        self.note = RunNote.of(self.store, str(id(self)))
        self.watch = Watch(root, self.store, self.note, os.environ, [stores])
        self.rescue = Rescue(stores.parent, "session")

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    async def begin(self):
        self.watch.start_afresh()
        await self.watch.open()

    async def end(self):
        await self.watch.close()
        self.ledger, self.changes = self.watch.ledger, self.watch.ledger.changes
        save_ledger(self.store, self.ledger)
        await self.note.close(None)
        return [change.path for change in self.changes]

    def undo_plan(self):
        return make_plan(self.root, goals_of(change.reversed() for change in self.ledger.undoable))

    async def carry_out(self, plan):
        now = datetime.fromtimestamp(self.now, UTC)
        return await carry_out(plan, self.store, self.root, (), lambda paths: self.rescue.copy(self.root, paths, now))

    async def undo(self):
        return await self.carry_out(self.undo_plan())

    async def redo(self):
        return await self.carry_out(make_plan(self.root, goals_of(self.ledger.undoable)))

    def stored_bytes(self):
        return sum(path.stat().st_size for path in self.store.folder.rglob("*") if path.is_file())

    async def prune(self):
        await prune(self.store.folder.parent, os.environ, lambda: self.now)

    async def page(self):
        return diff_page(Comparison("Run", await compare(self.store, self.changes), [])).splitlines()[1:]

    def tree(self):
        paths = [path for path in self.root.rglob("*") if ".git" not in path.parts]
        links = {path: path.readlink() for path in paths if path.is_symlink()}
        files = [path for path in paths if path not in links and path.is_file()]
        return links | {path: (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) for path in files}


@pytest.fixture
def project(folders):
    return Project(repository(folders.cwd), folders.data_dir / "checkpoints")


NAMES = st.sampled_from(["f", "f/in", "a.txt", "d", "d/e/g.txt", "d/e", "-n", ":(x)*", 'q"\n\t é', "git~1"])
CONTENTS = st.sampled_from([b"", b"a\n", b"b\n", b"a\r\nb\r\n", b"a\r\nb\n", b"\0\xff", b"$Id: 1 $\n"])
EDITS = st.lists(
    st.tuples(NAMES, st.none() | CONTENTS | st.sampled_from([0o600, 0o755, 0o444, "d", "nowhere/"])), max_size=8
)
ATTRIBUTES = ["* text=auto", "* text eol=crlf", "* ident filter=loud", "* working-tree-encoding=UTF-16"]


def apply(root, edits):
    """Bytes are written, a number is a mode, a str is a link's target, and None deletes."""
    for name, edit in edits:
        path = root / name
        for parent in reversed(Path(name).parents[:-1]):
            if (root / parent).is_symlink() or (root / parent).is_file():
                (root / parent).unlink()
        is_file = path.is_file() and not path.is_symlink()
        if isinstance(edit, int):
            is_file and path.chmod(edit)
            continue
        if not (is_file and isinstance(edit, bytes) and os.access(path, os.W_OK)):
            with suppress(FileNotFoundError):
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        if edit is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(edit) if isinstance(edit, bytes) else path.symlink_to(edit)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(EDITS, EDITS, st.sampled_from(ATTRIBUTES))
def test_undo_gives_the_first_tree_and_redo_the_second(project, first, second, attributes):
    async def check(project):
        apply(project.root, [(".gitattributes", attributes.encode()), *first])
        await project.begin()
        before = project.tree()
        apply(project.root, second)
        await project.end()
        after = project.tree()
        await project.undo()
        assert project.tree() == before
        await project.redo()
        assert project.tree() == after

    Path("~/.gitconfig").expanduser().write_text('[core]\nautocrlf = true\n[filter "loud"]\nclean = tr a-z A-Z\n')
    root = shutil.copytree(project.root, Path(tempfile.mkdtemp()) / "copy")
    asyncio.run(check(Project(root, root.parent / "stores")))


async def test_the_repository_is_left_alone_and_not_relied_on(project, monkeypatch):
    def git_folder():
        return {path: path.stat().st_mtime_ns for path in (project.root / ".git").rglob("*")}

    before = git_folder()
    for name, value in {
        "GIT_DIR": ".git",
        "GIT_INDEX_FILE": ".git/index",
        "GIT_OBJECT_DIRECTORY": ".git/objects",
    }.items():
        monkeypatch.setenv(name, str(project.root / value))
    project = Project(project.root, project.store.folder.parent)
    await project.begin()
    project.write("f", "changed")
    await project.end()
    assert git_folder() == before
    assert not [path for path in project.store.folder.parent.rglob("*") if path.stat().st_mode & 0o077]
    shutil.rmtree(project.root / ".git/objects")
    await project.undo()
    assert (project.root / "f").read_text() == "x"


async def test_what_was_not_covered_before_a_run_is_never_deleted(project):
    project.write(".gitignore", ".env\nbuild/\n*.log\nf\n")
    for name in (".env", "build/deep/out", "logs/a.log", "notes", "grows"):
        project.write(name, "mine")
    project.write("shrinks", bytes(MAX_FILE_BYTES + 1))
    await project.begin()
    project.write(".gitignore", "notes\n")
    for name in (".env", "notes", "shrinks", "logs/new.py", "f"):
        project.write(name, "theirs")
    project.write("grows", bytes(MAX_FILE_BYTES + 1))
    assert await project.end() == [".gitignore", "f", "logs/new.py", "notes"]
    await project.undo()
    assert [(project.root / name).read_text() for name in (".env", "notes", "shrinks")] == ["theirs", "mine", "theirs"]


async def test_the_users_own_ignore_files_count(project, folders):
    project.write(".git/info/exclude", "local\n")
    project.write(folders.home / ".config/git/ignore", "global\n")
    await project.begin()
    for name in ("local", "global", "kept"):
        project.write(name, "new")
    assert await project.end() == ["kept"]


async def test_submodules_and_nested_repositories_are_covered(project, folders):
    git(project.root, "submodule", "add", "-q", str(repository(folders.home / "library")), "sub")
    repository(project.root / "nested")
    project.write("nested/.gitignore", "out\n")
    await project.begin()
    before = project.tree()
    for name in ("sub/f", "nested/f", "nested/new", "nested/out"):
        project.write(name, "changed")
    assert await project.end() == ["nested/f", "nested/new", "sub/f"]
    (project.root / "nested/out").unlink()
    await project.undo()
    assert project.tree() == before


async def test_a_store_inside_the_work_tree_is_not_in_its_own_snapshots(folders):
    project = Project(repository(folders.home), folders.data_dir / "checkpoints")
    await project.begin()
    assert await project.end() == []


async def test_another_spelling_of_the_same_file_is_not_a_new_file(project):
    await project.begin()
    with suppress(FileExistsError):  # as on a file system that ignores case
        os.link(project.root / "f", project.root / "F")
    assert await project.end() == []


async def test_nothing_is_written_through_a_link_or_over_later_work(project, folders):
    for name in ("d/one", "two"):
        project.write(name, "old")
    await project.begin()
    shutil.rmtree(project.root / "d")
    for name in ("two", "f"):
        project.write(name, "new")
    await project.end()
    (project.root / "d").symlink_to(folders.home)
    plan = project.undo_plan()
    project.write("two", "typed while the question was open")
    outcome = await project.carry_out(plan)
    assert ([each.path for each in outcome.changes], outcome.spared) == (["f"], ["d/one", "two"])
    assert not (folders.home / "one").exists()


async def test_two_pits_share_a_store_and_a_damaged_index_heals(project):
    other = Project(project.root, project.store.folder.parent)
    await asyncio.gather(project.begin(), other.begin())
    project.write(project.store.folder / "index", "damaged" * 20)
    project.write(project.store.folder / "index.lock", "")
    project.write("f", "new")
    assert await asyncio.gather(project.end(), other.end()) == [["f"], ["f"]]


@pytest.mark.parametrize("count", [1, 250])
async def test_snapshots_expire_after_thirty_days(project, count):
    for number in range(count):
        project.write(f"old/{number}", f"only in the first snapshot: {number}")
    await project.begin()
    blob = git(project.root, "hash-object", "old/0")
    assert any(project.store.folder.glob("objects/pack/*.pack")) == (count > 1)
    assert await project.store.contents([blob]) == [b"only in the first snapshot: 0"]
    shutil.rmtree(project.root / "old")
    await project.end()
    project.now += 20 * 86_400
    await project.begin()
    project.write("f", "newer")
    await project.end()
    project.now += 11 * 86_400
    await project.prune()
    await project.undo()
    assert (project.root / "f").read_text() == "x"
    with pytest.raises(Gone):
        await project.store.contents([blob])
    project.now += 20 * 86_400
    await project.prune()
    assert not list(project.store.folder.iterdir())
    await project.begin()
    assert await project.end() == []


async def test_the_page_lists_the_files_and_then_their_lines(project):
    project.write("code", "".join(f"{number}\n" for number in range(1, 13)))
    project.write("run.sh", "")
    await project.begin()
    project.write("code", "".join(f"{number}\n" for number in ("[b]\x1b[2Jone", *range(2, 12), "12\r")))
    project.write("a\nb", b"\0")
    (project.root / "run.sh").chmod(0o700)
    (project.root / "f").unlink()
    await project.end()
    assert await project.page() == [
        *(r"A a\nb    binary", "M code    +2 −2", "D f       −1", "M run.sh  mode 644 → 700"),
        *("", "code", " 1 - 1", " 1 + [b]␛[2Jone", " 2   2", " 3   3", " 4   4", " ⋮"),
        *(" 9   9", "10   10", "11   11", "12 - 12", "12 + 12␍"),
        *("", "f", "1 - x", "    (no line end)"),
    ]


async def test_a_huge_change_says_what_the_page_leaves_out(project, monkeypatch):
    monkeypatch.setattr(pages, "MOST_LINES_PER_FILE", 2000)
    monkeypatch.setattr(pages, "MOST_PRINTED_LINES", 8000)
    await project.begin()
    for number in range(6):
        project.write(f"big{number}", "line\n" * 2100)
    await project.end()
    page = await project.page()
    assert page[-3:] == [
        "       (very large: 100 more lines not shown)",
        "",
        "… the lines of 2 more files are not shown",
    ]


async def test_an_edit_that_keeps_the_size_and_the_time_is_seen(project):
    for old, new in ("ab", "cd"):  # at least once within one second
        os.utime(project.write("f", old), (1e9, 1e9))
        await project.begin()
        os.utime(project.write("f", new), (1e9, 1e9))
        await project.end()
        await project.undo()
        assert (project.root / "f").read_text() == old


async def test_renaming_what_is_ignored_does_not_make_it_a_new_file(project):
    project.write(".gitignore", ".env\ndata/\n")
    for name in (".env", "data/deep/rows"):
        project.write(name, "the only copy")
    await project.begin()
    for old, new in ((".env", "env.old"), ("data", "backup"), ("f", "g")):
        (project.root / old).rename(project.root / new)
    assert await project.end() == ["f", "g"]


@pytest.mark.parametrize("knows_birth", [True, False])
async def test_nor_does_writing_to_it_afterwards(project, monkeypatch, knows_birth):
    if not knows_birth:
        monkeypatch.setattr(birth, "_birth_ns", lambda path, found: None)
    project.write(".gitignore", "/app/.env\n/data\n/secrets\n")
    for name in ("app/.env", "app/main", "data/rows", "secrets"):
        project.write(name, f"the only copy of {name}")
    await project.begin()
    script = "mv app srv; echo >> srv/.env; mv data set; touch set/README set/rows; mv secrets s; sed -i.b s/of/ot/ s"
    await project.watch.expect({"command": script}, project.root, Path.home())
    subprocess.run(f"echo new > made; {script}; rm s.b", shell=True, cwd=project.root, check=True)
    await project.end()
    await project.undo()
    kept = {str(path.relative_to(project.root)) for path in project.tree()}
    assert kept == {".gitignore", "f", "app/main", "srv/.env", "set/rows", "set/README", "s"}


async def test_another_pits_snapshot_does_not_hide_that_a_file_was_moved_in(project, folders):
    thesis = project.write(folders.home / "thesis", "the only copy")
    await asyncio.sleep(0.02)
    await project.begin()
    thesis.rename(project.root / "thesis")
    await Project(project.root, project.store.folder.parent).begin()
    await project.end()
    assert project.ledger.kept == {"thesis": "moved"}


async def test_a_snapshot_that_fails_gives_its_room_back(project, disk_full_at):
    await project.begin()
    project.write("f", "changed")
    await project.end()
    size = project.stored_bytes()
    for name, length in (("a", 100_000), ("b", 100_000), ("video", 600_000)):
        project.write(name, random.Random(name).randbytes(length))
    with disk_full_at(300_000), pytest.raises(PitError):
        await project.begin()
    assert project.stored_bytes() <= size
    await project.undo()
    assert (project.root / "f").read_text() == "x"


async def test_small_changes_to_a_large_file_take_little_room(project):
    content = random.Random(1).randbytes(1_200_000)
    project.write("app.db", content)
    for number in range(5):
        await project.begin()
        project.write("app.db", content + b"row" * (number + 1))
        await project.end()
    assert project.stored_bytes() < 1_500_000
    await project.undo()
    assert (project.root / "app.db").read_bytes() == content + b"row" * 4


async def test_the_oldest_runs_make_room_at_the_cap(project, monkeypatch):
    monkeypatch.setattr(pruning, "MAX_STORE_BYTES", 350_000)
    for number in range(6):
        project.now += 1
        await project.begin()
        project.write("f", random.Random(number).randbytes(100_000))
        await project.end()
    assert project.stored_bytes() < 350_000 and len(record_files(project.store)) == 2
    await project.undo()
    assert (project.root / "f").read_bytes() == random.Random(4).randbytes(100_000)
    await project.begin()
    project.write("f", random.Random(9).randbytes(400_000))
    with pytest.raises(PitError, match="checkpoints may take"):
        await project.end()
    assert project.stored_bytes() == 0
