import pytest


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """An empty workspace with recording enabled, and its exercises/ as the working directory."""
    for directory in ("notebooks", "exercises"):
        (tmp_path / directory).mkdir()
    monkeypatch.chdir(tmp_path / "exercises")
    monkeypatch.delenv("TOOLCOURSE_RECORD", raising=False)
    return tmp_path
