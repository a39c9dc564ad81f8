"""Find the modules that each fork server imports in advance. A submission has no say in them."""

import ast
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from toolkit.course.lesson import Lesson

_CHECKS_PACKAGE = "toolcourse.checks"


def find_imports(sources: Iterable[str]) -> set[str]:
    """Return each name that `sources` may import as a module, including lazy and local imports."""
    return {name for source in sources for name in _iterate_imports(source)}


def find_check_imports(lessons: Iterable[Lesson]) -> set[str]:
    """Return what the built-in checks of `lessons` import, directly or through their helpers."""
    pending = {e.check.__module__ for lesson in lessons for e in lesson.exercises.values()}
    pending &= {name for name in sys.modules if name.startswith(_CHECKS_PACKAGE)}
    names: set[str] = set()
    while pending:
        names.add(name := pending.pop())
        with suppress(ImportError):  # `from module import name` need not name a module.
            spec = find_spec(name) if name.startswith(_CHECKS_PACKAGE) else None
            if spec and spec.origin:
                pending |= find_imports([Path(spec.origin).read_text("utf-8")]) - names
    return names


def _iterate_imports(source: str) -> Iterator[str]:
    with suppress(SyntaxError):  # A cell with a magic in it.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                yield node.module
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
