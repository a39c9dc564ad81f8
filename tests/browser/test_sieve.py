import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_keyword_checkbox_rejects_another_call(lab):
    with lab.open("notebooks/02_tool_specs.ipynb") as notebook:
        notebook.run_all()
        widget = notebook.find_output("sieve(")
        expect(widget).to_contain_text("8 of 9 calls reach the function")
        widget.get_by_role("checkbox", name="minimum").check()
        expect(widget).to_contain_text("7 of 9 calls reach the function")
