"""Serialize a scripted reply as a provider's response body."""

import json

from toolkit import Reply, ToolCall
from toolkit.models.wire.serialization import Json, get_arguments_object


def build_response_body(api: str, reply: Reply) -> Json:
    """Return `reply` in the format of `api`. Its `model` is "scripted", and it counts no tokens."""
    builders = {"anthropic": _build_message, "responses": _build_response, "chat": _build_chat}
    return {"id": "scripted", "model": "scripted", **builders[api](reply)}


def _build_message(reply: Reply) -> Json:
    blocks: list[Json] = [{"type": "text", "text": reply.text}] if reply.text else []
    blocks += [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": get_arguments_object(call)}
        for call in reply.calls
    ]
    stop_reason = "max_tokens" if reply.cut_off else "tool_use" if reply.calls else "end_turn"
    return {
        "type": "message",
        "role": "assistant",
        "content": blocks,
        "stop_reason": stop_reason,
        "usage": {"input_tokens": 0, "output_tokens": 0},
    }


def _build_response(reply: Reply) -> Json:
    status = "incomplete" if reply.cut_off else "completed"
    content = [{"type": "output_text", "text": reply.text, "annotations": []}]
    message = {"type": "message", "id": "scripted", "role": "assistant", "status": status}
    items: list[Json] = [{**message, "content": content}] if reply.text else []
    items += [{"type": "function_call", "call_id": c.id, **_build_function(c)} for c in reply.calls]
    return {
        "object": "response",
        "created_at": 0,
        "status": status,
        "incomplete_details": {"reason": "max_output_tokens"} if reply.cut_off else None,
        "output": items,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
    }


def _build_chat(reply: Reply) -> Json:
    message: Json = {"role": "assistant", "content": reply.text or None}
    if reply.calls:
        message["tool_calls"] = [
            {"type": "function", "id": call.id, "function": _build_function(call)}
            for call in reply.calls
        ]
    finish_reason = "length" if reply.cut_off else "tool_calls" if reply.calls else "stop"
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return {"object": "chat.completion", "created": 0, "choices": [choice]}


def _build_function(call: ToolCall) -> Json:
    """Return the name and arguments of `call`. Text is unchanged, so it may be malformed JSON."""
    text = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
    return {"name": call.name, "arguments": text}
