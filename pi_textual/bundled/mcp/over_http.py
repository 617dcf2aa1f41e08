"""The transport to a remote server, and what its failures mean."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import httpx2
from mcp import MCPError
from mcp.client.oauth import AuthorizationRequiredError, BearerAuth, OAuthError, OAuthUnavailableError
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError

from pi_textual.bundled.mcp.config import Config
from pi_textual.bundled.mcp.failures import NeedsSignIn, Unavailable
from pi_textual.bundled.mcp.oauth import SignIn
from pi_textual.bundled.mcp.offer import LONGEST_MESSAGE
from pi_textual.extensions import ExtensionAPI, PitError, settings
from pi_textual.extensions.helpers import Json, explain, http_client

_CONNECT_SECONDS, _GOODBYE_SECONDS = 30, 1
# The library says this for any status, if the body has nothing better.
_VAGUE = ("Server returned an error response", "Not Found")


class OverHttp:
    def __init__(self, pi: ExtensionAPI, config: Config, entry: Json) -> None:
        self._pi, self._config, self._entry = pi, config, entry
        self._provider = entry.get("auth", {}).get("provider")
        self._refusal: httpx2.Response | None = None

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        url = self._entry["url"]
        # A call has its own time limit, and the stream of announcements may be silent for hours.
        new_client = partial(httpx2.AsyncClient, timeout=httpx2.Timeout(_CONNECT_SECONDS, read=None))
        client = await asyncio.to_thread(http_client, new_client, url, self._pi.setting(settings.HTTP_PROXY))
        client.headers.update(self._entry["headers"])
        client.event_hooks["request"].append(_limit_goodbye)
        client.event_hooks["response"].append(self._note_status)
        if self._provider:
            await self._pi.provider_key(self._provider)  # the library would hide why there is none
            client.auth = BearerAuth(partial(self._pi.provider_key, self._provider))
        elif self._config.uses_oauth and not httpx2.URL(url).userinfo:
            client.auth = SignIn(self._pi, self._config.name, self._entry).auth
        streams = streamable_http_client(
            url, http_client=client, max_sse_event_size=LONGEST_MESSAGE, keep_open_on_network_error=True
        )
        async with client, streams as both:
            yield both

    def explain(self, error: Exception) -> PitError | None:
        """None if it has nothing to do with HTTP."""
        if isinstance(error, AuthorizationRequiredError) and self._provider:
            return PitError(f"It refused the key of {self._provider}. /login changes that key.")
        if isinstance(error, AuthorizationRequiredError):
            more = "It asks for more rights. " if error.reason == "insufficient_scope" else ""
            return NeedsSignIn(f"{more}Run /mcp login {self._config.name}, or pit mcp login {self._config.name}.")
        if isinstance(error, OAuthError):
            kind = Unavailable if isinstance(error, OAuthUnavailableError) else PitError
            return kind(f"Its sign-in failed: {error}.")
        if isinstance(error, ConnectionClosedError):
            return Unavailable(f"The connection failed: {explain(error.__cause__ or error).rstrip('.')}.")
        if type(error) is MCPError and error.message in _VAGUE and (refusal := self._refusal):
            status = refusal.status_code
            kind = Unavailable if status in (408, 429) or status >= 500 else PitError
            advice = " Check its headers." if status in (401, 403) else ""
            return kind(f"It answered HTTP {status} {refusal.reason_phrase}.{advice}")
        return None

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.is_error and response.request.method == "POST":
            self._refusal = response
            if self._config.uses_oauth:
                await SignIn(self._pi, self._config.name, self._entry).note_challenge(response)


async def _limit_goodbye(request: httpx2.Request) -> None:
    """The library says it before it reports a failure, and a server that has frozen would never answer."""
    if request.method == "DELETE":
        request.extensions["timeout"] = httpx2.Timeout(_GOODBYE_SECONDS).as_dict()
