"""Marks are filled into the instructor's export, and nothing else in it changes."""

import csv

import pytest

from tests.support.submissions import (
    SLUG,
    build_incorrect_submission,
    build_zip,
    read_column,
    read_csv,
    write_files,
    write_overrides,
    write_xlsx,
)
from toolcourse.errors import CommandError
from toolcourse.grading.gradebooks.export import fill_gradebook, read_gradebook
from toolcourse.grading.gradebooks.roster import match_roster
from toolcourse.grading.results import Results, Score, Submission
from toolcourse.grading.scoring.overrides import Overrides
from toolcourse.grading.scoring.totals import compute_scores

CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Essay (7),Current Score
    Points Possible,,,,,30.00,(read only)
"Kim, Minsu",101,0042,mkim,A,8.50,85.00
"Lee, Ann",102,0043,alee@cafe.example,A,EX,
"Lee, Ann",103,0044,alee2,B,,
김민수,104,0045,minsu,B,,
"""
MOODLE = (
    "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Feedback comments\r\n"
    'Participant 7,김민수,minsu@cafe.example,Submitted,,100.00,"Line one\nline two"\r\n'
    "Participant 8,Zoë Müller,zoe@cafe.example,Submitted,,100.00,\r\n"
)
GERMAN = (
    "ID;Vollständiger Name;Matrikelnummer;Status;Bewertung;Bestwertung;Zuletzt geändert\r\n"
    "Teilnehmer/in8;Zoë Müller;4711;Zur Bewertung abgegeben;;10,00;-\r\n"
)
BLACKBOARD = (
    '"Last Name","First Name","Username","Student ID","Total [Total Pts: up to 50 Score] |1",'
    '"03 Dispatch [Total Pts: 30 Score] |2"\n"김","민수","mkim","2024100001","","Needs Grading"\n'
)


def build_student(name, points, id="", platform="", possible=15):
    submission = Submission(
        student=name, student_id=id, platform=platform, file="", lesson=None, status="needs_review"
    )
    return submission, Score(points=points, possible=possible)


@pytest.fixture
def fill_export(tmp_path):
    def fill_export(export, *students, column=None, encoding="utf-8", output_encoding=None):
        if isinstance(export, str):
            export = write_files(tmp_path, {"e.csv": export.encode(encoding)}) / "e.csv"
        gradebook = read_gradebook(export)
        submissions = [submission for submission, _ in students]
        results = Results(
            lessons=[SLUG], submissions=submissions, roster=[*gradebook.roster.values()]
        )
        messages = match_roster(results)
        results.students = compute_scores(results, Overrides())
        scores = {submission.student: score for submission, score in students}
        for student in results.students:
            student.total = student.lessons[SLUG] = scores.get(student.student, student.total)
        messages += fill_gradebook(gradebook, results, column)
        return gradebook.sheet.to_bytes().decode(output_encoding or encoding), "\n".join(messages)

    return fill_export


def test_canvas_gets_a_new_column_and_unmatched_students_are_listed(fill_export):
    filled, messages = fill_export(
        CANVAS,
        build_student("kimminsu", 12.5, "101", "canvas"),
        build_student("leeann", None, "102", "canvas"),
        build_student("김민수", 0),
        build_student("Ann Lee", 15),
        build_student("alee2", 15, "999", "canvas"),
    )
    added = [SLUG, "15", "12.5", "", "", "0"]
    assert filled.splitlines() == [
        f"{line},{cell}" for line, cell in zip(CANVAS.splitlines(), added, strict=True)
    ]
    assert "Ann Lee: several rows match" in messages and "alee2: no row matches" in messages


@pytest.mark.parametrize(
    "name",
    [
        "Minsu Kim",
        "kim_minsu",
        "mkim",
        "0042",
        "101",
        "2024100001_Kim Minsu",
        "AI_01_2024100001_민수",
    ],
)
def test_directory_name_matches_its_row(fill_export, name):
    export = CANVAS.replace("0042", "2024100001") if "2024" in name else CANVAS
    assert fill_export(export, build_student(name, 9))[0].splitlines()[2].endswith(",9")


def test_student_number_that_contradicts_the_name_matches_no_row(fill_export):
    filled, messages = fill_export(
        CANVAS.replace("0042", "2024100001"), build_student("2024100001_김민수", 9)
    )
    assert ",9\n" not in filled and "several rows match" in messages


@pytest.mark.parametrize(("title", "column"), [("Essay", "essay"), ("HW 03 Dispatch", None)])
def test_existing_column_is_scaled_and_excused_cell_is_preserved(fill_export, title, column):
    export = CANVAS.replace("Essay", title)
    filled, messages = fill_export(
        export, build_student("mkim", 12), build_student("alee", 3), column=column
    )
    assert filled == export.replace("8.50", "24")
    assert "Replaced 8.50 with 24" in messages and "Kept 'EX'" in messages


def test_ids_converted_to_decimals_match(fill_export):
    filled, _ = fill_export(
        CANVAS.replace(",101,", ",101.0,"), build_student("kim", 9, "101", "canvas")
    )
    assert filled.splitlines()[2].endswith(",9")


def test_planners_score_is_scaled_to_the_column(fill_export):
    assert (
        fill_export(CANVAS, build_student("mkim", 4, possible=5))[0].splitlines()[2].endswith(",12")
    )


def test_canvas_export_with_separate_name_columns(fill_export):
    export = "LastName,FirstName,ID,Section,03 Dispatch (9)\nPoints Possible,,,,100\n김,민수,5,A,\n"
    assert fill_export(export, build_student("김민수", 12))[0] == export.replace("A,", "A,80")


def test_new_canvas_column_declares_its_maximum(fill_export):
    filled, _ = fill_export("Student,ID\nKim,5\n", build_student("kim", 12))
    assert filled == f"Student,ID,{SLUG}\nPoints Possible,,15\nKim,5,12\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_moodle_is_filled_in_place(fill_export, encoding):
    students = (
        build_student("김민수", 12, "7", "moodle"),
        build_student("Zoë Müller", None, "8", "moodle"),
    )
    assert fill_export(MOODLE, *students, encoding=encoding)[0] == MOODLE.replace(
        ',,100.00,"', ',80,100.00,"'
    )


@pytest.mark.parametrize(
    ("encoding", "output_encoding"),
    [("utf-8", "utf-8"), ("utf-16", "utf-16"), ("cp1250", "utf-8-sig"), ("cp1252", "utf-8-sig")],
)
def test_translated_worksheet_with_decimal_commas(fill_export, encoding, output_encoding):
    student = build_student("Zoë Müller", 11, "8", "moodle")
    filled, _ = fill_export(GERMAN, student, encoding=encoding, output_encoding=output_encoding)
    assert filled == GERMAN.replace(";;10,00", ";7,33;10,00")


@pytest.mark.parametrize(
    "header",
    [
        "Maximum grade,Feedback comments,Group,Grade,Identifier,Full name",
        "최고 성적,피드백,모둠,성적,식별자,이름",
    ],
)
@pytest.mark.parametrize("student", [("Kim", 12, "7", "moodle"), ("Kim", 12)])
def test_moodle_worksheet_with_reordered_columns(fill_export, header, student):
    export = f"{header}\n100,,1,,Participant 7,Kim\n"
    assert fill_export(export, build_student(*student))[0] == export.replace(",1,,", ",1,80,")


def test_students_joined_across_moodle_assignments_need_a_unique_name(fill_export):
    students = (
        build_student("김민수", 12, "7", "moodle"),
        build_student("김민수", 12, "301", "moodle"),
    )
    assert ",80," in fill_export(MOODLE, *students)[0]
    filled, messages = fill_export(MOODLE.replace("Zoë Müller", "김민수"), *students)
    assert ",80," not in filled and "several rows match" in messages


@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8-sig"), ("\t", "utf-16")])
@pytest.mark.parametrize("student", [("mkim", 12, "", "blackboard"), ("2024100001_김민수", 12)])
def test_blackboard_is_filled_in_place(fill_export, delimiter, encoding, student):
    export = BLACKBOARD.replace(",", delimiter)
    filled, _ = fill_export(export, build_student(*student), encoding=encoding)
    assert filled == export.replace("Needs Grading", "24")


def test_workbook_export_is_returned_as_csv(fill_export, tmp_path):
    write_xlsx(tmp_path / "e.xlsx", csv.reader(CANVAS.splitlines()))
    filled, _ = fill_export(
        tmp_path / "e.xlsx", build_student("mkim", 12), column="Essay", encoding="utf-8-sig"
    )
    assert filled.splitlines() == CANVAS.replace("8.50", "24").splitlines()


@pytest.mark.parametrize(
    ("export", "column", "expected_message"),
    [
        ("Name,Mark\nKim,\n", None, "no header row"),
        (CANVAS, "Current Score", "--column"),
        (CANVAS.replace("30.00", ""), "Essay", "no maximum"),
        (CANVAS.replace("30.00", "0.00"), "Essay", "no maximum"),
        ("Student,ID,03 Dispatch (9)\nKim,5,\n", None, "no maximum"),
        (MOODLE.replace("100.00", ""), None, "no maximum"),
        ("ID,Name,Bewertung,Gruppe\nTeilnehmer/in8,Kim,,1\n", None, "Cannot identify"),
        (BLACKBOARD.replace("30 Score", "30 Percentage"), None, "no maximum"),
        (BLACKBOARD, "Total", "no maximum"),
        (BLACKBOARD.replace("03 Dispatch", "Essay"), None, "no column for 03_dispatch"),
    ],
)
def test_unknown_column_or_scale_is_an_error(fill_export, export, column, expected_message):
    with pytest.raises(CommandError, match=expected_message):
        fill_export(export, build_student("mkim", 12), column=column)


def test_canvas_download_is_graded_into_its_gradebook(run_command, tmp_path):
    download = build_zip(
        {"kimminsu_LATE_101_5_a.ipynb": build_incorrect_submission(), "leeann_103_6_a.pdf": b"%PDF"}
    )
    write_files(tmp_path, {"all.zip": download, "export.csv": CANVAS.encode()})
    output = run_command("grade", "all.zip", "--out", "marks", "--gradebook", "export.csv")
    assert [row[SLUG] for row in read_csv(tmp_path / "marks/gradebook.csv")] == [
        "15",
        "9",
        "",
        "",
        "",
    ]
    assert "Needs review: leeann_103_6_a.pdf" in output
    assert "Late, with no deduction applied (1): kimminsu." in output
    assert "with no submission (2): Lee, Ann 102, 김민수." in output
    assert read_column(tmp_path / "marks/grades.csv", "Notes")["kimminsu"].startswith("late")
    assert (tmp_path / "export.csv").read_bytes() == CANVAS.encode()


def test_non_submitter_has_a_row_and_can_be_overridden(run_grade, tmp_path):
    write_files(
        tmp_path,
        {"in/kimminsu_101_5_a.ipynb": build_incorrect_submission(), "export.csv": CANVAS.encode()},
    )
    write_overrides(tmp_path / "out", f"김민수,{SLUG},0,", f"0044,{SLUG},3,On paper")
    run_grade("--gradebook", "export.csv")
    assert [row[SLUG] for row in read_csv(tmp_path / "out/gradebook.csv")] == [
        "15",
        "9",
        "",
        "3",
        "0",
    ]
    run_grade()  # The roster is stored.
    totals = read_column(tmp_path / "out/grades.csv", "Total")
    assert totals == {"Lee, Ann 102": "", "Lee, Ann 103": "3", "kimminsu": "9", "김민수": "0"}

    write_files(tmp_path, {"in/김민수_LATE_104_6_a.ipynb": build_incorrect_submission()})
    assert "Stale override" in run_grade()
    assert read_column(tmp_path / "out/grades.csv", "Total")["김민수"] == ""
