"""Whatever goes in is validated, and a failure names the place and the cause."""

import copy
import subprocess
import sys

import pytest

import mmsp
from tests.support.builders import WEATHER, assistant, call, inline, result, text, thinking, user

encode = mmsp.load_mapping("ant-messages").encode
CIRCLE = {}
CIRCLE["self"] = CIRCLE


@pytest.mark.parametrize(
    ("message", "says"),
    [
        ("Hi", "a message is an object"),
        ({"role": "user", "content": "Hi"}, "vendor's own format"),
        ({"role": "system", "content_items": [text("x")]}, "/role: .*system_prompt"),
        (user(), "/content_items: .*repair"),
        (user({"type": "text.delta", "text": "x"}), "/content_items/0/type: .*belongs in a stream"),
        (user("x", text(b"x")), "/content_items/1/text: bytes is not JSON"),
        (user(thinking("x")), "/content_items/0: the user cannot write"),
        (user(inline("not base64", "image/png")), "/content_items/0/data: .*base64"),
        (assistant(call("c", arguments={"a": [float("nan")]})), "/content_items/0/arguments/a/0: nan"),
        (assistant(call("c", arguments={"a": b"x"})), "/content_items/0/arguments/a: bytes"),
        (assistant(call("c", arguments={"a": {1: 2}})), "/content_items/0/arguments/a: the key 1"),
        (assistant(call("c", arguments=CIRCLE)), "limit of 128"),
        (assistant(thinking("x", signature="s")), "only thinking.*repair"),
        (user(result("c")), "`c` answers no open call.*repair"),
    ],
)
def test_a_bad_message(message, says):
    with pytest.raises(mmsp.InvalidMessageError, match=f"message 1: .*{says}") as raised:
        encode("m", [user("Hi"), message])
    assert raised.value.message_index == 1


@pytest.mark.parametrize(
    ("config", "parameter", "says"),
    [
        ({"max_token": 5}, "max_token", "did you mean `max_tokens`"),
        ({"logit_bias": None}, "logit_bias", "in `extra_body`"),
        ({"model": "m"}, "model", "first argument"),
        ({"tools": [{"type": "function", "function": WEATHER}]}, "tools", "no `function` around it"),
        ({"max_tokens": "5"}, "max_tokens", "must be an integer"),
        ({"temperature": float("inf")}, "temperature", "not a JSON number"),
        ({"thinking_level": "extreme"}, "thinking_level", '"xhigh"'),
        ({"tools": [{"description": "a"}]}, "tools", "/tools/0/name"),
        ({"tool_choice": "required"}, "tool_choice", "no tools"),
        ({"tools": [WEATHER], "tool_choice": ["wether"]}, "tool_choice", "`wether`"),
        ({"output_schema": {"type": "thing"}}, "output_schema", "not a JSON Schema"),
        ({"output_schema": {"$ref": "http://127.0.0.1:9/schema"}}, "output_schema", "must point inside"),
    ],
)
def test_a_bad_config(config, parameter, says):
    with pytest.raises(mmsp.UnsupportedParameterError, match=says) as raised:
        encode("m", "Hi", config)
    assert raised.value.parameter == parameter


@pytest.mark.parametrize("name", ["model", "timeout", "max_retries", "base_url", "api_key", "signal", "http_client"])
def test_an_argument_of_the_wrong_type_is_named_at_once(name):
    with pytest.raises(TypeError, match=f"{name} must be .*, not tuple"):
        mmsp.stream(**{"model": "llamacpp:m", "messages": "Hi", name: (3, 30)})


@pytest.mark.parametrize("messages", ["", []])
def test_nothing_to_send(messages):
    with pytest.raises(mmsp.InvalidMessageError, match="nothing to send"):
        encode("m", messages)


def test_what_says_nothing_counts_as_absent():
    silent = {"max_tokens": None, "system_prompt": "", "tools": [], "fast_mode": False, "tool_choice": "auto"}
    assert encode("m", "Hi", silent) == encode("m", "Hi")


def test_other_spellings_of_the_same_call():
    plain = [user(inline("AAE=", "image/png")), assistant(thinking("t", signature="AAE="), "a")]
    other = [user(inline(b"\0\1", "image/png") | {"note": 1}), assistant(thinking("t", signature=b"\0\1", mine=1), "a")]
    before = copy.deepcopy(other)
    assert encode("m", tuple(other), {"thinking_level": mmsp.ThinkingLevel.LOW}) == encode(
        "m", plain, {"thinking_level": "low"}
    )
    assert all(isinstance(message.pop("created_at"), int) for message in other)
    assert other == before


def test_half_a_surrogate_pair_is_not_sent():
    assert encode("m", "a\ud83d")["messages"][0]["content"][0]["text"] == "a\ufffd"


def test_old_item_types_warn_once_a_process():
    program = """
import mmsp
for _ in range(2):
    old = [{"role": "user", "content_items": [{"type": "text", "text": "Hi"}]}]
    print(mmsp.load_mapping("ollama").encode("m", old)["messages"][0]["content"], old[0]["content_items"][0]["type"])
"""
    done = subprocess.run([sys.executable, "-W", "always", "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr.count("FutureWarning")) == ("Hi text\n" * 2, 1)
