"""Where credentials usually are. The sandbox hides these, and checkpoints never copy them."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pi_textual.base.paths import Folders
from pi_textual.providers.known_keys import KEY_PATHS

_CREDENTIALS = (
    *(".ssh", ".gnupg", ".netrc", ".git-credentials", ".pypirc", ".vault-token", ".aws", ".azure", ".oci"),
    *(".kube", ".docker", ".terraform.d/credentials.tfrc.json", ".codex/auth.json", ".claude/.credentials.json"),
)
_CONFIGURED_CREDENTIALS = ("gcloud", "gh", "doctl", "git/credentials")
# Each names a file or a folder, or several.
_PATH_VARIABLES = (
    *("GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"),
    *("AWS_WEB_IDENTITY_TOKEN_FILE", "AZURE_CONFIG_DIR", "KUBECONFIG", "GH_CONFIG_DIR", "GNUPGHOME"),
)


def credential_places(folders: Folders, env: Mapping[str, str]) -> Iterator[Path]:
    """Files and folders, which need not exist."""
    yield folders.agent_dir
    # These may be links into a repository of dotfiles. Its other links lead to instructions and skills.
    yield from (folders.agent_dir / name for name in (*KEY_PATHS, "sessions", "pit"))
    places = [folders.home / name for name in _CREDENTIALS]
    for config in {"~/.config", env.get("XDG_CONFIG_HOME") or "~/.config"}:
        places += [folders.resolve(config) / name for name in _CONFIGURED_CREDENTIALS]
    places += named_by(_PATH_VARIABLES, folders, env)
    yield from (folders.home / ".pi/agent", *places)
    yield from (link for place in places if place != folders.home for link in _links_in(place))


def _links_in(folder: Path) -> list[Path]:
    """As dotfile managers make. Not those to a device, such as /dev/null."""
    links = []
    with suppress(OSError), os.scandir(folder) as entries:
        for each in entries:
            with suppress(OSError):  # one link that cannot be followed must not cost the others
                if each.is_symlink() and (each.is_file() or each.is_dir()):
                    links.append(Path(each.path))
    return links


def named_by(variables: Iterable[str], folders: Folders, env: Mapping[str, str]) -> list[Path]:
    names = [name for variable in variables for name in env.get(variable, "").split(os.pathsep)]
    return [folders.resolve(name) for name in names if name not in ("", os.devnull, "/tmp")]
