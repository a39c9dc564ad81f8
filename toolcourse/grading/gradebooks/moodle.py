"""Moodle's grading worksheet for one assignment, in any language and column order."""

import re
from difflib import SequenceMatcher
from functools import partial

from toolcourse.errors import CommandError
from toolcourse.grading.gradebooks.columns import Gradebook, GradeColumn, require_max_points
from toolcourse.grading.results import Results, RosterEntry
from toolcourse.grading.spreadsheets import Sheet, normalize_text, parse_number

_PARTICIPANT = re.compile(r"\s*([^\W\d][^\d,;\t@]*)(\d+)\s*")  # "Participant 123", translated.
_MIN_COLUMN_COUNT = 4
_MAX_IDENTIFIER_LENGTH = 100
_REMEDY = "Set the assignment's grade type to Point, and download the worksheet again."


def is_header(row: list[str], next_row: list[str]) -> bool:
    """Return whether `row` is the header: it has a title above a participant identifier."""
    titles = [title for title in map(normalize_text, row) if title]
    if len(titles) < _MIN_COLUMN_COUNT or any(map(_PARTICIPANT.fullmatch, titles[:1])):
        return False
    return "identifier" in titles or any(map(_PARTICIPANT.fullmatch, next_row))


def parse_gradebook(sheet: Sheet) -> Gradebook:
    """Return the gradebook in `sheet`."""
    rows = sheet.get_data_rows()
    id_index = sheet.find_column("Identifier")
    if id_index is None:
        id_index = max(
            range(len(sheet.header)),
            key=lambda i: len({row[i] for row in rows.values() if _PARTICIPANT.fullmatch(row[i])}),
        )
    ids = {
        n: match[2] for n, row in rows.items() if (match := _PARTICIPANT.fullmatch(row[id_index]))
    }
    columns = [[rows[n][i].strip() for n in ids] for i in range(len(sheet.header))]
    name_index = sheet.find_column("Full name")
    name_index = min(id_index + 1, len(columns) - 1) if name_index is None else name_index
    # Titles are translated, so any column of distinct values may identify a student.
    identifier_indexes = [
        index
        for index, values in enumerate(columns)
        if index != id_index and len(set(values) - {""}) == len(values) - values.count("")
    ]
    roster = {
        number: RosterEntry(
            name=rows[number][name_index].strip(),
            id=id,
            platform="moodle",
            identifiers=tuple(
                filter(_is_identifier, (rows[number][i].strip() for i in identifier_indexes))
            ),
        )
        for number, id in ids.items()
    }
    return Gradebook(sheet, roster, partial(_select_columns, sheet, columns))


def _is_identifier(value: str) -> bool:
    """Return whether `value` can be a participant ID: non-empty, short and not a grade."""
    is_grade = re.fullmatch(r"\d{1,3}([.,]\d*)?", value)
    return 0 < len(value) <= _MAX_IDENTIFIER_LENGTH and not is_grade


def _select_columns(
    sheet: Sheet, columns: list[list[str]], results: Results, title: str | None
) -> list[GradeColumn]:
    maxima = {}
    for index, values in enumerate(columns):
        numbers = set(map(parse_number, values))
        if len(numbers) == 1 and (number := numbers.pop()):
            maxima[index] = number
    grade_index, max_index = sheet.find_column(title or "Grade"), sheet.find_column("Maximum Grade")
    if title and grade_index is None:
        raise CommandError(f"{sheet.path} has no column {title!r}; it has {sheet.header}.")
    if grade_index is None or max_index is None:
        pairs = _find_column_pairs(sheet, columns, list(maxima), grade_index)
        if len(pairs) == 1:
            grade_index, max_index = pairs[0]
    if grade_index is None:
        raise CommandError(
            f"Cannot identify the grade and maximum grade columns of {sheet.path}. Keep Moodle's "
            f"column order, or pass the grade column's title to --column. {_REMEDY}"
        )
    max_points = None if max_index is None else maxima.get(max_index)
    return [
        GradeColumn(grade_index, None, require_max_points(sheet, grade_index, max_points, _REMEDY))
    ]


def _find_column_pairs(
    sheet: Sheet, columns: list[list[str]], max_indexes: list[int], grade_index: int | None
) -> list[tuple[int, int]]:
    """Return the plausible (grade, maximum) column indexes of a translated worksheet."""
    numeric_indexes = [
        index
        for index, values in enumerate(columns)
        if sheet.header[index].strip() and all(not v or parse_number(v) is not None for v in values)
    ]
    candidates = numeric_indexes if grade_index is None else [grade_index]
    pairs = [
        (grade, maximum) for grade in candidates for maximum in max_indexes if grade != maximum
    ]
    related = [(g, m) for g, m in pairs if _extends_title(sheet.header[g], sheet.header[m])]
    # Moodle writes the maximum directly after the grade, with decimals.
    return related or [(g, m) for g, m in pairs if m == g + 1 and re.search("[.,]", columns[m][0])]


def _extends_title(title: str, longer_title: str) -> bool:
    """Return whether `longer_title` qualifies `title`, as "Note maximale" does "Note"."""
    title, longer_title = normalize_text(title), normalize_text(longer_title)
    shared_length = SequenceMatcher(None, title, longer_title).find_longest_match().size
    return len(longer_title) > len(title) and shared_length >= 0.7 * len(title)
