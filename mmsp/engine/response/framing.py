"""Cut a response body into frames. Where the bytes were cut on the way never changes the result."""

import base64
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from mmsp.protocol import limits

Frame = tuple[dict[str, Any] | None, bytes]
"""A frame's headers, and its data."""

_BOM = b"\xef\xbb\xbf"


class FramingError(Exception):
    """The body is not in the framing's format."""


class FrameTooLargeError(FramingError):
    """A frame is past `limits.FRAME_BYTES`."""


class Framer(Protocol):
    """Cuts one body into frames."""

    stray: bytearray
    """What was in the body but in no frame, such as a web page, a bare error or an answer that was not streamed."""

    def feed(self, chunk: bytes) -> Iterable[Frame]:
        """The frames that this chunk completes."""

    def rest(self) -> tuple[list[Frame], bool]:
        """At the body's end: a last frame that was never terminated, and whether anything else was left unfinished."""


def _check_size(size: int) -> None:
    if size > limits.FRAME_BYTES:
        raise FrameTooLargeError


def opens_document(text: bytearray) -> bool:
    """Whether the text starts as a JSON object or array does."""
    return text.startswith((b"{", b"["))


def is_cut_document(text: bytes) -> bool:
    """Whether the text ends with a bracket still open, not counting those in strings."""
    outside = re.sub(rb'"[^"]*"?', b"", re.sub(rb"\\.", b"", text))
    return outside.count(b"{") + outside.count(b"[") > outside.count(b"}") + outside.count(b"]")


def _keep(stray: bytearray, text: bytes) -> None:
    """A JSON document is kept whole, as a frame is. Of other text, the start is enough for an error to quote."""
    if opens_document(stray) or len(stray) < limits.ERROR_BODY_BYTES:
        stray += text if stray else text.lstrip()
        _check_size(len(stray))


class _Lines:
    """Only LF, CRLF and CR end a line; `str.splitlines` would also cut at U+2028 inside JSON."""

    def __init__(self) -> None:
        self.unfinished = bytearray()
        self.after_cr = False

    def feed(self, chunk: bytes) -> list[bytes]:
        """The lines that this chunk completes, without their endings."""
        if not chunk:
            return []
        lines, last = chunk.splitlines(), chunk[-1]
        if self.after_cr and chunk[0] == 10:
            del lines[0]
        self.after_cr = last == 13
        rest = lines.pop() if last != 10 and last != 13 else None
        if self.unfinished and lines:
            lines[0] = b"".join((self.unfinished, lines[0]))
            self.unfinished = bytearray()
            _check_size(len(lines[0]))
        if rest:
            self.unfinished += rest
            _check_size(len(self.unfinished))
        return lines


class ServerSentEvents(Framer):
    """`text/event-stream`. A frame is an event's data, and its one header is the event's name."""

    def __init__(self) -> None:
        self.stray = bytearray()
        self._lines = _Lines()
        self._data: list[bytes] = []
        self._size = 0
        self._headers: dict[str, Any] | None = None
        self._name_line, self._named = b"", {"event": ""}  # the latest name, since it is mostly the next one too
        self._is_between_frames = True

    def feed(self, chunk: bytes) -> list[Frame]:
        """The events that this chunk completes. A blank line ends an event."""
        # Fast path: servers flush after each event, so a chunk is mostly one whole frame.
        if self._is_between_frames and len(chunk) < 4096 and chunk[-1:] == b"\n":
            match chunk.splitlines():
                case [line, b""] if line[:7] in (b"data: {", b"data: ["):
                    return [(None, line[6:].rstrip())]
                case [self._name_line, line, b""] if line[:7] == b"data: {" and self._name_line:
                    return [(self._named, line[6:].rstrip())]
        frames = self._read(self._lines.feed(chunk))
        self._is_between_frames = not (self._data or self._headers or self._lines.unfinished or self._lines.after_cr)
        return frames

    def _read(self, lines: list[bytes]) -> list[Frame]:
        frames, data = [], self._data
        for line in lines:
            if not line:
                if data:
                    if (joined := b"\n".join(data).strip()) != b"":
                        frames.append((self._headers, joined))
                    data.clear()
                    self._size = 0
                self._headers = None
            elif line[:5] == b"data:":
                data.append(line[5:])
                self._size += len(line)
                if self._size > limits.FRAME_BYTES:
                    raise FrameTooLargeError
            elif line[:6] == b"event:":
                if line != self._name_line:
                    self._name_line, self._named = line, {"event": line[6:].strip().decode(errors="replace")}
                self._headers = self._named
            elif line.startswith(_BOM):
                frames += self._read([line.lstrip(_BOM)])
            elif not line.startswith((b":", b"id:", b"retry:")):
                _keep(self.stray, line + b"\n")
        return frames

    def rest(self) -> tuple[list[Frame], bool]:
        """An event that no blank line ended, and whether a line that belongs to no event was cut short."""
        unfinished = bytes(self._lines.unfinished)
        frames = self._read([unfinished, b""])
        return frames, not frames and bool(unfinished.strip()) and not unfinished.startswith(b":")


class JsonLines(Framer):
    """A frame on each line."""

    def __init__(self) -> None:
        self.stray = bytearray()
        self._lines = _Lines()

    def feed(self, chunk: bytes) -> list[Frame]:
        """The lines that this chunk completes, without the blank ones."""
        return [(None, data) for line in self._lines.feed(chunk) if (data := line.removeprefix(_BOM).strip())]

    def rest(self) -> tuple[list[Frame], bool]:
        """A last line that has no line ending. It counts as a frame, so nothing is left unfinished."""
        return self.feed(b"\n"), False


class WholeBody(Framer):
    """The whole body is one frame."""

    def __init__(self) -> None:
        self.stray = bytearray()
        self._body = bytearray()

    def feed(self, chunk: bytes) -> list[Frame]:
        """Keep the chunk. There is no frame until the body ends."""
        self._body += chunk
        _check_size(len(self._body))
        return []

    def rest(self) -> tuple[list[Frame], bool]:
        """The body as one frame, unless it is blank."""
        body = bytes(self._body).removeprefix(_BOM).strip()
        return [(None, body)] if body else [], False


class Bytes(Framer):
    """The body is a file. Each frame has a piece of it in base64, and the response's headers."""

    _BLOCK = 48  # so that a piece of PCM holds whole samples, and the first piece shows the file's type

    def __init__(self) -> None:
        self.stray = bytearray()
        self.headers: dict[str, str] = {}
        self._spare = b""

    def feed(self, chunk: bytes) -> list[Frame]:
        """The whole blocks so far. A body that is labelled as text or JSON is no file."""
        if re.search("^text/|json", self.headers.get("content-type", ""), re.IGNORECASE):
            _keep(self.stray, chunk)
            return []
        data = self._spare + chunk
        end = len(data) - len(data) % self._BLOCK
        self._spare = data[end:]
        return self._frames(data[:end])

    def rest(self) -> tuple[list[Frame], bool]:
        """The bytes that filled no block."""
        return self._frames(self._spare), False

    def _frames(self, data: bytes) -> list[Frame]:
        return [(self.headers, b'{"data":"%s"}' % base64.b64encode(data))] if data else []


class EventStream(Framer):
    """`application/vnd.amazon.eventstream`: a prelude of two lengths and a CRC, headers, a payload, and a CRC."""

    _VALUE_SIZES = (0, 0, 1, 2, 4, 8, None, None, 8, 16)  # by header type; None has its length in front

    def __init__(self) -> None:
        self.stray = bytearray()
        self._buffer = bytearray()
        self._started = False

    def feed(self, chunk: bytes) -> Iterator[Frame]:
        """The frames that this chunk completes. A wrong checksum is a `FramingError`."""
        if self.stray:
            _keep(self.stray, chunk)
            return
        buffer = self._buffer
        buffer += chunk
        while len(buffer) >= 12:
            size, headers_size, checksum = struct.unpack_from(">III", buffer)
            if zlib.crc32(buffer[:8]) != checksum or size < headers_size + 16:
                if self._started:
                    raise FramingError("a frame's prelude is corrupt")
                _keep(self.stray, bytes(buffer).removeprefix(_BOM))  # not this format at all
                buffer.clear()
                return
            self._started = True
            _check_size(size)
            if len(buffer) < size:
                return
            frame = bytes(buffer[:size])
            del buffer[:size]
            if zlib.crc32(frame[:-4]) != int.from_bytes(frame[-4:]):
                raise FramingError("a frame's checksum is wrong")
            headers = self._headers(frame[12 : 12 + headers_size])
            yield headers, frame[12 + headers_size : -4] or b"{}"

    def _headers(self, data: bytes) -> dict[str, Any]:
        headers, offset = {}, 0
        try:
            while offset < len(data):
                end = offset + 1 + data[offset]
                name, kind, offset = data[offset + 1 : end].decode(), data[end], end + 1
                if (size := self._VALUE_SIZES[kind]) is None:
                    (size,), offset = struct.unpack_from(">H", data, offset), offset + 2
                if kind == 7:
                    headers[name] = data[offset : offset + size].decode()
                offset += size
        except (IndexError, struct.error, UnicodeError):
            raise FramingError("a frame's headers are corrupt") from None
        return headers

    def rest(self) -> tuple[list[Frame], bool]:
        """No frame, since only a whole one can be checked, and whether part of one is left."""
        return [], bool(self._buffer)


FRAMERS: dict[str, type[Framer]] = {
    "sse": ServerSentEvents,
    "ndjson": JsonLines,
    "json": WholeBody,
    "eventstream": EventStream,
    "bytes": Bytes,
}
