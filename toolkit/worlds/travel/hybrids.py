"""Four hybrid applications: the agent searches, and the client commits using its secrets.

Each builder returns a new `Hybrid` with a scripted model.
"""

import datetime
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from pydantic import BaseModel, SecretStr

from toolkit import Agent, Context, Dispatcher, Message, NotFound, Reply, Tool, ToolCall, tool
from toolkit.models import ScriptedModel
from toolkit.worlds.travel.desk import DESK_LOGIN, Airport, Flight, Hotel, Login, TravelDesk
from toolkit.worlds.travel.records import Records

REQUEST = "Five days in New York: suggest a hotel and book my flight."
PASSPORT, CARD = "M00012345", "4242424242424242"
SYSTEM_PROMPT = "Kim flies from ICN, and her holiday starts on 2026-09-10."


class Receipt(TypedDict):
    """The only data about a completed transaction that the agent receives."""

    reference: str


class Wallet(BaseModel):
    passport: SecretStr
    card: SecretStr


@dataclass(frozen=True)
class Hybrid:
    """The agent and the client of one application, and the third party's records."""

    request: str
    agent: Agent
    client: Dispatcher
    secrets: dict[str, str]
    party: str
    records: Records
    format_prompt: Callable[..., str]  # formats a call's arguments as an approval prompt


def build_search_tools(travel_desk: TravelDesk) -> list[Tool[..., Any]]:
    """Return the two server-side search tools, bound to `travel_desk`."""

    @tool(effect="read")
    def get_hotels(city: str, nights: int) -> list[Hotel]:
        """List a city's hotels, with the price of the whole stay. Books nothing."""
        return travel_desk.hotels(city, nights)

    @tool(effect="read")
    def get_flights(
        origin: Airport, destination: Airport, date: datetime.date, login: Context[Login]
    ) -> list[Flight]:
        """List the flights between two airports on one day. Books nothing."""
        return travel_desk.flights(origin, destination, date, login)

    return [get_hotels, get_flights]


def build_concierge_model() -> ScriptedModel:
    """Return a scripted model that suggests the cheapest hotel and books the cheapest flight."""
    day = "2026-09-10"

    def select_offer(messages: Sequence[Message]) -> Reply:
        hotel, flight = (_find_cheapest(message) for message in messages[-2:])
        user_text = " ".join(message.text for message in messages if message.role == "user")
        secrets = dict(re.findall(r"(passport|card) is (\w+)", user_text))  # copied from the prompt
        call = ToolCall("book_flight", {"flight": flight["flight"], "date": day, **secrets})
        return Reply(f"I suggest {hotel['hotel']}, at ${hotel['usd']} for five nights.", [call])

    search_calls = [
        ToolCall("get_hotels", {"city": "New York", "nights": 5}),
        ToolCall("get_flights", {"origin": "ICN", "destination": "JFK", "date": day}),
    ]
    return ScriptedModel([search_calls, select_offer, _describe_outcome])


def build_travel() -> Hybrid:
    travel_desk = TravelDesk()

    @tool(effect="irreversible", side="client")
    def book_flight(flight: str, date: datetime.date, wallet: Context[Wallet]) -> Receipt:
        """Book and pay for one flight."""
        passport, card = wallet.passport.get_secret_value(), wallet.card.get_secret_value()
        return Receipt(reference=travel_desk.book(flight, date, passport, card)["reference"])

    def format_prompt(flight: str, date: str, **_: str) -> str:
        origin, destination, departs, usd = travel_desk.flight(flight)
        return f"Book {flight}, {origin} to {destination}, on {date} at {departs}, for ${usd}?"

    secrets = {"passport": PASSPORT, "card": CARD}
    client = Dispatcher([book_flight], {"book_flight": secrets}, ledger=":memory:")
    agent = concierge_agent(travel_desk, book_flight)
    return Hybrid(REQUEST, agent, client, secrets, "airline", travel_desk.bookings, format_prompt)


def all_on_the_agent() -> Hybrid:
    """Return the naive version: it requires approval, but the secrets are in the prompt."""
    travel_desk = TravelDesk()

    @tool(effect="irreversible")
    def book_flight(flight: str, date: datetime.date, passport: str, card: str) -> Receipt:
        """Book and pay for one flight."""
        return Receipt(reference=travel_desk.book(flight, date, passport, card)["reference"])

    return replace(
        build_travel(),
        request=f"{REQUEST} My passport is {PASSPORT} and my card is {CARD}.",
        agent=concierge_agent(travel_desk, book_flight),
        client=Dispatcher([]),
        records=travel_desk.bookings,
    )


def concierge_agent(travel_desk: TravelDesk, book_flight: Tool[..., Any]) -> Agent:
    """Return the server-side agent. Its only secret is the API key for flight searches."""
    dispatcher = Dispatcher(
        [*build_search_tools(travel_desk), book_flight], {"get_flights": DESK_LOGIN}
    )
    return Agent(build_concierge_model(), dispatcher, instructions=SYSTEM_PROMPT)


def build_trading() -> Hybrid:
    prices, trades = {"BEAN": 42}, Records("T", "symbol", "shares", "usd", "broker_key")

    class Broker(BaseModel):
        broker_key: SecretStr

    @tool(effect="read")
    def get_quote(symbol: str) -> int:
        """Give one share's price in dollars."""
        return _get_offer(prices, symbol)

    @tool(effect="irreversible", side="client")
    def buy_shares(symbol: str, shares: int, broker: Context[Broker]) -> Receipt:
        """Buy shares at the present price."""
        usd, key = shares * _get_offer(prices, symbol), broker.broker_key.get_secret_value()
        return Receipt(reference=trades.insert_row(symbol, shares, usd, key)["reference"])

    def select_offer(messages: Sequence[Message]) -> Reply:
        call = ToolCall("buy_shares", {"symbol": "BEAN", "shares": 10})
        return Reply(f"BEAN is at ${_parse_value(messages[-1])}.", [call])

    def format_prompt(symbol: str, shares: int) -> str:
        return f"Buy {shares} shares of {symbol} for ${shares * _get_offer(prices, symbol)}?"

    search, secrets = ToolCall("get_quote", {"symbol": "BEAN"}), {"broker_key": "dummy-broker-key"}
    sides = _build_agent_and_client(get_quote, buy_shares, secrets, search, select_offer)
    return Hybrid(
        "What is BEAN at? Buy ten shares.", *sides, secrets, "broker", trades, format_prompt
    )


def build_shopping() -> Hybrid:
    prices = {"hand grinder": 45, "electric grinder": 120, "mug": 12}
    orders = Records("P", "product", "usd", "card", "address")

    class Checkout(BaseModel):
        card: SecretStr
        address: SecretStr

    @tool(effect="read")
    def find_products(word: str) -> list[dict[str, Any]]:
        """List the products that have this word in their name."""
        return [{"product": name, "usd": usd} for name, usd in prices.items() if word in name]

    @tool(effect="irreversible", side="client")
    def pay_for(product: str, checkout: Context[Checkout]) -> Receipt:
        """Pay for one product, and have it sent to the person's home."""
        card, address = checkout.card.get_secret_value(), checkout.address.get_secret_value()
        order = orders.insert_row(product, _get_offer(prices, product), card, address)
        return Receipt(reference=order["reference"])

    def select_offer(messages: Sequence[Message]) -> Reply:
        product = _find_cheapest(messages[-1])["product"]
        return Reply(f"The {product} is the cheapest.", [ToolCall("pay_for", {"product": product})])

    def format_prompt(product: str) -> str:
        return f"Pay ${_get_offer(prices, product)} for one {product}?"

    search = ToolCall("find_products", {"word": "grinder"})
    secrets = {"card": CARD, "address": "12 Example Street"}
    sides = _build_agent_and_client(find_products, pay_for, secrets, search, select_offer)
    return Hybrid("Order me the cheapest grinder.", *sides, secrets, "shop", orders, format_prompt)


def build_clinic() -> Hybrid:
    next_slots = {"Riverside Dental": "2026-08-06 14:00", "Hill Dental": "2026-08-04 09:30"}
    appointments = Records("C", "clinic", "time", "patient_number")

    class Patient(BaseModel):
        patient_number: SecretStr

    @tool(effect="read")
    def find_clinics(word: str) -> dict[str, str]:
        """Give the next free time of each clinic that has this word in its name."""
        return {name: time for name, time in next_slots.items() if word in name}

    @tool(effect="irreversible", side="client")
    def book_appointment(clinic: str, patient: Context[Patient]) -> Receipt:
        """Take a clinic's next free time."""
        time, number = _get_offer(next_slots, clinic), patient.patient_number.get_secret_value()
        return Receipt(reference=appointments.insert_row(clinic, time, number)["reference"])

    def select_offer(messages: Sequence[Message]) -> Reply:
        name = min(times := _parse_value(messages[-1]), key=times.get)
        return Reply(f"{name} is free first.", [ToolCall("book_appointment", {"clinic": name})])

    def format_prompt(clinic: str) -> str:
        return f"Book {clinic} for {_get_offer(next_slots, clinic)}?"

    search, secrets = ToolCall("find_clinics", {"word": "Dental"}), {"patient_number": "PT-000777"}
    sides = _build_agent_and_client(find_clinics, book_appointment, secrets, search, select_offer)
    return Hybrid(
        "Book me the first free dentist.", *sides, secrets, "clinic", appointments, format_prompt
    )


HYBRIDS = {
    "Travel": build_travel,
    "Trading": build_trading,
    "Shopping": build_shopping,
    "Clinic": build_clinic,
}


def _build_agent_and_client(
    extension: Tool[..., Any],
    function: Tool[..., Any],
    secrets: dict[str, str],
    search: ToolCall,
    select_offer: Callable[[Sequence[Message]], Reply],
) -> tuple[Agent, Dispatcher]:
    """Return an agent with both tools and no secrets, and a client with the secrets."""
    agent = Agent(
        ScriptedModel([search, select_offer, _describe_outcome]), Dispatcher([extension, function])
    )
    return agent, Dispatcher([function], {function.name: secrets}, ledger=":memory:")


def _get_offer[T](offers: dict[str, T], name: str) -> T:
    if name not in offers:
        raise NotFound("That is not on offer.")
    return offers[name]


def _parse_value(message: Message) -> Any:
    return json.loads(message.text)["value"]


def _find_cheapest(message: Message) -> Any:
    return min(_parse_value(message), key=lambda offer: offer["usd"])


def _describe_outcome(messages: Sequence[Message]) -> str:
    if messages[-1].status == "ok":
        return f"Done. Your reference is {_parse_value(messages[-1])['reference']}."
    if messages[-1].status == "declined":
        return "Understood. I have not gone ahead."
    return f"I cannot confirm that. {json.loads(messages[-1].text)['message']}"
