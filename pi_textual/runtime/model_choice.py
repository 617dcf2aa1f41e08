"""Which model answers, and how hard it thinks."""

from contextlib import suppress
from typing import NamedTuple

from pi_textual.agent.events import ModelChanged, ThinkingLevelChanged
from pi_textual.base.errors import PitError
from pi_textual.base.part import part
from pi_textual.extensions.broadcast import Broadcast
from pi_textual.extensions.ui import Display
from pi_textual.llm.model import THINKING_LEVELS, Model, ThinkingLevel
from pi_textual.providers.registry import ModelRegistry
from pi_textual.resources.settings import Settings
from pi_textual.resources.settings_table import (
    DEFAULT_MODEL,
    DEFAULT_PROVIDER,
    DEFAULT_THINKING,
    ENABLED_MODELS,
    MODEL_THINKING,
)
from pi_textual.runtime.options import Options
from pi_textual.sessions.current import Current
from pi_textual.sessions.entries import role_of
from pi_textual.sessions.session import Session

NO_MODEL = (
    "No model is set up. Type /login in pit to paste an API key, sign in with ChatGPT or choose a local server, "
    "or set a variable such as ANTHROPIC_API_KEY or OPENAI_API_KEY. pit --demo needs no key."
)
Choice = tuple[Model, ThinkingLevel | None]


class _Recorded(NamedTuple):
    """The choice that a branch ends on."""

    model: tuple[str, str] | None
    level: ThinkingLevel | None


@part
class ModelChoice:
    """`model` is None when nothing is set up. Until the runtime has started it is a first guess."""

    registry: ModelRegistry
    _options: Options
    _settings: Settings
    _current: Current
    _events: Broadcast
    _display: Display

    def __post_init__(self) -> None:
        self.model: Model | None = None
        # Kept apart from what the model offers, so that it outlives a visit to a model that cannot think.
        self._wanted_level: ThinkingLevel = "medium"
        self._recorded = _recorded_in(self._current.session)
        # The user's own choice, while another model stands in for it.
        self._set_aside: tuple[Model | None, ThinkingLevel] | None = None
        with suppress(PitError):  # an extension may yet bring the model
            self._choose()

    @property
    def thinking_level(self) -> ThinkingLevel:
        return self.model.nearest_thinking_level(self._wanted_level) if self.model else "off"

    @property
    def favourites(self) -> list[Choice]:
        """The models of `--models` or `enabledModels`."""
        patterns = self._options.models or self._settings.get(ENABLED_MODELS)
        return self.registry.scope(patterns) if patterns else []

    @property
    def problem(self) -> str | None:
        """Why no prompt can be sent, with what to do about it."""
        return self.registry.missing_credentials(self.model.provider) if self.model else NO_MODEL

    def require(self) -> Model:
        if problem := self.problem:
            raise PitError(problem)
        assert self.model
        return self.model

    def choose_first(self) -> None:
        self._choose()
        options = self._options
        if self._recorded.model and not options.model:
            self._warn_if_unusable()
        elif not (options.model or options.provider):
            self._warn_if_not_default()
        self._events.tell_all_nowait(ModelChanged())

    def refresh(self) -> None:
        """Take up what `registry.reload()` found."""
        self.end_stand_in()
        before = self.model
        self.model = (before and self.registry.find(before.provider, before.id)) or self._default()[0]
        if before and self.model and before.reference != self.model.reference:
            self._warn_of_fallback(before.reference, self.registry.missing_credentials(before.provider))
        self._events.tell_all_nowait(ModelChanged())

    def follow_session(self, *, restore: bool) -> None:
        """After the session or its branch changed. With `restore`, go back to the choice that it ends on."""
        self.end_stand_in()
        self._recorded = _recorded_in(self._current.session)
        if restore and self._recorded.model:
            self.model = self._usable(*self._recorded.model) or self.model
            self._wanted_level = self._recorded.level or self._wanted_level
            self._warn_if_unusable()
            self._events.tell_all_nowait(ModelChanged())

    def set_model(self, model: Model, level: ThinkingLevel | None = None) -> None:
        if problem := self.registry.missing_credentials(model.provider):
            raise PitError(problem)
        before, self.model, self._set_aside = self.thinking_level, model, None
        self._wanted_level = level or self._level_set_for(model) or self._wanted_level
        self._events.tell_all_nowait(ModelChanged())
        self._changed(before)

    @property
    def has_stand_in(self) -> bool:
        return self._set_aside is not None

    def stand_in(self, model: Model, level: ThinkingLevel | None) -> None:
        """For a while. The session goes on naming the user's choice."""
        self._set_aside = self._set_aside or (self.model, self._wanted_level)
        self.model, self._wanted_level = model, level or self._level_set_for(model) or self._set_aside[1]
        self._events.tell_all_nowait(ModelChanged())

    def end_stand_in(self) -> None:
        if self._set_aside:
            (self.model, self._wanted_level), self._set_aside = self._set_aside, None
            self._events.tell_all_nowait(ModelChanged())

    def set_thinking_level(self, level: ThinkingLevel) -> None:
        before, self._wanted_level = self.thinking_level, level
        if self._set_aside:
            self._set_aside = (self._set_aside[0], level)
        self._changed(before)

    def cycle_model(self, step: int = 1) -> Model | None:
        """Through the favourites, else through all. None if there is no other."""
        choices = self.favourites or [(model, None) for model in self.registry.available()]
        names = [model.reference for model, _ in choices]
        current = self.model.reference if self.model else None
        if not set(names) - {current}:
            return None
        self.set_model(*choices[(names.index(current) + step) % len(names) if current in names else 0])
        return self.model

    def cycle_thinking_level(self) -> ThinkingLevel | None:
        """None if the model cannot think."""
        if not (self.model and self.model.reasoning):
            return None
        levels = self.model.thinking_levels
        self.set_thinking_level(levels[(levels.index(self.thinking_level) + 1) % len(levels)])
        return self.thinking_level

    def record(self) -> None:
        """Store the choice, if the branch does not end on it."""
        if not self.model or self._set_aside:
            return
        now, session = _Recorded((self.model.provider, self.model.id), self.thinking_level), self._current.session
        if now.model != self._recorded.model:
            session.append("model_change", provider=self.model.provider, modelId=self.model.id)
        if now.level != self._recorded.level:
            session.append("thinking_level_change", thinkingLevel=self.thinking_level)
        self._recorded = now

    def _changed(self, level_before: ThinkingLevel) -> None:
        self.record()
        if self.thinking_level != level_before:
            self._events.tell_all_nowait(ThinkingLevelChanged(self.thinking_level))

    def _choose(self) -> None:
        options = self._options
        model: Model | None
        if options.model:
            model, level = self.registry.resolve(options.model, options.provider)
        elif options.provider:
            model, level = self.registry.default(options.provider), None
            if model is None:
                raise PitError(self.registry.missing_credentials(options.provider) or "--provider needs --model.")
        elif self._recorded.model and (model := self._usable(*self._recorded.model)):
            level = None
        else:
            model, level = self._default()
        if model and options.api_key:
            self.registry.override_key(model.provider, options.api_key)
        default = self._level_set_for(model) or self._settings.get(DEFAULT_THINKING)
        self.model, self._wanted_level = model, options.thinking or level or self._recorded.level or default

    def _default(self) -> tuple[Model | None, ThinkingLevel | None]:
        provider, model_id = self._settings.get(DEFAULT_PROVIDER), self._settings.get(DEFAULT_MODEL)
        model = self._usable(provider, model_id) if provider and model_id else None
        if model_id and not provider:
            with suppress(PitError):
                model = self.registry.resolve(model_id)[0]
        if favourites := self.favourites:
            return next((each for each in favourites if each[0] == model), favourites[0])
        return model or (self.registry.default(provider) if provider else None) or self.registry.default(), None

    def _usable(self, provider: str, model_id: str) -> Model | None:
        model = self.registry.find(provider, model_id)
        return model if model and not self.registry.missing_credentials(provider) else None

    def _level_set_for(self, model: Model | None) -> ThinkingLevel | None:
        return self._settings.get(MODEL_THINKING).get(model.reference) if model else None

    def _warn_if_unusable(self) -> None:
        if self.model and (wanted := "/".join(self._recorded.model or ())) != self.model.reference:
            notice = f"This session used {wanted}, which is not set up here. It goes on with {self.model.reference}."
            reason = self._recorded.model and self.registry.missing_credentials(self._recorded.model[0])
            self._display.notify(f"{notice} {reason or ''}".rstrip(), "warning")

    def _warn_if_not_default(self) -> None:
        settings = self._settings
        provider, model_id = settings.get(DEFAULT_PROVIDER), settings.get(DEFAULT_MODEL)
        patterns = self._options.models or settings.get(ENABLED_MODELS)
        if patterns and not self.favourites:
            self._warn_of_fallback(", ".join(patterns), "No model that is set up matches.")
        if self._options.models:
            return
        for path in settings.unread:
            self._warn_of_fallback("any default model", f"{path} cannot be read.")
        reason = self.registry.missing_credentials(provider) if provider else None
        if model_id and not provider:
            try:
                reason = self.registry.missing_credentials(self.registry.resolve(model_id)[0].provider)
            except PitError as error:
                reason = str(error)
        if not reason and provider and self.model and self.model.provider != provider:
            reason = "It is not among enabledModels." if self.favourites else "Set defaultModel too."
        if reason:
            self._warn_of_fallback(f"the default model, {'/'.join(filter(None, (provider, model_id)))}", reason)

    def _warn_of_fallback(self, wanted: str, reason: str | None) -> None:
        if self.model and not self.problem:  # or else that problem is what the user hears of
            notice = f"Using {self.model.reference} in place of {wanted}. {reason or ''}"
            self._display.notify(notice.rstrip(), "warning")


def _recorded_in(session: Session) -> _Recorded:
    changed = answered = level = None
    for entry in reversed(session.branch):
        if entry["type"] == "model_change":
            changed = changed or _named(entry.get("provider"), entry.get("modelId"))
        elif entry["type"] == "thinking_level_change" and entry.get("thinkingLevel") in THINKING_LEVELS:
            level = level or entry["thinkingLevel"]
        elif not answered and role_of(entry) == "assistant":
            answered = _named(entry["message"].get("provider"), entry["message"].get("model"))
        if changed and level:
            break
    return _Recorded(changed or answered, level)


def _named(provider: object, model_id: object) -> tuple[str, str] | None:
    """Another program's entry may name no model."""
    return (str(provider), str(model_id)) if provider and model_id else None
