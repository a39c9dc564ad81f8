import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_two_replies_complete_task(lab):
    with lab.open("notebooks/15_a2a.ipynb") as notebook:
        notebook.run_all()
        widget = notebook.find_output("task_desk()")
        answer = widget.get_by_role("button", name="Send with taskId")
        answer.press("Enter")
        expect(widget).to_contain_text("For how many guests?")
        widget.get_by_role("textbox").fill("7")
        answer.press("Enter")
        expect(widget).to_contain_text("a lemon cake for 7 guests")
