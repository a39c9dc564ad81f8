"""The data model of lesson 07's Design sheet: its fields, an example, and its validation."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

type Sheet = dict[str, Any]

# Maximum lengths in characters. A sheet within these limits prints on one page.
HEADER_LIMITS = {"service": 50, "purpose": 160, "never": 160}
TOOL_LIMITS = {"name": 30, "description": 240, "needs": 80, "how": 80}
MAX_TOOL_COUNT = 5
CHOICES = {
    "if unclear": ("ask", "guess", "stop"),
    "effect": ("only looks", "can be undone", "cannot be undone"),
    "runs": ("at once", "confirm first"),
}
TOOL_KEYS = ("name", "description", "needs", "if unclear", "how", "effect", "runs")

EXAMPLE: Sheet = {
    "service": "Café table assistant",
    "purpose": "Answers questions about the menu, and books tables.",
    "never": "Takes a payment, or cancels another guest's booking.",
    "tools": [
        {
            "name": "get_menu",
            "description": "Lists the food and drinks that we serve, with prices.",
            "needs": "the day",
            "if unclear": "guess",
            "how": "Assume today, and say so.",
            "effect": "only looks",
            "runs": "at once",
        },
        {
            "name": "reserve_table",
            "description": "Books a table for a group of guests. Not for ordering food.",
            "needs": "date, time, number of guests",
            "if unclear": "ask",
            "how": "For how many, and when?",
            "effect": "can be undone",
            "runs": "at once",
        },
    ],
}


def normalize_sheet(sheet: object) -> Sheet:
    """Return a copy of `sheet` with normalized whitespace, Unicode form and choice case.

    Raise ValueError, naming the key, if `sheet` does not have the structure of `EXAMPLE`.
    """
    header = _validate_keys(sheet, (*HEADER_LIMITS, "tools"), "The sheet")
    if not isinstance(header["tools"], list | tuple) or len(header["tools"]) > MAX_TOOL_COUNT:
        raise ValueError(f'"tools" must be a list of at most {MAX_TOOL_COUNT} tools.')
    tools = []
    for number, raw_tool in enumerate(header["tools"], 1):
        location = f"Tool {number}"
        entries = _validate_keys(raw_tool, TOOL_KEYS, location)
        tool = {key: _normalize_text(entries, key, location) for key in TOOL_KEYS}
        for key, options in CHOICES.items():
            tool[key] = tool[key].lower()
            if tool[key] not in options:
                raise ValueError(
                    f'{location}: "{key}" must be one of: {", ".join(options)}. Got "{tool[key]}".'
                )
        tools.append(tool)
    return {
        **{key: _normalize_text(header, key, "The sheet") for key in HEADER_LIMITS},
        "tools": tools,
    }


def _validate_keys(value: object, keys: tuple[str, ...], location: str) -> Mapping[str, Any]:
    expected = f"Its keys must be: {', '.join(keys)}."
    if not isinstance(value, Mapping):
        raise ValueError(f"{location} must be a dict, got {type(value).__name__}. {expected}")
    if unknown_keys := [key for key in value if key not in keys]:
        raise ValueError(f'{location} has the unknown key "{unknown_keys[0]}". {expected}')
    if missing_keys := [key for key in keys if key not in value]:
        raise ValueError(f'{location} is missing the key "{missing_keys[0]}". {expected}')
    return value


def _normalize_text(entries: Mapping[str, Any], key: str, location: str) -> str:
    if not isinstance(entries[key], str):
        raise ValueError(f'{location}: "{key}" must be text in quotes, got {entries[key]!r}.')
    return " ".join(unicodedata.normalize("NFC", entries[key]).split())


def _iterate_text_fields(
    sheet: Sheet, tools: Mapping[int, Sheet]
) -> Iterator[tuple[str, str, int]]:
    for key, limit in HEADER_LIMITS.items():
        yield f'"{key}"', sheet[key], limit
    for number, tool in tools.items():
        for key, limit in TOOL_LIMITS.items():
            yield f'Tool {number}: "{key}"', tool[key], limit


def find_problems(sheet: Sheet, tool_numbers: Sequence[int] = ()) -> list[str]:
    """Return a message for each empty field, contradiction and overlong field of `sheet`.

    `sheet` must be normalized. Messages number the tools by `tool_numbers`, or else from 1.
    """
    numbers = tool_numbers or range(1, len(sheet["tools"]) + 1)
    tools = dict(zip(numbers, sheet["tools"], strict=True))
    fields = list(_iterate_text_fields(sheet, tools))
    problems = [f"{name} is empty." for name, text, _ in fields if not re.search(r"\w", text)]
    if len(tools) < 2:
        problems.append("Design at least two tools.")
    if all(tool["effect"] == "only looks" for tool in tools.values()):
        problems.append("Include a tool that changes something: it needs the hardest decisions.")
    for key in ("name", "description"):
        values = [tool[key].casefold() for tool in tools.values() if tool[key]]
        if len(set(values)) < len(values):
            problems.append(f"Two tools have the same {key}, so a model cannot distinguish them.")
    for number, tool in tools.items():
        is_irreversible = tool["effect"] == "cannot be undone"
        if is_irreversible and tool["runs"] == "at once":
            problems.append(f"Tool {number} cannot be undone, so a person should confirm it first.")
        if is_irreversible and tool["if unclear"] == "guess":
            problems.append(f"Tool {number} cannot be undone, so it must not act on a guess.")
        if tool["effect"] == "only looks" and tool["runs"] == "confirm first":
            problems.append(f"Tool {number} only looks. Needless questions teach users to say yes.")
    return problems + [
        f"{name} is too long for one page: shorten it from {len(text)} to {limit} characters."
        for name, text, limit in fields
        if len(text) > limit
    ]
