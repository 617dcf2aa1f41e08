"""Questions that the model answers beside the conversation. Only their cost is stored."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from pi_textual.agent.events import EntryAppended
from pi_textual.agent.repair import repair, stand_in_result
from pi_textual.base.errors import PitError, explain
from pi_textual.base.part import part
from pi_textual.extensions.broadcast import Broadcast
from pi_textual.llm.messages import AssistantMessage, Message, text_of, tool_calls_of, user_message
from pi_textual.llm.provider import Provider, Request
from pi_textual.llm.reply import Reply
from pi_textual.resources.settings_table import RESIZE_IMAGES
from pi_textual.runtime.requests import Requests
from pi_textual.runtime.workspace import Workspace
from pi_textual.sessions.current import Current
from pi_textual.sessions.session import Session
from pi_textual.tools.attachments import mentioned_images

_FRAME = (
    "This is a side question from the user. Neither it nor your answer stays in the conversation, and any work under "
    "way goes on without you. No tool can run here, so call none and promise no action. Answer briefly from what you "
    "know, and say so if that is not enough.\n\n"
)
_STILL_RUNNING = "This call has not given its result yet."
_NOT_RUN = "Not run: no tool runs for a side question. Answer in words."
_CUT_OFF = "\n\n(The answer was cut off at the model's output limit.)"
_TRIES = 2


@part
class Asides:
    """The request is that of a turn, tools and all, with the question at its end. So it reads the prompt cache."""

    _requests: Requests
    _current: Current
    _workspace: Workspace
    _events: Broadcast

    async def ask(self, question: str, in_run: bool) -> AsyncGenerator[str, None]:
        asked = await self._message_for(question)
        session = self._current.session
        ending: list[Message] = [*(_pending_results(session) if in_run else ()), asked]
        provider, request = await self._requests.for_aside(ending)
        has_answered = False
        for _ in range(_TRIES):
            if has_answered:
                yield "\n\n"
            reply = Reply(request)
            try:
                async with aclosing(_words(provider, request, reply)) as pieces:
                    async for piece in pieces:
                        yield piece
            finally:
                self._count(session, reply.message)
            if text_of(reply.message["content"]).strip():
                has_answered = True
                if reply.message["stopReason"] == "length":
                    yield _CUT_OFF
                    return
            if not tool_calls_of(reply.message):
                break
            refusal = repair([reply.message, *_results(reply.message, _NOT_RUN)])
            request = replace(request, messages=[*request.messages, *refusal])
        if has_answered:
            return
        if tool_calls_of(reply.message):
            raise PitError("The model wants to run a tool for that, which a side question cannot. Ask it as a prompt.")
        raise PitError("The model gave no answer.")

    async def _message_for(self, question: str) -> Message:
        resize = self._workspace.settings.get(RESIZE_IMAGES)
        named = await asyncio.to_thread(mentioned_images, question, self._workspace.folders, resize)
        text = "\n\n".join(filter(None, [_FRAME + question, text_of(named)]))
        return user_message(text, [block for block in named if block["type"] == "image"])

    def _count(self, session: Session, reply: AssistantMessage) -> None:
        usage = reply["usage"]
        if usage["totalTokens"] and session is self._current.session:
            entry = session.append("usage", kind="aside", provider=reply["provider"], model=reply["model"], usage=usage)
            self._events.tell_all_nowait(EntryAppended(entry))


async def _words(provider: Provider, request: Request, reply: Reply) -> AsyncGenerator[str, None]:
    try:
        async with aclosing(provider.stream(request)) as chunks:
            async for chunk in chunks:
                for step in reply.add(chunk):
                    if step["type"] == "text_delta":
                        yield step["delta"]
    except PitError:
        raise
    except Exception as error:  # an extension's provider may raise anything
        raise PitError(explain(error)) from error
    reply.require_finish()
    reply.end()


def _pending_results(session: Session) -> list[Message]:
    """Without these, the calls that are running would be sent as interrupted. A stored result goes before its own."""
    for each in reversed(session.context):
        if each.message["role"] == "assistant":
            return _results(each.message, _STILL_RUNNING)
    return []


def _results(reply: AssistantMessage, text: str) -> list[Message]:
    return [stand_in_result(call, text, is_error=False) for call in tool_calls_of(reply)]
