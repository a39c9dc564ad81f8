"""overrides.csv: paths and points that the instructor sets. The grader never modifies it."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from toolcourse import files
from toolcourse.errors import CommandError
from toolcourse.grading import spreadsheets
from toolcourse.grading.output_directory import OVERRIDES_FILE, read_input_sheets
from toolcourse.grading.results import Baseline, Points, Results, Submission
from toolcourse.grading.scoring.excusals import Excusals, compute_max_points
from toolcourse.grading.scoring.manual_grades import get_key
from toolcourse.grading.spreadsheets import normalize_identifier
from toolkit.course import registry
from toolkit.course.lesson import Audience

COLUMNS = ["Student", "Item", "Value", "Comment"]
_PATHS: frozendict[str, Audience] = frozendict(planner="planners", programmer="programmers")


@dataclass
class Override:
    """One row that sets points. `item` is an exercise name, or equals `lesson`."""

    student: str
    lesson: str
    item: str
    points: Points
    comment: str
    location: str
    row_digest: str
    is_stale: bool = False


@dataclass
class Overrides:
    """The paths by student, and the point overrides by student and item."""

    paths: dict[str, Audience] = field(default_factory=dict)
    points: dict[tuple[str, str], Override] = field(default_factory=dict)


def create_sheet(directory: Path) -> None:
    """Write an empty overrides.csv into `directory`, unless it exists."""
    if not (directory / OVERRIDES_FILE).exists():
        files.write_atomically(directory / OVERRIDES_FILE, spreadsheets.serialize_csv([COLUMNS]))


def read_overrides(directory: Path, results: Results) -> Overrides:
    """Read overrides.csv and overrides.xlsx in `directory`, whichever exist.

    Raise CommandError for an invalid or conflicting row: skipping it would give an incorrect grade.
    """
    sheets = read_input_sheets(directory / OVERRIDES_FILE, COLUMNS[:3])
    records = [record for sheet in sheets for record in sheet.iter_records(*COLUMNS)]
    student_index = _index_students(results)
    lessons, exercises = registry.get_lessons(), registry.get_exercises()
    items = {name.lower(): name for name in (*lessons, *exercises)}
    overrides, excusals = Overrides(), Excusals(results)
    # Paths come first because a lesson's maximum depends on them.
    records.sort(key=lambda record: record[1][1].lower() != "path")
    for location, (name, item, value, comment) in records:
        student = _resolve_student(name, student_index, location)
        if item.lower() == "path":
            if (path := _PATHS.get(value.lower().removesuffix("s"))) is None:
                raise CommandError(
                    f"{location}: path must be planners or programmers, got {value!r}."
                )
            if overrides.paths.setdefault(student, path) != path:
                raise CommandError(f"{location} gives {student} a second path.")
            continue
        if item.lower() not in items:
            raise CommandError(
                f"{location}: {item!r} is not an exercise, a lesson or `path`. "
                "Enter the mark of a written task in marking.csv."
            )
        item = items[item.lower()]
        if item in lessons:
            path = overrides.paths.get(student, results.path)
            excused_names = excusals.get_names(student, item)
            lesson, max_points = item, compute_max_points(lessons[item], path, excused_names)
        else:
            lesson, max_points = exercises[item].lesson, exercises[item].points
        points = spreadsheets.parse_points(value, max_points, location)
        row = normalize_identifier(name), item, points, comment
        digest = hashlib.sha256(repr(row).encode()).hexdigest()[:16]
        override = Override(student, lesson, item, points, comment, location, digest)
        first = overrides.points.setdefault((student, item), override)
        if first.points != points:
            raise CommandError(
                f"{location} sets {item} for {student} to {points}, "
                f"but {first.location} sets it to {first.points}."
            )
    return overrides


def _index_students(results: Results) -> defaultdict[str, set[str]]:
    """Map every normalized name, former name and ID to the students who have it."""
    index = defaultdict(set)
    for submission in results.submissions:
        for name in (submission.student, submission.student_id, *submission.former_names):
            index[normalize_identifier(name)].add(submission.student)
    for entry in results.roster:
        for name in (entry.student, entry.name, entry.id, *entry.identifiers):
            index[normalize_identifier(name)].add(entry.student)
    index.pop("", None)
    return index


def _resolve_student(name: str, index: defaultdict[str, set[str]], location: str) -> str:
    matches = index[normalize_identifier(name)]
    if name in matches:
        return name
    if len(matches) > 1:
        raise CommandError(f"{location}: {name!r} matches {sorted(matches)}; use one of these.")
    if not matches:
        raise CommandError(
            f"{location}: {name!r} is not the name or ID of a student in grades.csv. "
            "For a student who submitted nothing, pass --gradebook."
        )
    return next(iter(matches))


def check_overrides(overrides: Overrides, results: Results, previous: Results) -> list[str]:
    """Record the work that each override was written for, and return warnings.

    An override becomes stale if that work has since changed and may now earn more points.
    Raise CommandError if an exercise is overridden for a student with no notebook of its lesson.
    """
    current, old = results.group_by_student(), previous.group_by_student()
    old_students = {student.student for student in previous.students}
    warnings = []
    for override in overrides.points.values():
        submissions = current[override.student]
        path = overrides.paths.get(override.student, results.path)
        now = _summarize_work(override, submissions, path)
        # A new row refers to the previous results, which the instructor had in front of them.
        names = old_students & {override.student, *(n for s in submissions for n in s.former_names)}
        old_work = _summarize_work(override, [s for n in sorted(names) for s in old[n]], path)
        baseline = previous.override_baselines.get(override.row_digest, old_work if names else now)
        results.override_baselines[override.row_digest] = baseline

        subject = f"{override.location} ({override.student}, {override.item})"
        lesson_files = [s for s in submissions if s.lesson == override.lesson]
        if now.checked_points is None:
            if override.item == override.lesson:
                continue
            if not lesson_files:
                raise CommandError(
                    f"{subject}: this student has no graded notebook with that exercise. "
                    f"Override the whole lesson, {override.lesson}, instead."
                )
            warnings.append(f"Override not applied until the notebook is graded: {subject}.")
            continue
        min_points = max_points = now.checked_points
        if override.item == override.lesson and (written := lesson_files[0].written):
            min_points += written.points or 0
            max_points += written.possible if written.points is None else written.points
        has_changed = (
            baseline.checked_points is None
            or now.checked_points > baseline.checked_points
            or now.written_key != baseline.written_key
        )
        if has_changed and override.points < max_points:
            override.is_stale = True
            warnings.append(
                f"Stale override: {subject} sets {override.points}, but the work has changed and "
                f"now earns {'at least ' * (min_points < max_points)}{min_points}. The score stays "
                "blank until you delete the row, or edit its Value or Comment to confirm it."
            )
        elif override.points < min_points:
            warnings.append(f"Override lowers {min_points} to {override.points}: {subject}.")
    return warnings


def _summarize_work(override: Override, submissions: list[Submission], path: Audience) -> Baseline:
    is_lesson = override.item == override.lesson
    names = [e.name for e in registry.find_lesson(override.lesson).list_exercises_on_path(path)]
    for submission in submissions:
        if submission.lesson == override.lesson and submission.status == "graded":
            marks = map(submission.exercises.get, names if is_lesson else [override.item])
            points = sum(mark.possible for mark in marks if mark and mark.passed)
            return Baseline(points, get_key(submission) if is_lesson else "")
    return Baseline()
