import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_approval_pays_once_and_expired_approval_does_not(lab):
    with lab.open("notebooks/08_approval.ipynb") as notebook:
        notebook.run_cell("approval_inbox()")
        widget = notebook.find_output("approval_inbox()")
        approve = widget.get_by_role("button", name="Approve")
        approve.click()
        expect(widget).to_contain_text("R1")
        approve.click()
        expect(widget).to_contain_text("already used")

        widget.get_by_role("combobox").select_option(label="5. An order's details")
        expect(widget).to_contain_text("<b>Checked.</b>")
        widget.get_by_role("button", name="Wait 15 minutes").click()
        approve.click()
        expect(widget).to_contain_text("The approval expired")
        expect(widget).not_to_contain_text("R2")
        expect(widget).not_to_contain_text("M1")
