import shutil
from dataclasses import dataclass

from pi_textual.llm.messages import user_message
from pi_textual.sessions.store import SessionStore, read_session
from pi_textual.tui.commands import session_picker
from tests.fakes.tui import open_pit


def stored(folders, prompt, cwd=None):
    session = SessionStore(folders.agent_dir).create(cwd or folders.cwd)
    session.append_message(user_message(prompt))
    session.close()
    return session.path


async def test_the_tree_labels_and_branches_with_a_summary(folders):
    async with open_pit(folders, "One.", "Two.", "What was tried.") as pit:
        await pit.ask("first")
        await pit.ask("second")
        await pit.submit("/tree")
        await pit.see("Session tree")
        await pit.press("up", "L")
        await pit.see("empty for none")
        await pit.submit("[/wrong]")
        await pit.see("[[/wrong]] second")
        await pit.press("ctrl+l", "ctrl+l", "enter")
        await pit.see("Summarise it")
        await pit.press("down", "enter")
        await pit.until(lambda: pit.ui.editor_text == "second")
        await pit.ask(" again")
        sent = pit.server.last.conversation
        assert "What was tried." in sent and "second again" in sent and "Two." not in sent

        await pit.submit("/tree")
        await pit.see("├─ you")
        await pit.press("home", "ctrl+right", "ctrl+left")
        assert "agent Two." not in await pit.see("├─ ▸ you")
        await pit.press("ctrl+right")
        await pit.see("agent Two.")


async def test_an_export_asks_before_it_replaces_a_file(folders):
    (readme := folders.cwd / "README.md").write_text("mine")
    async with open_pit(folders) as pit:
        await pit.ask("go")
        await pit.submit("/export README.md")
        await pit.see("Replace README.md?")
        await pit.press("escape")
        await pit.until(lambda: "Replace README.md?" not in pit.screen)
        assert readme.read_text() == "mine"
        await pit.submit("/export README.md")
        await pit.see("Replace README.md?")
        await pit.press("enter")
        await pit.see("Exported to README.md")


async def test_fork_clone_export_new_and_import_carry_the_right_messages(folders):
    async with open_pit(folders, "One.", "Two.") as pit:

        async def switch(keys):
            before = pit.client.snapshot.session
            await pit.submit(keys)
            await pit.until(lambda: pit.client.snapshot.session is not before)
            await pit.until(lambda: pit.client.snapshot.phase != "switching")
            return pit.client.spending().totals.roles["user"]

        await pit.ask("first")
        await pit.ask("second")
        await pit.submit("/name My [b] work")
        await pit.submit('/export "my copy.jsonl"')
        await pit.see("Exported to my copy.jsonl")
        assert await switch("/clone") == 2
        assert await switch("/new") == 0
        assert await switch("/import my copy.jsonl") == 2
        await pit.submit("/session")
        assert "My [b] work" in await pit.see("2 prompts · 2 answers")
        await pit.submit("/fork")
        await pit.see("which prompt?")
        assert await switch("") == 1
        await pit.until(lambda: pit.ui.editor_text == "second")


async def test_resume_renames_deletes_after_asking_and_opens(folders):
    kept, doomed = stored(folders, "keep this"), stored(folders, "drop this")
    stored(folders, "far away", folders.home)
    async with open_pit(folders) as pit:
        await pit.submit("/resume")
        assert "far away" not in await pit.see("drop this")
        await pit.type("drop")
        for keys in ("\r", "y\r"):
            assert doomed.exists()
            await pit.press("ctrl+d")
            await pit.see("for good?")
            await pit.type(keys)
        await pit.see("No match.")
        await pit.press("ctrl+u", "ctrl+r")
        await pit.see("Session name")
        await pit.submit("Keeper")
        await pit.until(lambda: read_session(kept).name == "Keeper" and not doomed.exists())
        await pit.press("tab")
        await pit.see("far away")
        await pit.press("ctrl+n", "enter")
        await pit.until(lambda: pit.client.snapshot.session.path == kept)


@dataclass
class Tally:
    count: int = 3


async def test_resume_reads_only_the_sessions_in_view(folders, monkeypatch):
    path, read = stored(folders, "hello"), []
    for number in range(2000):
        shutil.copy(path, path.with_name(f"{number}.jsonl"))
    path.with_name("stray.jsonl").write_text("{}\n")
    monkeypatch.setattr(session_picker, "read_session", lambda path: read.append(path) or read_session(path))

    def setup(pi):
        pi.state("place", Tally, scope="session", summary=lambda tally: "main")
        pi.state("tally", Tally, summary=lambda tally: f"{tally.count} things")

    async with open_pit(folders, setups=[setup]) as pit:
        await pit.submit("/resume")
        assert "1/2,001" in await pit.see("3 things · interrupted · main")
        assert len(read) < 20


async def test_resume_searches_all_that_was_said_and_lists_titles_first(folders):
    stored(folders, "about the Gizmo")
    stored(folders, "something else")
    session = SessionStore(folders.agent_dir).create(folders.cwd)
    for prompt in ("hello there", "now mend the gizmos", "thanks"):
        session.append_message(user_message(prompt))
    session.close()
    async with open_pit(folders) as pit:
        await pit.submit("/resume")
        await pit.see("something else")
        await pit.type("gizmo")
        await pit.until(lambda: "hello there" in pit.screen and "something else" not in pit.screen)
        assert pit.row("about the Gizmo") < pit.row("hello there")
