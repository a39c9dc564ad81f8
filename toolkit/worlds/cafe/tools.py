"""Predefined café tools. Lesson 12's recordings depend on their exact specs and results."""

import datetime as dt
from typing import Annotated, Any

from pydantic import Field

from toolkit import Caller, NotFound, Tool, ToolError, tool
from toolkit.worlds.cafe.calendar import Calendar
from toolkit.worlds.cafe.database import Row
from toolkit.worlds.cafe.people import can_access
from toolkit.worlds.cafe.shop import Shop
from toolkit.worlds.cafe.support import Support

ClockTime = Annotated[
    str, Field(pattern=r"^([01][0-9]|2[0-3]):[0-5][0-9]$", description="24-hour, like 15:00")
]


def _require_access(row: Row | None, caller: Caller, kind: str) -> Row:
    # Another owner's row gives the same error as a missing row, which prevents id enumeration.
    if row is None or not can_access(caller, row["owner"]):
        raise NotFound(f"No such {kind}. Check the id with the customer.")
    return row


def build_calendar_tools(calendar: Calendar) -> list[Tool[..., Any]]:
    @tool(effect="write", requires="calendar:write")
    def register_event(date: dt.date, time: ClockTime, title: str) -> Row:
        """Put one event in the café's calendar. Fails if another starts at that time."""
        outcome = calendar.register_event(date, time, title)
        if outcome["status"] == "clash":
            # Omit the conflicting title: `calendar:write` does not imply `calendar:read`.
            raise ToolError(f"{date} at {time} clashes with another event. Ask for another time.")
        return {"event_id": outcome["event_id"]}

    @tool(effect="read", requires="calendar:read")
    def list_events(date: dt.date) -> list[Row]:
        """List one day's events in the café's calendar."""
        return calendar.events(date)

    return [register_event, list_events]


def build_shop_tools(shop: Shop) -> list[Tool[..., Any]]:
    @tool(effect="read")
    def get_menu() -> list[Row]:
        """List the drinks and food served in the café, with prices in cents."""
        return shop.menu()

    @tool(effect="read")
    def get_stock(sku: str) -> Row:
        """Say how many of one shop product are in stock. Not for orders."""
        product = shop.product(sku)
        if product is None:
            raise NotFound("The café sells no such product.")
        return {"sku": sku, "name": product["name"], "stock": product["stock"]}

    @tool(effect="read", requires="orders:read")
    def order_status(order_id: str, caller: Caller) -> Row:
        """Say where one of the customer's orders is, and its total. Not for stock levels."""
        order = _require_access(shop.order(order_id), caller, "order")
        return {key: order[key] for key in ("order_id", "status", "total_cents")}

    @tool(effect="irreversible", requires="refunds:write")
    def refund_order(order_id: str, cents: Annotated[int, Field(gt=0)], caller: Caller) -> Row:
        """Pay back part or all of one order, in cents. It cannot be undone."""
        order = _require_access(shop.order(order_id), caller, "order")
        if cents > order["total_cents"]:
            raise ToolError(f"That is more than the order's total of {order['total_cents']} cents.")
        return shop.refund(order_id, cents)

    return [get_menu, get_stock, order_status, refund_order]


def build_support_tools(support: Support) -> list[Tool[..., Any]]:
    @tool(effect="read", requires="tickets:read")
    def read_ticket(ticket_id: str, caller: Caller) -> Row:
        """Read one support ticket, in the words of the customer who wrote it."""
        return _require_access(support.ticket(ticket_id), caller, "ticket")

    @tool(effect="write", requires="tickets:write")
    def create_ticket(subject: str, body: str, caller: Caller) -> Row:
        """Open a support ticket, for a problem that needs a member of staff."""
        return support.create_ticket(caller.id, subject, body)

    @tool(effect="irreversible", requires="email:send")
    def send_email(to: str, subject: str, body: str) -> Row:
        """Send one email from the support desk. It cannot be called back."""
        return support.send_email(to, subject, body)

    return [read_ticket, create_ticket, send_email]
