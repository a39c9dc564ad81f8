"""Flags for answers that match the published solution or each other."""

import pytest

from tests.support.submissions import (
    ROOT,
    SLUG,
    SubmissionBuilder,
    read_column,
    read_page,
    write_files,
)
from toolcourse.grading.results import Submission, load_results
from toolcourse.grading.similarity.detection import SimilarityDetector
from toolcourse.grading.similarity.fingerprints import extract_answers
from toolcourse.grading.submissions.notebook_parsing import Course
from toolkit.course import registry

ORIGINAL = """
def is_valid(data):
    keys = sorted(data) if isinstance(data, dict) else []
    return keys == ["quantity", "sku"] and type(data["quantity"]) is int and data["sku"] != ""

def parse_reservation(text):
    try:
        data = json.loads(text)
    except Exception as error:
        data = None
    return {"status": "ok", "value": data} if is_valid(data) else {"status": "invalid_arguments"}
"""
DISGUISED = '''
def parse_reservation(s: str) -> dict:
    """My own work."""
    try:
        d: object = json.loads(s)  # parse it
    except Exception as e:
        d = None
    return ({'status': 'ok', 'value': d}
            if accept(d) else {'status': 'invalid_arguments'})

def accept(x):
    k = sorted(x) if isinstance(x, dict) else []

    return k == ['quantity', 'sku'] and type(x['quantity']) is int and x['sku'] != ''
'''
ESSAY = "The library should keep a table of permitted tools, and hide other members' loans too."


def build_notebook(code=None, written=""):
    notebook = SubmissionBuilder("exercises", written)
    return notebook.set_source("def parse_reservation", code) if code else notebook


@pytest.fixture
def find_flags(tmp_path):
    def find_flags(notebooks, slug=SLUG):
        write_files(tmp_path, notebooks)
        ready = [
            (Submission(student=name, file=name, lesson=slug, status="graded"), tmp_path / name)
            for name in notebooks
        ]
        flags = SimilarityDetector(ready, Course()).find_flags()
        return [(flag.item, flag.students, flag.matches_solution) for flag in flags]

    return find_flags


def test_renamed_and_reformatted_copy_is_grouped(find_flags):
    codes = {"a": ORIGINAL, "b": DISGUISED, "c": ORIGINAL.replace("is int and", "is int or")}
    notebooks = {name: build_notebook(code) for name, code in codes.items()}
    assert find_flags(notebooks) == [("parse_reservation", ["a", "b"], False)]


def test_fingerprint_distinguishes_how_variables_are_used():
    first, second = (
        extract_answers([f"def f(a, b): return {body}"], ["f"])["f"][0] for body in ("a-b", "b-a")
    )
    assert first.fingerprint != second.fingerprint


def test_short_answers_and_predictions_are_not_flagged(find_flags):
    flags = find_flags(
        {
            "a": SubmissionBuilder(written="Use an allow-list."),
            "b": SubmissionBuilder(written="Use an allow-list."),
        }
    )
    assert {item for item, *_ in flags} == {"parse_reservation", "dispatch_order_status"}


def test_medium_answer_that_much_of_the_class_shares_is_not_flagged(find_flags):
    flags = find_flags({str(number): SubmissionBuilder() for number in range(6)})
    assert [item for item, *_ in flags] == ["parse_reservation"]


@pytest.mark.parametrize("slug", registry.get_lessons())
def test_solutions_are_flagged_and_starters_are_not(find_flags, slug):
    solution, starter = (
        (ROOT / d / f"{slug}.ipynb").read_bytes() for d in ("solutions", "exercises")
    )
    flags = find_flags({"a": solution, "b": starter, "c": starter}, slug)
    assert all(students == ["a"] and matches for _, students, matches in flags)
    if task := registry.find_lesson(slug).written:
        assert task.name in [item for item, *_ in flags]


def test_written_answers_match_despite_case_and_light_edits(find_flags):
    course = Course()
    model_answer = course.get_written_text(SLUG, course.get_cells("solutions", SLUG))
    texts = {
        "a": ESSAY,
        "b": f"**{ESSAY.upper()}**",
        "c": "Hi. " + model_answer.replace("would", "will"),
    }
    flags = find_flags({name: build_notebook(written=text) for name, text in texts.items()})
    assert flags == [("apply_dispatch", ["c"], True), ("apply_dispatch", ["a", "b"], False)]


@pytest.mark.parametrize(
    "code",
    ["def (", "\0", "x = " + "-" * 9000 + "1", "x = 0x" + "f" * 9000, "x = " + "1+" * 2000 + "1"],
    ids=["syntax error", "null byte", "deep nesting", "huge integer", "long expression"],
)
def test_unusual_code_does_not_abort_the_search(find_flags, code):
    assert find_flags({"a": build_notebook(code)}) == []


def test_flags_are_reported_and_change_no_mark(run_grade, tmp_path):
    notebooks = {
        "ann": build_notebook(ORIGINAL),
        "bob": build_notebook(DISGUISED),
        "cy": SubmissionBuilder(),
    }
    write_files(
        tmp_path / "in", {f"{name}.ipynb": notebook for name, notebook in notebooks.items()}
    )
    output = run_grade()
    assert "Identical answers (parse_reservation): ann, bob." in output
    assert "Matches the published solution (parse_reservation): cy." in output
    notes = read_column(tmp_path / "out/grades.csv", "Notes")
    assert "same as that of bob" in notes["ann"] and "published solution" in notes["cy"]
    assert read_column(tmp_path / "out/grades.csv", "Total")["cy"] == "11"
    assert {s.status for s in load_results(tmp_path / "out/results.json").submissions} == {"graded"}

    report = read_page(tmp_path / "out/class.html")
    left, right = report.select(".comparison")[-1].select("pre")
    assert "def is_valid" in left.text and "def accept" in right.text
    assert report.find("a", href="code/bob.html")
    assert DISGUISED in read_page(tmp_path / "out/code/bob.html").text
    assert "bob" not in read_page(tmp_path / "out/feedback/ann.html").text
