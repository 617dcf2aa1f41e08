"""The command line's options, for a session in another folder."""

import os
from dataclasses import replace
from pathlib import Path

from pi_textual.base.paths import Folders
from pi_textual.resources.locator import BUILTIN
from pi_textual.resources.packages.address import parse_address
from pi_textual.runtime.options import Options


def options_for(options: Options, cwd: Path) -> Options:
    """Paths stay those of the folder where pit was started, so that `-e gate.py` never loads a project's own file."""
    here = Folders.locate(os.environ, Path.cwd())

    def absolute(path: str) -> str:
        return str(here.resolve(path))

    def extension(entry: str) -> str:
        is_local = not entry.startswith(BUILTIN) and parse_address(entry, here.cwd, here.home).kind == "local"
        return absolute(entry) if is_local else entry

    def text_or_file(value: str) -> str:
        return absolute(value) if os.path.isfile(absolute(value)) else value  # noqa: PTH113 - the text may be long

    flags = options.resources
    resources = replace(
        flags,
        extensions=tuple(map(extension, flags.extensions)),
        skills=tuple(map(absolute, flags.skills)),
        prompts=tuple(map(absolute, flags.prompts)),
        themes=tuple(map(absolute, flags.themes)),
    )
    return replace(
        options,
        cwd=cwd,
        resources=resources,
        session_dir=options.session_dir and absolute(options.session_dir),
        system_prompt=options.system_prompt and text_or_file(options.system_prompt),
        append_system_prompt=tuple(map(text_or_file, options.append_system_prompt)),
    )
