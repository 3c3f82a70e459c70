"""`mmsp serve`."""

import argparse

from mmsp.cli.terminal import Commands, Terminal, UsageError, command
from mmsp.extras import require


def add_commands(commands: Commands) -> None:
    """Add the command that runs the gateway."""
    parser = command(commands, "serve", serve)
    parser.add_argument("--config", metavar="FILE", help="a YAML or JSON file with the models and the clients' keys")
    parser.add_argument("--host", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, help="the port to listen on (default: 25752)")
    parser.add_argument("--workers", type=int, default=1, metavar="N", help="the number of processes (default: 1)")


def serve(options: argparse.Namespace, terminal: Terminal) -> None:
    """Run a gateway, through which a client of any common wire can call any model. With no config file, it serves
    each provider whose key is in the environment, to programs on this machine."""
    if options.workers < 1 or not 0 <= (options.port or 0) <= 65535:
        raise UsageError("--workers must be at least 1, and --port must be from 0 to 65535")
    require("uvicorn", "serve", "serve", "mmsp serve")
    from mmsp.gateway import process

    process.run(options.config, options.host, options.port, options.workers)
