"""Lesson 00's cells set the learning path, and record nothing else."""

import pytest

from tests.support.notebooks import read_cells
from toolkit.course.record import Record


@pytest.fixture
def record(tmp_path, monkeypatch):
    for directory in ("notebooks", "exercises"):
        (tmp_path / directory).mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    monkeypatch.delenv("TOOLCOURSE_RECORD", raising=False)
    return Record(tmp_path)


def run_lesson(my_path="..."):
    namespace = {}
    for kind, source in read_cells("notebooks", "00_start_here"):
        if kind == "code":
            exec(source.replace("my_path = ...", f"my_path = {my_path}"), namespace)


@pytest.mark.parametrize("path", ["planners", "programmers"])
def test_unedited_lesson_keeps_path_and_records_no_attempt(record, path):
    run_lesson('"planners"')
    run_lesson(repr(path))
    run_lesson()
    history = record.read()
    assert history.path == path
    assert not history.attempt_counts
    assert not history.hint_counts


@pytest.mark.parametrize("typed", ["Planners", "planner", " PLANNERS "])
def test_path_input_is_normalized(record, typed):
    run_lesson(repr(typed))
    assert record.read().path == "planners"
