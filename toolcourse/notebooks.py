"""Locates, reads, serializes and fingerprints the course's notebooks."""

import hashlib
import json
import re
from collections.abc import Iterable
from copy import deepcopy
from pathlib import Path

lazy import nbformat
lazy from nbformat import NotebookNode

from toolcourse import solution_blocks
from toolcourse.errors import CommandError

DIRECTORIES = ("notebooks", "exercises", "solutions")
WIDGET_VIEW_MIME_TYPE = "application/vnd.jupyter.widget-view+json"


def get_course_root() -> Path:
    """Return the directory of the published course: the wheel's content, or the checkout."""
    package = Path(__file__).resolve().parent
    return package / "content" if (package / "content").is_dir() else package.parent


def is_checkout(directory: Path) -> bool:
    """Return whether `directory` is a source checkout of the course."""
    return (directory / "pyproject.toml").is_file() and (directory / "toolkit" / "course").is_dir()


def list_lesson_files(directory: Path) -> list[Path]:
    """Return the files named `NN_slug.ipynb` in `directory`, sorted, without backups."""
    return sorted(
        path for path in directory.glob("*.ipynb") if re.fullmatch(r"\d\d_\w+", path.stem)
    )


def list_slugs(root: Path) -> list[str]:
    """Return the sorted slugs of the lessons that have any notebook under `root`."""
    return sorted(
        {path.stem for directory in DIRECTORIES for path in list_lesson_files(root / directory)}
    )


def find_lesson(text: str, known: Iterable[str]) -> str:
    """Return the slug in `known` that matches `3`, `03`, `dispatch`, `03_dispatch` or a path.

    Raise CommandError if none matches.
    """
    known = list(known)
    query = Path(text.strip()).name.lower().removesuffix(".ipynb")
    for slug in known:
        number, _, name = slug.partition("_")
        if query in (slug, name, number, str(int(number))):
            return slug
    raise CommandError(f"There is no lesson {text!r} here; the lessons are {', '.join(known)}.")


def read_notebook(path: Path) -> NotebookNode:
    """Return the notebook at `path` with LF line endings. Raise CommandError if invalid."""
    try:
        notebook: NotebookNode = nbformat.convert(
            nbformat.reader.reads(path.read_text(encoding="utf-8-sig")), 4
        )
        for cell in notebook.cells:
            cell.source = cell.source.replace("\r\n", "\n")
    except (ValueError, TypeError, AttributeError, KeyError, nbformat.ValidationError) as error:
        raise CommandError(f"{path} cannot be read as a notebook.") from error
    return notebook


def serialize_notebook(notebook: NotebookNode) -> bytes:
    """Serialize `notebook` as Jupyter does."""
    return f"{nbformat.v4.writes(notebook)}\n".encode()


def list_code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    """Return the code cells of `notebook`, in order."""
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def clear_outputs(notebook: NotebookNode) -> NotebookNode:
    """Return a copy of `notebook` without outputs or execution counts."""
    notebook = deepcopy(notebook)
    for cell in list_code_cells(notebook):
        cell.outputs, cell.execution_count = [], None
    return notebook


def compute_fingerprint(notebook: NotebookNode) -> str:
    """Return a digest of the cells' sources. Stored manifests depend on this exact algorithm."""
    contents = [
        (cell.cell_type, cell.source, cell.get("attachments") or {})
        for cell in notebook.cells
        # Shift+Enter on the last cell adds an empty one.
        if cell.source.strip() or cell.get("attachments")
    ]
    return hashlib.sha256(json.dumps(contents, sort_keys=True).encode()).hexdigest()


def find_answer_cells(notebook: NotebookNode) -> dict[str, tuple[NotebookNode, NotebookNode]]:
    """Return a solution notebook's (answer cell, check cell) pairs by exercise name.

    Raise CommandError if an answer cell has no check cell or an exercise has two.
    """
    pairs = {}
    answer_cell = None
    for cell in list_code_cells(notebook):
        if solution_blocks.BEGIN in cell.source:
            if answer_cell is not None:
                break
            answer_cell = cell
        elif answer_cell is not None and (name := solution_blocks.parse_checked_name(cell.source)):
            if name in pairs:
                raise CommandError(f"the exercise {name} has two answer cells")
            pairs[name], answer_cell = (answer_cell, cell), None
    if answer_cell is not None:
        start = answer_cell.source.splitlines()[0]
        raise CommandError(f'no check("name") cell follows the answer cell that starts {start!r}')
    return pairs


def read_solution_source(workspace: Path, slug: str, name: str) -> str | None:
    """Return the solution code of exercise `name`, or None if `workspace` does not have it."""
    try:
        answer, _ = find_answer_cells(read_notebook(workspace / "solutions" / f"{slug}.ipynb"))[
            name
        ]
    except OSError, CommandError, KeyError:
        return None
    return solution_blocks.extract_solution(answer.source)
