"""One sandbox: the rules as they stand now, and the commands that run under them."""

import asyncio
import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pi_textual.base.errors import PitError, trying_to
from pi_textual.base.masking import Secrets
from pi_textual.base.process import run_program
from pi_textual.base.text import one_line
from pi_textual.sandbox import systems
from pi_textual.sandbox.denials import denial
from pi_textual.sandbox.oversight import Oversight
from pi_textual.sandbox.placeholders import Placeholders
from pi_textual.sandbox.places import without_keys
from pi_textual.sandbox.policy import Policy
from pi_textual.sandbox.rules import Rules, is_within, links_on_the_way, real
from pi_textual.tools.output import Output
from pi_textual.tools.process import Process
from pi_textual.tools.shell import Shell


class Sandbox:
    """`readable` gives the skills and the logs, which may be within something hidden."""

    policy: Policy

    def __init__(self, secrets: Secrets, scratch: Path, readable: Callable[[], Iterable[Path]]) -> None:
        self._secrets, self._scratch, self._readable = secrets, scratch, readable
        self._placeholders, self._oversight = Placeholders(), Oversight()
        self._visibility: tuple[list[Path], Rules] | None = None
        # `edit` and `write` ask for the rules from a thread.
        self._lock = threading.Lock()
        # It is mounted on placeholders. Git ignores it, or `git stash -u` would fail to remove them.
        self._ignored = scratch / "sandbox-empty"

    async def adopt(self, policy: Policy, search_path: str) -> None:
        """PitError if no command can be run under it."""
        self.policy, self._program = policy, systems.find_program(search_path)
        argv = await asyncio.to_thread(self._prepare)
        done = await run_program([*argv, "/bin/sh", "-c", ":"], cwd=Path("/"), env={}, timeout=30)
        if done.code:
            cause = one_line(done.stderr).rstrip(".") or f"status {done.code}"
            raise PitError(f"The sandbox cannot start here ({cause}). {systems.ADVICE}")

    def confine(self, shell: Shell) -> Shell:
        return replace(shell, spawn=self._spawn, scratch=lambda: Path(self.policy.temporary))

    def visibility(self) -> Rules:
        """The rules as far as they say what is hidden. Not to be changed."""
        readable = list(self._readable())  # an extension may add skills at any time
        if self._visibility is None or self._visibility[0] != readable:
            rules = self.policy.base_rules()
            rules.show(self._shown(readable))
            self._visibility = (readable, rules)
        return self._visibility[1]

    def is_secret(self, path: Path) -> bool:
        """For a file of instructions. The user's own are in the agent folder, and may import what is beside them."""
        agent_dir = self.policy.folders.agent_dir
        is_users = path.is_relative_to(agent_dir) or path.is_relative_to(real(agent_dir))
        return self.visibility().access(real(path)) == "none" and not is_users

    def rules(self) -> Rules:
        """Worked out each time, as the model may have made a repository, or the user removed a placeholder."""
        policy, rules = self.policy, self.visibility().copy()
        guarded, git_dir = policy.guarded, f"{policy.root}/.git"
        with self._lock:
            if f"{git_dir}/config" not in guarded.files and os.path.isfile(f"{git_dir}/HEAD"):
                guarded.add_git_folder(git_dir)
                self._resolve()
            folders = [each for each in self._folders if rules.access(each) == "write"]
            # `git clone` and the like refuse a folder that is not empty, so there the tripwires must do.
            if not (systems.IS_MAC or _is_empty(policy.root)):
                folders = list(map(self._placeholders.hold, folders))
        rules.protect([*folders, *self._files, *self._others])
        rules.allow_writing([policy.temporary])
        return rules

    def enclose(self, env: Mapping[str, str], rules: Rules | None = None) -> tuple[list[str], dict[str, str]]:
        """What goes before a command on its command line, and the environment for the whole."""
        rules = rules or self.rules()
        env = without_keys(env, self._secrets) | dict.fromkeys(("TMPDIR", "TMP", "TEMP"), self.policy.temporary)
        if systems.IS_MAC:
            return [self._program, *systems.seatbelt(rules)], env
        if os.getuid() == 0:  # who cannot give files away in there
            env["TAR_OPTIONS"] = f"--no-same-owner {env.get('TAR_OPTIONS', '')}".strip()
        # These could have bubblewrap itself load a library that a command has written.
        loading = {name: env.pop(name) for name in list(env) if name.startswith(("LD_", "GCONV_"))}
        with self._lock:
            stand_ins = dict.fromkeys(self._placeholders.empty(), str(self._ignored))
        return [self._program, *systems.bubblewrap(rules, stand_ins, loading, self.policy.needs_roots_access)], env

    async def close(self) -> None:
        """What a command has left running would be less confined without the placeholders."""
        await self._oversight.close()
        self._placeholders.release()

    def _prepare(self) -> list[str]:
        policy = self.policy
        with trying_to("prepare", "the sandbox"):
            for folder in (Path(policy.temporary), self._ignored):
                folder.mkdir(0o700, exist_ok=True)
            (self._ignored / ".gitignore").write_text("*\n")
            self._visibility = None
            self._resolve()
            return self.enclose({})[0]

    def _resolve(self) -> None:
        guarded = self.policy.guarded
        self._folders, self._files = set(map(real, guarded.folders)), set(map(real, guarded.files))
        # A scratch folder has checkpoints, and may be within something writable. A subagent knows of two.
        own = (str(self._scratch), os.path.dirname(self.policy.temporary), self._program)
        self._others = set(map(real, (*guarded.others, *own)))
        links = {link for each in guarded.all() for link in links_on_the_way(each)}
        self._watched = list(filter(self.policy.can_write, links | self._files | self._folders))

    def _shown(self, readable: Iterable[Path]) -> Iterable[str]:
        """A link in the agent folder is shown where it is, as well as where it leads."""
        agent_dir = self.policy.folders.agent_dir
        own = real(agent_dir)
        yield self.policy.root
        for path in (self._scratch, *readable):
            if path.is_relative_to(agent_dir):
                yield os.path.normpath(own / path.relative_to(agent_dir))
            if not (is_within(str(path), self.policy.root) or self.policy.can_redirect(str(path))):
                yield real(path)

    def _watched_secrets(self, rules: Rules) -> list[str]:
        """Not the sockets that come with each login, nor a missing file that the command itself may make."""
        own = tuple(f"{real(each)}/" for each in (self.policy.folders.home, self.policy.root))
        paths = [path for path in rules.having("none") if path.startswith(own) or path in self.policy.listed_hidden]
        return [path for path in paths if rules.access(os.path.dirname(path)) != "write" or os.path.lexists(path)]

    def _spawn(self, argv: Sequence[str], stdin: int, cwd: Path, env: Mapping[str, str], output: Output) -> Process:
        self._oversight.settle()
        rules, policy = self.rules(), self.policy

        def within_writable(paths: Iterable[str]) -> list[str]:
            return [path for path in paths if rules.access(os.path.dirname(path)) == "write"]

        mounted, hidden = within_writable(rules.having("read")), self._watched_secrets(rules)
        if systems.IS_MAC:  # whose rules go by name
            mounted = hidden = []
        self._oversight.expect(within_writable(self._watched), mounted, hidden)
        wrap, env = self.enclose(env, rules)
        process = Process([*wrap, *argv], stdin, cwd, env, output)
        is_explained = False

        def review() -> None:
            nonlocal is_explained
            if not systems.IS_MAC:
                process.outcome.pop("cpuMs", None)  # it is bubblewrap's alone
            has_failed = process.outcome.get("exitCode") != 0
            self._oversight.undo_for(process)
            if not is_explained and (line := denial(argv[-1], output.text, has_failed, policy, rules)):
                output.add_line(line)
            is_explained = True

        process.review = review
        self._oversight.add(process)
        return process


def _is_empty(folder: str) -> bool:
    with suppress(OSError), os.scandir(folder) as entries:
        return next(entries, None) is None
    return False
