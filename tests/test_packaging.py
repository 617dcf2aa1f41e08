import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.fakes.command import run_pit
from tests.fakes.model_server import Answer
from tests.fakes.sandbox import needs_bubblewrap

ROOT = Path(__file__).parent.parent
MAPPED = ("widgets", "themes", "skills", "docs", "examples")
BESIDE_THE_PAGES = ("README.md", "CHANGELOG.md", "LICENSE")


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The names of the source files, and a wheel that was made from the sdist."""
    source, dist = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("dist")
    # Without the symlink, as a checkout that cannot make one has it.
    for folder in ("pi_textual", *MAPPED):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", "widgets"))
    for name in BESIDE_THE_PAGES:
        shutil.copy(ROOT / name, source)
    names = files_in(source)
    shutil.copy(ROOT / "pyproject.toml", source)
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", dist]
    subprocess.run(build, cwd=source, check=True, capture_output=True)
    return names, next(dist.glob("*.whl"))


@pytest.fixture
def installed(built, folders, monkeypatch):
    """The package's folder, below the home folder, where pipx would put it. `run_pit` runs this copy."""
    site = folders.home / ".local/share/pipx/venvs/pi-textual/lib/site-packages"
    shutil.unpack_archive(built[1], site, "zip")
    monkeypatch.setenv("PYTHONPATH", str(site))
    return site / "pi_textual"


def test_the_wheel_holds_every_source_file_and_no_generic_name(built):
    names, wheel = built
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == {f"pi_textual/{name.removeprefix('pi_textual/')}" for name in names}


def test_every_link_of_the_installed_manual_leads_to_a_file(installed):
    links = [
        page.parent / name
        for page in [*installed.glob("*.md"), *installed.glob("docs/*.md")]
        for name in re.findall(r"\]\((?!https?:)([^)#\s]+)", re.sub(r"`[^`\n]*`", "", page.read_text()))
    ]
    assert installed / "docs/extensions.md" in links
    assert [link for link in links if not link.exists()] == []


@pytest.mark.parametrize("flags", [[], pytest.param(["--sandbox"], marks=needs_bubblewrap)], ids=["plain", "sandbox"])
def test_the_model_can_read_the_installed_manual(installed, folders, server, flags):
    def look_it_up(request):
        folder = re.search(r"manual is in (.*?)\. ", request.system)[1]
        read = ("read", {"path": f"{folder}/docs/extensions.md"})
        return Answer(calls=[read, ("bash", {"command": f"cd '{folder}' && pwd && cat README.md"})])

    server.say(look_it_up)
    assert run_pit(folders, "-p", *flags, "How do I extend you?").returncode == 0
    page, index = server.last.texts("tool")
    assert "setup(pi" in page
    assert index.startswith(f"{installed}\n") and "(docs/extensions.md)" in index
