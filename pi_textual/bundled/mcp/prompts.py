"""A server's prompts, as the commands `/server:prompt`."""

import asyncio
import re
import shlex
from collections.abc import Sequence
from functools import partial

from pi_textual.bundled.mcp.results import ResultReader
from pi_textual.bundled.mcp.server import Server
from pi_textual.extensions import Context, ExtensionAPI, Handled, Input, PitError
from pi_textual.extensions.helpers import Json, one_line, sanitize

_COMMAND = re.compile(r"/(([\w-]+):[^\s/]+)(?:\s+(.*))?", re.DOTALL)


class Prompts:
    def __init__(self, pi: ExtensionAPI, servers: Sequence[Server]) -> None:
        self._pi, self._servers = pi, servers
        self._prompts: dict[str, tuple[Server, Json]] = {}
        pi.on("input", self._catch_early)

    def refresh(self) -> None:
        for name in self._prompts:
            self._pi.unregister_command(name)
        enabled = [server for server in self._servers if server.config.is_enabled]
        self._prompts = {_name_of(it, prompt): (it, prompt) for it in enabled for prompt in it.offer.prompts}
        for name, (_, prompt) in self._prompts.items():
            description = one_line(prompt.get("description") or prompt.get("title") or "")
            self._pi.register_command(name, partial(self._run, name), description, hint=_hint(prompt))

    async def _catch_early(self, event: Input, ctx: Context) -> Handled | None:
        """One that is typed before its server has connected would go to the model as it is."""
        if event.source == "extension" or not (typed := _COMMAND.fullmatch(event.text.strip())):
            return None
        server = next((each for each in self._servers if each.name == typed[2]), None)
        if server is None:
            return None
        await server.wait(fully=True)
        try:
            if server.state != "connected" and typed[1] not in self._prompts:
                raise PitError(f"The MCP server {server.name} {server.state_in_words}")
            if typed[1] not in self._prompts:
                return None
            await self._run(typed[1], typed[3] or "", ctx)
        except PitError as error:
            ctx.ui.notify(str(error), "error")
        return Handled()

    async def _run(self, name: str, words: str, ctx: Context) -> None:
        server, prompt = self._prompts[name]
        arguments = _arguments(words, [each["name"] for each in prompt.get("arguments", ())])
        if any(each.get("required") and each["name"] not in arguments for each in prompt.get("arguments", ())):
            raise PitError(f"Usage: /{name} {_hint(prompt)}")
        answer = await server.request("prompts/get", {"name": prompt["name"], "arguments": arguments})
        text = await asyncio.to_thread(_text_of, answer["messages"], ResultReader(self._pi, server.name))
        rest = "" if prompt.get("arguments") else words
        await self._pi.send_user_message(f"{self._pi.mask(text)}\n\n{rest}".strip(), deliver="steer")


def _name_of(server: Server, prompt: Json) -> str:
    own = re.sub(r"[\s/]+", "-", sanitize(prompt["name"]))
    return f"{server.name}:{own}"


def _hint(prompt: Json) -> str:
    names = (f"<{it['name']}>" if it.get("required") else f"[{it['name']}]" for it in prompt.get("arguments", ()))
    return one_line(" ".join(names))


def _arguments(words: str, names: Sequence[str]) -> dict[str, str]:
    """By `name=value`, or in order. The last one takes whatever is left."""
    if len(names) == 1 and not words.startswith(('"', f"{names[0]}=")):
        return {names[0]: words} if words else {}
    lexer = shlex.shlex(words, posix=True)
    # An apostrophe and a backslash are part of a word.
    lexer.whitespace_split, lexer.quotes, lexer.escape, lexer.commenters = True, '"', "", ""
    try:
        parts = list(lexer)
    except ValueError:
        raise PitError("A quotation mark is not closed.") from None
    named = {key: value for key, equals, value in (part.partition("=") for part in parts) if equals and key in names}
    rest = [part for part in parts if part.partition("=")[0] not in named or "=" not in part]
    free = [name for name in names if name not in named]
    if free and len(rest) > len(free):
        rest[len(free) - 1 :] = [" ".join(rest[len(free) - 1 :])]
    return named | dict(zip(free, rest, strict=False))


def _text_of(messages: Sequence[Json], reader: ResultReader) -> str:
    """An image is saved and named, which attaches it."""
    parts = [(each["role"], reader.text_of(each["content"])) for each in messages]
    if all(role == "user" for role, _ in parts):
        return "\n\n".join(text for _, text in parts)
    return "\n\n".join(f"{role.title()}: {text}" for role, text in parts)
