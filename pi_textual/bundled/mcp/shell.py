"""`pit mcp add`, `remove`, `list`, `login` and `logout`. The options are Pi's."""

import argparse
import asyncio
import json
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from pi_textual.bundled.mcp import account, report
from pi_textual.bundled.mcp.config import EXPOSURES, check_entry, read_configs, servers_in
from pi_textual.bundled.mcp.names import identifier
from pi_textual.bundled.mcp.servers import Servers
from pi_textual.extensions import ExtensionAPI, PitError
from pi_textual.extensions.helpers import PRIVATE, Json, explain, sanitize, shorten_path, update_json

_OAUTH_OPTIONS = {
    "client-id": "clientId",
    "client-secret": "clientSecret",
    "client-name": "clientName",
    "client-registration": "clientRegistration",
    "callback-port": "callbackPort",
}


def run_mcp_command(argv: Sequence[str], api: Callable[[bool | None], ExtensionAPI]) -> int:
    """`api` takes the decision on trust. Gives the exit status."""
    words, command = _without_command(argv)
    options = _parser().parse_args(words or ["list"])
    try:
        pi = api(options.approve)
        if options.action == "add":
            _add(pi, options, command)
        elif options.action == "remove":
            _remove(pi, options)
        else:
            return asyncio.run(_with_servers(pi, options))
    except (PitError, OSError) as error:
        print(sanitize(f"pit mcp {options.action}: {explain(error)}"), file=sys.stderr)
        return 1
    return 0


def _without_command(argv: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """pit's own words, and a server's command. That follows `--` or the name, and the options in it are its own."""
    plain_words, is_value = 0, False
    for at, word in enumerate(argv):
        if word == "--":
            return argv[:at], argv[at + 1 :]
        plain_words += not (is_value or word.startswith("-"))
        if argv[0] == "add" and plain_words == 3:
            return argv[:at], argv[at:]
        is_value = word.startswith("--") and "=" not in word and word not in ("--local", "--approve")
    return argv, []


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pit mcp", description="Manage the MCP servers of mcp.json.")
    actions = parser.add_subparsers(dest="action", required=True)
    usage = "pit mcp add NAME [options] (--url URL | -- COMMAND [ARGUMENT ...])"
    add = actions.add_parser("add", usage=usage, allow_abbrev=False, help="add or replace a server")
    remove = actions.add_parser("remove", help="remove a server")
    listing = actions.add_parser("list", help="connect to each server and show its tools; status 1 if one fails")
    login = actions.add_parser("login", help="sign in to a remote server")
    logout = actions.add_parser("logout", help="delete a sign-in")
    for each in (add, remove, login, logout):
        each.add_argument("name", metavar="NAME")
        each.add_argument("-l", "--local", action="store_true", help="in the project's .pi/mcp.json")
    for each in (add, remove, listing, login, logout):
        each.add_argument("-a", "--approve", action="store_true", default=None, help="trust the project this once")
    add.add_argument("--env", action="append", default=[], metavar="KEY=VALUE")
    add.add_argument("--cwd", metavar="DIR")
    add.add_argument("--url")
    add.add_argument("--header", action="append", default=[], metavar="KEY=VALUE")
    add.add_argument("--bearer-token-env-var", metavar="NAME", help="send Authorization: Bearer ${NAME}")
    add.add_argument("--exposure", choices=EXPOSURES, metavar="direct|deferred|hidden")
    add.add_argument("--description", metavar="TEXT", help="what it is for, which helps the model to find its tools")
    for flag, key in _OAUTH_OPTIONS.items():
        add.add_argument(f"--oauth-{flag}", dest=key, type=int if key == "callbackPort" else str, metavar="VALUE")
    listing.add_argument("--json", action="store_true")
    login.add_argument("--timeout", type=float, default=account.SECONDS, metavar="SECONDS")
    return parser


def _file_for(pi: ExtensionAPI, options: argparse.Namespace) -> Path:
    return (pi.ctx.cwd / ".pi" if options.local else pi.config_dirs[-1]) / "mcp.json"


def _add(pi: ExtensionAPI, options: argparse.Namespace, command: Sequence[str]) -> None:
    headers = _pairs(options.header, "--header")
    if options.bearer_token_env_var:
        headers["Authorization"] = f"Bearer ${{{options.bearer_token_env_var}}}"
    oauth = {key: vars(options)[key] for key in _OAUTH_OPTIONS.values() if vars(options)[key] is not None}
    local = {"command": command and command[0], "args": command[1:], "env": _pairs(options.env, "--env")}
    local["cwd"] = options.cwd
    remote = {"url": options.url, "headers": headers, "oauth": oauth}
    if bool(command) == bool(options.url) or (any(local.values()) and any(remote.values())):
        raise PitError("Give either a command after --, with --env and --cwd, or --url, with --header and --oauth-….")
    given = local | remote | {"exposure": options.exposure, "description": options.description}
    entry = {key: each for key, each in given.items() if each}
    check_entry(options.name, entry)
    path = _file_for(pi, options)
    replaced: list[str] = []

    def change(content: Json) -> None:
        servers = servers_in(content, path)
        replaced.extend(name for name in servers if identifier(name) == identifier(options.name))
        if replaced not in ([], [options.name]):
            raise PitError(f"Its tools would have the names of those of {replaced[0]}.")
        servers[options.name] = entry

    # It may come to hold keys.
    update_json(path, change, None if options.local or path.exists() else PRIVATE)
    where = shorten_path(path, pi.home)
    _say(f"{'Replaced' if replaced else 'Added'} {options.name} in {where}. pit mcp list checks that it works.")
    if options.local and not pi.ctx.trusted:
        _say("It starts once the project is trusted.")


def _pairs(words: Sequence[str], flag: str) -> dict[str, str]:
    pairs = [word.partition("=") for word in words]
    if not all(equals and key and not set(key) & set(" :") for key, equals, _ in pairs):
        raise PitError(f"{flag} takes KEY=VALUE.")
    return {key: value for key, _, value in pairs}


def _remove(pi: ExtensionAPI, options: argparse.Namespace) -> None:
    path = _file_for(pi, options)

    def change(content: Json) -> None:
        servers = servers_in(content, path)
        if options.name not in servers:
            advice = "" if options.local else " For one of the project, add --local."
            raise PitError(f"{shorten_path(path, pi.home)} has no server named {options.name}.{advice}")
        del servers[options.name]

    update_json(path, change)
    _say(f"Removed {options.name} from {shorten_path(path, pi.home)}.")


async def _with_servers(pi: ExtensionAPI, options: argparse.Namespace) -> int:
    configs, problems = read_configs(pi.config_dirs)
    servers = Servers(pi, configs, lambda warning: None)
    try:
        if options.action == "list":
            return await _list(pi, servers, problems, as_json=options.json)
        for problem in problems:
            print(sanitize(problem), file=sys.stderr)
        server = servers.named(options.name)
        if options.local and server.config.file != _file_for(pi, options):
            raise PitError(f"{server.name} is not a server of the project. Leave out --local.")
        if options.action == "logout":
            _say(await account.sign_out(pi, server))
        else:
            await account.sign_in(pi, server, _say, _read_pasted, options.timeout)
            _say(f"Signed in to {server.name}.")
        return 0
    finally:
        await servers.close()


async def _list(pi: ExtensionAPI, servers: Servers, problems: list[str], *, as_json: bool) -> int:
    for server in servers.all:
        server.start()
    await asyncio.gather(*(server.wait(fully=True) for server in servers.all))
    if as_json:
        records = [report.record(server, pi.config_dirs[-1] / "mcp.json") for server in servers.all]
        text = json.dumps({"servers": records, "errors": problems}, indent=2)
    else:
        text = "\n".join([*problems, *(report.description(server, pi.home) for server in servers.all)])
    _say(pi.mask(text) or "There are no MCP servers. Add one with pit mcp add.")
    return 1 if problems or any(server.state in report.IN_TROUBLE for server in servers.all) else 0


async def _read_pasted() -> str | None:
    if not os.isatty(0):
        return None
    _say(f"{account.PASTE} here.")
    loop, is_ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(0, is_ready.set)
    try:
        await is_ready.wait()
    finally:
        loop.remove_reader(0)
    return os.read(0, 1 << 16).decode(errors="replace")


def _say(text: str) -> None:
    print(sanitize(text), flush=True)
