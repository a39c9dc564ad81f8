"""What the platform modules have in common: a parsed export and its grade columns."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from toolcourse.errors import CommandError
from toolcourse.grading.results import Results, RosterEntry
from toolcourse.grading.spreadsheets import Sheet, normalize_text


@dataclass(frozen=True)
class GradeColumn:
    """A column that receives the score of `lesson`, or the total if it is None."""

    index: int
    lesson: str | None
    max_points: float


@dataclass(frozen=True)
class Gradebook:
    """An export, and its students by row number.

    `select_columns` takes the results and the value of --column, and returns the columns to fill.
    """

    sheet: Sheet
    roster: dict[int, RosterEntry]
    select_columns: Callable[[Results, str | None], list[GradeColumn]]


def find_assignment_columns(
    sheet: Sheet, titles: dict[int, str], results: Results, requested_title: str | None
) -> dict[str | None, int | None]:
    """Return the index of the column for the total (key None), or else for each lesson.

    `titles` holds the assignment titles by column index. A lesson with no column maps to None.
    Raise CommandError if several columns match, or none matches `requested_title`.
    """
    patterns: dict[str | None, str] = {
        slug: rf"(?<!\d){'[ _:·.-]+'.join(slug.split('_'))}\b"
        for slug in results.list_reported_lessons()
    }
    if requested_title:
        patterns = {None: f"^{re.escape(normalize_text(requested_title))}$"}
    indexes: dict[str | None, int | None] = {}
    for slug, pattern in patterns.items():
        matches = [
            index
            for index, title in titles.items()
            if any(re.search(pattern, normalize_text(t)) for t in (title, sheet.header[index]))
        ]
        # Two lessons in one column would overwrite each other.
        if (
            len(matches) > 1
            or (requested_title and not matches)
            or set(matches) & {*indexes.values()}
        ):
            choices = ", ".join(repr(sheet.header[index]) for index in matches or titles)
            raise CommandError(
                f"Pass --column with one of these columns of {sheet.path}: {choices}."
            )
        indexes[slug] = next(iter(matches), None)
    return indexes


def require_max_points(sheet: Sheet, index: int, max_points: float | None, remedy: str) -> float:
    """Return `max_points`. Raise CommandError, ending in `remedy`, if it is None or 0."""
    if not max_points:
        raise CommandError(
            f"{sheet.path} gives no maximum in points for the column {sheet.header[index]!r}, "
            f"so marks cannot be scaled to it. {remedy}"
        )
    return max_points
