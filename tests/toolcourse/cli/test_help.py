import pytest
from typer.main import get_command

from toolcourse.cli import app


@pytest.mark.parametrize("command", [[], *([name] for name in get_command(app).commands)])
def test_flags_are_shown_without_a_value(run_command, command):
    output = run_command(*command, "--help")
    assert "--help" in output
    assert "<bool" not in output
