"""Mask the secrets of a tool context in the tool's results and exceptions."""

import dataclasses
import html
import json
import re
from collections import ChainMap, UserDict, deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from types import MappingProxyType, SimpleNamespace
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from pydantic import AnyUrl, BaseModel, Secret, SecretBytes, SecretStr, ValidationError
from pydantic_core import to_jsonable_python

from toolkit.core.messages import NotFound, OutcomeUnknownError, ToolError, TryAgain
from toolkit.core.validation.type_hints import (
    get_field_hints,
    get_field_values,
    is_subclass,
    iter_hints,
)

MASK = "**********"  # as a SecretStr prints itself
SECRET_TYPES = (SecretStr, SecretBytes, Secret)
_URL_PASSWORD_PATTERN = re.compile(r"(?://|,)[^/:@]*:([^/@]+)@")  # one for each host
_MIN_UNAMBIGUOUS_LENGTH = 8  # a shorter secret can occur in a longer number by chance


def find_secrets(value: object, is_secret: bool = False) -> Iterator[str]:
    """Yield the text of every secret in `value`, at any depth. `is_secret` makes all of it one."""
    if isinstance(value, str):
        if is_secret and value:
            yield value
    elif isinstance(value, SECRET_TYPES):
        yield from find_secrets(value.get_secret_value(), is_secret=True)
    elif isinstance(value, BaseModel) or dataclasses.is_dataclass(type(value)):
        secret_fields = _get_secret_fields(type(value))  # type: ignore[arg-type]
        private = getattr(value, "__pydantic_private__", None) or {}
        for name, item in (get_field_values(value) | private).items():
            # pydantic does not validate a default, so a SecretStr field can hold a str.
            is_unwrapped = name in secret_fields and isinstance(item, str | bytes)
            yield from find_secrets(item, is_secret or is_unwrapped)
    elif isinstance(value, dict | frozendict | MappingProxyType | UserDict | ChainMap):
        yield from find_secrets(list(value))
        yield from find_secrets(list(value.values()), is_secret)
    elif isinstance(value, list | tuple | set | frozenset | deque):
        for item in value:
            yield from find_secrets(item, is_secret)
    elif isinstance(value, SimpleNamespace):
        yield from find_secrets(vars(value), is_secret)
    elif isinstance(value, bytes | bytearray):
        if is_secret and value:
            yield from {value.decode(errors="replace"), repr(bytes(value))[2:-1]}
    elif type(value).__module__ == AnyUrl.__module__:  # PostgresDsn is not an AnyUrl
        for password in _URL_PASSWORD_PATTERN.findall(str(value)):
            yield from {password, unquote(password)}
        yield from find_secrets(str(value), is_secret)
    elif is_secret and not isinstance(value, bool | None):
        yield from {str(value), str(to_jsonable_python(value, fallback=str))}


@lru_cache
def _get_secret_fields(cls: type) -> frozenset[str]:
    return frozenset(
        name
        for name, hint in get_field_hints(cls, {}).items()
        if any(is_subclass(part, SECRET_TYPES) for part in iter_hints(hint, include_fields=False))
    )


def _get_escapes(text: str) -> set[str]:
    """Return `text` as it is, and as it appears inside JSON, a repr, a URL or HTML."""
    raw = text.encode(errors="replace")
    quoted = json.dumps(text), json.dumps(text, ensure_ascii=False), repr(text), repr(raw)[1:]
    in_url = quote(raw, safe=""), quote(raw, safe="").lower(), quote_plus(raw)
    slashed = re.sub("['/]", r"\\\g<0>", text)
    return {text, *in_url, html.escape(text), slashed, *(form[1:-1] for form in quoted)}


@cache
def _build_character_pattern(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    forms = {twice for once in _get_escapes(character) for twice in _get_escapes(once)}
    return f"(?:{'|'.join(map(re.escape, sorted(forms, key=len, reverse=True)))})"


@lru_cache
def _compile_patterns(secrets: tuple[str, ...]) -> list[re.Pattern[str]]:
    """Match character by character, since each library escapes a different set of them."""
    # The longest comes first, in case one secret contains another.
    ordered = sorted((secret.strip() or secret for secret in secrets), key=len, reverse=True)
    return [re.compile("".join(map(_build_character_pattern, secret))) for secret in ordered]


def contains_secret(text: str, secrets: tuple[str, ...]) -> bool:
    return any(pattern.search(text) for pattern in _compile_patterns(secrets))


def mask_secrets(data: Any, secrets: tuple[str, ...]) -> Any:
    """Return text or JSON data with each of `secrets` replaced by MASK.

    Raise ValueError if that would change a number to a string, or merge two keys.
    """
    if isinstance(data, str):
        for pattern in _compile_patterns(secrets):
            data = pattern.sub(MASK, data)
    elif isinstance(data, list):
        return [mask_secrets(item, secrets) for item in data]
    elif isinstance(data, dict):
        masked = {mask_secrets(k, secrets): mask_secrets(v, secrets) for k, v in data.items()}
        if len(masked) < len(data):
            raise ValueError("two keys are equal once their secrets are masked.")
        return masked
    elif type(data) in (int, float):
        digits = str(data).removesuffix(".0")
        for secret in map(str.strip, secrets):
            is_long = len(secret) >= _MIN_UNAMBIGUOUS_LENGTH
            if digits in (secret, secret.lstrip("0") or secret) or (is_long and secret in digits):
                raise ValueError("a number equals a secret of the context.")
    return data


def format_masked_error(error: BaseException, secrets: tuple[str, ...]) -> str:
    """Return the text of `error`. pydantic quotes part of a value, which cannot be masked."""
    with suppress(Exception):
        return str(mask_secrets(re.sub(r"input_value=.*", "…]", str(error)), secrets))
    return ""


def mask_exception(error: BaseException, secrets: tuple[str, ...]) -> BaseException:
    """Return `error`, or a replacement, such that it and its chain are safe to log."""
    chain = [error]
    for link in chain:
        causes = link.__cause__, link.__context__, *getattr(link, "exceptions", ())
        chain += [
            cause for cause in causes if isinstance(cause, BaseException) and cause not in chain
        ]
    with suppress(Exception):  # str() and repr() can fail, and then nothing is proved safe
        for link in chain:
            link.args = tuple(_mask_attribute(argument, secrets) for argument in link.args)
            vars(link).update({k: _mask_attribute(v, secrets) for k, v in vars(link).items()})
        if not any(contains_secret(text, secrets) for link in chain for text in _iter_texts(link)):
            return error
    # Some exceptions keep their text in read-only fields, so use a new class of the same name.
    bases = OutcomeUnknownError, TryAgain, NotFound, ToolError
    base = next((base for base in bases if isinstance(error, base)), Exception)
    message = format_masked_error(error, secrets)
    replacement: Exception = type(type(error).__name__, (base,), {})(message)
    for link in chain[1:]:
        replacement.add_note(f"After {type(link).__name__}: {format_masked_error(link, secrets)}")
    return replacement.with_traceback(error.__traceback__)


def _mask_attribute(value: Any, secrets: tuple[str, ...]) -> Any:
    return mask_secrets(value, secrets) if type(value) in (str, list, dict) else value


def _iter_texts(error: BaseException) -> Iterator[str]:
    """Yield what a traceback or a logger can show of `error`, its public attributes included."""
    yield from (str(error), repr(error), repr(getattr(error, "__notes__", ())))
    if isinstance(error, ValidationError):
        yield repr(error.errors())
    for name in dir(error):
        if not name.startswith("_") and not callable(value := getattr(error, name, None)):
            yield repr(value)
