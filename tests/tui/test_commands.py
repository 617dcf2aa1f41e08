import pytest

from pi_textual.base.json_files import read_json, update_json
from tests.fakes.tui import open_pit


@pytest.fixture
def stand_in(folders, monkeypatch):
    """Makes programs, on a PATH that holds no others."""
    folder = folders.home / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))

    def make(name, script):
        (folder / name).write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
        (folder / name).chmod(0o755)

    return make


def saved(folders):
    return read_json(folders.agent_dir / "settings.json")


async def test_the_model_picker_rereads_the_file_and_saves_only_when_asked(folders):
    async with open_pit(folders) as pit:
        added = {"late": pit.server.provider(id="newcomer", contextWindow=64_000)}
        update_json(folders.agent_dir / "models.json", lambda file: file["providers"].update(added))
        await pit.press("ctrl+l")
        await pit.see("late/newcomer")
        assert pit.lines[pit.row("newcomer")].split()[-4:] == ["64k", "$2", "/", "$10"]
        await pit.type("newc\t\r")
        await pit.until(lambda: pit.client.models.model.id == "newcomer")
        assert (saved(folders)["defaultModel"], saved(folders)["enabledModels"]) == ("fake", ["late/newcomer"])
        await pit.submit("/model")
        await pit.see("★")
        await pit.press("tab", "ctrl+s")
        assert saved(folders)["defaultModel"] == "newcomer" and "enabledModels" not in saved(folders)


async def test_a_theme_is_previewed_and_kept_only_if_chosen(folders):
    async with open_pit(folders) as pit:
        for key, expected in (("escape", "dark"), ("enter", "light")):
            await pit.submit("/theme")
            await pit.see("terminal")
            await pit.type("light")
            assert pit.app.chat.themes.current == "light"
            await pit.press(key)
            await pit.until(lambda: pit.app.chat.themes.current == saved(folders).get("theme", "dark") == expected)  # noqa: B023


async def test_settings_change_in_place_and_say_when_the_project_overrides_them(folders):
    update_json(folders.project_dir / "settings.json", lambda file: file.update(steeringMode="one-at-a-time"))
    async with open_pit(folders, approve=True) as pit:
        await pit.submit("/settings")
        await pit.see("Hide the model's thinking")
        await pit.submit("hideThink")
        assert saved(folders)["hideThinkingBlock"] and not pit.app.chat.transcript.document.is_open("thinking")
        await pit.submit("\x15steering")
        await pit.see("overrides it")


async def test_trusting_a_project_loads_its_commands(folders):
    (folders.project_dir / "prompts").mkdir(parents=True)
    (folders.project_dir / "prompts/audit.md").write_text("Audit [/it].")
    async with open_pit(folders, approve=False) as pit:
        await pit.submit("/trust")
        await pit.see("Always trust it")
        await pit.press("enter")
        await pit.see("is trusted.")
        assert read_json(folders.agent_dir / "trust.json") == {str(folders.cwd): True}
        await pit.type("/aud")
        await pit.see("Audit [/it].")


async def test_help_and_hotkeys_include_what_extensions_add(folders):
    def setup(pi):
        pi.register_command("wave", lambda arguments, ctx: None, "Say hello")
        pi.register_shortcut("f6", lambda ctx: None, "Wave back")

    async with open_pit(folders, setups=[setup], size=(100, 100)) as pit:
        await pit.submit("/help")
        await pit.see("Say hello")
        await pit.press("escape")
        await pit.submit("/hotkeys")
        assert "shift+enter, ctrl+j" in await pit.see("Wave back")


async def test_copy_claims_success_only_when_a_tool_took_the_text(folders, stand_in):
    stand_in("wl-copy", "exit 1")
    async with open_pit(folders, "Run `" + "long " * 40 + "`") as pit:
        await pit.ask("go")
        await pit.submit("/copy")
        assert "Copied" not in await pit.see("No clipboard tool")
        stand_in("xclip", 'cat > "$HOME/clipboard"')
        await pit.press("ctrl+x")
        await pit.see("Copied")
        assert (folders.home / "clipboard").read_text() == pit.app.clipboard == "Run `" + "long " * 40 + "`"


async def test_share_uploads_nothing_before_consent(folders, stand_in):
    stand_in("gh", 'echo "$1 $2 $#" > "$HOME/call"; cp "$3" "$HOME/gist"; echo https://gist.example/1')
    async with open_pit(folders, "The answer.") as pit:
        await pit.ask("go")
        for keys in (["escape"], ["enter"], ["y", "enter"]):
            assert not (folders.home / "call").exists()
            await pit.submit("/share")
            await pit.see("Anyone with the link")
            await pit.press(*keys)
        await pit.see("https://gist.example/1")
        assert (folders.home / "call").read_text() == "gist create 3\n"
        assert "The answer." in (folders.home / "gist").read_text()
