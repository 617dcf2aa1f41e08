import json
import os
import shutil
import subprocess
import tarfile
import zipfile
from importlib.metadata import distributions
from pathlib import Path

import pytest

from pi_textual.base.errors import PitError
from pi_textual.modes.packages import run_package_command
from pi_textual.resources.packages.address import parse_address


@pytest.fixture
def pit(folders, capsys, monkeypatch):
    """Run a package command with no way to a registry, and return what it printed."""
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("npm_config_offline", "true")

    def pit(*argv, status=0):
        code = run_package_command(argv, folders, os.environ)
        printed = "".join(capsys.readouterr())
        assert code == status, printed
        return printed

    return pit


@pytest.fixture
def repository(folders, write):
    """A repository whose prompt says `one` at the tag v1, and a function that commits another text."""
    folder = folders.cwd / "origin"

    def git(*argv):
        subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *argv], cwd=folder, check=True)

    def commit(text, name="prompts/hello.md"):
        write(folder / name, text)
        git("add", ".")
        git("commit", "-qm", "change")

    folder.mkdir()
    git("init", "-q")
    commit("one")
    git("tag", "v1")
    return f"git:file://{folder}", commit


def saved(folder):
    return json.loads((folder / "settings.json").read_text())


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    "source, address",
    [
        ("npm:@scope/pkg@1.2.3", ("npm", "@scope/pkg", "@scope/pkg@1.2.3", "1.2.3")),
        ("pypi:My_Pack[x]@1.0", ("pypi", "my-pack", "My_Pack[x]==1.0", "==1.0")),
        ("git:Example.com/u/r@fix/it", ("git", "example.com/u/r", "https://Example.com/u/r", "fix/it")),
        ("git:git@example.com:u/r.git@v1", ("git", "example.com/u/r", "git@example.com:u/r.git", "v1")),
        ("ssh://git@example.com:22/u/r", ("git", "example.com/u/r", "ssh://git@example.com:22/u/r", "")),
        ("https://example.com/u/r/#v1", ("git", "example.com/u/r", "https://example.com/u/r/", "v1")),
        ("git://example.com/u/r", ("git", "example.com/u/r", "git://example.com/u/r", "")),
        ("git:/srv/r@v1", ("git", "localhost/srv/r", "/srv/r", "v1")),
        ("../pack/", ("local", "/pack", "/pack", "")),
    ],
)
def test_sources_are_understood(source, address):
    assert parse_address(source, Path("/base"), Path("/home")) == address


@pytest.mark.parametrize(
    "source", ["", "npm:", "npm:../x", "npm:--global", "pypi:-e .", "git:example.com/../..", "git:example.com/u/r@-f"]
)
def test_a_source_cannot_be_an_option_or_leave_the_store(source):
    with pytest.raises(PitError, match="not a package source"):
        parse_address(source, Path("/base"), Path("/home"))


def test_a_folder_is_used_in_place_and_removed_from_settings_only(folders, skill, configure, find, pit):
    configure(other={"kept": True})
    path = skill(folders.cwd / "pack/skills/packed")
    assert "1 skill" in pit("install", "./pack")
    pit("install", "pack/")
    assert saved(folders.agent_dir)["packages"] == [str(folders.cwd / "pack")]
    assert "pack" in pit("list") and find().skills["packed"].source.origin == "package"
    pit("uninstall", "./pack")
    assert saved(folders.agent_dir) == {"other": {"kept": True}, "packages": []} and path.exists()
    assert "pit list" in pit("remove", "./pack", status=1)


@pytest.mark.parametrize(
    "source, files",
    [
        ("a.py", {"a.py": ""}),
        ("a", {"a/__init__.py": ""}),
        ("a", {"a/x.py": "", "a/package.json": {"pi": {"extensions": ["*.py"]}}}),
        ("a", {"a/src/x.py": "", "a/pyproject.toml": '[tool.pit]\nextensions = ["src"]'}),
    ],
)
def test_what_would_stop_pi_is_kept_under_a_key_of_its_own(folders, write, find, pit, source, files):
    for name, content in files.items():
        write(folders.cwd / name, content)
    pit("install", source)
    assert list(saved(folders.agent_dir)) == ["pitPackages"] and len(find().extensions) == 1
    pit("remove", source)
    assert not find().extensions


@pytest.mark.parametrize(
    "user, project, loaded",
    [
        ({}, None, "a b"),
        ({"prompts": []}, None, ""),
        ({"prompts": ["text/a.md", "+text/private.md"]}, None, "a"),
        ({"prompts": ["!*.md", "+text/b.md"]}, None, "b"),
        ({"prompts": []}, {"prompts": ["-text/a.md"]}, "b"),
        ({"prompts": ["!a"]}, {"autoload": False}, "b"),
        ({"prompts": ["!a"]}, {"autoload": False, "prompts": ["+text/a.md", "-text/b.md"]}, "a"),
    ],
)
def test_filters_narrow_the_manifest(folders, write, configure, find, user, project, loaded):
    for name in ("text/a.md", "text/b.md", "text/private.md", "prompts/undeclared.md"):
        write(folders.cwd / "pack" / name, "text")
    write(folders.cwd / "pack/package.json", {"pi": {"prompts": ["./text/*.md", "!private.md"], "image": "x.png"}})
    configure(packages=[{"source": str(folders.cwd / "pack"), **user}])
    configure(project=True, packages=[{"source": "../pack", **project}] if project else [])
    assert list(find().prompts) == loaded.split()


def test_a_broken_package_is_named_and_spares_the_others(folders, write, skill, configure, find):
    write(folders.agent_dir / "bad/package.json", {"pi": {"skills": 3}})
    skill(folders.agent_dir / "good/skills/good")
    configure(packages=["npm:", "bad", "gone", "good"])
    found = find()
    manifest, missing, source = (lapse.problem for lapse in found.lapses)
    assert "npm:" in source and "pi.skills" in manifest and "does not exist" in missing and "good" in found.skills


def test_a_git_package_follows_its_branch_unless_pinned(folders, repository, configure, find, pit):
    source, commit = repository
    configure(packages=[{"source": source, "skills": []}])
    assert "Cloning" in pit("install", source)
    commit("two")
    assert find().prompts["hello"].body == "one"
    pit("update")
    assert find().prompts["hello"].body == "two"
    pit("install", f"{source}@v1")
    pit("update", source)
    assert saved(folders.agent_dir)["packages"] == [{"source": f"{source}@v1", "skills": []}]
    prompt = find().prompts["hello"]
    assert prompt.body == "one"
    pit("remove", source)
    assert not prompt.source.base_dir.exists()


def test_a_ref_that_changes_in_the_settings_is_fetched_at_start(repository, configure, find, pit):
    source, commit = repository
    commit("two")
    pit("install", source)
    configure(packages=[f"{source}@v1"])
    assert find().prompts["hello"].body == "one"
    assert not find(offline=True).problems


def test_a_failed_install_or_update_changes_nothing(folders, repository, pit):
    source, commit = repository
    before = snapshot(folders.agent_dir)
    assert "v9" in pit("install", f"{source}@v9", status=1)
    assert "does not exist" in pit("install", "./gone", status=1)
    assert snapshot(folders.agent_dir) == before
    pit("install", source)
    before = snapshot(folders.agent_dir)
    commit("{", "package.json")
    assert "package.json" in pit("update", status=1)
    assert snapshot(folders.agent_dir) == before


def test_broken_settings_stop_an_install_before_it_fetches(folders, write, repository, pit):
    path = write(folders.agent_dir / "settings.json", '{"packages": [] []}')
    assert "settings.json, line 1" in pit("install", repository[0], status=1)
    assert snapshot(folders.agent_dir) == {path: b'{"packages": [] []}'}


def test_a_missing_package_is_fetched_at_start_only_if_trusted_and_online(folders, repository, configure, find):
    configure(project=True, packages=[repository[0]])
    assert not find(trusted=False).prompts and "offline" in find(offline=True).lapses[0].problem
    assert not (folders.project_dir / "git").exists()
    lines = []
    assert "hello" in find(progress=lines.append).prompts and "Cloning" in lines[0]


def test_a_package_can_be_tried_without_installing_it(folders, repository, find):
    flags = {"extensions": (repository[0],)}
    assert find(**flags).prompts["hello"].source.scope == "temporary"
    shutil.rmtree(folders.cwd / "origin")
    found = find(**flags)
    assert "hello" in found.prompts and "earlier copy" in found.problems[0]
    assert not find().prompts


def test_local_installs_go_to_the_project_and_fetch_only_with_trust(folders, repository, find, pit):
    assert "once the project is trusted" in pit("install", "--local", "origin")
    assert saved(folders.project_dir) == {"packages": ["../origin"]} and "../origin" in pit("list")
    assert "--local" in pit("remove", "origin", status=1)
    assert "--approve" in pit("install", "-l", repository[0], status=1)
    pit("remove", "-l", "origin")
    pit("install", "-l", "-a", repository[0])
    assert find().prompts["hello"].source.path.is_relative_to(folders.project_dir / "git")


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_an_npm_package_installs_with_its_scripts_off(folders, write, find, pit):
    marker = folders.cwd / "ran"
    manifest = {"name": "@me/pack", "version": "1.0.0", "scripts": {"postinstall": f"touch {marker}"}}
    for name, content in {"package.json": manifest, "prompts/hello.md": "one", "extensions/a.ts": ""}.items():
        write(folders.cwd / "package" / name, content)
    with tarfile.open(folders.cwd / "pack.tgz", "w:gz") as archive:
        archive.add(folders.cwd / "package", "package")
    pit("install", "npm:gone@file:/nowhere.tgz", status=1)
    assert not snapshot(folders.agent_dir)
    assert "1 prompt, 1 extension that only Pi runs" in pit("install", "npm:./pack.tgz")
    folder = find().prompts["hello"].source.base_dir
    assert folder == folders.agent_dir / "npm/node_modules/@me/pack" and not marker.exists()
    pit("remove", "npm:@me/pack")
    assert not folder.exists()


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_an_npm_package_with_a_broken_manifest_leaves_the_earlier_version(folders, write, find, pit):
    for version, prompts in (("1.0.0", ["hello.md"]), ("2.0.0", 5)):
        write(folders.cwd / "package/package.json", {"name": "pack", "version": version, "pi": {"prompts": prompts}})
        write(folders.cwd / "package/hello.md", version)
        with tarfile.open(folders.cwd / f"{version}.tgz", "w:gz") as archive:
            archive.add(folders.cwd / "package", "package")
    pit("install", "npm:./1.0.0.tgz")
    assert "prompts" in pit("install", "npm:./2.0.0.tgz", status=1)
    assert find().prompts["hello"].body == "1.0.0"


def test_a_python_package_gets_a_folder_of_its_own(folders, configure, find, pit, monkeypatch):
    files = {
        "my_pack/__init__.py": "def setup(pi): ...",
        "my_pack/prompts/hello.md": "one",
        "my_pack-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: my-pack\nVersion: 1.0\n",
        "my_pack-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "my_pack-1.0.dist-info/entry_points.txt": "[pi_textual.extensions]\nmine = my_pack\n",
        "my_pack-1.0.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(folders.cwd / "my_pack-1.0-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text or "".join(f"{each},,\n" for each in files))
    monkeypatch.setenv("PIP_FIND_LINKS", str(folders.cwd))
    pit("install", "pypi:my-pack==1.0")
    found = find()
    [folder] = found.python_paths
    [installed] = distributions(path=[str(folder)])
    assert installed.entry_points["mine"].value == "my_pack" and "hello" in found.prompts and not found.extensions
    assert "pinned" in pit("update")
    assert not find(no_extensions=True).python_paths
    configure(packages=[{"source": "pypi:my-pack==1.0", "extensions": []}])
    assert not find().python_paths
    pit("remove", "pypi:My_Pack")
    assert not folder.exists()


@pytest.mark.parametrize("variable", ["GIT_DIR", "GIT_COMMON_DIR"])
def test_an_install_from_a_git_hook_leaves_the_hooks_repository_alone(folders, repository, pit, monkeypatch, variable):
    own = folders.cwd / "origin/.git"
    before = snapshot(own)
    monkeypatch.setenv(variable, str(own))
    assert "1 prompt" in pit("install", f"{repository[0]}@v1") and snapshot(own) == before
