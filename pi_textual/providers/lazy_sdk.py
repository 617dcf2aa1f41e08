"""Gives pit a copy of an SDK of its own, and imports only as much of that as is used.

An SDK's top package and its `types` packages load thousands of modules just to re-export their names, which takes
seconds. Here each name is imported when it is first asked for. The copy has another name in `sys.modules`, so other
code that imports the SDK gets the real one, and neither sees the other's settings.
"""

import os
import re
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

_IMPORT = re.compile(r"^from (\.[\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def import_sdk(package: str) -> ModuleType:
    """It blocks, and so does getting a name from the module for the first time."""
    spec = find_spec(package)
    if not (spec and spec.origin):
        raise ModuleNotFoundError(f"No module named {package!r}")
    root, name = Path(spec.origin).parent, f"_pit_{package}"
    for folder in (root, *(Path(each) for each, _, files in os.walk(root / "types") if "__init__.py" in files)):
        _add_index(".".join([name, *folder.relative_to(root).parts]), folder / "__init__.py")
    if package == "anthropic":
        _leave_out_unused_parts(name, root)
    return sys.modules[name]


def _leave_out_unused_parts(name: str, root: Path) -> None:
    """The client imports one function from each of two modules, which load a thousand types between them."""
    if (file := root / "lib/_tracing/__init__.py").is_file():  # pit switches tracing off
        _defer(_add_index(f"{name}.lib._tracing", file), "finish_api_call_span")
    if (file := root / "_error_classes.py").is_file():  # pit reads an error's status and body, never its class
        vars(_add_index(f"{name}._error_classes", file))["make_status_error"] = sys.modules[name].APIStatusError


def _defer(index: ModuleType, function: str) -> None:
    """The function is imported when it is called."""

    def call(*values: object, **named: object) -> object:
        vars(index).pop(function, None)
        return getattr(index, function)(*values, **named)

    setattr(index, function, call)


def _add_index(package: str, file: Path) -> ModuleType:
    spec = spec_from_file_location(package, file)
    assert spec and spec.loader
    module, run_whole = module_from_spec(spec), spec.loader.exec_module
    folders = spec.submodule_search_locations or []

    def load(name: str) -> object:
        if folders and name in _origins(file):
            with suppress(ImportError, AttributeError):
                origin, original = _origins(file)[name]
                return vars(module).setdefault(name, getattr(import_module(origin, package), original))
        if PathFinder.find_spec(name, folders):
            return import_module(f".{name}", package)
        # Tools such as `inspect` and `pickle` ask every module for names like these.
        if name.startswith("_") or (name.islower() and folders):
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        del vars(module)["__getattr__"]
        run_whole(module)
        return getattr(module, name)

    vars(module)["__getattr__"] = load
    return sys.modules.setdefault(package, module)


@cache
def _origins(file: Path) -> dict[str, tuple[str, str]]:
    """For each name that a relative import binds: the module, and the name there."""
    origins = {}
    for module, names in _IMPORT.findall(file.read_text(encoding="utf-8")):
        for words in map(str.split, names.strip("()").split(",")):
            if len(words) == 1 or words[1:2] == ["as"]:
                origins[words[-1]] = (module, words[0])
    return origins
