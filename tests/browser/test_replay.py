import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_selected_request_shows_its_run(lab):
    with lab.open("notebooks/12_real_models.ipynb") as notebook:
        notebook.run_all()
        widget = notebook.find_output("replay(runs)")
        expect(widget.get_by_role("status")).to_contain_text("get_stock")
        widget.get_by_role("combobox").select_option(label="Where is my order A1?")
        expect(widget.get_by_role("status")).to_contain_text("order_status")
