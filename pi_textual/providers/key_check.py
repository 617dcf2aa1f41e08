"""Asking a provider whether it knows a key, by a request that costs nothing."""

import re

from pi_textual.base.errors import PitError
from pi_textual.base.values import expand_header
from pi_textual.providers.credentials import plausible_key
from pi_textual.providers.failures import HttpFailure
from pi_textual.providers.http_transport import destination, fetch_page
from pi_textual.providers.listing import model_from
from pi_textual.providers.registry import ModelRegistry

# Pages that want a key. Several other providers list their models to anyone, which would prove nothing.
PAGES = {
    "anthropic": "/v1/models",
    "openrouter": "/key",
    "vercel-ai-gateway": "/v1/credits",
    **dict.fromkeys(("openai", "google", "deepseek", "xai", "groq", "cerebras", "together"), "/models"),
    **dict.fromkeys(("moonshotai", "moonshotai-cn", "kimi-coding"), "/models"),
    "mistral": "/v1/models",
}
_BAD_KEY = re.compile(r"api.?key", re.IGNORECASE)
# A restricted key may be barred from the page and still reach the models.
_RESTRICTED = re.compile(r"scope|permission", re.IGNORECASE)


class WrongKey(PitError):
    """The provider said that the key is not valid."""


def can_check(provider: str, typed: str) -> bool:
    """A `!command` is not run for it."""
    return provider in PAGES and not typed.startswith("!")


async def check_key(registry: ModelRegistry, provider: str, typed: str) -> bool:
    """True, or WrongKey, or another PitError where the answer tells nothing of the key."""
    listing, credentials = registry.listing(provider), registry.credentials
    key = plausible_key(await expand_header(typed, credentials.environment(provider), "the key"))
    entry = listing.entry(listing.default_id)
    root, headers = destination(model_from(provider, entry), key)
    if listing.config.get("authHeader") or provider in ("anthropic", "vercel-ai-gateway"):
        headers["authorization"] = f"Bearer {key}"
    headers |= await credentials.headers(provider, entry)
    page = PAGES[provider].removeprefix("/v1") if root.endswith("/v1") else PAGES[provider]
    try:
        await fetch_page(root + page, headers, registry.proxy())
    except HttpFailure as error:
        # The server's words are left out, as they often quote a part of the key.
        is_refused = error.status == 401 or (error.status == 400 and _BAD_KEY.search(error.detail))
        if is_refused and not _RESTRICTED.search(error.detail):
            raise WrongKey(f"HTTP {error.status}") from None
        raise PitError(f"The answer was HTTP {error.status}.") from None
    return True
