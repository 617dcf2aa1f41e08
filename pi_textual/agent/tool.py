"""What a tool is."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pi_textual.base.files import Json
from pi_textual.base.masking import Secrets
from pi_textual.base.schema import Schema, SchemaError, describe_errors
from pi_textual.llm.messages import Content, Outcome, Usage, blocks_of, text_of
from pi_textual.llm.provider import ToolSpec

if TYPE_CHECKING:
    from pydantic import BaseModel
    from rich.text import Text

    from pi_textual.base.any_schema import AnySchema

ToolKind = Literal["read", "search", "edit", "execute", "other"]
_BLOCK_FIELDS = {"text": ("text",), "image": ("data", "mimeType")}


@dataclass(frozen=True)
class ToolResult:
    """`content` goes to the model. `details` is JSON that is stored for rendering, and `usage` counts as cost."""

    content: str | Sequence[Content] = ""
    details: Any = None
    is_error: bool = False
    usage: Usage | None = None
    outcome: Outcome = field(default_factory=Outcome)

    def check(self) -> None:
        """Raises if the result could not be stored or sent."""
        for block in blocks_of(self.content) if isinstance(self.content, str | list | tuple) else [None]:
            fields = _BLOCK_FIELDS.get(str(block.get("type"))) if isinstance(block, dict) else None
            if not (fields and block and all(isinstance(block.get(name), str) for name in fields)):
                raise TypeError("a result's content must be text, or a list of text and image blocks")
        json.dumps([self.to_wire(), dict(self.outcome)], allow_nan=False)

    @property
    def text(self) -> str:
        return text_of(self.content)

    @property
    def output(self) -> str:
        """The text without the outcome's note."""
        note = self.outcome.get("note")
        return self.text.removesuffix(str(note)).rstrip("\n") if note else self.text

    def masked(self, secrets: Secrets) -> ToolResult:
        content, details = secrets.mask_json([self.content, self.details])
        return replace(self, content=content, details=details)

    def to_wire(self) -> Json:
        optional = {"details": self.details, "usage": self.usage}
        return {"content": blocks_of(self.content), **{key: each for key, each in optional.items() if each is not None}}


class CancelledTooLate(asyncio.CancelledError):
    """Raised in place of a cancel by a call that has done its work all the same, so that its result stands."""

    def __init__(self, result: ToolResult) -> None:
        self.result = result


@dataclass
class Invocation:
    """One call in progress."""

    id: str
    cwd: Path
    # Shows a partial result, which replaces the last. If the call is cancelled, the last one is kept as its output.
    update: Callable[[ToolResult], None] = field(default=lambda partial: None)


@dataclass(frozen=True)
class Tool:
    """A tool that the model can call.

    `parameters` is a JSON Schema, and `execute` then gets a dict; or a pydantic model, and it gets an instance.
    An exception in `execute` becomes an error result, and Esc cancels it as asyncio does.

    The renderers get the arguments as the model sent them, which may be incomplete or wrong. `render_call` gives the
    row's headline, with None for the result until the call has ended. `render_result` gives what goes below it, for
    partial results too; its last argument says whether the user expanded the row.
    """

    name: str
    description: str
    parameters: Json | type[BaseModel]
    execute: Callable[[Any, Invocation], Awaitable[ToolResult | str]]
    # Lines for the system prompt while the tool is active: what it is for, and rules for using it.
    snippet: str = ""
    guidelines: Sequence[str] = ()
    # Runs alone: after the calls before it in the reply, and before those after it.
    sequential: bool = False
    # Off until `--tools`, `defaultTools` or `set_active_tools` names it.
    optional: bool = False
    render_call: Callable[[Json, ToolResult | None], Text] | None = None
    render_result: Callable[[Json, ToolResult, bool], Text | None] | None = None
    # Whether it may change files. `/undo` takes back only what changed while such a tool ran.
    writes: bool = True
    # A `read` or `edit` tool names its file in the argument `path`, and an `execute` tool has a `command`.
    kind: ToolKind = "other"
    # The name of another tool. This one is offered whenever that is, and never without it.
    comes_with: str | None = None
    # What the user sees in place of the name.
    title: str = ""

    @cached_property
    def spec(self) -> ToolSpec:
        schema = self.parameters if isinstance(self.parameters, dict) else self.parameters.model_json_schema()
        return ToolSpec(self.name, self.description, schema)

    @cached_property
    def _schema(self) -> Schema | AnySchema:
        if isinstance(self.parameters, Schema):
            return self.parameters
        from pi_textual.base.any_schema import AnySchema

        return AnySchema(self.spec.parameters)

    async def prepare(self) -> None:
        """Off the event loop, load what `parse_arguments` needs."""
        if not isinstance(self.parameters, Schema | type) and "_schema" not in vars(self):
            await asyncio.to_thread(lambda: self._schema)

    def parse_arguments(self, arguments: Json) -> Any:
        """What `execute` takes, or SchemaError."""
        if isinstance(self.parameters, dict):
            return self._schema.validate(arguments)
        from pydantic_core import ValidationError

        try:
            return self.parameters.model_validate(arguments)
        except ValidationError as error:
            raise SchemaError(describe_errors(error)) from None
