import json

import jupytext
import nbformat
import pytest

from tests.support.tiny_course import DOUBLE, FILE, SLUG, read_tree, replace_text
from toolcourse import kernel, notebooks, solution_blocks
from toolkit.course import registry
from toolkit.course.lesson import Written


def test_exercises_have_placeholders_and_no_solutions(built_course):
    path = built_course / "exercises" / FILE
    nbformat.validate(exercises := notebooks.read_notebook(path))
    _, _, double, check, choice, _, prompt, essay = exercises.cells
    assert double.source == (
        "def tiny_double(n):\n    raise NotImplementedError  # replace this line with your answer"
    )
    assert choice.source == 'tiny_choice = {"who": ...}'
    assert prompt.source == f"**Your answer**\n\n{solution_blocks.WRITTEN_INVITATION}"
    assert (essay.cell_type, essay.source) == ("raw", "")
    assert all(cell.metadata.deletable is False for cell in exercises.cells[2:])
    assert "tiny_double: not attempted" in check.outputs[0].data["text/plain"]
    assert "wrong payment" not in path.read_text(encoding="utf-8")


@pytest.mark.parametrize("directory", ["solutions", "exercises"])
def test_nbgrader_metadata_matches_registry(built_course, directory):
    metadata = [
        cell.metadata.get("nbgrader")
        for cell in notebooks.read_notebook(built_course / directory / FILE).cells
    ]
    assert [
        (m.grade_id, m.solution, m.grade, m.locked, m.get("points")) for m in metadata if m
    ] == [
        ("tiny_double-answer", True, False, False, None),
        ("tiny_double", False, True, True, 3),
        ("tiny_choice-answer", True, False, False, None),
        ("tiny_choice", False, True, True, 1),
        ("tiny_essay", True, True, False, 5),
    ]


def test_stored_outputs_are_normalized(built_course):
    lesson = notebooks.read_notebook(built_course / "notebooks" / FILE)
    _, printing, widget, failing = lesson.cells
    assert [o.get("text") or o.data["text/plain"] for o in printing.outputs] == ["one\ntwo\n", "42"]
    assert set(widget.outputs[0].data) == {"text/html", "text/plain"}
    assert failing.outputs[0].traceback == ["ZeroDivisionError: division by zero"]
    assert "widgets" not in lesson.metadata
    assert printing.metadata == {}


def test_jupytext_round_trip_rebuilds_identical_bytes(course, run_command):
    before = read_tree(course)
    for directory in ("notebooks", "solutions"):
        text = jupytext.writes(jupytext.read(course / directory / FILE), "py:percent")
        jupytext.write(jupytext.reads(text, "py:percent"), course / directory / FILE)
    assert "toolcourse build" in run_command("build", "--check", status=1)
    assert "wrote exercises" not in run_command("build", "90")
    assert read_tree(course) == before


def test_edited_solution_is_reported_and_rebuilt(course, run_command):
    run_command("build", "--check")
    stale = (course / "exercises" / FILE).read_bytes()
    replace_text(course / "solutions" / FILE, "Double a number.", "Return twice a number.")
    run_command("build", "--check", status=1)
    run_command("build", course / "solutions" / FILE)
    assert (
        notebooks.read_notebook(course / "exercises" / FILE).cells[0].source
        == "Return twice a number."
    )
    run_command("build", "--check")
    (course / "exercises" / FILE).write_bytes(stale)
    assert "drifted" in run_command("build", "--check", status=1)


@pytest.mark.parametrize("metadata_key", ['"toolcourse": {', '"lost": {'])
def test_answers_typed_into_exercises_are_never_overwritten(course, run_command, metadata_key):
    replace_text(course / "exercises" / FILE, "raise NotImplementedError", "return 2 * n")
    replace_text(course / "exercises" / FILE, '"toolcourse": {', metadata_key)
    before = read_tree(course)
    assert "manual edits" in run_command("build", status=1)
    assert read_tree(course) == before


def test_solution_that_fails_its_check_is_not_stored(course, run_command):
    (course / "notebooks" / FILE).unlink()
    replace_text(course / "solutions" / FILE, "n + n", "n + 1")
    before = read_tree(course)
    assert "Twice four is eight" in run_command("build", status=1)
    assert read_tree(course) == before


def test_build_reports_failing_cell(course, run_command):
    replace_text(course / "notebooks" / FILE, "6 * 7", "six * 7")
    output = run_command("build", status=1)
    assert f"notebooks/{FILE}: code cell 1" in output
    assert "NameError" in output


def test_build_preserves_concurrent_save(course, run_command, monkeypatch):
    def execute_with_concurrent_save(notebook, directory):
        replace_text(course / "notebooks" / FILE, "The café", "The new café")
        return notebook

    monkeypatch.setattr(kernel, "execute_notebook", execute_with_concurrent_save)
    assert "saved while" in run_command("build", status=1)
    assert notebooks.read_notebook(course / "notebooks" / FILE).cells[0].source == "# The new café"


def test_check_runs_no_kernel_and_writes_nothing(course, run_command, monkeypatch):
    monkeypatch.delattr(kernel, "execute_notebook")
    (course / "exercises" / FILE).unlink()
    before = read_tree(course)
    assert "missing" in run_command("build", "--check", status=1)
    assert read_tree(course) == before


@pytest.mark.parametrize("directory", notebooks.DIRECTORIES)
def test_check_rejects_cleared_outputs(course, run_command, directory):
    path = course / directory / FILE
    path.write_bytes(
        notebooks.serialize_notebook(notebooks.clear_outputs(notebooks.read_notebook(path)))
    )
    assert "outputs are not those of a build" in run_command("build", "--check", status=1)


def test_check_detects_changed_points(run_command):
    registry.get_lessons()[SLUG].written = Written("tiny_essay", 9)
    assert "points changed" in run_command("build", "--check", status=1)


def test_check_rejects_local_path_in_output(course, run_command):
    replace_text(course / "notebooks" / FILE, '"42"', json.dumps(str(course)))
    assert "this machine's path" in run_command("build", "--check", status=1)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('check(\\"tiny_choice\\")', "pass", "no check"),
        ('check(\\"tiny_choice\\")', 'check(\\"tiny_other\\")', "tiny_other"),
        ("    ### END SOLUTION", "", "markers are unbalanced"),
        ("<!-- ### END SOLUTION -->", "", "markers are unbalanced"),
        ("<!-- ### BEGIN SOLUTION -->", "", "0 written answers"),
        ("**Your answer**", "Answer", "must start with"),
        ('"cells"', "cells", "cannot be read"),
    ],
)
def test_build_reports_malformed_solution_notebook(course, run_command, old, new, cause):
    replace_text(course / "solutions" / FILE, old, new)
    assert cause in run_command("build", status=1)


@pytest.mark.parametrize("text", ["3", "03", "03_dispatch", "Dispatch", "a/03_dispatch.ipynb"])
def test_find_lesson_accepts_number_name_slug_and_path(text):
    assert notebooks.find_lesson(text, ["00_start", "03_dispatch", "13_x"]) == "03_dispatch"


def test_unknown_lesson_error_lists_slugs(run_command):
    assert f"the lessons are {SLUG}" in run_command("build", "9", status=1)


def test_placeholder_is_ellipsis_in_class_and_raise_in_method():
    source = """class Order:
    ### BEGIN SOLUTION
    def total(self):
        return 1
    ### END SOLUTION

    async def send(self):
        if self:
            ### BEGIN SOLUTION
            return 2
            ### END SOLUTION"""
    lines = [
        line.split("  #")[0] for line in solution_blocks.make_code_starter(source).splitlines()
    ]
    assert lines[1] == "    ..."
    assert lines[-1] == "            raise NotImplementedError"
    assert len(lines) == 6


def test_solution_source_extracts_cell_or_block(built_course, tmp_path):
    complete = notebooks.read_solution_source(built_course, SLUG, "tiny_double")
    assert complete.splitlines() == [line for line in DOUBLE.splitlines() if "###" not in line]
    block = notebooks.read_solution_source(built_course, SLUG, "tiny_choice")
    assert block == 'tiny_choice = {"who": "our code"}'
    assert notebooks.read_solution_source(built_course, SLUG, "unheard_of") is None
    assert notebooks.read_solution_source(tmp_path, SLUG, "tiny_double") is None
