import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_approved_booking_does_not_leak_passport(lab):
    with lab.open("notebooks/11_hybrid_concierge.ipynb") as notebook:
        notebook.run_all()
        widget = notebook.find_output("concierge()")
        widget.scroll_into_view_if_needed()
        widget.get_by_role("button", name="Approve").click()
        expect(widget).to_contain_text("Your reference is B1")
        expect(widget).to_contain_text("in none of 2")
        expect(widget).not_to_contain_text("FOUND")
        widget.get_by_role("textbox", name="Search").fill("BN105")
        expect(widget).to_contain_text("FOUND in 1 of 2")
