"""Checks, hints and quiz of lesson 05."""

import json
from collections import Counter
from copy import deepcopy
from random import Random
from typing import Any

from toolcourse.checks.mutation import require_unchanged
from toolkit import NotFound, ToolError
from toolkit.course.attempt import (
    GENERATED_CASE,
    Attempt,
    Feedback,
    IncorrectAnswerError,
    normalize_option,
)
from toolkit.course.comparison import format_value
from toolkit.course.lesson import Lesson, Written
lazy from toolkit.views.markup import strip_backticks
lazy from toolkit.worlds.broken_dispatchers import (
    STATUSES,
    Case,
    Fault,
    evaluate_case,
    find_survivors,
)

lesson = Lesson("05_failure_lab", "Failure lab", Written("apply_failure_lab", points=4))


@lesson.exercise(
    points=1,
    minutes=5,
    hints=(
        "The status alone does not tell you. Some refusals are correct, and some `ok`s are not.",
        "Ask in turn: was the call valid, should it have reached the tool, and is the result "
        "true and of the declared type?",
        "Traces 1 and 2 fail validation, so ask who supplied the invalid value. In 3 and 4, "
        "compare the result with the facts. In 5 and 6, ask whether that call should have run.",
    ),
)
def trace_diagnoses(attempt: Attempt) -> None:
    attempt.choices(
        ["call", "set-up", "dispatcher", "tool", "nothing"],
        {
            "trace 1": (
                "call",
                Feedback(
                    "misses_model_error",
                    "The dispatcher was correct to refuse. Who wrote the invalid value?",
                ),
            ),
            "trace 2": (
                "set-up",
                Feedback(
                    "misses_configuration_error",
                    "No argument can supply a token. Where does tool context come from?",
                ),
            ),
            "trace 3": (
                "tool",
                Feedback(
                    "misses_incorrect_result_type",
                    "The dispatcher was correct to withhold the result. Which code returned the "
                    "wrong type?",
                ),
            ),
            "trace 4": (
                "tool",
                Feedback(
                    "misses_false_result",
                    "The status is `ok`, but is the value true? Which code produced it?",
                ),
            ),
            "trace 5": (
                "dispatcher",
                Feedback(
                    "misses_duplicate_key",
                    "The call has two quantities, and yet it ran. Which code should have refused "
                    "it?",
                ),
            ),
            "trace 6": (
                "nothing",
                Feedback(
                    "rejects_integral_float",
                    "In JSON Schema, a number with no fraction is an integer.",
                ),
            ),
        },
    )


UNEXPECTED_FAILURE = {"status": "error", "message": "The tool failed unexpectedly."}


class SoldOut(ToolError):
    """A subclass of `ToolError`, as a tool's author might define."""


class NoSuchOrder(NotFound):
    """A subclass of `NotFound`, as a tool's author might define."""


class DriverError(Exception):
    """A library's exception, which no list of built-in exceptions covers."""


@lesson.exercise(
    points=2,
    minutes=7,
    hints=(
        "Classify exceptions by who their message was written for, not by what it contains.",
        "Python takes the first `except` that matches, and a `NotFound` is also a `ToolError`. "
        "`except Exception` does not catch `KeyboardInterrupt`.",
        "Write three clauses: `NotFound`, then `ToolError`, then `Exception`. The first two use "
        "`str(error)`. The last does `log.append(error)` and returns the fixed message.",
    ),
)
def guarded_call(attempt: Attempt) -> None:
    attempt.require(
        callable(attempt.answer), Feedback("not_callable", "`guarded_call` must be a function.")
    )

    def check_case(behavior: object, expected: dict[str, Any] | None, feedback: Feedback) -> None:
        """Try a tool that raises or returns `behavior`. With no `expected`, it must propagate."""
        calls: list[object] = []
        log: list[object] = ["an earlier entry"]
        expected_log = [*log, behavior] if expected is UNEXPECTED_FAILURE else log[:]

        def function(**arguments: object) -> object:
            calls.append(arguments)
            if isinstance(behavior, BaseException):
                raise behavior
            return behavior

        verb = "raises" if isinstance(behavior, BaseException) else "returns"
        call_description = f"guarded_call, with a function that {verb} {format_value(behavior)}"
        outcome = attempt.run(call_description, attempt.answer, function, {"sku": "B"}, log)
        if expected is None:
            outcome.expect_error(KeyboardInterrupt, feedback)
        else:
            outcome.expect(expected, feedback)
        attempt.require(
            calls == [{"sku": "B"}],
            Feedback(
                "incorrect_call_count",
                "Call `function(**arguments)` exactly once. A second call could repeat its side "
                "effects.",
            ),
            call_description=call_description,
            actual=f"the calls {format_value(calls)}",
        )
        attempt.require(
            log == expected_log,
            Feedback(
                "incorrect_log", "Append an unexpected exception itself to `log`, and nothing else."
            ),
            call_description=call_description,
            expected=f"log == {format_value(expected_log)}",
            actual=f"log == {format_value(log)}",
        )

    for value in (7, 0, None):
        check_case(
            value,
            {"status": "ok", "value": value},
            Feedback(
                "incorrect_success",
                "Whatever the function returns is the value, with the status `ok`.",
            ),
        )
    ignores_subclass = Feedback(
        "ignores_subclass", "A subclass of an exception counts as that exception."
    )
    sold_out = {"status": "error", "message": "Only 7 left."}
    check_case(
        ToolError("Only 7 left."),
        sold_out,
        Feedback(
            "hides_tool_error", "The message of a `ToolError` is written for the model. Return it."
        ),
    )
    check_case(SoldOut("Only 7 left."), sold_out, ignores_subclass)
    not_found = {"status": "not_found", "message": "No such order."}
    check_case(
        NotFound("No such order."),
        not_found,
        Feedback(
            "loses_not_found", "`NotFound` has its own status, although it is a `ToolError` too."
        ),
    )
    check_case(NoSuchOrder("No such order."), not_found, ignores_subclass)
    for error in (
        ConnectionError("password=dummy-1"),
        ValueError("cafe:dummy-2@db"),
        TypeError("dummy-3"),
        DriverError("dummy-4"),
        RuntimeError(),
    ):
        check_case(
            error,
            UNEXPECTED_FAILURE,
            Feedback(
                "leaks_exception",
                "Any other exception may contain a secret. Catch it, and return the fixed message.",
            ),
        )
    check_case(
        KeyError("TOKEN"),
        UNEXPECTED_FAILURE,
        Feedback(
            "key_error_as_not_found", "A `KeyError` is a bug in the tool, and not a `NotFound`."
        ),
    )
    check_case(
        KeyboardInterrupt(),
        None,
        Feedback(
            "swallows_interrupt", "Let `KeyboardInterrupt` through, or nobody can stop the program."
        ),
    )

    for number in attempt.drawn(lambda rng: rng.randrange(10_000), 10):
        message = f"Only {number} left."
        check_case(number, {"status": "ok", "value": number}, GENERATED_CASE)
        check_case(ToolError(message), {"status": "error", "message": message}, GENERATED_CASE)
        check_case(OSError(message), UNEXPECTED_FAILURE, GENERATED_CASE)


type Order = dict[str, tuple[int, int]]  # Each SKU's quantity and price.


@lesson.exercise(
    points=3,
    minutes=9,
    hints=(
        "Trust nothing on the receipt. Compute from `order` what it should say, then compare.",
        "Make a dict of each SKU's expected amount. A SKU can be wrong in three ways: only in "
        "your dict, only on the receipt, or in both with different amounts.",
        "For each `sku` in `expected.keys() | lines.keys()`, report it if `expected.get(sku) != "
        'lines.get(sku)`. Add `"total"` if `total_cents` is not `sum(expected.values())`.',
    ),
)
def receipt_faults(attempt: Attempt) -> None:
    def check_case(
        lines: dict[str, int], total: int, order: Order, expected: list[str], feedback: Feedback
    ) -> None:
        receipt = {"lines": lines, "total_cents": total}
        rows = [
            {"sku": sku, "quantity": quantity, "price_cents": price}
            for sku, (quantity, price) in order.items()
        ]
        receipt_copy, rows_copy = deepcopy((receipt, rows))
        outcome = attempt(receipt_copy, rows_copy)
        is_collection = isinstance(outcome.result, list | tuple | set)
        if not (is_collection and Counter(map(str, outcome.result)) == Counter(expected)):
            outcome.fail(feedback, expected=format_value(expected))
        require_unchanged(outcome, receipt=(receipt, receipt_copy), order=(rows, rows_copy))

    one_line, two_lines = {"A": (2, 1400)}, {"A": (2, 1400), "D": (3, 450)}
    check_case(
        {"A": 2800},
        2800,
        one_line,
        [],
        Feedback("rejects_correct_receipt", "For a correct receipt, return an empty list."),
    )
    check_case(
        {"A": 2800, "D": 1350},
        4150,
        two_lines,
        [],
        Feedback("partial_total", "The total covers every line of the order."),
    )
    check_case(
        {"D": 1350, "A": 2800},
        4150,
        two_lines,
        [],
        Feedback("matches_by_index", "Match lines by SKU, not by position."),
    )
    for total in (2799, 2801):
        check_case(
            {"A": 2800},
            total,
            one_line,
            ["total"],
            Feedback("misses_incorrect_total", "A total is wrong even if it differs by one cent."),
        )
    check_case(
        {"A": 1400},
        1400,
        one_line,
        ["A", "total"],
        Feedback(
            "trusts_receipt",
            "A receipt can be self-consistent and wrong. Compare it with the order.",
        ),
    )
    check_case(
        {"A": 2801},
        2800,
        one_line,
        ["A"],
        Feedback(
            "couples_line_and_total",
            "Compare the total with the order too. It can be correct although a line is wrong.",
        ),
    )
    check_case(
        {"A": 2700, "D": 1450},
        4150,
        two_lines,
        ["A", "D"],
        Feedback(
            "misses_offsetting_errors",
            "Two errors can cancel out. Check each line, and report every fault.",
        ),
    )
    check_case(
        {"A": 2800},
        2800,
        two_lines,
        ["D", "total"],
        Feedback("misses_omitted_line", "A SKU that is missing from the receipt is a fault."),
    )
    check_case(
        {"A": 2800},
        2800,
        {**one_line, "G": (1, 0)},
        ["G"],
        Feedback("missing_as_zero", "A missing SKU is a fault even if its price is 0."),
    )
    unordered = Feedback(
        "misses_unordered_line", "A SKU that was never ordered is a fault, whatever its amount."
    )
    check_case({"A": 2800, "B": 1200}, 4000, one_line, ["B", "total"], unordered)
    check_case({"A": 2800, "B": 0}, 2800, one_line, ["B"], unordered)
    check_case(
        {"G": 0},
        0,
        {"G": (1, 0)},
        [],
        Feedback("rejects_free_line", "An amount of 0 is correct for a price of 0."),
    )
    check_case({}, 0, {}, [], Feedback("empty_order", "An empty order has a total of 0."))

    def generate_case(rng: Random) -> tuple[dict[str, int], int, Order, list[str]]:
        order = {s: (rng.randint(1, 5), rng.randint(1, 99) * 25) for s in rng.sample("ABCDEF", 2)}
        amounts = {sku: quantity * price for sku, (quantity, price) in order.items()}
        amounts["total"] = sum(amounts.values())
        faults = rng.sample(list(amounts), rng.randrange(3))
        lines = {key: cents + 25 * (key in faults) for key, cents in amounts.items()}
        total = lines.pop("total")
        return lines, total, order, faults

    for case in attempt.drawn(generate_case):
        check_case(*case, GENERATED_CASE)


MAX_CASE_COUNT = 200


def parse_case(value: object, call_description: str) -> Case:
    """Convert a learner's tuple to a `Case`. A dict of arguments is serialized as JSON."""
    match value:
        case [str(name), str() | dict() as arguments, bool(allowed), str(expected)]:
            statuses = {normalize_option(status): status for status in STATUSES}
            if normalize_option(expected) not in statuses:
                raise IncorrectAnswerError(
                    Feedback("unknown_status", "A case must end with one of the five statuses."),
                    call_description=call_description,
                    expected="one of " + ", ".join(map(format_value, STATUSES)),
                    actual=format_value(expected),
                )
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            return Case(name, text, allowed, statuses[normalize_option(expected)])
    raise IncorrectAnswerError(
        Feedback(
            "malformed_case",
            "A case has four parts: a name, the arguments as text, `True` or `False`, and a "
            "status.",
        ),
        call_description=call_description,
        actual=format_value(value),
    )


@lesson.exercise(
    points=4,
    minutes=14,
    hints=(
        "Take the requirements one by one. For each, write a call that violates only that "
        "rule, and a valid call at its boundary.",
        "In a call with two errors, the first hides the second, so it tests only the order of "
        "the checks. Two mutants need such a call, and two need a call that should be `ok`.",
        "Try a name in capitals, truncated text, an extra key, `true`, 50, a repeated key and "
        "product C. With `False`, try a valid call, a malformed one and an unknown product.",
    ),
)
def dispatcher_cases(attempt: Attempt) -> None:
    cases = attempt.answer
    attempt.require(
        isinstance(cases, list | tuple),
        Feedback("not_a_list", "`dispatcher_cases` must be a list of cases."),
        actual=format_value(cases),
    )
    attempt.require(
        len(cases) <= MAX_CASE_COUNT,
        Feedback("too_many_cases", f"The limit is {MAX_CASE_COUNT} cases."),
        actual=f"{len(cases)} cases",
    )
    results = []
    for index, case in enumerate(cases):
        call_description = f"{attempt.name}[{index}]"
        result = evaluate_case(parse_case(case, call_description))
        attempt.require(
            result.is_valid,
            Feedback(
                f"case_should_expect_{result.reference_status}",
                "This case expects the wrong status: the reference dispatcher returns "
                f"`{result.reference_status}`. Apply the requirements in order.",
            ),
            call_description=f"{call_description} = {format_value(case)}",
        )
        results.append(result)
    if faults := find_survivors(results):
        number = faults[0].number
        raise IncorrectAnswerError(
            Feedback(
                f"dispatcher_{number}_survives",
                "A surviving mutant passes all of your cases. Its line above is a clue. Add a "
                f"case that kills mutant {number}.",
            ),
            call_description="\n".join(
                f"mutant {fault.number} survives. {strip_backticks(fault.hint)}" for fault in faults
            ),
            expected=f"{len(Fault)} killed",
            actual=f"{len(Fault) - len(faults)} killed",
        )


lesson.question(
    'The arguments are `{"quantity": 2, "quantity": 40}`. Why refuse them, and not pick one?',
    id="q1",
    correct=(
        "a",
        "Two parsers of the text may pick differently.",
        "A person could be shown 2 while the tool gets 40. Refusing leaves only one meaning.",
    ),
    incorrect=[
        (
            "b",
            "`json.loads` would raise an exception.",
            "It keeps the last value silently, which is what makes this easy to miss.",
        ),
        (
            "c",
            "The tool would be run twice, once with each value.",
            "One call runs a tool at most once. The ambiguity is in which value it gets.",
        ),
        (
            "d",
            "40 is more than the café has.",
            "Stock is for the tool to check. Validation would refuse 2 and 3 as well.",
        ),
    ],
)
lesson.question(
    "A tool crashes with an exception from a library. What should the model read?",
    id="q2",
    correct=(
        "a",
        "A fixed, generic message.",
        "Nobody wrote the library's text for the model. It goes to the programmer alone.",
    ),
    incorrect=[
        (
            "b",
            "The exception's text, so that it can repair the call.",
            "The text may hold a password, and no new arguments will fix a broken connection.",
        ),
        (
            "c",
            "The text, with known secrets masked.",
            "Masking misses what it does not know, such as a host's name or a customer's data.",
        ),
        (
            "d",
            "Nothing at all.",
            "Every call needs a tool result, or the model cannot tell the customer that it failed.",
        ),
    ],
)
lesson.question(
    "A tool that reserves stock returns the wrong type, and the status is `error`. What now?",
    id="q3",
    correct=(
        "a",
        "Find out whether the stock was reserved.",
        "The result is checked after the function has run, so its side effects may have happened.",
    ),
    incorrect=[
        (
            "b",
            "Call it again, since a refused call has no effect.",
            "That holds for the checks before the tool. This call ran, and could reserve twice.",
        ),
        (
            "c",
            "Ask the model for better arguments.",
            "The arguments passed validation. The bug is in the tool.",
        ),
        (
            "d",
            "Take the return type off the tool.",
            "The error would go away, and the model would get the invalid result as `ok`.",
        ),
    ],
)
lesson.question(
    "Your tests pass on the reference dispatcher, and on a mutant too. What have you learnt?",
    id="q4",
    correct=(
        "a",
        "No case of yours reaches that bug.",
        "The same bug in your own code would go undetected. Add a case on which the two differ.",
    ),
    incorrect=[
        (
            "b",
            "One of your cases expects the wrong status.",
            "Then that case would fail on the reference dispatcher.",
        ),
        (
            "c",
            "The bug is harmless.",
            "It is harmless on the calls that you tried. A model will send others.",
        ),
        (
            "d",
            "You need more cases of the kinds that you have.",
            "More of the same take the same paths. It takes a new kind, such as a boundary.",
        ),
    ],
)
