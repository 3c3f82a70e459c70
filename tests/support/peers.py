"""The interpreter that has the packages of .ci/peers.txt. `make test-peers` installs them."""

import os
from pathlib import Path

PEERS_PYTHON = os.environ.get("MMSP_VENDORS_PYTHON") or Path(__file__).parents[2] / ".peers/checks/bin/python"
