"""Fills marks into the instructor's gradebook export, and changes nothing else in it."""

import re
from pathlib import Path

from toolcourse.grading.gradebooks import blackboard, canvas, moodle
from toolcourse.grading.gradebooks.columns import Gradebook
from toolcourse.grading.results import Results, round_points
from toolcourse.grading.spreadsheets import parse_number, read_sheet

_PLATFORMS = (canvas, blackboard, moodle)  # Moodle's header test is the least specific.
_EXPECTED_HEADER = (
    "Canvas's columns Student and ID, Blackboard's Last Name, First Name and Username, or "
    "Moodle's participant identifiers. Pass the platform's export or grading worksheet"
)
_UNGRADED_CELL = re.compile(r"|-|Needs Grading|In Progress")


def read_gradebook(path: Path) -> Gradebook:
    """Read a Canvas, Blackboard or Moodle export. Raise CommandError for any other file."""
    sheet = read_sheet(
        path,
        lambda row, next_row: any(each.is_header(row, next_row) for each in _PLATFORMS),
        _EXPECTED_HEADER,
    )
    platform = next((p for p in _PLATFORMS if p.is_header(sheet.header, [])), moodle)
    gradebook: Gradebook = platform.parse_gradebook(sheet)
    return gradebook


def fill_gradebook(gradebook: Gradebook, results: Results, title: str | None) -> list[str]:
    """Write the final scores into the matched rows, and return a line for each notable change.

    `title` names the column for the total. Raise CommandError if a column or its scale is unknown.
    """
    rows = gradebook.sheet.get_data_rows()
    columns = gradebook.select_columns(results, title)
    students = {student.student: student for student in results.students}
    attempted = {(s.student, s.lesson) for s in results.submissions if s.is_attempted}
    # The platforms parse numbers in the locale in which they wrote them.
    uses_comma = any(
        re.fullmatch(r"\s*\d+,\d\d?\s*", cell) for row in rows.values() for cell in row
    )
    messages = []
    for column in columns:
        filled_count = 0
        for number, entry in gradebook.roster.items():
            student, cell = students[entry.student], rows[number][column.index].strip()
            score = student.lessons[column.lesson] if column.lesson else student.total
            is_ungraded = _UNGRADED_CELL.fullmatch(cell)
            # Without --lessons, a lesson may belong to an earlier week or to a later one.
            if not results.lessons and not (
                is_ungraded and (entry.student, column.lesson) in attempted
            ):
                continue
            if score.points is None or not score.possible:
                if score.state == "pending" and parse_number(cell) is not None:
                    messages.append(f"Kept {cell} for {entry.student}, whose new mark is pending.")
                continue
            points = round_points(score.points * column.max_points / score.possible)
            if not is_ungraded and parse_number(cell) is None:
                messages.append(f"Kept {cell!r} for {entry.student} instead of {points}.")
                continue
            filled_count += 1
            if parse_number(cell) != points:
                rows[number][column.index] = str(points).replace(".", "," if uses_comma else ".")
                if not is_ungraded:
                    messages.append(f"Replaced {cell} with {points} for {entry.student}.")
        messages.append(
            f"Marks in the column {gradebook.sheet.header[column.index]!r}, out of "
            f"{column.max_points:g}: {filled_count} of {len(gradebook.roster)} students."
        )
    return messages
