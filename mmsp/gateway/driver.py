"""How the gateway reaches providers."""

import httpx

from mmsp.transport.drivers import AsyncDriver, HttpClient, LostError


class GatewayDriver(AsyncDriver):
    """Sends with aiohttp. Retries are left to clients, except for the one fault that the gateway itself invites."""

    def __init__(self) -> None:
        super().__init__(fast=True)

    async def open(self, request: httpx.Request, client: HttpClient | None = None) -> httpx.Response:
        """Send once more if the connection fails. Some servers close a kept connection just as it is used again."""
        try:
            return await super().open(request, client)
        except LostError as lost:
            if lost.timed_out:
                raise
        return await super().open(request, client)
