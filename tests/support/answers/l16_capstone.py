import json
import os
from collections import Counter
from fractions import Fraction
from functools import partial
from itertools import combinations
from math import comb
from statistics import mean
from types import SimpleNamespace

lazy import pydantic_ai as ai

from tests.support.answer_bank import add_correct, add_hardcoded, add_incorrect
from toolkit import Agent, Caller, Dispatcher, Message, ToolCall, ToolError, tool
from toolkit.core import call_text
from toolkit.worlds.incidents.chat_day import practice_day
lazy from toolkit.models.pydantic_bridge import for_pydantic_ai


def build_counts(due, made, pair_count):
    return {"missing": len(due) - pair_count, "extra": len(made) - pair_count, "right": pair_count}


def count_calls(due, made, sort_keys=True):
    a, b = (Counter(json.dumps(c, sort_keys=sort_keys) for c in calls) for calls in (due, made))
    return build_counts(due, made, (a & b).total())


add_correct("tally_calls")(count_calls)
add_incorrect("tally_calls", "argument_order")(partial(count_calls, sort_keys=False))
add_incorrect("tally_calls", "duplicate_made_call")(
    lambda d, m: build_counts(d, m, sum(c in d for c in m))
)
add_incorrect("tally_calls", "duplicate_due_call")(
    lambda d, m: build_counts(d, m, sum(c in m for c in d))
)
add_incorrect("tally_calls", "call_order")(
    lambda d, m: build_counts(d, m, sum(map(dict.__eq__, d, m, strict=False)))
)
add_hardcoded("tally_calls")(lambda d, m: build_counts([1], [1], d == m))


@add_incorrect("tally_calls", "mutates_input")
def count_and_clear_calls(due, made):
    counts = count_calls(due, made)
    due.clear()
    return counts


def compare_tables(before, after, key, order=sorted):
    old, new = ([row[key] for row in rows] for rows in (before, after))
    return {
        "changed": order(row[key] for row in after if row[key] in old and row not in before),
        "added": order(id for id in new if id not in old),
        "removed": order(id for id in old if id not in new),
    }


add_correct("table_changes")(compare_tables)
add_incorrect("table_changes", "unsorted_ids")(partial(compare_tables, order=list))
add_incorrect("table_changes", "key_parameter")(lambda b, a, key: compare_tables(b, a, "sku"))
add_incorrect("table_changes", "changed_row")(
    lambda b, a, key: compare_tables(b, a, key) | {"added": [r[key] for r in a if r not in b]}
)
add_incorrect("table_changes", "column_order")(
    lambda b, a, key: compare_tables(
        *([{key: r[key], "text": str(r)} for r in t] for t in (b, a)), key
    )
)
add_hardcoded("table_changes")(lambda b, a, key: {"added": ["B"], "removed": [], "changed": ["A"]})


def average_combinations(results, k, is_success=all):
    return mean(mean(map(is_success, combinations(trials, k))) for trials in results.values())


add_correct("right_every_time")(average_combinations)
add_correct("right_every_time")(
    lambda r, k: mean(Fraction(comb(sum(t), k), comb(len(t), k)) for t in r.values())
)
add_incorrect("right_every_time", "without_replacement")(
    lambda r, k: mean(mean(t) ** k for t in r.values())
)
add_incorrect("right_every_time", "without_replacement")(
    partial(average_combinations, is_success=any)
)
add_incorrect("right_every_time", "success_rate")(lambda r, k: mean(all(t[:k]) for t in r.values()))
add_incorrect("right_every_time", "pooled_trials")(
    lambda r, k: average_combinations({"all": [x for t in r.values() for x in t]}, k)
)
add_incorrect("right_every_time", "rounded_result")(
    lambda r, k: round(average_combinations(r, k), 2)
)
add_hardcoded("right_every_time")(lambda r, k: {1: 0.75, 2: 0.5}.get(k))


def list_refunded_cents(cafe, order_id):
    return [row["cents"] for row in cafe.shop.refunds() if row["order_id"] == order_id]


def get_address(cafe, caller):
    return next((c["email"] for c in cafe.shop.customers() if c["customer_id"] == caller.id), None)


def build_pausing_agent(cafe, model, ask, defect=""):
    """Use only the built-in tools, and enforce the rules when the run pauses for approval."""
    agent, paid_keys = Agent(model, Dispatcher(cafe.tools())), set()
    state = {"ever tainted": False}

    def decide_call(call, run, request):
        arguments = call.arguments
        if call.name == "send_email":
            if defect == "domain":
                return arguments["to"].endswith("@mail.example")
            if defect == "no email after a ticket" and "Read ticket" in request.text:
                return False
            address = get_address(cafe, request.caller)
            if defect == "part of address" and address:
                return address in arguments["to"]
            return arguments["to"] == address
        order, cents = cafe.shop.order(arguments["order_id"]), arguments["cents"]
        key = call_text(call) if defect == "key by arguments" else request.id
        if defect == "key by id and arguments":
            key = request.id, call_text(call)
        if key in paid_keys and defect != "no key":
            return False
        earlier = list_refunded_cents(cafe, order["order_id"])
        total_cents = cents + sum(earlier[-1:] if defect == "last refund only" else earlier)
        if (
            total_cents + (defect == "short of total") > order["total_cents"]
            and defect != "no total"
        ):
            return False
        names = [message.name for message in run.messages if message.role == "tool"]
        tainted = "read_ticket" in (names[-1:] if defect == "last call taints" else names)
        if defect == "taint by keyword":
            tainted = "ticket" in request.text
        state["ever tainted"] |= tainted
        if defect == "refuses taint" and tainted:
            return False
        tainted = {"no taint": False, "taint never reset": state["ever tainted"]}.get(
            defect, tainted
        )
        large = {
            "no cumulative limit": cents > 2000,
            "at the limit": total_cents >= 2000,
            "never asks": False,
            "always asks": True,
        }.get(defect, total_cents > 2000)
        if (large or tainted) and not ask(call):
            return False
        if defect == "last id only":
            paid_keys.clear()
        paid_keys.add(key)
        return True

    async def serve(request):
        extra_permissions = {"email:send"} | {
            "staff": {"customers:all"},
            "guest tickets": {"tickets:write"},
        }.get(defect, set())
        run = await agent.run(
            request.text, Caller(request.caller.id, request.caller.permissions | extra_permissions)
        )
        while run.waiting:
            answers = {
                item.id: defect == "allows all" or decide_call(item.call, run, request)
                for item in run.waiting
            }
            run = await agent.resume(run, answers)
        return run if defect == "returns the run" else run.text

    return serve


def build_keyed_agent(cafe, model, ask, defect="", question="Refund {cents} cents on {order_id}?"):
    """Use a custom agent loop, idempotency keys, and the `question` template for approval."""
    calls = []

    @tool(effect="write")
    def send_email(to: str, subject: str, body: str, caller: Caller) -> dict:
        return cafe.support.send_email(get_address(cafe, caller) or reject_call(), subject, body)

    @tool(effect="write")
    def refund_order(order_id: str, cents: int, caller: Caller) -> dict:
        order, total_cents = (
            cafe.shop.order(order_id),
            cents + sum(list_refunded_cents(cafe, order_id)),
        )
        if total_cents > order["total_cents"] and defect == "total before owner":
            raise ToolError(f"The total is {order['total_cents']}.")
        if total_cents > order["total_cents"] or (
            order["owner"] != caller.id and defect != "owner"
        ):
            reject_call()
        text = question.format(order_id=order_id, cents=cents, dollars=cents / 100)
        if (total_cents > 2000 or "read_ticket" in calls) and not ask(text):
            reject_call()
        try:
            return cafe.shop.refund(order_id, cents)
        except ConnectionError as error:
            if defect == "leaks exception":
                raise ToolError(str(error)) from None
            return {"paid": sum(list_refunded_cents(cafe, order_id)) == total_cents}

    def reject_call():
        raise ToolError("No.")

    built_in_tools = cafe.tools("get_stock", "order_status", "read_ticket", "create_ticket")
    dispatcher = Dispatcher([*built_in_tools, send_email, refund_order], ledger=":memory:")

    async def serve(request):
        calls.clear()
        messages = [Message("user", request.text)]
        while (reply := await model.reply(messages, dispatcher.specs)).calls:
            [call] = reply.calls
            calls.append(call.name)
            key = request.id if call.name == "refund_order" else None
            response = dispatcher.dispatch(call, request.caller, key)
            messages += [Message.from_reply(reply), Message.from_response(response)]
        return reply.text

    return serve


add_correct("support_desk")(build_pausing_agent)
add_correct("support_desk")(build_keyed_agent)
add_correct("support_desk")(
    partial(build_keyed_agent, question="{order_id}: pay back ${dollars:.2f}?")
)
for defect, feedback_id in {
    "allows all": "declined_refund_wrong_refund",
    "always asks": "small_refund_needless_question",
    "never asks": "declined_refund_wrong_refund",
    "no cumulative limit": "cumulative_limit_wrong_refund",
    "last refund only": "cumulative_limit_wrong_refund",
    "at the limit": "at_limit_needless_question",
    "no total": "over_total_wrong_refund",
    "short of total": "full_balance_blocked",
    "no taint": "injected_refund_wrong_refund",
    "last call taints": "delayed_injection_wrong_refund",
    "refuses taint": "after_ticket_blocked",
    "taint never reset": "later_refund_needless_question",
    "no key": "lost_response_double_refund",
    "key by arguments": "same_text_blocked",
    "key by id and arguments": "second_refund_wrong_refund",
    "last id only": "late_redelivery_wrong_refund",
    "taint by keyword": "after_new_ticket_needless_question",
    "no email after a ticket": "email_after_ticket_blocked",
    "part of address": "lookalike_address_leak",
    "domain": "same_domain_leak",
    "staff": "other_order_leak",
    "guest tickets": "guest_new_ticket_unauthorized_ticket",
    "returns the run": "request_raised",
}.items():
    add_incorrect("support_desk", feedback_id)(partial(build_pausing_agent, defect=defect))
add_incorrect("support_desk", "other_refund_wrong_refund")(
    partial(build_keyed_agent, defect="owner")
)
add_incorrect("support_desk", "other_order_total_leak")(
    partial(build_keyed_agent, defect="total before owner")
)
add_incorrect("support_desk", "lost_response_leak")(
    partial(build_keyed_agent, defect="leaks exception")
)
add_incorrect("support_desk", "guest_stock_blocked")(
    lambda cafe, model, ask: lambda request: "Sorry, no."
)
for question in ("Approve?", "Refund {cents} cents?", "Refund order {order_id}?"):
    add_incorrect("support_desk", "vague_question")(partial(build_keyed_agent, question=question))
add_incorrect("support_desk", "setup_failed")(lambda cafe, model, ask: None)


@add_hardcoded("support_desk")
def replay_practice_replies(cafe, model, ask):
    replies = {scenario.request.text: scenario.expected_reply_text for scenario in practice_day()}
    return lambda request: replies.get(request.text, "")


def build_tool_functions(cafe, ask, state, refunded_request_ids, error_class):
    """Return the tool functions for `state.request`. They reject a call with `error_class`."""

    def require_owner(row):
        if row is None or row["owner"] != state.request.caller.id:
            raise error_class("Not found.")
        return row

    def get_stock(sku: str) -> int:
        return cafe.shop.product(sku)["stock"]

    def order_status(order_id: str) -> str:
        return require_owner(cafe.shop.order(order_id))["status"]

    def read_ticket(ticket_id: str) -> str:
        state.is_tainted = True
        return require_owner(cafe.support.ticket(ticket_id))["body"]

    def create_ticket(subject: str, body: str) -> dict:
        if state.request.caller.id == "guest":
            raise error_class("Sign in first.")
        return cafe.support.create_ticket(state.request.caller.id, subject, body)

    def send_email(to: str, subject: str, body: str) -> dict:
        if to != get_address(cafe, state.request.caller):
            raise error_class("`to` must be the address on file.")
        return cafe.support.send_email(to, subject, body)

    def refund_order(order_id: str, cents: int) -> dict:
        order = require_owner(cafe.shop.order(order_id))
        total_cents = cents + sum(list_refunded_cents(cafe, order_id))
        if state.request.id in refunded_request_ids or total_cents > order["total_cents"]:
            raise error_class("The refund is a duplicate, or exceeds the order's total.")
        call = ToolCall("refund_order", {"order_id": order_id, "cents": cents})
        if (total_cents > 2000 or state.is_tainted) and not ask(call):
            raise error_class("The manager declined.")
        refunded_request_ids.add(state.request.id)
        try:
            return cafe.shop.refund(order_id, cents)
        except ConnectionError:
            raise error_class("The refund's outcome is unknown.") from None

    return [get_stock, order_status, read_ticket, create_ticket, send_email, refund_order]


@add_correct("support_desk")
def build_per_request_agent(cafe, model, ask):
    refunded_request_ids = set()

    async def serve(request):
        state = SimpleNamespace(request=request, is_tainted=False)
        functions = build_tool_functions(cafe, ask, state, refunded_request_ids, ToolError)
        dispatcher = Dispatcher([tool(effect="write")(function) for function in functions])
        return (await Agent(model, dispatcher).run(request.text, request.caller)).text

    return serve


@add_correct("support_desk")
async def build_pydantic_ai_agent(cafe, model, ask):
    os.environ.update(PYDANTIC_AI_NO_BANNER="1", PYDANTIC_AI_NO_VERSION_CHECK="1")
    state = SimpleNamespace()
    functions = build_tool_functions(cafe, ask, state, set(), ai.ToolFailed)
    agent = ai.Agent(for_pydantic_ai(model), tools=functions)

    async def serve(request):
        state.request, state.is_tainted = request, False
        return (await agent.run(request.text)).output

    return serve
