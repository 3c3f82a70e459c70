"""Turn a client's request into the messages and config to send on."""

from functools import lru_cache
from typing import Any, NamedTuple

from mmsp.engine.compiled.plan import Plan
from mmsp.engine.importing.importer import Bookmark, Importer
from mmsp.engine.language.operations import truthy
from mmsp.engine.request.resuming import Encoding
from mmsp.engine.serving.envelopes import split
from mmsp.engine.serving.faults import RequestError
from mmsp.engine.serving.restoring import restored
from mmsp.engine.serving.served import Served
from mmsp.engine.serving.tuning import Tuning
from mmsp.protocol.arriving import OPAQUE
from mmsp.protocol.configs import checked_config
from mmsp.protocol.forms import Item, with_items
from mmsp.protocol.inputs import Config, Message, checked_messages


class Question(NamedTuple):
    """What a client asks. `left_out` names what will not be sent, and never quotes it."""

    messages: list[Message]
    config: Config
    left_out: list[str]
    is_effort_alone: bool = False
    """Whether the thinking level must not turn thinking on."""
    is_native: bool = False
    """Whether the client speaks the protocol itself, in which a broken call is an error."""
    encoding: Encoding | None = None
    """That of the conversation's last turn, if it is remembered."""
    needed_tool: str | None = None
    """The provider's tool that the client has forced, so that it cannot be left out."""


class Bookmarks(NamedTuple):
    """Where the two halves of a translation leave off for the conversation's next turn."""

    reading: Bookmark
    encoding: Encoding


def read_question(plan: Plan, body: dict[str, Any], bookmarks: Bookmarks | None = None) -> Question:
    """`plan` is that of the client's wire."""
    if plan.preparation.passthrough or not plan.importer or not plan.served:
        return _as_given(body, plan.client_type)
    bookmark, encoding = bookmarks or (None, None)
    messages, config, _, lost = plan.importer.read_to_send(body, bookmark)
    left_out = _tuning(plan.served, plan.importer).dropped(body, lost)
    if "tools" in config:  # a wire may declare a tool again, later in the conversation
        config["tools"] = [*{tool["name"]: tool for tool in config["tools"]}.values()]
    if plan.served.forwarding and (signer := plan.served.forwarding.signer):
        messages = _marked(messages, signer)
    is_effort_alone = truthy(plan.served.effort_alone({"body": body}))
    needed = plan.served.needed_tool({"body": body}) if "provider_tools" in config else None
    messages = restored(messages, left_out)
    return Question(messages, config, left_out, is_effort_alone, encoding=encoding, needed_tool=needed)


def _marked(messages: list[Message], signer: str) -> list[Message]:
    """A signature that is in no envelope came in a forwarded answer, so it is that of the wire's own vendor."""

    def with_mark(item: Item) -> Item:
        fidelity = item.get("fidelity") or {}
        is_bare = any(split(fidelity.get(name))[0] for name in OPAQUE)
        return item | {"fidelity": {"format": signer} | fidelity} if is_bare else item

    signed = {at for at, each in enumerate(messages) for item in each["content_items"] if "fidelity" in item}
    return [with_items(each, with_mark) if at in signed else each for at, each in enumerate(messages)]


@lru_cache(maxsize=32)
def _tuning(served: Served, importer: Importer) -> Tuning:
    return Tuning(served.tuning, [*importer.fields, *served.meaning], importer.snake_case)


def _as_given(body: dict[str, Any], wire: str) -> Question:
    if not isinstance(body.get("messages"), list):
        raise RequestError("invalid_request", "`messages` must be a list")
    config = checked_config(body.get("config"), wire)
    left_out = ["/config/trace_id"] if config.pop("trace_id", None) else []  # it names a file on the server
    return Question(checked_messages(body["messages"], wire), config, left_out, is_native=True)
