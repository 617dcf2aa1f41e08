"""Asking `gh` for a branch's open pull request, cached."""

import asyncio
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pi_textual.bundled.git_footer.cache import Cache
from pi_textual.bundled.git_footer.state import Pull, PullRequest
from pi_textual.extensions import ExtensionAPI, PitError

_NEEDS_LOGIN = 4  # the exit code of gh


class Query(NamedTuple):
    github: str
    branch: str


class Pulls:
    def __init__(self, pi: ExtensionAPI, clock: Callable[[], float]) -> None:
        self._pi = pi
        self._answers: Cache[Query, Pull] = Cache(clock, size=32, lifetime=60, degraded_lifetime=10)
        self._asking: dict[Query, asyncio.Task[Pull]] = {}
        self._troubles: Cache[Query, str] = Cache(clock, size=32, lifetime=math.inf, degraded_lifetime=math.inf)

    def cached(self, query: Query) -> Pull | None:
        return self._answers.get(query)

    def why_unknown(self, query: Query) -> str:
        """A sentence. Nothing that `gh` printed is in it."""
        trouble = None if query in self._asking else self._troubles.get(query)
        return trouble or "GitHub has yet to answer."

    async def ask(self, query: Query) -> Pull:
        """Callers with the same query share one `gh`."""
        if query not in self._asking:
            self._asking[query] = self._pi.spawn(self._ask(query))
        return await asyncio.shield(self._asking[query])

    def forget(self, github: str) -> None:
        """An answer that is on its way may be older than the change, so it is not kept either."""
        self._answers.forget(lambda query, _: query.github == github)
        self._asking = {query: task for query, task in self._asking.items() if query.github != github}

    async def _ask(self, query: Query) -> Pull:
        command = ["gh", "pr", "list", "--repo", query.github, "--head", query.branch, "--state", "open"]
        try:
            done = await self._pi.exec([*command, "--limit", "1", "--json", "number,state,isDraft,url"], cwd=Path("/"))
            pull = "unknown" if done.code else parse_answer(done.stdout)
            trouble = _trouble_with(done.code)
        except PitError as error:
            pull, trouble = "unknown", str(error)
        if self._asking.get(query) is asyncio.current_task():
            del self._asking[query]
            self._answers.put(query, pull, is_degraded=pull == "unknown")
            self._troubles.put(query, trouble if pull == "unknown" else "", is_degraded=False)
        return pull


def _trouble_with(code: int) -> str:
    if code == _NEEDS_LOGIN:
        return "gh is not signed in. Run gh auth login, then /pr-footer refresh."
    if code:
        return f"gh exited with code {code}. Run gh pr list to see why."
    return "The answer of gh could not be read."


def parse_answer(output: str) -> Pull:
    try:
        answer = json.loads(output)
    except (ValueError, RecursionError):
        return "unknown"
    match answer:
        case []:
            return "none"
        case [{"number": number, "state": "OPEN", "isDraft": bool(is_draft)}, *_] if type(number) is int and number > 0:
            return PullRequest(number, is_draft)
    return "unknown"
