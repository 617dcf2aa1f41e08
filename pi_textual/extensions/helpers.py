"""Public helpers for extensions: text that is safe to draw, figures, paths, files and git."""

from collections.abc import Callable

from pi_textual.base.command_words import paths_named
from pi_textual.base.errors import explain
from pi_textual.base.files import PRIVATE, Json, json_line, read_prose, take_lock, write_atomically
from pi_textual.base.git import GitError, Head, ask_git, run_git
from pi_textual.base.json_files import read_json
from pi_textual.base.keys import normalize_key
from pi_textual.base.paths import resolve_path, shorten_path
from pi_textual.base.process import signal_group
from pi_textual.base.schema import Schema, SchemaError
from pi_textual.base.text import (
    cell_width,
    graphemes,
    one_line,
    sanitize,
    spelled_out,
    truncate,
    truncate_start,
    without_incidentals,
)
from pi_textual.base.units import format_age, format_bytes, format_cost, format_duration, parse_duration, plural
from pi_textual.resources.frontmatter import read_frontmatter
from pi_textual.tools.files import locate as locate_file
from pi_textual.tools.limits import MAX_BYTES, MAX_LINES

__all__ = [
    "MAX_BYTES", "MAX_LINES", "PRIVATE", "GitError", "Head", "Json", "Schema", "SchemaError", "ask_git", "cell_width",
    "explain", "format_age", "format_bytes", "format_cost", "format_duration", "graphemes", "json_line", "locate_file",
    "normalize_key", "one_line", "parse_duration", "paths_named", "plural", "read_frontmatter", "read_json",
    "read_prose", "resolve_path", "run_git", "sanitize", "schema_checker", "shorten_path", "signal_group",
    "spelled_out", "take_lock", "truncate", "truncate_start", "without_incidentals", "write_atomically",
]  # fmt: skip


def schema_checker(schema: Json) -> Callable[[object], str | None]:
    """Blocking. A function that says why a value does not fit any JSON Schema. PitError if the schema is no good."""
    from pi_textual.base.any_schema import AnySchema, require_checkable

    require_checkable(schema)
    return AnySchema(schema).problem_with
