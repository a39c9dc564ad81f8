"""Checks, hints and quiz of lesson 02."""

import json
from collections.abc import Mapping
from random import Random
from typing import Any

lazy from pydantic import BaseModel, ValidationError

from toolcourse.checks.specs import (
    SchemaCase,
    compile_schema,
    expect_verdicts,
    omit_key,
    omit_required_fields,
    vary_field,
)
from toolkit.course.attempt import (
    GENERATED_CASE,
    Attempt,
    Feedback,
    NotAttemptedError,
    normalize_option,
)
from toolkit.course.comparison import format_value, is_equivalent
from toolkit.course.lesson import Lesson, Written

lesson = Lesson("02_tool_specs", "Tool specs", Written("apply_tool_specs", points=4))

EXTRA_FIELD = Feedback(
    "accepts_extra_field",
    "An argument that the tool does not have is accepted. It must be rejected, not ignored.",
)
REJECTS_VALID_CALL = Feedback(
    "rejects_valid_call",
    "A valid call is rejected. Compare your fields' names and types with the task.",
)


def require_model_class(attempt: Attempt) -> type[BaseModel]:
    """Return the answer, which must be a pydantic model class with at least one field."""
    model: type[BaseModel] = attempt.answer
    attempt.require(
        isinstance(model, type) and issubclass(model, BaseModel),
        Feedback("not_a_model_class", f"`{attempt.name}` must be a subclass of `BaseModel`."),
        actual=format_value(model),
    )
    if not model.model_fields:
        raise NotAttemptedError(
            "The class has no fields yet. Write them, then run that cell again."
        )
    return model


@lesson.exercise(
    points=1,
    minutes=4,
    hints=(
        "Apply what the schema says, not what its author must have meant.",
        "A schema allows whatever it does not forbid. For each call, look for a keyword that it "
        "violates. A description is not a constraint.",
        "Three calls are accepted. `maximum` includes its own value, `null` is not a string, "
        "and one line that the lesson's schema ended with is missing here.",
    ),
)
def schema_verdicts(attempt: Attempt) -> None:
    if isinstance(attempt.answer, dict):
        attempt.answer = {
            call: "rejected" if normalize_option(verdict) == "refused" else verdict
            for call, verdict in attempt.answer.items()
        }
    attempt.choices(
        ["accepted", "rejected"],
        {
            "call 1": (
                "accepted",
                Feedback(
                    "assumes_exclusive_bound",
                    "`maximum` includes its own value, and `comment` is not in `required`.",
                ),
            ),
            "call 2": (
                "rejected",
                Feedback(
                    "assumes_coercion", "In quotes, a digit is a string. A schema converts nothing."
                ),
            ),
            "call 3": (
                "accepted",
                Feedback(
                    "assumes_closed_schema",
                    "No keyword of this schema forbids a field that it does not list.",
                ),
            ),
            "call 4": (
                "rejected",
                Feedback(
                    "assumes_nullable",
                    "Optional means that it may be left out. `null` is a value, and not a string.",
                ),
            ),
            "call 5": (
                "accepted",
                Feedback(
                    "assumes_description_enforced",
                    "A description guides the model. No validator reads it.",
                ),
            ),
            "call 6": (
                "rejected",
                Feedback(
                    "assumes_case_insensitive",
                    "An `enum` is matched exactly, letter case included.",
                ),
            ),
        },
    )


DRIFTED_SCHEMA = {
    "type": "object",
    "properties": {
        "amount": {"type": "integer", "minimum": 500, "maximum": 10000},
        "design": {"type": "string", "enum": ["beans", "birthday", "winter"]},
        "recipient": {"type": "string"},
        "message": {"type": "string"},
    },
    "required": ["amount", "design", "message"],
}


@lesson.exercise(
    points=2,
    minutes=7,
    hints=(
        "Read the function line by line, and find each constraint in the schema. Drift goes both "
        "ways: the schema accepts some invalid calls and rejects some valid ones.",
        "Compare five things: the names, which parameters have no default, the bounds, the "
        "designs, and what happens to an argument that the function does not take.",
        "Rename `amount`, raise its maximum, and replace one design. `required` is the three "
        'parameters with no default. Add `"additionalProperties": False`.',
    ),
)
def gift_card_schema(attempt: Attempt) -> None:
    if is_equivalent(attempt.answer, DRIFTED_SCHEMA):
        raise NotAttemptedError(
            "The schema is still the starter. Edit it, then run that cell again."
        )
    validator = compile_schema(attempt.answer)
    card = {"cents": 2000, "design": "beans", "recipient": "Kim", "message": "Enjoy"}
    incorrect_names = Feedback(
        "incorrect_parameter_names",
        'Use the names in the function\'s signature, in `"properties"` and `"required"` alike.',
    )
    incorrect_bounds = Feedback(
        "incorrect_bounds",
        "The bounds of `cents` differ from the function's, which allows both ends.",
    )
    incorrect_enum = Feedback(
        "incorrect_enum",
        "The `enum` of `design` differs from the designs that the function accepts.",
    )
    incorrect_type = Feedback(
        "accepts_incorrect_type",
        "A value that does not match its parameter's type hint is accepted.",
    )
    extra_constraint = Feedback(
        "rejects_allowed_string",
        "The function takes any string here, but the schema rejects this one.",
    )
    cases = [
        SchemaCase(card, True, incorrect_names),
        SchemaCase({**omit_key(card, "cents"), "amount": 2000}, False, incorrect_names),
        SchemaCase(
            omit_key(card, "message"),
            True,
            Feedback("requires_optional_field", "`message` has a default, so it is optional."),
        ),
        *omit_required_fields(card, "cents", "design", "recipient"),
        *vary_field(card, "cents", [500, 20000], True, incorrect_bounds),
        *vary_field(card, "cents", [499, 20001], False, incorrect_bounds),
        *vary_field(card, "design", ["birthday", "thanks"], True, incorrect_enum),
        *vary_field(card, "design", ["winter", "cats", "Beans", "beans 2"], False, incorrect_enum),
        *vary_field(card, "express", [True], False, EXTRA_FIELD),
        *vary_field(card, "amount", [2000], False, incorrect_names),
        *vary_field(card, "cents", ["2000", 2000.5, None], False, incorrect_type),
    ]
    for name in ("design", "recipient", "message"):
        cases += vary_field(card, name, [7, None], False, incorrect_type)
    for name in ("recipient", "message"):
        cases += vary_field(card, name, ["", "김 7!" * 300], True, extra_constraint)
    for cents in attempt.drawn(lambda rng: rng.randrange(25000)):
        cases += vary_field(card, "cents", [cents], 500 <= cents <= 20000, incorrect_bounds)
    expect_verdicts(attempt, validator, cases)


@lesson.exercise(
    points=2,
    minutes=7,
    hints=(
        "Each row of the table is one line of the class. Two more rules go in its first line.",
        "Use `Literal` for a choice, `dt.date` for a date, `Field` for bounds and `=` for a "
        "default. By default, pydantic converts values and ignores extra fields.",
        'Start with `class RoomBooking(BaseModel, strict=True, extra="forbid"):`. One field is '
        "`people: int = Field(ge=2, le=20)`, and another `projector: bool = False`.",
    ),
)
def RoomBooking(attempt: Attempt) -> None:
    model = require_model_class(attempt)

    def is_accepted(arguments: Mapping[str, Any]) -> bool:
        try:
            model.model_validate_json(json.dumps(arguments))
        except ValidationError:
            return False
        return True

    booking = {"room": "loft", "day": "2026-08-14", "people": 6, "projector": True}
    incorrect_rooms = Feedback("incorrect_enum", '`room` must be exactly `"loft"` or `"garden"`.')
    invalid_date = Feedback(
        "accepts_invalid_date", "`day` must be a real date, written like 2026-08-14."
    )
    incorrect_bounds = Feedback(
        "incorrect_bounds", "`people` must be from 2 to 20, both ends included."
    )
    cases = [
        SchemaCase(booking, True, REJECTS_VALID_CALL),
        SchemaCase(
            omit_key(booking, "projector"),
            True,
            Feedback("requires_optional_field", "`projector` is optional, so it needs a default."),
        ),
        *omit_required_fields(booking, "room", "day", "people"),
        *vary_field(booking, "room", ["garden"], True, incorrect_rooms),
        *vary_field(booking, "room", ["cellar", "Loft", "loft 2", " loft"], False, incorrect_rooms),
        *vary_field(
            booking, "day", ["Friday", "2026-02-30", "2026-08-14T10:00:00"], False, invalid_date
        ),
        *vary_field(booking, "people", [2, 20], True, incorrect_bounds),
        *vary_field(booking, "people", [1, 21], False, incorrect_bounds),
        *vary_field(
            booking,
            "people",
            [6.5],
            False,
            Feedback("accepts_non_integer", "`people` must be an integer."),
        ),
        *vary_field(booking, "projector", [False], True, REJECTS_VALID_CALL),
    ]
    # In lax mode, pydantic converts a Unix timestamp or a datetime at midnight to a date.
    convertible_values: dict[str, list[object]] = {
        "people": ["6"],
        "projector": ["yes", 1],
        "day": [1_786_665_600, "2026-08-14T00:00:00"],
    }
    for name, values in convertible_values.items():
        feedback = Feedback(
            "coerces_value",
            f"`{name}` converts a value of another type. Use strict mode for every field.",
        )
        cases += vary_field(booking, name, values, False, feedback)
    for name in booking:
        feedback = Feedback(
            "accepts_null",
            f"`{name}` accepts `null`. No field may be `null`: optional means that it may be left "
            "out.",
        )
        cases += vary_field(booking, name, [None], False, feedback)
    cases += vary_field(booking, "price", [0], False, EXTRA_FIELD)

    def generate_case(rng: Random) -> SchemaCase:
        day = f"{rng.randint(2027, 2030)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        people = rng.randint(-3, 25)
        return SchemaCase(
            {**booking, "day": day, "people": people}, 2 <= people <= 20, GENERATED_CASE
        )

    cases += attempt.drawn(generate_case)
    expect_verdicts(attempt, is_accepted, cases)
    instance: Any = model.model_validate_json(json.dumps(omit_key(booking, "projector")))
    attempt.require(
        instance.projector is False,
        Feedback("incorrect_default", "The default of `projector` must be `False`."),
        expected="False",
        actual=format_value(instance.projector),
    )

    disagreement = Feedback(
        "schema_disagrees",
        "The class decides this call correctly, but its schema does not, so the language model "
        "never reads the rule. State it with a type or a `Field`, not in a validator.",
    )
    expect_verdicts(
        attempt,
        compile_schema(model.model_json_schema()),
        [case._replace(feedback=disagreement) for case in cases],
        prefix="by the schema, ",
    )


VALID_VALUES: dict[str, object] = {"str": "a", "int": 2, "float": 2.5, "bool": True}
INVALID_VALUES: dict[str, list[object]] = {
    "str": [1, None],
    "int": ["2", 2.5, None],
    "float": ["2.5", None],
    "bool": [1, "yes", None],
}


@lesson.exercise(
    points=3,
    minutes=10,
    hints=(
        "Copy `tip` into a cell, and print `inspect.signature(tip).parameters`. Look at each "
        "parameter's `annotation` and `default`.",
        "A dict can map each Python type to its JSON name. A parameter has no default when "
        "`parameter.default is inspect.Parameter.empty`. A default of 0 is still a default.",
        'With `TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}`, each '
        'property is `{"type": TYPES[p.annotation]}`. The description is '
        '`inspect.getdoc(function) or ""`. Set `"additionalProperties"` to `False`.',
    ),
)
def spec_from_signature(attempt: Attempt) -> None:
    def check_case(
        name: str,
        type_hints: dict[str, str],
        defaults: dict[str, object],
        feedback: Feedback,
        docstring: str = "Do one thing.",
        marker: str = "",
    ) -> None:
        parameters = [
            f"{key}: {hint}" + (f" = {format_value(defaults[key])}" if key in defaults else "")
            for key, hint in type_hints.items()
        ]
        header = f"def {name}({marker}{', '.join(parameters)}) -> str:"
        source = header + (f'\n    """{docstring}"""' if docstring else " ...")
        # A real function supports every way of reading a signature. `source` is not user input.
        outcome = attempt.run(source, attempt.answer, attempt.define(source, name))
        spec = outcome.result
        outcome.require(outcome.error is None, feedback)
        outcome.require(
            isinstance(spec, Mapping) and set(spec) == {"name", "description", "parameters"},
            Feedback(
                "incorrect_spec_keys",
                'Return a dict with the keys `"name"`, `"description"` and `"parameters"`.',
            ),
        )
        for key, expected, key_feedback in (
            (
                "name",
                name,
                Feedback(
                    "incorrect_tool_name",
                    "The name must be that of the function that is passed in.",
                ),
            ),
            (
                "description",
                docstring,
                Feedback(
                    "incorrect_description",
                    'The description must be the whole docstring, or `""` if there is none.',
                ),
            ),
        ):
            # `__doc__` and `inspect.getdoc` differ in whitespace.
            outcome.require(
                isinstance(spec[key], str) and spec[key].split() == expected.split(),
                key_feedback,
                expected=format_value(expected),
                actual=format_value(spec[key]),
            )

        arguments = {key: VALID_VALUES[hint] for key, hint in type_hints.items()}
        cases = [
            SchemaCase(arguments, True, feedback),
            *vary_field(arguments, "other", [1], False, EXTRA_FIELD),
        ]
        for key, hint in type_hints.items():
            if key in defaults:
                optional = Feedback(
                    "requires_optional_field",
                    f"`{key}` has a default, so it is optional. 0 and `False` are defaults too.",
                )
                cases.append(SchemaCase(omit_key(arguments, key), True, optional))
            else:
                cases += omit_required_fields(arguments, key)
            incorrect_type = Feedback(
                "accepts_incorrect_type",
                f"`{key}` is hinted as `{hint}`, but the schema accepts another type.",
            )
            cases += vary_field(arguments, key, INVALID_VALUES[hint], False, incorrect_type)
        validator = compile_schema(spec["parameters"], source)
        expect_verdicts(attempt, validator, cases, prefix=f"{source}\n\n")
        listed_names = list(spec["parameters"].get("properties", {}))
        outcome.require(
            set(listed_names) == set(type_hints),
            Feedback(
                "incorrect_parameter_names",
                "List the parameters and nothing else. The return type is not one of them.",
            ),
            expected=format_value(list(type_hints)),
            actual=format_value(listed_names),
        )

    attempt.require(
        callable(attempt.answer),
        Feedback("not_callable", "`spec_from_signature` must be a function."),
        actual=format_value(attempt.answer),
    )
    for hint, type_name in zip(
        VALID_VALUES, ("string", "integer", "number", "boolean"), strict=True
    ):
        check_case(
            "f",
            {"x": hint},
            {},
            Feedback(
                "unsupported_type_hint",
                f'A parameter hinted as `{hint}` needs the JSON Schema type `"{type_name}"`.',
            ),
        )
    check_case(
        "f",
        {"x": "int", "y": "str"},
        {"y": "hot"},
        Feedback(
            "omits_parameter", "Every parameter must be in the spec, with or without a default."
        ),
    )
    check_case(
        "f",
        {"x": "int", "y": "bool"},
        {"x": 0, "y": False},
        Feedback("all_defaults", "Every parameter may have a default."),
    )
    check_case(
        "f",
        {"x": "int", "y": "str"},
        {"x": 1},
        Feedback("omits_keyword_only", "Keyword-only parameters belong in the spec too."),
        marker="*, ",
    )
    check_case("get_menu", {}, {}, Feedback("no_parameters", "A function may have no parameters."))
    check_case(
        "f",
        {"x": "str"},
        {},
        Feedback("no_docstring", "A function may have no docstring."),
        docstring="",
    )
    check_case(
        "f",
        {},
        {},
        Feedback("multiline_docstring", "A docstring may have several lines."),
        docstring="Do one thing.\n\n    Not for refunds.\n    ",
    )

    def generate_case(rng: Random) -> tuple[str, dict[str, str], dict[str, object]]:
        keys = rng.sample(["sku", "size", "note", "cups", "rush"], rng.randint(1, 3))
        type_hints = {key: rng.choice(list(VALID_VALUES)) for key in keys}
        defaults = {key: VALID_VALUES[type_hints[key]] for key in keys[rng.randint(0, len(keys)) :]}
        return f"tool_{rng.randrange(100)}", type_hints, defaults

    for case in attempt.drawn(generate_case, count=6):
        check_case(*case, GENERATED_CASE)


@lesson.exercise(
    points=3,
    minutes=10,
    hints=(
        "There are two kinds of handover, and each has its own fields. Give each its own class.",
        "In each class, `method` is a `Literal` with one value, and the other fields are "
        "required. Then `handover` is a union of the two. Every class rejects extra fields.",
        'One is `class Pickup(BaseModel, strict=True, extra="forbid")`, with `method: '
        'Literal["pickup"]` and `counter: int = Field(ge=1, le=3)`. Write `Delivery` likewise, '
        "and then `handover: Pickup | Delivery`.",
    ),
)
def SendOrder(attempt: Attempt) -> None:
    validator = compile_schema(require_model_class(attempt).model_json_schema())
    pickup = {"method": "pickup", "counter": 2}
    delivery = {"method": "delivery", "address": "5 Mill Lane"}
    missing_field = Feedback(
        "accepts_incomplete_handover",
        "Each method requires its own field. Use types for this: a validator does not appear in "
        "the schema.",
    )
    mixed_fields = Feedback(
        "accepts_mixed_handover",
        "`handover` accepts a field of the other shape. The inner classes must reject extra "
        "fields too.",
    )
    incorrect_method = Feedback(
        "accepts_incorrect_method",
        "`method` must determine which of the two shapes the other field has.",
    )
    incorrect_counter = Feedback(
        "incorrect_counter_rule", "`counter` must be an integer from 1 to 3."
    )
    incorrect_address = Feedback(
        "incorrect_address_rule",
        "`address` must accept every string but the empty one, and nothing else.",
    )
    handover_cases = [
        SchemaCase(pickup, True, REJECTS_VALID_CALL),
        SchemaCase(delivery, True, REJECTS_VALID_CALL),
        SchemaCase({"method": "delivery"}, False, missing_field),
        SchemaCase({"method": "pickup"}, False, missing_field),
        *vary_field(pickup, "address", ["5 Mill Lane", None], False, mixed_fields),
        *vary_field(delivery, "counter", [2, None], False, mixed_fields),
        *vary_field(pickup, "method", ["delivery", "drone"], False, incorrect_method),
        *vary_field(delivery, "method", ["pickup", "drone"], False, incorrect_method),
        *omit_required_fields(pickup, "method"),
        *omit_required_fields(delivery, "method"),
        *vary_field(pickup, "counter", [1, 3], True, incorrect_counter),
        *vary_field(pickup, "counter", [0, 4, "2", 1.5, None], False, incorrect_counter),
        *vary_field(delivery, "address", ["", 5, None], False, incorrect_address),
        *vary_field(delivery, "address", ["7", " "], True, incorrect_address),
    ]
    order = {"order_id": "A2", "handover": pickup}
    cases = [
        *(
            case._replace(arguments={**order, "handover": case.arguments})
            for case in handover_cases
        ),
        *omit_required_fields(order, "handover", "order_id"),
        *vary_field(
            order,
            "handover",
            [None],
            False,
            Feedback(
                "accepts_null", "`handover` accepts `null`, but must have one of the two shapes."
            ),
        ),
        *vary_field(
            order,
            "order_id",
            [2, None],
            False,
            Feedback("accepts_incorrect_type", "`order_id` accepts a value that is not a string."),
        ),
        *vary_field(
            order,
            "order_id",
            ["", "주문 7"],
            True,
            Feedback(
                "rejects_allowed_string",
                "`order_id` may be any string, but the schema rejects this one.",
            ),
        ),
        *vary_field(order, "address", ["5 Mill Lane"], False, EXTRA_FIELD),
    ]
    for number in attempt.drawn(lambda rng: rng.randrange(1000), count=5):
        handover = {**delivery, "address": f"{number} High Street"}
        cases.append(
            SchemaCase({"order_id": f"A-{number}", "handover": handover}, True, GENERATED_CASE)
        )
    expect_verdicts(attempt, validator, cases, prefix="by the schema, ")


lesson.question(
    'The description of `cups` says "at most 12", and its schema has no bounds. A call asks '
    "for 500. What happens?",
    id="q1",
    correct=(
        "a",
        "It passes, and the function runs.",
        "A description makes such a call less likely. Only `maximum` lets the application reject "
        "it.",
    ),
    incorrect=[
        (
            "b",
            "The validator rejects it.",
            "A validator applies keywords, and reads no descriptions.",
        ),
        (
            "c",
            "The validator lowers the number to 12.",
            "A validator says yes or no. It never changes a value.",
        ),
        (
            "d",
            "It cannot occur, as the model has read the limit.",
            "A model can write any text, whatever it has read.",
        ),
    ],
)
lesson.question(
    "The model keeps calling `get_stock` when customers ask about their orders. Every call is "
    "valid. What do you change first?",
    id="q2",
    correct=(
        "a",
        "The descriptions, to say when each tool applies.",
        "The error is in the choice of tool, and the model chooses by names and descriptions.",
    ),
    incorrect=[
        (
            "b",
            "The schema, to reject extra fields.",
            "The calls are valid already. A schema validates arguments, not the choice of tool.",
        ),
        (
            "c",
            "The comments in the function's body, to explain its purpose.",
            "The model never sees the body.",
        ),
        (
            "d",
            "The validator, to make it strict.",
            "Strictness is about types, and these are right.",
        ),
    ],
)
lesson.question(
    "Why make the spec and the validator from one class?",
    id="q3",
    correct=(
        "a",
        "A change to a rule then reaches both.",
        "With two copies, one gets edited and the other forgotten.",
    ),
    incorrect=[
        (
            "b",
            "The model then cannot write a call that is invalid.",
            "It still can. That is why there is a validator.",
        ),
        (
            "c",
            "Models cannot read a schema written by hand.",
            "They get JSON either way, and cannot tell how it was made.",
        ),
        (
            "d",
            "No description is needed.",
            "Types say what fits. They do not say when to use the tool.",
        ),
    ],
)
lesson.question(
    "A tool takes `item` and `price_cents`, and the model sometimes gets the price wrong. "
    "What is the best fix?",
    id="q4",
    correct=(
        "a",
        "Drop the price, and look it up in the tool.",
        "The application knows the price. With no such parameter, a wrong one cannot be written.",
    ),
    incorrect=[
        ("b", "Give the price bounds.", "A wrong price within the bounds still passes."),
        (
            "c",
            "Put the price list in the tool's description.",
            "That makes a model error rarer, and gives you a second list to keep up to date.",
        ),
        ("d", "Make the price optional.", "The model can still fill it in, and still be wrong."),
    ],
)
