"""The examples of templates in docs/mapping-reference.md give what the page says."""

import re

import pytest

from mmsp.engine.language import source
from mmsp.engine.language.templates import Compiler, Definitions
from scripts import mapping_reference

BLOCKS = re.findall(r"^```yaml\n(.*?)^```", mapping_reference.PAGE.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("text", [block for block in BLOCKS if "\ngives:" in block], ids=lambda text: text[:30])
def test_an_example_gives_its_result(text):
    example = source.parse(f"language: 2\n{text}".encode(), "example")
    scope = source.plain(example["given"])
    template = Compiler(Definitions(example.get("define", {})), dict.fromkeys(scope)).template(example["template"])
    assert template(scope) == source.plain(example["gives"])


def test_a_table_or_an_operator_cannot_be_left_out(monkeypatch, tmp_path):
    page = tmp_path / "page.md"
    text = mapping_reference.PAGE.read_text("utf-8")
    page.write_text(text.replace("generated: Facts", "").replace("| `$let` |", "|"), "utf-8")
    monkeypatch.setattr(mapping_reference, "PAGE", page)
    with pytest.raises(ValueError, match=r"no place for Facts, \$let"):
        mapping_reference.page()
