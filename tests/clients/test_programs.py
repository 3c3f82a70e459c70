"""Real agent programs are the gateway's clients, in front of a scripted provider on another wire."""

import time

import pytest

from tests.clients.programs import Home
from tests.faults.provider import Provider, drop
from tests.gateway.providers import ANSWER, events_of, row, tool_turn
from tests.gateway.support import KEY, Gateway
from tests.support.builders import sse

NOTE = "The note says 4711"
SHELL = ("exec_command", {"cmd": "cat note.txt"})
SCRIPT = ("functions__exec", {"input": 'text((await tools.exec_command({cmd: "cat note.txt"})).output)'})
OPENCODE, PI = ("read", {"filePath": "note.txt"}), ("read", {"path": "note.txt"})

# The program with its arguments, the provider's wire, and the call that reads the note.
TURNS = {
    "codex": (["codex"], "ant-messages", SHELL),
    "codex on its own model's name": (["codex", "gpt-6.3-astra"], "google-genai", SCRIPT),
    "gemini": (["gemini"], "ant-messages", ("read_file", {"file_path": "note.txt"})),
    "opencode": (["opencode"], "google-genai", OPENCODE),
    "opencode on chat": (["opencode", "@ai-sdk/openai-compatible"], "ant-messages", OPENCODE),
    "opencode on responses": (["opencode", "@ai-sdk/openai"], "openai-chat", OPENCODE),
    "opencode on gemini": (["opencode", "@ai-sdk/google", "/v1beta"], "openai-responses", OPENCODE),
    "pi": (["pi"], "openai-responses", PI),
    "pi on chat": (["pi", "openai-completions", "/v1"], "google-genai", PI),
    "pi on responses": (["pi", "openai-responses", "/v1"], "ant-messages", PI),
    "pi on gemini": (["pi", "google-generative-ai", "/v1beta"], "ant-messages", PI),
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Gives what the program printed, and the provider's requests."""
    monkeypatch.setattr("mmsp.gateway.client.KEEP_ALIVE_SECONDS", 0.1)

    def run(program, wire, script):
        with Gateway() as gateway, Provider() as provider:
            provider.play(script)
            gateway.serve(row(wire, provider, "*"), api_keys=[KEY])
            home = Home(tmp_path, gateway.url)
            (home.work / "note.txt").write_text(NOTE)
            return getattr(home, program[0])(*program[1:]), provider.requests

    return run


@pytest.mark.parametrize("name", TURNS)
def test_a_signed_tool_turn(run, name):
    """The provider starts slowly, so the program also gets keep-alives."""
    program, wire, call = TURNS[name]

    def script(request):
        time.sleep(0.3)
        return tool_turn(wire, call)(request)

    done, requests = run(program, wire, script)
    assert (done.returncode, ANSWER in done.stdout) == (0, True), done.stdout + done.stderr
    assert NOTE.encode() in requests[-1].content, done.stdout + done.stderr


@pytest.mark.parametrize("program", ["codex", "gemini", "opencode", "pi"])
def test_a_cut_answer_is_a_failure(run, program):
    done, _ = run([program], "ant-messages", [sse(*events_of("ant-messages")[:-4]), drop])
    assert done.returncode != 0 and "ant-messages: " in done.stdout + done.stderr, done.stdout + done.stderr
