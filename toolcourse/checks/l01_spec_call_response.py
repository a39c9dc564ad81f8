"""Checks, hints and quiz of lesson 01."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from random import Random

from toolcourse.checks.mutation import require_unchanged
from toolcourse.checks.specs import (
    SchemaCase,
    compile_schema,
    expect_verdicts,
    omit_key,
    omit_required_fields,
    vary_field,
)
from toolkit.course.attempt import GENERATED_CASE, Attempt, Feedback, normalize_option
from toolkit.course.comparison import format_value, is_equivalent
from toolkit.course.lesson import Lesson, Written

lesson = Lesson(
    "01_spec_call_response", "Spec, call and response", Written("apply_three_messages", points=4)
)

INEXACT_NAME = Feedback(
    "inexact_name",
    "This name differs from the spec's in its capitals, spaces or underscores. Copy it exactly.",
)


def normalize_text(value: object) -> object:
    """Return a string stripped and case-folded, and any other value unchanged."""
    return value.strip().casefold() if isinstance(value, str) else value


def has_letters(value: object) -> bool:
    return isinstance(value, str) and any(map(str.isalpha, value))


@lesson.exercise(
    points=1,
    minutes=3,
    audience="planners",
    hints=(
        "Look at the lesson's diagram. Each step is an arrow, or the work just before one.",
        "The model only reads and writes text. The tool only does its one job. The application "
        "passes and validates everything between the two.",
        "The user and the tool have one step each. The model has the two that need an "
        "understanding of language, and the application has the other three.",
    ),
)
def step_actors(attempt: Attempt) -> None:
    if isinstance(attempt.answer, dict):
        synonyms = {"ourcode": "application", "person": "user", "customer": "user"}
        attempt.answer = {
            step: synonyms.get(normalize_option(actor), actor)
            for step, actor in attempt.answer.items()
        }
    attempt.choices(
        ["user", "model", "application", "tool"],
        {
            "wants to know where a parcel is": (
                "user",
                Feedback("incorrect_requester", "The request comes from outside the program."),
            ),
            "sends the specs along with the question": (
                "application",
                Feedback(
                    "incorrect_spec_sender",
                    "The model knows no tool until it is sent the tool definitions (specs). What "
                    "sends requests to the model?",
                ),
            ),
            "picks order_status and fills in A1": (
                "model",
                Feedback(
                    "incorrect_call_author",
                    "Turning a user's message into a tool call takes an understanding of language.",
                ),
            ),
            "decides whether the call may run": (
                "application",
                Feedback(
                    "incorrect_authorizer",
                    "A tool call is only a request. It is validated before any tool starts, and "
                    "not by its author.",
                ),
            ),
            "looks A1 up in the shop's records": (
                "tool",
                Feedback(
                    "incorrect_executor",
                    "This is the operation that the spec describes. A model has no access to "
                    "records.",
                ),
            ),
            "hands the response to the model": (
                "application",
                Feedback(
                    "incorrect_result_sender",
                    "The tool and the model never communicate directly. What is between them?",
                ),
            ),
            "words the answer for the customer": (
                "model",
                Feedback(
                    "incorrect_answer_author",
                    "A tool result (response) is data. Turning it into a sentence takes language.",
                ),
            ),
        },
    )


@lesson.exercise(
    points=1,
    minutes=3,
    audience="planners",
    hints=(
        "Tool results arrive in any order. Match them by id.",
        "For each product, find its call's `id`. Then look for the result whose `call_id` is "
        "exactly the same.",
        "The mugs were asked for in `c7`, so take the value of the result for `c7`. One call's "
        "id is in no result, and one result's id is in no call.",
    ),
)
def stock_by_call_id(attempt: Attempt) -> None:
    incorrect_response = Feedback(
        "incorrect_response",
        "This is not the value of the result whose `call_id` equals this call's `id`. Results "
        "come in any order.",
    )
    expected_counts = {
        "mugs": (7, incorrect_response),
        "beans": (24, incorrect_response),
        "filters": (
            "unknown",
            Feedback(
                "count_without_response",
                "No tool result has this id, so the model has no count. The task gives a word "
                "for that.",
            ),
        ),
        "grinders": (
            0,
            Feedback(
                "ignores_zero_count",
                "This call has a tool result, and a count of 0 is a result. Match it by id.",
            ),
        ),
    }
    answer = attempt.require_keys(expected_counts)
    for product, (expected, feedback) in expected_counts.items():
        count = normalize_text(answer[product])
        attempt.require(
            is_equivalent(count, expected) or is_equivalent(count, str(expected)),
            feedback,
            call_description=f"stock_by_call_id[{format_value(product)}]",
            actual=format_value(answer[product]),
        )


@lesson.exercise(
    points=2,
    minutes=5,
    audience="planners",
    hints=(
        "Choose the tool by its description. Then take its parameters one at a time, and find "
        "each value in the message.",
        "The arguments are a dict, with an entry for each value that you know. Write dates and "
        "times as the spec does, and count the speaker among the guests.",
        'The form is `{"date": "2026-08-..", "time": "..:..", "guests": ..}`, with no quotes '
        "around the number. The customer gave no phone number, so leave that one out.",
    ),
)
def table_call(attempt: Attempt) -> None:
    call = attempt.require_keys(["id", "name", "arguments"])
    attempt.require(
        isinstance(call["id"], str) and call["id"].strip(),
        Feedback("invalid_call_id", 'A call needs an id, in quotes. Put `"call_1"` back.'),
        actual=format_value(call["id"]),
    )
    attempt.require(
        call["name"] == "reserve_table",
        INEXACT_NAME
        if normalize_option(call["name"]) == "reservetable"
        else Feedback(
            "incorrect_tool", "This is not the name of the tool whose description fits the request."
        ),
        call_description='table_call["name"]',
        actual=format_value(call["name"]),
    )
    arguments = call["arguments"]
    if isinstance(arguments, str):
        with suppress(ValueError):  # Real models often send the arguments as JSON text.
            arguments = json.loads(arguments)
    attempt.require(
        isinstance(arguments, dict),
        Feedback(
            "arguments_not_a_dict",
            'The arguments must be a dict of their own, like `{"date": "2026-12-31"}`.',
        ),
        actual=format_value(arguments),
    )

    def require_argument(name: str, condition: object, feedback: Feedback) -> None:
        attempt.require(
            condition,
            feedback,
            call_description=f"the argument {format_value(name)}",
            actual=format_value(arguments[name]) if name in arguments else "nothing",
        )

    required_names = ("date", "time", "guests")
    for name in arguments:
        require_argument(
            name,
            normalize_text(name) != "phone",
            Feedback(
                "hallucinated_argument",
                "The customer gave no phone number. Leave an optional argument out when its value "
                "is unknown.",
            ),
        )
        require_argument(
            name,
            normalize_text(name) in required_names,
            Feedback("unknown_argument", "The spec has no such parameter."),
        )
        require_argument(name, name in required_names, INEXACT_NAME)
    for name in required_names:
        require_argument(
            name,
            name in arguments,
            Feedback("missing_argument", "This required argument is missing."),
        )
    date, time = normalize_text(arguments["date"]), normalize_text(arguments["time"])
    require_argument(
        "date",
        re.fullmatch(r"\d{4}-\d\d-\d\d", str(date)),
        Feedback(
            "incorrect_date_format",
            "Write the date as the spec does: year, month and day, like 2026-01-09.",
        ),
    )
    require_argument(
        "date",
        date == "2026-08-03",
        Feedback("incorrect_date", "This is not the day after tomorrow. Today is 2026-08-01."),
    )
    require_argument(
        "time",
        time == "18:30",
        Feedback(
            "incorrect_time",
            "This is not 6:30 in the evening on the spec's 24-hour clock, on which 9:15 in the "
            "evening is 21:15.",
        ),
    )
    guests = arguments["guests"]
    require_argument(
        "guests",
        not isinstance(guests, str),
        Feedback("quoted_integer", "An integer is written without quotes."),
    )
    require_argument(
        "guests",
        is_equivalent(guests, 4),
        Feedback("incorrect_guest_count", "Count the sisters, and the speaker too."),
    )


@lesson.exercise(
    points=2,
    minutes=6,
    audience="planners",
    hints=(
        "Take the calls in order, and keep a list of the calendar as it grows.",
        "A conflict needs the same date and the same time, perhaps with an event that an earlier "
        "call added. A call that conflicts adds nothing, and uses no id.",
        'The first is `{"status": "ok", "value": {"event_id": "E3"}}`. One more succeeds. The '
        "other two are errors, each with a message that includes the time of its call.",
    ),
)
def calendar_responses(attempt: Attempt) -> None:
    # Each call's status, its event id or conflicting time, and the feedback for another status.
    expected_responses = {
        "call_1": (
            "ok",
            "E3",
            Feedback("false_conflict", "No other event starts on that date at that time."),
        ),
        "call_2": (
            "error",
            "10:00",
            Feedback(
                "missed_conflict", "An event in the calendar starts on that date at that time."
            ),
        ),
        "call_3": (
            "ok",
            "E4",
            Feedback("ignores_date", "A conflict needs the same date as well as the same time."),
        ),
        "call_4": (
            "error",
            "11:00",
            Feedback(
                "ignores_added_event", "An earlier call added an event on that date at that time."
            ),
        ),
    }
    answer = attempt.require_keys(expected_responses)

    def require_response(call_id: str, condition: object, feedback: Feedback) -> None:
        attempt.require(
            condition,
            feedback,
            call_description=f"the tool result for {call_id}",
            actual=format_value(answer[call_id]),
        )

    for call_id, (status, detail, feedback) in expected_responses.items():
        response = answer[call_id]
        require_response(
            call_id,
            isinstance(response, Mapping)
            and normalize_text(response.get("status")) in ("ok", "error"),
            Feedback(
                "malformed_response",
                'Each tool result must be a dict whose `"status"` is `"ok"` or `"error"`.',
            ),
        )
        require_response(call_id, normalize_text(response["status"]) == status, feedback)
        require_response(
            call_id,
            response.get("call_id", call_id) == call_id,
            Feedback("incorrect_call_id", "This tool result has the `call_id` of another call."),
        )
        if status == "ok":
            value = response.get("value")
            require_response(
                call_id,
                isinstance(value, Mapping) and "event_id" in value,
                Feedback(
                    "missing_event_id",
                    'A success needs a `"value"`, which is a dict with the `"event_id"`.',
                ),
            )
            require_response(
                call_id,
                normalize_text(value["event_id"]) == normalize_text(detail),
                Feedback(
                    "incorrect_event_id",
                    "A new event gets the next id after the highest so far. A call that failed "
                    "used none.",
                ),
            )
        else:
            message = response.get("message")
            require_response(
                call_id,
                has_letters(message),
                Feedback(
                    "missing_message",
                    'An error needs a `"message"` in words: the model knows only what the '
                    "tool result says.",
                ),
            )
            require_response(
                call_id,
                detail in message,
                Feedback(
                    "message_omits_time",
                    "The message must include the time that is taken, written as in the call.",
                ),
            )
            require_response(
                call_id,
                not response.get("value"),
                Feedback(
                    "error_has_value", 'Nothing was added, so this tool result has no `"value"`.'
                ),
            )


def check_parameter_syntax(attempt: Attempt, parameters: object) -> None:
    """Report common syntax errors without the term "schema", which lesson 02 introduces."""
    properties = parameters.get("properties") if isinstance(parameters, Mapping) else None
    for name, definition in properties.items() if isinstance(properties, Mapping) else ():
        evidence = {
            "call_description": f"the parameter {format_value(name)}",
            "actual": format_value(definition),
        }
        attempt.require(
            isinstance(definition, Mapping),
            Feedback(
                "parameter_not_a_dict",
                'Write each parameter as a dict, like `{"type": "string", "description": "A '
                'name"}`.',
            ),
            **evidence,
        )
        attempt.require(
            all(normalize_text(key) not in {"type", "description"} - {key} for key in definition),
            Feedback(
                "inexact_keyword",
                'Write the keys `"type"` and `"description"` with no capitals or spaces.',
            ),
            **evidence,
        )
        type_name = definition.get("type")
        attempt.require(
            not isinstance(type_name, str) or type_name in ("string", "integer", "number"),
            Feedback(
                "unknown_type_name",
                'Text has the type `"string"`. A whole number has the type `"integer"`. Write '
                "both with no capitals or spaces.",
            ),
            **evidence,
        )


# Placeholders, and the examples in the statement and the feedback.
PLACEHOLDER_DESCRIPTIONS = frozenset(
    map(normalize_option, ["TODO", "TBD", "description", "your words", "Like 2026-12-31", "A name"])
)


def check_descriptions(attempt: Attempt, descriptions: Mapping[str, object]) -> None:
    """Require a description for each name that is neither that name, a placeholder nor a copy."""
    seen_texts: set[str] = set()
    for name, description in descriptions.items():
        evidence = {
            "call_description": f"the description of {format_value(name)}",
            "actual": "nothing" if description is None else format_value(description),
        }
        attempt.require(
            isinstance(description, str) and description.strip(),
            Feedback(
                "missing_description",
                f'`{name}` needs a `"description"` in words: the model relies on it to write a '
                "call.",
            ),
            **evidence,
        )
        text = normalize_option(description)
        attempt.require(
            has_letters(text)
            and (len(text) > 2 or not text.isascii())
            and text not in {normalize_option(name), *PLACEHOLDER_DESCRIPTIONS},
            Feedback(
                "uninformative_description",
                f"This description tells the model nothing about `{name}` beyond its name. "
                "Describe it in your own words.",
            ),
            **evidence,
        )
        attempt.require(
            text not in seen_texts,
            Feedback(
                "duplicate_description",
                f"`{name}` has the same description as another part of the spec. Give it its own.",
            ),
            **evidence,
        )
        seen_texts.add(text)


@lesson.exercise(
    points=3,
    minutes=8,
    audience="planners",
    hints=(
        "Keep the lesson's spec of `register_event` beside you. Yours has the same parts.",
        'Under `"properties"`, each parameter gets a dict with a `"type"` and a `"description"`. '
        '`"required"` lists only those that no call may leave out.',
        'One line is `"servings": {"type": "integer", "description": "How many people it feeds"},`'
        '. The other two have the type `"string"`, and `"required"` is a list of two names.',
    ),
)
def cake_spec(attempt: Attempt) -> None:
    cake = {"flavour": "lemon", "servings": 8, "inscription": "Well done"}
    spec = attempt.require_keys(["name", "description", "parameters"])
    attempt.require(
        spec["name"] == "order_cake",
        Feedback(
            "incorrect_tool_name", "The spec must have the tool's exact name: calls refer to it."
        ),
        expected='"order_cake"',
        actual=format_value(spec["name"]),
    )
    check_parameter_syntax(attempt, spec["parameters"])
    validator = compile_schema(spec["parameters"], 'cake_spec["parameters"]')
    properties = spec["parameters"].get("properties", {})
    attempt.require(
        set(properties) == set(cake),
        Feedback(
            "incorrect_parameter_names",
            'List just these three parameters under `"properties"`, spelt as in the task.',
        ),
        expected=format_value(list(cake)),
        actual=format_value(list(properties)),
    )
    required_names = spec["parameters"].get("required", [])
    attempt.require(
        set(required_names) <= set(cake),
        Feedback(
            "unknown_required_name",
            '`"required"` has a name that is no parameter. Spell each as in the task, in its own '
            'quotes, as in `["date", "time"]`.',
        ),
        actual=format_value(required_names),
    )
    parameter_descriptions = {name: properties[name].get("description") for name in cake}
    check_descriptions(attempt, {"order_cake": spec["description"], **parameter_descriptions})

    non_integer = Feedback(
        "accepts_non_integer",
        '`servings` accepts a value that is no whole number. Its type is `"integer"`.',
    )
    non_string = Feedback(
        "accepts_non_string",
        'A text parameter accepts a value that is not text. Its type is `"string"`.',
    )
    too_narrow = Feedback(
        "rejects_allowed_value",
        "The spec rejects a value that the task allows. Any flavour and size may be ordered.",
    )
    cases = [
        SchemaCase(
            cake,
            True,
            Feedback(
                "rejects_valid_call",
                'The spec rejects a valid call. Text has the type `"string"`, and a whole number '
                '`"integer"`.',
            ),
        ),
        SchemaCase(
            omit_key(cake, "inscription"),
            True,
            Feedback(
                "requires_optional_field",
                '`inscription` is optional, so it does not belong in `"required"`.',
            ),
        ),
        *omit_required_fields(cake, "flavour", "servings"),
        *vary_field(cake, "servings", ["eight", 7.5, None], False, non_integer),
        *vary_field(cake, "flavour", [3, None], False, non_string),
        *vary_field(cake, "inscription", [40], False, non_string),
        *vary_field(
            cake,
            "price",
            [0],
            False,
            Feedback(
                "accepts_extra_field",
                'An unlisted parameter is accepted. Keep `"additionalProperties": False`.',
            ),
        ),
        *vary_field(cake, "flavour", ["black sesame", "흑임자"], True, too_narrow),
        *vary_field(cake, "servings", [1, 12, 100], True, too_narrow),
        *vary_field(cake, "inscription", ["Happy 40th, Kim!"], True, too_narrow),
    ]
    expect_verdicts(attempt, validator, cases)


@lesson.exercise(
    points=2,
    minutes=6,
    hints=(
        "The result follows `calls`, so loop over those, and look each response up.",
        "First make a dict from each `call_id` to its response. A dict's `get` returns `None` for "
        "a missing key.",
        'With `by_id = {r["call_id"]: r for r in responses}`, each item of the result is '
        '`by_id.get(call["id"])`.',
    ),
)
def responses_in_call_order(attempt: Attempt) -> None:
    def check_case(call_ids: list[str], response_ids: list[str], feedback: Feedback) -> None:
        calls = [{"id": call_id} for call_id in call_ids]
        responses = [{"call_id": call_id, "value": n} for n, call_id in enumerate(response_ids)]
        responses_by_id = dict(zip(response_ids, responses, strict=True))
        calls_copy, responses_copy = deepcopy((calls, responses))
        outcome = attempt(calls_copy, responses_copy)
        outcome.expect([responses_by_id.get(call_id) for call_id in call_ids], feedback)
        require_unchanged(outcome, calls=(calls, calls_copy), responses=(responses, responses_copy))

    check_case(
        ["a"],
        ["a"],
        Feedback("incorrect_result_shape", "Return a list with each call's whole response."),
    )
    check_case(["a", "b"], ["b", "a"], Feedback("pairs_by_index", "Pair by id, not by position."))
    check_case(
        ["b", "a"],
        ["a", "b"],
        Feedback("incorrect_order", "Follow the order of the calls. Ids need not be sorted."),
    )
    check_case(
        ["a", "b"],
        ["b"],
        Feedback("omits_unanswered_call", "A call with no response gets `None` at its index."),
    )
    check_case(
        ["a"],
        ["z", "a"],
        Feedback("keeps_orphan_response", "Leave out a response that answers no call."),
    )
    check_case(["c1"], ["c12"], Feedback("partial_id_match", "Compare whole ids, not substrings."))
    check_case([], ["a"], Feedback("empty_calls", "With no calls, return an empty list."))
    check_case(["a"], [], Feedback("empty_responses", "With no responses, each call gets `None`."))

    def generate_case(rng: Random) -> tuple[list[str], list[str]]:
        ids = [f"c{number}" for number in rng.sample(range(100), 4)]
        return rng.sample(ids, rng.randint(1, 3)), rng.sample(ids, rng.randint(1, 4))

    for call_ids, response_ids in attempt.drawn(generate_case):
        check_case(call_ids, response_ids, GENERATED_CASE)


lesson.question(
    "The model has just written a call to `register_event`. What has changed in the calendar?",
    id="q1",
    correct=(
        "a",
        "Nothing, until the application runs it.",
        "A call is text that asks for something. The application may run it, or reject.",
    ),
    incorrect=[
        (
            "b",
            "The event is in it.",
            "A model has no access to the calendar. All that it has made is text.",
        ),
        (
            "c",
            "The time is held until the user confirms it.",
            "Holding a time is an action too, and only a tool could take it.",
        ),
        (
            "d",
            "The event is in it, if the call matches the spec.",
            "A valid call may be run. Validation does not run it.",
        ),
    ],
)
lesson.question(
    "How does the model know that `register_event` needs a `time`?",
    id="q2",
    correct=(
        "a",
        "It was sent the tool's definition.",
        "The tool definition (spec) goes to the model with the messages, and is all that it knows "
        "of the tool.",
    ),
    incorrect=[
        (
            "b",
            "It has read the tool's code.",
            "The code is never sent to the model.",
        ),
        (
            "c",
            "It learnt the café's tools in training.",
            "It may have learnt how to write calls, but these tools were not in its training data.",
        ),
        (
            "d",
            "It looks at the events in the calendar.",
            "It sees no events, unless a tool result contains some.",
        ),
    ],
)
lesson.question(
    "The time is taken, so the tool adds nothing. What should the application do?",
    id="q3",
    correct=(
        "a",
        "Send the model a tool result saying so.",
        "Then the model can tell the user the truth, and ask for another time.",
    ),
    incorrect=[
        (
            "b",
            "Send nothing, since nothing happened.",
            "With no tool result, the model may hallucinate a success.",
        ),
        (
            "c",
            "Book the next free hour, and report a success.",
            "The user would come at the time they asked for. The new time is theirs to choose.",
        ),
        ("d", "Run the same call again.", "The time is still taken, so the same conflict occurs."),
    ],
)
lesson.question(
    "The model makes two calls to one tool, and two tool results come back. How are they matched?",
    id="q4",
    correct=(
        "a",
        "Each result carries its own call's id.",
        "The id links a tool result to its call, in any order.",
    ),
    incorrect=[
        (
            "b",
            "The first result belongs to the first call.",
            "The second call may have finished first.",
        ),
        ("c", "The tool's name tells them apart.", "Both calls have the same name."),
        (
            "d",
            "The model works it out from the values.",
            "Two counts, or two event ids, say nothing of the question that they answer.",
        ),
    ],
)
