"""Templates become Python source. Neither what a file says nor how deeply it nests may show that."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from mmsp.engine.language import source
from mmsp.engine.language.templates import Compiler, Definitions
from mmsp.protocol import jsontext


def compiled(template, roots, **define):
    written = source.from_dict({"language": 2, "template": template, "define": define}, "written")
    return Compiler(Definitions(written["define"]), dict.fromkeys(roots)).template(written["template"])


def run(template, scope, **define):
    return compiled(template, scope, **define)(scope)


@pytest.mark.parametrize(
    "text", ["it's", '"""', "\\", "a\nraise SystemExit", "') or 1 / 0 or ('", "\0", "\u2028", "{v1}", "_", "None", "😀"]
)
def test_a_files_text_stays_text(text):
    quoted = jsontext.dumps(text).decode()
    template = {
        "key": {text: "$value", "other": text},
        "field": f"$map.{quoted}",
        "literal": f"$[`{quoted}`, {{{quoted}: value}}]",
        "case": {"$match": "text", text: "taken", "$else": "missed"},
        "no_case": {"$match": "value", text: "taken", "$else": "missed"},
        "name": {"$each": {text: "[value]"}, "$do": f"${quoted}"},
    }
    assert run(template, {"value": 1, "map": {text: 2}, "text": text}) == {
        "key": {text: 1, "other": text},
        "field": 2,
        "literal": [text, {text: 1}],
        "case": "taken",
        "no_case": "missed",
        "name": [1],
    }


@pytest.mark.parametrize("name", ["scope", "v1", "g0", "class", "isinstance", "error", "run"])
def test_a_name_may_be_one_that_python_uses(name):
    template = {"$let": {name: "$outer.a"}, "bound": f"${name}", "beside": "$length(outer)"}
    assert run(template, {"outer": {"a": 5}}) == {"bound": 5, "beside": 1}


def test_templates_nest_deeper_than_python_does():
    def nested(inner):
        for _ in range(25):
            inner = {"$match": "type(x)", "number": {"$when": "x", "$then": inner}}
        return {"$params": ["x"], "$then": inner}

    define = {f"level{n}": nested({"$use": f"level{n + 1}", "x": "$plus(x, `1`)"}) for n in range(3)}
    assert run({"$use": "level0", "x": "$start"}, {"start": 1}, **define, level3=nested(["$x", "$start"])) == [4, 1]


def test_expressions_nest_deeper_than_python_does():
    deep = 7
    for _ in range(40):
        deep = [deep]
    assert run("$deep" + "[*]" * 40, {"deep": deep}) == deep
    template = {"$let": {"inner": "$b"}, "$then": "$" + "a && (" * 120 + "inner" + ")" * 120}
    assert run(template, {"a": 0, "b": "last"}) == "last"


def test_a_template_may_have_very_many_cases():
    cases = [{"$when": f"n == `{number}`", "$then": number} for number in range(4000)]
    assert run({"$cases": cases}, {"n": 3999}) == 3999
    assert run({"$match": "n", **{str(number): number for number in range(3000)}}, {"n": 2999}) == 2999


def test_a_lookup_in_one_branch_is_not_taken_for_granted_after_it():
    template = [{"$when": "flag", "$then": "$a.b"}, "$flag && a.c", "$a.b", "$a.c"]
    assert run(template, {"flag": None, "a": {"b": 1, "c": 2}}) == [1, 2]


def test_threads_may_make_a_templates_first_call_together():
    template = compiled({f"key{n}": {"$each": {"x": "xs"}, "$do": f"$plus(x, `{n}`)"} for n in range(40)}, ["xs"])
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as threads:
            results = list(threads.map(template, [{"xs": [1]}] * 8))
    finally:
        sys.setswitchinterval(interval)
    assert results == [{f"key{n}": [n + 1] for n in range(40)}] * 8
