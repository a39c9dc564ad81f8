"""Parses a submitted notebook's cells and identifies its lesson. Outputs are not trusted."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from toolcourse import notebooks, solution_blocks
from toolcourse.grading.execution.limits import MB
from toolcourse.grading.submissions import written_answers
from toolcourse.grading.submissions.archives import MAX_NOTEBOOK_BYTES
from toolcourse.grading.submissions.cells import Cell
from toolcourse.grading.submissions.written_answers import RUBRIC_MARKER
from toolkit.core import truncate_text
from toolkit.course import registry

MAX_CELL_COUNT = 2000
MAX_CODE_LENGTH = 2 * MB

_DEFINED_OR_CHECKED_NAME = re.compile(
    r"""\b(?:def|class)[ \t]+(\w+)|\bcheck\(\s*["'](\w+)|^(\w+)[ \t]*(?::[^=\n]*)?=(?!=)""", re.M
)


class UnreadableNotebookError(Exception):
    """A file cannot be graded. `lesson` is set if it is a lesson instead of its exercises."""

    def __init__(
        self, reason: str, *, lesson: str | None = None, may_hold_answers: bool = True
    ) -> None:
        super().__init__(truncate_text(reason))
        self.lesson, self.may_hold_answers = lesson, may_hold_answers


def read_cells(path: Path) -> list[Cell]:
    """Return the cells of the notebook at `path`. Raise Unreadable if it is invalid or too big."""
    if path.stat().st_size > MAX_NOTEBOOK_BYTES:
        raise UnreadableNotebookError(
            f"It exceeds the size limit of {MAX_NOTEBOOK_BYTES // MB} MB."
        )
    try:
        cells = list(map(_parse_cell, json.loads(path.read_bytes(), strict=False)["cells"]))
    except (ValueError, RecursionError) as error:
        raise UnreadableNotebookError(
            f"It is not a notebook: its JSON is invalid ({error})."
        ) from error
    except (TypeError, KeyError, AttributeError) as error:
        raise UnreadableNotebookError(
            "It is JSON, but not a notebook with a list of cells."
        ) from error
    code_length = sum(len(cell.text) for cell in cells if cell.is_code)
    if len(cells) > MAX_CELL_COUNT or code_length > MAX_CODE_LENGTH:
        raise UnreadableNotebookError(
            f"It has more than {MAX_CELL_COUNT:,} cells or {MAX_CODE_LENGTH // MB} MB of code."
        )
    return cells


def _parse_cell(cell: dict[str, Any]) -> Cell:
    source = "".join(cell.get("source") or "").replace("\r\n", "\n")
    attachments = tuple(
        f"data:{media_type};base64,{''.join(''.join(data).split())}"
        for bundle in (cell.get("attachments") or {}).values()
        for media_type, data in bundle.items()
        if media_type.startswith("image/")
    )
    # At full length, `truncate_text` only escapes lone surrogates.
    text = truncate_text(source, len(source))
    return Cell(cell["cell_type"] == "code", text, attachments, str(cell.get("id", "")))


class Course:
    """The published notebooks. `custom_solutions` maps slugs to an instructor's notebooks."""

    def __init__(self, custom_solutions: dict[str, Path] | None = None) -> None:
        self._custom_solutions = custom_solutions or {}
        self.get_cells = cache(self._read_published_cells)
        self._get_published_lines = cache(
            lambda slug: written_answers.split_published_cells(self.get_cells("solutions", slug))
        )

    def _read_published_cells(self, directory: str, slug: str) -> list[Cell]:
        path = notebooks.get_course_root() / directory / f"{slug}.ipynb"
        path = self._custom_solutions.get(slug, path) if directory == "solutions" else path
        return read_cells(path) if path.exists() else []

    def get_solution_code(self, slug: str) -> list[str]:
        """Return the code cells of the solution notebook of `slug`."""
        return [cell.text for cell in self.get_cells("solutions", slug) if cell.is_code]

    def get_setup_code(self, slug: str) -> str:
        """Return the setup cell of `slug`, or "" if its first code cell is an answer."""
        return "".join(
            text for text in self.get_solution_code(slug)[:1] if solution_blocks.BEGIN not in text
        )

    def get_rubric(self, slug: str) -> str:
        """Return the rubric of the written task of `slug`, or "" if it has none."""
        texts = [c.text for c in self.get_cells("solutions", slug) if RUBRIC_MARKER in c.text]
        return "Rubric" + texts[-1].partition(RUBRIC_MARKER)[2] if texts else ""

    def is_starter(self, slug: str, cells: list[Cell]) -> bool:
        """Return whether `cells` contain nothing but the published exercises of `slug`."""
        starter = {cell.text.strip() for cell in self.get_cells("exercises", slug)} | {""}
        has_answer_code = any(cell.text.strip() not in starter for cell in cells if cell.is_code)
        return not has_answer_code and not self.get_written_text(slug, cells)

    def identify_lesson(self, cells: list[Cell]) -> str:
        """Return the slug of the lesson that `cells` answer. Raise Unreadable unless it is one."""
        names = _find_names(cells)
        lessons = registry.get_lessons()
        counts = {slug: len(names & lesson.exercises.keys()) for slug, lesson in lessons.items()}
        ratios = {slug: counts[slug] / (len(lessons[slug].exercises) or 1) for slug in lessons}
        best, *others = sorted(ratios, key=ratios.__getitem__, reverse=True)
        self._reject_lesson_notebook(cells, names)
        if not ratios[best]:
            raise UnreadableNotebookError(
                "It contains no exercise of any lesson.", may_hold_answers=False
            )
        # One matching name can be a helper function; two are answers that would go ungraded.
        for other in others:
            if counts[other] > 1 or ratios[other] >= min(ratios[best], 0.6):
                raise UnreadableNotebookError(
                    f"It contains exercises of both {best} and {other}; submit them separately."
                )
        return best

    def _reject_lesson_notebook(self, cells: list[Cell], names: set[str]) -> None:
        texts = {cell.text.strip() for cell in cells}
        for slug, lesson in registry.get_lessons().items():
            published = self.get_cells("notebooks", slug)
            if sum(cell.text.strip() in texts for cell in published) <= len(published) / 2:
                continue
            # Answers typed into the lesson notebook are graded.
            if not (names - _find_names(published)) & lesson.exercises.keys():
                raise UnreadableNotebookError(
                    f"It is the lesson {slug}, not its exercises.", lesson=slug
                )

    def extract_written_answer(self, slug: str, cells: list[Cell]) -> written_answers.WrittenAnswer:
        """Return the text and images of the answer to the written task of `slug` in `cells`."""
        return written_answers.extract_answer(cells, self._get_published_lines(slug))

    def get_written_text(self, slug: str, cells: list[Cell]) -> str:
        """Return the text of `extract_written_answer`, which is "" if there is no answer."""
        return self.extract_written_answer(slug, cells).text


def _find_names(cells: list[Cell]) -> set[str]:
    """Return the names that the code cells define or pass to `check`."""
    code = (cell.text for cell in cells if cell.is_code)
    return {"".join(groups) for text in code for groups in _DEFINED_OR_CHECKED_NAME.findall(text)}
