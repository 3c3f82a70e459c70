"""Build HTML in which text stays text, and put the frame of a page around it."""

import base64
import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from html import escape
from importlib.resources import files
from itertools import islice
from typing import Literal

from mmsp.history.transcript import printable

_STYLE, _SCRIPT = (
    "".join(files("mmsp.viewer").joinpath(name).read_text("utf-8") for name in names)
    for names in (("style.css", "list.css"), ("live.js", "script.js", "place.js", "found.js"))
)
_WITHOUT_END_TAG = ("img", "input", "meta")
_FEW = 12
_LONG = 4000  # characters
_LONG_LINE = re.compile(rf"(?m)^(.{{{_LONG},}})")
_PIECE = re.compile(r".{1,2000}(?: |$)|.{1,2000}")


class Html(str):
    """Markup that is safe as it stands. Every other string is text, and is escaped."""

    __slots__ = ()


Child = str | Literal[False] | None


def join(children: Iterable[Child]) -> Html:
    """One after the other. False and None are left out, so that `condition and child` can stand for a child."""
    return Html(_joined(children))


def _joined(children: Iterable[Child]) -> str:
    parts: list[str] = []
    for each in children:
        if each:
            parts.append(each if type(each) is Html else _escaped(each) if len(each) < _LONG else _in_pieces(each))
    return "".join(parts)


def _escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _in_pieces(text: str) -> str:
    """A browser takes quadratic time to wrap a line of Hebrew or Thai, so a very long line is set in pieces."""
    return "".join(
        join(tag("span.piece", piece) for piece in _PIECE.findall(part)) if place % 2 else _escaped(part)
        for place, part in enumerate(_LONG_LINE.split(printable(text)))
    )


def tag(name: str, /, *children: Child, **attributes: str | float | None) -> Html:
    """An element. `name` may go on with its classes, as in `span.pill.failed`. `data_url` stands for `data-url`."""
    start, end = _ends(name)
    for key, value in attributes.items():
        if value is not None:
            start += f' {key.replace("_", "-")}="{escape(str(value))}"'
    return Html(f"{start}>{_joined(children)}{end}")


@lru_cache(maxsize=1024)
def _ends(selector: str) -> tuple[str, str]:
    name, *classes = selector.split(".")
    start = f'<{name} class="{escape(" ".join(classes))}"' if classes else f"<{name}"
    return start, "" if name in _WITHOUT_END_TAG else f"</{name}>"


def first_few(links: Iterable[Html], rest: str = "…") -> list[str]:
    """So many as fit on a line or two. `rest` stands for the others."""
    first = list(islice(links, _FEW + 1))
    return [*first[:_FEW], *[rest] * (len(first) > _FEW)]


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


# No element has a remote address until the reader clicks an image. `connect-src` is for `live.js`.
POLICY = (
    f"default-src 'none'; script-src {_digest(_SCRIPT)}; style-src {_digest(_STYLE)}; img-src data: http: https:; "
    "media-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'"
)


def document(title: str, bar: Html, body: Iterable[Html]) -> Iterator[bytes]:
    """A whole page, in pieces, so that a browser can show the top of a long one while the rest is being made."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=POLICY),
        tag("meta", name="referrer", content="no-referrer"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        Html('<link rel="icon" href="data:,">'),  # or the browser asks for one
        tag("style", Html(_STYLE)),
        tag("script", Html(_SCRIPT)),
    )
    yield printable(f'<!doctype html>\n<html lang="en">{head}<body>{tag("nav.bar", bar)}<main>').encode()
    for piece in body:
        yield printable(piece).encode()
    yield b"</main></body></html>\n"
