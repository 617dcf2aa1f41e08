"""What the editor may send, and what pit says that it can do."""

from pathlib import Path

from pi_textual import __version__
from pi_textual.base.files import Json
from pi_textual.base.schema import Schema
from pi_textual.modes.acp.wire import INVALID_PARAMS, METHOD_NOT_FOUND, RequestError

OPENING = ("session/new", "session/load")
KEYS_METHOD = "keys"

_TEXT = {"type": "string"}


def _record(optional: Json | None = None, **required: Json) -> Schema:
    return Schema(type="object", properties={**required, **(optional or {})}, required=list(required))


def _list_of(items: Json) -> Json:
    return {"type": "array", "items": items}


_PAIRS = _list_of(_record(name=_TEXT, value=_TEXT))
_SERVERS = {"mcpServers": _list_of(_record({"env": _PAIRS, "headers": _PAIRS}, name=_TEXT))}
_REQUESTS = {
    "initialize": _record({"clientCapabilities": _record()}, protocolVersion={"type": "integer"}),
    "authenticate": _record(methodId={"enum": [KEYS_METHOD]}),
    "session/list": _record({"cwd": _TEXT, "cursor": _TEXT}),
    "session/new": _record(_SERVERS, cwd=_TEXT),
    "session/load": _record(_SERVERS, cwd=_TEXT, sessionId={**_TEXT, "minLength": 1}),
    "session/close": _record(sessionId=_TEXT),
    "session/prompt": _record(sessionId=_TEXT, prompt=_list_of(_record(type=_TEXT))),
    "session/cancel": _record(sessionId=_TEXT),
    "session/set_mode": _record(sessionId=_TEXT, modeId=_TEXT),
    "session/set_config_option": _record(sessionId=_TEXT, configId=_TEXT, value=_TEXT),
}


def checked_params(method: str, params: object) -> Json:
    if method not in _REQUESTS:
        raise RequestError(METHOD_NOT_FOUND, f"There is no method {method}.")
    checked: Json = _REQUESTS[method].validate({} if params is None else params)
    return checked


def folder_in(params: Json) -> Path:
    if not Path(params["cwd"]).is_absolute() or "\0" in params["cwd"]:
        raise RequestError(INVALID_PARAMS, f"cwd must be an absolute path, not {params['cwd']!r}.")
    return Path(params["cwd"])


def mcp_servers_in(params: Json) -> Json:
    """By name, as `mcp.json` has them. The user chose them for this editor, so their tools are offered at once."""
    servers: Json = {}
    for server in params.get("mcpServers", ()):
        entry = {key: server[key] for key in ("command", "args", "url") if key in server}
        entry |= {key: {it["name"]: it["value"] for it in server[key]} for key in ("env", "headers") if key in server}
        if server.get("type") not in (None, "stdio", "http"):  # so that it is reported, and not taken for HTTP
            entry["type"] = server["type"]
        servers[server["name"]] = {**entry, "exposure": "direct"}
    return servers


def greeting(editor_capabilities: Json) -> Json:
    advice = "Run pit in a terminal and type /login, or give pit a variable such as ANTHROPIC_API_KEY."
    methods: list[Json] = [{"id": KEYS_METHOD, "name": "Use pit's keys", "description": advice}]
    match editor_capabilities:
        case {"auth": {"terminal": True}}:
            # The editor adds these to its own arguments, and the last `--mode` counts.
            methods.insert(0, {"type": "terminal", "id": "login", "name": "Log in to pit", "args": ["--mode", "text"]})
    return {
        "protocolVersion": 1,
        "agentInfo": {"name": "pit", "version": __version__},
        "agentCapabilities": {
            "loadSession": True,
            "promptCapabilities": {"image": True, "audio": False, "embeddedContext": True},
            "mcpCapabilities": {"http": True, "sse": False},
            "sessionCapabilities": {"list": {}, "close": {}},
        },
        "authMethods": methods,
    }
