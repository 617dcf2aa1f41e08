"""Public helpers for extensions: text that is safe to draw, figures, paths, files and git."""

from collections.abc import Callable
from typing import TypeVar

from pi_textual.base.browser import open_in_browser
from pi_textual.base.command_words import paths_named
from pi_textual.base.errors import explain
from pi_textual.base.files import PRIVATE, Json, json_line, read_prose, take_lock, write_atomically
from pi_textual.base.git import GitError, Head, ask_git, run_git
from pi_textual.base.json_files import read_json, update_json
from pi_textual.base.keys import normalize_key
from pi_textual.base.paths import resolve_path, shorten_path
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
from pi_textual.base.values import escape_value, expand_header, expand_value
from pi_textual.resources.context_files import instructions_block
from pi_textual.resources.frontmatter import read_frontmatter
from pi_textual.tools.files import locate as locate_file
from pi_textual.tools.images import prepare_image
from pi_textual.tools.limits import MAX_BYTES, MAX_LINES
from pi_textual.tools.service import Service, running_service

__all__ = [
    "MAX_BYTES", "MAX_LINES", "PRIVATE", "GitError", "Head", "Json", "Schema", "SchemaError", "Service", "ask_git",
    "cell_width", "escape_value", "expand_header", "expand_value", "explain", "format_age", "format_bytes",
    "format_cost", "format_duration", "graphemes", "http_client", "instructions_block", "json_line", "locate_file",
    "normalize_key", "one_line", "open_in_browser", "parse_duration", "paths_named", "plural", "prepare_image",
    "read_frontmatter", "read_json", "read_prose", "resolve_path", "run_git", "running_service", "sanitize",
    "schema_checker", "shorten_path", "spelled_out", "take_lock", "truncate", "truncate_start", "update_json",
    "without_incidentals", "write_atomically",
]  # fmt: skip

T = TypeVar("T")


def http_client(client_class: Callable[..., T], url: str, proxy: str | None) -> T:
    """Blocking. A client of httpx's kind for this address. `proxy` is the setting; the environment's comes first."""
    from pi_textual.providers.http_transport import proxy_for, set_up

    return set_up(client_class, True, proxy_for(url, proxy))


def schema_checker(schema: Json) -> Callable[[object], str | None]:
    """Blocking. A function that says why a value does not fit any JSON Schema. PitError if the schema is no good."""
    from pi_textual.base.any_schema import AnySchema, require_checkable

    require_checkable(schema)
    return AnySchema(schema).problem_with
