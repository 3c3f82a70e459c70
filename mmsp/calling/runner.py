"""Run any operation of a mapping: sign in, send its request, and turn a failure into an error or a retry."""

import logging
import random
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

import httpx

from mmsp import errors
from mmsp.auth.secrets import Secrets, without_secrets
from mmsp.calling.options import Options, Price, checked_options, timeout_of
from mmsp.engine.compiled.resolving import resolve_target
from mmsp.engine.compiled.routing import route
from mmsp.engine.compiled.target import Target
from mmsp.engine.language.builders import Scope
from mmsp.engine.request.lookup import Lookup
from mmsp.engine.request.operation import Operation, content_roots
from mmsp.exchange import Request
from mmsp.protocol import jsontext, limits
from mmsp.transport.drivers import BlockingDriver, Driver, HttpClient, LostError, build_request, finish, read_up_to
from mmsp.transport.pool import proxy_for

if TYPE_CHECKING:
    from mmsp.auth.sign_in import SignedIn

log = logging.getLogger("mmsp")

T = TypeVar("T")


class Sent:
    """The requests that one call has sent: how many, and the last one with its response."""

    count = 0
    unanswered = 0
    """How many may have reached the provider, and got no response."""
    request: httpx.Request | None = None
    response: httpx.Response | None = None
    refusal = b""
    """The body of the last response that was not a success, without any key."""


class Runner:
    """How to reach one model: its target, credentials and options. It makes requests, and holds no socket."""

    def __init__(self, model: str, options: Options, keyless: bool = False, kind: str | None = None) -> None:
        """A `keyless` runner asks for no credentials, and only encodes. `kind` overrides what the tables say."""
        model, options = checked_options(model, options)
        base_url, self.like = options.get("base_url"), options.get("like")
        plan, model = route(model, options.get("client_type"), base_url, self.like)
        key = None if keyless else options.get("api_key")
        self._rotating_key = key if callable(key) else None
        if keyless:
            self.target = Target.keyless(plan, model, base_url, self.like, kind)
        else:
            key, headers = key() if callable(key) else key, options.get("default_headers")
            self.target = resolve_target(plan, model, key, base_url, headers, self.like, kind)
        self.extra_body = options.get("extra_body")
        self.client = plan.client_type
        self.price: Price | None = None
        """A gateway's own price for the model, which comes before any other."""
        self.allow_private_images = options.get("allow_private_images", False)
        self.drop_unsupported = options.get("drop_unsupported", False)
        self._mechanism = {} if keyless else self.target.sign_in()
        self._max_retries, self._http_client = options.get("max_retries", 2), options.get("http_client")
        self._timeout = timeout_of(options)
        self.last_priced: tuple[object, Any, tuple[str, ...]] = None, None, ()
        """What was last looked up in the price list, with the list's provider and the model's ids there."""
        self.key_is_fresh = True
        """Whether a rotating key was asked for so lately that it serves the next request."""
        self.secrets = Secrets()
        self.secrets.add(self.target.api_key)
        self.secrets.add_headers(self.target.headers)
        if "?" in (base_url := self.target.base_url or ""):
            self.secrets.add_query(base_url)
        if self._http_client:
            self.secrets.add_headers(self._http_client.headers)

    async def open(
        self, driver: Driver, operation: Operation, scope: Scope, body: bytes | None, sent: Sent, query: Any = None
    ) -> None:
        """Make one request of an operation. Returns once a success's headers have come.

        If a token is refused, the request is sent once more with a new one. That does not count as a retry.
        """
        request, signed_in = await self._request(driver, operation, scope, body, query)
        try:
            return await self._send(driver, request, sent, self._http_client)
        except errors.UpstreamError as error:
            if not (signed_in and signed_in.discard_if_refused(error)):
                raise
        log.debug("%s refused its token; signing in again", self.client)
        await driver.release()
        request, _ = await self._request(driver, operation, scope, body, query)
        return await self._send(driver, request, sent, self._http_client)

    async def _send(self, driver: Driver, request: httpx.Request, sent: Sent, client: HttpClient | None) -> None:
        sent.count, sent.request, sent.response = sent.count + 1, request, None
        if log.isEnabledFor(logging.DEBUG):
            log.debug("%s %s", request.method, without_secrets(str(request.url)))
        sent.unanswered += 1
        try:
            response = sent.response = await driver.open(request, client)
        except LostError as lost:
            sent.unanswered -= lost.is_unsent
            raise self.failure(lost, request.url, client) from None
        sent.unanswered -= 1
        log.debug("%s answered %d", self.client, response.status_code)
        if not 200 <= response.status_code < 300:
            said = await read_up_to(driver, limits.ERROR_BODY_BYTES, tolerant=True)
            text = sent.refusal = self.secrets.redact(said.decode(errors="replace")).encode()
            error = self.target.plan.failures.refusal(response.status_code, response.headers, text)
            if error.status in (404, 405) and type(error) is errors.UpstreamError:  # mostly a wrong base URL
                error.args = (f"{error}; the URL was {without_secrets(str(request.url))}",)
            raise error

    async def look_up(self, driver: Driver, lookup: Lookup, scope: Scope, query: Any = None) -> Any:
        """Run an operation whose answer is one JSON document, with retries."""
        body, sent = lookup.body(scope), Sent()

        async def attempt() -> Any:
            return self._document(await self._whole(driver, self.open(driver, lookup, scope, body, sent, query)))

        try:
            return await self.retrying(driver, attempt)
        except errors.MMSPError as error:
            error.request = self.shown(sent.request) if sent.request else None
            self.secrets.clean(error)
            raise

    def shown(self, sent: httpx.Request) -> Request:
        """A request that was sent, without its secrets."""
        return Request(self.secrets.shown_url(str(sent.url)), self.secrets.shown_headers(sent.headers), sent.content)

    def _ask_issuer(self, request: httpx.Request) -> bytes:
        """Blocking, since a token is fetched on a thread of its own. The caller's client is not for the issuer."""
        driver = BlockingDriver()
        driver.expire_in(limits.ISSUER_SECONDS)
        return bytes(finish(self._whole(driver, self._send(driver, request, Sent(), None))))

    async def _whole(self, driver: Driver, opening: Awaitable[None]) -> bytearray:
        try:
            await opening
            return await read_up_to(driver, limits.FRAME_BYTES)
        except LostError as lost:
            raise self.failure(lost) from None
        finally:
            await driver.release()

    def parsed(self, text: bytes) -> Any:
        """A provider's JSON. The error for any other text quotes its start, without secrets."""
        try:
            return jsontext.loads(text)
        except (ValueError, RecursionError):
            shown = errors.preview(self.secrets.redact(text[:4096].decode(errors="replace")))
            raise errors.ProviderStreamError(self.client, None, f"the response is not JSON: {shown}") from None

    def _document(self, body: bytearray) -> Any:
        if len(body) > limits.FRAME_BYTES:
            raise errors.LimitExceededError(self.client, f"the response has over {limits.FRAME_BYTES} bytes")
        value = self.parsed(bytes(body))
        if isinstance(value, dict) and (reported := self.target.plan.rules.error({"event": value})):
            raise self.target.plan.failures.in_stream(reported)
        return value

    def failure(
        self, lost: LostError, url: httpx.URL | None = None, client: HttpClient | None = None
    ) -> errors.UpstreamError:
        """The public error for a lost connection, which names the host and any proxy."""
        host = without_secrets(self.target.base_url or "")
        if url and url.netloc.decode() not in host:  # a token's issuer, or the host that the base URL stands for
            host = f"{url.scheme}://{url.netloc.decode()}"
        if url and not client and (proxy := proxy_for(url.scheme, url.netloc.decode())):
            host += f" through the proxy {without_secrets(proxy)}"
        if lost.timed_out:
            return errors.RequestTimeoutError(self.client, None, "Timeout", f"no answer from {host} in time ({lost})")
        return errors.ConnectionFailedError(self.client, None, "ConnectionError", f"cannot reach {host} ({lost})")

    async def retrying(self, driver: Driver, attempt: Callable[[], Awaitable[T]]) -> T:
        """Run `attempt`, and after a retryable error run it again, up to `max_retries` times."""
        retries = 0
        while True:
            try:
                return await attempt()
            except errors.MMSPError as error:
                asked: float | None = getattr(error, "retry_after", None)
                if not error.retryable or retries >= self._max_retries or (asked or 0) > limits.RETRY_AFTER_SECONDS:
                    raise
                seconds = 0.5 * 2 ** min(retries, 4) * random.uniform(0.5, 1) if asked is None else asked
                log.debug("retrying in %.2f s after %s", seconds, type(error).__name__)
            await driver.release()
            await driver.sleep(seconds)
            retries += 1

    async def _request(
        self, driver: Driver, operation: Operation, scope: Scope, body: bytes | None, query: Any
    ) -> tuple[httpx.Request, "SignedIn | None"]:
        key = self.target.api_key
        if self._rotating_key and not self.key_is_fresh:
            key = (await driver.call(self._rotating_key)).strip()
            self.secrets.add(key)
        self.key_is_fresh = False
        signed_in, credentials = None, {"api_key": key, "project": None}
        if self._mechanism:
            from mmsp.auth.sign_in import sign_in  # only the clouds need it

            seconds = self._timeout.read
            signed_in = await sign_in(
                self.target, self._mechanism, key, self.secrets, driver, seconds, self._ask_issuer
            )
            credentials = {"api_key": signed_in.api_key, "project": signed_in.project}
        method, (described, body) = operation.method, operation.content(body)
        url, headers = self.target.locate(operation, scope | credentials | content_roots(described), query)
        if url is None:
            raise errors.UnsupportedOperationError(self.client, "list_models", "this endpoint has no list of models")
        headers = described | headers
        if signed_in:
            headers = signed_in.sign(method, url, headers, body or b"")
        try:
            return build_request(method, url, headers, body, self._timeout, self._http_client), signed_in
        except (httpx.InvalidURL, UnicodeError) as error:
            raise self.target.refusal(f"the base URL is not valid: {error}") from None


def keyless(model: str, options: Options, kind: str | None = None) -> Runner:
    """A runner that only encodes. An id that no mapping serves is given the protocol's own wire."""
    try:
        return Runner(model, options, keyless=True, kind=kind)
    except errors.RoutingError:
        return Runner(model, options | {"client_type": "mmsp"}, keyless=True, kind=kind)
