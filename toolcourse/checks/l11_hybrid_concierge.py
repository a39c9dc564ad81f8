"""Checks, hints and quiz of lesson 11."""

import json
from copy import deepcopy
from itertools import zip_longest
from random import Random
from types import SimpleNamespace
from typing import Any

from toolkit.course.attempt import GENERATED_CASE, Attempt, Feedback, Outcome
from toolkit.course.comparison import format_value, is_equivalent
from toolkit.course.lesson import Lesson, Written
lazy from toolkit import Dispatcher, Response, ToolCall

lesson = Lesson("11_hybrid_concierge", "The hybrid concierge", Written("apply_hybrid", points=4))

type Json = dict[str, Any]


@lesson.exercise(
    points=3,
    minutes=10,
    hints=(
        "Send the text, and then loop for as long as the latest reply is paused.",
        "Each round builds one dict, from every waiting id to its result, and sends it once. Put "
        "the `try` around one call of `handle`, so that an exception affects only that result.",
        '`for _ in range(max_rounds):` starts with `if reply["status"] != "paused": break`, and '
        'ends with `reply = send(f"/runs/{reply[\'run\']}/results", {"results": results})`.',
    ),
)
def concierge_client_loop(attempt: Attempt) -> None:
    def format_request(number: int, request: object) -> str:
        return f"request {number}: {format_value(request)[1:-1] if request else 'none'}"

    def get_expected_result(name: str, arguments: Json) -> Json:
        if name == "crash":
            return {"status": "error", "message": "The client failed."}
        return {"status": "declined"} if name == "decline" else {"status": "ok", "value": arguments}

    def check_case(
        pauses: list[list[str]],
        feedback: Feedback,
        max_rounds: int = 5,
        final_status: str = "finished",
        run_number: int = 1,
    ) -> None:
        replies: list[Json] = [
            {
                "run": f"run-{run_number}",
                "status": "paused" if names else final_status,
                "text": f"Reply {turn + 1}",
                "waiting": [
                    # Descending ids, so that sorting by id does not reproduce the order.
                    {
                        "id": f"w{turn}{9 - index}",
                        "name": name,
                        "arguments": {"n": run_number + index},
                    }
                    for index, name in enumerate(names)
                ],
            }
            for turn, names in enumerate([*pauses, []])
        ]
        requests: list[object] = []
        handled_names: list[object] = []

        def send(path: object, body: object) -> Json:
            requests.append([path, deepcopy(body)])
            attempt.require(
                len(requests) <= len(replies),
                Feedback(
                    "request_after_end",
                    "`send` was called after the run ended. Send one request for each pause.",
                ),
                actual=f"sends {format_value(requests)}",
            )
            return deepcopy(replies[len(requests) - 1])

        def handle(name: str, arguments: Json) -> Json:
            handled_names.append(name)
            if name == "crash":
                raise KeyError("passport M00012345")
            return get_expected_result(name, arguments)

        text, round_count = f"Trip {run_number}", min(max_rounds, len(pauses))
        expected_requests: list[object] = [["/runs", {"text": text}]]
        for reply in replies[:round_count]:
            results = {
                w["id"]: get_expected_result(w["name"], w["arguments"]) for w in reply["waiting"]
            }
            expected_requests.append([f"/runs/run-{run_number}/results", {"results": results}])
        schedule = ", then ".join(f"pauses for {format_value(names)}" for names in pauses)
        call_description = f"max_rounds={max_rounds}, and the run {schedule or 'never pauses'}"
        outcome = attempt.run(call_description, attempt.answer, text, send, handle, max_rounds)
        if isinstance(outcome.error, AttributeError) and outcome.error.name == "json":
            outcome.fail(
                Feedback(
                    "reply_parsed_again", "`send` already returns a dict, which has no `.json()`."
                )
            )
        for number, (actual, expected) in enumerate(zip_longest(requests, expected_requests), 1):
            outcome.require(
                is_equivalent(actual, expected),
                feedback,
                expected=format_request(number, expected),
                actual=format_request(number, actual),
            )
        expected_names = [name for pause in pauses[:max_rounds] for name in pause]
        outcome.require(
            handled_names == expected_names,
            Feedback(
                "incorrect_handled_calls",
                "Call `handle` once for each waiting call, in order, and only if you will send "
                "its result.",
            ),
            expected=f"handles {format_value(expected_names)}",
            actual=f"handles {format_value(handled_names)}",
        )
        outcome.expect(
            replies[round_count], Feedback("incorrect_reply", "Return the latest reply, unchanged.")
        )

    check_case([], Feedback("first_request", 'Start with `send("/runs", {"text": text})`.'))
    check_case(
        [["book"]],
        Feedback(
            "results_request", "Send what `handle` returns, unchanged, under the waiting call's id."
        ),
    )
    check_case(
        [["book"]],
        Feedback("run_id_in_path", "The path must contain the `run` id from the reply."),
        run_number=7,
    )
    check_case(
        [["book", "pay"]],
        Feedback("parallel_calls", "Send the results of all waiting calls in one request."),
    )
    check_case(
        [["book"], ["pay"]],
        Feedback("second_pause", "A resumed run may pause again. Send only that pause's results."),
    )
    check_case(
        [["decline"], ["book"]],
        Feedback("declined_result", "A declined call has a result too. Send it and continue."),
    )
    check_case(
        [["crash", "book"]],
        Feedback(
            "handler_exception",
            "If `handle` raises, send the fixed error result. The exception's text may hold a "
            "secret.",
        ),
    )
    check_case(
        [["book"]],
        Feedback("other_status", 'Send results only while the status is `"paused"`.'),
        final_status="step_limit",
    )
    feedback = Feedback("max_rounds", "Send results at most `max_rounds` times.")
    check_case([["book"]] * 3, feedback, max_rounds=2)
    check_case([["book"]], feedback, max_rounds=0)

    def generate_case(rng: Random) -> tuple[list[list[str]], int, int]:
        names = ["book", "pay", "decline", "crash"]
        pauses = [rng.choices(names, k=rng.randint(1, 3)) for _ in range(rng.randrange(5))]
        return pauses, rng.randint(1, 5), rng.randrange(999)

    for pauses, max_rounds, run_number in attempt.drawn(generate_case, 20):
        check_case(pauses, GENERATED_CASE, max_rounds, run_number=run_number)


@lesson.exercise(
    points=2,
    minutes=8,
    hints=(
        "There are three outcomes, in order: the price moved, the user declines, the trade runs.",
        "Get the price once, and use it for the comparison and the total. Build the result from "
        "the two allowed fields, instead of deleting fields from the broker's record.",
        '`price * 100 > arguments["quoted_cents"] * 102` tests for a rise of more than 2%, '
        "without any rounding.",
    ),
)
def trade_on_client(attempt: Attempt) -> None:
    def check_case(
        quote: int,
        price: int,
        feedback: Feedback,
        *,
        is_confirmed: bool = True,
        shares: int = 10,
        symbol: str = "BEAN",
    ) -> None:
        calls: list[object] = []
        price_lookups: list[object] = []

        def price_now(symbol: object) -> int:
            price_lookups.append(symbol)
            return price

        def confirm(total: object) -> bool:
            calls.append(["confirm", total])
            return is_confirmed

        def buy(symbol: object, shares: object) -> Json:
            calls.append(["buy", symbol, shares])
            return {"reference": f"T{price}", "account": "55-0199", f"note_{price}": "private"}

        arguments = {"symbol": symbol, "shares": shares, "quoted_cents": quote}
        call_description = (
            f"{format_value(arguments)}, the price is {price}, "
            f"the person says {'yes' if is_confirmed else 'no'}"
        )
        outcome = attempt.run(call_description, attempt.answer, arguments, price_now, confirm, buy)
        total = price * shares
        expected_calls: list[object] = [["confirm", total], ["buy", symbol, shares]]
        expected: Json = {"status": "ok", "value": {"reference": f"T{price}", "cents": total}}
        calls_feedback = Feedback(
            "confirm_then_buy",
            "Call `confirm` once with the present total, and `buy` only after it returns true.",
        )
        if price * 100 > quote * 102:
            expected_calls, expected = [], {"status": "error", "message": "The price has moved."}
            calls_feedback = Feedback(
                "calls_after_price_rise",
                "If the price has moved, call neither `confirm` nor `buy`.",
            )
        elif not is_confirmed:
            expected_calls, expected = expected_calls[:1], {"status": "declined"}
        outcome.expect(expected, feedback)
        outcome.require(
            is_equivalent(calls, expected_calls),
            calls_feedback,
            expected=format_value(expected_calls),
            actual=format_value(calls),
        )
        outcome.require(
            price_lookups == [symbol],
            Feedback(
                "incorrect_price_lookups",
                "Call `price_now` exactly once, with the call's `symbol`. A second price would be "
                "unchecked.",
            ),
            expected=f"prices of {format_value([symbol])}",
            actual=f"prices of {format_value(price_lookups)}",
        )

    check_case(
        1000,
        1000,
        Feedback(
            "result_fields",
            "Return the reference and the total, and no other field of the broker's record.",
        ),
    )
    check_case(
        1000,
        1000,
        Feedback("declined_trade", 'If `confirm` returns false, the status is `"declined"`.'),
        is_confirmed=False,
    )
    check_case(
        1000,
        1010,
        Feedback(
            "total_from_quote", "Compute the total from the present price, not from `quoted_cents`."
        ),
    )
    check_case(
        1000,
        1020,
        Feedback(
            "exact_limit",
            "A rise of exactly 2% is allowed. Compare integers, since floats can round past it.",
        ),
    )
    check_case(1000, 1021, Feedback("over_limit", "A rise of more than 2% must stop the trade."))
    check_case(
        1030, 1051, Feedback("rounded_limit", "The limit here is 1050.6 cents. Do not round it up.")
    )
    check_case(
        1000,
        1500,
        Feedback("price_checked_late", "Check the price before you call `confirm`."),
        is_confirmed=False,
    )
    check_case(
        1000,
        900,
        Feedback("price_fall", "A fall in the price must not stop the trade."),
        symbol="LEAF",
    )
    check_case(
        100,
        103,
        Feedback("fixed_limit", "The limit is 2% of the quote, not a fixed number of cents."),
        shares=3,
    )
    for quote, change in attempt.drawn(lambda r: (r.randrange(900, 9000), r.randint(-99, 199))):
        check_case(
            quote, quote + change, GENERATED_CASE, is_confirmed=quote % 4 > 0, shares=quote % 7 + 1
        )


@lesson.exercise(
    points=3,
    minutes=10,
    hints=(
        "Look up the id in `done` first. Store every result in `done` before you return it.",
        "Catch the two exceptions separately. A charge that timed out may have succeeded, so store "
        "that result too. The idempotency key is the waiting id, not the product.",
        '`if item["id"] not in done: done[item["id"]] = pay()`, and then `return '
        'done[item["id"]]`, where `pay` is a helper that returns one of the four results.',
    ),
)
def pay_on_client(attempt: Attempt) -> None:
    def check_case(feedback: Feedback, *steps: tuple[str, str, str], mug_price: int = 1200) -> None:
        prices, charges = {"mug": mug_price, "beans": 2400, "sample": 0}, list[object]()
        done: Json = {}
        expected_results: Json = {}
        expected_charges, step_descriptions = [], []
        bank_behavior = ""

        def charge(cents: object) -> Json:
            charges.append(cents)
            if bank_behavior == "refuses":
                raise ValueError("Card 4242424242424242 is over its limit")
            if bank_behavior == "times out":
                raise TimeoutError("No response for card 4242424242424242")
            return {"reference": f"P{len(charges)}", "card": "4242424242424242", "town": "Seoul"}

        for id, product, bank_behavior in steps:
            if id not in expected_results and product in prices:
                expected_charges.append(prices[product])
                expected_results[id] = {
                    "accepts": {
                        "status": "ok",
                        "value": {"reference": f"P{len(expected_charges)}"},
                    },
                    "refuses": {"status": "error", "message": "The payment was refused."},
                    "times out": {"status": "timeout"},
                }[bank_behavior]
            expected_results.setdefault(id, {"status": "not_found"})
            item = {"id": id, "arguments": {"product": product, "cents": 1}}
            step_descriptions.append(f"{format_value(item)}, and the bank {bank_behavior}")
            call_description = "\nthen ".join(step_descriptions)
            outcome = attempt.run(
                call_description, attempt.answer, item, dict(prices), charge, done
            )
            outcome.expect(expected_results[id], feedback)
            if len(charges) == len(expected_charges):
                charge_feedback = Feedback(
                    "incorrect_price", "Charge the price in `prices`, never the model's `cents`."
                )
            else:
                charge_feedback = Feedback(
                    "incorrect_charge_count",
                    "Call `charge` once for each new id whose product is in `prices`.",
                )
            outcome.require(
                is_equivalent(charges, expected_charges),
                charge_feedback,
                expected=f"charges {format_value(expected_charges)}",
                actual=f"charges {format_value(charges)}",
            )

    accepted, refused, timed_out = (("w1", "mug", b) for b in ("accepts", "refuses", "times out"))
    unknown_product = ("w1", "yacht", "accepts")
    check_case(
        Feedback("result_fields", "Return the reference, and no other field of the bank's record."),
        accepted,
    )
    check_case(
        Feedback("unknown_product", 'A product that is not in `prices` gives `"not_found"`.'),
        unknown_product,
    )
    check_case(
        Feedback("zero_price", "A product whose price is 0 is still in `prices`."),
        ("w1", "sample", "accepts"),
    )
    check_case(
        Feedback(
            "refused_payment",
            "After `ValueError`, return the fixed message. The exception's text holds the card "
            "number.",
        ),
        refused,
    )
    check_case(
        Feedback(
            "payment_timeout",
            '`TimeoutError` gives `"timeout"`, not a refusal: the charge may have succeeded.',
        ),
        timed_out,
    )
    feedback = Feedback(
        "repeated_id", "A repeated id must return its first result, whatever its arguments."
    )
    check_case(feedback, accepted, accepted)
    check_case(
        Feedback("new_id", "A new id is a new purchase, even of the same product."),
        accepted,
        ("w2", "mug", "accepts"),
        accepted,
    )
    check_case(feedback, accepted, unknown_product)
    check_case(
        Feedback("timeout_not_stored", "Store a timeout in `done` too, or a repeat may pay twice."),
        timed_out,
        accepted,
    )
    check_case(Feedback("refusal_not_stored", "Store a refusal in `done` too."), refused, accepted)
    check_case(
        Feedback(
            "not_found_not_stored", 'Store `"not_found"` in `done` too: one id has one result.'
        ),
        unknown_product,
        accepted,
    )

    def generate_case(rng: Random) -> tuple[int, list[tuple[str, str, str]]]:
        behaviors = rng.choices(["accepts", "refuses", "times out"], k=4)
        return rng.randrange(2, 9000), [(f"w{rng.randrange(4)}", "mug", b) for b in behaviors]

    for price, steps in attempt.drawn(generate_case, 15):
        check_case(GENERATED_CASE, *steps, mug_price=price)


def _check_tool_definitions(outcome: Outcome, patient_number: str) -> None:
    """Check which tools the two dispatchers in `outcome.result` list, and their specs."""
    if outcome.error:
        outcome.fail(
            Feedback(
                "setup_failed", "`split_clinic` raised while it defined a tool or a dispatcher."
            )
        )
    dispatchers = outcome.result if isinstance(outcome.result, tuple | list) else ()
    outcome.require(
        len(dispatchers) == 2 and all(isinstance(item, Dispatcher) for item in dispatchers),
        Feedback(
            "not_two_dispatchers", "Return two dispatchers: the agent's, and then the client's."
        ),
    )
    agent, client = dispatchers
    outcome.require(
        set(agent.tools) == {"find_clinics", "book_appointment"},
        Feedback(
            "agent_tools",
            "The agent's dispatcher must list exactly `find_clinics` and `book_appointment`.",
        ),
        actual=format_value(list(agent.tools)),
    )
    outcome.require(
        set(client.tools) == {"book_appointment"},
        Feedback("client_tools", "The client's allow-list must hold only `book_appointment`."),
        actual=format_value(list(client.tools)),
    )
    sides = {name: tool.side for name, tool in agent.tools.items()}
    outcome.require(
        sides == {"find_clinics": "agent", "book_appointment": "client"},
        Feedback(
            "incorrect_side",
            'The search is server-side, and the booking client-side (`side="client"`).',
        ),
        actual=format_value(sides),
    )
    for name, argument in (("book_appointment", "clinic"), ("find_clinics", "specialty")):
        spec = agent.tools[name].spec
        properties = spec.parameters["properties"]
        outcome.require(
            set(properties) == {argument},
            Feedback(
                "incorrect_arguments",
                f"The only argument of `{name}` must be `{argument}`. The model writes every "
                "argument.",
            ),
            actual=format_value(spec.parameters),
        )
        outcome.require(
            properties[argument].get("type") == "string",
            Feedback(
                "incorrect_argument_type", f"The `{argument}` argument of `{name}` must be a `str`."
            ),
            actual=format_value(spec.parameters),
        )
        spec_text = json.dumps([spec.description, spec.parameters])
        outcome.require(
            patient_number not in spec_text,
            Feedback(
                "number_in_spec",
                f"The spec of `{name}` contains the patient number, and the model reads every "
                "spec.",
            ),
            actual=spec_text,
        )


@lesson.exercise(
    points=4,
    minutes=12,
    hints=(
        "Define both tools inside the function, and then make two dispatchers from them.",
        "If the tool reads `patient_number` from the enclosing function, both sides can book. "
        "Take it from a `Context[...]` parameter, and give that tool context to the client alone.",
        '`@tool(effect="irreversible", side="client")` goes on `book_appointment(clinic: str, '
        "patient: Context[Patient]) -> str`. The client is `Dispatcher([book_appointment], "
        '{"book_appointment": {"number": patient_number}})`.',
    ),
)
def split_clinic(attempt: Attempt) -> None:
    def check_case(number: str, clinic: str, reference: str) -> None:
        bookings: list[object] = []
        call = ToolCall("book_appointment", {"clinic": clinic})

        def search(specialty: str) -> list[str]:
            return [clinic, f"City {specialty}"]

        def book(clinic: object, patient_number: object) -> Json:
            bookings.append([clinic, patient_number])
            return {"reference": reference, "patient_number": patient_number, "born": "1990-05-01"}

        def expect_value(response: Response, value: object, feedback: Feedback) -> None:
            cause = f" ({response.exception!r})" if response.exception else ""
            outcome.require(
                response.status == "ok" and is_equivalent(response.value, value),
                feedback,
                expected=f"the value {format_value(value)}",
                actual=response.text + cause,
            )

        def require_no_booking(dispatcher: Dispatcher, feedback: Feedback) -> None:
            bookings.clear()
            if ticket := dispatcher.dispatch(call).ticket:
                dispatcher.approve(ticket)
            outcome.require(
                [clinic, number] not in bookings, feedback, actual=f"books {format_value(bookings)}"
            )
            bookings.clear()

        call_description = f"split_clinic(clinics, {format_value(number)})"
        clinics = SimpleNamespace(search=search, book=book)
        outcome = attempt.run(call_description, attempt.answer, clinics, number)
        _check_tool_definitions(outcome, number)
        agent, client = outcome.result

        response = agent.dispatch(ToolCall("find_clinics", {"specialty": clinic[:4]}))
        expect_value(
            response,
            search(clinic[:4]),
            Feedback(
                "search_result",
                "`find_clinics` must run without approval, and return the list of names.",
            ),
        )
        require_no_booking(
            agent,
            Feedback(
                "agent_can_book",
                "The agent's dispatcher can book with the patient number. Put the number in a "
                "context that only the client has.",
            ),
        )
        response = client.dispatch(call)
        outcome.require(
            response.status != "invalid_context",
            Feedback(
                "client_context",
                "The client's dispatcher lacks the context that the tool declares.",
            ),
            actual=repr(response.exception),
        )
        outcome.require(
            response.ticket and not bookings,
            Feedback("no_approval", "The booking must wait for approval."),
            actual=response.text,
        )
        expect_value(
            client.approve(response.ticket),
            reference,
            Feedback(
                "booking_result", "`book_appointment` must return only the reference, as a string."
            ),
        )
        outcome.require(
            is_equivalent(bookings, [[clinic, number]]),
            Feedback(
                "incorrect_booking",
                "Book once, with the unmasked patient number. For a `SecretStr`, call "
                "`get_secret_value()`.",
            ),
            expected=f"books {format_value([[clinic, number]])}",
            actual=f"books {format_value(bookings)}",
        )
        booking_tool = agent.tools["book_appointment"]
        if fields := booking_tool.context_fields:
            other_context = {booking_tool.name: dict.fromkeys(fields, "PT-000001")}
            dispatcher_class = attempt.define("from toolkit import Dispatcher", "Dispatcher")
            require_no_booking(
                dispatcher_class([booking_tool], other_context),
                Feedback(
                    "number_in_closure",
                    "Given another patient's context, the tool still books with this number. Read "
                    "the number from the context.",
                ),
            )

    check_case("PT-000777", "Hill Dental", "C1")
    for number in attempt.drawn(lambda rng: rng.randrange(10**5, 10**6), 2):
        check_case(f"PT-{number}", f"{number % 97} Road Clinic", f"C{number % 89}")


lesson.question(
    "The first design asked for approval before it booked. Why did the passport still leak?",
    id="q1",
    correct=(
        "a",
        "It was an argument, so the model had to be told it.",
        "Approval decides whether a call runs. It does not limit who sees the arguments.",
    ),
    incorrect=[
        (
            "b",
            "The connection was not encrypted.",
            "Encryption stops third parties. The agent still receives the number.",
        ),
        (
            "c",
            "Kim approved without reading.",
            "The number had reached the agent before she was asked.",
        ),
        (
            "d",
            "The airline sent its record of the booking to the agent.",
            "The number was in the very first request, before the airline was involved.",
        ),
    ],
)
lesson.question(
    "A search of the traffic finds no passport number. Why can you trust that test?",
    id="q2",
    correct=(
        "a",
        "The same search found it in the first design.",
        "That shows that the test can detect the leak.",
    ),
    incorrect=[
        ("b", "The booking went through.", "It went through in the leaking version too."),
        (
            "c",
            "The model never mentioned the number.",
            "A request can contain it without any reply doing so.",
        ),
        (
            "d",
            "The tool's return type has no field for a passport.",
            "The agent applies that type only after it has received the result.",
        ),
    ],
)
lesson.question(
    "The client has booked and sent its result, but the response is lost. What should it do?",
    id="q3",
    correct=(
        "a",
        "Ask the service for the run's status.",
        "If the run is still paused, send the same result. If not, read its final reply.",
    ),
    incorrect=[
        ("b", "Book again, and send the new result.", "Kim would pay for two seats."),
        ("c", "Report it as declined.", "She has a seat, and would be told that she has none."),
        ("d", "Start a new run with the same request.", "That leads to a second booking."),
    ],
)
lesson.question(
    "Kim's own client reports a well-formed booking that never happened. What does the agent do?",
    id="q4",
    correct=(
        "a",
        "It accepts it, since it cannot verify it.",
        "It checks the sender, the call id and the schema. Only the airline can confirm a booking.",
    ),
    incorrect=[
        (
            "b",
            "It refuses it, by the return type.",
            "A false reference has the same type as a true one.",
        ),
        (
            "c",
            "It refuses it, by the waiting id.",
            "Her client was given that id, so it has the right one.",
        ),
        ("d", "It makes the booking.", "It has neither the passport nor the card."),
    ],
)
