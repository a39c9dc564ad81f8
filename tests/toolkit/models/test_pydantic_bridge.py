import asyncio

import pydantic_ai as ai
import pytest

from toolkit import ModelError, Reply, ToolCall, Usage
from toolkit.models import ScriptedModel
from toolkit.models.pydantic_bridge import for_pydantic_ai


@pytest.fixture(autouse=True)
def disable_telemetry(monkeypatch):
    monkeypatch.setenv("PYDANTIC_AI_NO_BANNER", "1")
    monkeypatch.setenv("PYDANTIC_AI_NO_VERSION_CHECK", "1")


def double(n: int) -> int:
    return 2 * n


def run_agent(*turns):
    model = for_pydantic_ai(ScriptedModel(turns))
    return asyncio.run(ai.Agent(model, tools=[double], instructions="Be brief.").run("Go.")).output


def test_model_receives_system_prompt_results_and_errors():
    received = []

    def capture_messages(messages):
        received.extend(messages)
        return "Done."

    assert (
        run_agent(ToolCall("triple", {}), ToolCall("double", {"n": 4}), capture_messages) == "Done."
    )
    assert [(m.role, m.text) for m in received[:2]] == [("system", "Be brief."), ("user", "Go.")]
    results = [m for m in received if m.role == "tool"]
    assert [(m.name, m.status) for m in results] == [("triple", "error"), ("double", "ok")]
    assert (results[1].text, results[1].call_id) == ("8", received[-2].calls[0].id)


def test_truncated_reply_raises_model_error():
    with pytest.raises(ModelError, match="truncated"):
        run_agent(Reply(calls=[ToolCall("double", {"n": 4})], cut_off=True))


def test_provider_data_and_usage_are_preserved():
    first = Reply(
        calls=[ToolCall("double", {"n": 4})], raw={"signature": "s"}, usage=Usage(9, 2, 4)
    )
    script = ScriptedModel([first, lambda messages: messages[1].raw["signature"]])
    result = asyncio.run(ai.Agent(for_pydantic_ai(script), tools=[double]).run("Go."))
    usage = result.all_messages()[1].usage
    assert result.output == "s"
    assert (usage.input_tokens, usage.output_tokens, usage.cache_read_tokens) == (9, 2, 4)
