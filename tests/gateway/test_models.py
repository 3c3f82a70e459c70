"""Looking up a model, and Gemini's embeddings."""

import json

import pytest

import mmsp
from tests.faults.provider import refusal
from tests.gateway.providers import row
from tests.gateway.support import CHAT

CLAUDE = {
    "server_model_id": "team/coder",
    "model_id": "claude-sonnet-4-6",
    "api_key": "k",
    "base_url": "http://127.0.0.1:9",
}
HI = {"content": {"parts": [{"text": "Hi"}]}}


@pytest.mark.parametrize(
    ("path", "headers", "members", "limit"),
    [
        ("/v1/models", {}, "data", None),
        ("/v1/models", {"anthropic-version": "2023-06-01"}, "data", "max_input_tokens"),
        ("/v1/models", {"x-goog-api-key": "k"}, "models", "inputTokenLimit"),
        ("/v1beta/models", {}, "models", "inputTokenLimit"),
    ],
)
def test_one_model_is_as_it_is_in_the_list(gateway, path, headers, members, limit):
    gateway.serve(CLAUDE)
    one = gateway.http.get(f"{path}/team/coder", headers=headers).json()
    assert gateway.http.get(path, headers=headers).json()[members] == [one]
    assert one[limit] == mmsp.model_info("claude-sonnet-4-6").context if limit else one["id"] == "team/coder"
    assert gateway.http.get(f"{path}/other", headers=headers).status_code == 404


def embed(gateway, provider, method, body, count=1):
    vectors = [{"index": at, "embedding": [at, 0.5]} for at in range(count)]
    provider.play(refusal(200, {"data": vectors, "usage": {"prompt_tokens": 2}}))
    gateway.serve(row(CHAT, provider, "m") | {"model_id": "text-embedding-3-small"})
    return gateway.http.post(f"/v1beta/models/m:{method}", json=body)


def test_gemini_embeds_one_content(gateway, provider):
    response = embed(gateway, provider, "embedContent", HI | {"output_dimensionality": 2})
    assert response.json() == {"embedding": {"values": [0, 0.5]}}
    assert json.loads(provider.requests[0].content)["dimensions"] == 2


def test_gemini_embeds_a_batch(gateway, provider):
    requests = [HI | {"model": "models/m", "taskType": "RETRIEVAL_QUERY", "outputDimensionality": 2}] * 2
    response = embed(gateway, provider, "batchEmbedContents", {"requests": requests}, 2)
    assert response.json() == {"embeddings": [{"values": [0, 0.5]}, {"values": [1, 0.5]}]}


@pytest.mark.parametrize(
    "settings",
    [
        {"embedContentConfig": {"taskType": "RETRIEVAL_QUERY", "outputDimensionality": 2}},
        {"embed_content_config": {"task_type": "RETRIEVAL_QUERY", "output_dimensionality": 2}},
        {"task_type": "RETRIEVAL_QUERY", "output_dimensionality": 2},
    ],
)
def test_a_size_is_kept_in_each_place_and_spelling(gateway, provider, settings):
    one = embed(gateway, provider, "embedContent", HI | settings)
    assert one.status_code == 200 and provider.requests[-1].json["dimensions"] == 2
    batch = embed(gateway, provider, "batchEmbedContents", {"requests": [HI | settings] * 2}, 2)
    assert batch.status_code == 200 and provider.requests[-1].json["dimensions"] == 2


@pytest.mark.parametrize(
    ("other", "named"),
    [
        ({"outputDimensionality": 2}, "the same"),
        ({"taskType": "CLUSTERING"}, "`taskType` must"),
        ({"title": "T"}, "`title`"),
        ({"embedContentConfig": {"taskType": "CLUSTERING"}}, "`taskType` must"),
        ({"embedContentConfig": {"documentOcr": True}}, "takes only"),
        ({"content": {"parts": [{"text": ""}]}}, "not empty"),
        ({"content": None}, "needs `parts`"),
    ],
)
def test_a_batch_that_would_get_other_vectors_is_refused(gateway, provider, other, named):
    response = embed(gateway, provider, "batchEmbedContents", {"requests": [HI, HI | other]}, 2)
    assert response.status_code == 400 and named in response.json()["error"]["message"]
