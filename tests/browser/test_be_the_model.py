import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_reply_without_call_fails_and_with_call_passes(lab):
    with lab.open("notebooks/01_spec_call_response.ipynb") as notebook:
        notebook.run_cell("be_the_model()")
        widget = notebook.find_output("be_the_model()")
        widget.get_by_role("button", name="Send the reply").click()
        expect(widget).to_contain_text("no call put it in the calendar")

        widget.get_by_role("button", name="Start again").click()
        expect(widget).not_to_contain_text("The real calendar")
        for name, text in {"date": "2026-08-02", "time": "16:00", "title": "Staff"}.items():
            widget.get_by_role("textbox", name=name).fill(text)
        widget.get_by_role("button", name="Send the call").click()
        expect(widget).to_contain_text('"event_id": "E2"')
        widget.get_by_role("button", name="Send the reply").click()
        expect(widget).to_contain_text("Correct")
