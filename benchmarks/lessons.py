"""Each lesson's Run All in a fresh kernel, from kernel readiness to the end of the last cell."""

import ast
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nbformat.v4 import new_code_cell

from benchmarks.timing import print_table
from toolcourse import kernel, notebooks
from toolcourse.workspace import manager

START_STOPWATCH = "from benchmarks.timing import Stopwatch as _Stopwatch\n_watch = _Stopwatch()"


def run_each_lesson(first_source: str, last_source: str) -> Iterator[tuple[str, Any]]:
    """Run each lesson between two added cells. Yield its slug and the last one's printed value."""
    with tempfile.TemporaryDirectory() as directory:  # A copy, because widgets write files.
        manager.prepare_workspace(Path(directory), notebooks.get_course_root())
        for path in notebooks.list_lesson_files(Path(directory, "notebooks")):
            notebook = notebooks.read_notebook(path)
            notebook.cells = [
                new_code_cell(first_source),
                *notebook.cells,
                new_code_cell(last_source),
            ]
            printed = kernel.execute_notebook(notebook, path.parent).cells[-1].outputs[-1].text
            yield path.stem, ast.literal_eval(printed)


def main() -> None:
    seconds = dict(run_each_lesson(START_STOPWATCH, "print(repr(_watch.read()), end='')"))
    print_table("Run All, once the kernel is up", ("wall", "kernel's CPU"), seconds, "s")
