"""What this extension does in a child. It reaches its parent through dialogs, which the parent answers itself."""

import json
from functools import partial

from pi_textual.extensions import BeforeAgentStart, BeforeToolRun, Context, ExtensionAPI, Prepare
from pi_textual.extensions.helpers import Json

# The titles of those dialogs.
ABOUT_TO_WRITE = "pit:about-to-write"
WHICH_AGENT = "pit:which-agent"
# Tells a child to ask WHICH_AGENT. The prompt itself is kept off the command line, which is public and limited in size.
AGENT_FLAG = "agent-from-parent"


def setup_child(pi: ExtensionAPI) -> None:
    pi.on("before_tool_run", partial(_announce_writing, pi))
    pi.register_flag(AGENT_FLAG, "Ask the parent pit which agent to be")
    if pi.flag(AGENT_FLAG):
        pi.on("before_agent_start", _Role(pi).take)


async def _announce_writing(pi: ExtensionAPI, event: BeforeToolRun, ctx: Context) -> None:
    """The call waits until the parent has taken its checkpoint."""
    if event.writes:
        call: Json = {"id": event.tool_call_id, "kind": pi.tool_kinds[event.tool_name]}
        call |= {name: event.input.get(name) for name in ("command", "path")}
        await ctx.ui.confirm(ABOUT_TO_WRITE, json.dumps(call))


class _Role:
    def __init__(self, pi: ExtensionAPI) -> None:
        self._pi = pi
        self._agent: Json | None = None

    async def take(self, event: BeforeAgentStart, ctx: Context) -> Prepare:
        if self._agent is None:
            self._agent = json.loads(await ctx.ui.input(WHICH_AGENT) or "")
        tools = self._agent["tools"]
        if tools is not None:  # another extension's choice of tools would stand in for `--tools`
            self._pi.set_active_tools([name for name in self._pi.active_tools if name in tools])
        return Prepare(system_prompt=f"{event.system_prompt}\n\n{self._agent['prompt']}".rstrip())
