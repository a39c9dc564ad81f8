from itertools import product
from typing import Annotated

from pydantic import Field

from toolkit import Caller, Dispatcher, NotFound, ToolCall, tool
from toolkit.worlds.broken_dispatchers import STOCK, TOOL_NAME, Case, Fault, dispatch, evaluate_case

QUANTITIES = ["0", "1", "2.0", "2.5", "50", "51", "1e1", "1e999", "NaN", "true", '"2"', "[]", "{}"]
TEXTS = [
    *(
        f'{{"sku": {sku}, "quantity": {quantity}{more}}}'
        for sku in ('"B"', '"C"', '"Z"', '""', "7", "null")
        for quantity in QUANTITIES
        for more in ("", ', "x": 1', ', "sku": "B"')
    ),
    *("", "{}", "null", '{"sku": "B"', '[["sku", "B"], ["quantity", 2]]', "[" * 5000, "9" * 5000),
]
CALLS = list(product([TOOL_NAME, TOOL_NAME.upper(), "refund"], TEXTS, [True, False]))


def test_reference_dispatcher_matches_toolkit_dispatcher():
    @tool(effect="read", requires="stock:read")
    def check_stock(sku: str, quantity: Annotated[int, Field(ge=1, le=50)]) -> bool:
        """Return whether the stock covers the quantity."""
        if sku not in STOCK:
            raise NotFound
        return STOCK[sku] >= quantity

    dispatcher = Dispatcher([check_stock])
    for name, text, allowed in CALLS:
        caller = Caller("kim", ["stock:read"] * allowed)
        assert (
            dispatch(name, text, allowed)
            == dispatcher.dispatch(ToolCall(name, text), caller).status
        )


def test_every_mutant_is_detectable_and_distinct():
    killed_sets = {evaluate_case(Case(*call, dispatch(*call))).killed_faults for call in CALLS}
    signatures = {frozenset(killed for killed in killed_sets if fault in killed) for fault in Fault}
    assert all(signatures) and len(signatures) == 10


def test_incorrect_expected_status_kills_nothing():
    result = evaluate_case(Case(TOOL_NAME, '{"sku": "B", "quantity": 2}', True, "forbidden"))
    assert (result.is_valid, result.reference_status, result.killed_faults) == (False, "ok", ())
