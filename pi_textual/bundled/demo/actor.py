"""The provider that plays the script."""

import asyncio
import json
import re
from collections.abc import AsyncGenerator

from pi_textual.bundled.demo import script
from pi_textual.bundled.demo.progress import Progress
from pi_textual.extensions import Chunk, Context, Finish, Model, Request, TextDelta, TokenCounts, ToolCallDelta

MODEL = Model("demo", "scripted", name="Scripted demo", context_window=200_000)
_SECONDS_BEFORE_REPLY, _SECONDS_PER_WORD, _SECONDS_BEFORE_CALLS = 1.8, 0.07, 1.0
_CHARACTERS_PER_TOKEN = 4


class Actor:
    def __init__(self, ctx: Context, pace: float) -> None:
        self._ctx, self._pace = ctx, pace

    async def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        # Only a request for a summary comes without tools.
        step = self._next_step() if request.tools else script.Step(script.SUMMARY)
        is_spoken_to = request.messages[-1]["role"] == "user"
        await self._pause(_SECONDS_BEFORE_REPLY / (3 if is_spoken_to else 1))
        for word in re.findall(r"\S+\s*", step.text):
            yield TextDelta(word)
            await self._pause(_SECONDS_PER_WORD)
        if step.calls:
            await self._pause(_SECONDS_BEFORE_CALLS)
        for index, call in enumerate(step.calls):
            yield ToolCallDelta(json.dumps(call.arguments), index, {"name": call.tool})
        sent = json.dumps([request.system, request.tools, [each["content"] for each in request.messages]])
        yield TokenCounts(len(sent) // _CHARACTERS_PER_TOKEN, len(json.dumps(step)) // _CHARACTERS_PER_TOKEN)
        yield Finish()

    def _next_step(self) -> script.Step:
        return Progress(self._ctx.session.branch()).next_step(has_job=any(job.kind == "job" for job in self._ctx.jobs))

    async def _pause(self, seconds: float) -> None:
        await asyncio.sleep(seconds * self._pace)
