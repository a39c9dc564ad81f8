"""A payment service with injected network faults. Payments are rows in the café's refunds."""

from collections.abc import Iterable
from typing import Any

from toolkit.worlds.clock import SimulatedClock
lazy from toolkit.worlds.cafe.shop import Shop

FAULTS = ("busy", "request lost", "reply lost")
REPLY_SECONDS, TIMEOUT_SECONDS = 0.2, 5.0


class Busy(Exception):
    """The service rejected the request with no effect. `retry_after` is a delay in seconds."""

    def __init__(self, retry_after: float = 0) -> None:
        super().__init__("Too busy. Nothing was paid.")
        self.retry_after = retry_after


class PaymentService:
    """`faults` yields one of `FAULTS`, or None, per request. Once it ends, none is injected."""

    def __init__(self, shop: Shop, faults: Iterable[str | None] = ()) -> None:
        self.shop, self.clock = shop, SimulatedClock()
        self._faults = iter(faults)
        self._receipts: dict[str, dict[str, Any]] = {}

    def refund(self, order_id: str, cents: int, key: str | None = None) -> dict[str, Any]:
        """Pay and return a receipt. A repeated idempotency `key` returns the first receipt.

        Raise Busy or TimeoutError for an injected fault, and ValueError for an unknown fault or a
        `key` that was used with other arguments.
        """
        fault = next(self._faults, None)
        if fault is not None and fault not in FAULTS:
            raise ValueError(f"Each item of faults must be None or in {FAULTS}, got {fault!r}.")
        if fault == "busy":
            self.clock.sleep(REPLY_SECONDS)
            raise Busy
        if fault != "request lost":
            receipt = self._pay_refund(order_id, cents, key)
        if fault:
            self.clock.sleep(TIMEOUT_SECONDS)
            raise TimeoutError(f"No reply in {TIMEOUT_SECONDS:.0f} seconds.")
        self.clock.sleep(REPLY_SECONDS)
        return receipt

    def _pay_refund(self, order_id: str, cents: int, key: str | None) -> dict[str, Any]:
        if key is None:
            return self.shop.refund(order_id, cents)
        # A real service commits the payment and its key atomically, so no fault is injected here.
        if key not in self._receipts:
            self._receipts[key] = self.shop.refund(order_id, cents)
        receipt = self._receipts[key]
        if (receipt["order_id"], receipt["cents"]) != (order_id, cents):
            raise ValueError("This key was used for another refund.")
        return dict(receipt)
