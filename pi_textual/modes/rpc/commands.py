"""Each of Pi's RPC commands: its fields, and what it does."""

import asyncio
import base64
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from pi_textual.base.errors import PitError
from pi_textual.base.files import Json, json_line
from pi_textual.base.schema import Schema
from pi_textual.extensions.events import Delivery
from pi_textual.extensions.host import invoke
from pi_textual.llm.messages import text_of
from pi_textual.llm.model import THINKING_LEVELS
from pi_textual.runtime.runtime import Runtime
from pi_textual.sessions.entries import message_of
from pi_textual.sessions.export import export_session
from pi_textual.sessions.projection import last_answer, prompts_in
from pi_textual.tools.images import prepare_image

NO_DATA = object()
Handler = Callable[[Runtime, Json], Any]

_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}
_IMAGES = {"type": "array", "items": {"type": "object", "properties": {"data": _TEXT}, "required": ["data"]}}
_QUEUE_MODE = {"enum": ["all", "one-at-a-time"]}


class RawJson(NamedTuple):
    encoded: bytes


class Command(NamedTuple):
    fields: Schema
    handler: Handler
    has_data: bool

    async def run(self, runtime: Runtime, record: Json) -> Any:
        data = await invoke(self.handler, runtime, self.fields.validate(record))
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


async def _submit(runtime: Runtime, args: Json, deliver: Delivery | None, *, queue_only: bool) -> Json:
    resize = runtime.workspace.settings.get("images.autoResize")
    blocks = [
        await asyncio.to_thread(prepare_image, base64.b64decode(image["data"]), f"image {number}", resize)
        for number, image in enumerate(args.get("images", ()), 1)
    ]
    text = "\n\n".join(filter(None, [args["message"], text_of(blocks)]))
    images = [block for block in blocks if block["type"] == "image"]
    for image in images:
        image.pop("name", None)
    return {
        "disposition": await runtime.intake.submit(text, images, source="rpc", deliver=deliver, queue_only=queue_only)
    }


@command({"images": _IMAGES, "streamingBehavior": {"enum": ["steer", "followUp"]}}, message=_TEXT)
async def prompt(runtime: Runtime, args: Json) -> Json:
    queues: dict[str | None, Delivery] = {"steer": "steer", "followUp": "follow_up"}
    return await _submit(runtime, args, queues.get(args.get("streamingBehavior")), queue_only=False)


@command({"images": _IMAGES}, message=_TEXT)
async def steer(runtime: Runtime, args: Json) -> Json:
    return await _submit(runtime, args, "steer", queue_only=True)


@command({"images": _IMAGES}, message=_TEXT)
async def follow_up(runtime: Runtime, args: Json) -> Json:
    return await _submit(runtime, args, "follow_up", queue_only=True)


@command(has_data=False)
async def abort(runtime: Runtime, args: Json) -> None:
    await runtime.runs.interrupt()


@command()
def clear_queue(runtime: Runtime, args: Json) -> Json:
    texts = runtime.queue.clear()
    return {"steering": texts.steering, "followUp": texts.follow_up}


# State


@command()
def get_state(runtime: Runtime, args: Json) -> Json:
    session, model, setting = runtime.session, runtime.models.model, runtime.workspace.settings.get
    queued = runtime.queue.texts
    return _present(
        model=model and model.to_wire(),
        thinkingLevel=runtime.models.thinking_level,
        isStreaming=runtime.runs.run is not None,
        isCompacting=runtime.compactor.is_running,
        steeringMode=setting("steeringMode"),
        followUpMode=setting("followUpMode"),
        sessionFile=session.path and str(session.path),
        sessionId=session.id,
        sessionName=session.name,
        autoCompactionEnabled=runtime.compactor.is_enabled,
        messageCount=len(session.context),
        pendingMessageCount=len(queued.steering) + len(queued.follow_up),
    )


@command()
def get_messages(runtime: Runtime, args: Json) -> Json:
    return {"messages": [each.message for each in runtime.session.context]}


@command()
def get_commands(runtime: Runtime, args: Json) -> Json:
    resources = runtime.workspace.resources
    found = [
        (it.name, it.description, "extension", it.owner.source)
        for it in runtime.extensions.commands.values()
        if it.owner
    ]
    found += [(it.name, it.description, "prompt", it.source.to_wire()) for it in resources.prompts.values()]
    found += [(f"skill:{it.name}", it.description, "skill", it.source.to_wire()) for it in resources.skills.values()]
    return {"commands": [dict(zip(("name", "description", "source", "sourceInfo"), it, strict=True)) for it in found]}


# Model and thinking


@command(provider=_TEXT, modelId=_TEXT)
def set_model(runtime: Runtime, args: Json) -> Json:
    registry, name = runtime.models.registry, (args["provider"], args["modelId"])
    if not (registry.lists(*name) and (model := registry.find(*name))):
        raise PitError(f"Model not found: {'/'.join(name)}")
    runtime.models.set_model(model)
    return model.to_wire()


@command()
def cycle_model(runtime: Runtime, args: Json) -> Json | None:
    models = runtime.models
    if (model := models.cycle_model()) is None:
        return None
    return {"model": model.to_wire(), "thinkingLevel": models.thinking_level, "isScoped": bool(models.favourites)}


@command()
def get_available_models(runtime: Runtime, args: Json) -> Json:
    return {"models": [model.to_wire() for model in runtime.models.registry.available()]}


@command(has_data=False, level={"enum": list(THINKING_LEVELS)})
def set_thinking_level(runtime: Runtime, args: Json) -> None:
    runtime.models.set_thinking_level(args["level"])


@command()
def cycle_thinking_level(runtime: Runtime, args: Json) -> Json | None:
    return {"level": level} if (level := runtime.models.cycle_thinking_level()) else None


@command()
def get_available_thinking_levels(runtime: Runtime, args: Json) -> Json:
    return {"levels": runtime.models.model.thinking_levels if runtime.models.model else ["off"]}


# Settings, for this process alone


@command(has_data=False, mode=_QUEUE_MODE)
def set_steering_mode(runtime: Runtime, args: Json) -> None:
    runtime.workspace.settings.override("steeringMode", args["mode"])


@command(has_data=False, mode=_QUEUE_MODE)
def set_follow_up_mode(runtime: Runtime, args: Json) -> None:
    runtime.workspace.settings.override("followUpMode", args["mode"])


@command(has_data=False, enabled=_FLAG)
def set_auto_compaction(runtime: Runtime, args: Json) -> None:
    runtime.workspace.settings.override("compaction.enabled", args["enabled"])


@command(has_data=False, enabled=_FLAG)
def set_auto_retry(runtime: Runtime, args: Json) -> None:
    runtime.workspace.settings.override("retry.enabled", args["enabled"])


# Compaction, retry and the shell


@command({"customInstructions": _TEXT})
async def compact(runtime: Runtime, args: Json) -> Json:
    return await runtime.compactor.compact(args.get("customInstructions", ""))


@command(has_data=False)
def abort_retry(runtime: Runtime, args: Json) -> None:
    runtime.retry.give_up()


@command({"excludeFromContext": _FLAG}, command=_TEXT)
async def bash(runtime: Runtime, args: Json) -> Json:
    excluded = args.get("excludeFromContext", False)
    message = await runtime.shell.run(args["command"], exclude_from_context=excluded, ticket=args.get("id"))
    return {
        key: value
        for key, value in message.items()
        if key not in ("role", "command", "timestamp", "excludeFromContext")
    }


@command(has_data=False)
async def abort_bash(runtime: Runtime, args: Json) -> None:
    await runtime.shell.abort()


# Sessions


@command({"parentSession": _TEXT})
async def new_session(runtime: Runtime, args: Json) -> Json:
    return {"cancelled": not await runtime.navigator.new_session(args.get("parentSession"))}


@command(sessionPath=_TEXT)
async def switch_session(runtime: Runtime, args: Json) -> Json:
    return {"cancelled": not await runtime.navigator.resume(runtime.workspace.places.resolve(args["sessionPath"]))}


@command(entryId=_TEXT)
async def fork(runtime: Runtime, args: Json) -> Json:
    message = message_of(runtime.session.entry(args["entryId"]))
    if not message or message["role"] != "user":
        raise PitError(f"Entry {args['entryId']} is not a user message.")
    if await runtime.navigator.fork(args["entryId"]):
        return {"text": text_of(message["content"]), "cancelled": False}
    return {"cancelled": True}


@command()
async def clone(runtime: Runtime, args: Json) -> Json:
    return {"cancelled": not await runtime.navigator.clone()}


@command()
def get_fork_messages(runtime: Runtime, args: Json) -> Json:
    return {"messages": [{"entryId": key, "text": text} for key, text in prompts_in(runtime.session.entries) if text]}


@command({"since": _TEXT})
def get_entries(runtime: Runtime, args: Json) -> Json:
    session = runtime.session
    first = session.entries.index(session.entry(args["since"])) + 1 if "since" in args else 0
    return {"entries": session.entries[first:], "leafId": session.leaf_id}


@command()
def get_tree(runtime: Runtime, args: Json) -> RawJson:
    """Written by hand, since it nests as deep as the session is long and `json` would overflow the stack."""
    session, children = runtime.session, defaultdict(list)
    for entry in session.entries:
        children[session.parent_id(entry["id"])].append(entry)
    parts, open_lists = [b'{"tree":['], [iter(children[None])]
    while open_lists:
        if (node := next(open_lists[-1], None)) is None:
            open_lists.pop()
            parts.append(b"]}" if open_lists else b"],")
            continue
        label = session.labels.get(node["id"], {})
        fields = _present(entry=node, label=label.get("label"), labelTimestamp=label.get("timestamp"))
        parts += [b"," if parts[-1] == b"]}" else b"", json_line(fields)[:-2], b',"children":[']
        open_lists.append(iter(children[node["id"]]))
    return RawJson(b"".join(parts) + json_line({"leafId": session.leaf_id})[1:-1])


@command()
def get_last_assistant_text(runtime: Runtime, args: Json) -> Json:
    return {"text": last_answer(runtime.session.branch)}


@command(has_data=False, name=_TEXT)
def set_session_name(runtime: Runtime, args: Json) -> None:
    if not args["name"].strip():
        raise PitError("Session name cannot be empty")
    runtime.navigator.rename(args["name"])


@command()
def get_session_stats(runtime: Runtime, args: Json) -> Json:
    session, meter, model = runtime.session, runtime.meter, runtime.models.model
    totals, tokens = meter.totals, meter.context_tokens if meter.is_reported else None
    percent = tokens * 100 / model.context_window if model and tokens is not None else None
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
async def export_html(runtime: Runtime, args: Json) -> Json:
    places, destination = runtime.workspace.places, args.get("outputPath")
    path = await asyncio.to_thread(export_session, runtime.session, places, runtime.secrets, destination)
    return {"path": str(path)}
