"""Blackboard's Grade Center export, with columns titled `<title> [Total Pts: 15 Score] |<id>`."""

import re
from functools import partial

from toolcourse.errors import CommandError
from toolcourse.grading.gradebooks.columns import (
    Gradebook,
    GradeColumn,
    find_assignment_columns,
    require_max_points,
)
from toolcourse.grading.results import Results, RosterEntry
from toolcourse.grading.spreadsheets import Sheet, normalize_text, parse_number

_GRADE_TITLE = re.compile(r"(?P<title>.*?) *\[[^\[\]:]+: *(?P<scale>[^\[\]]*)\] *\|\d+")
_IDENTITY_TITLES = ("Last Name", "First Name", "Username", "Student ID")
_REMEDY = "Give the column points and the primary display Score, and export it again in English."


def is_header(row: list[str], next_row: list[str]) -> bool:
    """Return whether `row` is the header."""
    return {"last name", "first name", "username"} <= set(map(normalize_text, row))


def parse_gradebook(sheet: Sheet) -> Gradebook:
    """Return the gradebook in `sheet`."""
    records = zip(sheet.get_data_rows(), sheet.iter_records(*_IDENTITY_TITLES), strict=True)
    roster = {
        number: RosterEntry(
            name=", ".join(filter(None, (last_name, first_name))),
            id=username,
            platform="blackboard",
            identifiers=tuple(filter(None, (username, student_number))),
        )
        for number, (_, (last_name, first_name, username, student_number)) in records
        if username
    }
    return Gradebook(sheet, roster, partial(_select_columns, sheet))


def _select_columns(sheet: Sheet, results: Results, title: str | None) -> list[GradeColumn]:
    matches = {
        i: m for i, cell in enumerate(sheet.header) if (m := _GRADE_TITLE.fullmatch(cell.strip()))
    }
    titles = {index: match["title"] for index, match in matches.items()}
    columns = []
    for slug, index in find_assignment_columns(sheet, titles, results, title).items():
        if index is not None:
            # Other displays (Percentage, Letter) and calculated columns ("up to 15") do not parse.
            max_points = parse_number(normalize_text(matches[index]["scale"]).removesuffix("score"))
            columns.append(
                GradeColumn(index, slug, require_max_points(sheet, index, max_points, _REMEDY))
            )
        elif results.lessons:
            # Blackboard imports a new column as text with 0 points.
            raise CommandError(
                f"{sheet.path} has no column for {slug}. Create one in Blackboard, or pass "
                f"--column with one of: {', '.join(map(repr, titles.values()))}."
            )
    return columns
