"""Time every check on its solution, including rendering the verdict and writing the record.

The first call runs in a new process, which has imported what a kernel imports and run the cells
above the check, but no other check. Its time includes the modules that the check imports.
"""

import contextlib
import multiprocessing
import tempfile
from functools import partial
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

from benchmarks.timing import Stopwatch, measure_times, print_table


def time_check(name: str, cells: list[str]) -> tuple[float, float, float]:
    """Return the first call's wall and CPU seconds, and a later call's CPU seconds."""
    shell = InteractiveShell.instance()
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        for part in ("notebooks", "exercises"):  # A workspace has a learning record.
            Path(part).mkdir()
        with capture_output():
            for cell in cells:
                shell.run_cell(cell).raise_error()
        check = partial(shell.ex, f"check({name!r})")
        with capture_output() as captured:
            stopwatch = Stopwatch()
            check()
            first = stopwatch.read()
            warm = measure_times({name: check}, rounds=3, batch=0)[name]
    cards = [output.data["text/plain"] for output in captured.outputs]
    assert cards and all(f"{name}: passed" in card for card in cards), cards
    return (*first, warm)


def main() -> None:
    # Imported here, since the timed processes import this module and must not have the toolkit.
    from toolcourse import notebooks, solution_blocks

    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["ipykernel.kernelapp"])
    rows = {}
    with processes.Pool(1, maxtasksperchild=1) as pool:
        for path in notebooks.list_lesson_files(notebooks.get_course_root() / "solutions"):
            preceding_cells: list[str] = []
            for cell in notebooks.read_notebook(path).cells:
                if cell.cell_type != "code":
                    continue
                if name := solution_blocks.parse_checked_name(cell.source):
                    rows[f"{path.stem[:2]} {name}"] = pool.apply(
                        time_check, (name, preceding_cells)
                    )
                else:
                    preceding_cells.append(cell.source)
    print_table("Each check", ("first, wall", "first, CPU", "warm, CPU"), rows, "ms")
