"""`/model` and `/thinking`."""

from rich.text import Text

from pi_textual.base.errors import PitError
from pi_textual.base.units import format_tokens
from pi_textual.extensions.registrations import Completion
from pi_textual.llm.model import Model, ThinkingLevel
from pi_textual.resources.settings_table import DEFAULT_MODEL, DEFAULT_PROVIDER, DEFAULT_THINKING, ENABLED_MODELS
from pi_textual.runtime.client import NO_MODEL, Client
from pi_textual.tui.frontend import Frontend
from pi_textual.widgets.picker import Picker, PickerKey
from pi_textual.widgets.rows import spread, tick


async def choose_model(frontend: Frontend, pattern: str) -> None:
    models = frontend.client.models
    models.registry.reload()
    for problem in models.registry.problems:
        frontend.ui.notify(problem, "warning")
    models.refresh()
    if pattern:
        models.set_model(*models.registry.resolve(pattern))
    elif not models.registry.available():
        raise PitError(NO_MODEL)
    elif model := await frontend.show(_ModelPicker(frontend.client)):
        models.set_model(model)
    else:
        return
    frontend.flash(models.require().reference)


def model_names(frontend: Frontend) -> list[Completion]:
    return [Completion(model.reference, _facts(model)) for model in frontend.client.models.registry.available()]


def _facts(model: Model) -> str:
    cost = model.cost
    price = "price unknown" if cost is None else f"${cost.get('input', 0):g} / ${cost.get('output', 0):g}"
    return f"{format_tokens(model.context_window):>5}  {price:>15}"


class _ModelPicker(Picker[Model]):
    """Favourites come first."""

    def __init__(self, client: Client) -> None:
        self._client, models = client, client.models
        self._in_use = models.model.reference if models.model else ""
        self._favourites = self._read_favourites()
        listed = sorted(models.registry.available(), key=lambda model: model.reference not in self._favourites)
        super().__init__(
            "Model · window · price per million tokens in / out",
            listed,
            text=lambda model: f"{model.reference} {model.name}",
            row=self._draw,
            start=next((at for at, model in enumerate(listed) if model.reference == self._in_use), 0),
            keys=[
                PickerKey("app.models.save", "choose as default", self._save_default, on_item=True),
                PickerKey("app.models.toggleFavourite", "favourite", self._toggle_favourite, on_item=True),
            ],
        )

    def _read_favourites(self) -> dict[str, str]:
        """The pattern that names each favourite alone, by its reference."""
        favourites = self._client.models.favourites
        return {model.reference: model.reference + (f":{level}" if level else "") for model, level in favourites}

    def _draw(self, model: Model, width: int) -> Text:
        star = (" ★" if model.reference in self._favourites else "", "warning")
        name = Text.assemble(tick(model.reference == self._in_use), (f"{model.provider}/", "muted"), model.id, star)
        return spread(name, Text(_facts(model), "muted"), width)

    def _save_default(self, model: Model) -> None:
        self._client.settings.save(DEFAULT_PROVIDER, model.provider)
        self._client.settings.save(DEFAULT_MODEL, model.id)
        self.close(model)

    def _toggle_favourite(self, model: Model) -> None:
        settings = self._client.settings
        if self._client.options.models or ENABLED_MODELS.key in settings.project:
            raise PitError("The favourites come from --models or the project's settings.")
        patterns = settings.get(ENABLED_MODELS)
        if (own := self._favourites.pop(model.reference, None)) is None:
            patterns = [*patterns, model.reference]
        elif own in patterns:
            patterns = [each for each in patterns if each != own]
        else:  # a wider pattern names it, and must be spelled out
            patterns = list(self._favourites.values())
        settings.save(ENABLED_MODELS, patterns or None)
        self._favourites = self._read_favourites()


async def choose_thinking(frontend: Frontend, wanted: str) -> None:
    models = frontend.client.models
    if not models.model:
        raise PitError(NO_MODEL)
    levels, in_use = models.model.thinking_levels, models.thinking_level

    def save_default(level: ThinkingLevel) -> None:
        frontend.client.settings.save(DEFAULT_THINKING, level)
        picker.close(level)

    picker: Picker[ThinkingLevel] = Picker(
        "Thinking level",
        levels,
        row=lambda level, width: Text.assemble(tick(level == in_use), level),
        start=levels.index(in_use),
        keys=[PickerKey("app.thinking.save", "choose as default", save_default, on_item=True)],
    )
    named = next((each for each in levels if each == wanted.lower()), None)
    level = named if wanted else await frontend.show(picker)
    if level:
        models.set_thinking_level(level)
        frontend.flash(f"Thinking: {level}")
    elif wanted:
        raise PitError(f"{models.model.id} has no thinking level {wanted}. It has: {', '.join(levels)}.")


def level_names(frontend: Frontend) -> list[Completion]:
    model = frontend.client.models.model
    return [Completion(level) for level in model.thinking_levels] if model else []
