"""How to start another pit that is set up as this one is."""

import sys
from collections.abc import Mapping, Sequence

from pi_textual.base.errors import PitError
from pi_textual.extensions.context import Launch
from pi_textual.extensions.host import Host
from pi_textual.llm.model import Model, ThinkingLevel
from pi_textual.runtime.confinement import Confinement
from pi_textual.runtime.guards import Guards
from pi_textual.runtime.model_choice import ModelChoice
from pi_textual.runtime.options import API_KEY_VARIABLE, Options
from pi_textual.runtime.workspace import Workspace


def child_launch(
    options: Options,
    env: Mapping[str, str],
    workspace: Workspace,
    models: ModelChoice,
    host: Host,
    guards: Guards,
    confinement: Confinement,
    without: Sequence[str] = (),
    model: Model | None = None,
    level: ThinkingLevel | None = None,
) -> Launch:
    for extension in host.loaded:
        if extension.is_embedded and extension.handlers.get("tool_call"):
            raise PitError(
                f"The gate in {extension.name} would not hold in another pit. Load it from a file, as an extension."
            )
    model, resources = model or models.model, options.resources
    excluded = [*options.exclude_tools, *without]
    # -P keeps the project's own files from being imported in place of pit's libraries.
    argv = [sys.executable, "-P", "-m", "pi_textual", "--approve" if workspace.trusted else "--no-approve"]
    if model:
        argv += ["--provider", model.provider, "--model", model.id, "--thinking", level or models.thinking_level]
    argv += [f"--extension={path}" for path in resources.extensions]
    argv += [f"--skill={path}" for path in resources.skills]
    switches = {
        f"--tools={','.join(options.tools or ())}": options.tools is not None,
        f"--exclude-tools={','.join(excluded)}": excluded,
        "--no-extensions": resources.no_extensions,
        "--no-mcp": resources.no_mcp,
        "--no-skills": resources.no_skills,
        "--no-context-files": resources.no_context_files,
        "--no-builtin-tools": options.no_builtin_tools,
        "--sandbox": confinement.is_on,
        "--offline": resources.offline,
    }
    argv += [switch for switch, is_on in switches.items() if is_on] + host.flags.inherited
    # The child would send it to its own model's provider.
    key_fits = model and models.registry.credentials.is_overridden(model.provider)
    key = {API_KEY_VARIABLE: options.api_key} if options.api_key and key_fits else {}
    return Launch(argv, {**env, **guards.inherited, **confinement.inherited, **key})
