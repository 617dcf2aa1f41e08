"""Finding every credential that is configured, in use or not, so that it can be masked."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path

from pi_textual.base.encoding import decode
from pi_textual.base.masking import Secrets
from pi_textual.providers.builtin import BUILTIN_PROVIDERS
from pi_textual.providers.chatgpt.accounts import ACCOUNTS_FILE

_JSON_FILES = ("auth.json", "models.json", "mcp.json", "mcp-auth.json", ACCOUNTS_FILE)
_MCP_SIGN_INS = "pit/mcp"
# All that may hold a key in the agent folder.
KEY_PATHS = (*_JSON_FILES, _MCP_SIGN_INS)
_VARIABLES = {
    *(provider.variable for provider in BUILTIN_PROVIDERS.values() if provider.variable),
    *("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "COPILOT_GITHUB_TOKEN"),
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN"),
}
# Not maxTokensField, keyFile or tokenUrl.
_SECRET_NAME = re.compile(
    r"(?:key|token|secret|passw(?:or)?d|passphrase|auth|authorization|cookie|access|refresh|credentials?|signature|sig"
    r"|(?<![a-z])(?:pat|pass)|_pwd)(?:[-_]?(?:\d+|id|value|primary|secondary))?$",
    re.IGNORECASE,
)
# API_KEY_PROD, but not TOKEN_FILE.
_SECRET_VARIABLE = re.compile(
    r"(?:^|_)(?:API_KEY|TOKEN|SECRET|PASSWORD)_(?!\w*(?:FILE|PATH|DIR|URL|URI|ENDPOINT|NAME|ARN|HEADER|COMMAND)$)"
)
# Not the parsed file: a key counts also in a comment, or in a broken file that the model is asked to mend.
_PAIR = re.compile(r'"([\w-]+)"\s*:\s*"((?:\\.|[^"\\\n])*)"')
# Among a server's arguments: "--token", "x"; and "--token=x", "TOKEN=x" or "Authorization: x".
_OPTION = re.compile(r'"(-[\w-]+)"\s*,\s*(?="([^-"][^"\n]*)")')
_ASSIGNMENT = re.compile(r'"([\w-]+)[=:]([^"\n]*)"')
_ADDRESS = re.compile(r'://[^"\s]+')
_VARIABLE = re.compile(r"\$\{?(\w+)")
_URL_PASSWORD = re.compile(r"://[^/:@]*:([^/@]+)@")
# A token in place of a user, and the password in a database's "Server=a;Password=b".
_BARE_PASSWORD = re.compile(r'https://([\w-]+)@|;\s*(?:password|pwd)=([^;"\n]+)', re.IGNORECASE)
_JSON_IN_TEXT = re.compile(r'"(\{\s*\\"(?:\\.|[^"\\\n])*)"')
_URL_PARAMETER = re.compile(r"[?&]([\w-]+)=([^&#]+)")


def configured_secrets(agent_dir: Path, env: Mapping[str, str]) -> Secrets:
    """Those of the environment and of `KEY_PATHS`. The files are read again once any has changed."""
    files = [agent_dir / name for name in _JSON_FILES]
    sign_ins = agent_dir / _MCP_SIGN_INS / "oauth.sqlite3"

    @lru_cache(maxsize=1)
    def keys_at(*stamps: object) -> list[str]:
        keys = [value for name, value in env.items() if _holds_key(name)]
        for path in files:
            with suppress(OSError):
                keys += keys_in(decode(path.read_bytes()).text, env)
        for record in _records_in(sign_ins):
            keys += keys_in(record, env)
        return [word for key in keys for word in key.split()]

    return Secrets(lambda: keys_at(*map(_stamp, files), _stamp(sign_ins)))


def _records_in(database: Path) -> list[str]:
    """The JSON that the `mcp` package has stored. To open the file in any other way would drop SQLite's locks on it."""
    if not _stamp(database):
        return []
    import sqlite3

    address = f"{database.absolute().as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, timeout=1, uri=True)) as connection:
        return [str(value) for (value,) in connection.execute("SELECT value FROM entries")]
    return []


def _holds_key(variable: str) -> bool:
    return variable in _VARIABLES or variable.endswith("_API_KEY")


def keys_in(text: str, env: Mapping[str, str]) -> list[str]:
    """The credentials in the text of a JSON file."""
    return [word for value in _secret_values(text, env) for word in value.split()]  # "Bearer" is no part of one


def _secret_values(text: str, env: Mapping[str, str]) -> Iterator[str]:
    pairs = _PAIR.findall(text)
    variables = {**env, **dict(pairs)}  # an entry of auth.json can bring its own
    pairs += [*_OPTION.findall(text), *_ASSIGNMENT.findall(text)]
    for value in _ADDRESS.findall(text):
        pairs += [*_URL_PARAMETER.findall(value), *(("password", each) for each in _URL_PASSWORD.findall(value))]
    pairs += [("password", token or password) for token, password in _BARE_PASSWORD.findall(text)]
    for inner in _JSON_IN_TEXT.findall(text):
        pairs += _PAIR.findall(_unescaped(inner))
    for name, value in pairs:
        if value.startswith("!"):  # what a command prints is known once it has run
            continue
        if is_secret := _SECRET_NAME.search(name) or _SECRET_VARIABLE.search(name) or _holds_key(name):
            written = re.sub(r"\$([$!])|\$\{\w+\}|^\$\w+$", r"\1", value)
            yield from dict.fromkeys([written, _unescaped(written)])
        yield from (
            variables.get(each, "") for each in _VARIABLE.findall(value) if is_secret or _SECRET_NAME.search(each)
        )


def _unescaped(written: str) -> str:
    with suppress(ValueError):
        return str(json.loads(f'"{written}"'))
    return written


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size
