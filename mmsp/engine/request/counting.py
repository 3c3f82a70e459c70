"""A mapping's `counting` section: the request that asks for a count of tokens."""

from typing import Any

from mmsp.engine.language.templates import Compiler, Definitions
from mmsp.engine.request.address import Address
from mmsp.engine.request.encoder import CALL_ROOTS


class Counting:
    """Where the request goes, how its body is made from a call's, and where its answer has the count."""

    def __init__(self, section: dict[str, Any], request: dict[str, Any], definitions: Definitions) -> None:
        self.address = Address(request | {"path": section.get("path"), "query": None}, definitions)
        self.body = Compiler(definitions, CALL_ROOTS | {"body": None}).template(section.get("body"))
        self.tokens = Compiler(definitions, {"body": None}).template(section.get("tokens"))
