"""The local model's installation, with a tiny fixture model. Nothing is downloaded."""

import json

import gguf
import huggingface_hub
import jinja2
import numpy as np
import pytest
from ml_dtypes import bfloat16
from safetensors.numpy import save_file
from typer.testing import CliRunner

from toolcourse.cli import app
from toolcourse.local_model import MODELS, server
from toolkit import Message, ModelError, ToolCall
from toolkit.models.wire import chat
from toolkit.worlds.cafe import Cafe

CONFIG = {
    **dict.fromkeys(["hidden_size", "intermediate_size", "max_position_embeddings"], 32),
    **dict.fromkeys(["num_attention_heads", "num_key_value_heads"], 2),
    **dict.fromkeys(["num_hidden_layers", "bos_token_id", "eos_token_id"], 1),
    **{"rms_norm_eps": 1e-5, "rope_theta": 1e4},
}
TOKENIZER = {
    "added_tokens": [
        {"id": 1, "content": "<end>", "special": True},
        {"id": 3, "content": "<tool_call>", "special": False},
    ],
    "model": {"vocab": {"<end>": 1, "a": 0, "aa": 2}},
}


@pytest.mark.parametrize(
    ("model_type", "merge", "shard_count", "pre_tokenizer"),
    [("llama", "a a", 1, "smollm"), ("smollm3", ["a", "a"], 2, "llama-bpe")],
)
def test_weights_are_fetched_and_converted_once(
    model_type, merge, shard_count, pre_tokenizer, tmp_path, monkeypatch
):
    config = CONFIG | {"model_type": model_type}
    tokenizer = TOKENIZER | {"model": TOKENIZER["model"] | {"merges": [merge]}}
    (tmp_path / "config.json").write_text(json.dumps(config), encoding="utf-8")
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer), encoding="utf-8")
    rows = np.arange(8).repeat(32).reshape(8, 32).astype(bfloat16)
    weights = [(f"model.layers.0.self_attn.{letter}_proj.weight", rows) for letter in "qv"]
    for index in range(shard_count):
        save_file(dict(weights[index::shard_count]), tmp_path / f"model-{index}.safetensors")
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: tmp_path)
    log_lines = []
    path = server.fetch_weights("maker/tiny", tmp_path, log_lines.append)
    assert server.fetch_weights("maker/tiny", tmp_path, pytest.fail) == path
    reader = gguf.GGUFReader(path)
    order = {
        tensor.name: gguf.dequantize(tensor.data, tensor.tensor_type)[:, 0].round().tolist()
        for tensor in reader.tensors
    }
    assert order["blk.0.attn_q.weight"] == [0, 2, 1, 3, 4, 6, 5, 7]
    assert order["blk.0.attn_v.weight"] == list(range(8))
    fields = {name: field.contents() for name, field in reader.fields.items()}
    assert fields["general.architecture"] == model_type
    assert fields["tokenizer.ggml.pre"] == pre_tokenizer
    assert fields["tokenizer.ggml.tokens"] == ["a", "<end>", "aa", "<tool_call>"]
    assert fields["tokenizer.ggml.merges"] == ["a a"]
    token_types = [gguf.TokenType(value).name for value in fields["tokenizer.ggml.token_type"]]
    assert token_types == ["NORMAL", "CONTROL", "NORMAL", "USER_DEFINED"]


def test_failed_download_raises_and_leaves_no_file(tmp_path, monkeypatch):
    def fail_download(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", fail_download)
    with pytest.raises(ModelError, match="Could not download maker/tiny: no route"):
        server.fetch_weights("maker/tiny", tmp_path, print)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "expected_text"), [([], "llama-server"), (["--size=9b"], "or 360m")]
)
def test_command_reports_missing_server_or_invalid_size(
    arguments, expected_text, tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(server, "get_cache_directory", lambda: tmp_path)
    result = CliRunner().invoke(app, ["model", *arguments])
    assert result.exit_code == 1
    assert expected_text in result.output


def test_server_listens_on_loopback(tmp_path):
    command = server.build_command("llama-server", tmp_path / "m.gguf", tmp_path, 1234, None)
    assert command[command.index("--host") + 1] == "127.0.0.1"


@pytest.mark.parametrize(
    ("size", "call_format", "result_format"),
    [("1.7b", "[{}]", "{}"), ("360m", "[{}]", "{}"), ("3b", "\n{}\n", "\n{}\n")],
)
def test_template_renders_specs_calls_and_results(size, call_format, result_format):
    messages = [
        Message("user", "How many?"),
        Message("assistant", calls=(ToolCall("get_stock", {"sku": "B"}, "c1"),)),
        Message("tool", "seven", call_id="c1"),
    ]
    request = chat.write_request(messages, [Cafe().tools("get_stock")[0].spec])
    template = MODELS[size].template_path.read_text(encoding="utf-8")
    prompt = jinja2.Template(template).render(request)
    assert "Not for orders." in prompt
    call_text = call_format.format('{"name": "get_stock", "arguments": {"sku": "B"}}')
    assert f"<tool_call>{call_text}</tool_call>" in prompt
    assert f"<tool_response>{result_format.format('seven')}</tool_response>" in prompt
