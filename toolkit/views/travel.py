"""Lesson 10's views: a trace grouped by host, and the cards that a client displays."""

from collections.abc import Iterable, Mapping

from toolkit import Response, Run, Trace
from toolkit.views.cards import card
from toolkit.views.markup import render_frame, tag
from toolkit.views.picture import Picture

_HOSTS = {"person": "client", "model": "agent", "dispatcher": "agent", "tool": "airline"}


def by_place(run: Run, on_client: Iterable[Response] = ()) -> Trace:
    """Return the trace of `run` with a lane per host, omitting events internal to the agent.

    `on_client` holds the responses of client-side tools, which the agent's trace cannot contain.
    """
    trace, responses = Trace(), iter(on_client)
    for sender, receiver, text in run.trace:
        if sender == "client" and (response := next(responses, None)):
            client_trace = Trace()
            client_trace.add_response(response)
            for event in client_trace:
                if event.receiver == "tool":
                    trace.add("client", "airline", event.text)
                elif event.sender == "tool":
                    trace.add("airline", "client", event.text)
        if receiver == "client":  # The lanes are too narrow for JSON.
            text = f"forwards {text.split()[0]}"
        elif sender == "client":
            text = "sends the tool result"
        route = _HOSTS.get(sender, sender), _HOSTS.get(receiver, receiver)
        if route[0] != route[1]:
            trace.add(*route, text)
    return trace


def city_cards(cities: Iterable[Mapping[str, str]]) -> Picture:
    """Render a card for each of `cities`, titled by its `city`, with a line for each other key."""
    cards = [
        card(city["city"], notes=[f"{k.capitalize()}: {v}" for k, v in city.items() if k != "city"])
        for city in cities
    ]
    if not cards:
        return card("Kim's screen is empty", severity="error")
    columns = (tag("div", city_card, style="flex:1 1 220px") for city_card in cards)
    html = render_frame(*columns, style="display:flex;flex-wrap:wrap;gap:12px;max-width:860px")
    return Picture("\n".join(city_card.text for city_card in cards), html)
