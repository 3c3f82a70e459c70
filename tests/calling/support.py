"""Answers of three providers, each with a signature of its own."""

from tests.support.builders import sse
from tests.support.server import Reply

CLAUDE, GEMINI, GPT = "claude-sonnet-4-6", "google-genai:gemini-3.5-flash", "gpt-5.5"
OVERLOADED = Reply({"error": {"type": "overloaded_error", "message": "Overloaded"}}, 529, {"retry-after": "0"})


def at(server, **options):
    return {"base_url": server.url, "api_key": "sk-first-0123456789", "max_retries": 0} | options


def claude_events(text="Hello", signature="claude-sig", stop="end_turn", **usage):
    started = {"id": "msg_1", "model": "claude-sonnet-4-6-20260217", "usage": {"input_tokens": 1000} | usage}
    return [
        {"type": "message_start", "message": started},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "Hm"}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", "signature": signature}},
        {"type": "content_block_stop", "index": 0},
        {"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 1},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 100}},
        {"type": "message_stop"},
    ]


def claude(*arguments, **usage):
    return Reply(sse(*claude_events(*arguments, **usage)), headers={"request-id": "req_1"})


def gemini(text="Hello", signature="gemini-sig"):
    candidate = {"content": {"parts": [{"text": text, "thoughtSignature": signature}]}, "finishReason": "STOP"}
    return sse({"candidates": [candidate], "usageMetadata": {"promptTokenCount": 5, "candidatesTokenCount": 2}})


def gpt(text="Hello", ciphertext="gpt-sig"):
    items = [
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": ciphertext},
        {"type": "message", "content": [{"text": text}]},
    ]
    done = [{"type": "response.output_item.done", "output_index": n, "item": item} for n, item in enumerate(items)]
    return sse(*done, {"type": "response.completed", "response": {"usage": {"input_tokens": 5, "output_tokens": 2}}})
