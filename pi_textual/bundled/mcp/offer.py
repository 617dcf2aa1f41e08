"""What a server offers, in plain values."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from pi_textual.extensions.helpers import Json

LONGEST_MESSAGE = 32 << 20
# Takes a line such as `3/5 Fetching`.
Progress = Callable[[str], None]


class ServerTool(NamedTuple):
    name: str
    description: str
    # As the model's service takes it. `renamed` gives the server's own name for a parameter that needed another.
    parameters: Json
    renamed: Mapping[str, str]
    is_read_only: bool


class Offer(NamedTuple):
    instructions: str = ""
    tools: Sequence[ServerTool] = ()
    prompts: Sequence[Json] = ()
    has_resources: bool = False
