"""What the command line says about resources."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ResourceFlags:
    """The named paths load even where the matching `no_` flag stops discovery."""

    extensions: tuple[str, ...] = ()
    skills: tuple[str, ...] = ()
    prompts: tuple[str, ...] = ()
    themes: tuple[str, ...] = ()
    no_extensions: bool = False
    no_mcp: bool = False
    no_skills: bool = False
    no_prompts: bool = False
    no_themes: bool = False
    no_context_files: bool = False
    offline: bool = False
