"""Extracts the solution blocks of a cell, or replaces them with placeholders."""

import ast
import re

from toolcourse.errors import CommandError

BEGIN, END = "### BEGIN SOLUTION", "### END SOLUTION"
WRITTEN_HEADING = "**Your answer**"
WRITTEN_INVITATION = "*Click in the box below and type your answer.*"
# In version 0.1 the answer replaced this line. Learners still submit those notebooks.
WRITTEN_INVITATION_0_1 = "*Double-click this cell and write your answer here.*"

_PLACEHOLDER_COMMENT = "  # replace this line with your answer"
_BLOCK = re.compile(rf"^(?P<indent> *){BEGIN} *\n(?P<answer>.*?)^ *{END} *$\n?", re.M | re.S)
_WRITTEN_BLOCK = re.compile(rf"<!-- *{BEGIN} *-->.*?<!-- *{END} *-->", re.S)
_CHECK = re.compile(r"""(?:#.*\n|\n)*check\((["'])(?P<name>\w+)\1\) *(?:#.*)?""")


def parse_checked_name(source: str) -> str | None:
    """Return `name` if `source` is only `check("name")` and comments, or else None."""
    match = _CHECK.fullmatch(source.strip())
    return match["name"] if match else None


def make_code_starter(source: str) -> str:
    """Replace the solution blocks of `source` with placeholders. Raise CommandError if invalid."""
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        raise CommandError(f"an answer cell is not valid Python ({error})") from error

    def make_placeholder(block: re.Match[str]) -> str:
        if not block["indent"]:
            return ""
        first, last = (source.count("\n", 0, position) + 1 for position in block.span())
        enclosing = [
            node
            for node in ast.walk(tree)
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
            and node.lineno < first < (node.end_lineno or last)
        ]
        innermost = max(enclosing, key=lambda node: node.lineno, default=None)
        if innermost is None:
            raise CommandError("an indented solution block must be inside a function or a class")
        # A class body runs at definition, so raising there would stop Run All.
        statement = "..." if isinstance(innermost, ast.ClassDef) else "raise NotImplementedError"
        return f"{block['indent']}{statement}{_PLACEHOLDER_COMMENT}\n"

    return _validate_starter(_BLOCK.sub(make_placeholder, source)) or "# Write your answer here."


def make_written_starter(source: str) -> str:
    """Return the written task's `source` with the prompt in place of the model answer."""
    return _validate_starter(_WRITTEN_BLOCK.sub(WRITTEN_INVITATION, source))


def extract_solution(source: str) -> str:
    """Return the top-level solution blocks of `source`, or else all of it without markers."""
    top_level = [block["answer"] for block in _BLOCK.finditer(source) if not block["indent"]]
    return ("\n\n".join(top_level) or _BLOCK.sub(r"\g<answer>", source)).strip()


def _validate_starter(starter: str) -> str:
    if BEGIN in starter or END in starter:
        raise CommandError(f"a cell's {BEGIN} and {END} markers are unbalanced")
    return starter.strip()
