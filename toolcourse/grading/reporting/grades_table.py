"""grades.csv: one row per student."""

from collections import defaultdict
from collections.abc import Iterator

from toolcourse.grading.results import Results, SimilarityFlag, Student, Submission, round_points
from toolcourse.grading.spreadsheets import escape_cell, serialize_csv
from toolkit.course import registry

_MAX_LISTED_NAMES = 5


def serialize_grades(results: Results) -> bytes:
    """Return the content of grades.csv."""
    return serialize_csv(_build_rows(results))


def group_flags(results: Results) -> defaultdict[str, list[SimilarityFlag]]:
    """Return the similarity flags by student."""
    groups = defaultdict(list)
    for flag in results.similarity:
        for student in flag.students:
            groups[student].append(flag)
    return groups


def format_names(names: list[str], max_count: int = _MAX_LISTED_NAMES) -> str:
    """Join the first `max_count` of `names`, and count the rest."""
    rest = f" and {len(names) - max_count} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + rest


def list_notes(
    student: Student, submissions: list[Submission], flags: list[SimilarityFlag]
) -> list[str]:
    """Return the instructor's notes on `student`: score, lateness, unresolved files and flags."""
    notes = [student.total.note] if submissions or student.total.note else ["not submitted"]
    notes += ["late"] if any(submission.is_late for submission in submissions) else []
    notes += [f"{s.file}: {s.reason}" for s in submissions if s.reason and not s.is_resolved]
    for flag in flags:
        if flag.matches_solution:
            notes.append(f"{flag.item} matches the published solution")
        elif len(flag.students) > _MAX_LISTED_NAMES:
            notes.append(f"{flag.item} is the same as {len(flag.students) - 1} other students'")
        else:
            others = [name for name in flag.students if name != student.student]
            notes.append(f"{flag.item} is the same as that of {format_names(others)}")
    return list(filter(None, notes))


def _build_rows(results: Results) -> Iterator[list[object]]:
    slugs = sorted({slug for student in results.students for slug in student.lessons})
    items = [
        name
        for lesson in map(registry.find_lesson, slugs)
        for name in (*lesson.exercises, *([lesson.written.name] if lesson.written else []))
    ]
    yield ["Student", "ID", "Path", "Total", "Out of", "Percent", *slugs, *items, "Notes"]
    groups, flags = results.group_by_student(), group_flags(results)
    for student in results.students:
        submissions, total = groups[student.student], student.total
        points = {slug: score.points for slug, score in student.lessons.items()}
        for submission in submissions:
            points |= {name: mark.points for name, mark in submission.exercises.items()}
            if submission.written:
                points[submission.written.name] = submission.written.points
        has_percent = total.points is not None and total.possible
        yield [
            escape_cell(student.student),
            escape_cell(student.student_id),
            student.path,
            total.points,
            total.possible if results.lessons else None,
            round_points(100 * (total.points or 0) / total.possible) if has_percent else None,
            *(points.get(name) for name in (*slugs, *items)),
            escape_cell("; ".join(list_notes(student, submissions, flags[student.student]))),
        ]
