import json
import os
import pty
import select
import signal
import subprocess
import sys
import threading

import pytest

from mmsp import history
from tests.support.builders import assistant, chat_answer, thinking, user
from tests.support.cli import mmsp_command
from tests.support.server import Reply

SIGNED = {"reasoning_details": [{"type": "reasoning.text", "text": "Hm", "signature": "SEAL", "format": "f"}]}


@pytest.fixture
def chat(server, monkeypatch):
    server.reply(chat_answer(SIGNED, "Hel", "lo"))
    monkeypatch.setenv("LLAMACPP_BASE_URL", server.url)
    return lambda *arguments, **options: mmsp_command("chat", "-m", "llamacpp:m", *arguments, **options)


def test_one_answer_with_a_pipe(chat, server):
    assert chat("Read this", "--max-tokens", 5, stdin=b"piped") == (
        0,
        "Hello\n",
        "Hm\ntokens: 5 prompt, 3 response; finish: stop\n",
    )
    body = server.requests[0].json
    assert (body["messages"][0]["content"][0]["text"], body["max_completion_tokens"]) == ("Read this\n\npiped", 5)


def test_events(chat):
    events = list(map(json.loads, chat("Hi", "--events").out.splitlines()))
    assert [item["type"] for event in events for item in event["content_items"]][-3:] == [
        "text.delta",
        "text.delta",
        "text.done",
    ]
    assert events[-1]["event_type"] == "stop"


def test_a_cut_off_answer_says_so(chat, server):
    server.reply(chat_answer("Hel", finish="length"))
    assert "may be cut off" in chat("Hi").err
    server.reply(chat_answer("Hel").partition(b"\n\n")[0] + b"\n\n")
    assert chat("Hi")[:2] == (1, "Hel\n")


def test_with_no_key_it_names_the_variable():
    status, _, err = mmsp_command("chat", "-m", "claude-opus-5", "Hi")
    assert status == 1 and "set ANTHROPIC_API_KEY" in err


def test_history_resumes_and_a_trace_stays_a_trace(chat, server, tmp_path):
    path = tmp_path / "run.json"
    path.write_text(json.dumps({"history": [user("Hi"), assistant("Yes?")], "config": {"model": "old"}}))
    assert chat("--history", path, "Again").status == 0
    assert len(server.requests[0].json["messages"]) == 3 and len(history.load(path)) == 4
    assert json.loads(path.read_text())["config"] == {"model": "old"}


@pytest.mark.parametrize("name", ["chat.json", "chat.jsonl"])
def test_a_turn_that_another_chat_saved_meanwhile_stays(chat, server, tmp_path, name):
    def answer(_):
        history.save(tmp_path / name, [user("Theirs"), assistant("Yes?")])
        return chat_answer("Hello")

    server.reply(answer)
    status, _, err = chat("--history", tmp_path / name, "Ours")
    texts = [message["content_items"][0]["text"] for message in history.load(tmp_path / name)]
    assert (status, texts) == (0, ["Theirs", "Yes?", "Ours", "Hello"]) and "Another program" in err


def test_refused_signatures_are_dropped_from_the_request_but_not_the_file(chat, server, tmp_path):
    path = tmp_path / "chat.jsonl"
    history.save(path, [user("Hi"), assistant(thinking("Hm", signature="SEAL", format="f"), "Yes?")])
    server.reply(Reply({"error": {"message": "Invalid `signature` in `thinking` block"}}, 400), chat_answer("Hello"))
    assert chat("--history", path, "Again").status == 0
    assert [b"SEAL" in request.content for request in server.requests] == [True, False]
    assert "SEAL" in path.read_text()


def test_a_conversation_on_a_terminal(chat, server):
    arrived, released = threading.Event(), threading.Event()
    server.reply(
        chat_answer(SIGNED, "One\x1b[2J"), lambda _: (arrived.set(), released.wait(30), "")[2], chat_answer("Two")
    )
    keyboard, terminal = pty.openpty()
    # A background job ignores Ctrl-C, and the child would inherit that.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(
        [sys.executable, "-m", "mmsp", "chat", "-m", "llamacpp:m"], stdin=terminal, stdout=terminal, stderr=terminal
    )
    signal.signal(signal.SIGINT, handler)
    shown = bytearray()

    def wait_for_prompt(after):
        while not (after in shown and shown.rpartition(after)[2].endswith(b"> ")):
            assert select.select([keyboard], [], [], 30)[0], shown
            shown.extend(os.read(keyboard, 4096))

    try:
        for after, typed in [(b"Ctrl-D", b"first\n"), (b"finish: stop", b"slow\n")]:
            wait_for_prompt(after)
            os.write(keyboard, typed)
        assert arrived.wait(30)
        process.send_signal(signal.SIGINT)
        for after, typed in [
            (b"Stopped", b"/modle other\n"),
            (b"not a command", b"/model llamacp:other\n"),
            (b"did you mean", b"/model other\n"),
            (b"Now talking", b"second\n"),
            (b"Two", b"\4"),
        ]:
            wait_for_prompt(after)
            os.write(keyboard, typed)
        assert process.wait(30) == 0
    finally:
        released.set()
        process.kill()
        process.wait()
        os.close(keyboard)
        os.close(terminal)
    last = server.requests[-1]
    assert (last.json["model"], len(last.json["messages"]), b"SEAL" in last.content) == ("other", 3, True)
    assert b"One\\x1b[2J" in shown and b"Traceback" not in shown
