import json

from tests.support.answer_bank import add_correct, add_hardcoded, add_incorrect
from toolkit.worlds.front_desk import FrontDesk

ACTORS = {
    "words the answer for the customer": "Model",
    "hands the response to the model": "our code ",
    "looks A1 up in the shop's records": "tool",
    "decides whether the call may run": "our code",
    "picks order_status and fills in A1": "model",
    "sends the specs along with the question": "our code",
    "wants to know where a parcel is": "person",
}
add_correct("step_actors")(ACTORS)
add_incorrect("step_actors", "incorrect_authorizer")(
    {**ACTORS, "decides whether the call may run": "model"}
)
add_incorrect("step_actors", "incorrect_executor")(
    {**ACTORS, "looks A1 up in the shop's records": "model"}
)
add_incorrect("step_actors", "incorrect_result_sender")(
    {**ACTORS, "hands the response to the model": "tool"}
)
add_hardcoded("step_actors")(dict.fromkeys(ACTORS, "model"))

STOCK = {"grinders": 0, "filters": "Unknown", "beans": "24", "mugs": 7}
add_correct("stock_by_call_id")(STOCK)
add_incorrect("stock_by_call_id", "incorrect_response")(
    {"mugs": 0, "beans": 60, "filters": 7, "grinders": 24}
)
add_incorrect("stock_by_call_id", "count_without_response")({**STOCK, "filters": 60})
add_incorrect("stock_by_call_id", "count_without_response")({**STOCK, "filters": 0})
add_incorrect("stock_by_call_id", "count_without_response")({**STOCK, "filters": None})
add_incorrect("stock_by_call_id", "ignores_zero_count")({**STOCK, "grinders": "unknown"})
add_hardcoded("stock_by_call_id")(dict.fromkeys(STOCK, "unknown"))

DINNER = {"guests": 4, "time": "18:30", "date": "2026-08-03"}


def build_call(arguments, name="reserve_table"):
    return {"arguments": arguments, "name": name, "id": "call_1"}


add_correct("table_call")(build_call(DINNER))
add_correct("table_call")(build_call(json.dumps(DINNER)))
add_incorrect("table_call", "incorrect_tool")(build_call(DINNER, "find_free_tables"))
add_incorrect("table_call", "incorrect_guest_count")(build_call({**DINNER, "guests": 3}))
add_incorrect("table_call", "quoted_integer")(build_call({**DINNER, "guests": "4"}))
add_incorrect("table_call", "incorrect_time")(build_call({**DINNER, "time": "06:30"}))
add_incorrect("table_call", "incorrect_date")(build_call({**DINNER, "date": "2026-08-02"}))
add_incorrect("table_call", "incorrect_date_format")(
    build_call({**DINNER, "date": "the day after tomorrow"})
)
add_incorrect("table_call", "incorrect_date_format")(build_call({**DINNER, "date": "2026-8-3"}))
add_incorrect("table_call", "inexact_name")(build_call(DINNER, "Reserve table"))
add_incorrect("table_call", "inexact_name")(
    build_call({name.title(): v for name, v in DINNER.items()})
)
add_correct("table_call")(build_call({**DINNER, "time": "18:30 "}))
add_incorrect("table_call", "hallucinated_argument")(build_call({**DINNER, "phone": "unknown"}))
add_incorrect("table_call", "unknown_argument")(build_call({**DINNER, "window": True}))
add_incorrect("table_call", "missing_argument")(build_call({"date": "2026-08-03", "time": "18:30"}))
add_incorrect("table_call", "arguments_not_a_dict")(build_call(["2026-08-03", "18:30", 4]))
add_hardcoded("table_call")(build_call({"date": "2026-12-31", "time": "09:30", "guests": 3}))


def dispatch_calendar_calls():
    """Return the responses of the lesson's tool to the exercise's calls."""
    application = FrontDesk()
    application.calendar.register_event("2026-08-04", "14:00", "Window cleaning")
    slots = [("04", "11:00"), ("03", "10:00"), ("05", "14:00"), ("04", "11:00")]
    responses = {}
    for number, (day, time) in enumerate(slots, start=1):
        arguments = {"date": f"2026-08-{day}", "time": time, "title": "An event"}
        responses[f"call_{number}"] = application.answer(
            {"id": f"call_{number}", "name": "register_event", "arguments": arguments}
        )
    return responses


def build_success(event_id):
    return {"status": "ok", "value": {"event_id": event_id}}


RESPONSES = dispatch_calendar_calls()
CONFLICT = {"status": "error", "message": "14:00 is taken."}
add_correct("calendar_responses")(RESPONSES)
add_incorrect("calendar_responses", "ignores_added_event")(
    {**RESPONSES, "call_4": build_success("E5")}
)
add_incorrect("calendar_responses", "incorrect_event_id")(
    {**RESPONSES, "call_3": build_success("E5")}
)
add_incorrect("calendar_responses", "ignores_date")({**RESPONSES, "call_3": CONFLICT})
add_incorrect("calendar_responses", "missing_message")({**RESPONSES, "call_2": {"status": "error"}})
add_incorrect("calendar_responses", "malformed_response")({**RESPONSES, "call_1": "ok"})
add_hardcoded("calendar_responses")(dict.fromkeys(RESPONSES, build_success("E9")))


def build_cake_spec(
    required=("servings", "flavour"), description="케이크를 주문합니다", extra=False, **overrides
):
    properties = {
        "inscription": {"type": "string", "description": "Words on top"},
        "servings": {"type": "integer", "minimum": 1, "description": "Slices"},
        "flavour": {"type": "string", "description": "Taste"},
    }
    for name, override in overrides.items():
        properties[name] = {"description": "Something", **override}
    parameters = {"properties": properties, "required": required, "additionalProperties": extra}
    return {"name": "order_cake", "description": description, "parameters": parameters}


add_correct("cake_spec")(build_cake_spec())
add_correct("cake_spec")(build_cake_spec(servings={"type": "number", "multipleOf": 1}))
add_correct("cake_spec")(build_cake_spec(inscription={"type": ["string", "null"]}))
add_incorrect("cake_spec", "requires_optional_field")(
    build_cake_spec(["flavour", "servings", "inscription"])
)
add_incorrect("cake_spec", "accepts_missing_field")(build_cake_spec(["flavour"]))
add_incorrect("cake_spec", "malformed_required")(build_cake_spec("flavour, servings"))
add_incorrect("cake_spec", "schema_not_json")(build_cake_spec({"flavour", "servings"}))
add_incorrect("cake_spec", "accepts_non_integer")(build_cake_spec(servings={"type": "number"}))
add_incorrect("cake_spec", "unknown_type_name")(build_cake_spec(flavour={"type": "text"}))
add_incorrect("cake_spec", "unknown_type_name")(build_cake_spec(flavour={"type": "String"}))
add_incorrect("cake_spec", "inexact_keyword")(build_cake_spec(flavour={"Type": "string"}))
add_incorrect("cake_spec", "unknown_required_name")(build_cake_spec(["flavour, servings"]))
add_incorrect("cake_spec", "unknown_required_name")(build_cake_spec(["flavor", "servings"]))
add_incorrect("cake_spec", "parameter_not_a_dict")(
    {**build_cake_spec(), "parameters": {"properties": {"flavour": "Any text"}}}
)
add_incorrect("cake_spec", "schema_not_json")(build_cake_spec(flavour={"type": str}))
add_incorrect("cake_spec", "rejects_allowed_value")(build_cake_spec(flavour={"enum": ["lemon"]}))
add_incorrect("cake_spec", "missing_description")(
    build_cake_spec(flavour={"type": "string", "description": ""})
)
add_incorrect("cake_spec", "incorrect_parameter_names")(build_cake_spec(flavor={"type": "string"}))
add_incorrect("cake_spec", "missing_description")(build_cake_spec(description=""))
add_incorrect("cake_spec", "accepts_extra_field")(build_cake_spec(extra=True))
add_hardcoded("cake_spec")({**FrontDesk().specs["register_event"], "name": "order_cake"})


def pair_by_linear_search(calls, responses):
    return tuple(next((r for r in responses if r["call_id"] == c["id"]), None) for c in calls)


add_correct("responses_in_call_order")(pair_by_linear_search)
add_incorrect("responses_in_call_order", "pairs_by_index")(lambda calls, responses: responses)
add_incorrect("responses_in_call_order", "incorrect_order")(
    lambda calls, responses: sorted(responses, key=lambda r: r["call_id"])
)
add_incorrect("responses_in_call_order", "omits_unanswered_call")(
    lambda calls, responses: [r for r in pair_by_linear_search(calls, responses) if r]
)
add_hardcoded("responses_in_call_order")(
    lambda calls, responses: pair_by_linear_search(
        calls, [r for r in responses if r["call_id"] in "ab"]
    )
)


add_correct("table_call")(build_call(DINNER) | {"id": "7"})
for call_id in ("", None):
    add_incorrect("table_call", "invalid_call_id")(build_call(DINNER) | {"id": call_id})


add_correct("calendar_responses")(
    RESPONSES | {"call_4": {"status": "error", "message": "11:00에는 이미 일정이 있습니다."}}
)
add_incorrect("calendar_responses", "message_omits_time")(RESPONSES | {"call_4": CONFLICT})
add_incorrect("calendar_responses", "error_has_value")(
    RESPONSES | {"call_2": {"status": "error", "message": "10:00 is taken.", "value": 1}}
)


add_correct("step_actors")(ACTORS | {"decides whether the call may run": "the application"})
for description in ("x", "order_cake", "...", "TODO"):
    add_incorrect("cake_spec", "uninformative_description")(
        build_cake_spec(description=description)
    )
for description in ("inscription", "?", "Like 2026-12-31"):
    add_incorrect("cake_spec", "uninformative_description")(
        build_cake_spec(inscription={"type": "string", "description": description})
    )
add_incorrect("cake_spec", "accepts_non_string")(
    build_cake_spec(inscription={"description": "Words on top"})
)
add_incorrect("cake_spec", "accepts_non_string")(
    build_cake_spec(flavour={"description": "Like lemon"})
)


add_incorrect("cake_spec", "duplicate_description")(
    build_cake_spec(flavour={"type": "string"}, inscription={"type": "string"})
)
add_incorrect("cake_spec", "rejects_allowed_value")(
    build_cake_spec(servings={"type": "integer", "minimum": 8})
)


@add_correct("responses_in_call_order")
async def pair_responses_async(calls, responses):
    responses_by_id = {response["call_id"]: dict(response) for response in responses}
    return tuple(responses_by_id.get(call["id"]) for call in calls)


@add_incorrect("responses_in_call_order", "mutates_input")
def pair_and_clear_calls(calls, responses):
    responses_by_id = {response["call_id"]: response for response in responses}
    return [responses_by_id.get(calls.pop(0)["id"]) for _ in range(len(calls))]
