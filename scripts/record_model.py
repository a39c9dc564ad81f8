"""Regenerate the recordings of the model that `toolcourse model` serves in another terminal.

Run it once with `--size 1.7b` and once with `--size 3b`. The replies may differ, so afterwards
build lessons 07 and 12 and check their text against them.
"""

import asyncio
import json
import re
from contextlib import suppress
from dataclasses import replace

import httpx

from toolkit import Message, ToolCall
from toolkit.models import ProviderModel, Recorder, local
from toolkit.worlds.cafe import Cafe
from toolkit.worlds.everyday_requests import (
    CONSTRAINED,
    INSTRUCTIONS,
    RECORDING,
    REJECTED,
    REPAIRED,
    REQUESTS,
    SMOLLM3_RECORDING,
    TOOLS,
    WIRE_SAMPLES,
    ask,
    judge,
)
from toolkit.worlds.planning import CHOICES_RECORDING, compare_descriptions

RECORD_COMMAND = "uv run python scripts/record_model.py"
SETTINGS = {"max_tokens": 100, "temperature": 0}
BASE_URLS = {"chat": f"{local.URL}/v1", "responses": f"{local.URL}/v1", "anthropic": local.URL}
QUESTION = "How many of product B are in stock?"


def create_model(api, **settings):
    return ProviderModel(api, "local", base_url=BASE_URLS[api], timeout=900, **SETTINGS | settings)


async def fetch_sample(api, stream=False, **settings):
    """Return the unparsed response body, or the stream events, for QUESTION."""
    model = create_model(api, **settings)
    messages = [Message("system", INSTRUCTIONS), Message("user", QUESTION)]
    request = model.request(messages, [tool.spec for tool in Cafe().tools(*TOOLS)])
    events = await model.client.send(request, model.options, stream)
    return events if stream else events[0]


class UnconstrainedModel:
    """The local model without grammar-constrained decoding.

    llama-server constrains each call to its schema. With tool_choice="none" the prompt has the
    same tool definitions, but the output is unconstrained, and this class parses the calls.
    """

    def __init__(self, **settings):
        self.model = create_model("chat", tool_choice="none", **settings)

    async def reply(self, messages, specs):
        reply = await self.model.reply(messages, specs)
        text, calls = reply.text, []
        for match in re.finditer("<tool_call>(.*?)</tool_call>", reply.text, re.DOTALL):
            with suppress(ValueError, KeyError, TypeError):  # malformed calls remain text
                value = json.loads(match[1])  # a list from SmolLM2, one object from SmolLM3
                items = value if isinstance(value, list) else [value]
                calls += [ToolCall(item["name"], item["arguments"]) for item in items]
                text = text.replace(match[0], "")
        return replace(reply, text=text.strip(), calls=calls) if calls else reply


def fetch_server_properties():
    return httpx.get(f"{local.URL}/props", trust_env=False).json()


def create_recorder(model, **settings):
    server = fetch_server_properties()
    settings = {"server": f"llama.cpp {server['build_info']}", **SETTINGS, **settings}
    return Recorder(model, name=server["model_alias"], settings=settings, remake=RECORD_COMMAND)


async def record_requests(recorder, requests, path):
    """Record `requests` to `path`, and return those that had a call rejected."""
    rejected = []
    for request in requests:
        run = await ask(recorder, request)
        calls = list(judge(request, run))
        rejected += [request] * any(call.fate in (REJECTED, REPAIRED) for call in calls)
        print(request, [(c.call.name, c.call.arguments, c.fate) for c in calls], repr(run.text))
    recorder.save(path)
    return rejected


async def record_samples(recorder):
    samples = recorder.recording.model_dump(mode="json", exclude={"exchanges"})
    samples["request"] = QUESTION
    samples["bodies"] = {api: await fetch_sample(api) for api in BASE_URLS}
    samples["streams"] = {api: await fetch_sample(api, stream=True) for api in BASE_URLS}
    samples["cut_off_at"] = limit = 19
    samples["cut_off"] = {api: await fetch_sample(api, max_tokens=limit) for api in BASE_URLS}
    text = json.dumps(samples, ensure_ascii=False) + "\n"
    WIRE_SAMPLES.write_text(text, encoding="utf-8", newline="\n")


async def record_smollm2():
    rejected = await record_requests(
        create_recorder(UnconstrainedModel(), constrained=False), REQUESTS, RECORDING
    )
    constrained = create_recorder(create_model("chat"), constrained=True)
    await record_requests(constrained, rejected, CONSTRAINED)
    await record_samples(constrained)


async def record_smollm3():
    recorder = create_recorder(UnconstrainedModel(), constrained=False)
    await record_requests(recorder, REQUESTS, SMOLLM3_RECORDING)
    # A lower limit truncates the replies that have text before their call.
    recorder = create_recorder(
        UnconstrainedModel(max_tokens=200), constrained=False, max_tokens=200
    )
    print(*await compare_descriptions(recorder), sep="\n")
    recorder.save(CHOICES_RECORDING)


if __name__ == "__main__":
    recorders = {"SmolLM2-1.7B-Instruct-Q8_0": record_smollm2, "SmolLM3-3B-Q8_0": record_smollm3}
    model_name = fetch_server_properties()["model_alias"]
    if model_name not in recorders:
        raise SystemExit(f"The served model must be {' or '.join(recorders)}, got {model_name}.")
    asyncio.run(recorders[model_name]())
