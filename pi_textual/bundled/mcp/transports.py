"""Connecting to a server, over its process or over HTTP. Importing this imports the `mcp` package."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from mcp import Client, MCPError
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.types import Implementation, ListRootsResult, Root
from pydantic import FileUrl, ValidationError

from pi_textual import __version__
from pi_textual.bundled.mcp.config import Config
from pi_textual.bundled.mcp.connection import Connection
from pi_textual.bundled.mcp.failures import Disconnected, HandshakeRefused
from pi_textual.bundled.mcp.leniency import first_fault, lenient
from pi_textual.bundled.mcp.offer import Offer
from pi_textual.bundled.mcp.over_http import OverHttp
from pi_textual.bundled.mcp.over_stdio import over_stdio
from pi_textual.extensions import ExtensionAPI, PitError
from pi_textual.extensions.helpers import Json, Service, explain

# Without a handler, its tracebacks would go to standard error.
logging.getLogger("mcp").addHandler(logging.NullHandler())
logging.getLogger("client").addHandler(logging.NullHandler())


async def connect(
    pi: ExtensionAPI,
    config: Config,
    entry: Json,
    service: Service | None,
    is_stateless: bool,
    adopt: Callable[[Connection, Offer], None],
    warn: Callable[[str], None],
) -> None:
    """Keeps a connection until it fails, and raises PitError then. The task that enters a client must leave it."""
    http = None if service else OverHttp(pi, config, entry)
    ended: list[PitError] = []

    def explained(error: Exception) -> PitError:
        cause = _first_of(error)
        if ended and isinstance(cause, ConnectionClosedError):
            return ended[0]
        return (http and http.explain(cause)) or _explain(cause, pi.mask)

    def end(cause: PitError) -> None:
        ended.append(cause)
        connection.end(cause)

    async def roots(context: Any) -> ListRootsResult:
        return ListRootsResult(roots=[Root(uri=FileUrl(pi.ctx.cwd.as_uri()), name=pi.ctx.cwd.name)])

    def complain(fault: str) -> None:
        warn(f"The MCP server {config.name} {fault}")

    connection = Connection(config.timeout, explained, pi.mask)
    on_noise = partial(complain, "prints lines that are not MCP. They are ignored.")
    client = Client(
        http.transport() if http else over_stdio(service, end, on_noise),  # type: ignore[arg-type]
        # `auto` asks for the stateless revision first, and some older servers never answer again after that.
        mode="auto" if is_stateless else "legacy",
        client_info=Implementation(name="pit", version=__version__),
        list_roots_callback=roots,
        message_handler=connection.hear,
        validate_tool_results=False,  # the call has happened, so the model should see what came of it
        middleware=[partial(lenient, complain)],
        cache=None,
    )
    has_shaken_hands = False
    try:
        async with asyncio.timeout(config.timeout) as limit, client:
            has_shaken_hands = True
            offer = await connection.first_offer(client)
            with suppress(RuntimeError):  # the time was up already
                limit.reschedule(None)
            await connection.follow(offer, partial(adopt, connection), is_stateless=client.protocol_version >= "2026")
    except TimeoutError:
        raise PitError(f"It did not answer within {config.timeout:g} seconds.") from None
    except Exception as error:
        failure, cause = explained(error), _first_of(error)
        is_refusal = type(cause) is MCPError and type(failure) is PitError
        if is_refusal and not (has_shaken_hands or is_stateless):
            raise HandshakeRefused(str(failure)) from error
        raise failure from error


def _first_of(error: Exception) -> Exception:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    return error


def _explain(error: Exception, mask: Callable[[str], str]) -> PitError:
    if isinstance(error, PitError):
        return error
    if isinstance(error, SessionNotFoundError):
        return Disconnected("It no longer knows this connection.")
    if isinstance(error, ConnectionClosedError):
        return Disconnected("The connection was closed.")
    if isinstance(error, MCPError):
        return PitError(f"It answered with the error {error.code}: {mask(error.message)[:4000]}")
    if isinstance(error, ValidationError):
        return PitError(f"Its answer is malformed: {first_fault(error)}.")
    return PitError(explain(error))
