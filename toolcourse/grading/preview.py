"""`toolcourse check`: the marks that the grader would give to saved notebooks."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import indent

from toolcourse.errors import CommandError
from toolcourse.grading import custom_checks
from toolcourse.grading.execution import sandbox
from toolcourse.grading.execution.plan import Settings
from toolcourse.grading.results import Submission
from toolcourse.grading.scoring.auto_grades import assign_auto_grades
from toolcourse.grading.submissions.notebook_parsing import (
    Course,
    UnreadableNotebookError,
    read_cells,
)
from toolcourse.trust import is_trusted_workspace
from toolcourse.versions import describe_excusal
from toolkit.course import registry
from toolkit.course.lesson import Audience
from toolkit.course.record import find_workspace

DEFAULT_SEED = 1  # Differs from the notebooks' seed, so a hardcoded answer also fails here.


def grade_notebooks(
    paths: Sequence[Path],
    checks: Sequence[Path],
    class_checks: Sequence[Path],
    seed: int | None,
    *,
    unconfined: bool,
) -> list[Submission]:
    """Grade the notebooks at `paths` as `grade` does.

    `checks` are files that the user named. `class_checks` were found in a directory that may be
    someone else's, so they are confined like the notebooks. Raise CommandError if there is no
    sandbox and a file is outside the user's trusted workspaces, unless `unconfined`.
    """
    missing_sandbox_reason = sandbox.find_unavailable_reason()
    if missing_sandbox_reason and not unconfined:
        _require_trusted_files([*class_checks, *paths], missing_sandbox_reason)
    confined = not (unconfined or missing_sandbox_reason)
    loaded = custom_checks.load_custom_checks(checks)
    settings = Settings(
        confined,
        checks=tuple(each.source for each in loaded),
        private=tuple(str(path.resolve()) for path in (*checks, *class_checks)),
        untrusted_checks=custom_checks.load_untrusted_checks(
            class_checks, confined=confined, ignored_slugs=[each.slug for each in loaded]
        ),
    )
    course = Course(custom_checks.find_solution_notebooks(loaded))
    submissions, ready = [], []
    for path in paths:
        submission = Submission(student="", file=str(path), lesson=None, status="needs_review")
        submissions.append(submission)
        try:
            submission.lesson = course.identify_lesson(read_cells(path))
            ready.append((submission, path))
        except UnreadableNotebookError as error:
            submission.reason = str(error)
    assign_auto_grades(ready, course, settings, DEFAULT_SEED if seed is None else seed)
    return submissions


def format_marks(submission: Submission, path: Audience) -> Iterator[str]:
    """Yield the terminal lines for one notebook, with its total on the learning path `path`."""
    if submission.reason:
        yield f"{submission.file} cannot be graded. {submission.reason}"
        return
    lesson = registry.find_lesson(submission.lesson or "")
    counted = submission.get_counted_marks(lesson, path)
    points = sum(mark.points for mark in counted.values())
    possible = sum(mark.possible for mark in counted.values())
    yield f"{submission.file} ({lesson.slug}): {points} of {possible} points on the path for {path}"
    for name, mark in submission.exercises.items():
        title, *details = mark.message.splitlines()
        score = f"{mark.points}/{mark.possible}" if name in counted else "not on this path"
        yield indent("\n".join([f"{title} ({score})", *details]), "  ")
    if note := describe_excusal(submission.excused):
        yield f"  {note}."
    if task := submission.written:
        state = "a person will mark it" if task.answer else "no answer found"
        yield f"  Written task, {task.possible} more points: {state}."
    yield from (f"  {cell_error}" for cell_error in submission.accidents)


def _require_trusted_files(files: Sequence[Path], missing_sandbox_reason: str) -> None:
    for file in files:
        if not is_trusted_workspace(find_workspace(file.resolve(strict=True).parent)):
            raise CommandError(
                f"{file} is not in a workspace that you opened with `toolcourse start`, and the "
                f"sandbox is unavailable: {missing_sandbox_reason}. If you trust the file, pass "
                "--unconfined to run it with your permissions."
            )
