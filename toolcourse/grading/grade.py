"""`toolcourse grade`: the pipeline from a class download to the output directory."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from toolcourse import files, notebooks
from toolcourse.errors import CommandError
from toolcourse.grading import custom_checks, output_directory, regrading
from toolcourse.grading.execution import sandbox
from toolcourse.grading.execution.limits import Limits
from toolcourse.grading.execution.plan import Settings
from toolcourse.grading.gradebooks.export import fill_gradebook, read_gradebook
from toolcourse.grading.gradebooks.roster import match_roster
from toolcourse.grading.output_directory import GRADEBOOK_FILE, GRADES_FILE, RESULTS_FILE
from toolcourse.grading.reporting.grades_table import serialize_grades
from toolcourse.grading.reporting.reports import render_pages
from toolcourse.grading.results import Results, load_results, serialize_results
from toolcourse.grading.scoring import manual_grades, overrides, totals
from toolcourse.grading.scoring.auto_grades import assign_auto_grades
from toolcourse.grading.similarity.detection import SimilarityDetector
from toolcourse.grading.submissions.archives import list_input_files
from toolcourse.grading.submissions.intake import classify_files
from toolcourse.grading.submissions.notebook_parsing import Course
from toolkit.course import registry
from toolkit.course.lesson import Audience

# Too many seeds to enumerate from generated cases, and exact as a JSON number.
_SEED_BITS = 53


@dataclass(frozen=True)
class Options:
    """The command's options. `seed`, `path`, `lessons` and `checks` default to the last run's."""

    seed: int | None = None
    path: Audience | None = None
    lessons: Sequence[str] = ()
    checks: Sequence[Path] = ()
    gradebook: Path | None = None
    column: str | None = None
    cluster: str | None = None
    cores: int | None = None
    confined: bool = True
    limits: Limits = field(default_factory=Limits)


def grade_submissions(source: Path, out: Path, options: Options) -> tuple[Results, list[str]]:
    """Grade the download `source` into the directory `out`. Return the results and warnings.

    Raise CommandError for invalid input, before any file is changed.
    """
    if options.confined and not options.cluster and (cause := sandbox.find_unavailable_reason()):
        raise CommandError(
            f"Students' code cannot be confined here, since {cause}. Grade in a Linux container "
            "or under WSL, or pass --unconfined to run submissions without the sandbox."
        )
    if options.column and not options.gradebook:
        raise CommandError("--column requires --gradebook.")
    gradebook = read_gradebook(options.gradebook) if options.gradebook else None
    with (
        output_directory.lock_directory(out, source, options.gradebook),
        TemporaryDirectory(prefix="toolcourse-") as temporary_directory,
    ):
        previous = load_results(out / RESULTS_FILE) if (out / RESULTS_FILE).exists() else Results()
        checks = [path.resolve() for path in options.checks] or list(map(Path, previous.checks))
        custom = custom_checks.load_custom_checks(checks)
        course = Course(custom_checks.find_solution_notebooks(custom))
        lessons = sorted(
            {notebooks.find_lesson(text, registry.get_lessons()) for text in options.lessons}
        )
        lessons = lessons or (previous.lessons if previous.lessons_named else [])
        seed = next(
            s for s in (options.seed, previous.seed, secrets.randbits(_SEED_BITS)) if s is not None
        )

        input_files = list_input_files(source, Path(temporary_directory), out)
        intake = classify_files(input_files, course, source.resolve().stem)
        if not intake.submissions:
            raise CommandError(f"There are no submissions in {source}.")
        results = Results(
            seed=seed,
            path=options.path or previous.path,
            lessons=lessons,
            lessons_named=bool(lessons),
            checks=list(map(str, checks)),
            submissions=intake.submissions,
            set_aside=intake.ignored,
            roster=list(gradebook.roster.values() if gradebook else map(replace, previous.roster)),
        )
        regrading.link_former_names(results.submissions, previous)
        warnings = regrading.check_removed_work(results.submissions, previous, out)
        warnings += match_roster(results)
        # Fail before the slow step. The sheets are read again after it, in case they were saved.
        output_directory.check_unread_sheets(out, options.gradebook)
        manual_grades.read_marking_sheets(out)
        overrides.read_overrides(out, results)

        private = [source, out, Path(temporary_directory), *checks]
        private += [
            *custom_checks.find_solution_notebooks(custom).values(),
            *filter(None, [options.gradebook]),
        ]
        settings = Settings(
            options.confined,
            options.limits,
            checks=tuple(each.source for each in custom),
            private=tuple(str(path.resolve()) for path in private),
        )
        assign_auto_grades(
            intake.ready, course, settings, seed, cluster=options.cluster, cores=options.cores
        )

        detector = SimilarityDetector(intake.ready, course)
        results.similarity = detector.find_flags()
        manual_grades.assign_keys(intake.ready, previous, course)
        marking_sheets = manual_grades.read_marking_sheets(out)
        warnings += output_directory.check_unread_sheets(out, options.gradebook)
        warnings += manual_grades.apply_marks(marking_sheets, results.submissions)
        warnings += manual_grades.report_removed_marks(results, previous)
        results.lessons = lessons or totals.get_only_lesson(results)
        current_overrides = overrides.read_overrides(out, results)
        warnings += overrides.check_overrides(current_overrides, results, previous)
        results.students = totals.compute_scores(results, current_overrides)

        tables = {GRADES_FILE: serialize_grades(results)}
        if gradebook:
            warnings += fill_gradebook(gradebook, results, options.column)
            tables[GRADEBOOK_FILE] = gradebook.sheet.to_bytes()
        elif (out / GRADEBOOK_FILE).exists():
            warnings.append(
                f"{GRADEBOOK_FILE} is from an earlier run; pass --gradebook to update it."
            )
        warnings += _write_tables(out, tables, results, previous)
        del previous  # Lowers the peak memory of a regrade.
        manual_grades.append_rows(out, marking_sheets, results, course)
        overrides.create_sheet(out)
        paths = {file.name: file.path for file in input_files if file.path}
        for name, content in render_pages(results, course, paths, detector, warnings):
            output_directory.write_file_if_changed(out / name, content)
    return results, warnings


def _write_tables(
    out: Path, tables: dict[str, bytes], results: Results, previous: Results
) -> list[str]:
    """Write results.json and the generated `tables`, and return warnings about edited ones."""
    warnings = []
    results.output_digests = dict(previous.output_digests)
    for name, content in tables.items():
        warnings += output_directory.back_up_edited_sheet(out / name, previous)
        results.output_digests[name] = output_directory.compute_digest(content)
    files.write_atomically(out / RESULTS_FILE, serialize_results(results))
    for name, content in tables.items():
        output_directory.write_file_if_changed(out / name, content)
    output_directory.remove_stale_pages(out, results, previous)
    return warnings
