"""The committed notebooks match the output of `build`, and pytest detects a changed output."""

import re
import shutil
import subprocess
import sys

import pytest

from toolcourse import notebooks, solution_blocks
from toolcourse.authoring import build

ROOT = notebooks.get_course_root()
LESSON = "03_dispatch.ipynb"


@pytest.mark.parametrize("slug", notebooks.list_slugs(ROOT))
def test_lesson_matches_build_output(slug):
    build.verify_lesson(ROOT, slug)


@pytest.mark.parametrize("slug", notebooks.list_slugs(ROOT))
def test_no_cell_is_skipped_by_nbval(slug):
    for path in ROOT.glob(f"*/{slug}.ipynb"):
        skip_markers = r"nbval[-_](?:skip|ignore)|pytest[-_]validate|skip-execution"
        assert not re.findall(skip_markers, path.read_text(encoding="utf-8"), re.I), path


def test_pytest_fails_on_changed_output_and_incorrect_solution(tmp_path):
    for name in ("pyproject.toml", "conftest.py"):
        shutil.copy(ROOT / name, tmp_path)
    copies = {
        directory: notebooks.read_notebook(ROOT / directory / LESSON)
        for directory in notebooks.DIRECTORIES
    }
    code = {
        directory: [cell for cell in notebook.cells if cell.cell_type == "code"]
        for directory, notebook in copies.items()
    }

    display_cell = next(
        c for c in code["notebooks"] if any("data" in output for output in c.outputs)
    )
    next(output for output in display_cell.outputs if "data" in output).data["text/plain"] += "!"
    answer, check = notebooks.find_answer_cells(copies["solutions"])["dispatch_order_status"]
    answer.source = solution_blocks.extract_solution(answer.source).replace(
        '"forbidden"', '"not_found"'
    )

    for directory, notebook in copies.items():
        (tmp_path / directory).mkdir()
        (tmp_path / directory / LESSON).write_bytes(notebooks.serialize_notebook(notebook))
    command = [sys.executable, "-X", "utf8", "-m", "pytest", "-n0", "-rfEp", "--color=no"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")

    assert result.returncode == pytest.ExitCode.TESTS_FAILED, result.stdout
    assert re.findall(r"^(?:FAILED|ERROR) (\w+)/\S+::Cell (\d+)", result.stdout, re.M) == [
        ("notebooks", str(code["notebooks"].index(display_cell))),
        ("solutions", str(code["solutions"].index(check))),
    ]
    assert f"PASSED exercises/{LESSON}" in result.stdout
