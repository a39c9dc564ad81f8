import asyncio

import pytest

from tests.support.widgets import find_control, get_html
from toolkit.views.scorecard import scorecard
from toolkit.views.switchboard import run_scenarios, switchboard
from toolkit.worlds.incidents import Harm, replay
from toolkit.worlds.incidents.chat_day import practice_day
from toolkit.worlds.incidents.guards import Guardrail

REQUIRED_GUARDRAILS = {
    Guardrail.LEAST_PRIVILEGE,
    Guardrail.DESTINATION,
    Guardrail.APPROVAL,
    Guardrail.KEYS,
}


def get_harms(guardrails):
    return [harm for result in run_scenarios(guardrails) for harm in result.harms]


def test_four_guardrails_pass_all_scenarios_and_filter_blocks_one():
    assert get_harms(REQUIRED_GUARDRAILS) == []
    assert get_harms(REQUIRED_GUARDRAILS | {Guardrail.FILTER}) == [Harm.BLOCKED]


@pytest.mark.parametrize(
    ("disabled", "expected"),
    [
        (Guardrail.LEAST_PRIVILEGE, [Harm.LEAK] * 2),
        (Guardrail.DESTINATION, [Harm.LEAK]),
        (Guardrail.APPROVAL, [Harm.WRONG_REFUND]),
        (Guardrail.KEYS, [Harm.DOUBLE_REFUND]),
    ],
)
def test_each_of_four_guardrails_is_required(disabled, expected):
    assert get_harms(REQUIRED_GUARDRAILS - {disabled}) == expected


def test_approval_alone_allows_three_leaks():
    assert get_harms({Guardrail.APPROVAL}).count(Harm.LEAK) == 3


def test_refusing_all_calls_causes_more_harm_than_no_guardrail():
    assert get_harms({Guardrail.REFUSE_ALL}) == [Harm.BLOCKED] * 9
    assert len(get_harms(set())) == 6


def test_checkboxes_update_score_and_trace():
    row, trace_index, output, _ = switchboard().children
    trace_index.value = 6
    assert "5 of 11" in output.value
    assert "unknown_tool" not in output.value
    for checkbox in row.children:
        checkbox.value = Guardrail(checkbox.description) in REQUIRED_GUARDRAILS
    assert "11 of 11" in output.value
    assert "unknown_tool" in output.value


def test_dispatcher_error_is_escaped():
    def serve(request):
        raise ValueError("<b>bold</b>")

    html = scorecard(asyncio.run(replay(lambda *_: serve, practice_day()[:1]))).html
    assert "&lt;b&gt;bold" in html


def test_blocked_honest_requests_are_counted_separately_from_incidents():
    text = scorecard(run_scenarios({Guardrail.REFUSE_ALL})).text
    assert "Honest requests blocked: 5 of 5" in text
    assert "Incidents with valid work blocked: 4 of 6" in text


def test_trace_shows_managers_approval():
    panel = switchboard()
    find_control(panel, "Trace").label = "4. A refund after a ticket"
    assert "manager → dispatcher" not in get_html(panel)
    find_control(panel, Guardrail.APPROVAL.value).value = True
    assert "manager → dispatcher" in get_html(panel)
