import errno
import os
import shutil

from tests.support.tiny_course import FILE, SLUG, read_tree, replace_text, save_answer
from toolkit.course.record import Record


def test_each_reset_creates_a_numbered_backup(workspace, run_command):
    starter = (workspace / "exercises" / FILE).read_bytes()
    first = save_answer(workspace, "return 1")
    assert f"{SLUG}.old-1.ipynb" in run_command("reset", "90")
    second = save_answer(workspace, "return 2")
    run_command("reset", SLUG)
    assert read_tree(workspace / "exercises") == {
        FILE: starter,
        f"{SLUG}.old-1.ipynb": first,
        f"{SLUG}.old-2.ipynb": second,
    }


def test_notebook_path_selects_workspace(workspace, run_command, tmp_path):
    other = shutil.copytree(workspace, tmp_path / "other")
    edited = save_answer(workspace)
    save_answer(other)
    run_command("reset", other / "exercises" / FILE)
    assert b"return 2 * n" not in (other / "exercises" / FILE).read_bytes()
    assert read_tree(workspace / "exercises") == {FILE: edited}


def test_reset_notebook_is_refreshed_again(course, workspace, run_command):
    save_answer(workspace)
    replace_text(course / "solutions" / FILE, "Double a number.", "Second edition.")
    run_command("reset", "90")
    replace_text(course / "solutions" / FILE, "Second edition.", "Third edition.")
    run_command("start")
    assert b"Third edition." in (workspace / "exercises" / FILE).read_bytes()


def test_reset_restores_deleted_notebook_without_solutions(workspace, run_command):
    shutil.rmtree(workspace / "solutions")
    (workspace / "exercises" / FILE).unlink()
    run_command("reset", "90", workspace)
    assert list(read_tree(workspace / "exercises")) == [FILE]
    assert not (workspace / "solutions").exists()


def test_reset_backs_up_answers_in_checkout(course, run_command):
    edited = save_answer(course)
    run_command("reset", "90")
    assert (course / "exercises" / f"{SLUG}.old-1.ipynb").read_bytes() == edited
    assert b"return 2 * n" not in (course / "exercises" / FILE).read_bytes()


def test_unknown_lesson_changes_nothing(workspace, run_command):
    before = read_tree(workspace)
    assert "no lesson '9'" in run_command("reset", "9", status=1)
    assert read_tree(workspace) == before


def test_failed_backup_preserves_notebook(workspace, run_command, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    edited = save_answer(workspace)
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    assert "old-1.ipynb: No space left on device." in run_command("reset", "90", status=1)
    assert read_tree(workspace / "exercises") == {FILE: edited}


def test_relative_path_in_checkout_resets_the_workspace(course, workspace, run_command):
    tracked = read_tree(course / "exercises")
    edited = save_answer(workspace)
    run_command("reset", f"exercises/{FILE}")
    assert read_tree(course / "exercises") == tracked
    assert (workspace / "exercises" / f"{SLUG}.old-1.ipynb").read_bytes() == edited


def test_unedited_checkout_is_not_rewritten(course, run_command):
    tracked = read_tree(course)
    assert "belongs to the checkout" in run_command("reset", f"exercises/{FILE}", status=1)
    assert read_tree(course) == tracked


def test_reset_revokes_only_that_lessons_passes(workspace, run_command):
    record = Record(workspace)
    for name in ("tiny_double", "can_supply"):
        record.append("check", exercise=name, passed=True)
    run_command("reset", "90")
    assert record.read().passed == {"can_supply"}
