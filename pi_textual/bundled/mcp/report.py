"""How the servers stand, for the user."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import indent

from pi_textual.bundled.mcp.server import Server
from pi_textual.extensions.helpers import Json, one_line, plural, shorten_path

IN_TROUBLE = ("failed", "needs-auth", "disconnected")
_STDERR_LINES = 10


def by_urgency(servers: Sequence[Server]) -> list[Server]:
    return sorted(servers, key=lambda server: (server.state not in IN_TROUBLE, server.state == "disabled"))


def headline(server: Server) -> str:
    facts: list[str] = ["needs sign-in" if server.state == "needs-auth" else server.state]
    if server.state == "connected":
        facts += [plural(len(server.offer.tools), "tool"), server.config.exposure]
        facts += [plural(len(server.offer.prompts), "prompt")] if server.offer.prompts else []
    return f"{server.name}: {', '.join(facts)}"


def description(server: Server, home: Path) -> str:
    config = server.config
    lines = [f"{'Address' if config.is_remote else 'Command'}: {_transport(server)}"]
    lines += [f"From: {shorten_path(config.file, home)}"] if config.file else []
    if exposures := _exposures(server):
        names = (name if it == config.exposure else f"{name} ({it})" for name, it in exposures.items())
        lines.append(one_line(f"Tools: {', '.join(names)}"))
    if server.last_error:
        lines.append(f"{'Last error' if server.state == 'connected' else 'Error'}: {server.last_error}")
    printed = "\n".join(server.stderr.splitlines()[-_STDERR_LINES:])
    if printed and printed not in server.last_error and server.state != "connected":
        lines.append(f"It printed:\n{indent(printed, '  ')}")
    return "\n".join([headline(server), indent("\n".join(lines), "  ")])


def record(server: Server, user_file: Path) -> Json:
    """With the keys of `pi mcp list --json`."""
    config, exposures = server.config, _exposures(server)
    known: Json = {
        "name": server.name,
        "scope": "global" if config.file == user_file else "project",
        "source": str(config.file),
        "enabled": config.is_enabled,
        "exposure": config.exposure,
        "transport": _transport(server),
        "state": server.state,
        "tools": list(exposures),
    }
    optional = {
        "toolExposure": {name: each for name, each in exposures.items() if each != config.exposure},
        "resources": server.offer.has_resources,
        "error": server.last_error,
    }
    return known | {key: each for key, each in optional.items() if each}


def _exposures(server: Server) -> dict[str, str]:
    return {tool.name: server.config.exposure_of(tool.name) for tool in server.offer.tools}


def _transport(server: Server) -> str:
    entry = server.config.entry
    return one_line(entry.get("url") or " ".join([entry["command"], *entry.get("args", ())]))
