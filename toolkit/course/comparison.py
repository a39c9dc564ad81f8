"""Compare actual and expected values, and format them as Python literals."""

import math
import reprlib
from collections.abc import Iterator, Mapping, Set
from itertools import islice
from typing import Any

from toolkit.core import truncate_text


def is_equivalent(actual: Any, expected: Any) -> bool:
    """Return whether the values are equal, where `True` is not 1 and a tuple equals a list."""
    if type(expected) is str:
        return isinstance(actual, str) and bool(actual == expected)
    if isinstance(expected, bool) or isinstance(actual, bool) or expected is None:
        return actual is expected
    if isinstance(expected, (int, float)):
        if not isinstance(actual, int | float):
            return False
        return math.isclose(actual, expected) if isinstance(expected, float) else actual == expected
    if isinstance(expected, (dict, Mapping)):
        return (
            isinstance(actual, (dict, Mapping))
            and set(actual) == set(expected)
            and all(is_equivalent(actual[key], expected[key]) for key in expected)
        )
    if isinstance(expected, list | tuple):
        return (
            isinstance(actual, list | tuple)
            and len(actual) == len(expected)
            and all(map(is_equivalent, actual, expected, strict=False))
        )
    base = next((cls for cls in (str, Set) if isinstance(expected, cls)), type(expected))
    return isinstance(actual, base) and bool(actual == expected)


def find_placeholders(value: object, path: str, depth: int = 8) -> Iterator[str]:
    """Yield a subscript expression, starting with `path`, for each `...` in `value`."""
    if value is ...:
        yield path
    elif depth and isinstance(value, dict | list | tuple | set):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from find_placeholders(item, f"{path}[{format_value(key)}]", depth - 1)


def format_value(value: object) -> str:
    """Return a truncated `repr` with double quotes, and with dicts in insertion order."""
    return truncate_text(_literal_repr.repr1(value, _literal_repr.maxlevel))


class _LiteralRepr(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlist = self.maxtuple = self.maxset = self.maxfrozenset = self.maxdict = 12
        self.maxstring = self.maxother = 240

    def repr1(self, x: Any, level: int) -> str:
        # Every argument of every call is formatted, so common types skip reprlib's dispatch.
        cls = type(x)
        if cls is str:
            return self.repr_str(x, level)
        if cls is dict:
            return self.repr_dict(x, level)
        if cls is list:
            return self.repr_list(x, level)
        if x is None or cls is bool or (cls is int and x.bit_length() < 64):
            return repr(x)
        return super().repr1(x, level)

    def repr_str(self, x: str, level: int) -> str:
        text = repr(x) if len(x) < 20 else super().repr_str(x, level)
        return text if '"' in text else f'"{text[1:-1]}"'

    def repr_dict(self, x: dict[Any, Any], level: int) -> str:
        items = islice(x.items(), self.maxdict if level > 0 else 0)
        pairs = [f"{self.repr1(k, level - 1)}: {self.repr1(v, level - 1)}" for k, v in items]
        if len(pairs) < len(x):
            pairs.append("...")
        return f"{{{', '.join(pairs)}}}"

    def repr_function(self, x: Any, level: int) -> str:
        return str(x.__name__)

    repr_method = repr_type = repr_function


_literal_repr = _LiteralRepr()
