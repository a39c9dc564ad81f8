"""Invalid arguments of any type or size get a short error, and the function does not run."""

import datetime as dt
import enum
import json
import math
from decimal import Decimal
from typing import Annotated, Any, Literal
from uuid import UUID

import pytest
from pydantic import AfterValidator, BaseModel, Field, field_validator, model_validator

from toolkit import Dispatcher, Tool, ToolCall, ToolError, ToolSpec, tool

MIB = 1024 * 1024


class Guest(BaseModel):
    name: str
    age: int


class Cups(enum.IntEnum):
    ONE = 1


class Stay(BaseModel):
    day: dt.date

    @model_validator(mode="before")
    @classmethod
    def return_unchanged(cls, data):
        return data


class Number(BaseModel):
    v: int


class Word(BaseModel):
    v: str


def dispatch_arguments(hint, arguments):
    """Dispatch to a tool with one parameter `x`; return the response and the received value."""
    received = []

    @tool(effect="read")
    def receive_value(x: hint) -> None:
        received.append(x)

    response = Dispatcher([receive_value]).dispatch(ToolCall("receive_value", arguments))
    assert len(received) == (response.status == "ok")
    assert len(response.text.encode()) < 700
    return response, received[0] if received else None


def build_nested_list(levels):
    return json.loads("[" * levels + "]" * levels)


ID = "123e4567-e89b-42d3-a456-426614174000"


@pytest.mark.parametrize(
    ("hint", "sent", "expected"),
    [
        (int, 7.0, 7),
        (int, 1e20, 10**20),
        (int, 10**40, 10**40),
        (float, 2, 2.0),
        (Annotated[float, Field(multiple_of=0.01)], 19.99, 19.99),
        (float | int, 2, 2),
        (bool | int, 1.0, 1),
        (Literal[1, 2], 2.0, 2),
        (Literal[1, True], True, True),
        (Cups, 1.0, Cups.ONE),
        (Guest, {"name": "민", "age": 30.0}, Guest(name="민", age=30)),
        (Number | Word, {"v": "7"}, Word(v="7")),
        (Stay, {"day": "2026-08-02"}, Stay(day=dt.date(2026, 8, 2))),
        (dt.time, "15:00", dt.time(15)),
        (dt.datetime, "2026-08-02T15:00:00", dt.datetime(2026, 8, 2, 15)),
        (dt.timedelta, "PT1H30M", dt.timedelta(minutes=90)),
        (UUID, ID, UUID(ID)),
        (Decimal, 0.1, Decimal("0.1")),
        (Decimal, "19.90", Decimal("19.90")),
        (tuple[int, str], [1.0, "a"], (1, "a")),
        (set[int], [1, 2.0], {1, 2}),
        (dict[int, str], {"1": "a"}, {1: "a"}),
        (Any, 7.0, 7.0),
        (Any, build_nested_list(63), build_nested_list(63)),
    ],
)
def test_arguments_are_converted_to_annotated_types(hint, sent, expected):
    for arguments in ({"x": sent}, json.dumps({"x": sent})):
        assert repr(dispatch_arguments(hint, arguments)[1]) == repr(expected)


@pytest.mark.parametrize(
    ("hint", "sent", "message"),
    [
        (int, "7", 'x: expected an integer, got "7".'),
        (int, True, "x: expected an integer, got true."),
        (int, 7.5, "x: expected an integer, got 7.5."),
        (str | None, 0, "x: expected a string or null, got 0."),
        (Literal[1, 2], True, "x: expected one of [1, 2], got true."),
        (Cups, True, "x: expected one of [1], got true."),
        (Annotated[int, Field(ge=1)], 0, "x: expected at least 1, got 0."),
        (Annotated[int, Field(ge=1)], 0.0, "x: expected at least 1, got 0.0."),
        (dt.date, "0", 'x: expected a date such as 2026-08-01, got "0".'),
        (dt.date, 0, "x: expected a date such as 2026-08-01, got 0."),
        (dt.date, "2026-08-02T00:00:00", "expected a date"),
        (dt.date | None, "2026-02-30", 'range, got "2026-02-30".'),
        (dt.datetime, "2027", "expected a date and time"),
        (dt.datetime, "2026-08-02", "expected a date and time"),
        (dt.time, "3600", "expected a time"),
        (dt.timedelta, 60, "expected a duration"),
        (UUID, ID.replace("-", ""), "expected a UUID"),
        (Decimal, "NaN", "x: expected a number or text that matches"),
        (float, 10**400, "x: "),
        (set[int], [1, 1.0], "x: expected no item twice, got [1, 1.0]."),
        (Guest, {"name": "A"}, "x.age: required, but missing."),
        (list[Guest] | None, [{"name": "A", "age": "3"}], "x[0].age: expected an integer"),
        (Number, {"v": 1, "admin": True}, "x.admin: unknown field (the fields are: v)."),
        (Annotated[str, Field(pattern="^a$")], "a\n", "expected text that matches"),
        (Annotated[str, Field(pattern="^(a+)+$")], "a" * 99 + "!", "expected text that matches"),
        (Any, build_nested_list(64), "64 levels"),
        (Any, [math.nan], ""),
        (float, math.inf, ""),
        (str, "\ud800", ""),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_error_names_field_and_expected_and_actual_values(hint, sent, message):
    for arguments in ({"x": sent}, json.dumps({"x": sent})):
        response, _ = dispatch_arguments(hint, arguments)
        assert (response.status, response.gate) == ("invalid_arguments", "arguments")
        assert message in response.message


def build_cycle():
    data = {}
    data["x"] = data
    return data


def build_doubling_list(levels):
    data = []
    for _ in range(levels):
        data = [data, data]
    return data


MALFORMED = {
    "null": "null",
    "a list": '["x"]',
    "JSON in a string": '"{\\"x\\": 1}"',
    "empty": "",
    "a key twice": '{"x": 1, "x": 2}',
    "a key twice, escaped and nested": '{"x": [{"a": 1, "\\u0061": 2}]}',
    "a long key twice": json.dumps({"k" * 9999: 1})[:-1] + "," + json.dumps({"k" * 9999: 1})[1:],
    "truncated": '{"x": 1',
    "two objects": '{"x": 1}{"x": 2}',
    "Python": "{'x': 1}",
    "a trailing comma": '{"x": 1,}',
    "1e999": '{"x": {"y": [-1e999]}}',
    "too many digits": '{"x": ' + "9" * 5000 + "}",
    "too many digits in a dict": {"x": 10**5000},
    "a raw surrogate": '{"x": "\ud800"}',
    "a surrogate in a key": {"\ud800": object()},
    "very deep": '{"x": ' + "[" * 100_000,
    "too large": json.dumps({"x": "a" * MIB}),
    "too large in bytes": {"x": "회" * (MIB // 2)},
    "many unknown fields": {f"k{i}": 0 for i in range(5000)},
    "None": None,
    "bytes": b'{"x": 1}',
    "a number for a key": {"x": {1: "a"}},
    "a tuple": {"x": (1,)},
    "a date": {"x": dt.date(2026, 8, 2)},
    "a cycle": build_cycle(),
    "a doubling list": {"x": build_doubling_list(50)},
}


@pytest.mark.parametrize("kind", MALFORMED)
def test_malformed_arguments_are_rejected_for_any_hint(kind):
    assert dispatch_arguments(Any, MALFORMED[kind])[0].status == "invalid_arguments"


def test_infinite_float_is_rejected():
    assert "finite" in dispatch_arguments(float, '{"x": 1e999}')[0].message


def test_size_limit_is_exact():
    padding = "a" * (MIB - len('{"x":""}'))
    assert dispatch_arguments(str, {"x": padding})[1] == padding
    assert "1 MiB" in dispatch_arguments(str, {"x": padding + "a"})[0].message


@pytest.mark.parametrize("arguments", ["", " \r\n", "{}", {}])
def test_empty_text_means_no_arguments(arguments):
    ping = tool(effect="read", name="ping")(lambda: "pong")
    assert Dispatcher([ping]).dispatch(ToolCall("ping", arguments)).value == "pong"


def test_function_cannot_mutate_call_arguments():
    arguments = {"x": [[1]]}
    dispatch_arguments(Any, arguments)[1][0].clear()
    assert arguments == {"x": [[1]]}


def build_raising_hint(error):
    def raise_error(value):
        raise error

    return Annotated[int, AfterValidator(raise_error)]


@pytest.mark.parametrize("error", [ValueError("closed then"), ToolError("closed then")])
def test_validator_error_message_reaches_model(error):
    response, _ = dispatch_arguments(build_raising_hint(error), {"x": 1})
    assert response.status == "invalid_arguments"
    assert "closed then" in response.message


@pytest.mark.parametrize("error", [KeyError("private"), SystemExit("private")])
def test_validator_crash_is_hidden_from_model(error):
    response, _ = dispatch_arguments(build_raising_hint(error), {"x": 1})
    assert (response.status, response.exception) == ("error", error)
    assert "private" not in response.text


def test_validator_runs_once():
    class Order(BaseModel):
        count: int

        @field_validator("count")
        @classmethod
        def double_count(cls, count):
            return count * 2

    assert dispatch_arguments(Order, {"x": {"count": 2.0}})[1].count == 4


class Sum(BaseModel):
    inner: Sum | Product | int
    op: Literal["+"]


class Product(BaseModel):
    inner: Sum | Product | int
    op: Literal["*"]


@pytest.mark.parametrize(("leaf", "status"), [(1, "ok"), ("1", "invalid_arguments")])
def test_recursive_unions_avoid_exponential_time(leaf, status):
    for _ in range(60):
        leaf = {"inner": leaf, "op": "*"}
    assert dispatch_arguments(Sum | Product, {"x": leaf})[0].status == status


def build_schema_tool(parameters, function=lambda **arguments: arguments):
    return Tool.from_schema(ToolSpec("a.b", "", parameters), function, effect="read")


def test_external_schema_is_applied_unchanged():
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "properties": {"n": {"$ref": "#/definitions/n"}, "day": {"format": "date"}, "no": False},
        "definitions": {"n": {"type": "integer"}},
    }
    dispatcher = Dispatcher([build_schema_tool(schema)])
    schema.clear()
    response = dispatcher.dispatch(ToolCall("a.b", {"n": 5.0, "day": "May 5", "more": 1}))
    assert repr(response.value) == "{'n': 5, 'day': 'May 5', 'more': 1}"
    for invalid in ({"n": "5"}, {"no": 1}):
        assert dispatcher.dispatch(ToolCall("a.b", invalid)).status == "invalid_arguments"


@pytest.mark.parametrize(
    "parameters",
    [
        {"type": "dict"},
        {"type": "array"},
        {"properties": {"a": {"type": "float"}}},
        {"properties": {"a": {"pattern": "("}}},
        {"properties": {"a": {"$ref": "#/$defs/missing"}}},
        {"properties": {"a": {"$ref": "elsewhere.json"}}},
    ],
)
def test_invalid_external_schema_is_rejected_at_definition(parameters):
    with pytest.raises(TypeError, match=r"a\.b"):
        build_schema_tool(parameters)


def test_self_referential_schema_returns_response():
    response = Dispatcher([build_schema_tool({"$ref": "#"})]).dispatch(ToolCall("a.b"))
    assert response.status == "ok"  # the schema constrains nothing
