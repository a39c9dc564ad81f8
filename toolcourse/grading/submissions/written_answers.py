"""Extracts the written answer from a notebook: the prose and images that the student added."""

import ast
import re
from dataclasses import dataclass

from toolcourse import solution_blocks
from toolcourse.grading.submissions.cells import Cell, parse_code
from toolcourse.versions import compute_cell_id
from toolkit.core import truncate_text

RUBRIC_MARKER = "**Rubric**"
MAX_ANSWER_LENGTH = 20_000  # A spreadsheet cell holds 32,767 characters.

_MIN_PROSE_WORDS_IN_CODE = 12
_DATA_URI = re.compile(r"data:image/[\w.+-]+;base64,[A-Za-z0-9+/=]+")
_LINKED_IMAGE = re.compile(r"""(?:!\[[^\]\n]{0,200}\]\(|<img [^<>]{0,200}src=["'])([^)"'\n]+)""")
_COURSE_HEADING = re.compile(r"# \d\d · |## \d+\. .*\n\n\*\d+ minutes? · |## Apply it")
_BOILERPLATE = re.compile(
    "|".join(
        [
            re.escape(solution_blocks.WRITTEN_HEADING),
            re.escape(solution_blocks.WRITTEN_INVITATION),
            re.escape(solution_blocks.WRITTEN_INVITATION_0_1),
            rf"<!-- (?:{solution_blocks.BEGIN}|{solution_blocks.END}) -->",
            r"(?m:^---\n\n← \[.*\)(?: →)?)",  # The navigation footer.
            r"(?m:^.*colab-badge\.svg.*)",
        ]
    )
)


@dataclass(frozen=True)
class WrittenAnswer:
    """An answer's text, and its embedded images as data URIs."""

    text: str
    images: tuple[str, ...]


def split_published_cells(solution_cells: list[Cell]) -> list[set[str]]:
    """Return the set of lines of each cell of a solution notebook, without the model answer."""
    return [
        _split_lines(cell.text if cell.is_code else solution_blocks.make_written_starter(cell.text))
        for cell in solution_cells
    ]


def extract_answer(cells: list[Cell], published: list[set[str]]) -> WrittenAnswer:
    """Return the prose that `cells` add to `published`, the result of `split_published_cells`.

    Text below the rubric comes first. A code cell counts only below the rubric, and only if it
    holds prose, so a scratch cell is not an answer.
    """
    published_lines = set().union(*published)
    task_index = next((i for i, cell in enumerate(cells) if RUBRIC_MARKER in cell.text), len(cells))
    texts, images = [], []
    for index in sorted(range(len(cells)), key=lambda index: index < task_index):
        cell = cells[index]
        if cell.is_code and not (index > task_index and _is_prose(cell.text)):
            continue
        source = replace_data_uris(cell.text)
        if index <= task_index and _is_unedited_course_text(cell):
            continue
        if index <= task_index and _is_reworded_course_text(cell, published):
            # The student's lines cannot be distinguished, except those after the rubric's items.
            source = re.split(r"(?m)^\d\. .*", source)[-1] if index == task_index else ""
        lines = _BOILERPLATE.sub("", source).splitlines()
        if text := "\n".join(line for line in lines if line.strip() not in published_lines).strip():
            texts.append(text)
            images += [
                *filter(_DATA_URI.fullmatch, cell.attachments),
                *_DATA_URI.findall(cell.text),
            ]
    return WrittenAnswer(truncate_text("\n\n".join(texts), MAX_ANSWER_LENGTH), tuple(images))


def replace_data_uris(text: str) -> str:
    """Replace each inline image in `text`, as Colab writes them, with a short placeholder."""
    return _DATA_URI.sub("attachment:inline", text)


def find_linked_images(text: str) -> list[str]:
    """Return the targets of the images in `text` that are not embedded in the notebook."""
    return [
        target for target in _LINKED_IMAGE.findall(text) if not target.startswith("attachment:")
    ]


def _split_lines(text: str) -> set[str]:
    return set(map(str.strip, text.splitlines())) - {""}


def _is_unedited_course_text(cell: Cell) -> bool:
    """Recognize a text cell of any version by its ID, which the build derives from its source."""
    return cell.id == compute_cell_id(cell.text)


def _is_reworded_course_text(cell: Cell, published: list[set[str]]) -> bool:
    """Return whether `cell` has a course heading but lacks lines of the installed version."""
    lines = _split_lines(cell.text)
    is_course_text = _COURSE_HEADING.match(cell.text) is not None
    return is_course_text and not any(each and each <= lines for each in published)


def _is_prose(source: str) -> bool:
    """Return whether a code cell holds sentences: as invalid code, comments or a string."""
    tree = parse_code(source)
    if tree is None:
        symbol_count = len(re.findall(r"[=(){}\[\]]|:$", source, re.M))
        is_statement = re.match(r"\s*(def|class|import|from) \w", source)
        return not is_statement and len(source.split()) > max(1, 4 * symbol_count)
    values = [s.value if isinstance(s, ast.Expr | ast.Assign) else None for s in tree.body]
    has_only_strings = all(isinstance(v, ast.Constant) and isinstance(v.value, str) for v in values)
    return (
        has_only_strings
        and len(re.findall(r"(?<!\S)[^\W\d_]+[.,]?(?!\S)", source)) >= _MIN_PROSE_WORDS_IN_CODE
    )
