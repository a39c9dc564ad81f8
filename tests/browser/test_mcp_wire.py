import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_dropdown_sends_new_call(lab):
    with lab.open("notebooks/14_mcp.ipynb") as notebook:
        notebook.run_all()
        widget = notebook.find_output("wire_viewer(")
        expect(widget).to_contain_text("2 messages, 0 cents refunded")
        widget.get_by_role("combobox").first.select_option(label="Refund Kim's order")
        expect(widget).to_contain_text("4 messages, 500 cents refunded")
