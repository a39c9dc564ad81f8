"""Checks, hints and quiz of lesson 04."""

from collections.abc import Mapping
from copy import deepcopy
from random import Random
from typing import Any

from toolcourse.checks.mutation import require_unchanged
from toolcourse.checks.specs import (
    SchemaCase,
    compile_schema,
    expect_verdicts,
    omit_key,
    omit_required_fields,
    vary_field,
)
from toolkit import Response, Tool, ToolCall, ToolError
from toolkit.course.attempt import GENERATED_CASE, Attempt, Feedback, format_error, normalize_option
from toolkit.course.comparison import format_value
from toolkit.course.lesson import Lesson, Written

lesson = Lesson("04_scoped_context", "Scoped context", Written("apply_scoped_context", points=4))

URL, TOKEN = "ORDER_SERVICE_URL", "SUPPORT_TOKEN"
KEY, PASSWORD = "PAYMENT_API_KEY", "DATABASE_PASSWORD"
SETTINGS = {URL, TOKEN, KEY, PASSWORD}

REQUIRED_SETTINGS = {
    "refund_order": (
        {URL, KEY},
        Feedback(
            "incorrect_refund_settings",
            "A refund calls two services, and needs just one setting for each.",
        ),
    ),
    "close_ticket": (
        {TOKEN},
        Feedback(
            "incorrect_ticket_settings",
            "Allow just what the tool needs today, not what a later version might.",
        ),
    ),
    "opening_hours": (
        set(),
        Feedback(
            "unneeded_setting", "A tool that calls no service needs no setting, secret or not."
        ),
    ),
}


def generate_domain(rng: Random) -> str:
    return "".join(rng.choices("abcdefgh", k=rng.randint(2, 5))) + ".example"


@lesson.exercise(
    points=1,
    minutes=5,
    hints=(
        "For each tool, list the services that it calls today. Each service has one setting.",
        "Whatever is not allowed is forbidden, so a row's two lists hold all four names between "
        "them. An empty list is written `[]`.",
        "The three tools need two settings, one and none. A call is refused for missing context "
        "only if its tool declares some.",
    ),
)
def context_review(attempt: Attempt) -> None:
    rows = attempt.require_keys(REQUIRED_SETTINGS)
    for tool_name, (required, allowed_feedback) in REQUIRED_SETTINGS.items():
        row, location = rows[tool_name], f"{attempt.name}[{format_value(tool_name)}]"
        attempt.require(
            isinstance(row, Mapping) and set(row) == {"allowed", "forbidden", "when missing"},
            Feedback("malformed_row", "Keep the starter's three entries in each row."),
            call_description=location,
            actual=format_value(row),
        )
        for column, expected, feedback in (
            ("allowed", required, allowed_feedback),
            (
                "forbidden",
                SETTINGS - required,
                Feedback(
                    "incorrect_forbidden_settings",
                    "List exactly the settings that are not allowed.",
                ),
            ),
        ):
            evidence = {
                "call_description": f"{location}[{format_value(column)}]",
                "actual": format_value(row[column]),
            }
            attempt.require(
                isinstance(row[column], list | tuple | set | frozenset),
                Feedback("not_a_list", "Write a list of names, or `[]` for none."),
                **evidence,
            )
            names = set(map(normalize_option, row[column]))
            attempt.require(
                names <= set(map(normalize_option, SETTINGS)),
                Feedback(
                    "unknown_setting", "Use the four names from the task, each in its own quotes."
                ),
                **evidence,
            )
            attempt.require(names == set(map(normalize_option, expected)), feedback, **evidence)
        status = row["when missing"]
        attempt.require(
            normalize_option(status) == normalize_option("invalid_context" if required else "ok"),
            Feedback(
                "incorrect_missing_status",
                "The context check refuses a call if its tool lacks a value that it declared, and "
                "in no other case.",
            ),
            call_description=f'{location}["when missing"]',
            actual=format_value(status),
        )


@lesson.exercise(
    points=2,
    minutes=5,
    hints=(
        "Start from what each tool needs, and not from what the environment holds.",
        "Build a new dict for each tool. Test `name in environment`, since `.get` would turn a "
        "missing name into `None`.",
        "One tool's dict is `{name: environment[name] for name in names if name in environment}`. "
        "Make one for each `tool, names` in `needs.items()`.",
    ),
)
def narrow_environment(attempt: Attempt) -> None:
    def check_case(
        environment: dict[str, str], needs: dict[str, list[str]], feedback: Feedback
    ) -> None:
        expected = {
            tool_name: {name: value for name, value in environment.items() if name in names}
            for tool_name, names in needs.items()
        }
        environment_copy, needs_copy = deepcopy((environment, needs))
        outcome = attempt(environment_copy, needs_copy)
        outcome.expect(expected, feedback)
        require_unchanged(
            outcome, environment=(environment, environment_copy), needs=(needs, needs_copy)
        )
        dicts = [environment_copy, *outcome.result.values()]
        outcome.require(
            len(set(map(id, dicts))) == len(dicts),
            Feedback(
                "shares_dict",
                "Each tool needs a new dict. A shared one exposes whatever is added to it later.",
            ),
            expected="a new dict for each tool",
            actual="two references to one dict",
        )

    environment = {"URL": "u", "TOKEN": "t"}
    check_case(
        environment,
        {"lookup": ["URL"]},
        Feedback("incorrect_names", "A tool gets the names that it needs, and no others."),
    )
    check_case(
        environment,
        {"lookup": ["URL"], "ticket": ["TOKEN"]},
        Feedback("mixes_tools", "Each tool gets its own names, and never another tool's."),
    )
    check_case(
        environment,
        {"refund": ["URL", "TOKEN"]},
        Feedback("multiple_names", "A tool can need several names."),
    )
    check_case(
        environment,
        {"lookup": ["URL"], "track": ["URL"]},
        Feedback("shared_name", "Two tools can need the same name."),
    )
    check_case(
        environment,
        {"menu": []},
        Feedback("empty_needs", "A tool that needs nothing gets an empty dict."),
    )
    for names in (["KEY"], ["KEY", "URL"]):
        check_case(
            environment,
            {"pay": names},
            Feedback(
                "missing_name",
                "Leave out a name that the environment lacks, so that the context check can report "
                "it.",
            ),
        )
    check_case(
        {"PREFIX": ""},
        {"lookup": ["PREFIX"]},
        Feedback("empty_as_missing", "An empty value is still a value."),
    )
    similar_names = {"URL": "u", "URL_PASSWORD": "p", "DB_URL": "d", "url": "x"}
    for name in ("URL", "DB_URL"):
        check_case(
            similar_names,
            {"lookup": [name]},
            Feedback("partial_name_match", "Compare whole names exactly, not substrings."),
        )
    check_case(environment, {}, Feedback("no_tools", "With no tools, return an empty dict."))

    def generate_case(rng: Random) -> tuple[dict[str, str], dict[str, list[str]]]:
        names = [f"V{number}" for number in rng.sample(range(100), 4)]
        needs = {f"tool_{n}": rng.sample(names, rng.randrange(3)) for n in range(rng.randint(1, 3))}
        return {name: generate_domain(rng) for name in names[:3]}, needs

    for case in attempt.drawn(generate_case):
        check_case(*case, GENERATED_CASE)


UNLISTED_DOMAIN = Feedback("accepts_unlisted_domain", "This domain is not in the list.")
# Each feedback's expected result and addresses, with the allow-list ["cafe.example"].
ADDRESS_CASES = {
    Feedback("rejects_allowed_domain", "This address is at an allowed domain."): (
        True,
        ["kim@cafe.example"],
    ),
    UNLISTED_DOMAIN: (False, ["kim@other.example"]),
    Feedback(
        "suffix_match",
        '"notcafe.example" ends with an allowed domain but is a different domain. Compare the '
        "whole domain.",
    ): (False, ["kim@notcafe.example"]),
    Feedback(
        "accepts_subdomain", "Subdomains do not count: the whole domain must be in the list."
    ): (False, ["kim@mail.cafe.example", "kim@www.cafe.example", "kim@.cafe.example"]),
    Feedback(
        "substring_match",
        "An allowed domain inside the address is not enough. Compare all that follows the `@`.",
    ): (
        False,
        ["kim@cafe.example.other.example", "cafe.example@other.example", "kim@cafe.examples"],
    ),
    Feedback("accepts_partial_domain", "A part of an allowed domain is not that domain."): (
        False,
        ["kim@afe.example", "kim@cafe", "kim@example", "kim@"],
    ),
    Feedback("no_at_sign", "An address with no `@` is not allowed, and must cause no exception."): (
        False,
        ["cafe.example", "kim", ""],
    ),
    Feedback("accepts_empty_local_part", "There must be something before the `@`."): (
        False,
        ["@cafe.example", "@"],
    ),
    Feedback(
        "multiple_at_signs",
        "An address must have exactly one `@`. With two, mail systems may disagree on the domain.",
    ): (
        False,
        [
            "kim@other.example@cafe.example",
            "kim@cafe.example@other.example",
            "kim@cafe.example@cafe.example",
            "kim@@cafe.example",
            "@kim@cafe.example",
            "kim@cafe.example@",
        ],
    ),
    Feedback("case_sensitive_address", "Ignore letter case in the address's domain."): (
        True,
        ["kim@CAFE.example", "Kim@Cafe.EXAMPLE"],
    ),
    Feedback(
        "strips_address",
        "Test the address unchanged, since that is what would be sent. Strip nothing from it.",
    ): (
        False,
        ["kim@cafe.example ", "kim@ cafe.example", "kim@cafe.example\n", "kim@cafe.example."],
    ),
    Feedback(
        "unescaped_dot",
        "The domain must be equal, dots included. In a regular expression, a dot matches any "
        "character.",
    ): (False, ["kim@cafe-example"]),
    Feedback(
        "restricts_local_part",
        "Any text may come before the `@`: the task has no other rule for that part.",
    ): (
        True,
        ["k@cafe.example", "7@cafe.example", "o'neil.kim+tea@cafe.example", "m kim@cafe.example"],
    ),
}


@lesson.exercise(
    points=3,
    minutes=8,
    hints=(
        "Split the address first. Then compare whole domains, never prefixes or suffixes.",
        '`address.split("@")` has exactly two parts when there is exactly one `@`. Convert both '
        "the domain and the allowed ones to lower case, without changing the list.",
        'Return `False` unless there are two parts and the first is not `""`. Then return '
        "`parts[1].lower() in [domain.lower() for domain in allowed_domains]`.",
    ),
)
def may_send(attempt: Attempt) -> None:
    def check_case(address: str, domains: list[str], expected: bool, feedback: Feedback) -> None:
        domains_copy = list(domains)
        outcome = attempt(address, domains_copy)
        if outcome.result is not None and type(outcome.result) is not bool:
            feedback = Feedback(
                "non_boolean_result",
                "Return `True` or `False`. `and` and `or` return one of their operands.",
            )
        outcome.expect(expected, feedback)
        require_unchanged(outcome, allowed_domains=(domains, domains_copy))

    for feedback, (expected, addresses) in ADDRESS_CASES.items():
        for address in addresses:
            check_case(address, ["cafe.example"], expected, feedback)
    recipient = "kim@cafe.example"
    check_case(recipient, [], False, Feedback("empty_list_allows", "An empty list allows nothing."))
    for address in (recipient, "kim@cAFE.example"):
        check_case(
            address,
            ["Cafe.EXAMPLE"],
            True,
            Feedback("case_sensitive_list", "Ignore letter case in `allowed_domains` too."),
        )
    domains = ["mail.example", "Cafe.example", "tea.example", "bake.example", "mail.example"]
    for domain in domains:
        check_case(
            f"kim@{domain}",
            domains,
            True,
            Feedback("skips_list_entry", "Every domain in the list counts, at any index."),
        )
    check_case("kim@other.example", domains, False, UNLISTED_DOMAIN)
    for domain in ("mail.cafe.example", "tea-4-2.example", "localhost"):
        check_case(
            f"kim@{domain}",
            [domain],
            True,
            Feedback("restricts_domain_form", "Any domain that is itself listed is allowed."),
        )
    check_case(
        recipient,
        ["mail.cafe.example"],
        False,
        Feedback("accepts_parent_domain", "Listing a subdomain does not allow its parent."),
    )
    for entry in (" cafe.example ", "*.example", "*", "@cafe.example", ""):
        check_case(
            recipient,
            [entry],
            False,
            Feedback(
                "interprets_list_entry",
                "Compare each entry literally. Only letter case is ignored.",
            ),
        )

    def generate_case(rng: Random) -> tuple[str, list[str], bool]:
        domains = [generate_domain(rng) for _ in range(rng.randint(1, 3))]
        domain = rng.choice(["", "", "x", "x."]) + rng.choice(domains)
        return f"u{rng.randrange(99)}@{domain.title()}", domains, domain in domains

    for case in attempt.drawn(generate_case):
        check_case(*case, GENERATED_CASE)


EMAIL_CONTEXT = {"sender_id": "support@cafe.example", "allowed_domains": ["cafe.example"]}


def build_email_tool(attempt: Attempt, outbox: list[list[object]]) -> Tool[..., Any]:
    """Return the answer's tool, delivering to `outbox`, after checking its declaration."""

    def deliver(sender_id: str, to: str, body: str) -> str:
        outbox.append([sender_id, to, body])
        return f"M{len(outbox)}"

    outcome = attempt(deliver)
    outcome.require(
        outcome.error is None,
        Feedback("definition_raises", "Defining the tool raises the exception above."),
    )
    outcome.require(
        isinstance(outcome.result, Tool),
        Feedback("not_a_tool", "Return the tool itself, made with `@tool(...)`."),
    )
    email_tool: Tool[..., Any] = outcome.result
    outcome.require(
        email_tool.name == "send_email",
        Feedback("incorrect_tool_name", "Name the tool `send_email`."),
        actual=format_value(email_tool.name),
    )
    parameter_names = sorted(email_tool.spec.parameters.get("properties", {}))
    outcome.require(
        parameter_names == ["body", "to"],
        Feedback(
            "incorrect_parameter_names",
            "The model supplies just `to` and `body`. The rest goes in a `Context[...]` parameter.",
        ),
        actual=f"a tool with the arguments {format_value(parameter_names)}",
    )
    arguments = {"to": "kim@cafe.example", "body": "Hi"}
    cases: list[SchemaCase] = omit_required_fields(arguments, *arguments)
    for name in arguments:
        cases += vary_field(
            arguments,
            name,
            [7, None],
            False,
            Feedback(
                "incorrect_parameter_type",
                f"`{name}` accepts a value that is not a string. Hint it as `str`.",
            ),
        )
    expect_verdicts(attempt, compile_schema(dict(email_tool.spec.parameters)), cases)
    outcome.require(
        set(email_tool.context_fields) == set(EMAIL_CONTEXT),
        Feedback(
            "incorrect_context_fields",
            "The context must declare `sender_id` and `allowed_domains`, and nothing else.",
        ),
        actual=f"a context with the fields {format_value(list(email_tool.context_fields))}",
    )
    outcome.require(
        email_tool.effect == "irreversible",
        Feedback(
            "skips_approval",
            "An email cannot be undone. The tool's `effect` must make each call wait for a person "
            "to approve it.",
        ),
        actual=f"effect={format_value(email_tool.effect)}",
    )
    return email_tool


@lesson.exercise(
    points=3,
    minutes=12,
    hints=(
        "Each of the three cases has its own guardrail: the tool's `effect`, a test in its body, "
        "and the context's schema.",
        "Give `EmailContext` two fields with no defaults. In `make_send_email`, define a tool "
        "that takes `to`, `body` and a `Context[EmailContext]`, and return that tool.",
        'Under `@tool(effect="irreversible")`, raise `ToolError` unless the address passes '
        "against `context.allowed_domains`. Only then `return deliver(context.sender_id, to, "
        "body)`.",
    ),
)
def make_send_email(attempt: Attempt) -> None:
    outbox: list[list[object]] = []
    email_tool = build_email_tool(attempt, outbox)
    dispatcher_class = attempt.define("from toolkit import Dispatcher", "Dispatcher")
    dispatchers: dict[str, Any] = {}  # One for each context: creating its ledger is slow.

    def check_case(
        to: str, context: dict[str, Any], status: str, feedback: Feedback, body: str = "Hi"
    ) -> None:
        async def dispatch_approved_call() -> Response:
            if (key := repr(context)) not in dispatchers:
                dispatchers[key] = dispatcher_class([email_tool], {"send_email": deepcopy(context)})
            dispatcher = dispatchers[key]
            call = ToolCall("send_email", {"to": to, "body": body})
            response: Response = await dispatcher.adispatch(call)
            if response.ticket:
                response = await dispatcher.aapprove(response.ticket)
            return response

        outbox.clear()
        call_description = f"send_email to {format_value(to)}, context {format_value(context)}"
        outcome = attempt.run(call_description, dispatch_approved_call)
        outcome.require(outcome.result, feedback)
        response: Response = outcome.result
        if response.status == "invalid_context" and context.get("allowed_domains") == []:
            return  # A schema may require at least one domain, which sends nothing either.
        outcome.require(
            response.status != "forbidden",
            Feedback("requires_caller", "The tool must take no caller and require no permission."),
            expected=status,
            actual=response.status,
        )
        error = response.exception
        # If the context schema should have refused the call, an exception is only a symptom.
        should_run = status != "invalid_context"
        if should_run and response.status == "error" and error and not isinstance(error, ToolError):
            outcome.fail(
                Feedback(
                    "unexpected_exception",
                    "The tool raised an unexpected exception. To refuse with a message that the "
                    "model reads, raise `ToolError`.",
                ),
                actual=format_error(error),
            )
        expected_outbox = [[context["sender_id"], to, body]] if status == "ok" else []
        if response.status == status:
            feedback = (
                Feedback(
                    "incorrect_delivery",
                    "Call `deliver` once, with the context's `sender_id`, and `to` and `body` "
                    "unchanged.",
                )
                if status == "ok"
                else Feedback(
                    "delivers_before_validation",
                    "The email was delivered although the call failed. Test the address before "
                    "you call `deliver`.",
                )
            )
        outcome.require(
            (response.status, outbox) == (status, expected_outbox),
            feedback,
            expected=f"{status}, and delivered {format_value(expected_outbox)}",
            actual=f"{response.status}, and delivered {format_value(outbox)}",
        )
        outcome.require(
            status != "ok" or response.value == "M1",
            Feedback("incorrect_return_value", "Return the id that `deliver` returned."),
            expected='"M1"',
            actual=format_value(response.value),
        )

    # The address rule is that of `may_send`, so its first address of each kind is reused.
    for feedback, (is_allowed, addresses) in ADDRESS_CASES.items():
        check_case(addresses[0], EMAIL_CONTEXT, "ok" if is_allowed else "error", feedback)
    recipient = "kim@cafe.example"
    check_case(
        "a@cafe.example@b",
        EMAIL_CONTEXT,
        "error",
        Feedback("multiple_at_signs", "An address must have exactly one `@`."),
    )
    for field in EMAIL_CONTEXT:
        check_case(
            recipient,
            omit_key(EMAIL_CONTEXT, field),
            "invalid_context",
            Feedback(
                "optional_context_field", f"`{field}` is required, so it must have no default."
            ),
        )
    for field, value in (
        ("allowed_domains", "cafe.example"),
        ("allowed_domains", [7]),
        ("allowed_domains", None),
        ("sender_id", 7),
        ("sender_id", None),
    ):
        check_case(
            recipient,
            {**EMAIL_CONTEXT, field: value},
            "invalid_context",
            Feedback(
                "untyped_context_field",
                f"`{field}` accepts a value of the wrong type. The two fields are `str` and "
                "`list[str]`.",
            ),
        )
    check_case(
        recipient,
        {**EMAIL_CONTEXT, "allowed_domains": []},
        "error",
        Feedback("empty_list_allows", "An empty list allows nothing."),
    )
    other_context = {"sender_id": "desk-7", "allowed_domains": ["a.example", "Tea.example"]}
    ignores_context = Feedback(
        "ignores_context",
        "Take the sender and the domains from the context, whatever strings they are.",
    )
    check_case("Lee@a.example", other_context, "ok", ignores_context, body=" Ready at 3.\n")
    check_case(recipient, other_context, "error", ignores_context)
    check_case(
        "lee@TEA.example",
        other_context,
        "ok",
        Feedback(
            "case_sensitive_list",
            "Test every entry of `allowed_domains`, and ignore letter case in it too.",
        ),
    )

    for listed, unlisted in attempt.drawn(
        lambda rng: (generate_domain(rng), generate_domain(rng)), 3
    ):
        context = {"sender_id": f"desk@{unlisted}", "allowed_domains": [listed]}
        check_case(f"kim@{listed}", context, "ok", GENERATED_CASE)
        check_case(f"kim@x{unlisted}", context, "error", GENERATED_CASE)


lesson.question(
    "`lookup_order` is passed the whole environment, and reads only the URL. What is the risk?",
    id="q1",
    correct=(
        "a",
        "A later edit can use any secret, unnoticed.",
        "The tool already holds them all, so such an edit changes no schema or configuration that "
        "a reviewer would see.",
    ),
    incorrect=[
        (
            "b",
            "The secrets appear in the tool definition.",
            "A tool definition lists the arguments, and nothing that the application injects.",
        ),
        (
            "c",
            "None, as long as its tests pass.",
            "Order A-17 was still found after the change that leaked three secrets.",
        ),
        (
            "d",
            "The model can change the URL through the arguments.",
            "The model writes arguments, and cannot set context, whether scoped or not.",
        ),
    ],
)
lesson.question(
    "A call ends in `invalid_context`. Who can fix it?",
    id="q2",
    correct=(
        "a",
        "Whoever sets up the dispatcher.",
        "Tool context comes from the application. `response.exception` names the field to fix.",
    ),
    incorrect=[
        (
            "b",
            "The model, by sending the missing value as an argument.",
            "No argument can set context. The extra field would give `invalid_arguments`.",
        ),
        (
            "c",
            "The customer, by signing in again.",
            "That can fix `forbidden`. Context belongs to the tool, whoever is calling.",
        ),
        (
            "d",
            "The tool, with a fallback.",
            "The tool never ran: the context check refused the call first.",
        ),
    ],
)
lesson.question(
    "`create_ticket` gets its token as a `SecretStr`. Which leak does the toolkit stop?",
    id="q3",
    correct=(
        "a",
        "The tool quotes the token in a `ToolError`.",
        "That text goes through the dispatcher, which masks the secrets in this tool's context.",
    ),
    incorrect=[
        (
            "b",
            "The tool writes the token to a log file.",
            "The log does not go through the dispatcher. It needs masking of its own.",
        ),
        (
            "c",
            "The tool returns the token encoded in base64.",
            "Masking looks for text that it knows, and the encoded token is other text.",
        ),
        (
            "d",
            "The tool sends the token to another company's server.",
            "The dispatcher does not see a tool's traffic. That takes an egress allow-list.",
        ),
    ],
)
lesson.question(
    "You want to run a third-party tool, which may be malicious. Is an empty context enough?",
    id="q4",
    correct=(
        "a",
        "No: it can read whatever the process can.",
        "Scoping limits what the application injects. Malicious code needs a sandbox with no "
        "secrets in it.",
    ),
    incorrect=[
        (
            "b",
            "Yes: it is passed no secrets.",
            "It can fetch them itself, from `os.environ`, a file or a global.",
        ),
        (
            "c",
            "Yes, if the other tools keep their secrets in `SecretStr`.",
            "`SecretStr` hides a value from printing. It encrypts nothing.",
        ),
        (
            "d",
            'Yes, if it is declared with `effect="read"`.',
            "`effect` is the author's declaration. Nothing verifies that the tool only reads.",
        ),
    ],
)
