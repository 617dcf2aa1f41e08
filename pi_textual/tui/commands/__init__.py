"""The app's own slash commands: plain async functions, in the registry that extensions use."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import NamedTuple

from pi_textual.extensions.registrations import Command, Completion
from pi_textual.tui.commands import login, model, runs, session, sharing, system
from pi_textual.tui.frontend import Frontend
from pi_textual.tui.gallery import choose_image
from pi_textual.widgets.fuzzy import best_matches

Run = Callable[[Frontend, str], Awaitable[None]]
Choices = Callable[[Frontend], Sequence[Completion]]


class AppCommand(NamedTuple):
    name: str
    hint: str
    description: str
    run: Run
    choices: Choices | None = None
    """Every value that the argument can take."""


COMMANDS = (
    AppCommand("model", "[name]", "Choose a model", model.choose_model, model.model_names),
    AppCommand("thinking", "[level]", "Choose how hard the model thinks", model.choose_thinking, model.level_names),
    AppCommand(
        "login", "[provider]", "Add an API key, a ChatGPT plan or a local server", login.login, login.login_names
    ),
    AppCommand("logout", "[provider]", "Remove a stored API key, or sign out", login.logout, login.logout_names),
    AppCommand("new", "", "Start a new session", session.new),
    AppCommand("resume", "", "Open another session", session.resume),
    AppCommand("agents", "", "Show every live run: answer, attach or stop", runs.agents),
    AppCommand("detach", "", "Go back to the shell, and leave this run going", runs.detach),
    AppCommand("tree", "", "Go back to any point, and branch from it", session.tree),
    AppCommand(
        "fork", "[path or id]", "Start a new session from an earlier point of this one, or of another", session.fork
    ),
    AppCommand("clone", "", "Copy this branch into a new session", session.clone),
    AppCommand("name", "[name]", "Name this session", session.name),
    AppCommand("session", "", "Show this session's file, size and cost", session.describe),
    AppCommand("compact", "[instructions]", "Summarise older messages to free the context", session.compact),
    AppCommand("search", "[text]", "Search the transcript", system.search),
    AppCommand("image", "", "Open an image of this session in your viewer", choose_image),
    AppCommand("copy", "", "Copy the last answer", sharing.copy),
    AppCommand("export", "[path]", "Save the session as HTML, or as JSONL", sharing.export),
    AppCommand("import", "<path>", "Continue from a JSONL file", sharing.import_file),
    AppCommand("share", "", "Upload the session as a secret gist", sharing.share),
    AppCommand("settings", "", "Change common settings", system.edit_settings),
    AppCommand("theme", "[name]", "Choose a colour theme", system.choose_theme, system.theme_names),
    AppCommand("trust", "", "Decide whether this project's own files may load", system.decide_trust),
    AppCommand("reload", "", "Reload settings, keys, extensions, skills and themes", system.reload),
    AppCommand("hotkeys", "", "List the keys", system.hotkeys),
    AppCommand("help", "", "List the commands", system.show_help),
    AppCommand("quit", "", "Quit", system.quit_app),
)


def app_commands(frontend: Frontend) -> dict[str, Command]:
    def handle(run: Run, arguments: str) -> Awaitable[None]:
        return run(frontend, arguments.strip())

    def complete(choices: Choices, typed: str) -> Sequence[Completion]:
        return best_matches(typed.strip(), choices(frontend), lambda each: each.text)

    return {
        name: Command(name, description, partial(handle, run), partial(complete, choices) if choices else None, hint)
        for name, hint, description, run, choices in COMMANDS
    }
