"""One call, checked and encoded for its target."""

import copy
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from mmsp.engine.compiled.target import Target
from mmsp.engine.compiled.withholding import Withheld
from mmsp.engine.language.templates import RefusedError
from mmsp.engine.request.batches import batches
from mmsp.engine.request.mends import media_items
from mmsp.engine.request.resuming import Encoding, Resumed
from mmsp.engine.request.settings import TUNING, RefusedSettingError, Settings
from mmsp.engine.request.signatures import signed_items
from mmsp.errors import (
    InvalidMessageError,
    LimitExceededError,
    SignatureRefusedError,
    UnsupportedParameterError,
    preview,
)
from mmsp.protocol import jsontext, limits
from mmsp.protocol.configs import checked_config, output_type, with_json_schemas
from mmsp.protocol.forms import as_json, with_items
from mmsp.protocol.inputs import checked_messages
from mmsp.protocol.turns import check_turns


class Outgoing:
    """Messages and config, checked and encoded. Whatever will be refused is refused here, before any request."""

    def __init__(
        self,
        target: Target,
        messages: str | Sequence[Any],
        config: Any,
        drop_unsupported: bool = False,
        extra_body: Mapping[str, Any] | None = None,
    ) -> None:
        plan, self.target = target.plan, target
        target.check_kind()
        self.extra_body = _checked_extra_body(extra_body, plan.client_type)
        self._images: dict[str, str] = {}
        if isinstance(messages, Resumed) and not plan.preparation.passthrough:
            self.messages, encoding = messages.checked(plan.client_type), messages.encoding
        else:
            self.messages, encoding = checked_messages(messages, plan.client_type), None
        self._media = media_items(self.messages)
        self.image_urls = dict(plan.preparation.links(self._media))
        """Each URL, of an image or another file, that must be downloaded before sending."""
        if plan.preparation.passthrough:
            self.config = with_json_schemas(config or {}, plan.client_type)
            self.scope = target.scope() | {"config": self.config}
            self.withheld = Withheld(target, [], self.config)
            self.inputs = [len(self.messages)]
            """For each body, how many messages it and those before it hold."""
            self.bodies = [self._passed_through(self.messages if isinstance(messages, str) else messages)]
        else:
            self.config = checked_config(config, plan.client_type)
            self.settings = self._fitted(drop_unsupported)
            self.scope = target.scope() | self.settings.roots()
            self.pairing = check_turns(self.messages, plan.client_type)
            self.withheld = Withheld(target, self.messages, self.config)
            self.encode({url: link.stand_in for url, link in self.image_urls.items()}, encoding)
        self.output_type = output_type(config)

    def encode(self, images: dict[str, str], encoding: Encoding | None = None) -> None:
        """Set `bodies`, with these data URIs in place of their URLs."""
        plan = self.target.plan
        self._images = images
        sort_signatures = partial(plan.signing.sorted_out, facts=self.target.facts, withheld=self.withheld.signatures)
        sees_images = "image" in (self.target.facts.get("inputs") or ["image"])
        self.prepared = plan.preparation.apply(
            self.messages, self.pairing, bool(self._media), sees_images, images, self.settings, sort_signatures
        )
        if self.target.facts.get("binds_thinking"):
            signed = signed_items([message for _, message in self.prepared.messages])
            self.scope["has_bound_thinking"] = bool(signed) and not self.withheld.binding
        divided = list(batches(self.prepared.messages, plan.document["request"]))
        self.inputs = [*(batch[0][0] for batch in divided[1:]), len(self.messages)]
        try:
            self.bodies = [self._written(plan.encoder.body(self.scope, batch, encoding)) for batch in divided]
        except RefusedSettingError as refused:
            raise self._unsupported(refused) from None
        except RefusedError as reason:
            raise self.target.refusal(reason) from None

    def go_on(self, turn: Mapping[str, Any]) -> None:
        """Add the body that continues a paused answer: the same call, with the answer so far as its last message."""
        client_type, longer = self.target.plan.client_type, copy.copy(self)
        if len(self.bodies) > limits.CONTINUATIONS:
            reason = f"the answer is still paused after the limit of {limits.CONTINUATIONS} continuations"
            raise LimitExceededError(client_type, reason)
        longer.messages = [*self.messages, *checked_messages([turn], client_type)]
        longer.pairing = check_turns(longer.messages, client_type)
        longer.encode(self._images)
        self.bodies, self.inputs = self.bodies + longer.bodies, self.inputs + longer.inputs

    def withhold(self, refusal: SignatureRefusedError) -> bool:
        """Encode again, without what may have been refused. False if nothing is left to withhold."""
        before = self.bodies
        if self.scope["has_bound_thinking"] and self.target.plan.signing.refuses_binding(str(refusal)):
            self.withheld.binding = True
            self.encode(self._images)
        while self.bodies == before:
            if not self.withheld.widen():
                return False
            self.encode(self._images)
        return True

    def own_names(self) -> dict[str, str]:
        """For each name that was sent in place of a tool's own, the caller's."""
        if self.target.plan.preparation.passthrough:
            return {}
        return {sent: own for own, sent in self.settings.renamed.items()}

    def check_ending(self) -> None:
        """Refuse a last assistant message that the model would not continue. A stored history may well end in one."""
        facts, last = self.target.facts, len(self.messages) - 1
        if self.target.plan.preparation.passthrough or facts.get("kind") != "chat":
            return
        while_thinking = facts.get("prefill") == "without_thinking" and self.settings.thinks
        if self.prepared.messages[-1][1]["role"] == "assistant" and (facts.get("prefill") is False or while_thinking):
            when = " while it thinks" if while_thinking else ""
            reason = f"{self.target.model} cannot continue an assistant message{when}; end with a user message"
            raise InvalidMessageError(self.target.plan.client_type, reason, None, last)

    def offline_bodies(self) -> list[bytes]:
        """The bodies, if they need no download."""
        for url, (index, mime_type) in self.image_urls.items():
            kind = "image" if mime_type.startswith("image/") else "such"
            advice = f"give {preview(url)} as a data URI"
            reason = f"this format takes no {kind} URL, and only a real call downloads one; {advice}"
            raise InvalidMessageError(self.target.plan.client_type, reason, "image_url.done", index)
        return self.bodies

    def offline_request(self) -> Any:
        """The body as data; a list of bodies if the call takes, or may take, several requests."""
        bodies = [jsontext.loads(body) for body in self.offline_bodies()]
        return bodies if len(bodies) > 1 or self.target.plan.document["request"].get("per_message") else bodies[0]

    def _written(self, body: Any) -> bytes:
        if self.extra_body:
            body = with_extra_body(
                body, self.extra_body, self.target.plan.document["request"].get("joined_lists") or ()
            )
        return jsontext.dumps(body)

    def _fitted(self, drop_unsupported: bool) -> Settings:
        encoder, asked, dropped = self.target.plan.encoder, dict(self.config), dict[str, str]()
        while True:
            try:
                settings = Settings(encoder.defaults | asked, self.target.facts, encoder.judged)
                self.target.plan.preparation.fit(settings)
                if drop_unsupported:  # a template may refuse too
                    encoder.config_fields(self.target.scope() | settings.roots())
            except RefusedSettingError as refused:
                if not (drop_unsupported and refused.key in TUNING and refused.key in asked):
                    raise self._unsupported(refused) from None
                del asked[refused.key]
                dropped[refused.key] = f"is left out: {refused}"
            else:
                settings.changes |= dropped
                return settings

    def _unsupported(self, refused: RefusedSettingError) -> UnsupportedParameterError:
        advice = " (drop_unsupported=True leaves it out)" if refused.key in TUNING else ""
        reason = f"{self.target.model or 'it'} cannot take this `{refused.key}`: {refused}{advice}"
        return UnsupportedParameterError(self.target.plan.client_type, refused.key, reason)

    def _passed_through(self, messages: Sequence[Any]) -> bytes:
        plan, messages = self.target.plan, [with_items(message, as_json) for message in messages]
        if fault := jsontext.find_fault(self.config, depth=-1):
            raise UnsupportedParameterError(plan.client_type, str(fault[0][0] if fault[0] else "config"), fault[1])
        try:
            return self._written(plan.encoder.bare_body(self.scope | {"messages": messages}))
        except TypeError as error:
            raise InvalidMessageError(plan.client_type, f"a field is not JSON: {error}") from None


def _checked_extra_body(extra_body: Mapping[str, Any] | None, client_type: str) -> dict[str, Any]:
    if extra_body and (fault := jsontext.find_fault(dict(extra_body))):
        raise UnsupportedParameterError(
            client_type, "extra_body", f"extra_body{jsontext.pointer(fault[0])}: {fault[1]}"
        )
    return jsontext.loads(jsontext.dumps(dict(extra_body))) if extra_body else {}


def with_extra_body(body: Any, extra: Any, joined: Sequence[str], name: str = "") -> Any:
    """Maps merge at every depth, and so do the lists named in `joined`. Any other value replaces the body's."""
    if name in joined and isinstance(body, list) and isinstance(extra, list):
        return [each for each in body if each not in extra] + extra
    if isinstance(body, dict) and isinstance(extra, dict):
        return body | {key: with_extra_body(body.get(key), value, joined, key) for key, value in extra.items()}
    return extra
