"""What a caller holds: a `Stream`, an `AutoLLMClient` and an `AbortSignal`."""

import asyncio
import threading

import pytest

import mmsp
from mmsp.abort_signal import run_with_abort
from tests.faults import conftest as faults
from tests.faults.provider import PATIENCE, drop, eventually, hold, refusal
from tests.faults.ways import FIRST, HELLO, KEY, ask
from tests.support.builders import WEATHER, assistant, chat_answer, result, text, user

way = faults.way


@pytest.fixture
def client(provider):
    provider.play(HELLO)
    return mmsp.AutoLLMClient("a-model", KEY, provider.url, "openai-chat", max_retries=0)


def texts(messages):
    return [message["content_items"][0]["text"] for message in messages]


class TestStream:
    def test_nothing_is_sent_until_it_is_read_but_a_mistake_is_raised_at_once(self, provider):
        stream = ask(provider)
        with pytest.raises(RuntimeError, match="collect"):
            _ = stream.text
        with pytest.raises(mmsp.UnsupportedParameterError):
            ask(provider, config={"colour": "blue"})
        assert (stream.message, provider.accepted) == (None, [])

    def test_collecting_gives_the_message_as_often_as_it_is_asked_for(self, provider):
        provider.play(HELLO)
        stream = ask(provider)
        message = stream.collect()
        assert (message["content_items"], message["finish_reason"], stream.text) == ([text("Hello")], "stop", "Hello")
        assert message is stream.message is stream.collect() is asyncio.run(stream.acollect())
        assert len(provider.requests) == 1

    def test_text_deltas_leave_out_thinking(self, provider, way):
        provider.play([chat_answer({"reasoning": "Hm"}, "Hel", "lo")])
        stream = ask(provider)
        assert way.read(stream.text_deltas()).events == ["Hel", "lo"]
        assert stream.text == "Hello"

    def test_next_and_a_loop_take_turns_on_one_request(self, provider, way):
        provider.play(HELLO)
        stream = ask(provider)
        assert way.next(stream)["content_items"] == [{"type": "text.delta", "text": "Hel"}]
        assert way.answer(stream) == "lo"
        assert (way.next(stream), way.next(stream), len(provider.requests)) == (None, None, 1)

    def test_a_failed_stream_never_turns_into_a_finished_one(self, provider, way):
        provider.play([FIRST, drop])
        stream = ask(provider)
        way.next(stream)
        with pytest.raises(mmsp.IncompleteStreamError):
            way.next(stream)
        for read_on in (lambda: way.next(stream), stream.collect, lambda: stream.text):
            with pytest.raises(mmsp.AbortedError):
                read_on()
        assert len(provider.requests) == 1

    def test_it_is_not_read_both_ways(self, provider):
        provider.play(HELLO)
        with ask(provider) as stream, pytest.raises(TypeError, match="not with both"):
            next(stream)
            aiter(stream)

    def test_with_closes_it(self, provider):
        provider.play([FIRST, hold])
        with ask(provider) as stream:
            events = iter(stream)
            next(events)
        assert provider.is_left()
        with pytest.raises(mmsp.AbortedError):
            next(events)

    def test_async_with_closes_it(self, provider):
        provider.play([FIRST, hold])

        async def read():
            async with ask(provider) as stream:
                events = aiter(stream)
                await anext(events)
            return await asyncio.to_thread(provider.is_left)

        assert asyncio.run(read())

    def test_closing_after_the_stop_keeps_the_answer(self, provider, way):
        provider.play(HELLO)
        way.read(stream := ask(provider), each=lambda event: event["event_type"] == "stop")
        way.close(stream)
        assert (stream.text, stream.collect()) == ("Hello", stream.message)

    @pytest.mark.parametrize(
        ("answer", "finish", "problem"),
        [
            ('{"city": "Oslo"}', "stop", None),
            ('{"city": 7}', "stop", "/city"),
            ("Oslo", "stop", "not JSON"),
            ('{"city": "Oslo"}', "length", "length"),
        ],
    )
    def test_output_is_checked_against_the_schema(self, provider, answer, finish, problem):
        provider.play([chat_answer(answer, finish=finish)])
        stream = ask(provider, config={"output_schema": WEATHER["parameters"]})
        stream.collect()
        if not problem:
            assert stream.output == {"city": "Oslo"}
            return
        with pytest.raises(mmsp.OutputSchemaError, match=problem) as caught:
            _ = stream.output
        assert caught.value.text == answer


class TestAutoLLMClient:
    def test_each_turn_is_recorded_by_its_stop_and_sent_with_the_next(self, client, provider, way):
        lengths = []
        way.read(client.streaming_response_stateful(user("One")), lambda _: lengths.append(len(client.get_history())))
        way.answer(client.streaming_response_stateful(user("Two")))
        assert lengths == [0, 0, 0, 2]
        assert texts(client.get_history()) == ["One", "Hello", "Two", "Hello"]
        assert all(message["created_at"] for message in client.get_history())
        assert [message["role"] for message in provider.requests[1].json["messages"]] == ["user", "assistant", "user"]

    def test_a_stateless_call_leaves_the_history_alone(self, client, provider, way):
        client.set_history([user("One"), assistant("Two")])
        way.answer(client.streaming_response([user("Three")]))
        assert (texts(client.get_history()), len(provider.requests[0].json["messages"])) == (["One", "Two"], 1)
        client.clear_history()
        assert client.get_history() == []

    def test_the_history_shares_nothing_with_the_caller(self, client, way):
        history, message = [user("One"), assistant("Two")], user("Three")
        client.set_history(history)
        events = way.read(client.streaming_response_stateful(message)).events
        for holder in [*history, message, *events, *client.get_history()]:
            for item in holder["content_items"]:
                item["text"] = "changed"
        events[-1]["usage_metadata"]["prompt_tokens"] = 99
        assert texts(client.get_history()) == ["One", "Two", "Three", "Hello"]
        assert client.get_history()[-1]["usage_metadata"]["prompt_tokens"] == 5

    def test_a_second_stateful_call_fails_on_its_first_iteration(self, client, way):
        first, second = (client.streaming_response_stateful(user(word)) for word in ("One", "Two"))
        way.next(first)
        assert isinstance(way.error(second), mmsp.ConcurrentCallError)
        assert isinstance(way.error(client.streaming_response_stateful(user("Three"))), mmsp.ConcurrentCallError)
        assert way.answer(client.streaming_response([user("Four")])) == "Hello"
        way.answer(first)
        assert texts(client.get_history()) == ["One", "Hello"]

    def test_it_is_free_as_soon_as_the_stop_is_seen(self, client, way):
        first = client.streaming_response_stateful(user("One"))
        assert [way.next(first)["event_type"] for _ in range(4)][-1] == "stop"
        way.answer(client.streaming_response_stateful(user("Two")))
        assert (way.next(first), way.next(first), way.read(first).error) == (None, None, None)
        assert len(client.get_history()) == 4

    @pytest.mark.parametrize("ending", ["break", "close", "abort"])
    def test_a_turn_that_is_left_frees_the_client_and_records_nothing(self, client, provider, way, ending):
        provider.play([FIRST, hold], HELLO)
        signal = mmsp.AbortSignal()
        first = client.streaming_response_stateful(user("One"), signal=signal)
        if ending == "break":
            way.read(first, each=lambda event: True)
        else:
            way.next(first)
            way.close(first) if ending == "close" else signal.abort()
        assert provider.is_left()
        way.answer(client.streaming_response_stateful(user("Two")))
        assert texts(client.get_history()) == ["Two", "Hello"]

    @pytest.mark.parametrize("message", [user("One"), user(result("no-such-call"))], ids=["refused", "invalid"])
    def test_a_turn_that_fails_frees_the_client_and_records_nothing(self, client, provider, way, message):
        provider.play(refusal(400))
        assert isinstance(way.error(client.streaming_response_stateful(message)), mmsp.MMSPError)
        provider.play(HELLO)
        way.answer(client.streaming_response_stateful(user("Two")))
        assert texts(client.get_history()) == ["Two", "Hello"]

    def test_an_abort_is_a_cancellation_with_its_reason_and_no_done_item(self, client, provider, way):
        provider.play([FIRST, hold])
        signal = mmsp.AbortSignal()
        stream = client.streaming_response([user("Hi")], signal=signal)
        outcome = way.read(stream, each=lambda _: threading.Timer(0.01, signal.abort, ["enough"]).start())
        assert (type(outcome.error), outcome.error.args) == (asyncio.CancelledError, ("enough",))
        assert [event["content_items"][0]["type"] for event in outcome.events] == ["text.delta"]
        assert provider.is_left()

    def test_a_signal_that_was_aborted_beforehand_sends_nothing(self, client, provider, way):
        signal = mmsp.AbortSignal()
        signal.abort()
        error = way.error(client.streaming_response_stateful(user("Hi"), signal=signal))
        assert (type(error), provider.accepted) == (asyncio.CancelledError, [])

    def test_events_concatenate_to_the_message(self, client, way):
        events = way.read(client.streaming_response_stateful(user("Hi"))).events
        assert client.concat_uni_events_to_uni_message(events) == client.get_history()[-1]
        unstopped = assistant("Hello") | dict.fromkeys(("usage_metadata", "finish_reason", "created_at"))
        assert client.concat_uni_events_to_uni_message(events[:-1]) == unstopped

    def test_a_rotating_key_is_not_the_one_from_when_the_client_was_made(self, provider, way):
        provider.play(HELLO)
        keys = ["stale"]
        client = mmsp.AutoLLMClient("a", lambda: keys[-1], provider.url, "openai-chat")
        keys.append("current")
        way.answer(client.streaming_response([user("Hi")]))
        assert provider.requests[0].headers["authorization"] == "Bearer current"

    def test_a_client_that_was_chosen_by_prefix_lists_its_own_family(self, client, provider):
        provider.play(refusal(200, {"data": [{"id": "gpt-b"}, {"id": "whisper"}, {"id": "gpt-a"}]}))
        assert asyncio.run(client.list_models()) == ["gpt-b", "whisper", "gpt-a"]
        assert asyncio.run(mmsp.AutoLLMClient("gpt-a", KEY, provider.url).list_models()) == ["gpt-b", "gpt-a"]


class TestAbortSignal:
    def test_the_first_reason_stays(self):
        signal = mmsp.AbortSignal()
        signal.throw_if_aborted()
        assert (signal.aborted, signal.reason) == (False, None)
        signal.abort("first")
        signal.abort("second")
        assert (signal.aborted, signal.reason) == (True, "first")
        with pytest.raises(asyncio.CancelledError, match="first"):
            signal.throw_if_aborted()

    def test_another_thread_wakes_a_waiter_and_a_late_one_returns_at_once(self):
        signal = mmsp.AbortSignal()
        threading.Timer(0.02, signal.abort).start()
        for _ in range(2):
            asyncio.run(asyncio.wait_for(signal.wait(), PATIENCE))
            assert signal.aborted

    def test_run_with_abort_returns_the_result_or_cancels_the_work(self):
        async def run():
            signal, work = mmsp.AbortSignal(), asyncio.ensure_future(asyncio.sleep(PATIENCE))
            assert await run_with_abort(asyncio.sleep(0, "result"), signal) == "result"
            threading.Timer(0.01, signal.abort, ["enough"]).start()
            for awaitable in (work, asyncio.sleep(0)):
                with pytest.raises(asyncio.CancelledError, match="enough"):
                    await run_with_abort(awaitable, signal)
            return work.cancelled()

        assert asyncio.run(run())

    def test_a_long_lived_signal_holds_on_to_no_stream(self, client, provider, way):
        signal = mmsp.AbortSignal()
        way.answer(ask(provider, signal=signal))
        way.read(client.streaming_response([user("Hi")], signal=signal), each=lambda event: True)
        assert eventually(lambda: not signal._listeners)
