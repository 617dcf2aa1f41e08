from pathlib import Path

import pytest

from pi_textual.bundled.git_footer.cache import Cache
from pi_textual.bundled.git_footer.evidence import Effect, Evidence, Hint, Tier, evidence_of
from pi_textual.bundled.git_footer.pulls import parse_answer
from pi_textual.bundled.git_footer.repositories import github_name
from pi_textual.bundled.git_footer.state import Ambiguous, Checkout, Known, PullRequest
from pi_textual.bundled.git_footer.text import session_age, status_line

WIDGET = Checkout("widget", "acme/widget", "feature/footer")


@pytest.mark.parametrize(
    ("shown", "is_pinned", "expected"),
    [
        (Known(WIDGET, PullRequest(42, False)), False, "acme/widget · feature/footer · PR #42 · 12m"),
        (Known(WIDGET, PullRequest(42, True)), False, "acme/widget · feature/footer · draft PR #42 · 12m"),
        (Known(WIDGET, "none"), False, "acme/widget · feature/footer · 12m"),
        (Known(WIDGET, PullRequest(42, False)), True, "📌 acme/widget · feature/footer · PR #42 · 12m"),
        (Known(Checkout("w", "acme/widget", None, "a1b2c3d"), "unknown"), False, "acme/widget · @a1b2c3d · ! · 12m"),
        (Known(Checkout("widget", None, "main"), "unknown"), False, "widget · main · ! · 12m"),
        (Known(WIDGET, "unknown"), False, "acme/widget · feature/footer · ! · 12m"),
        (Ambiguous(2), False, "repo? 2 · ? · 12m"),
        ("unavailable", False, "repo — · ! · 12m"),
        ("stale", True, "📌 repo — · ~ · 12m"),
        (Known(Checkout("a\x1b[31m\nb", None, "\u202emain"), "unknown"), False, "a b · main · ! · 12m"),
    ],
)
def test_the_status_line(shown, is_pinned, expected):
    assert status_line(shown, is_pinned, 12 * 60 + 30) == expected


def test_the_age_is_compact_and_never_negative():
    ages = [session_age(each) for each in (-5, 59.9, 60, 3599, 7500, 86_399, 93_700)]
    assert ages == ["0s", "59s", "1m", "59m", "2h5m", "23h59m", "1d2h"]


def of_bash(command):
    return evidence_of("execute", {"command": command}, Path("/cwd"), Path("/home"))


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("git -C /a status", "/a"),
        ("git --no-pager -C 'b c' log HEAD~2", "/cwd/b c"),
        (r"cd b\ c && make test", "/cwd/b c"),
        ("cd /a&&git commit -m 'costs $5; (really)\nmore'", "/a"),
        ("cd /a && cat /a/f", "/a"),
        ("ls -la /a", "/a"),
        ("git -C /a branch --show-current", "/a"),
        ("git -C /a remote -v\n", "/a"),
    ],
)
def test_literal_commands_name_a_path(command, path):
    assert of_bash(command) == Evidence(Hint(Tier.BASH, Path(path)))


@pytest.mark.parametrize(
    "command",
    [
        *("git -C $X status", 'git -C "$X" status', "git -C `pwd` log", "git -C $(pwd) log", "git -C ~/a log"),
        *("cat /a/*", "cat /a/f?", "cat /{a,b}", "git -C /a log | cat", "git -C /a log > f", "(cd /a && ls)"),
        *("cd /a; ls", "cd /a\nls", "cd /a || ls", "cd /a && ls &", "cd /a && ls && ls", "cd /a && cd b", "cd /a"),
        *("cd - && ls", "cd -P /a && ls", "cd /a && git -C /b log", "git -C /a -C b log", "cd /a && cat /b/f"),
        *("git -C /a --git-dir=/b log", "git -c a=b -C /a log", "GIT_DIR=/b git -C /a log", "git -C '/a log"),
        *("cd /a && GIT_DIR=/b git log", "cat /a /b", "cat a", "rm /a", "ls --color=no /a", "ls # /a", "git log", ""),
    ],
)
def test_anything_else_is_rejected(command):
    assert of_bash(command) == Evidence()


@pytest.mark.parametrize(
    ("command", "hint", "effect"),
    [
        ("git switch -c x", None, Effect(Path("/cwd"))),
        ("git -C /a remote set-url origin u", "/a", Effect(Path("/a"))),
        ("git worktree add ../w main", "/cwd/../w", Effect(Path("/cwd/../w"))),
        ("git -C /a worktree add w", "/a/w", Effect(Path("/a/w"))),
        ("git worktree add -b x ../w", None, Effect(Path("/cwd"))),
        ("gh pr checkout 4", None, Effect(Path("/cwd"))),
        ("cd /a && gh pr create --fill", "/a", Effect(Path("/a"), on_pull_request=True)),
    ],
)
def test_mutations_are_effects(command, hint, effect):
    assert of_bash(command) == Evidence(hint and Hint(Tier.BASH, Path(hint)), effect)


def test_only_file_tools_with_a_path_count():
    def hint(tool, **arguments):
        return evidence_of(tool, arguments, Path("/cwd"), Path("/home")).hint

    assert [hint("edit", path="a").path, hint("search", path="~/a").path] == [Path("/cwd/a"), Path("/home/a")]
    assert hint("search", pattern="a") is hint("other", path="a") is hint("read", path=3) is None


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("git@github.com:acme/wid.get.git", "acme/wid.get"),
        ("https://user:secret@GitHub.com/acme/widget/", "acme/widget"),
        ("ssh://git@github.com:22/acme/widget.git", "acme/widget"),
        ("https://github.com/acme/widget/tree", None),
        ("https://github.com.example.com/acme/widget", None),
        ("https://example.com/github.com/acme/widget", None),
        ("git@github.example.com:acme/widget", None),
    ],
)
def test_github_remotes(url, name):
    assert github_name(f"origin\t{url} (fetch)\norigin\tgit@github.com:push/only (push)") == name


def test_origin_is_preferred():
    assert github_name("a\tgit@github.com:a/a (fetch)\norigin\tgit@github.com:o/o (fetch) [blob:none]") == "o/o"


@pytest.mark.parametrize("output", ["", "{}", "[1]", '[{"number": true, "state": "OPEN", "isDraft": false}]'])
def test_a_malformed_answer_is_no_answer(output):
    assert parse_answer(output) == "unknown"


def test_the_cache_expires_and_drops_the_least_recently_used():
    now = [0]
    cache = Cache(lambda: now[0], size=2, lifetime=60, degraded_lifetime=10)
    cache.put("a", 1, is_degraded=False)
    cache.put("b", 2, is_degraded=False)
    cache.get("a")
    cache.put("c", 3, is_degraded=True)
    assert [cache.get(key) for key in "abc"] == [1, None, 3]
    now[0] = 10
    assert [cache.get(key) for key in "ac"] == [1, None]
    now[0] = 60
    assert cache.get("a") is None
