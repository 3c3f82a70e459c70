import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

import mmsp
from mmsp.protocol.grammar import breaches
from mmsp.testing import fake
from tests.calling.support import CLAUDE, GPT
from tests.support.builders import assistant, call, inline, thinking, user

REPLY = assistant(thinking("Let me see. ", signature="s"), "One moment.", call("c", arguments={"city": "Oslo"}))


@pytest.mark.parametrize("model", [CLAUDE, GPT, "bedrock:us.amazon.nova-pro-v1:0", "azure-openai:prod", "my-model"])
def test_any_model_gets_the_script_as_a_valid_stream(model):
    picture = assistant(inline(b"png", "image/png"))
    with fake(["The tide is low.", REPLY, picture, mmsp.OverloadedError, KeyError("own")]) as asked:
        assert list(mmsp.stream(model, "Tide?", {"max_tokens": 9}).text_deltas()) == ["The", " tide", " is", " low."]
        stream = mmsp.stream(model, "And?")
        assert not list(breaches(list(stream), has_stopped=True))
        assert (stream.message["content_items"], stream.message["finish_reason"]) == (
            REPLY["content_items"],
            "tool_call",
        )
        assert asyncio.run(mmsp.stream(model, "Draw").acollect())["content_items"] == picture["content_items"]
        for error in (mmsp.OverloadedError, KeyError):
            with pytest.raises(error):
                mmsp.stream(model, "Again").collect()
        with pytest.raises(AssertionError, match="no answer left for call 6"):
            mmsp.stream(model, "More")
    first = asked[0]
    assert (first.model, first.messages[0]["content_items"]) == (model, user("Tide?")["content_items"])
    assert first.config == {"max_tokens": 9}


def test_it_ends_with_its_block_and_reaches_other_threads():
    with fake(["Outer"]), ThreadPoolExecutor() as pool:
        with fake(["Inner"]):
            made_inside = mmsp.stream(CLAUDE, "Hi")
        assert pool.submit(lambda: list(mmsp.stream(CLAUDE, "Hi").text_deltas())).result() == ["Outer"]
    assert list(made_inside.text_deltas()) == ["Inner"]
    with pytest.raises(mmsp.ApiKeyRequiredError):
        mmsp.stream(CLAUDE, "Hi")


def test_a_client_is_faked_wherever_it_was_made():
    early = mmsp.AutoLLMClient(CLAUDE, api_key="k")
    with fake(["A", "B"]) as asked:
        for client in (early, mmsp.AutoLLMClient(CLAUDE)):
            list(client.streaming_response_stateful(user("Hi")))
            assert len(client.get_history()) == 2
    assert len(asked) == 2


def test_fallbacks_types_costs_and_cut_answers_work_as_they_do_for_real():
    @dataclass
    class Tide:
        metres: float

    with fake([mmsp.RateLimitError, '{"metres": 1.5}', assistant("{") | {"finish_reason": "length"}]) as asked:
        stream = mmsp.stream(CLAUDE, "Tide?", {"output_schema": Tide}, fallbacks=[GPT])
        assert stream.collect() and stream.output == Tide(1.5) and stream.cost > 0
        assert mmsp.stream(CLAUDE, "Tide?").collect()["finish_reason"] == "length"
    assert [each.model for each in asked] == [CLAUDE, GPT, CLAUDE]


def test_embeddings_and_counts_need_no_network():
    with fake([assistant(*({"type": "embedding.done", "embedding": [n, 0.5]} for n in (1, 2)))]):
        assert mmsp.embed("text-embedding-3-small", ["a", "b"]) == [[1, 0.5], [2, 0.5]]
        assert mmsp.count_tokens(CLAUDE, "word " * 100) > 50


def test_what_the_model_would_refuse_is_still_refused():
    with fake(["A"]), pytest.raises(mmsp.UnsupportedParameterError):
        mmsp.stream("o3", "Hi", {"temperature": 0})


def test_text_is_no_answer_for_an_embedding_model():
    with fake(["A"]), pytest.raises(AssertionError, match=r"`embedding\.done` items"):
        mmsp.embed("text-embedding-3-small", ["a"])


@pytest.mark.parametrize("model", ["bedrock:us.anthropic.claude-sonnet-4-6", "azure-openai:gpt-5.5"])
def test_a_cloud_needs_no_address_to_show_its_request(model):
    with fake(["Not JSON"]), pytest.raises(mmsp.OutputSchemaError) as raised:
        stream = mmsp.stream(model, "Which city?", {"output_schema": {"type": "object", "properties": {"city": {}}}})
        stream.collect()
        print(stream.output)
    assert b"Which city?" in raised.value.request.content


@pytest.mark.parametrize(
    ("script", "error"), [("Low.", TypeError), ([TimeoutError], TypeError), ([user("Hi")], mmsp.InvalidMessageError)]
)
def test_a_wrong_script_is_refused(script, error):
    with pytest.raises(error), fake(script):
        pass
