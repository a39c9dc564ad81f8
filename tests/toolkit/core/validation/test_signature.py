"""No spelling of a type hint lets the model set the caller or the context."""

import dataclasses
from typing import Annotated, NamedTuple, NewType, TypedDict

import pytest
from pydantic import BaseModel, Field, WithJsonSchema

from toolkit import Caller, Context, Dispatcher, Tool, ToolCall, ToolSpec, tool


class Service(BaseModel):
    url: str = "https://orders.example"


type ServiceContext = Context[Service]
type Injected[T] = Context[T]
type Identity[T] = T
type CurrentCaller = Caller
type MaybeCaller = Caller | None
type Tree = list[Tree] | Context[Service]


class NestedModel(BaseModel):
    service: Context[Service]


class NestedAlias(BaseModel):
    services: dict[str, ServiceContext]


class Disguised(BaseModel):
    caller: Annotated[Caller, WithJsonSchema({"type": "object"})]


@dataclasses.dataclass
class NestedDataclass:
    service: "ServiceContext"  # noqa: UP037


@dataclasses.dataclass
class InitOnly:
    caller: dataclasses.InitVar[Caller]


class NestedDict(TypedDict):
    caller: CurrentCaller


class NestedTuple(NamedTuple):
    service: Context[Service]


class Box[T](BaseModel):
    item: T


class BoundBox[T: Caller](BaseModel):
    item: T


def build_tools(hint):
    def echo_value(value: hint) -> str:
        return repr(value)

    yield tool(effect="read")(echo_value)
    yield Tool.from_schema(ToolSpec("echo_value", "", {}), echo_value, effect="read")


@pytest.mark.parametrize(
    ("hint", "expected"),
    [
        (ServiceContext, Service()),
        (Injected[Service], Service()),
        (Identity[Context[Service]], Service()),
        (Annotated[ServiceContext, Field(description="x")], Service()),
        (CurrentCaller, Caller("kim")),
        (Identity[Caller], Caller("kim")),
        (Annotated[Caller, "x"], Caller("kim")),
        (NewType("User", Caller), Caller("kim")),
    ],
)
def test_aliased_parameter_is_injected(hint, expected):
    for echo_value in build_tools(hint):
        dispatch = Dispatcher([echo_value]).dispatch
        assert dispatch(ToolCall("echo_value"), Caller("kim")).value == repr(expected)
        forged = dispatch(ToolCall("echo_value", {"value": {}}), Caller("kim"))
        assert forged.status == "invalid_arguments"


@pytest.mark.parametrize(
    "hint",
    [
        *(MaybeCaller, Tree, list[ServiceContext], NestedModel, NestedAlias, Disguised, InitOnly),
        *(NestedDataclass, NestedDict, NestedTuple, Box[Caller], Box[ServiceContext], BoundBox),
    ],
)
def test_nested_caller_or_context_is_rejected_at_definition(hint):
    with pytest.raises(TypeError, match="the model could set"):
        next(build_tools(hint))


def test_undefined_deferred_annotation_raises_type_error():
    with pytest.raises(TypeError, match="Define or import"):

        @tool(effect="read")
        def get_order(order: Undefined) -> str: ...  # noqa: F821
