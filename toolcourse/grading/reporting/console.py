"""The summary that `toolcourse grade` prints."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from toolcourse.grading.output_directory import MARKING_FILE, REPORT_FILE
from toolcourse.grading.reporting.grades_table import format_names
from toolcourse.grading.results import Results
from toolcourse.grading.scoring.manual_grades import list_unmarked

_MAX_LISTED_FLAGS = 10
_MAX_LISTED_STUDENTS = 20


def describe_total(results: Results) -> str:
    """Return a sentence on which lessons the total contains, or why there is no total."""
    if results.lessons:
        return f"Totals count {', '.join(results.lessons)}, for {results.path}."
    attempts = {(s.student, s.lesson) for s in results.submissions if s.is_attempted}
    counts = Counter(lesson for _, lesson in attempts if lesson)
    listing = ", ".join(f"{slug} ({counts[slug]})" for slug in sorted(counts)) or "none"
    example = max(counts, key=lambda slug: (counts[slug], slug), default="03")[:2]
    return (
        f"Totals are blank until you pass the lessons that count, such as --lessons {example}. "
        f"Lessons attempted (students): {listing}."
    )


def summarize_run(results: Results, warnings: list[str], directory: Path) -> Iterator[str]:
    """Yield lines on what was graded into `directory`, `warnings`, and what remains to be done."""
    graded_count = sum(submission.status == "graded" for submission in results.submissions)
    student_count = len(results.students)
    yield f"Students: {student_count}. Notebooks graded: {graded_count}. Seed: {results.seed}."
    yield describe_total(results)
    yield from _describe_students(results)
    for submission in results.submissions:
        if submission.reason and not submission.is_resolved:
            yield f"Needs review: {submission.file}. {submission.reason}"
    for flag in results.similarity[:_MAX_LISTED_FLAGS]:
        kind = "Matches the published solution" if flag.matches_solution else "Identical answers"
        yield f"{kind} ({flag.item}): {format_names(flag.students)}."
    if len(results.similarity) > _MAX_LISTED_FLAGS:
        yield f"The class report has {len(results.similarity) - _MAX_LISTED_FLAGS} more groups."
    yield from warnings
    if unmarked := list_unmarked(results):
        yield (
            f"Written answers to mark: {len(unmarked)}. Their totals stay blank until you fill in "
            f"{directory / MARKING_FILE} and grade again."
        )
    yield f"The class report is {directory / REPORT_FILE}"


def _describe_students(results: Results) -> Iterator[str]:
    groups = results.group_by_student()
    moodle_names = defaultdict(set)
    for submission in results.submissions:
        if submission.platform == "moodle":
            moodle_names[submission.base_name].add(submission.student)
    lists = {
        "Late, with no deduction applied": [
            n for n, g in groups.items() if any(s.is_late for s in g)
        ],
        "In the gradebook, with no submission": [
            entry.student for entry in results.roster if entry.student not in groups
        ],
        "Joined by name across Moodle assignments": [
            name for name, group in groups.items() if len({s.student_id for s in group}) > 1
        ],
        "Moodle names shared by several participants, kept separate": [
            name for name, students in moodle_names.items() if len(students) > 1
        ],
    }
    for label, names in lists.items():
        if names:
            yield f"{label} ({len(names)}): {format_names(names, _MAX_LISTED_STUDENTS)}."
