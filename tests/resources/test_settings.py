import json
import re
from pathlib import Path

import pytest

from pi_textual.base.errors import PitError
from pi_textual.base.schema import Schema
from pi_textual.resources.settings import Settings
from pi_textual.resources.settings_table import (
    AUTO_COMPACT,
    AUTO_RETRY,
    DEFAULT_TRUST,
    HTTP_PROXY,
    MODEL_TOKENS,
    RESERVE_TOKENS,
    RESIZE_IMAGES,
    SETTINGS,
    THEME,
)


def test_a_trusted_project_merges_over_the_user(folders, configure):
    configure(theme="light", compaction={"enabled": False, "modelOverrides": {"a/b": {"reserveTokens": 1}}}, x={"y": 1})
    configure(project=True, compaction={"modelOverrides": {"a/b": {"keepRecentTokens": 2}}}, x={"z": 2}, theme="own")
    settings = Settings(folders, trusted=True)
    assert (settings.get(THEME), settings.get(AUTO_COMPACT)) == ("own", False)
    assert settings.get(MODEL_TOKENS) == {"a/b": {"reserveTokens": 1, "keepRecentTokens": 2}}
    assert settings.get(RESERVE_TOKENS) == 16384
    assert settings.merged["x"] == {"y": 1, "z": 2} and not settings.problems
    settings.reload(trusted=False)
    assert (settings.get(THEME), settings.project) == ("light", {})


def test_a_bad_value_is_named_and_falls_back_alone(folders, configure):
    configure(retry={"maxRetries": 7, "baseDelayMs": "soon"}, compaction=False, theme="", locale=None)
    path = configure(project=True, retry={"maxRetries": -1, "enabled": False})
    settings = Settings(folders, trusted=True)
    assert [settings.named(f"retry.{key}") for key in ("maxRetries", "baseDelayMs", "enabled")] == [7, 2000, False]
    assert settings.get(THEME) == "dark"
    compaction, delay, retries = settings.problems
    assert "compaction: " in compaction and "retry.baseDelayMs" in delay and f"{path}: retry.maxRetries" in retries


def test_a_project_cannot_set_the_proxy_or_its_own_trust(folders, configure):
    configure(project=True, httpProxy="http://proxy.invalid", defaultProjectTrust="always")
    settings = Settings(folders, trusted=True)
    assert (settings.get(HTTP_PROXY), settings.get(DEFAULT_TRUST), len(settings.problems)) == (None, "ask", 2)


def test_saving_keeps_unknown_keys_and_outside_edits(folders, configure):
    configure(theme="dark")
    settings = Settings(folders, trusted=False)
    path = configure(theme="dark", other={"é": 1}, retry={"mine": True})
    settings.save(AUTO_RETRY, False)
    settings.save(THEME, None)
    settings.save(RESIZE_IMAGES, None)
    assert json.loads(path.read_text()) == {"other": {"é": 1}, "retry": {"mine": True, "enabled": False}}
    assert settings.get(AUTO_RETRY) is False


@pytest.mark.parametrize(
    "content, cause",
    [(b'{\n"theme": "light" 1}', "line 2"), (b"[]", "object"), (b'{"retry": 1}', "retry"), (b"{\xe9}", "UTF-8")],
)
def test_a_broken_file_is_named_and_never_overwritten(folders, write, content, cause):
    path = write(folders.agent_dir / "settings.json", content)
    settings = Settings(folders, trusted=False)
    [problem] = [*settings.problems, *(lapse.problem for lapse in settings.lapses)]
    assert str(path) in problem and cause in problem
    with pytest.raises(PitError, match=cause):
        settings.save(AUTO_RETRY, False)
    assert path.read_bytes() == content


def test_a_file_saved_on_windows_loads(folders, write):
    write(folders.agent_dir / "settings.json", b'\xef\xbb\xbf{\r\n"theme": "light"\r\n}\r\n\r\n')
    assert Settings(folders, trusted=False).get(THEME) == "light"


def test_an_override_outlives_a_reload_but_not_a_saved_choice(folders):
    settings = Settings(folders, trusted=False)
    settings.override(THEME, "light")
    settings.reload(trusted=True)
    assert (settings.get(THEME), settings.user) == ("light", {})
    settings.save(THEME, "terminal")
    assert settings.get(THEME) == "system"


def test_every_default_fits_its_schema():
    for setting in SETTINGS.values():
        assert setting.default is None or Schema(setting.schema).validate(setting.default) == setting.default


def test_the_manual_gives_every_setting_with_its_default_and_choices():
    manual = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    rows = {key: cells for key, *cells in re.findall(r"^\| `([\w.]+)` \| (.*?) \| (.*?) \| (.*) \|$", manual, re.M)}
    assert rows.keys() == SETTINGS.keys()
    for key, (values, default, description) in rows.items():
        setting = SETTINGS[key]
        assert default == ("none" if setting.default is None else f"`{json.dumps(setting.default)}`")
        assert all(f"`{json.dumps(choice)}`" in values for choice in setting.choices)
        assert description == setting.description + (" (global only)" if setting.global_only else "")
