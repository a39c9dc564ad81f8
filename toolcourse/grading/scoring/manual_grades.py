"""marking.csv: one row per written answer, in which the instructor enters a mark.

The sheet is the source of truth for these marks. Rows are appended, never changed or removed.
"""

import hashlib
from pathlib import Path

from toolcourse import files
from toolcourse.errors import CommandError
from toolcourse.grading import spreadsheets
from toolcourse.grading.output_directory import MARKING_FILE, read_input_sheets
from toolcourse.grading.results import Results, Submission, WrittenMark
from toolcourse.grading.spreadsheets import Sheet, normalize_text
from toolcourse.grading.submissions import written_answers
from toolcourse.grading.submissions.notebook_parsing import Course, read_cells

COLUMNS = ["Student", "Lesson", "Answer", "Rubric", "Out of", "Mark", "Comment", "Key"]
_NO_ANSWER = "(No answer. It counts as 0 unless you enter a mark.)"
_SEE_OTHER_FILES = "(No answer in the notebook. Check this student's other files; enter a mark.)"


def read_marking_sheets(directory: Path) -> list[Sheet]:
    """Read marking.csv and marking.xlsx in `directory`, whichever exist."""
    return read_input_sheets(directory / MARKING_FILE, ["Mark", "Key"])


def assign_keys(ready: list[tuple[Submission, Path]], previous: Results, course: Course) -> None:
    """Set each written answer's key and image digests. An unchanged answer keeps its old key."""
    old_submissions = {(s.student, s.lesson): s for s in previous.submissions if s.written}
    for submission, path in ready:
        if not (written := submission.written):
            continue
        if "attachment:" in written.answer:
            answer = course.extract_written_answer(submission.lesson or "", read_cells(path))
            written.image_digests = tuple(map(_hash_text, answer.images))
        written.key = get_key(submission)
        for name in (submission.student, *submission.former_names):
            old = old_submissions.get((name, submission.lesson))
            if old and old.written and _is_same_answer(old.written, written, path):
                written.key = get_key(old)


def get_key(submission: Submission) -> str:
    """Return the stored key of the written answer, or derive it from its student and content.

    Rows can therefore be sorted, and a rewritten answer does not inherit the old one's mark.
    """
    if not (written := submission.written):
        return ""
    # A name gains its ID when a namesake submits later, and the key must not change then.
    student = submission.base_name, submission.student_id
    content = " ".join([*written.answer.split(), *written.image_digests])
    # The prefix keeps spreadsheet programs from parsing the key as a number.
    return written.key or "k" + _hash_text(repr((student, submission.lesson, content)))


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _is_same_answer(old: WrittenMark, new: WrittenMark, path: Path) -> bool:
    if old.answer.split() == new.answer.split():
        return not old.key or old.image_digests == new.image_digests
    if old.key or not old.answer:
        return False
    # Version 0.1 also extracted scratch cells and inline images. The answer is unchanged if the
    # notebook still contains the old text, and the old text contains the new one.
    old_text = written_answers.replace_data_uris(old.answer).removesuffix("…")
    notebook_text = written_answers.replace_data_uris(
        "\n".join(cell.text for cell in read_cells(path))
    )
    return all(line.strip() in notebook_text for line in old_text.splitlines()) and all(
        line.strip() in old_text for line in new.answer.splitlines()
    )


def apply_marks(sheets: list[Sheet], submissions: list[Submission]) -> list[str]:
    """Copy the marks and comments of `sheets` into `submissions`, and return warnings.

    Raise CommandError for a mark that is out of range, has no key, or conflicts with another.
    """
    # The answer may be in a PDF or image that was submitted with the notebook.
    students_with_other_files = {s.student for s in submissions if s.lesson is None}
    answers = {}
    for submission in submissions:
        if written := submission.written:
            answers[written.key] = written
            if submission.student in students_with_other_files:
                written.points = None
    warnings = []
    first_locations: dict[str, str] = {}
    for sheet in sheets:
        for location, (key, mark, comment, student) in sheet.iter_records(
            "Key", "Mark", "Comment", "Student"
        ):
            key = normalize_text(key)
            if mark and not key:
                raise CommandError(f"{location} has a Mark but no Key.")
            if not (written := answers.get(key)):
                if mark:
                    warnings.append(
                        f"Mark not applied: {location} ({student}). "
                        "Its Key matches no current answer."
                    )
                continue
            written.comment = comment or written.comment
            if mark:
                points = spreadsheets.parse_points(mark, written.possible, location)
                first_location = first_locations.setdefault(key, location)
                if first_location != location and points != written.points:
                    raise CommandError(
                        f"{location} gives {points} to the answer that {first_location} gives "
                        f"{written.points}. Clear one of the two marks."
                    )
                written.points, written.is_marked = points, True
    return warnings


def report_removed_marks(results: Results, previous: Results) -> list[str]:
    """Return a warning for each answer whose mark in `previous` is no longer in any sheet."""
    old_points = {w.key: w.points for s in previous.submissions if (w := s.written) and w.is_marked}
    return [
        f"Mark removed: {s.student} ({s.lesson}) had {old_points[w.key]}, which no sheet holds now."
        for s in results.submissions
        if (w := s.written) and not w.is_marked and w.key in old_points
    ]


def list_unmarked(results: Results) -> list[Submission]:
    """Return the submissions whose lesson score is pending on a written mark."""
    students = {student.student: student for student in results.students}
    lessons = results.list_reported_lessons()
    return [
        s
        for s in results.submissions
        if s.written and s.written.points is None and s.lesson in lessons
        if students[s.student].lessons[s.lesson or ""].state == "pending"
    ]


def append_rows(directory: Path, sheets: list[Sheet], results: Results, course: Course) -> None:
    """Append a row to marking.csv for each answer that has none, after backing the file up."""
    csv_sheets = (sheet for sheet in sheets if sheet.path.suffix.lower() == ".csv")
    sheet = next(csv_sheets, Sheet(directory / MARKING_FILE, [COLUMNS], 0))
    path = sheet.path
    existing_keys = {normalize_text(key) for _, (key,) in sheet.iter_records("Key")}
    titles = list(map(normalize_text, sheet.header))
    pages = {student.student: student.page for student in results.students}
    lessons = results.list_reported_lessons()
    rubrics = {
        slug: course.get_rubric(slug) for slug in {s.lesson or "" for s in results.submissions}
    }
    new_rows = []
    for submission in sorted(results.submissions, key=lambda s: s.lesson or ""):
        written = submission.written
        is_relevant = submission.lesson in lessons or submission.is_attempted
        if written and is_relevant and written.key not in existing_keys:
            cells = {
                "student": submission.student,
                "lesson": submission.lesson or "",
                "answer": _format_answer(written, pages[submission.student]),
                "rubric": rubrics[submission.lesson or ""],
                "out of": str(written.possible),
                "key": written.key,
            }
            new_rows.append([cells.get(title, "") for title in titles])
    if not new_rows:
        return
    # Existing rows too: a spreadsheet program may have dropped the escape when it saved them.
    untrusted = [index for index, title in enumerate(titles) if title in ("student", "answer")]
    rows = [
        [spreadsheets.escape_cell(cell) if i in untrusted else cell for i, cell in enumerate(row)]
        for row in (*sheet.get_data_rows().values(), *new_rows)
    ]
    if path.exists():
        files.write_atomically(path.with_name(f"{MARKING_FILE}.bak"), path.read_bytes())
    files.write_atomically(
        path, spreadsheets.serialize_csv(sheet.rows[: sheet.header_index + 1] + rows)
    )


def _format_answer(written: WrittenMark, page: str) -> str:
    if not written.answer:
        return _SEE_OTHER_FILES if written.points is None else _NO_ANSWER
    notes = [f"(Images in this answer: open code/{page}.)"] if written.image_digests else []
    if linked := written_answers.find_linked_images(written.answer):
        notes.append(f"(Linked image, not embedded in the notebook: {linked[0][:200]}.)")
    return "\n\n".join([*notes, written.answer])
