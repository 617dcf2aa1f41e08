import asyncio

import pytest
from textual import events

from pi_textual.resources.flags import ResourceFlags
from tests.fakes.model_server import Answer, ModelServer
from tests.fakes.terminal import Terminal
from tests.fakes.tui import matches_snapshot, open_pit

ALONE = ResourceFlags(no_extensions=True, extensions=("builtin:pins", "builtin:notes"))
WIDE = (120, 30)
FOCUS, TOGGLE = "ctrl+alt+p", "ctrl+alt+t"
QUESTION = {"text": "Which provider?", "level": "action", "options": ["Keep A", "Keep B"]}
BOARD = [
    {"text": "Deploy is blocked on the flaky migration", "level": "warning", "options": ["Roll back", "Wait"]},
    QUESTION,
    {"text": "Move the basket to the new tax tables", "group": "Now", "compact": True},
    {"text": "Backups run nightly"},
]


def pinning(*pins, **options):
    return Answer(calls=[("pin_for_user", {"action": "pin", **each}) for each in pins], **options)


def surface(pit):
    panel = [line for line in pit.lines if line.endswith(("│", "▲", "▼"))]
    drawn = {"rail": "Pinned for you" in pit.screen, "peek": len(panel) == 1, "frame": len(panel) > 1}
    return "+".join(name for name, is_drawn in drawn.items() if is_drawn)


async def comes_to(pit, wanted):
    await pit.until(lambda: surface(pit) == wanted)


async def test_a_pin_that_arrives_leaves_the_keyboard_and_the_transcript_alone(folders):
    async with open_pit(folders, pinning(QUESTION, hold_after=1), size=WIDE) as pit:
        await pit.submit("go")
        await pit.type("typing-")
        region = pit.app.chat.transcript.region
        pit.server.release()
        await comes_to(pit, "frame")
        await pit.idle()
        await pit.type("dj1")
        await pit.pilot.click(offset=(100, 1))
        await pit.type("!")
        assert (pit.ui.editor_text, pit.app.chat.transcript.region) == ("typing-dj1!", region)
        await pit.click("2 Keep B")
        assert pit.ui.editor_text == "Re #1: Keep B typing-dj1!" and len(pit.server.requests) == 2
        await comes_to(pit, "peek")


async def test_steering_leaves_the_frame_up_unless_it_is_a_reply(folders):
    async with open_pit(folders, pinning(QUESTION), Answer("still working", hold_after=1), size=WIDE) as pit:
        await pit.submit("go")
        await comes_to(pit, "frame")
        await pit.submit("mind the tests")
        await pit.see("steering: mind the tests")
        assert surface(pit) == "frame"
        await pit.submit("Re #1: Keep A")
        await comes_to(pit, "peek")
        pit.server.release()


async def test_answering_and_dismissing_from_the_keyboard(folders):
    async with open_pit(folders, pinning(*BOARD), size=WIDE) as pit:
        await pit.ask("go")
        await pit.submit("/pins focus")
        await pit.see("› Deploy")
        await pit.press("down", "0", "3", "x")
        pit.app.post_message(events.AppBlur())
        pit.app.post_message(events.AppFocus())
        await pit.pilot.pause()
        await pit.press("2")
        assert pit.ui.editor_text == "Re #2: Keep B "
        await pit.ask("please")
        assert pit.server.requests[-1].texts("user")[-1].endswith("`Which provider?`\n\nKeep B please")
        await pit.press(FOCUS)
        await pit.see("↩ Which provider?")
        await pit.press("d", "d", "d", "d")
        await comes_to(pit, "")
        await pit.press("d")
        assert pit.ui.editor_text == "d"


async def test_keys_of_ones_own(folders):
    env = {"PI_STICKY_FOCUS_KEY": "ctrl+shift+f", "PI_STICKY_TOGGLE_KEY": "alt+j"}
    async with open_pit(folders, pinning(QUESTION), size=WIDE, env=env) as pit:
        await pit.ask("go")
        await pit.see("ctrl+shift+f to reply")
        await pit.press("ctrl+shift+f")
        await pit.see("› Which provider?")
        await pit.press("alt+j")
        await comes_to(pit, "rail")


def test_what_is_typed_right_behind_a_digit_reaches_the_editor(folders):
    with ModelServer() as server:
        server.install(folders).say(pinning(QUESTION))
        with Terminal(folders, "go", size=WIDE) as terminal:
            terminal.see("to reply")
            terminal.send("\x1b\x102indeed")
            assert "Re #1: Keep B indeed" in terminal.see("indeed")


async def test_one_surface_draws_the_pins_and_the_choice_is_kept(folders):
    async with open_pit(folders, pinning(*BOARD[2:]), "ok", pinning(QUESTION), size=WIDE) as pit:
        await pit.press(FOCUS)
        await pit.see("Nothing is pinned.")
        await pit.ask("go")
        await comes_to(pit, "peek")
        for key, wanted in [(TOGGLE, "rail"), (FOCUS, "frame"), ("escape", "rail")]:
            await pit.press(key)
            await comes_to(pit, wanted)
        await pit.ask("ask me")
        await comes_to(pit, "frame")
        await pit.ask("seen")
        await comes_to(pit, "peek")
        await pit.submit("/reload")
        await comes_to(pit, "rail")
        await pit.submit("/pins show")
        await pit.press(FOCUS)
        await pit.pilot.resize_terminal(99, 30)
        await comes_to(pit, "rail")
        await pit.submit("/pins show")
        await pit.see("The pins panel needs at least 100 columns; use /pins.")
        await pit.press("d")
        assert pit.ui.editor_text == "d"
        await pit.pilot.resize_terminal(100, 30)
        await comes_to(pit, "peek")


@pytest.mark.parametrize("columns", [30, 80, 99])
async def test_on_a_narrow_screen_a_pin_is_read_whole_and_answered_in_a_sheet(folders, columns):
    question = {**QUESTION, "text": "Shall I " + "really " * 50 + "go-on?"}
    async with open_pit(folders, pinning(question, BOARD[3]), size=(columns, 24)) as pit:
        await pit.ask("go")
        await comes_to(pit, "rail")
        await pit.press(FOCUS)
        await comes_to(pit, "frame")
        await pit.press("pagedown", "pagedown", "pagedown")
        await pit.until(lambda: all(words in "".join(pit.lines[pit.row("╭") :]) for words in ("go-on?", "2 Keep B")))
        await pit.press("escape")
        await comes_to(pit, "rail")
        await pit.type("x")
        await pit.press(FOCUS, *["pagedown"] * 3, "j", "d", "2")
        assert pit.ui.editor_text == "Re #1: Keep B x"
        await pit.see("Pinned for you (1)")
        await pit.press(FOCUS, "d")
        await comes_to(pit, "")
        await pit.type("d")
        assert pit.ui.editor_text == "Re #1: Keep B xd"


async def test_the_sheet_keeps_the_keyboard_when_the_screen_grows(folders):
    async with open_pit(folders, pinning(QUESTION)) as pit:
        await pit.ask("go")
        await pit.press(FOCUS)
        await pit.pilot.resize_terminal(*WIDE)
        await pit.click("1 Keep A")
        assert pit.ui.editor_text == "Re #1: Keep A "
        await comes_to(pit, "peek")


async def test_a_short_screen_scrolls_the_frame_and_shortens_the_rail(folders):
    async with open_pit(folders, pinning(*BOARD), size=(120, 14)) as pit:
        await pit.ask("go")
        await comes_to(pit, "frame")
        assert pit.row("to reply") == 6
        for _ in range(9):
            await pit.pilot._post_mouse_events([events.MouseScrollDown], offset=(100, 2))
        await pit.see("• Backups run nightly")
        await pit.press(TOGGLE)
        await pit.see("+3 more · /pins")


async def test_beside_a_long_todo_list_the_rail_keeps_its_open_pins_and_notes_expand(folders):
    tasks = Answer(calls=[("todo", {"action": "create", "subject": f"task {n}"}) for n in range(9)])
    async with open_pit(folders, pinning(*BOARD), tasks, size=(80, 24)) as pit:
        await pit.ask("go")
        await pit.client.submit("/note add first\nsecond")
        await pit.see("Notes (1)")
        assert "? #2 now  Which provider?" in await pit.see("+2 more · /pins")
        await pit.press("alt+n")
        await pit.see("alt+n to fold")


async def test_answers_to_several_pins_go_in_one_message(folders):
    async with open_pit(folders, pinning(*BOARD), size=WIDE) as pit:
        await pit.ask("go")
        await pit.press(FOCUS, "2", FOCUS, "j", "1", FOCUS)
        await pit.type("\x1b[200~as Re #1: said\x1b[201~")
        assert pit.ui.editor_text == "Re #1: Wait\nRe #2: Keep A as Re #1: said"
        await pit.ask("")
        assert pit.server.last.texts("user")[-1].split("\n\n") == [
            "Replying to pin #1 (warning): `Deploy is blocked on the flaky migration`",
            "Wait",
            "Replying to pin #2 (action): `Which provider?`",
            "Keep A as Re #1: said",
        ]
        await pit.submit("/pins")
        assert "→ Keep A as" in await pit.see("→ Wait (replied")


async def test_the_editor_outlasts_the_panels_on_a_tiny_screen(folders):
    task = Answer(calls=[("todo", {"action": "create", "subject": "task"})])
    async with open_pit(folders, pinning(QUESTION), task, size=(20, 6)) as pit:
        await pit.ask("go")
        await pit.client.submit("/note add first")
        await pit.type("typed")
        await pit.see("typed")


async def test_a_question_that_opens_over_the_focused_frame_starts_on_no(folders):
    async with open_pit(folders, pinning(QUESTION), size=WIDE) as pit:
        await pit.ask("go")
        await pit.press(FOCUS)
        await pit.see("jk move")
        answer = asyncio.create_task(pit.ui.confirm("Approve?"))
        await pit.until(lambda: "Approve?" in pit.screen and "jk move" not in pit.screen)
        await pit.press("enter")
        assert await answer is False
        await pit.type("dd")
        assert pit.ui.editor_text == "dd" and "Which provider?" in pit.screen


async def test_parking_expanding_and_sending_a_note(folders):
    async with open_pit(folders) as pit:
        await pit.type("first\nsecond")
        await pit.press("ctrl+s")
        assert "second" not in await pit.see("Notes (1) · #1 first · alt+n")
        await pit.client.submit("/note add " + "long " * 200)
        await pit.click("Notes (")
        assert "second" in await pit.see("more lines")
        await pit.press("alt+s")
        await pit.see("Send a note")
        await pit.press("enter")
        await pit.see("Notes (1)")
        await pit.idle()
        assert pit.server.requests[-1].texts("user") == ["first\nsecond"]


@pytest.mark.parametrize("theme", ["dark", "light"])
@pytest.mark.parametrize(
    "size, keys",
    [(WIDE, []), (WIDE, [FOCUS, "j", "j"]), ((80, 30), ["alt+n"])],
    ids=["peek", "frame", "rail"],
)
def test_each_surface(snap_compare, folders, size, keys, theme):
    async def scene(pit):
        await pit.ask("ship the release")
        pit.clock.advance(240)
        await pit.ask("Re #2: Keep A")
        await pit.client.submit("/note add update the changelog\nand tag it")
        await pit.see("Notes (1)")
        await pit.press(*keys)

    settings = {"theme": theme, "quietStartup": True}
    assert matches_snapshot(
        snap_compare, folders, scene, pinning(*BOARD), size=size, settings=settings, resources=ALONE
    )


async def test_many_open_pins_leave_the_notes_room_to_expand(folders):
    pins = pinning(*({"text": f"question {number}", "level": "action"} for number in range(5)))
    task = Answer(calls=[("todo", {"action": "create", "subject": "task"})])
    async with open_pit(folders, pins, task, size=(80, 24)) as pit:
        await pit.ask("go")
        await pit.client.submit("/note add first")
        await pit.see("Notes (1)")
        await pit.press("alt+n")
        assert "question 4" in await pit.see("alt+n to fold")


async def test_up_and_down_go_through_a_tall_pin_before_they_leave_it(folders):
    tall = {**QUESTION, "text": " ".join(f"w{number}" for number in range(68))}
    async with open_pit(folders, pinning(tall, BOARD[3]), size=(100, 24)) as pit:

        async def press_until(key, text):
            for _ in range(20):
                if text in pit.screen:
                    return
                await pit.press(key)
            pytest.fail(f"{key} never shows {text}:\n{pit.screen}")

        await pit.ask("go")
        await pit.press(FOCUS)
        assert "2 Keep B" not in await pit.see("› w0")
        await press_until("down", "2 Keep B")
        await pit.press("2")
        assert pit.ui.editor_text.startswith("Re #1: Keep B")
        await pit.press(FOCUS, "down", "up")
        await pit.see("› w0")
        await press_until("down", "› Backups")
