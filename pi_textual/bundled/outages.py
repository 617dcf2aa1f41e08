"""Outages: the full-screen app and its subagents try a service for half an hour, and wait out a limit that ends."""

from pi_textual.extensions import AutoRetryStart, Context, ExtensionAPI, RetriesSpent
from pi_textual.extensions.helpers import format_duration, one_line

_PATIENCE_SECONDS = 30 * 60
_SHORTEST_WAIT, _LONGEST_WAIT = 1.0, 60.0
# A stated wait of at least this long is the end of a limit, and uses up no patience.
_SHORTEST_RESET, _LONGEST_RESET = 5 * 60, 24 * 3600


def setup(pi: ExtensionAPI) -> None:
    if not (pi.ctx.ui.has_screen or (pi.parent and pi.parent.has_screen)):
        return
    began, excused = pi.now(), 0.0

    @pi.on("auto_retry_start")
    def note_wait(event: AutoRetryStart, ctx: Context) -> None:
        nonlocal began, excused
        if event.attempt == 1:
            began, excused = pi.now(), 0
        if event.delay_ms >= 1000 * _SHORTEST_RESET:
            excused += event.delay_ms / 1000

    @pi.on("retries_spent")
    async def wait_longer(event: RetriesSpent, ctx: Context) -> float | None:
        is_first, asked = event.attempt == 1, event.retry_after or 0
        lasted = 0 if is_first else (pi.now() - began).total_seconds()
        if asked >= _SHORTEST_RESET and lasted + asked <= _LONGEST_RESET:
            return asked
        left = _PATIENCE_SECONDS - max(0, lasted - excused)
        if asked < _SHORTEST_RESET and left > asked:
            return min(max(_SHORTEST_WAIT, event.backoff), _LONGEST_WAIT, left)
        why = f"after {int(lasted // 60)} minutes" if left <= 0 else f"when told to wait {format_duration(asked)}"
        await pi.warn(f"Gave up retrying {why}: {one_line(event.error_message)}")
        return None
