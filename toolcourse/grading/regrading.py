"""Relates a run's submissions to the previous results in the same output directory."""

from pathlib import Path

from toolcourse.errors import CommandError
from toolcourse.grading.results import Results, Submission


def link_former_names(submissions: list[Submission], previous: Results) -> None:
    """Record the names that each submission's student had before, so that overrides still apply."""
    by_file = {old.file: old for old in previous.submissions}
    by_student = {(old.student, old.student_id): old for old in previous.submissions}
    for submission in submissions:
        old = by_file.get(submission.file)
        if old := old or by_student.get((submission.student, submission.student_id)):
            names = {old.student, old.student_id, *old.former_names}
            submission.former_names = tuple(
                sorted(names - {submission.student, submission.student_id, ""})
            )


def check_removed_work(
    submissions: list[Submission], previous: Results, directory: Path
) -> list[str]:
    """Return a warning for each previously graded notebook that is no longer in the input.

    Raise CommandError if half or more are missing, which indicates another class or week.
    """
    present = {
        (name, s.lesson)
        for s in submissions
        for name in (s.student_id or s.student, *s.former_names)
    }
    graded = [old for old in previous.submissions if old.status == "graded"]
    removed = [
        f"{old.student} ({old.lesson})"
        for old in graded
        if not {(old.student_id or old.student, lesson) for lesson in (old.lesson, None)} & present
    ]
    if removed and 2 * len(removed) >= len(graded):
        raise CommandError(
            f"The input lacks {len(removed)} of the {len(graded)} notebooks graded in {directory}, "
            f"such as {removed[0]}, whose marks would be lost. To add late work, grade it together "
            "with the rest. For another class or week, pass another --out."
        )
    return [f"Removed from the input, and so from the results: {each}." for each in removed]
