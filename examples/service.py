"""An endpoint that streams an answer, and prints a span for each call. Needs starlette, uvicorn and opentelemetry-sdk.

Start: MODELS="claude-sonnet-5-5 gpt-5.5" uvicorn --app-dir examples service:app
Ask:   curl --no-buffer localhost:8000/ask --data "Why is the sky blue?"
"""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route

import mmsp

MODEL, *FALLBACKS = os.environ.get("MODELS", "claude-sonnet-5-5 gpt-5.5").split()

tracing = TracerProvider()


@asynccontextmanager
async def lifespan(app: Starlette) -> AsyncIterator[None]:
    tracing.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter()))
    mmsp.instrument(tracer_provider=tracing)
    yield
    mmsp.uninstrument()


async def ask(request: Request) -> Response:
    """Answer the question in the request's body, as plain text."""
    if not (question := (await request.body()).decode(errors="replace").strip()):
        return PlainTextResponse("Put a question in the body.", 400)
    stream = mmsp.stream(MODEL, question, {"max_tokens": 2000}, fallbacks=FALLBACKS, timeout=60)
    pieces = aiter(stream.text_deltas())
    try:
        first = await anext(pieces, "")  # until the first piece has been sent, a failure can still set the status
    except mmsp.MMSPError as error:
        return PlainTextResponse("The model did not answer.", 503 if error.retryable else 502)

    async def body() -> AsyncIterator[str]:
        async with stream:  # if the reader hangs up, so does the call
            yield first
            async for piece in pieces:
                yield piece

    return StreamingResponse(body(), media_type="text/plain")


app = Starlette(routes=[Route("/ask", ask, methods=["POST"])], lifespan=lifespan)
