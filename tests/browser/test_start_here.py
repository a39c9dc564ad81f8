import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_first_lesson_shows_each_verdict_and_progress(lab):
    with lab.open("notebooks/00_start_here.ipynb") as notebook:
        source = 'check("practice_answer")'
        notebook.run_cell("import check")
        notebook.run_cell(source)
        expect(notebook.find_output(source)).to_contain_text("not attempted")
        for answer, verdict in (("refunds", "not yet"), ("text", "passed")):
            notebook.run_cell(source, f'practice_answer = "{answer}"\n{source}')
            expect(notebook.find_output(source)).to_contain_text(verdict)

        notebook.run_cell("cups = 2", "!toolcourse progress")
        expect(notebook.find_output("!toolcourse")).to_contain_text("00_start_here")
