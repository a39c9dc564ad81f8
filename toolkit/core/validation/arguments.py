"""The arguments gate: parse once, validate against the spec, then convert."""

import copy
from decimal import Decimal
from functools import cached_property
from typing import Any

from pydantic import ValidationError

from toolkit.core.messages import CallRejectedError, Gate, Status, ToolError, truncate_text
from toolkit.core.validation.conversion import ConversionError, Converter
from toolkit.core.validation.error_messages import describe_errors
from toolkit.core.validation.json_parsing import (
    InvalidArgumentsError,
    Path,
    format_json,
    format_path,
    iter_items,
    parse_arguments,
)
from toolkit.core.validation.signature import Signature
from toolkit.core.validation.validator import Validator


class ArgumentParser:
    """Validates one tool's arguments. `is_generated` says that `schema` came from type hints."""

    def __init__(self, schema: dict[str, Any], signature: Signature, *, is_generated: bool) -> None:
        if not isinstance(schema, dict) or "object" not in str(schema.get("type", "object")):
            raise TypeError('parameters must be a JSON Schema with "type": "object".')
        self._validator = Validator(copy.deepcopy(schema), check_formats=is_generated)
        self._signature, self._is_generated = signature, is_generated
        injected = {signature.caller_parameter, signature.context_parameter} - {None}
        self._reserved_names = {*injected, *signature.bound_names}
        if not is_generated and (names := self._reserved_names & {*schema.get("properties", ())}):
            raise TypeError(f"the spec lets the model set {names.pop()!r}. Rename that parameter.")

    @cached_property
    def converter(self) -> Converter | None:
        """None for a schema that was passed in: its function gets JSON values."""
        return Converter(self._signature) if self._is_generated else None

    def parse(self, arguments: object) -> dict[str, Any]:
        """Return the function's keyword arguments, or raise CallRejectedError."""
        data = parse_arguments(arguments)
        if not self._validator.is_valid(data):
            raise InvalidArgumentsError(describe_errors(self._validator.root, data))
        try:
            if (converter := self.converter) is not None:
                return converter.convert(data)
            if names := self._reserved_names & data.keys():
                raise InvalidArgumentsError(f"{names.pop()}: unknown field.")
            _normalize_numbers(data)
            return data
        except CallRejectedError:
            raise
        except ValidationError as error:
            raise _describe_conversion_error((), error, arguments) from None
        except ConversionError as nested:
            raise _describe_conversion_error(nested.path, nested.error, arguments) from None
        except ToolError as error:
            raise InvalidArgumentsError(truncate_text(str(error), 200)) from None
        except (Exception, SystemExit) as error:
            message = "The tool failed unexpectedly while checking its arguments."
            raise CallRejectedError(Gate.ARGUMENTS, Status.ERROR, message, error) from None


def _normalize_numbers(container: Any) -> None:
    """Replace whole floats by ints, in place. Reject a number that a float would round."""
    for key, item in container.items() if type(container) is dict else enumerate(container):
        item_type = type(item)
        if item_type is str or item_type is int:
            continue
        if item_type is dict or item_type is list:
            _normalize_numbers(item)
        elif item_type is float and item.is_integer():
            container[key] = int(item)
        elif item_type is Decimal:
            if Decimal(f"{float(item):.17g}") != item:  # how C programs print a float
                raise InvalidArgumentsError(
                    f"{format_path([key])}: expected a number of at most 15 significant digits, "
                    f"got {truncate_text(str(item), 40)}."
                )
            container[key] = float(item)


def _describe_conversion_error(
    prefix: Path, error: ValidationError, arguments: object
) -> InvalidArgumentsError:
    """Describe a value that the spec allows but a type or a validator rejects."""
    details = error.errors(include_url=False, include_input=False)[0]
    path: Path = ()
    value: Any = parse_arguments(arguments)  # a validator may have modified the first copy
    for step in (*prefix, *details["loc"]):  # a location also names members of unions
        if step in (items := dict(iter_items(value))):
            path, value = (*path, step), items[step]
    reason = truncate_text(details["msg"].removeprefix("Value error, ").rstrip("."), 200)
    return InvalidArgumentsError(f"{format_path(path)}: {reason}, got {format_json(value)}.")
