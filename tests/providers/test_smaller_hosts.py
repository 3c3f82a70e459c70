"""How Cloudflare, Ollama's hosted models, MiniMax on Chat, Xiaomi, Venice and Voyage differ from their wires."""

import pytest

import mmsp
from tests.providers.support import encode
from tests.support.builders import assistant, call, chat_chunk, image, result, sse, text, user
from tests.support.server import Reply

TOOL_TURN = [user("Hi"), assistant(call("c")), user(result("c"))]


def ask(server, model, messages="Hello", **config):
    return mmsp.stream(model, messages, config, base_url=server.url, api_key="k").collect()


def test_cloudflare_gets_a_string_unless_there_is_an_image():
    messages = [user("One", "Two"), *TOOL_TURN[1:], assistant("So"), user(image("https://example.com/a.png"))]
    *strings, parts = [entry["content"] for entry in encode("cloudflare", messages=messages)["messages"]]
    assert strings == ["One\nTwo", "", "18 °C", "So"]
    assert [part["type"] for part in parts] == ["image_url"]


@pytest.mark.parametrize("wrap", [lambda error: [error], lambda error: error], ids=["list", "one"])
def test_cloudflares_error_is_under_errors(server, wrap):
    server.reply(Reply({"errors": wrap({"message": "Bad input", "code": 5006}), "success": False}, 400))
    with pytest.raises(mmsp.UpstreamError) as raised:
        ask(server, "cloudflare:@cf/meta/llama-4-scout-17b-16e-instruct")
    assert raised.value.message == "Bad input"


def test_cloudflare_needs_an_account(monkeypatch):
    monkeypatch.delenv("CLOUDFLARE_ACCOUNT_ID", raising=False)
    with pytest.raises(mmsp.RoutingError, match="CLOUDFLARE_ACCOUNT_ID"):
        mmsp.stream("cloudflare:m", "Hello", api_key="k")


def test_ollamas_hosted_models_refuse_a_schema_that_they_would_ignore():
    with pytest.raises(mmsp.UnsupportedParameterError, match="do not follow"):
        encode("ollama-cloud", output_schema={"type": "object"})


@pytest.mark.parametrize(
    "fields", [["reasoning_details"], ["reasoning_content"], ["reasoning_details", "reasoning_content"]], ids="+".join
)
def test_minimax_thinks_apart_and_gets_its_thinking_back(server, fields):
    def block(piece):
        return {"type": "reasoning.text", "format": "MiniMax-response-v1", "text": piece}

    def chunk(piece):
        forms = {"reasoning_details": [block(piece)], "reasoning_content": piece}
        return chat_chunk(**{field: forms[field] for field in fields})

    server.reply(sse(chunk("Let me "), chunk("see"), chat_chunk("stop", content="Hi"), "[DONE]"))
    reply = ask(server, "minimax-chat:MiniMax-M2.7")
    assert server.requests[0].json["reasoning_split"] is True
    assert reply["content_items"][1:] == [text("Hi")]
    entry = encode("minimax-chat", "MiniMax-M2.7", [user("Hello"), reply, user("And?")])["messages"][1]
    assert {key: entry[key] for key in entry if "reasoning" in key} == {"reasoning_details": [block("Let me see")]}


@pytest.mark.parametrize(
    ("name", "model", "on"), [("minimax-chat", "MiniMax-M3", "adaptive"), ("xiaomi", "mimo-v2.5-pro", "enabled")]
)
def test_a_level_turns_thinking_on_or_off(name, model, on):
    bodies = [encode(name, model, thinking_level=level) for level in ("none", "high")]
    assert [body["thinking"]["type"] for body in bodies] == ["disabled", on]
    assert "reasoning_effort" not in bodies[1]


def test_xiaomi_gets_a_field_for_thinking_on_every_tool_turn():
    assert encode("xiaomi", "mimo-v2.5-pro", TOOL_TURN)["messages"][1]["reasoning_content"] == ""


def test_venice_adds_no_system_prompt_of_its_own():
    assert encode("venice")["venice_parameters"] == {"include_venice_system_prompt": False}


def test_voyage_is_told_the_input_type_and_keeps_to_its_limit(server):
    def embed(request):
        count = len(request.json["input"])
        return {"data": [{"embedding": [1.0], "index": n} for n in range(count)], "usage": {"total_tokens": count}}

    server.reply(embed)
    reply = ask(
        server,
        "voyage-embedding:voyage-4",
        [user("a")] * 129,
        embedding_config={"input_type": "query", "dimensions": 1},
    )
    assert (len(reply["content_items"]), reply["usage_metadata"]["prompt_tokens"]) == (129, 129)
    last = server.requests[1]
    assert last.path == "/embeddings"
    assert last.json == {"model": "voyage-4", "input": ["a"], "input_type": "query", "output_dimension": 1}


def test_voyages_key_stays_at_voyage(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-voyage")
    with pytest.raises(mmsp.ApiKeyRequiredError, match="VOYAGE_API_KEY"):
        mmsp.stream("voyage-embedding:voyage-4", "Hello")
