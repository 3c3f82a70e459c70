"""A client on its provider's own wire gets that provider's bytes, and can still move to any other model."""

import json
import threading
from pathlib import Path

import pytest

from mmsp.calling import start
from mmsp.gateway import client
from tests.faults.provider import drop, eventually, head, refusal
from tests.gateway.providers import ANSWER, PROVIDERS, SIGNATURE, events_of, row
from tests.gateway.support import CHAT, CLAUDE, GEMINI, GPT, KEY, WIRES, frames, request
from tests.support.builders import chat_chunk, sse

VENDORS = {CLAUDE: "anthropic-official", GPT: "openai-official", GEMINI: "google-genai"}
ENTRIES = {CHAT: "messages", GPT: "input", CLAUDE: "messages", GEMINI: "contents"}
CALL = ("weather", {"city": "Paris"})
OPUS = {"model_id": "claude-opus-4-7"}  # which takes no temperature, and no budget
WHOLE = {"content": [{"type": "text", "text": "Hi"}], "stop_reason": "end_turn", "usage": {"input_tokens": 3}}


def own(wire, provider, name=None):
    """A row that is forwarded to, by default under the model's own id."""
    how = {"client_type": VENDORS[wire]} if wire in VENDORS else {"forward": True}
    return row(wire, provider, name or PROVIDERS[wire][0]) | how


def ask(gateway, wire, **fields):
    return gateway.post(wire, PROVIDERS[wire][0], **fields)


def next_turn(wire, answer):
    """The conversation after a whole answer that calls a tool."""
    first = request(wire)[1][ENTRIES[wire]]
    if wire == CHAT:
        said = answer["choices"][0]["message"]
        more = [said, {"role": "tool", "tool_call_id": said["tool_calls"][0]["id"], "content": "Mild"}]
    elif wire == GPT:
        result = {"type": "function_call_output", "call_id": answer["output"][-1]["call_id"], "output": "Mild"}
        more = [*answer["output"], result]
    elif wire == CLAUDE:
        result = {"type": "tool_result", "tool_use_id": answer["content"][-1]["id"], "content": "Mild"}
        more = [{"role": "assistant", "content": answer["content"]}, {"role": "user", "content": [result]}]
    else:
        result = {"functionResponse": {"name": "weather", "response": {"output": "Mild"}}}
        more = [answer["candidates"][0]["content"], {"role": "user", "parts": [result]}]
    return {ENTRIES[wire]: first + more}


@pytest.mark.parametrize("size", [7, 10**6])
@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
@pytest.mark.parametrize("wire", WIRES)
def test_the_request_and_the_stream_pass_as_they_are(gateway, provider, logged, wire, ending, size):
    stream = (b": hello\n\n" + sse(*events_of(wire, CALL))).replace(b"\n", ending)
    provider.play([stream[at : at + size] for at in range(0, len(stream), size)])
    gateway.serve(own(wire, provider), api_keys=[KEY])
    fields = {"not_yet_known": [{"a": None}]} | ({"stream_options": {"include_usage": True}} if wire == CHAT else {})
    answer = ask(gateway, wire, headers={"authorization": f"Bearer {KEY}", "cookie": KEY}, **fields)
    [sent] = provider.requests
    assert (sent.json, answer.content) == (request(wire, PROVIDERS[wire][0], **fields)[1], stream)
    assert KEY not in str(sent.headers) and "sk-upstream" in str(sent.headers)
    line = logged(forwarded=True)
    assert (line["usage"]["cached_tokens"], line["usage"]["response_tokens"]) == (100, 7)
    assert wire == CHAT or line["cost"] > 0


def test_beta_headers_go_out_and_the_request_id_and_limits_come_back(gateway, provider):
    passed = {"request-id": "req_1", "anthropic-ratelimit-tokens-remaining": "5"}
    text = json.dumps(WHOLE, indent=3).encode()
    provider.play([head(**passed, set_cookie="a=b", anthropic_organization_id="org"), text])
    gateway.serve(own(CLAUDE, provider) | {"default_headers": {"anthropic-beta": "ours"}})
    headers = [("anthropic-beta", "a,b"), ("anthropic-beta", "c"), ("anthropic-version", "2031-01-01")]
    answer = ask(gateway, CLAUDE, stream=False, headers=headers)
    [sent] = provider.requests
    assert (sent.headers["anthropic-beta"], sent.headers["anthropic-version"]) == ("a,b,c,ours", "2031-01-01")
    assert answer.content == text and passed.items() <= dict(answer.headers).items()
    assert "set-cookie" not in answer.headers and "anthropic-organization-id" not in answer.headers


def test_a_gemini_client_reaches_the_same_wire_of_a_host_that_has_two(gateway, provider):
    provider.play([sse(*events_of(GEMINI))])
    gateway.serve(own(GEMINI, provider, "m") | {"client_type": "google-official"}, api_keys=[KEY])
    path, body = request(GEMINI)
    assert ANSWER in gateway.http.post(f"{path}&key={KEY}", json=body).text
    assert provider.requests[0].path == "/v1beta/models/gemini-3.5-flash:streamGenerateContent?alt=sse"


@pytest.mark.parametrize(
    ("wire", "path", "body", "sent"),
    [
        (CLAUDE, "/v1/messages/count_tokens", {"model": "m", "new": 1}, {"model": "claude-sonnet-4-6", "new": 1}),
        (GPT, "/v1/embeddings", {"model": "m", "input": [[1, 2]]}, {"model": "gpt-5.5", "input": [[1, 2]]}),
        (
            GEMINI,
            "/v1beta/models/m:countTokens",
            {"generateContentRequest": {"model": "models/m", "contents": []}},
            {"generateContentRequest": {"model": "models/gemini-3.5-flash", "contents": []}},
        ),
        (
            GEMINI,
            "/v1beta/models/m:batchEmbedContents",
            {"requests": [{"model": "models/m", "title": "T" * 2000}]},
            {"requests": [{"model": "models/gemini-3.5-flash", "title": "T" * 2000}]},
        ),
        (GEMINI, "/v1beta/models/m:embedContent", {"taskType": "CLUSTERING"}, {"taskType": "CLUSTERING"}),
    ],
)
def test_counting_and_embeddings(gateway, provider, wire, path, body, sent):
    provider.play([b'{"as": "given"}'])
    gateway.serve(own(wire, provider, "m"))
    assert gateway.http.post(path, json=body).content == b'{"as": "given"}'
    assert provider.requests[0].json == sent
    assert provider.requests[0].path.endswith(path.rpartition("/")[2].removeprefix("m"))


@pytest.mark.parametrize(
    "how", [{"forward": False}, {"client_type": CLAUDE}, {"client_type": "azure-anthropic"}], ids=str
)
def test_other_rows_are_translated(gateway, provider, logged, how):
    provider.play([sse(*events_of(CLAUDE))])
    gateway.serve(own(CLAUDE, provider) | how)
    assert ANSWER in ask(gateway, CLAUDE, stream=False).text and logged(status=200)["forwarded"] is False


def test_a_second_model_field_cannot_choose_another_model(gateway, provider):
    provider.play([json.dumps(WHOLE).encode()])
    gateway.serve(own(CLAUDE, provider))
    gateway.http.post("/v1/messages", content=b'{"model": "dearer", "mod\\u0065l": "claude-sonnet-4-6"}')
    assert provider.requests[0].content == b'{"model":"claude-sonnet-4-6"}'


def test_usage_is_asked_for_and_kept_from_a_client_that_did_not_ask(gateway, provider, logged):
    shown = [chat_chunk(content="Hi"), chat_chunk("stop")]
    provider.play([sse(*shown, {"choices": [], "usage": {"prompt_tokens": 4}}, "[DONE]")])
    gateway.serve(own(CHAT, provider))
    assert ask(gateway, CHAT).content == sse(*shown, "[DONE]")
    assert provider.requests[0].json["stream_options"] == {"include_usage": True}
    assert logged(status=200)["usage"]["prompt_tokens"] == 4


@pytest.mark.parametrize(
    ("wire", "config", "given", "added"),
    [
        (
            GPT,
            {"thinking_level": "high", "max_tokens": 9},
            {"max_output_tokens": 50},
            {"reasoning": {"effort": "high"}},
        ),
        (GPT, {"thinking_level": "high"}, {"reasoning": {"effort": "low"}}, {}),
        (CLAUDE, {"system_prompt": "Be brief."}, {}, {"system": "Be brief."}),
        (CLAUDE, {"system_prompt": "Be brief."}, {"system": "Be long."}, {}),
        (CLAUDE, {"prompt_caching": "enable"}, {}, {"cache_control": {"type": "ephemeral"}}),
        (GEMINI, {"seed": 1}, {"generationConfig": {"topK": 2}}, {"generationConfig": {"topK": 2, "seed": 1}}),
    ],
)
def test_the_rows_defaults_fill_what_the_client_left_open(gateway, provider, wire, config, given, added):
    provider.play([sse(*events_of(wire))])
    gateway.serve(own(wire, provider) | {"config": config, "extra_body": {"ours": 1}})
    ask(gateway, wire, theirs=2, **given)
    assert provider.requests[0].json == request(wire, PROVIDERS[wire][0], theirs=2, ours=1, **given | added)[1]


@pytest.mark.parametrize(
    "unfit",
    [
        {"temperature": 0.2},
        {"thinking": {"type": "enabled", "budget_tokens": 2000}},
        {"max_tokens": 10**7},
    ],
    ids=lambda unfit: next(iter(unfit)),
)
def test_settings_are_fitted_under_an_alias_and_only_there(gateway, provider, unfit):
    provider.play([sse(*events_of(CLAUDE))])
    gateway.serve(own(CLAUDE, provider, "*") | OPUS)
    gateway.post(CLAUDE, "alias", **unfit)
    gateway.post(CLAUDE, OPUS["model_id"], **unfit)
    fitted, untouched = (each.json for each in provider.requests)
    assert unfit.items() <= untouched.items() and not unfit.items() <= fitted.items()


def test_a_probe_of_one_token_is_raised_under_an_alias_and_only_there(gateway, provider):
    provider.play([sse(*events_of(GPT))])
    gateway.serve(own(GPT, provider, "*"))
    for name in ("alias", PROVIDERS[GPT][0]):
        gateway.post(GPT, name, max_output_tokens=1)
    assert [each.json["max_output_tokens"] for each in provider.requests] == [16, 1]


@pytest.mark.parametrize(
    ("wire", "fields"),
    [
        (CLAUDE, {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}, "tools": [{"type": "new"}]}),
        (GPT, {"tools": [{"type": "image_generation"}], "tool_choice": "required"}),
        (GPT, {"reasoning": {"effort": "low", "summary": "detailed"}, "include": ["reasoning.encrypted_content"]}),
        (
            GEMINI,
            {"generationConfig": {"topK": 4, "thinkingConfig": {"includeThoughts": True, "thinkingLevel": "HIGH"}}},
        ),
    ],
)
def test_an_alias_whose_settings_fit_is_forwarded(gateway, provider, wire, fields):
    provider.play([sse(*events_of(wire))])
    gateway.serve(own(wire, provider, "m"))
    gateway.post(wire, **fields)
    assert provider.requests[0].json == request(wire, PROVIDERS[wire][0], **fields)[1]


@pytest.mark.parametrize("how", [[], [drop], [b'data: {"cut'], [b'data: {"cut', drop]])
@pytest.mark.parametrize("wire", WIRES)
def test_a_cut_answer_ends_in_the_wires_error(gateway, provider, logged, wire, how):
    begun = events_of(wire)[: 2 if wire != CLAUDE else 4]
    provider.play([sse(*begun), *how])
    gateway.serve(own(wire, provider))
    *passed, last = frames(ask(gateway, wire))
    assert passed == begun and last.get("response", last)["error"]["message"]
    assert logged(error="IncompleteStreamError")["cost"] is None


@pytest.mark.parametrize("script", [[b'{"content": ['], [b'{"content": []}', drop], [b"<html>"]])
def test_a_broken_document_is_refused_with_a_status(gateway, provider, script):
    provider.play(script)
    gateway.serve(own(CLAUDE, provider))
    assert [ask(gateway, CLAUDE, stream=stream).status_code for stream in (False, True)] == [502, 502]


def test_an_error_in_the_stream_passes_once_and_without_the_key(gateway, provider, logged):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Busy, sk-upstream-0123456789"}}
    provider.play([sse(*events_of(CLAUDE)[:4]), sse(error)])
    gateway.serve(own(CLAUDE, provider))
    assert frames(ask(gateway, CLAUDE))[4:] == [error | {"error": error["error"] | {"message": "Busy, ***"}}]
    assert logged(status=200)["error"]


@pytest.mark.parametrize("usage", ["many", {"input_tokens": "3", "output_tokens": {"a": []}}, [1]], ids=str)
def test_what_the_side_reading_cannot_follow_still_passes(gateway, provider, usage):
    odd = [{"type": "new"}, "not JSON", [1], {"type": "message_delta", "delta": {"stop_reason": "new"}, "usage": usage}]
    stream = sse(*events_of(CLAUDE)[:4], *odd, {"type": "message_stop"})
    provider.play([stream], [document := json.dumps(WHOLE | {"usage": usage}).encode()])
    gateway.serve(own(CLAUDE, provider))
    assert (ask(gateway, CLAUDE).content, ask(gateway, CLAUDE, stream=False).content) == (stream, document)


def test_a_keep_alive_never_lands_inside_a_frame(gateway, provider, monkeypatch):
    monkeypatch.setattr(client, "KEEP_ALIVE_SECONDS", 0.02)
    stream, go_on, text = sse(*events_of(CLAUDE)), threading.Event(), ""
    provider.play([stream[:-9], go_on, stream[-9:]])
    gateway.serve(own(CLAUDE, provider, "m"))
    path, body = request(CLAUDE)
    with gateway.http.stream("POST", path, json=body) as answer:
        for piece in answer.iter_text():
            if "ping" in (text := text + piece).partition("message_delta")[2]:
                go_on.set()
    assert [each for each in frames(text) if each["type"] != "ping"] == events_of(CLAUDE)


def test_a_refusal_keeps_the_providers_words_unless_it_is_about_the_gateways_key(gateway, provider):
    said = {"type": "error", "error": {"type": "invalid_request_error", "message": "No", "details": {"a": 1}}}
    provider.play(refusal(400, said, request_id="req_1"), refusal(401, said))
    gateway.serve(own(CLAUDE, provider))
    answer = ask(gateway, CLAUDE)
    assert (answer.status_code, answer.json(), answer.headers["request-id"]) == (400, said, "req_1")
    assert ask(gateway, CLAUDE).status_code == 502


@pytest.mark.parametrize(
    "outage",
    [
        refusal(529, {"error": {"message": "Overloaded"}}, request_id="req_1"),
        [sse(events_of(CLAUDE)[0]), sse({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}})],
    ],
    ids=["status", "in the stream"],
)
@pytest.mark.parametrize("spare", [GPT, CLAUDE])
def test_a_fallback_answers(gateway, provider, other, logged, outage, spare):
    provider.play(outage)
    other.play([sse(*events_of(spare))])
    gateway.serve(own(CLAUDE, provider) | {"fallbacks": ["spare"]}, own(spare, other, "spare"))
    answer = ask(gateway, CLAUDE)
    kinds = [each["type"] for each in frames(answer)]
    assert (kinds.count("message_start"), kinds[-1]) == (1, "message_stop") and "request-id" not in answer.headers
    assert logged(finish="stop")["forwarded"] is (spare == CLAUDE)


def test_a_request_that_no_fallback_can_take_gets_the_outage(gateway, provider, other):
    provider.play(refusal(503, {"error": {"message": "Down"}}))
    gateway.serve(own(GPT, provider) | {"fallbacks": ["spare"]}, own(CLAUDE, other, "spare"))
    assert (ask(gateway, GPT, previous_response_id="resp_1").status_code, other.requests) == (503, [])


@pytest.mark.parametrize("wire", WIRES)
def test_another_models_envelopes_are_taken_out(gateway, provider, other, logged, wire):
    foreign = GEMINI if wire != GEMINI else CLAUDE
    other.play([sse(*events_of(foreign, CALL))])
    provider.play([sse(*events_of(wire))])
    gateway.serve(own(wire, provider), own(foreign, other, "m"))
    history = next_turn(wire, gateway.post(wire, stream=False).json())
    ask(gateway, wire, new=1, **history)
    [sent] = provider.requests
    assert "bW1zcD" in str(history) and b"bW1zcD" not in sent.content and SIGNATURE.encode() not in sent.content
    assert sent.json["new"] == 1 and b"Paris" in sent.content and b"Mild" in sent.content
    assert (b"skip_thought_signature_validator" in sent.content) == (wire == GEMINI)
    assert "signatures" in logged(forwarded=True)["left_out"][0]


@pytest.mark.parametrize("target", VENDORS)
@pytest.mark.parametrize("wire", VENDORS)
def test_a_forwarded_signature_goes_only_to_its_own_vendor(gateway, provider, wire, target):
    use = {"type": "tool_use", "id": "c", "name": "weather", "input": {}}
    call = {"type": "function_call", "call_id": "c", "name": "weather", "arguments": "{}"}
    part = {"functionCall": {"name": "weather", "args": {}}, "thoughtSignature": SIGNATURE}
    answer = {
        "content": [{"type": "thinking", "thinking": "Hm.", "signature": SIGNATURE}, use],
        "output": [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE}, call],
        "candidates": [{"content": {"role": "model", "parts": [part]}}],
    }
    provider.play([sse(*events_of(target))])
    gateway.serve(own(target, provider, "m") | {"forward": False})
    assert gateway.post(wire, **next_turn(wire, answer)).status_code == 200
    assert (SIGNATURE.encode() in provider.requests[0].content) == (wire == target)


@pytest.mark.parametrize("target", VENDORS)
def test_a_forwarded_step_goes_only_to_its_own_vendor(gateway, provider, target):
    found = [{"type": "web_search_result", "url": "https://a.example", "title": "A", "encrypted_content": SIGNATURE}]
    said = [
        {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "weather"}},
        {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": found},
        {"type": "text", "text": "I found it."},
        {"type": "tool_use", "id": "c", "name": "weather", "input": {}},
    ]
    provider.play([sse(*events_of(target))])
    gateway.serve(own(target, provider, "m") | {"forward": False})
    assert gateway.post(CLAUDE, **next_turn(CLAUDE, {"content": said})).status_code == 200
    sent = provider.requests[0].content
    assert b"I found it." in sent and (SIGNATURE.encode() in sent) == (target == CLAUDE)


@pytest.mark.parametrize("wire", WIRES)
def test_a_session_from_before_forwarding_keeps_its_signatures(gateway, provider, wire):
    answers = json.loads(Path(__file__).with_name("answers_of_an_earlier_release.json").read_text())
    provider.play([sse(*events_of(wire))])
    gateway.serve(own(wire, provider))
    assert ask(gateway, wire, **next_turn(wire, answers[wire])).status_code == 200
    assert SIGNATURE[:32].encode() in provider.requests[0].content and b"bW1zcD" not in provider.requests[0].content


def test_an_id_that_the_provider_refuses_is_mended_by_translating(gateway, provider):
    said = {"error": {"message": "messages.1.content.0.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"}}
    provider.play(lambda sent: refusal(400, said) if b"a.b:0" in sent.content else [sse(*events_of(CLAUDE))])
    gateway.serve(own(CLAUDE, provider))
    history = next_turn(CLAUDE, {"content": [{"type": "tool_use", "id": "a.b:0", "name": "weather", "input": {}}]})
    assert ANSWER in ask(gateway, CLAUDE, stream=False, **history).text and len(provider.requests) == 2


def test_a_forwarded_call_has_a_span(gateway, provider, monkeypatch):
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor, in_memory_span_exporter

    from mmsp.calling.spans import Instruments, Spanned

    tracers, spans = TracerProvider(), in_memory_span_exporter.InMemorySpanExporter()
    tracers.add_span_processor(SimpleSpanProcessor(spans))
    monkeypatch.setattr(start, "instrumentation", lambda answer: Spanned(Instruments(True, tracers, None), answer))
    provider.play([sse(*events_of(CLAUDE))])
    gateway.serve(own(CLAUDE, provider))
    ask(gateway, CLAUDE, headers={"traceparent": f"00-{'ab' * 16}-{'cd' * 8}-01"})
    assert eventually(spans.get_finished_spans)
    [span] = spans.get_finished_spans()
    said = {name.removeprefix("gen_ai."): value for name, value in span.attributes.items()}
    assert (f"{span.context.trace_id:x}", said["usage.output_tokens"], said["response.id"]) == ("ab" * 16, 7, "msg_1")
    assert said["request.max_tokens"] == 9000 and "Weather?" in said["input.messages"]
    assert ANSWER in said["output.messages"]
