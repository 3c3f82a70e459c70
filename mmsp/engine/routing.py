"""Pick the mapping that serves a model."""

from pathlib import Path

from mmsp.engine.loading import catalog
from mmsp.engine.mapping import ClientType, Mapping, from_file, load_mapping
from mmsp.engine.request.endpoint import variable
from mmsp.errors import RoutingError, preview
from mmsp.protocol.problems import suggestion


def route(model: str, client_type: ClientType | None) -> tuple[Mapping, str]:
    """The mapping, and the model's id there."""
    if client_type is not None:
        return load_mapping(client_type), model
    name, colon, rest = model.partition(":")
    if path := _named_file(model):
        return from_file(path), rest
    if chosen := variable("CLIENT_TYPE") or catalog.name_for_model(model):
        return load_mapping(chosen), model
    if colon:
        advice = suggestion(name, catalog.names()) or "; `mmsp providers` lists them"
        own = "A mapping of your own is found through MMSP_MAPPINGS, or by its path as client_type"
        raise RoutingError(model, None, f"{preview(name)!r} is not a provider{advice}\n{own}")
    raise RoutingError(
        model,
        None,
        f"no provider is known for the model {preview(model)!r}. Write `provider:model` (`mmsp providers` lists them), "
        f"pass client_type, or use the id of a model at one of {', '.join(sorted(catalog.routed_names()))}",
    )


def routed_by_id(model: str, client_type: ClientType | None) -> bool:
    """Whether nothing names a provider, so that the id alone picks the mapping."""
    return client_type is None and not _named_file(model) and not variable("CLIENT_TYPE")


def _named_file(model: str) -> Path | None:
    """The mapping that is named in front of a colon."""
    name, colon, _ = model.partition(":")
    return next(catalog.find(name), None) if colon else None
