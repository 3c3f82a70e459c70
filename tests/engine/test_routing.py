import sys

import pytest

import mmsp
from mmsp.engine.loading import catalog
from mmsp.engine.routing import route
from tests.support.builders import chat_answer


def routed(model, client_type=None):
    mapping, model = route(model, client_type)
    return mapping.name, model


def test_order(monkeypatch):
    assert routed("Claude-Opus-5") == ("anthropic-official", "Claude-Opus-5")
    assert routed("OpenAI:gpt-5") == ("openai-chat", "gpt-5")
    assert routed("ollama:mistral:7b") == routed("mistral:7b", "ollama") == ("ollama", "mistral:7b")
    monkeypatch.setenv("CLIENT_TYPE", "ollama")
    assert routed("claude-x") == ("ollama", "claude-x")
    assert routed("qwen3:8b") == ("ollama", "qwen3:8b")
    assert routed("cohere:command") == ("cohere", "command")


@pytest.mark.parametrize(
    ("model", "client_type", "advice"), [("llama", None, "provider:model"), ("m", "cohear", "`cohere`")]
)
def test_no_route(model, client_type, advice):
    with pytest.raises(mmsp.RoutingError, match=advice):
        mmsp.stream(model, "Hi", client_type=client_type)


def test_a_users_folder_comes_first_and_is_read_again_when_it_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("MMSP_MAPPINGS", f":{tmp_path}")
    for seed in (1, 22):
        (tmp_path / "cohere.yml").write_text(f"extends: cohere\nrequest: {{body: {{seed: {seed}}}}}")
        assert route("cohere:m", None)[0].encode("m", "Hi")["seed"] == seed


def test_the_working_directory_is_never_searched(tmp_path, monkeypatch):
    (tmp_path / "acme.yaml").write_text("extends: openai-chat")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MMSP_MAPPINGS", "")
    for model in ("acme:m", "acme.yaml:m", "./acme.yaml:m"):
        with pytest.raises(mmsp.RoutingError):
            route(model, None)


def test_an_installed_package(tmp_path, monkeypatch, request):
    (tmp_path / "acme_llm").mkdir()
    (tmp_path / "acme_llm/__init__.py").write_text("raise SystemExit")
    (tmp_path / "acme_llm/acme.yaml").write_text("extends: openai-chat")
    (tmp_path / "acme-1.dist-info").mkdir()
    (tmp_path / "acme-1.dist-info/METADATA").write_text("Name: acme\nVersion: 1")
    (tmp_path / "acme-1.dist-info/entry_points.txt").write_text("[mmsp.mappings]\nacme = acme_llm")
    monkeypatch.syspath_prepend(tmp_path)
    catalog._installed.cache_clear()
    request.addfinalizer(catalog._installed.cache_clear)
    assert routed("acme:m") == ("acme", "m")
    assert "acme_llm" not in sys.modules


def test_the_environments_key_goes_only_where_it_was_set_for(server, monkeypatch):
    server.reply(chat_answer("Hi"))
    monkeypatch.setenv("OPENAI_API_KEY", "from-the-environment")
    mmsp.stream("openai-chat:m", "Hi", base_url=" HTTPS://API.openai.com/v1/ ").close()
    with pytest.raises(mmsp.ApiKeyRequiredError) as raised:
        mmsp.stream("openai-chat:m", "Hi", base_url=server.url)
    assert (raised.value.api_key_env, raised.value.base_url_env) == ("OPENAI_API_KEY", "OPENAI_BASE_URL")

    other_host = mmsp.load_mapping({"extends": "openai-chat", "endpoint": {"base_url": server.url}})
    mmsp.stream("m", "Hi", client_type=other_host).collect()
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    mmsp.stream("openai-chat:m", "Hi").collect()
    assert [request.headers.get("authorization") for request in server.requests] == [
        None,
        "Bearer from-the-environment",
    ]


def test_an_overlay_replaces_a_header_whatever_its_case(server):
    server.reply(chat_answer("Hi"))
    overlay = mmsp.load_mapping(
        {"extends": "openai-chat", "request": {"headers": {"Authorization": None, "X-Key": "$api_key"}}}
    )
    mmsp.stream("m", "Hi", client_type=overlay, api_key="secret", base_url=server.url).collect()
    assert server.requests[0].headers["x-key"] == "secret" and "authorization" not in server.requests[0].headers
