"""Colours for a terminal that has fewer than the one for which the app started to draw."""

import re
from collections.abc import Mapping
from functools import lru_cache
from io import StringIO

from rich.color import Color, ColorSystem
from rich.console import Console
from textual import constants

_STYLE = re.compile(r"\x1b\[([\d;]+)m")


def colors_of(env: Mapping[str, str]) -> ColorSystem:
    """As Textual would decide at start-up."""
    wanted = constants.COLOR_SYSTEM
    console = Console(color_system=wanted, file=StringIO(), force_terminal=True, _environ=env)  # type: ignore[arg-type]
    return console._color_system or ColorSystem.TRUECOLOR


def with_fewer_colors(output: str, system: ColorSystem) -> str:
    """Rich and Textual keep the sequences of each style and line for good, so they are rewritten on their way out."""
    return _STYLE.sub(lambda found: _style(found[1], system), output)


@lru_cache(maxsize=1024)
def _style(parameters: str, system: ColorSystem) -> str:
    codes: list[str] = []
    rest = parameters.split(";")
    while rest:
        match rest:
            case ["38" | "48" as layer, "2", red, green, blue, *rest]:
                color = Color.from_rgb(int(red), int(green), int(blue))
            case ["38" | "48" as layer, "5", number, *rest]:
                color = Color.from_ansi(int(number))
            case _:
                codes.append(rest.pop(0))
                continue
        codes += color.downgrade(system).get_ansi_codes(foreground=layer == "38")
    return f"\x1b[{';'.join(codes)}m"
