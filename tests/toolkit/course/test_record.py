import json
import subprocess
import sys
from pathlib import Path

import pytest

from toolkit.course import registry
from toolkit.course.lesson import Lesson
from toolkit.course.record import Record, RecordError, find_workspace

FORMAT_1 = """\
{"format": 1, "time": "2027-01-05T09:00:00+00:00", "event": "path", "path": "planners"}
{"format": 1, "time": "2027-01-05T09:01:00+00:00", "event": "check", "exercise": "a", "passed": false}
{"format": 1, "time": "2027-01-05T09:02:00+00:00", "event": "hint", "exercise": "a", "number": 1}
{"format": 1, "time": "2027-01-05T09:03:00+00:00", "event": "solution", "exercise": "a"}
{"format": 1, "time": "2027-01-05T09:04:00+00:00", "event": "check", "exercise": "a", "passed": true}
{"format": 1, "event": "quiz", "lesson": "01", "question": "Who?", "option": "We", "right": true}
"""  # noqa: E501


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_format_1_is_read_completely(workspace, start, newline):
    record = Record(workspace)
    record.file.write_text(start + FORMAT_1, encoding="utf-8", newline=newline)
    history = record.read()
    assert (history.path, history.passed) == ("planners", {"a"})
    assert (history.attempt_counts, history.hint_counts) == ({"a": 2}, {"a": 1})
    assert history.quiz_choices == {"01": {"Who?": "We"}}


def test_latest_check_determines_passed(workspace):
    record = Record(workspace)
    record.append("check", exercise="a", passed=True)
    record.append("check", exercise="a", passed=False)
    assert record.read().passed == set()


@pytest.mark.parametrize("truncated_line", [b'{"format": 1, "event": "ch', b"\x00\x00\xff", b"17"])
def test_truncated_line_is_skipped(workspace, truncated_line):
    record = Record(workspace)
    record.append("check", exercise="before", passed=True)
    with record.file.open("ab") as file:
        file.write(truncated_line)
    record.append("check", exercise="after", passed=True)
    assert record.read().passed == {"before", "after"}


def test_concurrent_appends_are_all_stored(workspace):
    script = (
        "from toolkit.course.record import find_active_record\n"
        "for _ in range(150): find_active_record().append('hint', exercise='a')"
    )
    kernels = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(2)]
    assert [kernel.wait() for kernel in kernels] == [0, 0]
    assert Record(workspace).read().hint_counts == {"a": 300}


def test_newer_format_is_rejected_unmodified(workspace):
    record = Record(workspace)
    record.file.write_bytes(b'{"format": 3}\n')
    with pytest.raises(RecordError, match="Upgrade toolcourse"):
        record.read()
    assert record.file.read_bytes() == b'{"format": 3}\n'


def test_find_workspace_searches_only_parents(workspace):
    assert find_workspace(workspace / "exercises") == workspace
    assert find_workspace(workspace.parent) is None


def test_every_format_1_quiz_choice_maps_to_a_current_option(workspace):
    """The file was written by version 0.1, by choosing every option of every quiz."""
    lines = (Path(__file__).parent / "data/quiz-format-1.jsonl").read_bytes().splitlines()
    record, matched = Record(workspace), set()
    for line in lines:
        record.file.write_bytes(line)
        entry = json.loads(line)
        [(question_id, option_id)] = record.read().quiz_choices[entry["lesson"]].items()
        [question] = [q for q in registry.find_lesson(entry["lesson"]).quiz if q.id == question_id]
        [option] = [option for option in question.options if option.id == option_id]
        assert option.is_correct == entry["right"]
        matched.add((entry["lesson"], question_id, option_id))
    assert len(matched) == len(lines) == 256


def test_new_quiz_choice_replaces_format_1_choice(workspace):
    record = Record(workspace)
    line = (Path(__file__).parent / "data/quiz-format-1.jsonl").read_bytes().splitlines()[0]
    record.file.write_bytes(line)
    assert record.read().quiz_choices == {"01_spec_call_response": {"q1": "b"}}
    record.append("quiz", lesson="01_spec_call_response", question="q1", option="a")
    assert record.read().quiz_choices == {"01_spec_call_response": {"q1": "a"}}


@pytest.mark.parametrize(("question_id", "option_id"), [("q1", "b"), ("q2", "a")])
def test_duplicate_quiz_id_is_rejected(question_id, option_id):
    lesson = Lesson("90_ids", "Ids")
    lesson.question("First?", id="q1", correct=("a", "A", "."), incorrect=[("b", "B", ".")])
    with pytest.raises(ValueError, match="duplicate"):
        lesson.question(
            "Second?", id=question_id, correct=("a", "A", "."), incorrect=[(option_id, "B", ".")]
        )
