import json
import re
from pathlib import Path

from pi_textual.base.keys import normalize_key
from pi_textual.tui.commands import COMMANDS
from pi_textual.tui.internals.key_parser import KeyParser
from pi_textual.tui.keymap import ACTIONS, load_keymap, taken_keys
from pi_textual.tui.older_actions import OLDER_NAMES
from pi_textual.widgets.bindings import key_name

MANUAL = (Path(__file__).parents[2] / "docs/using.md").read_text(encoding="utf-8")


def load(folders, text):
    path = folders.agent_dir / "keybindings.json"
    path.write_bytes(text.encode())
    return load_keymap(path)


def test_a_chosen_key_replaces_the_default_and_wins_a_clash(folders):
    chosen = {"$schema": "x", "app.of.pi": 5, "tui.editor.historyPrevious": "Ctrl+P", "app.exit": []}
    bindings, problems = load(folders, "\ufeff" + json.dumps(chosen, indent=1).replace("\n", "\r\n"))
    assert not problems and bindings.keys["app.exit"] == []
    assert bindings.actions("ctrl+p")[:2] == ["tui.editor.historyPrevious", "app.model.cycleForward"]


def test_a_bad_entry_is_named_and_costs_nothing_else(folders):
    bindings, problems = load(folders, json.dumps({"app.clear": "control-c", "app.suspend": [7, "f5"]}))
    assert (bindings.keys["app.clear"], bindings.keys["app.suspend"]) == (["ctrl+c"], ["f5"])
    assert 'app.clear: "control-c"' in problems[0] and "app.suspend: 7" in problems[1]


def test_a_broken_file_leaves_the_defaults(folders):
    bindings, [problem] = load(folders, '{\n"app.clear": }')
    assert "line 2" in problem and bindings.keys["app.clear"] == ["ctrl+c"]


def test_every_action_can_be_reached_from_a_plain_terminal():
    sequences = [prefix + chr(code) for prefix in ("", "\x1b") for code in range(128)]
    sequences += [f"\x1b[1;{held}{key}" for held in range(1, 9) for key in "ABCDHF"]
    sequences += [f"\x1b[{key};{held}~" for held in range(1, 9) for key in "356"] + ["\x1b[Z"]
    parser = KeyParser()
    plain = {key_name(key) for each in sequences for key in parser.feed(each.encode()) + parser.flush()}
    for action in ACTIONS.values():
        keys = action.defaults.split()
        assert keys == [normalize_key(key) for key in keys]
        assert not keys or plain & set(keys), action.id


def test_the_keys_of_the_built_in_extensions_are_free(folders):
    theirs = "ctrl+s alt+s alt+n alt+t ctrl+enter ctrl+alt+enter ctrl+alt+p ctrl+alt+t ctrl+shift+t"
    assert not set(theirs.split()) & set(taken_keys(load(folders, "")[0]))


def test_the_manual_lists_every_key_and_command():
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in MANUAL.splitlines() if line.startswith("|")]
    keys = {
        row[2].strip("`"): (re.findall("`(.+?)`", row[0]), row[1]) for row in rows if row[-1][:5] in ("`app.", "`tui.")
    }
    assert keys == {each.id: (each.defaults.split(), each.description) for each in ACTIONS.values()}
    commands = {row[0].strip("`"): row[1] for row in rows if re.match(r"`/\w", row[0])}
    assert commands == {f"/{each.name} {each.hint}".strip(): each.description for each in COMMANDS}


def test_an_older_name_holds_unless_todays_is_there_too(folders):
    entries = {"app.clear": "f2", "clear": "f3", "exit": "f4", "app.exit": [], "selectUp": ["k", 3], "undo": []}
    bindings, [problem] = load(folders, json.dumps(entries))
    keys = [bindings.keys[each] for each in ("app.clear", "app.exit", "tui.select.up", "tui.editor.undo")]
    assert keys == [["f2"], [], ["k"], []] and "selectUp: 3" in problem
    assert set(OLDER_NAMES.values()) <= set(ACTIONS)
