"""Whether the model's tools are in a sandbox. It is no extension, so that it cannot be switched off as one."""

from __future__ import annotations

import asyncio
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from pi_textual.base.errors import PitError, explain
from pi_textual.base.masking import Secrets
from pi_textual.resources.settings_table import SANDBOX, SANDBOX_HIDDEN, SANDBOX_NETWORK, SANDBOX_WRITABLE
from pi_textual.runtime.options import Options
from pi_textual.runtime.workspace import Workspace
from pi_textual.sessions.temporary import TemporaryFiles
from pi_textual.tools.machine import Machine

if TYPE_CHECKING:
    from pi_textual.sandbox.box import Sandbox
    from pi_textual.sandbox.policy import Policy, Wishes

# By which a subagent gets its parent's rules, whatever the settings say by then.
_INHERITED = "PIT_SANDBOX"
# Where programs and libraries are looked for. An activated environment puts a folder of the project first.
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH")


class Confinement:
    """Once on, it stays on until pit exits."""

    def __init__(
        self, options: Options, env: dict[str, str], workspace: Workspace, temporary: TemporaryFiles, secrets: Secrets
    ) -> None:
        self._env, self._workspace, self._temporary, self._secrets = env, workspace, temporary, secrets
        self._options = options
        self._parent = json.loads(env.pop(_INHERITED, "{}"))
        self.is_inherited = bool(self._parent)
        self.is_on = options.sandbox or self.is_inherited
        self.sandbox: Sandbox | None = None
        self._read_only: Sandbox | None = None
        self._is_read_only_ready = False
        self._preparing = asyncio.Lock()
        self.problem: str | None = None
        # The search paths as the user has them, for commands. pit's own lack what a command can write.
        self.user_paths: dict[str, str] = self._parent.get("paths", {})

    async def load(self) -> list[str]:
        """After the workspace. Gives warnings; if the sandbox cannot work, `problem` says why."""
        self.is_on = self.is_on or any(self._workspace.settings.layers(SANDBOX))
        self._is_read_only_ready = False
        if not self.is_on:
            return []
        self.problem = "The sandbox is not ready."
        try:
            self.sandbox = self.sandbox or self._new_sandbox()
            policy = await self._policy(self._wishes())
            self._narrow_search_paths(policy)
            await policy.guard(self._used_by_pit(), self._env)
            policy.guarded.add(**self._parent.get("guarded", {}))
            await self.sandbox.adopt(policy, self._env.get("PATH", os.defpath))
        except (PitError, OSError) as error:
            self.problem = explain(error)
            return []
        self.problem = None
        self._workspace.withhold(self.sandbox.is_secret)
        return policy.problems

    def require(self) -> None:
        if self.problem:
            raise PitError(f"No tool can run. {self.problem}")

    def around(self, machine: Machine) -> Machine:
        if self.sandbox is None:
            return machine
        from pi_textual.sandbox.machine import ConfinedMachine

        return ConfinedMachine(machine, self.sandbox)

    async def read_only(self) -> Sandbox:
        """One with no network that writes only to the temporary folder, on or off. PitError if it cannot work."""
        async with self._preparing:
            self._read_only = self._read_only or self._new_sandbox()
            if not self._is_read_only_ready:
                policy = await self._policy(self._wishes(is_read_only=True))
                await self._read_only.adopt(policy, self._env.get("PATH", os.defpath))
                self._is_read_only_ready = True
            return self._read_only

    @property
    def inherited(self) -> dict[str, str]:
        """The environment for a child pit."""
        self.require()
        if self.sandbox is None:
            return {}
        policy = self.sandbox.policy
        shared = {"wishes": vars(policy.wishes), "guarded": vars(policy.guarded), "temporary": policy.temporary}
        return {_INHERITED: json.dumps({**shared, "paths": self.user_paths}, default=list)}

    async def close(self) -> None:
        for sandbox in filter(None, (self.sandbox, self._read_only)):
            await sandbox.close()

    def _new_sandbox(self) -> Sandbox:
        from pi_textual.sandbox.box import Sandbox

        return Sandbox(self._secrets, self._temporary.scratch, self._readable)

    def _wishes(self, *, is_read_only: bool = False) -> Wishes:
        from pi_textual.sandbox.policy import Wishes

        settings = self._workspace.settings
        hidden = [name for names in settings.layers(SANDBOX_HIDDEN) for name in names]
        wishes = Wishes(all(settings.layers(SANDBOX_NETWORK)), settings.get(SANDBOX_WRITABLE), hidden)
        if self.is_inherited:
            wishes = Wishes(**self._parent["wishes"])
        return Wishes(False, (), wishes.hidden, True) if is_read_only else wishes

    async def _policy(self, wishes: Wishes) -> Policy:
        from pi_textual.sandbox.policy import Policy

        temporary = Path(self._parent.get("temporary") or self._temporary.scratch / "tmp")
        return await asyncio.to_thread(Policy, wishes, self._workspace.folders, self._env | self.user_paths, temporary)

    def _narrow_search_paths(self, policy: Policy) -> None:
        """Or a `git` that a command has put in the project's `.venv/bin` would be the one that pit runs."""
        narrowed = {}
        for name in filter(self._env.__contains__, _SEARCH_PATHS):
            entries = self.user_paths.setdefault(name, self._env[name]).split(os.pathsep)
            # An empty one would mean the working folder.
            narrowed[name] = os.pathsep.join(each for each in entries if not policy.can_redirect(each)) or os.devnull
        self._env.update(narrowed)
        self._workspace.narrow_process(narrowed, policy.can_plant_modules)

    def _used_by_pit(self) -> Iterator[Path]:
        from pi_textual.sandbox.loaded import extension_places

        workspace = self._workspace
        yield from extension_places(workspace.folders, workspace.settings, self._options.resources, workspace.resources)
        # pit writes this file, and would follow a link that took its place.
        words = self._options.arguments
        yield from (Path(word.removeprefix("--result=")) for word in words if word.startswith("--result=/"))

    def _readable(self) -> Iterator[Path]:
        folders = self._workspace.folders
        # Pi keeps its fd and rg in bin, and the logs of jobs are in the temporary folder.
        yield from (folders.agent_dir / "skills", folders.agent_dir / "bin", self._temporary.scratch.parent)
        for skill in self._workspace.resources.skills.values():
            path = skill.source.path
            yield path.parent if path.name.upper() == "SKILL.MD" and path.parent != folders.agent_dir else path
