"""The rules as a command line: bubblewrap's on Linux, and that of `sandbox-exec` on macOS."""

import os
import shutil
import stat
import sys
from collections.abc import Mapping

from pi_textual.base.errors import PitError
from pi_textual.sandbox.rules import Rules, real

IS_MAC = sys.platform == "darwin"
NAME = "sandbox-exec" if IS_MAC else "bubblewrap"
_INSTALL = "Install it, as with `apt install bubblewrap` or `dnf install bubblewrap`."
ADVICE = (
    "It does not start inside another sandbox."
    if IS_MAC
    else "It needs version 0.5 and user namespaces. On Ubuntu 24.04 and later, give bwrap an AppArmor profile with "
    "`userns,`. A container must allow namespaces and mounts."
)


def find_program(search_path: str) -> str:
    if IS_MAC:
        return "/usr/bin/sandbox-exec"
    if not (found := shutil.which("bwrap", path=search_path)):
        raise PitError(f"The sandbox needs bubblewrap (bwrap), which is not on the PATH. {_INSTALL}")
    return real(found)


def bubblewrap(
    rules: Rules, stand_ins: Mapping[str, str], variables: Mapping[str, str], overrides_modes: bool
) -> list[str]:
    """`stand_ins` are mounted in place of their keys. `variables` are for the command and not for bubblewrap.

    With `overrides_modes`, root can use the files of another user. The mounts hold all the same.
    """
    # Without processes of its own, a command could end pit, and read a key on its command line.
    words = ["--ro-bind", "/", "/", "--dev", "/dev", "--unshare-pid", "--proc", "/proc", "--unshare-ipc"]
    words += ["--cap-drop", "ALL"]
    if overrides_modes:
        words += ["--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER"]
    covers = []
    if not rules.has_network:
        words.append("--unshare-net")
    # A mount point cannot be renamed, even once it is covered. Covered, it is no border that files cannot move across.
    for folder in rules.fixed_folders():
        if _kind_of(folder, rules) == "folder":
            words += ["--tmpfs", folder]
    for path, access in sorted(rules.paths.items()):
        if not (kind := _kind_of(path, rules)):
            continue
        if access == "write":
            words += ["--dev-bind" if path.startswith("/dev/") else "--bind", path, path]
        elif access == "read":
            words += ["--ro-bind", stand_ins.get(path, path), path]
        elif kind == "folder":
            # Where git could look in and find nothing, it would commit the files as deleted.
            has_parts_shown = any(each.startswith(f"{path}/") for each in rules.paths)
            words += ["--perms", "0111" if has_parts_shown else "0000", "--tmpfs", path]
            covers.append(path)
        else:
            words += ["--ro-bind", os.devnull, path]
    if overrides_modes:
        words += [word for path in covers for word in ("--remount-ro", path)]
    for name, value in variables.items():
        words += ["--setenv", name, value]
    return [*words, "--"]


def _kind_of(path: str, rules: Rules) -> str | None:
    """None if there is nothing to mount over."""
    try:
        return "folder" if stat.S_ISDIR(os.stat(path).st_mode) else "file"
    except PermissionError as error:
        # A command could lock a folder to have what is in it left out, and unlock it the next time.
        if rules.access(os.path.dirname(path)) == "write":
            raise PitError(f"The sandbox cannot protect {path}: {error.strerror}. The user must mend that.") from None
        return None
    except OSError:
        return None


def seatbelt(rules: Rules) -> list[str]:
    """A later rule wins. Paths are parameters, so that none has to be quoted."""
    definitions: list[str] = []

    def parameter(path: str) -> str:
        definitions.append(f"-DP{len(definitions)}={path}")
        return f'(param "P{len(definitions) - 1}")'

    profile = [
        "(version 1) (allow default) (deny file-write* appleevent-send lsopen job-creation signal)",
        "(allow signal (target same-sandbox))",
        '(allow file-write* (regex #"^/dev/(null|zero|tty|ptmx|ttys[0-9]+|dtracehelper|fd/.*)$"))',
    ]
    if not rules.has_network:
        profile.append("(deny network* (local ip) (remote ip))")
    for path, access in sorted(rules.paths.items()):
        below = f"(subpath {parameter(path)})"
        if access == "none":
            profile.append(f"(deny file-read-data file-write* {below}) (deny network-outbound {below})")
        else:
            verb = "allow" if access == "write" else "deny"
            profile.append(f"(allow file-read-data {below}) (allow network-outbound {below})")
            profile.append(f"({verb} file-write* {below})")
    for folder in (*rules.fixed_folders(), *rules.having("write")):
        profile.append(f"(deny file-write-unlink (literal {parameter(folder)}))")
    return [*definitions, "-p", "\n".join(profile)]
