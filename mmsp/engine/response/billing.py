"""A mapping's `billing` section: what a response is billed for. It knows no prices."""

import sys
from typing import Any, NamedTuple

from mmsp.engine.language.builders import Scope
from mmsp.engine.language.functions import as_text
from mmsp.engine.language.lint import SCALAR
from mmsp.engine.language.templates import Compiler, Definitions
from mmsp.engine.request.encoder import CALL_ROOTS
from mmsp.engine.response.details import Details
from mmsp.engine.response.report import BodyReport
from mmsp.engine.response.rules import as_count

_ROOTS = (
    CALL_ROOTS
    | dict.fromkeys(("base_url", "like", "served"), SCALAR)
    | dict.fromkeys(("env", "extra_body", "usage", "billed", "counts"))
)
_MODELS_ROOTS = {name: _ROOTS[name] for name in ("model", "facts", "like", "served")} | {"host": SCALAR}


class Pass(NamedTuple):
    """One run of a model: the ids that it may be listed under, and the count of each unit."""

    models: tuple[str, ...]
    units: dict[str, int]


class Bill(NamedTuple):
    """What is billed where no charge is stated."""

    passes: list[Pass]
    tier: dict[str, str]
    markup: float
    as_of: str | None


class Billing:
    """The section, compiled."""

    def __init__(self, section: dict[str, Any], definitions: Definitions, details: Details) -> None:
        self._details = details
        compiler = Compiler(definitions, _ROOTS)
        self._models = Compiler(definitions, _MODELS_ROOTS).template(section.get("models"))
        self._units = {str(unit): compiler.template(node) for unit, node in (section.get("units") or {}).items()}
        self._charge, self._passes, self._tier, self._markup, self._as_of = (
            compiler.template(section.get(key)) for key in ("charge", "passes", "tier", "markup", "as_of")
        )

    def roots(self, report: BodyReport) -> Scope:
        """The roots that come from a response."""
        served = self._details.name("model", report)
        counts = report.counts() | {"cache_write_tokens": self._details.cache_writes(report.usage)}
        return {"usage": report.usage, "billed": report.billed, "counts": counts, "served": served}

    def charge(self, scope: Scope) -> float | None:
        """The US dollars that the provider states, if it does."""
        return _amount(self._charge(scope))

    def models(self, scope: Scope, host: str) -> tuple[str, ...]:
        """The ids that the model may have at the provider that the price list calls `host`."""
        return tuple(each for each in _listed(self._models(scope | {"host": host})) if isinstance(each, str))

    def bill(self, scope: Scope, models: tuple[str, ...]) -> Bill:
        """What is billed for the model that has one of these ids."""
        passes = [Pass(models, _counted({unit: count(scope) for unit, count in self._units.items()}))]
        for further in _listed(self._passes(scope)):
            passes.append(Pass((as_text(further["model"]),) if further.get("model") else models, _counted(further)))
        tier = {str(name): as_text(value) for name, value in (self._tier(scope) or {}).items()}
        return Bill(passes, tier, _amount(self._markup(scope)) or 1, self._as_of(scope))


def _amount(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value <= sys.float_info.max else None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _counted(units: dict[str, Any]) -> dict[str, int]:
    return {str(unit): count for unit, value in units.items() if (count := as_count(value)) is not None}
