"""Check a JSON Schema by the arguments that it accepts and rejects, not by its form."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

lazy import jsonschema_rs

from toolkit.course.attempt import Attempt, Feedback, IncorrectAnswerError
from toolkit.course.comparison import format_value

type Validator = Callable[[Mapping[str, Any]], bool]

_KEYWORD_FEEDBACK = {
    "type": Feedback(
        "unknown_type_name",
        'The types are `"string"`, `"integer"`, `"number"`, `"boolean"`, `"array"`, `"object"` '
        'and `"null"`.',
    ),
    "required": Feedback(
        "malformed_required",
        '`"required"` must be one list of distinct names, in square brackets, beside '
        '`"properties"`.',
    ),
    "additionalProperties": Feedback(
        "malformed_additional_properties", "Write `False` with a capital, and without quotes."
    ),
}


class SchemaCase(NamedTuple):
    """Arguments, whether they must be accepted, and the feedback for the opposite verdict."""

    arguments: Mapping[str, Any]
    is_valid: bool
    feedback: Feedback


def compile_schema(schema: object, call_description: str = "") -> Validator:
    """Return the validator of `schema`. Raise IncorrectAnswerError if it is no JSON Schema."""
    if not isinstance(schema, dict):
        raise IncorrectAnswerError(
            Feedback("schema_not_a_dict", "The schema must be a dict, in curly brackets."),
            call_description=call_description,
            actual=format_value(schema),
        )
    try:
        document = json.loads(json.dumps(schema, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise IncorrectAnswerError(
            Feedback(
                "schema_not_json",
                "This cannot be sent as JSON. Put words in quotes, and lists in square brackets.",
            ),
            call_description=call_description,
            actual=str(error),
        ) from None
    try:
        # `offline` keeps a "$ref" from opening a URL or a file.
        validator = jsonschema_rs.Draft202012Validator(
            document, validate_formats=True, offline=True
        )
    except jsonschema_rs.ValidationError as error:
        path = error.instance_path
        keyword = str(path[-1]) if path else ""
        feedback = _KEYWORD_FEEDBACK.get(keyword, Feedback("invalid_schema", error.message))
        location = "".join(f"[{format_value(segment)}]" for segment in path) or "the schema"
        raise IncorrectAnswerError(
            Feedback(feedback.id, f"`{location}` is not valid. {feedback.text}"),
            call_description=call_description,
            actual=format_value(error.instance),
        ) from None
    return validator.is_valid


def expect_verdicts(
    attempt: Attempt, validator: Validator, cases: Iterable[SchemaCase], *, prefix: str = ""
) -> None:
    """Fail at the first case that `validator` decides incorrectly. `prefix` labels the call."""
    labels = {True: "accepted", False: "rejected"}
    for arguments, is_valid, feedback in cases:
        call_description = f"{prefix}a call with {json.dumps(arguments, ensure_ascii=False)}"
        outcome = attempt.run(call_description, validator, arguments)
        outcome.require(
            outcome.result == is_valid,
            feedback,
            expected=labels[is_valid],
            actual=labels[not is_valid],
        )


def omit_key(arguments: Mapping[str, Any], name: str) -> dict[str, Any]:
    """Return a copy of `arguments` without the key `name`."""
    return {key: value for key, value in arguments.items() if key != name}


def vary_field(
    arguments: Mapping[str, Any],
    name: str,
    values: Iterable[object],
    is_valid: bool,
    feedback: Feedback,
) -> list[SchemaCase]:
    """Return one case for each of `values`, which replaces `arguments[name]`."""
    return [SchemaCase({**arguments, name: value}, is_valid, feedback) for value in values]


def omit_required_fields(arguments: Mapping[str, Any], *names: str) -> list[SchemaCase]:
    """Return one invalid case for each of `names`, with that field omitted."""
    return [
        SchemaCase(
            omit_key(arguments, name),
            False,
            Feedback(
                "accepts_missing_field", f"A call without `{name}` is accepted, but it is required."
            ),
        )
        for name in names
    ]
