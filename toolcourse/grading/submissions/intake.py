"""Classifies every input file as ready to grade, in need of review, or ignored."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from toolcourse.errors import CommandError
from toolcourse.grading.results import IgnoredFile, Submission
from toolcourse.grading.submissions.archives import REPLACEMENT_CHARACTER, InputFile
from toolcourse.grading.submissions.identification import Owner, identify_owners, is_receipt
from toolcourse.grading.submissions.notebook_parsing import (
    Course,
    UnreadableNotebookError,
    read_cells,
)
from toolkit.core import truncate_text

_AMBIGUOUS_OWNER = (
    "Its name fits both one Canvas user with several files and several students of one section. "
    "Keep one file, or rename the files to <student>/<name>.ipynb."
)


@dataclass
class Intake:
    """The classified files. `ready` pairs each submission that can run with its notebook."""

    submissions: list[Submission] = field(default_factory=list)
    ready: list[tuple[Submission, Path]] = field(default_factory=list)
    ignored: list[IgnoredFile] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class _Candidate:
    file: InputFile
    owner: Owner
    lesson: str | None = None
    reason: str = ""
    is_unreadable: bool = False
    is_starter: bool = False
    digest: int = 0  # The cells are not kept in memory.


def classify_files(input_files: list[InputFile], course: Course, default_name: str) -> Intake:
    """Classify `input_files`; `default_name` is the student of a path that contains no name.

    Raise CommandError if a student's name cannot be decoded.
    """
    intake = Intake()
    for file in input_files:
        if file.is_system_file:
            intake.ignored.append(IgnoredFile(file=file.name, reason="It is a generated file."))
    files = [file for file in input_files if not file.is_system_file]
    owned = list(zip(files, identify_owners([f.parts for f in files], default_name), strict=True))
    owners_with_files = {owner for file, owner in owned if not is_receipt(file.name)}
    groups = defaultdict(list)
    for file, owner in owned:
        if REPLACEMENT_CHARACTER in owner.student:
            raise CommandError(
                f"The encoding of the student's name in {file.name} is unknown. Extract the zip "
                "on the computer that created it, or rename the file, and grade the directory."
            )
        if is_receipt(file.name) and owner in owners_with_files:
            intake.ignored.append(IgnoredFile(file=file.name, reason="It is a Blackboard receipt."))
        else:
            candidate = _inspect_file(file, owner, course)
            groups[owner.student, candidate.lesson or ""].append(candidate)

    for (_, lesson), candidates in sorted(groups.items()):
        if lesson:
            candidates = _select_versions(candidates, intake.ignored)
        for candidate in candidates:
            submission = Submission(
                student=candidate.owner.student,
                student_id=candidate.owner.id,
                platform=candidate.owner.platform,
                file=candidate.file.name,
                lesson=candidate.lesson,
                status="needs_review",
                reason=candidate.reason or _describe_conflict(candidate, candidates),
                is_late=candidate.owner.is_late,
                is_unreadable=candidate.is_unreadable,
            )
            intake.submissions.append(submission)
            if candidate.file.path and not submission.reason:
                intake.ready.append((submission, candidate.file.path))
    return intake


def _inspect_file(file: InputFile, owner: Owner, course: Course) -> _Candidate:
    if is_receipt(file.name):
        return _Candidate(file, owner, reason="It is the receipt of an attempt that has no file.")
    may_hold_answers = file.name.lower().endswith((".ipynb", ".zip"))
    if file.path is None:
        file_type = PurePath(file.name).suffix.lstrip(".").upper() or "special"
        reason = file.error or f"This {file_type} file is not a notebook."
        return _Candidate(file, owner, reason=reason, is_unreadable=may_hold_answers)
    try:
        cells = read_cells(file.path)
        lesson = course.identify_lesson(cells)
    except UnreadableNotebookError as error:
        is_unreadable = may_hold_answers and error.may_hold_answers
        return _Candidate(file, owner, error.lesson, str(error), is_unreadable)
    is_starter = course.is_starter(lesson, cells)
    return _Candidate(file, owner, lesson, is_starter=is_starter, digest=hash(tuple(cells)))


def _select_versions(candidates: list[_Candidate], ignored: list[IgnoredFile]) -> list[_Candidate]:
    """Drop the files of one student and lesson that are provably superseded, into `ignored`."""
    if any(candidate.owner.is_ambiguous for candidate in candidates):
        return candidates

    def has_later_attempt(candidate: _Candidate) -> bool:
        return any(
            other.owner.download == candidate.owner.download
            and other.owner.attempt_time > candidate.owner.attempt_time
            for other in candidates
        )

    def is_duplicate(candidate: _Candidate) -> bool:
        copies = [other for other in candidates if other.digest == candidate.digest]
        return not candidate.reason and candidate is not min(copies, key=lambda c: c.owner.is_late)

    rules: dict[str, Callable[[_Candidate], bool]] = {
        "It is the lesson, and its exercises were also submitted.": lambda c: bool(c.reason),
        "A later attempt replaces it.": has_later_attempt,
        "It is in the course's solutions/.": lambda c: c.file.parts[-2:-1] == ("solutions",),
        "`toolcourse reset` replaced it.": lambda c: bool(re.search(r"\.old-\d+\.", c.file.name)),
        "It is unmodified, and another version has answers.": lambda c: c.is_starter,
        "It is a copy of another file.": is_duplicate,
    }
    for reason, is_superseded in rules.items():
        superseded = list(filter(is_superseded, candidates))
        if len(superseded) < len(candidates):
            ignored += [IgnoredFile(file=each.file.name, reason=reason) for each in superseded]
            candidates = [each for each in candidates if each not in superseded]
    return candidates


def _describe_conflict(candidate: _Candidate, candidates: list[_Candidate]) -> str:
    if candidate.owner.is_ambiguous:
        return _AMBIGUOUS_OWNER
    if len(candidates) == 1:
        return ""
    others = ", ".join(other.file.name for other in candidates[:4] if other is not candidate)
    return truncate_text(
        f"The file names do not show whether this or {others} is the final version."
    )
