"""The backend of the travel tools: an airline, hotel rates and a table of destinations."""

import datetime
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypedDict

from pydantic import BaseModel, SecretStr

from toolkit import NotFound, ToolError
from toolkit.worlds.travel.records import Records

Airport = Literal["ICN", "JFK", "ZRH"]


class Flight(TypedDict):
    flight: str
    departs: str
    usd: int


class Hotel(TypedDict):
    hotel: str
    usd: int


class Login(BaseModel):
    """The context of a flight search: whose account at the airline it is made from."""

    api_key: SecretStr


DESK_LOGIN = {"api_key": "dummy-desk-key"}
MEMBER_LOGIN = {"api_key": "dummy-kim-key"}
_ACCOUNTS = {DESK_LOGIN["api_key"]: ("the desk", 100), MEMBER_LOGIN["api_key"]: ("Kim", 90)}

# Daily flights: origin, destination, departure time and fare in dollars.
_FLIGHTS = {
    "BN101": ("ICN", "JFK", "10:00", 1200),
    "BN105": ("ICN", "JFK", "19:30", 900),
    "BN102": ("JFK", "ICN", "13:00", 1100),
    "BN301": ("ICN", "ZRH", "11:00", 1000),
}
_NIGHTLY_RATES = {
    "New York": {"Hudson Loft": 240, "Bowery Rooms": 160},
    "Zurich": {"Limmat Inn": 210},
}

PLACES = {
    "Crested Butte": {"where": "Colorado, USA", "range": "Elk Mountains", "airport": "GUC"},
    "Whistler": {"where": "British Columbia, Canada", "range": "Coast Mountains", "airport": "YVR"},
    "Zermatt": {"where": "Valais, Switzerland", "range": "Pennine Alps", "airport": "ZRH"},
}


class TravelDesk:
    """A mock travel backend. `searches` and `bookings` log the requests that it received."""

    def __init__(self) -> None:
        self.searches: list[dict[str, str]] = []
        self.bookings = Records("B", "flight", "date", "usd", "passport", "card")
        self._booking_lock = threading.RLock()

    def flights(
        self, origin: str, destination: str, date: datetime.date, login: Login
    ) -> list[Flight]:
        """Return the flights on a route, with the discount of the account that `login` names.

        Raise ToolError if the API key is unknown.
        """
        if (account := _ACCOUNTS.get(login.api_key.get_secret_value())) is None:
            raise ToolError("The airline does not know this login.")
        account_name, fare_percent = account
        self.searches.append(
            {"signed in as": account_name, "from": origin, "to": destination, "date": str(date)}
        )
        return [
            Flight(flight=flight, departs=departs, usd=usd * fare_percent // 100)
            for flight, (start, end, departs, usd) in _FLIGHTS.items()
            if (start, end) == (origin, destination)
        ]

    def hotels(self, city: str, nights: int) -> list[Hotel]:
        """Return the hotels in `city` with the price for `nights`, or raise NotFound."""
        if city not in _NIGHTLY_RATES:
            raise NotFound(f"The desk has hotels only in {' and '.join(_NIGHTLY_RATES)}.")
        return [Hotel(hotel=name, usd=usd * nights) for name, usd in _NIGHTLY_RATES[city].items()]

    def flight(self, flight: str) -> tuple[str, str, str, int]:
        """Return the origin, destination, departure time and fare, or raise NotFound."""
        if flight not in _FLIGHTS:
            raise NotFound("No such flight.")
        return _FLIGHTS[flight]

    def book(self, flight: str, date: object, passport: str, card: str) -> dict[str, Any]:
        """Book `flight` and return the full record, including `passport` and `card`."""
        *_, usd = self.flight(flight)
        with self._booking_lock:
            return self.bookings.insert_row(flight, str(date), usd, passport, card)

    @contextmanager
    def on_hold(self) -> Iterator[None]:
        """Simulate latency: bookings from other threads block until the `with` block exits."""
        with self._booking_lock:
            yield
