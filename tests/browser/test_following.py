"""The list of `mmsp view`, and pages that follow a running agent, in headless Chromium."""

import base64
import json

import pytest
from playwright.sync_api import expect

import mmsp
from benchmarks import samples
from mmsp.testing import fake
from tests.support.builders import assistant, call, image, result, thinking, user
from tests.support.viewing import DOT, serving

SETTLED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def save(path, value):
    """Whole or not at all, as a trace is written."""
    samples.write(path.with_suffix(".tmp"), value)
    path.with_suffix(".tmp").replace(path)


def top(element):
    element.page.evaluate(SETTLED)
    return pytest.approx(element.bounding_box()["y"], abs=1)


def test_all_traces_keeps_the_search_the_filter_and_the_sort(tab, url, tmp_path):
    for seed, messages in enumerate([12, 8, 16, 6, 4]):
        save(tmp_path / f"deep/er/{seed}.json", samples.trace(messages, seed * 4))
    tab.goto(url)
    tab.get_by_role("link", name="Tokens").click()
    tab.get_by_role("searchbox").fill("same fault")
    tab.get_by_label("Status").select_option("ok")
    names = [f"deep/er/{seed}.json" for seed in (2, 0, 1)]
    expect(tab.locator("td.name > a")).to_have_text(names)
    tab.get_by_role("link", name="Turn 3").first.click()
    expect(tab.get_by_text("Do refunds have the same fault?")).to_be_in_viewport()
    tab.get_by_role("link", name="All traces").click()
    expect(tab.locator("td.name > a")).to_have_text(names)
    expect(tab.get_by_role("searchbox")).to_have_value("same fault")
    expect(tab.get_by_label("Status")).to_have_value("ok")


@pytest.mark.parametrize("word", ["thought", "argument", "result", "answer", "prompt"])
def test_a_search_shows_its_match_wherever_that_is_folded(tab, url, tmp_path, word):
    def deep(kind):
        return "Maß\n" * 150 + f"Große-{kind}\n" + "more\n" * 150

    asked = assistant(thinking(deep("thought")), call("a"), call("b", "write", {"text": deep("argument")}))
    history = [*samples.trace(40)["history"], asked, user(result("a"), result("b", deep("result")))]
    history.append(assistant(deep("answer").replace("-", "-**").replace("answer", "answer**")))
    save(tmp_path / "a.json", {"history": history, "config": {"system_prompt": deep("prompt")}})
    tab.goto(f"{url}?q=grosse-{word}" if word != "answer" else f"{url}?q=grosse-**answer")
    tab.locator(".match a").click()
    drawn = """() => [...(CSS.highlights.get("found") ?? [])].find((range) => {
        const box = range.getBoundingClientRect();
        return document.elementFromPoint(box.x + 2, box.y + 4) === range.startContainer.parentElement;
    })?.toString()"""
    assert tab.wait_for_function(drawn).json_value().replace("*", "") == f"Große-{word}"


@pytest.mark.parametrize("rest", [[], ["Go on"]])
def test_a_search_shows_a_match_that_is_above_its_message(tab, url, tmp_path, rest):
    """Each result is beside its call, in whatever order the results came."""
    results = [result(name, "needle" if name == "a" else "hay\n" * 12) for name in "fedcba"]
    history = [assistant(*map(call, "abcdef")), user(*results, *rest), assistant("more\n" * 100)]
    save(tmp_path / "a.json", history)
    tab.goto(f"{url}?q=needle")
    tab.locator(".match a").click()
    expect(tab.get_by_text("needle")).to_be_in_viewport(timeout=5000)


def test_the_longest_status_and_a_lower_bound_fit_their_columns(tab, url, tmp_path):
    trace = samples.trace(6)
    trace["calls"][0]["cost"] = None
    save(tmp_path / "a.json", trace)
    tab.goto(url)
    expect(tab.locator("td.cost")).to_contain_text("≥ $0.0")
    assert tab.locator("td.cost").evaluate("cell => cell.scrollWidth <= cell.clientWidth")
    expect(tab.locator("td.status")).to_have_text("unfinished")
    assert tab.locator("td.status").evaluate("cell => cell.scrollWidth <= cell.clientWidth")


def test_new_runs_appear_while_the_reader_types_and_scrolls(tab, url, tmp_path):
    for seed in range(40):
        save(tmp_path / f"{seed}.json", samples.trace(4, seed))
    tab.goto(url)
    box, row = tab.get_by_role("searchbox"), tab.get_by_role("link", name="20.json")
    box.press_sequentially("round")
    box.press("ArrowLeft")
    save(tmp_path / "40.json", samples.trace(4, 40))
    expect(tab.locator("tbody tr:has(mark)")).to_have_count(41)
    tab.keyboard.type("!")
    expect(box).to_have_value("roun!d")
    tab.keyboard.press("Backspace")

    row.evaluate("link => (link.scrollIntoView({block: 'center'}), link.focus())")
    before = top(row)
    for name, seed in (("41", 41), ("3", 42)):
        save(tmp_path / f"{name}.json", samples.trace(4, seed))
    expect(tab.locator("td.name > a").first).to_have_text("3.json")
    assert row.bounding_box()["y"] == before
    expect(row).to_be_focused()


@pytest.mark.parametrize("trimmed", [0, 8])
def test_new_turns_appear_and_the_reader_keeps_their_place(tab, url, tmp_path, trimmed):
    save(tmp_path / "a.json", samples.trace(62))
    tab.goto(f"{url}run/a.json#m29")
    thought = tab.locator("#m29 .thought").element_handle()
    tab.locator("#m29 .thought summary").click()
    before = top(tab.locator("#m29"))
    longer = samples.trace(80)
    longer["history"][22]["content_items"][0] |= {"is_error": True}  # which makes the top of the page taller
    for each in longer["calls"]:
        each["message_index"] = each["message_index"] - trimmed if each["message_index"] >= trimmed else None
    save(tmp_path / "a.json", longer | {"history": longer["history"][trimmed:]})
    expect(tab.locator(f"#m{79 - trimmed}")).to_be_attached()
    assert top(tab.locator(f"#m{29 - trimmed}")).expected == before
    assert thought.evaluate("fold => fold.open && fold.contains(document.activeElement)")
    patched = tab.locator("main").text_content()
    tab.reload()
    assert tab.locator("main").text_content() == patched


def test_a_page_follows_a_run_that_fails_and_recovers(tab, url, tmp_path, monkeypatch):
    monkeypatch.setenv("MMSP_CACHE_DIR", str(tmp_path))
    ask = lambda: mmsp.stream("llamacpp:m", "Hi", {"trace_id": "a"}).collect()  # noqa: E731
    with fake(["One", mmsp.AuthenticationError, "Two"]):
        ask()
        tab.goto(f"{url}run/a.json")
        with pytest.raises(mmsp.AuthenticationError):
            ask()
        expect(tab.locator("h1 .pill")).to_have_text("failed")
        ask()
        expect(tab.locator("h1 .pill")).to_have_text("recovered")
        expect(tab.locator("#m1")).to_contain_text("Two")


def test_a_page_follows_a_log_and_says_when_it_no_longer_can(tab, tmp_path):
    lines = "".join(json.dumps(user(text)) + "\n" for text in ("One", "Two"))
    (tmp_path / "log.jsonl").write_text(lines[:-20])
    with serving(tmp_path) as url:
        tab.goto(f"{url}run/log.jsonl")
        expect(tab.locator("article .items")).to_have_text(["One"])
        (tmp_path / "log.jsonl").write_text(lines)
        expect(tab.locator("article .items")).to_have_text(["One", "Two"])
    expect(tab.locator(".live")).to_have_text("The server does not answer")


def test_another_server_on_the_machine_is_not_sent_the_token(tab, url, tmp_path, server):
    server.reply(base64.b64decode(DOT))
    save(tmp_path / "a.json", [user(image(f"{server.url}/a.png"))])
    tab.goto(url)
    tab.get_by_role("link", name="a.json").click()
    tab.get_by_role("button", name="a.png").click()
    expect(tab.locator("article img")).to_have_js_property("naturalWidth", 1)
    [request] = server.requests
    assert url.split("/")[3] not in str(request.headers) and not tab.context.cookies()
