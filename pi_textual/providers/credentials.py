"""API keys: Pi's `auth.json`, and the order in which sources count."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.base.files import PRIVATE, Json, merge_json
from pi_textual.base.json_files import read_json, update_json
from pi_textual.base.masking import Secrets
from pi_textual.base.values import escape_value, expand_header, unset_variable
from pi_textual.providers.builtin import AZURE, BEDROCK, BUILTIN_PROVIDERS, CHATGPT, SECOND_VARIABLES, VERTEX
from pi_textual.providers.chatgpt.accounts import SIGN_IN, Accounts
from pi_textual.providers.special_cases import address_variables

# How the token of a Claude subscription starts. It is another product's identity.
_OAUTH_TOKEN = "sk-ant-oat"
_AWS_SOURCES = (
    "AWS_PROFILE",
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
)
_ALTERNATIVES = {
    "openai": f" A ChatGPT plan is the provider {CHATGPT}, which /login chatgpt sets up.",
    BEDROCK: " AWS_PROFILE, or AWS_ACCESS_KEY_ID with AWS_SECRET_ACCESS_KEY, works too.",
    VERTEX: " For Google Cloud credentials, set GOOGLE_CLOUD_PROJECT and GOOGLE_CLOUD_LOCATION instead.",
}


def google_project(env: Mapping[str, str]) -> str | None:
    return env.get("GOOGLE_CLOUD_PROJECT") or env.get("GCLOUD_PROJECT")


def plausible_key(key: str) -> str:
    """The key, `$VARIABLE` or `!command` without the space around it. PitError if it can be none of them."""
    key = key.strip()
    if not key or not key.isprintable() or not (key.startswith("!") or key.isascii()):
        raise PitError("That is not an API key: it should be one line of plain ASCII text.")
    if " " in key and not key.startswith("!"):
        raise PitError("That is not an API key: it has a space in it. Paste the key alone.")
    if key.startswith(_OAUTH_TOKEN):
        raise PitError("That is a subscription's OAuth token, which pit does not use. It needs an API key.")
    return key


class Credentials:
    """A key comes from `--api-key`, else `auth.json`, else `models.json`, else the provider's variable."""

    def __init__(self, path: Path, env: Mapping[str, str], secrets: Secrets, chatgpt: Accounts) -> None:
        self._path, self._env, self._secrets, self.chatgpt = path, env, secrets, chatgpt
        self._stored: dict[str, Json] = {}
        self._overrides: dict[str, str] = {}
        self._command_outputs: dict[str, str] = {}

    def reload(self) -> None:
        """Raises PitError for a broken file, and then holds no stored key."""
        self._stored = {}
        self._stored = {name: entry for name, entry in read_json(self._path).items() if isinstance(entry, dict)}

    def override(self, provider: str, key: str) -> None:
        self._overrides[provider] = key
        self._secrets.add(key.strip())

    def is_overridden(self, provider: str) -> bool:
        return provider in self._overrides

    def stored(self) -> list[str]:
        """The providers that have an API key in `auth.json`."""
        return [provider for provider in self._stored if self._stored_key(provider)]

    def oauth_logins(self) -> list[str]:
        """The providers for which Pi stored an OAuth login, which pit does not use."""
        return [provider for provider, entry in self._stored.items() if entry.get("type") == "oauth"]

    def save(self, provider: str, key: str, variables: Mapping[str, str] | None = None) -> None:
        """Store a key, or a `!command` that prints one. `variables` are added to the entry's `env`."""
        key = plausible_key(key)

        def change(content: Json) -> None:
            old = content.get(provider)
            kept = old if isinstance(old, dict) and old.get("type") == "api_key" else {}
            entry: Json = {"type": "api_key", "key": key, **({"env": dict(variables)} if variables else {})}
            content[provider] = merge_json(kept, entry)

        update_json(self._path, change, PRIVATE)
        self._command_outputs.pop(key, None)
        self.reload()

    def remove(self, provider: str) -> None:
        update_json(self._path, lambda content: content.pop(provider, None), PRIVATE)
        self.reload()

    def environment(self, provider: str) -> Mapping[str, str]:
        """The process environment, with the `env` of the provider's stored entry on top."""
        extra = self._stored.get(provider, {}).get("env")
        return {**self._env, **{k: str(v) for k, v in extra.items()}} if isinstance(extra, dict) else self._env

    def missing(self, provider: str, config: Json) -> str | None:
        """What to do before the provider can be used, or None. No command is run."""
        env, source = self.environment(provider), self._source(provider, config)
        if source is None and provider == CHATGPT:
            if not self.chatgpt.active:  # another pit may have signed in since
                with suppress(PitError):
                    self.chatgpt.reload()
            return None if self.chatgpt.active else self._how_to_sign_in()
        if source is None:
            return None if _has_cloud_credentials(provider, env) else self._how_to_add_key(provider, config)
        if source.strip().startswith(_OAUTH_TOKEN):
            return f"The key of {provider} is an OAuth token, which pit does not use. Give /login an API key."
        if name := unset_variable(source, env):
            return f"The API key of {provider} refers to the environment variable {name}, which is not set. Set it."
        address = env.get("AZURE_OPENAI_BASE_URL") or env.get("AZURE_OPENAI_RESOURCE_NAME") or config.get("baseUrl")
        if provider == AZURE and not address:
            return "Azure OpenAI also needs an address. Set AZURE_OPENAI_BASE_URL or AZURE_OPENAI_RESOURCE_NAME."
        if unset := [name for name in address_variables(provider, config) if not env.get(name, "").strip()]:
            return f"The address of {provider} needs {' and '.join(unset)}. Set that, or run /login in pit."
        return None

    async def key(self, provider: str, config: Json) -> str | None:
        """None where a cloud's credentials or a sign-in serve. A command from `auth.json` runs only once."""
        if advice := self.missing(provider, config):
            raise PitError(advice)
        source = self._source(provider, config)
        if source is None:
            return None
        if source in self._command_outputs:
            return self._command_outputs[source]
        key = await expand_header(source, self.environment(provider), f"the API key of {provider}")
        self._secrets.add(key)
        if source.startswith("!") and source == self._stored_key(provider):
            self._command_outputs[source] = key
        return key

    async def headers(self, provider: str, entry: Json) -> dict[str, str]:
        """Those of a model's entry as they are to be sent, with their names in lower case."""
        headers, env = {}, self.environment(provider)
        for name, value in entry.get("headers", {}).items():
            headers[name.lower()] = resolved = await expand_header(value, env, f"the header {name} of {provider}")
            if value.startswith("!"):
                self._secrets.add(resolved.split()[-1])
        return headers

    def _stored_key(self, provider: str) -> str | None:
        entry = self._stored.get(provider, {})
        key = entry.get("key")
        return key if entry.get("type") == "api_key" and isinstance(key, str) else None

    def _source(self, provider: str, config: Json) -> str | None:
        builtin, env = BUILTIN_PROVIDERS.get(provider), self.environment(provider)
        names = filter(None, (builtin.variable if builtin else None, SECOND_VARIABLES.get(provider)))
        variable = next(filter(None, map(env.get, names)), "")
        if provider == "anthropic" and not _bearer_token_fault(env, config):
            variable = env.get("ANTHROPIC_AUTH_TOKEN", "").strip() or variable
        override = self._overrides.get(provider, "")
        sources = (escape_value(override), self._stored_key(provider), config.get("apiKey"), escape_value(variable))
        return next((source for source in sources if source and source.strip()), None)

    def _how_to_sign_in(self) -> str:
        if {CHATGPT, "openai"} & set(self.oauth_logins()):
            return f"The stored login for ChatGPT is an OAuth login of Pi's, which pit does not use. {SIGN_IN}"
        return f"You are not signed in with ChatGPT. {SIGN_IN}"

    def _how_to_add_key(self, provider: str, config: Json) -> str:
        builtin = BUILTIN_PROVIDERS.get(provider)
        name = builtin.name if builtin else provider
        cause = f"No API key for {name}."
        if provider in self.oauth_logins():
            cause = (
                f"The stored login for {name} is an OAuth login of Pi's, which pit does not use; it needs an API key."
            )
        if provider == "anthropic" and (fault := _bearer_token_fault(self.environment(provider), config)):
            cause += f" ANTHROPIC_AUTH_TOKEN {fault}."
        if builtin:
            return f"{cause} Set {builtin.variable}, or run /login in pit.{_ALTERNATIVES.get(provider, '')}"
        return f'{cause} Give the provider an "apiKey" in models.json (any word will do for a local server).'


def _bearer_token_fault(env: Mapping[str, str], config: Json) -> str | None:
    """Why `ANTHROPIC_AUTH_TOKEN` is passed over. It is often set for another program."""
    token = env.get("ANTHROPIC_AUTH_TOKEN", "").strip()
    if token.startswith(_OAUTH_TOKEN):
        return "holds an OAuth token, which pit does not use"
    # A gateway's token must not go to Anthropic.
    if token and env.get("ANTHROPIC_BASE_URL") and "baseUrl" not in config:
        return "is for ANTHROPIC_BASE_URL, and counts once models.json has that address as anthropic's baseUrl"
    return None


def _has_cloud_credentials(provider: str, env: Mapping[str, str]) -> bool:
    if provider == BEDROCK:
        return any(env.get(name) for name in _AWS_SOURCES)
    return provider == VERTEX and bool(google_project(env) and env.get("GOOGLE_CLOUD_LOCATION"))
