"""What the user sets in the editor's menus: the mode, the model and the thinking level."""

from typing import Any

from pi_textual.base.files import Json
from pi_textual.extensions import channels
from pi_textual.modes.acp.wire import INVALID_PARAMS, RequestError
from pi_textual.runtime.client import Client

_MODES = [
    {"value": "default", "name": "Default", "description": "Read, edit and run commands"},
    {"value": "plan", "name": "Plan", "description": "Change nothing until you approve a plan"},
]


class Choices:
    def __init__(self, client: Client) -> None:
        self._client = client
        # Made while the start waits for an answer. It would undo them.
        self._early: dict[str, str] = {}

    async def options(self) -> list[Json]:
        models, options = self._client.models, []
        if mode := await self._mode():
            options.append(self._select("mode", "Mode", "mode", mode, _MODES))
        if model := models.model:
            # The favourites come first, and the model in use may be one that its provider does not list.
            known = [*(each for each, _ in models.favourites), *models.registry.available(), model]
            listed = [{"value": name, "name": name} for name in dict.fromkeys(each.reference for each in known)]
            options.append(self._select("model", "Model", "model", model.reference, listed))
        if model and model.reasoning:
            levels = [{"value": level, "name": level} for level in model.thinking_levels]
            options.append(self._select("thinking", "Thinking", "thought_level", models.thinking_level, levels))
        return options

    async def choose(self, name: str, value: str) -> None:
        option = next((each for each in await self.options() if each["id"] == name), None)
        if option is None or value not in [each["value"] for each in option["options"]]:
            raise RequestError(INVALID_PARAMS, f"This session has no {name} {value!r}.")
        self._early.pop(name, None)
        models = self._client.models
        if not self._client.snapshot.is_ready:
            self._early[name] = value
        elif name == "mode" and value != await self._mode():
            await self._client.extensions.ask(channels.PLAN_CHOOSE, value == "plan")
        elif name == "model" and (model := models.registry.find(*value.split("/", 1))):
            models.set_model(model)
        elif name == "thinking":
            level: Any = value
            models.set_thinking_level(level)

    async def apply_early(self) -> None:
        """PitError if one cannot be had after all: the prompt must not run in a mode that the user did not choose."""
        while self._early:
            name = next(iter(self._early))
            await self.choose(name, self._early.pop(name))

    async def _mode(self) -> str | None:
        """None where plan mode is switched off."""
        is_planning = await self._client.extensions.ask(channels.PLAN_ACTIVE)
        if is_planning is None and self._client.snapshot.is_ready:
            return None
        return "plan" if is_planning else "default"

    def _select(self, name: str, label: str, category: str, current: str, options: list[Any]) -> Json:
        about = {"id": name, "name": label, "category": category, "type": "select"}
        return {**about, "currentValue": self._early.get(name, current), "options": options}


def modes_in(options: list[Json]) -> Json | None:
    """The same mode, for editors that know no options."""
    for option in options:
        if option["id"] == "mode":
            modes = [{"id": it["value"], "name": it["name"], "description": it["description"]} for it in _MODES]
            return {"currentModeId": option["currentValue"], "availableModes": modes}
    return None
