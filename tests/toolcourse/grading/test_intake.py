"""Each file of a download is attributed to a student and classified."""

import unicodedata

import pytest

from tests.support.submissions import (
    ROOT,
    SLUG,
    SubmissionBuilder,
    build_incorrect_submission,
    build_zip,
    write_files,
)
from toolcourse.errors import CommandError
from toolcourse.grading.submissions import archives
from toolcourse.grading.submissions.intake import classify_files
from toolcourse.grading.submissions.notebook_parsing import Course

SOLVED, INCORRECT = SubmissionBuilder(), build_incorrect_submission()
LESSON = (ROOT / "notebooks" / f"{SLUG}.ipynb").read_bytes()


@pytest.fixture(params=["zip", "directory"])
def classify_inputs(request, tmp_path):
    def classify_inputs(files):
        source = write_files(tmp_path / "class", files) if request.param == "directory" else None
        source = source or write_files(tmp_path, {"class.zip": build_zip(files)}) / "class.zip"
        (tmp_path / "store").mkdir()
        return classify_files(
            archives.list_input_files(source, tmp_path / "store"), Course(), "class"
        )

    return classify_inputs


LAYOUTS = {
    "canvas": (
        ["kimminsu_101_9001_03_dispatch.ipynb", "leeo_LATE_102_9002_hw-1.ipynb"],
        [("kimminsu", "101"), ("leeo", "102")],
    ),
    "canvas namesakes": (
        ["kim_101_9001_a.ipynb", "kim_102_9002_a.ipynb"],
        [("kim 101", "101"), ("kim 102", "102")],
    ),
    "canvas anonymous": (
        ["anon_aB3x9_9001_a.ipynb", "LATE_anon_7_9002_a.ipynb"],
        [("anon 7", "7"), ("anon aB3x9", "aB3x9")],
    ),
    "moodle": (
        [
            unicodedata.normalize("NFD", "김민수_7_assignsubmission_file_/03_dispatch.ipynb"),
            "Ann O'Neil_8_assignsubmission_file/x.ipynb",
            "Bo Li_9_assignsubmission_file_x.ipynb",
        ],
        [("Ann O'Neil", "8"), ("Bo Li", "9"), ("김민수", "7")],
    ),
    "blackboard": (
        [f"Week_3_{student}_attempt_2026-08-01-10-00-00_a.ipynb" for student in ("j_kim", "lee2")],
        [("j_kim", ""), ("lee2", "")],
    ),
    "blackboard, two weeks": (
        [
            f"{week}_{student}_attempt_2026-08-01-10-00-00_a.ipynb"
            for week, student in [("A", "j_kim"), ("A", "s_kim"), ("B", "lee"), ("B", "y_kim")]
        ],
        [("j_kim", ""), ("lee", ""), ("s_kim", ""), ("y_kim", "")],
    ),
    "directories": (["all/kim/x.ipynb", "all/lee/exercises/y.ipynb"], [("kim", ""), ("lee", "")]),
    "files": (
        ["submissions/03_dispatch_kim.ipynb", "submissions/lee_03_dispatch.ipynb"],
        [("kim", ""), ("lee", "")],
    ),
    "by lesson": (["03_dispatch/kim.ipynb", "03_dispatch/lee.ipynb"], [("kim", ""), ("lee", "")]),
    "canvas digits": (["s01_5_9003_dispatch.ipynb"], [("s01", "5")]),
    "dates": (
        ["a_2027_01_05.ipynb", "b_2027_01_05.ipynb"],
        [("a_2027_01_05", ""), ("b_2027_01_05", "")],
    ),
    "course prefix": (
        [f"AI개론_01_202410000{n}_{name}.ipynb" for n, name in enumerate("김이")],
        [("AI개론_01_2024100000_김", ""), ("AI개론_01_2024100001_이", "")],
    ),
    "course prefix, unpadded sections": (
        [f"인공지능_{n // 2 + 1}_202410000{n}_학생.ipynb" for n in range(3)],
        [(f"인공지능_{n // 2 + 1}_202410000{n}_학생", "") for n in range(3)],
    ),
    "course prefix, long section": (
        [f"ai_1001_202410000{n}_kim.ipynb" for n in range(6)],
        [(f"ai_1001_202410000{n}_kim", "") for n in range(6)],
    ),
    "moodle namesakes": (
        [f"hw2/Kim_{id}_assignsubmission_file/a.ipynb" for id in (7, 8)]
        + ["hw3/Kim_9_assignsubmission_file/a.ipynb"],
        [("Kim 7", "7"), ("Kim 8", "8"), ("Kim 9", "9")],
    ),
    "one student": (["kim/anything.ipynb"], [("kim", "")]),
    "numbers": (["kim_2027_03_dispatch.ipynb", "007.ipynb.txt"], [("007", ""), ("kim_2027", "")]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_identifies_students(classify_inputs, layout):
    names, students = LAYOUTS[layout]
    intake = classify_inputs(dict.fromkeys(names, SOLVED))
    assert [(s.student, s.student_id) for s, _ in intake.ready] == students
    assert {s.lesson for s in intake.submissions} == {SLUG}


def test_nested_zips_are_read_and_system_files_ignored(classify_inputs):
    inner = build_zip({"my-course/exercises/a.ipynb": SOLVED, "__MACOSX/._a.ipynb": b"\0"})
    intake = classify_inputs(
        {"kim_1_2_work.zip": inner, "lee.zip": inner, ".ipynb_checkpoints/x.ipynb": INCORRECT}
    )
    assert [(s.student, s.file) for s, _ in intake.ready] == [
        ("kim", "kim_1_2_work.zip/my-course/exercises/a.ipynb"),
        ("lee", "lee.zip/my-course/exercises/a.ipynb"),
    ]
    assert len(intake.ignored) == 3


def test_ungradable_files_have_a_reason(classify_inputs):
    causes = {
        "broken.ipynb": (bytes(SOLVED)[:500], "JSON is invalid"),
        "empty.ipynb": (b"", "JSON is invalid"),
        "list.ipynb": (b"[1]", "not a notebook"),
        "printed.pdf": (b"%PDF-1.7", "PDF"),
        "lesson.ipynb": (LESSON, "is the lesson"),
        "scratch.ipynb": (b'{"cells": []}', "no exercise"),
        "long.ipynb": (SubmissionBuilder().append_cells(*["1"] * 2001), "more than 2,000 cells"),
        "mixed.ipynb": (
            SubmissionBuilder().append_cells("table_call = {}", "cake_spec = {}"),
            "exercises of both",
        ),
        "twice/a.ipynb": (SOLVED, "twice/b.ipynb is the final"),
        "twice/b.ipynb": (INCORRECT, "twice/a.ipynb is the final"),
        "damaged.zip": (b"PK", "cannot be extracted"),
        "escapes.zip": (build_zip({"../a.ipynb": SOLVED}), "outside the archive"),
    }
    intake = classify_inputs({name: content for name, (content, _) in causes.items()})
    assert not intake.ready and len(intake.submissions) == len(causes)
    for submission in intake.submissions:
        assert causes[submission.file][1] in submission.reason


def test_blackboard_attempt_without_file_keeps_its_student(classify_inputs):
    names = [f"HW_{student}_attempt_2026-08-01-10-00-00" for student in ("ann_lee", "bo")]
    intake = classify_inputs(
        {f"{names[0]}_a.ipynb": SOLVED} | {f"{name}.txt": b"Name:" for name in names}
    )
    ann, bo = intake.submissions
    assert (ann.student, ann.reason, bo.student) == ("ann_lee", "", "bo")
    assert "has no file" in bo.reason and len(intake.ignored) == 1


def test_single_students_directory_is_not_a_wrapper(classify_inputs):
    intake = classify_inputs({"kim/a.ipynb": SOLVED, "kim/b.ipynb": INCORRECT, "README.txt": b""})
    assert [s.student for s in intake.submissions] == ["README", "kim", "kim"] and not intake.ready


def test_provably_superseded_files_are_ignored(classify_inputs):
    later = [
        "HW_bo_attempt_2026-08-02-09-00-00_a.ipynb",
        "copy/a.ipynb",
        "starter/b.ipynb",
        f"whole/exercises/{SLUG}.ipynb",
    ]
    earlier = {
        "HW_bo_attempt_2026-08-01-10-00-00_a.ipynb": INCORRECT,
        "HW_bo_attempt_2026-08-01-10-00-00.txt": b"Name: Bo",
        "copy/b.ipynb": SOLVED,
        "starter/a.ipynb": SubmissionBuilder("exercises"),
        f"whole/exercises/{SLUG}.old-1.ipynb": INCORRECT,
        f"whole/solutions/{SLUG}.ipynb": SubmissionBuilder(written="The model answer."),
        f"whole/notebooks/{SLUG}.ipynb": LESSON,
    }
    intake = classify_inputs(dict.fromkeys(later, SOLVED) | earlier)
    assert [submission.file for submission, _ in intake.ready] == later
    assert {file.file for file in intake.ignored} == set(earlier)


@pytest.mark.parametrize("name", ["../a.ipynb", "/tmp/a.ipynb", "x\\..\\..\\a.ipynb", "C:\\a"])
def test_zip_with_path_traversal_is_rejected(tmp_path, name):
    write_files(tmp_path, {"class.zip": build_zip({"kim.ipynb": SOLVED, name: SOLVED})})
    with pytest.raises(CommandError, match="outside the archive"):
        archives.list_input_files(tmp_path / "class.zip", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["class.zip"]


@pytest.mark.parametrize("limit", ["MAX_FILE_COUNT", "MAX_TOTAL_BYTES"])
def test_zip_over_a_limit_is_not_extracted(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(archives, limit, 2)
    write_files(tmp_path, {"class.zip": build_zip({f"{n}.ipynb": SOLVED for n in range(3)})})
    with pytest.raises(CommandError, match="exceeds the limit"):
        archives.list_input_files(tmp_path / "class.zip", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["class.zip"]


def classify_unflagged_zip(directory, name):
    """Return the students of a zip whose entry is named by the bytes `name`, with no UTF-8 flag."""
    packed = build_zip({"#" * len(name) + ".ipynb": SOLVED}).replace(b"#" * len(name), name)
    found = archives.list_input_files(
        write_files(directory, {"a.zip": packed}) / "a.zip", directory
    )
    return [submission.student for submission, _ in classify_files(found, Course(), "a").ready]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("김민수", "utf-8"), ("Müller", "utf-8"), ("김민수", "cp949"), ("田中太郎", "cp932")],
)
def test_unflagged_zip_names_are_decoded(tmp_path, name, encoding):
    assert classify_unflagged_zip(tmp_path, name.encode(encoding)) == [name]


def test_ambiguous_encoding_is_an_error_only_in_a_students_name(tmp_path):
    assert classify_unflagged_zip(tmp_path, "kim_1_2_숙제".encode("cp949")) == ["kim"]
    with pytest.raises(CommandError, match=r"encoding .* unknown.*grade the directory"):
        classify_unflagged_zip(tmp_path, "숙제".encode("cp949"))


@pytest.mark.parametrize(
    "names",
    [
        ["kim_101_99_a.ipynb", "kim_101_100_a-1.ipynb", "lee_102_7_a.ipynb"],
        [f"{hw}_kim_attempt_2026-08-0{day}-09-00-00_a.ipynb" for day, hw in enumerate("AB", 1)],
    ],
    ids=["canvas file IDs", "two blackboard assignments"],
)
def test_versions_that_the_names_do_not_order_need_review(classify_inputs, names):
    intake = classify_inputs(dict(zip(names, [SOLVED, INCORRECT, SOLVED], strict=False)))
    reasons = [s.reason for s in intake.submissions if s.student == "kim"]
    assert len(reasons) == 2 and all("final version" in reason for reason in reasons)
    assert not intake.ignored


def test_names_that_may_be_canvas_or_a_section_need_review(classify_inputs):
    intake = classify_inputs({"cs_1_1001_kim.ipynb": SOLVED, "cs_1_1002_lee.ipynb": SOLVED})
    assert not intake.ready and not intake.ignored
    assert all("several students" in submission.reason for submission in intake.submissions)


def test_moodle_assignments_share_a_student(classify_inputs):
    lesson_2 = (ROOT / "solutions/02_tool_specs.ipynb").read_bytes()
    intake = classify_inputs(
        {
            "hw2/김민수_7001_assignsubmission_file/a.ipynb": lesson_2,
            "hw2/김민수_7001_assignsubmission_file/b.ipynb": SubmissionBuilder("exercises"),
            "hw3/김민수_7301_assignsubmission_file/b.ipynb": SOLVED,
        }
    )
    students = [(s.student, s.student_id, s.lesson) for s, _ in intake.ready]
    assert students == [("김민수", "7001", "02_tool_specs"), ("김민수", "7301", SLUG)]
