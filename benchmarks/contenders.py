"""One adapter per contender.

Each takes (wire, base URL) and returns (prepare, run): prepare(turns, tools) builds its input,
untimed; `await run(input, emit)` makes one request and emits every piece of text. An adapter
imports its library when called, so that a worker loads only the one it measures.
"""

import json
import sys
from collections.abc import AsyncIterable, Awaitable, Callable
from typing import Any

from .prompts import MAX_TOKENS, TOOL, Turn, mmsp_request, native_body
from .wires import ANT, CHAT, GOOGLE, MODELS, RESPONSES, Json

Emit = Callable[[str], None]
Prepare = Callable[[list[Turn], list[Json]], Any]
Client = tuple[Prepare, Callable[[Any, Emit], Awaitable[None]]]

USAGE = {"stream_options": {"include_usage": True}}
FLOOR_TEXT: dict[str, Callable[[Json], Any]] = {
    CHAT: lambda e: e["choices"] and e["choices"][0]["delta"].get("content"),
    ANT: lambda e: e["type"] == "content_block_delta" and e["delta"]["text"],
    RESPONSES: lambda e: e["type"] == "response.output_text.delta" and e["delta"],
    GOOGLE: lambda e: e["candidates"][0]["content"]["parts"][0]["text"],
}
FLOOR_PATH = {
    CHAT: "/chat/completions",
    ANT: "/v1/messages",
    RESPONSES: "/responses",
    GOOGLE: f"/v1beta/models/{MODELS[GOOGLE]}:streamGenerateContent?alt=sse",
}


def as_in_a_bare_install() -> None:
    """httpx imports its CLI wherever click and rich both exist. Neither the floor nor mmsp installs click."""
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]


def floor(wire: str, url: str) -> Client:
    as_in_a_bare_install()
    import httpx

    # The vendor SDKs' limits; httpx's own would queue all but 100 streams.
    client = httpx.AsyncClient(timeout=600, limits=httpx.Limits(max_connections=1000, max_keepalive_connections=100))
    text_of, end = FLOOR_TEXT[wire], b"\r\n\r\n" if wire == GOOGLE else b"\n\n"

    async def run(body: Json, emit: Emit) -> None:
        async with client.stream("POST", url + FLOOR_PATH[wire], json=body) as response:
            response.raise_for_status()
            rest = b""
            async for chunk in response.aiter_bytes():
                *frames, rest = (rest + chunk).split(end)
                for frame in frames:
                    data = frame.partition(b"data: ")[2]
                    if data != b"[DONE]" and (text := text_of(json.loads(data.decode()))):
                        emit(text)

    return lambda *request: {"model": MODELS[wire], "stream": True, **native_body(wire, *request)}, run


async def emit_chat(stream: AsyncIterable[Any], emit: Emit) -> None:
    async for chunk in stream:
        if chunk.choices and (text := chunk.choices[0].delta.content):
            emit(text)


async def emit_responses(stream: AsyncIterable[Any], emit: Emit) -> None:
    async for event in stream:
        if event.type == "response.output_text.delta":
            emit(event.delta)


async def emit_mmsp(stream: AsyncIterable[Any], emit: Emit) -> None:
    async for event in stream:
        for item in event["content_items"]:
            if item["type"] == "text.delta":
                emit(item["text"])


def vendor_sdk(wire: str, url: str) -> Client:
    model = MODELS[wire]
    if wire == GOOGLE:
        from google import genai

        client = genai.Client(api_key="k", http_options={"base_url": url})

        async def run(body: Json, emit: Emit) -> None:
            config = {"tools": body.get("tools"), "automatic_function_calling": {"disable": True}}
            stream = client.aio.models.generate_content_stream(model=model, contents=body["contents"], config=config)
            async for chunk in await stream:
                emit(chunk.candidates[0].content.parts[0].text)

    elif wire == ANT:
        from anthropic import AsyncAnthropic

        client = AsyncAnthropic(api_key="k", base_url=url)

        async def run(body: Json, emit: Emit) -> None:
            async for event in await client.messages.create(model=model, stream=True, **body):
                if event.type == "content_block_delta":
                    emit(event.delta.text)

    else:
        from openai import AsyncOpenAI

        client = AsyncOpenAI(api_key="k", base_url=url)

        async def run(body: Json, emit: Emit) -> None:
            if wire == CHAT:
                await emit_chat(await client.chat.completions.create(model=model, stream=True, **USAGE, **body), emit)
            else:
                await emit_responses(await client.responses.create(model=model, stream=True, **body), emit)

    return lambda *request: native_body(wire, *request), run


def reference(wire: str, url: str) -> Client:
    from mmsp import AutoLLMClient

    client = AutoLLMClient(MODELS[wire], api_key="k", base_url=url, client_type=wire)
    return mmsp_request, lambda request, emit: emit_mmsp(client.streaming_response(*request), emit)


def product(wire: str, url: str) -> Client:
    as_in_a_bare_install()
    import mmsp

    def run(request: Any, emit: Emit) -> Awaitable[None]:
        return emit_mmsp(mmsp.stream(MODELS[wire], *request, client_type=wire, api_key="k", base_url=url), emit)

    return mmsp_request, run


def openai_shaped(wire: str) -> Prepare:
    """The input of litellm and any-llm: OpenAI's, whatever the wire."""
    if wire == RESPONSES:
        return lambda *request: native_body(RESPONSES, *request)
    return lambda *request: {**native_body(CHAT, *request), "max_tokens": MAX_TOKENS}


PROVIDERS = {CHAT: "openai", ANT: "anthropic", RESPONSES: "openai", GOOGLE: "gemini"}


def lite_llm(wire: str, url: str) -> Client:
    import litellm

    litellm.telemetry = False
    litellm.disable_hf_tokenizer_download = True
    base = url + "/v1beta" if wire == GOOGLE else url
    target = {"model": f"{PROVIDERS[wire]}/{MODELS[wire]}", "api_key": "k", "api_base": base, "stream": True}

    async def run(body: Json, emit: Emit) -> None:
        if wire == RESPONSES:
            await emit_responses(await litellm.aresponses(**target, **body), emit)
        else:
            await emit_chat(await litellm.acompletion(**target, **USAGE, **body), emit)

    return openai_shaped(wire), run


def any_llm(wire: str, url: str) -> Client:
    from any_llm import AnyLLM

    client = AnyLLM.create(PROVIDERS[wire], api_key="k", api_base=url)

    async def run(body: Json, emit: Emit) -> None:
        if wire == RESPONSES:
            stream = await client.aresponses(MODELS[wire], body["input"], tools=body.get("tools"), stream=True)
            await emit_responses(stream, emit)
        else:
            usage = USAGE if wire == CHAT else {}
            await emit_chat(await client.acompletion(MODELS[wire], stream=True, **usage, **body), emit)

    return openai_shaped(wire), run


def pydantic_ai(wire: str, url: str) -> Client:
    from importlib import import_module

    from pydantic_ai import messages as m
    from pydantic_ai.direct import model_request_stream
    from pydantic_ai.models import ModelRequestParameters
    from pydantic_ai.tools import ToolDefinition

    module, model_class, provider_class = {
        CHAT: ("openai", "OpenAIChatModel", "OpenAIProvider"),
        ANT: ("anthropic", "AnthropicModel", "AnthropicProvider"),
        RESPONSES: ("openai", "OpenAIResponsesModel", "OpenAIProvider"),
        GOOGLE: ("google", "GoogleModel", "GoogleProvider"),
    }[wire]
    provider = getattr(import_module(f"pydantic_ai.providers.{module}"), provider_class)(api_key="k", base_url=url)
    model = getattr(import_module(f"pydantic_ai.models.{module}"), model_class)(MODELS[wire], provider=provider)

    def message(kind: str, text: str, call: str) -> Any:
        if kind == "call":
            return m.ModelResponse([m.ToolCallPart(TOOL, {"text": text}, call)])
        if kind == "result":
            return m.ModelRequest([m.ToolReturnPart(TOOL, text, call)])
        return m.ModelRequest([m.UserPromptPart(text)]) if kind == "user" else m.ModelResponse([m.TextPart(text)])

    def prepare(turns: list[Turn], tools: list[Json]) -> Any:
        tools = [
            ToolDefinition(name=t["name"], description=t["description"], parameters_json_schema=t["parameters"])
            for t in tools
        ]
        return [message(*t) for t in turns], ModelRequestParameters(function_tools=tools)

    async def run(request: Any, emit: Emit) -> None:
        async with model_request_stream(model, request[0], model_request_parameters=request[1]) as stream:
            async for event in stream:
                if isinstance(event, m.PartDeltaEvent):
                    emit(event.delta.content_delta)
                elif isinstance(event, m.PartStartEvent):
                    emit(event.part.content)

    return prepare, run


def langchain(wire: str, url: str) -> Client:
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

    if wire == GOOGLE:
        from langchain_google_genai import ChatGoogleGenerativeAI as Chat
    elif wire == ANT:
        from langchain_anthropic import ChatAnthropic as Chat
    else:
        from langchain_openai import ChatOpenAI as Chat
    options = {CHAT: {"stream_usage": True}, RESPONSES: {"use_responses_api": True}}.get(wire, {})
    model = Chat(model=MODELS[wire], api_key="k", base_url=url, **options)

    def message(kind: str, text: str, call: str) -> Any:
        if kind == "call":
            return AIMessage("", tool_calls=[{"name": TOOL, "args": {"text": text}, "id": call}])
        if kind == "result":
            return ToolMessage(text, tool_call_id=call)
        return HumanMessage(text) if kind == "user" else AIMessage(text)

    def prepare(turns: list[Turn], tools: list[Json]) -> Any:
        bound = model.bind_tools([{"type": "function", "function": t} for t in tools]) if tools else model
        return bound, [message(*t) for t in turns]

    async def run(request: Any, emit: Emit) -> None:
        async for chunk in request[0].astream(request[1]):
            if text := chunk.text:
                emit(text)

    return prepare, run


# name: (adapter, the distributions whose versions are reported)
CONTENDERS = {
    "floor": (floor, ["httpx", "httpcore"]),
    "vendor-sdk": (vendor_sdk, ["openai", "anthropic", "google-genai"]),
    "reference": (reference, ["mmsp"]),
    "litellm": (lite_llm, ["litellm"]),
    "any-llm": (any_llm, ["any-llm-sdk"]),
    "pydantic-ai": (pydantic_ai, ["pydantic-ai-slim"]),
    "langchain": (langchain, ["langchain-core", "langchain-openai", "langchain-anthropic", "langchain-google-genai"]),
    "product": (product, ["mmsp", "httpx"]),
    "product-fast": (product, ["mmsp", "httpx", "aiohttp"]),
    "baseline": (product, ["mmsp", "httpx"]),
    "baseline-fast": (product, ["mmsp", "httpx", "aiohttp"]),
}
# The contenders that are mmsp, and what each adds to its environment.
PRODUCTS = {name: {"MMSP_FAST": str(int("fast" in name))} for name in CONTENDERS if CONTENDERS[name][0] is product}
BASELINES = ("baseline", "baseline-fast")
