"""The transports for Azure OpenAI, Amazon Bedrock and Google Vertex AI."""

import asyncio
import json
import os
import re
from collections.abc import AsyncGenerator, Mapping
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from pi_textual.base.files import Json
from pi_textual.llm.provider import ProviderError
from pi_textual.providers.adapter import Call
from pi_textual.providers.credentials import google_project
from pi_textual.providers.failures import stream_failure
from pi_textual.providers.http_transport import HttpTransport
from pi_textual.providers.sdk_transport import SdkTransport
from pi_textual.providers.transport import Endpoint, payload

_AZURE_HOSTS = (".openai.azure.com", ".ai.azure.com", ".cognitiveservices.azure.com")
# Bedrock offers the API version that the SDK sends only for these.
_SINCE_CLAUDE_4_7 = re.compile(r"claude-[a-z]+-(4-[7-9]|[5-9])")


def _from_extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        advice = f"Install pit with the {extra} extra: `pipx install --force '.[{extra}]'` in its folder."
        raise ProviderError(f"This provider needs the Python package {error.name}. {advice}") from error


def azure_base_url(env: Mapping[str, str], configured: str) -> str:
    resource = env.get("AZURE_OPENAI_RESOURCE_NAME")
    url = env.get("AZURE_OPENAI_BASE_URL") or (f"https://{resource}.openai.azure.com" if resource else configured)
    parts = urlsplit(url.strip())
    if (parts.hostname or "").endswith(_AZURE_HOSTS) and parts.path.strip("/") in ("", "openai", "openai/v1/responses"):
        return f"{parts.scheme}://{parts.netloc}/openai/v1"
    return url.strip()


class AzureTransport(SdkTransport):
    package, client_name = "openai", "AsyncOpenAI"

    def events(self, endpoint: Endpoint, call: Call) -> AsyncGenerator[Json, None]:
        pairs = (pair.partition("=") for pair in endpoint.env.get("AZURE_OPENAI_DEPLOYMENT_NAME_MAP", "").split(","))
        deployment = {model.strip(): name.strip() for model, _, name in pairs}.get(endpoint.model.id)
        return super().events(endpoint, call._replace(body={**call.body, "model": deployment or endpoint.model.id}))

    async def _client(self, endpoint: Endpoint, options: Json) -> Any:
        # The SDK adds these from the environment, but they are meant for OpenAI.
        custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
        withheld = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *custom], self._sdk.omit)
        options["default_headers"] = {**withheld, "api-key": endpoint.key, **endpoint.headers}
        return self._client_class(
            api_key=endpoint.key,
            base_url=azure_base_url(endpoint.env, endpoint.model.base_url),
            default_query={"api-version": endpoint.env.get("AZURE_OPENAI_API_VERSION") or "v1"},
            **options,
        )


class _HostedClaude(SdkTransport):
    package = "anthropic"

    async def _send(self, client: Any, call: Call) -> Any:
        """The SDK moves the model into the URL, so it needs the body as an object."""
        body = json.loads(payload(call.body))
        named = {key: body.pop(key) for key in ("model", "max_tokens", "messages", "stream")}
        return await client.messages.create(**named, extra_body=body)


class BedrockTransport(_HostedClaude):
    client_name = "AsyncAnthropicBedrock"

    def __init__(self, proxy: str | None) -> None:
        self._errors = _from_extra("botocore.exceptions", "bedrock")
        super().__init__(proxy)

    async def _client(self, endpoint: Endpoint, options: Json) -> Any:
        env = endpoint.env
        if endpoint.key:
            identity: Json = {"api_key": endpoint.key}
        elif env.get("AWS_ACCESS_KEY_ID"):
            identity = {
                "aws_access_key": env["AWS_ACCESS_KEY_ID"],
                "aws_secret_key": env.get("AWS_SECRET_ACCESS_KEY"),
                "aws_session_token": env.get("AWS_SESSION_TOKEN"),
            }
        else:
            identity = {"aws_profile": env.get("AWS_PROFILE")}
        # Only a profile can bring a region of its own, which the SDK reads from disk.
        fallback = None if identity.get("aws_profile") else "us-east-1"
        options |= identity | {"aws_region": env.get("AWS_REGION") or env.get("AWS_DEFAULT_REGION") or fallback}
        try:
            return await asyncio.to_thread(
                self._client_class,
                base_url=endpoint.model.base_url or None,
                open_telemetry=False,
                **options,
            )
        except (ValueError, self._errors.BotoCoreError) as error:
            raise ProviderError(f"Cannot use Amazon Bedrock: {error}") from error

    async def _send(self, client: Any, call: Call) -> Any:
        if not _SINCE_CLAUDE_4_7.search(call.body["model"]):
            call = call._replace(body={**call.body, "anthropic_version": "bedrock-2023-05-31"})
        try:
            return await super()._send(client, call)
        except (RuntimeError, self._errors.BotoCoreError, self._errors.ClientError) as error:
            raise ProviderError(f"Cannot get AWS credentials: {error}") from error

    async def _read(self, stream: Any) -> AsyncGenerator[Json, None]:
        """Bedrock frames its events in a binary format, which the SDK decodes."""
        try:
            async for event in stream:
                yield event.to_dict(warnings=False)
        except self._sdk.APIStatusError as error:
            raise stream_failure(error.body) from error


class _GoogleLogin:
    """Gives a transport access tokens from Google's application default credentials."""

    _credentials: Any = None

    async def _access_token(self, env: Mapping[str, str]) -> str:
        return env.get("GOOGLE_OAUTH_ACCESS_TOKEN") or await asyncio.to_thread(self._refreshed_token)

    def _refreshed_token(self) -> str:
        auth, requests = (_from_extra(name, "vertex") for name in ("google.auth", "google.auth.transport.requests"))
        try:
            if self._credentials is None:
                self._credentials, _ = auth.default(scopes=["https://www.googleapis.com/auth/cloud-platform"])
            if not self._credentials.valid:
                self._credentials.refresh(requests.Request())
        except auth.exceptions.GoogleAuthError as error:
            advice = "Run `gcloud auth application-default login`."
            raise ProviderError(f"Cannot get Google Cloud credentials ({error}). {advice}") from error
        return str(self._credentials.token)


def vertex_base_url(location: str) -> str:
    if location in ("us", "eu"):
        return f"https://aiplatform.{location}.rep.googleapis.com/v1"
    region = "" if location == "global" else f"{location}-"
    return f"https://{region}aiplatform.googleapis.com/v1"


def _project_and_location(env: Mapping[str, str]) -> tuple[str, str]:
    if not (project := google_project(env)):
        raise ProviderError(
            "This model needs Google Cloud credentials. Set GOOGLE_CLOUD_PROJECT and GOOGLE_CLOUD_LOCATION."
        )
    return project, env.get("GOOGLE_CLOUD_LOCATION") or "global"


class VertexClaudeTransport(_HostedClaude, _GoogleLogin):
    client_name = "AsyncAnthropicVertex"

    async def _client(self, endpoint: Endpoint, options: Json) -> Any:
        project, location = _project_and_location(endpoint.env)
        return self._client_class(
            project_id=project,
            region=location,
            access_token=await self._access_token(endpoint.env),
            base_url=endpoint.model.base_url or vertex_base_url(location),
            open_telemetry=False,
            **options,
        )


class VertexGeminiTransport(HttpTransport, _GoogleLogin):
    async def _destination(self, endpoint: Endpoint) -> tuple[str, dict[str, str]]:
        if endpoint.key:
            location, scope, authentication = "global", "", {"x-goog-api-key": endpoint.key}
        else:
            project, location = _project_and_location(endpoint.env)
            scope = f"/projects/{project}/locations/{location}"
            authentication = {"authorization": f"Bearer {await self._access_token(endpoint.env)}"}
        root = endpoint.model.base_url.rstrip("/") or vertex_base_url(location)
        return f"{root}{scope}/publishers/google", authentication
