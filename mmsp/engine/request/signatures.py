"""Move signatures from thinking to the items on which a provider expects them."""

from typing import Any

from mmsp.protocol.inputs import Message


def with_signatures_moved(message: Message, rules: dict[str, Any]) -> Message:
    """An assistant message, with its signatures where `prepare.signatures` wants them."""
    items = message["content_items"]
    if len(items) == 1 and items[0]["type"].removesuffix(".done") != rules.get("first_needs_one"):
        return message
    kinds = [item["type"].removesuffix(".done") for item in items]
    before = [item["fidelity"].get("signature") if "fidelity" in item else None for item in items]
    signatures = before.copy()
    signed_thinking = [position for position, kind in enumerate(kinds) if signatures[position] and kind == "thinking"]

    if (needy := rules.get("first_needs_one")) in kinds and not signatures[first := kinds.index(needy)]:
        signatures[first] = rules.get("otherwise")
        if earlier := [position for position in signed_thinking if position < first]:
            signatures[first], signatures[earlier[-1]] = signatures[earlier[-1]], None
            signed_thinking.remove(earlier[-1])
    takers = (position for position, kind in enumerate(kinds) if kind in rules.get("pass_on_to", ()))
    for giver in signed_thinking:
        for taker in takers:  # each search goes on where the one before it stopped
            if taker > giver and not signatures[taker] and items[taker].get("text") != "":
                signatures[taker], signatures[giver] = signatures[giver], None
                break

    if signatures == before:
        return message
    moved = [
        item | {"fidelity": item.get("fidelity", {}) | {"signature": new}}
        for item, new in zip(items, signatures, strict=True)
    ]
    return message | {"content_items": moved}
