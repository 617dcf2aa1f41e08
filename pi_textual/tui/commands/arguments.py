"""Reading what follows a command's name."""

from pathlib import Path

from pi_textual.base.paths import Folders


def path_in(argument: str, folders: Folders) -> Path:
    """The rest of the line as one path, as typed or as completion left it: perhaps with `@`, perhaps in quotes."""
    text = argument.removeprefix("@")
    return folders.resolve(text[1:-1] if len(text) > 1 and text[0] == text[-1] in "\"'" else text)
