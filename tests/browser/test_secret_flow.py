import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_guardrail_and_update_change_exposure_count(lab):
    with lab.open("notebooks/04_scoped_context.ipynb") as notebook:
        notebook.run_all()
        widget = notebook.find_output("secret_flow()")
        expect(widget).to_contain_text("Exposures: 11")
        widget.get_by_role("checkbox").first.press("Space")
        expect(widget).to_contain_text("Exposures: 0")
        widget.get_by_role("combobox").select_option(index=2)
        expect(widget).to_contain_text("Exposures: 2")
