import os
import subprocess
from pathlib import Path

import pytest

from tests.typescript.both import Node


@pytest.fixture(scope="session")
def package():
    """The path of the built package's entry point."""
    if not os.environ.get("MMSP_JS"):
        pytest.skip("needs `make test-typescript`")
    return Path(os.environ["MMSP_JS"]).resolve()


@pytest.fixture(scope="session")
def node(package):
    command = ["node", Path(__file__).with_name("bridge.mjs"), package]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        yield Node(process)
