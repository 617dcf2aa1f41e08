"""The labels that the user sees, in nine languages. The translations are model-written."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from pi_textual.extensions.helpers import read_json

Labels = Mapping[str, str]
LOCALES = ("de", "en", "es", "fr", "pt", "pt-BR", "ru", "uk", "zh")


def choose_locale(setting: object, env: Mapping[str, str]) -> str:
    """The first of the setting and the usual variables that names a language decides. `pt_BR.UTF-8` is `pt-BR`."""
    for wanted in (setting, *map(env.get, ("LC_ALL", "LC_MESSAGES", "LANG"))):
        language, region, *_ = [*re.split("[-_.@]", str(wanted or "").strip().lower()), ""]
        if language not in ("", "c", "posix"):
            return next((each for each in (f"{language}-{region.upper()}", language) if each in LOCALES), "en")
    return "en"


@cache
def labels_for(locale: str) -> Labels:
    table = read_json(Path(__file__).with_name("locales.json"))
    return {**table["en"], **table[locale]}
