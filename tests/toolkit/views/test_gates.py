import pytest
from pydantic import BaseModel

from toolkit import Context, Dispatcher, ToolCall, tool
from toolkit.views.gates import dispatch_call, gates, render_report
from toolkit.worlds.cafe import GUEST, KIM, LEE, Cafe

A1 = ToolCall("order_status", '{"order_id": "A1"}')


@pytest.fixture
def dispatcher():
    return Dispatcher(Cafe().tools("order_status", "get_stock"))


@pytest.mark.parametrize(
    ("call", "caller", "outcomes", "ran"),
    [
        (A1, KIM, "passed, passed, passed, ran", True),
        (A1, LEE, "passed, passed, passed, raised", True),
        (A1, GUEST, "passed, passed, stopped, not reached", False),
        (A1, None, "passed, passed, stopped, not reached", False),
        (ToolCall("get_stock", "{"), KIM, "passed, stopped, not reached, not reached", False),
        (ToolCall("refund"), KIM, "stopped, not reached, not reached, not reached", False),
    ],
)
def test_report_has_outcome_of_each_gate(dispatcher, call, caller, outcomes, ran):
    report = dispatch_call(dispatcher, call, caller)
    assert list(report.outcomes) == ["allow-list", "arguments", "permission", "run"]
    assert ", ".join(report.outcomes.values()) == outcomes
    assert report.ran is ran
    assert render_report(report).text.endswith(dispatcher.dispatch(call, caller).text)


def test_approval_gate_is_shown_without_ticket():
    call = ToolCall("refund_order", {"order_id": "A1", "cents": 100})
    report = dispatch_call(Dispatcher(Cafe().tools("refund_order")), call, KIM)
    assert report.outcomes["approval"] == "waiting"
    assert not report.ran
    assert report.response.ticket not in render_report(report).html


def test_context_and_result_gates_are_shown_when_relevant():
    class Service(BaseModel):
        url: str

    @tool(effect="read")
    def count(service: Context[Service]) -> int:
        """Count."""
        return "seven"

    missing = dispatch_call(Dispatcher([count]), ToolCall("count"), None)
    assert list(missing.outcomes) == ["allow-list", "arguments", "context", "run"]
    assert missing.outcomes["context"] == "stopped"
    with_context = dispatch_call(
        Dispatcher([count], {"count": {"url": "a.example"}}), ToolCall("count"), None
    )
    assert (with_context.outcomes["run"], with_context.outcomes["result"]) == ("ran", "stopped")


def test_controls_update_output_but_not_preview(dispatcher):
    examples = {"An order": A1, "No such product": ToolCall("get_stock", {"sku": "Z"})}
    panel = gates(dispatcher, {"Kim": KIM, "A guest": GUEST}, examples)
    example, caller, name, arguments, button, result = panel.children[1:7]
    assert "shipped" in result.value
    caller.value = "A guest"
    assert "forbidden" in result.value
    example.value = "No such product"
    assert arguments.value == '{"sku": "Z"}' and "not_found" in result.value
    name.value = "<img>"
    button.click()
    assert "unknown_tool" in result.value and "<img>" not in result.value
    assert panel.picture == render_report(dispatch_call(dispatcher, A1, KIM))


def test_widget_accepts_lists_and_rejects_empty_ones(dispatcher):
    assert "forbidden" in gates(dispatcher, [None, KIM], [A1]).picture.text
    with pytest.raises(ValueError, match="at least one entry"):
        gates(dispatcher, [], [A1])
