"""Finding models by what a user types: an id, part of one, a glob, and a `:level` suffix."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from pi_textual.llm.model import THINKING_LEVELS, Model, ThinkingLevel
from pi_textual.providers.builtin import BUILTIN_PROVIDERS

_DATE = re.compile(r"-(\d{8}|\d{4}-\d\d-\d\d)")


def split_level(pattern: str) -> tuple[str, ThinkingLevel | None]:
    rest, _, suffix = pattern.rpartition(":")
    return (rest, suffix) if rest and suffix in THINKING_LEVELS else (pattern, None)


def exact_matches(pattern: str, models: Sequence[Model]) -> list[Model]:
    wanted = pattern.lower()
    by_reference = [model for model in models if model.reference.lower() == wanted]
    found = by_reference or [model for model in models if model.id.lower() == wanted]
    return [model for model in found if pattern in (model.id, model.reference)] or found


def glob_matches(pattern: str, models: Sequence[Model]) -> list[Model]:
    wanted = pattern.lower()
    return [m for m in models if fnmatchcase(m.reference.lower(), wanted) or fnmatchcase(m.id.lower(), wanted)]


def best_partial_match(pattern: str, models: Sequence[Model]) -> Model | None:
    """The newest model whose id or name holds the pattern, from the first provider that has one."""
    wanted = _plain(pattern)
    found = [model for model in models if wanted and (wanted in _plain(model.id) or wanted in _plain(model.name))]
    return max((model for model in found if model.provider == found[0].provider), key=_rank, default=None)


def _plain(text: str) -> str:
    return re.sub(r"[\s._-]+", "-", text.strip().lower())


def _rank(model: Model) -> tuple[bool, bool, list[int], int]:
    builtin = BUILTIN_PROVIDERS.get(model.provider)
    is_default = builtin is not None and builtin.default_model == model.id
    version = [int(number) for number in re.findall(r"\d+", model.id)]
    return is_default, not _DATE.search(model.id), version, -len(model.id)
