"""What an empty session shows: the version, what was loaded, and the keys that matter."""

from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path

from rich.text import Text

from pi_textual import __version__
from pi_textual.base.paths import shorten_path
from pi_textual.base.text import one_line
from pi_textual.base.units import plural
from pi_textual.resources.settings_table import QUIET_STARTUP
from pi_textual.runtime.client import Client
from pi_textual.widgets.bindings import Bindings
from pi_textual.widgets.transcript.items import Item
from pi_textual.widgets.wrapping import Row, wrap

_MOST_NAMES = 6
_LABEL_WIDTH = 12


class Banner(Item):
    """Expanded, or with `--verbose`, it names everything that was loaded."""

    fold = "tools"

    def __init__(self, client: Client, bindings: Callable[[], Bindings]) -> None:
        self._client, self._bindings = client, bindings

    def lay_out(self, width: int, expanded: bool) -> list[Row]:
        verbose = self._client.options.verbose
        quiet = False if verbose else self._client.settings.get(QUIET_STARTUP)
        if quiet is True:
            return []
        rows = wrap(Text.assemble(("pit", "bold accent"), (f" {__version__}", "muted")), width)
        rows += wrap(self._keys(), width)
        if quiet or not self._client.snapshot.is_ready:
            return rows
        for label, names in self._loaded():
            if len(names) > _MOST_NAMES and not (verbose or expanded):
                names = [*names[: _MOST_NAMES - 1], f"and {len(names) - _MOST_NAMES + 1} more"]
            if names:
                rows += wrap(Text(one_line(", ".join(names)), "muted"), width, Text(label.ljust(_LABEL_WIDTH), "dim"))
        return rows

    def searchable(self) -> str:
        return ""

    def _keys(self) -> Text:
        label = self._bindings().label
        keys = [("/", "commands"), ("@", "files"), ("!", "shell"), (label("app.interrupt"), "stop")]
        keys.append((label("app.exit"), "quit"))
        hints = (Text.assemble((key, "text"), f" {meaning}") for key, meaning in keys if key)
        return Text(" · ", "muted").join([*hints, Text.assemble(("/help", "text"))])

    def _loaded(self) -> Iterator[tuple[str, list[str]]]:
        client = self._client
        folders, resources = client.snapshot.folders, client.resources
        yield "models", [model.id for model, _ in client.models.favourites]
        yield "context", [shorten_path(path, folders.home, folders.cwd) for path, _ in resources.context_files]
        verbose = client.options.verbose
        yield "skills", [name for name, it in resources.skills.items() if verbose or not _is_builtin(it.source.path)]
        yield "prompts", [f"/{name}" for name in resources.prompts]
        yield "extensions", [it.name for it in client.extensions.loaded if verbose or not it.is_builtin]
        if skipped := resources.skipped_extensions:
            yield "skipped", [f"{plural(len(skipped), 'TypeScript extension')} (pit runs Python ones)"]


def _is_builtin(skill: Path) -> bool:
    return skill.is_relative_to(import_module("pi_textual.skills").__path__[0])
