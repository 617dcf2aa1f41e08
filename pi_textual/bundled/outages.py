"""Outages: in the full-screen app and its subagents, a model service that is down is tried for half an hour."""

from pi_textual.extensions import AutoRetryStart, Context, ExtensionAPI, RetriesSpent
from pi_textual.extensions.helpers import format_duration, one_line

_PATIENCE_SECONDS = 30 * 60
_SHORTEST_WAIT, _LONGEST_WAIT = 1.0, 60.0


class _Outage:
    def __init__(self, pi: ExtensionAPI) -> None:
        self._pi = pi
        self._began = pi.now()

    def note_start(self, event: AutoRetryStart | RetriesSpent, ctx: Context) -> None:
        if event.attempt == 1:
            self._began = self._pi.now()

    async def retries_spent(self, event: RetriesSpent, ctx: Context) -> float | None:
        self.note_start(event, ctx)
        lasted = (self._pi.now() - self._began).total_seconds()
        left, asked = _PATIENCE_SECONDS - lasted, event.retry_after or 0
        if left > asked:
            return min(max(_SHORTEST_WAIT, event.backoff), _LONGEST_WAIT, left)
        why = f"after {int(lasted // 60)} minutes" if left <= 0 else f"when told to wait {format_duration(asked)}"
        await self._pi.warn(f"Gave up retrying {why}: {one_line(event.error_message)}")
        return None


def setup(pi: ExtensionAPI) -> None:
    if pi.ctx.ui.is_attended or (pi.ctx.has_ui and pi.env.get("PIT_PARENT") == "attended"):
        outage = _Outage(pi)
        pi.on("auto_retry_start", outage.note_start)
        pi.on("retries_spent", outage.retries_spent)
