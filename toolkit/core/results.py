"""The result gate: check what a function returned, or describe what it raised."""

import dataclasses
import json
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from enum import Enum
from functools import cached_property, lru_cache
from math import isfinite
from types import GeneratorType, NoneType
from typing import Any

import jiter
from pydantic import BaseModel, PydanticUserError, TypeAdapter
from pydantic_core import to_json
lazy from pydantic import RootModel

from toolkit.core.masking import contains_secret, format_masked_error, mask_exception, mask_secrets
from toolkit.core.messages import (
    OUTCOME_UNKNOWN_MESSAGE,
    CallRejectedError,
    Gate,
    NotFound,
    OutcomeUnknownError,
    Response,
    Status,
    ToolCall,
    ToolError,
)
from toolkit.core.validation.signature import Signature
from toolkit.core.validation.type_hints import (
    get_field_hints,
    get_field_values,
    is_standard_hint,
    iter_hints,
)
from toolkit.core.validation.validator import Validator

TOOL_CRASHED_MESSAGE = "The tool failed unexpectedly."
_INVALID_RESULT = "The tool ran, but its result does not match its return type, so it is withheld."
_DECODING_HINTS = ("InitVar", "Json", "EncodedStr", "EncodedBytes")  # input differs from the field
_OK = Status.OK


class ReturnType:
    """Validates and serializes the results of one tool."""

    def __init__(self, signature: Signature) -> None:
        hint = signature.return_hint
        is_standard = is_standard_hint(hint)
        self._adapter = (
            _get_adapter(hint, repr(hint)) if is_standard else signature.build_adapter(hint)
        )
        self._has_classes = not is_standard
        self._validate = self._adapter.validator.validate_python
        self._serializer = self._adapter.serializer
        # A value of exactly one of these types needs no validation.
        self._exact_types = {
            cls for cls in (str, int, bool, NoneType) if hint is cls or hint is Any
        }

    @cached_property
    def schema(self) -> dict[str, Any] | None:
        with suppress(PydanticUserError):
            return self._adapter.json_schema(mode="serialization", by_alias=False) or None
        return None

    def build_response(
        self,
        call: ToolCall,
        value: Any,
        secrets: tuple[str, ...] = (),
        max_chars: float = float("inf"),
    ) -> Response:
        """Return the "ok" response for `value`, or an "error" one that withholds it."""
        try:
            if type(value) in self._exact_types:
                text = self._serializer.to_json(value).decode()
            else:
                value, text = self._serialize_value(value)
            if len(text) > max_chars:
                return _reject_large_result(len(text), max_chars).to_response(call)
            if secrets:
                value, text = self._mask_result(value, text, secrets)
        except (Exception, SystemExit) as error:
            reason = format_masked_error(error, secrets)
            cause = TypeError(f"The result does not match the tool's return type: {reason}")
            return CallRejectedError(Gate.RESULT, Status.ERROR, _INVALID_RESULT, cause).to_response(
                call
            )
        return Response(call, _OK, f'{{"status":"ok","value":{text}}}', value)

    def parse_value(self, data: object) -> Any:
        """Return JSON `data` as the return type, without coercion. Raise ValueError otherwise."""
        # The schemas stop at the first error, where pydantic would store every one.
        if not any(validator.is_valid(data) for validator in self._validators):
            raise ValueError("The value does not match the tool's return type.")
        return self._adapter.validate_json(jiter.to_json(data), strict=True, by_name=True)

    def restore_value(self, data: object) -> Any:
        """Return stored JSON `data` as the return type if that round-trips, or else unchanged."""
        with suppress(Exception):
            value = self.parse_value(data)
            if self.parse_value(json.loads(self._serializer.to_json(value))) == value:
                return value
        return data

    @cached_property
    def _validators(self) -> list[Validator]:
        schemas = [self._adapter.json_schema(by_alias=by_alias) for by_alias in (False, True)]
        return [Validator(schema, check_formats=False) for schema in schemas]

    def _serialize_value(self, value: Any) -> tuple[Any, str]:
        if type(value) is GeneratorType:
            raise TypeError("return a list, not a generator.")
        value = self._validate(value, strict=True)
        if self._has_classes:
            _revalidate_instances(value, set())
        text = self._serializer.to_json(value, warnings="error").decode()
        # JSON has no NaN or infinity, and pydantic would write null.
        if "null" in text or "NaN" in text or "Infinity" in text:
            _check_finite(self._serializer.to_python(value))
        return value, text

    def _mask_result(self, value: Any, text: str, secrets: tuple[str, ...]) -> tuple[Any, str]:
        """Rebuild a value that holds a secret from its masked JSON, which omits hidden fields."""
        data = jiter.from_json(text.encode())
        masked = mask_secrets(data, secrets)
        if masked == data and not contains_secret(repr(value), secrets):
            return value, text
        value = self._validate(masked, strict=False, by_name=True, extra="ignore")
        return value, to_json(masked).decode()


@lru_cache(maxsize=1024)
def _get_adapter(hint: Any, spelling: str = "") -> TypeAdapter[Any]:
    """`spelling` is part of the cache key, since `int | str` equals `str | int`."""
    return TypeAdapter(hint)


def _reject_large_result(char_count: int, max_chars: float) -> CallRejectedError:
    message = (
        f"The tool ran, but its result has {char_count:,} characters and the limit is "
        f"{max_chars:,}. Request less, or one page at a time. Do not repeat a write."
    )
    cause = ValueError(f"The result exceeds max_result_chars={max_chars}. Paginate it.")
    return CallRejectedError(Gate.RESULT, Status.ERROR, message, cause)


def _get_children(value: object) -> Iterable[object]:
    if isinstance(value, Mapping):
        return value.values()
    return value if isinstance(value, list | tuple | set | frozenset | deque) else ()


def _check_finite(value: object) -> None:
    value = value.value if isinstance(value, Enum) else value
    if isinstance(value, float) and not isfinite(value):
        raise ValueError(f"JSON cannot represent {value}.")
    for item in _get_children(value):
        _check_finite(item)


def _revalidate_instances(value: Any, visited_ids: set[int]) -> None:
    """pydantic trusts an instance, but its fields may have been changed since it was built."""
    if type(value) in (str, int, float, bool, NoneType) or id(value) in visited_ids:
        return
    children = _get_children(value)
    if isinstance(value, BaseModel) or dataclasses.is_dataclass(type(value)):
        visited_ids.add(id(value))  # a field that is not serialized can refer to its parent
        fields = get_field_values(value)
        if adapter := _get_revalidator(value.__class__):
            data = value.root if isinstance(value, RootModel) else fields
            adapter.validate_python(
                data, strict=False, by_name=True, by_alias=False, extra="ignore"
            )
        children = fields.values()
    for item in children:
        _revalidate_instances(item, visited_ids)


@lru_cache(maxsize=1024)
def _get_revalidator(cls: Any) -> TypeAdapter[Any] | None:
    """Return None if validating `cls` again would run the programmer's code a second time."""
    decorators = getattr(cls, "__pydantic_decorators__", None)
    hints = get_field_hints(cls, {}).values()
    parts = [part for hint in hints for part in iter_hints(hint, include_fields=False)]
    runs_code = (
        (decorators and (decorators.field_validators or decorators.model_validators))
        or getattr(cls, "__pydantic_post_init__", None)
        or getattr(cls, "__pydantic_custom_init__", False)
        or hasattr(cls, "__post_init__")
        or any(hasattr(part, "func") or type(part).__name__ in _DECODING_HINTS for part in parts)
    )
    with suppress(PydanticUserError):
        if not runs_code and (adapter := TypeAdapter(cls)).pydantic_complete:
            return adapter
    return None


def describe_exception(
    gate: Gate, error: BaseException, secrets: tuple[str, ...] = (), is_write: bool = False
) -> CallRejectedError:
    """Return what the model reads of `error`. Only a ToolError's message was written for it.

    `is_write` says that the function may have had an effect before it raised.
    """
    if secrets:
        error = mask_exception(error, secrets)
    status = Status.NOT_FOUND if isinstance(error, NotFound) else Status.ERROR
    message = "" if is_write else TOOL_CRASHED_MESSAGE
    if isinstance(error, ToolError):
        with suppress(Exception):  # str(error) can fail
            message = mask_secrets(str(error), secrets)
    if isinstance(error, OutcomeUnknownError) or (is_write and not isinstance(error, ToolError)):
        detail = message.removesuffix(OUTCOME_UNKNOWN_MESSAGE).rstrip()
        message = f"{detail} {OUTCOME_UNKNOWN_MESSAGE}".lstrip()
        return CallRejectedError(gate, status, message, error, outcome_unknown=True)
    return CallRejectedError(gate, status, message or f"The tool reported {status}.", error)


def build_unknown_outcome(call: ToolCall) -> Response:
    """Return the response for a call that started and has no recorded result."""
    return describe_exception(Gate.RUN, OutcomeUnknownError()).to_response(call)
