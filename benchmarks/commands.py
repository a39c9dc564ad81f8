"""`start`, `progress` and `build`, each in a fresh process, in wall time."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

from benchmarks.timing import Stopwatch, measure_times, print_report
from scripts.lab_driver import start_server
from toolcourse import notebooks
from toolkit.course import registry
from toolkit.course.record import Record

ROUNDS = 3
RECORD_ENTRY_COUNT = 100_000
COPY_SCRIPT = """import pathlib, sys
from toolcourse import notebooks
from toolcourse.workspace import manager
manager.prepare_workspace(pathlib.Path(sys.argv[1]), notebooks.get_course_root())
"""


def run_python(*arguments: str | Path, cwd: Path | None = None) -> None:
    subprocess.run([sys.executable, *arguments], cwd=cwd, check=True, stdout=subprocess.DEVNULL)


run_toolcourse = partial(run_python, "-m", "toolkit.cli")


def measure_wall_time(
    runs: dict[str, Callable[[], object]], rounds: int = ROUNDS
) -> dict[str, float]:
    return measure_times(runs, rounds=rounds, batch=0, clock=time.perf_counter)


def measure_server_startup(directory: Path) -> float:
    watch = Stopwatch()
    with start_server(directory):
        return watch.read()[0]


def benchmark_start(temporary_directory: Path) -> None:
    new = (temporary_directory / f"copy-{number}" for number in count())
    seconds = measure_wall_time(
        {
            "the copy alone, new": lambda: run_python("-c", COPY_SCRIPT, next(new)),
            "the copy alone, again": lambda: run_python(
                "-c", COPY_SCRIPT, temporary_directory / "copy-0"
            ),
        }
    )
    seconds["until JupyterLab responds, new"] = median(
        measure_server_startup(next(new)) for _ in range(ROUNDS)
    )
    print_report("toolcourse start", seconds, "s")


def benchmark_progress(temporary_directory: Path) -> None:
    empty, long = temporary_directory / "empty", temporary_directory / "long"
    for directory in (empty, long):
        run_python("-c", COPY_SCRIPT, directory)
    record, names = Record(long), registry.get_exercises()
    for name in names:
        record.append("check", exercise=name, passed=True)
    lines = record.file.read_bytes().splitlines(keepends=True)
    record.file.write_bytes(b"".join(lines[n % len(lines)] for n in range(RECORD_ENTRY_COUNT)))
    runs = {
        "an empty record": partial(run_toolcourse, "progress", empty),
        f"{RECORD_ENTRY_COUNT:,} entries": partial(run_toolcourse, "progress", long),
    }
    print_report("toolcourse progress", measure_wall_time(runs), "s")


def benchmark_build(temporary_directory: Path) -> None:
    root, checkout = (
        notebooks.get_course_root(),
        temporary_directory / "checkout",
    )  # Building may write files.
    for directory in ("toolkit", "toolcourse", *notebooks.DIRECTORIES):
        shutil.copytree(root / directory, checkout / directory)
    shutil.copy(root / "pyproject.toml", checkout)
    by_size = sorted(notebooks.list_lesson_files(root / "notebooks"), key=os.path.getsize)
    runs = {
        label: partial(run_toolcourse, "build", argument, cwd=checkout)
        for label, argument in {
            "--check, every lesson": "--check",
            f"smallest lesson ({by_size[0].stem[:2]})": by_size[0].stem,
            f"largest lesson ({by_size[-1].stem[:2]})": by_size[-1].stem,
        }.items()
    }
    print_report("toolcourse build", measure_wall_time(runs, rounds=1), "s")


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        for benchmark in (benchmark_start, benchmark_progress, benchmark_build):
            benchmark(Path(temporary_directory))
