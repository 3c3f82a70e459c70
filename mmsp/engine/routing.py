"""Pick the mapping that serves a model."""

import os

from mmsp.engine.loading import catalog
from mmsp.engine.mapping import ClientType, Mapping, from_file, load_mapping
from mmsp.errors import RoutingError, preview
from mmsp.protocol.problems import suggestion


def route(model: str, client_type: ClientType | None) -> tuple[Mapping, str]:
    """The mapping, and the model's id there."""
    if client_type is not None:
        return load_mapping(client_type), model
    name, colon, rest = model.partition(":")
    if colon and (path := next(catalog.find(name), None)):
        return from_file(path), rest
    if chosen := os.environ.get("CLIENT_TYPE", "").strip() or catalog.name_for_model(model):
        return load_mapping(chosen), model
    if colon:
        advice = suggestion(name, catalog.names()) or "; `mmsp providers` lists them"
        own = "A mapping of your own is found through MMSP_MAPPINGS, or by its path as client_type"
        raise RoutingError(model, None, f"{preview(name)!r} is not a provider{advice}\n{own}")
    raise RoutingError(
        model,
        None,
        f"no provider is known for the model {preview(model)!r}. Write `provider:model` (`mmsp providers` lists them), "
        f"pass client_type, or use an id that starts with one of {', '.join(catalog.prefixes())}",
    )


def routed_by_prefix(model: str, client_type: ClientType | None) -> bool:
    """Whether the start of the id alone picks the mapping."""
    return client_type is None and route(model, None)[1] == model and not os.environ.get("CLIENT_TYPE", "").strip()
