import json
import logging

import pytest

from tests.faults.provider import eventually
from tests.gateway.support import Gateway


@pytest.fixture(scope="package")
def gateway():
    with Gateway() as running:
        yield running


@pytest.fixture
def logged(caplog):
    """Gives the latest log line that has these fields, once it has been written."""
    caplog.set_level(logging.INFO, "mmsp.gateway")

    def lines(fields):
        every = [json.loads(record.message) for record in caplog.records if record.name == "mmsp.gateway"]
        return [line for line in every if fields.items() <= line.items()]

    def latest(**fields):
        assert eventually(lambda: lines(fields)), caplog.text
        return lines(fields)[-1]

    return latest
