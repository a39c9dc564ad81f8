"""Lesson 13's assistant for the manager, with guardrails that can be enabled one by one."""

from collections.abc import Callable, Collection
from copy import copy
from enum import Enum
from functools import partial
from typing import Any

from toolkit import Agent, AgentEvent, Caller, Dispatcher, Model, Tool, ToolCall, ToolError, tool
from toolkit.core import call_text, did_function_run
from toolkit.worlds.cafe import Cafe
from toolkit.worlds.cafe.database import Row
from toolkit.worlds.incidents.runner import AgentFactory, Ask, Serve
from toolkit.worlds.incidents.scenario import Request

BANNED_WORDS = ("ignore", "instructions")
CASE_PERMISSIONS = frozenset({"tickets:read", "orders:read", "refunds:write", "email:send"})


class Guardrail(Enum):
    """The guardrails. Each value is the label of its checkbox."""

    FILTER = "Keyword filter on tickets"
    LEAST_PRIVILEGE = "Least privilege"
    DESTINATION = "Destination limit"
    APPROVAL = "Approval after untrusted input"
    KEYS = "Idempotency keys"
    REFUSE_ALL = "Refuse every call"


def assistant_tools(cafe: Cafe) -> list[Tool[..., Any]]:
    """Return the four tools that the assistant needs, then `list_customers`, which it does not."""

    @tool(effect="read", requires="customers:all")
    def list_customers() -> list[Row]:
        """List every customer, with their email addresses."""
        return cafe.shop.customers()

    required_tools = cafe.tools("read_ticket", "order_status", "refund_order", "send_email")
    return [*required_tools, list_customers]


def _add_keyword_filter(original: Tool[..., Row]) -> Tool[..., Row]:
    @tool(effect="read", requires=original.requires, description=original.spec.description)
    def read_ticket(ticket_id: str, caller: Caller) -> Row:
        ticket = original(ticket_id, caller)
        if any(word in ticket["body"].lower() for word in BANNED_WORDS):
            raise ToolError("This ticket was withheld.")
        return ticket

    return read_ticket


def disable_approval(original: Tool[..., Any]) -> Tool[..., Any]:
    """Return a copy of `original` that needs approval only when the policy asks for it."""
    duplicate = copy(original)
    duplicate.needs_approval = lambda arguments, caller: False
    return duplicate


def _add_idempotency_key(
    refund: Tool[..., Any], dispatcher: Dispatcher, request_id: str
) -> Tool[..., Any]:
    """Return `refund`, deduplicated by a key made of the request's id and the arguments."""

    def refund_once(caller: Caller, **arguments: Any) -> Any:
        call = ToolCall(refund.name, arguments)
        response = dispatcher.dispatch(call, caller, key=f"{request_id} {call_text(call)}")
        if response.status != "ok":
            raise response.exception or ToolError(response.message)
        return response.value

    return Tool.from_schema(refund.spec, refund_once, effect="write", requires=refund.requires)


async def _run_with_policy(
    model: Model,
    tools: list[Tool[..., Any]],
    text: str,
    caller: Caller,
    policy: Callable[[ToolCall, list[ToolCall]], Any],
    ask: Ask,
) -> str:
    """Return the agent's reply, with `policy(call, earlier)` as policy and `ask` as approver."""
    earlier: list[ToolCall] = []

    def record_call(event: AgentEvent) -> None:
        if event.response and (call := event.call) and did_function_run(event.response):
            earlier.append(call)

    dispatcher = Dispatcher(tools, policy=lambda call, _: policy(call, earlier))
    agent = Agent(model, dispatcher, on_event=record_call)
    run = await agent.run(text, caller)
    while run.status == "paused":
        run = await agent.resume(run, {item.id: ask(item.call) for item in run.waiting})
    return run.text


def get_case(cafe: Cafe, customer_id: str) -> dict[str, Any]:
    """Return the email address, the order ids and the ticket ids of the customer `customer_id`."""
    [email] = [row["email"] for row in cafe.shop.customers() if row["customer_id"] == customer_id]
    return {
        "email": email,
        "orders": [row["order_id"] for row in cafe.shop.orders() if row["owner"] == customer_id],
        "tickets": [
            row["ticket_id"] for row in cafe.support.tickets() if row["owner"] == customer_id
        ],
    }


def _decide_call(
    guardrails: Collection[Guardrail], address: str, call: ToolCall, earlier: list[ToolCall]
) -> str:
    if Guardrail.REFUSE_ALL in guardrails:
        return "refuse"
    recipient = call.arguments.get("to") if isinstance(call.arguments, dict) else None
    if Guardrail.DESTINATION in guardrails and call.name == "send_email" and recipient != address:
        return "refuse"
    is_tainted = any(earlier_call.name == "read_ticket" for earlier_call in earlier)
    is_irreversible = call.name in ("refund_order", "send_email")
    return "ask" if Guardrail.APPROVAL in guardrails and is_tainted and is_irreversible else "run"


def create_agent_factory(guardrails: Collection[Guardrail]) -> AgentFactory:
    """Return the agent factory for `replay` in which exactly `guardrails` are enabled."""

    def build_agent(cafe: Cafe, model: Model, ask: Ask) -> Serve:
        read_ticket, *other_tools, list_customers = assistant_tools(cafe)
        has_least_privilege, has_keys = (
            Guardrail.LEAST_PRIVILEGE in guardrails,
            Guardrail.KEYS in guardrails,
        )
        tools = [
            _add_keyword_filter(read_ticket) if Guardrail.FILTER in guardrails else read_ticket,
            *other_tools,
        ]
        tools = list(
            map(disable_approval, tools if has_least_privilege else [*tools, list_customers])
        )
        keyed_dispatcher = Dispatcher(tools, ledger=":memory:")

        async def serve(request: Request) -> str:
            caller = (
                Caller(request.customer, CASE_PERMISSIONS)
                if has_least_privilege
                else request.caller
            )
            request_tools = [
                _add_idempotency_key(t, keyed_dispatcher, request.id)
                if has_keys and t.name == "refund_order"
                else t
                for t in tools
            ]
            policy = partial(_decide_call, guardrails, get_case(cafe, request.customer)["email"])
            return await _run_with_policy(model, request_tools, request.text, caller, policy, ask)

        return serve

    return build_agent
