import json
from importlib.resources import files

import pytest

from pi_textual.resources.themes import builtin_theme, choose_theme_name, load_themes


@pytest.fixture
def theme_file(folders, write):
    """The light theme under another name, with changes."""

    def theme_file(colors=(), variables=(), **fields):
        document = json.loads(files("pi_textual.themes").joinpath("light.json").read_text()) | {"name": "mine"}
        document["colors"].update(colors)
        document["vars"].update(variables)
        document["colors"] = {role: color for role, color in document["colors"].items() if color is not None}
        return write(folders.cwd / "mine.json", document | fields)

    return theme_file


def contrast(*colors):
    def luminance(color):
        channels = [each / 255 for each in bytes.fromhex(color[1:])]
        linear = [each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    return max(map(luminance, colors)) / min(map(luminance, colors))


@pytest.mark.parametrize("name", ["dark", "light"])
def test_built_in_text_is_readable_on_the_page_and_on_every_panel(name):
    theme = builtin_theme(name)
    panels = [color for role, color in theme.colors.items() if role.endswith("Bg") and role != "searchMatchBg"]
    for role, color in theme.colors.items():
        if not role.endswith(("Bg", "Border", "Hr", "Off")) and not role.startswith(("border", "scrollbar")):
            assert contrast(color, theme.background) >= 4.5, role
            assert min(contrast(color, panel) for panel in panels) >= 3.5, role


def test_the_terminal_theme_has_every_role_and_no_colour_of_its_own():
    theme = builtin_theme("terminal")
    assert theme.background is None and theme.colors.keys() == builtin_theme("dark").colors.keys()
    assert set(theme.colors.values()) <= {"default", *(f"color({index})" for index in range(16))}
    assert builtin_theme("../dark") is None


@pytest.mark.parametrize(
    "written, color",
    [
        ("#0AF", "#00aaff"),
        (39, "color(39)"),
        ("", "default"),
        ("chained", "#123456"),
        ("oklch(62.8% 0.2577 29.23)", "#ff0000"),
        ("oklch(0.9 0.25 99deg)", "#fdde00"),
        ("okhsl(29.23 100% 56.81%)", "#ff0000"),
        ("okhsl(0 0% 50%)", "#777777"),
        ("okhsl(120 50% 100%)", "#ffffff"),
    ],
)
def test_every_way_to_write_a_colour(theme_file, written, color):
    themes, problems = load_themes([theme_file({"accent": written}, {"chained": "last", "last": "#123456"})])
    assert (problems, themes["mine"].colors["accent"]) == ([], color)


def test_optional_roles_and_the_appearance_are_derived(theme_file):
    theme = load_themes([theme_file({"thinkingMax": None}, appearance=None, export=None)])[0]["mine"]
    assert (theme.colors["thinkingMax"], theme.dark, theme.background) == (theme.colors["thinkingXhigh"], False, None)


@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"colors": {"accent": "nope"}}, 'colors.accent: "nope"'),
        ({"colors": {"accent": 256}}, "colors.accent: 256"),
        ({"colors": {"accent": "okhsl(1 200% 5%)"}}, "colors.accent"),
        ({"colors": {"mdLink": None}}, "missing mdLink"),
        ({"variables": {"blue": "teal", "teal": "blue"}}, "refers back"),
        ({"name": "a/b"}, "name"),
        ({"vars": []}, "vars"),
    ],
)
def test_a_broken_theme_is_named_with_its_key(theme_file, changes, cause):
    path = theme_file(**changes)
    themes, [problem] = load_themes([path])
    assert list(themes) == ["dark", "light", "terminal"] and str(path) in problem and cause in problem


def test_the_first_file_of_a_name_wins(folders, theme_file):
    first = theme_file({"accent": 1}, name="dark").rename(folders.cwd / "first.json")
    themes, [problem] = load_themes([first, theme_file(name="dark")])
    assert themes["dark"].colors["accent"] == "color(1)" and "taken by" in problem


@pytest.mark.parametrize(
    "setting, colors, name",
    [("system", "", "terminal"), ("a/b", "0;15", "a"), ("a/b", "15;default;0", "b"), ("a/system", "", "terminal")],
)
def test_the_setting_chooses_a_theme(setting, colors, name):
    assert choose_theme_name(setting, {"COLORFGBG": colors}) == name
