"""Speaking to a server that is connected, through the `mcp` package. Plain values go in and come out."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from mcp import Client, MCPError
from mcp.client.subscriptions import SubscriptionLost
from pydantic import BaseModel

from pi_textual.bundled.mcp.failures import Disconnected
from pi_textual.bundled.mcp.offer import Offer, Progress
from pi_textual.bundled.mcp.schemas import server_tool
from pi_textual.extensions import PitError
from pi_textual.extensions.helpers import Json

MOST_ITEMS = 5000
_CHANGES = ("notifications/tools/list_changed", "notifications/prompts/list_changed")
_SECONDS_TO_CATCH_UP = 5
_SECONDS_BETWEEN_LISTS = 0.1


class Connection:
    """`explain` turns what the library raises into pit's words."""

    def __init__(self, timeout: float, explain: Callable[[Exception], PitError], mask: Callable[[Any], Any]) -> None:
        self._timeout, self._explain, self._mask = timeout, explain, mask
        self._client: Client
        self._has_news, self._is_current = asyncio.Event(), asyncio.Event()
        self._end: PitError | None = None

    async def hear(self, message: object) -> None:
        if getattr(message, "method", None) in _CHANGES:
            self._note_change()

    def end(self, cause: PitError) -> None:
        self._end = self._end or cause
        self._has_news.set()
        self._is_current.set()

    async def first_offer(self, client: Client) -> Offer:
        self._client = client
        return await self._offer()

    async def follow(self, offer: Offer, adopt: Callable[[Offer], None], *, is_stateless: bool) -> NoReturn:
        """Gives `adopt` this offer and each later one, and raises once the connection has ended."""
        listener = asyncio.create_task(self._listen()) if is_stateless else None
        try:
            while not self._end:
                adopt(offer)
                if not self._has_news.is_set():
                    self._is_current.set()
                await self._has_news.wait()
                self._has_news.clear()
                if not self._end:
                    await asyncio.sleep(_SECONDS_BETWEEN_LISTS)  # a server may announce a change with every list
                    with suppress(Exception):  # the last list is the best that there is
                        offer = await asyncio.wait_for(self._offer(), self._timeout)
            raise self._end
        finally:
            if listener:
                listener.cancel()

    async def request(self, method: str, params: Json, progress: Progress | None) -> Json:
        async def on_progress(done: float, total: float | None, message: str | None) -> None:
            with suppress(RuntimeError):  # the time was up already
                limit.reschedule(asyncio.get_running_loop().time() + self._timeout)
            if progress:
                progress(" ".join(filter(None, [f"{done:g}/{total:g}" if total else f"{done:g}", message])))

        try:
            async with asyncio.timeout(self._timeout) as limit:
                result = await self._send(method, params, on_progress)
        except TimeoutError:
            raise PitError(
                f"It gave no answer and no progress for {self._timeout:g} seconds, so the call was cancelled. "
                "It may have taken effect all the same."
            ) from None
        except Exception as error:
            failure = self._explain(error)
            if isinstance(failure, Disconnected):
                self.end(failure)
            raise failure from error
        # A call may have changed the tools, and the model's next request should have them.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._is_current.wait(), _SECONDS_TO_CATCH_UP)
        return _plain(result)

    async def _send(self, method: str, params: Json, on_progress: Any) -> BaseModel:
        client = self._client
        match method:
            case "tools/call":
                return await client.call_tool(params["name"], params["arguments"], progress_callback=on_progress)
            case "prompts/get":
                return await client.get_prompt(params["name"], params["arguments"])
            case "resources/read":
                return await client.read_resource(params["uri"])
            case "resources/list":
                return await client.list_resources(cursor=params.get("cursor"))
            case _:
                return await client.list_resource_templates(cursor=params.get("cursor"))

    def _note_change(self) -> None:
        if not self._end:
            self._is_current.clear()
            self._has_news.set()

    async def _listen(self) -> None:
        """The stateless revision announces changes only on request."""
        can = self._client.server_capabilities
        tools, prompts = bool(can.tools and can.tools.list_changed), bool(can.prompts and can.prompts.list_changed)
        while tools or prompts:
            with suppress(MCPError, SubscriptionLost, TimeoutError):
                async with self._client.listen(tools_list_changed=tools, prompts_list_changed=prompts) as changes:
                    async for _ in changes:
                        self._note_change()
            await asyncio.sleep(_SECONDS_TO_CATCH_UP)

    async def _offer(self) -> Offer:
        client, can = self._client, self._client.server_capabilities
        listed = await _every_page(client.list_tools, "tools") if can.tools else []
        prompts = []
        with suppress(MCPError, ValueError):  # its tools are of use without them
            prompts = await _every_page(client.list_prompts, "prompts") if can.prompts else []
        tools = await asyncio.to_thread(lambda: [server_tool(self._masked(each)) for each in listed])
        prompts = await asyncio.to_thread(list, map(self._masked, prompts))
        return Offer(self._mask(client.instructions or ""), tools, prompts, can.resources is not None)

    def _masked(self, listed: Json) -> Json:
        """But for its name, by which it is called."""
        masked: Json = self._mask(listed)
        return masked | {"name": listed["name"]}


async def _every_page(fetch: Callable[..., Any], kind: str) -> list[Json]:
    items: dict[str, Json] = {}
    cursor, seen = None, set[str | None]()
    while cursor not in seen:
        seen.add(cursor)
        page = _plain(await fetch(cursor=cursor))
        items |= {each["name"]: each for each in page[kind]}
        if len(items) + len(seen) > MOST_ITEMS:
            raise PitError(f"It lists more than {MOST_ITEMS:,} {kind}.")
        cursor = page.get("nextCursor") or None
    return list(items.values())


def _plain(result: BaseModel) -> Json:
    return result.model_dump(mode="json", by_alias=True, exclude_none=True)
