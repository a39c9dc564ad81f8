"""OpenAI's Responses format. A conversation is a flat list of items, and a call is an item."""

from collections.abc import Iterable, Sequence

from toolkit import Message, Reply, ToolCall, ToolSpec, Usage
from toolkit.models.wire.serialization import (
    TOOL_CHOICE_MODES,
    Json,
    get_arguments_text,
    get_provider_data,
    get_token_count,
    pair_parts_with_calls,
)

TERMINAL_EVENTS = ("response.completed", "response.incomplete", "response.failed")


def write_spec(spec: ToolSpec) -> Json:
    """Return `spec` as an item of `tools`, with strict mode off."""
    return {
        "type": "function",
        "name": spec.name,
        "description": spec.description,
        "parameters": spec.parameters,
        "strict": False,
    }


def write_turn(message: Message) -> list[Json]:
    """Return the items of an assistant message, with reasoning items and `phase` unchanged."""
    # OpenAI infers `type`, but llama-server requires it.
    text_item = {"type": "message", "role": "assistant", "content": message.text}
    stored = get_provider_data(message, "responses") or ([text_item] if message.text else [])
    items = []
    for item, call in pair_parts_with_calls(stored, _is_call, message):
        if call:
            fields = {"call_id": call.id, "name": call.name, "arguments": get_arguments_text(call)}
            item = {"type": "function_call", **item, **fields}
        items.append(item)
    while items and items[-1].get("type") == "reasoning":  # rejected without a following item
        items.pop()
    return items


def write_result(message: Message) -> Json:
    """Return a `function_call_output` item. This format has no error flag."""
    return {"type": "function_call_output", "call_id": message.call_id, "output": message.text}


def write_request(messages: Sequence[Message], specs: Sequence[ToolSpec]) -> Json:
    """Return the `input` and `tools` fields of a request that the provider does not store."""
    items = []
    for message in messages:
        if message.role == "assistant":
            items += write_turn(message)
        elif message.role == "tool":
            items.append(write_result(message))
        else:
            items.append({"role": message.role, "content": message.text})
    request = {"input": items, "store": False, "include": ["reasoning.encrypted_content"]}
    return request | ({"tools": [*map(write_spec, specs)]} if specs else {})


def write_tool_choice(choice: str | Json) -> Json:
    """Return the request field for a mode, a tool name, or a dict in this format."""
    if isinstance(choice, str) and choice not in TOOL_CHOICE_MODES:
        choice = {"type": "function", "name": choice}
    return {"tool_choice": choice}


def read_reply(body: Json) -> Reply:
    """Return the reply in `body`. Its text is the final answer, or else the commentary."""
    items, status = body["output"], body.get("status")
    messages = [item for item in items if item["type"] == "message"]
    answers = [message for message in messages if message.get("phase") != "commentary"]
    text = _join_messages(answers) or _join_messages(messages)
    calls = [ToolCall(i["name"], i["arguments"], i["call_id"]) for i in items if _is_call(i)]
    truncated = status != "completed" or any(item.get("status") == "incomplete" for item in items)
    stop = (body.get("incomplete_details") or {}).get("reason") or status
    usage = None
    if counts := body.get("usage"):
        usage = Usage(
            get_token_count(counts, "input_tokens"),
            get_token_count(counts, "output_tokens"),
            get_token_count(counts, "input_tokens_details", "cached_tokens"),
        )
    return Reply(text, calls, {"stop": stop, "responses": items}, truncated, usage)


def assemble_stream(events: Iterable[Json]) -> Json:
    """Return the body in the terminal event, or the completed items if the stream ended early."""
    items: list[Json] = []
    for event in events:
        if event["type"] in TERMINAL_EVENTS:
            return {**event["response"], "output": event["response"].get("output") or items}
        if event["type"] == "response.output_item.done":
            items.append(event["item"])
    return {"output": items}


def _join_messages(messages: list[Json]) -> str:
    """Return the text of `messages`, one paragraph each."""
    texts = (
        "".join(part.get("text") or part.get("refusal") or "" for part in message["content"])
        for message in messages
    )
    return "\n\n".join(filter(None, texts))


def _is_call(item: Json) -> bool:
    return item.get("type") == "function_call"
