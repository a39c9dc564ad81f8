import pytest
from bs4 import BeautifulSoup

from toolkit import Dispatcher, ToolCall, tool
from toolkit.views.approval_inbox import render_request, render_side_effects
from toolkit.views.confirmation import confirmation, escape_value
from toolkit.worlds.cafe import KIM, MANAGER, Cafe
from toolkit.worlds.inbox import APPROVAL_TTL_SECONDS, REQUESTS, Inbox

GRINDER, FILTERS, RECEIPT, *_, GRINDER_AGAIN = REQUESTS


def render_email_prompt(subject):
    dispatcher = Dispatcher(Cafe().tools("send_email"))
    call = ToolCall("send_email", {"to": "a@mail.example", "subject": subject, "body": ""})
    return confirmation(dispatcher, dispatcher.dispatch(call, MANAGER).ticket)


@pytest.mark.parametrize(
    "hidden",
    "\n\r\t\x00\x1b\x7f\x85\xa0\xad\u034f\u05d0\u0661\u200b\u200f\u2028\u202e\u2066\u2800\u3164"
    "\ufe0f\ufeff\U00013441\U000e0041",
    ids=ascii,
)
def test_invisible_and_bidi_characters_are_escaped(hidden):
    picture = render_email_prompt(f"a{hidden}b")
    assert len(picture.text.splitlines()) == 4
    assert '"a\\' in picture.text
    assert hidden not in picture.text.splitlines()[2] + str(picture.html)


def test_markup_is_escaped_and_not_truncated():
    subject = "<img src=x>`a`</pre>" + "x" * 5000 + "end"
    page = BeautifulSoup(render_email_prompt(subject).html, "html.parser")
    assert not page.select("img, code")
    assert subject in page.get_text()


def test_value_cannot_forge_escape_or_hide_behind_spaces():
    assert escape_value("\u200b") != escape_value(escape_value("\u200b")[1:-1])
    assert escape_value(["a" + " " * 90 + "b"]) == '["a\\[90 SPACES]b"]'


def test_non_ascii_letters_are_shown_and_flagged():
    assert '"café 카페"' in render_email_prompt("café 카페").text
    assert "CYRILLIC SMALL LETTER A" in render_request(Inbox(), RECEIPT).text


def test_confirmation_shows_stored_call_with_defaults():
    @tool(effect="irreversible")
    def send_payment(cents: int, account: str = "main") -> int:
        """Pay."""
        return cents

    dispatcher, arguments = Dispatcher([send_payment]), {"cents": 405}
    pending = dispatcher.dispatch(ToolCall("send_payment", arguments), KIM)
    arguments["cents"] = pending.call.arguments["cents"] = 9
    text = confirmation(dispatcher, pending.ticket).text
    assert "$4.05" in text
    assert '"main"' in text
    assert dispatcher.approve(pending.ticket).value == 405
    assert "No call is pending" in confirmation(dispatcher, pending.ticket).text


def test_summary_is_hidden_until_decision():
    inbox = Inbox()
    assert "$41.50" in render_request(inbox, FILTERS).text
    assert REQUESTS[FILTERS].summary not in render_request(inbox, FILTERS).text
    inbox.submit_decision(FILTERS, approved=False)
    assert REQUESTS[FILTERS].summary in render_request(inbox, FILTERS).text
    assert inbox.cafe.shop.refunds() == []


def test_ticket_is_single_use_but_duplicate_tickets_pay_twice():
    inbox = Inbox()
    statuses = [
        inbox.submit_decision(t, approved=True).status for t in (GRINDER, GRINDER, GRINDER_AGAIN)
    ]
    assert statuses == ["ok", "error", "ok"]
    assert render_side_effects(inbox).text.count("4500") == 2


def test_expired_approval_has_no_side_effect():
    inbox = Inbox()
    inbox.clock.sleep(APPROVAL_TTL_SECONDS)
    for title in REQUESTS:
        inbox.submit_decision(title, approved=True)
        assert "expired" in render_request(inbox, title).text
    assert inbox.cafe.shop.refunds() == inbox.cafe.support.outbox() == []


@pytest.mark.parametrize("approved", [True, False])
def test_verdict_evaluates_first_decision(approved):
    inbox, correct_numbers = Inbox(), ""
    for title in REQUESTS:
        inbox.submit_decision(title, approved=approved)
        inbox.submit_decision(title, approved=not approved)
        correct_numbers += title[0] * ("✓" in render_request(inbox, title).text)
    # Declining both 1 and 6 leaves Lee unpaid, so neither decision is correct.
    assert correct_numbers == ("14" if approved else "235")


@pytest.mark.parametrize("titles", [(GRINDER, GRINDER_AGAIN), (GRINDER_AGAIN, GRINDER)])
@pytest.mark.parametrize(
    ("approvals", "expected_icons", "refund_count"),
    [
        ((True, True), "✓✗", 2),
        ((True, False), "✓✓", 1),
        ((False, True), "✓✓", 1),
        ((False, False), "✗✗", 0),
    ],
)
def test_duplicate_requests_are_correct_only_if_paid_once(
    titles, approvals, expected_icons, refund_count
):
    inbox = Inbox()
    for title, approved in zip(titles, approvals, strict=True):
        inbox.submit_decision(title, approved=approved)
    assert len(inbox.cafe.shop.refunds()) == refund_count
    for title, icon in zip(titles, expected_icons, strict=True):
        assert f"{icon} You said" in render_request(inbox, title).text


def test_declined_request_is_undetermined_until_its_duplicate_expires():
    inbox = Inbox()
    inbox.submit_decision(GRINDER, approved=False)
    assert "… You said no" in render_request(inbox, GRINDER).text
    inbox.clock.sleep(APPROVAL_TTL_SECONDS)
    assert "✗ You said no" in render_request(inbox, GRINDER).text
