import shutil
import subprocess
import sys

from tests.support.tiny_course import FILE, SLUG
from toolkit.course.record import Record


def parse_row(output, label):
    return next(line.split()[1:] for line in output.splitlines() if line.startswith(label))


def test_empty_record_suggests_first_lesson(workspace, run_command):
    output = run_command("progress")
    assert parse_row(output, SLUG) == ["0/2", "0/4", "0/1", "0"]
    assert f"Next: read notebooks/{FILE}" in output


def test_progress_totals_the_record(workspace, run_command):
    record = Record(workspace)
    record.append("hint", exercise="tiny_double", number=1)
    record.append("check", exercise="tiny_double", passed=True)
    record.append("check", exercise="tiny_choice", passed=False)
    record.append("check", exercise="since_removed", passed=True)
    record.append("quiz", lesson=SLUG, question="q1", option="a")
    output = run_command("progress", workspace)
    assert parse_row(output, SLUG) == ["1/2", "3/4", "1/1", "1", "started"]
    assert parse_row(output, "Total") == ["1/2", "3/4", "1/1", "1"]
    assert "Next: tiny_choice" in output


def test_planner_path_counts_only_planner_exercises(workspace, run_command):
    record = Record(workspace)
    record.append("path", path="planners")
    record.append("check", exercise="tiny_choice", passed=True)
    record.append("quiz", lesson=SLUG, question="q1", option="b")
    output = run_command("progress")
    assert parse_row(output, SLUG) == ["1/1", "1/1", "0/1", "0", "done"]
    assert "passed every checked exercise" in output


def test_missing_workspace_and_newer_record_are_reported(workspace, run_command, tmp_path):
    assert "no copy of the course" in run_command("progress", tmp_path, status=1)
    assert "no copy of the course" in run_command("progress", "mistyped", status=1)
    Record(workspace).file.write_bytes(b'{"format": 99}\n')
    assert "newer toolcourse" in run_command("progress", status=1)


def test_cli_import_loads_no_jupyter_package():
    code = "import sys, toolcourse.cli, toolcourse.workspace.progress; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"nbformat", "nbclient", "jupyterlab", "matplotlib"} & set(loaded)


def test_class_checks_run_only_in_a_started_workspace(workspace, run_command, tmp_path):
    download = shutil.copytree(workspace, tmp_path / "download")
    (download / "class_checks").mkdir()
    (download / "class_checks/20_shop.py").write_text("raise OSError('ran')", encoding="utf-8")
    assert "after `toolcourse start`" in run_command("progress", download)
    run_command("start", download)
    assert "OSError: ran" in run_command("progress", download, status=1)
