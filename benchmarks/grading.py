"""Benchmark three graders on lesson 03, with start-up and reports, and then larger classes.

CPU time covers every process that a grader starts. `GRADING_CLASS=20` gives a short run.
otter-grader is slow, so it grades only the first ten, and is compared with toolcourse on those ten.
"""

import ast
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random

import psutil

from benchmarks.timing import print_report
from toolcourse import notebooks, solution_blocks
from toolkit.course import registry

SLUG = "03_dispatch"
CLASS_SIZE = int(os.environ.get("GRADING_CLASS", "100"))
OTTER_CLASS_SIZE = min(CLASS_SIZE, 10)
EXERCISES = registry.find_lesson(SLUG).exercises
SOLUTION_PATH = notebooks.get_course_root() / "solutions" / f"{SLUG}.ipynb"
PROGRAM_DIRECTORY = Path(sys.executable).parent
OTTER_TEST = """from otter.test_files import test_case
OK_FORMAT = False
name = {name!r}

@test_case(points={points})
def test(env):
    from toolkit.course import assess
    assert assess({name!r}, env[{name!r}]).passed
"""
OTTER_RUN = """import sys
from pathlib import Path
from otter.api import grade_submission
files = sorted(Path("in").iterdir())
print([grade_submission(str(p), sys.argv[1], quiet=True).total for p in files])
"""


def build_submission(number: int, start: Path) -> tuple[bytes, int]:
    """Return the notebook `start` with about 80% of its answers filled in, and its points."""
    notebook, rng = notebooks.read_notebook(start), Random(number)
    answers = notebooks.find_answer_cells(notebooks.read_notebook(SOLUTION_PATH))
    points = 0
    for cell in notebook.cells:
        name = cell.metadata.get("nbgrader", {}).get("grade_id", "").removesuffix("-answer")
        if name in answers and cell.metadata.nbgrader.solution and rng.random() < 0.8:
            cell.source = solution_blocks.extract_solution(answers[name][0].source)
            points += EXERCISES[name].points
    return notebooks.serialize_notebook(notebook), points


def write_submissions(
    size: int, get_path: Callable[[int], Path], start: Path | None = None
) -> list[int]:
    expected_points = []
    for number in range(size):
        content, points = build_submission(
            number, start or SOLUTION_PATH.parents[1] / "exercises" / SOLUTION_PATH.name
        )
        get_path(number).parent.mkdir(parents=True, exist_ok=True)
        get_path(number).write_bytes(content)
        expected_points.append(points)
    return expected_points


def run_program(directory: Path, program: str, *arguments: str) -> tuple[str, float, float, int]:
    """Return a program's output, CPU seconds, wall seconds and its main process's peak RSS."""
    path = {"PATH": f"{PROGRAM_DIRECTORY}{os.pathsep}{os.environ['PATH']}"}
    start = time.perf_counter()
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as log:
        process = psutil.Popen(
            [PROGRAM_DIRECTORY / program, *arguments],
            cwd=directory,
            env=os.environ | path,
            stdout=output,
            stderr=log,
        )
        peak = 0  # Sampled, since ru_maxrss would start from the size of this process.
        while not (result := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        _, status, usage = result
        wall = time.perf_counter() - start
        output.seek(0)
        log.seek(0)
        if status:
            raise RuntimeError(log.read().decode()[-2000:])
        return output.read().decode(), usage.ru_utime + usage.ru_stime, wall, peak


def measure_toolcourse(directory: Path, size: int = CLASS_SIZE) -> tuple[float, float, int]:
    expected_points = write_submissions(size, lambda n: directory / "in" / f"s{n:04}.ipynb")
    _, *cost = run_program(directory, "toolcourse", "grade", "in", "--out", "out")
    results = json.loads((directory / "out" / "results.json").read_bytes())
    assert [student["total"]["points"] for student in results["students"]] == expected_points
    return tuple(cost)


def measure_nbgrader(directory: Path) -> tuple[float, ...]:
    from nbgrader.api import Gradebook

    (directory / "source" / "hw").mkdir(parents=True)
    (directory / "source" / "hw" / SOLUTION_PATH.name).write_bytes(SOLUTION_PATH.read_bytes())
    run_program(directory, "nbgrader", "generate_assignment", "hw")
    expected_points = write_submissions(
        CLASS_SIZE,
        lambda n: directory / "submitted" / f"s{n:04}" / "hw" / SOLUTION_PATH.name,
        directory / "release" / "hw" / SOLUTION_PATH.name,
    )
    _, *cost = run_program(directory, "nbgrader", "autograde", "hw")
    with Gradebook(f"sqlite:///{directory}/gradebook.db") as gradebook:
        assert [
            gradebook.find_submission("hw", f"s{n:04}").code_score for n in range(CLASS_SIZE)
        ] == expected_points
    return tuple(cost)


def measure_otter(directory: Path) -> tuple[float, ...]:
    expected_points = write_submissions(
        OTTER_CLASS_SIZE, lambda n: directory / "in" / f"s{n:04}.ipynb"
    )
    (directory / "tests").mkdir()
    for name, exercise in EXERCISES.items():
        test = OTTER_TEST.format(name=name, points=exercise.points)
        (directory / "tests" / f"{name}.py").write_text(test, encoding="utf-8")
    run_program(directory, "otter", "generate")
    output, *cost = run_program(directory, "python", "-c", OTTER_RUN, "autograder.zip")
    assert ast.literal_eval(output.splitlines()[-1]) == expected_points
    return tuple(cost)


def measure_in_temporary_directory(
    grader: Callable[[Path], tuple[float, ...]],
) -> tuple[float, ...]:
    with tempfile.TemporaryDirectory() as directory:
        return grader(Path(directory))


def main() -> None:
    measure_in_temporary_directory(
        partial(measure_toolcourse, size=1)
    )  # Compiles the modules; each peer's set-up does the same.
    peers = {
        "nbgrader autograde": (measure_nbgrader, CLASS_SIZE),
        "otter-grader": (measure_otter, OTTER_CLASS_SIZE),
    }
    for peer, (grader, size) in peers.items():
        costs = {
            "toolkit": measure_in_temporary_directory(partial(measure_toolcourse, size=size)),
            peer: measure_in_temporary_directory(grader),
        }
        for index, clock in enumerate(("CPU", "wall")):
            seconds = {name: cost[index] for name, cost in costs.items()}
            print_report(f"Grade {size} submissions to the same marks ({clock} time)", seconds, "s")
    print("\nA larger class (memory is the peak of the process that collects the marks)")
    for size in (2 * CLASS_SIZE, 20 * CLASS_SIZE):
        cpu, wall, memory = measure_in_temporary_directory(partial(measure_toolcourse, size=size))
        print(
            f"  {size:>5} submissions {cpu:8.1f} s CPU {wall:8.1f} s wall {memory / 2**20:6.0f} MB"
        )
