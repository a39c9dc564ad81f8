"""A notebook from an earlier version is not marked down for an exercise that it never had."""

import json
import shutil
from copy import deepcopy
from pathlib import Path

import nbformat
import pytest

from tests.support.submissions import ROOT, read_csv, read_page, write_files, write_overrides
from toolcourse import versions
from toolcourse.grading.execution import sandbox
from toolkit.course import registry
from toolkit.course.record import Record

SLUG, ADDED = "03_dispatch", "can_supply"
LESSON = registry.find_lesson(SLUG)
ADDED_POINTS = LESSON.exercises[ADDED].points
EARLIER_POINTS = sum(exercise.points for exercise in LESSON.exercises.values()) - ADDED_POINTS
EARLIER_MAX = EARLIER_POINTS + LESSON.written.points
CUSTOM_CHECKS = """
from toolkit.course.lesson import Lesson
lesson = Lesson("14_mcp", "MCP")
@lesson.exercise(points=1, minutes=1, hints=("a", "b", "c"))
def get_one(attempt):
    attempt().expect(1, "Return 1.")
"""


@pytest.fixture(scope="module")
def released_root(tmp_path_factory):
    root = tmp_path_factory.mktemp("released")
    shutil.unpack_archive(Path(__file__).parents[1] / "workspace/data/workspace-0.1.zip", root)
    return root


@pytest.fixture
def earlier_cells(released_root, monkeypatch):
    """Return the released solutions of `SLUG`, as if `ADDED` had not been among its exercises."""
    releases = deepcopy(versions.load_releases())
    entry = releases["0.1.0"][SLUG]
    entry["exercises"] = entry["exercises"].replace(ADDED, "")
    monkeypatch.setattr(versions, "load_releases", lambda: releases)
    return read_cells_without_added_exercise(released_root)


def read_cells_without_added_exercise(root):
    cells = json.loads((root / "solutions" / f"{SLUG}.ipynb").read_bytes())["cells"]
    cells = [{**cell, "source": "".join(cell["source"])} for cell in cells]
    return [c for c in cells if ADDED not in c["source"] and "**Your answer**" not in c["source"]]


def serialize_cells(cells):
    return json.dumps({"cells": cells}).encode()


def find_excused(tmp_path, cells):
    write_files(tmp_path, {"notebook.ipynb": serialize_cells(cells)})
    return versions.find_excused_exercises(tmp_path / "notebook.ipynb", SLUG)


def read_totals(tmp_path):
    rows = read_csv(tmp_path / "out/grades.csv")
    return {row["Student"]: (float(row["Total"]), float(row["Out of"])) for row in rows}


def test_releases_file_describes_the_released_notebooks(released_root):
    assert versions.load_releases()["0.1.0"] == versions.describe_release(released_root)


@pytest.mark.parametrize("directory", ["exercises", "solutions"])
@pytest.mark.parametrize("slug", versions.load_releases()["0.1.0"])
def test_only_released_notebooks_are_excused_from_added_exercises(released_root, directory, slug):
    name = f"{directory}/{slug}.ipynb"
    released_names = versions.read_content(released_root / name).exercise_names
    expected = tuple(sorted(registry.find_lesson(slug).exercises.keys() - released_names))
    assert versions.find_excused_exercises(released_root / name, slug) == expected
    assert versions.find_excused_exercises(ROOT / name, slug) == ()


@pytest.mark.slow
@pytest.mark.parametrize("slug", ["14_mcp", "16_capstone"])
def test_released_and_current_solutions_earn_full_points(released_root, run_command, slug):
    exercises = registry.find_lesson(slug).exercises
    for path in (root / "solutions" / f"{slug}.ipynb" for root in (released_root, ROOT)):
        points = sum(exercises[name].points for name in versions.read_content(path).exercise_names)
        options = ["--unconfined"] if sandbox.find_unavailable_reason() else []
        assert f": {points} of {points} points" in run_command("check", path, *options)


def test_custom_notebook_from_an_earlier_version_is_released(released_root, tmp_path, run_command):
    notebook = nbformat.read(released_root / "solutions/14_mcp.ipynb", 4)
    answer = "def get_one():\n    ### BEGIN SOLUTION\n    return 1\n    ### END SOLUTION"
    notebook.cells += map(nbformat.v4.new_code_cell, [answer, 'check("get_one")'])
    nbformat.write(notebook, tmp_path / "custom.ipynb")
    (tmp_path / "custom.py").write_text(CUSTOM_CHECKS)

    run_command("release", "class", "--lessons", "14", "--checks", "custom.py")

    path = tmp_path / "class/exercises/14_mcp.ipynb"
    assert "get_one" in versions.read_content(path).exercise_names
    assert "build_stock_server" in versions.find_excused_exercises(path, "14_mcp")


def test_earlier_notebook_is_recognized_after_an_editor_rewrites_it(tmp_path, earlier_cells):
    new_ids = [{**c, "id": "x", "source": c["source"].replace("\n", "\r\n")} for c in earlier_cells]
    edited_text = [{**c, "source": c["source"] + "\n# A note"} for c in earlier_cells]
    for cells in (earlier_cells, new_ids, edited_text):
        assert find_excused(tmp_path, cells) == (ADDED,)


def test_deleting_from_a_current_notebook_excuses_nothing(tmp_path, earlier_cells):
    cells = read_cells_without_added_exercise(ROOT)
    bare_cells = [{"cell_type": c["cell_type"], "source": c["source"]} for c in cells]
    code_cells = [cell for cell in bare_cells if cell["cell_type"] == "code"]
    for remaining in (cells, bare_cells, code_cells, *([*code_cells, cell] for cell in cells)):
        assert find_excused(tmp_path, remaining) == ()


def test_earlier_text_pasted_into_a_current_notebook_excuses_nothing(tmp_path, earlier_cells):
    current_cells = read_cells_without_added_exercise(ROOT)
    assert find_excused(tmp_path, earlier_cells + current_cells) == ()


def test_added_exercise_counts_if_an_earlier_notebook_answers_it(tmp_path, earlier_cells):
    answer = {"cell_type": "code", "source": f"def {ADDED}(): ..."}
    assert find_excused(tmp_path, [*earlier_cells, answer]) == ()


def test_grades_exports_and_reports_omit_the_excused_exercise(tmp_path, earlier_cells, run_grade):
    files = {
        "in/oldana_1_11_work.ipynb": serialize_cells(earlier_cells),
        "in/newben_2_12_work.ipynb": serialize_cells(read_cells_without_added_exercise(ROOT)),
        "canvas.csv": b"Student,ID,03_dispatch (7)\nPoints Possible,,100\nAna,1,\nBen,2,\n",
    }
    write_files(tmp_path, files)
    run_grade("--gradebook", "canvas.csv", "--column", "03_dispatch (7)")

    rows = {row["ID"]: row for row in read_csv(tmp_path / "out/grades.csv")}
    exported = {r["ID"]: r["03_dispatch (7)"] for r in read_csv(tmp_path / "out/gradebook.csv")}
    for student_id, max_points in (("1", EARLIER_MAX), ("2", EARLIER_MAX + ADDED_POINTS)):
        row, percent = rows[student_id], round(100 * EARLIER_POINTS / max_points, 2)
        assert (int(row["Total"]), int(row["Out of"])) == (EARLIER_POINTS, max_points)
        assert float(row["Percent"]) == float(exported[student_id]) == percent
    assert (rows["1"][ADDED], rows["2"][ADDED]) == ("", "0")
    assert f"{ADDED} not counted" in rows["1"]["Notes"]
    assert "not counted" not in rows["2"]["Notes"]
    page = read_page(tmp_path / "out/feedback" / f"{rows['1']['Student']}.html").text
    assert f"{EARLIER_POINTS} of {EARLIER_MAX} points" in page
    assert f"{ADDED} not counted" in page


def test_new_canvas_column_has_the_maximum_of_the_class(tmp_path, earlier_cells, run_grade):
    files = {
        "in/ana_1_11_work.ipynb": serialize_cells(earlier_cells),
        "canvas.csv": b"Student,ID\nPoints Possible,\nAna,1\n",
    }
    write_files(tmp_path, files)
    run_grade("--gradebook", "canvas.csv")
    column = [[*row.values()][-1] for row in read_csv(tmp_path / "out/gradebook.csv")]
    assert list(map(float, column)) == [EARLIER_MAX, EARLIER_POINTS]


def test_overrides_use_the_maximum_of_the_students_version(tmp_path, earlier_cells, run_grade):
    content = serialize_cells(earlier_cells)
    write_files(tmp_path / "in", {"ana.ipynb": content, "ben.ipynb": content, "cho.ipynb": b"{"})
    write_overrides(tmp_path / "out", f"ana,{ADDED},0,", f"ben,{SLUG},12,", f"cho,{SLUG},5,")
    run_grade()
    assert read_totals(tmp_path) == {
        "ana": (EARLIER_POINTS, EARLIER_MAX + ADDED_POINTS),
        "ben": (12, EARLIER_MAX),
        "cho": (5, EARLIER_MAX),
    }
    write_overrides(tmp_path / "out", f"ben,{SLUG},{EARLIER_MAX + 1},")
    assert str(EARLIER_MAX) in run_grade(status=1)


def test_check_and_progress_omit_the_excused_exercise(tmp_path, earlier_cells, run_command):
    write_files(tmp_path, {f"exercises/{SLUG}.ipynb": serialize_cells(earlier_cells)})
    (tmp_path / "notebooks").mkdir()
    for name in LESSON.exercises.keys() - {ADDED}:
        Record(tmp_path).append("check", exercise=name, passed=True)

    marks = run_command("check", f"exercises/{SLUG}.ipynb", "--unconfined")
    progress = run_command("progress", tmp_path)

    assert f"{EARLIER_POINTS} of {EARLIER_POINTS} points" in marks
    assert f"{EARLIER_POINTS}/{EARLIER_POINTS}" in progress
    assert "passed every checked exercise" in progress
    assert f"{ADDED} not counted" in marks
    assert f"{ADDED} not counted" in progress
