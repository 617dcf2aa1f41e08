"""The rules of docs/architecture.md that import-linter cannot state."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import grimp
import pytest

ROOT = Path(__file__).parent.parent
SOURCES = {
    str(path.relative_to(ROOT)): path.read_text()
    for folder in ("pi_textual", "widgets")
    for path in (ROOT / folder).rglob("*.py")
    if "pi_textual/widgets" not in str(path)
}


def test_no_file_imports_itself_by_way_of_others():
    graph = grimp.build_graph("pi_textual", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) > 300


@pytest.mark.parametrize(
    "pattern, allowed",
    [
        (r"textual\._|\b_?app\._[a-z]|\bwidget\._[a-z]|super\(\)\._(register|handle)", "pi_textual/tui/internals/"),
        (r'mode (==|!=|in|not in) \(?"(tui|rpc|acp)"', ("pi_textual/cli.py", "pi_textual/arguments.py")),
        (
            r"os\.environ(\.(setdefault|update|pop)|\[.*\] =)",
            (
                "pi_textual/cli.py",
                "pi_textual/arguments.py",
                "pi_textual/tui/process.py",
                "pi_textual/runtime/workspace.py",
            ),
        ),
    ],
    ids=["Textual's privates", "the mode's name", "the process's environment"],
)
def test_some_things_are_used_in_one_place(pattern, allowed):
    users = [name for name, text in SOURCES.items() if re.search(pattern, text)]
    assert users and [name for name in users if not name.startswith(allowed)] == []


def test_pits_own_code_names_channels_and_settings_so_that_mypy_checks_them():
    by_text = [
        f"{name}:{node.lineno}"
        for name, text in SOURCES.items()
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Constant | ast.JoinedStr)
        if re.search(r"(events\.(on|emit)|\bask|\bsetting|settings\.named)$", ast.unparse(node.func))
    ]
    assert by_text == []


def test_the_app_is_imported_without_textuals_unused_widgets_and_extensions_still_get_them():
    script = """
import sys
from pi_textual.tui.process import prepare_process

prepare_process()
assert "textual.app" in sys.modules and "textual.widgets._select" not in sys.modules
from textual.types import NoSelection
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr == ""
