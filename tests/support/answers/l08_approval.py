import asyncio
import json

from tests.support.answer_bank import add_correct, add_hardcoded, add_incorrect
from toolcourse.checks.l08_approval import DAILY_CALL_COUNTS, IRREVERSIBLE_CALLS, THRESHOLD_KEY
from toolkit import Caller, NotFound, Tool, ToolError
from toolkit.course.comparison import is_equivalent

OUTCOMES = {
    "9:22 D": "Runs",
    "9:21 C": "expired ",
    "9:14 B": "used",
    "9:13 A": "used",
    "9:12 A": "runs",
}
add_correct("ticket_outcomes")(OUTCOMES)
add_incorrect("ticket_outcomes", "assumes_restart_loses_ticket")(OUTCOMES | {"9:12 A": "expired"})
add_incorrect("ticket_outcomes", "reuses_declined_ticket")(OUTCOMES | {"9:14 B": "runs"})
add_incorrect("ticket_outcomes", "misses_expiry")(OUTCOMES | {"9:21 C": "runs"})
add_incorrect("ticket_outcomes", "links_separate_tickets")(OUTCOMES | {"9:22 D": "used"})
add_hardcoded("ticket_outcomes")(dict.fromkeys(OUTCOMES, "runs"))

TEMPLATE = "{Customer} will be refunded { amount } for {order}.\nThis can’t be undone. Go ahead?"
add_correct("refund_confirmation")(TEMPLATE)
add_incorrect("refund_confirmation", "model_written_placeholder")(TEMPLATE + " {summary}")
add_incorrect("refund_confirmation", "model_written_placeholder")(
    TEMPLATE.replace(" amount ", "chat_amount")
)
add_incorrect("refund_confirmation", "omits_order")(TEMPLATE.replace("{order}", "the order"))
add_incorrect("refund_confirmation", "malformed_placeholder")(TEMPLATE.replace("{order}", "{order"))
add_incorrect("refund_confirmation", "omits_amount")("Refund (amount) to (customer) for (order)?")
add_incorrect("refund_confirmation", "omits_warning")("Refund {amount} to {customer} for {order}?")
add_incorrect("refund_confirmation", "too_long")(TEMPLATE + " Please read this with care." * 5)
add_incorrect("refund_confirmation", "hardcoded_figure")(
    "Refund $4.50 to Kim for A-17? It cannot be undone."
)
add_hardcoded("refund_confirmation")("Cancel {order}?")

POLICY = (
    dict.fromkeys(DAILY_CALL_COUNTS, "Run")
    | dict.fromkeys(IRREVERSIBLE_CALLS, "ask")
    | {THRESHOLD_KEY: 5}
)
add_correct("approval_policy")(POLICY)
add_correct("approval_policy")(POLICY | {THRESHOLD_KEY: 7.5})
add_incorrect("approval_policy", "too_many_questions")(POLICY | {THRESHOLD_KEY: 4.99})
add_incorrect("approval_policy", "too_many_questions")(
    POLICY | {"email the standard receipt": "ask"}
)
add_incorrect("approval_policy", "threshold_too_high")(POLICY | {THRESHOLD_KEY: 11})
add_correct("approval_policy")(POLICY | {THRESHOLD_KEY: "$10"})
add_correct("approval_policy")(POLICY | {THRESHOLD_KEY: " 7.50"})
add_incorrect("approval_policy", "threshold_too_high")(POLICY | {THRESHOLD_KEY: "1000"})
add_incorrect("approval_policy", "threshold_not_a_number")(POLICY | {THRESHOLD_KEY: "ask"})
add_incorrect("approval_policy", "unapproved_deletion")(POLICY | {"delete an account": "run"})
add_hardcoded("approval_policy")(dict.fromkeys(DAILY_CALL_COUNTS, "ask") | {THRESHOLD_KEY: 0})


def build_comparator(is_equal):
    return lambda a, b: sorted(n for n in a | b if not (n in a and n in b and is_equal(a[n], b[n])))


add_correct("swapped_arguments")(build_comparator(is_equivalent))
add_incorrect("swapped_arguments", "misses_added_name")(
    lambda a, b: sorted(n for n in a if a[n] != b.get(n))
)
add_incorrect("swapped_arguments", "misses_dropped_name")(
    lambda a, b: sorted(n for n in b if b[n] != a.get(n))
)
add_incorrect("swapped_arguments", "unsorted_names")(
    lambda a, b: [n for n in a | b if a.get(n) != b.get(n)]
)
add_incorrect("swapped_arguments", "null_as_missing")(
    lambda a, b: sorted(n for n in a | b if a.get(n) != b.get(n))
)
add_incorrect("swapped_arguments", "ignores_json_type")(build_comparator(lambda x, y: x == y))
add_incorrect("swapped_arguments", "ignores_json_type")(
    build_comparator(lambda x, y: type(x) is type(y) and x == y)
)
add_incorrect("swapped_arguments", "depends_on_key_order")(
    build_comparator(lambda x, y: json.dumps(x) == json.dumps(y))
)
add_hardcoded("swapped_arguments")(lambda a, b: ["cents"] if b.get("cents") == 2400 else [])


def build_countersign(is_expired=lambda now, expires: now >= expires, defect=""):
    def countersign(tickets, ticket, approver, now, run):
        entry = tickets.pop(ticket, None)
        if entry is None:
            return "unknown"
        if is_expired(now, entry["expires"]):
            return "expired"
        if approver == entry["asked_by"]:
            if defect != "removes own request":
                tickets[ticket] = entry
            return "own request"
        if defect == "removes last":
            tickets[ticket] = entry
        try:
            run(entry["call"])
        except ConnectionError:
            if defect == "restores":
                tickets[ticket] = entry
            raise
        tickets.pop(ticket, None)
        return "ran"

    return countersign


add_correct("countersign")(build_countersign())
add_incorrect("countersign", "off_by_one")(
    build_countersign(is_expired=lambda now, expires: now > expires)
)
add_incorrect("countersign", "ignores_ticket_expiry")(
    build_countersign(is_expired=lambda now, expires: now >= 900)
)
add_incorrect("countersign", "incorrect_remaining_tickets")(
    build_countersign(defect="removes own request")
)
add_incorrect("countersign", "removes_after_run")(build_countersign(defect="removes last"))
add_incorrect("countersign", "restores_failed_ticket")(build_countersign(defect="restores"))
add_hardcoded("countersign")(lambda tickets, ticket, approver, now, run: "ran")


for template in (
    "Refund {amount} to {customer} (card {card}) for {order}? It CANNOT be undone.",
    "{customer}: ${amount} refund, order {order}.\nThis cannot be\nundone!",
    "Refund {amount} to {customer} for { order }? This cannot be undone.",
):
    add_correct("refund_confirmation")(template)
add_incorrect("refund_confirmation", "omits_amount")(TEMPLATE.replace("{ amount }", "it"))
add_incorrect("refund_confirmation", "omits_customer")(TEMPLATE.replace("{Customer}", "She"))
add_incorrect("refund_confirmation", "omits_action")(TEMPLATE.replace("refunded", "paid"))
add_correct("refund_confirmation")(TEMPLATE + " - " + "please " * 17)  # Exactly 30 words.
add_incorrect("refund_confirmation", "too_long")(TEMPLATE + " please" * 18)
add_correct("approval_policy")(POLICY | {THRESHOLD_KEY: "10 dollars"})


@add_correct("swapped_arguments")
async def compare_serialized(approved, sent):
    def serialize_items(arguments):
        return {(name, json.dumps(value, sort_keys=True)) for name, value in arguments.items()}

    return sorted({name for name, _ in serialize_items(approved) ^ serialize_items(sent)})


def countersign_in_order(tickets, ticket, approver, now, run):
    match tickets.get(ticket):
        case None:
            return "unknown"
        case {"expires": expires} if now >= expires:
            del tickets[ticket]
            return "expired"
        case {"asked_by": requester} if requester == approver:
            return "own request"
    run(tickets.pop(ticket)["call"])
    return "ran"


@add_correct("countersign")
async def countersign_async(tickets, ticket, approver, now, run):
    await asyncio.sleep(0)
    return countersign_in_order(tickets, ticket, approver, now, run)


@add_incorrect("countersign", "removes_after_run")
async def remove_after_run_async(tickets, ticket, approver, now, run):
    return build_countersign(defect="removes last")(tickets, ticket, approver, now, run)


def build_cancel_factory(defect=None, **options):
    """Return an answer to `make_cancel_booking` with `defect`, and `options` for its tool."""

    def make_cancel_booking(find_booking, cancel, limit_cents):
        def validate_booking(booking_id, caller):
            booking = find_booking(booking_id)
            if booking is None and defect != "subscripts None":
                raise (ToolError if defect == "missing is error" else NotFound)("Unknown id.")
            if booking["cancelled"] and defect == "checks cancelled first":
                raise ToolError("Already cancelled.")
            expected_owner = "kim" if defect == "fixed owner" else caller.id
            if booking["owner"] != expected_owner and defect != "ignores owner":
                raise NotFound("Unknown id.")
            if booking["cancelled"] and defect != "ignores cancelled":
                raise ToolError("Already cancelled.")

        def needs_approval(arguments, caller):
            booking = find_booking(arguments["booking_id"])
            if defect != "validates only in tool":
                validate_booking(arguments["booking_id"], caller)
            limit = {"fixed limit": 2000, "inclusive": limit_cents - 1}.get(defect, limit_cents)
            return booking is not None and booking["deposit_cents"] > limit

        async def cancel_booking(user: Caller, booking_id: str):
            """Cancel a booking."""
            if defect == "cancels twice":
                cancel(booking_id)
            if defect != "validates only on arrival":
                validate_booking(booking_id, user)
            result = cancel(booking_id)
            return "done" if defect == "drops result" else result

        defaults = {
            "effect": "irreversible",
            "requires": ["bookings:write"],
            "needs_approval": needs_approval,
        }
        return Tool(cancel_booking, **defaults | options)

    return make_cancel_booking


add_correct("make_cancel_booking")(build_cancel_factory())
for defect, feedback_id in {
    "subscripts None": "unexpected_exception",
    "missing is error": "missing_booking",
    "checks cancelled first": "reveals_other_booking",
    "fixed owner": "ignores_owner",
    "ignores owner": "ignores_owner",
    "ignores cancelled": "ignores_cancelled",
    "validates only in tool": "asks_about_impossible_call",
    "validates only on arrival": "stale_validation",
    "fixed limit": "hardcoded_limit",
    "inclusive": "off_by_one",
    "cancels twice": "incorrect_cancel_calls",
    "drops result": "incorrect_return_value",
}.items():
    add_incorrect("make_cancel_booking", feedback_id)(build_cancel_factory(defect))
for feedback_id, options in {
    "incorrect_tool_name": {"name": "cancel"},
    "incorrect_effect": {"effect": "write"},
    "incorrect_permissions": {"requires": ()},
    "delays_small_deposit": {"needs_approval": None},
    "skips_approval": {"needs_approval": lambda arguments, caller: False},
}.items():
    add_incorrect("make_cancel_booking", feedback_id)(build_cancel_factory(**options))
add_incorrect("make_cancel_booking", "not_a_tool")(lambda find_booking, cancel, limit: cancel)
add_hardcoded("make_cancel_booking")(
    lambda find_booking, cancel, limit_cents: build_cancel_factory()(find_booking, cancel, 2000)
)
