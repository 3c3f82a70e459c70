"""What programs written for the reference package import and send."""

import copy
import json
import subprocess
import sys

import pytest

import mmsp
from mmsp.base_client import LLMClient
from mmsp.engine.loading import catalog
from mmsp.engine.loading.models import is_listed
from mmsp.integration.tracer import Tracer
from mmsp.legacy import normalize_legacy_messages
from tests.support.builders import assistant, chat_answer, inline, user

WIRES = [
    "openai-chat",
    "openai-responses",
    "ant-messages",
    "google-genai",
    "google-official",
    "bedrock-converse",
    "cohere",
    "ollama",
]


def test_a_client_is_an_llm_client_and_the_legacy_module_has_its_function():
    assert isinstance(mmsp.AutoLLMClient("llamacpp:m"), LLMClient)
    assert normalize_legacy_messages is mmsp.normalize_legacy_messages


def test_importing_the_package_gives_its_modules():
    program = "import mmsp; mmsp.abort_signal, mmsp.base_client, mmsp.errors, mmsp.legacy, mmsp.registry, mmsp.types"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("model", ["claude-sonnet-5-5", "groq:m", "openai:gpt-5.5-pro"])
def test_an_empty_client_type_is_unset(model):
    assert mmsp.model_info(model, client_type="") == mmsp.model_info(model)


def test_a_client_with_an_empty_client_type_follows_the_environment(server, monkeypatch):
    monkeypatch.setenv("CLIENT_TYPE", "openai-chat")
    server.reply(chat_answer("Hello"))
    client = mmsp.AutoLLMClient("a-model", "key", server.url, client_type="")
    assert list(client.streaming_response([user("Hi")]))[-1]["finish_reason"] == "stop"


@pytest.mark.parametrize("wire", WIRES)
def test_a_tool_needs_no_description(wire):
    body = json.dumps(mmsp.load_mapping(wire).encode("m", [user("Hi")], {"tools": [{"name": "clock"}]}))
    assert '"clock"' in body and "description" not in body


@pytest.mark.parametrize("wire", ["google-genai", "google-official"])
@pytest.mark.parametrize(
    "shape", [{"image_size": "4K", "aspect_ratio": "4:5"}, {"image_size": "512"}, {"image_size": "1024x768"}], ids=str
)
def test_the_vendors_image_shapes_are_sent(wire, shape):
    body = json.dumps(mmsp.load_mapping(wire).encode("gemini-3.1-flash-image", [user("Draw")], {"image_config": shape}))
    assert all(f'"{value}"' in body for value in shape.values())


def test_an_unknown_image_size_is_refused_with_the_choices():
    with pytest.raises(mmsp.UnsupportedParameterError, match=r'"4K" or "8K" or text that matches .*, not "3K"'):
        mmsp.load_mapping("google-genai").encode("m", [user("Draw")], {"image_config": {"image_size": "3K"}})


@pytest.mark.parametrize("usage", [{}, {"prompt_tokens": 3}])
def test_partial_usage_and_a_float_time_are_sent_and_traced_in_their_exact_form(server, tmp_path, usage):
    messages = [user("Hi"), assistant("Hello") | {"usage_metadata": usage}, user("More")]
    messages = [message | {"created_at": 1790000000000.75} for message in messages]
    before = copy.deepcopy(messages)
    server.reply(chat_answer("Yes"))
    assert mmsp.stream("llamacpp:m", messages, {"trace_id": "t"}, base_url=server.url).collect()["content_items"]
    traced = mmsp.history.load(tmp_path / "cache" / "t.json")[1]
    assert (traced["created_at"], len(traced["usage_metadata"])) == (1790000000000, 4)
    assert traced["usage_metadata"].items() >= usage.items()
    assert messages == before


@pytest.mark.parametrize("fields", [{"created_at": float("nan")}, {"usage_metadata": {"prompt_tokens": "3"}}], ids=str)
def test_metadata_that_means_nothing_is_still_refused(fields):
    with pytest.raises(mmsp.InvalidMessageError, match=next(iter(fields))):
        mmsp.stream("llamacpp:m", [user("Hi") | fields])


class TestTracer:
    def test_it_writes_a_trace_and_its_transcript(self, tmp_path):
        history = [user("Look", inline(b"\x89PNG", "image/png")), assistant("A dot")]
        Tracer(tmp_path / "own").save_history("m", history, "runs/1", {"thinking_level": mmsp.ThinkingLevel.LOW})
        path = tmp_path / "own" / "runs" / "1.json"
        assert mmsp.history.load(path) == history
        assert json.loads(path.read_bytes())["config"] == {"thinking_level": "low", "model": "m"}
        assert "A dot" in path.with_suffix(".txt").read_text()

    def test_it_keeps_the_calls_of_the_trace_that_it_replaces(self, server, tmp_path):
        server.reply(chat_answer("Hello"))
        answer = mmsp.stream("llamacpp:m", "Hi", {"trace_id": "t"}, base_url=server.url).collect()
        Tracer().save_history("m", [user("Hi"), answer, user("Thanks")], "t", {})
        assert [call["message_index"] for call in json.loads((tmp_path / "cache/t.json").read_bytes())["calls"]] == [1]

    @pytest.mark.parametrize(
        ("history", "file_id", "config", "error"),
        [
            ([], "../outside", {}, mmsp.UnsupportedParameterError),
            ([], "t", {"stop": {"a set"}}, mmsp.UnsupportedParameterError),
            ([{"role": "system"}], "t", {}, mmsp.InvalidMessageError),
        ],
    )
    def test_it_writes_nothing_that_is_wrong(self, tmp_path, history, file_id, config, error):
        with pytest.raises(error):
            Tracer(tmp_path / "own").save_history("m", history, file_id, config)
        assert list(tmp_path.rglob("*.json")) == []


class TestSupportedModels:
    @staticmethod
    def by_id(currency="USD"):
        return {entry["model"]: entry for entry in mmsp.list_supported_models(currency)}

    def test_each_has_a_row_and_makes_a_client(self, monkeypatch):
        monkeypatch.setenv("CLIENT_TYPE", "ollama")
        entries = mmsp.list_supported_models()
        assert {entry["client"] for entry in entries} >= {catalog.name_for_prefix(each) for each in catalog.prefixes()}
        assert [entry["model"] for entry in entries if not is_listed(entry["model"])] == []
        for entry in entries:
            assert entry["client"] == catalog.name_for_model(entry["model"])
            mmsp.AutoLLMClient(entry["model"], "key", entry["base_url"], entry["client"])

    def test_modalities_and_limits_come_from_the_tables(self):
        models = self.by_id()
        kinds = ["gpt-5.5", "gemini-3.1-flash-image", "gemini-3.8-flash-tts", "gemini-embedding-2"]
        assert [models[model]["output_modalities"] for model in kinds] == [["Text"], ["Image"], ["Audio"], ["Embed"]]
        assert models["gemini-3.8-flash"]["input_modalities"] == ["Text", "Image", "Video", "Audio"]
        assert models["gpt-5.5"]["context_window"] == mmsp.model_info("gpt-5.5").context

    def test_prices_are_for_a_million_tokens_in_the_currency(self):
        dollars, yuan = (self.by_id(currency)["claude-sonnet-4-6"]["pricing"] for currency in ("USD", "CNY"))
        assert dollars == {
            "currency": "USD",
            "prompt_tokens": 3,
            "cached_tokens": 0.3,
            "thoughts_tokens": 15,
            "response_tokens": 15,
        }
        assert (yuan["currency"], yuan["prompt_tokens"]) == ("CNY", 21)
        with pytest.raises(mmsp.UnsupportedParameterError, match="EUR"):
            mmsp.list_supported_models("EUR")

    def test_without_the_extra_there_are_no_prices(self, monkeypatch):
        monkeypatch.setitem(sys.modules, "genai_prices", None)
        assert {"pricing" in entry for entry in mmsp.list_supported_models()} == {False}

    def test_a_users_table_adds_to_the_list(self, tmp_path, monkeypatch):
        (tmp_path / "models").mkdir()
        (tmp_path / "models/own.yaml").write_text("models: [{ids: [owl-1], context: 99}]\nlisted: ['groq:owl-1']")
        monkeypatch.setenv("MMSP_MAPPINGS", str(tmp_path))
        entry = self.by_id()["owl-1"]
        assert (entry["client"], entry["context_window"]) == ("groq", 99)
