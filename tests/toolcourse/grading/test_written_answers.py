"""Extraction of the written answer from both notebook forms."""

import zipfile
from pathlib import Path

import pytest

from tests.support.submissions import (
    ROOT,
    SLUG,
    SubmissionBuilder,
    read_column,
    read_page,
    write_files,
)
from toolcourse import solution_blocks
from toolcourse.grading.submissions.cells import Cell
from toolcourse.grading.submissions.notebook_parsing import Course, read_cells

SENTENCE = "I would use an allow-list, and take the member from the session instead of the model."
IMAGE = "data:image/png;base64,iVBORw0KGgo="


@pytest.fixture
def extract_written_text(tmp_path):
    def extract_answer(notebook):
        return Course().get_written_text(
            SLUG, read_cells(write_files(tmp_path, {"a": notebook}) / "a")
        )

    return extract_answer


@pytest.mark.parametrize("answer", ["", "My view.\n\n## 1. First\n\nSecond."])
def test_raw_answer_cell_is_read(extract_written_text, tmp_path, answer):
    notebook = SubmissionBuilder("exercises")
    next(cell for cell in notebook.cells if cell["cell_type"] == "raw")["source"] = answer
    assert extract_written_text(notebook) == answer


def test_invitation_of_version_0_1_is_not_an_answer(extract_written_text):
    assert (
        extract_written_text(SubmissionBuilder(written=solution_blocks.WRITTEN_INVITATION_0_1))
        == ""
    )


@pytest.mark.parametrize(
    "notebook",
    [
        SubmissionBuilder(written="My view."),
        SubmissionBuilder("exercises").append_cells("My view.", cell_type="markdown"),
        SubmissionBuilder("exercises").append_cells("My view."),
        SubmissionBuilder("exercises").insert(0, "My view.", cell_type="raw"),
    ],
)
def test_prose_is_found_in_any_cell(extract_written_text, notebook):
    assert extract_written_text(notebook) == "My view."


@pytest.mark.parametrize("wording", ["library", "archive"])
def test_prose_appended_to_the_task_cell_is_found(extract_written_text, wording):
    notebook = SubmissionBuilder()
    cell = next(cell for cell in notebook.cells if "**Rubric**" in cell["source"])
    cell["source"] = cell["source"].replace("library", wording) + "\nMine."
    assert extract_written_text(notebook) == "Mine."


@pytest.mark.parametrize("source", [f"# {SENTENCE}", f'answer = """{SENTENCE}"""'])
def test_prose_in_comments_or_a_string_is_found(extract_written_text, source):
    assert extract_written_text(SubmissionBuilder().append_cells(source)) == source


@pytest.mark.parametrize(
    "source",
    ["print(1 + 1)", 'hint("x")', "x", "# todo", "%who", "!pip install a b", "print(x, y", "a?"],
)
def test_scratch_cell_is_not_an_answer(extract_written_text, source):
    assert extract_written_text(SubmissionBuilder().append_cells(source)) == ""
    assert (
        extract_written_text(SubmissionBuilder(written="My view.").append_cells(source))
        == "My view."
    )


def test_reworded_course_text_is_not_an_answer(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("marks-0.1.0.zip")) as archive:
        path = Path(archive.extract("in/kimminsu_5001_880001_03_dispatch.ipynb", tmp_path))
    course = Course()
    published = course.get_cells("solutions", SLUG)
    published[:] = [
        Cell(c.is_code, c.text if c.is_code else c.text.replace("e", "3")) for c in published
    ]
    assert course.get_written_text(SLUG, read_cells(path)) == "Use an allow-list."


def test_no_published_exercises_contain_an_answer():
    course = Course()
    for path in (ROOT / "exercises").glob("*.ipynb"):
        assert course.is_starter(path.stem, read_cells(path))


def test_images_reach_the_marker(run_grade, tmp_path):
    attached = SubmissionBuilder(written="![flow](attachment:a.png)")
    attached.cells[-2]["attachments"] = {"a.png": {"image/png": IMAGE.partition(",")[2]}}
    notebooks = {"kim": attached, "lee": SubmissionBuilder(written=f"![flow]({IMAGE})")}
    notebooks["park"] = SubmissionBuilder(written="![flow](C:/flow.png)")
    write_files(
        tmp_path / "in", {f"{name}.ipynb": notebook for name, notebook in notebooks.items()}
    )
    run_grade()
    answers = read_column(tmp_path / "out/marking.csv", "Answer")
    assert "not embedded in the notebook: C:/flow.png" in answers["park"]
    for name in ("kim", "lee"):
        assert f"code/{name}.html" in answers[name] and "base64" not in answers[name]
        assert read_page(tmp_path / f"out/code/{name}.html").img["src"] == IMAGE

    attached.cells[-2]["attachments"] = {"a.png": {"image/png": "AAAA"}}
    write_files(tmp_path / "in", {"kim.ipynb": attached})
    old_key = read_column(tmp_path / "out/marking.csv", "Key")["kim"]
    run_grade()
    assert read_column(tmp_path / "out/marking.csv", "Key")["kim"] != old_key
