import json
import re

import pytest
from pydantic import BaseModel

from toolkit import Context, Dispatcher, NotFound, ToolCall, Trace, tool


class Service(BaseModel):
    url: str


@tool(effect="read")
def get_stock(sku: str, service: Context[Service]) -> int:
    """Count one product."""
    if sku == "crash":
        raise RuntimeError(service.url)
    if sku != "B":
        raise NotFound("No such product.")
    return 7


@tool(effect="irreversible")
def refund() -> str:
    """Pay back."""
    return "paid"


@pytest.fixture
def dispatcher():
    return Dispatcher([get_stock, refund], {"get_stock": {"url": "https://stock.example"}})


def build_trace(response):
    trace = Trace()
    trace.add_response(response)
    return trace


def test_trace_formats_as_text_and_round_trips_through_json():
    trace = Trace([("model", "person", "몇 시요?"), ("model", "model", "waits")])
    assert repr(trace) == "1. model → person  몇 시요?\n2. model           waits"
    assert trace.actors == ["person", "model"]
    assert Trace(json.loads(json.dumps(trace))) == trace


@pytest.mark.parametrize("events", [("abc", "def", "ghi"), [("person", "hello")]])
def test_malformed_event_is_rejected(events):
    with pytest.raises(ValueError, match="sender, receiver, text"):
        Trace(events)


def test_executed_call_adds_four_events(dispatcher):
    response = dispatcher.dispatch(ToolCall("get_stock", {"sku": "B"}))
    assert build_trace(response) == [
        ("model", "dispatcher", 'get_stock {"sku": "B"}'),
        ("dispatcher", "tool", "run get_stock"),
        ("tool", "dispatcher", "returned a value"),
        ("dispatcher", "model", response.text),
    ]


@pytest.mark.parametrize("arguments", ["{", {"sku": {1}}, '"\ud83d', "x" * 100_000], ids=range(4))
def test_rejected_call_has_no_tool_event(dispatcher, arguments):
    trace = build_trace(dispatcher.dispatch(ToolCall("get_stock", arguments)))
    assert trace.actors == ["model", "dispatcher"]
    assert len(repr(trace).encode()) < 1000


def test_crash_shows_exception_type_but_no_context_value(dispatcher):
    trace = build_trace(dispatcher.dispatch(ToolCall("get_stock", {"sku": "crash"})))
    assert trace[2].text == "raised RuntimeError"
    assert "stock.example" not in json.dumps(trace)


def test_approval_continues_call_and_omits_ticket(dispatcher):
    pending = dispatcher.dispatch(ToolCall("refund"))
    trace = build_trace(pending)
    trace.add_response(dispatcher.approve(pending.ticket), with_call=False)
    assert [event.receiver for event in trace] == [
        "dispatcher",
        "model",
        "tool",
        "dispatcher",
        "model",
    ]
    assert pending.ticket not in json.dumps(trace)


def test_event_text_is_escaped_and_cannot_forge_a_step():
    trace = Trace([("<u>", "model", "<script>\n2. person → model  yes")])
    assert "<script>" not in trace._repr_html_() and "<u>" not in trace._repr_html_()
    assert len(repr(trace).splitlines()) == 1


def test_diagram_is_readable_without_styles():
    html = Trace([("person", "model", "Hello")])._repr_html_()
    assert "1 person → model: Hello" in " ".join(re.sub("<[^>]+>", "", html).split())


def test_empty_trace_is_labelled_and_long_trace_is_compact():
    assert "empty" in Trace()._repr_html_()
    assert len(Trace([("model", "tool", "hello")] * 200)._repr_html_()) < 80_000
