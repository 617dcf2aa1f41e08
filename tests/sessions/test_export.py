import re

import pytest

from pi_textual.base.errors import PitError
from pi_textual.base.masking import Secrets
from pi_textual.sessions.export import export_session
from pi_textual.sessions.projection import prompts_in
from pi_textual.sessions.store import read_session
from tests.fakes.sessions import reply, result, user, write_session

HOSTILE = '<script>x</script> <img src="//a.example/b"> ![i](https://a.example/c.png) [l](javascript:x)'


def session_of(folders, *items):
    return read_session(write_session(folders.cwd / "s.jsonl", folders.cwd, *items))


def test_the_page_holds_everything_as_text_and_fetches_nothing(folders):
    answer = reply(f"**bold** {HOSTILE}\n```python\nx = '<b>'\n```", ["c"])
    session = session_of(folders, user(HOSTILE), answer, result("c", HOSTILE))
    page = export_session(session, folders, Secrets()).read_text()
    assert "<strong>bold</strong>" in page and '<details class="tool"><summary>✓ $ true' in page
    assert not re.search(r'<script|<img|<link|<b>|href="javascript|@import|url\(', page)


def test_jsonl_holds_the_active_branch_and_opens_again(folders):
    session = session_of(folders, user("one"), user("left"))
    session.move_to("e0")
    session.append_message(user("two"))
    copy = read_session(export_session(session, folders, Secrets(), "copy.jsonl"))
    assert [text for _, text in prompts_in(copy.entries)] == ["one", "two"]


def test_a_session_file_is_never_overwritten(folders):
    with pytest.raises(PitError, match="holds a session"):
        export_session(session_of(folders, user("one")), folders, Secrets(), "s.jsonl")


def test_the_page_keeps_line_breaks_and_shows_times_and_the_size_of_a_change(folders):
    prompt = {**user("go"), "timestamp": 86_400_000}
    session = session_of(folders, prompt, reply("one\ntwo", ["c"]), {**result("c"), "details": {"diff": "-a\n+b\n+c"}})
    page = export_session(session, folders, Secrets()).read_text()
    assert "one<br>" in page and "<time>Jan 02, 00:00</time>" in page and "+2 -1</summary>" in page
