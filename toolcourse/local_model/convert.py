"""Convert SmolLM2's and SmolLM3's published weights to llama.cpp's GGUF format."""

import json
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (registers the weights' dtype, bfloat16, with numpy)
import numpy as np
from gguf import TokenType
from safetensors import safe_open

SOURCE_PATTERNS = ["config.json", "tokenizer.json", "model*.safetensors"]
# llama.cpp's pre-tokenizer for each `model_type`, which is also its name for the architecture.
PRE_TOKENIZERS = {"llama": "smollm", "smollm3": "llama-bpe"}
QUANTIZATION = gguf.GGMLQuantizationType.Q8_0


def convert_to_gguf(source: Path, target: Path) -> None:
    """Convert the SOURCE_PATTERNS files in directory `source`, and write `target` atomically."""
    config = json.loads((source / "config.json").read_text(encoding="utf-8"))
    tokenizer = json.loads((source / "tokenizer.json").read_text(encoding="utf-8"))
    temporary_path = target.with_suffix(".partial")
    writer = gguf.GGUFWriter(temporary_path, config["model_type"])
    try:
        _add_hyperparameters(writer, config)
        _add_vocabulary(writer, config, tokenizer)
        for shard_path in sorted(source.glob("model*.safetensors")):
            _add_weights(writer, config, shard_path)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()
    temporary_path.replace(target)


def _add_hyperparameters(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_vocabulary(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]
) -> None:
    added_tokens = tokenizer["added_tokens"]
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added_tokens}
    tokens = sorted(ids, key=ids.get)
    # The server omits CONTROL tokens from a reply, so <tool_call> must be USER_DEFINED.
    added_types = {
        token["content"]: TokenType.CONTROL if token["special"] else TokenType.USER_DEFINED
        for token in added_tokens
    }
    merges = tokenizer["model"]["merges"]  # "a b" in SmolLM2, ["a", "b"] in SmolLM3
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(PRE_TOKENIZERS[config["model_type"]])
    writer.add_token_list(tokens)
    writer.add_token_types([added_types.get(token, TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _add_weights(writer: gguf.GGUFWriter, config: dict[str, Any], path: Path) -> None:
    # Both architectures use llama's tensor names.
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with safe_open(path, framework="numpy") as weights:
        for name in weights.keys():  # noqa: SIM118  (safe_open is not a dict)
            tensor = weights.get_tensor(name).astype(np.float32)
            if count := heads.get(name.split(".")[-2]):
                # llama.cpp interleaves the rotary pairs that the source stores in two halves.
                halves = tensor.reshape(count, 2, -1, tensor.shape[1])
                tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
            new_name = str(names.get_name(name, try_suffixes=(".weight",)))
            if tensor.ndim == 1:
                writer.add_tensor(new_name, tensor)
            else:
                writer.add_tensor(
                    new_name, gguf.quantize(tensor, QUANTIZATION), raw_dtype=QUANTIZATION
                )
