import os

import pytest

from pi_textual.resources.context_files import read_context_files


@pytest.fixture
def texts(find):
    return lambda **flags: [text for _, text in find(**flags).context_files]


@pytest.mark.parametrize(
    "line",
    [
        "@docs/_a_.md",
        "See @./docs/_a_.md.",
        "(@docs/_a_.md), and **@docs/_a_.md**",
        "- one\n\n    @docs/_a_.md#style",
        "> # @docs/_a_.md",
        "<rules>\n@docs/_a_.md\n</rules>",
        "<rules>@docs/_a_.md</rules>",
        "[@docs/_a_.md](docs/_a_.md)",
        "See:@docs/_a_.md。Then",
        "`code` @docs/_a_.md `code`",
        '@"my notes"',
        r"@my\ notes",
        "@{cwd}/docs/_a_.md",
    ],
)
@pytest.mark.parametrize("name", ["AGENTS.md", "CLAUDE.md"])
def test_an_import_comes_before_the_file_that_names_it(folders, write, find, name, line):
    write(folders.cwd / "docs/_a_.md", "imported")
    write(folders.cwd / "my notes", "imported")
    write(folders.cwd / name, line := line.format(cwd=folders.cwd))
    found = find(trusted=False)
    assert [text for _, text in found.context_files] == ["imported", line] and not found.problems


@pytest.mark.parametrize(
    "line",
    [
        "`@a.md` and `` see @a.md ``",
        "```\n@a.md\n```",
        "- item\n\n  ~~~\n  @a.md @gone.md\n  ~~~",
        "text\n\n    @a.md",
        "<!--\n\n@a.md\n\n-->",
        "mail me@a.md",
        "@alice uses @types/node, @/components/Button, @docs and @. @",
        "@a\0b @" + "x" * 5000,
    ],
    ids=range(8),
)
def test_what_is_no_import(folders, write, find, line):
    write(folders.cwd / "a.md", "imported")
    write(folders.cwd / "docs/b.md")
    write(folders.cwd / "AGENTS.md", line)
    found = find()
    assert (len(found.context_files), found.problems) == (1, [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_import_and_are_imported(folders, write, texts, encoding):
    write(folders.cwd / "AGENTS.md", "@docs/é.md\r\nmine\r\n".encode(encoding))
    write(folders.cwd / "docs/é.md", "@b.md\r\n".encode(encoding))
    write(folders.cwd / "docs/b.md", "one\r\ntwo".encode(encoding))
    assert texts() == ["one\ntwo", "@b.md", "@docs/é.md\nmine"]
    assert texts(no_context_files=True) == []


def test_imports_end_at_a_circle_and_at_the_depth_limit(folders, write, find):
    write(folders.cwd / "AGENTS.md", "@1.md @1.md @AGENTS.md")
    for number in range(1, 8):
        write(folders.cwd / f"{number}.md", f"@AGENTS.md @{number + 1}.md")
    found = find()
    assert [path.stem for path, _ in found.context_files] == [*"54321", "AGENTS"]
    [problem] = found.problems
    assert "6.md is not imported. Imports go at most 5 deep." in problem


@pytest.mark.parametrize("trusted", [True, False])
@pytest.mark.parametrize("name", ["~/private", "{home}/private", "{up}/private", "link", "out/private", ".git/config"])
def test_a_projects_file_imports_nothing_from_outside(folders, write, find, name, trusted):
    write(folders.home / "private", "private-words")
    write(folders.cwd / ".git/config", "private-words")
    (folders.cwd / "link").symlink_to(folders.home / "private")
    (folders.cwd / "out").symlink_to(folders.home)
    name = name.format(home=folders.home, up=os.path.relpath(folders.home, folders.cwd))
    write(folders.cwd / "AGENTS.md", "@inner.md")
    write(folders.cwd / "inner.md", f"@{name}")
    for own in ("", f"@{folders.cwd}/inner.md"):
        write(folders.agent_dir / "AGENTS.md", own)
        found = find(trusted=trusted)
        [problem] = found.problems
        assert "private-words" not in str(found.context_files) and "cannot import from outside" in problem


def test_the_users_own_file_imports_from_anywhere_and_from_beside_its_target(folders, write, texts):
    write(folders.home / "dotfiles/style.md", "style")
    write(folders.home / "notes.md", "notes")
    write(folders.agent_dir / "local.md", "local")
    own = write(folders.home / "dotfiles/agents.md", "@style.md @~/notes.md @local.md")
    (folders.agent_dir / "AGENTS.md").symlink_to(own)
    assert texts()[:-1] == ["style", "notes", "local"]


@pytest.mark.parametrize(
    "name, cause", [("gone.md", "no such file"), ("pipe.md", "no such file"), ("a.png", "binary"), ("log", "larger")]
)
def test_an_import_that_cannot_be_read_is_named_and_spares_the_others(folders, write, find, name, cause):
    os.mkfifo(folders.cwd / "pipe.md")
    write(folders.cwd / "a.png", b"\x89PNG\0")
    write(folders.cwd / "log", "x" * 300_000)
    write(folders.cwd / "good.md", "good")
    write(folders.cwd / "AGENTS.md", f"@{name} @good.md")
    found = find()
    [problem] = found.problems
    assert name in problem and cause in problem and len(found.context_files) == 2


@pytest.mark.parametrize("name", [".env", ".env.local", "prod.env", "tls.key"])
def test_a_file_of_secrets_is_not_imported(folders, write, find, name):
    write(folders.cwd / name, "hunter2")
    write(folders.cwd / "AGENTS.md", f"Never print @{name}, it has passwords.")
    found = find()
    assert len(found.context_files) == 1 and "holds secrets" in found.problems[0]


def test_a_repository_around_the_home_folder_is_a_project(folders, write):
    write(folders.cwd / ".git/HEAD", "")
    write(folders.cwd.parent / "private.txt", "private")
    write(folders.cwd / "AGENTS.md", "@../private.txt")
    problems = []
    found = read_context_files(folders._replace(home=folders.cwd / ".home"), True, problems)
    assert len(found) == 1 and "outside the project" in problems[0]


def test_such_a_repository_does_not_open_the_home_folder_to_a_folder_in_it(folders, write):
    home = folders.cwd / ".home"
    write(folders.cwd / ".git/HEAD", "")
    write(home / "private.txt", "private")
    write(home / "download/AGENTS.md", "@../private.txt")
    problems = []
    found = read_context_files(folders._replace(home=home, cwd=home / "download"), True, problems)
    assert len(found) == 1 and "outside the project" in problems[0]
