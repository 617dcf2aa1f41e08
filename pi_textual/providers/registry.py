"""Every model that pit can use, and the provider that serves it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pi_textual.base.errors import PitError, noting
from pi_textual.base.files import Json, merge_json
from pi_textual.llm.model import Model, ThinkingLevel
from pi_textual.llm.provider import Provider
from pi_textual.providers.builtin import BUILTIN_PROVIDERS, CHATGPT, CLOUDS, FURTHER
from pi_textual.providers.chatgpt.accounts import Accounts
from pi_textual.providers.config import load_providers
from pi_textual.providers.credentials import Credentials
from pi_textual.providers.known_keys import configured_secrets
from pi_textual.providers.listing import Listing, model_from
from pi_textual.providers.matching import best_partial_match, exact_matches, glob_matches, split_level

if TYPE_CHECKING:
    from pi_textual.providers.remote import Connections

Choice = tuple[Model, ThinkingLevel | None]
# Whose model an unlisted id is, when no provider is named.
_MAKERS = {"claude-": "anthropic", "gpt-": "openai", "gemini-": "google"}


class ModelRegistry:
    """Built-in providers, those of `models.json`, and those that extensions register.

    A bad file never raises: it is described in `problems`. `credentials` stores and removes keys.
    """

    def __init__(self, agent_dir: Path, env: Mapping[str, str], proxy: Callable[[], str | None] = lambda: None) -> None:
        self.proxy = proxy
        self.models_path = agent_dir / "models.json"
        self.secrets = configured_secrets(agent_dir, env)
        self.credentials = Credentials(agent_dir / "auth.json", env, self.secrets, Accounts(agent_dir))
        self.problems: list[str] = []
        self._registered: dict[str, tuple[Provider, Sequence[Model]]] = {}
        self.reload()

    def reload(self) -> None:
        """Read `models.json`, `auth.json` and the ChatGPT accounts again."""
        self.problems = []
        self._configs = load_providers(self.models_path, self.problems)
        custom = [name for name, config in self._configs.items() if config["models"] and name not in CLOUDS]
        # Cloud credentials are often in the environment for other reasons, so the clouds come last.
        names = [*(name for name in BUILTIN_PROVIDERS if name not in (*FURTHER, *CLOUDS)), *custom, *FURTHER, *CLOUDS]
        for store in (self.credentials, self.credentials.chatgpt):
            with noting(self.problems):
                store.reload()
        account = self.credentials.chatgpt.active
        offered = {CHATGPT: account.models} if account else {}
        self._listings = {name: Listing(name, self._configs.get(name, {}), offered.get(name, ())) for name in names}

    def providers(self) -> list[str]:
        """Every provider's id, with or without credentials, in order of preference."""
        return list({**self._listings, **self._registered})

    def available(self) -> list[Model]:
        """The models whose provider has credentials."""
        return [model for name in self._usable() for model in self._models_of(name)]

    def find(self, provider: str, model_id: str) -> Model | None:
        """None for an unknown provider. An id that the provider does not list gives a model with no price."""
        if provider in self._registered:
            models = self._models_of(provider)
            unlisted = replace(models[0], id=model_id, name="", cost=None) if models else Model(provider, model_id)
            return next((model for model in models if model.id == model_id), unlisted)
        listing = self._listings.get(provider)
        return model_from(provider, listing.entry(model_id)) if listing else None

    def listing(self, provider: str) -> Listing:
        """For a provider that is built in or in `models.json`."""
        if not (listing := self._listings.get(provider)):
            raise PitError(self._unknown_provider(provider))
        return listing

    def lists(self, provider: str, model_id: str) -> bool:
        return any(model.id == model_id for model in self._models_of(provider))

    def resolve(self, pattern: str, provider: str | None = None) -> Choice:
        """The model for `--model`: an id, `provider/id` or part of a name, with an optional `:level`."""
        pattern = pattern.strip()
        prefix, slash, rest = pattern.partition("/")
        named = self._provider_named(prefix) if slash else None
        if provider:
            if not (known := self._provider_named(provider)):
                raise PitError(self._unknown_provider(provider))
            is_prefixed = named == known and not self.lists(known, split_level(pattern)[0])
            return self._resolve_within(known, rest if is_prefixed else pattern)
        # Gateways have ids such as `meta/llama-4`, which a further provider takes only if it lists them.
        may_give_way = named in FURTHER and not self.lists(named, split_level(rest)[0])
        if may_give_way and (found := _match(pattern, self.available(), partial=False)):
            return found
        if named and not self.missing_credentials(named):
            return self._resolve_within(named, rest)
        # A gateway's ids can start with another provider's name, as in `openai/gpt-oss-120b`.
        if found := _match(pattern, self.available(), partial=not named or may_give_way):
            return found
        return self._resolve_within(named, rest) if named else self._resolve_unavailable(pattern)

    def scope(self, patterns: Sequence[str]) -> list[Choice]:
        """The available models for `--models`, in the order of the patterns. A pattern may be a glob."""
        models, chosen = self.available(), dict[str, Choice]()
        for pattern in filter(None, map(str.strip, patterns)):
            text, level = (pattern, None) if exact_matches(pattern, models) else split_level(pattern)
            for model in exact_matches(text, models) or glob_matches(text, models) or self._closest(text, models):
                chosen.setdefault(model.reference, (model, level))
        return list(chosen.values())

    def default(self, provider: str | None = None) -> Model | None:
        """A good model to start with, among the providers that have credentials."""
        for name in self._usable():
            if provider not in (None, name):
                continue
            if name not in self._registered:
                return self.find(name, self._listings[name].default_id)
            if models := self._models_of(name):
                return models[0]
        return None

    def missing_credentials(self, provider: str) -> str | None:
        """None if the provider can be used, or else what to do about it."""
        if provider in self._registered:
            return None
        if provider not in self._listings:
            return self._unknown_provider(provider)
        return self.credentials.missing(provider, self._listings[provider].config)

    async def key_of(self, provider: str) -> str:
        """PitError if it has none, as where a sign-in or a cloud's credentials serve."""
        key = await self.credentials.key(provider, self.listing(provider).config)
        if not key:
            raise PitError(f"The provider {provider} has no API key.")
        return key

    def override_key(self, provider: str, key: str) -> None:
        """Use this key for the life of the process, ahead of any other."""
        self.credentials.override(provider, key)

    def register(self, name: str, provider: Provider, models: Sequence[Model]) -> None:
        """Add an extension's provider. It hides any other of that name, and survives `reload`."""
        self._registered[name] = provider, [replace(model, provider=name) for model in models]

    def is_registered(self, name: str) -> bool:
        return name in self._registered

    def unregister(self, name: str) -> None:
        self._registered.pop(name, None)

    def provider_for(self, model: Model) -> Provider:
        """Cheap: keys are resolved and libraries loaded when a reply is first streamed."""
        if model.provider in self._registered:
            return self._registered[model.provider][0]
        from pi_textual.providers.remote import RemoteProvider

        return RemoteProvider(self.listing(model.provider), self.credentials, self._connections)

    def warm(self, model: Model) -> None:
        """Load the libraries that the model needs. It blocks, and uses no network."""
        if model.provider in self._listings and model.provider not in self._registered:
            self._connections.warm(model)

    async def aclose(self) -> None:
        if connections := self.__dict__.pop("_connections", None):
            await connections.aclose()

    @cached_property
    def _connections(self) -> "Connections":
        from pi_textual.providers.remote import Connections

        return Connections(self.proxy)

    def _usable(self) -> list[str]:
        return [name for name in self.providers() if not self.missing_credentials(name)]

    def _models_of(self, provider: str) -> Sequence[Model]:
        if provider not in self._registered:
            return self._listings[provider].models if provider in self._listings else ()
        overrides = self._configs.get(provider, {}).get("modelOverrides", {})
        return [_overridden(m, overrides[m.id]) if m.id in overrides else m for m in self._registered[provider][1]]

    def _provider_named(self, name: str) -> str | None:
        names = self.providers()
        return name if name in names else next((each for each in names if each.lower() == name.lower()), None)

    def _unknown_provider(self, name: str) -> str:
        return f'Unknown provider "{name}". Add it to {self.models_path}, or see `pit --list-models`.'

    def _resolve_within(self, provider: str, pattern: str) -> Choice:
        if found := _match(pattern, self._models_of(provider)):
            return found
        model_id, level = split_level(pattern)
        if not model_id or not (model := self.find(provider, model_id)):
            raise PitError(f"Name a model of {provider}; `pit --list-models {provider}` shows them.")
        return model, level

    def _resolve_unavailable(self, pattern: str) -> Choice:
        """A model too new to be listed, or one whose provider has no key yet, so that the user is told which key."""
        if maker := next((name for start, name in _MAKERS.items() if pattern.startswith(start)), None):
            return self._resolve_within(maker, pattern)
        for partial in (False, True):
            for name in self.providers():
                if found := _match(pattern, self._models_of(name), partial):
                    return found
        raise PitError(f'No model matches "{pattern}". See `pit --list-models`, or write it as provider/id.')

    def _closest(self, pattern: str, models: Sequence[Model]) -> list[Model]:
        prefix, slash, rest = pattern.partition("/")
        if slash and (named := self._provider_named(prefix)):
            pattern, models = rest, [model for model in models if model.provider == named]
        best = best_partial_match(pattern, models)
        return [best] if best else []


def _match(pattern: str, models: Sequence[Model], partial: bool = True) -> Choice | None:
    # The whole pattern comes first, since an id can itself end in something like `:high`.
    text, level = (pattern, None) if exact_matches(pattern, models) else split_level(pattern)
    found = exact_matches(text, models)
    found = [model for model in found if model.provider not in FURTHER] or found
    if {model.provider for model in found} == {CHATGPT, "openai"}:  # signing in must not break a bare id
        found = [model for model in found if model.provider == CHATGPT]
    if len(found) > 1:
        choices = ", ".join(model.reference for model in found)
        raise PitError(f'Several providers offer "{text}". Choose one with --provider, or write one of: {choices}.')
    if found:
        return found[0], level
    model = best_partial_match(text, models) if partial else None
    return (model, level) if model else None


def _overridden(model: Model, changes: Json) -> Model:
    entry = {**model.to_wire(), "cost": model.cost and dict(model.cost), "compat": dict(model.compat)}
    return model_from(model.provider, merge_json(entry, changes))
