"""Three adapters against the real local model. Its generated text is not asserted."""

import asyncio
import os

import pytest

from toolkit import Agent, Dispatcher, Message
from toolkit.models import ProviderModel, Recorder, local
from toolkit.worlds.cafe import Cafe

pytestmark = [
    pytest.mark.skipif(
        os.environ.get("TOOLCOURSE_LIVE") != "1",
        reason="needs a real model: run `toolcourse model`, and set TOOLCOURSE_LIVE=1",
    ),
    pytest.mark.parametrize("api", ["chat", "responses", "anthropic"]),
    pytest.mark.parametrize("stream", [False, True], ids=["unstreamed", "streamed"]),
]
QUESTION = "Use the get_stock tool for the sku B."
SHOP = Dispatcher(Cafe().tools("get_stock"))


def create_model(api, stream, max_tokens, **options):
    url = local.URL if api == "anthropic" else f"{local.URL}/v1"
    return ProviderModel(
        api, "local", base_url=url, stream=stream, max_tokens=max_tokens, **options
    )


def test_tool_call_round_trip_reports_usage(api, stream):
    model = Recorder(create_model(api, stream, 48, tool_choice="required"), name=api, settings={})
    run = asyncio.run(Agent(model, SHOP, max_steps=2).run(QUESTION))
    assert (run.responses[0].call.name, run.responses[0].status) == ("get_stock", "ok")
    assert run.steps == 2
    first, second = (exchange.reply.usage for exchange in model.recording.exchanges.values())
    assert 0 < first.input_tokens < second.input_tokens
    assert 0 < first.output_tokens <= 48


def test_reply_at_token_limit_is_truncated(api, stream):
    model = create_model(api, stream, 19, tool_choice="required")
    reply = asyncio.run(model.reply([Message("user", QUESTION)], SHOP.specs))
    assert (reply.cut_off, reply.usage.output_tokens) == (True, 19)
