"""`/login` and `/logout`. The dialogs are imported when first asked for, to keep them out of the start-up."""

from pi_textual.base.errors import PitError
from pi_textual.extensions.registrations import Completion
from pi_textual.tui.frontend import Frontend
from pi_textual.tui.login.names import auth_file, is_named, key_takers, provider_name
from pi_textual.widgets.picker import Picker


async def login(frontend: Frontend, provider: str) -> None:
    from pi_textual.tui.login.welcome import connect

    if frontend.client.options.demo:
        raise PitError("The demo saves nothing. To log in, quit it and run pit.")
    frontend.client.models.registry.reload()
    await connect(frontend, provider)


async def logout(frontend: Frontend, wanted: str) -> None:
    models = frontend.client.models
    credentials, file = models.registry.credentials, auth_file(frontend.client.snapshot.folders)
    credentials.reload()
    if not (stored := credentials.stored()):
        raise PitError(f"There is no API key in {file}. /logout leaves variables, models.json and Pi's logins alone.")
    if not wanted:
        provider = await frontend.show(Picker("Remove a stored key", stored, text=provider_name, verb="remove"))
    elif not (provider := next((each for each in stored if is_named(each, wanted)), None)):
        raise PitError(f"No key is stored under that name. There are keys for: {', '.join(stored)}.")
    if provider is None:
        return
    credentials.remove(provider)
    is_usable = not models.registry.missing_credentials(provider)
    rest = " It still has credentials from the environment, models.json or --api-key." if is_usable else ""
    frontend.ui.notify(f"Removed the key for {provider_name(provider)} from {file}.{rest}")
    if problem := models.problem:
        others = " /model has the models that still work." if models.registry.default() else ""
        frontend.ui.notify(problem + others, "warning")


def login_names(frontend: Frontend) -> list[Completion]:
    from pi_textual.providers.local import LOCAL_SERVERS

    names = {provider: provider_name(provider) for provider in key_takers(frontend.client.models.registry)}
    names |= {server.id: f"{server.name}, a local server" for server in LOCAL_SERVERS}
    return [Completion(provider, name) for provider, name in names.items()]


def logout_names(frontend: Frontend) -> list[Completion]:
    return [Completion(each, provider_name(each)) for each in frontend.client.models.registry.credentials.stored()]
