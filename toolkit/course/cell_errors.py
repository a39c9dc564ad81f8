"""Diagnoses typing errors in an answer cell, for learners who do not read tracebacks."""

import ast
import re
import traceback
import unicodedata
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

_STRAIGHT_QUOTES = str.maketrans("“”„‘’", '"""\'\'')
# Splits `name = value` or `"key": value,` or `value,` around the value.
_ENTRY = re.compile(r"""(\s*(?:\w+\s*=|"[^"]*"\s*:|'[^']*'\s*:)?\s*)(.*?)(,?\s*(?:#.*)?)""")
_PYTHON_CONSTANTS = {"true": "True", "false": "False", "null": "None", "none": "None"}


@dataclass(frozen=True)
class CellError:
    """The location and cause of an error in a cell. `line_number` starts at 1."""

    line_number: int
    line: str
    message: str


def describe_cell_error(source: str, error: BaseException) -> CellError:
    """Return the line of `source` that caused `error`, and how to correct it."""
    # IPython removes leading blank lines before it compiles a cell.
    code = re.sub(r"\A(?:[ \t]*\n)+", "", source)
    lines = code.split("\n")
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
    if isinstance(error, SyntaxError) and not frames:
        number, message = _diagnose_syntax_error(lines, error)
    else:
        number = (frames[0].lineno if frames else None) or 1
        message = f"It raised {type(error).__name__}: {error}"
        if isinstance(error, NameError) and error.name:
            message = (
                f"`{error.name}` is not a defined name. If it is text, put it in quotes. "
                "Otherwise, run the cell that defines it."
            )
            if constant := _PYTHON_CONSTANTS.get(error.name.lower()):
                message = f"Python spells `{error.name}` as `{constant}`. Text needs quotes."
    number = min(number, len(lines))
    blank_line_count = source.count("\n") - code.count("\n")
    return CellError(number + blank_line_count, lines[number - 1].strip(), message)


def _diagnose_syntax_error(lines: list[str], error: SyntaxError) -> tuple[int, str]:
    """Return the line number and message of the first one-line repair that removes `error`."""
    start = min(error.lineno or 1, len(lines))
    end = min(max(error.end_lineno or start, start), len(lines))
    lines = [re.sub(r"^[%!].*", "", line) for line in lines]  # Magics are not Python.
    for number, repaired_line, message in _generate_repairs(lines, max(start - 1, 1), end):
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse("\n".join([*lines[: number - 1], repaired_line, *lines[number:]]))
        except SyntaxError as next_error:
            # The tokenizer's errors come first, so the next error can be on an earlier line.
            if start - 1 <= (next_error.lineno or 1) <= end:
                continue
        return number, message
    return start, f"Python cannot read this line: {error.msg}."


def _generate_repairs(lines: list[str], start: int, end: int) -> Iterator[tuple[int, str, str]]:
    """Yield (line number, repaired line, message) for lines `start` to `end`, likeliest first."""
    numbered = [(number, lines[number - 1]) for number in range(start, end + 1)]
    for number, line in numbered:
        message = 'These are curly quotes. Delete them and type straight ones: `"`.'
        yield number, line.translate(_STRAIGHT_QUOTES), message
        message = "`$` cannot be outside quotes. Write a number as digits only, and text in quotes."
        yield number, line.replace("$", ""), message
        message = 'This line has a full-width or non-breaking character. Retype its `,` `:` or `"`.'
        yield number, unicodedata.normalize("NFKC", line), message
    # Quoting a line removes any syntax error, so it is evidence only in a plain value.
    is_code = any(re.match(r"\s*(async |def |class |import |from |for |if )", x) for x in lines)
    for number, line in numbered:
        entry = _ENTRY.fullmatch(line)
        prefix, value, suffix = entry.groups() if entry else (line, "", "")
        yield number, f"{prefix}{value},{suffix}", "A comma is missing at the end of this line."
        if is_code or re.search(r"\w\(", value):
            continue
        if value.count('"') % 2 or (value.startswith("'") and not value.endswith("'")):
            message = "A quote is missing. Text starts and ends with a quote, on the same line."
        elif '"' in value:
            message = "Check the quotes and commas: one pair of quotes per text, a comma between."
        else:
            message = 'Text needs quotes around it, as in `"some text"`.'
        if value[:1] not in "]})" and value[-1:] not in "[{(":
            yield number, f"{prefix}{value!r}{suffix}", message
