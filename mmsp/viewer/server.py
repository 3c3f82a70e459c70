"""Serve the pages of a folder on loopback. It only reads."""

import os
from collections.abc import Iterable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

from mmsp.viewer.folder import Folder
from mmsp.viewer.listing import FILES, Query, listing
from mmsp.viewer.markup import POLICY, document, tag
from mmsp.viewer.page import page

# A site can point its own name at 127.0.0.1 and so reach this server, but the browser then sends that name as `Host`.
# The port is not compared, since a forwarded port has another number.
_OWN_NAMES = ("127.0.0.1", "localhost")

_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Server(ThreadingHTTPServer):
    """Port 0 takes any free port."""

    def __init__(self, folder: Path, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.folder = Folder(folder)
        self.url = f"http://127.0.0.1:{self.server_port}/"


class _Handler(BaseHTTPRequestHandler):
    server: Server
    wbufsize = 1 << 16

    def handle(self) -> None:
        with suppress(ConnectionError):  # the reader has left the page
            super().handle()

    def finish(self) -> None:
        with suppress(ConnectionError):
            super().finish()

    def do_GET(self) -> None:
        status, pieces = self._answer()
        self.send_response(status)
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.writelines(pieces)

    def _answer(self) -> tuple[HTTPStatus, Iterable[bytes]]:
        if self.headers.get("Host", "").lower().partition(":")[0] not in _OWN_NAMES:
            return _refusal(HTTPStatus.FORBIDDEN, "This server answers only as 127.0.0.1 or localhost.")
        folder, (path, _, query) = self.server.folder, self.path.partition("?")
        if path == "/":
            return HTTPStatus.OK, listing(str(folder.path), folder.rows(), Query.of(query))
        if not path.startswith(FILES):
            return _refusal(HTTPStatus.NOT_FOUND, "There is no such page.")
        name = os.fsdecode(unquote_to_bytes(path.removeprefix(FILES)))
        try:
            return HTTPStatus.OK, page(name, folder.documents(name), has_list=True)
        except FileNotFoundError:
            return _refusal(HTTPStatus.NOT_FOUND, f"The folder has no history named {name}.")
        except OSError as error:
            return _refusal(HTTPStatus.FORBIDDEN, f"{name} cannot be read: {error.strerror}.")

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged."""


def _refusal(status: HTTPStatus, reason: str) -> tuple[HTTPStatus, Iterable[bytes]]:
    bar = tag("a.home", "All traces", href="/")
    return status, document(status.phrase, bar, [tag("h1", status.phrase), tag("p.byline", reason)])
