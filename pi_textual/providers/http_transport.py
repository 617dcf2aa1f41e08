"""The transport for every endpoint but the makers' own. It sends nothing but what the provider's settings name."""

import asyncio
import ssl
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from functools import partial
from typing import TypeVar
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx

from pi_textual import __version__
from pi_textual.base.files import Json
from pi_textual.llm.model import Model
from pi_textual.llm.provider import ProviderError
from pi_textual.providers.adapter import Call
from pi_textual.providers.bodies import limit_bodies
from pi_textual.providers.builtin import ADAPTERS
from pi_textual.providers.failures import connection_failure, http_failure
from pi_textual.providers.transport import CONNECT_SECONDS, Endpoint, payload, read_events, without_version

T = TypeVar("T")
_PAGE_SECONDS = 10
_THIS_MACHINE = ("localhost", "127.0.0.1", "[::1]")


def proxy_for(url: str, configured: str | None) -> str | None:
    """The proxy of the settings, or None where the process's environment has its own say."""
    address = urlsplit(url)
    if not configured or address.scheme in getproxies() or proxy_bypass(address.netloc):
        return None
    return configured if "://" in configured else f"http://{configured}"


def _unproxied(own_proxy: str | None) -> dict[str, None]:
    """A proxy elsewhere would take this machine's addresses for its own. One that runs here can reach them."""
    proxies = getproxies()
    proxy = own_proxy or proxies.get("http") or proxies.get("all", "")
    if proxy.rpartition("//")[2].rpartition("@")[2].startswith(_THIS_MACHINE):
        return {}
    return dict.fromkeys(f"all://{host}" for host in _THIS_MACHINE)


def new_client(secure: bool, proxy: str | None = None) -> httpx.AsyncClient:
    """A client for https, or else for plain http, which is spared the slow loading of certificates. It blocks."""
    return set_up(partial(httpx.AsyncClient, limits=httpx.Limits(keepalive_expiry=60)), secure, proxy)


def set_up(client_class: Callable[..., T], secure: bool, proxy: str | None) -> T:
    """Any client of httpx's kind, under pit's name and with the proxy."""
    verify = secure or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        headers = {"user-agent": f"pit/{__version__}"}
        return client_class(verify=verify, headers=headers, proxy=proxy, mounts=_unproxied(proxy))
    except (ImportError, ValueError, OSError, httpx.InvalidURL) as error:
        variables = "HTTPS_PROXY, HTTP_PROXY, ALL_PROXY, NO_PROXY and SSL_CERT_FILE"
        raise ProviderError(f"Cannot set up a connection ({error}). Check {variables}.") from error


async def fetch_page(url: str, headers: Mapping[str, str], proxy: str | None) -> httpx.Response:
    """One GET, on a connection of its own. ProviderError unless it succeeds."""
    client = await asyncio.to_thread(lambda: new_client(url.lower().startswith("https"), proxy_for(url, proxy)))
    try:
        async with client, asyncio.timeout(_PAGE_SECONDS):
            response = await client.get(url, headers=headers, timeout=None)
    except (httpx.HTTPError, httpx.InvalidURL, ssl.SSLError, TimeoutError) as error:
        raise connection_failure(error, url, _PAGE_SECONDS) from error
    if response.status_code != 200:
        raise http_failure(response.status_code, response.text, response.headers)
    return response


def destination(model: Model, key: str | None) -> tuple[str, dict[str, str]]:
    """The base URL, and the headers that carry the key."""
    base_url = model.base_url.rstrip("/")
    match ADAPTERS[model.api]:
        case "anthropic_messages":
            # Compatible servers know this older version and header, whatever Anthropic's own SDK sends today.
            return without_version(base_url), {"anthropic-version": "2023-06-01", **({"x-api-key": key} if key else {})}
        case "gemini":
            return base_url, {"x-goog-api-key": key} if key else {}
    return base_url, {"authorization": f"Bearer {key}"} if key else {}


class HttpTransport:
    def __init__(self, proxy: str | None, secure: bool = True) -> None:
        self._client = new_client(secure, proxy)
        limit_bodies(self._client)

    async def events(self, endpoint: Endpoint, call: Call) -> AsyncGenerator[Json, None]:
        base_url, authentication = await self._destination(endpoint)
        headers = {
            "accept": "text/event-stream",
            "content-type": "application/json",
            **authentication,
            **endpoint.headers,
        }
        timeout = httpx.Timeout(endpoint.idle_timeout, connect=CONNECT_SECONDS)
        url, content = base_url + call.path, payload(call.body)
        try:
            async with (
                self._client.stream("POST", url, content=content, headers=headers, timeout=timeout) as response,
                aclosing(read_events(response)) as events,
            ):
                async for event in events:
                    yield event
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError) as error:
            raise ProviderError(
                f"Cannot send the request ({error}). Check the provider's baseUrl and headers."
            ) from error
        except (httpx.HTTPError, ssl.SSLError) as error:
            raise connection_failure(error, url, endpoint.idle_timeout) from error

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _destination(self, endpoint: Endpoint) -> tuple[str, dict[str, str]]:
        return destination(endpoint.model, endpoint.key)
