"""Both packages against one server on loopback: how a call ends, how it is signed, and a history that they share."""

import json
import socketserver
import threading
from contextlib import suppress

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

import mmsp
from tests.support.builders import result, user
from tests.typescript import generated
from tests.typescript.both import HELLO, ROOT, Case, assert_equal, in_typescript

RECORDINGS = ROOT / "tests/recordings"
CHUNKED = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n"
CLOSING = CHUNKED.replace(b"OK", b"OK\r\nconnection: close")


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


class RawServer(socketserver.ThreadingTCPServer):
    """Answers each request with the bytes of `response`. Then it closes the connection, unless it `stalls`."""

    response, stalls = b"", False

    def finish_request(self, connection, _):
        with suppress(ConnectionError), connection.makefile("rb") as file:
            head = b"".join(iter(file.readline, b"\r\n")).lower()
            file.read(int(head.partition(b"content-length:")[2].split()[0]))
            connection.sendall(self.response)
            if self.stalls:
                file.read()


@pytest.fixture
def raw_server():
    with RawServer(("127.0.0.1", 0), None) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("wire", ["openai-chat", "openai-responses", "ant-messages"])
def test_an_abort_a_cut_and_a_lost_connection_end_alike(node, raw_server, wire):
    body = (RECORDINGS / wire / "llamacpp-length.stream").read_bytes()
    most = body[: len(body) * 3 // 4]
    options = {"client_type": wire, "api_key": "k", "base_url": f"http://127.0.0.1:{raw_server.server_address[1]}"}
    for response, abort_after, error in [
        (CHUNKED + chunk(most), 1, "AbortedError"),
        (CLOSING + chunk(most) + chunk(b""), None, "IncompleteStreamError"),
        (CHUNKED + chunk(most), None, "IncompleteStreamError"),
        (CHUNKED + chunk(body), None, None),
        (b"", None, "ConnectionFailedError"),
    ]:
        raw_server.response, raw_server.stalls = response, bool(abort_after)
        outcome = assert_equal(node, Case("m", HELLO, {}, options, body=None, abort_after=abort_after))
        assert (outcome["error"] and outcome["error"]["name"]) == error
    # Node 20 to 24 take this for a clean end, so the error's text may differ.
    raw_server.response = CLOSING + chunk(most)
    assert in_typescript(node, Case("m", HELLO, {}, options, body=None))["error"]["name"] == "IncompleteStreamError"


def test_botocore_makes_the_same_signature(node, server, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    server.reply({})
    options = {"client_type": "bedrock", "api_key": "ID,SECRET,TOKEN", "base_url": f"{server.url}?b=1%202&a=%2F"}
    in_typescript(node, Case("arn:aws:bedrock:eu-west-1:1:profile/ü", HELLO, {}, options, body=None))
    (sent,) = server.requests
    names = sent.headers["authorization"].partition("SignedHeaders=")[2].partition(",")[0].split(";")
    request = AWSRequest("POST", server.url + sent.path, {name: sent.headers[name] for name in names}, sent.content)
    request.context["timestamp"] = sent.headers["x-amz-date"]
    signer = SigV4Auth(Credentials("ID", "SECRET", "TOKEN"), "bedrock", "eu-west-1")
    signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    assert sent.headers["authorization"].endswith(f"Signature={signature}")


@pytest.mark.parametrize("suffix", [".json", ".jsonl"])
@pytest.mark.parametrize("wire", ["anthropic-official", "openai-official", "google-genai"])
def test_a_history_and_its_trace_go_from_one_package_to_the_other_and_back(node, server, tmp_path, wire, suffix):
    server.reply((RECORDINGS / wire / "written-tool-turn.stream").read_bytes())
    options, config = {"client_type": wire, "api_key": "k", "base_url": server.url}, {"trace_id": "shared"}
    first, second = tmp_path / f"first{suffix}", tmp_path / f"second{suffix}"

    def python_answers(messages):
        return [*messages, mmsp.stream("m", messages, config, **options).collect()]

    def results_for(messages):
        return user(*[result(item["tool_call_id"], "ok") for item in messages[-1]["content_items"] if "name" in item])

    begun = python_answers([user({"type": "inline_data.done", "data": generated.PNG, "mime_type": "image/png"})])
    mmsp.history.save(first, begun)
    files = {"from": str(first), "to": str(second)}
    node.ask("resume", options, model="m", message=results_for(begun), config=config, **files)
    resumed = mmsp.history.load(second)
    ended = python_answers([*resumed, results_for(resumed)])

    assert resumed[:2] == begun
    assert [item.get("fidelity") for item in resumed[3]["content_items"]] == [
        item.get("fidelity") for item in begun[1]["content_items"]
    ]
    assert server.requests[1].json == mmsp.load_mapping(wire).encode("m", resumed[:3])
    trace = tmp_path / "cache/shared.json"
    assert mmsp.history.load(trace) == ended
    assert [call["message_index"] for call in json.loads(trace.read_bytes())["calls"]] == [1, 3, 5]
