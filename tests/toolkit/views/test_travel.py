import asyncio
import datetime

from bs4 import BeautifulSoup

from toolkit import Agent, Context, Dispatcher, Tool, ToolCall
from toolkit.models import ScriptedModel
from toolkit.views.travel import by_place, city_cards
from toolkit.worlds.travel import DESK_LOGIN, MEMBER_LOGIN, Flight, Login, TravelDesk

CALL = ToolCall("get_flights", {"date": "2026-09-10"})


def create_agent(side, login):
    desk = TravelDesk()

    def get_flights(date: datetime.date, login: Context[Login]) -> list[Flight]:
        """Search."""
        return desk.flights("ICN", "JFK", date, login)

    dispatcher = Dispatcher([Tool(get_flights, effect="read", side=side)], {CALL.name: login})
    return Agent(ScriptedModel([CALL, "Two."]), dispatcher), dispatcher


def format_routes(trace):
    return " ".join(f"{sender}>{receiver}" for sender, receiver, _ in trace)


def test_agent_calls_airline_for_server_side_tool():
    run = asyncio.run(create_agent("agent", DESK_LOGIN)[0].run("Flights?"))
    assert format_routes(by_place(run)) == "client>agent agent>airline airline>agent agent>client"


def test_client_calls_airline_only_if_function_ran():
    for login, middle in [(MEMBER_LOGIN, "client>airline airline>client "), ({}, "")]:
        agent, client = create_agent("client", login)
        paused = asyncio.run(agent.run("Flights?"))
        response = client.dispatch(CALL)
        run = asyncio.run(agent.resume(paused, {paused.waiting[0].id: response}))
        expected = f"client>agent agent>client {middle}client>agent agent>client"
        assert format_routes(by_place(run, [response])) == expected


def test_card_text_is_escaped():
    page = BeautifulSoup(city_cards([{"city": "<img>", "for": "<i>x"}]).html, "html.parser")
    assert not page.find(["img", "i"])
    assert "For: <i>x" in page.text
