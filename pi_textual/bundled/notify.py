"""`notifyCommand` and `notifyUrl` reach a user who is not at the terminal."""

import asyncio
import base64
from collections.abc import Awaitable
from importlib import import_module

from pi_textual.extensions import Context, Event, ExtensionAPI, PitError, channels, settings
from pi_textual.extensions.helpers import Json, json_line, one_line, sanitize

_SECONDS_FOR_A_CALL, _SECONDS_AT_EXIT = 30, 8


class _Notifier:
    def __init__(self, pi: ExtensionAPI) -> None:
        self._pi = pi
        self._called_pins: set[int] = set()
        self._failing: set[str] = set()
        self._under_way: set[asyncio.Task[None]] = set()
        self._in_order = asyncio.Lock()

    def hear(self, news: channels.News) -> None:
        if self._pi.setting(settings.NOTIFY_COMMAND) or self._pi.setting(settings.NOTIFY_URL):
            task = self._pi.spawn(self._call(news))
            self._under_way.add(task)
            task.add_done_callback(self._under_way.discard)

    def forget_closed_pins(self, standing: channels.Standing) -> None:
        self._called_pins &= {pin["id"] for pin in standing["pins"]}

    async def finish(self, event: Event, ctx: Context) -> None:
        if self._under_way:
            await asyncio.wait(self._under_way, timeout=_SECONDS_AT_EXIT)

    async def _call(self, news: channels.News) -> None:
        pi, ctx = self._pi, self._pi.ctx
        async with self._in_order:
            is_repeat = news["pins"] and self._called_pins.issuperset(news["pins"])
            if is_repeat or await ctx.ui.is_watched():
                return
            self._called_pins.update(news["pins"])
        name = one_line(ctx.session.name or ctx.cwd.name)
        facts = {"id": ctx.session.id, "name": name, "cwd": str(ctx.cwd), "state": news["state"]}
        facts["text"] = sanitize(news["text"])
        calls = []
        if command := pi.setting(settings.NOTIFY_COMMAND):
            calls.append(self._warning_once(settings.NOTIFY_COMMAND.key, self._run(command, facts)))
        if url := pi.setting(settings.NOTIFY_URL):
            calls.append(self._warning_once(settings.NOTIFY_URL.key, _post(url, facts)))
        await asyncio.gather(*calls)

    async def _warning_once(self, setting: str, call: Awaitable[None]) -> None:
        try:
            await call
        except PitError as error:
            if setting not in self._failing:
                self._pi.ctx.ui.notify(f"{setting} failed, so you were not called. {error}", "warning")
            self._failing.add(setting)
        else:
            self._failing.discard(setting)

    async def _run(self, command: str, facts: Json) -> None:
        """In the home folder, so that no file of the project is taken for the user's script."""
        argv = ["/bin/sh", "-c", command]
        done = await self._pi.exec(argv, cwd=self._pi.home, stdin=json_line(facts), timeout=_SECONDS_FOR_A_CALL)
        if done.code:
            complaint = one_line(self._pi.mask(done.stderr))[-200:]
            raise PitError(f"It ended with status {done.code}. {complaint}".strip())


async def _post(url: str, facts: Json) -> None:
    """No message names the address, since a topic is its own password."""
    httpx = await asyncio.to_thread(import_module, "httpx")
    title = f"{facts['state']} · pit · {facts['name'][:100]}".encode(errors="replace")
    headers = {
        "Title": f"=?UTF-8?B?{base64.b64encode(title).decode()}?=",
        "Priority": "high" if facts["state"] == "needs you" else "default",
        "Content-Type": "text/plain; charset=utf-8",
    }
    try:
        # Making a client reads the system's certificates.
        async with await asyncio.to_thread(httpx.AsyncClient) as client, asyncio.timeout(_SECONDS_FOR_A_CALL):
            response = await client.post(
                url, content=facts["text"].encode(errors="replace"), headers=headers, timeout=None
            )
    except (httpx.UnsupportedProtocol, httpx.InvalidURL):
        raise PitError("It should be an address such as https://ntfy.sh/TOPIC.") from None
    except Exception as error:  # a bad port or proxy raises what httpx does not wrap
        raise PitError(f"The server could not be reached ({type(error).__name__}).") from None
    if not response.is_success:
        raise PitError(f"The server answered with status {response.status_code}.")


def setup(pi: ExtensionAPI) -> None:
    if pi.ctx.ui.has_screen:
        notifier = _Notifier(pi)
        pi.events.on(channels.STANDING_NEWS, notifier.hear)
        pi.events.on(channels.STANDING_CHANGED, notifier.forget_closed_pins)
        pi.on("session_shutdown", notifier.finish)
