"""A notebook cell, and parsing of its code without executing it."""

import ast
import re
import warnings
from dataclasses import dataclass, field

_MAX_PARSED_LENGTH = 50_000
_IPYTHON_LINE = re.compile(r"^(?:[%!?].*|[\w.]+\?\??)$", re.M)


@dataclass(frozen=True, slots=True)
class Cell:
    """One cell. `attachments` holds its attached images as data URIs."""

    is_code: bool
    text: str
    attachments: tuple[str, ...] = ()
    id: str = field(default="", compare=False)


def parse_code(source: str) -> ast.Module | None:
    """Parse a code cell, skipping IPython magics. Return None if it is invalid or very long."""
    if len(source) > _MAX_PARSED_LENGTH:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(_IPYTHON_LINE.sub("", source))
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return None
