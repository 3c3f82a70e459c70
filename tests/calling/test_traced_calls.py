import json

import pytest

import mmsp
from tests.calling.support import CLAUDE, at, claude, claude_events
from tests.support.builders import sse, user
from tests.support.cli import mmsp_command


def turn(server, messages):
    messages.append(user("Go on."))
    messages.append(mmsp.stream(CLAUDE, messages, {"trace_id": "run"}, **at(server)).collect())


def read(path):
    assert mmsp.history.validate_file(path).problems == []
    return json.loads(path.read_text())


def test_a_trace_keeps_each_call_while_its_answer_is_in_the_history(server, tmp_path):
    server.reply(claude("A"), claude("B"), claude("B"), claude("C"))
    messages = []
    for _ in range(3):
        turn(server, messages)
    calls = read(tmp_path / "cache/run.json")["calls"]
    assert [call["message_index"] for call in calls] == [1, 3, 5]
    assert (calls[0]["model"], calls[0]["request_id"]) == ("claude-sonnet-4-6-20260217", "req_1")
    assert calls[0]["cost"] == pytest.approx(0.0045) and calls[0]["usage_metadata"]["prompt_tokens"] == 1000
    assert 0 < calls[0]["first_event_seconds"] <= calls[0]["total_seconds"]
    turn(server, messages[4:])
    assert read(tmp_path / "cache/run.json")["calls"][:-1] == [calls[2] | {"message_index": 1}]


def test_a_failed_call_is_written_beside_the_last_good_trace(server, tmp_path):
    server.reply(claude(), sse(*claude_events("Half")[:6]))
    turn(server, messages := [])
    good = (tmp_path / "cache/run.json").read_bytes()
    with pytest.raises(mmsp.IncompleteStreamError):
        turn(server, messages)
    failed = read(tmp_path / "cache/run.failed.json")
    assert (tmp_path / "cache/run.json").read_bytes() == good
    assert (len(failed["history"]), [call["message_index"] for call in failed["calls"]]) == (3, [1, 3])
    assert failed["error"]["type"] == "IncompleteStreamError" and failed["error"]["partial"][-1]["text"] == "Half"


@pytest.mark.parametrize("held", ["", "[]", '{"history": [], "calls": [1]}', '{"history": []}'])
def test_whatever_the_file_held_the_trace_is_written(server, tmp_path, held):
    server.reply(claude())
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/run.json").write_text(held)
    turn(server, [])
    assert len(read(tmp_path / "cache/run.json")["calls"]) == 1


def test_the_transcript_of_a_failed_call_says_why(server, tmp_path):
    server.reply(sse(*claude_events("Half an answer")[:-2]))
    with pytest.raises(mmsp.IncompleteStreamError):
        turn(server, [])
    shown = mmsp_command("show", str(tmp_path / "cache/run.failed.json")).out
    for transcript in (shown, (tmp_path / "cache/run.failed.txt").read_text()):
        assert "Half an answer\nIncompleteStreamError: anthropic-official: the answer is cut off" in transcript
