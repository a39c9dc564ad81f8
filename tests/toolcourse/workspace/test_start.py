import errno
import json
import os
import shutil
import socket
from itertools import count
from pathlib import Path

import nbformat
import pytest

from tests.support.tiny_course import FILE, read_tree, replace_text, save_answer
from toolcourse import files, notebooks
from toolcourse.workspace import launch, manager


def publish_update(course):
    replace_text(course / "notebooks" / FILE, "The café", "The new café")
    replace_text(course / "solutions" / FILE, "Double a number.", "Return twice a number.")


def save_executed_notebook(course, workspace):
    """Save the lesson as JupyterLab does: with outputs, metadata and a trailing empty cell."""
    notebook = notebooks.read_notebook(course / "notebooks" / FILE)
    notebook.metadata.language_info.version = "3.13.1"
    notebook.cells.append(nbformat.v4.new_code_cell())
    text = notebooks.serialize_notebook(notebook).replace(b"\n", b"\r\n")
    (workspace / "notebooks" / FILE).write_bytes(b"\xef\xbb\xbf" + text)


def read_title(workspace):
    return notebooks.read_notebook(workspace / "notebooks" / FILE).cells[0].source


def test_workspace_equals_course_without_outputs(course, workspace):
    for directory in notebooks.DIRECTORIES:
        installed = notebooks.read_notebook(workspace / directory / FILE)
        assert installed == notebooks.clear_outputs(
            notebooks.read_notebook(course / directory / FILE)
        )
        assert not any(cell.get("outputs") for cell in installed.cells)


def test_update_refreshes_untouched_files_and_keeps_edited_ones(course, workspace, run_command):
    edited = save_answer(workspace)
    assert "Kept" not in run_command("start")
    publish_update(course)
    assert f"Kept your exercises/{FILE}" in run_command("start")
    assert (workspace / "exercises" / FILE).read_bytes() == edited
    assert read_title(workspace) == "# The new café"


def test_notebook_that_was_only_run_keeps_its_outputs_until_an_update(
    course, workspace, run_command
):
    save_executed_notebook(course, workspace)
    before = read_tree(workspace)
    run_command("start")
    assert read_tree(workspace) == before
    publish_update(course)
    run_command("start")
    assert read_title(workspace) == "# The new café"


def test_start_restores_deleted_files_and_keeps_added_files(workspace, run_command):
    (workspace / "notebooks" / "my notes.txt").write_text("mine", encoding="utf-8")
    before = read_tree(workspace)
    shutil.rmtree(workspace / "exercises")
    run_command("start")
    assert read_tree(workspace) == before


def test_data_files_are_refreshed_unless_edited(course, run_command):
    for name in ("edited.csv", "untouched.csv"):
        (course / "notebooks" / name).write_bytes(b"first")
    run_command("start")
    edited = course / "my-course" / "notebooks"
    (edited / "edited.csv").write_bytes(b"mine")
    for name in ("edited.csv", "untouched.csv"):
        (course / "notebooks" / name).write_bytes(b"second")
    run_command("start")
    assert (edited / "edited.csv").read_bytes() == b"mine"
    assert (edited / "untouched.csv").read_bytes() == b"second"


@pytest.mark.parametrize("content", [b"", b'{"cells": [', b"[]", b"\xff\xfe", b'{"nbformat": 9}'])
def test_corrupt_notebook_is_not_overwritten(course, workspace, run_command, content):
    (workspace / "exercises" / FILE).write_bytes(content)
    publish_update(course)
    run_command("start")
    assert (workspace / "exercises" / FILE).read_bytes() == content


@pytest.mark.parametrize("manifest", [None, b"", b"[]", b'{"format": 1}'])
def test_missing_or_corrupt_manifest_preserves_answers(course, workspace, run_command, manifest):
    edited = save_answer(workspace)
    (workspace / manager.MANIFEST_NAME).unlink()
    if manifest is not None:
        (workspace / manager.MANIFEST_NAME).write_bytes(manifest)
    publish_update(course)
    run_command("start")
    assert (workspace / "exercises" / FILE).read_bytes() == edited


def test_newer_manifest_is_rejected(workspace, run_command):
    (workspace / manager.MANIFEST_NAME).write_text(json.dumps({"format": 2}), encoding="utf-8")
    assert "newer toolcourse" in run_command("start", status=1)


def make_failing_fsync(write_count):
    """Return a fake os.fsync that raises on every call after the first `write_count`."""
    calls = count()

    def fsync(descriptor):
        if next(calls) >= write_count:
            raise KeyboardInterrupt

    return fsync


@pytest.mark.parametrize("write_count", range(5))
def test_interrupted_copy_is_completed_by_next_start(course, tmp_path, monkeypatch, write_count):
    complete, interrupted = tmp_path / "whole", tmp_path / "cut"
    manager.prepare_workspace(complete, course)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "fsync", make_failing_fsync(write_count))
        manager.prepare_workspace(interrupted, course)
    (interrupted / f"{files.TEMPORARY_PREFIX}left").touch()
    manager.prepare_workspace(interrupted, course)
    assert read_tree(interrupted) == {**read_tree(complete), f"{files.TEMPORARY_PREFIX}left": b""}


@pytest.mark.parametrize("write_count", range(4))
def test_edit_after_interrupted_refresh_is_preserved(course, workspace, monkeypatch, write_count):
    publish_update(course)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "fsync", make_failing_fsync(write_count))
        manager.prepare_workspace(workspace, course)
    edited = save_answer(workspace)
    manager.prepare_workspace(workspace, course)
    assert (workspace / "exercises" / FILE).read_bytes() == edited
    assert read_title(workspace) == "# The new café"


def test_answers_in_checkout_are_not_copied(course, run_command):
    save_answer(course)
    run_command("start")
    assert b"return 2 * n" not in (course / "my-course" / "exercises" / FILE).read_bytes()


def test_start_does_not_modify_checkout(course, run_command):
    before = read_tree(course)
    assert f"serving {course}\n" in run_command("start", ".")
    assert read_tree(course) == before


def test_start_adds_no_solutions_to_class_copy(course, run_command, tmp_path, monkeypatch):
    released = tmp_path / "released"
    for directory in ("notebooks", "exercises"):
        shutil.copytree(course / directory, released / directory)
    before = read_tree(released)
    run_command("start", released)
    monkeypatch.chdir(released / "exercises")
    assert f"serving {released}\n" in run_command("start")
    assert read_tree(released) == before


def test_start_inside_workspace_reuses_it(workspace, run_command, monkeypatch):
    monkeypatch.chdir(workspace)
    assert f"serving {workspace}\n" in run_command("start")


def test_unrelated_directory_is_rejected(run_command, tmp_path):
    thesis = tmp_path / "thesis"
    for directory in ("notebooks", "exercises"):
        (thesis / directory).mkdir(parents=True)
    (thesis / "notebooks" / "01_data.ipynb").write_bytes(b"mine")
    assert "already contains other files" in run_command("start", thesis, status=1)
    assert read_tree(thesis) == {"notebooks/01_data.ipynb": b"mine"}


def test_file_manager_metadata_is_ignored(run_command, tmp_path):
    (directory := tmp_path / "내 강의 [1]").mkdir()
    (directory / ".DS_Store").touch()
    run_command("start", directory)
    assert (directory / "exercises" / FILE).exists()


def test_file_as_directory_is_rejected(run_command):
    assert "is a file" in run_command("start", "pyproject.toml", status=1)
    assert "Cannot write to" in run_command("start", "pyproject.toml/course", status=1)


@pytest.mark.parametrize("directory", ["new", "my-course", "."])
def test_unwritable_directory_is_reported(workspace, run_command, monkeypatch, directory):
    def raise_permission_error(
        path, content
    ):  # File modes would not stop a test that runs as root.
        raise PermissionError(errno.EACCES, "Permission denied", str(path))

    monkeypatch.setattr(files, "write_atomically", raise_permission_error)
    output = run_command("start", directory, status=1)
    assert f"Cannot write to {Path(directory).resolve()} (Permission denied)" in output


def test_port_in_use_is_reported_before_any_write(course, run_command):
    with socket.create_server(("127.0.0.1", 0)) as occupied:
        port = occupied.getsockname()[1]
        assert f"Port {port} is in use" in run_command("start", "--port", port, status=1)
    assert not (course / "my-course").exists()


def test_default_port_skips_port_in_use(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as occupied:
        with socket.create_server(("127.0.0.1", 0)) as free:
            ports = [occupied.getsockname()[1], free.getsockname()[1]]
        monkeypatch.setattr(launch, "DEFAULT_PORTS", ports)
        assert launch.choose_port(None) == ports[1]
