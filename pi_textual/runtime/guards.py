"""No tool runs while a guard may be missing, until the user agrees to do without it."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.base.json_files import read_json, update_json
from pi_textual.extensions.host import Host
from pi_textual.extensions.ui import Consent, Display
from pi_textual.resources.lapses import Lapse
from pi_textual.runtime.workspace import Workspace

# By which a subagent learns what its parent's user has agreed to.
_AGREED_VARIABLE = "PIT_RUN_WITHOUT"
_STATUS_KEY = "guards"
_HOW_TO_KEEP = "To keep a TypeScript extension for Pi alone, start pit in a terminal, which can remember your answer."
_KEEP_OFF, _THIS_TIME, _ALWAYS = "Keep the tools off", "Run tools without it", "Always run tools without it"


class Guards:
    def __init__(self, workspace: Workspace, extensions: Host, env: Mapping[str, str]) -> None:
        self._workspace, self._extensions = workspace, extensions
        self._agreed = set(env.get(_AGREED_VARIABLE, "").splitlines())

    @property
    def inherited(self) -> dict[str, str]:
        """The environment for a child pit."""
        return {_AGREED_VARIABLE: "\n".join(sorted(self._agreed))} if self._agreed else {}

    def require(self) -> None:
        """Before a tool call. The PitError is for the model."""
        if lapses := self._open:
            problems = " ".join(lapse.problem for lapse in lapses)
            raise PitError(f"No tool can run until the user has dealt with this: {problems} Say so, and end your turn.")

    async def review(self, display: Display, *, is_starting: bool = False, may_ask: bool = True) -> None:
        """After each load. PitError if pit is starting and there is nobody to ask."""
        # What has been mended since may break again.
        self._agreed &= set(map(_key, self._lapses))
        if any(lapse.version for lapse in self._open):
            with suppress(PitError, OSError):
                saved = await asyncio.to_thread(read_json, self._file)
                self._agreed |= {_key(it) for it in self._open if it.version and saved.get(it.subject) == it.version}
        can_ask = may_ask and display.is_attended
        if can_ask:
            for lapse in self._open:
                await self._ask(lapse, display)
        if lapses := self._open:
            lines = ["No tool can run, as a guard may be missing.", *(f"{it.problem} {it.remedy}" for it in lapses)]
            if can_ask:
                lines.append("/reload asks again.")
            elif is_starting:
                advice = [_HOW_TO_KEEP] if any(lapse.version for lapse in lapses) else []
                raise PitError("\n".join(lines + advice))
            display.notify("\n".join(lines), "warning")
        if lapses or not is_starting:
            display.set_status(_STATUS_KEY, "tools off" if lapses else None)

    async def _ask(self, lapse: Lapse, display: Display) -> None:
        question = f"A guard may be missing.\n{lapse.problem}\n{lapse.remedy}"
        options = {_KEEP_OFF: Consent(False), _THIS_TIME: Consent(True)}
        if lapse.version:
            options[_ALWAYS] = Consent(True, is_remembered=True)
        answer = await display.ask_consent(question, options)
        if answer.is_given:
            self._agreed.add(_key(lapse))
        if answer.is_remembered:
            try:
                await asyncio.to_thread(update_json, self._file, lambda it: it.update({lapse.subject: lapse.version}))
            except PitError as error:
                display.notify(str(error), "warning")

    @property
    def _lapses(self) -> list[Lapse]:
        return [*self._workspace.lapses, *self._extensions.failures]

    @property
    def _open(self) -> list[Lapse]:
        return [lapse for lapse in self._lapses if _key(lapse) not in self._agreed]

    @property
    def _file(self) -> Path:
        return self._workspace.folders.data_dir / "run-without.json"


def _key(lapse: Lapse) -> str:
    return json.dumps([lapse.subject, lapse.version])
