"""Renders the class report, and each student's feedback page and code page."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from toolcourse.grading.output_directory import PAGE_DIRECTORIES, REPORT_FILE
from toolcourse.grading.reporting.console import describe_total
from toolcourse.grading.reporting.grades_table import format_names, group_flags, list_notes
from toolcourse.grading.reporting.summary import summarize_lessons
from toolcourse.grading.results import Results, Submission
from toolcourse.grading.scoring.manual_grades import list_unmarked
from toolcourse.grading.similarity.detection import SimilarityDetector
from toolcourse.grading.submissions.cells import Cell
from toolcourse.grading.submissions.notebook_parsing import (
    Course,
    UnreadableNotebookError,
    read_cells,
)
from toolkit.course import registry
from toolkit.views.markup import render_prose


def render_pages(
    results: Results,
    course: Course,
    notebook_paths: dict[str, Path],
    detector: SimilarityDetector,
    warnings: list[str],
) -> Iterator[tuple[str, bytes]]:
    """Yield each page's path within the output directory, and its content.

    `notebook_paths` maps `Submission.file` to its file on disk. Pages are rendered one at a
    time, so that only one student's code and images are in memory.
    """
    get_cells = lru_cache(maxsize=1)(read_cells)

    def load_cells(submission: Submission) -> list[Cell]:
        with suppress(UnreadableNotebookError):  # The page shows the submission's reason instead.
            if path := notebook_paths.get(submission.file):
                return get_cells(path)
        return []

    def load_images(submission: Submission) -> tuple[str, ...]:
        if not (submission.written and submission.written.image_digests):
            return ()
        return course.extract_written_answer(submission.lesson or "", load_cells(submission)).images

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(prose=render_prose, format_names=format_names)
    groups, flags = results.group_by_student(), group_flags(results)
    environment.globals.update(
        lessons=registry.get_lessons(),
        pages={student.student: student.page for student in results.students},
        get_rubric=cache(course.get_rubric),
        read_source=detector.read_source,
        load_cells=load_cells,
        load_images=load_images,
    )
    report = environment.get_template("class.html").generate(
        results=results,
        summaries=summarize_lessons(results),
        total_description=describe_total(results),
        unmarked_count=len(list_unmarked(results)),
        warnings=warnings,
        list_notes=lambda s: list_notes(s, groups[s.student], flags[s.student]),
    )
    content = bytearray()
    for chunk in report:
        content += chunk.encode(errors="backslashreplace")
    yield REPORT_FILE, bytes(content)
    for student in results.students:
        submissions = [
            s for s in groups[student.student] if s.is_attempted or s.lesson in results.lessons
        ]
        for directory in PAGE_DIRECTORIES:
            page = environment.get_template(f"{directory}.html").render(
                student=student, submissions=submissions, flags=flags[student.student]
            )
            yield f"{directory}/{student.page}", page.encode(errors="backslashreplace")
