"""The interpreter that has the packages of .ci/peers.txt. `make test-peers` installs them."""

import json
import os
import subprocess
from pathlib import Path

PEERS_PYTHON = os.environ.get("MMSP_VENDORS_PYTHON") or Path(__file__).parents[2] / ".peers/checks/bin/python"


def misfits(lines):
    """What the vendors' own request types refuse. Each line is a client type, a label and a body."""
    script = Path(__file__).parents[1] / "conformance/vendor_types.py"
    given = "\n".join(map(json.dumps, lines))
    done = subprocess.run([PEERS_PYTHON, "-P", script], input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()
