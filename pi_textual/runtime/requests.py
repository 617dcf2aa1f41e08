"""Builds each request to the chosen model."""

import json
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace

from pi_textual.agent.repair import Repairer, repair
from pi_textual.agent.tool import Tool
from pi_textual.base.errors import PitError
from pi_textual.base.files import copy_json
from pi_textual.base.part import part
from pi_textual.extensions.events import BeforeAgentStart
from pi_textual.extensions.hooks import Hooks
from pi_textual.llm.messages import Message, Usage, text_of, user_message
from pi_textual.llm.provider import Provider, Request, TokenCounts, ToolSpec
from pi_textual.llm.reply import Reply
from pi_textual.providers.quirks import Quirks
from pi_textual.resources.settings_table import BLOCK_IMAGES, IDLE_TIMEOUT, REQUEST_TIMEOUT, THINKING_BUDGETS
from pi_textual.runtime.meter import Meter, estimate_text
from pi_textual.runtime.model_choice import ModelChoice
from pi_textual.runtime.system_prompt import build_system_prompt
from pi_textual.runtime.toolbox import Toolbox
from pi_textual.runtime.workspace import Workspace
from pi_textual.sessions.current import Current


@part
class Requests:
    _models: ModelChoice
    _workspace: Workspace
    _toolbox: Toolbox
    _current: Current
    _meter: Meter
    _hooks: Hooks
    _quirks: Quirks
    _env: Mapping[str, str]

    def __post_init__(self) -> None:
        self.record_model = self._models.record
        self._repairer = Repairer()
        self._last: Request | None = None
        self._prepared: tuple[str, list[ToolSpec]] = ("", [])
        # pit's own prompt at the start of the run, and what the hooks made of it, if they changed it.
        self._rewritten: tuple[str, str] | None = None

    async def begin_run(self, opening: Sequence[Message]) -> Sequence[Message]:
        """Gives the messages that the hooks add to the prompt."""
        prompt = "\n\n".join(text_of(each["content"]) for each in opening if each["role"] == "user")
        system = self._system_prompt(self._toolbox.active)
        event = BeforeAgentStart(prompt, system)
        added = await self._hooks.before_agent_start(event)
        self._rewritten = (system, event.system_prompt) if event.system_prompt != system else None
        return added

    def prepare_turn(self) -> None:
        """Fix the system prompt and the tools for `for_turn`, and tell the meter their size."""
        if (preamble := self._preamble()) != self._prepared:
            system, specs = self._prepared = preamble
            self._meter.overhead = estimate_text(system + json.dumps(specs))

    async def for_turn(self) -> tuple[Provider, Request]:
        self._last = await self._conversation(*self._prepared)
        return self._finish(self._last)

    async def for_aside(self, ending: Sequence[Message]) -> tuple[Provider, Request]:
        """A turn's request, with more messages at its end."""
        self._models.require()
        return self._finish(await self._conversation(*self._preamble(), ending))

    async def _conversation(self, system: str, specs: list[ToolSpec], ending: Sequence[Message] = ()) -> Request:
        session = self._current.session
        session.mask_output(self._models.registry.secrets)  # a key may have become known since it was printed
        messages = await self._hooks.context([each.message for each in session.context])
        model, level = self._models.model, self._models.thinking_level
        assert model, "a run starts only with a model"
        images = "image" in model.input and not self._workspace.settings.get(BLOCK_IMAGES)
        repaired = self._repairer.repair([*messages, *ending], images=images)
        if self._models.registry.is_registered(model.provider):  # an extension's provider may change what it is given
            repaired = copy_json(repaired)
        is_long = model.has_long_cache(self._env)
        return Request(model, system, repaired, specs, level, cache_key=session.id, has_long_cache=is_long)

    async def refresh_cache(self) -> Usage:
        if not self._last or self._last.cache_key != self._current.session.id:
            raise PitError("No request has been made in this session.")
        provider, request = self._finish(replace(self._last, is_refresh=True))
        reply = Reply(request)
        async with aclosing(provider.stream(request)) as chunks:
            async for chunk in chunks:
                if not isinstance(chunk, TokenCounts):
                    break
                list(reply.add(chunk))
        return reply.message["usage"]

    def for_summary(self, system: str, prompt: str, max_tokens: int) -> tuple[Provider, Request]:
        model = self._models.require()
        level = model.nearest_thinking_level("off")
        return self._finish(Request(model, system, repair([user_message(prompt)]), (), level, max_tokens=max_tokens))

    def _system_prompt(self, tools: Mapping[str, Tool]) -> str:
        secrets = self._models.registry.secrets
        return build_system_prompt(self._workspace, tools, self._current.session, secrets)

    def _preamble(self) -> tuple[str, list[ToolSpec]]:
        tools = self._toolbox.active
        system = self._system_prompt(tools)
        if self._rewritten:  # pit's own part follows the tools, which can change during a run
            original, rewritten = self._rewritten
            system = rewritten.replace(original, system, 1)
        return system, [tool.spec for tool in tools.values()]

    def _finish(self, request: Request) -> tuple[Provider, Request]:
        settings = self._workspace.settings
        timeout: float | str | None = settings.get(REQUEST_TIMEOUT)
        if timeout is None:
            timeout = settings.get(IDLE_TIMEOUT)
        seconds = None if isinstance(timeout, str) or not timeout else timeout / 1000
        request = replace(request, thinking_budgets=settings.get(THINKING_BUDGETS), idle_timeout=seconds)
        registry = self._models.registry
        provider = registry.provider_for(request.model)
        return provider if registry.is_registered(request.model.provider) else self._quirks.around(provider), request
