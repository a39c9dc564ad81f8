"""`check`, `progress` and the saved notebook agree, in a real kernel."""

import os

import pytest
from jupyter_client.manager import KernelManager
from nbformat.v4 import new_code_cell, new_notebook
from rich.console import Console

from toolcourse import kernel, notebooks
from toolcourse.workspace import manager
from toolcourse.workspace.progress import render_progress

CORRECT = 'who_decides = "our code"'
CHECK = 'check("who_decides")'


@pytest.fixture(scope="module")
def client():
    kernel_manager = KernelManager(kernel_spec_manager=kernel.CurrentInterpreterKernelSpecManager())
    kernel_manager.start_kernel(env={**os.environ, "TOOLCOURSE_RECORD": "on"})
    client = kernel_manager.client()
    client.start_channels()
    client.wait_for_ready(timeout=120)
    yield client
    client.stop_channels()
    kernel_manager.shutdown_kernel(now=True)


@pytest.fixture
def run_cell(client, workspace):
    """Return a function that runs a cell with an id, as JupyterLab does, and returns its output."""

    def run_cell(source, cell_id="other"):
        message = client.session.msg("execute_request", {"code": source, "silent": False})
        message["metadata"]["cellId"] = cell_id
        message["content"]["stop_on_error"] = False
        client.shell_channel.send(message)
        parts = []
        while True:
            reply = client.get_iopub_msg(timeout=120)
            if reply["parent_header"].get("msg_id") != message["header"]["msg_id"]:
                continue
            match reply["content"]:
                case {"execution_state": "idle"}:
                    return "\n".join(parts)
                case {"data": {"text/plain": text}} | {"text": text}:
                    parts.append(text)
                case {"ename": name, "traceback": lines}:
                    parts.append(f"Traceback: {name} {''.join(lines)}")

    save_notebook(workspace, "who_decides = ...")
    run_cell(f"%cd {workspace / 'exercises'}\nfrom toolkit.course import check, hint")
    run_cell(CORRECT, "answer")
    assert run_cell(CHECK) == "✓ who_decides: passed"
    assert is_counted(workspace)
    return run_cell


def save_notebook(workspace, source):
    path = workspace / "exercises/00_start_here.ipynb"
    mtime = path.stat().st_mtime + 1 if path.exists() else 0
    path.write_bytes(notebooks.serialize_notebook(new_notebook(cells=[new_code_cell(source)])))
    os.utime(path, (mtime, mtime))  # File systems with coarse timestamps would hide the save.


def is_counted(workspace):
    console = Console(width=200)
    with console.capture() as capture:
        console.print(render_progress(workspace))
    [row] = [line.split() for line in capture.get().splitlines() if line.startswith("00_")]
    return row[1] == "1/2"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("who_decides = our code", "needs quotes"),
        ("who_decides = “model”", "curly quotes"),
        ("who_decides = model", "put it in quotes"),
        ("who_decides = $10", "$ cannot be"),
        ('who_decides "model"', "Line 1"),
    ],
)
def test_typing_error_is_named_and_revokes_pass(run_cell, workspace, source, expected):
    error_output = run_cell(source, "answer")
    assert error_output.startswith("✗ Line 1 of this cell has an error")
    assert expected in error_output
    assert "Traceback" not in error_output
    run_cell("1 + 1")
    verdict = run_cell(CHECK)
    assert verdict.startswith(f"✗ who_decides: not yet\n  line 1  {source}")
    assert error_output.splitlines()[2].strip() in verdict
    assert not is_counted(workspace)

    assert run_cell(f"{CORRECT}\n{CHECK}", "answer") == "✓ who_decides: passed"
    assert is_counted(workspace)


def test_line_number_counts_blank_lines_and_magics(run_cell):
    output = run_cell("\n\n%env A=1\n\nwho_decides = our code", "answer")
    assert "Line 5" in output
    assert "needs quotes" in output


@pytest.mark.parametrize(
    ("source", "state"),
    [
        (f"{CORRECT}\n1 / 0", "passed"),
        (f"{CORRECT}\nprint(undefined_name)", "passed"),
        (f"{CORRECT}\neval('1 +')", "passed"),
        (f"1 / 0\n{CORRECT}", "not yet"),
        (f"%%time\n{CORRECT}", "passed"),
        ("if True:\n    _, who_decides = 1, 'our code'", "passed"),
        ('who_decided = "our code"', "not attempted"),
        (f"# {CORRECT}", "not attempted"),
        ("who_decides = ...", "not attempted"),
    ],
)
def test_verdict_matches_a_run_in_a_new_kernel(run_cell, workspace, source, state):
    run_cell(source, "answer")
    assert f"who_decides: {state}" in run_cell(CHECK)
    assert is_counted(workspace) == (state == "passed")


@pytest.mark.parametrize(
    ("source", "error_name"),
    [("other = undefined_name", "NameError"), ("other = our code", "SyntaxError")],
)
def test_error_in_another_cell_keeps_traceback_and_pass(run_cell, source, error_name):
    output = run_cell(source)
    assert output.startswith(f"Traceback: {error_name}")
    assert "cell_runs" not in output
    assert "passed" in run_cell(CHECK)


def test_tracking_emits_no_syntax_warning_of_its_own(run_cell):
    output = run_cell(r'pattern = "\d"')
    assert "SyntaxWarning" in output
    assert "<unknown>" not in output  # The file name that `ast.parse` reports.


def test_pass_counts_until_a_different_answer_is_saved(run_cell, workspace):
    save_notebook(workspace, f"{CORRECT}\n")
    assert is_counted(workspace)
    assert "passed" in run_cell(CHECK)
    save_notebook(workspace, "who_decides = our code")
    assert not is_counted(workspace)
    assert "edited or reset" in run_cell(CHECK)


def test_reset_revokes_definition_in_running_kernel(run_cell, workspace):
    manager.reset_exercises(workspace, "00", notebooks.get_course_root())
    assert not is_counted(workspace)
    assert "who_decides: not attempted" in run_cell(CHECK)


def test_unknown_name_suggests_exercises_of_this_notebook(run_cell):
    run_cell("def can_supply(): pass", "function")
    assert 'hint("who_decides"), hint("can_supply")' in run_cell('hint("name")')
