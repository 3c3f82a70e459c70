"""Answers and errors in the forms that users have reported from real hosts."""

import json

import httpx
import pytest

import mmsp
from tests.support.builders import chat_answer, chat_chunk, sse
from tests.wires.streams import fragment, response, responses_answer
from tests.wires.support import decode, finish, items, usage

TAGGED = "<think>\nIs 1 < 2?\n</think>\n\nYes. <think> stays."


def words(events):
    done = [item for event in events for item in event["content_items"] if item["type"].endswith(".done")]
    return [(item["type"].removesuffix(".done"), item.get("text") or item["thinking"]) for item in done]


@pytest.mark.parametrize("size", range(1, 12))
def test_think_tags_are_read_wherever_they_are_cut(size):
    body = chat_answer(*(TAGGED[at : at + size] for at in range(0, len(TAGGED), size)))
    assert words(decode("huggingface", body)) == [("thinking", "Is 1 < 2?"), ("text", "Yes. <think> stays.")]


@pytest.mark.parametrize(
    ("host", "model", "thinks"),
    [
        ("groq", "qwen/qwen3-32b", True),
        ("perplexity", "sonar-reasoning-pro", True),
        ("compatible-chat", "MiniMax-M2.5", True),
        ("together", "deepseek-ai/DeepSeek-R1", True),
        ("openai-chat", "gpt-5.5", False),
    ],
)
def test_think_tags_count_on_the_hosts_and_models_that_write_them(host, model, thinks):
    assert (words(decode(host, chat_answer(TAGGED), model)) != [("text", TAGGED)]) == thinks


def test_a_call_ends_tagged_thinking():
    done = items("groq", chat_answer("<think>Hm", fragment(0, "a", "f", "{}")))
    assert [item["type"] for item in done] == ["thinking.done", "tool_call.done"]


@pytest.mark.parametrize("host", ["openai-chat", "mistral", "compatible-chat"])
def test_content_as_a_list_of_parts(host):
    parts = [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "a"}]},
        {"type": "thinking", "thinking": [{"type": "text", "text": "b"}]},
        {"type": "thinking", "thinking": "c"},
        {"type": "reference"},
        {"type": "text", "text": "d"},
    ]
    assert words(decode(host, chat_answer({"content": parts}, "e"))) == [("thinking", "abc"), ("text", "de")]


def test_pictures_in_a_delta():
    picture = {"image_url": {"url": "data:image/png;base64,cG5n"}}
    done = items("openrouter", chat_answer({"images": [picture, picture]}))
    assert done == [{"type": "inline_data.done", "mime_type": "image/png", "data": b"png"}] * 2


@pytest.mark.parametrize("cached", ["cached_tokens", "prompt_cache_hit_tokens"])
@pytest.mark.parametrize("in_choice", [False, True])
def test_usage_under_other_names(cached, in_choice):
    last = chat_chunk("stop", content="Hi")
    (last["choices"][0] if in_choice else last)["usage"] = {"prompt_tokens": 9, "completion_tokens": 1, cached: 6}
    assert usage("openai-chat", sse(last, "[DONE]")) == (6, 3, None, 1)


def test_ollamas_cached_count_is_part_of_its_prompt_count():
    last = {"message": {"content": "Hi"}, "done": True, "done_reason": "stop", "prompt_eval_count": 9}
    assert usage("ollama", json.dumps(last | {"prompt_eval_cached_count": 6}).encode()) == (6, 3, None, None)


@pytest.mark.parametrize(("word", "reason"), [("eos", "stop"), ("model_context_window_exceeded", "length")])
def test_further_finish_reasons(word, reason):
    assert finish("openai-chat", chat_answer("Hi", finish=word)) == reason


@pytest.mark.parametrize("streams", [True, False])
def test_the_parts_of_a_summary_are_paragraphs(streams):
    deltas = [response("reasoning_summary_text.delta", summary_index=at, delta=text) for at, text in enumerate("ab")]
    done = response("output_item.done", item={"type": "reasoning", "summary": [{"text": "a"}, {"text": "b"}]})
    opens = response("output_item.added", item={"type": "reasoning"})
    body = responses_answer(opens, *deltas * streams, done, response("output_text.delta", 1, delta="c"))
    assert words(decode("openai-official", body)) == [("thinking", "a\n\nb"), ("text", "c")]


def test_the_arguments_null_are_none_and_the_next_call_follows():
    done = items("groq", chat_answer(fragment(0, "a", "f", "null"), fragment(1, "b", "g", '{"x":null}')))
    assert [item["arguments"] for item in done] == [{}, {"x": None}]


def refusal(status, error, headers=None, host="openai-chat"):
    """The error, and how many requests were made."""
    requests = []

    def refuse(request):
        requests.append(request)
        return httpx.Response(status, json={"error": error}, headers={"retry-after": "0"} | (headers or {}))

    with httpx.Client(transport=httpx.MockTransport(refuse)) as client, pytest.raises(mmsp.UpstreamError) as raised:
        mmsp.stream("any", "Hi", client_type=host, api_key="a-long-key", http_client=client, max_retries=1).collect()
    return raised.value, len(requests)


@pytest.mark.parametrize(
    "message",
    [
        "Range of input length should be [1, 30720]",
        "Prompt exceeds max length",
        "tokens in request more than max tokens allowed",
        "Input length 131393 exceeds the maximum allowed input length of 131040 tokens.",
        "`inputs` tokens + `max_new_tokens` must be <= 4096",
        "Current length is 9000 while limit is 8192",
    ],
)
def test_an_overflow_in_other_words(message):
    assert type(refusal(400, {"message": message})[0]) is mmsp.ContextLengthError
    passed_on = {"message": "Provider returned error", "metadata": {"raw": message}}
    assert type(refusal(400, passed_on, host="openrouter")[0]) is mmsp.ContextLengthError


def test_a_missing_deployment_is_a_missing_model():
    assert type(refusal(404, {"code": "DeploymentNotFound", "message": "?"})[0]) is mmsp.ModelNotFoundError


@pytest.mark.parametrize(
    ("status", "error", "headers", "retried"),
    [
        (429, {"code": "insufficient_quota"}, {}, False),
        (429, {"code": "1113", "message": "Please recharge."}, {}, False),
        (429, {"type": "exceeded_current_quota_error"}, {}, False),
        (
            413,
            {"code": "rate_limit_exceeded", "message": "Request too large for model `x` on tokens per minute"},
            {},
            False,
        ),
        (429, {"message": "You exceeded your current quota, please check your plan and billing details."}, {}, True),
        (429, {"message": "Rate limit reached on tokens per min (TPM): Limit 30000, Used 1113"}, {}, True),
        (500, {}, {"x-should-retry": "false"}, False),
        (400, {}, {"x-should-retry": "true"}, True),
    ],
)
def test_only_what_may_succeed_is_retried(status, error, headers, retried):
    raised, requests = refusal(status, error, headers)
    assert (raised.retryable, requests) == (retried, 1 + retried)


def test_an_empty_balance_inside_a_stream_is_not_retryable():
    with pytest.raises(mmsp.ProviderStreamError) as raised:
        decode("openai-chat", sse({"error": {"code": 429, "message": "Insufficient credits"}}))
    assert not raised.value.retryable


def test_the_wait_in_milliseconds_wins():
    assert refusal(400, {}, {"retry-after-ms": "1500", "retry-after": "2"})[0].retry_after == 1.5
