"""An instructor's exercises: a checks file, and a solution notebook with the same stem."""

from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from toolcourse.errors import CommandError
from toolcourse.grading.execution.launcher import Launcher
from toolcourse.grading.execution.lesson_metadata import build_lesson
from toolcourse.grading.execution.plan import CheckerPlan, Settings
from toolkit.course import registry


@dataclass(frozen=True)
class CustomChecks:
    slug: str
    source: str
    notebook: Path


def load_custom_checks(files: Sequence[Path]) -> list[CustomChecks]:
    """Execute each file in this process, and register its lesson. The user must trust the files.

    Raise ChecksFileError or CommandError if one is invalid.
    """
    loaded = []
    for file in files:
        source = _read_source(file)
        slug = registry.add_checks(source, str(file)).slug
        loaded.append(CustomChecks(slug, source, file.with_suffix(".ipynb")))
    return loaded


def load_untrusted_checks(
    files: Sequence[Path], *, confined: bool, ignored_slugs: Collection[str]
) -> tuple[tuple[str, str], ...]:
    """Execute the files in a checker process, and register only their lessons' metadata here.

    Return the value for `Settings.untrusted_checks`. Raise CommandError if a file is invalid.
    """
    sources = tuple((str(file), _read_source(file)) for file in files)
    if not sources:
        return ()
    with closing(Launcher(Settings(confined, untrusted_checks=sources))) as launcher:
        run = launcher.run(CheckerPlan(seed=0, check_counts={}), None)
    try:
        for kind, *details in run.events:
            if kind == "load_error":
                raise CommandError(details[0])
        lessons = [build_lesson(details[0]) for kind, *details in run.events if kind == "lesson"]
        pairs = list(zip(sources, lessons, strict=True))
    except ValueError, TypeError, LookupError:
        cause = run.violation or "did not define a valid lesson"
        raise CommandError(f"A checks file in {files[0].parent} {cause}.") from None
    pairs = [(source, lesson) for source, lesson in pairs if lesson.slug not in ignored_slugs]
    registry.get_lessons().update((lesson.slug, lesson) for _, lesson in pairs)
    return tuple(source for source, _ in pairs)


def find_solution_notebooks(loaded: list[CustomChecks]) -> dict[str, Path]:
    """Return the solution notebooks that exist, by slug."""
    return {checks.slug: checks.notebook for checks in loaded if checks.notebook.exists()}


def _read_source(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise CommandError(f"{file} is not a Python file saved as UTF-8.") from None
