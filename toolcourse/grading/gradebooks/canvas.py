"""Canvas's gradebook export: a `Points Possible` row, and columns titled `<title> (<id>)`."""

import re
from functools import partial

from toolcourse.grading.gradebooks.columns import (
    Gradebook,
    GradeColumn,
    find_assignment_columns,
    require_max_points,
)
from toolcourse.grading.results import Results, RosterEntry
from toolcourse.grading.scoring.excusals import Excusals, compute_max_points
from toolcourse.grading.spreadsheets import Sheet, normalize_text, parse_number
from toolkit.course import registry

_NAME_TITLES = ("Student", "LastName", "FirstName")
_IDENTIFIER_TITLES = ("SIS User ID", "SIS Login ID", "Integration ID")
_REMEDY = "Set the assignment's points in Canvas, and keep the export's Points Possible row."


def is_header(row: list[str], next_row: list[str]) -> bool:
    """Return whether `row` is the header, with one name column or two."""
    titles = set(map(normalize_text, row))
    return {"student", "id"} <= titles or {"lastname", "firstname", "id"} <= titles


def parse_gradebook(sheet: Sheet) -> Gradebook:
    """Return the gradebook in `sheet`."""
    records = sheet.iter_records("ID", *_NAME_TITLES, *_IDENTIFIER_TITLES)
    roster = {
        number: RosterEntry(
            name=", ".join(filter(None, cells[:3])),
            id=id,
            platform="canvas",
            identifiers=tuple(filter(None, cells[3:])),
        )
        for number, (_, (id, *cells)) in zip(sheet.get_data_rows(), records, strict=True)
        if id
    }
    return Gradebook(sheet, roster, partial(_select_columns, sheet))


def _select_columns(sheet: Sheet, results: Results, title: str | None) -> list[GradeColumn]:
    rows = list(sheet.get_data_rows().values())
    maxima = next((row for row in rows if "points possible" in map(normalize_text, row)), None)
    reserved = set(map(sheet.find_column, ("ID", "Section", *_NAME_TITLES, *_IDENTIFIER_TITLES)))
    titles = {
        index: re.sub(r" \(\d+\)\s*$", "", cell)
        for index, cell in enumerate(sheet.header)
        if index not in reserved and not (maxima and "read only" in maxima[index])
    }
    columns, excusals = [], Excusals(results)
    for slug, index in find_assignment_columns(sheet, titles, results, title).items():
        if index is not None:
            max_points = parse_number(maxima[index]) if maxima else None
            columns.append(
                GradeColumn(index, slug, require_max_points(sheet, index, max_points, _REMEDY))
            )
        elif slug in results.lessons and (
            max_points := compute_max_points(
                registry.find_lesson(slug), results.path, excusals.get_class_names(slug)
            )
        ):
            # Canvas creates an assignment for a new title, and reads its points from `maxima`.
            if maxima is None:
                maxima = [""] * len(sheet.header)
                maxima[sheet.find_column(*_NAME_TITLES) or 0] = "Points Possible"
                sheet.rows.insert(sheet.header_index + 1, maxima)
                rows.append(maxima)
            index = len(sheet.header)
            for row in (sheet.header, *rows):
                row.insert(index, "")
            sheet.header[index], maxima[index] = slug, str(max_points)
            columns.append(GradeColumn(index, slug, max_points))
    return columns
