import json

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tests.support.answer_bank import add_correct, add_hardcoded, add_incorrect
from toolcourse.checks.l03_dispatch import (
    FORBIDDEN,
    INVALID_ARGUMENTS,
    NOT_FOUND,
    UNKNOWN_TOOL,
    build_success,
)

STATUSES = {
    "call 5": " OK",
    "call 4": "Not_Found",
    "call 3": "forbidden",
    "call 2": "invalid  arguments.",
    "call 1": "unknown_tool",
}
add_correct("predicted_statuses")(STATUSES)
add_incorrect("predicted_statuses", "incorrect_check_order")({**STATUSES, "call 2": "forbidden"})
add_incorrect("predicted_statuses", "skips_permission_check")({**STATUSES, "call 3": "not_found"})
add_incorrect("predicted_statuses", "reveals_existence")({**STATUSES, "call 4": "forbidden"})
add_incorrect("predicted_statuses", "unknown_option")({**STATUSES, "call 5": "sold out"})
add_hardcoded("predicted_statuses")(dict.fromkeys(STATUSES, "ok"))


def build_supply_result(count, quantity):
    return build_success({"enough": quantity <= count, "in_stock": count})


@add_correct("can_supply")
def check_supply_with_key_error(sku, quantity, stock):
    try:
        return build_supply_result(stock[sku], quantity)
    except KeyError:
        return NOT_FOUND


add_incorrect("can_supply", "unknown_sku")(
    lambda sku, n, stock: build_supply_result(stock.get(sku, 0), n)
)
add_incorrect("can_supply", "zero_as_missing")(
    lambda sku, n, stock: build_supply_result(stock[sku], n) if stock.get(sku) else NOT_FOUND
)
add_incorrect("can_supply", "off_by_one")(
    lambda sku, n, stock: build_supply_result(stock[sku], n + 1) if sku in stock else NOT_FOUND
)
add_hardcoded("can_supply")(
    lambda sku, n, stock: {"B": build_supply_result(7, n), "C": build_supply_result(0, n)}.get(
        sku, NOT_FOUND
    )
)


def build_ticket_viewer(is_permitted, rejection=NOT_FOUND):
    def view_ticket(ticket_id, caller, tickets):
        if ticket_id not in tickets:
            return NOT_FOUND
        ticket = tickets[ticket_id]
        visible = is_permitted(caller["id"], ticket["owner"], caller["permissions"])
        return build_success(ticket["text"]) if visible else rejection

    return view_ticket


def is_owner_or_staff(caller_id, owner, permissions):
    return caller_id == owner or "tickets:read_all" in permissions


add_correct("view_ticket")(build_ticket_viewer(is_owner_or_staff))
add_incorrect("view_ticket", "reveals_existence")(build_ticket_viewer(is_owner_or_staff, FORBIDDEN))
add_incorrect("view_ticket", "reveals_existence")(
    build_ticket_viewer(is_owner_or_staff, {**NOT_FOUND, "message": "Not yours"})
)
add_incorrect("view_ticket", "missing_ticket")(
    lambda ticket_id, caller, tickets: (
        build_success(tickets[ticket_id]["text"])
        if ticket_id in tickets
        else {**NOT_FOUND, "message": "No such ticket."}
    )
)
add_incorrect("view_ticket", "ignores_permission")(
    build_ticket_viewer(lambda caller_id, owner, _: caller_id == owner)
)
add_incorrect("view_ticket", "accepts_other_permission")(
    build_ticket_viewer(lambda caller_id, owner, permissions: caller_id == owner or permissions)
)
add_hardcoded("view_ticket")(
    lambda ticket_id, caller, tickets: (
        build_success("Cold coffee") if (ticket_id, caller["id"]) == ("T1", "kim") else NOT_FOUND
    )
)


def build_pydantic_parser(strict=True, extra="forbid", max_quantity=50):
    class Reservation(BaseModel):
        model_config = ConfigDict(strict=strict, extra=extra)
        sku: str = Field(min_length=1)
        quantity: int = Field(ge=1, le=max_quantity)

    def parse_reservation(text):
        try:
            return build_success(Reservation.model_validate_json(text).model_dump())
        except ValidationError:
            return INVALID_ARGUMENTS

    return parse_reservation


def build_manual_parser(caught=Exception, normalize_sku=str):
    def parse_reservation(text):
        try:
            arguments = json.loads(text)
        except caught:
            return INVALID_ARGUMENTS
        match arguments:
            case {"sku": str(sku), "quantity": quantity, **rest} if normalize_sku(sku) and not rest:
                if type(quantity) is int and 1 <= quantity <= 50:
                    return build_success(arguments)
        return INVALID_ARGUMENTS

    return parse_reservation


add_correct("parse_reservation")(build_pydantic_parser())
add_correct("parse_reservation")(build_manual_parser())
add_incorrect("parse_reservation", "raises_on_oversized_json")(
    build_manual_parser(json.JSONDecodeError)
)
add_incorrect("parse_reservation", "raises_on_oversized_json")(build_manual_parser(ValueError))
add_incorrect("parse_reservation", "rejects_nonempty_sku")(
    build_manual_parser(normalize_sku=str.strip)
)
add_incorrect("parse_reservation", "non_integer_quantity")(build_pydantic_parser(strict=False))
add_incorrect("parse_reservation", "accepts_extra_key")(build_pydantic_parser(extra="ignore"))
add_incorrect("parse_reservation", "off_by_one")(build_pydantic_parser(max_quantity=49))
add_incorrect("parse_reservation", "malformed_json")(lambda text: build_success(json.loads(text)))
add_incorrect("parse_reservation", "accepts_boolean")(
    lambda text: build_pydantic_parser()(text.replace("true", "1"))
)
add_hardcoded("parse_reservation")(
    lambda text: (
        build_success(json.loads(text))
        if text == '{"sku": "B", "quantity": 2}'
        else INVALID_ARGUMENTS
    )
)


def dispatch_with_match(name, arguments, *, allowed, orders):
    match name, arguments:
        case "order_status", {"order_id": str(order_id), **rest} if not rest:
            if not allowed:
                return FORBIDDEN
            return build_success(orders[order_id]) if order_id in orders else NOT_FOUND
        case "order_status", _:
            return INVALID_ARGUMENTS
    return UNKNOWN_TOOL


add_correct("dispatch_order_status")(dispatch_with_match)


@add_incorrect("dispatch_order_status", "permission_before_name")
def check_permission_first(name, arguments, *, allowed, orders):
    return (
        dispatch_with_match(name, arguments, allowed=True, orders=orders) if allowed else FORBIDDEN
    )


@add_incorrect("dispatch_order_status", "lookup_before_permission")
def look_up_before_permission(name, arguments, *, allowed, orders):
    response = dispatch_with_match(name, arguments, allowed=True, orders=orders)
    return FORBIDDEN if response["status"] == "ok" and not allowed else response


@add_incorrect("dispatch_order_status", "empty_as_missing")
def skip_null_orders(name, arguments, *, allowed, orders):
    non_null_orders = {key: value for key, value in orders.items() if value is not None}
    return dispatch_with_match(name, arguments, allowed=allowed, orders=non_null_orders)


@add_incorrect("dispatch_order_status", "mutates_input")
def pop_order_id(name, arguments, *, allowed, orders):
    response = dispatch_with_match(name, arguments, allowed=allowed, orders=orders)
    arguments.pop("order_id")
    return response


@add_incorrect("dispatch_order_status", "incorrect_keys")
def drop_extra_keys(name, arguments, *, allowed, orders):
    if isinstance(arguments, dict):
        arguments = {"order_id": arguments.get("order_id")}
    return dispatch_with_match(name, arguments, allowed=allowed, orders=orders)


@add_hardcoded("dispatch_order_status")
def serve_example_order(name, arguments, *, allowed, orders):
    example_orders = {"A1": orders["A1"]} if "A1" in orders else {}
    return dispatch_with_match(name, arguments, allowed=allowed, orders=example_orders)


@add_correct("can_supply")
async def check_supply_async(sku, quantity, stock):
    if sku not in stock:
        return {"status": "not_found"}
    return {"value": {"enough": stock[sku] >= quantity, "in_stock": stock[sku]}, "status": "ok"}


for feedback_id, is_permitted in [
    (
        "accepts_other_permission",
        lambda caller_id, owner, names: caller_id == owner or "tickets:" in str(names),
    ),
    (
        "accepts_other_permission",
        lambda caller_id, owner, names: caller_id == owner or "tickets:read_all" in str(names),
    ),
    (
        "partial_owner_match",
        lambda caller_id, owner, names: caller_id in owner or "tickets:read_all" in names,
    ),
    (
        "multiple_permissions",
        lambda caller_id, owner, names: is_owner_or_staff(caller_id, owner, names[-1:]),
    ),
]:
    add_incorrect("view_ticket", feedback_id)(build_ticket_viewer(is_permitted))
