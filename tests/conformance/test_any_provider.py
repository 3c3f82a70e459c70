"""Every recorded answer, with its tool results, continues on every chat wire."""

import copy

import pytest

import mmsp
from mmsp.engine.loading import catalog
from mmsp.engine.loading.operations import BY_KIND
from tests.conformance.recordings import ANSWERS
from tests.support.builders import WEATHER, result, user
from tests.support.peers import misfits
from tests.wires.support import CHAT_MODELS

pytestmark = pytest.mark.slow

WITH_TYPES = ["openai-chat", "openai-official", "anthropic-official", "google-genai", "google-official", "mistral"]
WITH_TYPES += ["cohere", "bedrock-converse", "ollama"]
MEDIA = ("inline_data.done", "inline_thinking.done")


def histories():
    for recording in ANSWERS:
        events = mmsp.load_mapping(recording.client_type).decode(recording.model, recording.body)
        items = [item for event in events for item in event["content_items"] if item["type"].endswith(".done")]
        if items[0]["type"] != "embedding.done":
            calls = [item for item in items if item["type"] == "tool_call.done"]
            results = [result(call["tool_call_id"], f"<result {number}>") for number, call in enumerate(calls)]
            answer = {"role": "assistant", "content_items": items}
            yield recording.name, [user("Hello"), answer, user(*results or ["Go on."])]


HISTORIES = dict(histories())


def requests(name):
    """Only media may be refused, by name, and an answer that is nothing but thinking."""
    mapping = mmsp.load_mapping(name)
    for source, history in HISTORIES.items():
        try:
            yield source, mapping.encode(CHAT_MODELS.get(name, "some-model"), history, {"tools": [WEATHER]})
        except (mmsp.UnsupportedContentError, mmsp.InvalidMessageError) as error:
            is_only_thinking = all("thinking" in item or item.get("text") == "" for item in history[1]["content_items"])
            assert error.item_type in MEDIA or is_only_thinking, (source, error)


def leaves(value, marks=()):
    """Each text, with the keys that lead to it and the types of the objects around it."""
    if isinstance(value, dict):
        marks = (*marks, str(value.get("type")), "thought" if value.get("thought") else "")
        for key, member in value.items():
            yield from leaves(member, (*marks, key))
    elif isinstance(value, list):
        for member in value:
            yield from leaves(member, marks)
    elif isinstance(value, str):
        yield value, " ".join(marks).lower()


# Perplexity takes no tools.
@pytest.mark.parametrize("name", [name for name in catalog.names() if not name.endswith((*BY_KIND, "perplexity"))])
def test_no_call_or_result_is_lost_and_no_thinking_turns_into_text(name):
    sent = dict(requests(name))
    assert len(sent) > 0.9 * len(HISTORIES) > 100
    for source, body in sent.items():
        _, answer, following = HISTORIES[source]
        body.pop("tools", None), body.pop("toolConfig", None)
        texts = list(leaves(body))
        words = [text for text, _ in texts]
        plain = "".join(
            text for text, marks in texts if not any(m in marks for m in ("think", "thought", "reason", "plan"))
        )
        said = "".join(item.get("text", "") for item in answer["content_items"])
        called = [item["name"] for item in answer["content_items"] if "name" in item]
        assert all(words.count(tool) >= called.count(tool) for tool in called), source
        assert all(words.count(item["text"]) == 1 for item in following["content_items"]), source
        for item in answer["content_items"]:
            assert item.get("text", "").strip() in plain, source
            if len(thought := item.get("thinking", "")) > 10 and thought not in said:
                assert thought not in plain, source


@pytest.mark.peers
def test_the_bodies_fit_the_vendors_own_request_types():
    lines = [[name, source, body] for name in WITH_TYPES for source, body in requests(name)]

    # The check can fail: each wire's last entry gets a key that no vendor has.
    damaged = copy.deepcopy(list({name: [name, "damaged", body] for name, _, body in lines}.values()))
    for _, _, body in damaged:
        next(body[key] for key in ("messages", "input", "contents") if key in body)[-1]["stray"] = 1

    found = misfits(lines + damaged)  # in one run, because the vendors' libraries take seconds to import
    assert [line for line in found if line.split()[1] != "damaged:"] == []
    assert {line.split()[0] for line in found} == set(WITH_TYPES)
