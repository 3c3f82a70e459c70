"""Ask a mapping one question through the public API, so that a release and today's code can be compared.

`scripts/freeze_release.py` asks a release, and `tests/test_released.py` asks again.
"""

import contextlib
import json
import re
from pathlib import Path

import httpx

import mmsp
import mmsp.history

ARCHIVE = Path(__file__).parents[1] / "fixtures" / "released-3650ec9.tar.xz"


def outcome(mapping, model, probe):
    """What the mapping makes of a probe, as JSON with the id and the time masked, or the class of the error."""
    try:
        value = _KINDS[probe["kind"]](mapping, model, probe)
    except mmsp.MMSPError as error:
        return type(error).__name__
    text = json.dumps(value, sort_keys=True, default=repr)
    return re.sub(r'"created_at": \d+', '"created_at": 0', text).replace(model, "MODEL")


def _request(mapping, model, probe):
    return mapping.encode(model, probe["messages"], probe["config"])


def _address(mapping, model, probe):
    sent = []

    def refuse(request):
        sent.extend([str(request.url), [name for name in request.headers if request.headers[name].endswith("a-key")]])
        return httpx.Response(400)

    where = {"client_type": mapping, "api_key": "a-key", "base_url": "https://host.invalid/v1"}
    with httpx.Client(transport=httpx.MockTransport(refuse)) as client, contextlib.suppress(mmsp.UpstreamError):
        mmsp.stream(model, "Hi", http_client=client, **where).collect()
    return sent


def _answer(mapping, model, probe):
    *deltas, stop = mapping.decode(model, probe["body"].encode("latin-1"))
    items = [item for event in deltas for item in event["content_items"] if item["type"].endswith(".done")]
    for item in items:
        if item.get("tool_call_id", "") not in probe["body"]:  # it was made up, and is new each time
            del item["tool_call_id"]
    return items, stop["usage_metadata"], stop["finish_reason"]


def _import(mapping, model, probe):
    return mmsp.history.convert(probe["body"], source=mapping).data


_KINDS = {"request": _request, "address": _address, "answer": _answer, "import": _import}
