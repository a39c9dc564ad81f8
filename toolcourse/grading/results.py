"""The data model of a grading run, stored as `results.json`.

The records are slotted dataclasses because a large class holds tens of thousands of them.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, fields
from itertools import batched
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from toolcourse.errors import CommandError
from toolkit.course.lesson import Audience, Lesson

FORMAT = 1
type Points = int | float
type ScoreState = Literal["final", "pending", "missing", "not_on_path"]


@dataclass(slots=True, kw_only=True, frozen=True)
class Mark:
    """One exercise's result. `passed` is the check's verdict; `points` includes any override.

    Submissions with equal results share one instance.
    """

    passed: bool
    points: Points
    possible: Points
    message: str
    state: str = ""
    idea: str = ""
    overridden: bool = False
    comment: str = ""


@dataclass(slots=True, kw_only=True)
class WrittenMark:
    """The written task's result. `points` is None until the instructor marks it."""

    name: str
    answer: str
    points: Points | None
    possible: Points
    comment: str = ""
    key: str = ""  # The answer's row in marking.csv. Version 0.1 did not store it.
    image_digests: tuple[str, ...] = ()
    is_marked: bool = False  # Whether `points` comes from the marking sheet.


@dataclass(slots=True, kw_only=True)
class Submission:
    """One submitted file."""

    student: str
    file: str
    lesson: str | None
    status: Literal["graded", "needs_review"]
    exercises: dict[str, Mark] = field(default_factory=dict)
    reason: str | None = None
    written: WrittenMark | None = None
    accidents: list[str] = field(default_factory=list)
    excused: tuple[str, ...] = ()  # Exercises that were added after this notebook's version.
    student_id: str = ""
    platform: str = ""
    is_late: bool = False
    is_unreadable: bool = False  # A notebook or zip whose content, and so lesson, is unknown.
    is_resolved: bool = False  # It needed review, and the instructor has since given the marks.
    former_names: tuple[str, ...] = ()  # The student's names in earlier runs.

    @property
    def base_name(self) -> str:
        """The student's name without the ID that is appended to distinguish namesakes."""
        return self.student.removesuffix(f" {self.student_id}")

    @property
    def is_attempted(self) -> bool:
        """False only for a graded notebook in which nothing was answered."""
        states = {mark.state for mark in self.exercises.values()}
        return states != {"not attempted"} or bool(self.written and self.written.answer)

    def get_counted_marks(self, lesson: Lesson, path: Audience) -> dict[str, Mark]:
        """Return the marks of the exercises of `lesson` that are on `path` and not excused."""
        names = [e.name for e in lesson.list_exercises_on_path(path) if e.name not in self.excused]
        return {name: self.exercises[name] for name in names}


@dataclass(slots=True, kw_only=True)
class Score:
    """A sum of points on a student's path. `points` is None unless `state` is "final"."""

    points: Points | None
    possible: Points
    note: str = ""
    state: ScoreState = "final"


@dataclass(slots=True, kw_only=True)
class Student:
    """One student's scores. `page` is the file name of their pages in feedback/ and code/."""

    student: str
    student_id: str
    platform: str
    path: Audience
    lessons: dict[str, Score]
    total: Score
    page: str


@dataclass(slots=True, kw_only=True)
class IgnoredFile:
    """An input file that is not a submission."""

    file: str
    reason: str


@dataclass(slots=True, kw_only=True)
class RosterEntry:
    """One student row of a gradebook. `student` is its name in the results, once matched."""

    name: str
    id: str
    platform: str
    identifiers: tuple[str, ...] = ()  # Student numbers, logins and email addresses.
    student: str = ""


@dataclass(slots=True, kw_only=True)
class SimilarityFlag:
    """Students whose answers to `item` match each other, or the published solution."""

    lesson: str
    item: str
    students: list[str]
    matches_solution: bool
    fingerprint: str


@dataclass(slots=True, frozen=True)
class Baseline:
    """The work that an override was written for: its checked points and written answer's key."""

    checked_points: Points | None = None
    written_key: str = ""


@dataclass(kw_only=True)
class Results:
    """Everything that one run computed, and the settings that the next run reuses."""

    format: int = FORMAT
    seed: int | None = None
    path: Audience = "programmers"
    lessons: list[str] = field(default_factory=list)  # The lessons in the total.
    lessons_named: bool = False  # Whether they come from --lessons.
    checks: list[str] = field(default_factory=list)
    submissions: list[Submission] = field(default_factory=list)
    students: list[Student] = field(default_factory=list)
    set_aside: list[IgnoredFile] = field(default_factory=list)
    roster: list[RosterEntry] = field(default_factory=list)
    similarity: list[SimilarityFlag] = field(default_factory=list)
    override_baselines: dict[str, Baseline] = field(default_factory=dict)
    output_digests: dict[str, str] = field(default_factory=dict)

    def list_attempted_lessons(self) -> list[str]:
        """Return the slugs of the lessons that any student attempted."""
        return sorted({s.lesson for s in self.submissions if s.lesson and s.is_attempted})

    def list_reported_lessons(self) -> list[str]:
        """Return the lessons in the total or, while there is no total, the attempted ones."""
        return self.lessons or self.list_attempted_lessons()

    def group_by_student(self) -> defaultdict[str, list[Submission]]:
        """Return the submissions by student name."""
        groups = defaultdict(list)
        for submission in self.submissions:
            groups[submission.student].append(submission)
        return groups


@dataclass
class _FormatHeader:
    format: int


def load_results(path: Path) -> Results:
    """Read a results file. Raise CommandError if it is invalid or has a newer format."""
    mark_adapter, marks = TypeAdapter(Mark), dict[Mark, Mark]()

    def decode_object(members: dict[str, Any]) -> object:
        """Return a shared `Mark` for the members of one, and any other object unchanged."""
        with suppress(ValidationError):  # It is reported below, unless the format is newer.
            if "passed" in members:
                mark = mark_adapter.validate_python(members)
                return marks.setdefault(mark, mark)
        return members

    try:
        document = json.loads(path.read_text("utf-8"), object_hook=decode_object)
        if (version := TypeAdapter(_FormatHeader).validate_python(document).format) > FORMAT:
            raise CommandError(f"{path} has format {version}, which needs a newer toolcourse.")
        return TypeAdapter(Results).validate_python(document)
    except (ValueError, RecursionError) as error:
        raise CommandError(
            f"{path} is not a valid results file. Move it, or pass another directory to --out."
        ) from error


def serialize_results(results: Results) -> Iterator[bytes]:
    """Yield the content of `results.json` in chunks, so that it is never in memory as a whole."""
    encoder = json.JSONEncoder(ensure_ascii=False, indent=1, default=_get_fields)
    return (
        "".join(tokens).encode()
        for tokens in batched(encoder.iterencode(results), 1000, strict=False)
    )


def _get_fields(record: Any) -> dict[str, object]:
    return {each.name: getattr(record, each.name) for each in fields(record)}


def round_points(points: float) -> Points:
    """Round to two decimals, and return an int if the result is integral."""
    points = round(points, 2)
    return int(points) if points == int(points) else points
