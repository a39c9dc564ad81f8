"""Finds the exercises that were added after the version of the course that a notebook is from.

`released_notebooks.json` lists the exercises and text cell IDs of each released version. The
version is inferred from the cells, because editors drop metadata and students can change it.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from toolcourse import notebooks, solution_blocks

RELEASES_FILE = Path(__file__).with_name("released_notebooks.json")
# The generated prompt of a written task shows no version: `release` adds it to earlier notebooks.
PROMPT_ID_SUFFIX = "-prompt"


@dataclass(frozen=True)
class NotebookContent:
    """A notebook's code, the exercises that it checks, and its text cells' IDs."""

    code: str
    exercise_names: frozenset[str]
    text_cell_ids: frozenset[str]


def compute_cell_id(identity: str, occurrence: int = 1) -> str:
    """Return the ID that the build gives to a cell whose source or grade ID is `identity`."""
    return hashlib.sha256(f"{occurrence} {identity}".encode(errors="replace")).hexdigest()[:10]


def read_content(*paths: Path) -> NotebookContent:
    """Return the combined content of the notebooks at `paths`, or an empty one if any is invalid.

    A text cell has two IDs: the stored one survives edits, and the computed one survives an
    editor that replaces IDs.
    """
    sources, cell_ids = [], set[str]()
    try:
        for path in paths:
            for cell in json.loads(path.read_bytes(), strict=False)["cells"]:
                source = "".join(cell.get("source") or "").replace("\r\n", "\n").strip()
                if cell["cell_type"] == "code":
                    sources.append(source)
                elif source and not (cell_id := str(cell.get("id", ""))).endswith(PROMPT_ID_SUFFIX):
                    cell_ids |= {compute_cell_id(source), cell_id}
    except OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError:
        return NotebookContent("", frozenset(), frozenset())
    names = frozenset(filter(None, map(solution_blocks.parse_checked_name, sources)))
    return NotebookContent("\n".join(sources), names, frozenset(cell_ids))


def read_lesson_content(root: Path, slug: str) -> NotebookContent:
    """Return the content of the exercise and solution notebooks of lesson `slug` under `root`."""
    return read_content(*(root / name / f"{slug}.ipynb" for name in ("exercises", "solutions")))


def find_excused_exercises(path: Path, slug: str) -> tuple[str, ...]:
    """Return the exercises of lesson `slug` that the notebook at `path` never had.

    The notebook is from an earlier version only if it has a text cell that was since changed and
    none that was since written, so deleting cells from a current notebook excuses nothing. An
    exercise that its code names is never excused.
    """
    current = _read_current_content(notebooks.get_course_root(), slug)
    for lessons in load_releases().values():
        if slug not in lessons:
            continue
        if not (added_names := current.exercise_names - {*lessons[slug]["exercises"].split()}):
            continue
        actual, released_ids = read_content(path), {*lessons[slug]["text_cell_ids"].split()}
        has_earlier_text = actual.text_cell_ids & (released_ids - current.text_cell_ids)
        has_later_text = actual.text_cell_ids & (current.text_cell_ids - released_ids)
        if has_earlier_text and not has_later_text:
            return tuple(sorted(added_names - {*re.findall(r"\w+", actual.code)}))
    return ()


def describe_excusal(names: Iterable[str]) -> str:
    """Return a note that the exercises `names` do not count, or "" if there are none."""
    listing = ", ".join(names)
    return listing and f"{listing} not counted (the notebook is from an earlier version)"


@cache
def load_releases() -> dict[str, dict[str, dict[str, str]]]:
    """Return `describe_release`'s result for each released version, the newest first."""
    releases: dict[str, dict[str, dict[str, str]]] = json.loads(RELEASES_FILE.read_bytes())
    return releases


def describe_release(root: Path) -> dict[str, dict[str, str]]:
    """Return the entry of `RELEASES_FILE` for the course under `root`."""
    contents = {slug: read_lesson_content(root, slug) for slug in notebooks.list_slugs(root)}
    return {
        slug: {
            "exercises": " ".join(sorted(content.exercise_names)),
            "text_cell_ids": " ".join(sorted(content.text_cell_ids)),
        }
        for slug, content in contents.items()
    }


_read_current_content = cache(read_lesson_content)
