"""Convert a tool's JSON Schema to a form that every provider accepts.

Only the schema in the request changes. The dispatcher validates calls against the original.
"""

import copy
import json
import re
from collections.abc import Iterator
from typing import Any

lazy from referencing.jsonschema import DRAFT202012

from toolkit.models.wire.serialization import Json

UNSUPPORTED_ROOT_KEYWORDS = ("anyOf", "oneOf", "allOf", "not", "enum", "const")

# The subset of JSON Schema that OpenAI documents for strict mode.
STRICT_KEYWORDS = frozenset(
    {"type", "title", "description", "enum", "const", "anyOf", "$ref", "$defs", "definitions"}
    | {"properties", "required", "additionalProperties", "items", "minItems", "maxItems"}
    | {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
    | {"pattern", "format"}
)
STRICT_FORMATS = frozenset(
    {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
)
_DEFINITION_REFERENCE = re.compile(r"#/(\$defs|definitions)/([\w.-]+)")
_REGEX_LOOKAROUND = re.compile(r"\(\?<?[=!]")


def convert_schema(schema: Json) -> Json:
    """Return a draft 2020-12 copy of `schema` whose root is an object with `properties`.

    Every array gets `items`. UNSUPPORTED_ROOT_KEYWORDS move into the root's description.
    """
    schema = copy.deepcopy(schema)
    for subschema in _iterate_subschemas(schema):
        _upgrade_keywords(subschema)
        if _allows_type(subschema, "array"):
            subschema.setdefault("items", {})
    if target := _DEFINITION_REFERENCE.fullmatch(schema.get("$ref", "")):
        definition = schema[target[1]][target[2]]
        if isinstance(definition, dict) and not definition.keys() & schema.keys() - {"type"}:
            del schema["$ref"]
            schema |= copy.deepcopy(definition)
    if rules := {key: schema.pop(key) for key in UNSUPPORTED_ROOT_KEYWORDS if key in schema}:
        note = f"The arguments must also fit this schema: {json.dumps(rules, ensure_ascii=False)}"
        schema["description"] = f"{schema.get('description', '')} {note}".lstrip()
    return schema | {"type": "object", "properties": schema.get("properties", {})}


def _upgrade_keywords(schema: Json) -> None:
    """Replace the keywords of drafts 4 to 2019-09 in `schema` with those of draft 2020-12."""
    schema.pop("$schema", None)
    schema.pop("$recursiveAnchor", None)
    if "$recursiveRef" in schema:
        schema["$ref"] = schema.pop("$recursiveRef")
    for key in ("id", "$id"):
        if isinstance(schema.get(key), str) and re.fullmatch("#.+", schema[key]):
            schema["$anchor"] = schema.pop(key)[1:]
    if isinstance(schema.get("items"), list):
        if prefix_items := schema.pop("items"):
            schema["prefixItems"] = prefix_items
        schema["items"] = schema.pop("additionalItems", {})
    for name, dependency in schema.pop("dependencies", {}).items():
        keyword = "dependentRequired" if isinstance(dependency, list) else "dependentSchemas"
        schema.setdefault(keyword, {})[name] = dependency
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)
    if "$ref" in schema:  # a JSON pointer must follow the keywords that were renamed
        for old, new in (
            (r"items(?=/\d)", "prefixItems"),
            (r"additionalItems\b", "items"),
            (r"dependencies\b", "dependentSchemas"),
        ):
            pattern = rf"(?<!/properties)(?<!/definitions)(?<!/\$defs)/{old}"
            schema["$ref"] = re.sub(pattern, f"/{new}", schema["$ref"])


def supports_strict_mode(schema: Json) -> bool:
    """Return whether OpenAI's strict mode accepts the keywords and the size of `schema`."""
    subschemas = list(_iterate_subschemas(schema))
    if not all(map(_has_strict_keywords, subschemas)):
        return False
    properties = [name for item in subschemas for name in item.get("properties", ())]
    definitions = [*schema.get("$defs", ()), *schema.get("definitions", ())]
    constants = [item["const"] for item in subschemas if "const" in item]
    enums = [item["enum"] for item in subschemas if "enum" in item]
    enum_values = [value for enum in enums for value in enum]
    return (
        _measure_object_depth(schema) <= 10
        and len(properties) <= 5000
        and len(enum_values) <= 1000
        and _count_characters([*properties, *definitions, *constants, *enum_values]) <= 120_000
        and all(len(enum) <= 250 or _count_characters(enum) <= 15_000 for enum in enums)
    )


def _has_strict_keywords(schema: Json) -> bool:
    """Return whether strict mode accepts the keywords of `schema`, ignoring its subschemas."""
    if "$ref" in schema:
        is_definition = schema["$ref"] == "#" or _DEFINITION_REFERENCE.fullmatch(schema["$ref"])
        return len(schema) == 1 and bool(is_definition)
    properties = schema.get("properties", {})
    is_closed = schema.get("additionalProperties") is False
    is_all_required = set(schema.get("required", ())) == properties.keys()
    children = [*properties.values(), *schema.get("anyOf", ()), schema.get("items", {})]
    return (
        schema.keys() <= STRICT_KEYWORDS
        and bool(schema.keys() & {"type", "anyOf"})
        and all(isinstance(child, dict) for child in children)
        and (not _allows_type(schema, "object") or (is_closed and is_all_required))
        and ("format" not in schema or schema["format"] in STRICT_FORMATS)
        and not _REGEX_LOOKAROUND.search(schema.get("pattern", ""))
    )


def _count_characters(values: list[Any]) -> int:
    return sum(len(str(value)) for value in values)


def _measure_object_depth(schema: Any) -> int:
    """Return the nesting depth of objects in `schema`, without following `$ref`."""
    if not isinstance(schema, dict):
        return 0
    depths = map(_measure_object_depth, DRAFT202012.subresources_of(schema))
    return _allows_type(schema, "object") + max(depths, default=0)


def _allows_type(schema: Json, type_name: str) -> bool:
    types = schema.get("type", [])
    return type_name == types or (isinstance(types, list) and type_name in types)


def _iterate_subschemas(schema: Any) -> Iterator[Json]:
    """Yield `schema`, then its subschemas. The caller may modify each before it is traversed."""
    if isinstance(schema, dict):
        yield schema
        for subschema in DRAFT202012.subresources_of(schema):
            yield from _iterate_subschemas(subschema)
