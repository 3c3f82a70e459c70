"""`--like` and `--drop-unsupported`, and where `/model` goes."""

import json

import pytest

from mmsp.cli import build_parser
from mmsp.cli.chat import _Conversation
from mmsp.cli.terminal import Terminal
from tests.support.builders import chat_answer, user
from tests.support.cli import mmsp_command
from tests.support.owls import owls  # noqa: F401


@pytest.fixture
def host(server, monkeypatch):
    server.reply(chat_answer("Hi"))
    for provider in ("OPENAI", "GROQ"):
        monkeypatch.setenv(f"{provider}_BASE_URL", server.url)
    for provider in ("OPENAI", "GROQ", "ANTHROPIC", "MISTRAL"):
        monkeypatch.setenv(f"{provider}_API_KEY", "k")
    return server


def converse(monkeypatch, flags, *lines):
    typed = iter([*lines, "/exit"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
    _Conversation(build_parser().parse_args(["chat", *flags.split()]), Terminal()).converse()


def test_chat_names_the_flag_that_drops_a_setting_and_then_drops_it(host):
    command = ["chat", "Hi", "-m", "openai:prod", "--like", "owl-fixed", "--temperature", "0"]
    status, _, err = mmsp_command(*command)
    assert status == 1 and "--drop-unsupported leaves it out" in err
    assert mmsp_command(*command, "--drop-unsupported").status == 0
    assert [(each.json["model"], "temperature" in each.json) for each in host.requests] == [("prod", False)]


def test_a_change_of_model_forgets_like_and_keeps_dropping(host, monkeypatch):
    flags = "-m openai:prod --like owl-fixed --drop-unsupported --temperature 0"
    converse(monkeypatch, flags, "/model", "Hi", "/model wren", "Hi", "/model groq:owl-fixed", "Hi")
    assert [request.json.get("temperature") for request in host.requests] == [None, 0, None]


@pytest.mark.parametrize(
    ("first", "provider"),
    [("ollama:wren", "ollama"), ("gpt-5.5", "openai-official"), ("claude-sonnet-5", "mistral")],
    ids=["a host of open models", "a gateway", "another maker"],
)
def test_a_makers_id_stays_with_a_host_that_may_serve_it(host, monkeypatch, capsys, first, provider):
    converse(monkeypatch, f"-m {first}", "/model mistral-nemo")
    assert f"Now talking to mistral-nemo on {provider}." in capsys.readouterr().err


def test_validate_fits_a_history_to_the_model():
    trace = json.dumps({"history": [user("Hi")], "config": {"temperature": 0}}).encode()
    command = ["validate", "-", "--for", "openai:prod", "--like"]
    assert mmsp_command(*command, "owl-fixed", stdin=trace).status == 1
    status, out, _ = mmsp_command(*command, "owl-fixed", "--drop-unsupported", stdin=trace)
    assert status == 0 and "`temperature` is left out" in out
    assert mmsp_command(*command, "wren", stdin=trace).status == 2


def test_convert_fits_the_request_and_lists_what_it_drops():
    trace = json.dumps({"history": [user("Hi")], "config": {"temperature": 0}}).encode()
    command = ["convert", "-", "--to", "openai-chat", "-m", "prod", "--like", "owl-fixed"]
    assert mmsp_command(*command, stdin=trace).status == 1
    status, out, err = mmsp_command(*command, "--drop-unsupported", stdin=trace)
    assert status == 0 and "`temperature` is left out" in err
    assert json.loads(out)["model"] == "prod" and "temperature" not in json.loads(out)
