"""Google's Gemini format. A message is a list of parts, and a call's ID is optional."""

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

# Gemini 3 requires a signature on the first call of a turn. This value marks another model's call.
PLACEHOLDER_SIGNATURE = "skip_thought_signature_validator"


def write_spec(spec: ToolSpec) -> Json:
    """Return `spec` as a function declaration."""
    # The older field, `parameters`, accepts only a subset of JSON Schema.
    schema = {"parametersJsonSchema": spec.parameters}
    return {"name": spec.name, "description": spec.description, **schema}


def write_turn(message: Message) -> list[Json]:
    """Return the parts of an assistant message, each with its original `thoughtSignature`."""
    stored = get_provider_data(message, "gemini") or (
        [{"text": message.text}] if message.text else []
    )
    parts: list[Json] = []
    for part, call in pair_parts_with_calls(stored, _is_call, message):
        if call:
            function_call: Json = {"name": call.name, "args": get_arguments_object(call)}
            if part.get("functionCall", {}).get("id"):
                function_call["id"] = call.id
            if not part and not any(map(_is_call, parts)):
                part = {"thoughtSignature": PLACEHOLDER_SIGNATURE}
            part = {**part, "functionCall": function_call}
        parts.append(part)
    return parts


def write_result(message: Message, with_id: bool = False) -> Json:
    """Return a `functionResponse` part. Without an ID, it matches a call by name and position."""
    key = "output" if message.status == Status.OK else "error"
    result = {"name": message.name, "response": {key: message.text}}
    return {"functionResponse": result | ({"id": message.call_id} if with_id else {})}


def write_request(messages: Sequence[Message], specs: Sequence[ToolSpec]) -> Json:
    """Return the `contents`, `systemInstruction` and `tools` fields of a request."""
    contents, system_parts, call_ids = [], [], set()
    for role, group in groupby(messages, lambda message: message.role):
        if role == "assistant":
            parts = [part for message in group for part in write_turn(message)]
            call_ids = {part["functionCall"].get("id") for part in parts if _is_call(part)}
        elif role == "tool":  # all results of one turn must be in one content
            parts = [write_result(message, message.call_id in call_ids) for message in group]
        else:
            parts = [{"text": message.text} for message in group]
        if role == "system":
            system_parts += parts
        elif parts:
            contents.append({"role": "model" if role == "assistant" else "user", "parts": parts})
    request: Json = {"contents": contents}
    if system_parts:
        request["systemInstruction"] = {"parts": system_parts}
    if specs:
        request["tools"] = [{"functionDeclarations": [*map(write_spec, specs)]}]
    return request


def write_tool_choice(choice: str | Json) -> Json:
    """Return the request field for a mode, a tool name, or a `functionCallingConfig` dict."""
    if isinstance(choice, str):
        names = {} if choice in TOOL_CHOICE_MODES else {"allowedFunctionNames": [choice]}
        choice = {"mode": {"auto": "AUTO", "none": "NONE"}.get(choice, "ANY"), **names}
    return {"toolConfig": {"functionCallingConfig": choice}}


def read_reply(body: Json) -> Reply:
    """Return the first candidate of the response `body`."""
    parts, stop = _read_candidate(body)
    text = join_text_parts(part for part in parts if not part.get("thought"))
    function_calls = [part["functionCall"] for part in parts if _is_call(part)]
    calls = [ToolCall(c["name"], c.get("args", {}), c.get("id", "")) for c in function_calls]
    usage = None
    if counts := body.get("usageMetadata"):
        usage = Usage(
            get_token_count(counts, "promptTokenCount")
            + get_token_count(counts, "toolUsePromptTokenCount"),
            get_token_count(counts, "candidatesTokenCount")
            + get_token_count(counts, "thoughtsTokenCount"),
            get_token_count(counts, "cachedContentTokenCount"),
        )
    return Reply(text, calls, {"stop": stop, "gemini": parts}, stop != "STOP", usage)


def assemble_stream(events: Iterable[Json]) -> Json:
    """Merge `events` into a response body. Text is split across events, but a call is not."""
    parts, stop, usage = [], None, None
    for event in events:
        event_parts, event_stop = _read_candidate(event)
        parts += [part for part in event_parts if part != {"text": ""}]
        stop, usage = event_stop or stop, event.get("usageMetadata") or usage
    candidate = {"content": {"parts": parts}, "finishReason": stop}
    return {"candidates": [candidate], "usageMetadata": usage}


def _read_candidate(body: Json) -> tuple[list[Json], str | None]:
    """Return the parts and the stop reason of the first candidate in `body`."""
    candidate = (body.get("candidates") or [{}])[0]
    stop = candidate.get("finishReason") or body.get("promptFeedback", {}).get("blockReason")
    return candidate.get("content", {}).get("parts", []), stop


def _is_call(part: Json) -> bool:
    return "functionCall" in part
