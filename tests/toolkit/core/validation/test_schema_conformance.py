"""Validation matches the jsonschema library on the tool's spec, for JSON text and dicts."""

import dataclasses
import datetime
import enum
import json
import random
from collections import deque
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple, NotRequired

import pytest
from jsonschema import Draft202012Validator, FormatChecker
from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    RootModel,
    StrictInt,
    StringConstraints,
    WithJsonSchema,
)
from typing_extensions import TypedDict

from toolkit import Dispatcher, Tool, ToolCall, tool


class Size(enum.IntEnum):
    SMALL = 1
    LARGE = 2


class Roast(enum.StrEnum):
    DARK = "a"

    @classmethod
    def _missing_(cls, value):
        return cls.DARK


class Basic(BaseModel):
    a: int
    b: str = "x"


class Strict(BaseModel):
    model_config = ConfigDict(strict=True)
    a: Size
    b: tuple[int, ...] = ()


class Open(BaseModel):
    model_config = ConfigDict(extra="allow")
    a: int


class Ignoring(BaseModel):
    model_config = ConfigDict(extra="ignore")
    a: int


class Aliased(BaseModel):
    b: int = Field(alias="a")


class EitherName(BaseModel):
    model_config = ConfigDict(populate_by_name=True)
    b: int = Field(alias="a")


class MultiAlias(BaseModel):
    c: int = Field(validation_alias=AliasChoices("a", "b"))


class Documented(BaseModel):
    model_config = ConfigDict(json_schema_extra={"minProperties": 2})
    a: int
    b: int = 0


class Tree(BaseModel):
    a: int
    b: list[Tree] = []


class One(BaseModel):
    a: Literal[1] = 1
    b: int = 0


class Two(BaseModel):
    a: Literal[2]
    b: str = ""


@dataclasses.dataclass
class Data:
    a: int
    b: Basic | None = None


class Typed(TypedDict):
    a: bool
    b: NotRequired[float]


class Pair(NamedTuple):
    a: int
    b: str


HINTS = [
    *(int, float, str, bool, None, Any, object, StrictInt, Decimal, datetime.date, Size, Roast),
    *(Literal[1, 2], Literal[True], Literal[0, "a", None], Literal["a", "7"], Literal[Size.SMALL]),
    *(int | None, bool | int, int | str, float | bool, datetime.date | int, Basic | Typed),
    *(list, list[int], list[Size], tuple[int, str], tuple[int, ...], Sequence[int], deque[bool]),
    *(set[int], frozenset[str], set[float], dict, dict[str, int], dict[int, int]),
    dict[Literal["a"], int],
    dict[Annotated[str, Field(pattern="^a")], int],
    *(Basic, Strict, Open, Ignoring, Aliased, EitherName, MultiAlias, Documented, Tree),
    *(Data, Typed, Pair, RootModel[list[int]], list[Basic], tuple[Basic, Basic]),
    Annotated[One | Two, Field(discriminator="a")],
    Annotated[int, Field(ge=1, lt=7)],
    Annotated[int, Field(multiple_of=2)],
    Annotated[float, Field(gt=0, le=2)],
    Annotated[str, Field(min_length=1, max_length=2, pattern="a")],
    Annotated[str, StringConstraints(strip_whitespace=True, max_length=1)],
    Annotated[list[int], Field(min_length=1, max_length=2)],
    Annotated[list[int], Field(json_schema_extra={"uniqueItems": True})],
    Annotated[int, BeforeValidator(int)],
    Annotated[int, AfterValidator(abs), Field(ge=0)],
    Annotated[int, WithJsonSchema({"type": "integer", "maximum": 1})],
]
SCALARS = [None, True, False, 0, 1, 2, -1, 7, 1.0, 2.0, 7.5, 1e20, 10**30]
SCALARS += ["", "a", " a ", "7", "0", "true", "회의", "2026-08-02"]


def generate_value(rng, depth=2):
    sample = rng.random()
    if depth == 0 or sample < 0.1 + 0.3 * (2 - depth) * 2:
        return rng.choice([1, 2, 1.0, "a", True] if rng.random() < 0.5 else SCALARS)
    if rng.random() < 0.4:
        return [generate_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    keys = rng.choice(["", "a", "a", "a", "b", "ab", "ab", "ac", "1", ["01"]])
    return {key: generate_value(rng, depth - 1) for key in keys}


def generate_values():
    rng = random.Random(1)
    fixed = [[{"a": 1}, {"a": 2.0}], {"a": 1, "b": [{"a": 1, "c": 1}]}, {"a": 1, "b": {"a": "1"}}]
    return [*SCALARS, *fixed, [1, "a"], *(generate_value(rng) for _ in range(200))]


def generate_mutations(value):
    """Yield each variant of `value` with one field added or one value replaced, at any depth."""
    if isinstance(value, dict):
        yield {**value, "extra": 1}
        for key, item in value.items():
            yield from ({**value, key: other} for other in generate_mutations(item))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from (
                [*value[:index], other, *value[index + 1 :]] for other in generate_mutations(item)
            )
    else:
        yield from (True, 1.0, "1", None)


@pytest.mark.parametrize("hint", HINTS, ids=[str(index) for index in range(len(HINTS))])
def test_validation_matches_jsonschema(hint):
    @tool(effect="read")
    def receive_value(x: hint) -> None: ...

    spec = receive_value.spec.parameters
    Draft202012Validator.check_schema(spec)
    reference = Draft202012Validator(spec, format_checker=FormatChecker(["date"]))
    dispatcher = Dispatcher([receive_value])
    calls = [{"x": value} for value in generate_values()]
    valid_calls = [arguments for arguments in calls if reference.is_valid(arguments)]
    assert valid_calls
    for arguments in calls + [
        mutation for call in valid_calls[:8] for mutation in generate_mutations(call)
    ]:
        expected = "ok" if reference.is_valid(arguments) else "invalid_arguments"
        as_dict = dispatcher.dispatch(ToolCall("receive_value", arguments))
        as_text = dispatcher.dispatch(ToolCall("receive_value", json.dumps(arguments)))
        assert as_dict.status == expected, (hint, arguments, as_dict)
        assert as_text.text == as_dict.text


@pytest.mark.parametrize("hint", HINTS[::3], ids=[str(i) for i in range(len(HINTS[::3]))])
def test_external_schema_validation_matches_jsonschema(hint):
    @tool(effect="read")
    def receive_value(x: hint) -> None: ...

    reference = Draft202012Validator(receive_value.spec.parameters)
    dispatcher = Dispatcher([Tool.from_schema(receive_value.spec, lambda x: None, effect="read")])
    for value in generate_values():
        response = dispatcher.dispatch(ToolCall("receive_value", {"x": value}))
        assert (response.status == "ok") == reference.is_valid({"x": value}), (hint, value)
