import subprocess
import sys
import zipfile

from scripts.lab_driver import start_server
from tests.support.tiny_course import read_tree
from toolcourse import notebooks
from toolcourse.workspace import manager


def test_wheel_installs_same_course_outside_checkout(tmp_path):
    checkout = notebooks.get_course_root()
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=checkout, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    # Marks the wheel's copy, to prove that the checkout was not used in its place.
    (tmp_path / "site/toolcourse/content/notebooks/from-the-wheel.txt").touch()
    assert (tmp_path / "site/toolcourse/workspace/jupyter/labconfig/page_config.json").exists()

    with start_server(cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "site")}):
        installed = read_tree(tmp_path / "my-course")

    manager.prepare_workspace(tmp_path / "expected", checkout)
    expected = read_tree(tmp_path / "expected")
    del installed[manager.MANIFEST_NAME], expected[manager.MANIFEST_NAME]
    assert installed == {**expected, "notebooks/from-the-wheel.txt": b""}
    assert "exercises/03_dispatch.ipynb" in installed
