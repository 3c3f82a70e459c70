"""The vendors' SDKs and the reference package, through `mmsp serve`, on each of the live model's three wires."""

import os

import pytest

from tests.gateway.support import KEY, process, through_the_sdks

LIVE_URL = os.environ.get("MMSP_LIVE_URL", "").rstrip("/")
REFERENCE = os.environ.get("MMSP_REFERENCE_PYTHON", "")
pytestmark = pytest.mark.skipif(not (LIVE_URL and REFERENCE), reason="needs MMSP_LIVE_URL and MMSP_REFERENCE_PYTHON")


def test_each_finishes_a_tool_round_trip(tmp_path):
    rows = {
        f"smol-{wire}": {"model_id": "smollm2", "client_type": wire, "base_url": LIVE_URL + path, "api_key": "none"}
        for wire, path in {"openai-chat": "/v1", "openai-responses": "/v1", "ant-messages": ""}.items()
    }
    models = [{"server_model_id": name} | row for name, row in rows.items()]
    config = {"api_keys": [KEY], "models": models, "config": {"temperature": 0, "max_tokens": 48}}
    with process(tmp_path, config) as gateway:
        trips = through_the_sdks(REFERENCE, gateway.url, rows)
    seen = {name: [tool, arguments, "23" in answer] for name, (tool, arguments, answer) in trips.items()}
    assert seen == {name: ["weather", {"city": "Paris"}, True] for name in trips}, trips
