"""`mmsp providers` and `mmsp models`."""

import argparse

import mmsp
from mmsp.cli import arguments
from mmsp.cli.terminal import Commands, Terminal, command
from mmsp.engine.loading import catalog


def add_commands(commands: Commands) -> None:
    """Add the commands that list providers and models."""
    command(commands, "providers", providers)
    parser = command(commands, "models", models)
    parser.add_argument("mapping", metavar="NAME", help="a provider's name or a mapping file")
    arguments.add_endpoint(parser)


def providers(options: argparse.Namespace, terminal: Terminal) -> None:
    """List the providers, each with its wire format, its key variable, and whether that is set."""
    rows = [("NAME", "WIRE", "KEY VARIABLE", "KEY"), *map(_row, catalog.names())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        terminal.result("  ".join(map(str.ljust, row, widths)).rstrip(), "heading" if row is rows[0] else "text")


def _row(name: str) -> tuple[str, str, str, str]:
    try:
        mapping = mmsp.load_mapping(name)
    except mmsp.MappingError:
        return name, "?", "?", f"has mistakes: run mmsp mapping check {name}"
    endpoint = mapping._plan.endpoint
    state = "set" if endpoint.environment_key() else "not set" if endpoint.needs_key else "optional"
    return name, mapping.wire, next(iter(endpoint.key_variables), "-"), state


def models(options: argparse.Namespace, terminal: Terminal) -> None:
    """List the models that a provider serves."""
    ids = mmsp.list_models(options.mapping, **arguments.endpoint(options))
    for model in ids:
        terminal.result(model)
    if not ids:
        terminal.aside("The list is empty, or the mapping's `listing.ids` finds nothing in it.")
