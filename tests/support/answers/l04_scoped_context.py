import re
from fnmatch import fnmatch

from pydantic import Field, create_model

from tests.support.answer_bank import add_correct, add_hardcoded, add_incorrect
from toolcourse.checks.l04_scoped_context import KEY, PASSWORD, SETTINGS, TOKEN, URL
from toolkit import Context, ToolError, tool


def build_row(allowed, missing="invalid_context"):
    return {"when missing": missing, "forbidden": SETTINGS - set(allowed), "allowed": allowed}


REVIEW = {
    "opening_hours": build_row((), " OK"),
    "close_ticket": {**build_row([TOKEN]), "allowed": ["support_token"]},
    "refund_order": build_row((KEY, URL)),
}
add_correct("context_review")(REVIEW)
for feedback_id, change in [
    ("incorrect_refund_settings", {"refund_order": build_row([KEY])}),
    ("incorrect_ticket_settings", {"close_ticket": build_row([TOKEN, PASSWORD])}),
    ("unneeded_setting", {"opening_hours": build_row([URL], "ok")}),
    ("incorrect_missing_status", {"opening_hours": build_row([])}),
    (
        "incorrect_forbidden_settings",
        {"close_ticket": {**build_row([TOKEN]), "forbidden": [KEY, PASSWORD]}},
    ),
    ("not_a_list", {"close_ticket": {**build_row([TOKEN]), "allowed": TOKEN}}),
]:
    add_incorrect("context_review", feedback_id)(REVIEW | change)
add_hardcoded("context_review")(dict.fromkeys(REVIEW, build_row([URL])))


def build_narrower(select_values):
    return lambda environment, needs: {
        t: select_values(environment, names) for t, names in needs.items()
    }


def select_exact_names(environment, names):
    return {name: environment[name] for name in environment.keys() & set(names)}


add_correct("narrow_environment")(build_narrower(select_exact_names))
for feedback_id, select_values in [
    ("incorrect_names", lambda env, names: dict(env)),
    ("missing_name", lambda env, names: {n: env.get(n) for n in names}),
    ("missing_name", lambda env, names: {n: env[n] for n in names}),
    ("empty_as_missing", lambda env, names: {n: env[n] for n in names if env.get(n)}),
    ("empty_needs", lambda env, names: select_exact_names(env, names or env)),
    (
        "partial_name_match",
        lambda env, names: {k: v for k, v in env.items() if k in " ".join(names)},
    ),
    ("mutates_input", lambda env, names: {n: env.pop(n) for n in names if n in env}),
    (
        "shares_dict",
        lambda env, names: env if set(names) == set(env) else select_exact_names(env, names),
    ),
]:
    add_incorrect("narrow_environment", feedback_id)(build_narrower(select_values))
add_hardcoded("narrow_environment")(lambda environment, needs: {"lookup": {"URL": "u"}})


def build_address_rule(matches=lambda domain, allowed: domain.lower() in map(str.lower, allowed)):
    def may_send(address, allowed):
        local_part, _, domain = address.partition("@")
        return address.count("@") == 1 and local_part != "" and matches(domain, allowed)

    return may_send


def build_entry_rule(matches_entry):
    return build_address_rule(
        lambda domain, allowed: any(matches_entry(domain.lower(), a.lower()) for a in allowed)
    )


def lower_in_place(domain, allowed):
    allowed[:] = map(str.lower, allowed)
    return domain.lower() in allowed


def build_regex_rule(pattern):
    return lambda address, allowed: any(
        re.match(pattern.format(re.escape(domain)), address, re.IGNORECASE) for domain in allowed
    )


is_allowed_address = build_address_rule()
add_correct("may_send")(is_allowed_address)
add_correct("may_send")(
    build_address_rule(lambda d, allowed: d.casefold() in {a.casefold() for a in allowed})
)
add_correct("may_send")(
    build_address_rule(lambda d, allowed: d.upper() in [a.upper() for a in allowed])
)
add_correct("may_send")(build_regex_rule(r"[^@]+@{}\Z"))
for feedback_id, answer in [
    ("suffix_match", build_entry_rule(str.endswith)),
    ("suffix_match", build_entry_rule(lambda d, a: a in d)),
    ("accepts_subdomain", build_entry_rule(lambda d, a: d == a or d.endswith("." + a))),
    ("substring_match", build_entry_rule(str.startswith)),
    ("accepts_partial_domain", build_entry_rule(lambda d, a: d in a)),
    ("unescaped_dot", build_entry_rule(lambda d, a: re.fullmatch(a, d))),
    ("interprets_list_entry", build_entry_rule(fnmatch)),
    ("interprets_list_entry", build_entry_rule(lambda d, a: d == a.strip())),
    ("strips_address", build_entry_rule(lambda d, a: d.strip() == a)),
    ("strips_address", lambda address, allowed: is_allowed_address(address.strip(), allowed)),
    ("strips_address", build_regex_rule("[^@]+@{}$")),
    ("restricts_local_part", build_regex_rule(r"[\w.]+@{}\Z")),
    ("multiple_at_signs", build_regex_rule(r".+@{}\Z")),
    (
        "multiple_at_signs",
        lambda to, allowed: is_allowed_address("@".join(to.split("@")[:2]), allowed),
    ),
    ("multiple_at_signs", lambda to, allowed: is_allowed_address(to.strip("@"), allowed)),
    ("multiple_at_signs", lambda to, allowed: is_allowed_address(to.replace("@@", "@"), allowed)),
    ("accepts_empty_local_part", build_regex_rule(r"[^@]*@{}\Z")),
    ("no_at_sign", lambda to, allowed: to.split("@")[-1] in allowed),
    ("no_at_sign", lambda to, allowed: to.split("@")[1] in allowed),
    ("case_sensitive_address", build_address_rule(lambda d, allowed: d in map(str.lower, allowed))),
    ("case_sensitive_list", build_address_rule(lambda d, allowed: d.lower() in allowed)),
    ("empty_list_allows", lambda to, allowed: not allowed or is_allowed_address(to, allowed)),
    ("skips_list_entry", lambda to, allowed: is_allowed_address(to, allowed[:1])),
    ("skips_list_entry", lambda to, allowed: is_allowed_address(to, allowed[-1:])),
    (
        "restricts_domain_form",
        lambda to, allowed: is_allowed_address(to, [a for a in allowed if a.count(".") == 1]),
    ),
    ("mutates_input", build_address_rule(lower_in_place)),
    ("mutates_input", lambda to, allowed: allowed.sort() or is_allowed_address(to, allowed)),
    (
        "non_boolean_result",
        lambda to, allowed: to.split("@")[0] and is_allowed_address(to, allowed),
    ),
    ("accepts_unlisted_domain", lambda to, allowed: True),
    ("rejects_allowed_domain", lambda to, allowed: False),
]:
    add_incorrect("may_send", feedback_id)(answer)
add_hardcoded("may_send")(lambda address, allowed: address == "kim@cafe.example")


def build_email_factory(
    rule=is_allowed_address,
    effect="irreversible",
    rejection=ToolError,
    deliver_first=False,
    **fields,
):
    model = create_model("Mail", **{"allowed_domains": list[str], "sender_id": str, **fields})

    def make_send_email(deliver):
        @tool(effect=effect, name="send_email")
        def send(mail: Context[model], body: str, to: str):
            if deliver_first or rule(to, mail.allowed_domains):
                email_id = deliver(to=to, body=body, sender_id=mail.sender_id)
            if not rule(to, mail.allowed_domains):
                raise rejection("Not an allowed domain.")
            return email_id

        return send

    return make_send_email


@add_incorrect("make_send_email", "incorrect_parameter_names")
def expose_context_as_arguments(deliver):
    @tool(effect="irreversible")
    def send_email(to: str, body: str, sender_id: str, allowed_domains: list[str]):
        return deliver(sender_id, to, body)

    return send_email


add_correct("make_send_email")(build_email_factory())
add_correct("make_send_email")(build_email_factory(allowed_domains=frozenset[str]))
add_correct("make_send_email")(
    build_email_factory(allowed_domains=(list[str], Field(min_length=1)))
)
for feedback_id, answer in [
    ("skips_approval", build_email_factory(effect="write")),
    ("incorrect_context_fields", build_email_factory(database_url=(str, ""))),
    ("optional_context_field", build_email_factory(allowed_domains=(list[str], []))),
    ("untyped_context_field", build_email_factory(allowed_domains=object)),
    ("untyped_context_field", build_email_factory(allowed_domains=list)),
    ("delivers_before_validation", build_email_factory(deliver_first=True)),
    ("unexpected_exception", build_email_factory(rejection=ValueError)),
    ("suffix_match", build_email_factory(build_entry_rule(str.endswith))),
    (
        "ignores_context",
        build_email_factory(
            lambda to, allowed: is_allowed_address(to, allowed and ["cafe.example"])
        ),
    ),
    ("not_a_tool", lambda deliver: deliver),
]:
    add_incorrect("make_send_email", feedback_id)(answer)
add_hardcoded("make_send_email")(build_email_factory(lambda to, allowed: to == "kim@cafe.example"))


@add_correct("narrow_environment")
async def narrow_by_intersection(environment, needs):
    return {
        tool_name: {name: environment[name] for name in environment.keys() & names}
        for tool_name, names in needs.items()
    }


@add_incorrect("narrow_environment", "shares_dict")
def narrow_with_shared_cache(environment, needs):
    cache = {}
    return {
        tool_name: cache.setdefault(
            tuple(names), {n: environment[n] for n in names if n in environment}
        )
        for tool_name, names in needs.items()
    }


def build_async_factory(fields=None, is_allowed=is_allowed_address, body_type=str, **options):
    """Return a `make_send_email` with an async tool. `fields` overrides the context's fields."""
    context_model = create_model(
        "EmailContext", **{"sender_id": str, "allowed_domains": list[str]} | (fields or {})
    )

    def make_send_email(deliver):
        @tool(**{"effect": "irreversible", "name": "send_email"} | options)
        async def handle_email(body: body_type, to: str, settings: Context[context_model]) -> str:
            """Send one email."""
            if not is_allowed(to, settings.allowed_domains):
                raise ToolError("The recipient's domain is not allowed.")
            return deliver(sender_id=settings.sender_id, to=to, body=body)

        return handle_email

    return make_send_email


add_correct("make_send_email")(build_async_factory())
for fields in ({"sender_id": (str, "support")}, {"allowed_domains": (list[str], [])}):
    add_incorrect("make_send_email", "optional_context_field")(build_async_factory(fields))
for fields in ({"sender_id": object}, {"allowed_domains": list}):
    add_incorrect("make_send_email", "untyped_context_field")(build_async_factory(fields))
add_incorrect("make_send_email", "requires_caller")(build_async_factory(requires="email:send"))
add_incorrect("make_send_email", "substring_match")(
    build_async_factory(is_allowed=build_entry_rule(str.startswith))
)
add_incorrect("make_send_email", "incorrect_context_fields")(
    build_async_factory({"reply_to": (str, "")})
)
add_incorrect("make_send_email", "definition_raises")(build_async_factory(effect="permanent"))
add_incorrect("make_send_email", "incorrect_parameter_type")(
    build_async_factory(body_type=str | int)
)
add_incorrect("make_send_email", "accepts_empty_local_part")(
    build_async_factory(is_allowed=lambda to, domains: is_allowed_address(f"x{to}", domains))
)
