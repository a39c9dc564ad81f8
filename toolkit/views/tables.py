"""Render a list of dicts as a table."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest

from rich.cells import cell_len, set_cell_size

from toolkit.views.markup import (
    MUTED_STYLE,
    get_color,
    render_frame,
    render_prose,
    strip_backticks,
    tag,
)
from toolkit.views.picture import Picture

_CELL_STYLE = "padding:5px 12px;vertical-align:top;max-width:none;white-space:pre-wrap"


def table(rows: Iterable[Mapping[str, object]], *, caption: str = "") -> Picture:
    """Render one row for each dict in `rows` and one column for each key.

    A cell is shown verbatim, unless it is a Picture. In `caption`, `backtick` spans become code.
    """
    records = list(rows)
    columns = list(dict.fromkeys(key for record in records for key in record))
    cells = [[record.get(column, "") for column in columns] for record in records]
    if columns:
        text, html = _format_text(columns, cells), _render_html(columns, cells)
    else:
        text, html = "(no rows)", tag("div", "(no rows)", style=MUTED_STYLE)
    if not caption:
        return Picture(text, render_frame(html, style="overflow-x:auto"))
    heading = tag("div", tag("b", render_prose(caption)))
    return Picture(
        f"{strip_backticks(caption)}\n{text}", render_frame(heading, html, style="overflow-x:auto")
    )


def _format_text(columns: Sequence[str], cells: list[list[object]]) -> str:
    lines = [
        line
        for row in [columns, *cells]
        for line in zip_longest(*(str(cell).split("\n") for cell in row), fillvalue="")
    ]
    # Widths are in terminal cells: an East Asian character occupies two.
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, tuple("-" * width for width in widths))
    return "\n".join(
        "  ".join(map(set_cell_size, line, widths, strict=False)).rstrip() for line in lines
    )


def _render_html(columns: Sequence[str], cells: list[list[object]]) -> str:
    alignments = [
        "right" if all(type(cell) in (int, float) for cell in column) else "left"
        for column in zip(*cells, strict=True)
    ]

    def render_row(name: str, values: Sequence[object], opacity: float) -> str:
        style = f"{_CELL_STYLE};border-bottom:1px solid {get_color('neutral', 0.35)}"
        return tag(
            "tr",
            *(
                tag(name, value, style=f"{style};text-align:{alignment}")
                for value, alignment in zip(values, alignments, strict=True)
            ),
            style=f"background-color:{get_color('neutral', opacity)}",
        )

    return tag(
        "table",
        tag("thead", render_row("th", columns, 0.15), style="border:none"),
        tag("tbody", *(render_row("td", values, 0) for values in cells)),
        style="margin:4px 0;table-layout:auto;border-collapse:collapse;font-size:13px;"
        "color:inherit",
    )
