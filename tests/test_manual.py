"""The manual is true to the code: its samples run, its links lead somewhere, and its lists are whole."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from pi_textual.extensions import UI, Channel, Context, ExtensionAPI, channels, drawing, helpers, widgets
from pi_textual.extensions import events as hook_events
from pi_textual.extensions.loader import BUILTIN
from pi_textual.modes.rpc.commands import COMMANDS
from tests.fakes.model_server import ModelServer
from tests.fakes.runtime import scripted_agent

ROOT = Path(__file__).parent.parent
PAGES = {
    path: path.read_text() for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
}
SAMPLES = [
    pytest.param(code, id=f"{path.stem}-{number}")
    for path, text in PAGES.items()
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
]


def missing_from(page, names):
    quoted = " ".join(re.findall(r"`([^`\n]+)`", PAGES[ROOT / "docs" / page]))
    return [name for name in names if name not in re.findall(r"[\w-]+", quoted)]


@pytest.mark.parametrize("code", SAMPLES)
async def test_each_sample_runs(folders, code):
    if "asyncio.run(" in code:
        with ModelServer() as server:
            server.install(folders).say("The answer.")
            done = subprocess.run([sys.executable, "-c", code], cwd=folders.cwd, capture_output=True, text=True)
        assert (done.stdout, done.stderr) == ("The answer.\n", "")
        return
    (folders.agent_dir / "extensions").mkdir()
    (folders.agent_dir / "extensions/sample.py").write_text(code)
    async with scripted_agent(folders) as agent:
        await agent.prompt("go")
        assert "sample.py" in [each.name for each in agent.client.extensions.loaded]
    assert not agent.seen("extension_error")


def test_each_link_leads_to_a_file_and_a_heading():
    broken = []
    for path, text in PAGES.items():
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`\n]*`", "", text)):
            target = (path.parent / name).resolve() if name else path
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{path.name}: {name}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert [
        path.name for path in ROOT.glob("docs/*.md") if f"(docs/{path.name})" not in PAGES[ROOT / "README.md"]
    ] == []


def test_the_files_and_names_on_the_architecture_page_exist():
    quoted = re.findall(r"`([\w./]+)`", PAGES[ROOT / "docs/architecture.md"])
    paths = [name for name in quoted if "/" in name and not name.startswith("/")]
    assert [name for name in paths if not ((ROOT / name).exists() or (ROOT / "pi_textual" / name).exists())] == []
    sources = [*ROOT.glob("pi_textual/**/*.py"), *ROOT.glob("widgets/**/*.py")]
    words = {word for path in sources for word in re.findall(r"\w+", path.read_text())}
    assert [name for name in quoted if name[0].isupper() and not words.issuperset(name.split("."))] == []


def test_the_extension_api_is_documented_whole():
    members = [name for kind in (ExtensionAPI, Context, UI) for name in vars(kind) if not name.startswith("_")]
    hooks = [
        each.type
        for each in vars(hook_events).values()
        if getattr(each, "__module__", "") == hook_events.__name__ and hasattr(each, "type")
    ]
    assert (
        missing_from(
            "extensions.md", [*members, *hooks, *BUILTIN, *helpers.__all__, *drawing.__all__, *widgets.__all__]
        )
        == []
    )


def test_each_channel_is_documented_or_marked_as_not_public():
    public, _ = Path(channels.__file__).read_text().split("# The rest is not public.")
    names = [each.name for each in vars(channels).values() if isinstance(each, Channel) and f'"{each}"' in public]
    assert names and [name for name in names if not any(name in text for text in PAGES.values())] == []


def test_every_rpc_command_is_documented():
    assert missing_from("headless.md", COMMANDS) == []


async def test_every_command_and_flag_of_a_built_in_extension_is_documented(folders):
    async with scripted_agent(folders, mode="tui") as agent:
        host = agent.client.extensions
        names = [
            *(f"/{name}" for name in host.commands),
            *(usage.split()[0] for usage in host.flags.help),
            *host.shortcuts,
        ]
    assert [name for name in names if not any(f"`{name}" in text for text in PAGES.values())] == []
