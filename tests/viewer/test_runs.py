"""A row of `mmsp view`: the state of a run, what went wrong in it, and what a search finds there."""

import html
import json
import re
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

import mmsp
from benchmarks import samples
from mmsp.viewer.folder import Folder
from tests.calling.support import CLAUDE, OVERLOADED, at, claude
from tests.support.builders import assistant, call, inline, result, thinking, user
from tests.support.cli import mmsp_command
from tests.support.server import Reply
from tests.support.viewing import DOT, get, serving

LIMITED = Reply({"error": {"type": "rate_limit_error", "message": "Slow down"}}, 429)
STORED = Path(__file__).parents[1] / "fixtures/stored"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "cache").mkdir()
    return tmp_path / "cache"


@pytest.fixture
def read(folder):
    """Gives the body of a page."""
    with serving(folder) as url:
        yield lambda path="": get(url, f"/{path}")[1].partition("<body>")[2]


def agent(server, *replies, trace_id="run", retries=False):
    """Unless it `retries`, it asks a new question after a failure. An answer has 1,100 tokens and costs $0.0045."""
    messages = []
    for number, reply in enumerate(replies):
        server.reply(reply)
        asked = [*messages, user(f"Question {len(messages) if retries else number}")]
        with suppress(mmsp.MMSPError):
            messages = [*asked, mmsp.stream(CLAUDE, asked, {"trace_id": trace_id}, **at(server)).collect()]


def within(body, kind):
    """The text of each element of this class."""
    found = re.findall(rf'<(\w+) class="(?:[^"]* )?{kind}(?: [^"]*)?"[^>]*>(.*?)</\1>', body, re.S)
    return [" ".join(html.unescape(re.sub("<[^>]*>", " ", inner)).split()) for _, inner in found]


def link(body, text):
    return html.unescape(re.search(f'<a[^>]* href="([^"]*)">{re.escape(text)}</a>', body)[1])


def leads_somewhere(read, address):
    path, _, anchor = address.partition("#")
    return f' id="{anchor}"' in read(path)


def test_ten_calls_a_rate_limit_and_a_retry_are_one_row_that_recovered(server, read):
    agent(server, *[claude()] * 10, LIMITED, claude(), retries=True)
    assert within(read(), "byline") == ["1 run 12.1k tokens $0.0495"]
    assert (within(read(), "pill"), within(read(), "troubles")) == (["recovered"], ["1 failed call RateLimitError"])
    page = read("run/run.json")
    assert within(page, "pill") == ["recovered"] and "$0.0495" in page and "Slow down" in page
    assert leads_somewhere(read, link(read(), "1 failed call")) and link(page, "Go to the next try") == "#m21"


def test_a_run_that_died_is_failed_and_shows_each_failure(server, read, folder):
    agent(server, claude(), OVERLOADED, claude(), OVERLOADED, LIMITED)
    assert len(list(folder.glob("*.json"))) == 4
    assert (within(read(), "byline"), within(read(), "pill")) == (["1 run 2.2k tokens $0.0090"], ["failed"])
    assert within(read(), "reason")[0].startswith("RateLimitError: ")
    page = read("run/run.json")
    assert within(page, "pill") == ["failed"] and "$0.0090" in page and "Question 4" in page
    assert [alert.split()[0] for alert in within(page, "alert")[:3]] == ["RateLimitError", *["OverloadedError"] * 2]
    assert "Question 1" in read(link(page, "run.failed.1.json").removeprefix("../"))
    assert "the whole run (failed)" in read("file/run.json")


def test_a_run_whose_first_call_failed_keeps_its_address_when_it_recovers(server, read):
    agent(server, LIMITED)
    assert within(read("run/run.json"), "pill") == ["failed"]
    agent(server, claude())
    assert within(read("run/run.json"), "pill") == ["recovered"]


def test_an_id_that_ends_in_failed_is_a_run_of_its_own(server, read):
    agent(server, claude())
    agent(server, claude("Other"), trace_id="run.failed")
    assert within(read(), "pill") == ["ok", "ok"] and "Other" in read("run/run.failed.json")


def test_a_log_that_repeats_the_conversation_on_each_line_counts_a_call_once(server, read, folder):
    agent(server, claude(), claude())
    trace = json.loads((folder / "run.json").read_text())
    early = trace | {"history": trace["history"][:2], "calls": trace["calls"][:1]}
    (folder / "log.jsonl").write_text(f"{json.dumps(early)}\n{json.dumps(trace)}\n")
    assert within(read(), "cost")[1:] == ["$0.0090"] * 2 and within(read(), "byline") == ["2 runs 2.2k tokens $0.0090"]


def test_a_run_that_stopped_at_a_tool_call_is_not_ok(read, folder):
    samples.write(folder / "a.json", samples.trace(6))
    assert within(read(), "pill") == ["unfinished"]


def test_a_run_of_version_1_opens_whole(read, folder):
    shutil.copy(STORED / "version-1/run.json", folder)
    assert (within(read(), "pill"), within(read(), "byline")) == (["ok"], ["1 run 2.2k tokens"])
    assert all(leads_somewhere(read, f"run/run.json#m{index}") for index in range(4))


def test_a_run_of_version_2_has_the_call_that_only_its_failed_file_records(read, folder):
    for name in ("run.json", "run.failed.json"):
        shutil.copy(STORED / "version-2" / name, folder)
    assert (within(read(), "pill"), within(read(), "byline")) == (["recovered"], ["1 run 3.2k tokens $0.0120"])
    page = read("run/run.json")
    assert "$0.0120" in page and "IncompleteStreamError" in page
    assert all(f' id="m{index}"' in page for index in range(4))


def test_the_dearest_turn_says_when_a_dearer_one_was_trimmed_away(read, folder):
    samples.write(folder / "a.json", trace := samples.trace(8))
    assert "of those shown" not in read("run/a.json")
    trace["calls"][0] |= {"message_index": None, "cost": 9}
    trace["history"][1]["usage_metadata"] = None
    samples.write(folder / "a.json", trace)
    assert "of those shown" in read("run/a.json")


def test_a_row_links_to_each_tool_error(read, folder):
    results = user(result("a", is_error=True), result("b"), result("c", is_error=True))
    samples.write(folder / "a.json", [assistant(call("a", "read"), call("b"), call("c", "write")), results])
    samples.write(folder / "b.json", [user("Hi")])
    body = read("?status=tool+errors")
    assert within(body, "troubles") == ["2 tool errors read write"] and "b.json" not in body
    addresses = {link(body, name) for name in ("read", "write")}
    assert len(addresses) == 2 and all(leads_somewhere(read, address) for address in addresses)


def test_the_row_of_an_invalid_file_gives_the_reason(read, folder):
    samples.write(folder / "a.json", [user("Hi"), user("Ho") | {"role": "nobody"}])
    [problem] = mmsp.history.validate_file(folder / "a.json").problems
    assert within(read(), "reason") == [f"line {problem.line}: {problem.message}"]


def test_a_log_that_is_cut_anywhere_in_its_last_line_shows_its_whole_lines(read, folder):
    last = assistant(call("a", "é", {"x": [True, None, -1.5e-7, '"\\\x1b', "😀"]}))
    whole, line = json.dumps(user("First")).encode() + b"\n", json.dumps(last, ensure_ascii=False).encode()
    for cut in range(1, len(line)):
        (folder / "log.jsonl").write_bytes(whole + line[:cut])
        assert [run.status for run in Folder(folder).rows()] == ["unfinished"], line[:cut]
    for page in (read("run/log.jsonl"), mmsp_command("show", "--html", folder / "log.jsonl").out):
        assert within(page, "pill") == ["unfinished"] and "First" in page and "Line 2 is not whole" in page
    for mistake in (line[:-1] + b"\n", line[:-1] + b",}"):
        (folder / "log.jsonl").write_bytes(whole + mistake)
        assert within(read(), "pill") == ["broken"]


@pytest.mark.parametrize(
    ("query", "label", "anchor", "marked"),
    [
        ("PONDER", "Turn 1", "m1", "ponder"),
        ("c:%5Cusers", "Turn 1", "m1", "C:\\Users"),
        ("4711", "Turn 1", "m1", "4711"),
        ("disk+full", "Turn 1", "m2", "disk full"),
        ("%22full+moon%22+ponder", "Turn 1", "m0", "full moon"),
        ("gr%C3%B6sse", "Turn 3", "m4", "Größe"),
        ("caf%C3%A9", "Turn 2", "m3", "cafe\u0301"),
    ],
)
def test_a_search_links_to_the_turn_that_matches(read, folder, query, label, anchor, marked):
    history = [
        user("Is the disk of a full moon round?"),
        assistant(thinking("I ponder"), call("a", "read", {"paths": ["C:\\Users"], "line": 4711})),
        user(result("a", "x" * 5000 + " disk full")),
        assistant("A cafe\u0301 here"),
        user("Maß, Fuß, Größe, Ende"),
    ]
    samples.write(folder / "a.json", history)
    body = read(f"?q={query}")
    address = link(body, label)
    assert address.endswith(f"#{anchor}") and leads_somewhere(read, address) and f"<mark>{marked}</mark>" in body


def test_a_search_skips_signatures_and_media_and_keeps_a_phrase_together(read, folder):
    samples.write(folder / "a.json", [assistant(thinking("one two", signature="sealed"), inline(DOT, "image/png"))])
    for query, is_found in {"sealed": False, DOT[:10]: False, "%22two+one%22": False, "two+one": True}.items():
        assert ("a.json" in read(f"?q={query}")) == is_found


def test_a_search_finds_a_null_argument_and_a_result_that_only_starts_like_a_data_uri(read, folder):
    events = 'data: {"url": "data:image/png;base64,AA"}\ndata: zebra'
    samples.write(folder / "a.json", [assistant(call("a", "read", {"path": None})), user(result("a", events))])
    assert all(f"<mark>{word}</mark>" in read(f"?q={word}") for word in ("null", "zebra"))


def test_a_search_finds_what_only_a_failed_call_sent(server, read):
    agent(server, claude(), LIMITED, claude())
    assert link(read("?q=%22question+1%22"), "Turn 2").startswith("file/run.failed.json?")
