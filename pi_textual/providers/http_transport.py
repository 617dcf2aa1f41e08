"""The transport for every endpoint but the makers' own. It sends nothing but what the provider's settings name."""

import ssl
from collections.abc import AsyncGenerator
from contextlib import aclosing
from urllib.request import getproxies

import httpx

from pi_textual import __version__
from pi_textual.base.files import Json
from pi_textual.llm.provider import ProviderError
from pi_textual.providers.adapter import Call
from pi_textual.providers.builtin import ADAPTERS
from pi_textual.providers.failures import connection_failure
from pi_textual.providers.transport import CONNECT_SECONDS, Endpoint, payload, read_events, without_version

_HEADERS = {"user-agent": f"pit/{__version__}", "content-type": "application/json"}
_THIS_MACHINE = ("localhost", "127.0.0.1", "[::1]")


def _unproxied(own_proxy: str | None) -> dict[str, None]:
    """A proxy elsewhere would take this machine's addresses for its own. One that runs here can reach them."""
    proxies = getproxies()
    proxy = own_proxy or proxies.get("http") or proxies.get("all", "")
    if proxy.rpartition("//")[2].rpartition("@")[2].startswith(_THIS_MACHINE):
        return {}
    return dict.fromkeys(f"all://{host}" for host in _THIS_MACHINE)


def new_client(secure: bool, proxy: str | None = None) -> httpx.AsyncClient:
    """A client for https, or else for plain http, which is spared the slow loading of certificates. It blocks."""
    verify = secure or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        limits = httpx.Limits(keepalive_expiry=60)
        return httpx.AsyncClient(verify=verify, headers=_HEADERS, limits=limits, proxy=proxy, mounts=_unproxied(proxy))
    except (ImportError, ValueError, OSError, httpx.InvalidURL) as error:
        variables = "HTTPS_PROXY, HTTP_PROXY, ALL_PROXY, NO_PROXY and SSL_CERT_FILE"
        raise ProviderError(f"Cannot set up a connection ({error}). Check {variables}.") from error


class HttpTransport:
    def __init__(self, proxy: str | None, secure: bool = True) -> None:
        self._client = new_client(secure, proxy)

    async def events(self, endpoint: Endpoint, call: Call) -> AsyncGenerator[Json, None]:
        base_url, authentication = await self._destination(endpoint)
        headers = {"accept": "text/event-stream", **authentication, **endpoint.headers}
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
        """The base URL, and the headers that carry the credentials."""
        base_url, key = endpoint.model.base_url.rstrip("/"), endpoint.key or ""
        match ADAPTERS[endpoint.model.api]:
            case "anthropic_messages":
                # Compatible servers know this older version and header, whatever Anthropic's own SDK sends today.
                return without_version(base_url), {"x-api-key": key, "anthropic-version": "2023-06-01"}
            case "gemini":
                return base_url, {"x-goog-api-key": key}
        return base_url, {"authorization": f"Bearer {key}"}
