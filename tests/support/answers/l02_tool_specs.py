import datetime as dt
import inspect
from dataclasses import asdict
from enum import StrEnum
from itertools import combinations
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field, create_model

from tests.support.answer_bank import add_correct, add_hardcoded, add_incorrect
from toolcourse.checks.l02_tool_specs import DRIFTED_SCHEMA
from toolcourse.checks.specs import compile_schema
from toolkit import tool

# The exercise's schema and calls, with the verdicts that a validator gives them.
REVIEW = {
    "type": "object",
    "properties": {
        "item": {"type": "string", "enum": ["latte", "croissant"]},
        "stars": {"type": "integer", "minimum": 1, "maximum": 5},
        "comment": {"type": "string", "description": "At most three words"},
    },
    "required": ["item", "stars"],
}
CALLS = [
    {"item": "latte", "stars": 5},
    {"item": "latte", "stars": "4"},
    {"item": "latte", "stars": 4, "refund": True},
    {"item": "latte", "stars": 4, "comment": None},
    {"item": "latte", "stars": 1, "comment": "Cold by the time it came"},
    {"item": "Croissant", "stars": 3},
]
VERDICTS = {
    f"call {number}": "Accepted" if compile_schema(REVIEW)(call) else "Refused"
    for number, call in enumerate(CALLS, start=1)
}
add_correct("schema_verdicts")(VERDICTS)
add_incorrect("schema_verdicts", "assumes_closed_schema")({**VERDICTS, "call 3": "refused"})
add_incorrect("schema_verdicts", "assumes_nullable")({**VERDICTS, "call 4": "accepted"})
add_incorrect("schema_verdicts", "assumes_description_enforced")({**VERDICTS, "call 5": "refused"})
add_hardcoded("schema_verdicts")(dict.fromkeys(VERDICTS, "refused"))


def build_gift_card_schema(required=("recipient", "design", "cents"), extra=False, **overrides):
    properties = {
        "cents": {"type": "integer", "exclusiveMinimum": 499, "exclusiveMaximum": 20001},
        "design": {"enum": ["thanks", "birthday", "beans"]},
        "recipient": {"type": "string", "description": "Who gets it"},
        "message": {"type": "string", "default": ""},
    }
    return {
        "properties": properties | overrides,
        "required": required,
        "additionalProperties": extra,
    }


add_correct("gift_card_schema")(build_gift_card_schema())
add_incorrect("gift_card_schema", "incorrect_parameter_names")(
    build_gift_card_schema(["amount", "design", "recipient"])
)
add_incorrect("gift_card_schema", "incorrect_parameter_names")(
    build_gift_card_schema(amount={"type": "integer"})
)
add_incorrect("gift_card_schema", "requires_optional_field")(
    build_gift_card_schema(["cents", "design", "recipient", "message"])
)
add_incorrect("gift_card_schema", "accepts_missing_field")(
    build_gift_card_schema(["cents", "design"])
)
add_incorrect("gift_card_schema", "incorrect_bounds")(
    build_gift_card_schema(cents=DRIFTED_SCHEMA["properties"]["amount"])
)
add_incorrect("gift_card_schema", "incorrect_enum")(
    build_gift_card_schema(design={"enum": ["beans", "birthday", "thanks", "winter"]})
)
add_incorrect("gift_card_schema", "rejects_allowed_string")(
    build_gift_card_schema(recipient={"type": "string", "minLength": 1})
)
add_incorrect("gift_card_schema", "accepts_extra_field")(build_gift_card_schema(extra=True))
add_incorrect("gift_card_schema", "malformed_additional_properties")(
    build_gift_card_schema(extra="false")
)
add_hardcoded("gift_card_schema")(build_gift_card_schema(cents={"enum": [500, 2000, 20000]}))


def define_model(name, fields, strict=True, extra="forbid"):
    return create_model(name, __config__=ConfigDict(strict=strict, extra=extra), **fields)


def build_booking_model(strict=True, extra="forbid", **overrides):
    fields = {
        "room": StrEnum("Room", ["garden", "loft"]),
        "day": dt.date,
        "people": Annotated[int, Field(gt=1, lt=21)],
        "projector": (bool, False),
    }
    return define_model("RoomBooking", fields | overrides, strict, extra)


def validate_party_size(people):
    if not 2 <= people <= 20:
        raise ValueError("from 2 to 20")
    return people


add_correct("RoomBooking")(build_booking_model())
add_correct("RoomBooking")(
    build_booking_model(room=Annotated[str, Field(pattern="^(loft|garden)$")])
)
add_incorrect("RoomBooking", "coerces_value")(build_booking_model(strict=False))
add_incorrect("RoomBooking", "accepts_extra_field")(build_booking_model(extra="ignore"))
add_incorrect("RoomBooking", "accepts_invalid_date")(build_booking_model(day=str))
add_incorrect("RoomBooking", "incorrect_enum")(build_booking_model(room=str))
add_incorrect("RoomBooking", "incorrect_bounds")(
    build_booking_model(people=Annotated[int, Field(gt=2, lt=20)])
)
add_incorrect("RoomBooking", "requires_optional_field")(build_booking_model(projector=bool))
add_incorrect("RoomBooking", "accepts_null")(build_booking_model(projector=(bool | None, False)))
add_incorrect("RoomBooking", "incorrect_default")(build_booking_model(projector=(bool, True)))
add_incorrect("RoomBooking", "schema_disagrees")(
    build_booking_model(people=Annotated[int, AfterValidator(validate_party_size)])
)
add_hardcoded("RoomBooking")(build_booking_model(people=Literal[2, 6, 20]))

TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}


def build_spec_generator(
    types=TYPES,
    is_required=lambda p: p.default is p.empty,
    extra=False,
    empty_description="",
    extra_names=(),
):
    def spec_from_signature(function):
        signature_parameters = inspect.signature(function).parameters
        hints = {
            name: function.__annotations__[name] for name in (*signature_parameters, *extra_names)
        }
        parameters = {
            "type": "object",
            "properties": {name: {"type": types[hint]} for name, hint in hints.items()},
            "required": [
                name for name, parameter in signature_parameters.items() if is_required(parameter)
            ],
            "additionalProperties": extra,
        }
        description = function.__doc__ or empty_description
        return {"name": function.__name__, "description": description, "parameters": parameters}

    return spec_from_signature


add_correct("spec_from_signature")(build_spec_generator())
add_correct("spec_from_signature")(lambda function: asdict(tool(effect="read")(function).spec))
add_incorrect("spec_from_signature", "unknown_type_name")(
    build_spec_generator({**TYPES, float: "float"})
)
add_incorrect("spec_from_signature", "accepts_incorrect_type")(
    build_spec_generator({**TYPES, int: "number"})
)
add_incorrect("spec_from_signature", "requires_optional_field")(
    build_spec_generator(is_required=lambda p: True)
)
add_incorrect("spec_from_signature", "requires_optional_field")(
    build_spec_generator(is_required=lambda p: p.default is p.empty or not p.default)
)
add_incorrect("spec_from_signature", "accepts_extra_field")(build_spec_generator(extra=True))
add_incorrect("spec_from_signature", "incorrect_description")(
    build_spec_generator(empty_description=None)
)
add_incorrect("spec_from_signature", "incorrect_parameter_names")(
    build_spec_generator(extra_names=["return"])
)


@add_hardcoded("spec_from_signature")
def return_example_spec(function):
    def tip(cents: int, note: str = "") -> str:
        """Leave a tip for the staff."""

    return build_spec_generator()(tip)


COUNTER = Annotated[int, Field(ge=1, le=3)]
ADDRESS = Annotated[str, Field(min_length=1)]


def build_handover_union(
    extra="forbid", pickup=Literal["pickup"], address=ADDRESS, counter=Literal[1, 2, 3]
):
    return define_model(
        "Pickup", {"method": pickup, "counter": counter}, extra=extra
    ) | define_model("Delivery", {"method": Literal["delivery"], "address": address}, extra=extra)


def build_order_model(handover, extra="forbid", order_id=str):
    return define_model("SendOrder", {"order_id": order_id, "handover": handover}, extra=extra)


FLAT = {
    "method": Literal["pickup", "delivery"],
    "counter": (COUNTER | None, None),
    "address": (ADDRESS | None, None),
}
add_correct("SendOrder")(
    build_order_model(Annotated[build_handover_union(), Field(discriminator="method")])
)
add_incorrect("SendOrder", "accepts_incomplete_handover")(
    build_order_model(define_model("Handover", FLAT))
)
add_incorrect("SendOrder", "accepts_mixed_handover")(
    build_order_model(build_handover_union(extra="ignore"))
)
add_incorrect("SendOrder", "accepts_incorrect_method")(
    build_order_model(build_handover_union(pickup=str))
)
add_incorrect("SendOrder", "incorrect_address_rule")(
    build_order_model(build_handover_union(address=str))
)
add_incorrect("SendOrder", "accepts_extra_field")(
    build_order_model(build_handover_union(), extra="ignore")
)
add_hardcoded("SendOrder")(build_order_model(build_handover_union(), order_id=Literal["A2"]))


add_correct("schema_verdicts")(VERDICTS | {"call 2": "rejected"})
add_correct("gift_card_schema")(build_gift_card_schema(recipient={"type": ["string"]}))
for field in ("recipient", "message"):
    add_incorrect("gift_card_schema", "accepts_incorrect_type")(
        build_gift_card_schema(**{field: {}})
    )
    add_incorrect("gift_card_schema", "accepts_incorrect_type")(
        build_gift_card_schema(**{field: {"type": ["string", "null"]}})
    )
    add_incorrect("gift_card_schema", "rejects_allowed_string")(
        build_gift_card_schema(**{field: {"type": "string", "minLength": 1}})
    )
for required in combinations(("cents", "design", "recipient"), 2):
    add_incorrect("gift_card_schema", "accepts_missing_field")(build_gift_card_schema(required))
STRICT_FIELDS = {
    "people": Annotated[int, Field(strict=True, gt=1, lt=21)],
    "projector": (bool, Field(False, strict=True)),
    "day": Annotated[dt.date, Field(strict=True)],
}
add_correct("RoomBooking")(build_booking_model(strict=False, **STRICT_FIELDS))
for names in combinations(STRICT_FIELDS, 2):
    add_incorrect("RoomBooking", "coerces_value")(
        build_booking_model(strict=False, **{name: STRICT_FIELDS[name] for name in names})
    )
add_incorrect("RoomBooking", "accepts_missing_field")(
    build_booking_model(room=(Literal["loft", "garden"], "loft"))
)
add_incorrect("RoomBooking", "accepts_missing_field")(
    build_booking_model(day=(dt.date, dt.date(2026, 8, 14)))
)
add_incorrect("RoomBooking", "accepts_null")(build_booking_model(projector=(bool | None, False)))
add_incorrect("RoomBooking", "accepts_null")(build_booking_model(day=dt.date | None))


@add_correct("spec_from_signature")
async def build_spec_with_pydantic(function):
    fields = {
        name: (p.annotation, ... if p.default is p.empty else p.default)
        for name, p in inspect.signature(function, eval_str=True).parameters.items()
    }
    model = create_model("Arguments", __config__={"extra": "forbid"}, **fields)
    return {
        "name": function.__name__,
        "description": function.__doc__ or "",
        "parameters": model.model_json_schema(),
    }


add_correct("SendOrder")(build_order_model(build_handover_union(counter=COUNTER)))
for feedback_id, overrides in [
    ("accepts_incomplete_handover", {"counter": (COUNTER, 1)}),
    ("accepts_incomplete_handover", {"address": (ADDRESS, "here")}),
    ("accepts_missing_field", {"pickup": (Literal["pickup"], "pickup")}),
    ("incorrect_counter_rule", {"counter": Annotated[float, Field(ge=1, le=3)]}),
]:
    add_incorrect("SendOrder", feedback_id)(build_order_model(build_handover_union(**overrides)))
for feedback_id, order_id in [
    ("accepts_missing_field", (str, "A1")),
    ("accepts_incorrect_type", str | int),
    ("accepts_incorrect_type", str | None),
    ("rejects_allowed_string", ADDRESS),
]:
    add_incorrect("SendOrder", feedback_id)(
        build_order_model(build_handover_union(), order_id=order_id)
    )


@add_incorrect("spec_from_signature", "incorrect_description")
def keep_first_docstring_line(function):
    spec = build_spec_generator()(function)
    return spec | {"description": spec["description"].partition("\n")[0]}
