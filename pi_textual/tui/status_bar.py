"""Keeps the footer, the rule above the editor and the queue in step with the runtime."""

from collections.abc import Callable, Iterator

from rich.text import Text

from pi_textual.agent import events
from pi_textual.base.paths import shorten_path
from pi_textual.base.text import one_line
from pi_textual.base.units import format_cost, format_tokens
from pi_textual.extensions.jobs import JobChange
from pi_textual.runtime.client import Client
from pi_textual.widgets.footer import Fact, Footer
from pi_textual.widgets.status import Queued, Retry, StatusRule

# From the first to be dropped to the last.
_TOKENS, _FOLDER, _NAME, _THINKING, _COST, _STATUS, _CONTEXT, _MODEL = range(8)
# From what percentage on the context has each style.
_CONTEXT_ROLES = {90: "bold error", 70: "warning"}
_WORK_ENDED = events.TurnEnd | events.AgentSettled | events.CompactionEnd | events.BashExecutionEnd
_CHOICE_MADE = events.BranchChanged | events.ModelChanged | events.ThinkingLevelChanged | events.SessionInfoChanged


class StatusBar:
    def __init__(self, client: Client, clock: Callable[[], float]) -> None:
        self.footer, self.rule, self.queued = Footer(), StatusRule(clock), Queued()
        self._client, self._clock = client, clock
        self._statuses: dict[str, Text] = {}
        self._named_folders: dict[str, str] = {}
        self._explanations: dict[str, str] = {}
        self._labels: dict[str, str | None] = dict.fromkeys(("job", "run", "shell", "wait"))  # the first set is shown
        self._retry: Retry | None = None
        self._usage: list[Fact] = []  # measuring a long session would hold up the first frame

    def handle(self, event: events.Event) -> None:
        match event:
            case events.RunStart():
                self._show(run="Working")
            case events.AgentSettled():
                self._show(run=None)
            case events.CompactionStart():
                self._show(job="Compacting")
            case events.CompactionEnd():
                self._show(job=None)
            case events.Activity():
                self._show(job=event.label)
            case events.BashExecutionStart() | events.BashExecutionEnd():
                self._show(self._retry, shell="Running" if isinstance(event, events.BashExecutionStart) else None)
            case events.AutoRetryStart() | events.SummaryRetryScheduled():
                due = self._clock() + event.delay_ms / 1000
                self._show(Retry(event.error_message, event.attempt, event.max_attempts, due))
            case events.MessageUpdate() | events.AutoRetryEnd() | events.SummaryRetryStart() if self._retry:
                self._show()
            case JobChange():
                is_waiting = any(job.wakes for job in self._client.snapshot.jobs)
                self._show(self._retry, wait="Waiting for background work" if is_waiting else None)
            case events.QueueUpdate():
                self.queued.show(event.steering, event.follow_up)
        is_spending = isinstance(event, events.EntryAppended) and event.entry["type"] == "usage"
        if is_spending or isinstance(event, (_WORK_ENDED, _CHOICE_MADE)):
            self._usage = list(self._usage_facts())
            self.draw_footer()

    def set_status(self, key: str, text: str | Text | None, folder: str, tooltip: str) -> None:
        self._named_folders[key], self._explanations[key] = folder, one_line(tooltip)
        if text:
            self._statuses[key] = text if isinstance(text, Text) else Text(one_line(text), "muted")
        else:
            self._statuses.pop(key, None)
        self.draw_footer()

    def clear_statuses(self) -> None:
        self._statuses.clear()
        self._explanations.clear()
        self.draw_footer()

    def draw_footer(self) -> None:
        client, model = self._client, self._client.models.model
        level = client.models.thinking_level
        self.footer.show(
            [
                self._folder(),
                Fact(Text(one_line(client.snapshot.session.name or ""), "text"), _NAME, can_be_cut=True),
                *map(self._status, sorted(self._statuses)),
                *self._usage,
                _right(one_line(model.id) if model else "no model", _MODEL, "text" if model else "warning"),
                _right(level if model and model.reasoning else "", _THINKING, f"thinking{level.title()}"),
            ]
        )

    def _status(self, key: str) -> Fact:
        return Fact(self._statuses[key], _STATUS, can_be_cut=True, explanation=self._explanations.get(key, ""))

    def _folder(self) -> Fact:
        """Empty if a status names the folder, as the repository's does."""
        folders = self._client.snapshot.folders
        if any(self._named_folders[key] == folders.cwd.name for key in self._statuses):
            return Fact(Text(), _FOLDER)
        path = Text(one_line(shorten_path(folders.cwd, folders.home)), "muted")
        return Fact(path, _FOLDER, brief=Text(one_line(folders.cwd.name), "muted"))

    def _show(self, retry: Retry | None = None, **labels: str | None) -> None:
        self._labels.update(labels)
        self._retry = retry
        self.rule.show(next(filter(None, self._labels.values()), None), retry)

    def _usage_facts(self) -> Iterator[Fact]:
        meter, model = self._client.spending(), self._client.models.model
        totals = meter.totals
        sent = sum(totals.tokens[kind] for kind in ("input", "cacheRead", "cacheWrite"))
        if sent or totals.tokens["output"]:
            yield _right(f"↑{format_tokens(sent)} ↓{format_tokens(totals.tokens['output'])}", _TOKENS)
        if totals.cost:
            yield _right(format_cost(totals.cost), _COST)
        if model and model.context_window > 0:
            percent = round(100 * meter.context_tokens / model.context_window)
            role = next((role for least, role in _CONTEXT_ROLES.items() if percent >= least), "muted")
            yield _right(f"{percent}% of {format_tokens(model.context_window)}", _CONTEXT, role)


def _right(text: str, weight: int, role: str = "muted") -> Fact:
    return Fact(Text(text, role), weight, on_right=True)
