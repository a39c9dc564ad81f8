"""Checks, hints and quiz of lesson 07."""

from toolkit.course.attempt import Attempt, Feedback, IncorrectAnswerError, normalize_option
from toolkit.course.lesson import Lesson, Written
lazy from toolcourse.checks.l07_designing_tool_sets.descriptions import check_descriptions
lazy from toolkit.worlds.tool_sheet import EXAMPLE, find_problems, normalize_sheet

lesson = Lesson(
    "07_designing_tool_sets", "Designing tool sets", Written("apply_tool_set_design", points=4)
)


@lesson.exercise(
    points=2,
    minutes=4,
    audience="planners",
    hints=(
        "Go through the brief, requirement by requirement, and find the tool that each needs.",
        "A requirement may need two tools, if one needs a value that only the other can find. "
        "Where two tools could do a job, keep the one that can do less (least privilege).",
        "Keep four: one for the timetable, one to book, one to cancel, and one that finds the "
        "booking number which cancelling needs.",
    ),
)
def smallest_tool_set(attempt: Attempt) -> None:
    attempt.choices(
        ["keep", "drop"],
        {
            "list_classes": (
                "keep",
                Feedback("drops_listing", "The brief requires saying which classes have places."),
            ),
            "book_place": (
                "keep",
                Feedback(
                    "drops_booking",
                    "The brief requires booking, and this is the narrowest tool for it.",
                ),
            ),
            "take_payment": (
                "drop",
                Feedback(
                    "keeps_payment",
                    "Customers pay at the counter, so the assistant never needs to charge a card.",
                ),
            ),
            "my_bookings": (
                "keep",
                Feedback(
                    "drops_prerequisite",
                    "Cancelling needs a booking number, and customers do not know theirs.",
                ),
            ),
            "all_bookings": (
                "drop",
                Feedback(
                    "keeps_broad_read",
                    "This exposes other people's bookings, and a narrower tool is enough.",
                ),
            ),
            "cancel_booking": (
                "keep",
                Feedback("drops_cancellation", "The brief requires that customers can cancel."),
            ),
            "edit_calendar": (
                "drop",
                Feedback(
                    "keeps_broad_write",
                    "It could book and cancel, but also delete a class. Prefer narrow tools.",
                ),
            ),
            "get_weather": (
                "drop",
                Feedback(
                    "keeps_unneeded_tool", "It is harmless, but nothing in the brief needs it."
                ),
            ),
        },
    )


@lesson.exercise(
    points=3,
    minutes=8,
    audience="planners",
    hints=(
        "The manager names three topics for each tool. An example request shows only one of them.",
        "Write one sentence that names all three topics in everyday words. If you mention another "
        'tool\'s topic, do so in a sentence of its own that starts "Not for".',
        'For `product_info`: "Gives the price of a product, whether it is in stock, and its size '
        'and material. Not for orders already placed." Write the other two in the same way.',
    ),
)
def shop_descriptions(attempt: Attempt) -> None:
    check_descriptions(attempt)


@lesson.exercise(
    points=2,
    minutes=4,
    audience="planners",
    hints=(
        "For each case, think what a wrong guess would cost, and whether an answer would help.",
        "Guess where one value is likely and a wrong one does no harm. Ask where it would do "
        "harm. Stop where nothing that the customer says could resolve it.",
        "The two cases that only look something up are guesses. In two, the customer knows the "
        "answer and a mistake would cost something. In the other two, asking cannot help.",
    ),
)
def unclear_values(attempt: Attempt) -> None:
    attempt.choices(
        ["ask", "guess", "stop"],
        {
            "refund": (
                "ask",
                Feedback(
                    "incorrect_refund_policy",
                    "A refund of the wrong order is hard to undo, and she knows which she means.",
                ),
            ),
            "opening hours": (
                "guess",
                Feedback(
                    "incorrect_hours_policy",
                    "One day is by far the likeliest, and a wrong guess costs only one more "
                    "message.",
                ),
            ),
            "allergy": (
                "stop",
                Feedback(
                    "incorrect_allergy_policy",
                    "A wrong guess could do real harm, and the customer cannot supply the value.",
                ),
            ),
            "cake": (
                "ask",
                Feedback(
                    "incorrect_cake_policy",
                    "No date is a safe default, and a cake on the wrong day is wasted.",
                ),
            ),
            "address": (
                "stop",
                Feedback(
                    "incorrect_address_policy",
                    "Asking has failed three times, and a guess would send goods to a stranger.",
                ),
            ),
            "latte": (
                "guess",
                Feedback(
                    "incorrect_price_policy",
                    "Nothing is bought yet. Give the usual size's price, and say which size it is.",
                ),
            ),
        },
    )


@lesson.exercise(
    points=2,
    minutes=3,
    audience="planners",
    hints=(
        "Decide by the tool's side effects, and not by how its name sounds.",
        "Suppose that the model calls it by mistake. Can the customer undo that at no cost? Then "
        "it needs no confirmation.",
        "Confirm the three that move money, reach another person or destroy something. A tool "
        "that reads about payments moves no money.",
    ),
)
def confirm_or_run(attempt: Attempt) -> None:
    attempt.choices(
        ["at once", "confirm first"],
        {
            "list_payments": (
                "at once",
                Feedback(
                    "confirms_read",
                    "It only reads. Needless confirmations teach people to approve without "
                    "reading.",
                ),
            ),
            "add_to_basket": (
                "at once",
                Feedback(
                    "confirms_addition", "Nothing is bought yet, and the item can be taken out."
                ),
            ),
            "reorder_usual": (
                "confirm first",
                Feedback("unconfirmed_payment", "However routine it sounds, it charges a card."),
            ),
            "remove_from_basket": (
                "at once",
                Feedback("confirms_removal", "It sounds like deleting, but is easily undone."),
            ),
            "share_wish_list": (
                "confirm first",
                Feedback("unconfirmed_email", "Sending an email cannot be undone."),
            ),
            "draft_review": (
                "at once",
                Feedback("confirms_draft", "Nobody else sees a draft, and it can be changed."),
            ),
            "tidy_account": (
                "confirm first",
                Feedback(
                    "unconfirmed_deletion", "Despite its name, it erases receipts permanently."
                ),
            ),
        },
    )


@lesson.exercise(
    points=3,
    minutes=10,
    audience="planners",
    hints=(
        "The lesson's Design sheet writes this answer for you, in its tab For the exercise.",
        "Fill in the Design sheet until it says that nothing is missing. Click the text in that "
        "tab, copy it, and paste it over everything in the answer cell.",
        "Try a library: one tool that searches the catalogue and only looks, and one that pays a "
        "fine. The second cannot be undone, so it asks when unclear and is confirmed first.",
    ),
)
def my_tool_sheet(attempt: Attempt) -> None:
    try:
        sheet = normalize_sheet(attempt.answer)
    except ValueError as error:
        raise IncorrectAnswerError(Feedback("malformed_sheet", str(error))) from None
    if issues := find_problems(sheet):
        raise IncorrectAnswerError(Feedback("design_issue", issues[0]))
    attempt.require(
        normalize_option(sheet["purpose"]) != normalize_option(EXAMPLE["purpose"]),
        Feedback(
            "copies_example_purpose",
            "The purpose is still the example's. Design a service of your own.",
        ),
    )
    example_descriptions = {normalize_option(tool["description"]) for tool in EXAMPLE["tools"]}
    for number, tool in enumerate(sheet["tools"], 1):
        attempt.require(
            normalize_option(tool["description"]) not in example_descriptions,
            Feedback(
                "copies_example_description",
                f"The description of tool {number} is still the example's. Write your own.",
            ),
        )


lesson.question(
    "An assistant must never take a payment. What makes sure of that?",
    id="q1",
    correct=(
        "a",
        "Giving it no tool that can pay.",
        "The application rejects a call to a tool that it lacks.",
    ),
    incorrect=[
        ("b", "Telling the model never to pay.", "A model can make errors, or be manipulated."),
        ("c", "Choosing a better model.", "A better model makes fewer errors, but still some."),
        (
            "d",
            "Writing a warning in the payment tool's description.",
            "A description guides the choice. It does not stop a call.",
        ),
    ],
)
lesson.question(
    "Your descriptions get every one of your own test requests right. What comes next?",
    id="q2",
    correct=(
        "a",
        "Try requests that someone else wrote.",
        "You wrote the descriptions with your own requests in view. Customers will use others.",
    ),
    incorrect=[
        ("b", "Nothing: they are done.", "They may be overfitted to those requests."),
        (
            "c",
            "Paste the requests into the descriptions.",
            "That helps only with the same requests.",
        ),
        ("d", "Add every keyword to every tool.", "Then every tool fits, and none stands out."),
    ],
)
lesson.question(
    '"Message Mom" matches two contacts. What should happen?',
    id="q3",
    correct=(
        "a",
        "The assistant asks which one.",
        "One short question prevents a message to a stranger.",
    ),
    incorrect=[
        ("b", "It sends to the first.", "The order of the contacts says nothing of who was meant."),
        ("c", "It sends to both, to be on the safe side.", "Then one is certain to be wrong."),
        (
            "d",
            "It says that it cannot help.",
            "That is safe, but she could have resolved it in one word.",
        ),
    ],
)
lesson.question(
    "Why not have a person confirm every call?",
    id="q4",
    correct=(
        "a",
        "People stop reading the questions.",
        "After many needless ones, the one that matters is approved unread too: approval fatigue.",
    ),
    incorrect=[
        ("b", "The model would refuse.", "The application requests approval, not the model."),
        (
            "c",
            "A lookup cannot be made to wait for a person.",
            "It can. It just gains nothing by it.",
        ),
        (
            "d",
            "Good descriptions prevent all errors.",
            "They only make model errors rarer.",
        ),
    ],
)
