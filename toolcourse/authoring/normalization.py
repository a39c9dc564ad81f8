"""Normalizes notebooks for committing, and derives an exercise notebook from its solutions.

The result depends only on the cell sources and the lesson registry, so it is the same for every
editor, and authors never write metadata.
"""

from collections import Counter
from collections.abc import Collection
from copy import deepcopy

from nbformat import NotebookNode, from_dict
from nbformat.v4 import new_markdown_cell, new_raw_cell

from toolcourse import notebooks, solution_blocks
from toolcourse.errors import CommandError
from toolcourse.versions import PROMPT_ID_SUFFIX, compute_cell_id
from toolkit.course import registry

# Authors set tags and source folding. All other metadata comes from an editor or a kernel.
AUTHORED_CELL_METADATA = ("tags", "jupyter")


def normalize_lesson(notebook: NotebookNode, slug: str) -> NotebookNode:
    """Return a copy with fixed metadata, source-derived cell ids and normalized outputs."""
    notebook = deepcopy(notebook)
    notebook.nbformat_minor = 5
    notebook.metadata = from_dict(
        {
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
            "language_info": {"name": "python"},
            "toolcourse": {"format": 1, "lesson": slug},
        }
    )
    notebook.cells = [cell for cell in notebook.cells if cell.source.strip()]
    for cell in notebook.cells:
        cell.source = cell.source.strip("\n")
        cell.metadata = {
            k: v for k, v in cell.metadata.items() if k in AUTHORED_CELL_METADATA and v
        }
        if cell.cell_type == "code":
            cell.outputs = normalize_outputs(cell.outputs)
    _assign_cell_ids(notebook)
    return notebook


def normalize_solution(
    notebook: NotebookNode, slug: str, excused_names: Collection[str] = ()
) -> NotebookNode:
    """Return a normalized copy with nbgrader metadata on its answer and check cells.

    Raise CommandError if the cells do not match lesson `slug` without `excused_names`.
    """
    notebook = normalize_lesson(notebook, slug)
    lesson = registry.get_lessons().get(slug)
    if lesson is None:
        raise CommandError(f"toolcourse/checks has no lesson {slug}")

    answers = notebooks.find_answer_cells(notebook)
    if unmatched := sorted(answers.keys() ^ (lesson.exercises.keys() - {*excused_names})):
        raise CommandError(f"only one of the notebook and toolcourse/checks has {unmatched}")
    for name, (answer, check) in answers.items():
        _set_nbgrader_metadata(answer, f"{name}-answer", solution=True)
        _set_nbgrader_metadata(check, name, solution=False, points=lesson.exercises[name].points)

    written = [
        c for c in notebook.cells if c.cell_type != "code" and solution_blocks.BEGIN in c.source
    ]
    if len(written) != (expected_count := 1 if lesson.written else 0):
        raise CommandError(
            f"it has {len(written)} written answers but the lesson declares {expected_count}"
        )
    if lesson.written:
        if not written[0].source.startswith(solution_blocks.WRITTEN_HEADING):
            raise CommandError(
                f"the written answer must start with {solution_blocks.WRITTEN_HEADING}"
            )
        _set_nbgrader_metadata(
            written[0], lesson.written.name, solution=True, points=lesson.written.points
        )
    _assign_cell_ids(notebook)
    return notebook


def generate_exercises(solution: NotebookNode) -> NotebookNode:
    """Return the exercise notebook, without outputs, for the normalized `solution`."""
    notebook = notebooks.clear_outputs(solution)
    notebook.cells = [starter for cell in notebook.cells for starter in _make_starter_cells(cell)]
    for cell in notebook.cells:
        if "nbgrader" in cell.metadata:
            cell.metadata.deletable = False
    # Lets `build` distinguish answers typed into this notebook from an edit of its solution.
    starter_metadata = {"starter": notebooks.compute_fingerprint(notebook)}
    notebook.metadata.toolcourse = {**notebook.metadata.get("toolcourse", {}), **starter_metadata}
    return notebook


def _make_starter_cells(cell: NotebookNode) -> list[NotebookNode]:
    """Return the cells that replace a solution notebook's `cell` in the exercise notebook."""
    if solution_blocks.BEGIN not in cell.source and solution_blocks.END not in cell.source:
        return [cell]
    if cell.cell_type == "code":
        return [from_dict({**cell, "source": solution_blocks.make_code_starter(cell.source)})]
    # A raw cell is always an editor, so one click focuses it. A double click on a rendered
    # Markdown cell can leave JupyterLab in command mode, where typing runs shortcuts.
    prompt = new_markdown_cell(
        solution_blocks.make_written_starter(cell.source),
        id=f"{cell.id}{PROMPT_ID_SUFFIX}",
        metadata={"deletable": False},
    )
    return [prompt, new_raw_cell(id=cell.id, metadata=cell.metadata)]


def normalize_outputs(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """Return a copy of `outputs` without the parts that vary between runs or machines."""
    normalized: list[NotebookNode] = []
    for output in deepcopy(outputs):
        if (
            output.output_type == "stream"
            and normalized
            and normalized[-1].get("name") == output.name
        ):
            normalized[-1].text += output.text
            continue
        if output.output_type == "error":
            output.traceback = [f"{output.ename}: {output.evalue}"]
        # A widget reference is invalid without its kernel, so only its HTML fallback is stored.
        output.get("data", {}).pop(notebooks.WIDGET_VIEW_MIME_TYPE, None)
        normalized.append(output)
    return normalized


def _set_nbgrader_metadata(
    cell: NotebookNode, name: str, *, solution: bool, points: float | None = None
) -> None:
    cell.metadata.nbgrader = from_dict(
        {
            "schema_version": 3,
            "grade_id": name,
            "solution": solution,
            "locked": not solution,
            "grade": points is not None,
            **({} if points is None else {"points": points}),
        }
    )


def _assign_cell_ids(notebook: NotebookNode) -> None:
    """Set cell ids that are stable across edits to other cells and jupytext round trips."""
    occurrence_counts: Counter[str] = Counter()
    for cell in notebook.cells:
        identity = cell.metadata.get("nbgrader", {}).get("grade_id", cell.source)
        occurrence_counts[identity] += 1
        cell.id = compute_cell_id(identity, occurrence_counts[identity])
