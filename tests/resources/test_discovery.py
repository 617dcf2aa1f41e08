import pytest

from pi_textual.resources.context_files import read_context_files
from pi_textual.resources.trust import needs_trust


def names(sources):
    return [source.path.name for source in sources]


def test_skills_come_from_four_places_and_the_projects_need_trust(folders, skill, find):
    (folders.cwd.parent / ".git").mkdir()
    skill(folders.agent_dir / "skills/group/a")
    skill(folders.home / ".agents/skills/b")
    skill(folders.project_dir / "skills/c")
    skill(folders.cwd.parent / ".agents/skills/d")
    assert list(find().skills) == ["c", "d", "a", "b"]
    assert list(find(trusted=False).skills) == ["a", "b"]
    (folders.cwd / ".git").mkdir()
    assert "d" not in find().skills


def test_links_are_followed_once_and_other_files_are_passed_over(folders, write, skill, find):
    folder = folders.home / ".agents/skills"
    skill(folder / "a")
    skill(folder / "a/examples/inner")
    skill(folder / "node_modules/b")
    write(folder / "README.md", "# My skills")
    write(folder / "loose.md", "---\ndescription: one file\n---\n")
    (folder / "loop").symlink_to(folder)
    (folder / "gone.md").symlink_to("nowhere")
    (folders.agent_dir / "skills").symlink_to(folder)
    found = find()
    assert (list(found.skills), found.problems) == (["a", "loose"], [])


def test_the_nearer_of_two_with_one_name_wins_and_the_other_is_named(folders, skill, find):
    hidden, kept = skill(folders.agent_dir / "skills/a"), skill(folders.project_dir / "skills/a")
    found = find()
    assert found.skills["a"].source.to_wire() == {
        "path": str(kept),
        "source": "auto",
        "scope": "project",
        "origin": "top-level",
        "baseDir": str(folders.project_dir),
    }
    assert str(hidden) in found.problems[0]


def test_python_extensions_load_and_typescript_ones_are_listed(folders, write, find):
    for name in ("a.py", "b/__init__.py", "b/part.py", "_shared.py", "c.ts", "d/index.ts", "notes.txt", "data/x.py"):
        write(folders.agent_dir / "extensions" / name)
    write(folders.project_dir / "extensions/e.py")
    found = find(trusted=False)
    assert names(found.extensions) == ["a.py", "b"]
    assert [path.name for path in found.skipped_extensions] == ["c.ts", "d"]


@pytest.mark.parametrize(
    "entries, loaded",
    [
        (["!a*"], "b"),
        (["+skills/a1", "!a*"], "a1 b"),
        (["-skills/b/SKILL.md", "+skills/b"], "a1 a2"),
        (["!skills/group"], "a1 b"),
        (["!**/group/**"], "a1 b"),
        (["!skills/a*"], "a2 b"),
        (["!s*", "!", "+", ""], "a1 b a2"),
        (["~/extra"], "c d a1 b a2"),
        (["~/extra/*", "-~/extra/d"], "c a1 b a2"),
    ],
)
def test_settings_add_and_filter(folders, skill, configure, find, entries, loaded):
    for name in (".pi/agent/skills/a1", ".pi/agent/skills/group/a2", ".pi/agent/skills/b", "extra/c", "extra/d"):
        skill(folders.home / name)
    configure(skills=entries)
    found = find()
    assert (set(found.skills), found.problems) == (set(loaded.split()), [])


def test_each_settings_file_has_its_own_base_and_the_project_has_the_last_word(folders, write, configure, find):
    for path in (folders.agent_dir / "more/a.md", folders.agent_dir / "more/deep/b.md", folders.cwd / "docs/c.md"):
        write(path, "text")
    configure(prompts=["more", "typo"])
    configure(project=True, prompts=["../docs", "!a"])
    found = find()
    assert list(found.prompts) == ["c", "b"] and "prompts: typo does not exist" in found.problems[0]


def test_flags_stop_discovery_but_not_named_paths(folders, write, skill, find):
    for folder in (folders.agent_dir, folders.cwd):
        skill(folder / "skills" / folder.name)
        for name in (f"extensions/{folder.name}.py", f"prompts/{folder.name}.md", f"themes/{folder.name}.json"):
            write(folder / name, "text")
    write(folders.cwd / "AGENTS.md", "rule")
    kinds = ("extensions", "skills", "prompts", "themes")
    found = find(**{kind: (kind,) for kind in kinds}, **{f"no_{kind}": True for kind in kinds}, no_context_files=True)
    assert (names(found.extensions), list(found.skills), list(found.prompts)) == (["project.py"], *[["project"]] * 2)
    assert (found.theme_files, found.context_files) == ([folders.cwd / "themes/project.json"], [])
    found = find(extensions=("gone.py",), skills=("themes",))
    assert (found.lapses[0].problem, *found.problems) == ("gone.py does not exist.", "themes holds no skills.")


def test_built_in_extensions_are_switched_by_settings_and_flags(configure, find):
    def enabled(**flags):
        found = find(**flags)
        assert not found.problems
        return [name for name in ("pins", "notes", "todos") if found.builtin_enabled(name)]

    configure(extensions=["-builtin:pins", "!*"])
    assert enabled() == ["notes", "todos"]
    assert enabled(no_extensions=True, extensions=("builtin:pins",)) == ["pins"]
    configure(project=True, extensions=["+builtin:pins", "!builtin:*"])
    assert enabled() == ["pins"]


def test_an_extensions_skills_rank_last_and_obey_the_filters(folders, skill, configure, find):
    for name in ("sticky-a", "same", "other"):
        skill(folders.cwd / "bundled" / name)
    mine = skill(folders.agent_dir / "skills/same")
    configure(skills=["!sticky-*"])
    found, without = find(), find(no_skills=True)
    for each in (found, without):
        each.add_skills(folders.cwd / "bundled")
    assert list(found.skills) == ["same", "other"] and found.skills["same"].source.path == mine
    assert (found.problems, without.skills) == ([], {})


def test_context_files_run_from_general_to_particular_and_need_no_trust(folders, write, find):
    write(folders.agent_dir / "AGENTS.md", "home")
    write(folders.cwd.parent / "CLAUDE.md", "parent")
    (folders.cwd.parent / "AGENTS.md").mkdir()
    write(folders.cwd / "AGENTS.md", "replaced")
    write(folders.cwd / "AGENTS.override.md", "\ufeffproject\r\n")
    assert [text for _, text in find(trusted=False).context_files] == ["home", "parent", "project"]


def test_a_linked_context_file_loads_once(folders, write, find):
    (folders.cwd / "AGENTS.md").symlink_to(write(folders.agent_dir / "AGENTS.md", "rule"))
    assert len(find().context_files) == 1


def test_a_worktree_inside_its_checkout_uses_only_its_own_copy(folders, write):
    tree = folders.cwd / "trees/fix"
    write(folders.cwd / "AGENTS.md", "main")
    write(folders.cwd / ".git/worktrees/fix/HEAD")
    write(tree / ".git", f"gitdir: {folders.cwd}/.git/worktrees/fix\n")
    inside = folders._replace(cwd=tree)
    assert [text for _, text in read_context_files(inside, True, [])] == ["main"]
    write(tree / "AGENTS.md", "branch")
    assert [text for _, text in read_context_files(inside, True, [])] == ["branch"]


def test_a_trusted_projects_system_prompt_wins(folders, write, find):
    write(folders.agent_dir / "SYSTEM.md", "user")
    write(folders.agent_dir / "APPEND_SYSTEM.md", "extra")
    write(folders.project_dir / "SYSTEM.md", "project")
    assert (find().system_prompt, find().append_system_prompt) == ("project", "extra")
    assert find(trusted=False).system_prompt == "user"


@pytest.mark.parametrize(
    ("link", "target", "is_read"),
    [
        ("sub/AGENTS.md", "../docs/rules.md", True),
        ("../home/.pi/agent/AGENTS.md", "../../private.md", True),
        ("sub/CLAUDE.md", "../../home/private.md", False),
        ("AGENTS.md", "way-out/private.md", False),
        ("AGENTS.md", ".git/config", False),
    ],
)
def test_a_context_file_that_links_out_of_its_project_needs_trust(folders, write, link, target, is_read):
    for path in ("docs/rules.md", "../home/private.md", ".git/config", "sub/file"):
        write(folders.cwd / path, "words")
    (folders.cwd / "way-out").symlink_to(folders.home)
    (folders.cwd / link).symlink_to(target)
    inside, problems = folders._replace(cwd=folders.cwd / "sub"), []
    assert bool(read_context_files(inside, False, problems)) == is_read == (not problems) == (not needs_trust(inside))
    assert read_context_files(inside, True, [])


@pytest.mark.parametrize("pattern", ["!**/old/**", "!extensions/old/**", "!extensions/o*"])
def test_a_filter_switches_off_an_extension_that_is_a_folder(folders, write, configure, find, pattern):
    for name in ("old/__init__.py", "new.py"):
        write(folders.agent_dir / "extensions" / name)
    configure(extensions=[pattern])
    assert [each.path.name for each in find().extensions] == ["new.py"]
