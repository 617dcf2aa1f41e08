"""What a package holds: the paths that its manifest declares, or else its conventional folders."""

from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.base.files import Json, read_text
from pi_textual.base.json_files import read_json
from pi_textual.base.schema import Schema, SchemaError
from pi_textual.resources import scan
from pi_textual.resources.filters import decide, path_matcher, plain_entries
from pi_textual.resources.packages.address import Address, canonical_python_name
from pi_textual.resources.source import KINDS, Kind

Contents = dict[Kind, list[Path]]

_LISTS = {"type": "object", "properties": {kind: {"type": "array", "items": {"type": "string"}} for kind in KINDS}}
_MANIFEST = Schema({"type": "object", "properties": {"pi": _LISTS, "pit": _LISTS}})


def read_contents(address: Address, folder: Path) -> Contents:
    """Raises PitError for a broken manifest. A PyPI package's extensions are entry points, and are not listed."""
    if address.kind == "pypi":
        roots = _import_packages(address.name, folder)
        return {
            kind: [path for root in roots for path in scan.resources_in(kind, root / kind, nested=True)]
            for kind in KINDS
            if kind != "extensions"
        }
    if scan.is_file(folder):
        return {"extensions": scan.resources_at("extensions", [folder])}
    if manifest := _read_manifest(folder):
        return {kind: _declared(kind, manifest.get(kind, []), folder) for kind in KINDS}
    contents = {kind: scan.resources_in(kind, folder / kind, nested=True) for kind in KINDS}
    if scan.is_python_extension(folder) or (scan.is_script_extension(folder) and not any(contents.values())):
        contents["extensions"] = [folder]
    if scan.is_file(folder / "SKILL.md"):
        contents["skills"].append(folder / "SKILL.md")
    return contents


def suits_pi(address: Address, folder: Path) -> bool:
    """Pi does not start if a package hands it Python, or if a local folder holds nothing that it knows."""
    if address.kind == "pypi":
        return True
    if scan.is_file(folder):
        return folder.suffix in scan.SCRIPT_SUFFIXES
    manifest = _checked(folder / "package.json", read_json(folder / "package.json")).get("pi")
    if manifest is not None:
        entries = plain_entries(manifest.get("extensions", []))
        return not any(path.suffix == ".py" for entry in entries for path in scan.expand_entry(entry, folder, folder))
    return address.kind != "local" or any((folder / name).exists() for name in (*KINDS, "index.ts", "index.js"))


def _read_manifest(folder: Path) -> Json:
    """The `pi` and `pit` tables of package.json and pyproject.toml. For each kind of resource the last one counts."""
    documents = [_checked(folder / "package.json", read_json(folder / "package.json"))]
    if scan.is_file(path := folder / "pyproject.toml"):
        import tomllib

        try:
            documents.append(_checked(path, tomllib.loads(read_text(path)).get("tool", {})))
        except tomllib.TOMLDecodeError as error:
            raise PitError(f"{path}: not valid TOML ({error}).") from error
    tables = [document.get(name, {}) for document in documents for name in ("pi", "pit")]
    return {kind: table[kind] for table in tables for kind in KINDS if kind in table}


def _checked(path: Path, document: object) -> Json:
    try:
        return dict(_MANIFEST.validate(document))
    except SchemaError as error:
        raise PitError(f"{path}: {error}.") from None


def _declared(kind: Kind, entries: list[str], folder: Path) -> list[Path]:
    named = [path for entry in plain_entries(entries) for path in scan.expand_entry(entry, folder, folder)]
    return [path for path in scan.resources_at(kind, named) if decide(entries, path_matcher(path, folder, folder))]


def _import_packages(name: str, folder: Path) -> list[Path]:
    """The top-level folders of one distribution, leaving out those of its dependencies."""
    records = [
        record
        for record in folder.glob("*.dist-info/RECORD")
        if canonical_python_name(record.parent.name.partition("-")[0]) == name
    ]
    tops = {line.partition("/")[0] for record in records for line in read_text(record).splitlines()}
    return [folder / top for top in sorted(tops) if top.isidentifier()]
