import gc
import os
import re
import socket
import uuid
from collections import Counter

import pytest
from hypothesis import HealthCheck, settings

from tests.faults.provider import Provider
from tests.support.server import Server

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

_SETTINGS = re.compile(
    r"_API_KEY$|_BASE_URL$|_TOKEN$|_PROXY$|^(AWS|GOOGLE|OLLAMA|OPENAI)_|^CLIENT_TYPE$|^MMSP_(MAPPINGS|DEBUG)$", re.I
)


def pytest_collection_finish():
    """Modules and collected tests live to the end, so the garbage collector need not walk them again and again."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(700, 10, 100)  # and it need seldom walk the mappings that are cached on the way


def pytest_terminal_summary(terminalreporter):
    """Sum up the skips by reason. `pytest -rs` lists each one."""
    reasons = Counter(_short_reason(report) for report in terminalreporter.stats.get("skipped", ()))
    if reasons:
        counts = ", ".join(f"{count} ({reason})" for reason, count in reasons.most_common())
        terminalreporter.write_line(f"Skipped: {counts}", yellow=True)


def _short_reason(report):
    reason = report.longrepr[2].removeprefix("Skipped: ")
    if "MMSP_LIVE_URL" in reason:
        return "needs `make live`"
    return "needs a provider's key" if report.nodeid.startswith("tests/live/test_contract.py") else reason


@pytest.fixture(autouse=True)
def sealed_environment(request, monkeypatch, tmp_path_factory):
    """No key, proxy or cloud setting of the developer's, and no connection but to loopback. Live tests keep theirs."""
    if "tmp_path" in request.fixturenames:
        folder = request.getfixturevalue("tmp_path")
    else:  # only a name, since pytest lists all earlier folders to make a new one
        folder = tmp_path_factory.getbasetemp() / uuid.uuid4().hex
    monkeypatch.setenv("MMSP_CACHE_DIR", str(folder / "cache"))
    if "live" not in request.path.parts[-3:]:
        for name in filter(_SETTINGS.search, list(os.environ)):
            monkeypatch.delenv(name)
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "CLOUDSDK_CONFIG"):
            monkeypatch.setenv(name, str(folder / "absent"))
        # Trust no authority. Reading the usual list takes longer than most tests, and each new httpx client does it.
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path_factory.getbasetemp()))
        monkeypatch.setattr(socket.socket, "connect", _loopback_only(socket.socket.connect))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")


def _loopback_only(connect):
    def guarded(self, address):
        if isinstance(address, tuple) and address[0] not in ("127.0.0.1", "::1", "localhost"):
            pytest.fail(f"a test tried to connect to {address[0]}")
        return connect(self, address)

    return guarded


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


@pytest.fixture
def other():
    with Provider() as running:
        yield running
