"""Choosing a local server and one of its models, which becomes the default."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from rich.text import Text

from pi_textual.base.errors import PitError
from pi_textual.base.text import one_line
from pi_textual.base.values import expand_header
from pi_textual.providers import local
from pi_textual.providers.local import LocalModel, LocalServer
from pi_textual.resources.settings_table import DEFAULT_MODEL, DEFAULT_PROVIDER, ENABLED_MODELS
from pi_textual.tui.frontend import Frontend
from pi_textual.tui.login.sheets import Choice, ChoiceSheet, FieldSheet, KeySheet, wait_for
from pi_textual.widgets.picker import Picker
from pi_textual.widgets.rows import spread

# pit's instructions and tools take a good part of anything less.
_LEAST_USEFUL_CONTEXT = 8192


class _Key(NamedTuple):
    """The two differ for `$VARIABLE`, `!command`, and a key that was stored before."""

    typed: str = ""
    sent: str | None = None


async def choose_server(frontend: Frontend) -> bool:
    """Whether a model was chosen."""
    servers = {
        Choice(server.name, _usual_address(frontend, server) or "Any address that speaks OpenAI's API"): server
        for server in (*local.LOCAL_SERVERS, local.OTHER_SERVER)
    }
    words = [Text("Which one is running? pit asks only the one that you choose.")]
    while (choice := await frontend.show(ChoiceSheet("Local server", words, list(servers), "back"))) is not None:
        if isinstance(choice, Choice) and await use_server(frontend, servers[choice]):
            return True
    return False


async def use_server(frontend: Frontend, server: LocalServer) -> bool:
    usual, typed, problem = _usual_address(frontend, server), "", ""
    while True:
        words = "Type the server's address or port."
        if typed or usual:
            words = f"Press Enter to ask {server._replace(url=typed or usual).root}, or type another address or port."
        sheet = FieldSheet(server.name, words, usual or "http://host:port", value=typed, problem=problem)
        if (answer := await frontend.show(sheet)) is None:
            return False
        typed, problem = answer.strip(), ""
        try:
            if (typed or usual) and await _choose_model(frontend, server._replace(url=typed or usual)):
                return True
        except PitError as error:
            problem = str(error)


def _usual_address(frontend: Frontend, server: LocalServer) -> str:
    """The one that was used last time, if any."""
    saved = frontend.client.models.registry.find(server.id, "")
    return saved.base_url.removesuffix("/v1") if saved and saved.base_url else server.url


def _has_moved(frontend: Frontend, server: LocalServer) -> bool:
    return server.root != _usual_address(frontend, server)


async def _choose_model(frontend: Frontend, server: LocalServer) -> bool:
    key, listed = await _list(frontend, server)
    if listed is None:
        return False
    if not listed:
        raise PitError(f"The server at {server.root} has no chat model. Download or load one, and try again.")
    picker = Picker(f"Model on {server.root}", listed, text=lambda model: model.id, row=_draw, verb="use as default")
    model = await frontend.show(picker)
    if model and not model.context_window:
        words = f"Loading {model.id} to learn its context size. That can take a minute…"
        model = await wait_for(frontend, server.name, words, partial(local.measure, server, model, key.sent))
    if model:
        _adopt(frontend, server, key.typed, model, [each for each in listed if each.context_window])
    return model is not None


async def _list(frontend: Frontend, server: LocalServer) -> tuple[_Key, list[LocalModel] | None]:
    """The key, if the server wants one, and its models. They are None if the user gave up."""
    credentials, key = frontend.client.models.registry.credentials, _Key()

    async def ask() -> tuple[_Key, list[LocalModel]]:
        sent = None
        if key.typed:
            sent = await expand_header(key.typed, credentials.environment(server.id), "the key")
        elif server.id in credentials.stored() and not _has_moved(frontend, server):
            with suppress(PitError):  # then the server asks for another
                sent = await credentials.key(server.id, {})
        return key._replace(sent=sent), await local.list_models(server, sent)

    while True:
        try:
            return await wait_for(frontend, server.name, f"Asking {server.root} for its models…", ask) or (key, None)
        except local.KeyRefused:
            words = f"The server at {server.root} wants an API key."
            sheet = KeySheet(server.name, words, problem="It refused that key." if key.typed else "")
            if (typed := await frontend.show(sheet)) is None:
                return key, None
            key = _Key(typed.strip())


def _draw(model: LocalModel, width: int) -> Text:
    context = f"{model.context_window:,} tokens of context" if model.context_window else "context known once loaded"
    facts = filter(None, ["images" if model.vision else "", "thinks" if model.reasoning else "", context])
    return spread(Text(one_line(model.id)), Text(" · ".join(facts), "muted"), width)


def _adopt(frontend: Frontend, server: LocalServer, key: str, chosen: LocalModel, others: Sequence[LocalModel]) -> None:
    models, settings = frontend.client.models, frontend.client.settings
    credentials, has_moved = models.registry.credentials, _has_moved(frontend, server)
    local.save_models(models.registry.models_path, server, [chosen, *others])
    if key:
        credentials.save(server.id, key)
    elif has_moved and server.id in credentials.stored():
        credentials.remove(server.id)
        frontend.ui.notify("Removed the key for the old address, so that it is not sent to this one.")
    models.registry.reload()
    if (model := models.registry.find(server.id, chosen.id)) is None:
        raise PitError(" ".join(models.registry.problems))
    settings.save(DEFAULT_PROVIDER, model.provider)
    settings.save(DEFAULT_MODEL, model.id)
    if favourites := settings.get_in("user", ENABLED_MODELS):  # a default that is not among them is passed over
        settings.save(ENABLED_MODELS, list(dict.fromkeys([*favourites, model.reference])))
    models.set_model(model)
    ui, size = frontend.ui, f"{model.context_window:,} tokens"
    ui.notify(f"{model.reference} is now your default model, with {size} of context.")
    if not chosen.context_window and model.context_window == local.ASSUMED_CONTEXT:
        ui.notify(f"The server does not tell its context size, so {size} is a guess. Set it in models.json.", "warning")
    elif model.context_window < _LEAST_USEFUL_CONTEXT:
        ui.notify("That is little for an agent. Give the server a larger context, and run /login again.", "warning")
