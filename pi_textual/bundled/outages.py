"""Outages: in the full-screen app and its subagents, a model service that is down is tried for half an hour."""

from pi_textual.extensions import AutoRetryStart, Context, ExtensionAPI, RetriesSpent
from pi_textual.extensions.helpers import format_duration, one_line

_PATIENCE_SECONDS = 30 * 60
_SHORTEST_WAIT, _LONGEST_WAIT = 1.0, 60.0


def setup(pi: ExtensionAPI) -> None:
    if not (pi.ctx.ui.is_attended or (pi.ctx.has_ui and pi.env.get("PIT_PARENT") == "attended")):
        return
    began = pi.now()

    @pi.on("auto_retry_start")
    def note_start(event: AutoRetryStart | RetriesSpent, ctx: Context) -> None:
        nonlocal began
        if event.attempt == 1:
            began = pi.now()

    @pi.on("retries_spent")
    async def wait_longer(event: RetriesSpent, ctx: Context) -> float | None:
        note_start(event, ctx)
        lasted = (pi.now() - began).total_seconds()
        left, asked = _PATIENCE_SECONDS - lasted, event.retry_after or 0
        if left > asked:
            return min(max(_SHORTEST_WAIT, event.backoff), _LONGEST_WAIT, left)
        why = f"after {int(lasted // 60)} minutes" if left <= 0 else f"when told to wait {format_duration(asked)}"
        await pi.warn(f"Gave up retrying {why}: {one_line(event.error_message)}")
        return None
