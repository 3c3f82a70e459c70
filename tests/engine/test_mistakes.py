"""A mistake in a mapping fails at load, with its file, line and column, its source line, and what to do."""

import pytest

import mmsp
from tests.support.builders import sse
from tests.support.cli import mmsp_command

HOST = "extends: openai-chat\n"
BOMB = "".join(
    f"  {new}: &{new} [{', '.join([f'*{old}'] * 9)}]\n" for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)
USES = "".join(f"  d{n}: [{', '.join([f'{{$use: d{n + 1}}}'] * 30)}]\n" for n in range(6))

MISTAKES = {
    "unknown key": ("endpiont: {}", "2:1", "did you mean `endpoint`"),
    "unknown nested key": ("request:\n  header: {}", "3:3", "did you mean `headers`"),
    "unknown variant key": ("variants:\n  x:\n    modle: a", "4:5", "did you mean `model`"),
    "wrong type": ("prepare: {merge: all}", "2:11", '"results"'),
    "duplicate key": ("config: {}\nconfig: {}", "3:1", "already on line 2"),
    "not a config key": ("config:\n  logit_bias: {logit_bias: $value}", "3:3", "`request.body`"),
    "bad JMESPath": ("message: $parts[", "2:10", "not JMESPath"),
    "unknown root": ("message: $prats", "2:10", "did you mean `parts`"),
    "key outside headers": ("request: {body: {key: $api_key}}", "2:23", "not a root"),
    "unknown function": ("message: $conct(parts)", "2:10", "did you mean `concat`"),
    "wrong arity": ("message: $to_json()", "2:10", "to_json(value)"),
    "unknown field": ("items:\n  text: $item.txet", "3:9", "did you mean `text`"),
    "another kind's field": ("items:\n  text: $item.thinking", "3:9", "not a field"),
    "unknown field in a loop": ("config:\n  tools: {$each: {t: value}, $do: $t.nmae}", "3:35", "did you mean `name`"),
    "bare true": ("message: {$if: last == true, $then: x}", "2:16", "backticks"),
    "double quotes": ('message:\n  $if: message.role == "user"\n  $then: x', "3:8", "'user'"),
    "or discards empty text": ("items:\n  text: $item.text || 'x'", "3:9", "not_null"),
    "not binds tightly": ("message: {$if: '!message.role', $then: x}", "2:16", "!(a.b)"),
    "comma in flow style": ("message: {a: $concat('a', model)}", "2:14", "quotes"),
    "bracket in flow style": ("message: {a: $parts[0]}", "2:20", "quotes"),
    "leading bang": ("message:\n  $if: !parts\n  $then: x", "3:8", "quotes"),
    "missing dollar": ("items:\n  text: item.text", "3:9", "`$item.text`"),
    "text template": ("request: {headers: {authorization: Bearer $api_key}}", "2:36", "concat"),
    "impossible case": ("message: {$match: message.role, assistent: x}", "2:33", "did you mean `assistant`"),
    "computed key": ("message: {$model: x}", "2:11", "to_object"),
    "arithmetic": ("config:\n  max_tokens: {n: $value * 2}", "3:19", "times()"),
    "key never sent": ("endpoint: {api_key_env: K}\nrequest: {headers: {authorization: null}}", "2:12", "never sent"),
    "tabs": ("config:\n\tmax_tokens: 1", "3:1", "spaces"),
    "unknown operator": ("message: {$fi: parts}", "2:11", "not an operator"),
    "stray key": ("message: {$if: parts, $than: x}", "2:23", "did you mean `$then`"),
    "unknown fragment key": ("stream: {rules: {x: {txet: a}}}", "2:22", "did you mean `text`"),
    "open fidelity": ("stream: {rules: {x: {fidelity: {sig: a}}}}", "2:33", "`signature`"),
    "fidelity never sent": ("stream: {rules: {x: {text: a, fidelity: {phase: b}}}}", "2:42", "never sent back"),
    "unused definition": ("define: {imgae: x}", "2:10", "did you mean `image`"),
    "circular definition": ("message: {$use: a}\ndefine: {a: {$use: a}}", "3:14", "circle"),
    "expression as a path": ("request: {path: $model}", "2:17", "percent-encoded"),
    "number as a header": ("request: {headers: {version: 1.10}}", "2:21", "quotes"),
    "bad pattern": ("prepare: {call_ids: {pattern: '('}}", "2:31", "regular expression"),
    "variant with no condition": ("variants: {x: {config: {}}}", "2:12", "`model` or `when`"),
    "mistake in a variant": ("variants: {x: {model: a, message: $nope}}", "2:35", "not a root"),
    "code": ("message: !!python/object/apply:os.getcwd []", "2:10", "no tags"),
    "depth": ("message: " + "[" * 500 + "]" * 500, "2:74", "limit of 64"),
    "great depth": ("message: " + "[" * 100_000, "", "nest"),
    "aliases": ("define:\n  a: &a [x]\n" + BOMB, "", "limit of 50000"),
    "uses": ("message: {$use: d0}\ndefine:\n" + USES + "  d6: x", "", "limit of 50000"),
    "size": ("#" * 2_000_000, "", "limit of 1048576"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_mistake(name, tmp_path):
    text, place, advice = MISTAKES[name]
    path = tmp_path / "acme.yaml"
    path.write_text(HOST + text + "\n")
    status, out, _ = mmsp_command("mapping", "check", path)
    assert status == 1 and out.startswith(f"{path}:{place}") and advice in out, out
    if place and name not in ("tabs", "depth"):  # a line that would garble the terminal is not shown
        assert out.splitlines()[1] == "    " + path.read_text().splitlines()[int(place.split(":")[0]) - 1]
    with pytest.raises(mmsp.MappingError):
        mmsp.load_mapping(path)


def test_missing_and_circular_extends(tmp_path):
    (tmp_path / "a.yaml").write_text("extends: ./b.yaml")
    (tmp_path / "b.yaml").write_text("extends: ./a.yaml")
    (tmp_path / "c.yaml").write_text("extends: opnai-chat")
    (tmp_path / "d.yaml").write_text("extends: a")
    out = mmsp_command("mapping", "check", tmp_path).out
    assert "b.yaml:1:10: circular `extends`: a.yaml → b.yaml → a.yaml" in out
    assert "c.yaml:1:10: there is no mapping `opnai-chat`; did you mean `openai-chat`" in out
    assert "write `./a.yaml`" in out


@pytest.mark.parametrize("rule", ["{text: $length(event.n)}", "{text: $event.n}", "$event.n"])
def test_a_rule_that_fails_names_its_place_and_its_event(rule, tmp_path):
    path = tmp_path / "acme.yaml"
    path.write_text(f"{HOST}stream:\n  rules:\n    mine: {rule}\n")
    with pytest.raises(mmsp.MappingError) as raised:
        list(mmsp.load_mapping(path).decode("m", sse({"n": 7})))
    assert (raised.value.file, raised.value.line) == (str(path), 4)
    assert "`mine`" in str(raised.value) and '{"n": 7}' in str(raised.value)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: f"---\n{text}\n\n...\n".encode(),
    ],
)
def test_files_as_people_save_them(saved, tmp_path):
    path = tmp_path / "Acme.yml"
    body = "  body:\n    a: &shared {x: café}\n    b: {<<: *shared, y: no}\n"
    path.write_bytes(saved(f"{HOST}request:\n  headers:\n    Version: 2026-10-21\n{body}"))
    out = mmsp_command("mapping", "request", path, "-m", "m").out
    assert "version: 2026-10-21\n" in out
    assert mmsp.load_mapping(path).encode("m", "Hi")["b"] == {"x": "café", "y": "no"}
