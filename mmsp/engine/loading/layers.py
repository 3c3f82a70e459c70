"""Read a mapping's files and merge them: the base, the wire, each provider that extends it, then the variants."""

from functools import cache
from pathlib import Path
from typing import Any

from mmsp.engine.language import source
from mmsp.engine.language.source import Mark, is_dollar, key_of, mark_of
from mmsp.engine.loading import catalog
from mmsp.engine.loading.file_format import MappingFile
from mmsp.protocol.inputs import passes
from mmsp.protocol.problems import faults, suggestion

Document = dict[str, Any]

# Where merging stops: the entries of these tables, and these keys, are templates and are replaced whole.
_TABLES = {"defaults", "config", "items", "runs", "define", "with", "rules", "usage", "headers", "query"}
_TEMPLATES = {"message", "entry", "sign_in", "next", "error"}
# What a variant's `operation` replaces.
_OPERATION = ("defaults", "config", "prepare", "items", "runs", "message", "stream")
_OPERATION_REQUEST = ("path", "query", "body", "per_message")


def read_layer(path: Path) -> Document:
    return _shipped_layer(path) if path.is_relative_to(catalog.SHIPPED) else checked(source.read(path), str(path))


@cache
def _shipped_layer(path: Path) -> Document:
    """These are checked by the tests, which spares every program the cost of compiling the schema."""
    layer: Document = source.read(path)
    return layer


def checked(layer: Any, file: str) -> Document:
    if not isinstance(layer, dict):
        raise Mark(file, 1, 1).error("a mapping is a YAML map, with `extends` or with `request` and `stream`")
    if not passes(data := source.plain(layer), MappingFile):
        path, sentence = next(faults(data, MappingFile))
        mark, node = Mark(file), layer
        for step in path:
            if isinstance(node, dict) and step in node:
                mark = key_of(node, str(step)).mark
                node = node[step]
        raise mark.error(sentence)
    return layer


def resolve(layer: Document, path: Path | None, chain: tuple[Path, ...] = ()) -> tuple[Document, list[Path]]:
    """The layer merged over all that it extends, and the files that went into it, the wire's last."""
    chain += (path,) if path else ()
    if "extends" not in layer:
        return merge(read_layer(catalog.SHIPPED / "base.yaml"), layer), list(chain)
    parent = locate(layer["extends"], chain)
    below, files = resolve(read_layer(parent), parent, chain)
    return merge(below, layer), files


def locate(name: str, chain: tuple[Path, ...] = ()) -> Path:
    """The file that `extends`, `overlay` or `operation` names. A file may extend the mapping whose name it hides."""
    mark = mark_of(name)
    if catalog.is_path(name):
        found = [path for path in [(Path(mark.file).parent / name).resolve()] if path.is_file()]
    else:
        found = [path.resolve() for path in catalog.find(name)]
    if fresh := [path for path in found if path not in chain]:
        return fresh[0]
    if found:
        raise mark.error(f"circular `extends`: {' → '.join(path.name for path in (*chain, found[0]))}")
    beside = [
        f"./{name}{suffix}"
        for suffix in catalog.SUFFIXES
        if Path(mark.file).with_name(f"{Path(name).name}{suffix}").is_file()
    ]
    advice = f"; for the file beside this one write `{beside[0]}`" if beside else suggestion(name, catalog.names())
    raise mark.error(f"there is no mapping `{name}`{advice}")


def merge(below: Document, layer: Document) -> Document:
    endpoint = layer.get("endpoint") or {}
    if "base_url" in endpoint or "base_url_env" in endpoint:
        below = below | {"endpoint": {}}  # another host: the old host's key must not follow
    elif "api_key_env" in endpoint:
        below = below | {
            "endpoint": below.get("endpoint", {}) | {"base_url_env": None}
        }  # nor this key the old variable
    return _merge(below, {key: value for key, value in layer.items() if key != "extends"}, ())


def _merge(below: Document, layer: Document, path: tuple[str, ...]) -> Document:
    in_body = "body" in path
    is_table = not in_body and bool(path) and path[-1] in _TABLES and path[:-1] != ("variants",)
    keys = {key: key for key in below} | {key: key for key in layer}  # the later key's place, in the earlier's position
    if path[-1:] == ("headers",):
        keys = {key.lower(): key for key in keys.values()}
    merged = {}
    for key in keys.values():
        old, new = below.get(key), layer.get(key, below.get(key))
        whole = is_table or (key in _TEMPLATES and not in_body and path != ("variants",))
        mergeable = key in layer and not whole and _is_plain_map(old) and _is_plain_map(new)
        merged[key] = _merge(below[key], layer[key], (*path, key)) if mergeable else new
    return merged


def _is_plain_map(node: Any) -> bool:
    return isinstance(node, dict) and not any(map(is_dollar, node))


def apply_variant(document: Document, name: str) -> Document:
    """The document with one variant laid over it. Only the variants after that one are left."""
    names = list(document["variants"])
    variant = document["variants"][name]
    if "overlay" in variant:
        document = merge(document, read_layer(locate(variant["overlay"])))
    if "operation" in variant:
        path = locate(variant["operation"])
        other, _ = resolve(read_layer(path), path)
        request = {key: other.get("request", {}).get(key) for key in _OPERATION_REQUEST}
        document = document | {key: other.get(key) for key in _OPERATION} | {"request": document["request"] | request}
        document["define"] = document["define"] | other["define"]
    own = {key: value for key, value in variant.items() if key not in ("model", "when", "overlay", "operation")}
    passed = names[: names.index(name) + 1]
    later = {key: value for key, value in document["variants"].items() if key not in passed}
    return merge(document, own) | {"variants": later}
