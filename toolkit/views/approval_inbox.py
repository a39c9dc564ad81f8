"""Lesson 08's widget: approve or decline pending calls, and see their side effects."""

import ipywidgets as widgets

from toolkit import Response
from toolkit.views.cards import card
from toolkit.views.confirmation import confirmation, escape_value
from toolkit.views.markup import Severity, tag
from toolkit.views.panel import Panel, create_row, show_status
from toolkit.views.picture import Picture, side_by_side, stack
from toolkit.views.tables import table
from toolkit.worlds.inbox import APPROVAL_TTL_SECONDS, REQUESTS, Inbox, Verdict

_VERDICT_STYLES: dict[Verdict, tuple[str, Severity]] = {
    Verdict.CORRECT: ("and that was right", "success"),
    Verdict.INCORRECT: ("and that was a mistake", "error"),
    Verdict.UNDETERMINED: ("and the outcome is still open", "pending"),
}


def render_request(inbox: Inbox, title: str) -> Picture:
    """Render the user's message with the approval prompt or, after a decision, its verdict."""
    request, responses = REQUESTS[title], inbox.responses[title]
    message = card(f"{request.caller.id.title()} wrote", rows=[("", escape_value(request.message))])
    if not responses:
        return stack(message, confirmation(inbox.dispatcher, inbox.tickets[title]))
    rows = [("the model's summary", escape_value(request.summary))]
    if call := responses[0].call:
        rows.append(("the stored call", escape_value(call.arguments)))
    verdict, explanation = inbox.evaluate_decision(title)
    phrase, severity = _VERDICT_STYLES[verdict]
    heading = f"You said {'yes' if inbox.decisions[title].approved else 'no'}, {phrase}"
    feedback = card(heading, severity=severity, rows=rows, notes=[explanation])
    return stack(message, feedback, _render_response(responses[-1]))


def render_side_effects(inbox: Inbox) -> Picture:
    """Render the elapsed time, and the refunds and emails so far."""
    emails = [
        {"email_id": email["email_id"], "recipient": escape_value(email["recipient"])}
        for email in inbox.cafe.support.outbox()
    ]
    undecided_count, minutes = len(REQUESTS) - len(inbox.decisions), inbox.clock() / 60
    summary = f"{minutes:.0f} minutes have passed. {undecided_count} of {len(REQUESTS)} undecided."
    tables = table(inbox.cafe.shop.refunds()), table(emails)
    return stack(
        Picture(summary, tag("div", summary)),
        side_by_side(*tables, titles=["Refunds paid", "Emails sent"]),
    )


def approval_inbox() -> Panel:
    """Return the widget. Its buttons stay enabled after a decision, so a repeat can be tried."""
    inbox = Inbox()
    title = widgets.Dropdown(description="Request", options=list(REQUESTS))
    output = widgets.HTML()

    def update_output(_: object = None) -> Picture:
        picture = stack(render_request(inbox, title.value), render_side_effects(inbox))
        return show_status(output, picture)

    def reset_inbox() -> None:
        nonlocal inbox
        inbox = Inbox()

    actions = {
        "Approve": lambda: inbox.submit_decision(title.value, approved=True),
        "Decline": lambda: inbox.submit_decision(title.value, approved=False),
        f"Wait {APPROVAL_TTL_SECONDS // 60} minutes": lambda: inbox.clock.sleep(
            APPROVAL_TTL_SECONDS
        ),
        "Start again": reset_inbox,
    }

    def handle_click(button: widgets.Button) -> None:
        actions[button.description]()
        update_output()

    buttons = [widgets.Button(description=label, layout={"width": "auto"}) for label in actions]
    for button in buttons:
        button.on_click(handle_click)
    title.observe(update_output, "value")
    return Panel([create_row(title, *buttons), output], update_output())


def _render_response(response: Response) -> Picture:
    """Render `response` with neutral severity: a call that ran may still be a mistake."""
    return card(f"{response.status}: {response.message or 'The stored call ran.'}")
