"""The python blocks of each page run, in order, as one script."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SCRIPTS = {
    page.name: "\n".join(blocks)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := BLOCK.findall(page.read_text(encoding="utf-8")))
}


@pytest.mark.parametrize("page", SCRIPTS)
def test_examples_run(page, tmp_path):
    script = tmp_path / "examples.py"
    script.write_text(SCRIPTS[page], encoding="utf-8")
    subprocess.run([sys.executable, "-X", "utf8", script], cwd=tmp_path, check=True, timeout=120)


def test_reference_has_examples():
    assert "Dispatcher" in SCRIPTS["toolkit.md"]
