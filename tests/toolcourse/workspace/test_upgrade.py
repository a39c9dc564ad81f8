"""A workspace that version 0.1's `toolcourse start` created is refreshed by this version."""

import shutil
from pathlib import Path

from tests.support.tiny_course import read_tree, replace_text
from toolcourse import notebooks
from toolcourse.workspace import manager

EDITED = "exercises/03_dispatch.ipynb"


def test_unedited_files_are_refreshed_and_answers_are_preserved(tmp_path):
    upgraded, new = tmp_path / "upgraded", tmp_path / "new"
    shutil.unpack_archive(Path(__file__).parent / "data/workspace-0.1.zip", upgraded)
    replace_text(upgraded / EDITED, "raise NotImplementedError", "return 1")
    answers = (upgraded / EDITED).read_bytes()

    changes = manager.prepare_workspace(upgraded, notebooks.get_course_root())

    assert changes.outdated == [EDITED]
    manager.prepare_workspace(new, notebooks.get_course_root())
    actual, expected = read_tree(upgraded), read_tree(new) | {EDITED: answers}
    del actual[manager.MANIFEST_NAME], expected[manager.MANIFEST_NAME]
    assert [name for name in expected if actual[name] != expected[name]] == []
