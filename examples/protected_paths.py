"""Keep `edit` and `write` away from some files. `bash` can still reach them: `pit --sandbox` is for that."""

from fnmatch import fnmatch
from pathlib import Path

from pi_textual.extensions import Block, Context, ExtensionAPI, ToolCallEvent

PROTECTED = (".env", ".env.*", ".git", "*.pem")


def setup(pi: ExtensionAPI) -> None:
    @pi.on("tool_call")
    def protect(event: ToolCallEvent, ctx: Context) -> Block | None:
        if event.tool_name not in ("edit", "write"):
            return None
        # The tools take `@file` and `~/file` too, and a link may lead anywhere.
        path = (ctx.cwd / Path(event.input["path"].removeprefix("@")).expanduser()).resolve()
        if any(fnmatch(part, pattern) for part in path.parts for pattern in PROTECTED):
            return Block(f"{path} is protected. Ask the user to change it.")
        return None
