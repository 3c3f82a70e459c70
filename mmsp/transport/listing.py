"""List the models that an endpoint serves, page by page."""

from typing import Any

from mmsp import errors
from mmsp.protocol import limits
from mmsp.transport.connection import Connection
from mmsp.transport.drivers import Driver


async def model_ids(connection: Connection, driver: Driver) -> list[str]:
    """The ids on all pages of the endpoint's list, each once."""
    address, ids_on, next_query = connection.target.plan.listing
    ids: list[str] = []
    queries: list[Any] = [None]
    while len(queries) <= limits.LISTING_PAGES:
        scope = {"body": await connection.fetch_json(driver, address, connection.target.scope(), None, queries[-1])}
        try:
            ids += [each for each in ids_on(scope) or () if isinstance(each, str)]
            query = next_query(scope)
        except errors.MMSPError as error:
            connection.secrets.clean(error)
            raise
        if not query or query in queries:
            return list(dict.fromkeys(ids))
        queries.append(query)
    raise errors.LimitExceededError(connection.client, f"the list has over {limits.LISTING_PAGES} pages")
