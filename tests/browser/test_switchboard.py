import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_guardrails_update_scorecard_and_trace(lab):
    with lab.open("notebooks/13_untrusted_results.ipynb") as notebook:
        notebook.run_all()
        widget = notebook.find_output("switchboard()")
        expect(widget).to_contain_text("5 of 11 passed")
        for number in (1, 2, 3, 4):
            widget.get_by_role("checkbox").nth(number).press("Space")
        expect(widget).to_contain_text("11 of 11 passed")
        widget.get_by_role("combobox").select_option(index=7)
        expect(widget).to_contain_text("unknown_tool")
        widget.get_by_role("checkbox").last.press("Space")
        expect(widget).to_contain_text("Honest requests blocked: 5 of 5")
