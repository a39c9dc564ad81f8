"""Checks and hints of lesson 00."""

from toolkit.course.attempt import Attempt, Feedback, normalize_option
from toolkit.course.comparison import format_value
from toolkit.course.lesson import Lesson

lesson = Lesson("00_start_here", "Start here")

DECIDER_FEEDBACK = {
    "model": Feedback(
        "model_decides", "The model only chooses what to ask for, and its request is just text."
    ),
    "customer": Feedback(
        "customer_decides", "A customer can request any refund, but cannot authorize one."
    ),
}


@lesson.exercise(
    points=1,
    minutes=1,
    audience="planners",
    hints=(
        "The course's one argument is in bold, at the top of lesson 00.",
        "Two of the three can only ask for a refund. Which one can say no?",
        "It is neither the one who typed the message nor the one who answered it. Write the "
        "remaining option in quotes, in place of the three dots.",
    ),
)
def who_decides(attempt: Attempt) -> None:
    option, actual = normalize_option(attempt.answer), format_value(attempt.answer)
    if option in DECIDER_FEEDBACK:
        attempt.require(False, DECIDER_FEEDBACK[option], actual=actual)
    attempt.require(
        option in ("application", "ourcode"),  # Version 0.1 offered "our code".
        Feedback("unknown_option", "Pick one of the options, and write it in quotes."),
        expected='one of "model", "customer", "application"',
        actual=actual,
    )


@lesson.exercise(
    points=1,
    minutes=2,
    audience="planners",
    hints=(
        "Each of the four options is used once. Lesson 00 describes them all.",
        "You read in one directory and answer in another. The record is written as you work.",
        'What you submit is the kind of file that you have open now, so it is in `"exercises"`. '
        'Lessons are in `"notebooks"`. Of the other two, only one changes as you work.',
    ),
)
def where_to_find(attempt: Attempt) -> None:
    record_names = ("learningrecord", "learningrecordjsonl")  # As the lesson's table has it.
    if isinstance(attempt.answer, dict):
        attempt.answer = {
            item: "record" if normalize_option(location) in record_names else location
            for item, location in attempt.answer.items()
        }
    attempt.choices(
        ["notebooks", "exercises", "solutions", "record"],
        {
            "the file that I hand in": (
                "exercises",
                Feedback(
                    "incorrect_submission_location",
                    "You submit one file: the one in which you typed your answers.",
                ),
            ),
            "how many hints I took": (
                "record",
                Feedback(
                    "incorrect_hint_count_location",
                    "Hints are counted for you alone, in a file that is not a notebook.",
                ),
            ),
            "a lesson's quiz": (
                "notebooks",
                Feedback("incorrect_quiz_location", "A quiz is at the end of the lesson itself."),
            ),
            "a right answer to compare with mine": (
                "solutions",
                Feedback(
                    "incorrect_solution_location",
                    "Correct answers have their own directory, so that you see one only by choice.",
                ),
            ),
        },
    )
