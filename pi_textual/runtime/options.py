"""How to start an agent: the command line, as data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from pi_textual.llm.model import ThinkingLevel
from pi_textual.resources.flags import ResourceFlags

# Carries `--api-key` to a child, which would show it to every user if it were on its command line.
API_KEY_VARIABLE = "PIT_CHILD_API_KEY"


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each field is the flag of the same name, unless it says otherwise."""

    # The process's own, if None. `HOME` and `PI_CODING_AGENT_DIR` are taken from `env`.
    cwd: Path | str | None = None
    env: Mapping[str, str] | None = None

    model: str | None = None
    provider: str | None = None
    api_key: str | None = field(default=None, repr=False)
    thinking: ThinkingLevel | None = None
    models: Sequence[str] = ()

    continue_session: bool = False
    session: str | None = None
    session_id: str | None = None
    fork: str | None = None
    session_dir: str | None = None
    no_session: bool = False
    name: str | None = None

    tools: Sequence[str] | None = None
    exclude_tools: Sequence[str] = ()
    no_builtin_tools: bool = False
    no_tools: bool = False
    sandbox: bool = False

    resources: ResourceFlags = field(default_factory=ResourceFlags)
    system_prompt: str | None = None
    append_system_prompt: Sequence[str] = ()
    # Whether to trust the project. None goes by what is stored, and asks if it can.
    approve: bool | None = None
    verbose: bool = False
    bg: bool = False
    # The `pit` command has made `cwd` of it.
    worktree: str | None = None
    # Marks the options that `pi_textual.demo` makes.
    demo: bool = False
    # Set by the `pit` command. A program that embeds pit keeps its `os.environ` to itself.
    owns_process: bool = False
    # The flags that the `pit` command keeps for itself, so that no extension gets them.
    taken_flags: Sequence[str] = ()

    # The rest of the command line: flags of extensions, `@files` and prompts.
    arguments: Sequence[str] = ()
    # Extensions given as `setup` functions.
    setups: Sequence[Callable[..., Any]] = ()
    clock: Callable[[], datetime] = field(default=lambda: datetime.now().astimezone())
