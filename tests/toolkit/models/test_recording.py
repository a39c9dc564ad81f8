import asyncio
import json
from dataclasses import replace
from pathlib import Path

import pytest

from toolkit import Agent, Dispatcher, ModelError, Reply, ToolCall, Usage
from toolkit.models import ProviderModel, RecordedModel, Recorder, ScriptedModel
from toolkit.worlds.cafe import Cafe

SHOP = Dispatcher(Cafe().tools("get_stock"))
SCRIPT = [ToolCall("get_stock", '{"sku": 7}'), ToolCall("get_stock", {"sku": "B"}), "Seven ☕"]


def record_run(model, path):
    recorder = Recorder(model, name="scripted", settings={"turns": 3}, remake="make it")
    run = asyncio.run(Agent(recorder, SHOP).run("How many?"))
    recorder.save(path)
    return run


@pytest.fixture
def path(tmp_path):
    return tmp_path / "recording.json"


def test_replay_is_deterministic(path):
    live, replay = record_run(ScriptedModel(SCRIPT), path), RecordedModel(path)
    for _ in range(2):
        run = asyncio.run(Agent(replay, SHOP).run("How many?"))
        assert run.messages == live.messages
        run.messages[1].raw.clear()
    assert replay.recording.settings == {"turns": 3}


def test_request_hash_ignores_only_rejection_text(path):
    messages, replay = record_run(ScriptedModel(SCRIPT), path).messages[:-1], RecordedModel(path)

    def replay_changed_request(index=0, specs=SHOP.specs, **change):
        changed = [replace(m, **change) if i == index else m for i, m in enumerate(messages)]
        return asyncio.run(replay.reply(changed, specs))

    assert replay_changed_request(2, text="Other words.").text == "Seven ☕"
    for difference in [
        {"text": "How many? "},
        {"index": 2, "status": "forbidden"},
        {"index": 4, "text": '{"status":"ok","value":8}'},
        {"specs": [replace(SHOP.specs[0], description="Other words.")]},
    ]:
        with pytest.raises(ModelError, match=r"has no reply.*`make it`"):
            replay_changed_request(**difference)


def test_recording_contains_no_key_or_url(server, path):
    server.queue_reply("anthropic", "Seven.")
    record_run(ProviderModel("anthropic", "m", base_url=server.url, api_key="dummy-key"), path)
    text = path.read_text(encoding="utf-8")
    assert "Seven." in text
    assert "dummy-key" not in text
    assert server.url not in text


@pytest.mark.parametrize(
    ("text", "expected_text"),
    [("{", "not a recording"), ("[]", "not a recording"), (json.dumps({"format": 2}), "newer")],
)
def test_corrupt_or_newer_file_raises_model_error(path, text, expected_text):
    path.write_text(text, encoding="utf-8")
    with pytest.raises(ModelError, match=expected_text):
        RecordedModel(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_recording_from_first_release_replays(path, encoding):
    text = Path(__file__).with_name("released_recording.json").read_text(encoding="utf-8")
    path.write_text(text, encoding=encoding, newline="\r\n")
    run = asyncio.run(Agent(RecordedModel(path), SHOP).run("How many?"))
    assert (run.text, run.steps) == ("Seven ☕", 3)


def test_usage_is_recorded(path):
    record_run(ScriptedModel([Reply("Seven.", usage=Usage(9, 2, 4))]), path)
    [exchange] = RecordedModel(path).recording.exchanges.values()
    assert exchange.reply.usage == Usage(9, 2, 4)
