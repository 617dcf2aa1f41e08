"""Model servers on the user's own machine: listing their models, and saving them to `models.json`.

Nothing here runs unless the user asks for it.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, NamedTuple

from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.base.json_files import update_json
from pi_textual.providers.builtin import COMPLETIONS, MESSAGES
from pi_textual.providers.config import url_fault
from pi_textual.providers.failures import connection_failure, http_failure

# What Ollama gives a model on a small machine, and so the least that can be counted on.
ASSUMED_CONTEXT = 4096
_LIST_SECONDS = 5
_LOAD_SECONDS = 180


class KeyRefused(PitError):
    """The server wants a key, or another one."""


class LocalServer(NamedTuple):
    """`id` becomes the provider's id. For another address, use `server._replace(url=...)`."""

    id: str
    name: str
    url: str

    @property
    def root(self) -> str:
        """From a URL, with or without the API's own path, from `host:port`, or from a port on this machine."""
        url = re.sub(r"^:?(\d+)$", r"127.0.0.1:\1", self.url.strip())
        url = url if "://" in url else f"http://{url}"
        return re.sub(r"(/v1(/models|/chat/completions)?)?/*$", "", url, count=1)


class LocalModel(NamedTuple):
    """`context_window` is what the server really gives the model, and None until a model is loaded that decides it."""

    id: str
    context_window: int | None = None
    vision: bool = False
    reasoning: bool = False


LOCAL_SERVERS = (
    LocalServer("ollama", "Ollama", "http://127.0.0.1:11434"),
    LocalServer("llama-cpp", "llama.cpp", "http://127.0.0.1:8080"),
    LocalServer("lmstudio", "LM Studio", "http://127.0.0.1:1234"),
    LocalServer("vllm", "vLLM", "http://127.0.0.1:8000"),
)
OTHER_SERVER = LocalServer("local", "Another server", "")


async def list_models(server: LocalServer, key: str | None = None) -> list[LocalModel]:
    """The server's chat models. Raises PitError if it cannot be reached or is something else."""
    lister = {"ollama": _ollama_models, "lmstudio": _lm_studio_models}.get(server.id, _compatible_models)
    async with _connect(server, key, _LIST_SECONDS) as api:
        return [_checked(model) for model in await lister(api)]


async def measure(server: LocalServer, model: LocalModel, key: str | None = None) -> LocalModel:
    """Learn an unknown context size by having the server load the model, which can take a minute."""
    if model.context_window:
        return model
    async with _connect(server, key, _LOAD_SECONDS) as api:
        if server.id == "ollama":
            await api.fetch("/api/generate", {"model": model.id, "stream": False})
        else:
            greeting = [{"role": "user", "content": "Hi"}]
            await api.fetch("/v1/chat/completions", {"model": model.id, "messages": greeting, "max_tokens": 1})
    return next((each for each in await list_models(server, key) if each.id == model.id), model)


def save_models(path: Path, server: LocalServer, models: Sequence[LocalModel]) -> None:
    """Add the models to `models.json`, keeping whatever else the file says of them, or of anything."""

    def change(content: Json) -> None:
        try:
            provider = content.setdefault("providers", {}).setdefault(server.id, {})
            provider.setdefault("api", COMPLETIONS)
            provider["baseUrl"] = server.root if provider["api"] == MESSAGES else f"{server.root}/v1"
            # Pi offers a provider's models only if it has some key.
            provider.setdefault("apiKey", "local")
            provider.setdefault("compat", {"maxTokensField": "max_tokens"})
            entries = {entry["id"]: entry for entry in provider.get("models", ())}
        except (AttributeError, KeyError, TypeError):
            raise PitError(f"{path}: providers.{server.id} is not a valid provider. Mend it first.") from None
        for model in models:
            measured = {"contextWindow": model.context_window} if model.context_window else {}
            entries[model.id] = _entry(model) | entries.get(model.id, {}) | measured
        provider["models"] = list(entries.values())

    update_json(path, change)


def _checked(model: LocalModel) -> LocalModel:
    if not (isinstance(model.id, str) and model.id):
        raise TypeError("a model without a name")
    size = str(model.context_window)
    tokens = int(size) if size.isdecimal() else 0
    return model._replace(context_window=tokens or None)


def _entry(model: LocalModel) -> Json:
    return {
        "id": model.id,
        "reasoning": model.reasoning,
        "input": ["text", "image"] if model.vision else ["text"],
        "contextWindow": model.context_window or ASSUMED_CONTEXT,
        "cost": dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0),
    }


class _Api(NamedTuple):
    client: Any
    root: str

    async def fetch(self, path: str, body: Json | None = None, *, optional: bool = False) -> Any:
        response = await self.client.request("POST" if body else "GET", self.root + path, json=body)
        if response.status_code == 200:
            return response.json()
        if response.status_code == 401:  # llama.cpp lists its models to anyone, and refuses only `/props`
            raise KeyRefused(f"The server at {self.root} wants a valid API key.")
        if optional:
            return {}
        if response.status_code == 404 and not body:
            raise LookupError(path)
        raise http_failure(response.status_code, response.text, response.headers)


@asynccontextmanager
async def _connect(server: LocalServer, key: str | None, seconds: float) -> AsyncIterator[_Api]:
    def load() -> tuple[Any, Any]:
        import httpx

        from pi_textual.providers.http_transport import new_client

        return new_client(secure=server.root.startswith("https")), httpx

    if fault := url_fault(server.root):
        raise PitError(f"That is not an address: it {fault}.")
    client, httpx = await asyncio.to_thread(load)
    client.timeout = seconds
    try:
        async with client:
            client.headers.update({"authorization": f"Bearer {key.strip()}"} if key else {})
            yield _Api(client, server.root)
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, UnicodeEncodeError):
        raise PitError(f"Cannot ask {server.url}: the address or the key is not valid.") from None
    except httpx.ReadTimeout:
        raise PitError(f"{server.root} did not answer within {seconds:g} seconds.") from None
    except httpx.HTTPError as error:
        raise connection_failure(error, server.root, seconds) from error
    except (AttributeError, LookupError, TypeError, ValueError):
        kind = "OpenAI's API" if server.id == OTHER_SERVER.id else server.name
        advice = "Check the address, and the kind of server."
        raise PitError(f"The server at {server.root} does not answer like {kind}. {advice}") from None


async def _ollama_models(api: _Api) -> list[LocalModel]:
    """A model's trained length says little: Ollama runs it with `num_ctx`, or with a default that it does not tell."""
    names = [model["name"] for model in (await api.fetch("/api/tags"))["models"]]
    running = (await api.fetch("/api/ps", optional=True)).get("models", ())
    loaded = {model["name"]: model.get("context_length") for model in running}
    descriptions = await asyncio.gather(*(api.fetch("/api/show", {"model": name}, optional=True) for name in names))
    models = []
    for name, description in zip(names, descriptions, strict=True):
        abilities = description.get("capabilities", ["completion"])
        configured = re.search(r"num_ctx\s+(\d+)", description.get("parameters", ""))
        context = loaded.get(name) or (int(configured[1]) if configured else None)
        if "completion" in abilities:
            models.append(LocalModel(name, context, "vision" in abilities, "thinking" in abilities))
    return models


async def _lm_studio_models(api: _Api) -> list[LocalModel]:
    listed = (await api.fetch("/api/v0/models"))["data"]
    return [
        LocalModel(model["id"], model.get("loaded_context_length"), model.get("type") == "vlm")
        for model in listed
        if model.get("type") != "embeddings"
    ]


async def _compatible_models(api: _Api) -> list[LocalModel]:
    """vLLM lists a model's context size. llama.cpp has it in `/props`, per request slot."""
    listed = (await api.fetch("/v1/models"))["data"]
    models = []
    for model in listed:
        context = model.get("max_model_len") or (model.get("meta") or {}).get("n_ctx")
        properties = await api.fetch("/props", optional=True) if len(listed) == 1 and "meta" in model else {}
        context = properties.get("default_generation_settings", {}).get("n_ctx") or context
        models.append(LocalModel(model["id"], context, bool(properties.get("modalities", {}).get("vision"))))
    return models
