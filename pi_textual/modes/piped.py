"""Text that is piped into the command, to join its first prompt."""

import os
import select
import sys

from pi_textual.base.limits import require_prompt_fits


def read_piped_input() -> bytes:
    if sys.stdin is None or os.isatty(0):
        return b""
    piped, has_warned = bytearray(), False
    while True:
        if not has_warned and not select.select([0], [], [], 2)[0]:
            has_warned = True
            print("pit: waiting for standard input (stdin) to end. Add </dev/null if there is none.", file=sys.stderr)
        if not (chunk := os.read(0, 1 << 20)):
            return bytes(piped)
        piped += chunk
        require_prompt_fits(len(piped), "The piped input")
