"""One model at one endpoint, and one call made ready for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from mmsp.engine.language.builders import Scope
from mmsp.engine.language.templates import RefusedError
from mmsp.engine.plan import Plan
from mmsp.engine.request.address import HEADER_NAME, HEADER_VALUE, Address
from mmsp.engine.request.endpoint import Endpoint, variable
from mmsp.errors import ApiKeyRequiredError, InvalidMessageError, RoutingError, UnsupportedParameterError, preview
from mmsp.protocol import jsontext
from mmsp.protocol.forms import as_json, with_items
from mmsp.protocol.inputs import checked_config, checked_messages
from mmsp.protocol.turns import check_turns

# Stands in for an image that has not been downloaded yet.
_NOT_DOWNLOADED = "data:image/png;base64,"


@dataclass(frozen=True, repr=False)  # no repr: it holds a key
class Target:
    plan: Plan
    model: str
    base_url: str | None
    api_key: str | None = None
    env: dict[str, str | None] = field(default_factory=dict)
    trusted: bool = False
    """Whether the environment's credentials may go to this base URL."""
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def offline(cls, plan: Plan, model: str, base_url: str | None = None) -> "Target":
        return cls(plan.select({"model": model, "base_url": base_url, "api_key": None}), model, base_url)

    @classmethod
    def resolve(
        cls, plan: Plan, model: str, api_key: str | None, base_url: str | None, headers: dict[str, str] | None = None
    ) -> "Target":
        passed_url, api_key = (base_url or "").strip() or None, (api_key or "").strip() or None
        base_url = passed_url or variable(plan.endpoint.url_variable)
        if api_key is None and plan.endpoint.trusts(passed_url):
            api_key = plan.endpoint.environment_key()
        # A variant may go by the key or the URL, and bring an endpoint of its own.
        plan = plan.select({"model": model, "base_url": base_url, "api_key": api_key})
        endpoint = plan.endpoint
        trusted = endpoint.trusts(passed_url)
        api_key = api_key or (endpoint.environment_key() if trusted else None)
        base_url = base_url or variable(endpoint.url_variable) or endpoint.default_url()
        if api_key is None and endpoint.needs_key:
            raise key_required(plan, passed_url, _missing_key(endpoint, trusted))
        if base_url is None:
            names = " or ".join(filter(None, [endpoint.url_variable, *endpoint.variables[:1]]))
            raise RoutingError(
                model,
                plan.client,
                f"{plan.client} has no default base URL; pass base_url{names and f', or set {names}'}",
            )
        environment = endpoint.environment() if trusted else {}
        return cls(plan, model, base_url, api_key, environment, trusted, _checked_headers(headers or {}, plan.client))

    def scope(self) -> Scope:
        return {"model": self.model or None, "base_url": self.base_url, "env": self.env}

    def sign_in(self) -> dict[str, Any]:
        """The mechanism that signs in, by name, with its parameters; empty if the key itself is sent."""
        try:
            return self.plan.address.sign_in(self.scope() | {"api_key": self.api_key}) or {}
        except RefusedError as reason:
            raise self.refusal(reason) from None

    def refusal(self, reason: object) -> RoutingError:
        return RoutingError(self.model, self.plan.client, f"{self.plan.client}: {reason}")

    def locate(
        self, address: Address, scope: Scope, query: dict[str, Any] | None = None
    ) -> tuple[str | None, dict[str, str]]:
        """The URL and the headers. `scope` has `api_key`, which signing in may have replaced."""
        try:
            url = address.url(scope, query)
            if scope["api_key"] and not HEADER_VALUE.fullmatch(scope["api_key"]):
                raise key_required(self.plan, None, "the API key has a line break or a character outside ASCII")
            headers = address.headers(scope) | self.headers
        except RefusedError as reason:
            raise self.refusal(reason) from None
        if url and not re.match(r"https?://[^/@\s?#]+([/?][!-\"$-~]*)?\Z", url, re.IGNORECASE):
            advice = "must start with http:// or https://, and have no space, `#` or password (use default_headers)"
            raise self.refusal(f"the base URL {advice}")
        return url, headers


def key_required(plan: Plan, base_url: str | None, message: str) -> ApiKeyRequiredError:
    key_variable, url_variable = next(iter(plan.endpoint.key_variables), None), plan.endpoint.url_variable
    return ApiKeyRequiredError(
        plan.client, plan.client, base_url, api_key_env=key_variable, base_url_env=url_variable, message=message
    )


def _missing_key(endpoint: Endpoint, trusted: bool) -> str:
    names = " or ".join(endpoint.key_variables)
    if trusted:
        return f"no API key: set {names}, or pass api_key"
    instead = f", or set {endpoint.url_variable} in place of base_url" if endpoint.url_variable else ""
    return f"{names} is not sent to a base_url that it was not set for: pass api_key{instead}"


def _checked_headers(headers: dict[str, str], client: str) -> dict[str, str]:
    for name, value in headers.items():
        if not (HEADER_NAME.fullmatch(name) and isinstance(value, str) and HEADER_VALUE.fullmatch(value.strip())):
            reason = f"the header {preview(name)!r} must be one line of ASCII text, under a name with no spaces"
            raise UnsupportedParameterError(client, "default_headers", reason)
    return {name.lower(): value.strip() for name, value in headers.items()}


class Outgoing:
    """Messages and config, checked and encoded. Whatever will be refused is refused here, before any request."""

    def __init__(self, target: Target, messages: str | Sequence[Any], config: Any) -> None:
        plan, self.target = target.plan, target
        self.per_message = bool(plan.document["request"].get("per_message"))
        self.messages = checked_messages(messages, plan.client)
        self.image_urls = {url: index for index, url in plan.preparation.image_urls(self.messages)}
        """Each URL that must be downloaded before sending, with the index of a message that has it."""
        if plan.preparation.passthrough:
            self.config = dict(config or {})
            self.scope = target.scope() | {"config": self.config}
            self.bodies = [self._passed_through(self.messages if isinstance(messages, str) else messages)]
        else:
            self.config = checked_config(config, plan.client)
            self.scope = target.scope() | {"config": plan.encoder.defaults | self.config}
            self.pairing = check_turns(self.messages, plan.client)
            self.encode(dict.fromkeys(self.image_urls, _NOT_DOWNLOADED))

    def encode(self, images: dict[str, str]) -> None:
        """Set `bodies`, with these data URIs in place of their URLs."""
        plan = self.target.plan
        prepared = plan.preparation.apply(self.messages, self.pairing, images)
        batches = [[each] for each in prepared] if self.per_message else [prepared]
        try:
            self.bodies = [jsontext.dumps(plan.encoder.body(self.scope, batch)) for batch in batches]
        except RefusedError as reason:
            raise self.target.refusal(reason) from None

    def offline_bodies(self) -> list[bytes]:
        for url, index in self.image_urls.items():
            reason = (
                f"this wire takes no image URL, and nothing is downloaded offline; give {preview(url)} as a data URI"
            )
            raise InvalidMessageError(self.target.plan.client, reason, "image_url.done", index)
        return self.bodies

    def _passed_through(self, messages: Sequence[Any]) -> bytes:
        plan, messages = self.target.plan, [with_items(message, as_json) for message in messages]
        if fault := jsontext.find_fault(self.config, depth=-1):
            raise UnsupportedParameterError(plan.client, str(fault[0][0] if fault[0] else "config"), fault[1])
        try:
            return jsontext.dumps(plan.encoder.bare_body(self.scope | {"messages": messages}))
        except TypeError as error:
            raise InvalidMessageError(plan.client, f"a field is not JSON: {error}") from None
