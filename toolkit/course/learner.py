"""The functions that a learner calls in a notebook."""

import os
import sys
from collections import Counter
from pathlib import Path
from typing import Any, get_args

lazy from IPython.display import display

from toolkit.course import registry
from toolkit.course.cell_errors import describe_cell_error
from toolkit.course.cell_runs import CellRun, latest_runs
from toolkit.course.evaluation import UNDEFINED
from toolkit.course.lesson import Audience, Exercise, Option, Question
from toolkit.course.record import RecordError, find_active_record, find_workspace
from toolkit.course.verdict import Verdict, assess
from toolkit.views.cards import card
lazy from toolkit.views import quiz as quiz_view

_hint_counts: Counter[str] = Counter()


def check(name: str) -> None:
    """Evaluate the notebook's definition of `name`, display the verdict and record it.

    Under nbgrader, raise AssertionError unless the answer passes.
    """
    if not (exercise := _resolve_exercise("check", name)):
        return
    caller = sys._getframe(1)
    run = latest_runs.get(name) if caller.f_locals is caller.f_globals else None
    verdict = _reject_obsolete_definition(exercise, run) if run else None
    notes = []
    if verdict is None:
        verdict = assess(name, {**caller.f_globals, **caller.f_locals}.get(name, UNDEFINED))
        if verdict.state == "not yet":
            notes.append(f'`hint("{name}")` has more.')
    if not verdict.passed and "NBGRADER_EXECUTION" in os.environ:
        raise AssertionError(verdict.message)  # nbgrader detects a failure only by an exception.
    _display_output(verdict.picture(*notes))
    if verdict.state != "not attempted":
        version = vars(run.get_answer_version(exercise.lesson)) if run else {}
        _record_exercise_event("check", exercise, passed=verdict.passed, **version)
    elif run:  # Without a run, the kernel may only have been restarted.
        _record_exercise_event("revoke", exercise)


def hint(name: str = "") -> None:
    """Display the next of exercise `name`'s three hints, below those already displayed."""
    if not (exercise := _resolve_exercise("hint", name)):
        return
    hints = exercise.hints
    number = _hint_counts[name] = min(_hint_counts[name] + 1, len(hints))
    notes = [f"{n}. {text}" for n, text in enumerate(hints[:number], start=1)]
    if number < len(hints):
        notes.append("Run this again for the next hint.")
    _display_output(card(f"{name}: hint {number} of {len(hints)}", notes=notes))
    _record_exercise_event("hint", exercise, number=number)


def solution(name: str = "") -> None:
    """Display a correct answer to exercise `name`, if this copy of the course has solutions."""
    if not (exercise := _resolve_exercise("solution", name)):
        return
    source = exercise.solution_source
    if source is None and (workspace := find_workspace(Path.cwd())):
        source = registry.load_entry_point("solution_source")(workspace, exercise.lesson, name)
    if source is None:
        note = f'This copy of the course has no solution for it. Try `hint("{name}")`.'
        _display_output(card(f"{name}: no solution here", notes=[note]))
        return
    _display_output(card(f"{name}: one solution", code=source))
    _record_exercise_event("solution", exercise)


def quiz(slug: str) -> None:
    """Display lesson `slug`'s quiz with the recorded choices. Raise LookupError if unknown."""

    def record_choice(question: Question, option: Option) -> None:
        _record_event("quiz", lesson=slug, question=question.id, option=option.id)

    questions = registry.find_lesson(slug).quiz
    record = find_active_record()
    choices = record.read().quiz_choices.get(slug, {}) if record else {}
    _display_output(quiz_view.create_quiz_panel(questions, choices, record_choice))


def choose_path(path: Audience) -> None:
    """Set whose exercises `toolcourse progress` counts. Raise ValueError for an unknown `path`."""
    if path not in get_args(Audience):
        raise ValueError(f'path must be "planners" or "programmers", got {path!r}.')
    _record_event("path", path=path)


def _resolve_exercise(function_name: str, name: Any) -> Exercise | None:
    """Return the exercise `name`, or display how to name one and return None."""
    registry.add_class_checks(find_workspace(Path.cwd()))
    try:
        return registry.find_exercise(name)
    except (LookupError, TypeError) as error:
        if "NBGRADER_EXECUTION" in os.environ:
            raise
        # Prefer the exercises whose cells this kernel has run.
        names = [*filter(registry.is_exercise_name, latest_runs)] or [*registry.get_exercises()][:1]
        calls = ", ".join(f'`{function_name}("{name}")`' for name in names)
        note = f"Use the name in the exercise's `check` cell, in quotes. For example: {calls}."
        _display_output(card("Unknown exercise name", notes=[str(error), note]))
        return None


def _reject_obsolete_definition(exercise: Exercise, run: CellRun) -> Verdict | None:
    """Return a failing verdict if the kernel's definition is not the one in the answer cell."""
    name, workspace = exercise.name, _find_answer_workspace()
    if workspace and run.get_answer_version(exercise.lesson).is_obsolete(
        workspace, exercise.lesson
    ):
        feedback = f"The cell that defines `{name}` was edited or reset after it ran. Run it again."
        return Verdict(name, "not attempted", feedback)
    if error := run.get_blocking_error(name):
        cell_error = describe_cell_error(run.source, error)
        feedback = f"{cell_error.message} Correct the answer cell, run it, then check again."
        location = f"line {cell_error.line_number}", cell_error.line
        return Verdict(name, "not yet", feedback, (location,))
    if name not in run.definition_end_lines:
        feedback = f"The cell that defined `{name}` no longer does. Keep that name, and run it."
        return Verdict(name, "not attempted", feedback)
    return None


def _find_answer_workspace() -> Path | None:
    """Return the kernel's workspace, or None in a lesson or solution, which is not submitted."""
    workspace = find_workspace(cwd := Path.cwd().resolve())
    if workspace is None or cwd in (workspace / "notebooks", workspace / "solutions"):
        return None
    return workspace


def _record_exercise_event(event: str, exercise: Exercise, **fields: object) -> None:
    if _find_answer_workspace() and exercise.name in registry.get_exercises():
        _record_event(event, exercise=exercise.name, **fields)


def _record_event(event: str, **fields: object) -> None:
    try:
        if record := find_active_record():
            record.append(event, **fields)
    except RecordError as error:
        _display_output(
            card("Not saved in your learning record", severity="error", notes=[str(error)])
        )


def _display_output(output: object) -> None:
    display(output)  # type: ignore[no-untyped-call]
