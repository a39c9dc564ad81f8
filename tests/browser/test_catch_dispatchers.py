import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_new_case_kills_another_mutant(lab):
    with lab.open("notebooks/05_failure_lab.ipynb") as notebook:
        notebook.run_all()
        widget = notebook.find_output("catch_dispatchers(")
        expect(widget).to_contain_text("1 of 10 mutants killed")
        widget.get_by_label("Arguments").fill('{"sku": "C", "quantity": 2}')
        widget.get_by_role("button", name="Add the case").press("Enter")
        expect(widget).to_contain_text("2 of 10 mutants killed")
        expect(widget).to_contain_text("Treats a stock of 0 as missing")
