import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_next_button_advances_short_and_long_runs(lab):
    with lab.open("notebooks/06_agent_loop.ipynb") as notebook:
        notebook.run_all()
        widget = notebook.find_output("trace_stepper(")
        widget.get_by_role("button", name="Next").click()
        expect(widget).to_contain_text("tool → dispatcher")
        widget.get_by_role("combobox").select_option(label="Stuck for 200 steps")
        widget.get_by_role("button", name="Next").click()
        expect(widget).to_contain_text("Event 2 of 801")
