"""The options that `pit --demo` runs with."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pi_textual.bundled.demo import script, start_demo
from pi_textual.bundled.demo.actor import MODEL
from pi_textual.bundled.demo.scratch import scratch_home
from pi_textual.extensions.api import ExtensionAPI
from pi_textual.extensions.loader import BUILTIN
from pi_textual.resources.flags import ResourceFlags
from pi_textual.runtime.options import Options

# Long enough for the agent to run out of other work.
_AUDIT_SECONDS = 15
_BUILT_IN_ONLY = ResourceFlags(
    extensions=tuple(f"builtin:{name}" for name in BUILTIN),
    no_extensions=True,
    no_skills=True,
    no_prompts=True,
    no_context_files=True,
    offline=True,
)


@contextmanager
def demo_options(env: Mapping[str, str], *, is_attended: bool, pace: float = 1) -> Iterator[Options]:
    """They hold until the block ends. Unattended, the demo makes no pauses."""
    pace = pace if is_attended else 0
    with scratch_home(env) as (folder, own_env):

        async def demo(pi: ExtensionAPI) -> None:
            await start_demo(pi, folder, pace)

        yield Options(
            demo=True,
            cwd=folder,
            env=own_env | {"AUDIT_SECONDS": str(_AUDIT_SECONDS * pace)},
            model=MODEL.reference,
            no_session=True,
            approve=False,
            resources=_BUILT_IN_ONLY,
            arguments=["--until", script.CHECK, script.TASK],
            setups=[demo],
        )
