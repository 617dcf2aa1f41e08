"""The conversation as updates, live or from the session's file."""

from collections.abc import Mapping
from typing import Any

from pi_textual.agent import events
from pi_textual.base.files import Json
from pi_textual.base.units import format_tokens
from pi_textual.llm.messages import AssistantMessage, CustomMessage, Message, blocks_of, text_of
from pi_textual.modes.acp.calls import Calls, image_of
from pi_textual.modes.acp.thread import AGENT, THOUGHT, USER, Thread
from pi_textual.runtime.client import Client
from pi_textual.runtime.headless import retry_notice
from pi_textual.sessions.entries import message_of
from pi_textual.sessions.projection import stop_reason_in
from pi_textual.tools.stored import result_of

_PROSE = {"text": AGENT, "thinking": THOUGHT}


class Transcript:
    def __init__(self, client: Client, thread: Thread, calls: Calls) -> None:
        self._client, self._thread, self._calls = client, thread, calls
        self._reply = object()
        client.subscribe(self._hear)

    def replay(self) -> None:
        """The whole branch, with what a compaction has summarised."""
        self._calls.forget()
        for entry in self._client.snapshot.session.branch:
            if message := message_of(entry):
                self._add(message)
            elif reason := stop_reason_in(entry):
                self._thread.say(reason, "warning")
        if not self._client.snapshot.in_run:
            self._calls.give_up()

    def _hear(self, event: events.Event) -> None:
        say = self._thread.say
        match event:
            case events.MessageStart(message={"role": "assistant"}):
                self._reply = object()
            case events.MessageUpdate():
                self._stream(event.assistant_message_event)
            case events.MessageEnd():
                self._end(event.message)
            case events.ToolExecutionStart():
                self._calls.begin(event.tool_call_id, event.tool_name, event.args)
                self._calls.enter(event.tool_call_id)
            case events.BeforeToolRun():
                self._calls.run(event.tool_call_id)
            case events.ToolExecutionUpdate():
                self._calls.progress(event.tool_call_id, event.partial_result)
            case events.ToolExecutionEnd():
                self._calls.finish(event.tool_call_id, event.result)
            case events.AutoRetryStart() | events.SummaryRetryScheduled():
                say(retry_notice(event), "warning")
            case events.CompactionStart():
                say("Summarising older messages…")
            case events.CompactionEnd(result=dict(result)):
                self._add_compaction(result)
            case events.CompactionEnd(error_message=str(problem)) if event.reason != "manual" and not event.aborted:
                say(problem, "error")
            case events.AgentSettled():
                say(event.stop_reason or "", "warning")
                if names := [job.name for job in self._client.snapshot.jobs if job.wakes]:
                    say(f"Waiting for {', '.join(names)}. Stopping the turn ends that too.")

    def _stream(self, step: Json) -> None:
        kind, _, phase = step["type"].partition("_")
        if phase == "delta" and kind in _PROSE:
            self._thread.stream(_PROSE[kind], step["delta"], (self._reply, step["contentIndex"]))
        elif phase == "end":
            self._thread.end_stream()

    def _end(self, message: Message) -> None:
        if message["role"] == "assistant":
            self._thread.end_stream()
        elif message["role"] == "custom":
            self._add_custom(message)

    def _add(self, message: Message) -> None:
        if message["role"] == "user":
            self._calls.give_up()
            for block in blocks_of(message["content"]):
                if block["type"] == "text":
                    self._thread.write(USER, block["text"], object())
                elif block["type"] == "image":
                    self._thread.update(USER, content=image_of(block))
        elif message["role"] == "assistant":
            self._add_reply(message)
        elif message["role"] == "toolResult":
            self._calls.finish(message["toolCallId"], result_of(message))
        elif message["role"] == "bashExecution":
            self._calls.report(message["command"], message["output"], has_failed=message.get("exitCode") != 0)
        elif message["role"] == "custom":
            self._add_custom(message)
        elif message["role"] == "compactionSummary":
            self._add_compaction(message)
        elif message["role"] == "branchSummary":
            self._thread.say(message["summary"])

    def _add_reply(self, message: AssistantMessage) -> None:
        self._calls.give_up()
        blocks: list[Any] = message["content"]
        for block in blocks:
            kind = block["type"]
            if kind in _PROSE and block[kind].strip():
                self._thread.write(_PROSE[kind], block[kind], object())
            elif kind == "toolCall":
                self._calls.begin(block["id"], block["name"], block["arguments"])
        if message["stopReason"] == "error":
            self._thread.say(str(message.get("errorMessage") or "The request failed."), "error")

    def _add_custom(self, message: CustomMessage) -> None:
        if not message["display"]:
            return
        text = text_of(message["content"])
        match message.get("details"):
            case {"label": str(label), "command": str(command), "status": str(status), "state": str(state)}:
                output = text.partition("\n\n")[2]
                self._calls.report(f"{label}: {command} · {status}", output, has_failed=state != "done")
            case _:
                self._thread.say(text)

    def _add_compaction(self, compaction: Mapping[str, Any]) -> None:
        before = compaction.get("tokensBefore")
        self._thread.say(f"Compacted from {format_tokens(before)} tokens." if isinstance(before, int) else "Compacted.")
