"""Builds submissions from lesson 03, grades them, and reads and writes the sheets."""

import csv
import io
import json
import zipfile

import openpyxl
import pytest
from bs4 import BeautifulSoup

from toolcourse import notebooks, solution_blocks
from toolcourse.grading.execution import sandbox
from toolcourse.grading.grade import Options, grade_submissions
from toolkit.course import registry

SLUG = "03_dispatch"
ROOT = notebooks.get_course_root()
EXERCISE_NAMES = list(registry.find_lesson(SLUG).exercises)
INCORRECT_ANSWER = "def can_supply(sku, quantity, stock):\n    return {'status': 'not_found'}"

requires_sandbox = pytest.mark.skipif(
    bool(sandbox.find_unavailable_reason()), reason="needs Landlock and seccomp"
)


class SubmissionBuilder:
    """Builds a notebook of lesson 03, solved by default. The editing methods chain."""

    def __init__(self, directory="solutions", written=""):
        self.notebook = json.loads((ROOT / directory / f"{SLUG}.ipynb").read_bytes())
        self.cells = self.notebook["cells"]
        for cell in self.cells:
            cell["source"] = "".join(cell["source"])
            if cell["source"].startswith(solution_blocks.WRITTEN_HEADING):
                cell["source"] = f"{solution_blocks.WRITTEN_HEADING}\n\n{written}"

    def find_cell(self, text):
        return next(
            i for i, c in enumerate(self.cells) if c["cell_type"] == "code" and text in c["source"]
        )

    def get_source(self, text):
        return self.cells[self.find_cell(text)]["source"]

    def insert(self, index, *sources, cell_type="code"):
        extra = {"outputs": [], "execution_count": None} if cell_type == "code" else {}
        self.cells[index:index] = [
            {"cell_type": cell_type, "source": source, "metadata": {}, **extra}
            for source in sources
        ]
        return self

    def insert_before(self, text, *sources):
        return self.insert(self.find_cell(text), *sources)

    def insert_after(self, text, *sources):
        return self.insert(self.find_cell(text) + 1, *sources)

    def append_cells(self, *sources, cell_type="code"):
        return self.insert(len(self.cells), *sources, cell_type=cell_type)

    def replace_cell(self, text, *sources):
        """Replace the first code cell that holds `text` with any number of others."""
        index = self.find_cell(text)
        del self.cells[index]
        return self.insert(index, *sources)

    def set_source(self, text, source):
        self.cells[self.find_cell(text)]["source"] = source
        return self

    def __bytes__(self):
        return json.dumps(self.notebook, indent=1).encode()


def build_incorrect_submission(written=""):
    """Return a notebook that fails only `can_supply`, for 9 of the 11 checked points."""
    return SubmissionBuilder(written=written).set_source("def can_supply", INCORRECT_ANSWER)


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(bytes(content))
    return directory


def build_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, bytes(content))
    return buffer.getvalue()


def grade_notebooks(directory, notebooks, cores=1, **options):
    """Grade a mapping of student to notebook, and return the submissions by student."""
    write_files(
        directory / "in", {f"{student}.ipynb": notebook for student, notebook in notebooks.items()}
    )
    options = Options(confined=not sandbox.find_unavailable_reason(), cores=cores, **options)
    results, _ = grade_submissions(directory / "in", directory / "out", options)
    return {submission.student: submission for submission in results.submissions}


def get_failed_exercises(submission):
    assert submission.status == "graded", submission.reason
    return {name for name, mark in submission.exercises.items() if not mark.passed}


def read_csv(path, delimiter=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def write_csv(path, rows, delimiter=",", encoding="utf-8-sig"):
    with path.open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)


def write_xlsx(path, rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(list(row))
    workbook.save(path)


def read_column(path, title):
    """Return one column of the CSV file `path`, by student."""
    return {row["Student"]: row[title] for row in read_csv(path)}


def read_page(path):
    return BeautifulSoup(path.read_bytes(), "html.parser")


def save_written_marks(directory, marks, **csv_options):
    """Save `marks`, given by student, into marking.csv, with a new column and in reverse order."""
    rows = read_csv(directory / "marking.csv")
    for row in rows:
        row |= {"Mark": marks.get(row["Student"], ""), "Comment": "Well put", "My notes": "keep"}
    write_csv(directory / "marking.csv", rows[::-1], **csv_options)


def write_overrides(directory, *rows):
    content = "\n".join(["Student,Item,Value,Comment", *rows, ""])
    write_files(directory, {"overrides.csv": content.encode()})
