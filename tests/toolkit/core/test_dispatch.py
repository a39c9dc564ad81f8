"""The order of dispatch checks, tool failures and result validation."""

import asyncio
import dataclasses
import datetime as dt
import json
import math
from typing import Any, Literal

import pytest
from pydantic import BaseModel, Field, field_validator

from toolkit import Caller, Context, Dispatcher, NotFound, ToolCall, ToolError, tool


class Bank(BaseModel):
    url: str


class Order(BaseModel):
    count: int = Field(ge=0, alias="n")
    total: float = 0


class Tagged(BaseModel):
    tags: list[str]

    @field_validator("tags", mode="before")
    @classmethod
    def split(cls, text):
        return text.split()


@dataclasses.dataclass
class Parcel:
    state: Literal["sent"]


@tool(effect="irreversible", requires="send_payment")
def send_payment(amount: int, bank: Context[Bank], caller: Caller) -> int:
    raise AssertionError("no test approves this")


@pytest.fixture(params=["dispatch", "adispatch"])
def dispatch_function(request):
    def dispatch_function(function, returns=Any):
        function.__annotations__["return"] = returns
        dispatcher = Dispatcher([tool(effect="read", name="f")(function)])
        response = getattr(dispatcher, request.param)(ToolCall("f"))
        return asyncio.run(response) if request.param == "adispatch" else response

    return dispatch_function


def build_raising_function(error):
    def function():
        raise error

    return function


def test_first_failing_check_determines_response():
    unconfigured, configured = (
        Dispatcher([send_payment]),
        Dispatcher([send_payment], {"send_payment": {"url": "bank.example"}}),
    )
    valid_call, payer = ToolCall("send_payment", {"amount": 1}), Caller("u1", {"send_payment"})
    responses = [
        unconfigured.dispatch(ToolCall("Pay", "{")),
        unconfigured.dispatch(ToolCall("send_payment", "{")),
        unconfigured.dispatch(ToolCall("send_payment", {"amount": 1, "bank": {"url": "x"}}), payer),
        unconfigured.dispatch(valid_call),
        unconfigured.dispatch(valid_call, Caller("u1", "payroll")),
        unconfigured.dispatch(valid_call, payer),
        configured.dispatch(valid_call, payer),
    ]
    assert [(response.status, response.gate) for response in responses] == [
        ("unknown_tool", "allow-list"),
        *[("invalid_arguments", "arguments")] * 2,
        *[("forbidden", "permission")] * 2,
        ("invalid_context", "context"),
        ("pending", "approval"),
    ]
    assert responses[-1].call == valid_call
    assert unconfigured.screen(valid_call, payer) is None
    assert unconfigured.screen(valid_call).status == "forbidden"


@pytest.mark.parametrize(
    "name", [None, 7, ["send_payment"], "", "__class__", "\ud800", "x" * 10**6], ids=range(7)
)
def test_unknown_tool_name_gets_short_error(name):
    tools = [tool(effect="read", name=f"tool_{i}")(lambda: None) for i in range(30)]
    response = Dispatcher(tools).dispatch(ToolCall(name))
    assert response.status == "unknown_tool"
    assert "tool_0" in response.message
    assert len(response.text.encode()) < 250


def test_tool_registry_is_validated_and_immutable():
    with pytest.raises(ValueError, match="Two tools"):
        Dispatcher([send_payment, send_payment])
    with pytest.raises(TypeError, match="@tool"):
        Dispatcher([print])
    with pytest.raises(TypeError):
        Dispatcher([send_payment]).tools["other"] = send_payment


@pytest.mark.parametrize(("kind", "status"), [(ToolError, "error"), (NotFound, "not_found")])
def test_tool_error_message_reaches_model(dispatch_function, kind, status):
    response = dispatch_function(build_raising_function(kind("No order Z.")))
    assert json.loads(response.text) == {"status": status, "message": "No order Z."}
    assert repr(response) == f"Response(status='{status}', message='No order Z.')"


@pytest.mark.parametrize("error", [KeyError("private"), SystemExit("private"), StopIteration()])
def test_unexpected_exception_is_hidden_from_model(dispatch_function, error):
    response = dispatch_function(build_raising_function(error))
    assert (response.status, response.gate, response.exception) == ("error", "run", error)
    assert "private" not in response.text + repr(response)


@pytest.mark.parametrize("kind", [KeyboardInterrupt, asyncio.CancelledError])
def test_interrupt_propagates(dispatch_function, kind):
    with pytest.raises(kind):
        dispatch_function(build_raising_function(kind()))


def test_async_tool_requires_adispatch():
    @tool(effect="read")
    async def read_async() -> int:
        await asyncio.sleep(0)
        return 7

    dispatcher = Dispatcher([read_async])
    assert asyncio.run(dispatcher.adispatch(ToolCall("read_async"))).value == 7
    assert "adispatch" in str(dispatcher.dispatch(ToolCall("read_async")).exception)


@pytest.mark.parametrize(
    ("returns", "value", "as_json"),
    [
        (Order, Order(n=1), {"count": 1, "total": 0}),
        (Tagged, Tagged(tags="a b"), {"tags": ["a", "b"]}),
        (Parcel, Parcel("sent"), {"state": "sent"}),
        (None, None, None),
        (Any, {"day": dt.date(2026, 8, 1), "n": "NaN"}, {"day": "2026-08-01", "n": "NaN"}),
    ],
)
def test_result_is_serialized_as_json(dispatch_function, returns, value, as_json):
    response = dispatch_function(lambda: value, returns)
    assert (response.value, response.gate) == (value, None)
    assert json.loads(response.text) == {"status": "ok", "value": as_json}


@pytest.mark.parametrize(
    ("returns", "value"),
    [
        (int, "7"),
        (int, True),
        (str, None),
        (str, "\ud800"),
        (float, math.nan),
        (Order, Order(n=1, total=math.inf)),
        (Order, Order(n=1).model_copy(update={"count": -1})),
        (Order, Order(n=1).model_copy(update={"count": "1"})),
        (list[Order], [Order.model_construct()]),
        (Parcel, Parcel("lost")),
        (Any, object()),
        (Any, {"a": [math.nan]}),
        (Any, (n for n in range(3))),
    ],
    ids=lambda value: type(value).__name__,
)
def test_result_violating_return_type_is_withheld(dispatch_function, returns, value):
    response = dispatch_function(lambda: value, returns)
    assert (response.status, response.gate, response.value) == ("error", "result", None)
    assert "return type" in str(response.exception)
