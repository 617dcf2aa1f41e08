"""The most that pit takes of a prompt, a paste, a reply and a session. Sizes are in bytes of UTF-8."""

from pi_textual.base.errors import PitError
from pi_textual.base.units import format_bytes

PROMPT_BYTES = 64 << 20
# Tokens are estimated and a model's window may be understated, so only a prompt far over it is refused.
PROMPT_WINDOWS = 4
PASTE_BYTES = 16 << 20
REPLY_BYTES = 16 << 20
# Tool calls, and pieces of text or thinking between them.
REPLY_BLOCKS = 2000
# An event holds a token or more, and the longest real replies have half as many.
REPLY_EVENTS = 250_000
# One event may hold the whole reply, with escapes.
EVENT_BYTES = 2 * REPLY_BYTES
ERROR_BODY_BYTES = 128 << 10
SESSION_BYTES = 1 << 30
# Work stops here, so that what the last turn adds still fits.
FULL_SESSION_BYTES = 900 << 20

_READ_IN_PARTS = "Name a file in the prompt instead, and let the model read parts of it."


def size_of(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))


def require_prompt_fits(size: int, subject: str = "The prompt") -> None:
    if size > PROMPT_BYTES:
        raise PitError(f"{subject} is over the limit of {format_bytes(PROMPT_BYTES)}. {_READ_IN_PARTS}")


def require_near_window(tokens: int, model_id: str, window: int) -> None:
    if tokens > PROMPT_WINDOWS * window:
        raise PitError(
            f"The prompt was not sent: it has about {tokens:,} tokens, and the context window of {model_id} "
            f"holds {window:,}. {_READ_IN_PARTS}"
        )


def paste_refusal() -> str:
    return f"The paste is over the limit of {format_bytes(PASTE_BYTES)}, so it was left out. {_READ_IN_PARTS}"
