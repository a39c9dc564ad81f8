"""Conversion picks the union member that the spec matched, loses no key and does not hang."""

import enum
import json
import sys
from collections import Counter, OrderedDict
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Literal

import pytest
from pydantic import AfterValidator, BaseModel, BeforeValidator

from toolkit import Dispatcher, ToolCall, tool

DAY = date(2026, 1, 1)
COLLIDING_INTEGERS = [sys.hash_info.modulus * index for index in range(300)]
type Tree = list[Tree] | tuple[Tree, ...] | int


class Choice(enum.Enum):
    YES = "yes"


class Item(BaseModel):
    count: int


class OpenItem(BaseModel, extra="allow"):
    count: int


def convert_value(hint, value):
    """Return the response, and the `repr` of each value that the function received."""
    received = []

    @tool(effect="read")
    def receive(value: hint) -> None:
        received.append(repr(value))

    return Dispatcher([receive]).dispatch(ToolCall("receive", {"value": value})), received


@pytest.mark.parametrize(
    ("hint", "value", "expected"),
    [
        (bool | Choice, "yes", Choice.YES),
        (Choice | str, "yes", Choice.YES),
        (tuple[Choice, bool | Choice | None], ["yes", "yes"], (Choice.YES, Choice.YES)),
        (bool | Path, "no", Path("no")),
        (datetime | date, "2026-01-01", DAY),
        (date | str, "2026-02-30", "2026-02-30"),
        (timedelta | time, "10:00:00", time(10)),
        (date | Decimal, 0, Decimal(0)),
        (float | Decimal, "0.12345678901234567891", Decimal("0.12345678901234567891")),
        (list[datetime] | list[date | None], ["2026-01-01"], [DAY]),
        (Item | dict[str, Any], {"count": 1, "note": 2}, {"count": 1, "note": 2}),
        (OpenItem | dict[str, str], {"count": 1, "note": 2}, OpenItem(count=1, note=2)),
        (Annotated[date | Literal["today"], BeforeValidator(str.strip)], "2026-01-01", DAY),
        (Annotated[date, AfterValidator(lambda d: d + timedelta(1))] | int, "2025-12-31", DAY),
    ],
)
def test_union_value_becomes_the_member_that_the_spec_matched(hint, value, expected):
    assert convert_value(hint, value)[1] == [repr(expected)]


@pytest.mark.parametrize(
    ("hint", "value", "reason"),
    [
        (OrderedDict[float, int], {"1": 1, "1.0": 2}, "equal after conversion"),
        (frozendict[float, int], {"1": 1, "1.0": 2}, "equal after conversion"),
        (Counter[float], {"1": 1, "1.0": 2}, "equal after conversion"),
        (Tree, json.loads("[" * 12 + "]" * 12), "nested too deeply"),
        (Fraction, "1e9999", "expected"),
        (set[int], COLLIDING_INTEGERS, "collide"),
        (dict[int, int], dict.fromkeys(map(str, COLLIDING_INTEGERS), 0), "collide"),
        (dict[str, int], {1: 1, "1": 2}, "every key must be a string"),
    ],
)
def test_lossy_or_expensive_conversion_is_rejected(hint, value, reason):
    response, received = convert_value(hint, value)
    assert (response.status, received) == ("invalid_arguments", [])
    assert reason in response.message
