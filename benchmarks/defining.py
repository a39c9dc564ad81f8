"""The time to define a tool and generate its schema, with the library already imported.

Each contender also reads the schema, since some libraries generate it lazily.
"""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

import benchmarks.peers  # noqa: F401  (disables the peers' tracing)
from benchmarks.dispatch import Order, restock
from benchmarks.timing import measure_times, print_report
from toolkit import tool


def ship(
    orders: list[Order],
    carrier: Literal["van", "bicycle", "post"],
    street: str,
    city: str,
    postcode: str,
    floor: int,
    kilograms: float,
    fragile: bool,
    labels: list[str],
    stops: list[int],
    note: str | None = None,
    insured_cents: int = 0,
) -> str:
    """Ship orders.

    Args:
        orders: The orders.
        carrier: Who takes them.
        street: The street and number.
        city: The city.
        postcode: The postcode.
        floor: The floor.
        kilograms: The weight.
        fragile: Whether they break.
        labels: What to print on the box.
        stops: The depots on the way.
        note: A word for the driver.
        insured_cents: The insured value.
    """
    return "done"


def restock_annotated(
    sku: Annotated[str, Field(description="The product.")],
    count: Annotated[int, Field(description="The quantity.")],
    price: Annotated[float, Field(description="The unit price.")],
) -> str:
    """Add stock."""
    return sku


def load_definers() -> dict[str, Callable[[Callable], object]]:
    import agents
    import langchain_core.tools
    import pydantic_ai
    import smolagents
    from mcp.server.mcpserver.tools import Tool

    return {
        "toolkit": lambda f: tool(effect="read")(f).spec.parameters,
        "openai-agents": lambda f: agents.function_tool(f).params_json_schema,
        "mcp": lambda f: Tool.from_function(f, structured_output=False).parameters,
        "pydantic-ai": lambda f: pydantic_ai.Tool(f).tool_def.parameters_json_schema,
        "smolagents": lambda f: smolagents.tool(f).inputs,
        "langchain-core": lambda f: langchain_core.tools.tool(f).args,
    }


def main() -> None:
    for title, function, excluded in (
        ("three arguments", restock, ()),
        # toolkit's schema cache does not cover Annotated, and smolagents does not read Field.
        ("three arguments with Field descriptions", restock_annotated, ("smolagents",)),
        # smolagents generates no schema for pydantic models.
        ("twelve arguments and nested models", ship, ("smolagents",)),
    ):
        runs = {
            name: partial(define, function)
            for name, define in load_definers().items()
            if name not in excluded
        }
        print_report(f"Define a tool, {title} (CPU time)", measure_times(runs))
