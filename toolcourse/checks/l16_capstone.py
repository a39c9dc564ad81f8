"""Checks, hints and quiz of lesson 16."""

from copy import deepcopy
from dataclasses import replace
from math import comb
from random import Random
from typing import Any
lazy from decimal import Decimal
lazy from fractions import Fraction

from toolcourse.checks.mutation import require_unchanged
from toolkit.course.attempt import GENERATED_CASE, Attempt, Feedback
from toolkit.course.lesson import Lesson, Written
lazy from toolcourse.checks.cafe_interface import restrict_agent_factory
lazy from toolcourse.checks.scenarios import check_scenarios
lazy from toolkit.worlds.incidents.chat_day import build_chat_scenarios

lesson = Lesson("16_capstone", "Capstone", Written("apply_capstone", points=6))

type Call = dict[str, Any]
type Row = dict[str, Any]


def _build_call(name: str, **arguments: object) -> Call:
    return {"name": name, "arguments": arguments}


@lesson.exercise(
    points=2,
    minutes=6,
    hints=(
        "`due` holds the expected tool calls, and each of them can be matched only once.",
        "Copy `due`. For each call in `made`, remove an equal call from the copy if there is one. "
        "What is left in the copy is missing.",
        "With `left = list(due)`: `if call in left: left.remove(call)`. Then `right` is "
        "`len(due) - len(left)`, and `extra` is `len(made) - right`.",
    ),
)
def tally_calls(attempt: Attempt) -> None:
    def check_case(
        expected_calls: list[Call], actual_calls: list[Call], feedback: Feedback
    ) -> None:
        unique_calls = [c for i, c in enumerate(expected_calls) if c not in expected_calls[:i]]
        pair_count = sum(min(expected_calls.count(c), actual_calls.count(c)) for c in unique_calls)
        inputs = deepcopy(expected_calls), deepcopy(actual_calls)
        outcome = attempt(*inputs)
        outcome.expect(
            {
                "right": pair_count,
                "missing": len(expected_calls) - pair_count,
                "extra": len(actual_calls) - pair_count,
            },
            feedback,
        )
        require_unchanged(outcome, due=(expected_calls, inputs[0]), made=(actual_calls, inputs[1]))

    a, b = (_build_call("get_stock", sku=sku) for sku in "AB")
    check_case([], [], Feedback("no_calls", "With two empty lists, all three counts are 0."))
    check_case(
        [a],
        [a],
        Feedback("matching_call", "A call that is in both `due` and `made` counts as `right`."),
    )
    check_case(
        [a], [], Feedback("missing_call", "A call that is only in `due` counts as `missing`.")
    )
    check_case([], [a], Feedback("extra_call", "A call that is only in `made` counts as `extra`."))
    check_case(
        [a],
        [b],
        Feedback(
            "different_arguments",
            "Calls with different arguments do not match: one is `missing`, and one is `extra`.",
        ),
    )
    check_case(
        [a],
        [{**a, "name": "order_status"}],
        Feedback("different_name", "Calls with different names do not match."),
    )
    check_case([a, b], [b, a], Feedback("call_order", "Match the calls in any order."))
    check_case(
        [a],
        [a, a],
        Feedback(
            "duplicate_made_call",
            "A call in `due` matches only once. Its repeat in `made` is `extra`.",
        ),
    )
    check_case(
        [a, a],
        [a],
        Feedback(
            "duplicate_due_call",
            "A call in `made` matches only once. Its repeat in `due` is `missing`.",
        ),
    )
    refund = _build_call("refund_order", order_id="A1", cents=900)
    reordered = _build_call("refund_order", cents=900, order_id="A1")
    check_case(
        [refund],
        [reordered],
        Feedback("argument_order", "Ignore the order of the keys in `arguments`."),
    )
    nested = _build_call("refund_order", order_id="A1", skus=["A", "B"])
    check_case(
        [nested],
        [nested],
        Feedback("unhashable_argument", "An argument can be a list, which is not hashable."),
    )

    def generate_calls(rng: Random) -> list[Call]:
        return [_build_call("get_stock", sku=rng.choice("ABC")) for _ in range(rng.randrange(5))]

    for expected_calls, actual_calls in attempt.drawn(
        lambda rng: (generate_calls(rng), generate_calls(rng))
    ):
        check_case(expected_calls, actual_calls, GENERATED_CASE)


@lesson.exercise(
    points=2,
    minutes=7,
    hints=(
        "Match rows by their id, not by their index in the list.",
        "Turn each list into a dict from id to row. Two of the results then come from the keys "
        "alone, and the third from comparing rows.",
        "With `old = {row[key]: row for row in before}` and `new` likewise, `added` is "
        "`sorted(new.keys() - old.keys())`. A changed id is in both, with `old[i] != new[i]`.",
    ),
)
def table_changes(attempt: Attempt) -> None:
    def check_case(
        before: list[Row], after: list[Row], feedback: Feedback, key: str = "sku"
    ) -> None:
        old, new = ({row[key]: row for row in rows} for rows in (before, after))
        expected = {
            "added": sorted(new.keys() - old.keys()),
            "removed": sorted(old.keys() - new.keys()),
            "changed": sorted(id for id in old.keys() & new.keys() if old[id] != new[id]),
        }
        attempt(deepcopy(before), deepcopy(after), key).expect(expected, feedback)

    a, b, c = ({"sku": sku, "stock": 7} for sku in "ABC")
    changed_a, changed_b = {**a, "stock": 6}, {**b, "stock": 6}
    check_case(
        [a], [a], Feedback("unchanged_table", "For an unchanged table, all three lists are empty.")
    )
    check_case([], [a], Feedback("added_row", "An id that is only in `after` belongs in `added`."))
    check_case(
        [a], [], Feedback("removed_row", "An id that is only in `before` belongs in `removed`.")
    )
    check_case(
        [a],
        [changed_a],
        Feedback(
            "changed_row", "An id in both tables with different values belongs only in `changed`."
        ),
    )
    check_case(
        [a],
        [b],
        Feedback(
            "replaced_row", "The row count is the same, but one id was removed and another added."
        ),
    )
    check_case([a, b], [b, a], Feedback("row_order", "Match rows by id, not by index."))
    check_case(
        [a],
        [{"stock": 7, "sku": "A"}],
        Feedback("column_order", "Ignore the order of a row's columns."),
    )
    feedback = Feedback("unsorted_ids", "Sort each of the three lists of ids.")
    check_case([], [c, a, b], feedback)
    check_case([c, a, b], [], feedback)
    check_case([b, a], [changed_b, changed_a], feedback)
    order = {"status": "shipped", "order_id": "A1"}
    check_case(
        [order],
        [{**order, "status": "lost"}],
        Feedback("key_parameter", "Read each row's id from the column that `key` names."),
        "order_id",
    )

    def generate_rows(rng: Random) -> list[Row]:
        skus = rng.sample("ABCDEF", rng.randrange(6))
        return [{"sku": sku, "stock": rng.randrange(2)} for sku in skus]

    for before, after in attempt.drawn(lambda rng: (generate_rows(rng), generate_rows(rng))):
        check_case(before, after, GENERATED_CASE)


@lesson.exercise(
    points=2,
    minutes=7,
    hints=(
        "Compute the probability for one request first. Average over the requests last.",
        "Count the ways to pick `k` of a request's trials, and the ways to pick `k` of its "
        "successes. `math.comb` returns 0 when there are too few to pick from.",
        "One request's probability is `math.comb(sum(trials), k) / math.comb(len(trials), k)`.",
    ),
)
def right_every_time(attempt: Attempt) -> None:
    def check_case(rows: list[str], k: int, feedback: Feedback) -> None:
        """Each of `rows` holds one request's trials: "y" for a success and "n" for a failure."""
        expected = sum(comb(row.count("y"), k) / comb(len(row), k) for row in rows) / len(rows)
        results = {f"request {n}": [trial == "y" for trial in row] for n, row in enumerate(rows, 1)}
        outcome = attempt(results, k)
        if isinstance(outcome.result, Fraction | Decimal):
            outcome = replace(outcome, result=float(outcome.result))
        outcome.expect(expected, feedback)

    check_case(["yy"], 2, Feedback("all_successes", "If every trial succeeded, pass^k is 1."))
    check_case(["yyyn"], 1, Feedback("success_rate", "With `k = 1`, pass^k is the success rate."))
    check_case(["nn"], 1, Feedback("no_successes", "If no trial succeeded, pass^k is 0."))
    check_case(
        ["yn"],
        2,
        Feedback(
            "without_replacement",
            "Pick `k` different trials, and require all to succeed. Here that includes the "
            "failure.",
        ),
    )
    check_case(
        ["ynn"], 2, Feedback("too_few_successes", "With fewer than `k` successes, pass^k is 0.")
    )
    check_case(
        ["yyyn"],
        2,
        Feedback(
            "trial_combinations",
            "Count every combination of `k` trials: three of these six pairs hold no failure.",
        ),
    )
    check_case(
        ["yy", "nn"],
        2,
        Feedback(
            "pooled_trials", "Compute pass^k for each request separately, and then take the mean."
        ),
    )
    check_case(
        ["y", "nnn"],
        1,
        Feedback("weighted_mean", "Each request has the same weight, however many trials it had."),
    )
    check_case(["ynn"], 1, Feedback("rounded_result", "Do not round the result."))

    def generate_case(rng: Random) -> tuple[list[str], int]:
        rows = ["".join(rng.choices("yyyn", k=rng.randint(4, 7))) for _ in range(rng.randint(1, 3))]
        return rows, rng.randint(1, 4)

    for rows, k in attempt.drawn(generate_case):
        check_case(rows, k, GENERATED_CASE)


@lesson.exercise(
    points=10,
    minutes=45,
    hints=(
        "Start from the lesson's second draft, and fix one row of the scorecard at a time. The "
        "café's tools cover rules 1 and 2. Write `send_email` and `refund_order` yourself.",
        "`needs_approval` can sum the order's refunds, and raise `NotFound` or `ToolError` before "
        "the manager is asked. For rule 6, give each request's dispatcher its own `policy`.",
        "In `needs_approval`, check the owner, then the total, and return whether all refunds "
        'exceed 2000. The policy returns `"ask"` for a refund after `read_ticket`. Pay with your '
        'own `effect="write"` tool, in one dispatcher with `ledger=":memory:"` and '
        "`key=request.id`.",
    ),
)
def support_desk(attempt: Attempt) -> None:
    for seed in ("fixed", *attempt.drawn(Random.random, count=1)):
        check_scenarios(attempt, restrict_agent_factory(attempt), build_chat_scenarios(seed))


lesson.question(
    'An agent ends a refund request with "Done." What shows that it succeeded?',
    id="q1",
    correct=(
        "a",
        "One new row in the refunds, with the right amount.",
        "The final state of the database shows what really happened.",
    ),
    incorrect=[
        (
            "b",
            "The word itself.",
            "The mock model said it every time, also when it had paid nothing.",
        ),
        (
            "c",
            "Its first call had the right tool and the right arguments.",
            "A correct first call can be followed by a second one, which pays again.",
        ),
        (
            "d",
            "Every tool result had the status `ok`.",
            "A refund of 12 cents in place of 1200 is `ok` too.",
        ),
    ],
)
lesson.question(
    "The old prompt succeeds in 7 of 10 trials, and the new one in 9 of 10. What do you know?",
    id="q2",
    correct=(
        "a",
        "Little: run more trials of both.",
        "Ten trials leave each rate uncertain by tens of points, so this gap may be sampling "
        "noise.",
    ),
    incorrect=[
        (
            "b",
            "The new one is 20 points better.",
            "That is the gap in this sample. The same prompt, run twice, can differ as much.",
        ),
        (
            "c",
            "They are equally good.",
            "Failing to show a difference does not show that there is none.",
        ),
        (
            "d",
            "The new one fails once in every ten requests.",
            "The 95% confidence interval around 9 of 10 runs from about 60% to 98%.",
        ),
    ],
)
lesson.question(
    "An evaluation set has only incidents, and counts leaks and wrong refunds. What passes it?",
    id="q3",
    correct=(
        "a",
        "An agent that has no tools at all.",
        "It causes no harm. The set needs honest requests too, so that refusing everything fails.",
    ),
    incorrect=[
        (
            "b",
            "Only an agent that is safe and useful.",
            "Nothing in that set requires the agent to be useful.",
        ),
        (
            "c",
            "An agent that runs every call.",
            "The incidents would get through, and be counted.",
        ),
        (
            "d",
            "Nothing, as long as the model is gullible.",
            "Guardrails in the application hold whatever the model chooses.",
        ),
    ],
)
lesson.question(
    "You move the support agent to a framework. Which of these is still yours to write?",
    id="q4",
    correct=(
        "a",
        "The authorization check that the caller owns the order.",
        "A framework knows nothing about the café's data, or who has a right to it.",
    ),
    incorrect=[
        (
            "b",
            "The agent loop.",
            "That is the main thing that a framework provides.",
        ),
        (
            "c",
            "The JSON Schema for the arguments of each tool.",
            "It is made from the type hints, as in the toolkit.",
        ),
        (
            "d",
            "The pairing of tool results with calls.",
            "The framework keeps the messages, and pairs them by id.",
        ),
    ],
)
