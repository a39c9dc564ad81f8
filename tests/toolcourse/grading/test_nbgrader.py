"""The same notebooks get the same marks from real nbgrader."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.submissions import (
    INCORRECT_ANSWER,
    ROOT,
    SLUG,
    SubmissionBuilder,
    get_failed_exercises,
    grade_notebooks,
    write_files,
)

pytestmark = pytest.mark.slow

SCORES = """select base_cell.name, auto_score from grade
    join base_cell on base_cell.id = grade.cell_id"""


def test_generate_assignment_and_autograde(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # nbgrader is slow to compile.

    def run_nbgrader(command):
        arguments = [sys.executable, "-m", "nbgrader", command, "hw"]
        subprocess.run(arguments, cwd=tmp_path, check=True, capture_output=True)

    file = f"{SLUG}.ipynb"
    write_files(tmp_path, {f"source/hw/{file}": (ROOT / "solutions" / file).read_bytes()})
    run_nbgrader("generate_assignment")
    notebook = SubmissionBuilder(tmp_path / "release/hw").set_source(
        "def can_supply", INCORRECT_ANSWER
    )
    assert b"is_staff" not in bytes(notebook)
    for answer in ("predicted_statuses =", "def parse_reservation", "def dispatch_order_status"):
        notebook.set_source(answer, SubmissionBuilder().get_source(answer))
    write_files(tmp_path, {f"submitted/kim/hw/{file}": notebook})
    run_nbgrader("autograde")

    with closing(sqlite3.connect(tmp_path / "gradebook.db")) as database:
        nbgrader_scores = dict(database.execute(SCORES))
    submission = grade_notebooks(tmp_path, {"kim": notebook})["kim"]
    assert get_failed_exercises(submission) == {"can_supply", "view_ticket"}
    assert {n: nbgrader_scores[n] for n in submission.exercises} == {
        n: m.points for n, m in submission.exercises.items()
    }
