"""What each wire sends, as snapshots with one line for each setting, entry or refusal."""

import base64
import struct

import pytest

import mmsp
from tests.support.builders import WEATHER, assistant, call, image, inline, result, text, thinking, user
from tests.wires.support import CHAT_MODELS, PNG, encode, entries_of, line

CLOCK = {"name": "clock", "description": "The time"}
SKETCH = {"type": "inline_thinking.done", "data": b"sketch", "mime_type": "image/png"}
VECTOR = {"type": "embedding.done", "embedding": [0.5]}
LEVELS = ("none", "low", "medium", "high", "xhigh", "max")
each_chat_wire = pytest.mark.parametrize("name", CHAT_MODELS)


def refusal(error):
    named = getattr(error, "parameter", None) or getattr(error, "item_type", None)
    return f"{type(error).__name__}({named or ''})"


def flat(value, path=""):
    """The leaves of nested maps, by dotted path."""
    if not isinstance(value, dict) or not value:
        return {path: value}
    return {
        inner: leaf
        for key, member in value.items()
        for inner, leaf in flat(member, f"{path}.{key}" if path else key).items()
    }


def effect(name, config, model=None, beside=None):
    """What `config` changes in the body."""
    before = flat(encode(name, "Hi", beside, model))
    try:
        after = flat(encode(name, "Hi", (beside or {}) | config, model))
    except mmsp.MMSPError as error:
        return refusal(error)
    changed = [f"{path}={line(value)}" for path, value in after.items() if path not in before or before[path] != value]
    return " ".join(changed + [f"no {path}" for path in before if path not in after]) or "unused"


def sent(name, messages, config=None, model=None, part=lambda body: body):
    try:
        return line(part(encode(name, messages, config, model)))
    except mmsp.MMSPError as error:
        return refusal(error)


SETTINGS = [
    {"system_prompt": "Be brief."},
    {"max_tokens": 50},
    *({"temperature": value} for value in (0, 1, 1.5)),
    *({"thinking_summary": value} for value in (True, False)),
    {"thinking_summary": True, "thinking_level": "high"},
    *({"prompt_caching": value} for value in ("enable", "disable", "enhance")),
    {"fast_mode": True},
    {"image_config": {"aspect_ratio": "16:9", "image_size": "2K"}},
    {"output_schema": {"type": "object"}},
]
CHOICES = ["auto", "none", "required", ["clock"], ["clock", "weather"]]


@each_chat_wire
def test_config(name, snapshot):
    tools = {"tools": [WEATHER | {"parameters": {"const": None}}, CLOCK]}
    rows = [f"no config: {sent(name, 'Hi')}"]
    rows += [f"{line(config)}: {effect(name, config)}" for config in SETTINGS]
    rows += [f"tools: {effect(name, tools)}"]
    rows += [f"tool_choice {line(each)}: {effect(name, {'tool_choice': each}, beside=tools)}" for each in CHOICES]
    assert "\n".join(rows) == snapshot


LEVEL_MODELS = {
    "openai-chat": ["gpt-5.5"],
    "openai-chat-vllm-adapter": ["Qwen3.8-27B", "DeepSeek-V4-Flash-Vision-Exp", "DeepSeek-V4-Pro", "Qwen3.6"],
    "zai-official": ["glm-5.3", "glm-5.2"],
    "moonshot-official": ["kimi-k3", "kimi-k2.6"],
    "mistral": ["mistral-large-latest", "magistral-small", "codestral-latest"],
    "openai-responses": ["openai/gpt-6-astra", "glm-5.2"],
    "openai-official": ["gpt-6-astra", "gpt-6-luna", "gpt-5.4"],
    "deepseek-official": ["deepseek-v4-pro"],
    "minimax-official": ["MiniMax-M3.1", "MiniMax-M3"],
    "ant-messages": ["claude-opus-5-5"],
    "anthropic-official": ["claude-opus-5-5", "claude-sonnet-5-5", "claude-sonnet-4-6", "claude-haiku-4-5"],
    "google-genai": ["gemini-3-pro-image", "gemini-3-pro", "gemini-3.7-flash", "gemini-3.5-flash", "gemini-2.5-pro"],
    "google-official": ["gemini-3-pro-image", "gemini-3-pro", "gemini-3.1-pro", "gemini-3.5-flash"],
    "bedrock-converse": ["claude-fable-5", "claude-sonnet-5-5", "claude-opus-4-6", "gpt-oss-20b", "qwen3-32b", "nova"],
    "cohere": ["command-a-reasoning", "command-a-03-2025"],
    "ollama": ["gpt-oss:20b", "qwen3:8b"],
}


@each_chat_wire
def test_levels(name, snapshot):
    rows = []
    for model in LEVEL_MODELS[name]:
        levels = {}
        for level in LEVELS:
            levels.setdefault(effect(name, {"thinking_level": level}, model), []).append(level)
        rows += [model, *(f"  {', '.join(alike)}: {change}" for change, alike in levels.items())]
    assert "\n".join(rows) == snapshot


@each_chat_wire
def test_conversation(name, snapshot):
    history = [
        user("Where is this?", image(PNG)),
        assistant(
            thinking("Look it up.", signature="c2ln"),
            text("Checking.", phase="commentary"),
            call("call_1", arguments={"city": "Zürich"}),
            call("functions.clock:1", "clock"),
        ),
        user("Quickly.", result("call_1", images=[PNG]), result("functions.clock:1", "")),
        assistant(thinking("Mild.", encrypted_content="Y2lwaGVy", channel="summary"), "", "It is mild."),
        user("Thanks."),
    ]
    assert "\n".join(map(line, entries_of(encode(name, history)))) == snapshot


ITEMS = {
    "inline image": user(inline(b"png", "image/png")),
    "image URL": user(image("https://example.com/a.png")),
    "PDF": user(inline(b"pdf", "application/pdf")),
    "audio": user(inline(b"mp3", "audio/mpeg")),
    "video": user(inline(b"mp4", "video/mp4")),
    "image from the model": assistant(inline(b"png", "image/png", signature="c2ln")),
    "thinking image": assistant(SKETCH, "A"),
    "embedding": assistant(VECTOR),
    "unsigned thinking": assistant(thinking("T"), "A"),
    "redacted thinking": assistant(thinking("_REDACTED_THINKING", signature="c2ln"), "A"),
    "gateway's thinking": assistant(
        thinking("T", signature="c2ln", format="f", reasoning_field="reasoning"),
        thinking("", encrypted_content="Y2lwaGVy", format="f", reasoning_id="rs_1", reasoning_field="reasoning"),
        "A",
    ),
    "plan, signed call, text": assistant(thinking("T", reasoning_field="tool_plan"), call("c", signature="c2ln"), "A"),
    "thinking alone": assistant(thinking("T", signature="c2ln")),
}


@each_chat_wire
def test_items(name, snapshot):
    """An image URL is refused on the wires that would download it, since nothing is downloaded offline."""
    config = {"prompt_caching": "disable"} if name == "bedrock-converse" else None
    rows = []
    for about, message in ITEMS.items():
        # Many models refuse a request that ends in their own words.
        ends_in_words = message["role"] == "assistant"
        reply = [result("c") for item in message["content_items"] if item["type"] == "tool_call.done"] or ["Go on."]
        rows.append(f"{about}: {sent(name, [message, *[user(*reply)] * ends_in_words], config, part=entries_of)}")
    assert "\n".join(rows) == snapshot


@pytest.mark.parametrize("name", ["google-genai", "google-official"])
def test_speech(name, snapshot):
    voices = [{"speaker": "Ann", "voice": "Kore"}, {"speaker": "Bo", "voice": "Puck"}]
    script = [user("Ann: Hi.\nNote: still Ann.", " Bo : Hello.")]
    calls = {
        "default voice": ([user("Old."), assistant("A"), user("Say it.")], {"system_prompt": "S", "max_tokens": 9}),
        "one voice": ("Say it.", {"tts_config": voices[:1]}),
        "script": (script, {"tts_config": voices}),
        "two voices before 3.8": (script, {"tts_config": voices}, "gemini-3.1-flash-tts"),
        "script with no first name": ("Hi.\nAnn: Hi.", {"tts_config": voices}),
        "blank script": (" \n", {"tts_config": voices}),
        "three voices": ("Say it.", {"tts_config": [*voices, voices[0]]}),
        "two without speakers": ("Say it.", {"tts_config": [{"voice": "Kore"}, {"voice": "Puck"}]}),
        "image": ([user("Say it.", image(PNG))], None),
        "temperature": ("Say it.", {"temperature": 1}),
        "output_schema": ("Say it.", {"output_schema": {}}),
    }
    rows = [f"{about}: {sent(name, *(*each, 'gemini-3.8-flash-tts')[:3])}" for about, each in calls.items()]
    assert "\n".join(rows) == snapshot


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("openai-embedding", "text-embedding-3-small"),
        ("openai-official", "text-embedding-3-small"),
        ("google-embedding", "models/gemini-embedding-2"),
        ("google-genai", "gemini-embedding-2"),
        ("google-official", "gemini-embedding-2"),
        ("mistral", "mistral-embed"),
        ("cohere", "embed-v4.0"),
        ("ollama", "nomic-embed-text"),
    ],
)
def test_embeddings(name, model, snapshot):
    calls = {
        "texts": ([user("a", "b"), assistant("c")], {"embedding_config": {"dimensions": 8}, "temperature": 0}),
        "image": ([user(image(PNG))], None),
        "thinking": ([assistant(thinking("T"), "a")], None),
        "empty text": ([user("")], None),
        "fast_mode": ("a", {"fast_mode": True}),
        "output_schema": ("a", {"output_schema": {}}),
    }
    assert "\n".join(f"{about}: {sent(name, *each, model)}" for about, each in calls.items()) == snapshot


def test_the_mmsp_wire_sends_everything_as_given(snapshot):
    history = [
        user("", image("https://example.com/a.png"), inline(b"pdf", "application/pdf"), result("no call")),
        assistant(thinking("T", signature=b"sig"), SKETCH, call("a b"), VECTOR),
    ]
    history = [message | {"created_at": 1} for message in history]
    body = encode("mmsp", history, {"unknown": 1, "output_schema": {}}, "any")
    assert "\n".join(map(line, [*body.pop("messages"), body])) == snapshot


@pytest.mark.parametrize(
    ("name", "model", "config"),
    [
        ("anthropic-official", "claude-fable-5-1", {"tool_choice": "required"}),
        ("anthropic-official", "claude-haiku-5-5", {"tool_choice": ["weather"]}),
        ("anthropic-official", "claude-opus-4-6", {"fast_mode": True}),
        ("bedrock-converse", "global.anthropic.claude-opus-5-5", {"tool_choice": "required"}),
        ("bedrock-converse", "amazon.nova-pro", {"temperature": 1.5}),
        ("bedrock-converse", "amazon.nova-pro", {"prompt_caching": "enhance"}),
        ("minimax-official", "MiniMax-M3.1", {"tool_choice": "none"}),
        ("minimax-official", "MiniMax-M3.1", {"fast_mode": True}),
        ("moonshot-official", "kimi-k2.6", {"tool_choice": "required"}),
        ("moonshot-official", "kimi-k2.6", {"prompt_caching": "enhance"}),
        ("cohere", "command-a-03-2025", {"output_schema": {"type": "object"}}),
    ],
)
def test_a_setting_that_one_model_lacks_is_refused_by_name(name, model, config):
    assert effect(name, config, model, {"tools": [WEATHER]}) == f"UnsupportedParameterError({next(iter(config))})"


@pytest.mark.parametrize(
    ("name", "model"), [("zai-official", "glm-5.3"), ("deepseek-official", "a/DeepSeek-V4-Pro-0731")]
)
def test_a_model_that_reads_only_text_refuses_an_image_anywhere(name, model):
    in_result = [assistant(call("c")), user(result("c", images=[PNG]))]
    assert sent(name, [user(image(PNG))], model=model) == "UnsupportedContentError(image_url.done)"
    assert sent(name, in_result, model=model) == "UnsupportedContentError(tool_result.done)"


def test_the_trace_id_is_the_cache_key_of_kimi_k2_alone():
    assert effect("moonshot-official", {"trace_id": "run"}, "kimi-k2.6") == 'prompt_cache_key="run"'
    assert effect("moonshot-official", {"trace_id": "run"}, "kimi-k3") == "unused"


HEADERS = {
    "png": lambda side: b"\x89PNG" + bytes(12) + struct.pack(">II", side, 6400),
    "gif": lambda side: b"GIF89a" + struct.pack("<HH", side, 6400),
    "jpeg": lambda side: b"\xff\xd8\xff\xe0\0\4ab\xff\xff\xc0" + struct.pack(">HBHH", 17, 8, 6400, side),
    "webp": lambda side: b"RIFF....WEBPVP8 " + bytes(10) + struct.pack("<HH", side, 6400),
    "lossless webp": lambda side: b"RIFF....WEBPVP8L" + bytes(5) + struct.pack("<I", side - 1 | 6399 << 14),
    "extended webp": lambda side: b"RIFF....WEBPVP8X" + bytes(8) + ((side - 1) | 6399 << 24).to_bytes(6, "little"),
}


@pytest.mark.parametrize("kind", HEADERS)
@pytest.mark.parametrize("name", ["openai-chat", "openai-official"])
def test_only_an_image_of_over_30000_patches_gets_high_detail(name, kind):
    def is_high(data, model="gpt-5.6"):
        url = f"data:image/{kind.split()[-1]};base64,{base64.b64encode(data).decode()}"
        return '"detail": "high"' in line(encode(name, [user(image(url))], model=model))

    large = HEADERS[kind](4801)
    assert is_high(large)
    assert not is_high(HEADERS[kind](4800))
    assert not is_high(large, "gpt-5.5")
    assert not is_high(large[:9])
