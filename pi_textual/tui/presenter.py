"""Turns a conversation into transcript items. A stored message and a live one take the same path."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, Protocol

from pi_textual.agent import events
from pi_textual.agent.tool import Tool, ToolKind
from pi_textual.base.files import Json
from pi_textual.base.units import format_tokens
from pi_textual.llm.messages import (
    CONTINUATION,
    AssistantMessage,
    CustomMessage,
    Message,
    ToolResultMessage,
    text_of,
)
from pi_textual.sessions.entries import Entry, message_of
from pi_textual.sessions.projection import stop_reason_in
from pi_textual.tools.stored import result_of
from pi_textual.tui.call_rows import ReportItem, ShellItem, ToolItem
from pi_textual.tui.gallery import Gallery
from pi_textual.tui.lookups import fold_lookups, start_of_lookups
from pi_textual.tui.recent import starts_of_stretches
from pi_textual.widgets.bindings import bindings_of
from pi_textual.widgets.transcript import items
from pi_textual.widgets.transcript.activity import ActivityItem
from pi_textual.widgets.transcript.view import Transcript

_PROSE = {"text": items.MarkdownItem, "thinking": items.ThinkingItem}
_FOLLOWING_ENTRIES = 200


class Tools(Protocol):
    def tool(self, name: str) -> Tool | None: ...

    def tool_kinds(self) -> Mapping[str, ToolKind]: ...


class Presenter:
    def __init__(self, transcript: Transcript, gallery: Gallery, tools: Tools, clock: Callable[[], float]) -> None:
        self._transcript, self._gallery, self._tools, self._clock = transcript, gallery, tools, clock
        self._expand_key = lambda: bindings_of(transcript).label("app.tools.expand")
        self._last_calls: list[ToolItem] = []  # of the run's newest reply that made any
        self._goes_on = False  # the newest reply made calls, and none was interrupted
        self._is_replaying = False
        self._blocks: dict[int, items.Item] = {}  # of the reply in progress, by their place in it
        self._calls: dict[str, ToolItem] = {}  # that have no result yet
        self._started: dict[ActivityItem, float] = {}
        self._failed_attempt: list[items.Item] = []
        self._shell: ShellItem | None = None
        self._cut_off_notice: items.Item | None = None

    def show_history(self, top: Sequence[items.Item], entries: Iterable[Entry], was_cut_off: bool) -> None:
        """Of a long history only the end is read now."""
        entries = list(entries)
        starts = starts_of_stretches(entries)
        earlier = [partial(self._items_between, start, end, top, entries) for start, end in pairwise(starts)]
        self._transcript.replace([] if earlier else list(top), earlier)
        self._blocks, self._calls, self._started, self._failed_attempt, self._shell = {}, {}, {}, [], None
        self._last_calls, self._goes_on, self._cut_off_notice = [], False, None
        self._replay(entries[starts[-1] :])
        self._end_run()
        self.fold_all()
        shown = self._transcript.document.items
        if was_cut_off and not (shown and isinstance(shown[-1], items.NoticeItem)):
            self._warn("The run was interrupted here. Send a message to go on.")

    def fold_all(self) -> None:
        """Again whenever the tools may have changed, since their kinds say what folds."""
        self._transcript.rearrange(0, fold_lookups(self._transcript.document.items, self._tools.tool_kinds()))

    def handle(self, event: events.Event) -> None:
        match event:
            case events.MessageUpdate():
                self._stream(event.assistant_message_event)
            case events.MessageStart(message={"role": "assistant"}):
                self._forget_failed_attempt()
            case events.MessageEnd() | events.BashExecutionEnd():
                self._add(event.message)
                self._transcript.redraw()
            case events.ToolExecutionStart() if call := self._calls.get(event.tool_call_id):
                self._start(call)
            case events.ToolExecutionUpdate() if call := self._calls.get(event.tool_call_id):
                call.partial = event.partial_result
                self._changed(call)
            case events.ToolExecutionEnd() if call := self._calls.get(event.tool_call_id):
                # The message may come much later: results are stored in the order of their calls.
                call.finish(event.result, event.duration_ms)
                self._stop(call)
            case events.BashExecutionStart():
                self._shell = ShellItem(event.command, event.exclude_from_context, self._expand_key)
                self._transcript.append(self._shell)
                self._start(self._shell)
            case events.BashExecutionUpdate() if self._shell:
                self._shell.add_output(event.delta)
                self._changed(self._shell)
            case events.CompactionEnd(result=dict(result)):
                self._add_compaction(result)
            case events.CompactionEnd(error_message=str(problem)) if event.reason != "manual" and not event.aborted:
                self._transcript.append(items.NoticeItem(problem, "error"))
            case events.EntryAppended():
                self._renew_expanded_calls()
            case events.AgentSettled():
                self._end_run()
                self._failed_attempt = []
                if event.stop_reason:
                    self._warn(event.stop_reason)

    def tick(self) -> None:
        """Move the timers of whatever is running."""
        for item, started in self._started.items():
            if (seconds := int(self._clock() - started)) != item.seconds:
                item.seconds = seconds
                self._changed(item)
                if seconds and item.group:
                    self._fold_around(item)

    def _replay(self, entries: Sequence[Entry]) -> None:
        self._is_replaying = True
        for entry in entries:
            if message := message_of(entry):
                self._add(message)
            elif reason := stop_reason_in(entry):
                self._goes_on = False
                self._warn(reason)
        self._is_replaying = False

    def _items_between(
        self, start: int, end: int, top: Sequence[items.Item], entries: Sequence[Entry]
    ) -> list[items.Item]:
        """What comes next is replayed too, as it may have ended a call or replaced a failed reply."""
        aside = Transcript()
        presenter = Presenter(aside, self._gallery, self._tools, self._clock)
        presenter._expand_key = self._expand_key
        presenter._replay(entries[start:end])
        earlier = set(aside.document.items)
        presenter._replay(entries[end : end + _FOLLOWING_ENTRIES])
        presenter._end_run()
        kept = [item for item in aside.document.items if item in earlier]
        return [*(() if start else top), *fold_lookups(kept, self._tools.tool_kinds())]

    def _renew_expanded_calls(self) -> None:
        """An extension's row may show work that outlasts its call, which stores entries as it goes."""
        document = self._transcript.document
        for item in document.laid_out:
            if isinstance(item, ToolItem) and item.kind == "other" and document.is_expanded(item):
                self._changed(item)

    def _warn(self, text: str) -> None:
        self._transcript.append(items.NoticeItem(text, "warning"))

    def _add(self, message: Message) -> None:
        if message["role"] == "assistant":
            self._add_reply(message)
        elif message["role"] == "toolResult":
            self._add_result(message)
        elif message["role"] == "user":
            if self._calls or not self._goes_on:  # or else it steers the run
                self._end_run()
                self._last_calls = []
            self._failed_attempt = []
            content = message["content"]
            self._transcript.append(items.PromptItem(text_of(content), self._gallery.pictures_in(content)))
        elif message["role"] == "bashExecution":
            shell, self._shell = self._shell, None
            if shell is None:
                shell = ShellItem(message["command"], bool(message.get("excludeFromContext")), self._expand_key)
                self._transcript.append(shell)
            shell.finish(message)
            self._stop(shell)
        elif message["role"] == "custom":
            self._add_custom(message)
        elif message["role"] == "compactionSummary":
            self._add_compaction(message)
        elif message["role"] == "branchSummary":
            self._transcript.append(items.SummaryItem("Summary of the branch that was left", message["summary"]))

    def _add_custom(self, message: CustomMessage) -> None:
        text = text_of(message["content"])
        if message["customType"] == CONTINUATION and self._cut_off_notice:
            self._transcript.discard(self._cut_off_notice)
            self._cut_off_notice = None
        if not message["display"]:
            return
        match message.get("details"):
            case {"label": str(label), "command": str(command), "status": str(status), "state": str(state)}:
                output = text.partition("\n\n")[2]
                self._transcript.append(ReportItem(label, command, status, state, output, self._expand_key))
            case {"heading": str(heading)} if "\n\n" in text:  # in place of the first paragraph
                self._transcript.append(items.LabelledItem(heading, text.partition("\n\n")[2]))
            case _:
                self._transcript.append(items.LabelledItem(message["customType"], text))

    def _stream(self, step: Json) -> None:
        index = step.get("contentIndex", 0)
        item = self._blocks.get(index)
        kind, _, phase = step["type"].partition("_")
        if phase == "delta" and isinstance(item, items.MarkdownItem | ToolItem):
            item.append(step["delta"])
            self._changed(item)
        elif phase == "delta" and kind in _PROSE and step["delta"].strip():
            self._add_block(index, _PROSE[kind](step["delta"]))
        elif step["type"] == "toolcall_start":
            self._add_block(index, ToolItem(step.get("toolName", ""), self._tools.tool, self._expand_key))

    def _add_block(self, index: int, item: items.Item) -> None:
        self._blocks[index] = item
        self._transcript.append(item)
        self._fold_around(item)

    def _add_reply(self, message: AssistantMessage) -> None:
        self._forget_failed_attempt()
        self._interrupt_calls()
        blocks: Sequence[Any] = message["content"]
        for index, block in enumerate(blocks):
            kind = block["type"]
            if index not in self._blocks and kind == "toolCall":
                self._add_block(index, ToolItem(block["name"], self._tools.tool, self._expand_key))
            elif index not in self._blocks and kind in _PROSE and block[kind].strip():
                self._add_block(index, _PROSE[kind](block[kind]))
            if isinstance(call := self._blocks.get(index), ToolItem):
                call.complete(block["name"], block["arguments"])
                self._calls[block["id"]] = call
        shown, self._blocks = list(self._blocks.values()), {}
        self._goes_on = bool(self._calls) and message["stopReason"] not in ("error", "aborted", "pending")
        if self._goes_on:
            self._mark_last_calls(ends_run=False)  # a job may have woken the model again
            self._last_calls = list(self._calls.values())
            self._fold_around(self._last_calls[0])
        notice = _ending(message)
        self._cut_off_notice = notice if message["stopReason"] == "length" else None
        if notice:
            self._transcript.append(notice)
            if message["stopReason"] != "length":
                self._interrupt_calls()
            if message["stopReason"] == "error":
                self._failed_attempt = [*shown, notice]

    def _forget_failed_attempt(self) -> None:
        """A retry replaces the reply that failed."""
        for item in self._failed_attempt:
            self._transcript.discard(item)
        self._failed_attempt = []

    def _add_result(self, message: ToolResultMessage) -> None:
        if (call := self._calls.pop(message["toolCallId"], None)) is None:
            return
        result = result_of(message)
        call.finish(result, message.get("durationMs"))
        call.pictures = self._gallery.pictures_in(result.content)
        if call.state == "interrupted":
            self._goes_on = False
        self._stop(call)
        document = self._transcript.document
        index = document.index(call)
        previous = document.items[index - 1] if index else None
        if isinstance(previous, ToolItem) and call.repeats(previous):
            call.count += previous.count
            self._transcript.discard(previous)
            self._fold_around(call)

    def _add_compaction(self, compaction: Mapping[str, Any]) -> None:
        before = compaction.get("tokensBefore")
        title = f"Compacted from {format_tokens(before)} tokens" if isinstance(before, int) else "Compacted"
        self._transcript.append(items.SummaryItem(title, compaction["summary"]))

    def _end_run(self) -> None:
        self._interrupt_calls()
        self._goes_on = False
        self._mark_last_calls(ends_run=True)

    def _mark_last_calls(self, ends_run: bool) -> None:
        for call in self._last_calls:
            if call.ends_run != ends_run:
                call.ends_run = ends_run
                call.revision += 1
        self._transcript.redraw()

    def _fold_around(self, item: items.Item) -> None:
        document = self._transcript.document
        if isinstance(item, ToolItem) and not self._is_replaying and (index := document.index(item)) is not None:
            start = start_of_lookups(document.items, index)
            self._transcript.rearrange(start, fold_lookups(document.items[start:], self._tools.tool_kinds()))

    def _interrupt_calls(self) -> None:
        for call in self._calls.values():
            if call.state in ("waiting", "running"):
                call.state = "interrupted"
                self._stop(call)
        self._calls = {}

    def _start(self, item: ActivityItem) -> None:
        item.state, self._started[item] = "running", self._clock()
        self._changed(item)

    def _stop(self, item: ActivityItem) -> None:
        self._started.pop(item, None)
        item.revision += 1
        self._fold_around(item)
        self._transcript.redraw()

    def _changed(self, item: items.Item) -> None:
        item.revision += 1
        if item.group:
            item.group.revision += 1
        self._transcript.redraw_soon()


def _ending(message: AssistantMessage) -> items.NoticeItem | None:
    match message["stopReason"]:
        case "error":
            return items.NoticeItem(str(message.get("errorMessage") or "The request failed."), "error")
        case "aborted" | "pending":
            return items.NoticeItem("Interrupted.", "warning")
        case "length":
            return items.NoticeItem("The answer was cut off at the model's output limit.", "warning")
        case "stop" if not message["content"]:
            return items.NoticeItem("The model's answer was empty.")
    return None
