"""`toolcourse release`, and custom exercises from release to grading."""

import inspect
import re
import shutil
import subprocess
import sys

import nbformat.v4 as nb
import pytest

from tests.support.submissions import ROOT, SLUG, SubmissionBuilder, read_csv, write_files
from toolcourse import notebooks, solution_blocks
from toolcourse.workspace import manager
from toolkit.course import assess, registry
from toolkit.views.design_sheet import design_sheet

CHECKS = """from toolkit.course.lesson import Lesson
lesson = Lesson("{slug}", "Our shop")

@lesson.exercise(points=5, minutes=1, hints=("One.", "Two.", "Three."))
def {name}(attempt):
    attempt(2).expect(4, "Twice as much.")
"""
ANSWER = (
    f"def doubled(n):\n    {solution_blocks.BEGIN}\n    return n + n\n    {solution_blocks.END}"
)


@pytest.fixture
def custom_exercise(tmp_path):
    sources = ["from toolkit.course import check", ANSWER, 'check("doubled")']
    notebook = nb.new_notebook(cells=list(map(nb.new_code_cell, sources)))
    checks = CHECKS.format(slug="20_shop", name="doubled").encode()
    write_files(tmp_path, {"shop.py": checks, "shop.ipynb": notebooks.serialize_notebook(notebook)})


def test_release_and_start_add_no_solutions(run_command, tmp_path):
    run_command("release", "class", "--lessons", "3")
    run_command("release", "class", "--lessons", "0,1")
    manager.prepare_workspace(tmp_path / "class", ROOT)
    assert notebooks.list_slugs(tmp_path / "class") == [
        "00_start_here",
        "01_spec_call_response",
        SLUG,
    ]
    assert {path.name for path in (tmp_path / "class").iterdir()} == {"exercises", "notebooks"}
    for path in (tmp_path / "class").rglob("*.ipynb"):
        assert solution_blocks.BEGIN not in path.read_text(encoding="utf-8")


def test_release_excludes_saved_designs(run_command, tmp_path, monkeypatch):
    course = tmp_path / "course"
    for directory in notebooks.DIRECTORIES:
        (course / directory).mkdir(parents=True)
        shutil.copy(ROOT / directory / f"{SLUG}.ipynb", course / directory)
    designs = inspect.signature(design_sheet).parameters["directory"].default
    write_files(
        course / "notebooks", {f"{designs}/mine.html": b"Private", "data/ours.html": b"Public"}
    )
    monkeypatch.setattr(notebooks, "get_course_root", lambda: course)
    run_command("release", "class")
    manager.prepare_workspace(tmp_path / "copy", course)
    for copy in ("class", "copy"):
        assert [path.name for path in (tmp_path / copy).rglob("*.html")] == ["ours.html"]


def test_release_overwrites_nothing(run_command, tmp_path):
    run_command("release", "class", "--lessons", "3")
    edited = write_files(tmp_path, {f"class/exercises/{SLUG}.ipynb": b"mine", "other/a.txt": b""})
    assert "Kept" in run_command("release", "class", "--lessons", "3")
    assert (edited / f"class/exercises/{SLUG}.ipynb").read_bytes() == b"mine"
    assert "holds other files" in run_command("release", "other", "--lessons", "3", status=1)


def test_custom_exercises_are_released_checked_and_graded(
    run_command, tmp_path, custom_exercise, monkeypatch
):
    run_command("release", "class", "--lessons", "3", "--checks", "shop.py")
    path = tmp_path / "class/exercises/20_shop.ipynb"
    starter = path.read_text(encoding="utf-8")
    assert "n + n" not in starter
    path.write_text(starter.replace("raise NotImplementedError", "return 2 * n"), encoding="utf-8")

    cell = "from toolkit.course import check\ndoubled = lambda n: 2 * n\ncheck('doubled')"
    command = [sys.executable, "-X", "utf8", "-c", cell]
    assert b"doubled: passed" in subprocess.check_output(command, cwd=path.parent)

    write_files(tmp_path, {"in/kim.ipynb": path.read_bytes()})
    run_command("grade", "in", "--out", "out", "--checks", "shop.py")
    assert read_csv(tmp_path / "out/grades.csv")[0]["Total"] == "5"
    monkeypatch.chdir(tmp_path / "class")
    assert "5 of 5 points" in run_command("check", path)


def test_custom_exercises_extend_a_builtin_lesson(run_command, tmp_path):
    checks = CHECKS.format(slug=SLUG, name="doubled").encode()
    write_files(
        tmp_path, {"more.py": checks, "kim.ipynb": SubmissionBuilder().append_cells(ANSWER)}
    )
    assert "16 of 16 points" in run_command("check", "kim.ipynb", "--checks", "more.py")


@pytest.mark.parametrize(
    ("source", "expected_message"),
    [
        ("def (", "SyntaxError"),
        ("# Café", "saved as UTF-8"),
        ("x = 1", "has to define `lesson`"),
        (CHECKS.format(slug="shop", name="doubled"), "needs a slug"),
        (CHECKS.format(slug="20_shop", name="can_supply"), "rename it"),
        (CHECKS.format(slug="20_shop", name="doubled"), "no solution notebook"),
    ],
)
def test_release_reports_invalid_checks_file(run_command, tmp_path, source, expected_message):
    write_files(tmp_path, {"bad.py": source.encode("cp1252")})
    assert expected_message in run_command(
        "release", "class", "--lessons", "3", "--checks", "bad.py", status=1
    )
    assert not (tmp_path / "class").exists()


def test_checks_add_no_lessons_to_an_existing_release(run_command, tmp_path, custom_exercise):
    run_command("release", "class", "--lessons", "0")
    run_command("release", "class", "--checks", "shop.py")
    assert notebooks.list_slugs(tmp_path / "class") == ["00_start_here", "20_shop"]
    run_command("release", "new", "--checks", "shop.py")
    assert notebooks.list_slugs(tmp_path / "new") == [*notebooks.list_slugs(ROOT), "20_shop"]


def test_documented_check_rejects_a_lookup_table():
    guide = (ROOT / "docs/instructors.md").read_text(encoding="utf-8")
    registry.add_checks(re.search(r"```py\n(# shop.py.*?)```", guide, re.S)[1])
    answers = {
        True: lambda total, payments: max(total - sum(payments), 0),
        False: lambda total, payments: {(200, 300): 400, (1000,): 0}.get(tuple(payments), 0),
    }
    for expected, answer in answers.items():
        assert assess("left_to_pay", answer, seed=1).passed is expected
