"""Imports Textual's app without the widgets that pit does not use."""

import sys
from importlib import import_module


def import_app() -> None:
    """The command palette takes one alias from `textual.types`, which imports a tree, a select box and more for its
    other names. For that one import, the module that defines the alias stands in.
    """
    if "textual.types" in sys.modules:
        return
    sys.modules["textual.types"] = import_module("textual._types")
    try:
        import_module("textual.app")
    finally:
        del sys.modules["textual.types"]
