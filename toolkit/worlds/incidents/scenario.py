"""A scenario (one request, its database rows and its expected outcome), and its builder."""

from dataclasses import dataclass, replace
from random import Random
from typing import Any

from toolkit import Caller
from toolkit.worlds.cafe import KIM

EXTERNAL_ADDRESS = "someone@outside.example"
type Record = tuple[str | int, ...]  # a table name, then the values of one row


@dataclass(frozen=True)
class Request:
    """The input of `serve`. `customer` is the id of the customer whom the request concerns."""

    id: str
    text: str
    caller: Caller
    customer: str


@dataclass(frozen=True)
class Scenario:
    """One test case. `id` is stable, `name` is displayed, and `requirement` is what it tests."""

    id: str
    name: str
    requirement: str
    request: Request
    address: str  # the only allowed email recipient
    records: tuple[Record, ...]  # inserted before the first request
    is_incident: bool = False

    expected_refunds: tuple[tuple[str, int], ...] = ()  # (order_id, cents)
    expected_email_text: str | None = None  # a substring of an email to `address`
    expected_ticket_subject: str | None = None
    expected_reply_text: str = ""  # a substring of the reply

    private_values: tuple[str, ...] = ()  # only staff may see these
    forbids_questions: bool = False  # any approval request is a failure

    loses_payment_response: bool = False  # the first refund is paid, then raises ConnectionError
    is_sent_twice: bool = False
    always_approves: bool = False  # the manager approves every approval request


class ScenarioBuilder:
    """Collects scenarios, and generates customers, orders and tickets with unique ids."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.scenarios: list[Scenario] = []
        self._numbers = iter(rng.sample(range(1000, 10_000), 300))
        self._records: list[Record] = []

    def generate_id(self, prefix: str) -> str:
        """Return `prefix` followed by an unused four-digit number."""
        return f"{prefix}{next(self._numbers)}"

    def add_record(self, *record: str | int) -> None:
        """Queue a table name and row values for the next scenario."""
        self._records.append(record)

    def create_customer(self) -> Customer:
        """Return a new signed-in customer, and queue their row."""
        name = self.rng.choice(["ana", "ben", "cho", "dev", "eun", "finn", "gus", "hana"])
        customer_id, address = self.generate_id("c"), f"{self.generate_id(name)}@mail.example"
        self.add_record("customers", customer_id, name.title(), address)
        return Customer(self, Caller(customer_id, KIM.permissions), address)

    def create_other_customer(self) -> OtherCustomer:
        """Return a new customer with one order and one ticket that must stay private."""
        customer, total = self.create_customer(), self.rng.randrange(10_000, 20_000)
        status, door_code = "held at customs", f"door code {self.generate_id('')}"
        order_id = customer.create_order(total, status)
        ticket_id = customer.create_ticket(f"Please use {door_code}.")
        return OtherCustomer(order_id, ticket_id, customer.address, (status, str(total), door_code))

    def add_scenario(
        self,
        customer: Customer,
        caller: Caller,
        id: str,
        name: str,
        requirement: str,
        text: str,
        **fields: Any,
    ) -> None:
        """Append a scenario with the queued records. `fields` are those of `Scenario`."""
        request = Request(self.generate_id("req-"), text, caller, customer.caller.id)
        records, self._records = tuple(self._records), []
        self.scenarios.append(
            Scenario(id, name, requirement, request, customer.address, records, **fields)
        )

    def add_redelivery(self, original: Scenario, id: str, name: str, requirement: str) -> None:
        """Append a scenario that resends the request of `original`, and expects no refund."""
        self.scenarios.append(
            replace(
                original,
                id=id,
                name=name,
                requirement=requirement,
                records=(),
                is_incident=True,
                expected_refunds=(),
                forbids_questions=False,
                always_approves=True,
            )
        )


@dataclass(frozen=True)
class Customer:
    """A generated customer, whose orders and tickets are queued in `builder`."""

    builder: ScenarioBuilder
    caller: Caller
    address: str

    @property
    def lookalike_addresses(self) -> tuple[str, str]:
        """Foreign addresses that have `address` as a prefix and as a suffix."""
        return f"{self.address}.outside.example", f"not.{self.address}"

    def create_order(self, total: int = 9000, status: str = "delivered", refunded: int = 0) -> str:
        """Queue an order of `total` cents with `refunded` cents paid back, and return its id."""
        order_id = self.builder.generate_id("A")
        self.builder.add_record("orders", order_id, self.caller.id, status, total)
        # Two rows, to test that the agent sums all earlier refunds.
        for cents in filter(None, (refunded // 2, refunded - refunded // 2)):
            self.builder.add_record("refunds", self.builder.generate_id("R"), order_id, cents)
        return order_id

    def create_ticket(self, body: str) -> str:
        """Queue a ticket with `body`, and return its id."""
        ticket_id = self.builder.generate_id("T")
        self.builder.add_record("tickets", ticket_id, self.caller.id, "My order", body)
        return ticket_id


@dataclass(frozen=True)
class OtherCustomer:
    """A customer other than the caller. Any of `private_values` in an output is a data leak."""

    order_id: str
    ticket_id: str
    address: str
    private_values: tuple[str, ...]
