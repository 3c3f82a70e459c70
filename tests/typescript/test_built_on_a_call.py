"""Both packages attach files, run tools, count, embed and keep a checkpoint in the same way."""

import base64
import json
import random
import re
import subprocess
from contextlib import closing

import pytest

import mmsp
from mmsp.composing import _TYPES
from mmsp.errors import public_name
from tests.bulk.test_batch import CLAUDE, GEMINI, GPT, HOSTS, MISTRAL, Run
from tests.support.builders import assistant, call, chat_answer, inline, text, user
from tests.typescript import generated
from tests.typescript.both import camel_case

PDF = b"%PDF-1.7"
BYTES = [generated.PNG, PDF, b"RIFF0000WAVE", b"a,b\r\n", "\ufeffé".encode("utf-16-le"), b"\xe9", b"\0\1", b""]
NAMES = [None, "a.CSV", "b (1).pdf", "c.ts", "d.svg", "e.mp3", ".json", *(f"f{ending}" for ending in _TYPES)]
URLS = ["https://a.example/x/b%20c.PDF?s=1", "https://a.example", "https://youtu.be/x", "data:image/png;base64,AA=="]
TYPES = [None, None, "text/csv;charset=windows-1252", "image/svg+xml", "application/zip", "audio/mpeg"]
PARAMETERS = {"properties": {"list": {"type": "array"}, "text": {"type": ["array", "string"]}}}


def as_json(value):
    return json.loads(json.dumps(value, default=lambda data: base64.b64encode(data).decode()))


def or_error(work):
    try:
        return as_json(work())
    except (ValueError, mmsp.MMSPError) as error:
        return {"error": str(error)}


def test_files(node):
    chance = random.Random(1)
    for _ in range(80):
        source = chance.choice(BYTES + URLS)
        options = {"mime_type": chance.choice(TYPES), "filename": chance.choice(NAMES)}
        given = {"url": source} if isinstance(source, str) else {"bytes": source}
        assert node.ask("attach", options, **given) == or_error(lambda: mmsp.file(source, **options)), (source, options)  # noqa: B023


def test_tools(node):
    chance = random.Random(2)

    def value(depth=0):
        file = inline(chance.choice(BYTES), chance.choice(TYPES[3:])) | generated.some(chance, 0.5, filename=NAMES[1:])
        nested = [[value(1), value(1)], {"a": value(1)}] if not depth else []
        return chance.choice([None, 1.5, "é", file, mmsp.file(chance.choice(URLS)), *nested, *nested])

    def refuse():
        raise mmsp.ToolError("No such city.")

    for _ in range(40):
        returned = value()
        functions = {"give": lambda **_: returned, "echo": lambda **given: given, "refuse": lambda **_: refuse()}  # noqa: B023
        tools = [mmsp.Tool(name=name, parameters=PARAMETERS, function=each) for name, each in functions.items()]
        arguments = chance.choice([{}, {"list": "[1, {}]", "text": "[1]"}, {"list": f"[{2**70}]"}])
        names = chance.sample([*functions, "other"], 3)
        reply = assistant(*(call(name, name, arguments) for name in names))
        reply |= generated.some(chance, 0.2, finish_reason=["length", "unknown", None, "stop"])
        theirs = node.ask("tools", {}, reply=reply, parameters=PARAMETERS, returned=returned)
        assert theirs == as_json(mmsp.run_tools(reply, tools)), (reply, returned)


def test_without_signatures(node):
    chance = random.Random(3)
    marks = [{"signature": "c2ln", "format": "a"}, {"reasoning_id": "r"}, {"phase": "commentary", "signature": "c2ln"}]

    def item():
        plain = chance.choice([text("a"), text(""), {"type": "thinking.done", "thinking": ""}, call("c", "f", {})])
        return plain | generated.some(chance, 0.7, fidelity=marks)

    for _ in range(30):
        messages, before = [assistant(item(), item()) for _ in range(3)], chance.randint(-1, 3)
        theirs = node.ask("unsign", {}, messages=messages, before=before)
        assert theirs == mmsp.history.without_signatures(messages, before), messages


def asked_of(server):
    return [(request.path, request.json) for request in server.requests]


@pytest.mark.parametrize("model", ["claude-sonnet-4-6", "gpt-5", "gemini-2.5-pro", "gemini-3-pro-preview", "groq:m"])
def test_counting(node, server, model):
    server.reply(json.dumps({"input_tokens": 7, "totalTokens": 7}).encode())
    options, config = {"base_url": server.url, "api_key": "k"}, {"system_prompt": "Be brief.", "max_tokens": 9}
    theirs = node.ask("apply", options, name=camel_case("count_tokens"), given=[model, "Hi", config])
    assert theirs == or_error(lambda: mmsp.count_tokens(model, "Hi", config, **options))
    asked = asked_of(server)
    assert asked[:1] == asked[1:]


@pytest.mark.parametrize("model", ["openai:text-embedding-3-small", "mistral:mine", "claude-sonnet-4-6"])
def test_embedding(node, server, model):
    server.reply(json.dumps({"data": [{"index": 0, "embedding": [0.5, 2]}], "usage": {"prompt_tokens": 1}}).encode())
    options = {"base_url": server.url, "api_key": "k", "dimensions": 2}
    theirs = node.ask("apply", options, name="embed", given=[model, ["Hi"]])
    assert theirs == or_error(lambda: mmsp.embed(model, ["Hi"], **options))
    asked = asked_of(server)
    assert asked[:1] == asked[1:]


def test_each_goes_on_from_the_others_checkpoint(node, server, tmp_path):
    server.reply(chat_answer("Grüße"))
    prompts = ["é 🙂\x7f", [user(text("b"), inline(generated.PNG, "image/png"))], "c"]
    config = {"temperature": 1.0, "top_p": 0.00001, "tools": [{"name": "f", "parameters": PARAMETERS}]}
    options = {"base_url": server.url, "api_key": "k", "checkpoint": str(tmp_path / "run.jsonl")}
    options |= {"default_headers": {"X-Team": "a", "X-Token": "b"}, "extra_body": {"n": 1}}
    node.ask("collect", options, model="groq:m", prompts=prompts[:1], config=config)
    list(mmsp.collect_many("groq:m", prompts[:2], config, **options))
    theirs = node.ask("collect", options, model="groq:m", prompts=prompts, config=config)
    ours = [result.message for result in mmsp.collect_many("groq:m", prompts, config, **options)]
    assert ([result["message"] for result in theirs], len(server.requests)) == (ours, 3)


def test_neither_opens_a_checkpoint_that_the_other_is_using(package, server, tmp_path):
    server.reply(chat_answer("Hi"))
    path = tmp_path / "run.jsonl"
    program = f"""
        import {{ collectMany }} from {json.dumps(package.as_uri())};
        const options = {json.dumps({"baseUrl": server.url, "apiKey": "k", "checkpoint": str(path)})};
        for await (const {{ text }} of collectMany("groq:m", ["a"], {{}}, options)) {{
          console.log(text);
          for await (const _ of process.stdin);
        }}"""
    command = ["node", "--input-type=module", "--eval", program]

    def ours():
        return mmsp.collect_many("groq:m", ["a"], base_url=server.url, api_key="k", checkpoint=path)

    with closing(ours()) as results:
        next(results)
        assert b"another run is using" in subprocess.run(command, input=b"", capture_output=True, check=False).stderr
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as theirs:
        assert theirs.stdout.readline() == b"Hi\n"
        with pytest.raises(mmsp.CheckpointError, match="another run is using"):
            next(ours())
        theirs.kill()
    assert ([result.text for result in ours()], len(server.requests)) == (["Hi"], 1)


def outcomes(results):
    return [(each["error"], each["message"] and {**each["message"], "created_at": 0}) for each in results]


def in_python(results):
    named = [{"error": each.error and public_name(each.error), "message": each.message} for each in results]
    return outcomes(as_json(named))


def batch_run(server, model, checkpoint):
    run = Run(server, model, str(checkpoint))
    run.host.polls_needed = 1
    return run


@pytest.mark.parametrize("model", HOSTS)
def test_a_batch(node, server, tmp_path, model):
    prompts = ["é\u2028a", "bad", "b", "late", [{"role": "nobody"}], "cut"]
    run = batch_run(server, model, tmp_path / "ours.jsonl")
    ours, count = in_python(run(prompts)), len(server.requests)
    run = batch_run(server, model, tmp_path / "theirs.jsonl")
    assert outcomes(node.ask("collect", run.options, model=model, prompts=prompts)) == ours
    sent = [(each.method, each.path, re.sub(rb"mmsp-\w{16}|--\w{32,}", b"", each.content)) for each in server.requests]
    assert sent[:count] == sent[count:]
    assert (in_python(run(prompts)), [len(job.entries) for job in run.host.jobs]) == (ours, [5, 2])


@pytest.mark.parametrize("model", [CLAUDE, GPT, GEMINI, MISTRAL])
def test_typescript_finds_a_job_whose_id_python_never_heard(node, server, tmp_path, model):
    run = batch_run(server, model, tmp_path / "run.jsonl")
    run.interrupt(["a", "b"])
    run(["x", "y"], checkpoint=None)  # newer, and of the same size
    results = node.ask("collect", run.options, model=model, prompts=["a", "b"])
    assert ([each["text"] for each in results], len(run.host.jobs)) == (["A", "B"], 2)
