"""Run the submissions that can be graded, and record their marks."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from toolcourse.grading.execution import pool, preloading
from toolcourse.grading.execution.lesson_metadata import describe_lesson
from toolcourse.grading.execution.plan import Job, Settings
from toolcourse.grading.execution.runner import JobResult
from toolcourse.grading.results import Mark, Points, Submission, WrittenMark
from toolcourse.grading.submissions.notebook_parsing import Course, read_cells
from toolcourse.versions import find_excused_exercises
from toolkit.course import Verdict, registry
from toolkit.course.evaluation import CheckResult


def assign_auto_grades(
    ready: list[tuple[Submission, Path]],
    course: Course,
    settings: Settings,
    seed: int,
    *,
    cluster: str | None = None,
    cores: int | None = None,
) -> None:
    """Grade each notebook in `ready`, and set its submission to `graded` or `needs_review`."""

    def generate_jobs() -> Iterator[Job]:
        for submission, path in ready:
            lesson, cells = registry.find_lesson(submission.lesson or ""), read_cells(path)
            if task := lesson.written:
                answer = course.get_written_text(lesson.slug, cells)
                submission.written = WrittenMark(
                    name=task.name,
                    answer=answer,
                    points=None if answer else 0,
                    possible=task.points,
                )
            code = [
                (n, c.text) for n, c in enumerate(cells, start=1) if c.is_code and c.text.strip()
            ]
            submission.excused = find_excused_exercises(path, lesson.slug)
            names = [name for name in lesson.exercises if name not in submission.excused]
            yield Job(code, names, course.get_setup_code(lesson.slug), seed)

    slugs = {submission.lesson or "" for submission, _ in ready}
    notebook_imports = preloading.find_imports(
        cell for slug in slugs for cell in course.get_solution_code(slug)
    )
    check_imports = preloading.find_check_imports(map(registry.find_lesson, slugs))
    settings = replace(
        settings,
        lessons=tuple(map(describe_lesson, registry.get_lessons().values())),
        worker_imports=tuple(sorted(notebook_imports)),
        checker_imports=tuple(sorted(check_imports)),
    )
    results = pool.grade_jobs(generate_jobs(), settings, cluster=cluster, cores=cores)
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    with bar, closing(results):
        for index, result in bar.track(results, total=len(ready), description="Grading"):
            _record_result(ready[index][0], result)


def _record_result(submission: Submission, result: JobResult) -> None:
    submission.reason = result.reason or None
    submission.status = "needs_review" if result.reason else "graded"
    submission.accidents = result.cell_errors
    exercises = registry.find_lesson(submission.lesson or "").exercises
    submission.exercises = {
        name: _build_mark(each, exercises[name].points) for name, each in result.results.items()
    }


@lru_cache(maxsize=1024, typed=True)  # Most results recur across a class.
def _build_mark(result: CheckResult, max_points: Points) -> Mark:
    verdict = Verdict(**vars(result))
    return Mark(
        passed=verdict.passed,
        points=max_points if verdict.passed else 0,
        possible=max_points,
        message=verdict.message,
        state=verdict.state,
        idea=verdict.feedback,
    )
