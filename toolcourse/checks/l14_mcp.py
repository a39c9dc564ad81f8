"""Checks, hints and quiz of lesson 14."""

import re
from copy import deepcopy
from random import Random
from typing import Any

from toolcourse.checks.mcp_session import run_session
from toolkit.course.attempt import GENERATED_CASE, Attempt, Feedback, Outcome
from toolkit.course.comparison import format_value, is_equivalent
from toolkit.course.lesson import Lesson, Written

lesson = Lesson("14_mcp", "MCP", Written("apply_mcp", points=4))

type Json = dict[str, Any]
OBJECT_SCHEMA = {"type": "object"}


def _generate_name(rng: Random) -> str:
    return f"{rng.choice(['price', 'order', 'track', 'book'])}{rng.randrange(1000)}"


def _build_definition(name: str = "price", **fields: Any) -> Json:
    return {"name": name, "description": "A price.", "inputSchema": dict(OBJECT_SCHEMA), **fields}


@lesson.exercise(
    points=1,
    minutes=4,
    hints=(
        "Only one thing here is a protocol error: a name that is not in the server's tool list.",
        "Follow each call through the dispatcher's checks. Approval is the last, so the user is "
        "never asked about a call that an earlier check rejects.",
        "One call is a success, one a question (an elicitation) and one a protocol error. Every "
        "rejection that the model should read is a tool error.",
    ),
)
def mcp_first_replies(attempt: Attempt) -> None:
    attempt.choices(
        ["success", "tool error", "protocol error", "question"],
        {
            "call 1": (
                "tool error",
                Feedback(
                    "unknown_product",
                    "The tool exists, and the model needs to read that the product does not.",
                ),
            ),
            "call 2": (
                "protocol error",
                Feedback(
                    "unknown_tool",
                    "Tool names are case-sensitive, so `Get_Menu` is not in the server's list.",
                ),
            ),
            "call 3": (
                "question",
                Feedback(
                    "approval_required", "This call is valid and permitted, but it is irreversible."
                ),
            ),
            "call 4": (
                "tool error",
                Feedback(
                    "no_elicitation",
                    "This client cannot ask for approval, so the refund cannot run. The model "
                    "needs to read why.",
                ),
            ),
            "call 5": (
                "tool error",
                Feedback(
                    "missing_permission",
                    "The tool is listed, but Kim lacks the permission, which is checked before "
                    "approval.",
                ),
            ),
            "call 6": (
                "success",
                Feedback(
                    "read_only_call", "Only an irreversible call needs a client that can ask."
                ),
            ),
        },
    )


@lesson.exercise(
    points=2,
    minutes=6,
    hints=(
        "Join the two names first. Then sanitize the whole name, and then check its length.",
        "`re.sub` replaces every match, and `[^...]` matches what is not listed. List the letters "
        "explicitly: `\\w` and `isalnum` also accept `é`.",
        'The name is `re.sub(r"[^A-Za-z0-9_-]", "_", server + "__" + definition["name"])`. '
        'Build a new dict, with `definition.get("description", "")` and its `"inputSchema"`.',
    ),
)
def spec_from_mcp(attempt: Attempt) -> None:
    def check_case(
        name: str, expected_name: str, feedback: Feedback, server: str = "r", **fields: Any
    ) -> None:
        definition = _build_definition(name, **fields)
        expected = {
            "name": expected_name,
            "description": definition["description"],
            "parameters": definition["inputSchema"],
        }
        attempt(server, deepcopy(definition)).expect(expected, feedback)

    check_case(
        "price",
        "r__price",
        Feedback(
            "spec_format",
            "Return the prefixed `name`, the `description`, and `inputSchema` as `parameters`.",
        ),
    )
    check_case(
        "beans.price",
        "roastery__beans_price",
        Feedback("dot_in_name", "A dot in the name becomes `_`."),
        "roastery",
    )
    check_case(
        "Get-v2_x",
        "r__Get-v2_x",
        Feedback("valid_character_replaced", "Capitals, digits, `_` and `-` must stay unchanged."),
    )
    check_case(
        "a/b :c",
        "r__a_b__c",
        Feedback("invalid_character", "Replace each other character with one `_`."),
    )
    check_case(
        "a[0]",
        "r__a_0_",
        Feedback("bracket_in_name", "Brackets become `_` too. The range `A-z` includes them."),
    )
    check_case(
        "café", "r__caf_", Feedback("non_ascii_letter", "A letter outside ASCII becomes `_`.")
    )
    check_case(
        "price",
        "r_example__price",
        Feedback("server_not_sanitized", "Replace the invalid characters of `server` too."),
        "r.example",
    )
    attempt("r", {"name": "price", "inputSchema": dict(OBJECT_SCHEMA)}).expect(
        {"name": "r__price", "description": "", "parameters": OBJECT_SCHEMA},
        Feedback("missing_description", 'A definition without a `description` gets `""`.'),
    )
    check_case(
        "price",
        "r__price",
        Feedback("extra_keys", "The spec must have exactly three keys."),
        title="Price",
        annotations={"readOnlyHint": True},
        outputSchema=OBJECT_SCHEMA,
    )
    schema: Json = {**OBJECT_SCHEMA, "properties": {"a.b": {"type": "string"}}, "required": ["a.b"]}
    schema |= {"additionalProperties": False}
    check_case(
        "price",
        "r__price",
        Feedback("schema_changed", "`parameters` must be the whole `inputSchema`, unchanged."),
        inputSchema=schema,
    )
    check_case(
        "x" * 61,
        "r__" + "x" * 61,
        Feedback("maximum_length", "A name of exactly 64 characters is allowed."),
    )
    attempt("r", _build_definition("x" * 62)).expect_error(
        ValueError,
        Feedback(
            "name_too_long",
            "The prefixed name has 65 characters, so raise `ValueError`. Truncated names could "
            "collide.",
        ),
    )
    for server, a, b in attempt.drawn(lambda rng: [_generate_name(rng) for _ in range(3)]):
        check_case(
            f"{a}.{b}", f"{server}__{a}_{b}", GENERATED_CASE, server, description=f"About {b}."
        )


@lesson.exercise(
    points=2,
    minutes=7,
    hints=(
        'A JSON-RPC reply has either `"error"` or `"result"`. Handle `"error"` first.',
        "Follow the table from the top. Use `.get` for the keys that may be absent, and read "
        "`content` only after you have checked `resultType`.",
        'The text is `"\\n".join(b["text"] for b in result["content"] if b["type"] == "text")`, '
        'truncated with `[:200]`. Then `result.get("isError")` selects one of the last two rows.',
    ),
)
def status_from_mcp(attempt: Attempt) -> None:
    def check_reply(body: Json, expected: Json, feedback: Feedback) -> None:
        attempt({"jsonrpc": "2.0", "id": 1, **body}).expect(expected, feedback)

    def check_content(blocks: list[Any], text: str, feedback: Feedback, **fields: Any) -> None:
        content = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
        status, key = ("error", "message") if fields.get("isError") else ("ok", "value")
        check_reply(
            {"result": {"content": content, **fields}}, {"status": status, key: text}, feedback
        )

    check_content(
        ["7"],
        "7",
        Feedback("success", 'A result without `isError` is `"ok"`, and its text stays a string.'),
    )
    check_content(
        ["No."],
        "No.",
        Feedback(
            "tool_error",
            "A result whose `isError` is true is a tool error, with its text as the message.",
        ),
        isError=True,
    )
    check_content(
        ["7"],
        "7",
        Feedback(
            "key_presence",
            "Test the values of `isError` and `resultType`, not whether the keys are present.",
        ),
        isError=False,
        resultType="complete",
    )
    check_reply(
        {"error": {"code": -32602, "message": "No."}},
        {"status": "unknown_tool"},
        Feedback(
            "unknown_tool", 'A protocol error has no `result`. Code -32602 gives `"unknown_tool"`.'
        ),
    )
    for code in (-32603, -32601, -32600):
        check_reply(
            {"error": {"code": code, "message": "No."}},
            {"status": "error"},
            Feedback("other_error_code", 'Any code but -32602 gives `"error"`, with no message.'),
        )
    check_reply(
        {"result": {"resultType": "input_required", "requestState": "q1"}},
        {"status": "pending"},
        Feedback(
            "input_required",
            'A question (`"input_required"`) gives `"pending"`, and has no `content`.',
        ),
    )
    check_content(
        ["a", "b"], "a\nb", Feedback("several_blocks", "Join all text blocks with a newline.")
    )
    check_content(
        [" a", "", "b "],
        " a\n\nb ",
        Feedback(
            "text_changed", "Keep each block's text unchanged, even if it is empty or has spaces."
        ),
    )
    check_content([], "", Feedback("no_blocks", 'With no blocks, the text is `""`.'))
    image = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
    check_content(
        [image, "a"],
        "a",
        Feedback(
            "non_text_block", 'Skip a block whose `type` is not `"text"`, without adding a newline.'
        ),
    )
    check_content(
        ["error"], "error", Feedback("status_from_text", "The text must not determine the status.")
    )
    blocks, truncated = ["a" * 150, "b" * 150], "a" * 150 + "\n" + "b" * 49
    check_content(
        blocks,
        truncated,
        Feedback("truncation", "Truncate the text to 200 characters after joining the blocks."),
    )
    check_content(
        blocks,
        truncated,
        Feedback("error_truncation", "Truncate an error's message to 200 characters too."),
        isError=True,
    )

    def generate_case(rng: Random) -> tuple[list[str], bool]:
        return [_generate_name(rng) for _ in range(rng.randint(1, 3))], rng.random() < 0.5

    for texts, is_error in attempt.drawn(generate_case):
        check_content(texts, "\n".join(texts), GENERATED_CASE, isError=is_error)


_PAGE_LIMIT = Feedback("page_limit", "Raise `ValueError` if page 20 still has a `nextCursor`.")
_INCORRECT_CURSOR = Feedback(
    "incorrect_cursor",
    "Call `list_page` with `None` first, and then with each `nextCursor` unchanged.",
)


@lesson.exercise(
    points=3,
    minutes=10,
    hints=(
        "There are two steps: follow the pagination, and filter the tools on each page.",
        "Loop with `for _ in range(20)`, return from inside it at the last page, and raise after "
        'it. Test the cursor with `is None`, since `""` is a cursor too.',
        'For each tool whose name is in `allowed`, look at `tool.get("annotations", {})'
        '.get("destructiveHint")`. Then set `cursor = page.get("nextCursor")`.',
    ),
)
def import_allowed(attempt: Attempt) -> None:
    def run_import(
        tool_lists: list[list[Json]], allowed: Json, cursors: list[str] | None = None
    ) -> Outcome:
        """Page n has `nextCursor` cursors[n]. A cursor on the last page returns that page again."""
        last_index = len(tool_lists) - 1
        cursors = [f"c{n * 7}" for n in range(1, last_index + 1)] if cursors is None else cursors
        page_indexes = {None: 0} | {c: min(n, last_index) for n, c in enumerate(cursors, 1)}
        pages = [
            {"tools": tools} | ({"nextCursor": cursors[n]} if n < len(cursors) else {})
            for n, tools in enumerate(tool_lists)
        ]
        summary = f"the pages {format_value(pages)}" if len(pages) < 5 else f"{len(pages)} pages"
        call_description = f"import_allowed(list_page, {format_value(allowed)})\nwith {summary}"
        received_cursors: list[object] = []

        def list_page(cursor: str | None = None) -> Json:
            received_cursors.append(cursor)
            attempt.require(
                len(received_cursors) <= 200,
                _PAGE_LIMIT if any(received_cursors) else _INCORRECT_CURSOR,
                call_description=call_description,
                actual="more than 200 requests",
            )
            attempt.require(
                cursor in page_indexes,
                _INCORRECT_CURSOR,
                call_description=call_description,
                actual=f"list_page({format_value(cursor)})",
            )
            return deepcopy(pages[page_indexes[cursor]])

        return attempt.run(call_description, attempt.answer, list_page, dict(allowed))

    def build_annotated_page(**annotations: bool) -> list[list[Json]]:
        return [[{"name": "order", "annotations": annotations}]]

    attempt.require(
        callable(attempt.answer), Feedback("not_callable", "`import_allowed` must be a function.")
    )
    price, close, allowed = {"name": "price"}, {"name": "close"}, {"price": "read"}
    run_import([[price]], allowed).expect(
        allowed,
        Feedback(
            "allowed_tool",
            "A listed, allowed tool without `annotations` gets its effect from `allowed`.",
        ),
    )
    run_import([[price, close]], allowed).expect(
        allowed, Feedback("tool_not_allowed", "Leave out a tool that is not in `allowed`.")
    )
    run_import([[price]], {**allowed, "order": "write"}).expect(
        allowed,
        Feedback("tool_not_listed", "Leave out an allowed tool that the server does not list."),
    )
    run_import([[price]], {}).expect(
        {}, Feedback("empty_allow_list", "An empty allow-list allows no tool.")
    )
    run_import([[close], [price]], allowed).expect(
        allowed, Feedback("later_page", "Follow `nextCursor` to the later pages.")
    )
    run_import([[price], [close]], allowed).expect(
        allowed, Feedback("earlier_page", "Keep the tools from earlier pages.")
    )
    run_import([[], [price]], allowed).expect(
        allowed, Feedback("empty_page", "A page with no tools may still have a `nextCursor`.")
    )
    run_import([[close], [price]], allowed, [""]).expect(
        allowed, Feedback("empty_cursor", 'A `nextCursor` of `""` is a cursor too.')
    )
    for effect in ("write", "irreversible"):
        effects = {"order": effect}
        run_import(build_annotated_page(readOnlyHint=True), effects).expect(
            effects,
            Feedback("read_only_hint", "`readOnlyHint` must not lower the effect in `allowed`."),
        )
        run_import(build_annotated_page(destructiveHint=False), effects).expect(
            effects,
            Feedback(
                "false_destructive_hint", "A false `destructiveHint` must not change the effect."
            ),
        )
    destructive_page = build_annotated_page(readOnlyHint=True, destructiveHint=True)
    for effect in ("read", "write"):
        run_import(destructive_page, {"order": effect}).expect(
            {"order": "irreversible"},
            Feedback(
                "destructive_hint", 'A true `destructiveHint` makes the effect `"irreversible"`.'
            ),
        )
    run_import(destructive_page, allowed).expect(
        {},
        Feedback(
            "hint_bypasses_allow_list",
            "Leave out a tool that is not in `allowed`, whatever its hints.",
        ),
    )
    empty: list[Json] = []
    run_import([*[empty] * 19, [price]], allowed).expect(
        allowed, Feedback("twenty_pages", "A list of exactly 20 pages is allowed.")
    )
    run_import([[price]], allowed, ["again"]).expect_error(ValueError, _PAGE_LIMIT)
    run_import([*[empty] * 20, [price]], allowed).expect_error(ValueError, _PAGE_LIMIT)

    def generate_case(rng: Random) -> tuple[list[str], Json]:
        names = sorted({_generate_name(rng) for _ in range(4)})
        allowed_names = rng.sample([*names, "absent"], 2)
        return names, {
            name: rng.choice(["read", "write", "irreversible"]) for name in allowed_names
        }

    for names, allowed in attempt.drawn(generate_case):
        expected = {name: allowed[name] for name in names if name in allowed}
        run_import([[{"name": name}] for name in names], allowed).expect(expected, GENERATED_CASE)


@lesson.exercise(
    points=3,
    minutes=10,
    hints=(
        "Reduce each tool definition to the three fields that count, in a canonical form.",
        "`json.dumps(fields, sort_keys=True)` ignores the order of keys, and distinguishes `true` "
        "from `1`. A dict by name would keep only the last of two tools with one name.",
        "For each accepted tool, collect the set of those texts for every listed tool of its name. "
        "Refuse it unless that set holds just its own text.",
    ),
)
def changed_definitions(attempt: Attempt) -> None:
    def build_with_property(**keywords: Any) -> Json:
        return _build_definition(inputSchema={**OBJECT_SCHEMA, "properties": {"n": keywords}})

    def check_case(
        accepted: list[Json], listed: list[Json], expected: list[str], feedback: Feedback
    ) -> None:
        attempt(deepcopy(accepted), deepcopy(listed)).expect(expected, feedback)

    price, edited, refused = (
        _build_definition(),
        _build_definition(description="Email us."),
        ["price"],
    )
    check_case(
        [price], [price], [], Feedback("unchanged_tool", "An unchanged tool must not be refused.")
    )
    check_case(
        [price],
        [edited],
        refused,
        Feedback(
            "changed_description",
            "Refuse a tool whose `description` changed, since the model reads it.",
        ),
    )
    check_case(
        [price], [], refused, Feedback("removed_tool", "Refuse a tool that is no longer listed.")
    )
    check_case(
        [price],
        [_build_definition("new"), price],
        [],
        Feedback("new_tool", "Match tools by name, and report only accepted ones."),
    )
    for text in ("A price. ", "A PRICE.", "A price.\u200b"):
        check_case(
            [price],
            [_build_definition(description=text)],
            refused,
            Feedback(
                "normalized_text",
                "Compare descriptions exactly, including case, spaces and invisible characters.",
            ),
        )
    minimal = {"name": "price", "inputSchema": OBJECT_SCHEMA}
    check_case(
        [minimal],
        [minimal],
        [],
        Feedback("missing_description", "A definition may have no `description`."),
    )
    check_case(
        [minimal], [price], refused, Feedback("added_field", "An added `description` is a change.")
    )
    check_case(
        [price],
        [minimal],
        refused,
        Feedback("removed_field", "A removed `description` is a change."),
    )
    check_case(
        [build_with_property()],
        [build_with_property(description="Email us.")],
        refused,
        Feedback("changed_input_schema", "Compare the whole `inputSchema`, at every depth."),
    )
    first, second = (_build_definition(outputSchema={**OBJECT_SCHEMA, "title": t}) for t in "AB")
    for old, new in ((price, first), (first, price), (first, second)):
        check_case(
            [old],
            [new],
            refused,
            Feedback(
                "changed_output_schema", "An added, removed or changed `outputSchema` is a change."
            ),
        )
    check_case(
        [price],
        [_build_definition(title="Price", annotations={})],
        [],
        Feedback("other_keys", "Compare only `description`, `inputSchema` and `outputSchema`."),
    )
    first, second = (
        build_with_property(minimum=1, maximum=5),
        build_with_property(maximum=5, minimum=1),
    )
    check_case(
        [first],
        [second],
        [],
        Feedback("key_order", "Ignore the order of an object's keys, at any depth."),
    )
    check_case(
        [build_with_property(const=1)],
        [build_with_property(const=True)],
        refused,
        Feedback("true_equals_one", "In Python `True == 1`, but in JSON they differ."),
    )
    for listed in ([edited, price], [price, edited], [edited, edited]):
        check_case(
            [price],
            listed,
            refused,
            Feedback(
                "duplicate_name",
                "Compare every listed tool of that name, and report the name once.",
            ),
        )
    check_case(
        [price],
        [price, price],
        [],
        Feedback(
            "identical_duplicate",
            "A tool that is listed twice, both unchanged, must not be refused.",
        ),
    )
    check_case(
        [_build_definition(name) for name in "cab"],
        [],
        ["a", "b", "c"],
        Feedback("unsorted_names", "Return all refused names, sorted."),
    )

    def generate_changes(rng: Random) -> dict[str, str]:
        return {_generate_name(rng): rng.choice(["same", "edited", "removed"]) for _ in range(2)}

    for changes in attempt.drawn(generate_changes):
        accepted = [_build_definition(name, description="same") for name in changes]
        listed = [_build_definition(n, description=c) for n, c in changes.items() if c != "removed"]
        expected = sorted(name for name, change in changes.items() if change != "same")
        check_case(accepted, listed, expected, GENERATED_CASE)


def _run_stock_session(
    attempt: Attempt, stock: dict[str, int], calls: list[tuple[str, Json]]
) -> Outcome:
    """Return the outcome of `run_session` on the answer's server, with a copy of `stock`."""
    description = f"{attempt.name}({format_value(stock)})"
    session = attempt.colocate(run_session)
    outcome = attempt.run(description, session, attempt.answer, dict(stock), deepcopy(calls))
    outcome.require(
        outcome.result is not None,
        Feedback("no_server", "Return the `MCPServer`, and do not call its `run` method."),
        actual="an object that is not an MCP server",
    )
    return outcome


def _check_stock_definitions(attempt: Attempt) -> None:
    outcome = _run_stock_session(attempt, {"A": 7}, [])
    definitions = outcome.result["definitions"]
    outcome.require(
        sorted(definitions) == ["get_stock", "reserve_stock"],
        Feedback("tool_names", "Register exactly the two tools, each with `@server.tool()`."),
        expected=format_value(["get_stock", "reserve_stock"]),
        actual=format_value(sorted(definitions)),
    )
    for name, definition in definitions.items():
        is_read_only = definition.get("annotations", {}).get("readOnlyHint", False)
        for condition, feedback_id, text in (
            (definition.get("description", "").strip(), "no_description", "needs a docstring"),
            (
                "outputSchema" in definition,
                "no_output_schema",
                "needs a return type with fields, such as a `BaseModel`, for its output schema",
            ),
            (
                is_read_only == (name == "get_stock"),
                "read_only_hint",
                f"must {'not ' * is_read_only}have the annotation `readOnlyHint: true`",
            ),
        ):
            feedback = Feedback(feedback_id, f"`{name}` {text}.")
            outcome.require(condition, feedback, actual=format_value(definition))
    input_schema = definitions["reserve_stock"]["inputSchema"]
    schema = input_schema.get("properties", {}).get("quantity", {})
    schema = input_schema.get("$defs", {}).get(schema.get("$ref", "").split("/")[-1], schema)
    minimum = schema.get("minimum", schema.get("exclusiveMinimum", -2) + 1)
    maximum = schema.get("maximum", schema.get("exclusiveMaximum", 0) - 1)
    outcome.require(
        (schema.get("type"), minimum, maximum) == ("integer", 1, 10),
        Feedback("quantity_schema", "The input schema must limit `quantity` to integers 1 to 10."),
        actual=format_value(input_schema),
    )


def _check_stock_calls(
    attempt: Attempt, stock: dict[str, int], cases: list[tuple[Json, Feedback]]
) -> None:
    """Send each case's arguments to the tool that takes them, and compare with the statement."""
    calls = [("reserve_stock" if "quantity" in a else "get_stock", a) for a, _ in cases]
    results = _run_stock_session(attempt, stock, calls).result["results"]
    stock = dict(stock)
    for (name, arguments), (_, feedback), result in zip(calls, cases, results, strict=True):
        description = f"{name} {format_value(arguments)}, with stock {format_value(stock)}"
        text = " ".join(block.get("text", "") for block in result.get("content", []))
        actual = result.get("structuredContent", text)
        if result.get("isError") or "protocolError" in result:
            kind = "tool" if result.get("isError") else "protocol"
            actual = f"{kind} error: {result.get('protocolError', text)}"
        outcome = Outcome(description, actual, None, "")
        error_text = _get_expected_error_text(stock, arguments)
        if error_text is None:
            sku = arguments["sku"]
            stock[sku] -= arguments.get("quantity", 0)
            outcome.expect({"sku": sku, "available": stock[sku]}, feedback)
        else:
            outcome.require(result.get("isError"), feedback, expected="a tool error")
            outcome.require(
                re.search(rf"(?<!\w){error_text}(?!\w)", text) or not error_text,
                Feedback(
                    "error_text",
                    "The error must tell the model the unknown SKU or the number available. The "
                    "SDK sends the message of a `ToolError`, and hides that of other exceptions.",
                ),
                expected=f"a tool error that contains {error_text}",
            )
        outcome.require(
            is_equivalent(result["stock"], stock),
            Feedback("stock_state", "`stock` must change exactly when a reservation succeeds."),
            expected=f"stock {format_value(stock)}",
            actual=f"stock {format_value(result['stock'])}",
        )


def _get_expected_error_text(stock: dict[str, int], arguments: Json) -> str | None:
    """Return the text that the call's tool error must contain, or None if it must succeed."""
    sku: str = arguments["sku"]
    quantity = arguments.get("quantity", 0)
    if "quantity" in arguments and (type(quantity) is not int or not 1 <= quantity <= 10):
        return ""
    if sku not in stock:
        return sku
    return str(stock[sku]) if quantity > stock[sku] else None


@lesson.exercise(
    points=3,
    minutes=15,
    hints=(
        "Follow the lesson's `quote_coffee`. Define both tools inside `build_stock_server`, each "
        "under `@server.tool(...)`, so that they can use `stock`.",
        "Return a `BaseModel` with `sku` and `available`. Raise the SDK's `ToolError` for the two "
        "errors, and do so before you subtract.",
        "Declare `quantity: Annotated[int, Field(ge=1, le=10, strict=True)]`. Only `get_stock` "
        "has `annotations=types.ToolAnnotations(read_only_hint=True)`.",
    ),
)
def build_stock_server(attempt: Attempt) -> None:
    _check_stock_definitions(attempt)
    result = Feedback("result_fields", "Return `sku`, and the number `available` after the call.")
    unknown = Feedback("unknown_sku", "An unknown SKU is a tool error: raise `ToolError`.")
    shortage = Feedback("insufficient_stock", "Reject a quantity above the number available.")
    last_units = Feedback("last_units", "A reservation may take all the remaining units.")
    sold_out = Feedback("sold_out", "A product with 0 available exists, so return its count.")
    bounds = Feedback("quantity_bounds", "Accept each `quantity` from 1 to 10, and no other.")
    coercion = Feedback(
        "coerced_quantity",
        "The SDK converts text and booleans to `int` by default. Use `Field(strict=True)`.",
    )
    cases: list[tuple[Json, Feedback]] = [
        ({"sku": "A"}, result),
        ({"sku": "A", "quantity": 2}, result),
        ({"sku": "A"}, result),
        ({"sku": "Z9"}, unknown),
        ({"sku": "Z9", "quantity": 1}, unknown),
        ({"sku": "A", "quantity": 6}, shortage),
        ({"sku": "A", "quantity": 5}, last_units),
        ({"sku": "A"}, sold_out),
        *(({"sku": "B", "quantity": quantity}, bounds) for quantity in (0, -1, 11, 1.5, 1, 10)),
        *(({"sku": "B", "quantity": quantity}, coercion) for quantity in ("2", True)),
    ]
    _check_stock_calls(attempt, {"A": 7, "B": 40}, cases)

    def generate_product(rng: Random) -> tuple[str, int, int]:
        return f"P{rng.randrange(1000)}", rng.randrange(15), rng.randint(1, 10)

    products = attempt.drawn(generate_product, count=6)
    cases = [({"sku": sku, "quantity": quantity}, GENERATED_CASE) for sku, _, quantity in products]
    cases += [({"sku": sku}, GENERATED_CASE) for sku, _, _ in products[:2]]
    _check_stock_calls(attempt, {sku: count for sku, count, _ in products}, cases)


lesson.question(
    "A host starts to get its tools from an MCP server. What changes for the model?",
    id="q1",
    correct=(
        "a",
        "Nothing: it reads tool definitions and writes calls.",
        "The host fetches the definitions and forwards the calls. The model never uses MCP.",
    ),
    incorrect=[
        (
            "b",
            "It sends JSON-RPC to the server by itself.",
            "A model only writes text. The host's client sends the messages.",
        ),
        (
            "c",
            "It no longer needs function calling.",
            "Function calling is still how it asks for a tool. MCP is the next hop.",
        ),
        (
            "d",
            "Its calls can no longer violate a schema.",
            "The protocol validates no arguments. The lesson's minimal server sent an email to 42.",
        ),
    ],
)
lesson.question(
    "A call has a number where the schema requires a string. What should the server send?",
    id="q2",
    correct=(
        "a",
        "A result with `isError` that names the field.",
        "The host passes a tool result to the model, which can then correct its call.",
    ),
    incorrect=[
        (
            "b",
            "A protocol error, since the request was a bad one.",
            "That goes to the host's code, and the model may never learn what to fix.",
        ),
        (
            "c",
            "An elicitation that asks for a string.",
            "The model made the error and can fix it without the user.",
        ),
        (
            "d",
            "The result for the number, read as text.",
            "Type coercion is a guess, and a wrong guess is reported as a success.",
        ),
    ],
)
lesson.question(
    "Another server's `delete_file` says `readOnlyHint: true`. What decides whether we ask first?",
    id="q3",
    correct=(
        "a",
        "The effect in our own allow-list.",
        "The host bears the risk. An annotation is only the server's unverified claim.",
    ),
    incorrect=[
        (
            "b",
            "The hint, since the server knows its tool best.",
            "It may know, and still be careless or lying. One wrong hint bought 50 kilos of beans.",
        ),
        (
            "c",
            "The hint, if the fingerprint matches.",
            "A fingerprint shows that a definition is unchanged, not that any claim is true.",
        ),
        (
            "d",
            "The model, from the name.",
            "The server chose the name too, and a model's judgement enforces nothing.",
        ),
    ],
)
lesson.question(
    "A tool's fingerprint still matches the one that you stored. What do you know?",
    id="q4",
    correct=(
        "a",
        "Its description and schemas are the ones you read.",
        "That is all that it covers. It detects a changed definition (a rug pull).",
    ),
    incorrect=[
        (
            "b",
            "The code behind it is the same as when you accepted it.",
            "A client never sees the code. It can change while the definition stays.",
        ),
        (
            "c",
            "Its results are safe for the model to obey.",
            "A result is new text each time, and as untrusted as any other.",
        ),
        (
            "d",
            "The server has added no other tools.",
            "Each fingerprint covers one tool. The allow-list keeps new ones out.",
        ),
    ],
)
