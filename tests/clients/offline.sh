#!/usr/bin/env bash
# Run a command in a network namespace that has only loopback: offline.sh COMMAND...
set -euo pipefail
exec unshare --net --map-root-user bash -c 'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"' offline "$@"
