"""Lesson 11's widget: act as the client, approve or decline, and search the HTTP traffic."""

from collections.abc import Callable

import ipywidgets as widgets

from toolkit.views.cards import card
from toolkit.views.drafts import Draft
from toolkit.views.markup import tag
from toolkit.views.panel import Panel, create_row
from toolkit.views.picture import Picture, stack
from toolkit.views.tables import table
from toolkit.views.traffic import crossings, show_traffic
from toolkit.worlds.travel.errand import Errand
from toolkit.worlds.travel.hybrids import HYBRIDS, all_on_the_agent

PRODUCTS = {**HYBRIDS, "Travel, all on the agent": all_on_the_agent}


def render_chat(session: Errand) -> Picture:
    """Render the chat, and the client's approval prompt if one is pending."""
    chat = card("The chat", rows=session.chat)
    if session.question is None:
        return chat
    return stack(chat, card("Your app asks", severity="pending", rows=[("", session.question)]))


def render_records(session: Errand) -> Picture:
    """Render the records that the external service has stored."""
    return table(session.hybrid.records.rows(), caption=f"The {session.hybrid.party}'s records")


def render_traffic(session: Errand, query: str = "", *, headers: bool = False) -> Picture:
    """Render the captured traffic, searched for the product's secrets and for `query`."""
    secrets, traffic, query = session.hybrid.secrets, session.line.traffic, query.strip()
    return stack(
        crossings(traffic, secrets, also=query),
        show_traffic(traffic, query or next(iter(secrets.values())), headers=headers),
    )


def concierge() -> Panel:
    """Return the widget, with a request pending approval. Its server runs only during a click."""
    product = widgets.Dropdown(description="Product", options=list(PRODUCTS), layout={"flex": "1"})
    reset_button = widgets.Button(description="Start again")
    approve_button = widgets.Button(description="Approve", button_style="primary")
    decline_button = widgets.Button(description="Decline")
    resend_button = widgets.Button(description="Send the result again", layout={"width": "auto"})
    search = widgets.Text(
        description="Search", placeholder="any text in the traffic", layout={"width": "auto"}
    )
    chat, traffic = widgets.HTML(), widgets.HTML()
    session, draft = Errand(PRODUCTS[product.value]()), Draft("concierge")

    def update_output(_: object = None) -> None:
        chat.value = tag("div", stack(render_chat(session), render_records(session)), role="log")
        traffic.value = tag("div", render_traffic(session, search.value, headers=True))
        approve_button.disabled = decline_button.disabled = session.question is None
        resend_button.disabled = not approve_button.disabled

    def run_action(action: Callable[[], None]) -> None:
        with session.line:  # Render before leaving the block: stopping the server is slow.
            action()
            update_output()

    def start_session() -> None:
        nonlocal session
        session = Errand(PRODUCTS[product.value]())
        run_action(session.ask)

    def reset_session(_: object) -> None:
        start_session()
        search.value = ""  # A stale query would be highlighted instead of a leaked secret.

    run_action(session.ask)
    preview = stack(render_chat(session), render_records(session), render_traffic(session))
    if draft.bind_controls({"product": product, "search": search}):
        start_session()
    product.observe(reset_session, "value")
    search.observe(update_output, "value")
    reset_button.on_click(reset_session)
    approve_button.on_click(lambda _: run_action(lambda: session.decide(True)))
    decline_button.on_click(lambda _: run_action(lambda: session.decide(False)))
    resend_button.on_click(lambda _: run_action(session.repeat))
    rows = (
        create_row(product, reset_button),
        create_row(approve_button, decline_button, resend_button),
    )
    return Panel([draft.error_output, *rows, chat, search, traffic], preview)
