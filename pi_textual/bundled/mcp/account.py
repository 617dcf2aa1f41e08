"""Signing in and out, for `/mcp` and for `pit mcp` alike."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from pi_textual.bundled.mcp.server import Server, load_library
from pi_textual.bundled.mcp.values import expanded_entry
from pi_textual.extensions import ExtensionAPI, PitError
from pi_textual.extensions.helpers import open_in_browser

if TYPE_CHECKING:
    from pi_textual.bundled.mcp.oauth import SignIn

SECONDS = 300
PASTE = "If the browser ends on a page that cannot load, paste its address"


async def sign_in(
    pi: ExtensionAPI,
    server: Server,
    say: Callable[[str], None],
    ask: Callable[[], Awaitable[str | None]],
    seconds: float = SECONDS,
) -> None:
    """`ask` gives what the user has pasted, or None if they cannot paste."""
    is_first = True

    async def visit(url: str) -> str | None:
        nonlocal is_first
        if is_first:
            is_first = False
            has_browser = await asyncio.to_thread(open_in_browser, url, pi.env)
            say(f"{'Your browser is opening' if has_browser else 'Open'} this page to sign in to {server.name}:\n{url}")
        else:
            say("That is not the address on which this sign-in ended.")
        return await ask()

    await (await _sign_in_of(pi, server)).sign_in(visit, seconds)


async def sign_out(pi: ExtensionAPI, server: Server) -> str:
    """Gives what to tell the user."""
    was_signed_in = await (await _sign_in_of(pi, server)).sign_out()
    return f"Signed out of {server.name}." if was_signed_in else f"You were not signed in to {server.name}."


async def _sign_in_of(pi: ExtensionAPI, server: Server) -> SignIn:
    if not server.config.uses_oauth:
        raise PitError(f"{server.name} has no sign-in. Only a server with a url and no credential of its own has one.")
    entry = await expanded_entry(pi, server.config)
    await load_library()
    from pi_textual.bundled.mcp.oauth import SignIn

    return SignIn(pi, server.name, entry)
