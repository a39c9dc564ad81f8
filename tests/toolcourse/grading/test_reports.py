"""One class from download to totals: results, sheets, pages, overrides and regrading."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import pytest

from tests.support.submissions import (
    ROOT,
    SLUG,
    SubmissionBuilder,
    build_incorrect_submission,
    grade_notebooks,
    read_column,
    read_csv,
    read_page,
    save_written_marks,
    write_files,
    write_overrides,
    write_xlsx,
)
from toolcourse.grading import grade
from toolcourse.grading.results import load_results
from toolcourse.grading.scoring import auto_grades
from toolkit.course import registry

MARKUP = "=HYPERLINK(1)<script>alert(1)</script>"
CLASS = {
    "김민수.ipynb": SubmissionBuilder(
        written='허용 목록을 씁니다.\n\nA second, "quoted" paragraph.'
    ),
    "007.ipynb": build_incorrect_submission(written=MARKUP).append_cells(
        "# </pre><script>alert(1)</script>"
    ),
    "=1+1&amp;.ipynb": build_incorrect_submission(),
    "broken.ipynb": b"{",
}
LESSON_1 = "01_spec_call_response"
SOLVED_1, STARTER_1 = (
    (ROOT / d / f"{LESSON_1}.ipynb").read_bytes() for d in ("solutions", "exercises")
)


@pytest.fixture
def output_directory(run_grade, tmp_path):
    write_files(tmp_path / "in", CLASS)
    run_grade()
    return tmp_path / "out"


def read_totals(directory):
    return {s.student: s.total.points for s in load_results(directory / "results.json").students}


def test_results_have_the_documented_keys(output_directory):
    stored = json.loads((output_directory / "results.json").read_bytes())
    by_student = {entry["student"]: entry for entry in stored["submissions"]}
    entry = by_student["007"]
    assert stored["format"] == 1
    assert (entry["file"], entry["lesson"], entry["status"]) == ("007.ipynb", SLUG, "graded")
    mark = entry["exercises"]["dispatch_order_status"]
    assert (mark["passed"], mark["points"], mark["possible"]) == (True, 3, 3)
    assert "expected" in entry["exercises"]["can_supply"]["message"]
    assert by_student["broken"]["status"] == "needs_review" and by_student["broken"]["reason"]


def test_minimal_format_1_file_loads():
    stored = load_results(Path(__file__).with_name("results-format-1.json"))
    assert stored.seed == 7
    assert stored.submissions[0].exercises["dispatch_order_status"].points == 3
    assert stored.submissions[1].status == "needs_review"


def test_directory_written_by_version_0_1_keeps_its_marks(run_grade, tmp_path):
    """The archive holds the input and output of two runs of version 0.1.0.

    It has a scratch cell, an image, a PDF, and a name that 0.1.0 took for Canvas's.
    """
    with zipfile.ZipFile(Path(__file__).with_name("marks-0.1.0.zip")) as archive:
        archive.extractall(tmp_path)
    sheets = {
        path: path.read_bytes()
        for path in map((tmp_path / "out").joinpath, ["marking.csv", "overrides.csv"])
    }
    expected = read_totals(tmp_path / "out")
    expected["AI개론_01_2024100001_정하은"] = expected.pop("AI개론")
    assert sorted(expected.values()) == [11.5, 12, 12, 13.5, 14.5]
    for _ in range(2):
        output = run_grade()
        assert read_totals(tmp_path / "out") == expected
        assert "Seed: 7" in output and "not applied" not in output and "edited" not in output
        assert {path: path.read_bytes() for path in sheets} == sheets
    assert "Comment for leeann" in read_page(tmp_path / "out/feedback/leeann.html").text


def test_pending_totals_are_blank_and_student_text_is_escaped(output_directory):
    assert (output_directory / "grades.csv").read_bytes().startswith(b"\xef\xbb\xbfStudent,")
    rows = {
        row["Student"]: (row["Total"], row["can_supply"])
        for row in read_csv(output_directory / "grades.csv")
    }
    assert rows == {
        "'007": ("", "0"),
        "'=1+1&amp;": ("9", "0"),
        "broken": ("", ""),
        "김민수": ("", "2"),
    }
    row = read_csv(output_directory / "marking.csv")[0]
    assert row["Answer"] == f"'{MARKUP}" and "allow-list" in row["Rubric"]
    pages = {
        path.relative_to(output_directory).as_posix(): read_page(path)
        for path in output_directory.rglob("*.html")
    }
    assert len(pages) == 9 and not any(page.script for page in pages.values())
    assert MARKUP in pages["feedback/007.html"].text and "=1+1&amp;" in pages["class.html"].text


def test_class_report_counts_verdicts(output_directory):
    page = read_page(output_directory / "class.html")
    assert page.svg["aria-label"].endswith("0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 1")
    assert page.select(".bar")[1]["title"] == "1 passed, 2 not yet, 0 not attempted"
    count, exercise, feedback = (cell.text for cell in page.table.select("td"))
    assert (count, exercise) == ("2", "can_supply") and feedback


def test_code_of_an_ungraded_notebook_is_shown(run_grade, tmp_path):
    write_files(
        tmp_path,
        {"in/kim.ipynb": SubmissionBuilder().append_cells("table_call = {}", "cake_spec = {}")},
    )
    assert "exercises of both" in run_grade()
    assert "cake_spec = {}" in read_page(tmp_path / "out/code/kim.html").text


def test_overridden_file_leaves_the_review_list(output_directory, run_grade):
    assert read_page(output_directory / "class.html").select("#review")
    write_overrides(output_directory, f"broken,{SLUG},12,On paper")
    assert "Needs review" not in run_grade()
    assert not read_page(output_directory / "class.html").select("#review")


@pytest.mark.parametrize(
    ("delimiter", "encoding", "mark"),
    [
        (",", "utf-8-sig", "3.5"),
        (",", "utf-8", " 3.50 "),
        (",", "cp949", "3.5"),
        (";", "utf-8-sig", "3,5"),
        ("\t", "utf-16", "3.5E+00"),
    ],
)
def test_marks_are_read_in_any_csv_dialect(output_directory, run_grade, delimiter, encoding, mark):
    save_written_marks(
        output_directory, {"'007": "0", "김민수": mark}, delimiter=delimiter, encoding=encoding
    )
    run_grade()
    assert read_totals(output_directory) == {
        "007": 9,
        "=1+1&amp;": 9,
        "broken": None,
        "김민수": 14.5,
    }


@pytest.mark.parametrize("mark", ["5", "-1", "good", "04-Mar", "nan"])
def test_invalid_mark_names_its_row(output_directory, run_grade, mark):
    save_written_marks(output_directory, {"'007": mark})
    assert f"row 4: {mark!r} is not a number from 0 to 4" in run_grade(status=1)


def test_xlsx_sheets_are_read_together_with_the_csv_files(output_directory, run_grade):
    key = read_column(output_directory / "marking.csv", "Key")["김민수"]
    write_xlsx(output_directory / "marking.xlsx", [["Mark", "Key"], [3.5, key]])
    write_xlsx(
        output_directory / "overrides.xlsx", [["Student", "Item", "Value"], [7, "can_supply", 1]]
    )
    save_written_marks(output_directory, {"'007": "2"})
    run_grade()
    assert read_totals(output_directory) == {
        "007": 12,
        "=1+1&amp;": 9,
        "broken": None,
        "김민수": 14.5,
    }

    save_written_marks(output_directory, {"김민수": "1"})
    assert "Clear one of the two marks" in run_grade(status=1)
    save_written_marks(output_directory, {})
    assert f"Mark removed: 007 ({SLUG}) had 2" in run_grade()


@pytest.mark.parametrize(
    "name", ["marking.ods", "marking (1).csv", "overrides.xls", "override.txt"]
)
def test_sheet_saved_under_another_name_is_reported(output_directory, run_grade, name):
    (output_directory / name).touch()
    os.utime(output_directory / name, (2**31, 2**31))
    assert f"{name} is newer" in run_grade(status=1)
    os.utime(output_directory / name, (0, 0))
    assert f"Not read: {Path('out', name)}" in run_grade()


def test_sheet_name_is_case_insensitive(output_directory, run_grade):
    save_written_marks(output_directory, {"김민수": "4"})
    (output_directory / "marking.csv").rename(output_directory / "marking.CSV")
    write_files(output_directory.parent / "in", {"late.ipynb": SubmissionBuilder(written="Late.")})
    assert "Not read" not in run_grade()
    assert read_totals(output_directory)["김민수"] == 15
    assert [row["Mark"] for row in read_csv(output_directory / "marking.CSV")] == ["4", "", "", ""]


def test_edited_grades_table_is_backed_up(output_directory, run_grade):
    assert "edited" not in run_grade()
    (output_directory / "grades.csv").write_bytes(b"Student,Total\nbroken,15\n")
    assert "grades.edited-1.csv" in run_grade()
    assert read_column(output_directory / "grades.edited-1.csv", "Total") == {"broken": "15"}


def test_regrade_keeps_the_seed_marks_and_overrides(output_directory, run_grade):
    seed = load_results(output_directory / "results.json").seed
    save_written_marks(output_directory, {"'007": "1", "김민수": "4"}, delimiter=";")
    write_overrides(output_directory, "7,can_supply,1.5,Close", f"broken,{SLUG},12,On paper")
    overrides = (output_directory / "overrides.csv").read_bytes()
    write_files(output_directory.parent / "in", {"late.ipynb": SubmissionBuilder(written="Late.")})
    run_grade()

    assert [row["Total"] for row in read_csv(output_directory / "grades.csv")] == [
        "11.5",
        "9",
        "12",
        "",
        "15",
    ]
    assert load_results(output_directory / "results.json").seed == seed
    assert (output_directory / "overrides.csv").read_bytes() == overrides
    sheet = [(row["Mark"], row["My notes"]) for row in read_csv(output_directory / "marking.csv")]
    assert sheet == [("4", "keep"), ("", "keep"), ("1", "keep"), ("", "")]
    page = read_page(output_directory / "feedback/007.html").text
    assert "Close" in page and "Well put" in page


def test_rewritten_answer_gets_a_new_row(output_directory, run_grade):
    save_written_marks(output_directory, {"'007": "1", "김민수": "4"})
    write_files(output_directory.parent / "in", {"007.ipynb": SubmissionBuilder(written="Late.")})
    assert "Mark not applied" in run_grade()
    assert read_totals(output_directory)["007"] is None
    assert [row["Mark"] for row in read_csv(output_directory / "marking.csv")] == ["4", "", "1", ""]


@pytest.mark.parametrize(
    ("row", "expected_message"),
    [
        ("nobody,can_supply,1", "not the name or ID"),
        ("007,can_suply,1", "not an exercise"),
        ("007,can_supply,3", "from 0 to 2"),
        ('007,can_supply,1,"Close\n007,path,planners', "row 2 is invalid CSV"),
        ("007,path,both", "planners or programmers"),
        ("007,path,planners\n007,path,programmers", "second path"),
        ("007,can_supply,1\n007,can_supply,2", "row 2 sets it to 1"),
        ("broken,can_supply,1", "whole lesson"),
    ],
)
def test_invalid_override_is_an_error(output_directory, run_grade, row, expected_message):
    write_overrides(output_directory, row)
    assert expected_message in run_grade(status=1)


@pytest.mark.parametrize("is_applied_first", [True, False])
@pytest.mark.parametrize(("row", "total"), [("kim,can_supply,0.5,", 9.5), (f"kim,{SLUG},10,", 10)])
def test_override_of_improved_work_is_stale(run_grade, tmp_path, row, total, is_applied_first):
    output_directory = tmp_path / "out"
    write_files(tmp_path, {"in/kim.ipynb": build_incorrect_submission()})
    run_grade()
    write_overrides(output_directory, row)
    if is_applied_first:
        assert "verride" not in run_grade() and read_totals(output_directory) == {"kim": total}
    write_files(tmp_path, {"in/kim.ipynb": SubmissionBuilder()})
    for _ in range(2):
        assert "Stale override" in run_grade() and read_totals(output_directory) == {"kim": None}
    write_overrides(output_directory, row + "Confirmed")
    assert "Override lowers" in run_grade() and read_totals(output_directory) == {"kim": total}
    write_overrides(output_directory)
    run_grade()
    assert read_totals(output_directory) == {"kim": 11}


def test_totals_follow_each_students_path(run_grade, tmp_path):
    write_files(tmp_path / "in", {"kim.ipynb": SOLVED_1, "lee.ipynb": SOLVED_1})
    write_overrides(tmp_path / "out", "lee,path,Programmer")
    run_grade("--path", "planners")
    save_written_marks(tmp_path / "out", {"kim": "1", "lee": "1"})
    run_grade()
    lesson = registry.find_lesson(LESSON_1)
    kim, lee = (
        sum(e.points for e in lesson.list_exercises_on_path(p)) + 1
        for p in ("planners", "programmers")
    )
    assert kim < lee
    assert read_totals(tmp_path / "out") == {"kim": kim, "lee": lee}


def test_unattempted_notebooks_are_not_in_the_total(run_grade, tmp_path):
    files = {
        "exercises/a.ipynb": SubmissionBuilder(),
        "exercises/b.ipynb": STARTER_1,
        "learning-record.jsonl": b"",
    }
    write_files(tmp_path / "in/kim", files)
    run_grade()
    (kim,) = load_results(tmp_path / "out/results.json").students
    assert (kim.total.points, kim.total.possible) == (11, 15)
    assert len(read_csv(tmp_path / "out/marking.csv")) == 1


def test_several_lessons_have_no_total_until_they_are_named(run_grade, tmp_path):
    write_files(
        tmp_path / "in",
        {
            "kim/a.ipynb": SubmissionBuilder(),
            "kim/b.ipynb": SOLVED_1,
            "lee/a.ipynb": build_incorrect_submission(),
        },
    )
    write_files(
        tmp_path / "in",
        {
            "park/a.ipynb": SubmissionBuilder("exercises"),
            "choi/a.ipynb": build_incorrect_submission(),
        },
    )
    export = "Student,ID,03 Dispatch (1),Week 3 (2)\nPoints Possible,,15,15\n"
    write_files(tmp_path, {"e.csv": f"{export}kim,1,,\nlee,2,4,\npark,3,,\n".encode()})
    output_directory = tmp_path / "out"

    assert "--lessons 03" in run_grade("--gradebook", "e.csv", "--column", "Week 3")
    assert set(read_totals(output_directory).values()) == {None}
    assert read_column(output_directory / "grades.csv", SLUG) == {
        "choi": "9",
        "kim": "11",
        "lee": "9",
        "park": "0",
    }
    assert (output_directory / "gradebook.csv").read_bytes() == (tmp_path / "e.csv").read_bytes()
    assert read_page(output_directory / "class.html").h2.text.startswith("03")

    run_grade("--gradebook", "e.csv")
    assert (
        output_directory / "gradebook.csv"
    ).read_text() == f"{export}kim,1,11,\nlee,2,4,\npark,3,,\n"

    run_grade("--lessons", "3")
    run_grade()
    assert read_totals(output_directory) == {"choi": 9, "kim": 11, "lee": 9, "park": 0}
    assert "01 ·" not in read_page(output_directory / "class.html").text


def test_written_answer_that_may_be_in_another_file_is_pending(run_grade, tmp_path):
    write_files(
        tmp_path / "in",
        {
            "kim/essay.docx": b"PK",
            "kim/a.ipynb": SubmissionBuilder(),
            "lee/a.ipynb": SubmissionBuilder(),
        },
    )
    assert "Needs review" in run_grade()
    assert read_totals(tmp_path / "out") == {"kim": None, "lee": 11}
    assert "other files" in read_column(tmp_path / "out/marking.csv", "Answer")["kim"]
    save_written_marks(tmp_path / "out", {"kim": "3"})
    assert "Needs review" not in run_grade()
    assert read_totals(tmp_path / "out") == {"kim": 14, "lee": 11}


def test_interrupted_run_changes_no_file(output_directory, monkeypatch):
    def read_files():
        return {
            path: path.read_bytes() for path in output_directory.rglob("[!.]*") if path.is_file()
        }

    def raise_interrupt(*_):
        raise KeyboardInterrupt

    before = read_files()
    monkeypatch.setattr(auto_grades, "_record_result", raise_interrupt)
    monkeypatch.setattr(grade, "assign_auto_grades", auto_grades.assign_auto_grades)
    with pytest.raises(KeyboardInterrupt):
        grade_notebooks(
            output_directory.parent,
            {"0": SubmissionBuilder().append_cells("import time; time.sleep(999)")},
            seed=1,
            cores=2,
        )
    assert read_files() == before


@pytest.mark.parametrize(
    "files",
    [
        {"late.ipynb": SubmissionBuilder()},
        {"007.ipynb": build_incorrect_submission()},
        dict.fromkeys(CLASS, STARTER_1),
    ],
    ids=["another class", "one notebook", "another week"],
)
def test_unrelated_input_does_not_replace_the_results(output_directory, run_grade, files):
    before = (output_directory / "results.json").read_bytes()
    shutil.rmtree(output_directory.parent / "in")
    write_files(output_directory.parent / "in", files)
    assert "marks would be lost" in run_grade(status=1)
    assert (output_directory / "results.json").read_bytes() == before


def test_removed_student_is_reported(output_directory, run_grade):
    (output_directory.parent / "in/007.ipynb").unlink()
    assert f"from the results: 007 ({SLUG})" in run_grade()
    assert not list(output_directory.rglob("007.html"))


def test_foreign_files_are_not_overwritten(run_grade, tmp_path):
    write_files(tmp_path, {"in/kim.ipynb": SubmissionBuilder(), "out/grades.csv": b"mine"})
    assert "would be overwritten" in run_grade(status=1)
    write_files(tmp_path, {"out/results.json": b'{"format": 2}'})
    assert "newer toolcourse" in run_grade(status=1)
    assert (tmp_path / "out/grades.csv").read_bytes() == b"mine"


def test_equal_marks_share_an_instance_and_an_override_changes_only_one(tmp_path):
    notebooks = {"kim": SubmissionBuilder(), "lee": SubmissionBuilder(), "sam": SubmissionBuilder()}
    write_overrides(tmp_path / "out", "sam,can_supply,1,Late")
    current = list(grade_notebooks(tmp_path, notebooks).values())
    for submissions in (current, load_results(tmp_path / "out/results.json").submissions):
        kim, lee, sam = (submission.exercises["can_supply"] for submission in submissions)
        assert kim is lee
        assert (kim.points, kim.overridden, sam.points, sam.overridden) == (2, False, 1, True)
