"""The screens for signing in with ChatGPT and out again. Importing this is slow."""

import asyncio
from collections.abc import Iterable, Sequence
from functools import partial

from rich.style import Style
from rich.text import Text
from textual import events

from pi_textual.base.browser import open_in_browser
from pi_textual.base.errors import PitError
from pi_textual.base.text import one_line
from pi_textual.providers.builtin import CHATGPT
from pi_textual.providers.chatgpt.accounts import Account, Accounts
from pi_textual.providers.chatgpt.sign_in import SignIn, switch_to
from pi_textual.providers.chatgpt.tokens import sign_out
from pi_textual.providers.lasting_limits import USAGE_PAGE
from pi_textual.resources.settings_table import DEFAULT_MODEL, DEFAULT_PROVIDER
from pi_textual.tui.clipboard import copy_text
from pi_textual.tui.frontend import Frontend
from pi_textual.tui.login.sheets import Choice, ChoiceSheet, wait_for
from pi_textual.widgets.buffer import Buffer
from pi_textual.widgets.rows import field_line, rule, wrapped
from pi_textual.widgets.sheet import Sheet

_TITLE = "Sign in with ChatGPT"
_ANOTHER = Choice("Continue with ChatGPT", "Another account or workspace")


class _LinkSheet(Sheet[bool]):
    """Shows the link until the browser comes back or its address is pasted. That holds a code, so it is masked."""

    def __init__(self, attempt: SignIn, has_browser: bool) -> None:
        super().__init__()
        self._attempt, self._field, self._note = attempt, Buffer(""), Text()
        self._lead = "Go on in your browser. If it did not open, use this link:" if has_browser else "Open this link:"

    @property
    def editor_beneath(self) -> None:
        """Nothing that is typed here may go on to the draft."""

    def lines(self, width: int) -> Sequence[Text]:
        url = self._attempt.url
        link = [Text(url[at : at + width], Style(link=url)) for at in range(0, len(url), max(width, 1))]
        remote = "A browser on another machine ends on a page that cannot load. Paste that page's address here."
        return [
            rule(_TITLE, "", width),
            *wrapped(self._lead, width),
            *link,
            Text(),
            *wrapped(self._note or Text(remote, "muted"), width),
            field_line(self._field, "http://127.0.0.1:…", width, masked=True),
            Text(),
        ]

    def hints(self) -> Iterable[tuple[str, str]]:
        return [
            ("tui.select.confirm", "continue" if self._field.text else "copy the link"),
            ("tui.select.cancel", "back"),
        ]

    def press(self, event: events.Key) -> None:
        if self.action_of(event) != "confirm":
            self.edit(self._field, event)
        elif not self._field.text:
            self.run_worker(self._copy())
        else:
            try:
                self._attempt.receive(self._field.text)
            except PitError as error:
                self._field, self._note = Buffer(""), Text(f"✗ {error}", "error")

    def paste(self, text: str) -> None:
        self._field.insert(one_line(text))

    def on_mount(self) -> None:
        self.run_worker(self._wait())

    async def _wait(self) -> None:
        await self._attempt.answered.wait()
        self.close(True)

    async def _copy(self) -> None:
        outcome = (await copy_text(self.app, self._attempt.url)).rstrip(".")
        self._note = Text(f"{outcome}. If the browser ends on a page that cannot load, paste its address.", "muted")
        self.redraw()


async def use_chatgpt(frontend: Frontend) -> bool:
    """Whether a plan is now in use."""
    accounts, problem = frontend.client.models.registry.credentials.chatgpt, ""
    accounts.reload()
    while True:
        choices = {_choice(accounts, account): account for account in accounts.all.values()}
        chosen = None
        if choices or problem:
            words = Text(f"✗ {one_line(problem)}", "error") if problem else Text("Which account?")
            last = _ANOTHER if choices else _ANOTHER._replace(detail="Try again")
            answer = await frontend.show(ChoiceSheet(_TITLE, [words], [*choices, last], "back"))
            if answer is None:
                return False
            if not isinstance(answer, Choice):
                continue
            chosen = choices.get(answer)
        try:
            if account := await _enter(frontend, chosen):
                _adopt(frontend, account)
                return True
            if not (choices or problem):
                return False
            problem = ""
        except PitError as error:
            problem = str(error)


def _choice(accounts: Accounts, account: Account) -> Choice:
    state = "Signed in" if account.tokens else "Signed out"
    if account == accounts.active:
        state = "In use; sign in again"
    # One address can have several workspaces, and OpenAI names none of them.
    if sum(each.label == account.label for each in accounts.all.values()) > 1:
        state += f" · registration {list(accounts.all).index(account.client_id) + 1}"
    return Choice(one_line(account.label), state)


async def _enter(frontend: Frontend, account: Account | None) -> Account | None:
    registry = frontend.client.models.registry
    accounts = registry.credentials.chatgpt
    if account and account.tokens and not (accounts.active and accounts.active.client_id == account.client_id):
        await asyncio.to_thread(switch_to, accounts, account.client_id)
        return account
    attempt = SignIn(accounts, account, registry.listing(CHATGPT), registry.proxy())
    async with attempt.waiting():
        has_browser = await asyncio.to_thread(open_in_browser, attempt.url, frontend.client.env)
        if not await frontend.show(_LinkSheet(attempt, has_browser)):
            return None
    return await wait_for(frontend, _TITLE, "Finishing the sign-in…", attempt.finish)


def _adopt(frontend: Frontend, account: Account) -> None:
    models, settings = frontend.client.models, frontend.client.settings
    registry = models.registry
    registry.reload()
    # The model in use or the default one, if it is OpenAI's and the plan has it.
    wanted = [(models.model.provider, models.model.id)] if models.model else []
    wanted.append((settings.get(DEFAULT_PROVIDER) or "", settings.get(DEFAULT_MODEL) or ""))
    kept = (each for provider, each in wanted if provider in (CHATGPT, "openai") and registry.lists(CHATGPT, each))
    if model := registry.find(CHATGPT, next(kept, registry.listing(CHATGPT).default_id)):
        models.set_model(model)
    frontend.ui.notify(
        f"You're using your ChatGPT plan, as {one_line(account.label)}. The model is {models.require().id}; "
        f"/model has the others. Manage usage: {USAGE_PAGE}"
    )


async def leave_chatgpt(frontend: Frontend, account: Account) -> None:
    registry = frontend.client.models.registry
    job = partial(asyncio.to_thread, sign_out, registry.credentials.chatgpt, account.client_id, registry.proxy())
    done = f"Signed {one_line(account.label)} out of ChatGPT."
    if await wait_for(frontend, "Sign out of ChatGPT", "Telling OpenAI…", job):
        frontend.ui.notify(done)
    else:
        frontend.ui.notify(f"{done} OpenAI did not confirm it, so disconnect pit in ChatGPT's settings.", "warning")
