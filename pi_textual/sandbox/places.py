"""Where package caches and the sockets of the user's session usually are."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from glob import glob
from pathlib import Path

from pi_textual.base.masking import Secrets
from pi_textual.base.paths import Folders
from pi_textual.providers.credential_places import credential_places, named_by

# By the program that fills them, with the variable that moves them. `%` is the user's folder of caches. Not the whole
# of that, nor of ~/.cargo or ~/.gradle: they also hold scripts that run when a shell or a build starts.
_CACHES = (
    ("python3", "PIP_CACHE_DIR", "%/pip"),
    ("uv", "UV_CACHE_DIR", "~/.cache/uv"),
    ("poetry", "POETRY_CACHE_DIR", "%/pypoetry"),
    ("npm", "npm_config_cache", "~/.npm"),
    ("yarn", "YARN_CACHE_FOLDER", "%/yarn"),
    ("yarn", "", "~/.yarn/berry"),
    ("pnpm", "", "%/pnpm"),
    ("pnpm", "", "~/Library/pnpm/store" if sys.platform == "darwin" else "~/.local/share/pnpm/store"),
    ("bun", "BUN_INSTALL_CACHE_DIR", "~/.bun/install/cache"),
    ("deno", "DENO_DIR", "%/deno"),
    ("cargo", "", "~/.cargo/registry"),
    ("cargo", "", "~/.cargo/git"),
    ("go", "GOCACHE", "%/go-build"),
    ("go", "GOMODCACHE", "~/go/pkg"),
    ("mvn", "", "~/.m2/repository"),
    ("gradle", "", "~/.gradle/caches"),
    ("dotnet", "NUGET_PACKAGES", "~/.nuget/packages"),
    ("composer", "COMPOSER_CACHE_DIR", "%/composer"),
)
_HOMES = {"~/.cache": "XDG_CACHE_HOME", "~/.cargo": "CARGO_HOME", "~/.gradle": "GRADLE_USER_HOME"}
_SOCKET_VARIABLES = ("SSH_AUTH_SOCK", "XDG_RUNTIME_DIR", "VSCODE_IPC_HOOK_CLI", "NVIM")
# Whoever can reach one of these can have a command run outside.
_SOCKETS = (
    *("/run/user/{uid}", "/tmp/tmux-{uid}", "/tmp/.X11-unix", "/run/screen", "/run/dbus", "/run/systemd/private"),
    *("/var/run/docker.sock", "/run/docker", "/run/containerd", "/run/podman", "/run/libvirt", "/run/snapd.socket"),
)
_DROPPED = re.compile(
    r".*_API_KEY|(GH|GITHUB|HF)_TOKEN|ANTHROPIC_\w+_TOKEN|AZURE_CLIENT_SECRET|PIT_SANDBOX"
    r"|AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|\w*TOKEN\w*|CONTAINER_CREDENTIALS_\w+)"
    r"|SSH_AUTH_SOCK|TMUX|DISPLAY|WAYLAND_DISPLAY|DBUS_SESSION_BUS_ADDRESS"
)


def caches(folders: Folders, env: Mapping[str, str]) -> Iterator[Path]:
    """Blocking. That of an installed program is made if need be, as the program itself could not."""
    usual = "~/Library/Caches" if sys.platform == "darwin" else env.get("XDG_CACHE_HOME") or "~/.cache"
    for program, variable, name in _CACHES:
        name = name.replace("%", usual)
        for folder, moved_by in _HOMES.items():
            name = name.replace(f"{folder}/", f"{env.get(moved_by) or folder}/")
        path = folders.resolve(env.get(variable) or env.get(variable.upper()) or name)
        if shutil.which(program, path=env.get("PATH")):
            with suppress(OSError):
                path.mkdir(parents=True, exist_ok=True)
        if os.path.isdir(path):
            yield path


def secret_places(folders: Folders, env: Mapping[str, str]) -> Iterator[Path]:
    """Blocking. They need not exist."""
    yield from credential_places(folders, env)
    yield from named_by(_SOCKET_VARIABLES, folders, env)
    named = [env.get("TMUX", "").partition(",")[0], *(each.format(uid=os.getuid()) for each in _SOCKETS)]
    named += [each for pattern in ("ssh-*/agent.*", "vscode-ipc-*.sock") for each in glob(f"/tmp/{pattern}")]
    yield from (folders.resolve(name) for name in named if name)


def without_keys(env: Mapping[str, str], secrets: Secrets) -> dict[str, str]:
    """Also without a key that goes by another name."""
    keys = list(secrets.masks)
    # Too short to mask, or to look for within a value. Shorter still, it is a word such as "ollama".
    short = {key for key in secrets.configured if len(key) > 6}
    kept = {name: value for name, value in env.items() if not _DROPPED.fullmatch(name) and value not in short}
    return {name: value for name, value in kept.items() if not any(key in value for key in keys)}
