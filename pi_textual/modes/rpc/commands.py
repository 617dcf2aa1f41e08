"""Each of Pi's RPC commands: its fields, and what it does."""

import asyncio
import base64
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from pi_textual.base.errors import PitError
from pi_textual.base.files import Json, json_line
from pi_textual.base.schema import Schema
from pi_textual.extensions.events import Delivery
from pi_textual.extensions.host import invoke
from pi_textual.llm.messages import text_of
from pi_textual.llm.model import THINKING_LEVELS
from pi_textual.resources import settings_table as table
from pi_textual.runtime.client import Client
from pi_textual.sessions.entries import message_of
from pi_textual.sessions.export import export_session
from pi_textual.sessions.projection import last_answer, prompts_in
from pi_textual.tools.images import prepare_image

NO_DATA = object()
Handler = Callable[[Client, Json], Any]

_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}
_IMAGES = {"type": "array", "items": {"type": "object", "properties": {"data": _TEXT}, "required": ["data"]}}
_QUEUE_MODE = {"enum": ["all", "one-at-a-time"]}


class RawJson(NamedTuple):
    encoded: bytes


class Command(NamedTuple):
    fields: Schema
    handler: Handler
    has_data: bool

    async def run(self, client: Client, record: Json) -> Any:
        data = await invoke(self.handler, client, self.fields.validate(record))
        return data if self.has_data else NO_DATA


COMMANDS: dict[str, Command] = {}


def command(optional: Json | None = None, *, has_data: bool = True, **required: Json) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        schema = {"type": "object", "properties": {**required, **(optional or {})}, "required": list(required)}
        COMMANDS[handler.__name__] = Command(Schema(schema), handler, has_data)
        return handler

    return register


def _present(**fields: Any) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


# Prompting


async def _submit(client: Client, args: Json, deliver: Delivery | None, *, queue_only: bool) -> Json:
    resize = client.settings.get(table.RESIZE_IMAGES)
    blocks = [
        await asyncio.to_thread(prepare_image, base64.b64decode(image["data"]), f"image {number}", resize)
        for number, image in enumerate(args.get("images", ()), 1)
    ]
    text = "\n\n".join(filter(None, [args["message"], text_of(blocks)]))
    images = [block for block in blocks if block["type"] == "image"]
    for image in images:
        image.pop("name", None)
    return {"disposition": await client.submit(text, images, source="rpc", deliver=deliver, queue_only=queue_only)}


@command({"images": _IMAGES, "streamingBehavior": {"enum": ["steer", "followUp"]}}, message=_TEXT)
async def prompt(client: Client, args: Json) -> Json:
    queues: dict[str | None, Delivery] = {"steer": "steer", "followUp": "follow_up"}
    return await _submit(client, args, queues.get(args.get("streamingBehavior")), queue_only=False)


@command({"images": _IMAGES}, message=_TEXT)
async def steer(client: Client, args: Json) -> Json:
    return await _submit(client, args, "steer", queue_only=True)


@command({"images": _IMAGES}, message=_TEXT)
async def follow_up(client: Client, args: Json) -> Json:
    return await _submit(client, args, "follow_up", queue_only=True)


@command(has_data=False)
async def abort(client: Client, args: Json) -> None:
    await client.interrupt()


@command()
def clear_queue(client: Client, args: Json) -> Json:
    texts = client.take_back()
    return {"steering": texts.steering, "followUp": texts.follow_up}


# State


@command()
def get_state(client: Client, args: Json) -> Json:
    session, model, setting = client.snapshot.session, client.models.model, client.settings.get
    queued = client.snapshot.queued
    return _present(
        model=model and model.to_wire(),
        thinkingLevel=client.models.thinking_level,
        isStreaming=client.snapshot.in_run,
        isCompacting=client.snapshot.phase == "compacting",
        steeringMode=setting(table.STEERING_MODE),
        followUpMode=setting(table.FOLLOW_UP_MODE),
        sessionFile=session.path and str(session.path),
        sessionId=session.id,
        sessionName=session.name,
        autoCompactionEnabled=client.settings.get(table.AUTO_COMPACT),
        messageCount=len(session.context),
        pendingMessageCount=len(queued.steering) + len(queued.follow_up),
    )


@command()
def get_messages(client: Client, args: Json) -> Json:
    return {"messages": [each.message for each in client.snapshot.session.context]}


@command()
def get_commands(client: Client, args: Json) -> Json:
    resources, commands = client.resources, client.extensions.commands.values()
    found = [(it.name, it.description, "extension", it.owner.source) for it in commands if it.owner]
    found += [(it.name, it.description, "prompt", it.source.to_wire()) for it in resources.prompts.values()]
    found += [(f"skill:{it.name}", it.description, "skill", it.source.to_wire()) for it in resources.skills.values()]
    return {"commands": [dict(zip(("name", "description", "source", "sourceInfo"), it, strict=True)) for it in found]}


# Model and thinking


@command(provider=_TEXT, modelId=_TEXT)
def set_model(client: Client, args: Json) -> Json:
    registry, name = client.models.registry, (args["provider"], args["modelId"])
    if not (registry.lists(*name) and (model := registry.find(*name))):
        raise PitError(f"Model not found: {'/'.join(name)}")
    client.models.set_model(model)
    return model.to_wire()


@command()
def cycle_model(client: Client, args: Json) -> Json | None:
    models = client.models
    if (model := models.cycle_model()) is None:
        return None
    return {"model": model.to_wire(), "thinkingLevel": models.thinking_level, "isScoped": bool(models.favourites)}


@command()
def get_available_models(client: Client, args: Json) -> Json:
    return {"models": [model.to_wire() for model in client.models.registry.available()]}


@command(has_data=False, level={"enum": list(THINKING_LEVELS)})
def set_thinking_level(client: Client, args: Json) -> None:
    client.models.set_thinking_level(args["level"])


@command()
def cycle_thinking_level(client: Client, args: Json) -> Json | None:
    return {"level": level} if (level := client.models.cycle_thinking_level()) else None


@command()
def get_available_thinking_levels(client: Client, args: Json) -> Json:
    return {"levels": client.models.model.thinking_levels if client.models.model else ["off"]}


# Settings, for this process alone


def _overriding(setting: table.Setting[Any], field: str, schema: Json) -> Command:
    fields = Schema({"type": "object", "properties": {field: schema}, "required": [field]})
    return Command(fields, lambda client, args: client.settings.override(setting, args[field]), has_data=False)


COMMANDS["set_steering_mode"] = _overriding(table.STEERING_MODE, "mode", _QUEUE_MODE)
COMMANDS["set_follow_up_mode"] = _overriding(table.FOLLOW_UP_MODE, "mode", _QUEUE_MODE)
COMMANDS["set_auto_compaction"] = _overriding(table.AUTO_COMPACT, "enabled", _FLAG)
COMMANDS["set_auto_retry"] = _overriding(table.AUTO_RETRY, "enabled", _FLAG)


# Compaction, retry and the shell


@command({"customInstructions": _TEXT})
async def compact(client: Client, args: Json) -> Json:
    return await client.compact(args.get("customInstructions", ""))


@command(has_data=False)
def abort_retry(client: Client, args: Json) -> None:
    client.give_up()


@command({"excludeFromContext": _FLAG}, command=_TEXT)
async def bash(client: Client, args: Json) -> Json:
    excluded = args.get("excludeFromContext", False)
    message = await client.run_shell(args["command"], exclude_from_context=excluded, ticket=args.get("id"))
    left_out = ("role", "command", "timestamp", "excludeFromContext")
    return {key: value for key, value in message.items() if key not in left_out}


@command(has_data=False)
async def abort_bash(client: Client, args: Json) -> None:
    await client.abort_shell()


# Sessions


@command({"parentSession": _TEXT})
async def new_session(client: Client, args: Json) -> Json:
    return {"cancelled": not await client.sessions.new_session(args.get("parentSession"))}


@command(sessionPath=_TEXT)
async def switch_session(client: Client, args: Json) -> Json:
    return {"cancelled": not await client.sessions.resume(client.snapshot.folders.resolve(args["sessionPath"]))}


@command(entryId=_TEXT)
async def fork(client: Client, args: Json) -> Json:
    message = message_of(client.snapshot.session.entry(args["entryId"]))
    if not message or message["role"] != "user":
        raise PitError(f"Entry {args['entryId']} is not a user message.")
    if await client.sessions.fork(args["entryId"]):
        return {"text": text_of(message["content"]), "cancelled": False}
    return {"cancelled": True}


@command()
async def clone(client: Client, args: Json) -> Json:
    return {"cancelled": not await client.sessions.clone()}


@command()
def get_fork_messages(client: Client, args: Json) -> Json:
    prompts = prompts_in(client.snapshot.session.entries)
    return {"messages": [{"entryId": key, "text": text} for key, text in prompts if text]}


@command({"since": _TEXT})
def get_entries(client: Client, args: Json) -> Json:
    session = client.snapshot.session
    first = session.entries.index(session.entry(args["since"])) + 1 if "since" in args else 0
    return {"entries": session.entries[first:], "leafId": session.leaf_id}


@command()
def get_tree(client: Client, args: Json) -> RawJson:
    """Written by hand, since it nests as deep as the session is long and `json` would overflow the stack."""
    session, children = client.snapshot.session, defaultdict(list)
    for entry in session.entries:
        children[session.parent_id(entry["id"])].append(entry)
    parts, open_lists = [b'{"tree":['], [iter(children[None])]
    while open_lists:
        if (node := next(open_lists[-1], None)) is None:
            open_lists.pop()
            parts.append(b"]}" if open_lists else b"],")
            continue
        label: Mapping[str, object] = session.labels.get(node["id"], {})
        fields = _present(entry=node, label=label.get("label"), labelTimestamp=label.get("timestamp"))
        parts += [b"," if parts[-1] == b"]}" else b"", json_line(fields)[:-2], b',"children":[']
        open_lists.append(iter(children[node["id"]]))
    return RawJson(b"".join(parts) + json_line({"leafId": session.leaf_id})[1:-1])


@command()
def get_last_assistant_text(client: Client, args: Json) -> Json:
    return {"text": last_answer(client.snapshot.session.branch)}


@command(has_data=False, name=_TEXT)
def set_session_name(client: Client, args: Json) -> None:
    if not args["name"].strip():
        raise PitError("Session name cannot be empty")
    client.rename(args["name"])


@command()
def get_session_stats(client: Client, args: Json) -> Json:
    session, spending, model = client.snapshot.session, client.spending(), client.models.model
    totals = spending.totals
    tokens = spending.context_tokens if spending.is_reported else None
    percent = tokens * 100 / model.context_window if model and model.context_window and tokens is not None else None
    return _present(
        sessionFile=session.path and str(session.path),
        sessionId=session.id,
        userMessages=totals.roles["user"],
        assistantMessages=totals.roles["assistant"],
        toolCalls=totals.tool_calls,
        toolResults=totals.roles["toolResult"],
        totalMessages=totals.roles.total(),
        tokens={**totals.tokens, "total": sum(totals.tokens.values())},
        cost=totals.cost,
        contextUsage=model and {"tokens": tokens, "contextWindow": model.context_window, "percent": percent},
    )


@command({"outputPath": _TEXT})
async def export_html(client: Client, args: Json) -> Json:
    snapshot, secrets = client.snapshot, client.models.registry.secrets
    path = await asyncio.to_thread(export_session, snapshot.session, snapshot.folders, secrets, args.get("outputPath"))
    return {"path": str(path)}
