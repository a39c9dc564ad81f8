"""OpenAI's Chat Completions format, which llama.cpp, Ollama and vLLM also implement."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from toolkit import Message, Reply, ToolCall, ToolSpec, Usage
from toolkit.models.wire.serialization import (
    TOOL_CHOICE_MODES,
    Json,
    get_arguments_object,
    get_arguments_text,
    get_provider_data,
    get_token_count,
    join_text_parts,
    pair_parts_with_calls,
)

COMPLETE_STOP_REASONS = ("stop", "tool_calls")  # any other reason, or none, means truncated
# Fields that compatible servers add to a message or a call, and require in later requests.
REPLAYED_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")


def write_spec(spec: ToolSpec) -> Json:
    """Return `spec` as an item of `tools`."""
    function = {"name": spec.name, "description": spec.description, "parameters": spec.parameters}
    return {"type": "function", "function": function}


def write_turn(message: Message) -> Json:
    """Return an assistant message, with the REPLAYED_FIELDS that it and its calls arrived with."""
    stored = dict(get_provider_data(message, "chat") or {})
    calls = []
    for fields, call in pair_parts_with_calls(
        stored.pop("tool_calls", []), lambda _: True, message
    ):
        if call:
            function = {"name": call.name, "arguments": get_arguments_text(call)}
            calls.append({"id": call.id, "type": "function", "function": function, **fields})
    if not calls:
        return {"role": "assistant", "content": message.text, **stored}
    return {"role": "assistant", "content": message.text or None, "tool_calls": calls, **stored}


def write_result(message: Message) -> Json:
    """Return a tool message. This format has no error flag."""
    return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}


def write_request(messages: Sequence[Message], specs: Sequence[ToolSpec]) -> Json:
    """Return the `messages` and `tools` fields of a request."""
    writers = {"assistant": write_turn, "tool": write_result}
    serialized = [
        writers[m.role](m) if m.role in writers else {"role": m.role, "content": m.text}
        for m in messages
    ]
    return {"messages": serialized} | ({"tools": [*map(write_spec, specs)]} if specs else {})


def write_tool_choice(choice: str | Json) -> Json:
    """Return the request field for a mode, a tool name, or a dict in this format."""
    if isinstance(choice, str) and choice not in TOOL_CHOICE_MODES:
        choice = {"type": "function", "function": {"name": choice}}
    return {"tool_choice": choice}


def read_reply(body: Json) -> Reply:
    """Return the first choice of the response `body`."""
    choice = body["choices"][0]
    message, stop = choice["message"], choice.get("finish_reason")
    tool_calls = message.get("tool_calls") or ()
    calls = [
        ToolCall(c["function"]["name"], c["function"].get("arguments") or "", c.get("id") or "")
        for c in tool_calls
    ]
    stored = _get_replayed_fields(message) | {
        "tool_calls": [*map(_get_replayed_fields, tool_calls)]
    }
    usage = None
    if counts := body.get("usage"):
        usage = Usage(
            get_token_count(counts, "prompt_tokens"),
            get_token_count(counts, "completion_tokens"),
            get_token_count(counts, "prompt_tokens_details", "cached_tokens"),
        )
    raw = {"stop": stop, "chat": stored}
    return Reply(_read_text(message), calls, raw, stop not in COMPLETE_STOP_REASONS, usage)


def _read_text(message: Json) -> str:
    """Return the text of a message or delta, whose `content` is a string or a list of parts."""
    content = message.get("content")
    if isinstance(content, list):
        content = join_text_parts(
            {"text": p["refusal"]} if p.get("refusal") else p for p in content
        )
    return content or message.get("refusal") or ""


def _get_replayed_fields(source: Json) -> Json:
    return {name: source[name] for name in REPLAYED_FIELDS if source.get(name) is not None}


@dataclass
class _StreamedCall:
    """The deltas of one tool call, merged."""

    index: int | None
    id: str = ""
    name: str = ""
    arguments: str = ""
    fields: Json = field(default_factory=dict)

    def is_continued_by(self, delta: _StreamedCall) -> bool:
        """Return whether `delta` belongs to this call, given that its index does not differ."""
        if not (delta.name and self.name):
            return True
        if delta.name != self.name:
            return False
        if delta.id and self.id:
            return delta.id == self.id
        # Without IDs, a repeated name starts a new call only after a complete JSON object.
        is_complete = self.arguments.strip() == "{}" or get_arguments_object(
            ToolCall(self.name, self.arguments)
        )
        return not (is_complete and delta.arguments.strip())


def assemble_stream(events: Iterable[Json]) -> Json:
    """Merge the deltas of `events` into a response body."""
    message: Json = {"content": ""}
    calls: list[_StreamedCall] = []
    stop = usage = None
    for event in events:
        usage = event.get("usage") or usage
        for choice in event.get("choices") or ():
            if choice.get("index"):  # with the option n > 1, only the first choice is read
                continue
            delta, stop = choice.get("delta") or {}, choice.get("finish_reason") or stop
            _merge_fields(message, {"content": _read_text(delta), **_get_replayed_fields(delta)})
            for call_delta in delta.get("tool_calls") or ():
                _merge_call_delta(calls, call_delta)
    message["tool_calls"] = [
        {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}, **call.fields}
        for call in sorted(calls, key=lambda call: call.index or 0)
    ]
    return {"choices": [{"message": message, "finish_reason": stop}], "usage": usage}


def _merge_call_delta(calls: list[_StreamedCall], source: Json) -> None:
    """Append the delta `source` to the call that it continues, or add a call to `calls`.

    OpenAI gives each call its own index, and may interleave their deltas. Ollama and Gemini's
    compatible endpoint give all calls the same index, or none.
    """
    function = source.get("function") or {}
    arguments = function.get("arguments") or ""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    delta = _StreamedCall(
        source.get("index"), source.get("id") or "", function.get("name") or "", text
    )
    candidates = [call for call in calls if delta.index in (None, call.index)]
    candidates = [call for call in candidates if delta.id and call.id == delta.id] or candidates
    if candidates and (call := candidates[-1]).is_continued_by(delta):
        call.id, call.name = call.id or delta.id, call.name or delta.name
        call.arguments += delta.arguments
    else:
        calls.append(call := delta)
    _merge_fields(call.fields, _get_replayed_fields(source))


def _merge_fields(target: Json, delta: Json) -> None:
    """Concatenate the strings and lists of `delta` onto `target`, and update its dicts."""
    for name, value in delta.items():
        if name not in target:
            target[name] = value
        else:
            target[name] = target[name] | value if isinstance(value, dict) else target[name] + value
