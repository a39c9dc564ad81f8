"""Checks, hints and quiz of lesson 08."""

import asyncio
import inspect
import re
from collections.abc import Callable
from copy import deepcopy
from random import Random
from typing import Any

from toolcourse.checks.mutation import require_unchanged
from toolcourse.checks.specs import (
    compile_schema,
    expect_verdicts,
    omit_required_fields,
    vary_field,
)
from toolkit import Caller, Response, Tool, ToolCall, ToolError
from toolkit.course.attempt import (
    GENERATED_CASE,
    Attempt,
    Feedback,
    IncorrectAnswerError,
    format_error,
    normalize_option,
)
from toolkit.course.comparison import format_value
from toolkit.course.lesson import Lesson, Written

lesson = Lesson("08_approval", "Approval", Written("apply_approval", points=4))


@lesson.exercise(
    points=1,
    minutes=4,
    audience="planners",
    hints=(
        "Follow each ticket (approval ID) separately. When was it issued, and is it decided yet?",
        "Declining uses a ticket, just as approving does. A restart changes nothing that is in "
        "the ledger, including the time at which a ticket expires.",
        "A and B expire at 9:15, C at 9:20 and D at 9:25. A is first decided at 9:12, and B "
        "was decided at 9:06.",
    ),
)
def ticket_outcomes(attempt: Attempt) -> None:
    attempt.choices(
        ["runs", "used", "expired"],
        {
            "9:12 A": (
                "runs",
                Feedback(
                    "assumes_restart_loses_ticket",
                    "The ledger is a file, so the restart lost nothing.",
                ),
            ),
            "9:13 A": (
                "used",
                Feedback(
                    "reuses_approved_ticket", "A ticket works only once, however long it had left."
                ),
            ),
            "9:14 B": (
                "used",
                Feedback(
                    "reuses_declined_ticket",
                    "Declining is a decision too, and a ticket is decided only once.",
                ),
            ),
            "9:21 C": (
                "expired",
                Feedback("misses_expiry", "Count from when C was issued. A restart adds no time."),
            ),
            "9:22 D": (
                "runs",
                Feedback(
                    "links_separate_tickets",
                    "D is a separate ticket, with its own 15 minutes. Nothing links it to A.",
                ),
            ),
        },
    )


PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
REQUIRED_PLACEHOLDERS = {
    "amount": "how much will be paid",
    "order": "which order it is for",
    "customer": "who gets the money",
}
MODEL_WRITTEN_PLACEHOLDERS = {"summary", "chat_amount"}
MAX_CONFIRMATION_WORD_COUNT = 30


@lesson.exercise(
    points=2,
    minutes=5,
    audience="planners",
    hints=(
        "Ask of each placeholder where it comes from. Could it differ from what will run?",
        "Two placeholders come from the model's text, which can disagree with the stored call. "
        "Write the others with their curly brackets, and type no figures yourself.",
        'Start with `"Refund {amount} to ...`, go on to the customer and the order, and end with '
        "the warning.",
    ),
)
def refund_confirmation(attempt: Attempt) -> None:
    template = attempt.answer

    def require_template(condition: object, feedback: Feedback) -> None:
        attempt.require(condition, feedback, actual=format_value(template))

    require_template(
        isinstance(template, str),
        Feedback("not_text", "Write the confirmation as one piece of text, in quotes."),
    )
    names = {name.strip().casefold() for name in PLACEHOLDER.findall(template)}
    literal_text = " ".join(PLACEHOLDER.sub(" ", template).casefold().split())
    require_template(
        names <= {*REQUIRED_PLACEHOLDERS, *MODEL_WRITTEN_PLACEHOLDERS, "card"}
        and not set("{}") & set(literal_text),
        Feedback(
            "malformed_placeholder",
            "Write each placeholder as the table has it, between one pair of curly brackets.",
        ),
    )
    require_template(
        not names & MODEL_WRITTEN_PLACEHOLDERS,
        Feedback(
            "model_written_placeholder",
            "One placeholder comes from the model's own text, which need not match the call.",
        ),
    )
    require_template(
        not re.search(r"\d", literal_text),
        Feedback(
            "hardcoded_figure",
            "A figure that you type is the same for every refund. Use a placeholder.",
        ),
    )
    for name, meaning in REQUIRED_PLACEHOLDERS.items():
        require_template(
            name in names,
            Feedback(
                f"omits_{name}",
                f"The text does not say {meaning}. Use a placeholder from the table.",
            ),
        )
    require_template(
        "refund" in literal_text,
        Feedback("omits_action", 'Name the action, with the word "refund".'),
    )
    require_template(
        re.search(r"\bcan(not| not|['’]t) be undone", literal_text),
        Feedback("omits_warning", 'Include the warning, with the words "cannot be undone".'),
    )
    word_count = sum(
        bool(re.search(r"\w", word)) for word in PLACEHOLDER.sub("x", template).split()
    )
    require_template(
        word_count <= MAX_CONFIRMATION_WORD_COUNT,
        Feedback(
            "too_long",
            f"The text has {word_count} words. Keep to {MAX_CONFIRMATION_WORD_COUNT}, so that the "
            "manager reads it.",
        ),
    )


DAILY_CALL_COUNTS = {
    "look up an order": 140,
    "open a support ticket": 12,
    "email the standard receipt": 30,
    "email the model's own text": 5,
    "delete an account": 1,
}
IRREVERSIBLE_CALLS = {
    "email the model's own text": Feedback(
        "unapproved_email", "Sending an email cannot be undone, and the model wrote this one."
    ),
    "delete an account": Feedback(
        "unapproved_deletion", "Deleting is rare, but it cannot be undone."
    ),
}
DAILY_REFUND_COUNTS = {3: 9, 5: 6, 8: 4, 12: 3, 45: 2}  # By amount in dollars.
THRESHOLD_KEY = "ask for refunds over (dollars)"


@lesson.exercise(
    points=2,
    minutes=6,
    audience="planners",
    hints=(
        "Start with what the owner requires, and count the questions that this alone takes.",
        "Two kinds of call need approval, which is 6 questions. That leaves 9 for the refunds, "
        "so count those from the largest down.",
        "Let the three harmless kinds run. The limit has to let the $3 and $5 refunds run, and "
        "may not be above the owner's $10.",
    ),
)
def approval_policy(attempt: Attempt) -> None:
    policy = attempt.require_keys([*DAILY_CALL_COUNTS, THRESHOLD_KEY])

    def require_entry(key: str, condition: object, feedback: Feedback) -> None:
        attempt.require(
            condition,
            feedback,
            call_description=f"approval_policy[{format_value(key)}]",
            actual=format_value(policy[key]),
        )

    question_counts = {}
    for key, count in DAILY_CALL_COUNTS.items():
        option = normalize_option(policy[key])
        require_entry(
            key, option in ("run", "ask"), Feedback("unknown_option", 'Write "run" or "ask".')
        )
        if key in IRREVERSIBLE_CALLS:
            require_entry(key, option == "ask", IRREVERSIBLE_CALLS[key])
        if option == "ask":
            question_counts[key] = count

    threshold = policy[THRESHOLD_KEY]
    if isinstance(threshold, str) and (
        match := re.fullmatch(r"\s*\$?\s*(\d+(\.\d+)?)\s*(dollars)?\s*", threshold)
    ):
        threshold = float(match[1])
    require_entry(
        THRESHOLD_KEY,
        type(threshold) in (int, float) and threshold >= 0,
        Feedback("threshold_not_a_number", "Write the limit as a number of dollars, such as 20."),
    )
    require_entry(
        THRESHOLD_KEY,
        threshold <= 10,
        Feedback(
            "threshold_too_high", "This limit lets a refund of more than $10 run without approval."
        ),
    )

    question_counts["refunds"] = sum(
        count for dollars, count in DAILY_REFUND_COUNTS.items() if dollars > threshold
    )
    total = sum(question_counts.values())
    attempt.require(
        total <= 15,
        Feedback(
            "too_many_questions",
            "This policy asks more questions than the manager will read. Which of these calls "
            "could do little harm?",
        ),
        expected="at most 15 questions",
        actual=f"{total} questions"
        + "".join(f"\n{count:>4}  {key}" for key, count in question_counts.items()),
    )


@lesson.exercise(
    points=3,
    minutes=8,
    hints=(
        "An argument can differ in three ways: it was changed, added or dropped.",
        "Go through the names of both dicts. `==` is not enough for the values, since "
        "`True == 1`, and `.get` is not enough for presence, since a value may be `None`.",
        "A name differs if it is missing from either dict, or if "
        "`json.dumps(value, sort_keys=True)` is not the same on both sides.",
    ),
)
def swapped_arguments(attempt: Attempt) -> None:
    def check_case(
        approved: dict[str, Any], sent: dict[str, Any], expected: list[str], feedback: Feedback
    ) -> None:
        approved_copy, sent_copy = deepcopy(approved), deepcopy(sent)
        outcome = attempt(approved_copy, sent_copy)
        outcome.expect(expected, feedback)
        require_unchanged(outcome, approved=(approved, approved_copy), sent=(sent, sent_copy))

    refund = {"order_id": "A1", "cents": 450}
    check_case(
        refund,
        refund,
        [],
        Feedback("reports_unchanged_call", "For an unchanged call, return an empty list."),
    )
    check_case(
        refund,
        refund | {"cents": 2400},
        ["cents"],
        Feedback("misses_changed_value", "Report each argument whose value changed."),
    )
    check_case(
        refund,
        refund | {"card": "x"},
        ["card"],
        Feedback("misses_added_name", "Report an argument that was added: nobody approved it."),
    )
    check_case(
        refund,
        {"order_id": "A1"},
        ["cents"],
        Feedback(
            "misses_dropped_name",
            "Report an argument that was dropped: nobody approved its default.",
        ),
    )
    key_order = Feedback(
        "depends_on_key_order", "The order of a dict's keys does not count, at any depth."
    )
    check_case(refund, dict(reversed(refund.items())), [], key_order)
    email = dict.fromkeys(["to", "subject", "body", "cc", "from", "attach"], "a")
    check_case(
        email,
        dict.fromkeys(email, "b"),
        sorted(email),
        Feedback("unsorted_names", "Return every name once, sorted."),
    )
    null_as_missing = Feedback(
        "null_as_missing", "A value of `None` differs from a missing key, at any depth."
    )
    check_case({}, {"cc": None}, ["cc"], null_as_missing)
    check_case({"cc": None}, {}, ["cc"], null_as_missing)
    incorrect_type = Feedback(
        "ignores_json_type",
        "A value of another JSON type is another value, at any depth. In Python, `True == 1`.",
    )
    incorrect_length = Feedback(
        "ignores_length", "A nested list or dict that gained or lost an item has changed."
    )
    inexact_text = Feedback("normalizes_text", "Strings must match exactly. Normalize nothing.")
    changed_values: list[tuple[Any, Any, Feedback]] = [
        (1, True, incorrect_type),
        (False, 0, incorrect_type),
        (450, "450", incorrect_type),
        ([{"n": 1}], [{"n": True}], incorrect_type),
        ([], {}, incorrect_type),
        ({"a": 1}, [["a", 1]], incorrect_type),
        ("kim", "Kim", inexact_text),
        ("kim", "kim ", inexact_text),
        (["A", "B"], ["B", "A"], Feedback("ignores_list_order", "A list's order does count.")),
        (["A"], ["A", "A"], incorrect_length),
        ({"a": 1}, {"a": 1, "b": 2}, incorrect_length),
        ({}, {"a": None}, null_as_missing),
    ]
    for first, second, feedback in changed_values:
        check_case({"n": first}, {"n": second}, ["n"], feedback)
        check_case({"n": second}, {"n": first}, ["n"], feedback)
    item, reordered_item = {"sku": "B", "n": 2}, {"n": 2, "sku": "B"}
    check_case({"item": item}, {"item": reordered_item}, [], key_order)
    check_case({"items": [item]}, {"items": [reordered_item]}, [], key_order)

    def generate_case(rng: Random) -> list[dict[str, int]]:
        names = [f"x{number}" for number in rng.sample(range(100), 3)]
        return [{name: rng.randrange(2) for name in names if rng.random() < 0.8} for _ in range(2)]

    for approved, sent in attempt.drawn(generate_case):
        check_case(
            approved,
            sent,
            sorted({name for name, _ in approved.items() ^ sent.items()}),
            GENERATED_CASE,
        )


def build_ticket(
    expires: int = 900, requester: str = "sam", call: str = "refund A1"
) -> dict[str, Any]:
    return {"call": call, "asked_by": requester, "expires": expires}


async def check_reentrant_approval(countersign: Any) -> object:
    """Approve a ticket again from inside its `run` callback, and return the second result."""
    tickets = {"t1": build_ticket()}
    second_tasks: list[asyncio.Task[object]] = []

    async def approve_ticket(now: int, run: object) -> object:
        result = countersign(tickets, "t1", "ana", now, run)
        return await result if inspect.isawaitable(result) else result

    def run(call: object) -> None:
        # An eager task starts an `async def` answer before `run` returns.
        second_approval = approve_ticket(61, lambda call: None)
        second_tasks.append(asyncio.create_task(second_approval, eager_start=True))

    await approve_ticket(60, run)
    return await second_tasks[0]


@lesson.exercise(
    points=3,
    minutes=10,
    hints=(
        "Decide the four cases in the table's order. For each, ask whether the ticket should "
        "still be there afterwards.",
        "Read the ticket without removing it, since a refused approver must leave it for someone "
        "else. But remove it before `run`, which may raise or overlap with a second click.",
        'Return `"unknown"` if it is not in `tickets`. If `now >= expires`, delete it and return '
        '`"expired"`. Then compare the approver. Last come `del`, `run(call)` and `return "ran"`.',
    ),
)
def countersign(attempt: Attempt) -> None:
    def check_case(
        expected: str, feedback: Feedback, ticket_id: str, approver: str, now: int, **tickets: Any
    ) -> None:
        tickets_copy, executed_calls = deepcopy(tickets), list[object]()

        def run(call: object) -> None:
            executed_calls.append(call)

        outcome = attempt(tickets_copy, ticket_id, approver, now, run)
        outcome.expect(expected, feedback)
        expected_calls = [tickets[ticket_id]["call"]] if expected == "ran" else []
        outcome.require(
            executed_calls == expected_calls,
            Feedback(
                "incorrect_run_calls",
                "Call `run` only for a valid approval, and then once, with the stored call.",
            ),
            expected=f"`run` is given {format_value(expected_calls)}",
            actual=f"`run` is given {format_value(executed_calls)}",
        )
        if expected != "own request":
            tickets.pop(ticket_id, None)
        outcome.require(
            tickets_copy == tickets,
            Feedback(
                "incorrect_remaining_tickets",
                "Remove the ticket if it ran or expired. Leave every other ticket unchanged.",
            ),
            expected=f"tickets = {format_value(tickets)}",
            actual=f"tickets = {format_value(tickets_copy)}",
        )

    ticket = build_ticket()
    check_case(
        "ran",
        Feedback(
            "rejects_valid_approval", "A colleague's approval before the expiry runs the call."
        ),
        "t1",
        "ana",
        60,
        t1=ticket,
    )
    check_case(
        "unknown",
        Feedback("unknown_ticket", 'For a ticket that is not in `tickets`, return "unknown".'),
        "t9",
        "ana",
        60,
        t1=ticket,
    )
    check_case(
        "expired",
        Feedback("ignores_expiry", "An approval after the expiry runs nothing."),
        "t1",
        "ana",
        901,
        t1=ticket,
    )
    check_case(
        "expired",
        Feedback("off_by_one", "At `expires` itself, the ticket has expired."),
        "t1",
        "ana",
        900,
        t1=ticket,
    )
    check_case(
        "own request",
        Feedback("allows_self_approval", "Nobody may approve their own request."),
        "t1",
        "sam",
        60,
        t1=ticket,
    )
    check_case(
        "expired",
        Feedback("approver_before_expiry", "Check the expiry before the approver."),
        "t1",
        "sam",
        901,
        t1=ticket,
    )
    check_case(
        "ran",
        Feedback("ignores_ticket_expiry", "Each ticket has its own `expires`."),
        "t2",
        "ana",
        949,
        t1=build_ticket(999),
        t2=build_ticket(950),
        t3=ticket,
    )

    outcome = attempt.run(
        "a second click on t1, while `run` is in progress", check_reentrant_approval, attempt.answer
    )
    outcome.expect(
        "unknown",
        Feedback(
            "removes_after_run",
            "Remove the ticket before you call `run`, or a second click still finds it.",
        ),
    )

    def raise_connection_error(call: object) -> None:
        raise ConnectionError("the response was lost")

    tickets = {"t1": build_ticket()}
    outcome = attempt(tickets, "t1", "ana", 60, raise_connection_error)
    outcome.expect_error(
        ConnectionError, Feedback("swallows_exception", "Let an exception from `run` propagate.")
    )
    attempt.require(
        not tickets,
        Feedback(
            "restores_failed_ticket",
            "A call that raised may still have paid, so its ticket must stay removed.",
        ),
        call_description=outcome.call_description,
        actual=f"tickets = {format_value(tickets)}",
    )

    def generate_case(rng: Random) -> tuple[str, int, int, str]:
        return (
            f"t{rng.randrange(999)}",
            rng.randrange(2000),
            rng.randrange(2000),
            f"u{rng.randrange(3)}",
        )

    for ticket_id, now, expires, requester in attempt.drawn(generate_case):
        expected = "expired" if now >= expires else "own request" if requester == "u0" else "ran"
        tickets = {ticket_id: build_ticket(expires, requester, f"refund A{now}")}
        check_case(expected, GENERATED_CASE, ticket_id, "u0", now, **tickets)


BOOKING_PERMISSION = "bookings:write"
NO_APPROVAL = Feedback("skips_approval", "A deposit above `limit_cents` needs approval.")


def build_booking(
    deposit_cents: int, owner: str = "kim", *, cancelled: bool = False
) -> dict[str, Any]:
    return {"owner": owner, "deposit_cents": deposit_cents, "cancelled": cancelled}


def require_cancel_tool(attempt: Attempt, result: object) -> None:
    """Fail unless `result` is a tool with the name, options and arguments of the statement."""
    if not isinstance(result, Tool):
        raise IncorrectAnswerError(
            Feedback("not_a_tool", "Return the tool itself, made with `@tool(...)`."),
            actual=format_value(result),
        )
    for actual, expected, feedback in (
        (
            result.name,
            "cancel_booking",
            Feedback("incorrect_tool_name", "The tool has another name."),
        ),
        (
            result.effect,
            "irreversible",
            Feedback("incorrect_effect", "Cancelling cannot be undone."),
        ),
        (
            list(result.requires),
            [BOOKING_PERMISSION],
            Feedback("incorrect_permissions", "Declare the one permission with `requires=`."),
        ),
        (
            list(result.spec.parameters.get("properties", {})),
            ["booking_id"],
            Feedback(
                "incorrect_parameter_names",
                "The model supplies only `booking_id`. Get the user from a `Caller` parameter.",
            ),
        ),
    ):
        attempt.require(
            actual == expected,
            feedback,
            expected=format_value(expected),
            actual=format_value(actual),
        )
    arguments = {"booking_id": "B1"}
    incorrect_type = Feedback("incorrect_parameter_type", "Annotate `booking_id` as `str`.")
    cases = omit_required_fields(arguments, "booking_id")
    cases += vary_field(arguments, "booking_id", [7, None], False, incorrect_type)
    expect_verdicts(attempt, compile_schema(dict(result.spec.parameters)), cases)


class BookingFixture:
    """The answer's tool for one `limit_cents`, in a dispatcher, with a fake booking service."""

    def __init__(self, attempt: Attempt, limit_cents: int) -> None:
        self.attempt, self.limit_cents = attempt, limit_cents
        self.bookings: dict[str, dict[str, Any] | None] = {}
        self.cancelled_ids: list[str] = []
        self.booking_id = ""  # Of the latest call.

        def find_booking(booking_id: str) -> dict[str, Any] | None:
            return deepcopy(self.bookings.get(booking_id))

        def cancel(booking_id: str) -> str:
            self.cancelled_ids.append(booking_id)
            return f"cancelled {booking_id}"

        outcome = attempt(find_booking, cancel, limit_cents)
        outcome.require(
            outcome.error is None,
            Feedback("definition_raises", "Defining the tool raises the exception above."),
        )
        require_cancel_tool(attempt, outcome.result)
        dispatcher_class = attempt.define("from toolkit import Dispatcher", "Dispatcher")
        self.dispatcher = dispatcher_class([outcome.result])

    def check_call(
        self,
        booking: dict[str, Any] | None,
        expected_status: str,
        feedback: Feedback,
        caller_id: str = "kim",
    ) -> Response:
        """Dispatch a call for a new id that holds `booking`, and return the checked response."""
        self.booking_id = f"B{len(self.bookings) + 1}"
        self.bookings[self.booking_id] = booking
        call = ToolCall("cancel_booking", {"booking_id": self.booking_id})
        caller = Caller(caller_id, frozenset({BOOKING_PERMISSION}))
        description = f"{caller_id} cancels {format_value(booking)}, limit_cents={self.limit_cents}"
        return self._check_response(
            description, lambda: self.dispatcher.adispatch(call, caller), expected_status, feedback
        )

    def check_approval(
        self, booking: dict[str, Any] | None, expected_status: str, feedback: Feedback
    ) -> None:
        """Approve a pending call after its booking has been replaced by `booking`."""
        ticket = self.check_call(build_booking(self.limit_cents + 1), "pending", NO_APPROVAL).ticket
        self.bookings[self.booking_id] = booking
        description = f"kim's pending call is approved; the booking is now {format_value(booking)}"
        self._check_response(
            description, lambda: self.dispatcher.aapprove(ticket), expected_status, feedback
        )

    def _check_response(
        self, description: str, send: Callable[[], object], expected_status: str, feedback: Feedback
    ) -> Response:
        self.cancelled_ids.clear()
        outcome = self.attempt.run(description, send)
        outcome.require(outcome.result, feedback)
        response: Response = outcome.result
        if response.exception and not isinstance(response.exception, ToolError):
            outcome.fail(
                Feedback(
                    "unexpected_exception",
                    "The call failed with an unexpected exception. To reject a call, raise "
                    "`NotFound` or `ToolError`.",
                ),
                actual=format_error(response.exception),
            )
        outcome.require(
            response.status == expected_status,
            feedback,
            expected=expected_status,
            actual=response.status,
        )
        expected_ids = [self.booking_id] if expected_status == "ok" else []
        outcome.require(
            self.cancelled_ids == expected_ids,
            Feedback(
                "incorrect_cancel_calls", "Call `cancel` once, in the tool, after validation."
            ),
            expected=f"`cancel` is given {format_value(expected_ids)}",
            actual=f"`cancel` is given {format_value(self.cancelled_ids)}",
        )
        outcome.require(
            expected_status != "ok" or response.value == f"cancelled {self.booking_id}",
            Feedback("incorrect_return_value", "Return the string that `cancel` returned."),
            actual=format_value(response.value),
        )
        return response


@lesson.exercise(
    points=4,
    minutes=12,
    hints=(
        "Two functions look at the booking: the `needs_approval` function when the call arrives, "
        "and the tool when it runs.",
        "Write one helper that returns the booking, or raises `NotFound` or `ToolError`. Call it "
        "from both functions. The tool gets the user from a parameter `caller: Caller`.",
        '`exceeds_limit(arguments, caller)` calls the helper with `arguments["booking_id"]`, and '
        'returns `booking["deposit_cents"] > limit_cents`. Pass it as `needs_approval=`. The tool '
        "calls the helper, and then returns `cancel(booking_id)`.",
    ),
)
def make_cancel_booking(attempt: Attempt) -> None:
    fixture = BookingFixture(attempt, 2000)
    small_deposit = Feedback(
        "delays_small_deposit",
        "A deposit at or below `limit_cents` needs no approval: the call runs at once.",
    )
    fixture.check_call(build_booking(500), "ok", small_deposit)
    fixture.check_call(build_booking(0), "ok", small_deposit)
    fixture.check_approval(
        build_booking(2001), "ok", Feedback("rejects_approved_call", "An approved call must run.")
    )
    fixture.check_call(
        build_booking(2000),
        "ok",
        Feedback("off_by_one", "A deposit that equals `limit_cents` is not above it."),
    )
    fixture.check_call(
        None, "not_found", Feedback("missing_booking", "Raise `NotFound` for a missing booking.")
    )
    other_owner = Feedback(
        "ignores_owner", "Raise `NotFound` unless the booking's owner is `caller.id`."
    )
    fixture.check_call(build_booking(500, "lee"), "not_found", other_owner)
    fixture.check_call(build_booking(500, "lee"), "ok", other_owner, "lee")
    fixture.check_call(
        build_booking(500, cancelled=True),
        "error",
        Feedback("ignores_cancelled", "Raise `ToolError` for a booking that is already cancelled."),
    )
    fixture.check_call(
        build_booking(500, "lee", cancelled=True),
        "not_found",
        Feedback(
            "reveals_other_booking",
            "Check the owner first, or the error reveals that another customer's booking exists.",
        ),
    )
    asks_first = Feedback(
        "asks_about_impossible_call",
        "Reject an impossible call in the `needs_approval` function, so that nobody is asked.",
    )
    fixture.check_call(build_booking(9000, "lee"), "not_found", asks_first)
    fixture.check_call(build_booking(9000, cancelled=True), "error", asks_first)
    stale_validation = Feedback(
        "stale_validation",
        "The booking changed while the call was pending. Validate it again in the tool.",
    )
    fixture.check_approval(build_booking(2001, cancelled=True), "error", stale_validation)
    fixture.check_approval(build_booking(2001, "lee"), "not_found", stale_validation)
    fixture.check_approval(None, "not_found", stale_validation)

    fixture = BookingFixture(attempt, 300)
    fixed_limit = Feedback("hardcoded_limit", "Compare the deposit with `limit_cents`.")
    fixture.check_call(build_booking(301), "pending", fixed_limit)

    def generate_case(rng: Random) -> tuple[int, str]:
        return rng.randrange(600), f"u{rng.randrange(99)}"

    for deposit_cents, owner in attempt.drawn(generate_case, count=8):
        expected_status = "pending" if deposit_cents > fixture.limit_cents else "ok"
        fixture.check_call(
            build_booking(deposit_cents, owner), expected_status, GENERATED_CASE, owner
        )


lesson.question(
    "A refund waits for approval. What should the manager be shown?",
    id="q1",
    correct=(
        "a",
        "The stored call, as the application renders it.",
        "It is exactly what will run, so the question and the action cannot differ.",
    ),
    incorrect=[
        (
            "b",
            "The model's summary, which is easier to read than a call.",
            "The model writes the summary and the call separately, and they can disagree.",
        ),
        (
            "c",
            "The customer's message alone.",
            "That is the request. It helps beside the call, but it is not what will run.",
        ),
        (
            "d",
            "The name of the tool, with a yes and a no button.",
            "A refund of $4.50 and one of $41.50 would look the same.",
        ),
    ],
)
lesson.question(
    "A $4.50 refund is approved and paid. The model then writes a second call, for $41.50 on "
    "that order. What happens to it?",
    id="q2",
    correct=(
        "a",
        "The new call waits for an approval of its own.",
        "An approval belongs to one stored call. Any other call gets a new approval ID (ticket).",
    ),
    incorrect=[
        (
            "b",
            "It runs, since refunds on that order are now approved.",
            "Then one small approval would allow any amount. The person approved one call.",
        ),
        (
            "c",
            "It runs, but pays only $4.50.",
            "The application never alters a call to make it fit. It would pay something nobody "
            "asked for.",
        ),
        (
            "d",
            "It runs if it comes within the ticket's 15 minutes.",
            "The lifetime limits when the stored call may run. It covers no other call.",
        ),
    ],
)
lesson.question(
    "What stops the model from approving its own call?",
    id="q3",
    correct=(
        "a",
        "Approving is not a tool, and it sees no ticket.",
        "Approval arrives through a channel that the model cannot write to.",
    ),
    incorrect=[
        (
            "b",
            "Its system prompt tells it always to ask a person first.",
            "A system prompt makes that less likely. A customer can still manipulate the model.",
        ),
        (
            "c",
            "It has to set `confirmed` to true.",
            "The model writes every argument, so it can write that one too.",
        ),
        (
            "d",
            "The ticket expires before it could make use of it.",
            "A model answers in seconds. Expiry guards against a stale approval.",
        ),
    ],
)
lesson.question(
    "To be safe, a team asks for approval of every call, even a look at the menu. What follows?",
    id="q4",
    correct=(
        "a",
        "Risky calls get less attention than before.",
        "The person's time is the same, and it is now spread over far more questions.",
    ),
    incorrect=[
        (
            "b",
            "The service is slower, but no wrong call can get through.",
            "It gets through whenever someone approves without reading, which this trains.",
        ),
        (
            "c",
            "The model learns to make fewer calls.",
            "Approval happens in the application. It does not train the model.",
        ),
        (
            "d",
            "Permissions are no longer needed.",
            "A busy person is a poor substitute for a rule that the application can apply every "
            "time.",
        ),
    ],
)
