"""Every model in the tables, on every host that serves it: a plain call, a tool turn, each level and a schema.

Each request fits the model's row and the vendor's request types, or is refused by name. To keep this quick, models
whose rows differ in nothing that shapes a request are tried once on each host.
"""

import json
from functools import cache

import pytest

import mmsp
from mmsp.engine.compiled.mapping import load_plan
from mmsp.engine.loading.models import all_ids, facts_of
from tests.support.builders import WEATHER, assistant, call, result, user
from tests.support.peers import misfits

pytestmark = pytest.mark.slow

GATEWAYS = ["openai-chat", "openrouter", "openrouter-responses", "vercel", "github-models", "databricks"]
OPEN_HOSTS = """azure-foundry baseten bedrock-converse bedrock-mantle bedrock-mantle-chat cerebras cloudflare
    compatible-chat dashscope deepinfra fireworks groq huggingface llamacpp lmstudio nebius novita nvidia ollama
    ollama-chat ollama-cloud ovhcloud sambanova siliconflow together venice vllm vllm-responses watsonx"""
OWN_HOSTS = {
    "claude": "anthropic-official ant-messages azure-anthropic bedrock-anthropic bedrock-converse vertex-anthropic",
    "command": "cohere",
    "deepseek": "deepseek-official deepseek-chat deepseek-messages",
    "gemini": "google-official google-genai gemini-chat vertex",
    "gemma": "google-genai",
    "glm": "zai-official",
    "gpt": "openai-official openai-responses azure-openai azure-openai-chat",
    "grok": "xai xai-responses azure-foundry",
    "kimi": "moonshot-official moonshot-global",
    "llama": "bedrock-converse",
    "minimax": "minimax-official minimax-chat minimax-messages",
    "mistral": "mistral",
    "nova": "bedrock-converse",
    "qwen": "dashscope",
    "sonar": "perplexity",
}
# The vendor whose request types a host takes. `None` stands for every family.
TYPED = {
    "openai-chat": "gpt",
    "openai-official": "gpt",
    "anthropic-official": None,
    "google-genai": None,
    "google-official": None,
    "mistral": None,
    "cohere": None,
    "bedrock-converse": None,
    "ollama": None,
}
LEVELS = [level.value for level in mmsp.ThinkingLevel]
CALLS = {
    "plain": ("Hello", {}),
    "tools": ([user("Weather?"), assistant(call("toolu_01")), user(result("toolu_01"))], {"tools": [WEATHER]}),
    "output_schema": ("Hello", {"output_schema": WEATHER["parameters"]}),
    **{level: ("Hello", {"thinking_level": level}) for level in LEVELS},
}
LEVEL_FIELDS = {"effort", "reasoning_effort", "thinkingLevel", "thinking_level", "maxReasoningEffort"}
THINKING_FIELDS = LEVEL_FIELDS | {"reasoning", "thinking", "thinkingConfig", "reasoningConfig", "enable_thinking"}
LIMIT_FIELDS = {"max_tokens", "maxTokens"}

IDS = [model if facts_of(model) else f"claude-{model}" for model in all_ids()]  # its rows leave the family's word out
MODELS = {model: row for model in IDS if (row := facts_of(model)).get("kind", "chat") == "chat"}


def hosts_of(row):
    open_hosts = OPEN_HOSTS.split() if row.get("open_weights") else ()
    return {*GATEWAYS, *OWN_HOSTS[row["family"]].split(), *open_hosts}


HOSTS = sorted({host for row in MODELS.values() for host in hosts_of(row)})


def shaping(row):
    return json.dumps({fact: value for fact, value in row.items() if fact not in ("context", "inputs")}, sort_keys=True)


def requests(host):
    """Each model, call and body. A refusal must name the setting, and a plain call is never refused."""
    mapping = mmsp.load_mapping(host)
    for model in {shaping(row): model for model, row in MODELS.items() if host in hosts_of(row)}.values():
        for name, (messages, config) in CALLS.items():
            try:
                yield model, name, mapping.encode(model, messages, config)
            except mmsp.UnsupportedParameterError as error:
                assert error.parameter in config and f"`{error.parameter}`" in str(error), (model, name, error)


def fields(value, names):
    if isinstance(value, dict):
        yield from (value[name] for name in names & value.keys())
        value = list(value.values())
    for member in value if isinstance(value, list) else ():
        yield from fields(member, names)


@cache
def facts_on(host, model):
    return load_plan(host).select(model, MODELS[model], None, None)[1]


def test_the_tables_are_not_empty_and_each_family_has_its_makers_host():
    assert len(MODELS) > 150
    assert {row["family"] for row in MODELS.values() if not row.get("open_weights")} <= OWN_HOSTS.keys()


@pytest.mark.parametrize("host", HOSTS)
def test_each_request_fits_its_models_row(host):
    for model, name, body in requests(host):
        facts, place = facts_on(host, model), (model, name, body)
        assert facts.get(name) is not False, place
        assert all(limit <= (facts.get("max_output") or limit) for limit in fields(body, LIMIT_FIELDS)), place
        if facts.get("thinking") == "never":
            assert not list(fields(body, THINKING_FIELDS)), place
        if facts.get("levels") and facts.get("thinking") in ("effort", "adaptive"):
            assert {level.lower() for level in fields(body, LEVEL_FIELDS)} <= set(facts["levels"]), place
        if name == "tools":
            assert "18 °C" in json.dumps(body, ensure_ascii=False), place
        if name == "output_schema":
            assert "city" in json.dumps(body), place


@pytest.mark.peers
def test_each_request_fits_the_vendors_request_types():
    distinct = {
        (host, json.dumps(body | {"model": ""})): [host, f"{model},{name}", body]
        for host, family in TYPED.items()
        for model, name, body in requests(host)
        if family in (None, MODELS[model]["family"])
    }
    assert len(distinct) > 100
    # The API takes the thinking type `between_tools`, which its library does not list yet.
    assert [line for line in misfits(distinct.values()) if "'between_tools'" not in line] == []
