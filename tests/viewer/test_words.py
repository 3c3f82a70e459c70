"""A page shows what was said: prompts and results exactly, and answers formatted with nothing lost."""

import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mmsp.viewer.answer import answer
from tests.support.builders import assistant, call, image, inline, result, text, thinking, user
from tests.support.markup import Tree, shown, texts
from tests.support.viewing import DOT, SECOND_OF_SILENCE, SPEECH

NO_MARKDOWN = [
    "2*3*4 and 2**3**4, 2 * 3 * 4, α*β*γ",  # noqa: RUF001
    "__init__.py, _private_ and __main__",
    r"C:\Users\me\.ssh, \\host\share, \(x\) and \d+\.\d\*",
    "_start, end_ok and __init__ or __main__, _a b_.py and x_1 + y_2",
    "*.py,*.js or **/*.ts and src/**/a/**/b",
    "f(*args, **kwargs) and (*p)*(*q) and char **a, **b",
    "handlers[name](event) and a[0][1](x)",
    "  def f():\n      return 1\n  f()",
    "    return a\n        + b",
    "  # a comment",
    "# a comment",
    "# one #",
    "# Sum up\ndef f(a):\n    b = 1\n\n    return b\n\nclass A:\n\n    pass",
    "int main() {\n  int a;\n\n    return a;",
    "- a\n\n  # b",
    ">>> 1 + 1\n2",
    ">= 5",
    ">",
    "| a |\n| - |\n| 1 | 2 |",
    "- | a |\n  | - |\n  | 1 | - |",
    '[1]: https://example.com "Title"',
    "<b>bold</b> &amp; &lt; <!-- note --> <https://example.com/%41>",
    "Title\n=====",
    "make \\\n  all",
    "~~a and ~/b ~~",
    "--- a/x.py\n+++ b/x.py\n@@ -1,2 +1,2 @@\n a\n-  b\n-  c\n d",
    "-    return 1\n+    return 2",
    "-  a\n+  b\n- c",
    "steps:\n  - name: a\n    run: b\nother: 1",
    "* * * * * backup",
    "* * * * *",
    "Cast (*p) to (char*) first",
    "$a *b$ and $c* d$",
    " * Adds.\n */",
    "find . -name '*test*' -o -name \"*spec*\"",
    '{"title": "**a** `b` [c](d)"}',
    "Traceback:\n    a / b\n    ~~^~~",
    "> " * 30 + "deep",
    "*long* " * 8000,
]


def formatted(said, *citations):
    return Tree(answer([text(said) | {"citations": list(citations)}])).root


@pytest.mark.parametrize("said", NO_MARKDOWN, ids=lambda said: said[:20])
def test_what_only_looks_like_markdown_stands_as_it_was_written(said):
    assert formatted(said).children[0].text == said


def test_prompts_and_results_are_exact():
    said = "\n# A **b** `c`\n\n1. d\n1. e  \n\t[f](g)\n" + "\n".join(NO_MARKDOWN) + "\n\n"
    root = shown([user(said), assistant(call("a")), user(result("a", said))])
    assert root.one("#m0").one(".items").text == root.one(".output").text == said


@pytest.mark.parametrize("width", [319, 5000])
def test_a_windows_line_break_is_never_split(width):
    said = "x" * width + "\r\n" + "line\r\n" * 40
    root = shown([user(said), assistant(call("a")), user(result("a", said))])
    assert root.one("#m0").one(".items").text == root.one(".output").text == said.replace("\r", "")


def test_an_answer_is_formatted_and_offers_its_raw_text():
    said = "## A **bold *and* `**kw`** *step*, ~~not~~\n\n| n |\n| -: |\n| 1 |\n\n```python\nreturn 'x'  # done\n```"
    root = shown([assistant(said), assistant("Nothing to format")])
    assert (texts(root, "strong"), texts(root, "em"), texts(root, "s")) == (["bold and **kw"], ["and", "step"], ["not"])
    assert texts(root, ".right") == ["n", "1"] and root.one(".raw").one("pre").text == said
    assert [root.one(kind).text for kind in (".keyword", ".string", ".comment")] == ["return", "'x'", "# done"]


@pytest.mark.parametrize(
    ("said", "bold"),
    [("**Note:** a", "Note:"), ("(**a**).", "a"), ("这是**重点**内容", "重点"), ("***a***", "a"), ("**a**'s", "a")],
)
def test_bold_is_found_beside_punctuation_and_in_chinese(said, bold):
    assert texts(formatted(said), "strong") == [bold]


def test_an_ordinary_answer_shows_none_of_its_marks():
    root = formatted("# A title\n\nIt is _not at all_ __so very__ **a**/**b** or non-**c**. Run this:\n\n    ls")
    assert texts(root, "h1") + texts(root, "em") == ["A title", "not at all"]
    assert texts(root, "strong") == ["so very", "a", "b", "c"] and root.one(".prose").one("pre").text == "    ls"


@pytest.mark.parametrize("comment", ["# set up\n\nimport os", "# Set up\nimport os"])
def test_a_title_that_may_be_a_comment_keeps_its_sign(comment):
    assert formatted(comment).one("h1").text == comment.partition("\n")[0]


def test_a_list_keeps_its_own_numbers_and_signs():
    root = formatted("1. a\n1. b\n007. c\n\n3) d\n\n- old\n+ new")
    assert texts(root, "li") == ["1. a", "1. b", "007. c", "3) d", "\N{EN DASH} old", "+ new"]


def test_lists_with_wide_markers_and_a_rule_of_stars_are_not_taken_for_code():
    root = formatted("Steps:\n  - a\n\n* * *\n\n*   b\n\nThen:\n-   c")
    assert (len(root.all("li")), len(root.all("hr")), root.one(".prose").all("pre")) == (3, 1, [])


def test_a_link_shows_its_target_exactly_and_is_no_link():
    root = formatted(r'[key](C:\me\.ssh "a &amp; b") [é](https://a.example/é_(x))')
    assert root.one(".prose").text == r'key (C:\me\.ssh "a &amp; b") é (https://a.example/é_(x))'
    assert texts(root, ".link") == ["key", "é"] and not root.all("a")


_MARKS = [*"*_`~#>-+|[]()!\\<&;:=\"' \t\n", "**", "```", "\n\n", "    ", "\n- ", "\n> ", "\n# ", "\n|-|\n", "](", "]: "]
_WORDS = ["a", "amp", "b2", "1.", "07)", "é", "שלום", "重", "✓", "$", "%41", "http://x/"]
_TEXTS = st.lists(st.sampled_from(_MARKS + _WORDS), min_size=1, max_size=40).map("".join)


def words(said):
    """All but the characters that Markdown is written with."""
    return re.sub(r"[-\s*`~#>|\[\]:_\\•\N{EN DASH}]", "", said)


@settings(max_examples=400, derandomize=True)
@given(_TEXTS)
@example("|a|\n|-|\n|b|✓|")
def test_no_word_of_an_answer_is_lost_or_moved(said):
    root = formatted(said)
    if not root.all("button"):  # a remote image adds words of its own
        assert words(root.children[0].text) == words(said)
    assert (texts(root, "pre")[-1] if root.all(".raw") else root.text) == said


@settings(max_examples=150, derandomize=True)
@given(_TEXTS, st.lists(st.integers(0, 60), min_size=1, max_size=3))
def test_a_citation_anywhere_has_its_number_and_costs_no_word(said, ends):
    body = formatted(said, *({"url": f"u{n}", "start": 0, "end": end} for n, end in enumerate(ends))).children[0]
    numbers = body.all("sup")
    assert sorted(each.text for each in numbers) == [f"[{n + 1}]" for n in range(len(ends))]
    for each in numbers:
        each.children.clear()
    assert body.all("button") or words(body.text) == words(said)


def test_a_citation_is_numbered_at_its_passage_and_listed_once():
    said = "😀 It is **blue**. Grass is green.\n\n```\ncode\n```\n"
    sky, lawn = {"url": "https://sky.example", "title": "Sky", "quote": "so blue"}, {"title": "Lawn"}
    root = formatted(said, sky | {"start": 2, "end": 16}, lawn | {"start": 18, "end": 34}, sky)
    assert texts(root.one(".prose"), "p") == ["😀 It is blue[1]. Grass is green.[2]"]
    assert (root.one("figure").text, root.all("sup")[0].attributes["title"]) == ("code[1]", "Sky")
    assert texts(root, ".passage") == ["It is ", "blue", "Grass is green."]
    assert texts(root.one(".sources"), "li") == ["Sky https://sky.exampleso blue", "Lawn "] and not root.all("a")


@settings(max_examples=200, derandomize=True)
@given(_TEXTS, st.integers(0, 40), st.integers(1, 20))
@example("![a](http://x/) b c", 16, 1)
@example("a\r\n\x1b b c", 5, 1)
def test_the_marked_words_are_the_cited_ones(said, start, length):
    passage = said[start : start + length]
    root = formatted(said, {"url": "u", "start": start, "end": start + length})
    assert words("".join(texts(root, ".passage"))) == ("" if words(passage) == words(said) else words(passage))


def test_a_sentence_that_was_split_at_its_citation_is_read_as_one():
    cited = text("it is blue") | {"citations": [{"url": "https://sky.example"}]}
    assert texts(shown([assistant("- They say ", cited, ", mostly.")]).one(".prose"), "li") == [
        "\N{EN DASH} They say it is blue[1], mostly."
    ]


def test_a_providers_step_shows_what_it_asked_and_got():
    search = {"name": "web_search", "input": {"query": "sky"}, "sources": [{"url": "https://sky.example"}]}
    steps = [thinking("sky") | {"step": search}, thinking("Sum up") | {"step": {"name": "compaction", "output": "4"}}]
    assert texts(shown([assistant(*steps)]), ".step") == [
        "web_searchrun by the providerqueryskyResult1 sourcehttps://sky.example",
        "compactionrun by the providerSum upResult4",
    ]


def test_each_kind_of_file_has_its_name():
    far = f"https://a.example/{'deep/' * 50}"
    files = [inline(DOT, "image/png"), inline(SECOND_OF_SILENCE, SPEECH), inline("AAAA", "application/pdf")]
    files += [image(far), image(f"data:image/png;base64,{DOT}"), image(far) | {"mime_type": "text/csv"}]
    root = shown([user(*(each | {"filename": f"name{n}"} for n, each in enumerate(files)))])
    assert re.findall(r"name(\d)", root.one(".items").text) == list("012345") and root.text.count(far) == 2
