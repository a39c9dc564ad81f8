"""Describe invalid arguments so that a model can repair them: field, expected and actual value.

jsonschema-rs can list errors itself, but it builds all of them first. That takes exponential
time for a recursive union, so this module follows the failing subschemas and stops at three.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import jsonschema_rs

from toolkit.core.messages import truncate_text
from toolkit.core.validation.formats import FORMATS
from toolkit.core.validation.json_parsing import Path, format_json, format_path, iter_items
from toolkit.core.validation.validator import Subschema

_EXPECTATIONS = frozendict(
    enum="one of {}",
    const="{}",
    minimum="at least {}",
    maximum="at most {}",
    exclusiveMinimum="more than {}",
    exclusiveMaximum="less than {}",
    multipleOf="a multiple of {}",
    minLength="a length of at least {}",
    maxLength="a length of at most {}",
    minItems="at least {} item(s)",
    maxItems="at most {} item(s)",
    minProperties="at least {} field(s)",
    maxProperties="at most {} field(s)",
    uniqueItems="no item twice",
)
_ARTICLES = frozendict(null="", array="an ", integer="an ", object="an ")


def describe_errors(schema: Subschema, value: Any) -> str:
    """Return up to three sentences on why `schema` rejects `value`."""
    try:
        return " ".join(dict.fromkeys(islice(_iter_errors(schema, value, ()), 3)))
    except RecursionError:  # a cycle of references
        return "The arguments do not satisfy the spec."


def _iter_errors(schema: Subschema, value: Any, path: Path) -> Iterator[str]:
    """Yield at least one error for a `value` that `schema` rejects."""
    if expectation := _find_unmet_keyword(schema, value):
        yield _format_error(path, expectation, value)
        return
    errors = _iter_nested_errors(schema, value, path)
    rules = format_json(schema.contents, 140)
    yield next(errors, _format_error(path, f"a value that satisfies {rules}", value))
    yield from errors


def _iter_nested_errors(schema: Subschema, value: Any, path: Path) -> Iterator[str]:
    for name in _get_missing_fields(schema, value):
        yield f"{format_path((*path, name))}: required, but missing."
    for key, item in iter_items(value):
        children = list(schema.iter_item_schemas(key))
        if not children and _is_closed(schema, value):
            fields = truncate_text(", ".join(schema.keywords.get("properties", ())), 100) or "none"
            yield f"{format_path((*path, key))}: unknown field (the fields are: {fields})."
        for child in children:
            if not child.accepts(item):
                yield from _iter_errors(child, item, (*path, key))
    for part in (schema.resolve_reference(), *schema.get_branches("allOf")):
        if part is not schema and not part.accepts(value):
            yield from _iter_errors(part, value, path)
    for keyword in ("anyOf", "oneOf"):
        branches = schema.get_branches(keyword)
        if branches and not any(branch.accepts(value) for branch in branches):
            yield from _iter_union_errors(branches, value, path)


def _iter_union_errors(branches: list[Subschema], value: Any, path: Path) -> Iterator[str]:
    """Describe the branch that `value` is closest to, or else what each branch expects."""
    expectations = [_find_unmet_keyword(b.resolve_reference(), value) for b in branches]
    candidates = [branch for branch, unmet in zip(branches, expectations, strict=True) if not unmet]
    if not candidates:
        yield _format_error(path, " or ".join(dict.fromkeys(expectations)), value)
        return
    closest = min(candidates, key=lambda b: _count_mismatches(b.resolve_reference(), value))
    yield from _iter_errors(closest, value, path)


def _count_mismatches(schema: Subschema, value: Any) -> tuple[int, int]:
    """Return the number of incorrect tags, and the number of missing or unknown fields."""
    properties = schema.keywords.get("properties", {})
    names = value.keys() if isinstance(value, dict) else set()
    fields = {name: schema.get_child("properties", name) for name in names & properties.keys()}
    tag_count = sum("const" in f.keywords and not f.accepts(value[n]) for n, f in fields.items())
    return tag_count, len(_get_missing_fields(schema, value)) + len(names) - len(fields)


def _get_missing_fields(schema: Subschema, value: Any) -> list[str]:
    required = schema.keywords.get("required", ()) if isinstance(value, dict) else ()
    return [name for name in required if name not in value]


def _is_closed(schema: Subschema, value: Any) -> bool:
    return isinstance(value, dict) and schema.keywords.get("additionalProperties") is False


def _find_unmet_keyword(schema: Subschema, value: Any) -> str:
    """Return what the node itself expects and `value` lacks, or "" if the error is nested."""
    if schema.contents is False:
        return "nothing here"
    keywords = schema.keywords

    def violates_keyword(keyword: str) -> bool:
        rule = keywords.get(keyword, False)
        is_flag = keyword.startswith("exclusive") and isinstance(rule, bool)  # draft 4
        return keyword in keywords and not (
            is_flag or jsonschema_rs.is_valid({keyword: rule}, value)
        )

    is_enforced = schema.validator.check_formats
    string_format = FORMATS.get(keywords.get("format", "")) if is_enforced else None
    if string_format and not (isinstance(value, str) and string_format.pattern.fullmatch(value)):
        return string_format.description
    if violates_keyword("type") and not keywords.keys() & {"enum", "const"}:
        names = keywords["type"] if isinstance(keywords["type"], list) else [keywords["type"]]
        return " or ".join(_ARTICLES.get(name, "a ") + name for name in names)
    if keyword := next(filter(violates_keyword, _EXPECTATIONS), None):
        return _EXPECTATIONS[keyword].format(format_json(keywords[keyword], 140))
    if "pattern" in keywords and isinstance(value, str):
        return f"text that matches {format_json(keywords['pattern'], 140)}"
    return ""


def _format_error(path: Path, expectation: str, value: Any) -> str:
    expectation = truncate_text(expectation, 160)
    return f"{format_path(path)}: expected {expectation}, got {format_json(value)}."
