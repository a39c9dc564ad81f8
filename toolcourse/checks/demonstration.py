"""The ungraded exercise with which lesson 00 demonstrates `check`, `hint` and `solution`."""

from toolkit.course.attempt import Attempt, Feedback
from toolkit.course.comparison import format_value
from toolkit.course.lesson import Exercise

INCORRECT_OPTIONS = {
    "refunds": Feedback(
        "model_pays", "A model can ask for a refund, but only the application can pay one."
    ),
    "bookings": Feedback(
        "model_books", "A model can ask for a booking, but only the application can make one."
    ),
}


def check_practice_answer(attempt: Attempt) -> None:
    """Accept "text", ignoring case and surrounding whitespace."""
    answer = attempt.answer
    option = answer.strip().casefold() if isinstance(answer, str) else ""
    if option in INCORRECT_OPTIONS:
        attempt.require(False, INCORRECT_OPTIONS[option], actual=format_value(answer))
    attempt.require(
        option == "text",
        Feedback("unknown_option", "Pick one of the options, and write it in quotes."),
        expected='one of "refunds", "bookings", "text"',
        actual=format_value(answer),
    )


PRACTICE_EXERCISE = Exercise(
    name="practice_answer",
    lesson="00_start_here",
    check=check_practice_answer,
    points=0,
    minutes=1,
    audience="planners",
    hints=(
        "Read the first sentence of this lesson again.",
        "Two of the options change something in the café. Which one does not?",
        "It is what you read in a chat window. Write that option in quotes, in place of the dots.",
    ),
    solution_source='practice_answer = "text"',
)
