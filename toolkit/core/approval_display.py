"""The arguments that an approval prompt displays: every value, including defaults."""

import unicodedata
from contextlib import suppress
from typing import Any

import jiter

from toolkit.core.messages import ToolCall
from toolkit.core.tools import Tool
from toolkit.core.validation.json_parsing import iter_items, parse_arguments

# Unicode classifies these as letters or symbols, but they render as blank space.
_BLANK_CHARACTERS = "\u115f\u1160\u2800\u3164\uffa0\ufffc\U00013441\U00013442\U0001d159"
_RIGHT_TO_LEFT_CLASSES = ("R", "AL", "AN")


def get_arguments_with_defaults(call: ToolCall, tool: Tool[..., Any] | None) -> dict[str, Any]:
    """Return the call's arguments, with the default of each omitted field at any depth.

    Raise CallRejectedError if the arguments are not a JSON object.
    """
    arguments = parse_arguments(call.arguments)
    if tool is None:
        return arguments
    _add_schema_defaults(arguments, tool.spec.parameters)
    if converter := tool.parser.converter:
        with suppress(Exception):  # a rejected call has no converted values to show
            _add_missing_fields(arguments, converter.dump(tool.parse(call.arguments)))
    return arguments


def pin_defaults(call: ToolCall, tool: Tool[..., Any]) -> str | dict[str, Any]:
    """Return the arguments to store for approval, with the values of any default factories.

    Otherwise a factory such as `date.today` could give another value after the approval.
    """
    if (converter := tool.parser.converter) and converter.has_default_factory:
        with suppress(Exception):  # a value that does not survive JSON, such as a secret
            arguments, values = parse_arguments(call.arguments), tool.parse(call.arguments)
            _add_missing_fields(arguments, converter.dump(values))
            text = jiter.to_json(arguments).decode()
            if tool.parse(text) == values:
                return text if isinstance(call.arguments, str) else arguments
    return call.arguments if isinstance(call.arguments, str) else parse_arguments(call.arguments)


def _add_schema_defaults(value: Any, schema: Any) -> None:
    if not isinstance(schema, dict):
        return
    properties = schema.get("properties", {})
    for key, item in iter_items(value):
        _add_schema_defaults(
            item, schema.get("items") if isinstance(key, int) else properties.get(key)
        )
    for name, field in properties.items() if isinstance(value, dict) else ():
        if isinstance(field, dict) and "default" in field:
            value.setdefault(name, field["default"])


def _add_missing_fields(value: Any, complete: Any) -> None:
    if isinstance(value, dict) and isinstance(complete, dict):
        if value.keys() <= complete.keys():  # otherwise conversion renamed the keys
            for key, item in complete.items():
                _add_missing_fields(value.setdefault(key, item), item)
    elif isinstance(value, list) and isinstance(complete, list):
        for item, complete_item in zip(value, complete, strict=False):
            _add_missing_fields(item, complete_item)


def is_deceptive_character(character: str) -> bool:
    """Return whether `character` is invisible, or can cover or reorder its neighbours."""
    return (
        not character.isprintable()
        or character in _BLANK_CHARACTERS
        or unicodedata.category(character).startswith("M")
        or unicodedata.bidirectional(character) in _RIGHT_TO_LEFT_CLASSES
    )
