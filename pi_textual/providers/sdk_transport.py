"""The transports for Anthropic's and OpenAI's own services, through their official SDKs.

The SDKs own the headers, the API version and cloud credentials. Retries are left to the agent, which shows them.
"""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any
from urllib.parse import urlsplit

from pi_textual.base.files import Json
from pi_textual.providers.adapter import Call
from pi_textual.providers.bodies import limit_bodies
from pi_textual.providers.failures import connection_failure, http_failure
from pi_textual.providers.lazy_sdk import import_sdk
from pi_textual.providers.transport import CONNECT_SECONDS, Endpoint, payload, read_events, without_version


class SdkTransport(ABC):
    """An SDK's client is made for each request, since a key can change; the connections beneath it are kept."""

    package: str
    client_name: str

    def __init__(self, proxy: str | None) -> None:
        self._sdk: Any = import_sdk(self.package)
        self._client_class = getattr(self._sdk, self.client_name)
        self._connections = self._sdk.DefaultAsyncHttpxClient(**({"proxy": proxy} if proxy else {}))
        limit_bodies(self._connections)

    async def events(self, endpoint: Endpoint, call: Call) -> AsyncGenerator[Json, None]:
        options = {
            "http_client": self._connections,
            "max_retries": 0,
            "timeout": self._sdk.Timeout(endpoint.idle_timeout, connect=CONNECT_SECONDS),
            "default_headers": dict(endpoint.headers),
        }
        client = await self._client(endpoint, options)
        try:
            async with await self._send(client, call) as stream, aclosing(self._read(stream)) as events:
                async for event in events:
                    yield event
        except self._sdk.APIStatusError as error:
            raise http_failure(error.status_code, error.body, error.response.headers) from error
        except Exception as error:
            if isinstance(error, self._sdk.APIConnectionError) or type(error).__module__.startswith(("httpx", "ssl")):
                raise connection_failure(error, str(client.base_url), endpoint.idle_timeout) from error
            raise

    async def aclose(self) -> None:
        await self._connections.aclose()

    @abstractmethod
    async def _client(self, endpoint: Endpoint, options: Json) -> Any: ...

    async def _send(self, client: Any, call: Call) -> Any:
        options = {"headers": {"Content-Type": "application/json"}}
        stream_class = self._sdk.AsyncStream[object]
        return await client.post(
            call.path, content=payload(call.body), options=options, cast_to=object, stream=True, stream_cls=stream_class
        )

    def _read(self, stream: Any) -> AsyncGenerator[Json, None]:
        return read_events(stream.response)


class AnthropicTransport(SdkTransport):
    package, client_name = "anthropic", "AsyncAnthropic"

    async def _client(self, endpoint: Endpoint, options: Json) -> Any:
        base_url = without_version(endpoint.model.base_url)
        is_token = endpoint.key == endpoint.env.get("ANTHROPIC_AUTH_TOKEN", "").strip()
        if urlsplit(base_url).hostname != "api.anthropic.com" and not is_token:
            # The SDK sends a key only as a bearer token, and many gateways look for it here.
            options["default_headers"] = {"x-api-key": endpoint.key, **endpoint.headers}
        return self._client_class(api_key=endpoint.key, base_url=base_url, open_telemetry=False, **options)


class OpenAITransport(SdkTransport):
    package, client_name = "openai", "AsyncOpenAI"

    async def _client(self, endpoint: Endpoint, options: Json) -> Any:
        return self._client_class(api_key=endpoint.key, base_url=endpoint.model.base_url, **options)
