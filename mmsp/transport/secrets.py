"""Keep keys out of errors. Providers quote the key that they refuse, and proxies echo whole requests."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from mmsp.errors import MMSPError

_SECRET_NAME = re.compile("auth|key|token|secret|cookie|sig", re.IGNORECASE)


def without_secrets(url: str) -> str:
    """A URL to show: no password, and no query, which may hold a key or a signature."""
    return re.sub("//[^/]*@", "//", url.partition("?")[0], count=1)


class Secrets:
    """The keys and tokens that a connection has used, so that they can be struck out of any text."""

    def __init__(self) -> None:
        self._values: set[str] = set()

    def add(self, *values: str | None) -> None:
        """Remember these values as secret."""
        self._values.update(filter(None, values))

    def add_headers(self, headers: Mapping[str, str]) -> None:
        """Remember the value of each header whose name suggests a secret."""
        self.add(*(value.rpartition(" ")[2] for name, value in headers.items() if _SECRET_NAME.search(name)))

    def add_query(self, url: str) -> None:
        """Remember the value of each query parameter whose name suggests a secret."""
        for parameter in url.partition("?")[2].split("&"):
            name, _, value = parameter.partition("=")
            if _SECRET_NAME.search(name):
                self.add(value, unquote(value))

    def redact(self, value: Any) -> Any:
        """A copy of a value, with `***` for each secret in it at any depth."""
        if isinstance(value, dict):
            return {self.redact(key): self.redact(member) for key, member in value.items()}
        if type(value) in (list, tuple):
            return type(value)(map(self.redact, value))
        if isinstance(value, str):
            for secret in sorted(self._values, key=len, reverse=True):
                # A short key, such as "k" or "EMPTY", would also match inside ordinary words.
                pattern = re.escape(secret) if len(secret) >= 8 else rf"(?<![\w-]){re.escape(secret)}(?![\w-])"
                value = re.sub(pattern, "***", value)
        return value

    def clean(self, error: MMSPError) -> MMSPError:
        """Redact an error in place, and return it."""
        error.args = self.redact(error.args)
        for name in ("message", "error", "error_type", "code", "request_id", "event"):
            if name in vars(error):
                setattr(error, name, self.redact(getattr(error, name)))
        error.__context__ = None  # what it replaced may hold the request
        return error
