"""The file that lets a run go on where it stopped. It is JSON Lines, and no answer is ever taken out of it.

    {"mmsp_checkpoint": 1, "settings": {"model": DIGEST, ...}}
    {"index": 7, "prompt": DIGEST, "cost": 0.002, "message": {...}}     an answer
    {"index": 8, "prompt": DIGEST, "cost": 0.0, "error": "CLASS"}       a failure, which is tried again
    {"job": {...}}                                                      a note about a job at the provider

Prompts and settings are there only as digests, so no key that is among them can be read from the file.
"""

import codecs
import hashlib
import json
import os
import sqlite3
import struct
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

from mmsp.bulk.lock import held
from mmsp.bulk.result import Result
from mmsp.bulk.spending import Spending
from mmsp.errors import CheckpointError, public_name
from mmsp.protocol import jsontext
from mmsp.protocol.forms import as_json, with_bytes, with_items
from mmsp.protocol.inputs import passes
from mmsp.types import UniMessage

VERSION = 1
_START_AFRESH = "name another checkpoint, or delete this one to start afresh"


class Stored(NamedTuple):
    """An answer that an earlier run got."""

    message: UniMessage
    cost: float | None


def digest(value: Any) -> str:
    """Stands for a JSON value. The order of keys counts, since a model follows that of a schema."""
    return hashlib.sha256(json.dumps(_portable(value), separators=(",", ":")).encode()).hexdigest()[:32]


def _portable(value: Any) -> Any:
    """TypeScript reads the file too. It cannot tell 1.0 from 1, and it writes fractions in another way."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else str(struct.unpack("Q", struct.pack("d", value))[0])
    if isinstance(value, dict):
        return {key: _portable(member) for key, member in value.items()}
    return list(map(_portable, value)) if isinstance(value, list | tuple) else value


class Checkpoint:
    """An open checkpoint, which no other run can open. Any thread may use it."""

    def __init__(self, path: str | os.PathLike[str], settings: Mapping[str, Any]) -> None:
        self.path = os.fspath(path)
        self.spending = Spending()
        """What earlier runs have cost."""
        self._settings = {name: digest(value) for name, value in settings.items()}
        self._jobs: list[int] = []  # where their lines start
        self._lock = threading.Lock()
        with ExitStack() as stack:
            self._file = stack.enter_context(open(path, "a+b"))
            stack.enter_context(held(self._file, self.refusal))
            # A nameless database is a temporary file, so memory does not grow with the number of answers.
            self._answers = stack.enter_context(closing(sqlite3.connect("", check_same_thread=False)))
            self._answers.execute("PRAGMA cache_size = -256")
            self._answers.execute("CREATE TABLE answers (position INTEGER PRIMARY KEY, start INTEGER)")
            self._read()
            self._opened = stack.pop_all()

    def answer(self, index: int, prompt_digest: str) -> Stored | None:
        """The answer to the prompt at this position, if it has one. Raises if that was to another prompt."""
        with self._lock:
            row = self._answers.execute("SELECT start FROM answers WHERE position = ?", (index,)).fetchone()
        if not row:
            return None
        entry = self._entry_at(row[0])
        if entry["prompt"] != prompt_digest:
            raise self.refusal(f"prompt {index + 1} is not the one that it was made with; {_START_AFRESH}")
        return Stored(with_items(entry["message"], with_bytes), entry["cost"])

    def record(self, result: Result, prompt_digest: str) -> None:
        """Keep an answer. Of a failure, only its class and its cost are kept."""
        entry = {"index": result.index, "prompt": prompt_digest, "cost": result.cost}
        if result.error:
            self._append(entry | {"error": public_name(result.error)})
        else:
            self._append(entry | {"message": with_items(result.message, as_json)})

    def record_job(self, job: Mapping[str, Any]) -> None:
        """Keep a note about a provider's job, as any JSON object. It is on the disk when this returns."""
        self._append({"job": dict(job)})
        os.fsync(self._file.fileno())

    def jobs(self) -> Iterator[dict[str, Any]]:
        """Every note of `record_job`, from this run and earlier ones, oldest first."""
        return (self._entry_at(start)["job"] for start in list(self._jobs))

    def open_jobs(self) -> list[dict[str, Any]]:
        """For each batch job whose results have not all been read, its notes merged."""
        jobs: dict[str, dict[str, Any]] = {}
        for note in self.jobs():
            jobs[note["tag"]] = note if note.get("closed") else jobs.get(note["tag"], {}) | note
        return [job for job in jobs.values() if "prompts" in job]

    def refusal(self, reason: str) -> CheckpointError:
        """The error that says why this checkpoint cannot be used."""
        return CheckpointError(f"{self.path}: {reason}")

    def close(self) -> None:
        """Let another run open the file."""
        with self._lock:
            self._opened.close()

    def _read(self) -> None:
        header = {"mmsp_checkpoint": VERSION, "settings": self._settings}
        line = self._file.readline()
        if not line.endswith(b"\n") and jsontext.dumps_for_storage(header).startswith(line):  # new, or torn as it began
            return self._start_afresh(header)
        theirs = self._settings_in(_parsed(line.removeprefix(codecs.BOM_UTF8)))
        self._read_entries(line)
        if not (changed := [name for name in self._settings | theirs if theirs.get(name) != self._settings.get(name)]):
            return None
        if self._answers.execute("SELECT 1 FROM answers").fetchone() or self.open_jobs():
            raise self.refusal(f"it was made with other settings ({', '.join(changed)}); {_START_AFRESH}")
        return self._start_afresh(header)  # those settings gave no answer, as with a misspelt model

    def _start_afresh(self, header: dict[str, Any]) -> None:
        self._file.truncate(0)
        self._jobs, self.spending = [], Spending()
        self._append(header)

    def _read_entries(self, line: bytes) -> None:
        """Read on after the first line."""
        start, number = len(line), 1
        while following := self._file.readline():
            line, number = following, number + 1
            if _is_entry(entry := _parsed(line)):
                self._note(entry, start)
                if "cost" in entry:
                    self.spending.add(entry["cost"], "message" in entry)
            elif not line.endswith(b"\n"):  # the last run ended as it wrote this
                self._file.truncate(start)
                return
            elif line.strip():
                raise self.refusal(f"line {number} is damaged; delete that line to go on")
            start += len(line)
        self._file.write(b"" if line.endswith(b"\n") else b"\n")
        return

    def _settings_in(self, header: Any) -> dict[str, Any]:
        match header:
            case {"mmsp_checkpoint": version} if version != VERSION:
                raise self.refusal(f"it has version {version!r}, and this mmsp reads version {VERSION}; upgrade mmsp")
            case {"mmsp_checkpoint": _, "settings": dict(settings)}:
                return settings
        raise self.refusal("this file is not a checkpoint")

    def _append(self, entry: dict[str, Any]) -> None:
        line = jsontext.dumps_for_storage(entry) + b"\n"
        with self._lock:
            start = self._file.seek(0, os.SEEK_END)
            self._file.write(line)
            self._file.flush()
            self._note(entry, start)

    def _note(self, entry: dict[str, Any], start: int) -> None:
        if "job" in entry:
            self._jobs.append(start)
        elif "message" in entry:
            self._answers.execute("INSERT OR REPLACE INTO answers VALUES (?, ?)", (entry["index"], start))

    def _entry_at(self, start: int) -> Any:
        with self._lock:
            self._file.seek(start)
            return jsontext.loads(self._file.readline())


def _parsed(line: bytes) -> Any:
    try:
        return jsontext.loads(line.decode())
    except (ValueError, RecursionError):
        return None


def _is_entry(entry: Any) -> bool:
    match entry:
        case {"job": dict()}:
            return len(entry) == 1
        case {"index": int(index), "prompt": str(), "cost": None | int() | float()} if 0 <= index < 2**63:
            return passes(entry["message"], UniMessage, strict=False) if "message" in entry else "error" in entry
    return False
