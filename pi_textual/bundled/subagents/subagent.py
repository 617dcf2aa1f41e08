"""One task given to one child: its progress, its cost, its questions and its answer."""

import asyncio
import json
import os
import time
from collections.abc import Callable
from typing import Any

from pi_textual.bundled.subagents.agent_files import AgentFile
from pi_textual.bundled.subagents.child import Child, started
from pi_textual.bundled.subagents.in_child import ABOUT_TO_WRITE, AGENT_FLAG, WHICH_AGENT
from pi_textual.bundled.subagents.rights import launch_for, tools_named
from pi_textual.bundled.subagents.trail import Trail
from pi_textual.bundled.subagents.transcript import Transcript
from pi_textual.extensions import AgentEnd, Answer, ExtensionAPI, MessageEnd, PitError, channels
from pi_textual.extensions.helpers import Json, one_line, truncate

_DIALOGS = ("confirm", "select", "input", "editor")


class Subagent:
    def __init__(self, pi: ExtensionAPI, name: str, task: str, file: AgentFile | None, *, background: bool) -> None:
        self._pi, self._task, self._file = pi, task, file
        self.id = os.urandom(4).hex()
        self.name, self.background = name, background
        self.activity = "queued"
        self.calls = 0
        self.cost = 0.0
        self.was_halted = False
        self.on_progress: Callable[[], None] = lambda: None
        self.trail = Trail(pi)
        self._transcript = Transcript(pi.mask)
        self._said = Answer()
        self._dialogs: list[asyncio.Task[None]] = []
        self._writing: dict[str, channels.Writer] = {}

    @property
    def progress(self) -> Json:
        """Small, as it is sent at every step."""
        known: Json = {"id": self.id, "name": self.name, "calls": self.calls, "cost": self.cost}
        if self._file:
            known |= {"agent": self._file.name, "model": self._reply.get("model") or self._file.model or ""}
        return {**known, "activity": self.activity}

    @property
    def details(self) -> Json:
        """For its row, now and after a resume."""
        return {**self.progress, "transcript": self._transcript.steps}

    async def run(self) -> str:
        """The child's answer, which may be empty. PitError if it did not get that far."""
        began, answer = time.time_ns() // 1_000_000, ""
        try:
            answer = await self._follow()
        except Exception:
            await self.trail.look_for_writes(began)
            raise
        finally:
            for call_id in list(self._writing):
                self._end_writing(call_id)
        if not answer:
            await self.trail.look_for_writes(began)
        return answer

    async def _follow(self) -> str:
        self._progress("starting")
        launch = await launch_for(self._pi, self._file)
        if self._file:
            launch.argv.append(f"--{AGENT_FLAG}")
        async with started(launch, self._pi.ctx.cwd, self._pi.ctx.ui.has_screen) as child:
            # The model's text must not be taken for a slash command.
            prompt = f"Task: {self._task}" if self._task.lstrip().startswith("/") else self._task
            child.send({"type": "prompt", "message": prompt})
            try:
                while (record := await child.receive()).get("type") != "agent_settled":
                    self._hear(record, child)
                    if record.get("type") == "auto_retry_start":
                        await self._ask_to_go_on(goes_on=True, failed=True)
                    elif record.get("type") == "turn_end" and record["message"]["stopReason"] != "error":
                        await self._ask_to_go_on(goes_on=_goes_on_after(record), failed=False)
            finally:
                for dialog in self._dialogs:
                    dialog.cancel()
        return self._answer(record)

    async def _ask_to_go_on(self, *, goes_on: bool, failed: bool) -> None:
        """A turn that was the child's last anyway may pass a limit."""
        turn = channels.SubagentTurn(goes_on=goes_on, failed=failed)
        objections = await self._pi.events.ask(channels.SUBAGENTS_TURN_END, turn)
        if objections and goes_on:
            self.was_halted = True
            raise PitError(str(objections[0]))

    def _hear(self, record: Json, child: Child) -> None:
        match record:
            case {"type": "response", "command": "prompt", "success": False}:
                raise PitError(str(record.get("error")))
            case {"type": "response", "command": "prompt", "data": {"disposition": "handled"}}:
                raise PitError("an extension took the task before the model saw it.")
            case {"type": "turn_start"}:
                self._progress("thinking")
            case {"type": "tool_execution_start"}:
                self.calls += 1
                line = self.trail.hear_call(record)
                self._transcript.hear_call(record.get("toolCallId"), line)
                self._progress(line)
            case {"type": "extension_ui_request", "title": title} if title == WHICH_AGENT and self._file:
                role = {"prompt": self._pi.mask(self._file.prompt), "tools": tools_named(self._pi, self._file)}
                child.answer(record["id"], value=json.dumps(role))
            case {"type": "extension_ui_request", "title": title} if title == ABOUT_TO_WRITE:
                call: channels.Writer = json.loads(record["message"])
                ours: channels.Writer = {**call, "id": f"{self.id}:{call['id']}"}
                self._writing[call["id"]] = ours
                self._dialogs.append(self._pi.spawn(self._allow_writing(ours, record["id"], child)))
            case {"type": "extension_ui_request", "title": channels.MCP_REQUEST.name}:
                self._dialogs.append(self._pi.spawn(self._ask_servers(record, child)))
            case {"type": "auto_retry_start"}:
                self._progress(f"retrying: {record['errorMessage']}")
            case {"type": "message_end", "message": message}:
                self._hear_message(message)
            case {"type": "compaction_end", "result": {"usage": usage}} | {"entry": {"type": "usage", "usage": usage}}:
                self._record_usage(usage)
            case {"type": "extension_ui_request", "method": method} if method in _DIALOGS:
                self._progress("waiting for your answer")
                self._dialogs.append(self._pi.spawn(self._relay(record, child)))
            case {"type": "extension_ui_request", "method": "notify", "notifyType": "warning" | "error" as level}:
                # Warnings at start-up are about the configuration, which the parent shares and has warned of.
                if level == "error" or self.activity != "starting":
                    self._pi.ctx.ui.notify(f"@{self.name}: {record['message']}", level)

    def _hear_message(self, message: Any) -> None:
        self.trail.hear_message(message)
        self._transcript.hear_message(message)
        self._said.hear(MessageEnd(message))
        self._said.hear(AgentEnd([], will_retry=False))  # no later reply replaces one that was whole
        self._record_usage(message.get("usage"))
        # A command that goes on as a job may write until the child has ended.
        if message.get("toolCallId") in self._writing and not message.get("outcome", {}).get("isAwaited"):
            self._end_writing(message["toolCallId"])
        if message["role"] == "toolResult":
            self.on_progress()

    @property
    def _reply(self) -> Json:
        return dict(self._said.reply or {})

    def _progress(self, activity: str) -> None:
        self.activity = truncate(one_line(activity), 120)
        self.on_progress()

    def _record_usage(self, usage: Any) -> None:
        """As it comes, so that a budget sees it and a crash or Esc loses none of it."""
        if usage and usage.get("totalTokens"):
            self.cost += usage["cost"]["total"]
            self._pi.append_usage("subagent", self._reply.get("provider", ""), self._reply.get("model", ""), usage)

    async def _allow_writing(self, call: channels.Writer, request_id: str, child: Child) -> None:
        await self._pi.events.ask(channels.WRITING_STARTS, call)
        child.answer(request_id, confirmed=True)

    async def _ask_servers(self, request: Json, child: Child) -> None:
        answers = await self._pi.events.ask(channels.MCP_REQUEST, json.loads(request["placeholder"]))
        child.answer(request["id"], value=json.dumps(next(iter(answers), None)))

    def _end_writing(self, call_id: str) -> None:
        self._pi.events.emit(channels.WRITING_ENDS, self._writing.pop(call_id))

    async def _relay(self, request: Json, child: Child) -> None:
        ui, title = self._pi.ctx.ui, f"@{self.name}: {request['title']}"
        answer: Json
        if request["method"] == "confirm":
            answer = {"confirmed": await ui.confirm(title, request.get("message", ""))}
        else:
            if request["method"] == "select":
                value = await ui.select(title, request["options"])
            elif request["method"] == "input":
                value = await ui.input(title, request.get("placeholder", ""))
            else:
                value = await ui.editor(title, request.get("prefill", ""))
            answer = {"cancelled": True} if value is None else {"value": value}
        child.answer(request["id"], **answer)
        self._progress("working")

    def _answer(self, settled: Json) -> str:
        said = self._said.text.strip()
        if problem := settled.get("stopReason"):
            raise PitError(problem)
        if problem := self._reply.get("errorMessage"):
            if self._file and self._file.model:  # only its service may know that it does not exist
                problem = f"{self._file.path}: the model {self._file.model} failed. {problem}"
                if not self._pi.ctx.has_ui:  # where the user does not see results
                    self._pi.ctx.ui.notify(problem, "warning")
            raise PitError(problem)
        if not self._reply:
            raise PitError("its run ended before the model answered.")
        note = "\n\n[The answer was cut off at the output limit.]" if self._reply["stopReason"] == "length" else ""
        return said and said + note


def _goes_on_after(turn: Json) -> bool:
    return bool(turn.get("toolResults")) or turn["message"]["stopReason"] == "length"
