"""Parse a call's arguments, given as text or as a dict, into one unambiguous JSON object."""

import gc
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from math import isfinite
from operator import length_hint
from typing import Any

import jiter

from toolkit.core.messages import CallRejectedError, Gate, Status, truncate_text

type Path = tuple[str | int, ...]

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 64
_TOO_LARGE = "The arguments are larger than the limit of 1 MiB."
_TOO_DEEP = f"The arguments are nested deeper than the limit of {MAX_DEPTH} levels."
_NORMALIZE_DIGITS = bytes.maketrans(b"123456789.E", b"0000000000e")
_LONG_NUMBER = b"0" * 17
_EXPONENT_PATTERN = re.compile(rb"e(?<=0e)[-+]?0+[\s,\]}]")


class InvalidArgumentsError(CallRejectedError):
    """The arguments gate rejects a call."""

    def __init__(self, message: str) -> None:
        super().__init__(Gate.ARGUMENTS, Status.INVALID_ARGUMENTS, truncate_text(message, 400))


def parse_arguments(arguments: object) -> dict[str, Any]:
    """Return `arguments` as a new dict. A number that a float would round becomes a `Decimal`.

    A dict is serialized and parsed, so it gets the same verdict as its text.
    Raise InvalidArgumentsError if `arguments` is not one JSON object within the limits.
    """
    is_text = isinstance(arguments, str)
    try:
        raw = arguments.encode() if isinstance(arguments, str) else _serialize_arguments(arguments)
        if len(raw) > MAX_BYTES:
            raise InvalidArgumentsError(_TOO_LARGE)
        # With a duplicate key, an approver and the tool could read different values.
        data = jiter.from_json(raw, allow_inf_nan=False, catch_duplicate_keys=is_text)
        if not is_text:
            if data != arguments:  # serialization converted a tuple, a date or a key
                _check_json_types(arguments)
        elif len(raw) > 2 * MAX_DEPTH and _exceeds_depth(data):
            raise InvalidArgumentsError(_TOO_DEEP)
        # Only a number with an exponent or more than 15 digits can overflow or be rounded.
        digits = raw.translate(_NORMALIZE_DIGITS)
        if digits.find(_LONG_NUMBER) >= 0 or _EXPONENT_PATTERN.search(digits):
            data = json.loads(raw, parse_float=_parse_number)
    except UnicodeEncodeError:
        raise InvalidArgumentsError("The arguments contain an unpaired surrogate.") from None
    except ValueError as error:
        if isinstance(arguments, str) and not arguments.strip(" \t\r\n"):
            return {}  # some servers send empty text for a call without arguments
        if str(error).startswith("recursion limit"):  # jiter raises only ValueError
            raise InvalidArgumentsError(_TOO_DEEP) from None
        reason = truncate_text(str(error), 120)
        raise InvalidArgumentsError(f"The arguments are not valid JSON: {reason}.") from None
    if type(data) is not dict:
        raise InvalidArgumentsError(
            f"The arguments must be a JSON object, got {format_json(data)}."
        )
    return data


def _parse_number(text: str) -> int | float | Decimal:
    """Return a float if it preserves the value of `text`, and otherwise an int or a Decimal."""
    rounded = float(text)
    if repr(rounded) == text and abs(rounded) < 2**53:
        return rounded
    if not isfinite(rounded) or len(text.lower().partition("e")[2].lstrip("+-0")) > 4:
        raise ValueError(f"expected a finite number in the range of a float, got {text}")
    exact = Decimal(text)
    if abs(rounded) >= 2**53 and exact == exact.to_integral_value():
        return int(exact)
    return rounded if Decimal(repr(rounded)) == exact else exact


def _exceeds_depth(data: object) -> bool:
    """Return whether parsed JSON has a container below MAX_DEPTH levels."""
    level = [data]
    for _ in range(MAX_DEPTH):
        if not (level := gc.get_referents(*level)):  # the items of every container, in one C call
            return False
    return any(isinstance(item, dict | list) for item in level)


def _serialize_arguments(arguments: object) -> bytes:
    """Return `arguments` as JSON. Measure it first: shared references can multiply its size."""
    level, size = [arguments], 0
    for _ in range(MAX_DEPTH):
        if (size := size + sum(map(length_hint, level))) > MAX_BYTES:
            break
        if not (level := gc.get_referents(*level)):
            with suppress(TypeError, ValueError):
                return jiter.to_json(arguments, allow_inf_nan=False)
            break
    _check_json_types(arguments)  # slower, but its error names the field
    return jiter.to_json(arguments)


def _check_json_types(data: object) -> None:
    """Raise InvalidArgumentsError at the first value that is not JSON or exceeds a limit."""
    remaining_bytes = MAX_BYTES

    def check_value(value: object, path: Path) -> None:
        nonlocal remaining_bytes
        remaining_bytes -= len(value) + 1 if isinstance(value, str) else 1
        if remaining_bytes < 0:
            raise InvalidArgumentsError(_TOO_LARGE)
        if isinstance(value, float) and not isfinite(value):
            raise InvalidArgumentsError(
                f"{format_path(path)}: expected a finite number, got {value}."
            )
        if isinstance(value, str | int | float | None):
            return
        if not isinstance(value, dict | list):
            type_name = truncate_text(type(value).__name__, 60)
            raise InvalidArgumentsError(
                f"{format_path(path)}: expected a JSON value, got a Python {type_name}."
            )
        if len(path) >= MAX_DEPTH:
            raise InvalidArgumentsError(_TOO_DEEP)
        if isinstance(value, dict):
            if not all(isinstance(key, str) for key in value):
                raise InvalidArgumentsError(f"{format_path(path)}: every key must be a string.")
            remaining_bytes -= sum(map(len, value))
        for key, item in iter_items(value):
            check_value(item, (*path, key))

    check_value(data, ())


def iter_items(value: object) -> Iterable[tuple[Any, Any]]:
    """Return the (key, item) pairs of a JSON object or array; a scalar has none."""
    if isinstance(value, dict):
        return value.items()
    return enumerate(value) if isinstance(value, list) else ()


def format_path(path: Iterable[str | int]) -> str:
    """Return a field's path as `guests[2].age`. A long path keeps its last 80 characters."""
    steps = (f"[{s}]" if isinstance(s, int) else f".{truncate_text(s, 40)}" for s in path)
    text = "".join(steps).removeprefix(".") or "arguments"
    return text if len(text) <= 80 else "…" + text[-79:]


def format_json(value: object, max_length: int = 40) -> str:
    """Return `value` as JSON text of at most `max_length` characters, for an error message."""
    return truncate_text(json.dumps(value, ensure_ascii=False, default=float), max_length)
