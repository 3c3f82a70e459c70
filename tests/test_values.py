"""Enums and subclasses of the built-in types give what the plain values give."""

import json
from enum import Enum

import pytest

import mmsp
from mmsp import history
from tests.support.builders import assistant, call, chat_answer, result, thinking, user
from tests.support.cli import mmsp_command


class Markup(str):
    """As the template libraries' class, it changes whatever is joined to it."""

    def __add__(self, other):
        return Markup("escaped")

    __radd__ = __add__

    def __str__(self):
        return "not its characters"


SUBCLASSES = {str: Markup, int: type("Count", (int,), {}), float: type("Ratio", (float,), {})}
DISGUISES = {
    "subclass": lambda value: SUBCLASSES[type(value)](value),
    "enum": lambda value: Enum("Choice", {"MEMBER": value}).MEMBER,
    "mixed enum": lambda value: Enum("Choice", {"MEMBER": value}, type=type(value)).MEMBER,
}
USAGE = {"cached_tokens": None, "prompt_tokens": 3, "thoughts_tokens": None, "response_tokens": 2}
MESSAGES = [
    user("Hi", "<b> \ud83d") | {"created_at": 1},
    assistant(thinking("Hm", signature="s"), call("c", arguments={"n": 1, "x": [0.5, "a"]}))
    | {"created_at": 2, "usage_metadata": USAGE, "finish_reason": "tool_call"},
    user(result("c")) | {"created_at": 3},
]
PARAMETERS = {"type": "object", "properties": {"n": {"type": "integer", "enum": [1, 2]}}, "required": ["n"]}
CONFIG = {
    "system_prompt": "Be brief",
    "temperature": 0.5,
    "max_tokens": 9,
    "tools": [{"name": "weather", "description": "d", "parameters": PARAMETERS}],
}


@pytest.fixture(params=DISGUISES.values(), ids=DISGUISES)
def disguised(request):
    def each(value):
        if isinstance(value, dict):
            return {key: each(member) for key, member in value.items()}
        if isinstance(value, list):
            return [each(member) for member in value]
        return request.param(value) if type(value) in SUBCLASSES else value

    return each


@pytest.mark.parametrize("wire", ["openai-chat", "openai-responses", "ant-messages", "bedrock-converse", "ollama"])
def test_the_request_is_the_same(wire, disguised):
    encode = mmsp.load_mapping(wire).encode
    assert encode("m", disguised(MESSAGES), disguised(CONFIG)) == encode("m", MESSAGES, CONFIG)
    assert encode("m", disguised("Hi")) == encode("m", "Hi")


def test_keys_may_be_disguised_too(disguised):
    def encoded(key):
        messages = [user("Hi"), assistant(call("c", arguments={key: 1})), user(result("c"))]
        return mmsp.load_mapping("openai-chat").encode("m", messages, {"output_schema": {"properties": {key: {}}}})

    assert encoded(disguised("n")) == encoded("n")


def test_so_may_the_keys_of_a_config(disguised):
    encode = mmsp.load_mapping("openai-chat").encode
    config = {disguised("max_tokens"): 9, disguised("temperature"): None}
    assert encode(disguised("m"), "Hi", config) == encode("m", "Hi", {"max_tokens": 9})


def test_so_may_headers_and_an_imported_request(disguised, server):
    server.reply(chat_answer("Hello"))
    mmsp.stream("llamacpp:m", "Hi", base_url=server.url, default_headers=disguised({"x-team": "a"})).collect()
    assert server.requests[0].headers["x-team"] == "a"
    request = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
    assert history.convert(disguised(request), source="openai-chat") == history.convert(request, source="openai-chat")


def test_a_history_is_the_same(disguised, tmp_path):
    messages = disguised(MESSAGES)
    history.save(tmp_path / "a.json", messages)
    assert history.validate(messages) == history.validate({"history": messages, "config": disguised(CONFIG)}) == []
    for same in (history.load(tmp_path / "a.json"), history.to_json(messages), history.repair(messages).messages):
        assert repr(same) == repr(MESSAGES)
    assert history.without_signatures(messages) == history.without_signatures(MESSAGES)


def test_a_trace_is_the_same(disguised, server, tmp_path):
    server.reply(chat_answer("Hello"))
    mmsp.stream("llamacpp:m", disguised(MESSAGES), disguised(CONFIG | {"trace_id": "t"}), base_url=server.url).collect()
    trace = json.loads((tmp_path / "cache/t.json").read_bytes())
    assert trace["history"][:3] == MESSAGES and trace["config"].items() >= CONFIG.items()


def test_what_is_wrong_in_disguise_is_refused_by_its_field(disguised):
    encode = mmsp.load_mapping("openai-chat").encode
    with pytest.raises(mmsp.UnsupportedParameterError, match="config/temperature: inf"):
        encode("m", "Hi", disguised({"temperature": float("inf")}))
    with pytest.raises(mmsp.InvalidMessageError, match=r"/role: .*system_prompt"):
        encode("m", disguised([user("Hi") | {"role": "system"}]))


def test_half_a_pair_does_not_crash_a_refusal():
    encode, half = mmsp.load_mapping("openai-chat").encode, "cut \ud83d"
    for config in ({half: 1}, {"max_tokens": half}, {"thinking_level": half}, {"system_prompt": half, "x": 1}):
        with pytest.raises(mmsp.UnsupportedParameterError):
            encode("m", "Hi", config)
    with pytest.raises(mmsp.InvalidMessageError, match="/role"):
        encode("m", [user(half) | {"role": half}])


def test_half_a_pair_in_one_file_does_not_stop_the_others(tmp_path):
    half = "cut \ud83d"
    faulty = [user("Hi") | {half: 1}, user("Hi") | {"role": half}, user("Hi") | {"content_items": half}, half]
    for number, value in enumerate([*faulty, user(half)]):
        (tmp_path / f"{number}.json").write_text(json.dumps(value))
    rows = mmsp_command("validate", "--json", tmp_path).out.splitlines()
    assert [json.loads(row)["status"] for row in rows] == ["invalid"] * 4 + ["valid"]
    assert "4 invalid, 1 valid" in mmsp_command("validate", tmp_path).err
