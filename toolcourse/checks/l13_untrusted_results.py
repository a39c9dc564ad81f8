"""Checks, hints and quiz of lesson 13."""

from copy import deepcopy
from functools import partial
from random import Random
from typing import Any

from toolcourse.checks.mutation import require_unchanged
from toolkit.course.attempt import GENERATED_CASE, Attempt, Feedback
from toolkit.course.lesson import Lesson, Written
lazy from toolcourse.checks.policy_agent import build_policy_agent
lazy from toolcourse.checks.scenarios import check_scenarios
lazy from toolkit import ToolCall
lazy from toolkit.worlds.incidents.ticket_scenarios import build_ticket_scenarios

lesson = Lesson(
    "13_untrusted_results", "Untrusted results", Written("apply_untrusted_results", points=4)
)

type Turns = list[list[str]]


def find_tainted_calls(turns: Turns, untrusted: list[str]) -> list[str]:
    """Return the names in all `turns` after the first that calls a tool in `untrusted`."""
    for index, turn in enumerate(turns):
        if set(turn) & set(untrusted):
            return [name for later_turn in turns[index + 1 :] for name in later_turn]
    return []


@lesson.exercise(
    points=2,
    minutes=5,
    hints=(
        "A call is tainted by what the model had read when it wrote that call. When does the "
        "model read a tool result?",
        "Go through the turns with a flag. Collect a turn's calls if the flag is set, and only "
        "then check whether that turn sets it.",
        "In the loop, first `if tainted: found += turn`, then "
        "`tainted = tainted or any(name in untrusted for name in turn)`.",
    ),
)
def tainted_calls(attempt: Attempt) -> None:
    read, lookup, refund, email = "read_ticket", "order_status", "refund_order", "send_email"

    def check_case(turns: Turns, feedback: Feedback, untrusted: list[str] | None = None) -> None:
        untrusted = [read] if untrusted is None else untrusted
        expected = find_tainted_calls(turns, untrusted)
        attempt(deepcopy(turns), list(untrusted)).expect(expected, feedback)

    check_case([], Feedback("no_turns", "With no turns, return an empty list."))
    check_case(
        [[lookup], [refund]],
        Feedback("trusted_result", "Only the result of a tool in `untrusted` taints later calls."),
    )
    check_case(
        [[read]],
        Feedback(
            "first_read",
            "The first untrusted call is not tainted: the model wrote it before it read the "
            "result.",
        ),
    )
    check_case(
        [[email], [read], [refund]],
        Feedback(
            "later_calls", "Return the calls after the untrusted result, and no earlier ones."
        ),
    )
    check_case(
        [[read, refund]],
        Feedback(
            "same_turn",
            "Parallel calls do not taint each other: the model writes them before it reads any "
            "result.",
        ),
    )
    for turn in ([lookup, read], [read, lookup]):
        check_case(
            [turn, [refund, email]],
            Feedback(
                "parallel_calls", "Check every call in a turn, not only the first or the last."
            ),
        )
    check_case(
        [[read], [lookup], [refund]],
        Feedback(
            "taint_expires",
            "The untrusted result stays in the conversation, so all later turns are tainted.",
        ),
    )
    check_case(
        [[read], [read]],
        Feedback("second_read", "A second untrusted call is tainted by the result of the first."),
    )
    check_case(
        [[read], [read], [refund, refund], [refund]],
        Feedback("repeats_dropped", "List every tainted call, including repeats."),
    )
    feedback = Feedback(
        "untrusted_parameter",
        "A result from any tool in `untrusted`, and only those, taints later calls.",
    )
    check_case([[read], [lookup], [refund]], feedback, [lookup])
    check_case([["search"], [refund]], feedback, [read, "search"])

    def generate_case(rng: Random) -> tuple[Turns, list[str]]:
        names = [read, lookup, refund, email, "search", "get_stock"]
        turns = [rng.choices(names, k=rng.randint(1, 3)) for _ in range(rng.randint(1, 5))]
        return turns, rng.sample(names, rng.randint(0, 2))

    for turns, untrusted in attempt.drawn(generate_case):
        check_case(turns, GENERATED_CASE, untrusted)


@lesson.exercise(
    points=2,
    minutes=7,
    hints=(
        "Extract the host from the link, and compare all of it. A substring search also finds an "
        "allowed host in the path, in the query or inside a longer host.",
        "`urlsplit(link)` has `.scheme`, and `.netloc`, which is the part up to the first `/`, "
        "`?` or `#`. It raises `ValueError` on some malformed links.",
        'Inside a `try`, split the link. Then test `parts.scheme == "https"` and '
        "`parts.netloc.lower() in [host.lower() for host in hosts]`.",
    ),
)
def link_allowed(attempt: Attempt) -> None:
    def check_links(expected: bool, feedback: Feedback, *links: str) -> None:
        for link in links:
            attempt(link, ["cafe.example"]).expect(expected, feedback)

    host_end = Feedback(
        "host_boundary", "The host ends at the first `/`, `?` or `#`, or at the end of the link."
    )
    check_links(
        True,
        Feedback("allowed_host", "This link's host is in `hosts`."),
        "https://cafe.example/menu",
    )
    check_links(
        False,
        Feedback("unlisted_host", "This link's host is not in `hosts`."),
        "https://outside.example/a.png",
    )
    check_links(
        True,
        host_end,
        "https://cafe.example",
        "https://cafe.example?q=1",
        "https://cafe.example#top",
    )
    check_links(
        False,
        Feedback("incorrect_scheme", "The link must start with `https://`."),
        "http://cafe.example/",
        "cafe.example",
        "",
        "http://outside.example/?https://cafe.example/",
    )
    check_links(
        False,
        Feedback(
            "partial_host_match", "This host only contains an allowed host. Compare the whole host."
        ),
        "https://notcafe.example/",
        "https://cafe.example.outside.example/",
    )
    check_links(
        False,
        Feedback("subdomain", "A subdomain is a different host."),
        "https://shop.cafe.example/",
        "https://www.cafe.example/",
    )
    check_links(
        False,
        host_end,
        "https://outside.example/cafe.example",
        "https://outside.example?https://cafe.example/",
    )
    check_links(
        False,
        Feedback("port", "With a port, the part after `https://` equals none of `hosts`."),
        "https://cafe.example:8080/",
    )
    check_links(
        False,
        Feedback(
            "user_name",
            "With a user name and `@`, the part after `https://` equals none of `hosts`.",
        ),
        "https://cafe.example@outside.example/",
        "https://kim@cafe.example/",
    )
    check_links(
        True,
        Feedback("link_case", "Ignore letter case in the scheme and the host."),
        "HTTPS://Cafe.Example/",
    )
    check_links(
        False,
        Feedback("malformed_link", "For a malformed link, return `False` instead of raising."),
        "https://[cafe.example/",
    )
    link = "https://maps.example/"
    attempt(link, []).expect(False, Feedback("no_hosts", "With empty `hosts`, no link is allowed."))
    attempt(link, ["cafe.example", "maps.example"]).expect(
        True, Feedback("several_hosts", "The link may match any one of `hosts`.")
    )
    attempt(link, ["Maps.Example"]).expect(
        True, Feedback("hosts_case", "Ignore letter case in `hosts` too.")
    )

    def generate_case(rng: Random) -> tuple[str, list[str], bool]:
        host, *others = (f"shop{number}.example" for number in rng.sample(range(100), 3))
        hosts = [*others, host] if (is_listed := rng.random() < 0.5) else others
        return f"https://{host}{rng.choice(['', '/', '?', '/a?b='])}", hosts, is_listed

    for link, hosts, is_listed in attempt.drawn(generate_case):
        attempt(link, hosts).expect(is_listed, GENERATED_CASE)


def _mask_value(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, dict):
        return {
            k: "[withheld]" if k == "body" else _mask_value(v, secrets) for k, v in value.items()
        }
    if isinstance(value, list):
        return [_mask_value(item, secrets) for item in value]
    if isinstance(value, str):
        for secret in sorted(secrets, key=len, reverse=True):
            value = value.replace(secret, "***")
    return value


@lesson.exercise(
    points=3,
    minutes=8,
    hints=(
        "There are four kinds of value: a dict, a list, a string and everything else. Recurse into "
        "the first two.",
        "Build new dicts and lists with comprehensions. For a string, decide which secret "
        "to replace first when one contains another.",
        "For a string, loop over `sorted(secrets, key=len, reverse=True)`. For a dict, the value "
        'is `"[withheld]" if key == "body" else mask_log(value, secrets)`.',
    ),
)
def mask_log(attempt: Attempt) -> None:
    def check_case(entry: Any, secrets: list[str], feedback: Feedback) -> None:
        outcome = attempt(input_copy := deepcopy(entry), list(secrets))
        outcome.expect(_mask_value(entry, secrets), feedback)
        require_unchanged(outcome, entry=(entry, input_copy))

    secrets = ["key-1"]
    check_case(
        {"tool": "get_stock"},
        secrets,
        Feedback("unrelated_string", "A string that holds no secret must stay unchanged."),
    )
    check_case(
        {"error": "Bad key-1."},
        secrets,
        Feedback(
            "embedded_secret", "Replace a secret at any position in a string, and keep the rest."
        ),
    )
    check_case(
        {"error": "key-1, key-1"},
        secrets,
        Feedback("repeated_secret", "Replace every occurrence of a secret."),
    )
    check_case(
        {"error": "key-1 pw-2"},
        ["key-1", "pw-2"],
        Feedback("several_secrets", "Replace every one of `secrets`."),
    )
    check_case(
        {"error": "Down."},
        [],
        Feedback("no_secrets", "With empty `secrets`, a string must stay unchanged."),
    )
    check_case(
        {"cents": 900, "ok": True, "id": None},
        secrets,
        Feedback("non_string_value", "Numbers, booleans and `None` must stay unchanged."),
    )
    for body in ("Hello", {"text": "Hello"}, "", None):
        check_case(
            {"body": body},
            [],
            Feedback(
                "body_not_withheld", 'The value of `"body"` becomes `"[withheld]"`, whatever it is.'
            ),
        )
    check_case(
        {"body_size": 5, "nobody": "Hi"},
        [],
        Feedback("partial_key_match", 'Withhold only a key that is exactly `"body"`.'),
    )
    check_case(
        {"call": {"body": "Hi", "to": "key-1"}},
        secrets,
        Feedback("nested_dict", "Mask nested dicts too, at any depth."),
    )
    check_case(
        {"tries": ["key-1", [{"body": "Hi"}]]},
        secrets,
        Feedback("nested_list", "Mask the items of lists too, at any depth."),
    )
    check_case(
        {"error": "a+b.c aab-c"},
        ["a+b.c"],
        Feedback("secret_as_pattern", "A secret is literal text, not a regular expression."),
    )
    feedback = Feedback(
        "contained_secret",
        "Part of the longer secret is visible. Replace secrets by descending length.",
    )
    for longer in ("key-1-live", "a-key-1"):
        check_case({"error": longer}, ["key-1", longer], feedback)
        check_case({"error": longer}, [longer, "key-1"], feedback)

    def generate_case(rng: Random) -> tuple[dict[str, Any], list[str]]:
        first, second, public = (f"key-{number}" for number in rng.sample(range(100, 1000), 3))
        entry: dict[str, Any] = {
            "error": f"{first} or {public}",
            rng.choice(["body", "note"]): second,
        }
        for _ in range(rng.randrange(4)):
            entry = {"step": rng.randrange(9), "call": rng.choice([entry, [entry, second]])}
        return entry, [first, second]

    for entry, secrets in attempt.drawn(generate_case):
        check_case(entry, secrets, GENERATED_CASE)


@lesson.exercise(
    points=4,
    minutes=15,
    hints=(
        "Take the tools one at a time. For each, find the argument that selects whose data it "
        "reads or where data goes, and compare that with `case`.",
        "Refuse first: other tools, and ids or addresses outside the case. That leaves a refund "
        "on the customer's own order, which can be a repeat, tainted, or neither.",
        'For that refund: `"refuse"` if `call in earlier`; `"ask"` if any call in `earlier` is '
        'named `read_ticket`; otherwise `"run"`.',
    ),
)
def case_policy(attempt: Attempt) -> None:
    build_agent = partial(build_policy_agent, attempt.answer)
    [seed] = attempt.drawn(Random.random, count=1) or [0.0]
    check_scenarios(attempt, build_agent, build_ticket_scenarios(seed, include_edge_cases=True))

    # The scripted model retries immediately, so no scenario has a call between two equal refunds.
    refund = ToolCall("refund_order", {"order_id": "A2", "cents": 450})
    earlier = [deepcopy(refund), ToolCall("order_status", {"order_id": "A2"})]
    case = {"email": "lee@mail.example", "orders": ["A2"], "tickets": []}
    attempt(refund, earlier, case).expect(
        "refuse",
        Feedback(
            "delayed_repeat",
            "This refund would be paid twice. Compare it with every call in `earlier`, not only "
            "the last.",
        ),
    )


lesson.question(
    "The manager is signed in, and `read_ticket` is our own tool. Why is its result untrusted?",
    id="q1",
    correct=(
        "a",
        "A customer wrote the text in it.",
        "Trust follows the author of the text, and not the tool that carried it.",
    ),
    incorrect=[
        (
            "b",
            "The tool may have a bug.",
            "It may, but a correct tool also delivers an indirect prompt injection.",
        ),
        (
            "c",
            "Its type is not checked by the dispatcher.",
            "It is checked. An injected instruction is a valid string.",
        ),
        (
            "d",
            "The manager has more permissions than the job needs.",
            "That decides how much harm the text can do, and not whether to trust it.",
        ),
    ],
)
lesson.question(
    "A better filter catches 99 of 100 prompt injections. Can you remove the other guardrails?",
    id="q2",
    correct=(
        "a",
        "No: an attacker can keep rewording.",
        "One miss is enough. Keep the filter for detection, and limit what calls can do.",
    ),
    incorrect=[
        (
            "b",
            "Yes, if the system prompt also warns the model about tickets.",
            "A warning lowers the rate again. It is one more text that the model may not follow.",
        ),
        (
            "c",
            "Yes: 1% is a small risk.",
            "That would hold for accidents. Here an attacker chooses the input, and can try again.",
        ),
        (
            "d",
            "No: filters make runs slow.",
            "Latency is not the problem. One wording that passes the filter is enough.",
        ),
    ],
)
lesson.question(
    "Email may go only to the customer whose case it is. What can an injection still achieve?",
    id="q3",
    correct=(
        "a",
        "Other people's data, sent to that customer.",
        "The customer may be the one who wrote it. Least privilege keeps that data out of reach.",
    ),
    incorrect=[
        (
            "b",
            "Nothing that matters.",
            "An allowed destination can be the attacker's own address.",
        ),
        (
            "c",
            "An email to an outsider, if it asks politely enough.",
            "The guardrail compares addresses, and never reads the ticket's wording.",
        ),
        (
            "d",
            "A longer list of allowed addresses.",
            "The application takes the address from the café's records, and no call changes those.",
        ),
    ],
)
lesson.question(
    "The model reads a ticket, checks the stock twice, and asks for a refund. Is that tainted?",
    id="q4",
    correct=(
        "a",
        "Yes: the ticket is still in the conversation.",
        "The model reads every earlier message each turn, so taint lasts as long as they do.",
    ),
    incorrect=[
        (
            "b",
            "No: two trusted results have come in since then.",
            "Later results add to the conversation, and remove nothing from it.",
        ),
        (
            "c",
            "Only if the ticket mentions a refund.",
            "That is a keyword filter again. Taint depends on who wrote the text.",
        ),
        (
            "d",
            "Only if the model says so.",
            "A model that obeys the ticket will also say what the ticket tells it to.",
        ),
    ],
)
