"""Proxies, certificates, compression, kept connections and the caller's own client."""

import base64
import gzip
import threading
import zlib

import httpx
import pytest

import mmsp
from tests.faults.provider import PATIENCE, Provider, drop, eventually, head, hold, refusal
from tests.faults.ways import FIRST, HELLO, KEY, REST, ask

PROXY_PASSWORD = "Basic " + base64.b64encode(b"ann:open-sesame").decode()


def test_one_connection_serves_answers_and_refusals_in_turn(provider, way):
    provider.play(HELLO, refusal(400), HELLO)
    assert [way.read(ask(provider)).stopped for _ in range(4)] == [True, False, True, True]
    assert len(provider.accepted) == 1


def test_an_answer_that_was_left_never_leaks_into_the_next(provider, way):
    provider.play([FIRST, hold], [REST])
    way.read(ask(provider), each=lambda event: True)
    assert way.answer(ask(provider)) == "lo"


@pytest.mark.parametrize("server", ["provider", "secure"])
def test_a_kept_connection_that_closed_while_the_loop_was_busy_is_not_used(request, server, async_way):
    provider, busy = request.getfixturevalue(server), threading.Event()
    provider.play([*HELLO, lambda connection: connection.sendall(b"0\r\n\r\n"), busy, drop], HELLO)

    async def twice():
        await ask(provider).acollect()
        busy.set()
        assert provider.is_left()  # this blocks the loop, as a tool may
        await (stream := ask(provider)).acollect()
        return stream.text

    assert async_way.run(twice()) == "Hello"


@pytest.mark.parametrize(
    ("count", "size", "taken"), [(1, 90_000, True), (500, 10, True), (1, 300_000, False), (30, 10_000, False)]
)
def test_the_limit_on_a_responses_headers(provider, way, count, size, taken):
    provider.play([head(**{f"x_{number}": "a" * size for number in range(count)}), *HELLO])
    outcome = way.read(ask(provider))
    assert outcome.stopped if taken else isinstance(outcome.error, mmsp.ConnectionFailedError)


def test_no_cookie_goes_from_one_call_to_the_next(provider, way):
    provider.play([head(set_cookie="tenant=ann"), *HELLO])
    for _ in range(2):
        way.answer(ask(provider, base_url=f"http://localhost:{provider.port}"))
    assert "cookie" not in provider.requests[1].headers


def test_a_large_request_arrives_whole_and_with_no_warning(provider, way):
    provider.play(HELLO)
    way.answer(ask(provider, "x" * 3_000_000))
    assert "x" * 3_000_000 in provider.requests[0].content.decode()
    assert "transfer-encoding" not in provider.requests[0].headers


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "http_proxy", "ALL_PROXY"])
def test_a_proxy_variable(provider, other, way, monkeypatch, variable):
    monkeypatch.setenv(variable, f"http://ann:open-sesame@127.0.0.1:{other.port}")
    other.play(HELLO)
    assert way.answer(ask(provider)) == "Hello"
    assert other.requests[0].path == f"{provider.url}/chat/completions"
    assert other.requests[0].headers["proxy-authorization"] == PROXY_PASSWORD
    assert provider.accepted == []


def test_no_proxy_is_read_again_for_each_call(provider, other, way, monkeypatch):
    provider.play(HELLO)
    other.play([REST])
    monkeypatch.setenv("HTTP_PROXY", other.url)
    assert way.answer(ask(provider)) == "lo"
    monkeypatch.setenv("NO_PROXY", "example.test, 127.0.0.1")
    assert way.answer(ask(provider)) == "Hello"


def test_a_tunnel_hides_the_key_from_the_proxy_and_is_closed_on_abort(secure, certificate, way, monkeypatch):
    with Provider(tunnel=certificate.context) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"http://ann:open-sesame@127.0.0.1:{proxy.port}")
        proxy.play(HELLO, [hold])
        assert way.answer(ask(secure)) == "Hello"
        tunnel, inside = proxy.requests
        assert (tunnel.method, tunnel.headers["proxy-authorization"]) == ("CONNECT", PROXY_PASSWORD)
        assert KEY not in repr(tunnel) and "proxy-authorization" not in inside.headers

        reading = way.start(stream := ask(secure))
        assert eventually(lambda: len(proxy.requests) == 3)
        stream.close()
        assert isinstance(reading.result(PATIENCE).error, mmsp.AbortedError)
        assert proxy.is_left()


def test_a_proxy_that_fails_is_named_without_its_password(provider, other, way, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://ann:open-sesame@127.0.0.1:{other.port}")
    other.play([drop])
    error = way.error(ask(provider))
    assert isinstance(error, mmsp.ConnectionFailedError)
    assert f"through the proxy {other.url}" in str(error)
    assert "open-sesame" not in str(error)


def test_a_proxy_variable_that_is_not_usable(provider, way, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"ftp://ann:open-sesame@127.0.0.1:{provider.port}")
    error = way.error(ask(provider))
    assert isinstance(error, mmsp.ConnectionFailedError)
    assert "open-sesame" not in str(error)
    assert provider.accepted == []


def test_a_certificate_is_trusted_only_through_the_variable(secure, way, monkeypatch):
    secure.play(HELLO)
    assert way.answer(ask(secure)) == "Hello"
    monkeypatch.delenv("SSL_CERT_FILE")
    monkeypatch.delenv("SSL_CERT_DIR")
    error = way.error(ask(secure))
    assert isinstance(error, mmsp.ConnectionFailedError)
    assert "CERTIFICATE_VERIFY_FAILED" in str(error)
    assert len(secure.requests) == 1


def test_a_certificate_for_another_name(secure, way):
    assert "CERTIFICATE_VERIFY_FAILED" in str(way.error(ask(secure, base_url=f"https://localhost:{secure.port}")))
    assert secure.requests == []


def test_plain_http_loads_no_certificates(provider, way, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    provider.play(HELLO)
    assert way.answer(ask(provider)) == "Hello"


def test_a_certificate_file_that_is_missing_is_named(secure, way, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    error = way.error(ask(secure))
    assert isinstance(error, mmsp.ConnectionFailedError)
    assert "SSL_CERT_FILE" in str(error)


@pytest.mark.parametrize(("encoding", "window"), [("gzip", 31), ("deflate", 15), ("deflate", -15)])
def test_a_compressed_answer_still_streams(provider, way, encoding, window):
    packer, seen = zlib.compressobj(wbits=window), threading.Event()
    first = packer.compress(FIRST) + packer.flush(zlib.Z_SYNC_FLUSH)
    provider.play([head(content_encoding=encoding), first, seen, packer.compress(REST) + packer.flush()])
    outcome = way.read(ask(provider), each=lambda event: seen.set())
    assert (outcome.text, outcome.stopped) == ("Hello", True)
    assert encoding in provider.requests[0].headers["accept-encoding"]


def test_a_compressed_refusal(provider, way):
    provider.play([head(400, content_encoding="gzip"), gzip.compress(b'{"error": {"message": "No."}}')])
    assert way.error(ask(provider)).message == "No."


@pytest.mark.parametrize("encoding", ["br", "zstd", "gzip, gzip, gzip"])
def test_a_compression_that_cannot_be_limited_is_refused(provider, way, encoding):
    provider.play([head(content_encoding=encoding), gzip.compress(gzip.compress(gzip.compress(REST)))])
    assert "not requested" in str(way.error(ask(provider)))


@pytest.mark.parametrize("body", [REST, gzip.compress(REST)[:60]], ids=["not gzip", "cut"])
def test_broken_compression(provider, way, body):
    provider.play([head(content_encoding="gzip"), body])
    assert isinstance(way.error(ask(provider)), mmsp.IncompleteStreamError)


@pytest.fixture
def client(way):
    client = way.client_class(headers={"x-team": "blue"}, follow_redirects=True)
    yield client
    way.close(client)


def test_the_callers_client_is_used_and_left_open(provider, way, client):
    provider.play(HELLO)
    assert [way.answer(ask(provider, http_client=client)) for _ in range(2)] == ["Hello"] * 2
    assert provider.requests[1].headers["x-team"] == "blue"
    assert (len(provider.accepted), client.is_closed) == (1, False)


def test_the_callers_client_follows_no_redirect(provider, other, way, client):
    provider.play(refusal(307, location=other.url))
    assert way.error(ask(provider, http_client=client)).status == 307
    assert other.accepted == []


def test_the_callers_client_keeps_its_own_timeout(provider, way, client):
    provider.play([hold])
    client.timeout = 0.1
    assert isinstance(way.error(ask(provider, http_client=client)), mmsp.RequestTimeoutError)


@pytest.mark.parametrize("script", [[hold], [FIRST, hold]], ids=["before headers", "mid-read"])
def test_closing_frees_a_connection_of_the_callers_client(provider, way, client, script):
    provider.play(script)
    reading = way.start(stream := ask(provider, http_client=client))
    assert eventually(lambda: provider.requests)
    threading.Timer(0.02, stream.close).start()
    assert isinstance(reading.result(PATIENCE).error, mmsp.AbortedError)
    assert provider.is_left()


def test_closing_after_the_last_byte_spares_the_connection_that_the_callers_client_has_back(provider, way, client):
    provider.play([head(content_encoding="gzip"), gzip.compress(REST)])
    stream = ask(provider, http_client=client)
    assert [way.next(stream)["content_items"][0]["type"] for _ in range(2)] == ["text.delta", "text.done"]
    way.close(stream)
    way.answer(ask(provider, http_client=client))
    assert len(provider.accepted) == 1


def test_a_client_of_the_other_kind_says_which_loop_to_write(provider, way):
    wrong = httpx.AsyncClient if way.client_class is httpx.Client else httpx.Client
    error = way.error(ask(provider, http_client=wrong(transport=httpx.MockTransport(print))))
    assert isinstance(error, TypeError)
    assert "read the stream with" in str(error)
