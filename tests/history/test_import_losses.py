"""A value counts as kept for what the templates did with it, and not because its text occurs in the result."""

import pytest

from mmsp.history import convert

SAID = "this is 150 true things"
USER = {"role": "user", "content": SAID}


def lost(body, source):
    return [problem.pointer for problem in convert(body, source=source).lost]


def answer(**fields):
    return [{"role": "assistant", "content": SAID, **fields}]


def answered(name):
    calls = [{"functionCall": {"id": each, "name": f"get_{each}"}} for each in ("weather", "time")]
    response = {"id": "weather", "name": name, "response": {"result": name}}
    return [{"role": "model", "parts": calls}, {"parts": [{"functionResponse": response}]}]


@pytest.mark.parametrize(
    ("source", "body", "pointers"),
    [
        ("openai-chat", answer(reasoning_content=SAID, reasoning="hi"), ["/0/reasoning"]),
        ("openai-chat", answer(reasoning_content="hi", reasoning="HI"), ["/0/reasoning"]),
        ("openai-chat", answer(reasoning_content="Hm", reasoning="assistant"), ["/0/reasoning"]),
        ("openai-chat", answer(reasoning_content="Hm", reasoning=True), ["/0/reasoning"]),
        ("openai-chat", answer(reasoning_details=[{"type": "reasoning.encrypted", "data": "e", "text": "hi"}]),
            ["/0/reasoning_details/0/text"]),
        ("openai-chat", answer(reasoning={"text": "hi"}), ["/0/reasoning/text"]),
        ("openai-chat", answer(name="assistant"), ["/0/name"]),
        ("openai-chat", answer(reasoning_content="Hm", reasoning=SAID), ["/0/reasoning"]),
        ("openai-chat", {"messages": [USER], "temperature": 1, "top_k": 1}, ["/top_k"]),
        ("openai-chat", {"messages": [USER], "temperature": 0.5, "seed": 0.5}, ["/seed"]),
        ("openai-chat", {"messages": [USER], "max_completion_tokens": 150, "max_tokens": 15}, ["/max_tokens"]),
        ("openai-responses", [{"role": "assistant", "phase": "hi", "content": [{"type": "refusal", "refusal": SAID}]}],
            ["/0/phase"]),
        ("openai-responses", {"input": "Hi", "instructions": "Use web_search.",
            "tools": [{"type": "web_search"}, {"type": "function", "name": "f"}]}, ["/tools/0"]),
        ("ant-messages", {"messages": [USER], "system": "Wait 2h.", "cache_control": {"ttl": "2h"}},
            ["/cache_control/ttl"]),
        ("ant-messages", {"messages": [USER], "system": [{"text": SAID}, 150]}, ["/system/1"]),
        ("google-genai", [{"role": "model", "parts": [{"text": SAID, "thought": "hi"}]}], ["/0/parts/0/thought"]),
        ("google-genai", answered("weath"), ["/1/parts/0/functionResponse/name"]),
        ("google-genai", answered("get_time"), ["/1/parts/0/functionResponse/name"]),
    ],
)  # fmt: skip
def test_a_dropped_value_is_reported_although_its_text_is_in_the_result(source, body, pointers):
    assert lost(body, source) == pointers


@pytest.mark.parametrize(
    ("source", "body"),
    [
        ("openai-chat", answer(reasoning_content="Hm", reasoning="Hm")),
        ("openai-chat", answer(reasoning="ab", reasoning_details=[{"type": "reasoning.text", "text": "ab"}])),
        ("openai-chat", {"messages": [USER], "reasoning_effort": "low", "reasoning": {"effort": "low"}}),
        ("openai-responses", [{"type": "reasoning", "summary": [{"text": "Hm"}], "content": [{"text": "Hm"}]}]),
        ("openai-chat", answer(tool_calls=[{"id": "c", "function": {"name": "f", "arguments": "{ }"}}])),
        ("openai-chat", {"messages": [USER], "max_completion_tokens": 150, "max_tokens": 150}),
        ("openai-responses", [{"type": "reasoning", "summary": [{"type": "summary_text", "text": ""}]}]),
        ("ant-messages", {"messages": [USER], "cache_control": {"type": "ephemeral"}, "speed": "fast"}),
        ("google-genai", [{"role": "model", "parts": [{"text": "Hm", "thought": True}]}]),
        ("google-genai", {"contents": "Hi", "generation_config": {"thinking_config": {"thinking_level": "low"}}}),
        ("google-genai", answered("get_weather")),
    ],
)  # fmt: skip
def test_a_value_that_is_converted_repeated_or_decides_is_no_loss(source, body):
    assert lost(body, source) == []
