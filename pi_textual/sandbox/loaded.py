"""Where extensions come from. A reload or a subagent imports whatever is there by then, outside the sandbox."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.base.paths import Folders, resolve_path
from pi_textual.resources.discovery import Resources
from pi_textual.resources.flags import ResourceFlags
from pi_textual.resources.packages.address import scope_folder
from pi_textual.resources.packages.declared import active_packages
from pi_textual.resources.scan import has_wildcard
from pi_textual.resources.settings import Settings
from pi_textual.resources.settings_table import EXTENSIONS
from pi_textual.sandbox.rules import is_within, real

# What decides which extensions a package has.
_OF_A_PACKAGE = ("extensions", "package.json", "pyproject.toml")


def extension_places(
    folders: Folders, settings: Settings, flags: ResourceFlags, resources: Resources
) -> Iterator[Path]:
    """Blocking. They need not exist."""
    yield from (*(each.path for each in resources.extensions), *resources.python_paths)
    named = [folders.resolve(entry) for entry in flags.extensions]
    for tier in ("user", "project"):
        entries = [entry for entry in settings.get_in(tier, EXTENSIONS) if not entry.startswith(("-", "!"))]
        named += [resolve_path(entry.lstrip("+"), scope_folder(folders, tier), folders.home) for entry in entries]
    with suppress(PitError):
        named += [each.address.folder(folders, each.scope) for each in active_packages(folders, settings, [])]
    for path in named:
        place = Path(os.path.normpath(Path(*takewhile(lambda name: not has_wildcard(name), path.parts))))
        if is_within(real(folders.cwd), real(place)):  # the project itself, which has to stay writable
            yield from (place / name for name in _OF_A_PACKAGE)
        else:
            yield place
