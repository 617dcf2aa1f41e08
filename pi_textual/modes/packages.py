"""`pit install`, `remove`, `list` and `update`."""

import argparse
import sys
from collections.abc import Mapping, Sequence

from pi_textual.base.errors import PitError, explain
from pi_textual.base.paths import Folders, shorten_path
from pi_textual.base.text import sanitize
from pi_textual.base.units import plural
from pi_textual.resources.packages.contents import Contents
from pi_textual.resources.packages.manager import PackageManager
from pi_textual.resources.scan import is_python_extension
from pi_textual.resources.settings import Settings, Tier
from pi_textual.resources.settings_table import DEFAULT_TRUST
from pi_textual.resources.trust import stored_decision

_SOURCE_HELP = "a path, git:host/owner/repo@ref, a git URL, npm:name@version or pypi:name==version"


def run_package_command(argv: Sequence[str], folders: Folders, env: Mapping[str, str]) -> int:
    """Run the command named by `argv[0]`, and return the exit status."""
    try:
        options = _parser().parse_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    try:
        trusted = _is_trusted(folders) if options.approve is None else options.approve
        manager = PackageManager(folders, trusted, env, _warn)
        tier: Tier = "project" if getattr(options, "local", False) else "user"
        succeeded = True
        match options.command:
            case "install":
                _install(manager, options.source, tier, trusted)
            case "list":
                _list(manager, folders, trusted)
            case "update":
                succeeded = _update(manager, options.source or options.extension)
            case _:
                manager.remove(options.source, tier)
                _say(f"Removed {options.source}")
    except (PitError, OSError) as error:
        _warn(f"pit {options.command}: {explain(error)}")
        return 1
    for problem in dict.fromkeys(manager.problems):
        _warn(problem)
    return 0 if succeeded else 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pit")
    commands = parser.add_subparsers(dest="command", required=True)
    install = commands.add_parser("install", description="Fetch a package and add it to the settings.")
    remove = commands.add_parser("remove", aliases=["uninstall"], description="Remove a package and what was fetched.")
    listing = commands.add_parser("list", description="Show the user's and the project's packages.")
    update = commands.add_parser("update", description="Update packages. Pinned versions stay pinned.")
    for command in (install, remove):
        command.add_argument("source", help=_SOURCE_HELP)
        command.add_argument("-l", "--local", action="store_true", help="use the project's .pi/settings.json")
    update.add_argument("source", nargs="?", help="one package; all of them if left out")
    update.add_argument("--extension", metavar="SOURCE", help="the same as naming the source")
    update.add_argument("--extensions", "--all", action="store_true", help="the same as naming none")
    for command in (install, remove, listing, update):
        command.add_argument("-a", "--approve", action="store_true", default=None, help="trust the project this once")
        command.add_argument(
            "-na", "--no-approve", action="store_false", dest="approve", default=None, help="do not trust the project"
        )
    return parser


def _is_trusted(folders: Folders) -> bool:
    if (decision := stored_decision(folders)) is not None:
        return decision
    return Settings(folders, trusted=False).get(DEFAULT_TRUST) == "always"


def _install(manager: PackageManager, source: str, tier: Tier, trusted: bool) -> None:
    _warn(f"Installing {source}…")
    summary = _summarise(manager.install(source, tier))
    _say(f"Installed {source}: {summary}" if summary else f"Installed {source}")
    if not summary and not source.startswith("pypi:"):
        _warn("It holds no extensions, skills, prompts or themes that pit can find.")
    if tier == "project" and not trusted:
        _say("It loads once the project is trusted.")


def _summarise(contents: Contents) -> str:
    counts = {kind.removesuffix("s"): len(paths) for kind, paths in contents.items()}
    scripts = sum(not is_python_extension(path) for path in contents.get("extensions", []))
    counts["extension"] = counts.get("extension", 0) - scripts
    parts = [plural(count, noun) for noun, count in counts.items() if count]
    return ", ".join([*parts, f"{plural(scripts, 'extension')} that only Pi runs"] if scripts else parts)


def _list(manager: PackageManager, folders: Folders, trusted: bool) -> None:
    project_heading = "Project packages:" if trusted else "Project packages (not loaded until the project is trusted):"
    groups = {"User packages:": manager.declared("user"), project_heading: manager.declared("project")}
    if not any(groups.values()):
        _say("No packages installed.")
    for heading, packages in groups.items():
        if packages:
            _say(heading)
        for package in packages:
            folder = shorten_path(package.address.folder(folders, package.scope), folders.home)
            _say(f"  {package.source}{' (filtered)' if len(package.entries[0]) > 1 else ''}")
            _say(f"    {folder}{'' if manager.is_installed(package) else ' (not installed)'}")


def _update(manager: PackageManager, source: str | None) -> bool:
    """One package's failure does not stop the others."""
    packages = manager.updatable(source)
    if not packages:
        _say("Nothing to update.")
    succeeded = True
    for package in packages:
        try:
            _say(f"Updated {package.source}" if manager.update(package) else f"Kept {package.source}, which is pinned")
        except (PitError, OSError) as error:
            _warn(f"Could not update {package.source}. {explain(error)}")
            succeeded = False
    return succeeded


def _say(text: str) -> None:
    print(sanitize(text), flush=True)


def _warn(text: str) -> None:
    print(sanitize(text), file=sys.stderr, flush=True)
