"""A learner's workflow, in real JupyterLab."""

import subprocess
import sys

from playwright.sync_api import expect

from toolcourse import notebooks

EXERCISE = "dispatch_order_status"
# Tests disable the learning record. This enables it for one kernel, in the test's workspace.
ENABLE_RECORD = "%env TOOLCOURSE_RECORD=on"


def run_command(lab, *arguments):
    command = [sys.executable, "-m", "toolkit.cli", *arguments]
    return subprocess.check_output(command, cwd=lab.workspace, encoding="utf-8")


def save_notebook(notebook):
    with notebook.page.expect_response(
        lambda response: "/api/contents/" in response.url and response.request.method == "PUT"
    ):
        notebook.page.get_by_title("Save and create checkpoint").click()


def count_passed_exercises(lab, slug):
    rows = [line.split() for line in run_command(lab, "progress").splitlines()]
    return int(next(row[1] for row in rows if row[:1] == [slug]).split("/")[0])


def test_start_opens_the_first_lesson_without_the_news_pop_up(lab):
    first = notebooks.list_slugs(lab.workspace)[0]
    with lab.open() as notebook:
        expect(notebook.page.get_by_role("tab", name=f"{first}.ipynb")).to_be_visible()
        # The pop-up is delayed, so its absence from the page would prove nothing.
        plugin = "@jupyterlab/apputils-extension:announcements"
        assert not notebook.page.evaluate("id => jupyterapp.isPluginActivated(id)", plugin)


def test_lesson_widget_and_quiz_respond(lab):
    with lab.open("notebooks/03_dispatch.ipynb") as notebook:
        notebook.run_all()
        gates = notebook.find_output("gates(")
        result = gates.get_by_role("status")
        expect(result).to_contain_text("The function ran.")

        gates.get_by_label("Caller").select_option("Lee")
        expect(result).to_contain_text("not_found")

        gates.get_by_label("Tool name").fill("drop_tables")
        gates.get_by_role("button", name="Send the call").click()
        expect(result).to_contain_text("unknown_tool")
        expect(result).to_contain_text("The function did not run.")

        quiz = notebook.find_output("quiz(")
        expect(quiz).not_to_contain_text("less likely")
        quiz.get_by_role("button", name="The system prompt says to give no refunds.").click()
        expect(quiz).to_contain_text("Not this one. An instruction makes a call less likely.")
        quiz.get_by_role("button", name="no such name in its allow-list").press("Enter")
        expect(quiz).to_contain_text("Right. The allow-list is applied to every call")


def test_exercise_is_failed_then_passed_and_counted(lab):
    correct = notebooks.read_solution_source(lab.workspace, "03_dispatch", EXERCISE)
    answer, check = f"def {EXERCISE}", f'check("{EXERCISE}")'
    with lab.open("exercises/03_dispatch.ipynb") as notebook:
        notebook.run_all()
        expect(notebook.find_output(check)).to_contain_text(f"{EXERCISE}: not attempted")

        notebook.run_cell(answer, f"{ENABLE_RECORD}\n{correct}".replace('"forbidden"', '"ok"'))
        notebook.run_cell(check)
        expect(notebook.find_output(check)).to_contain_text(f"{EXERCISE}: not yet")
        expect(notebook.find_output(check)).to_contain_text("forbidden")

        notebook.run_cell(answer, correct)
        notebook.run_cell(check)
        expect(notebook.find_output(check)).to_contain_text(f"{EXERCISE}: passed")

    assert count_passed_exercises(lab, "03_dispatch") == 1


def test_written_answer_accepts_typing_and_cannot_be_deleted(lab):
    text = "xx add a dd mix of shortcut keys"
    with lab.open("exercises/03_dispatch.ipynb") as notebook:
        cells, keyboard = notebook.page.locator(".jp-Notebook .jp-Cell"), notebook.page.keyboard
        answer_cell = notebook.page.locator(".jp-RawCell")
        expect(answer_cell).to_have_count(1)
        cell_count = cells.count()
        answer_cell.locator(".jp-InputArea-editor").click()
        keyboard.type(text)
        expect(answer_cell).to_contain_text(text)

        for cell in (answer_cell, notebook.find_cell(f"def {EXERCISE}")):
            cell.locator(".jp-InputArea-editor").click()
            keyboard.press("Escape")
            expect(notebook.page.locator(".jp-Notebook.jp-mod-commandMode")).to_be_visible()
            keyboard.type("xdd")
        expect(cells).to_have_count(cell_count)
        expect(answer_cell).to_contain_text(text)


def test_typing_error_fails_in_notebook_progress_and_check_command(lab):
    answer, check = "who_decides =", 'check("who_decides")'
    with lab.open("exercises/00_start_here.ipynb") as notebook:
        notebook.run_cell(
            "import check", f"{ENABLE_RECORD}\nfrom toolkit.course import check, hint"
        )
        notebook.run_cell(answer, 'who_decides = "our code"')
        notebook.run_cell(check)
        expect(notebook.find_output(check)).to_contain_text("who_decides: passed")
        save_notebook(notebook)
        assert count_passed_exercises(lab, "00_start_here") == 1
        assert "1 of 2 points" in run_command(lab, "check", "exercises/00_start_here.ipynb")

        notebook.run_cell(answer, "who_decides = “our code”")
        expect(notebook.find_output(answer)).to_contain_text("Line 1 of this cell has an error")
        expect(notebook.find_output(answer)).not_to_contain_text("SyntaxError")
        save_notebook(notebook)
        assert count_passed_exercises(lab, "00_start_here") == 0
        assert "0 of 2 points" in run_command(lab, "check", "exercises/00_start_here.ipynb")
        notebook.run_cell(check)
        expect(notebook.find_output(check)).to_contain_text("who_decides: not yet")
        expect(notebook.find_output(check)).to_contain_text("curly quotes")


def test_reset_advice_preserves_unsaved_edits(lab):
    answer = "step_actors ="
    with lab.open("exercises/01_spec_call_response.ipynb") as notebook:
        page = notebook.page
        notebook.run_cell(answer, 'step_actors = "an unsaved edit"')
        assert "File > Save Notebook As" in run_command(lab, "reset", "01")
        page.get_by_role("menuitem", name="File").click()
        page.get_by_role("menuitem", name="Save Notebook As").click()
        dialog = page.locator(".jp-Dialog")
        dialog.get_by_role("textbox").fill("exercises/kept.ipynb")
        with page.expect_response(lambda r: "kept" in r.url and r.request.method == "PUT"):
            dialog.get_by_role("button", name="Save").click()
    assert b"an unsaved edit" in (lab.workspace / "exercises/kept.ipynb").read_bytes()
    starter = lab.workspace / "exercises/01_spec_call_response.ipynb"
    assert b"an unsaved edit" not in starter.read_bytes()


def test_feedback_is_visible_above_300_printed_lines(lab):
    check = 'check("can_supply")'
    with lab.open("exercises/03_dispatch.ipynb") as notebook:
        notebook.run_cell("import check")
        notebook.run_cell("def can_supply", "def can_supply(*_):\n    print('.\\n' * 300)")
        notebook.run_cell(check)
        notebook.find_cell(check).evaluate("cell => cell.scrollIntoView({block: 'start'})")
        expect(notebook.find_output(check).get_by_text("has more")).to_be_in_viewport(ratio=1)
        assert notebook.find_cell(check).bounding_box()["height"] < 720


def test_lesson_and_exercise_tabs_have_different_labels(lab):
    with lab.open("notebooks/00_start_here.ipynb") as notebook:
        notebook.page.get_by_role("link", name="Two short practice exercises").click()
        labels = notebook.page.locator(".lm-DockPanel-tabBar .lm-TabBar-tabLabel").filter(
            has_text="00_start_here"
        )
        expect(labels).to_have_count(2)
        notebook.page.wait_for_function(
            """() => [...document.querySelectorAll('.lm-DockPanel-tabBar .lm-TabBar-tabLabel')]
                .map(label => getComputedStyle(label, '::before').content)
                .filter(prefix => prefix != 'none').join() == '"Lesson · ","Exercises · "'""",
            timeout=30_000,
        )
