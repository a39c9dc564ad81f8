import tomllib

import yaml

from toolcourse import notebooks

CONDA_NAMES = {"matplotlib-base": "matplotlib"}


def test_conda_environment_lists_every_dependency():
    root = notebooks.get_course_root()
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    environment = yaml.safe_load((root / "environment.yml").read_text(encoding="utf-8"))
    listed = set()
    for entry in environment["dependencies"]:
        for requirement in entry["pip"] if isinstance(entry, dict) else [entry]:
            name, at_least, versions = requirement.partition(">=")
            listed.add(CONDA_NAMES.get(name, name) + at_least + versions)
    assert set(project["dependencies"]) - listed == set()
