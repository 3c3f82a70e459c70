"""One call, checked and encoded for its target."""

from collections.abc import Sequence
from typing import Any

from mmsp.engine.language.templates import RefusedError
from mmsp.engine.request.settings import thinking_roots
from mmsp.engine.target import Target
from mmsp.errors import InvalidMessageError, UnsupportedParameterError, preview
from mmsp.protocol import jsontext
from mmsp.protocol.forms import as_json, with_items
from mmsp.protocol.inputs import checked_config, checked_messages
from mmsp.protocol.turns import check_turns

# Stands in for an image that has not been downloaded yet.
_NOT_DOWNLOADED = "data:image/png;base64,"


class Outgoing:
    """Messages and config, checked and encoded. Whatever will be refused is refused here, before any request."""

    def __init__(self, target: Target, messages: str | Sequence[Any], config: Any) -> None:
        plan, self.target = target.plan, target
        self.per_message = bool(plan.document["request"].get("per_message"))
        self.messages = checked_messages(messages, plan.client_type)
        self.image_urls = {url: index for index, url in plan.preparation.image_urls(self.messages)}
        """Each URL that must be downloaded before sending, with the index of a message that has it."""
        if plan.preparation.passthrough:
            self.config = dict(config or {})
            self.scope = target.scope() | {"config": self.config}
            self.bodies = [self._passed_through(self.messages if isinstance(messages, str) else messages)]
        else:
            self.config = checked_config(config, plan.client_type)
            config = plan.encoder.defaults | self.config
            self.scope = target.scope() | {"config": config} | thinking_roots(target.facts, config)
            self.pairing = check_turns(self.messages, plan.client_type)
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
        """The bodies, if they need no download."""
        for url, index in self.image_urls.items():
            reason = (
                f"this wire takes no image URL, and nothing is downloaded offline; give {preview(url)} as a data URI"
            )
            raise InvalidMessageError(self.target.plan.client_type, reason, "image_url.done", index)
        return self.bodies

    def _passed_through(self, messages: Sequence[Any]) -> bytes:
        plan, messages = self.target.plan, [with_items(message, as_json) for message in messages]
        if fault := jsontext.find_fault(self.config, depth=-1):
            raise UnsupportedParameterError(plan.client_type, str(fault[0][0] if fault[0] else "config"), fault[1])
        try:
            return jsontext.dumps(plan.encoder.bare_body(self.scope | {"messages": messages}))
        except TypeError as error:
            raise InvalidMessageError(plan.client_type, f"a field is not JSON: {error}") from None
