"""Say what of a call is not sent as it was given. No sentence quotes the conversation."""

from collections.abc import Iterator
from typing import Any

from mmsp.engine.compiled.outgoing import Outgoing
from mmsp.protocol import jsontext

# A template of these keys that gives nothing has not done what was asked; of others, it may have.
_MUST_BE_HEARD = ("thinking_level", "thinking_summary", "seed", "session_id")


def changes(outgoing: Outgoing) -> Iterator[str]:
    """A sentence for each setting that is changed, and one if signatures are left out."""
    target, messages = outgoing.target, outgoing.messages
    if not target.plan.preparation.passthrough:
        yield from setting_changes(outgoing)
        if target.plan.signing.sorted_out(messages, target.facts, outgoing.withheld.signatures) is not messages:
            yield "signatures that this model cannot check are left out"


def setting_changes(outgoing: Outgoing) -> Iterator[str]:
    """A sentence for each of the caller's settings that is left out or changed."""
    encoder, facts, settings = outgoing.target.plan.encoder, outgoing.target.facts, outgoing.settings
    written = encoder.config_fields(outgoing.scope)
    for key, value in outgoing.config.items():
        is_so_already = value is False or (value == "none" and facts.get("thinks_by_default") is False)
        is_unheard = key in _MUST_BE_HEARD and key not in written
        is_unheard = is_unheard and not is_so_already and not encoder.reads.includes("config", key)
        if change := settings.changes.get(key):
            yield f"the config's `{key}` {change}"
        elif key in settings.config and key != "trace_id" and (is_unheard or not encoder.uses(key)):
            yield f"the config's `{key}` has no effect here"
        elif key in ("temperature", "top_p") and key in written and not _holds(written[key], value):
            yield f"the config's `{key}` is changed to fit the provider: {jsontext.dumps(written[key]).decode()}"


def _holds(fields: Any, value: float) -> bool:
    """Whether the value is among these body fields, at any depth."""
    return any(_holds(each, value) for each in fields.values()) if isinstance(fields, dict) else fields == value
