"""After a compaction the user still sees the pins, so the model is told of them again, in a hidden message."""

from pi_textual.bundled.pins import text
from pi_textual.bundled.pins.board import Board
from pi_textual.extensions import Context, Event, ExtensionAPI, Prepare, custom_message

_REMINDER = "pi-sticky.reminder"


def remind_after_compaction(pi: ExtensionAPI, board: Board) -> None:
    """A run that goes on is told at once. Otherwise the next one is, with the pins as they are by then."""
    request_follows = False

    def expect_request(expected: bool) -> None:
        nonlocal request_follows
        request_follows = expected

    def reminder() -> str:
        return text.reminder(board.value, board.config.max_pins, pi.now())

    def is_owed() -> bool:
        return bool(board.value.pins) and pi.ctx.session.was_compacted_since(_REMINDER)

    @pi.on("agent_start")
    def remind_continued_run(event: Event, ctx: Context) -> None:
        """A run that was compacted as it ended may yet go on, for a job's report or a failed check."""
        if not request_follows and is_owed():
            pi.send_message(_REMINDER, reminder())
        expect_request(True)

    pi.on("agent_end", lambda event, ctx: expect_request(event.will_retry))

    @pi.on("session_compact")
    def remind_now(event: Event, ctx: Context) -> None:
        if board.value.pins and request_follows:
            pi.send_message(_REMINDER, reminder())

    @pi.on("before_agent_start")
    def remind_next_run(event: Event, ctx: Context) -> Prepare | None:
        return Prepare(custom_message(_REMINDER, reminder(), display=False)) if is_owed() else None
