"""Marked signatures and the traces' added fields go to the reference package and come back."""

import json
import subprocess
from pathlib import Path

import pytest

import mmsp
from tests.calling.support import CLAUDE, GEMINI, OVERLOADED, at, claude, claude_events, gemini
from tests.calling.test_signatures import signatures_in
from tests.support.builders import user
from tests.support.peers import PEERS_PYTHON
from tests.support.server import Reply

TRACED = {"trace_id": "ours"}


def as_the_sdk_needs_it(events):
    """The vendor's SDK, which the reference uses, goes by the names of the events."""
    events.insert(5, {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}})
    body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Reply(body, headers={"content-type": "text/event-stream"})


@pytest.mark.peers
def test_the_reference_continues_and_shows_our_traces(server, tmp_path):
    messages = []
    for model, answer in [(CLAUDE, claude()), (GEMINI, gemini())]:
        server.reply(answer)
        messages.append(user("Go on."))
        messages.append(mmsp.stream(model, messages, TRACED, **at(server)).collect())
    server.reply(OVERLOADED)
    with pytest.raises(mmsp.OverloadedError):
        mmsp.stream(CLAUDE, [*messages, user("And?")], TRACED, **at(server)).collect()

    server.reply(as_the_sdk_needs_it(claude_events(signature="their-sig")))
    program = [PEERS_PYTHON, "-I", Path(__file__).with_name("reference_reader.py")]
    done = subprocess.run(
        [*program, server.url, tmp_path / "cache/ours.json", CLAUDE, "anthropic-official"], capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    assert json.loads(done.stdout) == {"ours.json": 200, "ours.failed.json": 200, "theirs.json": 200}
    assert "claude-sig" in signatures_in(server.requests[-1].json) and b"-native" not in server.requests[-1].content

    back = mmsp.history.load(tmp_path / "cache/theirs.json")
    assert back[:4] == messages
    server.reply(claude())
    mmsp.stream(CLAUDE, [*back, user("Go on.")], TRACED, **at(server)).collect()
    assert signatures_in(server.requests[-1].json) == ["claude-sig", "their-sig"]
