"""Requirements that every exercise must meet."""

import ast
import asyncio
import inspect
import sys
from importlib import import_module

import pytest

from tests.support.answer_bank import CORRECT, HARDCODED, INCORRECT
from tests.support.notebooks import ROOT, read_cells
from toolkit.course import assess, registry

EXERCISES = registry.get_exercises()

for module in sorted((ROOT / "tests/support/answers").glob("l*.py")):
    import_module(f"tests.support.answers.{module.stem}")

every_exercise = pytest.mark.parametrize(
    "name", [pytest.param(name, id=f"{e.lesson}-{name}") for name, e in EXERCISES.items()]
)


def find_check_index(directory, name):
    return read_cells(directory, EXERCISES[name].lesson).index(("code", f'check("{name}")'))


def load_answer(directory, name):
    """Run only the setup cell and the answer cell, so that no exercise depends on another."""
    notebook = read_cells(directory, EXERCISES[name].lesson)
    setup = next(source for kind, source in notebook if kind == "code")
    namespace = {"__name__": "__main__"}
    for source in (setup, notebook[find_check_index(directory, name) - 1][1]):
        code = compile(source, "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if inspect.iscoroutine(result := eval(code, namespace)):
            asyncio.run(result)
    return namespace[name]


@every_exercise
def test_starter_is_not_attempted(name):
    verdict = assess(name, load_answer("exercises", name))
    assert verdict.state == "not attempted", verdict


@every_exercise
def test_correct_answers_pass_with_any_seed(name):
    assert CORRECT[name], "Add a correct answer that differs from the solution."
    for answer in (load_answer("solutions", name), *CORRECT[name]):
        for seed in (0, 1, 2027):
            verdict = assess(name, answer, seed=seed)
            assert verdict.passed, verdict


def is_function_exercise(name):
    source = read_cells("exercises", EXERCISES[name].lesson)[
        find_check_index("exercises", name) - 1
    ][1]
    return f"def {name}(" in source


@pytest.mark.parametrize("name", list(filter(is_function_exercise, EXERCISES)))
def test_function_solution_passes_as_async_def(name):
    solution = load_answer("solutions", name)

    async def call_solution_async(*args, **kwargs):
        result = solution(*args, **kwargs)
        return await result if inspect.isawaitable(result) else result

    verdict = assess(name, call_solution_async)
    assert verdict.passed, verdict


@every_exercise
def test_incorrect_answers_fail_a_fixed_case_with_expected_feedback(name):
    assert len(INCORRECT[name]) >= 3, "Add at least three plausible incorrect answers."
    for answer, feedback_id in INCORRECT[name]:
        verdict = assess(name, answer, seed=None)
        assert verdict.state == "not yet", f"This should fail with {feedback_id!r}: {verdict}"
        assert verdict.feedback_id == feedback_id, verdict


@every_exercise
def test_hardcoded_answers_fail(name):
    assert HARDCODED[name], "Add a lookup table of the visible examples."
    for answer in HARDCODED[name]:
        verdict = assess(name, answer)
        assert verdict.state == "not yet", verdict


class Unprintable:
    def __repr__(self):
        raise RuntimeError("no repr")


MALFORMED_ANSWERS = [
    *(None, 0, "", "text", [], {}, {"a": 1}, Unprintable(), Unprintable),
    lambda: None,
    lambda *args, **kwargs: None,
    lambda *args, **kwargs: True,
    lambda *args, **kwargs: Unprintable(),
    lambda *args, **kwargs: 1 / 0,
    lambda *args, **kwargs: sys.exit(0),
]


@every_exercise
def test_malformed_answers_fail_with_short_feedback(name):
    for answer in MALFORMED_ANSWERS:
        verdict = assess(name, answer)
        assert not verdict.passed
        assert verdict.feedback
        assert verdict.feedback_id or verdict.state == "not attempted", verdict
        assert len(verdict.message) < 3000


@every_exercise
def test_statement_matches_minutes_points_and_path(name):
    exercise = EXERCISES[name]
    points = f"{exercise.points} point{'s' * (exercise.points != 1)}"
    minutes = f"{exercise.minutes} minute{'s' * (exercise.minutes != 1)}"
    path = "both paths" if exercise.audience == "planners" else "programmers"
    preceding_cells = read_cells("exercises", exercise.lesson)[
        : find_check_index("exercises", name)
    ]
    statement = next(text for kind, text in reversed(preceding_cells) if text.startswith("## "))
    assert f"*{minutes} · {points} · {path}*" in statement
    assert len(set(exercise.hints)) == 3
