"""The gateway: an ASGI app that lets a client of any served wire call any model. It needs the `serve` extra."""

from mmsp.extras import require

for _module in ("starlette", "aiohttp"):
    require(_module, "serve", "serve", "the gateway")

from mmsp.gateway.app import create_app  # noqa: E402
from mmsp.gateway.config import ConfigError  # noqa: E402

__all__ = ["ConfigError", "create_app"]
