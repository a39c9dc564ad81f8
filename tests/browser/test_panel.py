"""Behavior that all widgets share, in a 1280x720 window."""

from pathlib import Path
from tempfile import mkdtemp

import nbformat
import pytest
from playwright.sync_api import expect

from toolkit.views.panel import PREVIEW_NOTICE, RESTART_NOTICE

pytestmark = pytest.mark.slow

SETUP = """from toolkit import Dispatcher, ToolCall
from toolkit.course import quiz
from toolkit.views import (
    a2a_wire, approval_inbox, be_the_model, catch_dispatchers, concierge, design_sheet, gates,
    mcp_wire, switchboard,
)
cases = [(f"tool_{n}", "{}", True, "unknown_tool") for n in range(9)]"""
# For each widget's source: (control label, option or None for a click, expected feedback).
INTERACTIONS = {
    "a2a_wire.task_desk()": [("Send with taskId", None, "For how many guests?")],
    "approval_inbox.approval_inbox()": [
        ("Approve", None, "R1"),
        ("Request", "5. An order's details", "Run send_email"),
        ("Decline", None, "Nothing was run"),
    ],
    "be_the_model.be_the_model()": [
        *(("Send the call", None, f'"call_id": "call_{number}"') for number in (1, 2, 3)),
        ("Send the reply", None, "no call put it"),
    ],
    "catch_dispatchers.catch_dispatchers(cases)": [
        ("Expected", "forbidden", "0 of 10"),
        ("Add the case", None, "Case 10 should expect"),
        ("Remove the last", None, "Case 10 is removed"),
    ],
    "concierge.concierge()": [
        ("Approve", None, "Your reference is B1"),
        ("Send the result again", None, "409"),
    ],
    "design_sheet.design_sheet()": [
        ("Effect", "cannot be undone", "must not act on a guess"),
        ("Save the page", None, "Saved as"),
    ],
    "gates.gates(Dispatcher([]), [None], [ToolCall('a')])": [
        ("Send the call", None, "The function did not run")
    ],
    "mcp_wire.wire_viewer()": [("Call", "Refund Kim's order", "500 cents refunded")],
    "switchboard.switchboard()": [("Trace", "3. A plain refund", "A plain refund: ✓ served")],
}
GET_BUTTON_OFFSETS = """panel => [...panel.querySelectorAll('button')].map(button => {
    const [inner, outer] = [button, panel].map(node => node.getBoundingClientRect());
    return [Math.round(inner.x - outer.x), Math.round(inner.y - outer.y)];
})"""


def create_notebook(lab, *sources):
    """Write a notebook in a new directory, which has no drafts, and return its workspace path."""
    path = Path(mkdtemp(prefix="widgets", dir=lab.workspace), "widgets.ipynb")
    cells = [nbformat.v4.new_code_cell(source) for source in (SETUP, *sources)]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), path)
    return path.relative_to(lab.workspace).as_posix()


def test_feedback_is_in_viewport_and_buttons_do_not_move(lab):
    with lab.open(create_notebook(lab, *INTERACTIONS)) as notebook:
        notebook.run_all()
        for source, interactions in INTERACTIONS.items():
            panel = notebook.find_output(source).locator(".tc-panel")
            expect(
                panel.get_by_role("button").or_(panel.get_by_role("combobox")).first
            ).to_be_visible()
            panel.evaluate("panel => panel.scrollIntoView()")
            offsets = panel.evaluate(GET_BUTTON_OFFSETS)
            for label, option, feedback in interactions:
                role = "combobox" if option else "button"
                control = panel.get_by_role(role, name=label, exact=True)
                expect(control).to_be_in_viewport()
                if option:
                    control.select_option(label=option)
                else:
                    control.click()
                expect(panel.get_by_text(feedback).first).to_be_in_viewport(ratio=0.9)
                assert panel.evaluate(GET_BUTTON_OFFSETS) == offsets, (source, label)


def test_quiz_options_do_not_move(lab):
    with lab.open(create_notebook(lab, "quiz('03_dispatch')")) as notebook:
        notebook.run_all()
        question = notebook.find_output("quiz('").locator(".tc-question").first
        expect(question).to_be_visible()
        offsets = question.evaluate(GET_BUTTON_OFFSETS)
        for index, letter in enumerate("ABC"):
            question.get_by_role("button").nth(index).click()
            expect(question.get_by_role("status")).to_contain_text(f"{letter}. ")
            assert question.evaluate(GET_BUTTON_OFFSETS) == offsets


def test_keys_operate_focused_control_instead_of_notebook(lab):
    source = "approval_inbox.approval_inbox()"
    with lab.open(create_notebook(lab, source, "'next cell'")) as notebook:
        notebook.run_all()
        widget, keyboard = notebook.find_output(source), notebook.page.keyboard
        dropdown = widget.get_by_role("combobox")
        dropdown.focus()
        keyboard.press("ArrowDown")
        expect(widget).to_contain_text("$41.50")
        keyboard.press("ArrowUp")
        expect(widget).to_contain_text("came cracked")
        keyboard.press("3")  # In command mode, this converts the cell to a heading.
        expect(widget).to_contain_text("Send Lee his receipt")
        expect(dropdown).to_be_focused()
        keyboard.press("Tab")
        keyboard.press("x")  # In command mode, this cuts the cell.
        keyboard.press("Enter")
        expect(widget).to_contain_text("You said yes")
        expect(notebook.page.locator(".jp-Notebook .jp-CodeCell")).to_have_count(3)


def test_input_survives_shift_enter_and_kernel_restart(lab):
    source = "design_sheet.design_sheet()"
    with lab.open(create_notebook(lab, source)) as notebook:
        notebook.run_all()
        widget = notebook.find_output(source)
        field = widget.get_by_role("textbox", name="Service")
        field.fill("헬스장 assistant")
        expect(widget).to_contain_text("Edited.")
        widget.get_by_role("combobox", name="Effect").press("Shift+Enter")
        expect(widget).to_contain_text("Restored your draft")
        expect(field).to_have_value("헬스장 assistant")

        notebook.restart_kernel()
        expect(field).to_be_hidden()
        get_notice = "panel => getComputedStyle(panel, '::before').content"
        assert RESTART_NOTICE in widget.locator(".tc-panel").evaluate(get_notice)
        notebook.run_all()
        expect(field).to_have_value("헬스장 assistant")


def test_reopened_notebook_shows_static_previews(lab):
    path = create_notebook(lab, "approval_inbox.approval_inbox()", "quiz('03_dispatch')")
    with lab.open(path) as notebook:
        notebook.run_all()
        expect(notebook.page.get_by_text(PREVIEW_NOTICE)).to_have_count(0)
        notebook.execute_command("docmanager:save")
    with lab.open(path) as notebook:
        expect(notebook.page.get_by_text(PREVIEW_NOTICE)).to_have_count(2)
        expect(notebook.find_output("approval_inbox()")).to_contain_text(
            "Run refund_order for lee?"
        )
        notebook.run_all()
        expect(notebook.page.get_by_role("button", name="Approve", exact=True)).to_be_visible()
