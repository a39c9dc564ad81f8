"""The travel services of lessons 10 and 11. All fares, hotels and secrets are fictional."""

from toolkit.worlds.travel.desk import (
    DESK_LOGIN,
    MEMBER_LOGIN,
    PLACES,
    Airport,
    Flight,
    Hotel,
    Login,
    TravelDesk,
)

__all__ = [
    "DESK_LOGIN",
    "MEMBER_LOGIN",
    "PLACES",
    "Airport",
    "Flight",
    "Hotel",
    "Login",
    "TravelDesk",
]
