"""A checkpoint pays for nothing twice, and is never taken for another run's."""

import shutil
from contextlib import closing, suppress
from dataclasses import dataclass

import pytest

import mmsp
from mmsp.bulk.checkpoint import Checkpoint
from mmsp.testing import fake
from tests.bulk.echo import MODEL, asked, echo, echo_except, refusal
from tests.support.pages import ROOT


@dataclass
class City:
    name: str


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.jsonl"


@pytest.fixture
def texts(path, where):
    def run(prompts, config=None, model=MODEL, **options):
        return [each.text for each in mmsp.collect_many(model, prompts, config, checkpoint=path, **where | options)]

    return run


def test_a_second_run_gives_what_the_first_did(collect, path):
    items = [
        {"type": "inline_data.done", "data": b"\x89PNG", "mime_type": "image/png"},
        {"type": "text.done", "text": '{"name": "Troms\u00f8\u2028"}'},
    ]

    def run():
        return collect("gpt-4o-mini", [[mmsp.user("Which?")]], {"output_schema": City}, checkpoint=path)[0]

    with fake([{"role": "assistant", "content_items": items}]):
        first, again = run(), run()
    assert first.cost > 0 and first.output == City("Troms\u00f8\u2028")
    assert (again.message, again.text, again.output, again.cost) == (
        first.message,
        first.text,
        first.output,
        first.cost,
    )


def test_only_failures_and_new_prompts_are_asked_again(server, texts):
    server.reply(echo_except(b=refusal(400), typo=refusal(400)))
    assert texts(["a", "b", "typo"]) == ["a", None, None]
    server.reply(echo)
    assert texts(list("abcd"), api_key="another", concurrency=2) == list("abcd")
    assert asked(server) == ["a", "b", "b", "c", "d", "typo"]


def test_it_holds_no_key(server, where, texts, path):
    key = where["api_key"]
    server.reply(echo_except(b=refusal(400, f"{key} is odd")))
    texts(["a", "b"], base_url=f"{server.url}?key={key}", default_headers={"x-own": key}, extra_body={"token": key})
    assert key[-12:] not in path.read_text() and len(path.read_text().splitlines()) == 3


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"prompts": ["b", "a"]}, "prompt 1"),
        ({"model": "openai-chat:gpt-4o"}, "model"),
        ({"config": {"system_prompt": "Be brief."}}, "system_prompt"),
        ({"config": {"output_schema": City}}, "output_schema"),
        ({"extra_body": {"seed": 1}}, "extra_body"),
        ({"default_headers": {"x-beta": "on"}}, "default_headers"),
        ({"fallbacks": ["gpt-5.5"]}, "fallbacks"),
    ],
)
def test_other_prompts_or_settings_are_refused(server, texts, path, change, named):
    texts(["a", "b"])
    before = path.read_bytes()
    with pytest.raises(mmsp.CheckpointError, match=named):
        texts(**{"prompts": ["a", "b"]} | change)
    assert path.read_bytes() == before and len(server.requests) == 2


@pytest.mark.parametrize("status", [400, 401])
def test_settings_that_gave_no_answer_may_be_corrected(server, texts, status):
    server.reply(refusal(status))
    with suppress(mmsp.AuthenticationError):
        texts(["a"], model="openai-chat:gpt-4o-mimi")
    server.reply(echo)
    assert texts(["a"]) == texts(["a"]) == ["a"] and len(server.requests) == 2


def test_another_host_is_refused(server, texts):
    texts(["a"])
    with pytest.raises(mmsp.CheckpointError, match="base_url"):
        texts(["a"], base_url=f"{server.url}/other")


def test_fake_answers_are_not_taken_for_real_ones(texts):
    with fake(["Made up"]):
        texts(["a"])
    with pytest.raises(mmsp.CheckpointError, match="fake"):
        texts(["a"])


def test_two_runs_cannot_share_one(texts, path, where):
    first = mmsp.collect_many(MODEL, ["a"], checkpoint=path, **where)
    next(first)
    with pytest.raises(mmsp.CheckpointError, match="another run"):
        texts(["a"])
    first.close()
    assert texts(["a"]) == ["a"]


@pytest.mark.parametrize(("left", "stays"), [("1 an-old-container python", False), ("", True)])
def test_neither_a_killed_runs_lock_nor_another_programs_stops_a_run(texts, path, left, stays):
    lock = path.with_name("run.jsonl.lock")
    lock.write_text(left)
    assert (texts(["a"]), lock.exists()) == (["a"], stays)


@pytest.mark.parametrize(("kept", "again"), [(-1, []), (-2, ["é"]), (-90, ["é"]), (10, ["a", "é"]), (0, ["a", "é"])])
def test_a_torn_last_line_costs_only_its_own_answer(server, texts, path, kept, again):
    texts(["a", "é"], concurrency=1)
    path.write_bytes(path.read_bytes()[:kept])
    server.requests.clear()
    assert texts(list("aéz")) == texts(list("aéz")) == list("aéz") and asked(server) == sorted([*again, "z"])


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda data: b"My only copy", "not a checkpoint"),
        (lambda data: data.replace(b'checkpoint": 1', b'checkpoint": 2'), "version 2"),
        (lambda data: data.replace(b'"role"', b'"rule"'), "line 2 is damaged"),
    ],
)
def test_a_file_that_cannot_be_read_is_left_as_it_is(texts, path, edit, said):
    texts(["a"])
    path.write_bytes(edited := edit(path.read_bytes()))
    with pytest.raises(mmsp.CheckpointError, match=said):
        texts(["a"])
    assert path.read_bytes() == edited


def test_notes_about_jobs_are_read_back_in_order(path):
    for number in range(2):
        checkpoint = Checkpoint(path, {})
        checkpoint.record_job({"id": number})
        jobs = list(checkpoint.jobs())
        checkpoint.close()
    assert jobs == [{"id": 0}, {"id": 1}]


def test_a_checkpoint_of_version_1_still_opens(path):
    shutil.copy(ROOT / "tests/fixtures/checkpoint-1.jsonl", path)
    prompts, config = ["Capital of Norway?", [mmsp.user("Of Peru?")], "Of Chad?"], {"output_schema": City}
    with fake(['{"name": "Ndjamena"}']):
        results = list(mmsp.collect_many("openai-chat:gpt-4o-mini", prompts, config, checkpoint=path))
    assert [result.output.name for result in results] == ["Oslo", "Lima", "Ndjamena"]
    assert results[0].cost == 7.5e-06


def test_a_waiting_job_holds_it_to_its_settings(path):
    with closing(Checkpoint(path, {"seed": 1})) as checkpoint:
        checkpoint.record_job({"tag": "a", "prompts": [[0, "digest"]]})
    with pytest.raises(mmsp.CheckpointError, match="seed"):
        Checkpoint(path, {"seed": 2})


def test_each_prompt_has_its_own_trace_and_tracing_may_begin_later(texts, tmp_path, monkeypatch):
    monkeypatch.setenv("MMSP_CACHE_DIR", str(tmp_path))
    texts(["a"])
    texts(list("abc"), {"trace_id": "run"})
    traces = {file.stem: mmsp.history.load(file) for file in tmp_path.glob("run/*.json")}
    assert {name: trace[-1]["content_items"][0]["text"] for name, trace in traces.items()} == {"1": "b", "2": "c"}
