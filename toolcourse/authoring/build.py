"""`toolcourse build`: run a lesson's notebooks, store outputs and regenerate its exercises."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nbformat import NotebookNode

from toolcourse import files, kernel, notebooks
from toolcourse.authoring import normalization
from toolcourse.errors import CommandError

# The verdict of every check in the committed notebooks, which nbval then verifies.
EXPECTED_VERDICTS = {"solutions": "passed", "exercises": "not attempted"}


def build_lesson(root: Path, slug: str) -> Iterator[Path]:
    """Build lesson `slug` under `root` and yield changed files. Raise CommandError on failure."""
    paths = [root / directory / f"{slug}.ipynb" for directory in notebooks.DIRECTORIES]
    original_contents = {path: _read_optional_file(path) for path in paths}
    for path, notebook in _generate_notebooks(root, slug).items():
        with _prefix_errors(path):
            _copy_outputs(
                kernel.execute_notebook(notebook, path.parent if path.exists() else root), notebook
            )
            _verify_outputs(notebook, path)
            if _read_optional_file(path) != original_contents[path]:
                raise CommandError("it was saved while it was being built, so build it again")
        if (content := notebooks.serialize_notebook(notebook)) != original_contents[path]:
            files.write_atomically(path, content)
            yield path


def verify_lesson(root: Path, slug: str) -> None:
    """Raise CommandError if lesson `slug`'s files differ from a build's. Start no kernel."""
    remedy = f"run `toolcourse build {slug}`"
    for path, notebook in _generate_notebooks(root, slug).items():
        with _prefix_errors(path):
            if not path.exists():
                raise CommandError(f"it is missing; {remedy}")
            stored = notebooks.read_notebook(path)
            if notebooks.clear_outputs(stored) != notebooks.clear_outputs(notebook):
                if path.parent.name == "exercises":
                    raise CommandError(f"it has drifted from solutions/{path.name}; {remedy}")
                raise CommandError(f"its cells or points changed since it was built; {remedy}")
            # nbval skips the comparison for an unexecuted cell, so require one complete run.
            counts = [cell.execution_count for cell in notebooks.list_code_cells(stored)]
            _copy_outputs(stored, notebook)
            if counts != list(range(1, len(counts) + 1)) or stored != notebook:
                raise CommandError(f"its outputs are not those of a build; {remedy}")
            _verify_outputs(stored, path)


def _generate_notebooks(root: Path, slug: str) -> dict[Path, NotebookNode]:
    """Return the expected content of each of the lesson's notebooks, except for outputs."""
    lesson, exercises, solutions = (root / name / f"{slug}.ipynb" for name in notebooks.DIRECTORIES)
    expected = {}
    if lesson.exists():
        expected[lesson] = normalization.normalize_lesson(notebooks.read_notebook(lesson), slug)
    if solutions.exists():
        source = notebooks.read_notebook(solutions)
        with _prefix_errors(solutions):
            expected[solutions] = normalization.normalize_solution(source, slug)
            expected[exercises] = normalization.generate_exercises(expected[solutions])
    if exercises.exists():
        actual = notebooks.read_notebook(exercises)
        with _prefix_errors(exercises):
            if exercises not in expected:
                raise CommandError(f"there is no solutions/{solutions.name} to generate it from")
            built_fingerprint = actual.metadata.get("toolcourse", {}).get("starter")
            expected_fingerprint = notebooks.compute_fingerprint(expected[exercises])
            if notebooks.compute_fingerprint(actual) not in (
                built_fingerprint,
                expected_fingerprint,
            ):
                raise CommandError(
                    "it has manual edits, so it was not overwritten; move it elsewhere, "
                    "make any change to the exercises in solutions/, and build again"
                )
    return expected


def _verify_outputs(notebook: NotebookNode, path: Path) -> None:
    verdict = EXPECTED_VERDICTS.get(path.parent.name)
    for number, cell in enumerate(notebooks.list_code_cells(notebook), start=1):
        output_text = "\n".join(
            output.get("text") or output.get("data", {}).get("text/plain", "")
            for output in cell.outputs
        )
        for directory in (notebooks.get_course_root(), Path(sys.prefix)):
            if len(directory.parts) > 2 and json.dumps(str(directory))[1:-1] in json.dumps(
                cell.outputs
            ):
                raise CommandError(f"code cell {number} shows this machine's path {directory}")
        metadata = cell.metadata.get("nbgrader", {})
        if metadata.get("grade") and f"{metadata['grade_id']}: {verdict}" not in output_text:
            raise CommandError(f"{cell.source} must give {verdict!r}, got:\n{output_text}")


def _copy_outputs(source: NotebookNode, target: NotebookNode) -> None:
    for executed, cell in zip(
        notebooks.list_code_cells(source), notebooks.list_code_cells(target), strict=True
    ):
        cell.outputs, cell.execution_count = (
            normalization.normalize_outputs(executed.outputs),
            executed.execution_count,
        )


def _read_optional_file(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


@contextmanager
def _prefix_errors(path: Path) -> Iterator[None]:
    """Prefix the message of any CommandError with `path`."""
    try:
        yield
    except CommandError as error:
        raise CommandError(f"{path.parent.name}/{path.name}: {error}") from error
