import os
import subprocess
from pathlib import Path

import pytest

from tests.typescript.both import Node


@pytest.fixture(scope="session")
def node():
    if not (package := os.environ.get("MMSP_JS")):
        pytest.skip("needs `make test-typescript`")
    command = ["node", Path(__file__).with_name("bridge.mjs"), package]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        yield Node(process)
