"""Finding the tools that fit a few words."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from pi_textual.bundled.mcp.catalog import Declaration

_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
# Scripts without spaces are taken a character at a time.
_WORD = re.compile(r"[\u2e80-\u9fff]|[^\W_\u2e80-\u9fff]+")
_FILLERS = {"a", "an", "and", "for", "from", "in", "mcp", "of", "on", "or", "the", "to", "tool", "with"}
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ing|ed|es|e|s|y)$")
_NAME_WEIGHT, _DESCRIPTION_WEIGHT, _SERVER_WEIGHT = 3.0, 1.0, 0.5
# A match that is so much weaker than the best would only cost context.
_WEAKEST = 0.25


def search(query: str, tools: Sequence[Declaration], about: Mapping[str, str]) -> list[Declaration]:
    """Blocking. The best first. `about` has what is known of each server."""
    given = set(re.findall(r"\w+", query))
    if named := [tool for tool in tools if tool["name"] in given]:
        return named
    wanted = _terms(query)
    of_servers = {name: _terms(f"{name} {text}") for name, text in about.items()}
    weights = [_weights(tool, wanted, of_servers.get(tool["server"], set())) for tool in tools]
    spread = Counter(term for each in weights for term, weight in each.items() if weight > _SERVER_WEIGHT)
    rarity = {term: math.log(1 + len(tools) / (1 + spread[term])) for term in wanted}
    scores = [sum(weight * rarity[term] for term, weight in each.items()) for each in weights]
    least = max(scores, default=0) * _WEAKEST
    ranked = sorted(zip(scores, tools, strict=True), key=lambda pair: (-pair[0], len(pair[1]["name"])))
    return [tool for score, tool in ranked if score > least]


def _weights(tool: Declaration, wanted: set[str], of_server: set[str]) -> dict[str, float]:
    own_name = tool["title"].partition(":")[2] or tool["name"]
    described = " ".join([tool["description"], *tool["parameters"].get("properties", ())])
    weights = dict.fromkeys(wanted & of_server, _SERVER_WEIGHT)
    weights |= dict.fromkeys(wanted & _terms(described), _DESCRIPTION_WEIGHT)
    return weights | dict.fromkeys(wanted & _terms(own_name), _NAME_WEIGHT)


def _terms(text: str) -> set[str]:
    """Both `GitHub` and `getIssue` must be found, so a word counts whole and in its parts."""
    words = _WORD.findall(f"{text} {_CAMEL_CASE.sub(' ', text)}".casefold())
    return {_ENDING.sub("", word) for word in words if word not in _FILLERS}
