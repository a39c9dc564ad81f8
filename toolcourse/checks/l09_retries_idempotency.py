"""Checks, hints and quiz of lesson 09."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from types import SimpleNamespace
from typing import Any

from toolkit.course.attempt import GENERATED_CASE, Attempt, Feedback
from toolkit.course.comparison import format_value, is_equivalent
from toolkit.course.lesson import Lesson, Written
from toolkit.worlds.payments import FAULTS, Busy
lazy from toolkit.views.coroutines import run_coroutine

lesson = Lesson(
    "09_retries_idempotency", "Retries and idempotency", Written("apply_retries", points=4)
)


@lesson.exercise(
    points=1,
    minutes=4,
    hints=(
        "Ask two things of each case: could the same request succeed later, and could it take "
        "effect twice?",
        "A permanent error will recur. A read has no side effect. For a write with no response, a "
        "retry is safe only if the service itself supports an idempotency key.",
        "Case 3 is a permanent error. Cases 2 and 6 may have taken effect, and the service would "
        "not detect a duplicate. In the others, a retry is safe.",
    ),
)
def retry_decisions(attempt: Attempt) -> None:
    attempt.choices(
        ["retry", "find out", "stop"],
        {
            "case 1": (
                "retry",
                Feedback(
                    "read_timeout",
                    "A read has no side effect, so it does not matter whether the first request "
                    "ran.",
                ),
            ),
            "case 2": (
                "find out",
                Feedback(
                    "write_without_key",
                    "The email may have been sent, and the service has no idempotency keys.",
                ),
            ),
            "case 3": (
                "stop",
                Feedback(
                    "permanent_error",
                    "A closed card is a permanent error. The same request gets the same response.",
                ),
            ),
            "case 4": (
                "retry",
                Feedback(
                    "request_not_sent",
                    "The request was never sent, so a later one cannot be a duplicate.",
                ),
            ),
            "case 5": (
                "retry",
                Feedback(
                    "key_honoured",
                    "A service that supports idempotency keys does not pay a duplicate.",
                ),
            ),
            "case 6": (
                "find out",
                Feedback(
                    "ledger_only_key",
                    "The ledger records that the call started, but not whether the service paid.",
                ),
            ),
        },
    )


async def call_after_restart(answer: Any, request: dict[str, Any]) -> object:
    """Return `answer(request)` with a different `hash` for text, as in a new process.

    This runs in the answer's process (`Attempt.colocate`), so it uses no global names.
    """
    from inspect import isawaitable

    def compute_salted_hash(value: object) -> int:
        parts = value if isinstance(value, tuple | frozenset) else (value,)
        return hash(value) + any(isinstance(part, str | bytes) for part in parts)

    # Patching builtins would break libraries that look up their own entries by `hash`.
    namespace = getattr(answer, "__globals__", {})
    namespace.setdefault("hash", compute_salted_hash)
    try:
        key = answer(request)
        return await key if isawaitable(key) else key
    finally:
        if namespace.get("hash") is compute_salted_hash:
            del namespace["hash"]


@lesson.exercise(
    points=2,
    minutes=5,
    hints=(
        "Which fields are the same on every retry, and differ between any two returns?",
        "Leave out every field that a retry could change, including the model's arguments. Two "
        "concatenated numbers need a separator.",
        "The key is the branch and the return number, in an f-string, with a `-` between.",
    ),
)
def refund_key(attempt: Attempt) -> None:
    example = {"branch": 1, "return_no": 12, "order_id": "A3", "cents": 450}
    example |= {"call_id": "call_1", "sent_at": 60}

    def get_key(request: dict[str, Any]) -> object:
        outcome = attempt(dict(request))
        feedback = Feedback("not_a_string", "`refund_key` must return a non-empty string.")
        outcome.require(isinstance(outcome.result, str) and outcome.result, feedback)
        return outcome.result

    def compare_keys(request: dict[str, Any], change: dict[str, Any], feedback: Feedback) -> None:
        is_same_return = change.keys().isdisjoint({"branch", "return_no"})
        first_key, second_key = get_key(request), get_key(request | change)
        attempt.require(
            (first_key == second_key) == is_same_return,
            feedback,
            call_description=f"{format_value(request)}\n"
            f"and then {f'with {format_value(change)}' if change else 'again'}",
            expected="the same key" if is_same_return else "two different keys",
            actual=f"{format_value(first_key)} and {format_value(second_key)}",
        )

    compare_keys(
        example,
        {},
        Feedback("nondeterministic_key", "The key changes on every call, so no retry is detected."),
    )
    compare_keys(
        example,
        {"call_id": "call_2"},
        Feedback(
            "depends_on_call_id", "The key depends on `call_id`, which is new on every retry."
        ),
    )
    compare_keys(
        example,
        {"sent_at": 99_999},
        Feedback("depends_on_time", "The key depends on `sent_at`, which is later on every retry."),
    )
    compare_keys(
        example,
        {"return_no": 13},
        Feedback(
            "ignores_return_no", "The key ignores `return_no`, so a second return gets no refund."
        ),
    )
    compare_keys(
        example,
        {"branch": 2},
        Feedback(
            "ignores_branch", "The key ignores `branch`, but each branch numbers its own returns."
        ),
    )
    for field, value in (("cents", 4500), ("order_id", "A2")):
        text = f"The key depends on `{field}`, so a retry with a model error there is paid again."
        compare_keys(example, {field: value}, Feedback("depends_on_model_argument", text))
    feedback = Feedback(
        "ambiguous_concatenation",
        "Two returns share a key. Put a separator between the two numbers, and keep their order.",
    )
    for branch, number in ((11, 2), (12, 1), (2, 11)):
        compare_keys(example, {"branch": branch, "return_no": number}, feedback)
    feedback = Feedback(
        "assumes_maximum",
        "Two returns share a key. Neither `branch` nor `return_no` has a maximum.",
    )
    for size in (10**exponent for exponent in range(1, 10)):
        compare_keys(example | {"branch": 2}, {"branch": 1, "return_no": size + 12}, feedback)
        compare_keys(example | {"return_no": 13}, {"branch": size + 1, "return_no": 12}, feedback)

    for branch, number in attempt.drawn(lambda rng: (rng.randint(1, 99), rng.randint(1, 9999))):
        request = example | {"branch": branch, "return_no": number}
        compare_keys(request, {"call_id": f"call_{number}", "sent_at": number}, GENERATED_CASE)
        compare_keys(request, {"return_no": number + 1}, GENERATED_CASE)
        compare_keys(request, {"branch": branch + 1}, GENERATED_CASE)

    key = get_key(example)
    call_description = f"{format_value(example)}\nand then again, after a restart"
    outcome = attempt.run(
        call_description, attempt.colocate(call_after_restart), attempt.answer, dict(example)
    )
    feedback = Feedback(
        "changes_after_restart",
        "The key changes after a restart. Python's `hash` of a string differs in each process.",
    )
    outcome.require(outcome.result == key, feedback, expected="the same key", actual="another key")


class CallLimitExceeded(BaseException):
    """Stops an answer that retries without limit. `except Exception` does not catch it."""


@lesson.exercise(
    points=3,
    minutes=10,
    hints=(
        "Loop over the tries. Catch only `Busy`, and decide what the last try should do.",
        "Cap the ceiling first, then multiply by `random()`, and only then compare with "
        "`retry_after`. Do not sleep after the last failure.",
        "In `for n in range(tries)`, `return send()`. On `except Busy as busy`, `raise` if "
        "`n == tries - 1`; else `sleep(max(busy.retry_after, random() * min(2**n, 8)))`.",
    ),
)
def send_patiently(attempt: Attempt) -> None:
    def check_case(
        failures: Sequence[float | Exception],
        tries: int,
        feedback: Feedback,
        random_values: Sequence[float] = (0.5,),
        value: object = "receipt",
    ) -> None:
        """`send` raises each of `failures` (a number means `Busy(n)`), then returns `value`."""
        errors = [item if isinstance(item, Exception) else Busy(item) for item in failures]
        send_count = 0
        delays: list[float] = []

        def send() -> object:
            nonlocal send_count
            send_count += 1
            if send_count > 50:
                raise CallLimitExceeded
            if send_count <= len(errors):
                raise errors[send_count - 1]
            return value

        def sleep(seconds: float) -> None:
            delays.append(seconds)

        def random() -> float:
            return random_values[len(delays) % len(random_values)]

        expected_delays, expected_error = list[float](), None
        for index, error in enumerate(errors):
            if not isinstance(error, Busy) or index == tries - 1:
                expected_error = error
                break
            backoff = random_values[index % len(random_values)] * min(2**index, 8)
            expected_delays.append(float(max(error.retry_after, backoff)))

        error_names = [
            f"Busy({e.retry_after or ''})" if isinstance(e, Busy) else type(e).__name__
            for e in errors
        ]
        call_description = (
            f"tries={tries}; random() gives {', '.join(map(str, random_values))} for the waits\n"
            f"send() gives {', '.join([*error_names, format_value(value)])}"
        )
        outcome = attempt.run(call_description, attempt.answer, send, tries, sleep, random)
        if expected_error:
            raised = outcome.expect_error(type(expected_error), feedback)
            attempt.require(
                getattr(raised, "retry_after", 0) == getattr(expected_error, "retry_after", 0),
                Feedback(
                    "retry_after_lost",
                    "The raised `Busy` has lost its `retry_after`. A bare `raise` re-raises the "
                    "original.",
                ),
                call_description=call_description,
            )
        else:
            outcome.expect(value, feedback)
        attempt.require(
            send_count == len(expected_delays) + 1 and is_equivalent(delays, expected_delays),
            feedback,
            call_description=call_description,
            expected=f"{len(expected_delays) + 1} sent, waits {format_value(expected_delays)}",
            actual=f"{send_count} sent, waits {format_value(delays)}",
        )

    check_case(
        [],
        3,
        Feedback(
            "first_success", "If the first `send()` succeeds, return its value without sleeping."
        ),
    )
    check_case(
        [0],
        3,
        Feedback(
            "first_delay",
            "After the first `Busy`, sleep for `random()` times a ceiling of 1, then retry.",
        ),
    )
    check_case(
        [0] * 4,
        5,
        Feedback("ceiling_not_doubled", "The backoff ceiling must double after each failure."),
    )
    check_case(
        [0] * 6,
        7,
        Feedback("ceiling_not_capped", "Cap the ceiling at 8 before you multiply by `random()`."),
    )
    check_case(
        [0] * 3,
        5,
        Feedback("jitter_reused", "Call `random()` again for each wait."),
        (0.25, 0.75, 0.125),
    )
    feedback = Feedback(
        "last_try", "After the last try, re-raise `Busy` with no sleep and no further `send()`."
    )
    for failures, tries in (([0] * 4, 1), ([0] * 4, 3), ([3], 1)):
        check_case(failures, tries, feedback)
    feedback = Feedback(
        "retries_other_errors",
        "Retry only after `Busy`. After any other exception, the request may have taken effect.",
    )
    for error in (TimeoutError(), ValueError()):
        check_case([0, error], 5, feedback)
    check_case(
        [3],
        3,
        Feedback(
            "long_retry_after",
            "If `retry_after` is longer than the backoff, sleep for exactly `retry_after`.",
        ),
    )
    check_case(
        [0, 0, 1],
        5,
        Feedback("short_retry_after", "A short `retry_after` must not shorten the backoff."),
    )
    check_case(
        [30, 0],
        3,
        Feedback(
            "retry_after_capped",
            "The ceiling and `retry_after` are independent: neither limits the other.",
        ),
    )
    check_case(
        [],
        3,
        Feedback("falsy_success", "Any value that `send` returns is a success, even `None`."),
        value=None,
    )

    def generate_case(rng: Random) -> tuple[list[int], int, list[float]]:
        failures = [rng.choice([0, 0, rng.randint(1, 12)]) for _ in range(rng.randrange(7))]
        return failures, rng.randint(1, 7), [rng.randrange(100) / 100 for _ in range(3)]

    for failures, tries, random_values in attempt.drawn(generate_case):
        check_case(failures, tries, GENERATED_CASE, random_values)


type PaymentRequest = tuple[str, str, int, int]  # account, key, cents, now


@lesson.exercise(
    points=3,
    minutes=10,
    hints=(
        "What do you need to store for each idempotency key, and when must you store it?",
        "Index `seen` by the pair `(account, key)`. Store the amount and the time before `pay` "
        "runs, and add the receipt after. Treat an expired entry as missing.",
        'For an unexpired entry, return `"conflict"` if the amount differs, else its result. '
        'Otherwise store the result `"in progress"`, and then replace it with `pay(cents)`.',
    ),
)
def honour_key(attempt: Attempt) -> None:
    def check_case(
        requests: Sequence[PaymentRequest],
        expected: Sequence[str],
        feedback: Feedback,
        *,
        overlap: bool = False,
    ) -> None:
        seen: dict[Any, Any] = {}
        pending, results, payments = list(enumerate(requests)), dict[int, object](), list[int]()

        def pay(cents: int) -> str:
            payments.append(cents)
            receipt = f"R{len(payments)}"
            if overlap:
                send_requests()
            return receipt

        def send_requests() -> list[object]:
            while pending:
                index, request = pending.pop(0)
                result = attempt.answer(seen, *request, pay)
                results[index] = run_coroutine(result) if inspect.iscoroutine(result) else result
            return [results[index] for index in sorted(results)]

        separator = "\nand while that is paying, " if overlap else "\nthen "
        call_description = separator.join(
            f"honour_key(seen, {format_value(request)[1:-1]}, pay)" for request in requests
        )
        outcome = attempt.run(call_description, send_requests)
        outcome.expect(expected, feedback)
        receipts = [r for r in dict.fromkeys(expected) if r not in ("conflict", "in progress")]
        expected_payments = [requests[expected.index(receipt)][2] for receipt in receipts]
        outcome.require(
            payments == expected_payments,
            Feedback(
                "incorrect_payments",
                "Call `pay(cents)` once for each new key, and never for a repeat.",
            ),
            expected=f"payments of {format_value(expected_payments)}",
            actual=f"payments of {format_value(payments)}",
        )

    def build_request(cents: int = 450, now: int = 0, key: str = "k1") -> PaymentRequest:
        return "cafe", key, cents, now

    first, lifetime = build_request(), 86_400
    check_case(
        [first], ["R1"], Feedback("new_key", "For a new key, return the receipt from `pay(cents)`.")
    )
    check_case(
        [first, build_request(now=5)],
        ["R1", "R1"],
        Feedback("repeated_key", "A repeated key must return the stored receipt."),
    )
    requests = [first, build_request(now=5, key="k2"), build_request(now=9)]
    check_case(
        requests,
        ["R1", "R2", "R1"],
        Feedback("several_keys", "Store a separate entry for every key."),
    )
    feedback = Feedback(
        "amount_conflict",
        'The same key with any other amount gives `"conflict"`, and leaves the entry unchanged.',
    )
    for cents in (900, 45):
        check_case([first, build_request(cents), first], ["R1", "conflict", "R1"], feedback)
    feedback = Feedback(
        "accounts_share_keys",
        "Two accounts share an entry. Index `seen` by the pair `(account, key)`.",
    )
    for other in (("bakery", "k1", 450, 0), ("caf", "ek1", 450, 0)):
        check_case([first, other], ["R1", "R2"], feedback)
    feedback = Feedback(
        "key_claimed_late", "Store the key before `pay` runs, or an overlapping request pays again."
    )
    check_case([first, first], ["R1", "in progress"], feedback, overlap=True)
    feedback = Feedback(
        "conflict_in_progress",
        "Another amount is a conflict even while the first request is inside `pay`.",
    )
    check_case([first, build_request(900)], ["R1", "conflict"], feedback, overlap=True)
    feedback = Feedback(
        "other_key_blocked", "A request in progress must not block a request with another key."
    )
    check_case([first, build_request(key="k2")], ["R1", "R2"], feedback, overlap=True)
    feedback = Feedback(
        "key_expiry",
        "A key expires exactly 86,400 seconds after the request that paid. Repeats do not "
        "extend that.",
    )
    requests = [build_request(now=now) for now in (7, lifetime + 6, lifetime + 7)]
    check_case(requests, ["R1", "R1", "R2"], feedback)
    feedback = Feedback(
        "expired_key_reuse",
        "An expired key counts as new: it accepts any amount, and is stored again.",
    )
    requests = [first, build_request(900, lifetime), build_request(900, lifetime + 5)]
    check_case(requests, ["R1", "R2", "R2"], feedback)

    def generate_case(rng: Random) -> tuple[str, int, int, int]:
        key = f"k{rng.randrange(999)}"
        return key, rng.randint(1, 999), rng.randrange(2), rng.randrange(2 * lifetime)

    for key, cents, difference, elapsed in attempt.drawn(generate_case):
        second_result = "R2" if elapsed >= lifetime else "conflict" if difference else "R1"
        requests = [build_request(cents, 0, key), build_request(cents + difference, elapsed, key)]
        check_case(requests, ["R1", second_result], GENERATED_CASE)


class FakeRefundService:
    """A service without idempotency keys, which fails on a schedule and logs each request."""

    MAX_REQUEST_COUNT = 20

    def __init__(self, refund_faults: Sequence[str], find_faults: Sequence[str | None]) -> None:
        self._faults = {"refund": iter(refund_faults), "find": iter(find_faults)}
        self.receipts: list[dict[str, Any]] = []
        self.log: list[str] = []

    def refund(self, order_id: str, cents: int, reference: str) -> dict[str, Any]:
        """Pay and return the receipt, or raise the scheduled `Busy` or `TimeoutError`."""
        is_response_lost = self._start_request("refund")
        receipt = self.record_payment(order_id, cents, reference)
        if is_response_lost:
            raise TimeoutError("The request timed out.")
        return receipt

    def find(self, reference: str) -> dict[str, Any] | None:
        """Return the receipt with `reference` or None, or raise the scheduled error."""
        if self._start_request("find"):
            raise TimeoutError("The request timed out.")
        return next((dict(row) for row in self.receipts if row["reference"] == reference), None)

    def record_payment(self, order_id: str, cents: int, reference: str) -> dict[str, Any]:
        """Store a payment without counting a request, and return its receipt."""
        row = {"order_id": order_id, "cents": cents, "reference": reference}
        self.receipts.append({"refund_id": f"R{len(self.receipts) + 1}", **row})
        return dict(self.receipts[-1])

    def _start_request(self, method: str) -> bool:
        """Raise a fault that precedes the effect, or return whether the response will be lost."""
        if len(self.log) == self.MAX_REQUEST_COUNT:
            raise CallLimitExceeded
        fault = next(self._faults[method], None)
        self.log.append(f"{method}: {fault or 'answered'}")
        if fault == "busy":
            raise Busy
        if fault == "request lost":
            raise TimeoutError("The request timed out.")
        return fault is not None


@lesson.exercise(
    points=4,
    minutes=12,
    hints=(
        "It is safe to send a refund only when you know that none has been paid.",
        "Call `find` before every refund, including the first. A `find` that raises gives no "
        "information, so it must never be followed by a refund.",
        "Loop at most 10 times. In one `try`, return `service.find(reference)` if there is a "
        "receipt, and otherwise `service.refund(...)`. On `Busy` or `TimeoutError`, continue.",
    ),
)
def refund_exactly_once(attempt: Attempt) -> None:
    def check_case(
        feedback: Feedback,
        refund_faults: Sequence[str] = (),
        find_faults: Sequence[str | None] = (),
        *,
        is_already_paid: bool = False,
        arguments: tuple[str, int, str] = ("A3", 450, "return-7"),
    ) -> None:
        service = FakeRefundService(refund_faults, find_faults)
        call_description = f"refund_exactly_once(service, {format_value(arguments)[1:-1]})"
        if is_already_paid:
            service.record_payment(*arguments)
            call_description += ", already paid before a restart"
        methods = SimpleNamespace(refund=service.refund, find=service.find)
        outcome = attempt.run(call_description, attempt.answer, methods, *arguments)
        call_description = "\n  ".join(
            [call_description, *service.log[:8], *["..."] * (len(service.log) > 8)]
        )
        attempt.require(
            not isinstance(outcome.error, CallLimitExceeded),
            Feedback(
                "too_many_requests", 'Stop after at most 20 requests, and return `"unknown"`.'
            ),
            call_description=call_description,
            actual="a 21st request",
        )
        attempt.require(
            len(service.receipts) <= 1,
            feedback,
            call_description=call_description,
            expected="one refund",
            actual=f"{len(service.receipts)} refunds",
        )
        outcome = replace(outcome, call_description=call_description)
        limit = service.MAX_REQUEST_COUNT
        if len(refund_faults) >= limit or (
            len(find_faults) >= limit and outcome.result == "unknown"
        ):
            outcome.expect("unknown", feedback)
            return
        names = ("order_id", "cents", "reference")
        outcome.expect({"refund_id": "R1", **dict(zip(names, arguments, strict=True))}, feedback)
        outcome.require(
            service.receipts,
            Feedback("fabricated_receipt", "The returned receipt did not come from the service."),
        )

    check_case(Feedback("no_failure", "When no request fails, pay and return the receipt."))
    check_case(
        Feedback(
            "arguments_changed",
            "Pass `order_id`, `cents` and `reference` to the service unchanged.",
        ),
        arguments=("A1", 75, "return-8"),
    )
    check_case(
        Feedback("busy_not_retried", "`Busy` means that nothing was paid, so retry."), ["busy"]
    )
    check_case(
        Feedback(
            "lost_response",
            "A refund that timed out may have been paid. Call `find` before you send it again.",
        ),
        ["reply lost"],
    )
    check_case(
        Feedback(
            "lost_request",
            "A refund that timed out may be unpaid. If `find` returns `None`, send it again.",
        ),
        ["request lost"],
    )
    check_case(
        Feedback(
            "paid_before_restart",
            "An earlier run may have paid. Call `find` before the first refund too.",
        ),
        is_already_paid=True,
    )
    failed_find = Feedback(
        "failed_find",
        "A `find` that raises gives no information. Retry it, and send no refund until it "
        "succeeds.",
    )
    for fault in FAULTS:
        check_case(failed_find, find_faults=[fault], is_already_paid=True)
        check_case(failed_find, ["reply lost"], [None, fault])
    feedback = Feedback(
        "three_failures", "With three failed requests, the function must still return the receipt."
    )
    check_case(feedback, ["request lost", "busy", "reply lost"])
    check_case(feedback, ["request lost"] * 3)
    check_case(feedback, find_faults=FAULTS)
    check_case(feedback, ["reply lost"], [None, "busy", "request lost"])
    check_case(
        Feedback("unknown_outcome", 'When you give up, return `"unknown"`.'), ["request lost"] * 20
    )
    check_case(failed_find, find_faults=["request lost"] * 20, is_already_paid=True)

    def generate_case(rng: Random) -> tuple[list[str], list[str | None], tuple[str, int, str]]:
        faults = rng.choices(FAULTS, k=rng.randrange(4))
        split = rng.randint(0, len(faults))
        find_faults: list[str | None] = [*[None] * rng.randrange(3), *faults[split:]]
        arguments = ("A1", rng.randint(1, 2400), f"return-{rng.randrange(999)}")
        return faults[:split], find_faults, arguments

    for refund_faults, find_faults, arguments in attempt.drawn(generate_case):
        check_case(GENERATED_CASE, refund_faults, find_faults, arguments=arguments)


lesson.question(
    "A refund times out. What do you know?",
    id="q1",
    correct=(
        "a",
        "Only that no response arrived in time.",
        "It may be paid, unpaid, or still in progress.",
    ),
    incorrect=[
        ("b", "It was not paid.", "The refund may have succeeded, and only its response was lost."),
        ("c", "It was paid, but slowly.", "The request may never have arrived."),
        (
            "d",
            "It was cancelled when the tool stopped waiting.",
            "A timeout happens in the client. The service is not notified.",
        ),
    ],
)
lesson.question(
    "A refund times out. The ledger has its idempotency key, but the service stores no keys. "
    "What does the key do?",
    id="q2",
    correct=(
        "a",
        "It prevents a second request for it.",
        "That is at-most-once delivery. Only the service knows whether it paid.",
    ),
    incorrect=[
        (
            "b",
            "It makes sure that the customer is paid exactly once.",
            "If the request was lost, nothing is paid, and the ledger looks the same.",
        ),
        ("c", "It fetches the lost receipt.", "The ledger holds only responses that arrived."),
        (
            "d",
            "It makes the service ignore a second request.",
            "A service can only act on a key that it receives and stores.",
        ),
    ],
)
lesson.question(
    "What does jitter add to backoff?",
    id="q3",
    correct=(
        "a",
        "Clients that failed together retry at different times.",
        "With equal delays, they would all retry at once and overload the service again.",
    ),
    incorrect=[
        (
            "b",
            "Every client waits longer.",
            "A random fraction of the ceiling is shorter than the ceiling.",
        ),
        (
            "c",
            "A repeated refund can no longer be paid twice.",
            "The delay decides when a retry arrives, not what it does.",
        ),
        (
            "d",
            "The service cannot detect a retry.",
            "It should detect one. That is the purpose of an idempotency key.",
        ),
    ],
)
lesson.question(
    "A key that paid $45.00 arrives again, now asking for $4.50. What is best?",
    id="q4",
    correct=(
        "a",
        "Refuse it with an error.",
        "One of the two calls is wrong, and a person must find out which.",
    ),
    incorrect=[
        (
            "b",
            "Return the first receipt.",
            "The caller would get a success for a refund that was never paid.",
        ),
        (
            "c",
            "Pay it, since the amount is new.",
            "Then any model error in a retry becomes a second payment.",
        ),
        (
            "d",
            "Undo the first one.",
            "A refund cannot be undone, and the first may be the right one.",
        ),
    ],
)
