"""One sign-in, from the link to the stored account. Importing this is slow."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from hmac import compare_digest
from urllib.parse import parse_qsl

from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.providers.chatgpt import oauth
from pi_textual.providers.chatgpt.accounts import Account, Accounts
from pi_textual.providers.chatgpt.callback import listening
from pi_textual.providers.chatgpt.plan import offered_models
from pi_textual.providers.http_transport import fetch_page
from pi_textual.providers.listing import Listing


class SignIn:
    """The browser's answer comes from the loopback page or from a paste. The account in use changes only at the end."""

    def __init__(self, accounts: Accounts, account: Account | None, listing: Listing, proxy: str | None) -> None:
        self._accounts, self._listing, self._proxy = accounts, listing, proxy
        self._account = account or Account(oauth.REGISTER, oauth.ISSUER)
        self._challenge = oauth.Challenge("", "", "", "", "")
        self._answer: dict[str, str] = {}
        self.answered = asyncio.Event()

    @property
    def url(self) -> str:
        return self._challenge.url

    @asynccontextmanager
    async def waiting(self) -> AsyncIterator[None]:
        def prepare(redirect_uri: str) -> oauth.Challenge:
            with self._accounts.locked():
                return oauth.challenge(self._account, self._accounts.host_id(), redirect_uri)

        async with listening(self.receive) as redirect_uri:
            self._challenge = await asyncio.to_thread(prepare, redirect_uri)
            yield

    def receive(self, address: str) -> None:
        """Take the address that the browser was sent back to. After a PitError, the right one can still come."""
        answer = dict(parse_qsl("".join(address.split()).strip("\"'").partition("#")[0].rpartition("?")[2]))
        if not (answer.get("code") or answer.get("error")):
            raise PitError("That is not where the browser ended up. It starts with http://127.0.0.1 and has a code.")
        expected = self._challenge.state
        if not expected or not compare_digest(answer.get("state", "").encode(errors="replace"), expected.encode()):
            raise PitError("That address is cut short, or is from another sign-in. Use the link that pit shows now.")
        self._answer = self._answer or answer
        self.answered.set()

    async def finish(self) -> Account:
        account, proxy = self._registered(), self._proxy
        if account.client_id not in self._accounts.all:
            # Kept even if the rest fails, so that the next try does not register pit a second time.
            await asyncio.to_thread(_store, self._accounts, account)
        try:
            account = await asyncio.to_thread(oauth.redeem, account, self._challenge, self._answer["code"], proxy)
        except oauth.DeadGrant as error:
            reason = "It may have run out, or the account may have no plan that can be shared."
            raise PitError(f"ChatGPT did not accept the sign-in's code ({error}). {reason} Try again.") from None
        if account.tokens:
            account = account._replace(models=await self._models(account.tokens.access_token) or account.models)
        await asyncio.to_thread(_store, self._accounts, account)
        if not account.tokens:
            raise PitError("pit was not allowed to use your ChatGPT plan. Sign in again, and allow it.")
        return account

    def _registered(self) -> Account:
        error = self._answer.get("error")
        if error == "access_denied":
            raise PitError("The sign-in was declined.")
        if error:
            raise PitError(f"The sign-in failed ({oauth.plain_code(error)}).")
        known = self._account.client_id
        issued = self._answer.get("client_id", known)
        if issued == oauth.REGISTER:
            raise PitError("ChatGPT did not finish registering pit. Try again, and paste the whole address.")
        if known not in (oauth.REGISTER, issued):
            raise PitError("ChatGPT answered for another registration than the one that was chosen. Try again.")
        return self._accounts.all.get(issued) or self._account._replace(client_id=issued)

    async def _models(self, token: str) -> Sequence[Json]:
        """Empty if the list cannot be had. The catalogue's then serves."""
        url = f"{self._listing.entry(self._listing.default_id)['baseUrl'].rstrip('/')}/models"
        with suppress(PitError, AttributeError, KeyError, TypeError, ValueError):
            page = await fetch_page(url, {"authorization": f"Bearer {token}"}, self._proxy)
            return list(offered_models(page.json()))
        return ()


def _store(accounts: Accounts, account: Account) -> None:
    with accounts.locked():
        accounts.save(account, activate=bool(account.tokens))


def switch_to(accounts: Accounts, client_id: str) -> None:
    """It blocks. The account is read anew, since another pit may have renewed its tokens."""
    with accounts.locked() as stored:
        if not ((account := stored.all.get(client_id)) and account.tokens):
            raise PitError("That account has just been signed out.")
        accounts.save(account, activate=True)
