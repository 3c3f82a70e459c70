"""A family of made-up models, so that a test of a mechanism does not depend on what the shipped tables say."""

import pytest

TABLE = """
family: owl
models:
  - {ids: [owl-plain], thinking: never, context: 8000, max_output: 1000, inputs: [text, image, video]}
  - {ids: [owl-fixed], like: null, sampling: fixed, fast_mode: false}
  - {ids: [owl-bare], like: null, tools: false, output_schema: false, stop: false, sampling: false}
  - {ids: [owl-always], like: null, thinking: always}
  - {ids: [owl-either], like: null, one_sampler: true}
  - {ids: [owl-minimal], like: null, thinking: effort, levels: [minimal, low, high]}
  - ids: [owl-wise]
    like: null
    context: 200000
    max_output: 64000
    thinking: effort
    levels: [none, low, high]
    sampling: without_thinking
"""


@pytest.fixture(autouse=True)
def owls(tmp_path, monkeypatch):
    (tmp_path / "models").mkdir()
    (tmp_path / "models/owl.yaml").write_text(TABLE)
    monkeypatch.setenv("MMSP_MAPPINGS", str(tmp_path))
