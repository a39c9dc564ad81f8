"""Generate the JSON Schema that the model reads from a function's parameters."""

import json
from collections.abc import Iterable
from functools import lru_cache
from inspect import Parameter
from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import Field, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import PydanticSerializationError

from toolkit.core.validation.signature import Signature
from toolkit.core.validation.type_hints import is_standard_hint


def generate_schema(signature: Signature) -> dict[str, Any]:
    """Return the schema of the model's arguments. Raise TypeError for an unusable parameter."""
    for parameter in signature.arguments:
        _check_parameter(parameter)
    if all(map(_is_cacheable, signature.arguments)):
        return _combine_cached_schemas(signature.arguments)
    adapter = signature.build_adapter(build_arguments_type(signature.arguments))
    return adapter.json_schema(schema_generator=SpecGenerator)


def build_arguments_type(parameters: Iterable[Parameter], *metadata: Any) -> Any:
    """Return a TypedDict of `parameters`. Unlike a model, it allows any name: json, copy, _x."""
    fields = {p.name: _build_field(p.annotation, p.default, metadata) for p in parameters}
    return TypedDict("arguments", fields)  # type: ignore[operator]


def _build_field(hint: Any, default: Any, metadata: tuple[Any, ...]) -> Any:
    if default is Parameter.empty:
        return Annotated[hint, *metadata] if metadata else hint
    if isinstance(default, FieldInfo):
        return Annotated[hint, default, *metadata]
    return NotRequired[Annotated[hint, Field(default=default), *metadata]]


def _check_parameter(parameter: Parameter) -> None:
    name = parameter.name
    if parameter.kind not in (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY):
        raise TypeError(f"a model passes arguments by name, so remove the / or * at {name!r}.")
    if parameter.annotation is Parameter.empty:
        raise TypeError(f"give {name!r} a type hint, such as `{name}: str`.")


def _is_cacheable(parameter: Parameter) -> bool:
    default = parameter.default
    is_immutable = default is Parameter.empty or type(default) in (
        str,
        int,
        float,
        bool,
        type(None),
    )
    return is_immutable and is_standard_hint(parameter.annotation)


def _combine_cached_schemas(parameters: list[Parameter]) -> dict[str, Any]:
    """Return the object schema as pydantic writes it, with its keys in the same order."""
    properties = {
        p.name: _generate_property(p.annotation, p.default, repr((p.annotation, p.default)))
        for p in parameters
    }
    required = [p.name for p in parameters if p.default is Parameter.empty]
    return {
        "additionalProperties": False,
        "properties": {name: json.loads(text) for name, text in properties.items()},
        **({"required": required} if required else {}),
        "type": "object",
    }


@lru_cache(maxsize=1024)
def _generate_property(hint: Any, default: Any, spelling: str) -> str:
    """`spelling` is part of the cache key: `int | str` equals `str | int`, and 1 equals True."""
    parameter = Parameter("value", Parameter.KEYWORD_ONLY, annotation=hint, default=default)
    adapter: TypeAdapter[Any] = TypeAdapter(build_arguments_type([parameter]))
    return json.dumps(adapter.json_schema(schema_generator=SpecGenerator)["properties"]["value"])


class SpecGenerator(GenerateJsonSchema):
    """pydantic's JSON Schema, with closed objects and without titles that repeat a name."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def encode_default(self, dft: Any) -> Any:
        default = super().encode_default(dft)
        try:
            json.dumps(default, allow_nan=False)
        except ValueError:
            raise PydanticSerializationError("JSON cannot represent this default") from None
        return default

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        return _close_object(super().model_schema(schema))

    def dataclass_schema(self, schema: Any) -> JsonSchemaValue:
        return _close_object(super().dataclass_schema(schema))

    def typed_dict_schema(self, schema: Any) -> JsonSchemaValue:
        return _close_object(super().typed_dict_schema(schema))

    def dict_schema(self, schema: Any) -> JsonSchemaValue:
        result = _close_object(super().dict_schema(schema))
        if schema.get("keys_schema", {}).get("type") == "int":  # "1" and "01" would collide
            result["propertyNames"] = {"pattern": "^(0|-?[1-9][0-9]*)$"}
        return result

    def decimal_schema(self, schema: Any) -> JsonSchemaValue:
        result = super().decimal_schema(schema)
        result["anyOf"][-1].setdefault("pattern", r"^-?[0-9]+(\.[0-9]+)?$")
        return result

    def tagged_union_schema(self, schema: Any) -> JsonSchemaValue:
        result = super().tagged_union_schema(schema)
        if "discriminator" in result:  # pydantic requires the tag even if it has a default
            result["required"] = [result["discriminator"]["propertyName"]]
        return result


def _close_object(schema: JsonSchemaValue) -> JsonSchemaValue:
    schema.pop("title", None)
    if "properties" in schema or "patternProperties" in schema:
        schema.setdefault("additionalProperties", False)
    return schema
