"""Checks, hints and quiz of lesson 12. No check calls a model."""

import json
from copy import deepcopy
from random import Random
from typing import Any, NamedTuple

from toolcourse.checks.mutation import require_unchanged
from toolkit.course.attempt import GENERATED_CASE, Attempt, Feedback
from toolkit.course.comparison import format_value, is_equivalent
from toolkit.course.lesson import Lesson, Written

lesson = Lesson("12_real_models", "Real models", Written("apply_real_models", points=4))

type Json = dict[str, Any]


class _Call(NamedTuple):
    id: str
    name: str
    arguments: Any


def _generate_call(rng: Random) -> _Call:
    """Return a random call whose `arguments` are JSON text."""
    name, field = rng.choice([("get_stock", "sku"), ("order_status", "order_id")])
    return _Call(f"c{rng.randrange(10**6)}", name, json.dumps({field: f"A{rng.randrange(100)}"}))


def _generate_calls(rng: Random) -> list[_Call]:
    return [_generate_call(rng) for _ in range(rng.randint(1, 3))]


@lesson.exercise(
    points=2,
    minutes=5,
    hints=(
        "Go through the parts, and keep only those that have a `functionCall`.",
        "Several keys may be missing, so use `.get` with a default. Collect the calls first "
        "and number them afterwards, so that text parts are not counted.",
        'With `found` as the list of `part["functionCall"]`, go through `enumerate(found, 1)` and '
        'use `call.get("id", f"call_{number}")` and `call.get("args", {})`.',
    ),
)
def read_gemini_calls(attempt: Attempt) -> None:
    def check_case(parts: list[Json], expected: list[_Call], feedback: Feedback) -> None:
        outcome = attempt({"content": {"parts": deepcopy(parts)}})
        outcome.expect([call._asdict() for call in expected], feedback)

    def build_part(**fields: object) -> Json:
        return {"functionCall": {"name": "get_stock", **fields}}

    b, c = {"sku": "B"}, {"sku": "C"}
    part_b, part_c, part_with_id = (
        build_part(args=b),
        build_part(args=c),
        build_part(args=b, id="x"),
    )
    first, second = _Call("call_1", "get_stock", b), _Call("call_2", "get_stock", c)
    with_id = first._replace(id="x")
    check_case(
        [part_with_id],
        [with_id],
        Feedback(
            "call_fields", "Return a dict with the `id`, `name` and `arguments` of each call."
        ),
    )
    check_case(
        [{"text": "Hello."}],
        [],
        Feedback("text_only", "A candidate with only text parts has no calls."),
    )
    check_case(
        [part_b],
        [first],
        Feedback("missing_id", 'A call without an `id` gets `"call_N"`, counted from 1.'),
    )
    check_case(
        [build_part(id="x")],
        [with_id._replace(arguments={})],
        Feedback("missing_args", "A call without `args` has the arguments `{}`."),
    )
    check_case(
        [part_b, part_c],
        [first, second],
        Feedback("parallel_calls", "One candidate can hold several calls, even to the same tool."),
    )
    check_case(
        [{"text": "One moment."}, part_b],
        [first],
        Feedback("text_part_counted", "N counts only the calls, not the text parts before them."),
    )
    check_case(
        [{**part_with_id, "thoughtSignature": "c2ln"}, part_c],
        [with_id, second],
        Feedback(
            "call_with_id_not_counted",
            "N counts every call, including one that has its own `id` or a `thoughtSignature`.",
        ),
    )
    check_case(
        [part_b, part_b],
        [first, first._replace(id="call_2")],
        Feedback(
            "identical_calls", "Two identical calls are still two calls, each with its own N."
        ),
    )
    attempt({"finishReason": "SAFETY"}).expect(
        [], Feedback("missing_content", "A blocked candidate has no `content`, and so no calls.")
    )
    attempt({"content": {"role": "model"}}).expect(
        [], Feedback("missing_parts", "`content` may have no `parts`, and then there are no calls.")
    )

    for calls in attempt.drawn(_generate_calls):
        expected = [call._replace(arguments=json.loads(call.arguments)) for call in calls]
        parts = [build_part(id=id, name=name, args=args) for id, name, args in expected]
        check_case(parts, expected, GENERATED_CASE)


@lesson.exercise(
    points=2,
    minutes=6,
    hints=(
        "Check `finish_reason` before you parse any arguments.",
        "Use an allow-list of finish reasons, not a deny-list. Then give each call its own `try`, "
        "so that one malformed call does not affect the others.",
        'If the reason is not in `("tool_calls", "stop")`, every id maps to `"cut_off"`. Otherwise '
        'try `json.loads(text or "{}")`, and give `"invalid_arguments"` unless that is a dict.',
    ),
)
def screen_reply(attempt: Attempt) -> None:
    def check_case(
        finish_reason: str | None, cases: list[tuple[str, object]], feedback: Feedback
    ) -> None:
        calls = [{"id": f"c{n}", "arguments": text} for n, (text, _) in enumerate(cases, 1)]
        expected = {f"c{n}": verdict for n, (_, verdict) in enumerate(cases, 1)}
        attempt(calls, finish_reason).expect(expected, feedback)

    valid_text, cut_off, invalid = '{"cents": 10}', "cut_off", "invalid_arguments"
    valid, truncated = (valid_text, {"cents": 10}), (valid_text, cut_off)
    check_case(
        "tool_calls",
        [valid],
        Feedback("valid_call", "A valid call in a whole reply maps to its parsed arguments."),
    )
    check_case(
        "length",
        [('{"cents": 10', cut_off)],
        Feedback(
            "truncated_reply",
            '`"length"` means that the reply was truncated, so the call is `"cut_off"`.',
        ),
    )
    check_case(
        "length",
        [truncated],
        Feedback(
            "truncated_but_parses",
            'In a truncated reply, a call is `"cut_off"` even if its arguments parse.',
        ),
    )
    check_case(
        "length",
        [("", cut_off)],
        Feedback(
            "truncated_empty_text",
            'In a truncated reply, a call with empty text is `"cut_off"` too.',
        ),
    )
    check_case(
        "length",
        [truncated, ('{"ce', cut_off)],
        Feedback(
            "truncated_earlier_call",
            'In a truncated reply, every call is `"cut_off"`, not only the last.',
        ),
    )
    for reason in (None, "content_filter", "a_new_reason"):
        check_case(
            reason,
            [truncated],
            Feedback(
                "other_finish_reason",
                'Only `"tool_calls"` and `"stop"` mean that the reply is whole.',
            ),
        )
    check_case(
        "stop", [valid], Feedback("stop_reason", 'A reply that ends with `"stop"` is whole too.')
    )
    check_case(
        "tool_calls",
        [("", {})],
        Feedback("empty_text", "In a whole reply, empty text counts as `{}`."),
    )
    for text in ('{"cents": 10', "{}{}"):
        check_case(
            "tool_calls",
            [(text, invalid)],
            Feedback(
                "malformed_json", 'Malformed JSON gives `"invalid_arguments"`. Do not repair it.'
            ),
        )
    for case in (('{"gift": true}', {"gift": True}), ("{'cents': 10}", invalid)):
        check_case(
            "tool_calls",
            [case],
            Feedback("parsed_as_python", "Parse the text as JSON, not as Python."),
        )
    for text in ("[10]", "null", "10", "[]"):
        check_case(
            "tool_calls",
            [(text, invalid)],
            Feedback("not_an_object", 'JSON that is not an object gives `"invalid_arguments"`.'),
        )
    check_case(
        "tool_calls",
        [("{", invalid), valid],
        Feedback(
            "calls_not_independent",
            "In a whole reply, one invalid call must not affect the others.",
        ),
    )
    check_case("length", [], Feedback("no_calls", "With no calls, return an empty dict."))

    for call, is_whole in attempt.drawn(lambda rng: (_generate_call(rng), rng.random() < 0.7)):
        verdict = json.loads(call.arguments) if is_whole else cut_off
        check_case(
            "tool_calls" if is_whole else "length", [(call.arguments, verdict)], GENERATED_CASE
        )


@lesson.exercise(
    points=2,
    minutes=6,
    hints=(
        "There are always two messages, however many calls there were. The first holds `blocks`.",
        "Go through `blocks`, not `responses`, to get the order of the calls. Skip each block "
        "whose "
        "type is not `tool_use`.",
        'For each `tool_use` block, take `status, text = responses[block["id"]]` and make a '
        '`tool_result` with `"is_error": status != "ok"`. Put them all in one user message.',
    ),
)
def answer_tool_uses(attempt: Attempt) -> None:
    def build_tool_use(id: str) -> Json:
        return {"type": "tool_use", "id": id, "name": "get_menu", "input": {}}

    def check_case(
        blocks: list[Json], responses: dict[str, tuple[str, str]], feedback: Feedback
    ) -> None:
        rows = [(b["id"], *responses[b["id"]]) for b in blocks if b["type"] == "tool_use"]
        results = [
            {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": status != "ok"}
            for id, status, text in rows
        ]
        expected = [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}]
        attempt(deepcopy(blocks), dict(responses)).expect(expected, feedback)

    a, b, responses = build_tool_use("a"), build_tool_use("b"), {"a": ("ok", "7")}
    check_case(
        [a],
        responses,
        Feedback(
            "message_format",
            "Return the assistant message, then a user message with the `tool_result`.",
        ),
    )
    for status in ("error", "not_found", "declined"):
        check_case(
            [a],
            {"a": (status, "No.")},
            Feedback("error_flag", '`is_error` must be true for every status but `"ok"`.'),
        )
    for block in (
        {"type": "text", "text": "One moment."},
        {"type": "thinking", "thinking": "", "signature": "c2ln"},
        {"type": "redacted_thinking", "data": "c2ln"},
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}},
    ):
        text = (
            f"A `{block['type']}` block stays unchanged in the assistant message, with no result."
        )
        check_case([block, a], responses, Feedback("other_block_type", text))
    responses |= {"b": ("ok", "0")}
    check_case(
        [a, b],
        responses,
        Feedback("parallel_results", "All tool results of one turn go in one user message."),
    )
    check_case(
        [b, a],
        responses,
        Feedback("result_order", "Order the results as the calls in `blocks`, not as `responses`."),
    )

    for calls in attempt.drawn(_generate_calls):
        responses = {call.id: ("ok", call.arguments) for call in reversed(calls)}
        check_case([build_tool_use(call.id) for call in calls], responses, GENERATED_CASE)


@lesson.exercise(
    points=3,
    minutes=8,
    hints=(
        "Only `index` says which call a piece belongs to. Keep a dict from index to call.",
        "The first piece with a new index starts a call, with its id and name. Every piece, "
        "including the first, may add text to the arguments.",
        'Loop over `delta.get("tool_calls") or []`. Start `calls[index]` if it is new, add '
        '`piece["function"].get("arguments") or ""`, and return the calls by `sorted(calls)`.',
    ),
)
def assemble_stream_calls(attempt: Attempt) -> None:
    def start_call(index: int, call: _Call, text: str | None = "") -> Json:
        return {"index": index, "id": call.id, "function": {"name": call.name, "arguments": text}}

    def continue_call(index: int, text: str) -> Json:
        return {"index": index, "function": {"arguments": text}}

    def check_deltas(deltas: list[Json], expected: list[_Call], feedback: Feedback) -> None:
        attempt(deepcopy(deltas)).expect([call._asdict() for call in expected], feedback)

    def check_pieces(pieces: list[Json], expected: list[_Call], feedback: Feedback) -> None:
        check_deltas([{"tool_calls": [piece]} for piece in pieces], expected, feedback)

    a, b = _Call("a", "get_stock", '{"sku": "B"}'), _Call("b", "get_menu", "{}")
    head, tail = continue_call(0, '{"sku": '), continue_call(0, '"B"}')
    whole_a, whole_b = start_call(0, a, a.arguments), start_call(1, b, b.arguments)
    check_pieces(
        [start_call(0, a), head, tail],
        [a],
        Feedback(
            "concatenation", "Concatenate the `arguments` of a call's pieces unchanged, as text."
        ),
    )
    check_pieces(
        [start_call(0, b, "{"), continue_call(0, "}")],
        [b],
        Feedback("first_piece_text", "A call's first piece may hold argument text too."),
    )
    check_deltas(
        [{"content": "Hi"}, {"tool_calls": None}, {}],
        [],
        Feedback("missing_tool_calls", "A delta's `tool_calls` may be missing or `None`."),
    )
    without_arguments = {"index": 0, "id": "b", "function": {"name": "get_menu"}}
    for piece in (without_arguments, start_call(0, b, None)):
        check_pieces(
            [piece, continue_call(0, "{}")],
            [b],
            Feedback("missing_arguments", "A piece's `arguments` may be missing or `None`."),
        )
    with_nulls = {"index": 0, "id": None, "function": {"name": None, "arguments": "{}"}}
    check_pieces(
        [start_call(0, b), with_nulls],
        [b],
        Feedback("overwritten_by_none", "A later `None` must not replace the `id` or the `name`."),
    )
    check_pieces(
        [start_call(0, a), head, whole_b, tail],
        [a, b],
        Feedback("interleaved_pieces", "Pieces of two calls may alternate. Group them by `index`."),
    )
    check_deltas(
        [{"tool_calls": [whole_a, whole_b]}],
        [a, b],
        Feedback("several_pieces", "One delta can hold several pieces."),
    )
    check_deltas(
        [{"content": "One moment.", "tool_calls": [whole_a]}],
        [a],
        Feedback("content_with_piece", "A delta with `content` may also hold a piece of a call."),
    )
    feedback = Feedback("call_order", "Sort the calls by `index`, as a number.")
    check_pieces([whole_b, whole_a], [a, b], feedback)
    calls = [b._replace(id=f"c{index}") for index in range(11)]
    check_pieces(
        [start_call(index, call, "{}") for index, call in enumerate(calls)], calls, feedback
    )
    check_pieces(
        [start_call(0, a), head],
        [a._replace(arguments='{"sku": ')],
        Feedback(
            "incomplete_text",
            "Return incomplete argument text unchanged. Do not parse or repair it.",
        ),
    )

    for calls, size in attempt.drawn(lambda rng: (_generate_calls(rng), rng.randint(4, 12)), 20):
        pieces = [start_call(index, call) for index, call in enumerate(calls)]
        for start in range(0, 20, size):
            pieces += [
                continue_call(i, c.arguments[start : start + size]) for i, c in enumerate(calls)
            ]
        check_pieces(pieces, calls, GENERATED_CASE)


def _build_object(properties: Json, *required: str, **keywords: object) -> Json:
    return {"type": "object", "properties": properties, "required": [*required], **keywords}


def _build_strict_object(properties: Json, **keywords: object) -> Json:
    return _build_object(properties, *properties, additionalProperties=False, **keywords)


def _build_array(items: Json) -> Json:
    return {"type": "array", "items": items}


def _sort_lists(value: Any, depth: int = 20) -> Any:
    """Return `value` with its lists sorted, since `required` and `type` are unordered."""
    if depth and isinstance(value, dict):
        return {key: _sort_lists(item, depth - 1) for key, item in value.items()}
    return sorted(value, key=format_value) if isinstance(value, list | tuple) else value


@lesson.exercise(
    points=3,
    minutes=12,
    hints=(
        "Write a recursive helper that converts one schema and the schemas inside it.",
        "The helper copies its schema. For an array it replaces `items`. For an object it "
        "replaces each property, and reads the old `required` before it writes the new one.",
        'For each property, `field = helper(field)`; if its name is not in `schema.get("required", '
        '[])`, set `field["type"] = [field["type"], "null"]` afterwards. Then set `required` and '
        "`additionalProperties`.",
    ),
)
def to_strict_tool(attempt: Attempt) -> None:
    def check_case(schema: Json, strict_schema: Json, feedback: Feedback, name: str = "f") -> None:
        spec = {"name": name, "description": "Do it.", "parameters": schema}
        expected = {"type": "function", **spec, "parameters": strict_schema, "strict": True}
        # Unlike deepcopy, a JSON round trip leaves no subschema shared between two properties.
        outcome = attempt(input_copy := json.loads(json.dumps(spec)))
        is_correct = is_equivalent(_sort_lists(outcome.result), _sort_lists(expected))
        outcome.require(is_correct, feedback, expected=format_value(expected))
        require_unchanged(outcome, spec=(spec, input_copy))

    string, nullable = {"type": "string"}, {"type": ["string", "null"]}
    simple, strict = _build_object({"a": string}, "a"), _build_strict_object({"a": string})
    check_case(
        simple,
        strict,
        Feedback(
            "tool_format",
            "With only required properties, add `type` and `strict` to the tool and "
            "`additionalProperties` to the object, and change nothing else.",
        ),
    )
    check_case(
        _build_object({"a": string, "b": string}, "a"),
        _build_strict_object({"a": string, "b": nullable}),
        Feedback(
            "optional_property",
            'An optional property becomes required, and only its type gains `"null"`.',
        ),
    )
    check_case(
        {"type": "object", "properties": {"a": string}},
        _build_strict_object({"a": nullable}),
        Feedback(
            "missing_required", "In an object without `required`, every property was optional."
        ),
    )
    check_case(
        _build_object({}),
        _build_strict_object({}),
        Feedback(
            "empty_object", "An object with no properties also needs `additionalProperties: False`."
        ),
    )
    check_case(
        {**simple, "additionalProperties": True},
        strict,
        Feedback("open_object", "Set `additionalProperties` to `False` even if it was `True`."),
    )
    check_case(
        _build_object({"type": string}),
        _build_strict_object({"type": nullable}),
        Feedback("property_named_type", "A property may have any name, even `type`."),
    )
    for keyword, value in (("description", "One."), ("minLength", 1), ("default", "B")):
        check_case(
            _build_object({"a": {**string, keyword: value}}, description="All."),
            _build_strict_object({"a": {**nullable, keyword: value}}, description="All."),
            Feedback("keyword_dropped", f"Keep every other keyword, including `{keyword}`."),
        )
    for schema, strict_schema, feedback in (
        (simple, strict, Feedback("nested_object", "Convert nested objects too, at any depth.")),
        (
            _build_array(simple),
            _build_array(strict),
            Feedback("array_items", "Convert an object in an array's `items` too."),
        ),
        (
            _build_array(_build_array(simple)),
            _build_array(_build_array(strict)),
            Feedback("nested_array", "An array's `items` may be another array that holds objects."),
        ),
    ):
        check_case(
            _build_object({"b": schema}, "b"), _build_strict_object({"b": strict_schema}), feedback
        )
    check_case(
        _build_object({"b": simple, "c": _build_array(simple)}),
        _build_strict_object(
            {
                "b": {**strict, "type": ["object", "null"]},
                "c": {"type": ["array", "null"], "items": strict},
            }
        ),
        Feedback(
            "optional_container",
            "Convert the inside of an optional object or array before its `type` becomes a list.",
        ),
    )

    for required, optional, name in attempt.drawn(
        lambda rng: [f"f{n}" for n in rng.sample(range(99), 3)]
    ):
        schema = _build_object({required: string, optional: string}, required)
        check_case(
            schema,
            _build_strict_object({required: string, optional: nullable}),
            GENERATED_CASE,
            name,
        )


lesson.question(
    "You move an agent from one provider to another. What has to change?",
    id="q1",
    correct=(
        "a",
        "The functions that write requests and read replies.",
        "The formats carry the same three things, so the differences end at the adapter.",
    ),
    incorrect=[
        (
            "b",
            "The dispatcher's validation and authorization checks.",
            "A check sees a tool name and arguments, and never which provider sent them.",
        ),
        (
            "c",
            "Each tool's function, which has to take the new provider's types.",
            "A tool gets validated Python values. No provider's JSON reaches it.",
        ),
        (
            "d",
            "The loop, since each provider takes its turns differently.",
            "In all four APIs, you send tool definitions and history, and get text or tool calls.",
        ),
    ],
)
lesson.question(
    "A reply stopped at the token limit, but its one call parses as JSON. What should happen?",
    id="q2",
    correct=(
        "a",
        "Reject the call, and tell the model why.",
        "An SDK may have closed the brackets, and later calls may be lost. The model can retry.",
    ),
    incorrect=[
        (
            "b",
            "Run it, if it also passes argument validation.",
            "A refund of 2400 that is truncated to 24 still fits its schema.",
        ),
        (
            "c",
            "Drop it silently.",
            "A call in the history needs a tool result, and the model has to learn that nothing "
            "ran.",
        ),
        (
            "d",
            "Run it, and warn the customer that it may be incomplete.",
            "By then the wrong amount has been paid.",
        ),
    ],
)
lesson.question(
    "With strict mode on, argument validation rejects no more calls. What does that show?",
    id="q3",
    correct=(
        "a",
        "The arguments of each call match the schema.",
        "That is all that strict mode guarantees. A wrong date that is well formed passes too.",
    ),
    incorrect=[
        (
            "b",
            "The model now understands the requests.",
            "It is the same model. The server only blocks tokens that violate the schema.",
        ),
        (
            "c",
            "Argument validation can be removed.",
            "The JSON can still be truncated, and the next server may enforce less than this one.",
        ),
        (
            "d",
            "The calls are now safe to run for any caller.",
            "A schema says nothing about who may call, or whose order it is.",
        ),
    ],
)
lesson.question(
    "You reword a tool's description, and the recorded model raises an error. Why is that right?",
    id="q4",
    correct=(
        "a",
        "The model's reply to the new description is unknown.",
        "The description is a part of the request. Only a new run can show its effect.",
    ),
    incorrect=[
        (
            "b",
            "The provider has signed the recording.",
            "A recording is a plain file of ours. Signatures are for a model's hidden reasoning.",
        ),
        (
            "c",
            "The old calls would no longer pass argument validation.",
            "Validation never reads a description, so they would pass just as before.",
        ),
        (
            "d",
            "It is not: the closest reply would do.",
            "Then a test would pass on a reply that no model gave to this request.",
        ),
    ],
)
