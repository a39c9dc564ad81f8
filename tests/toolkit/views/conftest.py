import pytest


@pytest.fixture(autouse=True)
def isolate_drafts(tmp_path, monkeypatch):
    """Widgets store drafts in the working directory, so each test gets an empty one."""
    monkeypatch.chdir(tmp_path)
