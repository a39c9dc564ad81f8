"""Lesson 09's two retry simulations, which run the learner's functions on a simulated clock."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from random import Random

from toolkit.worlds.cafe import Cafe
from toolkit.worlds.payments import FAULTS, Busy, PaymentService

# (service, refund arguments, idempotency key) -> the receipt, if the strategy obtains one.
Strategy = Callable[[PaymentService, dict[str, object], str], object]


@dataclass(frozen=True)
class TrialResult:
    """Percentages of all refunds, which sum to 100, and the mean simulated time per refund."""

    confirmed: float  # paid once, with a receipt
    doubled: float  # paid twice or more
    unconfirmed: float  # paid once, with no receipt
    unpaid: float
    seconds: float


def trial(
    strategy: Strategy, failure_rate: float, refunds: int = 400, seed: int = 0
) -> TrialResult:
    """Run `strategy` on `refunds` refunds, and count the outcomes from the café's refunds table.

    Each request fails independently with probability `failure_rate`, in one of three equally
    likely ways. Raise ValueError if `failure_rate` or `refunds` is out of range.
    """
    if not (0 <= failure_rate <= 1 and 1 <= refunds <= 4500):
        raise ValueError(
            "failure_rate must be from 0 to 1 and refunds from 1 to 4,500, "
            f"got {failure_rate!r} and {refunds!r}."
        )
    shop, seeds, seconds = Cafe().shop, Random(seed), 0.0
    results: dict[int, object] = {}
    # Each refund has a unique amount, which identifies its rows, and its own fault schedule, so
    # that every strategy gets the same faults regardless of how many requests it sent earlier.
    for cents in range(1, refunds + 1):
        service = PaymentService(shop, _generate_faults(Random(seeds.random()), failure_rate))
        results[cents] = None
        with suppress(Busy, TimeoutError):
            results[cents] = strategy(service, {"order_id": "A3", "cents": cents}, f"k{cents}")
        seconds += service.clock()

    row_counts = Counter(row["cents"] for row in shop.refunds())
    outcomes = Counter(
        _classify_outcome(row_counts[cents], result) for cents, result in results.items()
    )
    names = ("confirmed", "doubled", "unconfirmed", "unpaid")
    return TrialResult(
        **{name: 100 * outcomes[name] / refunds for name in names}, seconds=seconds / refunds
    )


def rush(wait: Callable[[int], float], clients: int = 100, tries: int = 5) -> dict[str, int]:
    """Simulate `clients` simultaneous clients against a rate limit of 10 requests per 0.1 s.

    `wait` maps a client's failure count to a delay in seconds, and `tries` limits its attempts.
    Return the counts of clients served, clients that gave up, and requests.
    """
    queue = [(0.0, 0)] * clients
    served_counts: Counter[int] = Counter()
    request_count = 0
    while queue:
        now, failure_count = heapq.heappop(queue)
        request_count += 1
        if served_counts[window := int(now * 10)] < 10:
            served_counts[window] += 1
        elif failure_count + 1 < tries:
            heapq.heappush(queue, (now + wait(failure_count + 1), failure_count + 1))
    return {
        "served": served_counts.total(),
        "gave up": clients - served_counts.total(),
        "requests": request_count,
    }


def _generate_faults(rng: Random, failure_rate: float) -> Iterator[str | None]:
    while True:
        fails, fault = rng.random() < failure_rate, FAULTS[int(rng.random() * len(FAULTS))]
        yield fault if fails else None


def _classify_outcome(row_count: int, result: object) -> str:
    if row_count == 1:
        return "confirmed" if isinstance(result, dict) else "unconfirmed"
    return "doubled" if row_count else "unpaid"
