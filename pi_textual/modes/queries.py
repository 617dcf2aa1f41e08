"""The flags that print something and exit."""

import asyncio
import os
from argparse import ArgumentError, ArgumentParser
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.base.paths import Folders
from pi_textual.base.text import one_line
from pi_textual.base.units import format_tokens
from pi_textual.extensions.api import ExtensionAPI
from pi_textual.extensions.ui import Display
from pi_textual.llm.model import Model
from pi_textual.modes.stdio import ProtocolOut
from pi_textual.providers.known_keys import configured_secrets
from pi_textual.resources.flags import ResourceFlags
from pi_textual.runtime.client import NO_MODEL, Client
from pi_textual.runtime.options import Options
from pi_textual.runtime.wiring import connect
from pi_textual.sessions.export import export_session
from pi_textual.sessions.store import SessionStore, read_with_warning


def print_help(options: Options, parser: ArgumentParser) -> int:
    out = ProtocolOut()
    group = parser.add_argument_group("extensions")
    for usage, description in _loaded(options).extensions.flags.help.items():
        flag, _, metavar = usage.partition(" ")
        kind = {"metavar": metavar} if metavar else {"action": "store_true"}
        with suppress(ArgumentError):  # it is taken, and the user has been warned
            group.add_argument(flag, help=description.replace("%", "%%"), **kind)  # type: ignore[arg-type]
    out.write(parser.format_help().encode())
    return 0


def list_models(options: Options, search: str) -> int:
    out = ProtocolOut()
    available = _loaded(options).models.registry.available()
    words = search.lower().split()
    models = [model for model in available if all(word in f"{model.reference} {model.name}".lower() for word in words)]
    if not models:
        raise PitError(f"No model matches {search!r}." if available else NO_MODEL)
    rows = [("provider", "model", "context", "max-out", "thinking", "images", "$/M in", "$/M out"), *map(_row, models)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    out.write("".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in rows).encode())
    return 0


def export(options: Options, reference: str) -> int:
    folders = Folders.locate(os.environ, Path.cwd())
    path = folders.resolve(reference)
    if not path.exists() and "/" not in reference and not reference.endswith(".jsonl"):
        path = SessionStore(folders.agent_dir).find(reference, folders.cwd)
    destination = next((word for word in options.arguments if word != "--"), None)
    secrets = configured_secrets(folders.agent_dir, os.environ)
    secrets.add(options.api_key or "")
    session, warning = read_with_warning(path)
    if warning:
        Display().notify(warning, "warning")
    print(f"Exported to {export_session(session, folders, secrets, destination)}")
    return 0


def bare_api(approve: bool | None) -> ExtensionAPI:
    """`pi` for a command of the shell, with no extension loaded."""
    given: list[ExtensionAPI] = []
    _loaded(Options(approve=approve, resources=ResourceFlags(no_extensions=True)), given.append)
    return given[0]


def _row(model: Model) -> tuple[str, ...]:
    sizes = map(format_tokens, (model.context_window, model.max_tokens))
    traits = ("yes" if has else "no" for has in (model.reasoning, "image" in model.input))
    prices = (f"{model.cost.get(kind, 0):g}" if model.cost else "?" for kind in ("input", "output"))
    return (one_line(model.provider), one_line(model.id), *sizes, *traits, *prices)


def _loaded(options: Options, *setups: Callable[[ExtensionAPI], None]) -> Client:
    """A runtime with its extensions set up, for their flags and providers, and with no session started."""
    resources = replace(options.resources, offline=True)
    bare = Options(no_session=True, approve=options.approve, resources=resources, setups=setups, owns_process=True)
    client = connect(replace(bare, taken_flags=options.taken_flags), Display())
    asyncio.run(client.load())
    return client
