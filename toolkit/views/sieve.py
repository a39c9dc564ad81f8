"""Lesson 02's widget: toggle a schema's validation keywords, and see which calls are accepted."""

import json
from collections.abc import Collection, Mapping
from typing import Any

import ipywidgets as widgets
from jsonschema import Draft202012Validator, FormatChecker

from toolkit.views.cards import render_badge, show_json
from toolkit.views.markup import render_inline_code
from toolkit.views.panel import Panel, show_status
from toolkit.views.picture import Picture, stack
from toolkit.views.tables import table

KEYWORDS = ("type", "required", "additionalProperties", "enum", "minimum", "maximum", "format")


def filter_schema(schema: Mapping[str, Any], keywords: Collection[str]) -> dict[str, Any]:
    """Return a flat object `schema` without the `KEYWORDS` that are not in `keywords`."""

    def filter_keywords(part: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in part.items() if key in keywords or key not in KEYWORDS}

    properties = {name: filter_keywords(part) for name, part in schema["properties"].items()}
    return {"type": "object", **filter_keywords(schema), "properties": properties}


def find_failed_keywords(schema: Mapping[str, Any], arguments: Mapping[str, Any]) -> list[str]:
    """Return the keywords of `schema` that `arguments` violate, sorted."""
    validator = Draft202012Validator(schema, format_checker=FormatChecker(["date"]))
    return sorted({str(error.validator) for error in validator.iter_errors(arguments)})


def render_calls(schema: Mapping[str, Any], calls: Mapping[str, Mapping[str, Any]]) -> Picture:
    """Render the validation outcome of each of `calls`, above `schema`."""
    rows, accepted_count = [], 0
    for label, arguments in calls.items():
        failed_keywords = find_failed_keywords(schema, arguments)
        text = json.dumps(arguments, ensure_ascii=False)
        accepted_count += not failed_keywords
        # An accepted call may still be incorrect, so its severity is neutral.
        badge = (
            render_badge(", ".join(failed_keywords), severity="error")
            if failed_keywords
            else render_badge("runs", severity="neutral")
        )
        rows.append(
            {"call": label, "arguments": Picture(text, render_inline_code(text)), "outcome": badge}
        )
    return stack(
        table(rows, caption=f"{accepted_count} of {len(calls)} calls reach the function"),
        show_json(schema, caption="The schema"),
    )


def sieve(schema: Mapping[str, Any], calls: Mapping[str, Mapping[str, Any]]) -> Panel:
    """Return the widget for `schema` and the labeled `calls`, with only `type` enabled."""
    checkboxes = [
        widgets.Checkbox(
            keyword == "type", description=keyword, indent=False, layout={"width": "auto"}
        )
        for keyword in KEYWORDS
    ]
    output = widgets.HTML()

    def update_output(_: object = None) -> Picture:
        enabled = [box.description for box in checkboxes if box.value]
        return show_status(output, render_calls(filter_schema(schema, enabled), calls))

    for box in checkboxes:
        box.observe(update_output, "value")
    row = widgets.HBox(checkboxes, layout={"flex_flow": "row wrap", "grid_gap": "0 16px"})
    return Panel([row, output], update_output())
