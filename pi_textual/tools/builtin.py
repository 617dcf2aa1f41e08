"""The tools that pit comes with."""

from pi_textual.agent.tool import Tool
from pi_textual.tools.bash import bash_tool
from pi_textual.tools.edit import edit_tool
from pi_textual.tools.grep import grep_tool
from pi_textual.tools.listing import find_tool, ls_tool
from pi_textual.tools.machine import Machine
from pi_textual.tools.read import read_tool
from pi_textual.tools.seen import SeenFiles
from pi_textual.tools.write import write_tool


def builtin_tools(machine: Machine, seen: SeenFiles, resize_images: bool = True) -> list[Tool]:
    changing = [edit_tool(machine, seen), write_tool(machine, seen)]
    searching = [grep_tool(machine), find_tool(machine), ls_tool(machine)]
    return [read_tool(machine, seen, resize_images), bash_tool(machine), *changing, *searching]
