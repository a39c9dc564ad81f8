"""Cards, badges and formatted JSON, used by checks, hints and lessons."""

import json
from collections.abc import Sequence
from textwrap import indent

from markupsafe import Markup

from toolkit.views.markup import (
    MONOSPACE_STYLE,
    MUTED_STYLE,
    SEVERITY_ICONS,
    Severity,
    get_color,
    render_box,
    render_code_block,
    render_frame,
    render_prose,
    strip_backticks,
    tag,
)
from toolkit.views.picture import Picture

_CELL_STYLE = (
    "border:none;text-align:left;vertical-align:baseline;max-width:none;padding:1px 14px 1px 0"
)


def card(
    title: str,
    *,
    severity: Severity = "neutral",
    rows: Sequence[tuple[str, str]] = (),
    notes: Sequence[str] = (),
    code: str | None = None,
) -> Picture:
    """Render `title`, then `rows` of (label, code), `notes` and a block of `code`.

    `title` gets the icon of `severity` as a prefix unless it has it. A row with an empty label
    spans both columns. In `title` and `notes`, `backtick` spans become inline code.
    """
    if not title.startswith(SEVERITY_ICONS[severity]):
        title = f"{SEVERITY_ICONS[severity]} {title}"

    lines = _align_rows(rows) + [strip_backticks(note) for note in notes]
    parts = [tag("div", tag("b", render_prose(title)))]
    if rows:
        parts.append(_render_rows(rows))
    parts += [tag("div", render_prose(note), style="margin-top:6px") for note in notes]
    if code is not None:
        lines.append(code.rstrip())
        parts.append(render_code_block(code.rstrip()))
    text = "\n".join([strip_backticks(title), *(indent(line, "  ") for line in lines)])
    return Picture(text, render_box(severity, *parts))


def _align_rows(rows: Sequence[tuple[str, str]]) -> list[str]:
    width = max((len(label) for label, _ in rows), default=0) + 2
    return [
        label.ljust(width) + text.replace("\n", "\n" + " " * width) if label else text
        for label, text in rows
    ]


def _render_rows(rows: Sequence[tuple[str, str]]) -> Markup:
    lines = []
    for label, text in rows:
        value = render_code_block(text, shaded=False)
        if label:
            name = tag(
                "td", label, style=f"{_CELL_STYLE};{MUTED_STYLE};white-space:nowrap;width:1%"
            )
            cells = [name, tag("td", value, style=_CELL_STYLE)]
        else:
            cells = [tag("td", value, colspan=2, style=_CELL_STYLE)]
        lines.append(tag("tr", *cells, style="background-color:transparent"))
    style = "margin:6px 0 0 0;width:100%;table-layout:auto;border-collapse:collapse;font-size:13px"
    return tag("table", tag("tbody", *lines), style=f"{style};color:inherit")


def get_status_severity(status: str) -> Severity:
    """Return the severity with which a response's `status` is displayed."""
    return "success" if status == "ok" else "pending" if status == "pending" else "error"


def render_badge(status: str, *, severity: Severity | None = None) -> Picture:
    """Render `status` as a badge, such as `✓ ok`. `severity` overrides the status's default."""
    severity = severity or get_status_severity(status)
    text = f"{SEVERITY_ICONS[severity]} {status}".strip()
    style = (
        f"{MONOSPACE_STYLE};font-size:12px;white-space:nowrap;padding:1px 8px;border-radius:10px;"
        f"border:1px solid {get_color(severity)};background-color:{get_color(severity, 0.14)}"
    )
    return Picture(text, tag("span", text, style=style))


def show_json(value: object, *, caption: str = "") -> Picture:
    """Render `value` as indented JSON, keeping each part that fits on one line."""
    text = _format_json(json.loads(json.dumps(value)), max_width=72)
    heading = [tag("div", tag("b", render_prose(caption)))] if caption else []
    html = render_frame(*heading, render_code_block(text), style="max-width:860px")
    return Picture(f"{strip_backticks(caption)}\n{text}" if caption else text, html)


def _format_json(value: object, max_width: int, key: str = "") -> str:
    single_line = key + json.dumps(value, ensure_ascii=False)
    if len(single_line) <= max_width or not value or not isinstance(value, dict | list):
        return single_line
    if isinstance(value, dict):
        opening, closing = "{}"
        items = [
            _format_json(item, max_width - 2, json.dumps(name, ensure_ascii=False) + ": ")
            for name, item in value.items()
        ]
    else:
        opening, closing = "[]"
        items = [_format_json(item, max_width - 2) for item in value]
    body = ",\n".join(items).replace("\n", "\n  ")
    return f"{key}{opening}\n  {body}\n{closing}"
