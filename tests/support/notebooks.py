"""Read the cells of the course's notebooks."""

import json
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]


@cache
def read_cells(directory, slug):
    """Return the (cell type, source) pairs of the notebook `directory/slug.ipynb`."""
    notebook = json.loads((ROOT / directory / f"{slug}.ipynb").read_text(encoding="utf-8"))
    return [(cell["cell_type"], "".join(cell["source"])) for cell in notebook["cells"]]
