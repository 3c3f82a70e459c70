"""A tool round trip through each vendor's SDK and the reference package, written as their own examples are.

sdk_program.py URL KEY MODEL... prints, for each client and model, the call that it got and the answer that followed.
It runs in the environment of `.ci/peers.txt`.
"""

import asyncio
import json
import sys

import anthropic
import openai
from google import genai
from google.genai import types

from mmsp import AutoLLMClient

URL, KEY, *MODELS = sys.argv[1:]
QUESTION = "What is the weather in Paris? Use the weather tool."
REPORT = "It is 23 degrees in Paris. Tell the user so in a plain English sentence, without calling a function."
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOL = {"name": "weather", "description": "The weather in a city"}
FORCED = "smol" in MODELS[0]  # a small model calls a tool only when it must, and a model that thinks cannot be forced

# Each response is checked against the SDK's own types.
STRICT = {"api_key": KEY, "max_retries": 0, "_strict_response_validation": True}
OPENAI, ANTHROPIC = openai.OpenAI(base_url=f"{URL}/v1", **STRICT), anthropic.Anthropic(base_url=URL, **STRICT)
GOOGLE = genai.Client(api_key=KEY, http_options={"base_url": URL})


def chat(model, streams):
    def ask(choice):
        tools = [{"type": "function", "function": TOOL | {"parameters": SCHEMA}}]
        request = {"model": model, "messages": messages, "tools": tools, "tool_choice": choice}
        if not streams:
            return OPENAI.chat.completions.create(**request).choices[0].message
        with OPENAI.chat.completions.stream(**request, stream_options={"include_usage": True}) as stream:
            return stream.get_final_completion().choices[0].message

    messages = [{"role": "user", "content": QUESTION}]
    messages.append(reply := ask("required" if FORCED else "auto"))
    (call,) = reply.tool_calls
    messages.append({"role": "tool", "tool_call_id": call.id, "content": REPORT})
    return call.function.name, json.loads(call.function.arguments), ask("auto").content


def responses(model, streams):
    def ask(choice):
        tools = [{"type": "function", "parameters": SCHEMA, **TOOL}]
        request = {"model": model, "input": items, "tools": tools, "tool_choice": choice, "store": False}
        if not streams:
            return OPENAI.responses.create(**request)
        with OPENAI.responses.stream(**request) as stream:
            return stream.get_final_response()

    items = [{"role": "user", "content": QUESTION}]
    items += ask("required" if FORCED else "auto").output
    (call,) = (item for item in items[1:] if item.type == "function_call")
    items.append({"type": "function_call_output", "call_id": call.call_id, "output": REPORT})
    return call.name, json.loads(call.arguments), ask("auto").output_text


def messages(model, streams):
    def ask(choice):
        request = {"model": model, "messages": history, "max_tokens": 200, "tool_choice": {"type": choice}}
        request["tools"] = [TOOL | {"input_schema": SCHEMA}]
        if not streams:
            return ANTHROPIC.messages.create(**request).content
        with ANTHROPIC.messages.stream(**request) as stream:
            return stream.get_final_message().content

    history = [{"role": "user", "content": QUESTION}]
    history.append({"role": "assistant", "content": ask("any" if FORCED else "auto")})
    (call,) = (block for block in history[-1]["content"] if block.type == "tool_use")
    history.append({"role": "user", "content": [{"type": "tool_result", "tool_use_id": call.id, "content": REPORT}]})
    return call.name, call.input, "".join(block.text for block in ask("auto") if block.type == "text")


def gemini(model, streams):
    def ask(message, mode):
        config = {
            "tools": [{"function_declarations": [TOOL | {"parameters": SCHEMA}]}],
            "tool_config": {"function_calling_config": {"mode": mode}},
        }
        chunks = session.send_message_stream(message, config) if streams else [session.send_message(message, config)]
        return [part for chunk in chunks for part in chunk.parts]

    session = GOOGLE.chats.create(model=model)
    (call,) = (part.function_call for part in ask(QUESTION, "ANY" if FORCED else "AUTO") if part.function_call)
    parts = ask(types.Part.from_function_response(name=call.name, response={"output": REPORT}), "AUTO")
    return call.name, call.args, "".join(part.text or "" for part in parts if not part.thought)


async def reference(model):
    async def ask(item, choice):
        config = {"tools": [TOOL | {"parameters": SCHEMA}], "tool_choice": choice}
        async for _ in client.streaming_response_stateful({"role": "user", "content_items": [item]}, config):
            pass
        return client.get_history()[-1]["content_items"]

    client = AutoLLMClient(model=model, api_key=KEY, base_url=f"{URL}/v1", client_type="mmsp")
    call = (await ask({"type": "text.done", "text": QUESTION}, "required" if FORCED else "auto"))[-1]
    items = await ask({"type": "tool_result.done", "tool_call_id": call["tool_call_id"], "text": REPORT}, "auto")
    return call["name"], call["arguments"], "".join(item.get("text", "") for item in items)


async def main():
    trips = {f"reference on {model}": await reference(model) for model in MODELS}
    for client in (chat, responses, messages, gemini):
        for model in MODELS:
            trips[f"{client.__name__} on {model}"] = client(model, streams=False)
            trips[f"{client.__name__} on {model}, streamed"] = client(model, streams=True)
    listed = [
        [each.id for each in OPENAI.models.list()],
        [each.id for each in ANTHROPIC.models.list()],
        [each.name.removeprefix("models/") for each in GOOGLE.models.list()],
    ]
    print(json.dumps({"trips": trips, "listed": listed}))


asyncio.run(main())
