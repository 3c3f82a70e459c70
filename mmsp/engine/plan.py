"""One merged document, compiled: all that is needed to talk to one model. Each part is compiled on first use."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from mmsp.engine.language.builders import Scope, Template
from mmsp.engine.language.expressions import Evaluate, truthy
from mmsp.engine.language.source import key_of, mark_of
from mmsp.engine.language.templates import Compiler, Definitions
from mmsp.engine.loading.layers import Document, apply_variant
from mmsp.engine.request.address import Address
from mmsp.engine.request.encoder import Encoder
from mmsp.engine.request.endpoint import Endpoint
from mmsp.engine.request.prepare import Preparation
from mmsp.engine.response.decoder import Decoder
from mmsp.engine.response.failures import Failures
from mmsp.engine.response.rules import Rules
from mmsp.engine.serving.importer import Importer
from mmsp.protocol.problems import show


class Plan:
    def __init__(self, document: Document, client: str) -> None:
        self.document, self.client = document, client
        self.definitions = Definitions(document.get("define") or {})
        self._variants: dict[str, Plan] = {}

    def select(self, scope: Scope) -> "Plan":
        """The plan with every variant applied that holds for `model`, `base_url` and `api_key`."""
        model = scope["model"].lower()
        for name, texts, when in self._conditions:
            if (not texts or any(text in model for text in texts)) and truthy(when(scope)):
                return self.variant(name).select(scope)
        return self

    def variant(self, name: str) -> "Plan":
        if name not in self._variants:
            self._variants[name] = Plan(apply_variant(self.document, name), self.client)
        return self._variants[name]

    @cached_property
    def _conditions(self) -> list[tuple[str, list[str], Evaluate]]:
        compiler = Compiler(self.definitions, dict.fromkeys(("model", "base_url", "api_key")))
        conditions = []
        for name, variant in (self.document.get("variants") or {}).items():
            if variant is None:
                continue
            if "model" not in variant and "when" not in variant:
                raise mark_of(name).error(f"the variant `{name}` needs `model` or `when`")
            texts = [variant["model"]] if isinstance(variant.get("model"), str) else variant.get("model", [])
            conditions.append(
                (name, [text.lower() for text in texts], compiler.condition(variant.get("when", True), mark_of(name)))
            )
        return conditions

    def variant_names(self) -> list[str]:
        return [name for name, _, _ in self._conditions]

    @cached_property
    def endpoint(self) -> Endpoint:
        return Endpoint(self.document.get("endpoint") or {}, self.definitions)

    @cached_property
    def preparation(self) -> Preparation:
        return Preparation(self.document.get("prepare") or {})

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.document, self.definitions, self.client)

    @cached_property
    def address(self) -> Address:
        return Address(self.document["request"], self.definitions)

    @cached_property
    def rules(self) -> Rules:
        return Rules(self.document["stream"], self.definitions)

    @cached_property
    def failures(self) -> Failures:
        return Failures(self.document["errors"], self.definitions, self.client)

    @cached_property
    def listing(self) -> tuple[Address, Template, Template]:
        """Its address, the ids on a page, and the query of the next page."""
        section: dict[str, Any] = self.document.get("listing") or {}
        address = Address(self.document["request"] | {"path": None, "query": None} | section, self.definitions)

        def giving(key: str, holds: Callable[[Any], bool], what: str) -> Template:
            template = Compiler(self.definitions, {"body": None}).template(section.get(key))

            def checked(scope: Scope) -> Any:
                if (value := template(scope)) and not holds(value):
                    raise key_of(section, key).mark.error(f"`listing.{key}` must give {what}, not {show(value)}")
                return value

            return checked

        ids = giving("ids", lambda ids: isinstance(ids, list) and isinstance(ids[0], str), "a list of texts")
        return address, ids, giving("next", lambda query: isinstance(query, dict), "a map of query parameters")

    @cached_property
    def importer(self) -> Importer | None:
        return Importer(self.document["import"], self.definitions) if self.document.get("import") else None

    def decoder(self) -> Decoder:
        return Decoder(self.rules, lambda: self.failures, self.client)
