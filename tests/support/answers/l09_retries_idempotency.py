import asyncio
import json
from contextlib import suppress
from uuid import uuid4

from tests.support.answer_bank import add_correct, add_hardcoded, add_incorrect
from toolkit.worlds.payments import Busy

DECISIONS = {
    "case 6": "Findout",
    "case 5": "retry",
    "case 4": "retry",
    "case 3": "stop ",
    "case 2": "find out",
    "case 1": "retry",
}
add_correct("retry_decisions")(DECISIONS)
add_incorrect("retry_decisions", "write_without_key")(DECISIONS | {"case 2": "retry"})
add_incorrect("retry_decisions", "permanent_error")(DECISIONS | {"case 3": "retry"})
add_incorrect("retry_decisions", "ledger_only_key")(DECISIONS | {"case 6": "retry"})
add_hardcoded("retry_decisions")(dict.fromkeys(DECISIONS, "retry"))


def build_key_function(*fields, separator=":"):
    return lambda request: separator.join(str(request[field]) for field in fields)


def format_hash(value):
    return str(hash(value))


add_correct("refund_key")(lambda request: json.dumps([request["return_no"], request["branch"]]))
add_correct("refund_key")(lambda request: str(hash((request["branch"], request["return_no"]))))
add_incorrect("refund_key", "changes_after_restart")(
    lambda r: str(hash(f"{r['branch']}-{r['return_no']}"))
)
add_incorrect("refund_key", "changes_after_restart")(
    lambda r: str(hash(("refund", r["branch"], r["return_no"])))
)
add_correct("refund_key")(lambda r: format_hash((r["branch"], r["return_no"])))
add_incorrect("refund_key", "changes_after_restart")(
    lambda r: format_hash(f"{r['branch']}-{r['return_no']}")
)
add_incorrect("refund_key", "nondeterministic_key")(lambda request: str(uuid4()))
add_incorrect("refund_key", "depends_on_call_id")(build_key_function("call_id"))
add_incorrect("refund_key", "ignores_return_no")(build_key_function("order_id", "cents"))
add_incorrect("refund_key", "ignores_branch")(build_key_function("return_no"))
add_incorrect("refund_key", "depends_on_model_argument")(
    build_key_function("branch", "return_no", "cents")
)
add_incorrect("refund_key", "ambiguous_concatenation")(
    build_key_function("branch", "return_no", separator="")
)
add_incorrect("refund_key", "assumes_maximum")(lambda r: str(r["branch"] * 1000 + r["return_no"]))
add_incorrect("refund_key", "assumes_maximum")(lambda r: str(r["return_no"] * 100 + r["branch"]))
add_hardcoded("refund_key")(lambda request: "a" if request["return_no"] == 12 else "b")


@add_incorrect("refund_key", "changes_after_restart")
async def hash_key_text(request):
    return format_hash(f"{request['branch']}-{request['return_no']}")


def build_sender(
    compute_delay, retried_errors=Busy, sleeps_after_last_try=False, raises_new_error=False
):
    def send_patiently(send, tries, sleep, random):
        ceiling = 1
        while True:
            try:
                return send()
            except retried_errors as error:
                tries -= 1
                if tries or sleeps_after_last_try:
                    sleep(
                        seconds=compute_delay(ceiling, random(), getattr(error, "retry_after", 0))
                    )
                if not tries and raises_new_error:
                    raise Busy from None
                if not tries:
                    raise
                ceiling *= 2

    return send_patiently


def compute_backoff(ceiling, jitter, retry_after):
    return max(min(8, ceiling) * jitter, retry_after)


add_correct("send_patiently")(build_sender(compute_backoff))
add_incorrect("send_patiently", "first_delay")(
    build_sender(lambda c, jitter, retry_after: c + jitter)
)
add_incorrect("send_patiently", "ceiling_not_capped")(
    build_sender(lambda c, jitter, retry_after: min(c * jitter, 8))
)
add_incorrect("send_patiently", "jitter_reused")(
    build_sender(lambda c, jitter, retry_after: compute_backoff(c, 0.5, retry_after))
)
add_incorrect("send_patiently", "last_try")(
    build_sender(compute_backoff, sleeps_after_last_try=True)
)
add_incorrect("send_patiently", "retries_other_errors")(
    build_sender(compute_backoff, retried_errors=Exception)
)
add_incorrect("send_patiently", "long_retry_after")(
    build_sender(lambda c, jitter, retry_after: compute_backoff(c, jitter, 0) + retry_after)
)
add_incorrect("send_patiently", "short_retry_after")(
    build_sender(lambda c, jitter, retry_after: retry_after or compute_backoff(c, jitter, 0))
)
add_incorrect("send_patiently", "retry_after_capped")(
    build_sender(lambda *args: min(compute_backoff(*args), 8))
)
add_incorrect("send_patiently", "retry_after_lost")(
    build_sender(compute_backoff, raises_new_error=True)
)
add_hardcoded("send_patiently")(lambda send, tries, sleep, random: "receipt")


def wrap_as_async(function):
    async def call_function(*args):
        await asyncio.sleep(0)
        return function(*args)

    return call_function


def build_key_store(defect=""):
    def honour_key(seen, account, key, cents, now, pay):
        keys = seen if defect == "ignores account" else seen.setdefault(account, {})
        if key in keys and now < keys[key][0] + 86_400:
            if defect == "extends expiry":
                keys[key][0] = now
            is_conflict = {"any amount": False, "smaller amount": keys[key][1] < cents}.get(
                defect, keys[key][1] != cents
            )
            return "conflict" if is_conflict else keys[key][2]
        if defect != "claims late":
            keys[key] = [now, cents, "in progress"]
        keys[key] = [now, cents, pay(cents)]
        return keys[key][2]

    return honour_key


add_correct("honour_key")(build_key_store())
add_correct("honour_key")(wrap_as_async(build_key_store()))
add_incorrect("honour_key", "amount_conflict")(build_key_store("smaller amount"))
add_incorrect("honour_key", "amount_conflict")(build_key_store("any amount"))
add_incorrect("honour_key", "accounts_share_keys")(build_key_store("ignores account"))
add_incorrect("honour_key", "key_claimed_late")(build_key_store("claims late"))
add_incorrect("honour_key", "key_expiry")(build_key_store("extends expiry"))
add_hardcoded("honour_key")(lambda seen, account, key, cents, now, pay: "R1")


def build_refunder(defect="", round_count=4):
    def refund_exactly_once(service, order_id, cents, reference):
        is_outcome_unknown = defect != "skips first find"
        for _ in range(round_count):
            if is_outcome_unknown and defect != "never calls find":
                try:
                    if receipt := service.find(reference):
                        return receipt
                except Busy, TimeoutError:
                    if defect != "ignores find errors":
                        continue
                is_outcome_unknown = False
            try:
                return service.refund(order_id, cents, reference=reference)
            except Busy:
                pass
            except TimeoutError:
                is_outcome_unknown = True
        return "unknown"

    return refund_exactly_once


add_correct("refund_exactly_once")(build_refunder())
add_correct("refund_exactly_once")(build_refunder(round_count=10))
add_incorrect("refund_exactly_once", "lost_response")(build_refunder("never calls find"))
add_incorrect("refund_exactly_once", "paid_before_restart")(build_refunder("skips first find"))
add_incorrect("refund_exactly_once", "failed_find")(build_refunder("ignores find errors"))
add_incorrect("refund_exactly_once", "three_failures")(build_refunder(round_count=3))
add_incorrect("refund_exactly_once", "arguments_changed")(
    lambda service, order_id, cents, reference: build_refunder()(service, order_id, 450, reference)
)
add_hardcoded("refund_exactly_once")(lambda *args: "unknown")


@add_incorrect("refund_exactly_once", "too_many_requests")
def retry_without_limit(service, order_id, cents, reference):
    while True:
        with suppress(Exception):
            return service.find(reference) or service.refund(order_id, cents, reference)
