import pytest

from tests.support.sample_answers import can_supply as correct_answer
from toolkit.course import check, choose_path, hint, learner, quiz, registry, solution
from toolkit.course.record import Record


def run_check(**names):
    exec('check("can_supply")', {"check": check, **names})


def test_attempts_are_shown_and_recorded(workspace, capsys):
    run_check()
    assert "can_supply: not attempted" in capsys.readouterr().out
    run_check(can_supply=lambda *args: None)
    assert 'hint("can_supply")' in capsys.readouterr().out
    run_check(can_supply=correct_answer)
    assert capsys.readouterr().out == "✓ can_supply: passed\n"
    history = Record(workspace).read()
    assert (history.attempt_counts, history.passed) == ({"can_supply": 2}, {"can_supply"})


def test_under_nbgrader_only_a_pass_does_not_raise(workspace, monkeypatch):
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    run_check(can_supply=correct_answer)
    with pytest.raises(AssertionError, match="not attempted"):
        run_check()
    assert not Record(workspace).file.exists()


def test_recording_can_be_disabled(workspace, monkeypatch):
    monkeypatch.setenv("TOOLCOURSE_RECORD", "off")
    run_check(can_supply=correct_answer)
    assert not Record(workspace).file.exists()


def test_verdict_is_shown_when_record_is_unwritable(workspace, capsys):
    Record(workspace).file.mkdir()
    run_check(can_supply=correct_answer)
    output = capsys.readouterr().out
    assert "passed" in output
    assert "Cannot write" in output


def test_each_hint_call_reveals_one_more(workspace, capsys):
    learner._hint_counts.clear()
    for number in (1, 2, 3, 3):
        hint("can_supply")
        output = capsys.readouterr().out
        assert f"hint {number} of 3" in output
        assert ("3. " in output) == (number == 3)
    assert Record(workspace).read().hint_counts == {"can_supply": 4}


def test_no_solution_is_shown_in_a_copy_without_them(workspace, capsys):
    solution("can_supply")
    assert "no solution here" in capsys.readouterr().out


def test_solution_is_shown_from_the_workspace(monkeypatch, request, capsys):
    monkeypatch.chdir(request.config.rootpath / "exercises")
    solution("can_supply")
    output = capsys.readouterr().out
    assert "def can_supply" in output
    assert "SOLUTION" not in output


def test_quiz_records_and_restores_choice_by_id(workspace, monkeypatch):
    panel_arguments = []
    monkeypatch.setattr(
        "toolkit.views.quiz.create_quiz_panel", lambda *args: panel_arguments.append(args)
    )
    question = registry.find_lesson("03_dispatch").quiz[0]
    quiz("03_dispatch")
    _, chosen, on_choose = panel_arguments.pop()
    assert chosen == {}
    on_choose(question, question.options[2])
    quiz("03_dispatch")
    assert panel_arguments.pop()[1] == {question.id: question.options[2].id}


def test_path_is_recorded(workspace):
    choose_path("planners")
    assert Record(workspace).read().path == "planners"
    with pytest.raises(ValueError, match="got 'managers'"):
        choose_path("managers")


@pytest.mark.parametrize("function", [check, hint, solution])
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("name", 'no exercise named "name"'),
        ("can_suply", 'Did you mean "can_supply"?'),
        (correct_answer, 'in quotes, such as "can_supply"'),
        (..., "in quotes"),
    ],
)
def test_invalid_exercise_name_is_explained(workspace, capsys, function, name, expected):
    function(name)
    assert expected in capsys.readouterr().out
    assert not Record(workspace).file.exists()


@pytest.mark.parametrize("directory", ["notebooks", "solutions"])
def test_check_in_lesson_or_solution_is_not_recorded(workspace, monkeypatch, capsys, directory):
    (workspace / directory).mkdir(exist_ok=True)
    monkeypatch.chdir(workspace / directory)
    run_check(can_supply=correct_answer)
    assert "passed" in capsys.readouterr().out
    assert not Record(workspace).file.exists()


@pytest.mark.parametrize(
    ("answer", "state"), [(" Text", "passed"), ("refunds", "not yet"), (3, "not yet")]
)
def test_demonstration_is_checked_but_not_recorded(workspace, capsys, answer, state):
    exec('check("practice_answer")', {"check": check, "practice_answer": answer})
    solution("practice_answer")
    output = capsys.readouterr().out
    assert f"practice_answer: {state}" in output
    assert 'practice_answer = "text"' in output
    assert not Record(workspace).file.exists()
