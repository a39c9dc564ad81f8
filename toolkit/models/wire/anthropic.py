"""Anthropic's Messages format. A message is a list of blocks; tool results have the user role."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from toolkit import Message, Reply, Status, ToolCall, ToolSpec, Usage
from toolkit.models.wire.serialization import (
    TOOL_CHOICE_MODES,
    Json,
    get_arguments_object,
    get_provider_data,
    get_token_count,
    join_text_parts,
    pair_parts_with_calls,
)

COMPLETE_STOP_REASONS = ("end_turn", "tool_use", "stop_sequence")


def write_spec(spec: ToolSpec) -> Json:
    """Return `spec` as an item of `tools`."""
    return {"name": spec.name, "description": spec.description, "input_schema": spec.parameters}


def write_turn(message: Message) -> list[Json]:
    """Return the blocks of an assistant message, with thinking blocks unchanged and in order."""
    stored = get_provider_data(message, "anthropic") or [{"type": "text", "text": message.text}]
    blocks = []
    for block, call in pair_parts_with_calls(stored, _is_call, message):
        if call:
            arguments = get_arguments_object(call)
            block = {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}
        # The API rejects blank text, and thinking that was truncated before its signature.
        is_blank = block["type"] == "text" and not block["text"].strip()
        is_unsigned = message.cut_off and block["type"] == "thinking" and not block.get("signature")
        if not (is_blank or is_unsigned):
            blocks.append(block)
    return blocks


def write_result(message: Message) -> Json:
    """Return a `tool_result` block."""
    return {
        "type": "tool_result",
        "tool_use_id": message.call_id,
        "content": message.text,
        "is_error": message.status != Status.OK,
    }


def write_request(messages: Sequence[Message], specs: Sequence[ToolSpec]) -> Json:
    """Return the `messages`, `system` and `tools` fields of a request."""
    history = [message for message in messages if message.role != "system"]
    # All results of one turn must be in the single message that follows it.
    serialized = [
        {"role": role, "content": blocks}
        for role, group in groupby(history, lambda m: m.role if m.role == "assistant" else "user")
        if (blocks := [block for message in group for block in _write_blocks(message)])
    ]
    request: Json = {"messages": serialized}
    if system := "\n\n".join(message.text for message in messages if message.role == "system"):
        request["system"] = system
    return request | ({"tools": [*map(write_spec, specs)]} if specs else {})


def _write_blocks(message: Message) -> list[Json]:
    if message.role == "assistant":
        return write_turn(message)
    if message.role == "tool":
        return [write_result(message)]
    return [{"type": "text", "text": message.text}]


def write_tool_choice(choice: str | Json) -> Json:
    """Return the request field for a mode, a tool name, or a dict in this format."""
    if choice in TOOL_CHOICE_MODES:
        choice = {"type": "any" if choice == "required" else choice}
    elif isinstance(choice, str):
        choice = {"type": "tool", "name": choice}
    return {"tool_choice": choice}


def read_reply(body: Json) -> Reply:
    """Return the reply in the response `body`."""
    blocks, stop = body["content"], body.get("stop_reason")
    calls = [ToolCall(b["name"], b["input"], b["id"]) for b in blocks if _is_call(b)]
    usage = None
    if counts := body.get("usage"):
        # This format's `input_tokens` excludes tokens read from or written to the cache.
        cached = get_token_count(counts, "cache_read_input_tokens")
        uncached = get_token_count(counts, "input_tokens")
        uncached += get_token_count(counts, "cache_creation_input_tokens")
        usage = Usage(cached + uncached, get_token_count(counts, "output_tokens"), cached)
    raw = {"stop": stop, "anthropic": blocks}
    return Reply(join_text_parts(blocks), calls, raw, stop not in COMPLETE_STOP_REASONS, usage)


def assemble_stream(events: Iterable[Json]) -> Json:
    """Merge `events` into a response body.

    A call's `input` stays JSON text: the SDK's stream helper would complete truncated JSON.
    """
    blocks: list[Json] = []
    open_blocks: dict[int, Json] = {}  # a start event that repeats an index begins a new block
    usage: Json = {}
    stop = None
    for event in events:
        if event["type"] == "content_block_start":
            blocks.append(dict(event["content_block"]))
            open_blocks[event["index"]] = blocks[-1]
        elif event["type"] == "content_block_delta":
            block = open_blocks[event["index"]]
            for name in event["delta"].keys() & {"text", "thinking", "signature", "partial_json"}:
                block[name] = (block.get(name) or "") + event["delta"][name]
        elif event["type"] == "message_delta":
            stop = event["delta"].get("stop_reason") or stop
        counts = event.get("message", event).get("usage") or {}  # cumulative, not increments
        usage |= {name: count for name, count in counts.items() if count is not None}
    for block in blocks:
        if (arguments := block.pop("partial_json", "")) or _is_call(block):
            block["input"] = arguments or block.get("input") or {}
    return {"content": blocks, "stop_reason": stop, "usage": usage}


def _is_call(block: Json) -> bool:
    return block.get("type") == "tool_use"
