"""One JupyterLab and one browser for all the browser tests."""

import os
from contextlib import ExitStack

import pytest

from scripts.lab_driver import BrowserNotFoundError, launch_lab


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    """A learner's copy, opened by `toolcourse start`. Use `with lab.open(path) as notebook`."""
    with ExitStack() as stack:
        try:
            yield stack.enter_context(launch_lab(tmp_path_factory.mktemp("course")))
        except BrowserNotFoundError as error:
            if os.environ.get("TOOLCOURSE_REQUIRE_BROWSER"):
                pytest.fail(str(error))
            pytest.skip(str(error))
