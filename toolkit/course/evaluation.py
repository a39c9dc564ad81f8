"""Run a check on an answer. The notebook, the tests and the grader all use `evaluate_attempt`."""

import builtins
import io
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from typing import Literal, NoReturn

from toolkit.core import truncate_text
from toolkit.course.attempt import (
    Attempt,
    Feedback,
    IncorrectAnswerError,
    NotAttemptedError,
    format_error,
)
from toolkit.course.comparison import find_placeholders
from toolkit.course.lesson import Exercise
from toolkit.course.timeout import CallTimer, CheckAborted, is_inside_check, run_with_timeout

UNDEFINED = sentinel("UNDEFINED")  # The answer of an exercise whose name is not bound.
TIMEOUT_FEEDBACK = Feedback(
    "timeout", "Your answer timed out. Look for a loop that never ends, or a long wait."
)
MAX_OUTPUT_LINES = 10

_stdio_lock = threading.Lock()  # A check redirects the standard streams of the whole process.


@dataclass(frozen=True, repr=False)
class CheckResult:
    """The result of one check. `evidence` has (label, text) rows; `output` is what was printed."""

    name: str
    state: Literal["not attempted", "not yet", "passed"]
    feedback: str = ""
    evidence: tuple[tuple[str, str], ...] = ()
    suggestion: str = ""
    feedback_id: str = ""
    output: str = ""


def evaluate_in_process(
    exercise: Exercise, answer: object, seed: int | None, wall_seconds: float
) -> CheckResult:
    """Check `answer` in this process, with its output captured and its calls timed.

    Raise RuntimeError if called from inside an answer.
    """
    reject_nested_check()
    timer = CallTimer()
    attempt = Attempt(exercise.name, seed, restart_timer=timer.restart)
    with _stdio_lock, capture_stdio(attempt.output):
        try:
            return run_with_timeout(
                lambda: evaluate_attempt(exercise, attempt, lambda: answer), timer, wall_seconds
            )
        except TimeoutError:
            return build_aborted_result(attempt, TIMEOUT_FEEDBACK)


def evaluate_attempt(
    exercise: Exercise, attempt: Attempt, get_answer: Callable[[], object]
) -> CheckResult:
    """Run the check of `exercise` on `get_answer()`, without a time limit.

    Only `CheckAborted` propagates; any other exception becomes a result.
    """
    name = exercise.name
    try:
        attempt.answer = get_answer()
        _require_attempted(attempt)
        exercise.check(attempt)
    except NotAttemptedError as error:
        return CheckResult(name, "not attempted", str(error))
    except NotImplementedError:
        instruction = "Replace the line `raise NotImplementedError`, then run that cell again."
        return CheckResult(name, "not attempted", instruction)
    except IncorrectAnswerError as error:
        return _build_failed_result(attempt, error)
    except CheckAborted:
        raise
    except BaseException as error:  # The answer has a type that the check does not handle.
        feedback = Feedback(
            "unusable_answer",
            f"The check could not use `{name}`. Compare its form with the task and the starter.",
        )
        failure = IncorrectAnswerError(
            feedback, call_description=attempt.current_call, actual=format_error(error)
        )
        return _build_failed_result(attempt, failure)
    return CheckResult(name, "passed")


def build_aborted_result(attempt: Attempt, feedback: Feedback) -> CheckResult:
    """Return the result of a check that was stopped during the call `attempt.current_call`."""
    failure = IncorrectAnswerError(
        feedback, call_description=attempt.current_call, actual="no result"
    )
    return _build_failed_result(attempt, failure)


def reject_nested_check() -> None:
    """Raise RuntimeError if the calling code is an answer that is being checked."""
    if is_inside_check():
        raise RuntimeError("The answer runs its own check. Move that line out of the function.")


def _require_attempted(attempt: Attempt) -> None:
    if attempt.answer is UNDEFINED:
        raise NotAttemptedError(
            f"Nothing is named `{attempt.name}` yet. Run the cell that defines it."
        )
    if first := next(find_placeholders(attempt.answer, attempt.name), None):
        raise NotAttemptedError(f"`{first}` is still `...`. Fill in every blank and run that cell.")


def _build_failed_result(attempt: Attempt, failure: IncorrectAnswerError) -> CheckResult:
    rows = {
        "": truncate_text(failure.call_description, 1500),
        "expected": truncate_text(failure.expected),
        "got": truncate_text(failure.actual),
    }
    lines = attempt.output.getvalue().strip().splitlines()
    if len(lines) > MAX_OUTPUT_LINES:
        lines[MAX_OUTPUT_LINES:] = ["…"]
    feedback = failure.feedback
    return CheckResult(
        attempt.name,
        "not yet",
        truncate_text(str(feedback)),
        tuple((label, text) for label, text in rows.items() if text),
        truncate_text(failure.suggestion),
        feedback.id if isinstance(feedback, Feedback) else "",
        truncate_text("\n".join(lines)),
    )


def _reject_input(prompt: object = "") -> NoReturn:
    raise EOFError("input() is not available during a check. Use the function's parameters.")


@contextmanager
def capture_stdio(output: io.StringIO) -> Iterator[None]:
    """Redirect stdout and stderr to `output`, and make `input()` raise EOFError."""
    original_input, builtins.input = builtins.input, _reject_input
    try:
        with redirect_stdout(output), redirect_stderr(output):
            yield
    finally:
        builtins.input = original_input
