"""What a request means reaches another vendor."""

import json

import pytest

from tests.gateway.providers import events_of, row
from tests.gateway.support import CHAT, CLAUDE, GEMINI, GPT
from tests.gateway.test_sessions import PNG
from tests.support.builders import sse

SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"], "additionalProperties": False}
FORMAT = {"type": "json_schema", "schema": SCHEMA}
READ, ERASE = {"name": "read"}, {"name": "erase"}


@pytest.fixture
def translated(gateway, provider):
    def body(wire, target, **fields):
        provider.play([sse(*events_of(target))])
        client_type = {CLAUDE: "anthropic-official"}.get(target, target)
        gateway.serve(row(target, provider, "m") | {"forward": False, "client_type": client_type})
        answer = gateway.post(wire, **fields)
        assert answer.status_code == 200, answer.text
        return provider.requests[-1].json

    return body


@pytest.mark.parametrize(
    ("wire", "fields", "is_strict"),
    [
        (CHAT, {"response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMA, "strict": True}}}, True),
        (GPT, {"text": {"format": FORMAT | {"strict": True}}}, True),
        (GPT, {"text": {"format": FORMAT}}, False),
        (CLAUDE, {"output_format": FORMAT}, True),
        (CLAUDE, {"output_config": {"format": FORMAT | {"schema": SCHEMA | {"required": []}}}}, True),
        (
            GEMINI,
            {"generationConfig": {"responseFormat": [{"text": {"mimeType": "APPLICATION_JSON", "schema": SCHEMA}}]}},
            False,
        ),
    ],
)
def test_a_schema_keeps_its_strictness(translated, wire, fields, is_strict):
    sent = translated(wire, GPT, **fields)["text"]["format"]
    assert (sent["schema"], sent["strict"]) == (SCHEMA, is_strict)


def test_geminis_newer_format_may_ask_for_json_with_no_schema(translated):
    newer = {"responseFormat": {"text": {"mimeType": "APPLICATION_JSON"}}}
    sent = translated(GEMINI, CLAUDE, generationConfig=newer)
    assert sent == translated(GEMINI, CLAUDE, generationConfig={"responseMimeType": "application/json"})
    assert "JSON" in str(sent["system"])


ALLOWED = {
    CHAT: {
        "tools": [{"type": "function", "function": each} for each in (READ, ERASE)],
        "tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [{"function": READ}]}},
    },
    GPT: {
        "tools": [*({"type": "function"} | each for each in (READ, ERASE)), {"type": "web_search"}],
        "tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function"} | READ]},
    },
    GEMINI: {
        "tools": [{"functionDeclarations": [READ, ERASE]}],
        "toolConfig": {"functionCallingConfig": {"mode": "VALIDATED", "allowedFunctionNames": ["read"]}},
    },
}


@pytest.mark.parametrize("wire", ALLOWED)
def test_only_the_allowed_tools_are_offered(translated, wire):
    assert [tool["name"] for tool in translated(wire, CLAUDE, **ALLOWED[wire])["tools"]] == ["read"]


def test_a_list_may_allow_only_a_search(translated):
    choice = {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "web_search"}]}
    sent = translated(GPT, CLAUDE, tools=ALLOWED[GPT]["tools"], tool_choice=choice)
    assert [tool["name"] for tool in sent["tools"]] == ["web_search"]


@pytest.mark.parametrize("wire", [CHAT, GPT])
def test_a_list_of_required_tools_may_repeat_their_definitions(translated, wire):
    functions = [each | {"description": "Does it", "parameters": SCHEMA} for each in (READ, ERASE)]
    tools = [{"type": "function"} | ({"function": each} if wire == CHAT else each) for each in functions]
    allowed = {"mode": "required", "tools": tools[:1]}
    choice = {"type": "allowed_tools"} | ({"allowed_tools": allowed} if wire == CHAT else allowed)
    assert translated(wire, CLAUDE, tools=tools, tool_choice=choice)["tool_choice"] == {"type": "tool", "name": "read"}


def test_a_list_of_required_tools_that_has_no_function_is_refused(gateway, provider):
    gateway.serve(row(CLAUDE, provider, "m"))
    choice = {"type": "allowed_tools", "mode": "required", "tools": [{"type": "web_search"}]}
    answer = gateway.post(GPT, tools=ALLOWED[GPT]["tools"], tool_choice=choice)
    assert answer.status_code == 400 and "`tool_choice`" in answer.text


def test_an_allowed_tool_does_not_allow_its_namesake_in_another_namespace(translated):
    read = {"type": "function"} | READ
    tools = [{"type": "namespace", "name": name, "tools": [read]} for name in ("wiki", "mail")]
    choice = {"type": "allowed_tools", "mode": "auto", "tools": [read | {"namespace": "wiki"}]}
    sent = translated(GPT, CLAUDE, tools=tools, tool_choice=choice)
    assert [tool["name"] for tool in sent["tools"]] == ["wiki__read"]
    sent = translated(GPT, CLAUDE, tools=tools, tool_choice=choice | {"mode": "required"})
    assert sent["tool_choice"] == {"type": "tool", "name": "wiki__read"}


def test_a_failed_output_is_an_error(translated):
    call = {"type": "function_call", "call_id": "c", "name": "read", "arguments": "{}"}
    output = {"type": "function_call_output", "call_id": "c", "output": "No such file", "status": "failed"}
    sent = translated(GPT, CLAUDE, input=[{"role": "user", "content": "Go"}, call, output])
    assert sent["messages"][-1]["content"][0]["is_error"]


def test_a_failed_result_and_its_search_results_are_carried(translated):
    found = {"type": "search_result", "source": "wiki", "title": "Sky", "content": [{"type": "text", "text": "Blue"}]}
    messages = [
        {"role": "user", "content": "Go"},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "read", "input": {}}]},
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "t", "content": [found], "status": "failed"}],
        },
    ]
    (result,) = translated(CLAUDE, CLAUDE, messages=messages)["messages"][-1]["content"]
    assert result["is_error"] and r"Sky\nwiki\nBlue" in json.dumps(result)


@pytest.mark.parametrize("wire", [CHAT, CLAUDE])
def test_a_shared_document_keeps_its_cache_mark_within_claudes_limit(translated, wire):
    content = [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}} for text in "abcd"]
    sent = translated(wire, CLAUDE, messages=[{"role": "user", "content": content}])
    assert ["cache_control" in block for block in sent["messages"][0]["content"]] == [True, True, False, False]


@pytest.mark.parametrize(
    ("wire", "tool", "choice"),
    [
        (GPT, {"type": "web_search"}, "required"),
        (GPT, {"type": "web_search_preview"}, {"type": "web_search_preview"}),
        (CLAUDE, {"type": "web_search_20250305", "name": "web_search"}, {"type": "any"}),
        (CLAUDE, {"type": "web_search_20250305", "name": "web_search"}, {"type": "tool", "name": "web_search"}),
    ],
)
def test_a_forced_search_is_asked_for_in_words(translated, wire, tool, choice):
    sent = translated(wire, CLAUDE, tools=[tool], tool_choice=choice)
    assert "Search the web" in json.dumps(sent["system"]) and sent["tools"][0]["name"] == "web_search"


@pytest.mark.parametrize(
    ("wire", "target", "tools", "choice"),
    [
        (GPT, CHAT, [{"type": "web_search"}, {"type": "function"} | READ], {"type": "web_search"}),
        (
            GPT,
            CLAUDE,
            [{"type": "web_search", "external_web_access": False}, {"type": "function"} | READ],
            {"type": "web_search"},
        ),
        (
            CLAUDE,
            CHAT,
            [{"type": "web_search_20250305", "name": "web_search"}, READ | {"input_schema": SCHEMA}],
            {"type": "tool", "name": "web_search"},
        ),
    ],
)
def test_a_search_beside_a_function_is_left_out_unless_it_is_forced(
    translated, gateway, provider, wire, target, tools, choice
):
    assert "web_search" not in json.dumps(translated(wire, target, tools=tools))
    answer = gateway.post(wire, tools=tools, tool_choice=choice)
    assert (answer.status_code, len(provider.requests)) == (400, 1) and "`web_search`" in answer.text


MARK = {"cache_control": {"type": "ephemeral"}}
QUESTION = {"type": "text", "text": "What is it?"}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}
IMAGE_PART = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}}
PDF_PART = {"type": "file", "file": {"file_data": "data:application/pdf;base64,JVBERi0="}}


@pytest.mark.parametrize("model", ["anthropic:claude-sonnet-4-6", "openrouter:anthropic/claude-sonnet-4.6"])
@pytest.mark.parametrize(
    ("wire", "shared"),
    [
        (CLAUDE, {"content": [IMAGE | MARK]}),
        (CHAT, {"content": [IMAGE_PART | MARK]}),
        (CHAT, {"content": [QUESTION]} | MARK),
        (CHAT, {"content": "A long text"} | MARK),
    ],
)
def test_a_mark_stays_on_an_image_or_a_whole_message(gateway, provider, model, wire, shared):
    provider.play([sse(*events_of(CHAT if "/" in model else CLAUDE))])
    place = {"base_url": provider.url, "api_key": "sk-test", "forward": False}
    gateway.serve({"server_model_id": "m", "model_id": model} | place)
    gateway.post(wire, messages=[{"role": "user"} | shared, {"role": "user", "content": [QUESTION]}])
    assert provider.requests[0].json["messages"][0]["content"][0]["cache_control"] == MARK["cache_control"]


@pytest.mark.parametrize(("choice", "mode"), [(None, "VALIDATED"), ("auto", "VALIDATED"), ("required", "ANY")])
def test_a_strict_tool_stays_strict_on_gemini(translated, choice, mode):
    tool = {"type": "function", "name": "read", "parameters": SCHEMA, "strict": True}
    sent = translated(GPT, GEMINI, tools=[tool], tool_choice=choice)
    assert sent["toolConfig"]["functionCallingConfig"]["mode"] == mode


def test_a_strict_tool_that_the_host_cannot_hold_to_is_named(gateway, provider):
    provider.play([sse(*events_of(CHAT))])
    gateway.serve(row(CHAT, provider, "m") | {"client_type": "sambanova"})
    answer = gateway.post(GPT, tools=[{"type": "function", "name": "read", "parameters": SCHEMA, "strict": True}])
    assert "`strict` has no effect" in answer.headers["mmsp-left-out"]


def test_a_search_with_empty_lists_of_domains_is_a_search(translated):
    tool = {"type": "web_search_20250305", "name": "web_search", "allowed_domains": [], "blocked_domains": []}
    assert translated(CLAUDE, GPT, tools=[tool])["tools"] == [{"type": "web_search"}]


def test_a_negative_token_limit_is_no_limit(translated):
    assert "max_output_tokens" not in translated(CHAT, GPT, max_tokens=-1)


def test_a_namespaces_description_is_said_once(translated):
    tools = [{"type": "function", "description": "Its own."} | each for each in (READ, ERASE)]
    sent = translated(GPT, CLAUDE, tools=[{"type": "namespace", "name": "n", "description": "Files.", "tools": tools}])
    assert [tool["description"] for tool in sent["tools"]] == ["Files.\n\nIts own.", "Its own."]


def test_a_document_of_blocks_crosses_with_its_context(translated):
    source = {"type": "content", "content": [{"type": "text", "text": "Page one"}, IMAGE]}
    document = {"type": "document", "source": source, "title": "Manual", "context": "From 2020"}
    parts = translated(CLAUDE, GPT, messages=[{"role": "user", "content": [document]}])["input"][0]["content"]
    assert [part.get("text") for part in parts] == ["From 2020", "Manual\nPage one", None] and PNG in str(parts[2])


def after_a_call(arguments="{}", turn=None, **result):
    call = {"id": "c1", "type": "function", "function": {"name": "read", "arguments": arguments}}
    return [
        {"role": "user", "content": "Hi", "id": "m1", "timestamp": 1},
        {"role": "assistant", "tool_calls": [call]} | (turn or {}),
        {"role": "tool", "tool_call_id": "c1", "content": "Done"} | result,
    ]


@pytest.mark.parametrize(
    ("messages", "sent"),
    [
        (after_a_call("null"), '"input": {}'),
        (after_a_call('{"a": NaN}'), "INVALID_JSON"),
        (after_a_call("[" * 5000), "INVALID_JSON"),
        (after_a_call(is_error=True), '"is_error": true'),
        (after_a_call(content=[PDF_PART]), "JVBE"),
        (after_a_call(turn={"images": [IMAGE_PART]}), PNG),
        (after_a_call(turn={"thinking_blocks": [{"type": "thinking", "thinking": "Hm"}]}), "Done"),
    ],
    ids=range(7),
)
def test_a_chat_history_goes_on_as_clients_keep_it(translated, messages, sent):
    assert sent in json.dumps(translated(CHAT, CLAUDE, messages=messages))


def test_a_result_may_repeat_the_name_of_its_call(translated):
    call = {"call_id": "c1", "name": "read", "namespace": "n", "caller": {"type": "direct"}}
    turn = [
        call | {"type": "function_call", "arguments": "{}"},
        call | {"type": "function_call_output", "output": "4711"},
    ]
    assert "4711" in str(translated(GPT, CLAUDE, input=[{"role": "user", "content": "Hi"}, *turn], max_tool_calls=3))


@pytest.mark.parametrize("field", ["stop_reason", "matched_stop"])
def test_the_stop_sequence_that_a_local_server_names_is_reported(gateway, provider, field):
    provider.play([sse({"choices": [{"delta": {"content": "A"}, "finish_reason": "stop", field: "END"}]}, "[DONE]")])
    gateway.serve(row(CHAT, provider, "m"))
    assert gateway.post(CLAUDE, stream=False, stop_sequences=["END"]).json()["stop_sequence"] == "END"


def test_the_start_of_an_answer_wins_over_a_rows_default_thinking(gateway, provider):
    provider.play([sse(*events_of(CLAUDE))])
    thinker = {"model_id": "claude-haiku-4-5", "client_type": "anthropic", "config": {"thinking_level": "medium"}}
    gateway.serve(row(CLAUDE, provider, "m") | thinker)
    answer = gateway.post(CHAT, messages=[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "{"}])
    assert "`thinking_level` is left out" in answer.headers["mmsp-left-out"]
    assert "thinking" not in provider.requests[0].json
