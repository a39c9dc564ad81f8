"""Reads CSV and .xlsx sheets as spreadsheet programs save them, and writes CSV."""

import csv
import io
import re
import sys
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

lazy import openpyxl

from toolcourse.errors import CommandError
from toolcourse.grading.decoding import SHEET_ENCODINGS, detect_encoding
from toolcourse.grading.results import Points, round_points

# Text that a spreadsheet program would evaluate as a formula or convert to a number or date.
_NEEDS_ESCAPE = re.compile(r"\s*[=+\-@]|[\t\r]|0\d+$|\d{12,}$|\d+[-/:eE][\d\-/:]+$")
_NUMBER = re.compile(r"\+?(\d+|(?=[.,]\d))(\.\d*|,\d\d?|,\d{4,})?(e[+-]?\d\d?)?")
_MAX_HEADER_INDEX = 10

# Receives a candidate header row and the next non-empty row, which is empty if there is none.
type HeaderPredicate = Callable[[list[str], list[str]], bool]


@dataclass
class Sheet:
    """A table, and the CSV dialect in which `to_bytes` writes it."""

    path: Path
    rows: list[list[str]]
    header_index: int
    delimiter: str = ","
    encoding: str = "utf-8-sig"
    newline: str = "\r\n"
    quote_all: bool = False

    @property
    def header(self) -> list[str]:
        """The row of column titles."""
        return self.rows[self.header_index]

    def get_data_rows(self) -> dict[int, list[str]]:
        """Return the non-empty rows below the header by 1-based row number, padded to its width."""
        data_rows = {}
        for number, row in enumerate(self.rows, start=1):
            if number > self.header_index + 1 and _has_content(row):
                row += [""] * (len(self.header) - len(row))
                data_rows[number] = row
        return data_rows

    def iter_records(self, *titles: str) -> Iterator[tuple[str, list[str]]]:
        """Yield each data row's location and its stripped cells under `titles`, "" if absent."""
        indexes = [self.find_column(title) for title in titles]
        for number, row in self.get_data_rows().items():
            yield (
                f"{self.path}, row {number}",
                ["" if i is None else row[i].strip() for i in indexes],
            )

    def find_column(self, *titles: str) -> int | None:
        """Return the index of the first column that has one of `titles`, or None."""
        expected = set(map(normalize_text, titles))
        return next((i for i, t in enumerate(self.header) if normalize_text(t) in expected), None)

    def to_bytes(self) -> bytes:
        """Serialize the rows as CSV."""
        return serialize_csv(self.rows, self.delimiter, self.newline, self.encoding, self.quote_all)


def read_sheet(path: Path, is_header: HeaderPredicate, expected_header: str) -> Sheet:
    """Read the CSV or .xlsx file at `path`.

    Raise CommandError if it is malformed or has no header row, which `expected_header` describes.
    """
    read = _read_workbook if path.suffix.lower() == ".xlsx" else _read_csv
    if sheet := read(path, is_header):
        return sheet
    raise CommandError(f"{path} has no header row with {expected_header}.")


def read_sheet_with_columns(path: Path, titles: Sequence[str]) -> Sheet:
    """Read a sheet as `read_sheet` does, and require exactly one column for each of `titles`."""
    expected = set(map(normalize_text, titles))
    sheet = read_sheet(
        path,
        lambda header, _: expected <= set(map(normalize_text, header)),
        f"the columns {', '.join(titles)}",
    )
    for title in titles:
        if list(map(normalize_text, sheet.header)).count(normalize_text(title)) > 1:
            raise CommandError(f"{path} has two columns named {title}.")
    return sheet


def _read_csv(path: Path, is_header: HeaderPredicate) -> Sheet | None:
    content = path.read_bytes()
    try:
        encoding = detect_encoding(content, SHEET_ENCODINGS).lower()
    except UnicodeError as error:
        raise CommandError(
            f'Cannot decode {path}: {error}. Save it as "CSV UTF-8" or .xlsx and grade again.'
        ) from None
    first_line = io.TextIOWrapper(io.BytesIO(content), encoding, newline="").readline()
    for delimiter in ",;\t":
        # Without `strict`, an unclosed quote would absorb all following rows.
        lines = io.TextIOWrapper(io.BytesIO(content), encoding, newline="")
        reader = csv.reader(lines, delimiter=delimiter, strict=True)
        rows: list[list[str]] = []
        parse_error = None
        try:
            # Every row of a marking sheet repeats the rubric.
            rows.extend(list(map(sys.intern, row)) for row in reader)
        except csv.Error as error:
            parse_error = error
        if (header_index := _find_header(rows, is_header)) is None:
            continue
        if parse_error:
            raise CommandError(f"{path}, row {len(rows) + 1} is invalid CSV: {parse_error}.")
        return Sheet(
            path,
            rows,
            header_index,
            delimiter,
            # The platforms import Unicode only.
            encoding if encoding.startswith("utf") else "utf-8-sig",
            "\r\n" if first_line.endswith("\r\n") else "\n",
            quote_all=first_line.startswith(f'"{"".join(rows[0][:1])}"{delimiter}"'),
        )
    return None


def _read_workbook(path: Path, is_header: HeaderPredicate) -> Sheet | None:
    try:
        # openpyxl warns about styles and extensions, which do not affect cell values.
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(path, data_only=True)
    except (BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise CommandError(f"{path} is not a readable .xlsx workbook: {error}.") from error
    sheets = {}
    for worksheet in workbook.worksheets:
        rows = [["" if value is None else str(value) for value in row] for row in worksheet.values]
        if (header_index := _find_header(rows, is_header)) is not None:
            sheets[worksheet.title] = Sheet(path, rows, header_index)
    if len(sheets) > 1:
        raise CommandError(f"{path} has the table on several worksheets {list(sheets)}; keep one.")
    return next(iter(sheets.values()), None)


def _find_header(rows: list[list[str]], is_header: HeaderPredicate) -> int | None:
    for index, row in enumerate(rows[:_MAX_HEADER_INDEX]):
        if is_header(row, next(filter(_has_content, rows[index + 1 :]), [])):
            return index
    return None


def _has_content(row: list[str]) -> bool:
    return any(map(str.strip, row))


def serialize_csv(
    rows: Iterable[Sequence[object]],
    delimiter: str = ",",
    newline: str = "\r\n",
    encoding: str = "utf-8-sig",
    quote_all: bool = False,
) -> bytes:
    """Return `rows` as CSV. Excel needs the default byte-order mark to detect UTF-8."""
    buffer = io.BytesIO()
    with io.TextIOWrapper(buffer, encoding, newline="", write_through=True) as file:
        writer = csv.writer(
            file,
            delimiter=delimiter,
            lineterminator=newline,
            quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL,
        )
        writer.writerows(rows)
        return buffer.getvalue()


def escape_cell(value: str) -> str:
    """Prefix `value` with an apostrophe if a spreadsheet program would evaluate or convert it."""
    return f"'{value}" if _NEEDS_ESCAPE.match(value) else value


def normalize_text(value: str) -> str:
    """Normalize Unicode form, case, whitespace and the `escape_cell` prefix for comparison."""
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split()).lstrip("'")


def normalize_identifier(value: str) -> str:
    """Normalize a name or ID that a spreadsheet may have converted: `007` equals `7.0`."""
    return re.sub(r"^0+(?=.)|(?<=\d)[.,]0+$", "", normalize_text(value))


def parse_number(value: str) -> float | None:
    """Parse a number with a decimal point or comma. Return None otherwise, as for `1,000`."""
    match = _NUMBER.fullmatch(normalize_text(value))
    return float(match[0].replace(",", ".")) if match else None


def parse_points(value: str, max_points: Points, location: str) -> Points:
    """Parse a mark. Raise CommandError, naming `location`, unless it is in [0, `max_points`]."""
    if (points := parse_number(value)) is None or points > max_points:
        raise CommandError(f"{location}: {value!r} is not a number from 0 to {max_points}.")
    return round_points(points)
