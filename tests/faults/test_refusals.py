"""What a provider says when it refuses, in its own words, and the error that a program gets for it."""

import copy
import pickle

import pytest

import mmsp
from mmsp import errors
from tests.faults.provider import drop, head, refusal
from tests.faults.ways import FIRST, ask
from tests.faults.wires import WIRES
from tests.support.builders import chat_chunk, event_frame, sse


def openai(message, code=None, kind="invalid_request_error"):
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def anthropic(message, kind="invalid_request_error"):
    return {"type": "error", "error": {"type": kind, "message": message}}


def google(message, code=400, status="INVALID_ARGUMENT", **more):
    return {"error": {"code": code, "message": message, "status": status, **more}}


BAD_SIGNATURE = "messages.1.content.0: Invalid `signature` in `thinking` block"
BAD_CIPHERTEXT = openai("The encrypted content gAAA...DQ== could not be verified.", "invalid_encrypted_content")
REFUSALS = {
    mmsp.EmptyBalanceError: [
        ("openai-chat", 402, {"error": "You have exceeded your monthly included credits"}),
        ("openai-chat", 403, {"error": {"message": "Key limit exceeded (total limit)"}}),
        ("openai-chat", 400, {"error": {"message": "Access denied", "code": "Arrearage"}}),
        ("ant-messages", 400, {"error": {"message": "You have reached your specified API usage limits."}}),
    ],
    mmsp.AuthenticationError: [
        ("openai-responses", 401, openai("Incorrect API key provided: sk-te***2d.", "invalid_api_key")),
        ("ant-messages", 401, anthropic("invalid x-api-key", "authentication_error")),
        ("google-genai", 400, google("API key not valid. Please pass a valid API key.")),
        ("google-genai", 400, google("API Key not found. Please pass a valid API key.")),
        ("google-genai", 400, google("API key expired. Please renew the API key.")),
        ("ant-messages", 400, anthropic("This organization has been disabled.", "invalid_request_error")),
        ("openai-chat", 400, openai("Organization has been restricted.", "organization_restricted")),
        ("bedrock-converse", 403, {"Message": "Authentication failed: Please make sure your API Key is valid."}),
        ("cohere", 401, {"id": "286bb29f", "message": "invalid api token"}),
        ("mistral", 401, {"detail": "Unauthorized"}),
        ("ollama", 401, {"error": "unauthorized"}),
    ],
    mmsp.RateLimitError: [
        ("openai-chat", 429, openai("Rate limit reached for gpt-4o on tokens per min (TPM)", "rate_limit_exceeded")),
        ("ant-messages", 429, anthropic("This request would exceed the rate limit", "rate_limit_error")),
        ("google-official", 429, google("You exceeded your current quota", 429, "RESOURCE_EXHAUSTED")),
        ("bedrock-converse", 429, {"message": "Too many tokens, please wait before trying again."}),
    ],
    mmsp.ContextLengthError: [
        ("openai-chat", 400, openai("This model's maximum context length is 8192 tokens.", "context_length_exceeded")),
        ("openai-chat", 400, openai("Please reduce the length of the messages or completion.")),
        ("openai-chat", 400, openai("prompt token count of 140000 exceeds the limit of 128000")),
        ("openai-responses", 400, openai("Your input exceeds the context window of this model.")),
        ("openai-responses", 400, openai("Input tokens exceed the configured limit of 272000 tokens.")),
        ("openai-responses", 400, {"error": "This model's maximum prompt length is 131072"}),
        ("ant-messages", 400, anthropic("prompt is too long: 213462 tokens > 200000 maximum")),
        ("google-genai", 400, [google("The input token count (1196265) exceeds the maximum number of tokens allowed")]),
        ("bedrock-converse", 400, {"message": "Input is too long for requested model."}),
        ("llamacpp", 400, openai("the request exceeds the available context size, try increasing it", 400)),
        ("moonshot-official", 400, openai("Your request exceeded model token limit: 262144")),
        ("cohere", 400, {"message": "too many tokens: total number of tokens in the prompt cannot exceed 4081"}),
    ],
    mmsp.ModelNotFoundError: [
        ("openai-responses", 400, openai("The requested model 'gpt-9' does not exist.", "model_not_found")),
        ("ant-messages", 404, anthropic("model: claude-9", "not_found_error")),
        ("google-genai", 404, google("models/gemini-9 is not found for API version v1beta", 404, "NOT_FOUND")),
        ("bedrock-converse", 400, {"message": "The provided model identifier is invalid."}),
        ("mistral", 400, {"object": "error", "message": "Invalid model: m9", "type": "invalid_model"}),
        ("cohere", 404, {"message": "model 'c9' not found, make sure the correct model ID was used"}),
        ("ollama", 404, {"error": "model 'llama9' not found"}),
    ],
    mmsp.OverloadedError: [
        ("ant-messages", 529, anthropic("Overloaded", "overloaded_error")),
        ("google-genai", 503, google("The model is overloaded. Please try again later.", 503, "UNAVAILABLE")),
        ("mmsp", 503, {"error": {"type": "OverloadedError", "message": "Overloaded"}}),
    ],
    mmsp.SignatureRefusedError: [
        ("ant-messages", 400, anthropic(BAD_SIGNATURE)),
        ("ant-messages", 400, anthropic("messages.1.content.0: Invalid `data` in `redacted_thinking` block")),
        ("bedrock-anthropic", 400, {"message": BAD_SIGNATURE}),
        ("bedrock-converse", 400, {"message": f"The model returned the following errors: {BAD_SIGNATURE}"}),
        ("google-official", 400, google("Corrupted thought signature.")),
        ("google-genai", 400, [google("Unable to submit request because Thought signature is not valid.")]),
        ("openai-responses", 400, BAD_CIPHERTEXT),
        ("openai-chat", 400, {"error": {"message": "Provider returned error", "metadata": {"raw": BAD_SIGNATURE}}}),
        ("mmsp", 400, {"error": {"type": "SignatureRefusedError", "message": BAD_SIGNATURE}}),
    ],
    mmsp.UpstreamError: [
        ("openai-chat", 404, {"error": {"code": "404", "message": "No endpoints found that support image input"}}),
        ("google-genai", 400, google("Function call is missing a thought_signature in functionCall parts.")),
        ("ant-messages", 400, anthropic("This model does not support effort level 'xhigh'.")),
    ],
}


def raised(stream):
    with pytest.raises(mmsp.MMSPError) as caught:
        stream.collect()
    return caught.value


@pytest.mark.parametrize(
    ("kind", "client_type", "status", "body"), [(kind, *case) for kind, cases in REFUSALS.items() for case in cases]
)
def test_a_refusal_has_its_class(provider, kind, client_type, status, body):
    provider.play(refusal(status, body))
    error = raised(ask(provider, client_type=client_type))
    assert (type(error), error.status, error.client) == (kind, status, client_type)
    assert error.retryable == (kind in (mmsp.RateLimitError, mmsp.OverloadedError))
    assert repr(error.message) in repr(body) and error.message in str(error)
    assert ("mmsp.history.without_signatures" in str(error)) == (kind is mmsp.SignatureRefusedError)


def test_a_refusal_has_its_fields(provider, way):
    body = openai("Slow down", "rate_limit_exceeded", "tokens")
    provider.play(refusal(429, body, x_request_id="req_1", retry_after=3))
    error = way.error(ask(provider))
    assert (error.error_type, error.error, error.retry_after, error.partial) == ("tokens", body["error"], 3, None)
    assert str(error) == "openai-chat: HTTP 429: Slow down (request req_1)"


@pytest.mark.parametrize(
    ("client_type", "body", "headers"),
    [
        ("ant-messages", anthropic("No"), {"request_id": "req_1"}),
        ("ant-messages", anthropic("No") | {"request_id": "req_1"}, {}),
        ("bedrock-converse", {"message": "No"}, {"x_amzn_requestid": "req_1"}),
        ("cohere", {"message": "No", "id": "req_1"}, {}),
    ],
)
def test_the_request_id_is_where_the_wire_keeps_it(provider, client_type, body, headers):
    provider.play(refusal(400, body, **headers))
    assert raised(ask(provider, client_type=client_type)).request_id == "req_1"


def test_a_wait_that_is_given_in_the_body(provider):
    details = [{"@type": "type.googleapis.com/google.rpc.Help"}, {"retryDelay": "34s"}]
    provider.play(refusal(429, google("Quota exceeded", 429, "RESOURCE_EXHAUSTED", details=details)))
    assert raised(ask(provider, client_type="google-genai")).retry_after == 34


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (refusal(502, "<html>\n  Bad Gateway\n</html>"), "<html> Bad Gateway </html>"),
        (refusal(502), "no message"),
        ([head(502), b"Bad \xff", drop], "Bad \ufffd"),
    ],
    ids=["a web page", "nothing", "cut off"],
)
def test_a_refusal_that_is_not_json(provider, way, script, message):
    provider.play(script)
    error = way.error(ask(provider))
    assert (type(error), error.message, error.error, error.retryable) == (mmsp.UpstreamError, message, None, True)


def _failed(code, message):
    return sse({"type": "response.failed", "response": {"error": {"code": code, "message": message}}})


def _exception(name, message):
    return event_frame({"message": message}, message_type="exception", exception_type=name)


@pytest.mark.parametrize(
    ("wire", "frame", "code", "retryable"),
    [
        ("chat", sse({"error": {"code": 502, "message": "Oh no"}}), 502, True),
        ("chat", sse(openai("Oh no", "content_filter")), "content_filter", False),
        ("messages", sse(anthropic("Oh no", "overloaded_error")), "overloaded_error", True),
        ("messages", sse(anthropic("Oh no", "api_error")), "api_error", True),
        ("messages", sse(anthropic("Oh no")), "invalid_request_error", False),
        ("responses", _failed("rate_limit_exceeded", "Oh no"), "rate_limit_exceeded", True),
        ("responses", _failed("context_length_exceeded", "Oh no"), "context_length_exceeded", False),
        ("generate-content", sse(google("Oh no", 503, "UNAVAILABLE")), 503, True),
        ("interactions", sse({"event_type": "error", **openai("Oh no", "internal")}), "internal", True),
        ("converse", _exception("throttlingException", "Oh no"), "throttlingException", True),
        ("bedrock-messages", _exception("validationException", "Oh no"), "validationException", False),
        ("cohere", sse({"type": "message-end", "delta": {"finish_reason": "ERROR", "error": "Oh no"}}), None, False),
        ("ollama", b'{"error": "Oh no"}\n', None, False),
        ("mmsp", sse({"error": {"type": "RateLimitError", "message": "Oh no"}}), "RateLimitError", True),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_an_error_inside_a_stream_keeps_what_came_before(provider, wire, frame, code, retryable):
    wire = WIRES[wire]
    provider.play([head(x_request_id="req_1", x_amzn_requestid="req_1"), *map(wire.frame, wire.events[:-1]), frame])
    error = raised(ask(provider, client_type=wire.client_type))
    assert isinstance(error, mmsp.ProviderStreamError)
    assert (error.message, error.code) == ("Oh no", code)
    assert (error.retryable, error.request_id, error.partial["finish_reason"]) == (retryable, "req_1", None)
    assert {"type": "text.done", "text": "Hello"}.items() <= next(
        item for item in error.partial["content_items"] if "text" in item
    ).items()


def test_a_refused_signature_inside_a_stream_has_the_advice(provider):
    provider.play([_failed(**{name: BAD_CIPHERTEXT["error"][name] for name in ("code", "message")})])
    assert "mmsp.history.without_signatures" in str(raised(ask(provider, client_type="openai-responses")))


def test_a_cut_answer_keeps_its_usage_and_its_whole_calls(provider, way):
    def call(index, arguments):
        return {"index": index, "id": f"c{index}", "function": {"name": "f", "arguments": arguments}}

    calls = sse({"usage": {"prompt_tokens": 7}}, chat_chunk(tool_calls=[call(0, '{"a": 1}'), call(1, '{"a":')]))
    provider.play([head(x_request_id="req_1"), FIRST, calls, drop])
    error = way.error(ask(provider))
    assert (type(error), error.missing, error.request_id) == (mmsp.IncompleteStreamError, ("finish_reason",), "req_1")
    assert error.partial["usage_metadata"]["prompt_tokens"] == 7
    assert error.partial["content_items"] == [
        {"type": "text.done", "text": "Hel"},
        {"type": "tool_call.done", "name": "f", "tool_call_id": "c0", "arguments": {"a": 1}},
    ]


EXAMPLES = {
    errors.MMSPError: ("why",),
    errors.RoutingError: ("m", "t", "why"),
    errors.ApiKeyRequiredError: ("c", "t", "u"),
    errors.ConcurrentCallError: ("c",),
    errors.AbortedError: ("why",),
    errors.InvalidHistoryError: ([errors.Problem("/0", "why", 3)],),
    errors.MappingError: ("why", "a.yaml", 2, 3, "a: b"),
    errors.IncompleteStreamError: ("c", ["finish_reason"], None, None),
    errors.ToolCallArgumentParseError: ("c", "f", "c1", "{", "why"),
    errors.UpstreamError: ("c", 500, "t", "why", {"a": 1}),
    **dict.fromkeys(
        [errors.StreamProtocolError, errors.UnknownEventError, errors.EmptyResponseError, errors.LimitExceededError],
        ("c", "why"),
    ),
}


@pytest.mark.parametrize("name", [name for name in mmsp.__all__ if name.endswith("Error")])
def test_every_error_survives_pickling_and_copying(name):
    kind = getattr(mmsp, name)
    arguments = EXAMPLES.get(errors.UpstreamError if issubclass(kind, errors.UpstreamError) else kind)
    error = kind(*arguments or ("c", "what", "why"))
    error.partial = {"role": "assistant", "content_items": [{"type": "inline_data.done", "data": b"\0"}]}
    for twin in (pickle.loads(pickle.dumps(error)), copy.deepcopy(error)):
        assert (type(twin), str(twin), vars(twin)) == (kind, str(error), vars(error))
