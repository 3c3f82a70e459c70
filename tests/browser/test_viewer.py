"""The viewer in headless Chromium. `make test-browser` runs these, and `make test` does not."""

import base64
import re

import pytest
from playwright.sync_api import expect

from benchmarks import samples
from tests.support.builders import assistant, call, image, inline, result, thinking, user
from tests.support.cli import mmsp_command
from tests.support.viewing import DOT, SECOND_OF_SILENCE, SPEECH, markup, trace_full_of_markup

PHONE = {"width": 360, "height": 740}


@pytest.fixture(params=["saved", "served"])
def show(request, tab, url, tmp_path):
    """Opens a history as a file from `mmsp show --html`, or as a page of `mmsp view`."""

    def show(history):
        samples.write(tmp_path / "a.json", history)
        if request.param == "served":
            return tab.goto(f"{url}file/a.json")
        (tmp_path / "a.html").write_text(mmsp_command("show", "--html", tmp_path / "a.json").out, "utf-8")
        return tab.goto((tmp_path / "a.html").as_uri())

    return show


def test_a_page_needs_nothing_else_and_breaks_none_of_its_own_policy(tab, show):
    requests, complaints = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    show(samples.trace(8))
    assert (requests, complaints) == ([tab.url], [])
    expect(tab.locator("#m0 time")).to_have_text("23:13:20")  # 14:13:20 in UTC


def test_nothing_in_a_history_runs_or_loads(tab, show, server):
    show(trace_full_of_markup(f"{server.url}/a.png"))
    address = tab.url
    for each in tab.locator("summary, .link:not(:has(button)), .address, .cited, span.attachment").all():
        each.click()
    expect(tab.locator("#m0")).to_contain_text(markup(f"{server.url}/a.png"))
    assert (tab.evaluate("window.ran"), tab.url, server.requests) == (None, address, [])


def test_the_policy_stops_a_script_that_got_into_the_page(tab, show):
    show([user("Hi")])
    tab.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))")
    assert tab.evaluate("window.ran") is None


def test_a_remote_image_loads_when_clicked(tab, show, server):
    server.reply(base64.b64decode(DOT))
    show([user(image(f"{server.url}/a.png")), assistant(f"![b]({server.url}/b.png)")])
    assert server.requests == []
    tab.get_by_role("button", name="a.png").click()
    expect(tab.locator("img")).to_have_js_property("naturalWidth", 1)
    [request] = server.requests
    assert request.path == "/a.png" and "referer" not in request.headers


def test_images_and_speech_can_be_decoded(tab, show):
    show([assistant(inline(DOT, "image/png"), inline(SECOND_OF_SILENCE, SPEECH))])
    expect(tab.locator("img")).to_have_js_property("naturalWidth", 1)
    expect(tab.locator("audio")).to_have_js_property("duration", 1)


def test_thinking_unfolds(tab, show):
    show(samples.trace(2))
    expect(tab.locator(".thought .plain")).to_be_hidden()
    tab.locator(".thought summary").click()
    expect(tab.locator(".thought .plain")).to_be_visible()


@pytest.mark.parametrize("messages", [56, 2000])
def test_a_bar_gives_its_figures_and_leads_to_its_turn(tab, show, messages):
    show(samples.trace(messages))
    miss = tab.locator(".plot a:has(.flag)").last
    miss.locator(".flag").evaluate("flag => flag.scrollIntoView({block: 'center'})")
    box = miss.locator(".flag").bounding_box()
    tab.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(tab.locator(".readout")).to_have_text(re.compile(r"Turn \d+ · 0 cached .* cache miss"))
    expect(tab.locator(miss.get_attribute("href")).locator("header").first).to_be_in_viewport()


def test_a_result_is_beside_its_call_and_on_a_phone_below_it(tab, show):
    show(samples.trace(3))
    asked, answered = (tab.locator(part).bounding_box() for part in (".call", ".result"))
    assert answered["y"] == asked["y"] and answered["x"] > asked["x"]
    tab.set_viewport_size(PHONE)
    asked, answered = (tab.locator(part).bounding_box() for part in (".call", ".result"))
    assert answered["x"] == asked["x"] and answered["y"] > asked["y"]


def test_nothing_is_wider_than_a_phone(tab, url, tmp_path):
    word = "w" * 200
    wide = [
        user(word, word * 50),
        assistant(f"```\n{word}\n```", f"|{word}|\n|-|", call(word, word, {word: word * 50})),
    ]
    samples.write(tmp_path / f"{word}.json", {"history": [*wide, user(result(word, word))], "config": {"model": word}})
    samples.write(tmp_path / "chart.json", samples.trace(40))
    tab.set_viewport_size(PHONE)
    for path in ("", f"file/{word}.json", "file/chart.json"):
        tab.goto(url + path)
        assert tab.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        assert tab.evaluate("[...document.querySelectorAll('article')].every(a => a.scrollWidth <= a.clientWidth)")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_enough_contrast(tab, url, scheme):
    """WCAG 2 asks for 4.5 to 1."""
    tab.emulate_media(color_scheme=scheme)
    tab.goto(url)

    def luminance(name):
        code = tab.evaluate(f"getComputedStyle(document.body).getPropertyValue('--{name}')").replace("#fff", "#ffffff")
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in _channels(code)]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    assert (luminance("page") > 0.5) == (scheme == "light")
    inks = ("text", "soft", "accent", "keyword", "good", "warn", "bad")
    pairs = [(ink, paper) for ink in inks for paper in ("page", "card", "well", "bubble")]
    for pair in pairs + [(ink, f"{ink}-tint") for ink in ("good", "warn", "bad")]:
        darker, lighter = sorted(map(luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair


def _channels(code):
    return [byte / 255 for byte in bytes.fromhex(code[1:7])]


def test_the_list_is_searched_while_typing_and_keeps_its_order(tab, url, tmp_path):
    for seed in range(8):
        samples.write(tmp_path / f"{seed}.json", samples.trace(20 - 2 * seed, seed))
    tab.goto(url)
    names = tab.locator("td.name > a")
    tab.get_by_role("link", name="Tokens").click()
    expect(names.first).to_have_text("0.json")
    tab.get_by_role("searchbox").press_sequentially("gpt")
    expect(names).to_have_text(["1.json", "5.json"])
    names.last.click()
    expect(tab.locator("h1")).to_contain_text("5.json")
    tab.go_back()
    expect(names).to_have_text(["1.json", "5.json"])


def _settled(tab):
    """Waits until the page has stood still for ten frames."""
    tab.evaluate("""async () => {
        for (let still = 0, last; still < 10; last = scrollY) {
            await new Promise(requestAnimationFrame);
            still = scrollY === last ? still + 1 : 0;
        }
    }""")


def test_a_reload_and_the_back_button_keep_the_place(tab, show):
    trace = samples.trace(400)
    trace["history"][302]["content_items"][0]["text"] = "line\n" * 300
    show(trace)
    tab.locator('.plot a[href="#m301"]').dispatch_event("click")
    tab.locator("#m301 .output summary").click()
    tab.mouse.wheel(0, 2000)
    tab.wait_for_function("() => document.getElementById('m301').getBoundingClientRect().top < -1000")
    _settled(tab)
    place = pytest.approx(tab.locator("#m301").bounding_box(), abs=2)
    tab.reload()
    _settled(tab)
    assert tab.locator("#m301").bounding_box() == place
    tab.evaluate("location.hash = 'm20'")
    expect(tab.locator("#m20")).to_be_in_viewport()
    tab.go_back()
    _settled(tab)
    assert tab.locator("#m301").bounding_box() == place


def test_a_link_leads_to_its_place_each_time(tab, show):
    trace = samples.trace(400)
    trace["history"][302]["content_items"][0] |= {"text": "No such file", "is_error": True}
    show(trace)
    for _ in range(2):
        tab.locator(".tool-errors a").click()
        _settled(tab)
        assert 50 < tab.locator("#m302r0").bounding_box()["y"] < 80
        tab.evaluate("scrollTo(0, 0)")
        _settled(tab)


def test_end_reaches_the_end(tab, show):
    show([*samples.trace(400)["history"], *[assistant("A line\n\n" * 40)] * 5, assistant("The last word")])
    tab.keyboard.press("End")
    _settled(tab)
    assert tab.evaluate("document.documentElement.scrollHeight - scrollY - innerHeight") < 1
    expect(tab.get_by_text("The last word")).to_be_in_viewport()


def test_the_chart_leads_to_a_tool_error_by_keyboard(tab, show):
    trace = samples.trace(200)
    trace["history"][198]["content_items"][0] |= {"text": "No such file", "is_error": True}
    show(trace)
    tab.locator(".dearest a").focus()
    for key, said in [("Tab", "Turn 1 ·"), ("End", "Turn 100 ·"), ("ArrowLeft", "Turn 99 · run failed")]:
        tab.keyboard.press(key)
        expect(tab.locator(".readout")).to_contain_text(said)
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("No such file")).to_be_in_viewport()


def test_an_image_is_enlarged_and_has_a_light_ground_in_the_dark(tab, show):
    tab.emulate_media(color_scheme="dark")
    show([user(inline(DOT, "image/png"))])
    ground = tab.locator("img").evaluate("image => getComputedStyle(image).backgroundImage")
    assert min(map(int, re.findall(r"rgb\((\d+)", ground))) > 200
    tab.locator("img").click()
    assert tab.locator("dialog img").bounding_box()["width"] > 600
    tab.keyboard.press("Escape")
    expect(tab.locator("dialog")).to_have_count(0)


def _box(element, words):
    """Where the words are drawn, if no box around them cuts them off."""
    return element.evaluate(
        """(element, words) => {
            const [walker, range] = [document.createTreeWalker(element, NodeFilter.SHOW_TEXT), new Range()];
            while (!walker.nextNode().data.includes(words));
            const [node, at] = [walker.currentNode, walker.currentNode.data.indexOf(words)];
            range.setStart(node, at);
            range.setEnd(node, at + words.length);
            const box = range.getBoundingClientRect();
            const drawn = document.elementFromPoint(box.right - 2, box.top + box.height / 2);
            return drawn === node.parentElement ? box.toJSON() : null;
        }""",
        words,
    )


def test_the_end_of_a_traceback_shows_and_its_middle_unfolds(tab, show):
    frames = "".join(f'  File "app.py", line {n}, in step{n}\n' for n in range(100))
    traceback = f"Traceback (most recent call last):\n{frames}KeyError: 'rate'\n"
    show([assistant(call("a")), user(result("a", traceback, is_error=True))])
    output = tab.locator(".output")
    assert _box(output, "Traceback") and _box(output, "KeyError") and "step50" not in output.inner_text()
    tab.get_by_label("91 more lines").click()
    assert output.inner_text().split() == traceback.split()


def test_the_end_of_a_long_path_shows(tab, url, tmp_path):
    path = f"2026/{'nightly-evaluation/' * 6}case-17.json"
    samples.write(tmp_path / path, [user("Hi")])
    tab.set_viewport_size(PHONE)
    tab.goto(url)
    assert _box(tab.locator("td.name"), "case-17")
    tab.locator("td.name a").first.click()
    assert _box(tab.locator(".bar"), "case-17")


def test_lists_tables_and_results_go_right_to_left_where_their_text_does(tab, show):
    said = "1. שלום\n\n| אחד | שתיים |\n|-|-|\n\n- Hello"
    show([assistant(said, call("a")), user(result("a", "مرحبا\nplain"))])
    prose, output = tab.locator(".prose"), tab.locator(".output")
    number, word, first, second, english = (_box(prose, each)["x"] for each in ("1.", "שלום", "אחד", "שתיים", "Hello"))
    assert number > word > 900 and first > second > 900 and english < 300
    assert _box(output, "مرحبا")["x"] > _box(output, "plain")["x"] + 300


def test_an_item_a_cell_and_a_preview_keep_their_own_direction(tab, show):
    said = "- Hello\n- שלום!\n\n| אחד | שתיים |\n|-|-|\n| Yes? | Python שפה |"
    show([assistant(thinking("רגע;"), said)])
    words = ("!", "שלום", "Yes", "?", "שפה", "Python")
    lefts = [_box(tab.locator(".prose"), each)["x"] for each in words]
    assert all(left < right for left, right in zip(lefts[::2], lefts[1::2], strict=True))
    assert _box(tab.locator(".thought"), ";")["x"] < _box(tab.locator(".thought"), "רגע")["x"]


def test_only_the_part_of_a_very_long_line_that_is_near_the_screen_is_laid_out(tab, show):
    line = "שלום" * 100_000
    show([user(line)])
    pieces = tab.locator(".piece")
    assert "".join(pieces.all_text_contents()) == line
    _settled(tab)
    is_laid_out = "piece => piece.appendChild(new Image()).checkVisibility({contentVisibilityAuto: true})"
    assert 0 < pieces.evaluate_all(f"pieces => pieces.filter({is_laid_out}).length") < 20
