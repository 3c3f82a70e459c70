import copy
import random

import pytest

import mmsp
from mmsp.history import trim
from mmsp.history.trimming import estimate_tokens
from mmsp.protocol.turns import pair_calls
from tests.support.builders import assistant, call, image, inline, result, text, user


def step(id):
    return [assistant(call(id)), user(result(id))]


def test_the_newest_whole_turns_are_kept():
    history = [assistant("Welcome"), user("a"), *step("1"), assistant("A"), user("b"), *step("2"), assistant("B")]
    assert trim(history, max_tokens=99, count=len) == trim(history, max_tokens=8, count=len) == history[1:]
    assert trim(history, max_tokens=7, count=len) == history[5:]
    assert trim([], max_tokens=0) == []


def test_a_long_run_keeps_its_question_and_its_newest_steps():
    history = [user("old"), assistant("Old"), user("task"), *step("1"), *step("2"), *step("3")]
    assert trim(history, max_tokens=6, count=len) == [user("task"), *step("2"), *step("3")]
    with pytest.raises(mmsp.InvalidHistoryError, match=r"/2: the shortest .* has 3 tokens, but max_tokens is 2"):
        trim(history, max_tokens=2, count=len)


def test_any_history_stays_sendable_and_within_the_limit():
    shapes = [
        lambda id: [user(id)],
        lambda id: [assistant(id)],
        step,
        lambda id: [assistant(call(id)), user("wait"), user(result(id), "and this")],
        lambda id: [assistant(call(id)), assistant(call(id + "b")), user(result(id)), user(result(id + "b"))],
    ]
    rng = random.Random(0)
    for _ in range(100):
        history = [user("first"), *(each for id in "abcdefgh" for each in rng.choice(shapes)(id)), *step("z")]
        before, limit = copy.deepcopy(history), rng.randrange(4, 25)
        if history[-3]["role"] == "assistant":  # it belongs to the last step, which may then be too long
            limit += 8
        kept = trim(history, max_tokens=limit, count=len)
        assert len(kept) <= limit and kept[-2:] == step("z") and not pair_calls(kept).breaks
        assert kept[0]["role"] == "user" and kept[0]["content_items"][0]["text"] in ("first", *"abcdefgh")
        assert history == before and kept is not history


def test_the_counter_is_asked_seldom():
    history, asked = [user("q"), assistant("a")] * 512, []

    def count(messages):
        asked.append(messages)
        return len(messages)

    assert len(trim(history, max_tokens=1024, count=count)) == 1024 and len(asked) == 1
    assert len(trim(history, max_tokens=101, count=count)) == 100 and len(asked) <= 12


def test_older_item_types_are_paired_too():
    old = [assistant(call("1") | {"type": "tool_call"}), user(result("1") | {"type": "tool_result"})]
    assert trim([user("task"), *step("0"), *old], max_tokens=estimate_tokens([user("task"), *old]))[1:] == old


@pytest.mark.parametrize("history", [[assistant("Hi")], [user(result("1"))], [{"role": "user"}], ["Hi"]])
def test_what_cannot_be_trimmed_is_refused(history):
    with pytest.raises(mmsp.InvalidHistoryError):
        trim(history, max_tokens=100)


def test_bytes_do_not_count_by_their_length():
    uri = "data:image/png;base64," + "A" * 1_000_000
    for item in (image(uri), inline(b"x" * 1_000_000, "image/png"), result("1", images=[uri])):
        assert 1000 < estimate_tokens([user(item)]) < 2000
    assert estimate_tokens([assistant(text("Hi", signature="A" * 9000))]) < 10


def test_cjk_counts_at_least_a_token_a_character_wherever_it_is():
    words = "東京の天気は晴れ" * 100
    for item in (text(words), result("1", words), call("1", arguments={"q": words})):
        assert 800 <= estimate_tokens([user(item)]) < 1600
    assert 200 <= estimate_tokens([user("word " * 200)]) < 400
