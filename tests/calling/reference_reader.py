"""Run by the reference package's interpreter: reference_reader.py BASE_URL FILE MODEL CLIENT_TYPE

It continues the file's history, traces that as `theirs`, and opens every trace in its viewer.
"""

import asyncio
import json
import sys
from pathlib import Path

from mmsp import AutoLLMClient
from mmsp.integration.tracer import Tracer


async def go_on(history, base_url, model, client_type):
    client = AutoLLMClient(model=model, api_key="test-key", base_url=base_url, client_type=client_type)
    client.set_history(history)
    question = {"role": "user", "content_items": [{"type": "text.done", "text": "Go on."}]}
    async for _ in client.streaming_response_stateful(question, {"trace_id": "theirs"}):
        pass


if __name__ == "__main__":
    base_url, file, model, client_type = sys.argv[1:]
    history = json.loads(Path(file).read_text("utf-8"))["history"]
    asyncio.run(go_on(history, base_url, model, client_type))
    tracer = Tracer()
    viewer = tracer.create_web_app().test_client()
    print(json.dumps({path.name: viewer.get(f"/{path.name}").status_code for path in tracer.cache_dir.glob("*.json")}))
