"""Pi's themes as Textual themes."""

from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from rich.color import Color
from textual.app import App

from pi_textual.base.errors import PitError
from pi_textual.resources.settings import Settings
from pi_textual.resources.settings_table import THEME
from pi_textual.resources.themes import BUILTIN_THEMES, ThemeFile, builtin_theme, choose_theme_name, load_themes
from pi_textual.tui.internals.guard import GuardedApp
from pi_textual.widgets.diff.styles import diff_styles
from pi_textual.widgets.palette import Palette, PaletteTheme

_ANSI_NAMES = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
_SERIALS = count()
_CSS_ROLES = {
    **{role: role for role in ("accent", "success", "warning", "error")},
    "primary": "accent",
    "secondary": "muted",
    "foreground": "text",
}
# For Textual's own widgets, which extensions may use.
_WIDGET_ROLES = {
    "text": "text",
    "button-foreground": "text",
    "border": "borderAccent",
    "border-blurred": "border",
    "block-cursor-foreground": "text",
    "block-cursor-background": "selectedBg",
    "input-cursor-foreground": "text",
    "scrollbar": "muted",
}


class ThemedApp(GuardedApp, inherit_bindings=False):
    ENABLE_COMMAND_PALETTE = False
    CSS = "App, App:ansi { background: $background; color: $foreground; }"
    # Textual leaves these to the terminal's colours, which need not suit the theme. Extensions may use them.
    DEFAULT_CSS = """
    App ModalScreen:ansi { color: $foreground; }
    App Screen Input:ansi, App Screen TextArea:ansi { background: $background; color: $foreground; }
    """
    SCOPED_CSS = False


class Themes:
    """The themes there are, and the one in use. Until the resources are loaded, only the built-in ones are known."""

    def __init__(self, app: App[Any], settings: Settings, env: Mapping[str, str]) -> None:
        self._app, self._settings, self._env = app, settings, env
        self._loaded: dict[str, ThemeFile] = {}
        self._shown: ThemeFile | None = None
        self.use(self._wanted if self._wanted in BUILTIN_THEMES else BUILTIN_THEMES[0])

    @property
    def names(self) -> list[str]:
        return list(self._loaded or BUILTIN_THEMES)

    @property
    def current(self) -> str:
        return self._shown.name if self._shown else ""

    def reload(self, files: Sequence[Path]) -> list[str]:
        """Go by the settings again. Gives what was wrong."""
        self._loaded, problems = load_themes(files) if files else ({}, [])
        try:
            self.use(self._wanted)
        except PitError as error:
            problems.append(str(error))
        return problems

    def use(self, name: str) -> None:
        """Switch at once, saving nothing. Raises PitError for a theme that is unknown or broken."""
        name = choose_theme_name(name, self._env)
        if (theme := self._loaded.get(name) or builtin_theme(name)) is None:
            raise PitError(f'There is no theme "{name}". The themes are: {", ".join(self.names)}.')
        if theme != self._shown:
            made = palette_theme(theme, colorless=bool(self._env.get("NO_COLOR")))
            self._shown = theme
            self._app.register_theme(made)
            self._app.theme = made.name

    @property
    def _wanted(self) -> str:
        return choose_theme_name(self._settings.get(THEME), self._env)


def palette_theme(theme: ThemeFile, colorless: bool = False) -> PaletteTheme:
    """Without colour, attributes and glyphs carry the meaning, and the terminal's background shows."""
    colors = dict.fromkeys(theme.colors, "default") if colorless else theme.colors
    page = _css("default" if colorless else theme.background or "default")
    css = {name: _css(colors[role]) for name, role in _CSS_ROLES.items()}
    return PaletteTheme(
        # Textual makes a CSS class of the name, and redraws only when it changes.
        name=f"pit-{next(_SERIALS)}",
        **css,  # type: ignore[arg-type]
        background=page,
        surface=page,
        panel=page,
        dark=theme.dark,
        ansi=True,
        variables={
            "ansi-background": page,
            "ansi-foreground": css["foreground"],
            "surface": page,
            **{name: _css(colors[role]) for name, role in _WIDGET_ROLES.items()},
        },
        palette=Palette({**colors, **diff_styles(colors)}),
    )


def _css(color: str) -> str:
    parsed = Color.parse(color)
    if parsed.is_default:
        return "ansi_default"
    if parsed.number is not None and parsed.number < 2 * len(_ANSI_NAMES):
        is_bright, number = divmod(parsed.number, len(_ANSI_NAMES))
        return ("ansi_bright_" if is_bright else "ansi_") + _ANSI_NAMES[number]
    return parsed.get_truecolor().hex
