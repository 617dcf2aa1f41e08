import json
import os
import resource
import signal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pi_textual.base.errors import PitError
from pi_textual.llm.messages import text_of
from pi_textual.sessions.entries import message_of
from pi_textual.sessions.listing import delete_session, list_sessions, rename_session
from pi_textual.sessions.projection import project, prompts_in
from pi_textual.sessions.store import SessionStore, read_session
from pi_textual.sessions.totals import Totals
from tests.fakes.sessions import reply, stored, user, write_session


@pytest.fixture
def store(folders):
    return SessionStore(folders.agent_dir)


def saved(store, cwd, *prompts):
    session = store.create(cwd)
    for prompt in prompts:
        session.append_message(user(prompt))
    session.close()
    return session.path


def prompts(session):
    return [text for _, text in prompts_in(session.branch)]


def test_the_file_appears_with_the_first_prompt_and_is_private(store, folders):
    session = store.create(folders.cwd)
    session.append("model_change", provider="p", modelId="m")
    assert not session.path.exists()
    session.append_message(user("hi"))
    assert [entry["type"] for entry in stored(session.path)] == ["session", "model_change", "message"]
    assert session.path.stat().st_mode & 0o777 == 0o600


def test_unicode_line_separators_and_lone_surrogates_round_trip(store, folders):
    text = "a\u2028b\u2029c\x85d\ud83d"
    assert prompts(read_session(saved(store, folders.cwd, text))) == [text]


def test_a_torn_last_line_loses_only_itself(store, folders):
    path = saved(store, folders.cwd, "one", "two")
    path.write_bytes(path.read_bytes()[:-10])
    session, warning = store.open(path)
    session.append_message(user("three"))
    assert "1 damaged line" in warning
    assert prompts(read_session(path)) == ["one", "three"]


def test_a_damaged_line_in_the_middle_keeps_the_history_above_it(store, folders):
    path = saved(store, folders.cwd, "one", "two", "three")
    lines = path.read_bytes().split(b"\n")
    path.write_bytes(b"\n".join([*lines[:2], b"\0\0\xff", *lines[3:]]))
    assert prompts(read_session(path)) == ["one", "three"]


def test_a_file_resaved_on_windows_opens(store, folders):
    path = saved(store, folders.cwd, "one")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    session, warning = store.open(path)
    assert (prompts(session), warning) == (["one"], None)


def test_a_file_that_is_no_session_is_refused_and_left_alone(store, folders):
    path = folders.cwd / "notes.txt"
    path.write_text("shopping")
    with pytest.raises(PitError, match="not a session file"):
        store.open(path)
    assert path.read_text() == "shopping"


def test_a_second_writer_is_told_and_continues_in_a_fork(store, folders):
    path = saved(store, folders.cwd, "shared")
    first, _ = store.open(path)
    second, warning = store.open(path)
    second.append_message(user("mine"))
    assert "another pit" in warning and second.header["parentSession"] == str(path)
    assert (prompts(read_session(path)), prompts(read_session(second.path))) == (["shared"], ["shared", "mine"])
    first.close()
    assert store.open(path)[1] is None


def test_a_full_disk_is_reported_once_and_caught_up_with(store, folders):
    session, troubles = store.create(folders.cwd), []
    session.file.on_trouble = lambda: troubles.append(session.file.failure)
    session.append_message(user("one"))
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (session.path.stat().st_size + 20, limits[1]))
    try:
        session.append_message(user("two"))
        session.append_message(user("three"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    session.append_message(user("four"))
    assert troubles == ["File too large"]
    assert [entry["message"]["content"] for entry in stored(session.path)[1:]] == ["one", "two", "three", "four"]


def test_version_1_is_migrated_with_its_compaction_and_its_damage(store, folders):
    compaction = {"type": "compaction", "summary": "gist", "firstKeptEntryIndex": 2, "tokensBefore": 9}
    path = write_session(folders.cwd / "old.jsonl", folders.cwd, user("gone"), user("kept"), compaction, version=1)
    path.write_text(path.read_text() + "{torn")
    store.open(path)[0].append_message(user("new"))
    session = read_session(path)
    assert session.header["version"] == 3 and "{torn\n" in path.read_text()
    assert [it.message.get("summary") or it.message["content"] for it in project(session.branch)] == [
        "gist",
        "kept",
        "new",
    ]


def test_version_2_hook_messages_become_custom_ones(store, folders):
    hook = {"role": "hookMessage", "customType": "x", "content": "said", "display": True}
    path = write_session(folders.cwd / "old.jsonl", folders.cwd, hook, version=2)
    store.open(path)
    assert stored(path)[1]["message"]["role"] == "custom"


def test_a_failed_migration_leaves_the_old_file(store, folders, monkeypatch):
    path = write_session(folders.cwd / "old.jsonl", folders.cwd, user("one"), version=1)
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", lambda _: (_ for _ in ()).throw(OSError(28, "No space left on device")))
    with pytest.raises(PitError, match="No space"):
        store.open(path)
    assert path.read_bytes() == before and list(folders.cwd.iterdir()) == [path]


def test_folders_with_one_name_keep_their_sessions_apart(store, folders):
    dashed, nested = folders.cwd / "my-app", folders.cwd / "my/app"
    first, second = saved(store, dashed, "a"), saved(store, nested, "b")
    assert first.parent == second.parent
    assert (store.most_recent(dashed), store.most_recent(nested)) == (first, second)


def test_a_very_long_path_gets_a_folder_name_that_fits(store, folders):
    cwd = folders.cwd.joinpath(*["語" * 25] * 4)
    path = saved(store, cwd, "a")
    assert len(path.parent.name.encode()) <= 255 and store.most_recent(cwd) == path


def test_a_session_is_found_by_the_start_of_its_id(store, folders):
    folder = store.folder_for(folders.cwd)
    paths = [write_session(folder / f"{name}.jsonl", folders.cwd, session_id=name) for name in ("abc", "abd")]
    assert store.find("abd", folders.home) == paths[1]
    with pytest.raises(PitError, match="2 sessions"):
        store.find("ab", folders.cwd)


def test_listing_names_sessions_and_skips_strays(store, folders):
    path = saved(store, folders.cwd, 'about "session_info"', "later")
    (path.parent / "stray.jsonl").write_text('{"a": 1}\n')
    (path.parent / "empty.jsonl").touch()
    assert [(it.name, it.first_prompt) for it in list_sessions(store, folders.cwd)] == [(None, 'about "session_info"')]
    rename_session(path, "named")
    assert [it.name for it in list_sessions(store, None)] == ["named"]


def test_an_open_session_cannot_be_deleted(store, folders):
    session, _ = store.open(saved(store, folders.cwd, "a"))
    with pytest.raises(PitError, match="open"):
        delete_session(session.path)
    session.close()
    delete_session(session.path)
    assert not session.path.exists()


def test_a_long_chain_needs_no_recursion(folders):
    path = write_session(folders.cwd / "long.jsonl", folders.cwd, *[user("x")] * 20_000)
    assert len(project(read_session(path).branch)) == 20_000


def test_every_kind_of_entry_has_its_place_in_the_context(folders):
    usage = {"input": 5, "cost": {"total": 0.5}}
    items = [
        {"role": "system", "content": "theirs"},
        user("dropped"),
        user("reworded"),
        reply("omitted"),
        {"type": "compaction", "summary": "gist", "firstKeptEntryId": "e2", "tokensBefore": 9, "usage": usage},
        {"type": "context_edit", "targetId": "e2", "replacement": {"content": "new words"}},
        {"type": "context_edit", "targetId": "e3", "replacement": None},
        {"type": "branch_summary", "summary": "elsewhere", "fromId": "e1"},
        {"type": "custom_message", "customType": "x", "content": "aside", "display": False},
        {"type": "usage", "kind": "cache_warm", "usage": usage},
        {"type": "from_the_future"},
    ]
    session = read_session(write_session(folders.cwd / "s.jsonl", folders.cwd, *items))
    texts = [it.message.get("summary") or text_of(it.message["content"]) for it in project(session.branch)]
    assert texts == ["gist", "new words", "elsewhere", "aside"]
    assert (Totals(session).update().cost, len(session.entries)) == (1.0, len(items))


_WORDS = st.sampled_from(
    ["message", "user", "assistant", "toolResult", "text", "toolCall", "compaction", "label", "e0"]
)
_KEYS = st.sampled_from(
    ["type", "id", "parentId", "message", "role", "content", "usage", "targetId", "text", "summary"]
)
_VALUES = st.recursive(
    st.none() | st.integers() | _WORDS, lambda it: st.lists(it, max_size=2) | st.dictionaries(_KEYS, it)
)


@given(
    st.lists(st.builds(lambda kind, rest: {**rest, "type": kind}, _WORDS, st.dictionaries(_KEYS, _VALUES)), max_size=5)
)
def test_no_shape_of_entry_breaks_reading(tmp_path_factory, records):
    path = write_session(tmp_path_factory.mktemp("s") / "s.jsonl", "/")
    path.write_text(path.read_text() + "".join(json.dumps(record) + "\n" for record in records))
    session = read_session(path)
    assert Totals(session).update().cost >= 0
    assert len(project(session.branch)) <= len(list(filter(None, map(message_of, session.entries))))


def replace_with(path, content):
    path.with_suffix(".new").write_bytes(content)
    path.with_suffix(".new").replace(path)


@pytest.mark.parametrize(
    "meddle",
    [
        lambda path, older: replace_with(path, path.read_bytes()),
        lambda path, older: replace_with(path, older),
        lambda path, older: replace_with(path, older + b'{"type": "mess'),
        lambda path, older: path.write_bytes(older),
        lambda path, older: path.write_bytes(b""),
        lambda path, older: path.rename(path.with_suffix(".conflict")),
    ],
    ids=["same", "older", "torn", "overwritten", "emptied", "moved"],
)
@pytest.mark.parametrize("later", [["three"], []])
def test_a_file_that_another_program_replaced_is_made_whole(store, folders, meddle, later):
    session = store.create(folders.cwd)
    session.append_message(user("one"))
    older = session.path.read_bytes()
    session.append_message(user("two"))
    meddle(session.path, older)
    later = later if session.path.exists() else ["three"]
    for prompt in later:
        session.append_message(user(prompt))
        assert store.open(session.path)[1].startswith("That session is open in another pit")
    session.close()
    assert [text for _, text in prompts_in(read_session(session.path).branch)] == ["one", "two", *later]


def test_another_session_in_its_place_is_left_as_it_is(store, folders):
    session, other = store.create(folders.cwd), saved(store, folders.cwd, "theirs").read_bytes()
    session.append_message(user("one"))
    replace_with(first := session.path, other)
    session.append_message(user("two"))
    session.close()
    assert first.read_bytes() == other and len(prompts_in(read_session(session.path).branch)) == 2
