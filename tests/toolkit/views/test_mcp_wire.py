from itertools import product

import pytest

from toolkit.views.mcp_wire import (
    CALLS,
    REVISIONS,
    USER_RESPONSES,
    render_call,
    show_messages,
    wire_viewer,
)


@pytest.mark.parametrize("revision", REVISIONS)
def test_only_approved_refund_of_own_order_is_paid(revision):
    paid = [
        (call, user_response)
        for call, user_response in product(CALLS, USER_RESPONSES)
        if ", 0 cents" not in render_call(call, revision, user_response).text
    ]
    assert paid == [("Refund Kim's order", "approves")]


def test_revisions_use_different_elicitation_flows():
    stateless, handshake = (
        render_call("Refund Kim's order", r, "approves").text for r in REVISIONS
    )
    assert stateless.startswith("4 messages")
    assert stateless.count('"requestState": "(random)"') == 2
    assert handshake.startswith("7 messages")
    assert "5. server → client: request" in handshake


def test_dropdown_updates_output():
    widget = wire_viewer()
    call, _, _, result, _ = widget.children
    assert "Ceramic mug" in result.value
    call.value = "Call a tool that does not exist"
    assert "protocol error" in result.value


def test_message_is_escaped():
    assert "<img" not in show_messages([("server", {"result": {"text": "<img src=x>"}})]).html
