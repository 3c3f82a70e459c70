"""Requests as people write them for the vendors' own libraries."""

import pytest

import mmsp
from mmsp.history import changes_for, convert
from tests.support.builders import WEATHER, assistant, call, image, inline, result, text, thinking, user
from tests.wires.support import PNG

OSLO = {"city": "Oslo"}
QUESTION, RESULT = user("Where?", image(PNG)), user(result("c1"))
CONFIG = {"system_prompt": "Be brief.", "tools": [WEATHER], "max_tokens": 50}


def imported(body, source):
    data, lost = convert(body, source=source)
    messages, config = (data, {}) if isinstance(data, list) else (data["history"], data["config"])
    return messages, config, [problem.pointer for problem in lost]


def test_chat_completions():
    calls = [{"id": "c1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}]
    parts = [{"type": "text", "text": "Where?"}, {"type": "image_url", "image_url": {"url": PNG, "detail": "low"}}]
    body = {
        "max_tokens": 50,
        "logit_bias": {"7": 1},
        "tools": [{"type": "function", "function": WEATHER}],
        "messages": [
            {"role": "developer", "content": [{"type": "text", "text": "Be brief."}]},
            {"role": "user", "content": parts},
            {"role": "assistant", "content": None, "refusal": None, "reasoning_content": "Hm", "tool_calls": calls},
            {"role": "tool", "tool_call_id": "c1", "content": "18 °C"},
        ],
    }
    answer = assistant(thinking("Hm", reasoning_field="reasoning_content"), call("c1", arguments=OSLO))
    lost = ["/logit_bias", "/messages/1/content/1/image_url/detail"]
    assert imported(body, "openai-chat") == ([QUESTION, answer, RESULT], CONFIG, lost)


def test_responses():
    body = {
        "instructions": "Be brief.",
        "max_output_tokens": 50,
        "tools": [{"type": "function", **WEATHER}, {"type": "web_search"}],
        "input": [
            {
                "role": "user",
                "content": [{"type": "input_text", "text": "Where?"}, {"type": "input_image", "image_url": PNG}],
            },
            {
                "type": "reasoning",
                "id": "rs_1",
                "summary": [{"type": "summary_text", "text": "Hm"}],
                "encrypted_content": "e",
            },
            {"type": "web_search_call", "id": "ws_1", "status": "completed"},
            {"type": "function_call", "call_id": "c1", "name": "weather", "arguments": '{"city": "Oslo"}'},
            {"type": "function_call_output", "call_id": "c1", "output": "18 °C"},
        ],
    }
    answer = assistant(thinking("Hm", channel="summary", encrypted_content="e"), call("c1", arguments=OSLO))
    assert imported(body, "openai-responses") == ([QUESTION, answer, RESULT], CONFIG, ["/input/2", "/tools/1"])
    assert imported({"input": "Hi"}, "openai-responses") == ([user("Hi")], {}, [])


def test_messages():
    picture = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "cG5n"}}
    blocks = [
        {"type": "thinking", "thinking": "Hm", "signature": "s"},
        {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}},
        {"type": "tool_use", "id": "c1", "name": "weather", "input": OSLO},
    ]
    failure = {"type": "tool_result", "tool_use_id": "c1", "content": "18 °C", "is_error": True}
    body = {
        "system": [{"type": "text", "text": "Be brief."}],
        "max_tokens": 50,
        "tools": [{"name": "weather", "description": WEATHER["description"], "input_schema": WEATHER["parameters"]}],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "Where?"}, picture]},
            {"role": "assistant", "content": blocks},
            {"role": "user", "content": [failure]},
        ],
    }
    answer = assistant(thinking("Hm", signature="s"), call("c1", arguments=OSLO))
    failed = user(result("c1", is_error=True))
    assert imported(body, "ant-messages") == ([QUESTION, answer, failed], CONFIG, ["/messages/1/content/1"])


def test_generate_content_as_its_python_library_dumps_it():
    schema = {"type": "OBJECT", "properties": {"city": {"type": "STRING"}}, "required": ["city"]}
    signed = {"function_call": {"id": "c1", "name": "weather", "args": OSLO}, "thought_signature": b"sig"}
    body = {
        "system_instruction": {"parts": [{"text": "Be brief."}]},
        "generation_config": {"max_output_tokens": 50, "top_k": 3},
        "tools": [{"function_declarations": [WEATHER | {"parameters": schema}]}],
        "contents": [
            {"parts": [{"text": "Where?"}, {"inline_data": {"mime_type": "image/png", "data": b"png"}}]},
            {"role": "model", "parts": [signed]},
            {"role": "user", "parts": [{"function_response": {"name": "weather", "response": {"result": "18 °C"}}}]},
        ],
    }
    marked = call("c1", arguments=OSLO, signature="c2ln", format="gemini-native")
    messages = [user("Where?", inline("cG5n", "image/png")), assistant(marked)]
    assert imported(body, "google-genai") == ([*messages, RESULT], CONFIG, ["/generation_config/top_k"])


@pytest.mark.parametrize("source", ["openai-chat", "openai-responses", "ant-messages"])
def test_a_bare_list_with_string_content(source):
    entries = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}, {"role": "narrator"}]
    assert imported(entries, source) == ([user("Hi"), assistant("Hello")], {}, ["/2"])


def test_a_mapping_that_cannot_import_names_those_that_can():
    with pytest.raises(mmsp.UnsupportedOperationError, match="ant-messages"):
        convert([], source="cohere")


def test_an_item_is_left_out_even_if_another_has_the_same_words():
    history = [user("Hm"), assistant(thinking("Hm"), text("Hm", signature="s")), user("Hm")]
    changes = [change.pointer for change in changes_for("claude-opus-5", history)]
    assert changes == ["/1/content_items/0", "/1/content_items/1/fidelity/signature"]


def test_fields_and_images_that_are_not_sent_are_listed():
    blind = mmsp.load_mapping({"extends": "ant-messages", "define": {"image": None}})
    history = [assistant(call("c")), user(result("c", image=[PNG], images=[PNG])) | {"name": "Ann"}]
    changes = [change.pointer for change in changes_for("m", history, client_type=blind)]
    assert changes == ["/1/name", "/1/content_items/0/image", "/1/content_items/0/images/0"]
    assert changes_for("claude-opus-5", "Hi") == []


def test_a_wrong_source_and_a_missing_model_are_said():
    entries = [{"role": "user", "content": "Hi"}, {"role": "tool", "tool_call_id": "c", "content": "18"}]
    assert "`openai-chat`" in convert(entries, source="ant-messages").lost[-1].message
    assert "no `model`" in convert([user("Hi")], target="openai-chat").lost[-1].message
