"""Pytest configuration shared by the tests and the notebooks that nbval runs."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from toolcourse import kernel, notebooks


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: runs with --slow, or when its file is named")
    # Set in a hook, because nbval cells cannot use fixtures.
    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    temporary_directory = TemporaryDirectory(ignore_cleanup_errors=True)
    config.add_cleanup(temporary_directory.cleanup)
    directory = Path(temporary_directory.name)
    environment = kernel.build_reproducible_environment(directory / "ipython")
    environment["TOOLCOURSE_STATE_DIR"] = str(directory / "state")
    for name, value in environment.items():
        patch.setenv(name, value)
    # Without bytecode files, each kernel would recompile every library.
    patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


def pytest_ignore_collect(collection_path):
    """Ignore notebooks that are not part of the course, such as `reset`'s backups."""
    if collection_path.suffix == ".ipynb":
        return collection_path not in notebooks.list_lesson_files(collection_path.parent) or None
    return None


def pytest_xdist_auto_num_workers(config):
    """Use every core for the full suite, and no worker process for explicitly named tests."""
    return 0 if config.args_source == pytest.Config.ArgsSource.ARGS else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    include_slow = config.getoption("slow") or config.args_source == pytest.Config.ArgsSource.ARGS
    for item in items:
        if item.get_closest_marker("slow") and not include_slow:
            item.add_marker(pytest.mark.skip(reason="slow: add --slow, as .ci/run does"))
        # Items that share state run in one worker: each file's, and all browser tests.
        group = item.path.parent if item.path.parent.name == "browser" else item.path
        item.add_marker(pytest.mark.xdist_group(f"{group.parent.name}/{group.stem}"))
