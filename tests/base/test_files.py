import json
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pi_textual.base.errors import PitError, explain
from pi_textual.base.files import PRIVATE, json_line, read_text, release_lock, take_lock, write_atomically
from pi_textual.base.json_files import read_json, update_json


@pytest.fixture
def path(folders):
    return folders.cwd / "f.json"


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_mark_and_crlf_read_like_a_clean_file_and_outlast_a_save(path, codec):
    path.write_bytes('\ufeff{"é":\r\n1}\r\n'.encode(codec))
    assert read_text(path) == '{"é":\n1}\n' and read_json(path) == {"é": 1}
    update_json(path, lambda value: value.update(é=2))
    assert path.read_bytes() == '\ufeff{\r\n  "é": 2\r\n}\r\n'.encode(codec)


def test_a_save_changes_a_commented_file_where_it_stands(path):
    def change(value):
        value.update(theme="light", retry={"enabled": False})
        value["packages"].remove("a")
        value["tools"].append("grep")
        del value["old"]

    path.write_text(
        """// mine
{
    "theme": "dark", // easy on the eyes
    "old": 1,
    /* "url": "http://x", */
    "packages": [
        "a",
        "b", // the gate
    ],
    "tools": ["read"] // no shell
}
"""
    )
    update_json(path, change)
    assert path.read_text() == (
        """// mine
{
    "theme": "light", // easy on the eyes
    /* "url": "http://x", */
    "packages": [
        "b", // the gate
    ],
    "tools": ["read", "grep"], // no shell
    "retry": {
      "enabled": false
    }
}
"""
    )


KEYS = st.sampled_from(["a", "b", '"//', "é"])
SCALARS = st.sampled_from([None, True, 1, -2.5, "", "/* ,] */", "\\"])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=8)
OBJECTS = st.dictionaries(KEYS, VALUES)


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(OBJECTS, OBJECTS, st.randoms(use_true_random=False))
def test_any_save_gives_the_new_value_and_keeps_every_comment(path, old, new, random):
    text, comments, previous = "// first\n", ["// first"], "{"
    for piece in json.JSONEncoder().iterencode(old):
        comment = random.choice(["", "", "\n", f"// n{len(text)}, ]\n", f"/* n{len(text)} " + '"} */'])
        comma = "," if piece in "]}" and previous not in "[{" and random.random() < 0.5 else ""
        text, previous = text + comma + piece + comment, piece
        comments.append(comment.strip())
    path.write_text(text)
    assert read_json(path) == old
    update_json(path, lambda value: (value.clear(), value.update(new)))
    assert json.dumps(read_json(path), sort_keys=True) == json.dumps(new, sort_keys=True)
    assert [each for each in comments if each not in path.read_text()] == []


def test_missing_and_blank_json_is_empty(path):
    assert read_json(path) == {}
    path.write_text(" \n// nothing yet")
    assert read_json(path) == {}
    update_json(path, lambda value: value.update(a=1))
    assert read_json(path) == {"a": 1} and "// nothing yet" in path.read_text()


@pytest.mark.parametrize(
    "content, cause",
    [
        (b'{\n"a": 1 2}', "line 2, column 8"),
        (b"[]", "expected a JSON object"),
        (b"{\n\n\xe9}", "line 3: not UTF-8"),
        (bytes(9), "binary"),
        (b"[" * 9000, "not valid JSON"),
        (rb'{"a": "\uD800"}', "line 1, column 8.*surrogate"),
        (b"/* open", "not valid JSON"),
    ],
)
def test_a_broken_file_is_named_and_never_overwritten(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(PitError, match=f"f.json.*{cause}"):
        update_json(path, lambda value: value.update(b=2))
    assert path.read_bytes() == content


def test_an_update_keeps_other_keys(path):
    path.write_text('{"theirs": "é"}')
    update_json(path, lambda value: value.update(ours=1), PRIVATE)
    assert read_json(path) == {"theirs": "é", "ours": 1} and path.stat().st_mode & 0o777 == 0o600


def test_replacing_keeps_a_link_and_the_mode_whatever_the_umask(path):
    path.touch()
    path.chmod(0o664)
    link, new = path.with_name("link"), path.parent / "a/new"
    link.symlink_to(path)
    umask = os.umask(0o077)
    try:
        write_atomically(link, b"x")
        write_atomically(new, b"x")
    finally:
        os.umask(umask)
    assert link.is_symlink() and path.read_bytes() == b"x"
    assert [each.stat().st_mode & 0o777 for each in (path, new)] == [0o664, 0o600]


def test_a_failed_write_leaves_nothing_behind(path):
    path.mkdir()
    with pytest.raises(PitError, match="Cannot write"):
        write_atomically(path, b"x")
    assert list(path.parent.iterdir()) == [path]


def test_a_json_line_is_one_line_that_round_trips():
    value = {"text": "a\n\u2028é\\\ud83d"}
    assert json_line(value).count(b"\n") == 1 and json.loads(json_line(value).decode()) == value


@pytest.mark.parametrize(
    "error, text",
    [
        (PitError("Plain."), "Plain."),
        (OSError(2, "No such file", "f"), "No such file: f"),
        (OSError(28, "No space"), "No space"),
        (ValueError("bad"), "ValueError: bad"),
        (TimeoutError(), "TimeoutError"),
    ],
)
def test_errors_are_explained(error, text):
    assert explain(error) == text


def test_a_released_lock_is_free_though_a_child_still_has_the_file(tmp_path):
    (path := tmp_path / "f").touch()
    first, second = (os.open(path, os.O_RDONLY) for _ in range(2))
    assert (take_lock(first), take_lock(second)) == ("taken", "held")
    inherited = os.dup(first)
    release_lock(first)
    assert take_lock(second) == "taken"
    os.close(inherited)
    os.close(second)
