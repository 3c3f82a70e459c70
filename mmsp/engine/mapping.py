"""A mapping, and how one is loaded."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from mmsp.engine.language import source
from mmsp.engine.loading import catalog, layers
from mmsp.engine.loading.merging import Layer
from mmsp.engine.outgoing import Outgoing
from mmsp.engine.plan import Plan
from mmsp.engine.target import Target
from mmsp.errors import RoutingError, preview
from mmsp.protocol.problems import suggestion
from mmsp.types import UniConfig, UniEvent, UniMessage


class Mapping:
    """A provider's mapping, merged and ready. Get one from `load_mapping`; it works offline and needs no key."""

    def __init__(self, name: str, layer: Layer, path: Path | None) -> None:
        document, self._files = layers.resolve(layer, path)
        self.name = name
        self.wire = self._files[-1].stem if self._files else name
        self._plan = Plan(document, name)

    def __repr__(self) -> str:
        return f"<Mapping {self.name}>"

    def encode(
        self,
        model: str,
        messages: str | Sequence[UniMessage],
        config: UniConfig | None = None,
        *,
        like: str | None = None,
        drop_unsupported: bool = False,
    ) -> Any:
        """The request body that `mmsp.stream` would send for the same arguments.

        If the call takes several requests, as a large embedding call does, the result is a list of bodies.
        """
        outgoing = Outgoing(Target.offline(self._plan, model, like=like), messages, config, drop_unsupported)
        outgoing.check_ending()
        return outgoing.offline_request()

    def decode(self, model: str, body: bytes | Iterable[bytes]) -> Iterator[UniEvent]:
        """The events of a response body, given whole or in chunks."""
        decoder = Target.offline(self._plan, model).decoder()
        for chunk in [body] if isinstance(body, bytes) else body:
            yield from decoder.feed(chunk)
        yield from decoder.end_body()
        yield decoder.finish()[0]


ClientType = str | os.PathLike[str] | Mapping


def load_mapping(source: ClientType | dict[str, Any]) -> Mapping:
    """Load a mapping by a provider's name, from a YAML file's path, or from a dict.

    Your own mapping is checked as it loads, and a mistake in it raises `MappingError`.
    """
    if isinstance(source, Mapping):
        return source
    if isinstance(source, dict):
        return _from_dict(source)
    if isinstance(source, str) and not catalog.is_path(source):
        if (path := next(catalog.find(source), None)) is None:
            advice = suggestion(source.lower(), catalog.names()) or "; `mmsp providers` lists them"
            raise RoutingError("", source, f"`{preview(source)}` is not a client type{advice}")
        return from_file(path)
    return from_file(Path(source).expanduser().resolve())


def unchecked(path: Path) -> Mapping:
    """For the author's tools, which report every mistake rather than the first."""
    return Mapping(path.stem.lower(), layers.read_layer(path), path.resolve())


def _from_dict(data: dict[str, Any]) -> Mapping:
    layer = layers.checked(source.from_dict(data, "<dict>"), "<dict>")
    return _checked(Mapping(Path(layer.get("extends", "custom")).stem, layer, None), "<dict>")


def _checked(mapping: Mapping, file: str) -> Mapping:
    from mmsp.engine.check import find_mistakes  # only users' mappings need it

    for mistake in find_mistakes(mapping._plan, file):
        raise mistake
    return mapping


def from_file(path: Path) -> Mapping:
    """Compiled once, and again when a file of the user's has changed."""
    folders = os.environ.get("MMSP_MAPPINGS")
    mapping, stamps = _load(path, folders)
    if any(catalog.stamp(file) != stamp for file, stamp in stamps):
        _load.cache_clear()
        mapping, _ = _load(path, folders)
    return mapping


@lru_cache(maxsize=256)
def _load(path: Path, folders: str | None) -> tuple[Mapping, list[catalog.Stamped]]:
    mapping = unchecked(path)
    own = [file for file in mapping._files if not catalog.is_shipped(file)]
    own += [included for file in own for included in layers.included_files(layers.read_layer(file))]
    stamps = [(file, catalog.stamp(file)) for file in own]
    return _checked(mapping, str(path)) if stamps else mapping, stamps
