"""A reference dispatcher and ten mutants with one fault each, for mutation testing.

This file contains the solution to lesson 05's exercise.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

TOOL_NAME = "check_stock"
STOCK = {"B": 7, "C": 0}
STATUSES = ("ok", "unknown_tool", "invalid_arguments", "forbidden", "not_found")


class Case(NamedTuple):
    """A test case: a call, and its expected status."""

    name: str
    arguments: str
    allowed: bool
    expected: str

    @property
    def call(self) -> tuple[str, str, bool]:
        """The dispatcher's input: the case without its expected status."""
        return self.name, self.arguments, self.allowed


class Fault(Enum):
    """A mutant's fault. `hint` is shown while it survives, `description` once it is killed."""

    NO_PERMISSION = "Not every caller is allowed.", "Never checks authorization"
    BAD_JSON = "A reply can be truncated.", "Crashes on text that is not JSON"
    ANY_CASE = "Tool names are case-sensitive.", "Ignores letter case in the name"
    EXTRA_KEY = "A model can invent an argument.", "Ignores an extra key"
    TRUE_IS_ONE = "In Python, `bool` is a subclass of `int`.", "Accepts `true` as 1"
    OFF_BY_ONE = "Test the boundary values.", "Rejects a quantity of 50"
    LAST_KEY_WINS = "JSON text can repeat a key.", "Accepts a duplicate key"
    SOLD_OUT = "A product can be sold out.", "Treats a stock of 0 as missing"
    EARLY_PERMISSION = "An unauthorized call can be malformed.", "Authorizes before it validates"
    EARLY_LOOKUP = "An unauthorized caller can guess SKUs.", "Looks up before it authorizes"

    def __init__(self, hint: str, description: str) -> None:
        self.hint, self.description = hint, description

    @property
    def number(self) -> int:
        return list(Fault).index(self) + 1


def dispatch(name: str, text: str, allowed: bool, fault: Fault | None = None) -> str:
    """Return the call's status from the mutant with `fault`, or from the reference if None."""
    if (name.lower() if fault is Fault.ANY_CASE else name) != TOOL_NAME:
        return "unknown_tool"
    if fault is Fault.EARLY_PERMISSION and not allowed:
        return "forbidden"
    sku = _parse_sku(text, fault)
    if sku is None:
        return "invalid_arguments"
    exists = bool(STOCK.get(sku)) if fault is Fault.SOLD_OUT else sku in STOCK
    if fault is Fault.EARLY_LOOKUP and not exists:
        return "not_found"
    if not allowed and fault is not Fault.NO_PERMISSION:
        return "forbidden"
    return "ok" if exists else "not_found"


def _parse_sku(text: str, fault: Fault | None) -> str | None:
    """Return the SKU if `text` is valid arguments for the tool, or else None."""
    try:
        # Objects are parsed to tuples of pairs, which preserves duplicate keys.
        pairs = json.loads(text, object_pairs_hook=tuple)
    except ValueError, RecursionError:
        if fault is Fault.BAD_JSON:
            raise
        return None
    if not isinstance(pairs, tuple):
        return None
    arguments: dict[str, Any] = dict(pairs)
    if len(arguments) < len(pairs) and fault is not Fault.LAST_KEY_WINS:
        return None
    sku, quantity = arguments.pop("sku", None), arguments.pop("quantity", None)
    if arguments and fault is not Fault.EXTRA_KEY:
        return None
    number_types = (int, float, bool) if fault is Fault.TRUE_IS_ONE else (int, float)
    valid_range = range(1, 50 if fault is Fault.OFF_BY_ONE else 51)
    is_valid_quantity = (
        type(quantity) in number_types and quantity in valid_range
    )  # 2.0 is in the range; 2.5 is not
    return sku if is_valid_quantity and isinstance(sku, str) else None


@dataclass(frozen=True)
class CaseResult:
    """The reference's status for `case`, and the mutants that the case kills.

    A case that fails on the reference dispatcher kills nothing.
    """

    case: Case
    reference_status: str
    killed_faults: tuple[Fault, ...]

    @property
    def is_valid(self) -> bool:
        return self.case.expected == self.reference_status


def evaluate_case(case: Case) -> CaseResult:
    """Run `case` on the reference dispatcher and on every mutant."""

    def get_status(fault: Fault | None) -> str:
        try:
            return dispatch(*case.call, fault)
        except ValueError, RecursionError:
            return "a crash"

    reference_status = get_status(None)
    killed_faults = [
        fault for fault in Fault if reference_status == case.expected != get_status(fault)
    ]
    return CaseResult(case, reference_status, tuple(killed_faults))


def find_survivors(results: Iterable[CaseResult]) -> list[Fault]:
    """Return the faults that none of `results` kills."""
    killed = {fault for result in results for fault in result.killed_faults}
    return [fault for fault in Fault if fault not in killed]
