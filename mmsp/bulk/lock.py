"""Keeps every other run, of either package, out of a checkpoint.

Python's runs lock the file itself, and the system lifts that lock when the process ends, however it ends. Node has no
such lock. Its runs put their process id and host in a file beside the checkpoint, so Python's runs do that as well.
"""

import os
import re
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

_IN_USE = "another run is using this checkpoint"
_HOLDER = re.compile(r"(?P<pid>[0-9]{1,9}) (?P<host>\S*)(?P<python> python)?")


@contextmanager
def held(file: BinaryIO, refusal: Callable[[str], Exception]) -> Iterator[None]:
    """Hold this open checkpoint. If another run does, raise the error that `refusal` makes of the reason."""
    file.seek(0)
    try:
        if sys.platform == "win32":
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        raise refusal(_IN_USE) from None
    lock = Path(f"{os.path.realpath(file.name)}.lock")
    with ExitStack() as stack:
        # Node cannot start either if the folder is read-only, or if another program has a file of this name.
        with suppress(OSError):
            if (holder := _holder_of(lock)) and _has_ended(holder):
                lock.unlink()
        with suppress(OSError), lock.open("x", encoding="utf-8") as ours:
            stack.callback(lock.unlink, missing_ok=True)
            ours.write(f"{os.getpid()} {socket.gethostname()} python")
        if (holder := _holder_of(lock)) and not holder["python"]:
            raise refusal(f"{_IN_USE}; if none is, delete {lock}")
        yield


def _holder_of(lock: Path) -> re.Match[str] | None:
    with suppress(OSError, UnicodeError):
        return _HOLDER.fullmatch(lock.read_text(encoding="utf-8"))
    return None


def _has_ended(holder: re.Match[str]) -> bool:
    """A run of Python's has, since this one got the system's lock. In a container, each run has the same id."""
    if holder["python"]:
        return True
    if holder["host"] != socket.gethostname() or sys.platform == "win32":  # there, signal 0 is Ctrl-C
        return False
    try:
        os.kill(int(holder["pid"]), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return int(holder["pid"]) == os.getpid()
