"""Find mappings by name: in the folders of `MMSP_MAPPINGS`, then among the shipped ones, then in installed packages.

The working directory is never searched, since a mapping says where a key goes.
"""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypedDict

from mmsp.engine.language import source

SUFFIXES = (".yaml", ".yml")

_PACKAGE = Path(__file__).resolve().parents[2]
# A wheel has the folder inside the package, and a checkout has it beside it.
SHIPPED = _PACKAGE / "mappings" if (_PACKAGE / "mappings").is_dir() else _PACKAGE.parent / "mappings"


Stamped = tuple[Path, object]
"""A file, with a value that changes when the file does."""


class _Routes(TypedDict):
    """The sections of `routes.yaml`, which explains them."""

    prefixes: dict[str, str]
    patterns: dict[str, list[str]]
    exceptions: list[dict[str, str]]
    aliases: dict[str, str]
    formats: dict[str, dict[str, Any]]


def find(name: str) -> Iterator[Path]:
    """The files of that name, the one that counts first."""
    name = canonical(name)
    for files in _sources():
        if name in files:
            yield files[name]


def names() -> list[str]:
    """Every client type."""
    return sorted({name for files in _sources() for name in files})


def canonical(name: str) -> str:
    """The client type that a name or an alias stands for."""
    name = name.strip().lower()
    return aliases().get(name, name)


def aliases() -> dict[str, str]:
    """The client type of each alias."""
    return _routes()["aliases"]


def name_for_model(model: str) -> str | None:
    """The client type that this id picks, by a prefix or else by a pattern."""
    matching = (
        name
        for name, patterns in _routes()["patterns"].items()
        if any(re.fullmatch(pattern, model, re.IGNORECASE) for pattern in patterns)
    )
    return name_for_prefix(model) or next(matching, None)


def name_for_prefix(model: str) -> str | None:
    """The client type that the start of this id picks."""
    model = model.lower()
    return next((name for prefix, name in _routes()["prefixes"].items() if model.startswith(prefix)), None)


def prefixes() -> list[str]:
    """The starts of the ids that need no provider's name."""
    return list(_routes()["prefixes"])


def routed_names() -> set[str]:
    """The client types that an id alone can pick."""
    return {*_routes()["prefixes"].values(), *_routes()["patterns"]}


def exceptions() -> list[dict[str, str]]:
    """The exceptions to the usual routes, as `routes.yaml` describes them."""
    return _routes()["exceptions"]


def formats() -> dict[str, dict[str, Any]]:
    """By client type, the `title` of each format that can be imported, and the `entry` condition that shows it."""
    return _routes()["formats"]


def is_path(name: str) -> bool:
    """Whether a name is that of a file, and not a client type."""
    return name.lower().endswith(SUFFIXES)


def is_shipped(path: Path) -> bool:
    """Whether a file is one of ours, and not a user's."""
    return path.is_relative_to(SHIPPED)


@cache
def shared() -> dict[str, Path]:
    """The files that `include` finds by name."""
    return _files_in(SHIPPED / "shared")


@cache
def served() -> dict[str, Path]:
    """The files that add `serve` to the shipped wires. `include` finds each by this name too."""
    return {f"served/{name}": path for name, path in _files_in(SHIPPED / "served").items()}


@cache
def shipped_tables() -> list[Path]:
    """The model tables that ship."""
    return list(_files_in(SHIPPED / "models").values())


def own_tables() -> tuple[Stamped, ...]:
    """The user's model tables, the one that counts most first."""
    return tuple((path, stamp(path)) for folder in _own_folders() for path in _files_in(folder / "models").values())


def stamp(path: Path) -> object:
    """A value that changes when the file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _own_folders() -> list[Path]:
    return [Path(folder).expanduser() for folder in os.environ.get("MMSP_MAPPINGS", "").split(os.pathsep) if folder]


def _sources() -> Iterator[dict[str, Path]]:
    yield from map(_files_in, _own_folders())
    yield _shipped()
    yield _installed()


def _files_in(folder: Path) -> dict[str, Path]:
    return {path.stem.lower(): path for path in sorted(folder.glob("*"), reverse=True) if is_path(path.name)}


@cache
def _shipped() -> dict[str, Path]:
    return _files_in(SHIPPED / "wires") | _files_in(SHIPPED / "providers")


@cache
def _installed() -> dict[str, Path]:
    """Each entry point in the group `mmsp.mappings` names a package whose folder holds mappings."""
    from importlib import metadata, util  # slow to import, and needed only for a name found nowhere else

    files: dict[str, Path] = {}
    for entry in metadata.entry_points(group="mmsp.mappings"):
        spec = util.find_spec(entry.module)
        for folder in (spec.submodule_search_locations if spec else None) or ():
            files |= _files_in(Path(folder))
    return files


@cache
def _routes() -> _Routes:
    routes: _Routes = source.plain(source.read(SHIPPED / "routes.yaml"))
    return routes
