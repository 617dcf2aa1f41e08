"""Command-line flags that belong to extensions."""

from collections.abc import Sequence

from pi_textual.base.errors import PitError


class Flags:
    """The words that pit's own options left over. Only an extension knows whether its flag takes the next word."""

    def __init__(self, words: Sequence[str], taken: Sequence[str] = ()) -> None:
        self.taken = taken
        end = words.index("--") if "--" in words else len(words)
        self._words, self._literal = list(words[:end]), list(words[end + 1 :])
        self.values: dict[str, str | bool] = {}
        # Usage and description, for `--help`.
        self.help: dict[str, str] = {}
        # What a child pit must be given for the same extensions to behave the same.
        self.inherited: list[str] = []
        self._problems: list[str] = []

    def register(self, name: str, description: str, metavar: str | None, *, inherit: bool) -> None:
        flag = f"--{name}"
        self.help[f"{flag} {metavar}" if metavar else flag] = description
        while (at := self._position_of(flag)) is not None:
            _, equals, value = self._words.pop(at).partition("=")
            if metavar and not equals and at < len(self._words):
                value = self._words.pop(at)
            if metavar and not value:
                self._problems.append(f"{flag} needs a value: {flag} {metavar}")
            elif value and not metavar:
                self._problems.append(f"{flag} takes no value.")
            self.values[name] = value or True
            if inherit:
                self.inherited.append(f"{flag}={value}" if value else flag)

    def _position_of(self, flag: str) -> int | None:
        return next((at for at, word in enumerate(self._words) if word.partition("=")[0] == flag), None)

    def refuse(self, problem: str) -> None:
        self._problems.append(problem)

    def check(self, *, no_extensions: bool) -> None:
        unknown = list(filter(_is_flag, self._words))
        if unknown:
            hint = " --no-extensions also takes away the flags of built-in extensions." if no_extensions else ""
            advice = "See pit --help; a prompt that starts with - goes after --."
            raise PitError(f"Unknown option: {unknown[0]}.{hint} {advice}")
        if self._problems:
            raise PitError(self._problems[0])

    def sort_out(self, words: Sequence[str]) -> tuple[list[str], list[str]]:
        """The names of the flags in another command line, and its other words. The flags' values are dropped."""
        other, names = Flags(words), []
        rest = iter(other._words)
        positionals = []
        for word in rest:
            if not _is_flag(word):
                positionals.append(word)
                continue
            names.append(word.partition("=")[0])
            if any(usage.startswith(f"{word} ") for usage in self.help):
                next(rest, None)
        return names, positionals + other._literal

    @property
    def positionals(self) -> list[str]:
        return self._words + self._literal


def _is_flag(word: str) -> bool:
    return word.startswith("-") and len(word) > 1 and " " not in word
