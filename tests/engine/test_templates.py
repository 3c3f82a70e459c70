import pytest

from mmsp.engine.language import source
from mmsp.engine.language.templates import Compiler, Definitions

SCOPE = {"a": {"zero": 0, "empty": "", "list": [1, 2], "own": {"x": None, "y": {}}}}
DEFINE = {"pair": {"left": "$left", "zero": "$a.zero"}}


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{x: $a.missing, y: $a.zero, z: $a.empty}", {"y": 0, "z": ""}),
        ("{x: {y: $a.missing}, z: [$a.missing]}", None),
        ("{x: {}, y: []}", {"x": {}, "y": []}),
        ("{x: $a.own}", {"x": {"x": None, "y": {}}}),
        ("[0, $a.list, [$a.zero]]", [0, 1, 2, [0]]),
        ("{$$ref: $$5}", {"$ref": "$5"}),
        ("{$if: a.zero, $then: yes, $else: no}", "yes"),
        ("{$if: $a.empty, $then: yes, $else: no}", "no"),
        ("{$match: a.zero, 0: zero, false: wrong}", "zero"),
        ("{$match: a.missing, null: nothing}", "nothing"),
        ("{$match: a.list, $else: other}", "other"),
        ("{$each: {n: a.list}, $do: [$n, $n]}", [1, 1, 2, 2]),
        ("{$each: {n: a.list}, $do: [[$n]]}", [[1], [2]]),
        ("{$each: {n: a.zero}, $do: $n}", [0]),
        ("{$each: {n: a.missing}, $do: $n}", None),
        ("{$use: pair, left: $a.list}", {"left": [1, 2], "zero": 0}),
        ("['$times(a.list[1], `2`)', '$get(a.list, a.zero)', '$get(a, a.missing)']", [4, 1]),
        ("$to_object(to_entries(a)[?key == 'zero'])", {"zero": 0}),
        ("{version: 2026-10-21, on: off}", {"version": "2026-10-21", "on": "off"}),
    ],
)
def test_template(template, expected):
    compiler = Compiler(Definitions(source.from_dict(DEFINE, "test")), {"a": None})
    assert compiler.template(source.parse(template.encode(), "test"))(SCOPE) == expected
