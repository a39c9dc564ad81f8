"""After Run All, running any cell of a lesson again gives its stated result or one instruction."""

import difflib
import re
import shutil

import pytest
from nbformat.v4 import new_code_cell

from toolcourse import kernel, notebooks
from toolcourse.authoring import normalization

pytestmark = pytest.mark.slow

LESSON_DIRECTORY = notebooks.get_course_root() / "notebooks"
# Marks a cell whose lesson text says that a second run gives a different result.
RERUN_DIFFERS_TAG = "rerun-differs"
# One line that says what to run, such as "The server has stopped. Run the cell above again."
INSTRUCTION = re.compile(r".*\b[Rr]un\b.*\b(again|first)\b.*")

# Each rerun starts from the bindings that Run All left. Reruns go from the last cell to the first,
# so that an early cell's reset of shared state cannot affect a later cell's result.
SAVE_BINDINGS = "_bindings = {k: v for k, v in globals().items() if not k.startswith('_')}"
RESTORE_BINDINGS = "globals().update(_bindings)"


def format_outputs(cell):
    parts = []
    for output in normalization.normalize_outputs(cell.outputs):
        if output.output_type == "error":
            parts.append(f"{output.ename}: {output.evalue}")
        elif output.output_type == "stream":
            parts.append(output.text.rstrip("\n"))
        else:
            parts.append(output.data.get("text/plain", ""))
            if "image/png" in output.data:
                parts.append(f"<PNG {hash(output.data['image/png'])}>")
    return "\n".join(parts)


def describe_difference(first_run, rerun):
    """Return a diff of the two runs' outputs, or "" if the rerun is acceptable."""
    expected, actual = format_outputs(first_run), format_outputs(rerun)
    if actual == expected:
        return ""
    raised = any(output.output_type == "error" for output in rerun.outputs)
    may_differ = RERUN_DIFFERS_TAG in first_run.metadata.get("tags", [])
    if not raised and (may_differ or INSTRUCTION.fullmatch(actual)):
        return ""
    diff = difflib.unified_diff(expected.splitlines(), actual.splitlines(), n=0, lineterm="")
    return "\n".join([first_run.source, *list(diff)[2:20]])


def find_rerun_differences(notebook, directory):
    sources = notebooks.list_code_cells(notebook)
    notebook.cells = [*sources, new_code_cell(SAVE_BINDINGS)]
    for cell in reversed(sources):
        rerun = new_code_cell(cell.source, metadata={"tags": ["raises-exception"]})
        notebook.cells += [new_code_cell(RESTORE_BINDINGS), rerun]
    cells = kernel.execute_notebook(notebook, directory).cells
    pairs = zip(cells[: len(sources)], cells[: len(sources) + 1 : -2], strict=True)
    return {
        number: difference
        for number, pair in enumerate(pairs, start=1)
        if (difference := describe_difference(*pair))
    }


@pytest.mark.parametrize(
    "path", notebooks.list_lesson_files(LESSON_DIRECTORY), ids=lambda p: p.stem
)
def test_each_cell_repeats_its_result_after_run_all(path, tmp_path):
    directory = shutil.copytree(LESSON_DIRECTORY, tmp_path / "notebooks")
    differences = find_rerun_differences(notebooks.read_notebook(path), directory)
    if differences:
        report = (f"--- code cell {number}\n{text}" for number, text in differences.items())
        pytest.fail("\n".join(report), pytrace=False)


def test_rebound_name_and_shared_state_are_detected(tmp_path):
    notebook = notebooks.read_notebook(LESSON_DIRECTORY / "00_start_here.ipynb")
    sources = [
        "name, items, steps = 'first', [], []",
        "name",
        "items.append(1); len(items)",
        "print('Run the first cell again.' if steps else 'ok'); steps.append(1)",
        "name = 'second'",
    ]
    notebook.cells = list(map(new_code_cell, sources))
    assert list(find_rerun_differences(notebook, tmp_path)) == [2, 3]
