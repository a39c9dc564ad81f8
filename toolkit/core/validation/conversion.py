"""Convert arguments that satisfy the spec to the function's Python types, with pydantic.

pydantic runs in lax mode, since the spec has already rejected coercions such as "7" for an int.
Three types need preparation first. In a union, pydantic could pick a member that the spec
rejects, and it takes exponential time on a recursive one. In a dict or a set, two distinct
JSON values can convert to equal keys.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cache, reduce
from operator import or_
from typing import Any, Literal

from pydantic import GetPydanticSchema
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import SchemaValidator, ValidationError, core_schema

from toolkit.core.validation.json_parsing import (
    InvalidArgumentsError,
    Path,
    format_path,
    iter_items,
)
from toolkit.core.validation.schema_generation import SpecGenerator, build_arguments_type
from toolkit.core.validation.signature import Signature
from toolkit.core.validation.validator import Subschema, Validator

MAX_UNION_PATHS = 256
MAX_KEY_PATH_LENGTH = 1000
MAX_HASH_COLLISIONS = 256
_MARK = "x-prepare"  # marks a subschema whose values need preparation
_CLASS = "x-class"
_KEYS = "x-keys"
_UNION = "x-union"
_TUPLE = "x-tuple"  # marks an enum whose values are tuples, which arrive as lists
_PARSER = "x-parser"  # marks a scalar whose Python type differs from its JSON type
_PARSED_TYPES = frozenset(
    {"date", "time", "datetime", "timedelta", "decimal", "uuid", "bytes", "enum", "lax-or-strict"}
)
_SCALAR_TYPES = frozenset({"any", "str", "int", "float", "bool", "none", "literal"})


class Converter:
    """Converts one tool's arguments."""

    def __init__(self, signature: Signature) -> None:
        arguments_type = build_arguments_type(signature.arguments, _WITHOUT_MULTIPLE_OF)
        self.adapter = signature.build_adapter(arguments_type)
        self._validate = self.adapter.validator.validate_python
        self._generator = _MarkingGenerator()
        self._build_adapter = cache(signature.build_adapter)
        schema = self._generator.generate(self.adapter.core_schema)
        self.has_default_factory = self._generator.has_default_factory
        # In `Model | dict`, the model would accept a dict with other keys, and drop them.
        classes = [item for item in schema.get("$defs", {}).values() if "properties" in item]
        has_open_class = any(item.get("additionalProperties") is not False for item in classes)
        must_forbid = self._generator.has_dict_member and not has_open_class
        self._extra: Literal["forbid"] | None = "forbid" if must_forbid else None
        self._root = Validator(schema, check_formats=True).root if _mark_ancestors(schema) else None

    def convert(self, data: dict[str, Any]) -> dict[str, Any]:
        """Return the keyword arguments. Raise InvalidArgumentsError, or what a validator raises."""
        if self._root is not None:
            data = self._prepare_value(self._root, data, (), 1)
        arguments: dict[str, Any] = self._validate(data, strict=False, extra=self._extra)
        return arguments

    def dump(self, arguments: dict[str, Any]) -> Any:
        """Return converted `arguments` as JSON data, with their defaults."""
        return self.adapter.dump_python(
            arguments, mode="json", by_alias=True, round_trip=True, warnings=False
        )

    def _prepare_value(
        self, schema: Subschema, value: Any, path: Path, union_paths: int, has_rival: bool = False
    ) -> Any:
        """`has_rival` says that another member of a union could coerce `value`."""
        if has_rival and _PARSER in schema.keywords and not isinstance(value, dict | list):
            return self._validate_at_path(
                path, self._generator.compile_validator(schema.keywords[_PARSER]), value
            )
        schema = schema.resolve_reference()
        has_rival &= _CLASS not in schema.keywords
        if type(value) is float and schema.keywords.get("type") == "integer":
            return int(value)  # `bool | int` would convert 1.0 to True
        if not (has_rival or _MARK in schema.keywords):
            return value
        if _TUPLE in schema.keywords and isinstance(value, list):
            return tuple(value)
        if branches := schema.get_branches("anyOf", "oneOf"):
            return self._prepare_union(schema, branches, value, path, union_paths, has_rival)
        if _KEYS in schema.keywords:
            self._check_distinct(schema.keywords[_KEYS], value, path)
        prepared = value.copy() if isinstance(value, dict | list) else value
        for key, item in iter_items(value):
            if isinstance(item, dict | list) and len(repr((path, key))) > MAX_KEY_PATH_LENGTH:
                # pydantic copies the path into every error below it.
                raise InvalidArgumentsError(f"{format_path((*path, key))}: the key is too long.")
            for child in schema.iter_item_schemas(key):
                prepared[key] = self._prepare_value(
                    child, item, (*path, key), union_paths, has_rival
                )
        return prepared

    def _prepare_union(
        self,
        schema: Subschema,
        branches: list[Subschema],
        value: Any,
        path: Path,
        union_paths: int,
        has_rival: bool,
    ) -> Any:
        """Build a model or dataclass member here, so that pydantic only has to check its class."""
        members = [branch.resolve_reference() for branch in branches]
        matches = [member for member in members if member.accepts(value)]
        if not matches:
            return value
        json_type = matches[0].keywords.get("type")
        rival_count = sum(member.keywords.get("type") == json_type for member in members)
        is_tagged = "discriminator" in schema.keywords
        is_ambiguous = rival_count > 1 and isinstance(value, dict | list) and not is_tagged
        has_only_classes = all(_CLASS in match.keywords for match in matches)
        if (
            is_ambiguous
            and not has_only_classes
            and (union_paths := union_paths * rival_count) > MAX_UNION_PATHS
        ):
            raise InvalidArgumentsError(f"{format_path(path)}: the unions are nested too deeply.")
        is_decided = len(matches) == 1 or "enum" in matches[0].keywords
        has_rival = is_decided and (has_rival or _UNION in schema.keywords)
        prepared = self._prepare_value(
            branches[members.index(matches[0])], value, path, union_paths, has_rival
        )
        if not (is_ambiguous and has_only_classes):
            return prepared
        classes = [self._generator.classes[match.keywords[_CLASS]] for match in matches]
        return self._validate_at_path(
            path, self._build_adapter(reduce(or_, classes)).validator, prepared
        )

    def _validate_at_path(self, path: Path, validator: Any, value: Any) -> Any:
        try:
            return validator.validate_python(value, strict=False, extra=self._extra)
        except ValidationError as error:
            raise ConversionError(path, error) from None

    def _check_distinct(self, index: int, keys: Iterable[Any], path: Path) -> None:
        validator = self._generator.compile_validator(index)
        converted = [self._validate_at_path(path, validator, key) for key in keys]
        try:
            hash_counts = Counter(map(hash, converted))
        except TypeError:  # pydantic reports an unhashable item
            return
        if max(hash_counts.values(), default=0) > MAX_HASH_COLLISIONS:  # quadratic time in a set
            raise InvalidArgumentsError(f"{format_path(path)}: too many keys or items collide.")
        if len(set(converted)) < len(converted):
            raise InvalidArgumentsError(
                f"{format_path(path)}: two keys or items are equal after conversion."
            )


class ConversionError(Exception):
    """pydantic rejects the part of the arguments at `path`."""

    def __init__(self, path: Path, error: ValidationError) -> None:
        self.path, self.error = path, error


def _remove_multiple_of(schema: Any) -> Any:
    """pydantic tests `multiple_of` in binary floats, and so rejects 123456789.99 for 0.01."""
    if schema.get("type") == "float":
        schema.pop("multiple_of", None)
    elif "ref" not in schema:  # a model keeps its own validator
        for child in (schema.get(key) for key in ("schema", "items_schema", "values_schema")):
            if isinstance(child, dict):
                _remove_multiple_of(child)
    return schema


_WITHOUT_MULTIPLE_OF = GetPydanticSchema(lambda hint, handler: _remove_multiple_of(handler(hint)))


class _MarkingGenerator(SpecGenerator):
    """Generates the spec with marks that link its subschemas to pydantic's types."""

    def __init__(self) -> None:
        super().__init__()
        self.has_default_factory = self.has_dict_member = False
        self.classes: list[type] = []
        self._schemas: list[Any] = []
        self._definitions: dict[str, Any] = {}
        self._raw_depth = 0  # the number of enclosing validators that expect the JSON value
        self.compile_validator = cache(self._compile_validator)

    def _compile_validator(self, index: int) -> SchemaValidator:
        schema = core_schema.definitions_schema(self._schemas[index], [*self._definitions.values()])
        return SchemaValidator(schema)

    def _mark_keys(self, result: JsonSchemaValue, key_schema: Any) -> JsonSchemaValue:
        self._schemas.append(key_schema)
        return {**result, _MARK: True, _KEYS: len(self._schemas) - 1}

    def _mark_class(self, result: JsonSchemaValue, cls: type) -> JsonSchemaValue:
        if getattr(cls, "__parameters__", ()):  # the class alone lacks its type arguments
            return result
        self.classes.append(cls)
        return {**result, _CLASS: len(self.classes) - 1}

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        is_raw = schema["type"] in ("function-before", "function-wrap")
        self._raw_depth += is_raw
        result = super().generate_inner(schema)
        self._raw_depth -= is_raw
        target = self._definitions.get(schema.get("schema_ref"), schema)
        if self._raw_depth or target["type"] not in _PARSED_TYPES:
            return result
        self._schemas.append(schema)
        return {**result, _PARSER: len(self._schemas) - 1}

    def definitions_schema(self, schema: Any) -> JsonSchemaValue:
        self._definitions |= {item["ref"]: item for item in schema["definitions"]}
        return super().definitions_schema(schema)

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        self.has_default_factory |= "default_factory" in schema
        return super().default_schema(schema)

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        return self._mark_class(super().model_schema(schema), schema["cls"])

    def dataclass_schema(self, schema: Any) -> JsonSchemaValue:
        return self._mark_class(super().dataclass_schema(schema), schema["cls"])

    def enum_schema(self, schema: Any) -> JsonSchemaValue:
        has_tuples = any(type(member.value) is tuple for member in schema["members"])
        return super().enum_schema(schema) | ({_MARK: True, _TUPLE: True} if has_tuples else {})

    def union_schema(self, schema: Any) -> JsonSchemaValue:
        result = super().union_schema(schema)
        self.has_dict_member |= any("additionalProperties" in m for m in result.get("anyOf", ()))
        return {**result, _MARK: True, _UNION: True}

    def get_union_of_schemas(self, schemas: list[JsonSchemaValue]) -> JsonSchemaValue:
        """Keep members with equal schemas, such as a list and a tuple: pydantic tries each."""
        return {"anyOf": schemas}

    def dict_schema(self, schema: Any) -> JsonSchemaValue:
        result, keys = super().dict_schema(schema), schema.get("keys_schema", {"type": "any"})
        if keys not in ({"type": "any"}, {"type": "str"}):
            return self._mark_keys(result, keys)
        if schema.get("values_schema", {"type": "any"})["type"] not in _SCALAR_TYPES:
            result[_MARK] = True
        return result

    frozendict_schema = ordered_dict_schema = counter_schema = dict_schema

    def set_schema(self, schema: Any) -> JsonSchemaValue:
        items = schema.get("items_schema", {"type": "any"})
        return self._mark_keys(super().set_schema(schema), items)

    frozenset_schema = set_schema


def _mark_ancestors(root: dict[str, Any]) -> bool:
    """Mark every subschema from which a marked one is reachable. Return whether `root` is."""
    definitions = root.get("$defs", {})

    def mark_node(node: Any) -> bool:
        is_marked = any([mark_node(child) for _, child in iter_items(node)])  # noqa: C419
        if not isinstance(node, dict):
            return is_marked
        target = definitions.get(str(node.get("$ref")).rpartition("/")[2], {})
        if is_marked or _MARK in target:
            node[_MARK] = True
        return _MARK in node

    # Each pass follows one more reference.
    return all(mark_node(root) for _ in range(len(definitions) + 1))
