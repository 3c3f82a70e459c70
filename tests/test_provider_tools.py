"""The config key `provider_tools`, apart from any one wire."""

import pytest

import mmsp
from mmsp.protocol.configs import checked_config
from tests.support.builders import WEATHER, user
from tests.wires.support import encode

OFFLINE = {"base_url": "http://127.0.0.1:9", "api_key": "k"}


def test_a_mapping_sees_each_tool_once_and_as_a_map():
    given = ["web_search", {"name": "web_fetch", "max_uses": 2, "blocked_domains": []}, {"name": "web_search"}]
    seen = [{"name": "web_search"}, {"name": "web_fetch", "max_uses": 2}]
    assert checked_config({"provider_tools": given}, "any") == {"provider_tools": seen}
    assert checked_config({"provider_tools": []}, "any") == {}
    assert checked_config({"provider_tools": given, "tool_choice": "none"}, "any") == {}


@pytest.mark.parametrize("name", ["google-genai", "google-official", "vertex", "venice"])
def test_none_offers_no_search_where_the_hosts_own_none_would_allow_one(name):
    model = "llama-3.3-70b" if name == "venice" else "gemini-3.8-flash"

    def body(**config):
        return encode(name, [user("Hi")], {"tools": [WEATHER]} | config, model)

    assert body(provider_tools=["web_search"]) != body()
    assert body(provider_tools=["web_search"], tool_choice="none") == body(tool_choice="none")


@pytest.mark.parametrize(
    "tools",
    [
        "web_search",
        ["search"],
        [{"name": "web_search", "max_uses": 0}],
        [{"name": "web_search", "allowed_domains": []}],
        [{"name": "web_search", "allowed_domain": ["a.example"]}],
        ["web_search", {"name": "web_search", "max_uses": 1}],
    ],
)
def test_a_faulty_list_is_refused(tools):
    with pytest.raises(mmsp.UnsupportedParameterError, match="provider_tools"):
        checked_config({"provider_tools": tools}, "any")


def test_a_provider_that_lacks_a_tool_refuses_it_by_name_and_never_drops_it():
    with pytest.raises(mmsp.UnsupportedParameterError, match="web_fetch"):
        mmsp.stream("ollama:qwen3", "Hi", {"provider_tools": ["web_fetch"]}, drop_unsupported=True, **OFFLINE)
    assert mmsp.model_info("ollama:qwen3").provider_tools == ()


@pytest.mark.parametrize("model", ["claude-opus-4-6", "gpt-5.5", "gemini-2.5-pro", "openai-chat:any", "ollama:qwen3"])
def test_tools_in_extra_body_join_the_callers_own(model):
    config, extra = {"tools": [{"name": "book"}]}, {"tools": [{"type": "other"}]}
    own, added = mmsp.stream(model, "Hi", config, extra_body=extra, **OFFLINE).request.body["tools"]
    assert "book" in str(own) and added == {"type": "other"}
