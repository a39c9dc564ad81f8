"""Validation preserves values, follows ECMA-262, and ends for any input within the limits."""

import dataclasses
import datetime as dt
import enum
import json
import subprocess
import sys
from decimal import Decimal
from typing import Annotated, Any, Literal, TypedDict
from uuid import UUID

import pytest
from pydantic import BaseModel, Field, HttpUrl

from toolkit import Dispatcher, Tool, ToolCall, ToolSpec, tool

UUID_TEXT = "123e4567-e89b-42d3-a456-426614174000"


def dispatch_text(hint, value_text):
    @tool(effect="read")
    def echo_value(x: hint) -> str:
        return repr(x)

    return Dispatcher([echo_value]).dispatch(ToolCall("echo_value", f'{{"x": {value_text}}}'))


def dispatch_to_schema(schema, arguments):
    echo_value = Tool.from_schema(
        ToolSpec("echo_value", "", schema), lambda **values: values, effect="read"
    )
    return Dispatcher([echo_value]).dispatch(ToolCall("echo_value", arguments))


class Paper(enum.Enum):
    A4 = (210, 297)


class Count(BaseModel):
    value: int
    day: dt.date


class Label(BaseModel):
    value: str
    day: dt.date


@dataclasses.dataclass
class Price:
    amount: Decimal


@pytest.mark.parametrize(
    ("hint", "text", "expected"),
    [
        (Decimal, "12345678901234567.89", Decimal("12345678901234567.89")),
        (
            list[Price],
            '[{"amount": 1.234567890123456789}]',
            [Price(Decimal("1.234567890123456789"))],
        ),
        (int, "9007199254740993.0", 9007199254740993),
        (int, "1e23", 10**23),
        (float, "3.14159265358979323846", 3.141592653589793),
        (Any, "0.1234567890123456789", Decimal("0.1234567890123456789")),
        (Annotated[float, Field(multiple_of=0.01)], "123456789.99", 123456789.99),
        (list[Annotated[float, Field(multiple_of=0.01)] | None], "[123456789.99]", [123456789.99]),
        (HttpUrl, '"https://cafe.example/é"', HttpUrl("https://cafe.example/é")),
        (Count | Label, '{"value": "7", "day": "2026-08-01"}', Label(value="7", day="2026-08-01")),
        (dt.date | int, "0.0", 0),
        (int | bytes, '"7"', b"7"),
        (list[Paper], "[[210, 297]]", [Paper.A4]),
        (dict[float, int], '{"1": 1, "1.5": 2}', {1.0: 1, 1.5: 2}),
    ],
)
def test_value_reaches_the_function_exactly(hint, text, expected):
    assert dispatch_text(hint, text).value == repr(expected)


@pytest.mark.parametrize(
    ("hint", "text", "message"),
    [
        (int, "1.0000000000000000001", "expected an integer"),
        (Annotated[Decimal, Field(le=1)], "1.0000000000000000001", "at most 1"),
        (Decimal, "1e-999999999", "range of a float"),
        (dict[float, int], '{"1": 1, "1.0": 2}', "equal after conversion"),
        (dict[bool, int], '{"true": 1, "yes": 2}', "equal after conversion"),
        (dict[UUID, int], json.dumps({UUID_TEXT: 1, UUID_TEXT.upper(): 2}), "equal after"),
        (list[set[UUID]], json.dumps([[UUID_TEXT, UUID_TEXT.upper()]]), "x[0]: two keys or items"),
        (set[Decimal], '["1", "1.0"]', "equal after conversion"),
        (dict[str, list[dt.date]], json.dumps({"k" * 2000: []}), "key is too long"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_value_that_would_change_is_rejected(hint, text, message):
    response = dispatch_text(hint, text)
    assert response.status == "invalid_arguments"
    assert message in response.message


def test_schema_tool_rejects_a_number_that_a_float_would_round():
    assert dispatch_to_schema({}, '{"x": 0.10000000000000001}').value == {"x": 0.1}
    assert "15 significant" in dispatch_to_schema({}, '{"x": 12345678901234567.89}').message


@pytest.mark.parametrize(
    ("pattern", "text", "status"),
    [
        (r"^\p{Letter}+$", "민수", "ok"),
        (r"^\d$", "٣", "invalid_arguments"),
        (r"^(?!-)[a-z-]+$", "a-b", "ok"),
        (r"^(?!-)[a-z-]+$", "-b", "invalid_arguments"),
        (r"^(?!-)([a-z0-9]+-?)+\1$", "a" * 40 + "!", "invalid_arguments"),
        (r"(?=.*\d)(?=.*x)a", "a" * 500_000, "invalid_arguments"),
    ],
    ids=range(6),
)
def test_patterns_are_ecma_262_and_bounded(pattern, text, status):
    assert (
        dispatch_to_schema({"properties": {"x": {"pattern": pattern}}}, {"x": text}).status
        == status
    )


def test_pattern_that_exceeds_its_budget_does_not_satisfy_not():
    schema = {"properties": {"x": {"not": {"pattern": "(?=.*!)"}}}}
    assert dispatch_to_schema(schema, {"x": "a"}).status == "ok"
    assert dispatch_to_schema(schema, {"x": "a" * 5000 + "!"}).status == "invalid_arguments"


def test_backtracking_pattern_properties_are_rejected_at_definition():
    with pytest.raises(TypeError, match="propertyNames"):
        dispatch_to_schema({"patternProperties": {"^(?!x-)": {}}}, {})


def test_recursive_unevaluated_properties_end():
    schema = {"allOf": [{"properties": {"c": {"$ref": "#"}}}], "unevaluatedProperties": False}
    for leaf, status in [({}, "ok"), ({"extra": 1}, "invalid_arguments")]:
        for _ in range(60):
            leaf = {"c": leaf}
        assert dispatch_to_schema(schema, leaf).status == status


class Sum(TypedDict):
    inner: Sum | Product | int
    op: Literal["+"]


class Product(TypedDict):
    inner: Sum | Product | int
    op: Literal["*"]


@pytest.mark.parametrize(("depth", "status"), [(8, "ok"), (60, "invalid_arguments")])
def test_recursive_union_of_typed_dicts_has_a_depth_limit(depth, status):
    value = 1
    for _ in range(depth):
        value = {"inner": value, "op": "*"}
    assert dispatch_text(Sum | Product, json.dumps(value)).status == status


@pytest.mark.parametrize(
    "source",
    [
        "def f(): ...",
        "def f(b: int | str, a: str | int, c: Literal[2, 1] = 1, d: Literal[1, 2] = 2): ...",
        "def f(a: int = 1, b: int = True, c: float = 1.0, d: float = 1, e: float = 1e999): ...",
        "def f(title: dict[int, list[dt.date]], type: tuple[int, ...] | None = None): ...",
    ],
)
def test_cached_schema_equals_the_generated_schema(source):
    def generate(text):
        exec(text, names := {"dt": dt, "Literal": Literal, "Annotated": Annotated})
        return tool(effect="read")(names["f"]).spec.parameters

    # An Annotated parameter is never cached, so pydantic generates the whole schema.
    separator = "" if "()" in source else ", "
    expected = generate(source.replace("): ...", f"{separator}z: Annotated[int, 0] = 0): ..."))
    del expected["properties"]["z"]
    assert json.dumps(generate(source)) == json.dumps(expected)


def test_import_adds_only_real_modules():
    script = "import sys, toolkit; assert 'rfc3987_syntax' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
