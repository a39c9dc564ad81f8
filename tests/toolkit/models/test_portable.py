"""Conversion of imported tool names and schemas."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator, validators

from toolkit import Dispatcher, Tool, ToolCall, ToolSpec
from toolkit.core import PORTABLE_NAME_PATTERN
from toolkit.models.portable import Names
from toolkit.models.schemas import convert_schema, supports_strict_mode


def assert_reversible(tool_names):
    names = Names(tool_names)
    for name in tool_names:
        assert PORTABLE_NAME_PATTERN.fullmatch(names.out(name))
        assert names.back(names.out(name)) == name
        assert names.out(name) == name or not PORTABLE_NAME_PATTERN.fullmatch(name)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("a1._/- é\n", min_size=1) | st.text(min_size=1)))
def test_name_mapping_is_reversible(tool_names):
    assert_reversible(tool_names)


def test_aliases_do_not_collide():
    alias = Names(["a.b"]).out("a.b")
    assert_reversible(["a.b", "a/b", "a_b", alias, "x" * 70 + "1", "x" * 70 + "2", "1" * 70])


def test_unknown_name_maps_to_no_tool():
    names = Names(["a.b"])
    assert names.back("a_b") == "a_b"
    assert PORTABLE_NAME_PATTERN.fullmatch(names.out(""))


NODE = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}
EITHER = {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}
SCHEMAS = [
    {},
    {"type": "object"},
    {"type": ["object", "null"], "additionalProperties": {"type": "integer"}},
    {"$ref": "#/$defs/Node", "$defs": {"Node": NODE}},
    {"type": "object", "properties": {"a": {"type": "array"}, "b": True}, **EITHER},
    {"properties": {"a": {"type": "array", "items": {"type": "object", "required": ["b"]}}}},
    {"properties": {"a": {"anyOf": [{"type": "integer"}, {"type": ["array", "null"]}]}}},
]
CALLS = [{}, {"a": 1}, {"a": "x"}, {"a": [{}]}, {"a": [{"b": 1}]}, {"next": {"next": 1}}]


@pytest.mark.parametrize("schema", SCHEMAS)
def test_converted_schema_accepts_all_valid_arguments(schema):
    before = copy.deepcopy(schema)
    tool = Tool.from_schema(ToolSpec("a.b", "", schema), lambda **_: None, effect="read")
    converted = convert_schema(schema)
    assert schema == before
    assert converted["type"] == "object"
    assert "properties" in converted
    assert not converted.keys() & {"anyOf", "$ref"}
    for arguments in CALLS:
        allowed = Draft202012Validator(schema).is_valid(arguments)
        assert (Dispatcher([tool]).dispatch(ToolCall("a.b", arguments)).status == "ok") == allowed
        assert Draft202012Validator(converted).is_valid(arguments) or not allowed


def test_unsupported_root_keyword_moves_to_description():
    assert json.dumps(EITHER) in convert_schema(EITHER)["description"]


def test_default_values_and_property_names_are_unchanged():
    data = {"type": "array"}
    converted = convert_schema({"properties": {"anyOf": {**data, "default": data}}})
    assert converted["properties"] == {"anyOf": {"type": "array", "default": data, "items": {}}}


PAIR = {"type": "array", "items": [{"type": "string"}, {"type": "number"}]}
VALUES = [0, 1, "x", [], ["x", 1], [1, "x"], ["x", 1, 2], {"x": 1}, {"x": 1, "y": 1}, {"a": 1}]


@pytest.mark.parametrize(
    ("draft", "field"),
    [
        ("draft-07", PAIR),
        ("draft-07", PAIR | {"additionalItems": False}),
        ("draft-07", {"anyOf": [{"$ref": "#/definitions/pair/items/1"}, PAIR]}),
        ("draft-07", {"$ref": "#text"}),
        ("draft-07", {"dependencies": {"x": ["y"], "a": {"required": ["x"]}}}),
        ("draft-04", {"minimum": 0, "exclusiveMinimum": True}),
        ("draft-04", {"maximum": 1, "exclusiveMaximum": False}),
    ],
)
def test_older_draft_converts_to_equivalent_2020_12_schema(draft, field):
    schema = {
        "$schema": f"http://json-schema.org/{draft}/schema#",
        "properties": {"a": field},
        "definitions": {"pair": PAIR, "text": {"$id": "#text", "type": "string"}},
    }
    converted = convert_schema(schema)
    assert "$schema" not in converted
    Draft202012Validator.check_schema(converted)
    original = validators.validator_for(schema)(schema)
    for value in VALUES:
        arguments = {"a": value}
        assert Draft202012Validator(converted).is_valid(arguments) == original.is_valid(arguments)


def build_closed_object(**properties):
    required = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **required}


@pytest.mark.parametrize(("depth", "expected"), [(10, True), (11, False)])
def test_strict_mode_limits_nesting_depth(depth, expected):
    schema = {"type": "string"}
    for _ in range(depth):
        schema = build_closed_object(a=schema)
    assert supports_strict_mode(schema) == expected


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ({"type": "string"}, True),
        ({"type": "string", "format": "date", "pattern": "^2"}, True),
        ({"$ref": "#/$defs/Size"}, True),
        ({"type": "object"}, False),
        ({"description": "Any."}, False),
        (True, False),
        ({"$ref": "#/$defs/Size", "description": "Size."}, False),
        ({"$ref": "#/properties/a"}, False),
        ({"type": "string", "format": "uri"}, False),
        ({"type": "string", "pattern": "^(?!x)"}, False),
        ({"type": "string", "default": "x"}, False),
        ({"type": "string", "allOf": [{"type": "string"}]}, False),
        ({"type": "array", "items": {"type": "string"}, "uniqueItems": True}, False),
        ({"type": "array", "items": {"type": "string"}, "prefixItems": [{"type": "null"}]}, False),
        ({"type": "integer", "enum": list(range(1001))}, False),
    ],
)
def test_strict_mode_checks_nested_schemas(field, expected):
    schema = {"type": "object", "required": ["a"], "additionalProperties": False}
    schema["properties"] = {"a": {"type": "array", "items": field}}
    assert supports_strict_mode(schema) == expected


@pytest.mark.parametrize(
    "schema",
    [{"type": "dict"}, {"properties": {"a": {"type": "float"}}}, {"$ref": "#/$defs/Missing"}],
)
def test_invalid_schema_is_rejected_at_tool_creation(schema):
    with pytest.raises(TypeError, match=r"a\.b"):
        Tool.from_schema(ToolSpec("a.b", "", schema), lambda **_: None, effect="read")
