"""Import what an extra installs, or say which extra is missing."""

from importlib import import_module
from typing import Any

from mmsp.errors import UnsupportedOperationError


def require(module: str, extra: str, operation: str, purpose: str, client: str = "mmsp") -> Any:
    """The module. Without it, the error says that `purpose` needs this extra."""
    try:
        return import_module(module)
    except ImportError:
        reason = f"{purpose} needs the `{extra}` extra: install mmsp[{extra}]"
        raise UnsupportedOperationError(client, operation, reason) from None
