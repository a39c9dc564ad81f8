import re

import pytest
from playwright.sync_api import expect

from toolkit.views.sheet_page import save_page
from toolkit.worlds.tool_sheet import EXAMPLE, HEADER_LIMITS, MAX_TOOL_COUNT, TOOL_LIMITS

pytestmark = pytest.mark.slow


def test_saved_design_is_restored(lab):
    with lab.open("notebooks/07_designing_tool_sets.ipynb") as notebook:
        notebook.run_cell("design_sheet(")
        widget = notebook.find_output("design_sheet(")
        widget.get_by_role("textbox", name="Service").fill("<b>Gym</b>")
        expect(widget).to_contain_text("Tool specification: <b>Gym</b>")
        widget.get_by_role("button", name="Save the page").dblclick()
        expect(widget).to_contain_text("Saved as tool-specification-1.html")
        notebook.run_cell("design_sheet(")
        expect(widget).to_contain_text("Opened tool-specification-1.html")
        expect(widget.get_by_role("textbox", name="Service")).to_have_value("<b>Gym</b>")
    assert len(list(lab.workspace.glob("notebooks/my-designs/*.html"))) == 1


@pytest.mark.parametrize("paper", ["A4", "Letter"])
@pytest.mark.parametrize(
    "text", ["WHOLESOME HOMEMADE BROWNIES ", "도서관에서 예약한 도서를 확인합니다 "]
)
def test_maximum_length_sheet_prints_on_one_page(lab, tmp_path, paper, text):
    def fill_fields(limits):
        return {key: (text * 20)[:n] for key, n in limits.items()}

    tools = [{**EXAMPLE["tools"][0], **fill_fields(TOOL_LIMITS)}] * MAX_TOOL_COUNT
    path = save_page({**fill_fields(HEADER_LIMITS), "tools": tools}, tmp_path)
    with lab.browser.new_page() as page:
        page.set_content(path.read_text(encoding="utf-8"))
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) == 1
