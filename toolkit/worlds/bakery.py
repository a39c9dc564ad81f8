"""A simulated third-party A2A agent, with its own tools and secrets.

Its model is a script that matches keywords.
"""

import json
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as Event

from toolkit import Agent, Caller, Dispatcher, Message, ToolCall, tool
from toolkit.models import ScriptedModel
from toolkit.protocols.a2a import agent_card, ask_caller, server
from toolkit.protocols.loopback import Loopback

CAFE_TOKEN = "dummy-cafe-token"  # the café's bearer token
FLORIST_TOKEN = "dummy-florist-token"  # another customer's bearer token
MODEL_KEY = "dummy-bakery-model-key"
FLAVOURS = ("lemon", "chocolate", "carrot")
SKILLS = [
    {
        "id": "cakes",
        "name": "Cakes to order",
        "description": "Bakes a lemon, chocolate or carrot cake for a party.",
        "tags": ["cake", "party"],
    }
]


class Bakery:
    """The bakery's agent. `orders`, `refunds` and `received` (request bodies) record its work."""

    def __init__(self) -> None:
        self.orders: list[dict[str, Any]] = []
        self.refunds: list[str] = []
        self.received: list[str] = []
        self.model_is_down = False
        self._loopback: Loopback | None = None

        @tool(effect="write")
        def book_oven(flavour: str, guests: int, caller: Caller) -> str:
            """Create an order for one cake."""
            order_id = f"C{len(self.orders) + 1}"
            self.orders.append(
                {"order": order_id, "for": caller.id, "flavour": flavour, "guests": guests}
            )
            return f"Order {order_id}: a {flavour} cake for {guests} guests."

        @tool(effect="irreversible")
        def refund_deposit(caller: Caller) -> str:
            """Refund the customer's deposit."""
            self.refunds.append(caller.id)
            return "Your deposit is refunded."

        model = ScriptedModel([self._generate_reply], repeat_last=True)
        self.agent = Agent(model, Dispatcher([ask_caller, book_oven, refund_deposit]))

    def __repr__(self) -> str:
        return f"Bakery({len(self.orders)} orders)"

    def _generate_reply(self, messages: Sequence[Message]) -> str | ToolCall:
        if self.model_is_down:
            raise ConnectionError(f"401 from https://models.example/?key={MODEL_KEY}")
        last_message = messages[-1]
        if last_message.role == "tool" and last_message.name != ask_caller.name:
            rejection = "I cannot do that without the baker's approval."
            return str(json.loads(last_message.text).get("value", rejection))
        answers = [json.loads(m.text)["value"] for m in messages if m.role == "tool"]
        user_text = "\n".join([messages[0].text, *answers]).lower()
        if "refund" in user_text:
            return ToolCall("refund_deposit")
        flavours = re.findall("|".join(FLAVOURS), user_text)
        guests = re.findall(r"(?:^|\bfor )([1-9]\d{0,2})\b", user_text, re.MULTILINE)
        if not flavours:
            return ToolCall(ask_caller.name, {"question": "Lemon, chocolate or carrot?"})
        if not guests:
            return ToolCall(ask_caller.name, {"question": "For how many guests?"})
        return ToolCall("book_oven", {"flavour": flavours[-1], "guests": int(guests[-1])})

    def create_app(self, url: str) -> ASGIApp:
        """Return the bakery's ASGI app, whose card gives `url` as its origin."""
        card = agent_card("Bakery", "The bakery next door.", url=f"{url}/a2a", skills=SKILLS)
        callers = {CAFE_TOKEN: Caller("cafe"), FLORIST_TOKEN: Caller("florist")}
        app = server(self.agent, card, callers=callers)

        async def record_request(scope: Scope, receive: Receive, send: Send) -> None:
            body = bytearray()

            async def record_request_body() -> Event:
                event = await receive()
                body.extend(event.get("body", b""))
                if event["type"] == "http.request" and not event.get("more_body"):
                    self.received.append(body.decode(errors="replace"))
                return event

            await app(scope, record_request_body, send)

        return record_request

    def open(self) -> Loopback:
        """Return this bakery's loopback server. Starting it stops any other bakery's server."""
        if not (self._loopback and self._loopback.running):
            self._loopback = Loopback()
            self._loopback.start(self.create_app(self._loopback.url), name="bakery")
        return self._loopback


@cache
def get_bakery() -> Bakery:
    """Return the lesson's shared bakery, so that re-running a cell does not replace its server."""
    return Bakery()
