"""Finds each extension's `setup` and runs it."""

import asyncio
import hashlib
import importlib
import importlib.machinery
import importlib.util
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from pi_textual.base.errors import PitError
from pi_textual.extensions.api import ExtensionAPI
from pi_textual.extensions.host import FAULTS, Host, invoke
from pi_textual.extensions.registrations import EMBEDDED, Extension
from pi_textual.resources.discovery import Resources
from pi_textual.resources.lapses import Lapse, how_to_switch_off

Setup = Callable[[ExtensionAPI], Any]
ENTRY_POINT_GROUP = "pi_textual.extensions"
_EMBEDDED_REMEDY = "It was given as a setup or a tool, and the cause is on standard error."
# In load order, which is also the order of their panels and of their badges in the session picker.
BUILTIN = (
    *("plan", "mcp", "subagents", "todos", "until", "jobs", "pins", "notes", "checkpoints", "git-footer"),
    *("drafts", "loop-guard", "budgets", "outages", "cache-warming", "output-schema", "recap", "attention", "notify"),
    *("folder-instructions", "btw"),
)
# It shows nothing itself. The title, the board and the decision to exit all go by it, so it is never off.
_STANDING = "standing"


async def load_extensions(
    host: Host,
    new_api: Callable[[Extension], ExtensionAPI],
    resources: Resources,
    setups: Sequence[Setup],
    *,
    entry_points: bool,
) -> None:
    """Replace whatever was loaded. An extension that fails is reported, and leaves nothing registered."""
    for extension in list(host.loaded):
        await host.drop(extension)
    host.failures = []
    imported = await asyncio.to_thread(_import_all, resources, entry_points, host.module_prefix)
    imported += [
        (Extension(getattr(each, "__name__", "embedded"), EMBEDDED, None, _EMBEDDED_REMEDY), each) for each in setups
    ]
    for extension, setup in imported:
        if isinstance(setup, BaseException):
            _report(host, extension, "loading", setup)
            continue
        host.loaded.append(extension)
        try:
            await invoke(setup, new_api(extension))
        except FAULTS as error:
            await host.drop(extension)
            _report(host, extension, "setup", error)


def _report(host: Host, extension: Extension, where: str, error: BaseException) -> None:
    host.report(extension, where, error)
    problem = f"The extension {extension.name if extension.is_embedded else extension.path} failed to load."
    host.failures.append(Lapse(extension.path, problem, extension.how_to_switch_off))


def forget_modules(prefix: str) -> None:
    for name in [name for name in list(sys.modules) if name.startswith(prefix)]:
        del sys.modules[name]


def _import_all(resources: Resources, entry_points: bool, prefix: str) -> list[tuple[Extension, Setup | BaseException]]:
    sys.path += [str(path) for path in resources.python_paths if str(path) not in sys.path]
    forget_modules(prefix)
    importlib.invalidate_caches()
    imported: list[tuple[Extension, Setup | BaseException]] = []
    for extension, load in _candidates(resources, entry_points, prefix):
        try:
            imported.append((extension, _setup_in(load())))
        except FAULTS as error:
            imported.append((extension, error))
    return imported


def _candidates(resources: Resources, entry_points: bool, prefix: str) -> Iterator[tuple[Extension, Callable[[], Any]]]:
    for name in (*filter(resources.builtin_enabled, BUILTIN), _STANDING):
        module = f"pi_textual.bundled.{name.replace('-', '_')}"
        if importlib.util.find_spec(module):
            remedy = f'To switch it off, add "-builtin:{name}" to "extensions" in settings.json.'
            yield Extension(name, f"builtin:{name}", None, remedy), partial(importlib.import_module, module)
    for source in resources.extensions:
        extension = Extension(source.path.name, str(source.path), source.to_wire(), how_to_switch_off(source))
        yield extension, partial(_import_path, source.path, prefix)
    if entry_points and _any_entry_points():
        from importlib import metadata

        for point in metadata.entry_points(group=ENTRY_POINT_GROUP):
            info = {"path": point.value, "source": "entry-point", "scope": "user", "origin": "package"}
            yield (
                Extension(point.name, point.value, info, "To switch it off, uninstall its Python package."),
                point.load,
            )


def _any_entry_points() -> bool:
    """A look that costs a tenth of importing `importlib.metadata` and asking it."""
    files = (file for folder in sys.path if folder for file in Path(folder).glob("*-info/entry_points.txt"))
    return any(ENTRY_POINT_GROUP.encode() in file.read_bytes() for file in files)


def _setup_in(loaded: Any) -> Setup:
    setup = getattr(loaded, "setup", None) if isinstance(loaded, ModuleType) else loaded
    if not callable(setup):
        raise PitError("it has no function setup(pi)")
    return setup  # type: ignore[no-any-return]


class _UncachedLoader(importlib.machinery.SourceFileLoader):
    """Cached bytecode would hide an edit of the same size made within a second, and litters the user's folder."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def _import_path(path: Path, prefix: str) -> ModuleType:
    name = prefix + hashlib.sha1(bytes(path)).hexdigest()[:12]
    file = path / "__init__.py" if path.is_dir() else path
    if path.is_dir():
        sys.path_importer_cache[str(path)] = importlib.machinery.FileFinder(str(path), (_UncachedLoader, [".py"]))
    spec = importlib.util.spec_from_file_location(name, file, loader=_UncachedLoader(name, str(file)))
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
