import os
import signal
import subprocess
import sys

import pytest

from pi_textual.base.errors import PitError
from tests.fakes.runtime import call, scripted_agent

FORMS = {
    "CRLF": (b"a\r\nb\r\n", "a\nc\n", b"a\r\nc\r\n"),
    "CR alone": (b"a\rb\r", "a\nc\n", b"a\rc\r"),
    "mixed ends stay with their lines": (b"a\nb\r\nc\r\n", "b\na\nd\n", b"b\r\na\nd\r\n"),
    "CRLF that the model chose": (b"a\n", "a\r\n", b"a\r\n"),
    "UTF-8 mark": (b"\xef\xbb\xbfa\n", "é\n", "\ufeffé\n".encode()),
    "no second mark": (b"\xef\xbb\xbfa\n", "\ufeffb\n", b"\xef\xbb\xbfb\n"),
    "UTF-16 LE": ("\ufeffa\r\n".encode("utf-16-le"), "é\n", "\ufeffé\r\n".encode("utf-16-le")),
    "UTF-16 BE": ("\ufeffa\n".encode("utf-16-be"), "é\n", "\ufeffé\n".encode("utf-16-be")),
    "ASCII over Windows-1252": (b"caf\xe9\r\n", "tea\n", b"tea\r\n"),
    "text over binary": (b"\0\r\n", "é\n", "é\n".encode()),
}


@pytest.mark.parametrize("before, content, after", FORMS.values(), ids=FORMS)
async def test_a_rewrite_keeps_what_read_hid(run, make, before, content, after):
    path = make("f", before)
    await run("write", path="f", content=content)
    assert path.read_bytes() == after


@pytest.mark.parametrize("content", ["caf\ufffd 2\n", "café 2\n"])
async def test_bytes_that_did_not_decode_are_not_written_over(run, make, content):
    path = make("f", b"caf\xe9 1\n")
    with pytest.raises(PitError, match="not UTF-8"):
        await run("write", path="f", content=content)
    assert path.read_bytes() == b"caf\xe9 1\n"


@pytest.mark.parametrize("size", [1, 2_000_000])
@pytest.mark.parametrize("look", [("read", {}), ("write", {"content": "a\n"})], ids=["read", "written"])
async def test_a_file_that_changed_must_be_read_again(run, make, look, size):
    path = make("f", "a\n" * size)
    path.with_name("link").symlink_to("f")
    await run(look[0], path="link", **look[1])
    path.write_text("mine\n" + path.read_text())
    await run("edit", path="f", oldText="mine", newText="still mine")  # which shows the model nothing
    with pytest.raises(PitError, match="Read it again"):
        await run("write", path="f", content="b\n")
    assert path.read_text().startswith("still mine")
    await run("read", path="f")
    await run("edit", path="f", oldText="still mine", newText="ours")
    await run("write", path="f", content="b\n")
    assert path.read_text() == "b\n"


async def test_a_file_that_was_only_touched_has_not_changed(run, make):
    path = make("f", "a\n")
    await run("read", path="f")
    os.utime(path, (1e9, 1e9))
    await run("write", path="f", content="b\n")
    assert path.read_text() == "b\n"


async def test_what_the_model_has_seen_outlasts_a_restart(folders, make):
    path = make("f", "a\n")
    async with scripted_agent(folders, call("read", path="f")) as agent:
        await agent.prompt("look")
    path.write_text("mine\n")
    async with scripted_agent(folders, call("write", path="f", content="b\n"), continue_session=True) as agent:
        await agent.prompt("go")
        assert "Read it again" in agent.results[0].text and path.read_text() == "mine\n"


# The system kills this process in the middle of the write that passes the limit.
KILLED = """
import resource, signal, sys
from pathlib import Path
from pi_textual.tools.saving import save
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
save(Path("f"), b"new\\n" * 5000, Path("spare"))
"""


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_kill_in_mid_write_leaves_the_old_bytes_on_disk(make, folders, is_linked):
    path = make("f", "old\n")
    if is_linked:
        path.with_name("twin").hardlink_to(path)
    assert subprocess.run([sys.executable, "-B", "-c", KILLED], cwd=folders.cwd).returncode == -signal.SIGXFSZ
    [whole] = folders.cwd.glob("f.*.pit-backup" if is_linked else "f")
    assert whole.read_text() == "old\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
async def test_the_owner_survives(run, make):
    os.chown(path := make("f", "old"), 1234, 5678)
    await run("write", path="f", content="new")
    assert (path.stat().st_uid, path.stat().st_gid, path.read_text()) == (1234, 5678, "new")
