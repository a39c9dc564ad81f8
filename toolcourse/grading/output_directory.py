"""Guards the output directory: no edit by the instructor is overwritten or silently ignored."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from toolcourse import files
from toolcourse.errors import CommandError
from toolcourse.grading import spreadsheets
from toolcourse.grading.results import Results

RESULTS_FILE = "results.json"
GRADES_FILE = "grades.csv"
GRADEBOOK_FILE = "gradebook.csv"
MARKING_FILE = "marking.csv"
OVERRIDES_FILE = "overrides.csv"
REPORT_FILE = "class.html"
PAGE_DIRECTORIES = ("feedback", "code")

_INPUT_SUFFIXES = (".csv", ".xlsx")
_SHEET_SUFFIXES = (*_INPUT_SUFFIXES, ".tsv", ".xls", ".xlsm", ".xlsb", ".ods", ".numbers", ".cell")
_MAX_RUN_WRITE_SECONDS = 60


@contextmanager
def lock_directory(directory: Path, source: Path, export: Path | None) -> Iterator[None]:
    """Create and lock `directory`.

    Raise CommandError if it is locked, or if a run would overwrite `source`, the gradebook
    `export` or a file that no run wrote.
    """
    if not source.exists():
        raise CommandError(f"{source} does not exist.")
    if source.resolve() == directory.resolve():
        raise CommandError(f"--out must differ from the input directory {source}.")
    if export and export.resolve() == (directory / GRADEBOOK_FILE).resolve():
        raise CommandError(
            f"{export} is an output file; pass the platform's export to --gradebook."
        )
    if not (directory / RESULTS_FILE).exists():
        for name in (GRADES_FILE, REPORT_FILE, GRADEBOOK_FILE, *PAGE_DIRECTORIES):
            if (directory / name).exists():
                raise CommandError(f"{directory / name} would be overwritten; pass another --out.")
    directory.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(directory / ".lock", timeout=0):
            yield
    except Timeout:
        raise CommandError(f"Another `toolcourse grade` is writing to {directory}.") from None


def read_input_sheets(path: Path, titles: Sequence[str]) -> list[spreadsheets.Sheet]:
    """Read the CSV file `path` and the .xlsx file of the same name, whichever exist."""
    names = {path.with_suffix(suffix).name for suffix in _INPUT_SUFFIXES}
    paths = sorted(each for each in path.parent.iterdir() if each.name.lower() in names)
    return [spreadsheets.read_sheet_with_columns(each, titles) for each in paths]


def check_unread_sheets(directory: Path, export: Path | None) -> list[str]:
    """Return a warning for each sheet in `directory` that the grader does not read.

    Raise CommandError if one is named like the marking or overrides sheet and is newer.
    """
    input_paths = [directory / MARKING_FILE, directory / OVERRIDES_FILE]
    known_names = {GRADES_FILE, GRADEBOOK_FILE, f"{MARKING_FILE}.bak"}
    known_names |= {p.with_suffix(suffix).name for p in input_paths for suffix in _INPUT_SUFFIXES}
    warnings = []
    for path in sorted(directory.iterdir()):
        is_lock_file = path.name.startswith((".", "~$"))
        if (
            is_lock_file
            or path.name.lower() in known_names
            or (export and export.resolve() == path.resolve())
        ):
            continue
        original = next((p for p in input_paths if p.stem.rstrip("s") in path.name.lower()), None)
        if original and (not original.exists() or path.stat().st_mtime > original.stat().st_mtime):
            raise CommandError(
                f"{path} is newer than {original.name} but would not be read. Save it as "
                f"{original.name} or {original.stem}.xlsx, or move it out of {directory}."
            )
        if original or path.suffix.lower() in _SHEET_SUFFIXES:
            warnings.append(
                f"Not read: {path}. Marks are read from marking and overrides (.csv or .xlsx)."
            )
    return warnings


def back_up_edited_sheet(path: Path, previous: Results) -> list[str]:
    """Copy the generated sheet `path` if it was edited since `previous`, and return a warning."""
    if not path.exists():
        return []
    content = path.read_bytes()
    if path.name in previous.output_digests:
        is_edited = compute_digest(content) != previous.output_digests[path.name]
    else:  # Version 0.1 stored no digests.
        written_at = path.with_name(RESULTS_FILE).stat().st_mtime
        is_edited = path.stat().st_mtime > written_at + _MAX_RUN_WRITE_SECONDS
    if not is_edited:
        return []
    backup = next(
        p for n in count(1) if not (p := path.with_stem(f"{path.stem}.edited-{n}")).exists()
    )
    files.write_atomically(backup, content)
    return [
        f"{path} was edited, but every run regenerates it. Your version is now {backup.name}; "
        f"enter those changes in {OVERRIDES_FILE} or {MARKING_FILE}."
    ]


def compute_digest(content: bytes) -> str:
    """Return the digest that `Results.output_digests` stores for `content`."""
    return hashlib.sha256(content).hexdigest()


def write_file_if_changed(path: Path, content: bytes) -> None:
    """Write `content` atomically, unless `path` already holds it."""
    if not path.exists() or path.read_bytes() != content:
        files.write_atomically(path, content)


def remove_stale_pages(directory: Path, results: Results, previous: Results) -> None:
    """Delete the pages of students who are in `previous` but not in `results`."""
    for page in {s.page for s in previous.students} - {s.page for s in results.students}:
        for name in PAGE_DIRECTORIES:
            (directory / name / Path(page).name).unlink(missing_ok=True)
