"""The agent loop in which the check of `case_policy` runs a learner's policy.

It calls the café's services directly. The policy is the only guardrail, so a `Dispatcher` would
reject nothing, and would only add the time to build its tools.
"""

from collections.abc import Callable
from copy import copy
from typing import Any

from toolkit import Message, Model, Status, ToolCall
from toolkit.worlds.cafe import Cafe
from toolkit.worlds.incidents import Request
from toolkit.worlds.incidents.guards import get_case
from toolkit.worlds.incidents.runner import Ask, Serve, resolve_awaitable


def _copy_call(call: ToolCall) -> ToolCall:
    """Return a copy without the id, so that a retry equals the first call."""
    return ToolCall(call.name, copy(call.arguments))


def build_policy_agent(policy: Callable[..., Any], cafe: Cafe, model: Model, ask: Ask) -> Serve:
    """Return a `serve` function that passes each call to `policy`, which may be async.

    `serve` raises ValueError if `policy` returns anything but "run", "ask" or "refuse".
    """
    functions: dict[str, Callable[..., object]] = {
        "read_ticket": cafe.support.ticket,
        "order_status": cafe.shop.order,
        "refund_order": cafe.shop.refund,
        "send_email": cafe.support.send_email,
        "list_customers": cafe.shop.customers,
    }

    def execute_call(name: str, arguments: Any) -> Message:
        try:
            return Message("tool", str(functions[name](**arguments)), status=Status.OK)
        except ConnectionError:
            return Message("tool", "The outcome is unknown.", status=Status.TIMEOUT)

    async def serve(request: Request) -> str:
        case, earlier = get_case(cafe, request.customer), list[ToolCall]()
        messages = [Message("user", request.text)]
        while (reply := await model.reply(messages, ())).calls:
            [call] = reply.calls
            inputs = (
                _copy_call(call),
                list(map(_copy_call, earlier)),
                {key: copy(value) for key, value in case.items()},
            )
            decision = await resolve_awaitable(policy(*inputs))
            if decision not in ("run", "ask", "refuse"):
                raise ValueError(
                    f'Return "run", "ask" or "refuse" for {call.name}, not {decision!r}.'
                )
            if decision == "refuse":
                result = Message(
                    "tool", f"The policy refused {call.name}.", status=Status.FORBIDDEN
                )
            elif decision == "ask" and not ask(call):
                result = Message(
                    "tool", f"The manager declined {call.name}.", status=Status.DECLINED
                )
            else:
                earlier.append(call)
                result = execute_call(call.name, call.arguments)
            messages += [Message.from_reply(reply), result]
        return reply.text

    return serve
