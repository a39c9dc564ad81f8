import ast
import re

import pytest

from toolcourse import notebooks
from toolkit.course import registry
from toolkit.course.cell_errors import describe_cell_error

TEXT_ENTRY = re.compile(r'(?P<prefix> +"[^"]+": )"(?P<text>[^"]+)",')
# Each typing error, as a replacement for one `"key": "text",` line, and its expected message.
TYPING_ERRORS = {
    "one unquoted word": ("{prefix}refund,", "in quotes"),
    "unquoted words": ("{prefix}ask the user first,", "needs quotes"),
    "unquoted Korean": ("{prefix}먼저 물어본다,", "needs quotes"),
    "unquoted apostrophe": ("{prefix}don't guess,", "needs quotes"),
    "curly quotes": ("{prefix}“{text}”,", "curly quotes"),
    "one curly quote": ('{prefix}"{text}”,', "curly quotes"),
    "no closing quote": ('{prefix}"{text},', "quote is missing"),
    "no comma": ('{prefix}"{text}"', "comma is missing"),
    "no comma after a number": ("{prefix}10  # cents", "comma is missing"),
    "full-width comma": ('{prefix}"{text}"，', "full-width"),
    "dollar sign": ("{prefix}$10,", "`$`"),
    "JSON constant": ("{prefix}true,", "`True`"),
}


def diagnose_source(source):
    with pytest.raises(Exception) as caught:
        exec(compile(source.lstrip("\n"), "<cell>", "exec"), {})
    return describe_cell_error(source, caught.value)


def list_planner_answers():
    root = notebooks.get_course_root()
    for exercise in registry.get_exercises().values():
        if exercise.audience == "planners":
            source = notebooks.read_solution_source(root, exercise.lesson, exercise.name)
            if not any(isinstance(node, ast.Call) for node in ast.walk(ast.parse(source))):
                yield source.splitlines()


@pytest.mark.parametrize("kind", TYPING_ERRORS)
def test_typing_error_is_located_on_every_line_of_the_planner_answers(kind):
    template, expected = TYPING_ERRORS[kind]
    case_count = 0
    for lines in list_planner_answers():
        for index, line in enumerate(lines[:-1]):
            # The last entry of a dict needs no comma.
            if (entry := TEXT_ENTRY.fullmatch(line)) and '"' in lines[index + 1]:
                typed = template.format(**entry.groupdict())
                error = diagnose_source("\n".join([*lines[:index], typed, *lines[index + 1 :]]))
                assert (error.line_number, error.line) == (index + 1, typed.strip())
                assert expected in error.message, typed
                case_count += 1
    assert case_count > 30


@pytest.mark.parametrize(
    ("source", "line_number", "expected"),
    [
        ("who = our code", 1, "needs quotes"),
        ("\n\nwho = ‘model’", 3, "curly quotes"),
        ('x = {\n "a": “b”,\n "c": “d”,\n "e": “f”,\n}', 2, "curly quotes"),
        ('x = {\n "a": b c,\n "c": d e,\n "e": f g,\n}', 2, "needs quotes"),
        ('x = {\n "a": "b"\n "c": "d"\n "e": "f"\n}', 2, "comma is missing"),
        ('x = {\n "a": $10,\n "c": $20,\n}', 2, "`$`"),
        ('x = {\n "a": "say "hi" now",\n}', 2, "one pair of quotes"),
        ('x = {\n "a": "b",\n', 1, "never closed"),
        ("def f(a,, b):\n    return a", 1, "cannot read"),
        ("def f(a)\n    return a", 1, "expected ':'"),
        ("def f(a):\n    return a +", 2, "cannot read"),
        ("def f(a):\n    if a = 1:\n        return a", 2, "cannot read"),
        ("def f(a):\n    b = a +\n    return b", 2, "cannot read"),
        ("def f(a):\n    b = a\n      return b", 3, "indent"),
        ("x = dict(a=1,, b=2)", 1, "cannot read"),
        ("x = 1\ny = 1 / 0", 2, "ZeroDivisionError"),
    ],
)
def test_error_line_and_message(source, line_number, expected):
    error = diagnose_source(source)
    assert error.line_number == line_number
    assert expected in error.message
