"""Parse a provider request into messages, and validate its tools, calls and results."""

from typing import Any

from toolkit import Message, ToolCall
from toolkit.core import PORTABLE_NAME_PATTERN

API_BY_PATH = frozendict(
    {"/v1/messages": "anthropic", "/responses": "responses", "/chat/completions": "chat"}
)
# Each message begins as the service's own does, so that a learner can search for it.
MISSING_RESULT_MESSAGES = frozendict(
    anthropic="`tool_use` ids were found without `tool_result` blocks immediately after: {}.",
    responses="No tool output found for function call {}.",
    chat="An assistant message with 'tool_calls' must be followed by tool messages. Missing: {}.",
)
UNEXPECTED_RESULT_MESSAGES = frozendict(
    anthropic="unexpected `tool_use_id` found in `tool_result` blocks: {}.",
    responses="No tool call found for function call output with call_id {}.",
    chat="Invalid parameter: 'tool_call_id' of {} not found in 'tool_calls' of previous message.",
)


class InvalidRequestError(Exception):
    """The request gets HTTP 400 with this message."""


def parse_request(api: str, body: dict[str, Any]) -> list[Message]:
    """Return the conversation in `body`. Raise InvalidRequestError if `body` is invalid."""
    for name in ("stream", "previous_response_id", "conversation"):
        if body.get(name):
            raise InvalidRequestError(f"The replay does not support `{name}`.")
    for index, tool in enumerate(_get_field(body, "body", "tools", list, default=[])):
        _validate_tool(api, tool, f"tools.{index}")
    key = "input" if api == "responses" else "messages"
    items = _get_field(body, "body", key, *((str, list) if api == "responses" else (list,)))
    if not items:
        raise InvalidRequestError(f"{key}: at least one message is required.")
    if isinstance(items, str):
        return [Message("user", items)]
    messages: list[Message] = []
    for index, item in enumerate(items):
        for message in _parse_item(api, item, f"{key}.{index}"):
            if messages and message.role == messages[-1].role == "assistant":  # the same turn
                messages[-1].text += message.text
                messages[-1].calls += message.calls
            else:
                messages.append(message)
    _validate_pairing(api, messages)
    return messages


def _get_field(value: Any, path: str, key: str, *types: type, default: Any = None) -> Any:
    """Return `value[key]`, which must be one of `types`. It is required if `default` is None."""
    if not isinstance(value, dict):
        raise InvalidRequestError(f"{path}: expected dict, got {type(value).__name__}.")
    field = default if value.get(key) is None else value[key]
    if field is None:
        raise InvalidRequestError(f"{path}.{key}: Field required.")
    if not isinstance(field, types):
        expected = " or ".join(item.__name__ for item in types)
        raise InvalidRequestError(f"{path}.{key}: expected {expected}, got {type(field).__name__}.")
    return field


def _validate_tool(api: str, tool: Any, path: str) -> None:
    if api != "anthropic" and _get_field(tool, path, "type", str) != "function":
        raise InvalidRequestError(f"{path}.type: the replay supports only 'function'.")
    if api == "chat":
        tool, path = _get_field(tool, path, "function", dict), f"{path}.function"
    if not PORTABLE_NAME_PATTERN.fullmatch(_get_field(tool, path, "name", str)):
        raise InvalidRequestError(f"{path}.name: must match {PORTABLE_NAME_PATTERN.pattern}.")
    key = "input_schema" if api == "anthropic" else "parameters"
    default = None if api == "anthropic" or "input_schema" in tool else {"type": "object"}
    if _get_field(tool, path, key, dict, default=default).get("type") != "object":
        raise InvalidRequestError(f"{path}.{key}.type: must be 'object'.")


def _parse_item(api: str, item: Any, path: str) -> list[Message]:
    """Return the messages in one element of `messages` or `input`."""
    if api == "responses" and _get_field(item, path, "type", str, default="message") != "message":
        return [_parse_part(api, item, path, None)]
    role = _get_field(item, path, "role", str)
    if api == "chat" and role == "tool":
        return [_parse_result(item, path, "tool_call_id", "content")]
    if role not in ("user", "assistant", "system") and (role != "developer" or api == "anthropic"):
        raise InvalidRequestError(f"{path}.role: unexpected role {role!r}.")
    role = "system" if role == "developer" else role
    calls = _get_field(item, path, "tool_calls", list, default=[]) if api == "chat" else []
    content = _get_field(item, path, "content", str, list, default="" if calls else None)
    if api == "anthropic" and not content:
        raise InvalidRequestError(f"{path}: all messages must have non-empty content.")
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    messages = [_parse_part(api, p, f"{path}.content.{i}", role) for i, p in enumerate(parts)]
    return messages + [_parse_call(c, f"{path}.tool_calls.{i}", "id") for i, c in enumerate(calls)]


def _parse_part(api: str, part: Any, path: str, role: Any) -> Message:
    """Return the message for a content block, or for a Responses item if `role` is None."""
    match api, role, _get_field(part, path, "type", str):
        case _, _, "text" | "input_text" | "output_text" if role:
            return Message(role, _get_field(part, path, "text", str))
        case "anthropic", "assistant", "tool_use":
            return _parse_call(part, path, "id")
        case "anthropic", "user", "tool_result":
            return _parse_result(part, path, "tool_use_id", "content", default="")
        case "responses", None, "function_call":
            return _parse_call(part, path, "call_id")
        case "responses", None, "function_call_output":
            return _parse_result(part, path, "call_id", "output")
    raise InvalidRequestError(f"{path}.type: {part['type']!r} is unsupported at this location.")


def _parse_call(call: Any, path: str, id_key: str) -> Message:
    call_id = _get_field(call, path, id_key, str)
    function = call.get("function", call)
    name = _get_field(function, path, "name", str)
    key, expected_type = ("input", dict) if call.get("type") == "tool_use" else ("arguments", str)
    arguments = _get_field(function, path, key, expected_type)
    return Message("assistant", calls=(ToolCall(name, arguments, call_id),))


def _parse_result(result: Any, path: str, id_key: str, key: str, default: Any = None) -> Message:
    content = _get_field(result, path, key, str, list, default=default)
    if isinstance(content, list):
        content = "".join(_get_field(part, f"{path}.{key}", "text", str) for part in content)
    return Message("tool", content, call_id=_get_field(result, path, id_key, str))


def _validate_pairing(api: str, messages: list[Message]) -> None:
    """Require one result for each call. Except in Responses, it must directly follow the call."""
    pending_ids: list[str] = []
    for message in messages:
        if message.role == "tool":
            if message.call_id not in pending_ids:
                raise InvalidRequestError(UNEXPECTED_RESULT_MESSAGES[api].format(message.call_id))
            pending_ids.remove(message.call_id)
        elif pending_ids and api != "responses":
            break
        pending_ids += [call.id for call in message.calls]
    if pending_ids:
        raise InvalidRequestError(MISSING_RESULT_MESSAGES[api].format(", ".join(pending_ids)))
