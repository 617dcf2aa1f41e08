"""What the editor shows beside the conversation. Each part is sent when it has changed."""

import asyncio
import contextvars

from pi_textual.agent import events
from pi_textual.base.files import Json
from pi_textual.base.text import one_line
from pi_textual.extensions import channels
from pi_textual.modes.acp.choices import Choices, modes_in
from pi_textual.modes.acp.markdown import literal
from pi_textual.modes.acp.thread import Thread
from pi_textual.runtime.client import Client

_MAY_CHANGE_IT = (
    *(events.EntryAppended, events.TurnEnd, events.CompactionEnd, events.SessionInfoChanged),
    *(events.ModelChanged, events.ThinkingLevelChanged),
)
# What an editor takes for granted, so that it need not be sent.
_AT_FIRST: dict[str, Json] = {"plan": {"entries": []}, "session_info_update": {"title": None}}
_PIN_LABELS = {"warning": "warning", "action": "question", "info": "note"}


class Status:
    def __init__(self, client: Client, thread: Thread, choices: Choices) -> None:
        self._client, self._thread, self._choices = client, thread, choices
        # Empty until the editor has been introduced to the session.
        self._sent: dict[str, Json] = {}
        self._pins: list[Json] = []
        self._due: asyncio.Task[None] | None = None
        client.subscribe(self._hear)

    async def introduce(self) -> Json:
        """For an editor that opens the session: the mode and the options, with the rest sent as updates."""
        options = await self._choices.options()
        self._sent = {**_AT_FIRST, **_choice_updates(options)}
        await self.refresh()
        modes = modes_in(options)
        return {"configOptions": options, **({"modes": modes} if modes else {})}

    def refresh_soon(self) -> None:
        if self._due is None or self._due.done():
            self._due = asyncio.create_task(self.refresh(), context=contextvars.Context())

    async def refresh(self) -> None:
        snapshot = self._client.snapshot
        if not (self._sent and snapshot.is_ready) or snapshot.phase == "switching":
            return
        updates: dict[str, Json] = {
            "available_commands_update": {"availableCommands": self._commands()},
            "plan": {"entries": await self._plan()},
            "session_info_update": {"title": snapshot.session.name},
            **_choice_updates(await self._choices.options()),
            **self._usage(),
        }
        for kind, fields in updates.items():
            if self._sent.get(kind) != fields:
                self._sent[kind] = fields
                self._thread.update(kind, **fields)

    def hear_pins(self, change: channels.PinsChange) -> None:
        before, self._pins = self._pins, change["open"]
        self._show_pins([pin for pin in self._pins if pin not in before])

    def repeat_pins(self) -> None:
        self._show_pins(self._pins)

    def _hear(self, event: events.Event) -> None:
        if isinstance(event, _MAY_CHANGE_IT):
            self.refresh_soon()

    def _show_pins(self, pins: list[Json]) -> None:
        for pin in pins:
            lines = [literal(pin["text"], f"📌 Pin #{pin['id']}, {_PIN_LABELS[pin['level']]}")]
            lines += [f"- {literal(option)}" for option in pin["options"]]
            if pin["level"] == "action":
                lines.append(f"To answer, start a message with `Re #{pin['id']}:`.")
            self._thread.add_paragraph("\n\n".join(lines))

    def _commands(self) -> list[Json]:
        commands = []
        for name, description, hint in self._client.slash_commands():
            # An editor may send nothing after the name of a command that has no input.
            commands.append({"name": name, "description": one_line(description), "input": {"hint": one_line(hint)}})
        return commands

    async def _plan(self) -> list[Json]:
        entries = []
        for todo in await self._client.extensions.ask(channels.TODOS_ALL) or ():
            content, status = one_line(todo["subject"]), todo["status"]
            if status == "deferred":  # which a plan has no word for
                entries.append({"content": f"{content} (deferred)", "status": "pending", "priority": "low"})
            else:
                entries.append({"content": content, "status": status, "priority": "medium"})
        return entries

    def _usage(self) -> dict[str, Json]:
        model, spending = self._client.models.model, self._client.spending()
        if not (model and model.context_window and spending.context_tokens):
            return {}
        cost = {"amount": spending.totals.cost, "currency": "USD"}
        return {"usage_update": {"used": spending.context_tokens, "size": model.context_window, "cost": cost}}


def _choice_updates(options: list[Json]) -> dict[str, Json]:
    updates: dict[str, Json] = {"config_option_update": {"configOptions": options}}
    if modes := modes_in(options):
        updates["current_mode_update"] = {"currentModeId": modes["currentModeId"]}
    return updates
