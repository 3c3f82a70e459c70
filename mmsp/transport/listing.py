"""List the models that an endpoint serves, page by page."""

from functools import partial
from typing import Any

from mmsp import errors
from mmsp.protocol import jsontext, limits
from mmsp.transport.connection import Connection, read_up_to
from mmsp.transport.drivers import Driver, LostError


async def model_ids(connection: Connection, driver: Driver) -> list[str]:
    """The ids on all pages of the endpoint's list, each once."""
    _, ids_on, next_query = connection.target.plan.listing
    ids: list[str] = []
    queries: list[Any] = [None]
    try:
        while len(queries) <= limits.LISTING_PAGES:
            scope = {"body": await connection.retrying(driver, partial(_page, connection, driver, queries[-1]))}
            ids += [each for each in ids_on(scope) or () if isinstance(each, str)]
            if not (query := next_query(scope)) or query in queries:
                return list(dict.fromkeys(ids))
            queries.append(query)
        raise errors.LimitExceededError(connection.client, f"the list has over {limits.LISTING_PAGES} pages")
    except errors.MMSPError as error:
        connection.secrets.clean(error)
        raise


async def _page(connection: Connection, driver: Driver, query: Any) -> Any:
    try:
        await connection.open(driver, connection.target.plan.listing[0], connection.target.scope(), None, query)
        body = await read_up_to(driver, limits.FRAME_BYTES)
    except LostError as lost:
        raise connection.failure(lost) from None
    finally:
        await driver.release()
    if len(body) > limits.FRAME_BYTES:
        raise errors.LimitExceededError(connection.client, f"a page of the list has over {limits.FRAME_BYTES} bytes")
    try:
        page = jsontext.loads(bytes(body))
    except (ValueError, RecursionError):
        shown = errors.preview(connection.secrets.redact(body[:4096].decode(errors="replace")))
        raise errors.ProviderStreamError(connection.client, None, f"the list of models is not JSON: {shown}") from None
    if isinstance(page, dict) and (reported := connection.target.plan.rules.error({"event": page})):
        raise connection.target.plan.failures.in_stream(reported)
    return page
