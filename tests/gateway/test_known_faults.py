"""The twelve faults that users report most against gateways that translate between wires."""

import json
import socket
import threading

import pytest

import mmsp
from mmsp.gateway import client as client_module
from tests.faults.provider import drop, eventually, head, hold, refusal
from tests.gateway.providers import ANSWER, SIGNATURE, THOUGHT, events_of, row, tool_turn
from tests.gateway.support import WIRES, frames, request
from tests.support.builders import WEATHER, chat_answer, chat_chunk, result, sse, user

CLAUDE, GEMINI, GPT, CHAT = "ant-messages", "google-genai", "openai-responses", "openai-chat"
CALL = ("weather", {"city": "Paris"})
STREAMED = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])


def after_one_call(gateway, wire, model):
    history = [user("Weather?")]
    history.append(mmsp.stream(model, history, {"tools": [WEATHER]}, **gateway.options(wire)).collect())
    return [*history, user(*(result(i["tool_call_id"]) for i in history[1]["content_items"] if "name" in i))]


@pytest.mark.parametrize("wire", WIRES)
def test_1_signatures_and_redacted_blocks_go_back_where_they_came(gateway, provider, wire):
    events = events_of(CLAUDE, CALL)
    redacted = {
        "type": "content_block_start",
        "index": 9,
        "content_block": {"type": "redacted_thinking", "data": "x=="},
    }
    provider.play([sse(events[0], redacted, {"type": "content_block_stop", "index": 9}, *events[1:])])
    gateway.serve(row(CLAUDE, provider, "m"))
    mmsp.stream("m", after_one_call(gateway, wire, "m"), {"tools": [WEATHER]}, **gateway.options(wire)).collect()
    assert provider.requests[1].json["messages"][1]["content"] == [
        {"type": "redacted_thinking", "data": "x=="},
        {"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE},
        {"type": "tool_use", "id": "call_made_upstream", "name": "weather", "input": {"city": "Paris"}},
    ]


@pytest.mark.parametrize("wire", WIRES)
def test_2_one_vendors_signature_never_reaches_another(gateway, provider, other, logged, wire):
    provider.play(tool_turn(CLAUDE))
    other.play([sse(*events_of(GEMINI))])
    gateway.serve(row(CLAUDE, provider, "one"), row(GEMINI, other, "two"))
    history = after_one_call(gateway, wire, "one")
    history.append(mmsp.stream("two", history, {"tools": [WEATHER]}, **gateway.options(wire)).collect())
    assert SIGNATURE.encode() not in other.requests[0].content and b"bW1zcD" not in other.requests[0].content
    assert "signatures that this model cannot check are left out" in logged(model="two")["left_out"]
    mmsp.stream("one", [*history, user("More")], {"tools": [WEATHER]}, **gateway.options(wire)).collect()
    assert provider.requests[1].content.count(SIGNATURE.encode()) == 1  # its own, and not the second model's


def interleaved():
    def piece(index, **function):
        return {
            "tool_calls": [{"index": index, "id": f"c{index}" if "name" in function else None, "function": function}]
        }

    calls = piece(0, name="a", arguments='{"x"'), piece(1, name="b", arguments="{}"), piece(0, arguments=":1}")
    return chat_answer(
        {"reasoning_content": "Hm"}, "One", {"reasoning_content": "Oh"}, "Two", *calls, finish="tool_calls"
    )


def test_3_each_block_is_opened_filled_and_closed_under_a_fresh_index(gateway, provider):
    provider.play([interleaved()])
    gateway.serve(row(CHAT, provider, "m"))
    takes = {
        "thinking": {"thinking_delta", "signature_delta"},
        "text": {"text_delta"},
        "tool_use": {"input_json_delta"},
    }
    opened, current = [], None
    for event in frames(gateway.post(CLAUDE))[1:-2]:
        if event["type"] == "content_block_start":
            assert current is None and event["index"] == len(opened)
            opened.append(current := event["content_block"]["type"])
            continue
        assert current and event["index"] == len(opened) - 1
        if event["type"] == "content_block_stop":
            current = None
        else:
            assert event["delta"]["type"] in takes[current]
    assert (opened, current) == (["thinking", "text", "thinking", "text", "tool_use", "tool_use"], None)


def test_3_responses_has_item_events_numbered_and_a_full_final_output(gateway, provider):
    provider.play([interleaved()])
    gateway.serve(row(CHAT, provider, "m"))
    events = frames(gateway.post(GPT))
    added, done = ([e["item"] for e in events if e["type"] == f"response.output_item.{w}"] for w in ("added", "done"))
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    assert [item["id"] for item in added] == [item["id"] for item in done] and len({i["id"] for i in done}) == 6
    assert events[-1]["response"]["output"] == done
    assert all(event["item_id"] == done[event["output_index"]]["id"] for event in events if "item_id" in event)


ENDINGS = ('"finish_reason":"', "[DONE]", "message_stop", "content_block_stop", "response.completed", "finishReason")
BAD_CALL = chat_answer({"tool_calls": [{"index": 0, "id": "c", "function": {"name": "a", "arguments": "{"}}]})
BREAKS = {
    "cut": [],
    "lost": [drop],
    "error": [sse({"error": {"message": "Overloaded", "type": "overloaded_error"}})],
    "bad arguments": [BAD_CALL.removesuffix(sse("[DONE]"))],  # so the fault is found only after the text has gone out
}


@pytest.mark.parametrize("how", BREAKS)
@pytest.mark.parametrize("wire", [*WIRES, "mmsp"])
def test_4_a_failed_or_cut_stream_never_ends_as_a_success(gateway, provider, wire, how):
    provider.play([sse(chat_chunk(content="The first half")), *BREAKS[how]])
    gateway.serve(row(CHAT, provider, "m"))
    with pytest.raises(mmsp.ProviderStreamError):
        mmsp.stream("m", "Hi", **gateway.options(wire)).collect()
    streamed = gateway.post(wire)
    endings = [
        word for word in ENDINGS if word in streamed.text and (word != "content_block_stop" or how != "bad arguments")
    ]
    assert streamed.status_code == 200 and "The first half" in streamed.text and '"error"' in streamed.text
    assert endings == [] or (wire == "mmsp" and '"event_type":"stop"' not in streamed.text)
    if wire != "mmsp":
        whole = gateway.post(wire, stream=False)
        assert whole.status_code in (502, 503, 529) and "The first half" not in whole.text


@pytest.mark.parametrize("wire", [*WIRES, "mmsp"])
def test_4_an_answer_that_arrives_whole_and_broken_is_refused_with_a_status(gateway, provider, wire):
    provider.play([sse(chat_chunk(content="The first half")) + BAD_CALL])
    gateway.serve(row(CHAT, provider, "m"))
    response = gateway.post(wire)
    assert response.status_code == 502 and "The first half" not in response.text


@pytest.mark.parametrize("wire", [*WIRES, "mmsp"])
def test_4_the_200_waits_for_the_providers_first_event(gateway, provider, wire):
    provider.play([sse({"error": {"message": "Rate limit reached", "code": "rate_limit_exceeded"}})])
    gateway.serve(row(CHAT, provider, "m"))
    assert gateway.post(wire).status_code == 429


@pytest.mark.parametrize(
    ("wire", "stopped", "filtered"),
    [
        (CHAT, "length", "content_filter"),
        (GPT, "max_output_tokens", "content_filter"),
        (CLAUDE, "max_tokens", "refusal"),
        (GEMINI, "MAX_TOKENS", "OTHER"),
    ],
)
@STREAMED
def test_4_an_answer_that_was_stopped_says_so(gateway, provider, wire, stream, stopped, filtered):
    only_thinking = chat_answer({"reasoning_content": "Hm"}, finish="length")
    provider.play([chat_answer("A", finish="length")], [only_thinking], [chat_answer("A", finish="content_filter")])
    gateway.serve(row(CHAT, provider, "m"))
    assert [f'"{word}"' in gateway.post(wire, stream=stream).text for word in (stopped, stopped, filtered)] == [
        True
    ] * 3


def test_5_cache_counts_are_converted(gateway, provider):
    provider.play([sse(*events_of(CLAUDE))])  # 10 new tokens, 20 written to the cache and 100 read from it
    gateway.serve(row(CLAUDE, provider, "m"))
    chat, gpt, claude, gemini = (gateway.post(wire, stream=False).json() for wire in WIRES)
    details = {"cached_tokens": 100, "cache_write_tokens": 20}
    assert (chat["usage"]["prompt_tokens"], chat["usage"]["prompt_tokens_details"]) == (130, details)
    assert (gpt["usage"]["input_tokens"], gpt["usage"]["input_tokens_details"]) == (130, details)
    assert [claude["usage"][f"{name}input_tokens"] for name in ("", "cache_creation_", "cache_read_")] == [10, 20, 100]
    assert [gemini["usageMetadata"][f"{name}TokenCount"] for name in ("prompt", "cachedContent", "total")] == [
        130,
        100,
        137,
    ]
    assert frames(gateway.post(CLAUDE))[-2]["usage"] == claude["usage"]
    assert frames(gateway.post(CHAT, stream_options={"include_usage": True}))[-1]["usage"] == chat["usage"]
    assert all(chunk["choices"] for chunk in frames(gateway.post(CHAT)))


@pytest.mark.parametrize(("wire", "key"), [(CHAT, "messages"), (GPT, "input"), (CLAUDE, "messages")])
@pytest.mark.parametrize("role", ["system", "narrator"])
def test_6_a_new_field_or_role_is_accepted_and_a_late_system_text_keeps_its_place(
    gateway, provider, logged, wire, key, role
):
    provider.play([chat_answer("Fine")])
    gateway.serve(row(CHAT, provider, "m"))
    roles = ["system", "user", "assistant", role, "user"]
    said = [{"role": each, "content": f"text {number}", "mood": "calm"} for number, each in enumerate(roles)]
    assert gateway.post(wire, **{key: said, "invented": {"next": "year"}}).status_code == 200
    sent = provider.requests[0].json
    assert [entry["role"] for entry in sent["messages"]] == ["system", "user", "assistant", "user", "user"]
    assert sent["messages"][3]["content"][0]["text"] == "text 3" and b"calm" not in provider.requests[0].content
    assert "invented" not in sent and {f"/{key}/*/mood", "/invented"} <= set(logged(wire=wire)["left_out"])


PATCH = {"type": "custom", "name": "patch", "format": {"type": "grammar", "syntax": "lark", "definition": "start: X"}}
GOALS = {"type": "namespace", "name": "goals", "tools": [{"type": "function", "name": "get"}, PATCH]}
SEARCH = {"type": "tool_search", "execution": "client", "description": "Find tools", "parameters": {"type": "object"}}


@pytest.mark.parametrize(
    ("name", "arguments", "item"),
    [
        ("patch", {"input": "*** A"}, {"type": "custom_tool_call", "name": "patch", "input": "*** A"}),
        ("goals__get", {}, {"type": "function_call", "name": "get", "namespace": "goals", "arguments": "{}"}),
        (
            "goals__patch",
            {"input": "B"},
            {"type": "custom_tool_call", "name": "patch", "namespace": "goals", "input": "B"},
        ),
        ("tool_search", {"q": "x"}, {"type": "tool_search_call", "execution": "client", "arguments": {"q": "x"}}),
    ],
)
def test_7_codexs_kinds_of_tool_can_be_called_and_answered(gateway, provider, logged, name, arguments, item):
    provider.play(tool_turn(CLAUDE, (name, arguments)))
    gateway.serve(row(CLAUDE, provider, "m"))
    said = [{"type": "additional_tools", "role": "developer", "tools": [GOALS]}, {"role": "user", "content": "Go"}]
    tools = [PATCH, SEARCH, {"type": "web_search"}]
    output = frames(gateway.post(GPT, input=said, tools=tools))[-1]["response"]["output"]
    assert {key: value for key, value in output[-1].items() if key not in ("id", "status", "call_id")} == item
    offered = provider.requests[0].json["tools"]
    assert [tool["name"] for tool in offered] == ["patch", "tool_search", "goals__get", "goals__patch"]
    assert "start: X" in offered[0]["input_schema"]["properties"]["input"]["description"]
    assert any(place.startswith("/tools/*") for place in logged(wire=GPT)["left_out"])

    found = {"type": "tool_search_output", "tools": [{"type": "function", "name": "found"}, PATCH]}
    answer = (
        found
        if name == "tool_search"
        else {"type": f"{item['type']}_output", "output": [{"type": "input_text", "text": "ok"}]}
    )
    said += [*output, answer | {"call_id": output[-1]["call_id"]}]
    assert ANSWER in gateway.post(GPT, stream=False, input=said, tools=tools).text
    sent = provider.requests[1].json
    assert (sent["messages"][1]["content"][-1]["name"], sent["messages"][1]["content"][-1]["input"]) == (
        name,
        arguments,
    )
    assert [tool["name"] for tool in sent["tools"]][4:] == (["found"] if name == "tool_search" else [])


def test_7_a_clash_of_names_is_refused(gateway, provider):
    gateway.serve(row(CLAUDE, provider, "m"))
    refused = gateway.post(GPT, tools=[GOALS, {"type": "function", "name": "goals__get"}])
    assert refused.status_code == 400 and "same name" in refused.json()["error"]["message"]


@pytest.mark.parametrize("field", ["parameters", "parametersJsonSchema"])
def test_8_a_schema_is_fitted_to_the_target(gateway, provider, field):
    provider.play([chat_answer("{}")])
    gateway.serve(row(CHAT, provider, "m"))
    upper = {"type": "OBJECT", "properties": {"city": {"type": "STRING"}}, "required": ["city"]}
    output = {"responseMimeType": "application/json", "responseJsonSchema": upper}
    gateway.post(GEMINI, tools=[{"functionDeclarations": [{"name": "a", field: upper}]}], generationConfig=output)
    sent = provider.requests[0].json
    assert sent["tools"][0]["function"]["parameters"] == WEATHER["parameters"]
    assert sent["response_format"]["json_schema"]["schema"]["properties"] == WEATHER["parameters"]["properties"]


def test_8_a_turn_with_a_call_ends_as_one_though_the_provider_says_stop(gateway, provider):
    provider.play([sse(*events_of(GEMINI, CALL))])
    gateway.serve(row(GEMINI, provider, "m"))
    assert gateway.post(CHAT, stream=False).json()["choices"][0]["finish_reason"] == "tool_calls"
    assert gateway.post(CLAUDE, stream=False).json()["stop_reason"] == "tool_use"


@pytest.mark.parametrize(
    ("wire", "overflow"),
    [
        (CHAT, "context_length_exceeded"),
        (GPT, "context_length_exceeded"),
        (CLAUDE, "prompt is too long"),
        (GEMINI, "input token count exceeds"),
        ("mmsp", "ContextLengthError"),
    ],
)
def test_9_an_error_keeps_its_status_its_wait_and_its_meaning(gateway, provider, wire, overflow):
    gateway.serve(row(CHAT, provider, "m"))
    provider.play(refusal(400, {"error": {"message": "Too many input tokens."}}))
    refused = gateway.post(wire)
    assert (refused.status_code, refused.headers["x-should-retry"]) == (400, "false") and overflow in refused.text
    provider.play(refusal(429, {"error": {"message": "Slow down"}}, retry_after=7))
    with pytest.raises(mmsp.RateLimitError, match="Slow down") as raised:
        mmsp.stream("m", "Hi", **gateway.options(wire)).collect()
    assert (raised.value.status, raised.value.retry_after, len(provider.requests)) == (429, 7, 2)
    provider.play(refusal(503, {"error": {"message": "Busy"}}))
    assert gateway.post(wire).status_code == (529 if wire == CLAUDE else 503)


def test_10_the_prefix_is_stable_and_cache_marks_and_keys_are_passed_on(gateway, provider, other):
    provider.play([sse(*events_of(CLAUDE))])
    other.play([sse(*events_of(GPT))])
    official = row(CLAUDE, provider, "m") | {"client_type": "anthropic-official"}
    gateway.serve(official, row(CLAUDE, provider), row(GPT, other))
    for version in "12":
        system = [
            {"type": "text", "text": f"x-anthropic-billing-header: cc_version={version}"},
            {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral", "ttl": "1h"}},
        ]
        gateway.post(CLAUDE, system=system)
    assert provider.requests[0].content == provider.requests[1].content
    assert provider.requests[0].json["system"] == system[1:]
    gateway.post(CLAUDE, CLAUDE, system=system)  # this mapping has only the usual lifetime
    assert provider.requests[2].json["system"][0]["cache_control"] == {"type": "ephemeral"}
    gateway.post(CHAT, GPT, prompt_cache_key="session-1")
    assert other.requests[0].json["prompt_cache_key"] == "session-1"


def test_10_calls_without_ids_get_the_same_ones_each_time(gateway, provider):
    provider.play([chat_answer("Fine")])
    gateway.serve(row(CHAT, provider, "m"))
    turn = [
        {"role": "model", "parts": [{"functionCall": {"name": "a", "args": {"n": n}}} for n in (1, 2)]},
        {
            "role": "user",
            "parts": [{"functionResponse": {"name": "a", "response": {"result": f"r{n}"}}} for n in (1, 2)],
        },
    ]
    for turns in (1, 2):
        gateway.post(GEMINI, contents=[{"parts": [{"text": "Go"}]}, *turn * turns])
    first, second = (each.json["messages"] for each in provider.requests)
    assert second[: len(first)] == first
    made = [call["id"] for entry in second for call in entry.get("tool_calls", ())]
    assert len(set(made)) == 4 and made == [entry["tool_call_id"] for entry in second if entry["role"] == "tool"]


@pytest.mark.parametrize(
    ("wire", "sign"),
    [
        (CHAT, '"delta":{}'),
        (GPT, "event: response.in_progress"),
        (CLAUDE, "event: ping"),
        (GEMINI, '[{"text":""}]'),
        ("mmsp", ": keep-alive"),
    ],
)
def test_11_silence_is_broken_by_the_wires_own_event(gateway, provider, monkeypatch, wire, sign):
    monkeypatch.setattr(client_module, "KEEP_ALIVE_SECONDS", 0.01)
    pauses = [threading.Event(), threading.Event()]
    provider.play([head(), pauses[0], sse(chat_chunk(content="One ")), pauses[1], chat_answer("two")])
    gateway.serve(row(CHAT, provider, "m"))
    path, body = request(wire)
    received = ""
    with gateway.http.stream("POST", path, json=body) as response:
        for piece in response.iter_text():
            received += piece
            for pause, since in zip(pauses, (received, received.partition("One ")[2]), strict=True):
                if since.count(sign) >= 3:
                    pause.set()
    items = [
        item for event in mmsp.load_mapping(wire).decode("m", received.encode()) for item in event["content_items"]
    ]
    assert all(pause.is_set() for pause in pauses) and items[-1] == {"type": "text.done", "text": "One two"}


@pytest.mark.parametrize("script", [[hold], [sse(chat_chunk(content="A")), hold]], ids=["waiting", "half-way"])
@STREAMED
def test_11_a_client_that_leaves_closes_the_providers_connection(gateway, provider, logged, stream, script):
    provider.play(script)
    gateway.serve(row(CHAT, provider, "m"))
    with sent(gateway, stream):
        assert eventually(lambda: provider.requests)
    assert provider.is_left()
    assert logged(error="client_left")["upstream"].startswith(CHAT)


def sent(gateway, stream=True):
    """A connection on which a question has been sent, and nothing is read."""
    body = json.dumps(request(CHAT, stream=stream)[1]).encode()
    connection = socket.create_connection(("127.0.0.1", gateway.port))
    connection.sendall(
        b"POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body)
    )
    return connection


def test_11_a_slow_client_holds_the_provider_back(gateway, provider):
    blocked, piece = threading.Event(), sse(chat_chunk(content="x" * 100_000))

    def flood(connection):
        connection.settimeout(0.5)
        try:
            for _ in range(1000):  # 100 MB, far more than the sockets hold
                connection.sendall(b"%x\r\n%b\r\n" % (len(piece), piece))
        except TimeoutError:
            blocked.set()
        connection.settimeout(None)

    provider.play([head(), flood, hold])
    gateway.serve(row(CHAT, provider, "m"))
    with sent(gateway):
        assert eventually(blocked.is_set)
    assert provider.is_left()


@pytest.mark.parametrize(
    ("path", "body", "answer"),
    [
        (
            "/v1/messages/count_tokens",
            {"model": "m", "system": "Be brief.", "tools": [{"name": "a", "input_schema": {"type": "object"}}]}
            | {"messages": [{"role": "user", "content": "Hi"}]},
            {"input_tokens": 42},
        ),
        (
            "/v1/responses/input_tokens",
            {"model": "m", "instructions": "Be brief.", "tools": [{"type": "function", "name": "a"}], "input": "Hi"},
            {"object": "response.input_tokens", "input_tokens": 42},
        ),
        (
            "/v1beta/models/m:countTokens",
            {
                "generateContentRequest": {
                    "systemInstruction": {"parts": [{"text": "Be brief."}]},
                    "tools": [{"functionDeclarations": [{"name": "a"}]}],
                    "contents": [{"parts": [{"text": "Hi"}]}],
                }
            },
            {"totalTokens": 42},
        ),
    ],
)
def test_12_tokens_are_counted_by_the_provider_or_not_at_all(gateway, provider, path, body, answer):
    provider.play([b'{"input_tokens": 42}'])
    gateway.serve(row(CLAUDE, provider, "m"))
    assert gateway.http.post(path, json=body).json() == answer
    (counted,) = provider.requests
    assert counted.path == "/v1/messages/count_tokens" and b"Be brief." in counted.content
    assert counted.json["tools"][0]["name"] == "a"
    gateway.serve(row(CHAT, provider, "m"))
    assert gateway.http.post(path, json=body).status_code == 404
