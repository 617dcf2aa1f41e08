"""Signing in to a remote server. The library runs the flow; here are Pi's settings for it, and the tokens' store."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from urllib.parse import urlsplit

import httpx2
from mcp.client import oauth

from pi_textual.extensions import ExtensionAPI, PitError, settings
from pi_textual.extensions.helpers import Json, explain, http_client

# It shows the user the address to visit. It may then wait, and give the address on which the browser ended.
Visit = Callable[[str], Awaitable[str | None]]
_USER = "local"
_ADVICE = dict.fromkeys(
    ("issuer_mismatch", "metadata_not_found"),
    'If you know the right document, give the server "oauth": {"authServerMetadataUrl": …}.',
)


class SignIn:
    """That of one name and one address, so that two entries can be two accounts."""

    def __init__(self, pi: ExtensionAPI, name: str, entry: Json) -> None:
        self._url, options = entry["url"], entry["oauth"]
        self._store = _Store(pi)
        self._new_client = partial(http_client, httpx2.AsyncClient, self._url, pi.setting(settings.HTTP_PROXY))
        self._steps = _Steps(options, self._new_client)
        chosen = oauth.ServerSettings(
            scopes=options.get("scope", "").split() or None,
            redirect_uri=_redirect_uri(options),
            allow_fixed_redirect_uri=True,
            assume_pkce_support="authServerMetadataUrl" in options,
        )
        app = oauth.OAuthApp(
            options.get("clientName", "pit"),
            store=self._store,
            server_settings={self._url: chosen},
            steps=self._steps,
            http_client_factory=self._new_client,
        )
        # It never opens a browser by itself, since nobody may be there.
        self.auth = app.auth(self._url, user_id=_USER, account=name)
        context = oauth.AuthContext(server_url=self._url, user_id=_USER, account=name)
        self._challenge_key = oauth.StoreKey(kind="challenge", context=context)

    async def note_challenge(self, response: httpx2.Response) -> None:
        """A refusal names the rights to ask for, and the sign-in may come from another process."""
        if challenge := oauth.Challenge.from_response(response, self._url):
            with suppress(Exception):  # a sign-in can do without
                await self._store.replace(self._challenge_key, challenge.model_dump_json())

    async def sign_in(self, visit: Visit, seconds: float) -> None:
        async def open_url(shortcut: str) -> None:
            """The library's shortcut works on this machine alone."""
            while pasted := await visit(self._steps.pending.url):
                await self._pass_on(pasted)

        try:
            async with asyncio.timeout(seconds):
                stored = await self._store.get(self._challenge_key)
                challenge = oauth.Challenge.model_validate_json(stored) if stored else None
                await oauth.authorize_in_browser(self.auth, challenge, open_url=open_url, timeout=2 * seconds)
            await self._store.replace(self._challenge_key, None)
        except TimeoutError:
            raise PitError(f"The sign-in was not finished within {seconds:g} seconds.") from None
        except oauth.PreRegistrationRequiredError as error:
            advice = 'Register one there, and give the server "oauth": {"clientId": …, "callbackPort": …}.'
            raise PitError(f"{error.issuer} does not let pit register as a client. {advice}") from error
        except oauth.OAuthError as error:
            if isinstance(error.__cause__, PitError):
                raise error.__cause__ from None
            advice = _ADVICE.get(error.reason, error.description or "")
            raise PitError(f"The sign-in failed: {error}. {advice}".strip()) from error

    async def sign_out(self) -> bool:
        """Whether there was a sign-in."""
        try:
            if await self.auth.get_tokens() is None:
                return False
            await self.auth.delete_tokens()
        except oauth.OAuthError as error:
            raise PitError(f"Cannot sign out: {error}.") from error
        return True

    async def _pass_on(self, pasted: str) -> None:
        """To the library's page, as the browser would have if it ran on this machine."""
        page = httpx2.URL(self._steps.pending.redirect_uri)
        with suppress(httpx2.HTTPError, httpx2.InvalidURL):
            async with httpx2.AsyncClient(trust_env=False, verify=False) as client:  # plain HTTP, on loopback
                if (await client.get(f"{page}?{pasted.strip().partition('?')[2]}")).is_success:
                    await asyncio.Event().wait()


class _Store:
    """Whatever passes through it is masked. No file is made until there is something to keep."""

    def __init__(self, pi: ExtensionAPI) -> None:
        self._pi, self._folder = pi, pi.data_dir / "mcp"
        self._file = oauth.FileOAuthStore(self._folder, encryption_key=None)

    async def get(self, key: oauth.StoreKey) -> str | None:
        return self._masking(await self._file.get(key)) if self._folder.exists() else None

    async def compare_and_set(
        self, key: oauth.StoreKey, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        return await self._file.compare_and_set(key, expected, self._masking(value), ttl)

    async def replace(self, key: oauth.StoreKey, value: str | None) -> None:
        if (old := await self.get(key)) != value:
            await self.compare_and_set(key, old, value, None)

    def _masking(self, value: str | None) -> str | None:
        if value:
            self._pi.mask_keys_in(json.loads(value))
        return value


class _Steps(oauth.OAuthSteps):
    pending: oauth.PendingAuthorization

    def __init__(self, options: Json, new_client: Callable[[], httpx2.AsyncClient]) -> None:
        self._options, self._new_client = options, new_client

    async def discover(self, ctx: oauth.StepContext, /) -> oauth.Discovery:
        if not (address := self._options.get("authServerMetadataUrl")):
            return await super().discover(ctx)
        try:
            async with await asyncio.to_thread(self._new_client) as client:
                document = (await client.get(address)).raise_for_status().content
            server = oauth.AuthorizationServerMetadata.model_validate_json(document)
        except (httpx2.HTTPError, ValueError) as error:
            raise oauth.OAuthError(f"{address} gave no metadata ({explain(error).splitlines()[0]})") from error
        return oauth.Discovery(authorization_server=server, resource=ctx.server_url)

    async def get_client(
        self, ctx: oauth.StepContext, discovery: oauth.Discovery, scopes: Sequence[str], /
    ) -> oauth.RegisteredClient:
        if "clientId" not in self._options:
            return await super().get_client(ctx, discovery, scopes)
        issuer, secret = discovery.authorization_server.issuer, self._options.get("clientSecret")
        return oauth.RegisteredClient(issuer=issuer, client_id=self._options["clientId"], client_secret=secret)

    async def start_authorization(
        self,
        ctx: oauth.StepContext,
        discovery: oauth.Discovery,
        client: oauth.RegisteredClient,
        scopes: Sequence[str],
        /,
        **params: str | None,
    ) -> oauth.PendingAuthorization:
        self.pending = await super().start_authorization(ctx, discovery, client, scopes, **params)
        return self.pending


def _redirect_uri(options: Json) -> str | None:
    """None leaves it to the library, which gives each authorization server a path of its own."""
    if not options.keys() & {"callbackUrl", "callbackPort", "clientId"}:
        return None
    address = urlsplit(options.get("callbackUrl", "http://127.0.0.1/callback"))
    if address.port is None:
        address = address._replace(netloc=f"{address.netloc}:{options.get('callbackPort', 0)}")
    return address.geturl()
