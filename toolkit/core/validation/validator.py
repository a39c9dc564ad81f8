"""The one validator: jsonschema-rs decides whether parsed arguments satisfy a spec."""

import time
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import jsonschema_rs

from toolkit.core.messages import truncate_text
from toolkit.core.validation.formats import FORMATS, UNENFORCED_FORMATS
from toolkit.core.validation.json_parsing import InvalidArgumentsError, format_path

MAX_BACKTRACKING_LENGTH = 4096
MAX_BACKTRACKING_SECONDS = 1.0

_LINEAR_TIME = jsonschema_rs.RegexOptions()
_FORMAT_CHECKS: dict[str, Any] = {
    **{name: string_format.pattern.fullmatch for name, string_format in FORMATS.items()},
    **dict.fromkeys(UNENFORCED_FORMATS, lambda text: True),
}


class Validator:
    """A compiled JSON Schema. Patterns are ECMA-262, and no `$ref` is fetched.

    Raise TypeError if `schema` is invalid or refers to another document.
    """

    def __init__(self, schema: dict[str, Any], *, check_formats: bool) -> None:
        self.schema, self.check_formats = schema, check_formats
        self._options: dict[str, Any] = {
            "offline": True,
            "pattern_options": _LINEAR_TIME,
            "validate_formats": check_formats,
            "formats": _FORMAT_CHECKS if check_formats and "format" in repr(schema) else None,
        }
        try:
            self.is_valid = jsonschema_rs.validator_for(schema, **self._options).is_valid
        except ValueError:  # it may be only that a pattern needs backtracking
            self._options["keywords"] = {"pattern": _BoundedPattern}
            self.is_valid = self._compile_with_backtracking()

    def _compile_with_backtracking(self) -> Any:
        try:
            jsonschema_rs.validator_for(self.schema, offline=True)
        except ValueError as error:
            location = format_path(["parameters", *getattr(error, "instance_path", ())])
            reason = truncate_text(getattr(error, "message", str(error)), 200)
            raise TypeError(f"{location} is not a valid JSON Schema: {reason}.") from None
        try:
            compiled = jsonschema_rs.validator_for(self.schema, **self._options)
        except ValueError:
            raise TypeError(
                "patternProperties cannot use lookarounds or backreferences. Use propertyNames."
            ) from None

        def is_valid(value: Any) -> bool:
            _budget.set(budget := _Budget(time.thread_time() + MAX_BACKTRACKING_SECONDS))
            result = compiled.is_valid(value)
            if budget.is_exceeded:  # under "not", a pattern that gave up would count as a pass
                raise InvalidArgumentsError(
                    "The arguments are too long or too complex for a pattern in the spec. "
                    f"Send at most {MAX_BACKTRACKING_LENGTH} characters in such a field."
                )
            return result

        return is_valid

    @property
    def root(self) -> Subschema:
        return Subschema(self, "#", self.schema)

    @cached_property
    def subschema_validators(self) -> jsonschema_rs.ValidatorMap:
        return jsonschema_rs.validator_map_for(self.schema, **self._options)


@dataclass(frozen=True, slots=True)
class Subschema:
    """One node of a validator's schema, addressed by its JSON pointer."""

    validator: Validator
    pointer: str
    contents: Any

    @property
    def keywords(self) -> dict[str, Any]:
        """The node's keywords. The schemas `true` and `false` have none."""
        return self.contents if isinstance(self.contents, dict) else {}

    def accepts(self, value: Any) -> bool:
        compiled = self.validator.subschema_validators.get(self.pointer)
        return compiled is None or compiled.is_valid(value)

    def get_child(self, *steps: str | int) -> Subschema:
        pointer, contents = self.pointer, self.contents
        for step in steps:
            pointer += "/" + str(step).replace("~", "~0").replace("/", "~1")
            contents = contents[int(step) if isinstance(contents, list) else step]
        return Subschema(self.validator, pointer, contents)

    def get_branches(self, *keywords: str) -> list[Subschema]:
        """Return the members of the named keywords, such as "anyOf"."""
        return [
            self.get_child(keyword, index)
            for keyword in keywords
            for index in range(len(self.keywords.get(keyword, ())))
        ]

    def resolve_reference(self) -> Subschema:
        """Return the target of `$ref` if it is a JSON pointer, and otherwise this node."""
        reference = unquote(self.keywords.get("$ref", "?"))
        if reference not in self.validator.subschema_validators:
            return self
        steps = (step.replace("~1", "/").replace("~0", "~") for step in reference.split("/")[1:])
        return self.validator.root.get_child(*steps)

    def iter_item_schemas(self, key: str | int) -> Iterator[Subschema]:
        """Yield the nodes that apply to the property or array index `key`."""
        keywords = self.keywords
        if isinstance(key, int):
            if key < len(keywords.get("prefixItems", ())):
                yield self.get_child("prefixItems", key)
            elif isinstance(keywords.get("items"), dict):
                yield self.get_child("items")
        elif key in keywords.get("properties", ()):
            yield self.get_child("properties", key)
        elif patterns := keywords.get("patternProperties"):
            for pattern in patterns:
                if jsonschema_rs.is_valid({"pattern": pattern}, key):
                    yield self.get_child("patternProperties", pattern)
        elif isinstance(keywords.get("additionalProperties"), dict):
            yield self.get_child("additionalProperties")


@dataclass
class _Budget:
    deadline: float
    is_exceeded: bool = False


_budget: ContextVar[_Budget] = ContextVar("backtracking_budget")


class _BoundedPattern:
    """The `pattern` keyword, with a limit on the work that a backtracking pattern may do."""

    def __init__(self, parent_schema: dict[str, Any], value: Any, schema_path: list[Any]) -> None:
        try:
            self._compiled = jsonschema_rs.validator_for(
                {"pattern": value}, pattern_options=_LINEAR_TIME
            )
            self._backtracks = False
        except ValueError:
            self._compiled, self._backtracks = jsonschema_rs.validator_for({"pattern": value}), True

    def validate(self, instance: Any) -> None:
        if not isinstance(instance, str):
            return
        budget = _budget.get(None) or _Budget(float("inf"))
        is_too_long = len(instance) > MAX_BACKTRACKING_LENGTH
        if self._backtracks and (is_too_long or time.thread_time() > budget.deadline):
            budget.is_exceeded = True
            raise ValueError("The backtracking budget is exceeded.")
        try:
            self._compiled.validate(instance)
        except jsonschema_rs.ValidationError as error:
            if not isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Pattern):
                budget.is_exceeded = True
            raise
