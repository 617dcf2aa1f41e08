"""A provider over HTTP: it joins a model's adapter, transport and credentials."""

import asyncio
import os
import re
import threading
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from pi_textual.base.errors import PitError, explain
from pi_textual.base.files import Json
from pi_textual.base.limits import REPLY_EVENTS
from pi_textual.llm.model import Model
from pi_textual.llm.provider import Chunk, Finish, ProviderError, Request, TokenCounts
from pi_textual.llm.reply_size import over_the_limit
from pi_textual.providers import special_cases
from pi_textual.providers.adapter import Adapter, EventDecoder
from pi_textual.providers.builtin import ADAPTERS, CHATGPT
from pi_textual.providers.chatgpt import plan
from pi_textual.providers.chatgpt.tokens import access_token
from pi_textual.providers.credentials import Credentials
from pi_textual.providers.failures import HttpFailure, idle_failure
from pi_textual.providers.history import History, is_own
from pi_textual.providers.listing import Listing

if TYPE_CHECKING:
    from pi_textual.providers.transport import Endpoint, Transport

_STALE_SIGNATURE = re.compile(
    r"signature.*(thinking|thought)|(thinking|thought).*signature|encrypted.content", re.I | re.S
)
# How long to wait for the token counts and the end of the response, once the reply itself is over.
_TRAILER_SECONDS = 3
# A shorter key is a placeholder such as "ollama", and hiding it would only garble messages.
_SHORTEST_SECRET = 8


class _Route(NamedTuple):
    adapter: Adapter
    transport: "Transport"


class Connections:
    """What outlives a request: loaded transports with their open connections, and what a service has refused."""

    def __init__(self, proxy: Callable[[], str | None]) -> None:
        self.proxy = proxy
        # Stands for the session in a request that names none, as a summary.
        self.id = os.urandom(16).hex()
        self._routes: dict[tuple[str, str, str], _Route] = {}
        self._transports: dict[object, Transport] = {}
        self._loading = threading.Lock()
        # By model: the time of the newest reply whose signatures it refused.
        self.refused_until: dict[str, int] = {}
        self._history: History | None = None

    def history(self, request: Request) -> History:
        """A request that asks for no caching, as a summary does, leaves that of the conversation alone."""
        model, refused_until = request.model, self.refused_until.get(request.model.reference)
        if not request.cache_key:
            return History(model, refused_until)
        if not self._history or (self._history.model, self._history.refused_until) != (model, refused_until):
            self._history = History(model, refused_until)
        return self._history

    def warm(self, model: Model) -> None:
        # A failure is reported when a request meets it again.
        with suppress(Exception):
            self._load(model)

    async def route(self, model: Model) -> _Route:
        known = self._routes.get((model.provider, model.api, model.base_url))
        return known or await asyncio.to_thread(self._load, model)

    async def aclose(self) -> None:
        for transport in list(self._transports.values()):
            await transport.aclose()

    def _load(self, model: Model) -> _Route:
        from pi_textual.providers.routes import route_for

        adapter, new_transport, proxy = route_for(model, self.proxy())
        with self._loading:
            if (new_transport, proxy) not in self._transports:
                self._transports[new_transport, proxy] = new_transport(proxy)
            route = _Route(adapter, self._transports[new_transport, proxy])
            self._routes[model.provider, model.api, model.base_url] = route
        return route


class RemoteProvider:
    def __init__(self, listing: Listing, credentials: Credentials, connections: Connections) -> None:
        self._listing, self._credentials, self._connections = listing, credentials, connections

    async def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        request = replace(request, thinking_level=request.model.nearest_thinking_level(request.thinking_level))
        secrets: list[str] = []
        try:
            route = await self._connections.route(request.model)
            endpoint = await self._endpoint(request)
            may_renew = endpoint.is_plan
            while True:
                secrets += [
                    endpoint.key or "",
                    *(v for name, v in endpoint.headers.items() if name != "anthropic-beta"),
                ]
                has_begun = False
                try:
                    async with aclosing(self._exchange(route, endpoint, request)) as chunks:
                        async for chunk in chunks:
                            has_begun = True
                            yield chunk
                    return
                except ProviderError as error:
                    if may_renew and isinstance(error, HttpFailure) and error.status == 401:
                        may_renew, endpoint = False, await self._endpoint(request, refused=endpoint.key)
                    elif has_begun or not self._give_up_signatures(request, error):
                        raise _explained(error, endpoint) from None
        except ProviderError as error:
            raise ProviderError(_hidden(str(error), secrets), error.kind, error.retry_after) from None
        except Exception as error:
            message = str(error) if isinstance(error, PitError) else f"The request failed: {explain(error)}"
            raise ProviderError(_hidden(message, secrets)) from None

    async def _endpoint(self, request: Request, refused: str | None = None) -> "Endpoint":
        """`refused` is a sign-in's token that the service has just turned down."""
        from pi_textual.providers.transport import Endpoint

        provider, config = self._listing.provider, self._listing.config
        key, env = await self._credentials.key(provider, config), self._credentials.environment(provider)
        if is_plan := provider == CHATGPT and key is None:
            key = await asyncio.to_thread(access_token, self._credentials.chatgpt, self._connections.proxy(), refused)
        headers = {"authorization": f"Bearer {key}"} if config.get("authHeader") and key else {}
        if key and (own_header := special_cases.KEY_HEADERS.get(provider)):
            headers[own_header], key = f"Bearer {key}", None
        headers |= await self._credentials.headers(provider, self._listing.entry(request.model.id))
        model = special_cases.with_address(request.model, env)
        return Endpoint(model, key, headers, env, request.idle_timeout or None, is_plan)

    async def _exchange(self, route: _Route, endpoint: "Endpoint", request: Request) -> AsyncGenerator[Chunk, None]:
        call = route.adapter.encode(request, self._connections.history(request))
        if ADAPTERS[request.model.api].startswith("openai"):
            entry = self._listing.entry(request.model.id)
            call.body.update(entry.get("samplingParams", {}))
            call.body.update(entry.get("samplingParamsByThinkingLevel", {}).get(request.thinking_level, {}))
        if endpoint.is_plan:
            call = call._replace(body=plan.acceptable(call.body))
        session = special_cases.session_headers(request.model, request.cache_key or self._connections.id)
        headers = {**call.headers, **session, **endpoint.headers}
        if "anthropic-beta" in call.headers and "anthropic-beta" in endpoint.headers:
            headers["anthropic-beta"] += "," + call.headers["anthropic-beta"]
        decoder, patience, count = route.adapter.Decoder(), _Patience(request), 0
        async with aclosing(route.transport.events(endpoint._replace(headers=headers), call)) as events:
            while (event := await patience.next_of(events)) is not None:
                if (count := count + 1) > REPLY_EVENTS:
                    raise over_the_limit(f"{REPLY_EVENTS:,} events")
                for chunk in _decode(decoder, event):
                    yield chunk
                    patience.note(chunk)
        if not patience.is_over and request.model.compat.get("supportsFinishReason") is False:
            yield Finish()

    def _give_up_signatures(self, request: Request, error: ProviderError) -> bool:
        """Signatures can lapse when the prompt, the tools or the account change, and would fail every later turn."""
        model, refused = request.model, self._connections.refused_until
        times = [m.get("timestamp", 0) for m in request.messages if m["role"] == "assistant" and is_own(m, model)]
        if error.kind != "fatal" or not _STALE_SIGNATURE.search(str(error)):
            return False
        if max(times, default=-1) <= refused.get(model.reference, -1):
            return False
        refused[model.reference] = max(times)
        return True


class _Patience:
    """The idle time-out. Only a part of the reply renews it, as a hung service may send keep-alives for ever."""

    def __init__(self, request: Request) -> None:
        self._request, self._clock = request, asyncio.get_running_loop().time
        self._renewed = self._clock()
        self._last: Chunk | None = None
        self.is_over = False

    def note(self, chunk: Chunk) -> None:
        if self.is_over or isinstance(chunk, TokenCounts):
            return
        self.is_over = isinstance(chunk, Finish)
        if isinstance(chunk, Finish) or chunk.text or (chunk.fields and chunk != self._last):
            self._renewed, self._last = self._clock(), chunk

    async def next_of(self, events: AsyncGenerator[Json, None]) -> Json | None:
        """Reading to the very end lets the connection be used again, but a whole reply is not lost over it."""
        seconds = _TRAILER_SECONDS if self.is_over else self._request.idle_timeout
        try:
            async with asyncio.timeout_at(self._renewed + seconds if seconds else None):
                return await anext(events, None)
        except TimeoutError:
            if not self.is_over:
                raise idle_failure(self._request.model.base_url, seconds) from None
        except ProviderError:
            if not self.is_over:
                raise
        return None


def _decode(decoder: EventDecoder, event: Json) -> Iterator[Chunk]:
    try:
        yield from decoder.feed(event)
    except (KeyError, TypeError, AttributeError) as error:
        raise ProviderError(f"The server sent an event that does not fit its API ({explain(error)}).") from error


def _explained(error: ProviderError, endpoint: "Endpoint") -> ProviderError:
    if not isinstance(error, HttpFailure):
        return error
    if error.status == 400 and not error.detail and special_cases.overflows_silently(endpoint.model):
        return ProviderError(
            "HTTP 400 with no reason, which from Cerebras means that the prompt is too long.", "overflow"
        )
    return plan.explained(error) if endpoint.is_plan else error


def _hidden(message: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret := secret.removeprefix("Bearer ")) >= _SHORTEST_SECRET:
            message = message.replace(secret, "[hidden]")
    return message
