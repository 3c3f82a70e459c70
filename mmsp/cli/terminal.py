"""Results go to standard output and everything else to standard error. No text from outside can drive a terminal."""

import argparse
import io
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TextIO

from rich.console import Console

from mmsp.errors import ApiKeyRequiredError
from mmsp.history.transcript import printable
from mmsp.protocol import jsontext

if TYPE_CHECKING:
    Commands = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = Any

_STYLES = {"heading": "bold", "thinking": "dim italic", "tool": "cyan", "note": "dim", "error": "red", "text": ""}


class UsageError(Exception):
    """The command was called wrongly."""


def command(
    commands: Commands, name: str, run: Callable[[argparse.Namespace, "Terminal"], int | None]
) -> argparse.ArgumentParser:
    """Add a command. The docstring of `run` is its help."""
    text = " ".join((run.__doc__ or "").split())
    parser = commands.add_parser(name, help=text.partition(". ")[0].rstrip("."), description=text)
    parser.set_defaults(run=run)
    return parser


def explain(error: Exception) -> str:
    """An error's message, with flags in place of the library's arguments."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, ApiKeyRequiredError):
        return (
            str(error)
            .replace("pass api_key", "name another variable with --api-key-env")
            .replace("base_url", "--base-url")
        )
    return str(error).replace("drop_unsupported=True", "--drop-unsupported")


class Terminal:
    """Standard output and standard error. It ends a half-written line before it turns from one to the other."""

    def __init__(self) -> None:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        self.out, self.err = Console(), Console(stderr=True)
        self._mid_line: Console | None = None

    def result(self, text: str, style: str = "text") -> None:
        """Print a line to standard output."""
        self.end_line()
        self.write(printable(text) + "\n", style)

    def aside(self, text: str, style: str = "note") -> None:
        """Print a line to standard error."""
        self.end_line()
        self.write(printable(text) + "\n", style, aside=True)

    def json(self, value: Any, indent: int | None = None) -> None:
        """Print a value as JSON to standard output."""
        self.data(jsontext.dumps_for_storage(value, indent) + b"\n")

    def data(self, content: bytes) -> None:
        """JSON text. It escapes most control characters itself, but not those above 0x7f."""
        if self.out.is_terminal:
            content = "".join(
                f"\\u{ord(each):04x}" if "\x7f" <= each <= "\x9f" else each for each in content.decode()
            ).encode()
        sys.stdout.flush()
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()

    def write(self, text: str, style: str = "text", aside: bool = False) -> None:
        """A piece of a line. Into a pipe or a file it goes exactly as it is."""
        console = self.err if aside else self.out
        if self._mid_line not in (None, console):
            self.end_line()
        if console.is_terminal:
            console.out(printable(text), style=_STYLES[style], end="", highlight=False)
        else:
            file: TextIO = sys.stderr if aside else sys.stdout
            print(text, end="", file=file, flush=True)
        if text:
            self._mid_line = None if text.endswith("\n") else console

    def end_line(self) -> None:
        """End the line that `write` left open, if there is one."""
        if console := self._mid_line:
            self.write("\n", aside=console is self.err)
