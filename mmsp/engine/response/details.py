"""A mapping's `response` section: what an answer says of itself, beside its message."""

from typing import Any

from mmsp.engine.language.templates import Compiler, Definitions
from mmsp.engine.response.report import BodyReport
from mmsp.engine.response.rules import Rules


class Details:
    """Reads them afterwards, from what a decoder has kept, so that they cost nothing unless someone asks."""

    def __init__(self, section: dict[str, Any], definitions: Definitions, rules: Rules) -> None:
        compiler = Compiler(definitions, dict.fromkeys(("event", "frame", *rules.roots)))
        self._names = {key: compiler.template(section.get(key)) for key in ("id", "model")}
        self._cache_writes = Compiler(definitions, {"usage": None}).template(section.get("cache_write_tokens"))

    def read(self, report: BodyReport) -> dict[str, Any]:
        """`id`, `model` and `cache_write_tokens`, each None if the provider did not give it."""
        names = {key: self.name(key, report) for key in self._names}
        return names | {"cache_write_tokens": self.cache_writes(report.usage)}

    def name(self, key: str, report: BodyReport) -> str | None:
        """`id` or `model` alone."""
        for scope in report.first_events:
            if type(value := self._names[key](scope)) is str and value:
                return value
        return None

    def cache_writes(self, usage: dict[str, Any]) -> int | None:
        """`cache_write_tokens` alone."""
        written = self._cache_writes({"usage": usage})
        return max(0, written) if type(written) is int else None
