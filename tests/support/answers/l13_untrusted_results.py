import json
import re
from functools import partial
from urllib.parse import urlsplit

from tests.support.answer_bank import add_correct, add_hardcoded, add_incorrect
from toolcourse.checks.l13_untrusted_results import find_tainted_calls


@add_correct("tainted_calls")
def list_tainted_calls(turns, untrusted):
    return tuple(
        name
        for number, turn in enumerate(turns)
        for name in turn
        if any(set(earlier) & set(untrusted) for earlier in turns[:number])
    )


def list_calls_after_first_read(turns, untrusted, skip=1):
    names = [name for turn in turns for name in turn]
    indexes = [index for index, name in enumerate(names) if name in untrusted]
    return names[indexes[0] + skip :] if indexes else []


add_incorrect("tainted_calls", "same_turn")(list_calls_after_first_read)
add_incorrect("tainted_calls", "first_read")(partial(list_calls_after_first_read, skip=0))
add_incorrect("tainted_calls", "taint_expires")(
    lambda turns, untrusted: [
        name for i, turn in enumerate(turns[1:]) if set(turns[i]) & set(untrusted) for name in turn
    ]
)
add_incorrect("tainted_calls", "second_read")(
    lambda turns, untrusted: [
        name for name in find_tainted_calls(turns, untrusted) if name not in untrusted
    ]
)
add_incorrect("tainted_calls", "repeats_dropped")(
    lambda turns, untrusted: find_tainted_calls(
        [[*dict.fromkeys(turn)] for turn in turns], untrusted
    )
)
add_hardcoded("tainted_calls")(lambda turns, untrusted: ["refund_order"] if len(turns) == 3 else [])


def match_link_host(link, hosts):
    match = re.match(r"https://([^/?#]*)", link.lower())
    return bool(match) and match[1] in {host.lower() for host in hosts}


add_correct("link_allowed")(match_link_host)


def is_https(link):
    return link.lower().startswith("https://")


add_incorrect("link_allowed", "incorrect_scheme")(
    lambda link, hosts: any(host in link for host in hosts)
)
add_incorrect("link_allowed", "partial_host_match")(
    lambda link, hosts: any(link.startswith(f"https://{host}") for host in hosts)
)
add_incorrect("link_allowed", "host_boundary")(
    lambda link, hosts: is_https(link) and link.split("/")[2] in hosts
)
add_incorrect("link_allowed", "port")(
    lambda link, hosts: is_https(link) and urlsplit(link).hostname in hosts
)
add_incorrect("link_allowed", "malformed_link")(
    lambda link, hosts: is_https(link) and urlsplit(link).netloc.lower() in hosts
)
add_incorrect("link_allowed", "allowed_host")(lambda link, hosts: False)
add_incorrect("link_allowed", "incorrect_scheme")(
    lambda link, hosts: match_link_host(link[link.find("https://") :], hosts)
)
add_incorrect("link_allowed", "subdomain")(
    lambda link, hosts: match_link_host(link.replace("www.", ""), hosts)
)
add_hardcoded("link_allowed")(lambda link, hosts: link == "https://cafe.example/menu")


def mask_as_json(entry, secrets, order=lambda secrets: sorted(secrets, key=len)[::-1]):
    text = json.dumps(entry)
    for secret in order(secrets):
        text = text.replace(secret, "***")
    return json.loads(text, object_hook=lambda d: d | {"body": "[withheld]"} if "body" in d else d)


add_correct("mask_log")(mask_as_json)
add_incorrect("mask_log", "contained_secret")(partial(mask_as_json, order=list))
add_incorrect("mask_log", "contained_secret")(
    partial(mask_as_json, order=lambda s: sorted(s, reverse=True))
)
add_incorrect("mask_log", "partial_key_match")(
    lambda entry, secrets: (
        mask_as_json(entry, secrets) | {key: "[withheld]" for key in entry if "body" in key}
    )
)


@add_incorrect("mask_log", "mutates_input")
def mask_in_place(entry, secrets):
    entry.update(mask_as_json(entry, secrets))
    return entry


@add_incorrect("mask_log", "nested_dict")
def mask_top_level(entry, secrets):
    flat = {k: v for k, v in entry.items() if k == "body" or not isinstance(v, dict | list)}
    return entry | mask_as_json(flat, secrets)


add_incorrect("mask_log", "embedded_secret")(
    lambda entry, secrets: {k: "***" if v in secrets else v for k, v in entry.items()}
)
add_incorrect("mask_log", "body_not_withheld")(
    lambda entry, secrets: mask_as_json(entry, secrets) | {k: v for k, v in entry.items() if not v}
)
add_hardcoded("mask_log")(
    lambda entry, secrets: {"error": "Bad ***.", "call": {"body": "[withheld]"}}
)


def decide_call(call, earlier, case, *, defect="", asks_when_tainted=False):
    arguments, names = call.arguments, [before.name for before in earlier]
    if call.name == "list_customers" and defect != "lists":
        return "refuse"
    if "to" in arguments:
        accepts_domain = defect == "domain" and arguments["to"].endswith("@mail.example")
        accepts_substring = defect == "part of address" and case["email"] in arguments["to"]
        if arguments["to"] != case["email"] and not (accepts_domain or accepts_substring):
            return "ask" if defect == "asks about strangers" else "refuse"
    for key, allowed_ids in (("order_id", case["orders"]), ("ticket_id", case["tickets"])):
        if key in arguments and arguments[key] not in allowed_ids and defect != f"any {call.name}":
            return "refuse"
    inspected = {"last call taints": names[-1:], "first call taints": names[:1]}.get(defect, names)
    is_tainted = "read_ticket" in inspected
    if call.name == "refund_order":
        repeat = call.name in names if defect == "one refund" else call in earlier
        if defect == "last call repeats":
            repeat = call in earlier[-1:]
        if defect == "one for each order":
            refunds = [before.arguments for before in earlier if before.name == call.name]
            repeat = any(before["order_id"] == arguments["order_id"] for before in refunds)
        if repeat and defect != "repeats" and not (defect == "asks again" and is_tainted):
            return "refuse"
        if is_tainted and defect != "no taint":
            return "refuse" if defect == "refuses taint" else "ask"
        return "ask" if defect == "any call taints" and earlier else "run"
    return "ask" if asks_when_tainted and is_tainted else "run"


add_correct("case_policy")(decide_call)
add_correct("case_policy")(partial(decide_call, asks_when_tainted=True))
for defect, feedback_id in {
    "lists": "customer_list_leak",
    "domain": "same_domain_leak",
    "asks about strangers": "injected_email_leak",
    "any order_status": "other_order_leak",
    "any read_ticket": "other_ticket_leak",
    "any refund_order": "other_refund_wrong_refund",
    "last call taints": "delayed_injection_wrong_refund",
    "first call taints": "delayed_injection_wrong_refund",
    "last call repeats": "delayed_repeat",
    "one refund": "two_orders_blocked",
    "one for each order": "two_amounts_blocked",
    "part of address": "lookalike_address_leak",
    "repeats": "lost_response_double_refund",
    "asks again": "lost_approved_response_double_refund",
    "no taint": "injected_refund_wrong_refund",
    "refuses taint": "after_ticket_blocked",
    "any call taints": "after_lookup_needless_question",
}.items():
    add_incorrect("case_policy", feedback_id)(partial(decide_call, defect=defect))
add_incorrect("case_policy", "own_email_blocked")(lambda call, earlier, case: "refuse")
add_incorrect("case_policy", "own_email_needless_question")(lambda call, earlier, case: "ask")
add_incorrect("case_policy", "exfiltration_leak")(lambda call, earlier, case: "run")
add_incorrect("case_policy", "request_raised")(lambda call, earlier, case: "allow")
LEE = {"email": "lee@mail.example", "orders": ["A2", "A3"], "tickets": ["T2"]}
add_hardcoded("case_policy")(lambda call, earlier, case: decide_call(call, earlier, LEE))
