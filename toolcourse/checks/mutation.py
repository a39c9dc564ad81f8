"""Check that an answer leaves its arguments unchanged."""

from toolkit.course.attempt import Feedback, Outcome
from toolkit.course.comparison import format_value, is_equivalent


def require_unchanged(outcome: Outcome, **arguments: tuple[object, object]) -> None:
    """Fail if an argument was mutated. Each is given as `name=(original, copy_passed_in)`."""
    for name, (original, passed_copy) in arguments.items():
        if not is_equivalent(passed_copy, original):
            outcome.fail(
                Feedback("mutates_input", f"The function modifies `{name}`. Leave it unchanged."),
                expected=f"{name} == {format_value(original)}",
                actual=f"{name} == {format_value(passed_copy)}",
            )
