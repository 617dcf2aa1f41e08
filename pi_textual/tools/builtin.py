"""The tools that pit comes with."""

from pi_textual.agent.tool import Tool
from pi_textual.base.paths import Places
from pi_textual.tools.bash import bash_tool
from pi_textual.tools.edit import edit_tool
from pi_textual.tools.grep import grep_tool
from pi_textual.tools.listing import find_tool, ls_tool
from pi_textual.tools.read import read_tool
from pi_textual.tools.seen import SeenFiles
from pi_textual.tools.shell import Shell
from pi_textual.tools.write import write_tool


def builtin_tools(places: Places, shell: Shell, seen: SeenFiles, resize_images: bool = True) -> list[Tool]:
    """Relative paths start at each call's folder, and `~` at the home of `places`."""
    home, secrets = places.home, shell.secrets
    return [
        read_tool(home, resize_images, secrets, seen),
        bash_tool(shell),
        edit_tool(places, secrets, seen),
        write_tool(places, secrets, seen),
        grep_tool(home, secrets),
        find_tool(home),
        ls_tool(home),
    ]
