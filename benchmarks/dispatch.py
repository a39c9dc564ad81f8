"""One call, from JSON text to the text that the model reads, beside five other dispatchers."""

import asyncio
import inspect
import json
from collections.abc import Callable
from datetime import date

from pydantic import BaseModel, HttpUrl, SecretStr

from benchmarks.peers import PEERS
from benchmarks.timing import measure_times, print_report
from toolkit import Caller, Context, Dispatcher, Tool, ToolCall, tool

CALLER = Caller("u1", {"stock:write"})


class Line(BaseModel):
    sku: str
    count: int
    price: float
    tags: list[str]


class Order(BaseModel):
    id: str
    due: date
    tracking_url: HttpUrl
    lines: list[Line]


class Warehouse(BaseModel):
    base_url: str
    token: SecretStr


def restock(sku: str, count: int, price: float) -> str:
    """Add stock.

    Args:
        sku: The product.
        count: The quantity.
        price: The unit price.
    """
    return f"done {count}"


async def arestock(sku: str, count: int, price: float) -> str:
    """Add stock."""
    return f"done {count}"


def restock_remotely(sku: str, count: int, price: float, warehouse: Context[Warehouse]) -> str:
    return f"done {count}"


def load_orders(orders: list[Order]) -> str:
    """Load orders.

    Args:
        orders: The orders.
    """
    return f"done {len(orders)}"


async def aload_orders(orders: list[Order]) -> str:
    """Load orders."""
    return f"done {len(orders)}"


SMALL = json.dumps({"sku": "B", "count": 7, "price": 2.5})
LINES = [
    {"sku": f"S-{n}", "count": n, "price": n + 0.5, "tags": ["hot", "large"]} for n in range(5)
]
ORDERS = [
    {
        "id": f"A-{n}",
        "due": "2026-08-01",
        "tracking_url": f"https://post.example/{n}",
        "lines": LINES,
    }
    for n in range(230)
]
NESTED = json.dumps({"orders": ORDERS})


def build_toolkit_call(
    function: Callable,
    arguments: str | dict,
    *,
    effect: str = "write",
    other_tool_count: int = 0,
    context: object = None,
    from_schema: bool = False,
) -> Callable:
    name = function.__name__
    tools = [tool(effect="read", name=f"other_{n}")(restock) for n in range(other_tool_count)]
    target = tool(effect=effect, requires="stock:write")(function)
    if from_schema:
        target = Tool.from_schema(target.spec, function, effect=effect, requires="stock:write")
    dispatcher = Dispatcher([*tools, target], {name: context})

    async def run_call() -> str:
        return (await dispatcher.adispatch(ToolCall(name, arguments, "1"), CALLER)).text

    if inspect.iscoroutinefunction(function):
        return run_call
    return lambda: dispatcher.dispatch(ToolCall(name, arguments, "1"), CALLER).text


def compare_calls(title: str, contenders: dict[str, Callable]) -> None:
    for name, call in contenders.items():  # a rejected call would be faster than one that runs
        result = asyncio.run(call()) if inspect.iscoroutinefunction(call) else call()
        assert "done" in result, f"{name} did not run the tool: {result}"
    print_report(f"{title} (CPU time per call)", measure_times(contenders))


def compare_with_peers(
    title: str, function: Callable, text: str, variants: dict[str, Callable], exclude: str = ""
) -> None:
    peers = {name: wrap(function, text) for name, wrap in PEERS.items() if name != exclude}
    compare_calls(title, {"toolkit": build_toolkit_call(function, text), **variants, **peers})


def main() -> None:
    size = f"{len(NESTED) // 1000} KB of nested models with URLs and dates"
    compare_with_peers("dispatch, three arguments", restock, SMALL, {})
    # smolagents has no async call, and validates only the top level of nested arguments.
    variants = {"toolkit, a read": build_toolkit_call(arestock, SMALL, effect="read")}
    compare_with_peers("adispatch, three arguments", arestock, SMALL, variants, "smolagents")
    variants = {
        "toolkit, from_schema": build_toolkit_call(load_orders, NESTED, from_schema=True),
        "toolkit, a dict": build_toolkit_call(load_orders, json.loads(NESTED)),
    }
    compare_with_peers(f"dispatch, {size}", load_orders, NESTED, variants, "smolagents")
    compare_with_peers(f"adispatch, {size}", aload_orders, NESTED, {}, "smolagents")
    secret = {"base_url": "https://stock.example", "token": "dummy-token"}
    compare_calls(
        "dispatch, three arguments, as the configuration grows",
        {
            "toolkit, 10 tools": build_toolkit_call(restock, SMALL, other_tool_count=9),
            "toolkit, 10,000 tools": build_toolkit_call(restock, SMALL, other_tool_count=9_999),
            "toolkit, a context with a secret": build_toolkit_call(
                restock_remotely, SMALL, context=secret
            ),
        },
    )
