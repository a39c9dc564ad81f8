"""Checks, hints and quiz of lesson 03."""

import json
from copy import deepcopy
from random import Random
from typing import Any

from toolcourse.checks.mutation import require_unchanged
from toolkit.course.attempt import GENERATED_CASE, Attempt, Feedback, Outcome
from toolkit.course.lesson import Lesson, Written

lesson = Lesson("03_dispatch", "Dispatch", Written("apply_dispatch", points=4))

UNKNOWN_TOOL = {"status": "unknown_tool"}
INVALID_ARGUMENTS = {"status": "invalid_arguments"}
FORBIDDEN = {"status": "forbidden"}
NOT_FOUND = {"status": "not_found"}


def build_success(value: object) -> dict[str, object]:
    return {"status": "ok", "value": value}


def generate_id(rng: Random) -> str:
    return f"{rng.choice('ABCDEFGH')}{rng.randrange(1000)}"


@lesson.exercise(
    points=1,
    minutes=4,
    hints=(
        "Apply the dispatcher's checks in order. The first that fails gives the status.",
        "The order is allow-list, arguments, permission, and then the tool. Only a tool that ran "
        "can find that something is missing.",
        "Calls 1 and 2 never reach the permission check. Calls 3 and 4 are well formed, so ask "
        "who may make them, and whose order it is. In call 5, does the product exist?",
    ),
)
def predicted_statuses(attempt: Attempt) -> None:
    attempt.choices(
        ["ok", "unknown_tool", "invalid_arguments", "forbidden", "not_found"],
        {
            "call 1": (
                "unknown_tool",
                Feedback(
                    "skips_allow_list",
                    "The allow-list is checked first, and it compares names exactly.",
                ),
            ),
            "call 2": (
                "invalid_arguments",
                Feedback(
                    "incorrect_check_order",
                    "This call would fail two checks. Which of them runs first?",
                ),
            ),
            "call 3": (
                "forbidden",
                Feedback(
                    "skips_permission_check",
                    "Only the tool can find out whether the order exists. Does it run for this "
                    "caller?",
                ),
            ),
            "call 4": (
                "not_found",
                Feedback(
                    "reveals_existence",
                    "The caller may read orders, so the tool runs. Its result must not reveal "
                    "that someone else's order exists.",
                ),
            ),
            "call 5": (
                "ok",
                Feedback(
                    "zero_as_failure", "The product exists, and a count of 0 is a valid result."
                ),
            ),
        },
    )


@lesson.exercise(
    points=2,
    minutes=5,
    hints=(
        "There are two questions, in this order: does the product exist, and is there enough?",
        "Test `sku in stock`. The count's truth value cannot tell 0 from a missing product.",
        "If `sku not in stock`, return the `not_found` dict. Otherwise the status is `ok`, and "
        "`enough` is `stock[sku] >= quantity`.",
    ),
)
def can_supply(attempt: Attempt) -> None:
    def check_case(sku: str, quantity: int, stock: dict[str, int], feedback: Feedback) -> None:
        stock_copy = dict(stock)
        outcome = attempt(sku, quantity, stock_copy)
        if sku in stock:
            outcome.expect(
                build_success({"in_stock": stock[sku], "enough": stock[sku] >= quantity}), feedback
            )
        else:
            outcome.expect(NOT_FOUND, feedback)
        require_unchanged(outcome, stock=(stock, stock_copy))

    check_case(
        "B",
        2,
        {"B": 7},
        Feedback(
            "incorrect_result_shape",
            "For a known product, return its count and whether that is enough.",
        ),
    )
    check_case(
        "Z",
        1,
        {"B": 7},
        Feedback(
            "unknown_sku", "A SKU that is no key of `stock` is `not_found`, not a stock of 0."
        ),
    )
    check_case(
        "C",
        1,
        {"C": 0},
        Feedback(
            "zero_as_missing", "A product with 0 in stock still exists, so the status is `ok`."
        ),
    )
    check_case(
        "B",
        9,
        {"B": 7},
        Feedback(
            "shortage_as_failure",
            "With too few in stock, the status is `ok` and `enough` is `False`.",
        ),
    )
    check_case("B", 7, {"B": 7}, Feedback("off_by_one", "A count equal to `quantity` is enough."))

    def generate_case(rng: Random) -> tuple[str, int, dict[str, int]]:
        stock = {generate_id(rng): rng.randrange(6) for _ in range(rng.randint(1, 3))}
        skus = [*stock, generate_id(rng), min(stock).lower()]
        return rng.choice(skus), rng.randint(1, 6), stock

    for case in attempt.drawn(generate_case):
        check_case(*case, GENERATED_CASE)


@lesson.exercise(
    points=2,
    minutes=6,
    hints=(
        "Two kinds of caller may read a ticket. Everyone else gets the same response.",
        "Look the ticket up with `tickets.get`. Then decide whether it is visible: it exists, "
        "and the caller either owns it or has the permission.",
        'Refuse if `ticket is None`. Then return its text if `ticket["owner"] == caller["id"] '
        'or "tickets:read_all" in caller["permissions"]`, and refuse in the same way if not.',
    ),
)
def view_ticket(attempt: Attempt) -> None:
    def request_ticket(
        ticket_id: str,
        caller_id: str,
        *permissions: str,
        owner: str = "kim",
        text: str = "Cold coffee",
    ) -> Outcome:
        caller = {"id": caller_id, "permissions": list(permissions)}
        return attempt(ticket_id, caller, {"T1": {"owner": owner, "text": text}})

    success, read_all = build_success("Cold coffee"), "tickets:read_all"
    request_ticket("T1", "kim").expect(
        success,
        Feedback("denies_owner", "The owner gets the ticket's text, with no permission needed."),
    )
    request_ticket("T9", "kim").expect(
        NOT_FOUND,
        Feedback(
            "missing_ticket", "A missing ticket gets just the status `not_found`, with no message."
        ),
    )
    request_ticket("T1", "lee").expect(
        NOT_FOUND,
        Feedback(
            "reveals_existence",
            "Someone else's ticket must get exactly the response of a missing one.",
        ),
    )
    request_ticket("T1", "sam", read_all).expect(
        success,
        Feedback(
            "ignores_permission", "`tickets:read_all` lets a caller read tickets that others own."
        ),
    )
    request_ticket("T9", "sam", read_all).expect(
        NOT_FOUND,
        Feedback(
            "missing_ticket", "A missing ticket is `not_found`, whatever the caller's permissions."
        ),
    )
    for permission in ("orders:read", "tickets:read", "orders:read_all", "tickets:read_all_own"):
        request_ticket("T1", "lee", permission).expect(
            NOT_FOUND,
            Feedback(
                "accepts_other_permission",
                "Only `tickets:read_all` gives access to other people's tickets.",
            ),
        )
    for caller_id, owner in (("kim", "kimberly"), ("kimberly", "kim"), ("Kim", "kim")):
        request_ticket("T1", caller_id, owner=owner).expect(
            NOT_FOUND,
            Feedback("partial_owner_match", "The caller's id must equal the owner's exactly."),
        )
    for permissions in (["orders:read", read_all], [read_all, "orders:read"]):
        request_ticket("T1", "sam", *permissions).expect(
            success,
            Feedback(
                "multiple_permissions", "A caller can have several permissions, in any order."
            ),
        )
    request_ticket("T1", "kim", text="").expect(
        build_success(""), Feedback("empty_as_missing", "A ticket with an empty text still exists.")
    )

    def generate_case(rng: Random) -> tuple[str, dict[str, Any], dict[str, dict[str, str]]]:
        user_ids = [f"u{number}" for number in rng.sample(range(100), 2)]
        tickets = {
            generate_id(rng): {"owner": rng.choice(user_ids), "text": f"About {generate_id(rng)}"}
            for _ in range(rng.randint(1, 2))
        }
        permissions = rng.choice([[], ["orders:read"], [read_all]])
        caller = {"id": rng.choice(user_ids), "permissions": permissions}
        return rng.choice([*tickets, generate_id(rng)]), caller, tickets

    for ticket_id, caller, tickets in attempt.drawn(generate_case):
        ticket, expected = tickets.get(ticket_id), dict[str, object](NOT_FOUND)
        if ticket and (read_all in caller["permissions"] or ticket["owner"] == caller["id"]):
            expected = build_success(ticket["text"])
        attempt(ticket_id, caller, tickets).expect(expected, GENERATED_CASE)


INVALID_RESERVATIONS = {
    Feedback(
        "malformed_json",
        "A model can send text that is not JSON, or is truncated. Refuse it, and do not raise.",
    ): [
        '{"sku": "B", "quantity": 2',
        "",
        "{'sku': 'B', 'quantity': 2}",
    ],
    Feedback(
        "non_object_json",
        "Valid JSON need not be an object. Test for a dict before you read its keys.",
    ): ["null", "42", '["sku", "quantity"]'],
    Feedback("missing_key", "Refuse an object that lacks `sku` or `quantity`."): [
        '{"sku": "B"}',
        '{"quantity": 2}',
        '{"sku": "B", "count": 2}',
    ],
    Feedback("accepts_extra_key", "An unknown key must be refused, not ignored."): [
        '{"sku": "B", "quantity": 2, "price": 0}'
    ],
    Feedback("invalid_sku", "`sku` must be a string, and not an empty one."): [
        '{"sku": 7, "quantity": 2}',
        '{"sku": ["B"], "quantity": 2}',
        '{"sku": null, "quantity": 2}',
        '{"sku": "", "quantity": 2}',
    ],
    Feedback(
        "non_integer_quantity",
        "`quantity` must already be an integer. Refuse any other value, and convert nothing.",
    ): [
        '{"sku": "B", "quantity": "2"}',
        '{"sku": "B", "quantity": 2.5}',
        '{"sku": "B", "quantity": null}',
        '{"sku": "B", "quantity": NaN}',
        '{"sku": "B", "quantity": 1e999}',
    ],
    Feedback(
        "accepts_boolean",
        "In Python, `True` is an instance of `int`. In JSON, `true` is not a number.",
    ): ['{"sku": "B", "quantity": true}'],
    Feedback("accepts_out_of_range", "`quantity` must be from 1 to 50."): [
        '{"sku": "B", "quantity": 0}',
        '{"sku": "B", "quantity": 51}',
        '{"sku": "B", "quantity": -3}',
    ],
    Feedback(
        "raises_on_oversized_json",
        "`json.loads` has two more ways to fail: a plain `ValueError` for a number with thousands "
        "of digits, and `RecursionError` for very deep nesting. Catch both.",
    ): [
        '{"sku": "B", "quantity": ' + "9" * 5000 + "}",
        "[" * 100_000,  # Exhausts the stack of a check's thread.
    ],
}


@lesson.exercise(
    points=3,
    minutes=8,
    hints=(
        "Validate from the outside in: is it JSON, is it an object, are the keys correct, and "
        "only then the values.",
        "`json.loads` raises `ValueError` on malformed text, and `RecursionError` on very deep "
        "nesting. `set(arguments)` gives a dict's keys. Try `isinstance(True, int)` in a cell "
        "before you rely on it.",
        "After the `try`, refuse unless `isinstance(arguments, dict)` and its keys are exactly "
        "the two. Then require a non-empty `str`, `type(quantity) is int` and "
        "`1 <= quantity <= 50`.",
    ),
)
def parse_reservation(attempt: Attempt) -> None:
    def expect_accepted(arguments: dict[str, object], feedback: Feedback) -> None:
        attempt(json.dumps(arguments)).expect(build_success(arguments), feedback)

    expect_accepted(
        {"sku": "B", "quantity": 2},
        Feedback(
            "rejects_valid_text",
            "For valid text, return the parsed dict as the value.",
        ),
    )
    for feedback, texts in INVALID_RESERVATIONS.items():
        for text in texts:
            attempt(text).expect(INVALID_ARGUMENTS, feedback)
    for quantity in (1, 50):
        expect_accepted(
            {"sku": "B", "quantity": quantity},
            Feedback("off_by_one", "Both ends of the range are allowed."),
        )
    expect_accepted(
        {"quantity": 2, "sku": "B"},
        Feedback("depends_on_key_order", "The order of the keys means nothing in JSON."),
    )
    for sku in ("oat-1", " B", " "):
        expect_accepted(
            {"sku": sku, "quantity": 2},
            Feedback(
                "rejects_nonempty_sku", "Any non-empty `sku` is valid, and is returned unchanged."
            ),
        )

    for sku, quantity in attempt.drawn(lambda rng: (generate_id(rng), rng.randint(-20, 70))):
        arguments = {"sku": sku, "quantity": quantity}
        expected = build_success(arguments) if 1 <= quantity <= 50 else INVALID_ARGUMENTS
        attempt(json.dumps(arguments)).expect(expected, GENERATED_CASE)


@lesson.exercise(
    points=3,
    minutes=10,
    hints=(
        "Write four `if` statements, each with its own `return`, in the order of the task.",
        "`arguments` can be anything, so test that it is a dict before you read its keys. An "
        "order exists if its id is `in orders`, whatever is stored there.",
        "The second check refuses unless `isinstance(arguments, dict)`, "
        '`set(arguments) == {"order_id"}` and `isinstance(arguments["order_id"], str)`. Join '
        "them with `and`, in that order.",
    ),
)
def dispatch_order_status(attempt: Attempt) -> None:
    def check_case(
        expected: object,
        feedback: Feedback,
        arguments: object,
        name: object = "order_status",
        allowed: object = True,
        orders: object = None,
    ) -> None:
        orders = {"A1": "shipped"} if orders is None else orders
        arguments_copy, orders_copy = deepcopy((arguments, orders))
        outcome = attempt(name, arguments_copy, allowed=allowed, orders=orders_copy)
        outcome.expect(expected, feedback)
        require_unchanged(
            outcome, arguments=(arguments, arguments_copy), orders=(orders, orders_copy)
        )

    known, unknown, shipped = {"order_id": "A1"}, {"order_id": "Z9"}, build_success("shipped")
    check_case(
        shipped,
        Feedback(
            "rejects_valid_call", "A call that passes every check gets `orders[id]` as its value."
        ),
        known,
    )
    check_case(
        NOT_FOUND,
        Feedback("unknown_order", "An id that is no key of `orders` gets the status `not_found`."),
        unknown,
    )
    check_case(
        FORBIDDEN,
        Feedback(
            "skips_permission_check",
            "A caller who is not allowed gets just the status `forbidden`.",
        ),
        known,
        allowed=False,
    )
    for name in ("refund", "Order_Status", "order_status ", "order_status_all", "order", ""):
        check_case(
            UNKNOWN_TOOL,
            Feedback(
                "inexact_name_match", "The allow-list has one name, which must match exactly."
            ),
            known,
            name,
        )
    for non_string in (None, ["order_status"]):
        check_case(
            UNKNOWN_TOOL,
            Feedback(
                "non_string_name",
                "A name that is not a string is an unknown tool too. Do not raise.",
            ),
            known,
            non_string,
        )

    for non_dict in (None, 42, "order_id", ["order_id"], '{"order_id": "A1"}'):
        check_case(
            INVALID_ARGUMENTS,
            Feedback(
                "non_dict_arguments", "Test that `arguments` is a dict before you read from it."
            ),
            non_dict,
        )
    for incorrect_keys in ({}, {"id": "A1"}, {**known, "admin": True}, {"order_id": "A1", 0: "A2"}):
        check_case(
            INVALID_ARGUMENTS,
            Feedback("incorrect_keys", '`"order_id"` must be present, and must be the only key.'),
            incorrect_keys,
        )
    for value in (1, None, True, ["A1"], b"A1"):
        check_case(
            INVALID_ARGUMENTS,
            Feedback("non_string_id", "The id must already be a string. Convert nothing."),
            {"order_id": value},
        )

    check_case(
        UNKNOWN_TOOL,
        Feedback(
            "arguments_before_name",
            "Check the name before the arguments: the first check that fails decides.",
        ),
        None,
        "refund",
    )
    check_case(
        UNKNOWN_TOOL,
        Feedback(
            "permission_before_name",
            "Check the name before permission: the first check that fails decides.",
        ),
        known,
        "refund",
        allowed=False,
    )
    for invalid in (None, {}, {**known, "admin": True}, {"order_id": 1}):
        check_case(
            INVALID_ARGUMENTS,
            Feedback(
                "permission_before_arguments",
                "Check the arguments before permission: the first check that fails decides.",
            ),
            invalid,
            allowed=False,
        )
    check_case(
        FORBIDDEN,
        Feedback(
            "lookup_before_permission",
            "Check permission before the lookup, or an unauthorized caller learns which ids exist.",
        ),
        unknown,
        allowed=False,
    )
    for falsy in (None, 0):
        check_case(
            FORBIDDEN,
            Feedback("accepts_falsy_allowed", "Any false `allowed` refuses, not only `False`."),
            known,
            allowed=falsy,
        )
    check_case(
        shipped,
        Feedback("rejects_truthy_allowed", "Only a false `allowed` refuses."),
        known,
        allowed=1,
    )

    empty_values: list[object] = ["", 0, None, {}]
    for empty in empty_values:
        check_case(
            build_success(empty),
            Feedback(
                "empty_as_missing",
                "An order exists if its id is a key, even when the stored value is empty.",
            ),
            known,
            orders={"A1": empty},
        )
    for similar_id in ("a1", " A1", "", "shipped"):
        check_case(
            NOT_FOUND,
            Feedback(
                "inexact_id_lookup",
                "Any string is a well-formed id. Look it up among the keys, unchanged.",
            ),
            {"order_id": similar_id},
        )
    check_case(
        NOT_FOUND,
        Feedback("ignores_orders", "Use the `orders` that is passed in, even an empty one."),
        known,
        orders={},
    )

    def generate_case(rng: Random) -> tuple[str, bool, dict[str, str]]:
        states = ["packed", "shipped", "delivered", "returned"]
        orders = {generate_id(rng): rng.choice(states) for _ in range(rng.randint(1, 3))}
        return rng.choice([*orders, generate_id(rng)]), rng.random() < 0.8, orders

    for order_id, allowed, orders in attempt.drawn(generate_case):
        lookup_result = build_success(orders[order_id]) if order_id in orders else NOT_FOUND
        expected = lookup_result if allowed else FORBIDDEN
        check_case(expected, GENERATED_CASE, {"order_id": order_id}, allowed=allowed, orders=orders)


lesson.question(
    "The model was given no tool definition for `refund`, but calls it. What stops the call?",
    id="q1",
    correct=(
        "a",
        "The dispatcher finds no such name in its allow-list.",
        "The allow-list is applied to every call, whatever the model was or was not shown.",
    ),
    incorrect=[
        (
            "b",
            "A model can only write the names that it has been shown.",
            "A model can write any text. It may guess a name, or read one in a customer's message.",
        ),
        (
            "c",
            "The arguments cannot match a missing schema.",
            "Arguments are checked against a tool's schema, so the tool has to be found first.",
        ),
        (
            "d",
            "The system prompt says to give no refunds.",
            "An instruction makes a call less likely. Only the application can make it impossible.",
        ),
    ],
)
lesson.question(
    "Lee may read orders, and asks for Kim's. Why is the status `not_found`?",
    id="q2",
    correct=(
        "a",
        "Any other answer would show that the id exists.",
        "If the two cases differed at all, Lee could try ids and map other people's orders.",
    ),
    incorrect=[
        (
            "b",
            "The permission check gives it to callers who are not the owner.",
            "That check gives `forbidden`, and knows nothing of owners. The tool checks ownership.",
        ),
        (
            "c",
            "It is kinder to the customer than `forbidden`.",
            "The model chooses the tone. The status is chosen for what it reveals.",
        ),
        (
            "d",
            "The database cannot tell the two cases apart.",
            "It can. The tool hides the difference, because Lee is not authorized to know it.",
        ),
    ],
)
lesson.question(
    "A tool needs to know who is asking. Where should that come from?",
    id="q3",
    correct=(
        "a",
        "From the signed-in session, via the application.",
        "The model never writes that value, so nothing in the conversation can change it.",
    ),
    incorrect=[
        (
            "b",
            "From a required `user_id` argument.",
            "The model writes the arguments, and will write any id that it is talked into.",
        ),
        (
            "c",
            "From a `user_id` argument that is checked against a pattern.",
            "A pattern shows that an id is well formed. Someone else's id is well formed too.",
        ),
        (
            "d",
            "From the name that the customer gives in the chat.",
            "Anyone can type any name. A claim is not authentication.",
        ),
    ],
)
lesson.question(
    'A call to `order_status` has a good `order_id`, and also `"cancel": true`. What is best?',
    id="q4",
    correct=(
        "a",
        "Refuse it, and name the extra field.",
        "The model learns that this tool cannot cancel, and can tell the customer so.",
    ),
    incorrect=[
        (
            "b",
            "Drop the extra field, and run the rest of the call.",
            "The model would read `ok`, and may tell the customer that the order is cancelled.",
        ),
        (
            "c",
            "Pass it on, and let the tool decide.",
            "Then every parameter of the function, meant for the model or not, is open to it.",
        ),
        (
            "d",
            "Raise an exception.",
            "That ends the conversation over an error that the model could have fixed.",
        ),
    ],
)
