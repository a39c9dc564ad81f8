"""Run one check on an answer in another process."""

from collections.abc import Callable

from toolcourse.grading.execution.rpc.channel import Channel, ChannelError
from toolcourse.grading.execution.rpc.check_endpoint import CheckEndpoint
from toolkit.course.attempt import Attempt, Feedback
from toolkit.course.evaluation import (
    CheckResult,
    build_aborted_result,
    capture_stdio,
    evaluate_attempt,
)
from toolkit.course.lesson import Exercise

ABORTED_FEEDBACK = Feedback("aborted", "Your answer's process stopped responding to the check.")


def evaluate_remote_answer(
    exercise: Exercise, channel: Channel, seed: int | None, restart_timer: Callable[[], None]
) -> CheckResult:
    """Check the answer that an `AnswerEndpoint` serves on `channel`.

    If the connection fails, the result has `ABORTED_FEEDBACK` and `channel` is unusable.
    """
    endpoint = CheckEndpoint(channel)
    attempt = Attempt(exercise.name, seed, restart_timer=restart_timer, define=endpoint.define)
    try:
        with capture_stdio(attempt.output):
            result = evaluate_attempt(exercise, attempt, endpoint.fetch_answer)
        endpoint.finish()  # Raises if the check caught an earlier ChannelError.
    except ChannelError:
        return build_aborted_result(attempt, ABORTED_FEEDBACK)
    finally:
        # An argument may be a constant of the check, which the next submission's check also uses.
        endpoint.undo_updates()
    return result
