from pathlib import Path

import ipywidgets as widgets
import pytest

import toolkit.views
from tests.support.widgets import click_button, find_control, get_html, iterate_widgets
from toolkit import Dispatcher, ToolCall, tool
from toolkit.views.a2a_wire import task_desk
from toolkit.views.be_the_model import be_the_model
from toolkit.views.catch_dispatchers import catch_dispatchers
from toolkit.views.concierge import concierge
from toolkit.views.design_sheet import design_sheet
from toolkit.views.drafts import DRAFT_DIRECTORY
from toolkit.views.gates import gates

FACTORIES = {
    "a2a_wire": task_desk,
    "be_the_model": be_the_model,
    "catch_dispatchers": catch_dispatchers,
    "concierge": concierge,
    "design_sheet": design_sheet,
    "gates": lambda: gates(Dispatcher([]), [None], [ToolCall("get_stock")]),
}


def find_text_fields(panel):
    return [w for w in iterate_widgets(panel) if isinstance(w, widgets.Text | widgets.Textarea)]


def test_every_view_with_text_field_has_factory():
    paths = Path(toolkit.views.__file__).parent.glob("*.py")
    names = {path.stem for path in paths if "widgets.Text" in path.read_text(encoding="utf-8")}
    assert names == FACTORIES.keys()


@pytest.mark.parametrize("create_panel", FACTORIES.values(), ids=FACTORIES)
def test_every_text_field_is_restored_without_changing_preview(create_panel, tmp_path):
    panel = create_panel()
    assert list(tmp_path.iterdir()) == []
    fields = find_text_fields(panel)
    expected = [f' <b>카페</b> "{index}" ' for index in range(len(fields))]
    for field, text in zip(fields, expected, strict=True):
        field.value = text
    restored = create_panel()
    assert [field.value for field in find_text_fields(restored)] == expected
    assert restored.picture == panel.picture


def test_added_cases_are_restored_after_changed_initial_cases():
    panel = catch_dispatchers([("old_tool", "{}", True, "unknown_tool")])
    find_control(panel, "Arguments").value = '{"sku": "C", "quantity": 2}'
    click_button(panel, "Add the case")
    html = get_html(catch_dispatchers([("new_tool", "{}", True, "unknown_tool")]))
    assert "Treats a stock of 0 as missing" in html
    assert "new_tool" in html and "old_tool" not in html
    click_button(panel, "Remove the last")
    assert "0 of 10" in get_html(catch_dispatchers())


def test_scene_and_sent_calls_are_restored_until_reset():
    panel = be_the_model()
    find_control(panel, "Scenario").value = "2. A question"
    find_control(panel, "Tool").value = "list_events"
    find_control(panel, "date").value = "2026-08-03"
    click_button(panel, "Send the call")
    assert "call_1" in get_html(panel)
    assert get_html(be_the_model()) == get_html(panel)
    click_button(panel, "Start again")
    assert "call_1" not in get_html(be_the_model())


def test_sent_a2a_messages_are_restored():
    click_button(task_desk(), "Send with taskId")
    assert "For how many guests?" in get_html(task_desk())


def test_restored_call_is_not_dispatched():
    received = []

    @tool(effect="write")
    def add_note(text: str) -> None:
        """Add a note."""
        received.append(text)

    arguments = Dispatcher([add_note]), [None], [ToolCall("add_note", {"text": "example"})]
    find_control(gates(*arguments), "Arguments").value = '{"text": "unsent"}'
    assert "Restored your call" in get_html(gates(*arguments))
    assert received == ["example", "example"]


@pytest.mark.parametrize("content", ['{"name": ', "7", "[1]"])
def test_corrupt_draft_is_reported(content):
    Path(DRAFT_DIRECTORY).mkdir()
    Path(DRAFT_DIRECTORY, "catch_dispatchers.json").write_text(content)
    assert "could not be restored" in get_html(catch_dispatchers())


def test_invalid_draft_values_are_skipped():
    Path(DRAFT_DIRECTORY).mkdir()
    content = '{"name": "kept", "arguments": 7, "expected": "removed", "cases": [[1]]}'
    Path(DRAFT_DIRECTORY, "catch_dispatchers.json").write_text(content)
    panel = catch_dispatchers()
    assert find_control(panel, "Tool name").value == "kept"
    assert find_control(panel, "Expected").value == "ok"


def test_write_error_is_reported_until_next_successful_write():
    panel = catch_dispatchers()
    Path(DRAFT_DIRECTORY).touch()
    find_control(panel, "Tool name").value = "a"
    assert "Not saved" in get_html(panel)
    Path(DRAFT_DIRECTORY).unlink()
    find_control(panel, "Tool name").value = "ab"
    assert "Not saved" not in get_html(panel)
