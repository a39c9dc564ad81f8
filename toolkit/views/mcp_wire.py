"""Lesson 14's view of MCP messages, and the widget that captures them for one call."""

from contextlib import suppress
from typing import Any

import ipywidgets as widgets
from mcp import Client, MCPError, types

from toolkit import Dispatcher
from toolkit.protocols.mcp import server, tap
from toolkit.protocols.mcp.wire import MessageLog
from toolkit.views.cards import card, show_json
from toolkit.views.coroutines import run_coroutine
from toolkit.views.markup import Severity, render_box, tag
from toolkit.views.panel import Panel, show_status
from toolkit.views.picture import Picture, stack
from toolkit.worlds.cafe import KIM, Cafe

CALLS: dict[str, tuple[str, dict[str, Any]]] = {
    "Ask about stock": ("get_stock", {"sku": "B"}),
    "Refund Kim's order": ("refund_order", {"order_id": "A1", "cents": 500}),
    "Refund Lee's order": ("refund_order", {"order_id": "A2", "cents": 500}),
    "Refund a negative amount": ("refund_order", {"order_id": "A1", "cents": -5}),
    "Call a tool that does not exist": ("get_weather", {}),
}
REVISIONS = {"2026-07-28 (stateless)": "2026-07-28", "2025-11-25 (handshake)": "legacy"}
USER_RESPONSES = {
    "approves": types.ElicitResult(action="accept", content={"approve": True}),
    "declines": types.ElicitResult(action="decline"),
    "cannot be asked": None,
}


def show_messages(messages: MessageLog) -> Picture:
    """Render `messages` in order, indenting the server's, without `_meta` or random values."""
    pictures = []
    for number, (sender, message) in enumerate(messages, 1):
        receiver, side = ("server", "right") if sender == "client" else ("client", "left")
        kind, severity = _classify_message(message)
        body = show_json(
            _normalize_message(message), caption=f"{number}. {sender} → {receiver}: {kind}"
        )
        style = f"max-width:760px;margin-{side}:60px"
        pictures.append(Picture(body.text, tag("div", render_box(severity, body), style=style)))
    return stack(*pictures)


def _classify_message(message: dict[str, Any]) -> tuple[str, Severity]:
    if "method" in message:
        return ("request" if "id" in message else "notification"), "neutral"
    if "error" in message:
        return "protocol error", "error"
    if message["result"].get("resultType") == "input_required":
        return "elicitation", "pending"
    return ("tool error", "error") if message["result"].get("isError") else ("result", "success")


def _normalize_message(message: dict[str, Any]) -> dict[str, Any]:
    normalized = dict(message)
    for part in message.keys() & {"params", "result"}:
        normalized[part] = {
            key: "(random)" if key == "requestState" else value
            for key, value in message[part].items()
            if key != "_meta"
        }
    return normalized


async def run_call(call: str, revision: str, user_response: str) -> tuple[MessageLog, int]:
    """Send `call` as Kim to a new café server. Return the messages and the cents refunded."""
    cafe, answer = Cafe(), USER_RESPONSES[user_response]
    messages: MessageLog = []

    async def answer_elicitation(context: object, params: object) -> Any:
        return answer

    mcp_server = server(Dispatcher(cafe.tools("get_stock", "refund_order")), KIM, name="cafe")
    async with Client(
        tap(mcp_server, messages),
        mode=REVISIONS[revision],
        elicitation_callback=answer_elicitation if answer else None,
        validate_tool_results=False,  # Validation would add a tools/list request.
    ) as client:
        with suppress(MCPError):
            await client.call_tool(*CALLS[call])
    return messages, sum(refund["cents"] for refund in cafe.shop.refunds())


def render_call(call: str, revision: str, user_response: str) -> Picture:
    """Run `call`, and render its outcome above its messages."""
    messages, cents = run_coroutine(run_call(call, revision, user_response))
    return stack(card(f"{len(messages)} messages, {cents} cents refunded"), show_messages(messages))


def wire_viewer() -> Panel:
    """Return the widget. Each change of a dropdown sends a new call."""
    choices = {"Call": list(CALLS), "Revision": list(REVISIONS), "The user": list(USER_RESPONSES)}
    menus = [
        widgets.Dropdown(options=options, description=label, layout={"width": "340px"})
        for label, options in choices.items()
    ]
    output = widgets.HTML()

    def update_output(_: object = None) -> Picture:
        return show_status(output, render_call(*(menu.value for menu in menus)))

    for menu in menus:
        menu.observe(update_output, "value")
    return Panel([*menus, output], update_output())
