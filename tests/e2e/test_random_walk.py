"""Random keys, pastes, resizes and commands. `PYTEST_WALKS=100 make test ARGS="-k random_use"` tries many more."""

import os
import random

import pytest
from textual import events
from textual.geometry import Size

from tests.fakes.model_server import Answer
from tests.fakes.tui import open_pit

STEPS = 120
KEYS = (
    "enter enter enter escape escape tab shift+tab up down left right pageup pagedown home end backspace delete space "
    "shift+enter alt+enter alt+up ctrl+a ctrl+e ctrl+k ctrl+u ctrl+w ctrl+y ctrl+l ctrl+o ctrl+p ctrl+r ctrl+s ctrl+t "
    "ctrl+home ctrl+end ctrl+up ctrl+left alt+n alt+s alt+t ctrl+alt+p ctrl+alt+t ctrl+shift+f j k d 1 2 y L"
)
TEXTS = (
    "fix it",
    "[/bold] [@click=app.quit]",
    "日本語 👨‍👩‍👧",
    "@",
    "Re #1: yes",
    "!echo hi",
    "a/b",
    "\x1b[31mred\r\n\t" * 40,
)
COMMANDS = (
    "tree,fork,clone,new,resume,compact,session,name x,model,thinking,theme,settings,hotkeys,help,search it,reload,"
    "pins,pins show,pins hide,unpin all,todos,plan,recap,note,note add later,note send,note new 1,note fork 1,"
    "note edit 1,diff,undo,pr-footer,nope"
)
SIZES = ((80, 24), (140, 45), (100, 10), (30, 50), (12, 4), (2, 2))


def random_answer(chance):
    text = chance.choice(TEXTS)
    calls = [
        ("pin_for_user", {"action": "pin", "text": text, "level": "action", "options": ["Yes", "No"]}),
        ("todo", {"action": "create", "subject": text}),
        ("write", {"path": "file.txt", "content": text}),
        ("bash", {"command": "seq 50; exit 1"}),
    ]
    answers = [Answer(f"# {text}\n\n| a |\n|---|\n| b |\n\n```py\nx", thinking=text), Answer("Busy", status=529)]
    return chance.choice([*answers, Answer("Done."), Answer(calls=chance.sample(calls, 2))])


async def random_step(pit, chance):
    match chance.choices(["key", "type", "paste", "command", "resize", "mouse"], [10, 3, 1, 3, 1, 2])[0]:
        case "key":
            await pit.press(chance.choice(KEYS.split()))
        case "type":
            await pit.type(chance.choice(TEXTS[:-1]) + chance.choice(["", "\r"]))
        case "paste":
            await pit.type(f"\x1b[200~{chance.choice(TEXTS)}\x1b[201~")
        case "command":
            await pit.submit(f"\x15/{chance.choice(COMMANDS.split(','))}")
        case "resize":
            size = Size(*chance.choice(SIZES))
            pit.app.post_message(events.Resize(size, size))
        case "mouse":
            button, at = (
                chance.choice([0, 64, 65]),
                f"{chance.randint(1, pit.app.size.width)};{chance.randint(1, pit.app.size.height)}",
            )
            await pit.type(f"\x1b[<{button};{at}M" + ("" if button else f"\x1b[<0;{at}m"))


@pytest.mark.parametrize("seed", range(int(os.environ.get("PYTEST_WALKS", "2"))))
async def test_random_use_never_crashes_or_hangs_the_app(folders, seed):
    chance, model_chance = random.Random(seed), random.Random(seed)
    async with open_pit(folders, size=(120, 30)) as pit:
        pit.server.fallback = lambda request: random_answer(model_chance)
        faults, notify = [], pit.ui.notify
        pit.ui.notify = lambda text, level="info": (
            " failed in " in str(text) and faults.append(text),
            notify(text, level),
        )
        for _ in range(STEPS):
            await random_step(pit, chance)
            assert (pit.app.failure, faults) == (None, [])

        pit.server.fallback = "Still here."
        pit.app.post_message(events.Resize(Size(120, 30), Size(120, 30)))
        while len(pit.app.screen_stack) > 1 or pit.client.snapshot.is_busy:
            await pit.press("escape")
        await pit.client.submit("one more")
        await pit.until(lambda: any("one more" in each.conversation for each in pit.server.requests))
        assert pit.app.is_running
