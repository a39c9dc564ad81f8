import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("code_page", "command", "expected"),
    [
        ("cp949", ["progress", "café"], "caf?, on the path"),
        ("cp1252", ["progress", "수업"], "??, on the path"),
    ],
)
def test_unencodable_characters_are_replaced(tmp_path, code_page, command, expected):
    for name in ("notebooks", "exercises"):
        (tmp_path / command[1] / name).mkdir(parents=True)
    output = subprocess.check_output(
        [sys.executable, "-m", "toolkit.cli", *command],
        cwd=tmp_path,
        env={**os.environ, "PYTHONIOENCODING": code_page, "COLUMNS": "300"},
        encoding=code_page,
    )
    assert expected in output
