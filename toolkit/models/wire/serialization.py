"""Serialization steps that the wire formats share."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any

from toolkit import Message, ToolCall
from toolkit.core import CallRejectedError, parse_arguments

type Json = dict[str, Any]

TOOL_CHOICE_MODES = ("auto", "none", "required")


def get_arguments_object(call: ToolCall) -> Json:
    """Return the parsed arguments of `call`, or {} if they are not a JSON object.

    Servers reject a history with malformed arguments. The tool result reports the error.
    """
    try:
        return parse_arguments(call.arguments)
    except CallRejectedError:
        return {}


def get_arguments_text(call: ToolCall) -> str:
    """Return `get_arguments_object(call)` as JSON text."""
    return json.dumps(get_arguments_object(call), ensure_ascii=False)


def get_provider_data(message: Message, api: str) -> Any:
    """Return the data that `read_reply` of format `api` stored in `message.raw`, or None."""
    return message.raw.get(api) if isinstance(message.raw, dict) else None


def pair_parts_with_calls(
    parts: list[Json], is_call: Callable[[Json], bool], message: Message
) -> Iterator[tuple[Json, ToolCall | None]]:
    """Pair stored `parts` with `message.calls` by position, since the agent may replace IDs.

    A part that is not a call is paired with None, and a call without a stored part with {}.
    """
    calls = iter(message.calls)
    for part in parts:
        if not is_call(part):
            yield part, None
        elif call := next(calls, None):
            yield part, call
    yield from (({}, call) for call in calls)


def join_text_parts(parts: Iterable[Json]) -> str:
    """Concatenate adjacent text parts. Any other part between them starts a new paragraph."""
    groups = groupby(parts, lambda part: "text" in part)
    paragraphs = ("".join(part["text"] for part in group) for is_text, group in groups if is_text)
    return "\n\n".join(filter(None, paragraphs))


def get_token_count(usage: Json, *path: str) -> int:
    """Return the count at the nested keys `path`, or 0 if a key is missing or null."""
    for key in path[:-1]:
        usage = usage.get(key) or {}
    return usage.get(path[-1]) or 0
