"""Commands about pit itself: settings, themes, trust and help."""

import json
from collections.abc import Awaitable, Collection, Mapping
from typing import Any

from rich.text import Text

from pi_textual.base.errors import PitError
from pi_textual.base.paths import shorten_path
from pi_textual.base.text import one_line
from pi_textual.extensions.registrations import Completion
from pi_textual.resources.settings_table import SETTINGS, THEME, Setting
from pi_textual.tui.frontend import Frontend
from pi_textual.tui.keymap import GROUPS
from pi_textual.widgets.bindings import bindings_of
from pi_textual.widgets.dialogs import Pager
from pi_textual.widgets.picker import Picker, PickerKey
from pi_textual.widgets.rows import fitted, tick
from pi_textual.widgets.sheet import ask

_TRUST_CHOICES = {
    "Always trust it": (True, True),
    "Trust it until pit quits": (True, False),
    "Never trust it": (False, True),
}
_PREFIXES = {
    "@name": "Find a file; an image is attached",
    "!command": "Run it in the shell; the model sees the output",
    "!!command": "The same, without the model",
}


async def search(frontend: Frontend, text: str) -> None:
    frontend.open_search(text)


async def quit_app(frontend: Frontend, _: str) -> None:
    frontend.quit()


async def reload(frontend: Frontend, _: str) -> None:
    await frontend.client.reload()
    frontend.flash("Reloaded")


async def decide_trust(frontend: Frontend, _: str) -> None:
    before = frontend.client.snapshot
    folder = shorten_path(before.folders.cwd, before.folders.home)
    state = "trusted" if before.trusted else "not trusted"
    question = f"{folder} is {state}. Its own settings, skills and extensions can run code as you."
    if not (choice := await frontend.ui.select(question, list(_TRUST_CHOICES))):
        return
    trusted, save = _TRUST_CHOICES[choice]
    frontend.client.decide_trust(trusted, save=save)
    is_pending = trusted != before.trusted
    if is_pending and not frontend.client.snapshot.is_busy:
        await frontend.client.reload()
        is_pending = False
    outcome = f"{folder} is {'trusted' if trusted else 'not trusted'}"
    frontend.ui.notify(f"{outcome} from the next /reload on." if is_pending else f"{outcome}.")


async def choose_theme(frontend: Frontend, name: str) -> None:
    original, names = frontend.themes.current, frontend.themes.names

    def preview(name: str) -> None:
        try:
            frontend.themes.use(name)
        except PitError as error:
            picker.notice = str(error)

    picker = Picker(
        "Theme",
        names,
        row=lambda each, width: Text.assemble(tick(each == original), each),
        start=names.index(original) if original in names else 0,
        on_highlight=preview,
    )
    # Not through the queue of dialogs, in which it would wait for /settings to close.
    picked = None if name else await ask(frontend.app, picker)
    chosen = name or picked
    if frontend.themes.current not in (original, chosen):
        frontend.themes.use(original)
    if chosen:
        frontend.themes.use(chosen)
        frontend.client.settings.save(THEME, chosen)


def theme_names(frontend: Frontend) -> list[Completion]:
    return [Completion(name) for name in frontend.themes.names]


async def edit_settings(frontend: Frontend, _: str) -> None:
    settings = frontend.client.settings

    def draw(setting: Setting[Any], width: int) -> Text:
        value = frontend.themes.current if setting is THEME else settings.get(setting)
        shown = value if isinstance(value, str) else json.dumps(value)
        return Text.assemble(fitted(Text(setting.description), min(50, width - 15)), "  ", (shown, "accent"))

    def change(setting: Setting[Any]) -> Awaitable[None] | None:
        if setting is THEME:
            return choose_theme(frontend, "")
        choices, old = setting.choices, settings.get(setting)
        new = choices[(choices.index(old) + 1) % len(choices)] if old in choices else choices[0]
        frontend.client.save_setting(setting, new)
        if settings.get(setting) != new:
            raise PitError("Saved, but this project's .pi/settings.json overrides it.")
        return None

    picker = Picker(
        "Settings",
        [setting for setting in SETTINGS.values() if setting.common],
        text=lambda setting: f"{setting.description} {setting.key}",
        row=draw,
        verb="change",
        keys=[PickerKey("tui.select.confirm", "", change, on_item=True)],
    )
    await frontend.show(picker)


async def hotkeys(frontend: Frontend, _: str) -> None:
    keys = bindings_of(frontend.app).keys
    sections = {
        title: [
            (", ".join(keys[action.id]), action.description + (f" ({action.command})" if action.command else ""))
            for action in actions
            if keys[action.id]
        ]
        for title, actions in GROUPS.items()
    }
    shortcuts: dict[str, list[str]] = {}
    for shortcut in frontend.client.extensions.shortcuts.values():
        shortcuts.setdefault(shortcut.description or shortcut.owner.name, []).append(shortcut.key)
    theirs = [(", ".join(each), description) for description, each in shortcuts.items()]
    await _page(frontend, "Keys", {"Agent": sections["Agent"], "Extensions": theirs} | sections)


async def show_help(frontend: Frontend, _: str) -> None:
    commands = [(f"/{it.name} {it.hint}".rstrip(), it.description) for it in frontend.client.slash_commands()]
    await _page(frontend, "Help · /hotkeys lists the keys", {"In a prompt": _PREFIXES.items(), "Commands": commands})


async def _page(frontend: Frontend, title: str, sections: Mapping[str, Collection[tuple[str, str]]]) -> None:
    lines: list[Text] = []
    for heading, rows in sections.items():
        if rows:
            lines += [Text(), Text(heading, "bold")]
            lines += [Text.assemble((f"  {one_line(term):<24}  ", "accent"), one_line(text)) for term, text in rows]
    await frontend.show(Pager(title, lines[1:]))
