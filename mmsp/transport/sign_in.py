"""The mechanisms that a mapping can name under `request.sign_in`. Each of them may block."""

import json
import os
import threading
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

import httpx

from mmsp.engine.request.endpoint import variable
from mmsp.engine.target import Target, key_required
from mmsp.errors import AuthenticationError, ConnectionFailedError
from mmsp.extras import require
from mmsp.transport.drivers import LostError
from mmsp.transport.secrets import Secrets
from mmsp.transport.tokens import ISSUER_TIMEOUT_SECONDS, Answer, ask_issuer, token_for

_finding = threading.Lock()  # so that calls which start together share one set of credentials, and so one token


@dataclass(repr=False)  # no repr: it holds a key
class SignedIn:
    """What a request needs after signing in."""

    api_key: str | None
    project: str | None = None
    signer: Any = None

    def sign(self, method: str, url: str, headers: dict[str, str], body: bytes) -> dict[str, str]:
        """The headers, with the signature if there is one."""
        if self.signer is None:
            return headers
        from botocore.awsrequest import AWSRequest

        signed = {name: value for name, value in headers.items() if name.startswith(("content-type", "host", "x-amz"))}
        request = AWSRequest(method, url, data=body, headers=signed)
        self.signer.add_auth(request)
        return headers | {name.lower(): value for name, value in request.headers.items()}


def sign_in(target: Target, mechanism: dict[str, Any], api_key: str | None, secrets: Secrets) -> SignedIn:
    """Get credentials by the mechanism that the mapping names. This may block."""
    if api_key != target.api_key:  # the key has rotated, and the mechanism's parameters may hold it
        mechanism = replace(target, api_key=api_key).sign_in()
    if not mechanism:
        return SignedIn(api_key)
    name = ", ".join(mechanism)
    if name not in _MECHANISMS:
        raise target.refusal(f"`{name}` is not a way to sign in; use one of {', '.join(_MECHANISMS)}")
    if api_key is None and not target.trusted:
        instead = f", or set {url} in place of base_url" if (url := target.plan.endpoint.url_variable) else ""
        reason = f"the environment's credentials are not sent to this base_url: pass api_key{instead}"
        raise key_required(target.plan, target.base_url, reason)
    return _MECHANISMS[name](target, api_key, secrets, mechanism[name])


def _settings(*prefixes: str) -> frozenset[tuple[str, str]]:
    """A cache key: credentials that were found in the environment are kept for as long as it stays the same."""
    return frozenset(item for item in os.environ.items() if item[0].startswith(prefixes))


def _sigv4(target: Target, api_key: str | None, secrets: Secrets, parameters: dict[str, str]) -> SignedIn:
    require("botocore", "aws", "sign_in", "signing in", target.plan.client_type)
    from botocore.auth import SigV4Auth
    from botocore.credentials import Credentials
    from botocore.exceptions import BotoCoreError, ClientError

    if not (region := parameters.get("region") or variable("AWS_REGION") or variable("AWS_DEFAULT_REGION")):
        raise target.refusal("signing needs a region: set AWS_REGION")
    try:
        if api_key:
            parts = [part.strip() for part in api_key.split(",")]
            if len(parts) not in (2, 3) or not all(part.isascii() and part.isprintable() and part for part in parts):
                raise key_required(target.plan, None, "to sign requests, the key must be ID,SECRET or ID,SECRET,TOKEN")
            credentials = Credentials(*parts)
        else:
            with _finding:
                credentials = _credential_chain(_settings("AWS_"))
        frozen = credentials.get_frozen_credentials()  # renews those that expire
    except (BotoCoreError, ClientError) as error:
        names = " or ".join([*target.plan.endpoint.key_variables, "AWS_ACCESS_KEY_ID", "AWS_PROFILE"])
        raise key_required(target.plan, None, f"no credentials ({error}): set {names}, or pass api_key") from None
    secrets.add(frozen.secret_key, frozen.token)
    return SignedIn(None, signer=SigV4Auth(frozen, parameters.get("service"), region))


@lru_cache(maxsize=8)
def _credential_chain(settings: object) -> Any:
    from botocore.exceptions import NoCredentialsError
    from botocore.session import Session

    if (credentials := Session().get_credentials()) is None:
        raise NoCredentialsError  # and so is not cached
    return credentials


def _oauth(target: Target, api_key: str | None, secrets: Secrets, parameters: dict[str, str]) -> SignedIn:
    if api_key and not api_key.startswith("{"):  # already a token
        token, own_project = api_key, None
    else:
        token, own_project = _token(target, api_key, parameters.get("scope"))
        secrets.add(token)
    # An account that was passed says more than the environment does; one that was found there does not.
    project = own_project or parameters.get("project") if api_key else parameters.get("project") or own_project
    if not project:
        raise target.refusal("the credentials name no project: set GOOGLE_CLOUD_PROJECT")
    return SignedIn(token, project)


def _token(target: Target, account: str | None, scope: str | None) -> tuple[str, str | None]:
    """An access token that has not expired, and the project of its credentials."""
    require("google.oauth2.service_account", "google", "sign_in", "signing in", target.plan.client_type)
    from google.auth.exceptions import DefaultCredentialsError, RefreshError, TransportError

    client = target.plan.client_type
    try:
        with _finding:
            credentials, project, renewing = _token_source(account, scope, _settings("GOOGLE_", "CLOUDSDK_"))
        with renewing:
            if not credentials.valid:
                credentials.refresh(_token_request)
    except RefreshError as error:
        raise AuthenticationError(client, None, "RefreshError", f"no token was issued: {error.args[0]}") from None
    except TransportError as error:
        raise ConnectionFailedError(client, None, "ConnectionError", f"no token was issued: {error}") from None
    except (DefaultCredentialsError, ValueError, TypeError, AttributeError):  # their text may quote the private key
        reason = "no usable credentials: set GOOGLE_APPLICATION_CREDENTIALS, or pass api_key"
        if account:
            reason = "the key is not a service account's JSON, with client_email, token_uri and private_key"
        elif not find_spec("requests"):  # google-auth then passes over the metadata server, and only logs it
            reason += "; the credentials of Cloud Run, GKE and GCE need `requests`, so install mmsp[google]"
    else:
        return credentials.token, project
    raise key_required(target.plan, None, reason)


@lru_cache(maxsize=32)
def _token_source(account: str | None, scope: str, settings: object) -> tuple[Any, str | None, threading.Lock]:
    import google.auth
    from google.oauth2.service_account import Credentials

    if account is None:
        return *google.auth.default([scope], _token_request), threading.Lock()  # type: ignore[arg-type]
    credentials = Credentials.from_service_account_info(json.loads(account), scopes=[scope])  # type: ignore[no-untyped-call]
    return credentials, credentials.project_id, threading.Lock()


def _token_request(
    url: str, method: str = "GET", body: Any = None, headers: Any = None, timeout: float | None = None, **_: Any
) -> Answer:
    """google-auth's transport interface, over the connections that all calls share."""
    from google.auth.exceptions import TransportError

    extensions = {"timeout": httpx.Timeout(timeout or ISSUER_TIMEOUT_SECONDS).as_dict()}
    try:
        return ask_issuer(httpx.Request(method, url, content=body, headers=headers, extensions=extensions))
    except (LostError, httpx.InvalidURL) as error:
        raise TransportError(str(error)) from None  # type: ignore[no-untyped-call]


def _exchange(target: Target, api_key: str | None, secrets: Secrets, parameters: dict[str, Any]) -> SignedIn:
    return SignedIn(token_for(target, parameters, secrets))


_MECHANISMS = {"sigv4": _sigv4, "oauth": _oauth, "exchange": _exchange}
