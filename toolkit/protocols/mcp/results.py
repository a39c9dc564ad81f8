"""Convert between a dispatcher's `Response` and MCP's `CallToolResult`, in both directions."""

import json
from typing import Any

from mcp import types

from toolkit import Gate, Response, Status
from toolkit.core import truncate_text

# MCP's `isError` does not say whether the tool ran. Our server says so under this `_meta` key.
OUTCOME_UNKNOWN_KEY = "toolcourse/outcomeUnknown"
# The key under which a result's text is added to its structured content.
TEXT_KEY = "_text"


def build_result(response: Response) -> types.CallToolResult:
    """Return the result for `response`. It holds `response.text`, never the ticket or exception."""
    result = types.CallToolResult(
        content=[types.TextContent(text=response.text)],
        structured_content=json.loads(response.text),
        is_error=response.status is not Status.OK,
    )
    if result.is_error:
        may_have_run = response.outcome_unknown or response.gate is Gate.RESULT
        result.meta = {OUTCOME_UNKNOWN_KEY: may_have_run}
    return result


def build_output_schema(value_schema: dict[str, Any]) -> dict[str, Any]:
    """Return the schema of `structuredContent` for a tool whose value matches `value_schema`."""

    def remove_string_formats(node: dict[str, Any]) -> dict[str, Any]:
        # Clients disagree on these: Ajv rejects a naive datetime, and Python's `re` rejects \p{L}.
        # Either would raise in the client after the tool has run.
        return {
            keyword: value
            for keyword, value in node.items()
            if not (keyword in ("format", "pattern") and isinstance(value, str))
        }

    value_schema = json.loads(json.dumps(value_schema), object_hook=remove_string_formats)
    definitions = {"$defs": value_schema.pop("$defs")} if "$defs" in value_schema else {}
    # `value` is optional: some clients validate an error's structured content too.
    properties = {"status": {"type": "string"}, "value": value_schema}
    return {"type": "object", "properties": properties, "required": ["status"], **definitions}


def extract_value(result: types.CallToolResult, max_length: int) -> Any:
    """Return the result's structured content, its text, or both if they differ.

    A value whose serialization exceeds `max_length` characters becomes truncated text.
    """
    value: Any = "\n".join(map(_render_block, result.content))
    if (data := result.structured_content) is not None:
        if not value or _is_copy(result.content, data):
            value = data
        elif isinstance(data, dict) and TEXT_KEY not in data:
            value = {TEXT_KEY: value, **data}
        else:
            value = {TEXT_KEY: value, "result": data}
    if len(text := serialize_value(value)) <= max_length:
        return value
    omitted_count = len(text) - max_length + 1  # the ellipsis replaces one character
    return f"{truncate_text(text, max_length)} [truncated: {omitted_count} more characters]"


def serialize_value(value: object) -> str:
    """Return a string unchanged, and any other value as compact JSON."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _is_copy(blocks: list[types.ContentBlock], data: object) -> bool:
    """Return whether `blocks` only serialize `data`, as the specification recommends."""
    texts = [*map(_render_block, blocks)]
    candidates: list[Any] = [[data]]
    if isinstance(data, dict) and data.keys() == {"result"}:
        # The SDKs wrap a value that is not an object, and send a list as one block per item.
        candidates += [[data["result"]], data["result"]]
    return any(
        isinstance(items, list)
        and len(items) == len(texts)
        and all(map(_is_serialization, texts, items, strict=True))
        for items in candidates
    )


def _is_serialization(text: str, value: object) -> bool:
    try:
        return text == value or bool(json.loads(text) == value)
    except ValueError, RecursionError:
        return False


def _render_block(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink(uri=uri):
            return f"[link, not fetched: {uri}]"
    return f"[{block.type} omitted]"
