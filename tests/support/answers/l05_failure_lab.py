from tests.support.answer_bank import add_correct, add_hardcoded, add_incorrect
from toolcourse.checks.l05_failure_lab import UNEXPECTED_FAILURE
from toolkit import NotFound, ToolError

DIAGNOSES = {
    "trace 6": "Nothing",
    "trace 5": "dispatcher ",
    "trace 4": "tool",
    "trace 3": "tool",
    "trace 2": "set-up",
    "trace 1": "call",
}
add_correct("trace_diagnoses")(DIAGNOSES)
add_incorrect("trace_diagnoses", "misses_configuration_error")({**DIAGNOSES, "trace 2": "call"})
add_incorrect("trace_diagnoses", "misses_incorrect_result_type")(
    {**DIAGNOSES, "trace 3": "dispatcher"}
)
add_incorrect("trace_diagnoses", "misses_false_result")({**DIAGNOSES, "trace 4": "nothing"})
add_incorrect("trace_diagnoses", "misses_duplicate_key")({**DIAGNOSES, "trace 5": "call"})
add_incorrect("trace_diagnoses", "rejects_integral_float")({**DIAGNOSES, "trace 6": "dispatcher"})
add_hardcoded("trace_diagnoses")(dict.fromkeys(DIAGNOSES, "call"))


def build_handler(
    caught=Exception,
    reported=ToolError,
    missing=NotFound,
    build_log_entries=lambda e: [e],
    call_count=1,
):
    def guarded_call(function, arguments, log):
        try:
            values = [function(**arguments) for _ in range(call_count)]
        except caught as error:
            if isinstance(error, missing):
                return {"message": str(error), "status": "not_found"}
            if isinstance(error, reported):
                return {"message": str(error), "status": "error"}
            log += build_log_entries(error)
            return dict(UNEXPECTED_FAILURE)
        return {"value": values[0], "status": "ok"}

    return guarded_call


add_correct("guarded_call")(build_handler())
add_correct("guarded_call")(build_handler(caught=(Exception, SystemExit)))
for feedback_id, answer in [
    ("leaks_exception", build_handler(reported=Exception)),
    ("leaks_exception", build_handler(reported=(ToolError, ValueError))),
    ("leaks_exception", build_handler(caught=(ToolError, OSError, ValueError, TypeError))),
    ("hides_tool_error", build_handler(reported=())),
    ("loses_not_found", build_handler(missing=())),
    ("key_error_as_not_found", build_handler(missing=(NotFound, KeyError))),
    ("swallows_interrupt", build_handler(caught=BaseException)),
    ("incorrect_log", build_handler(build_log_entries=lambda error: [])),
    ("incorrect_log", build_handler(build_log_entries=lambda error: [str(error)])),
    ("incorrect_call_count", build_handler(call_count=2)),
]:
    add_incorrect("guarded_call", feedback_id)(answer)
add_hardcoded("guarded_call")(lambda function, arguments, log: {"status": "ok", "value": 7})


def build_verifier(
    skus=lambda expected, actual: {*expected, *actual},
    absent=None,
    total=lambda expected, actual: expected,
):
    def receipt_faults(receipt, order):
        expected = {line["sku"]: line["price_cents"] * line["quantity"] for line in order}
        actual = receipt["lines"]
        faults = ["total"] * (sum(total(expected, actual).values()) != receipt["total_cents"])
        return faults + [
            s for s in skus(expected, actual) if expected.get(s, absent) != actual.get(s, absent)
        ]

    return receipt_faults


def verify_lines_only_on_incorrect_total(receipt, order):
    faults = build_verifier()(receipt, order)
    return faults if "total" in faults else []


add_correct("receipt_faults")(build_verifier())
add_correct("receipt_faults")(
    lambda receipt, order: tuple(sorted(build_verifier()(receipt, order)))
)
for feedback_id, answer in [
    ("trusts_receipt", build_verifier(total=lambda expected, actual: actual)),
    ("misses_omitted_line", build_verifier(skus=lambda expected, actual: actual)),
    ("misses_unordered_line", build_verifier(skus=lambda expected, actual: expected)),
    ("missing_as_zero", build_verifier(absent=0)),
    ("couples_line_and_total", verify_lines_only_on_incorrect_total),
    ("rejects_correct_receipt", lambda receipt, order: not build_verifier()(receipt, order)),
    ("mutates_input", lambda receipt, order: (build_verifier()(receipt, order), order.clear())[0]),
]:
    add_incorrect("receipt_faults", feedback_id)(answer)
add_hardcoded("receipt_faults")(
    lambda receipt, order: [] if receipt["total_cents"] == 2800 else ["A", "total"]
)


def build_case(status, allowed=True, name="check_stock", **overrides):
    return [name, {"quantity": 1, "sku": "B", **overrides}, allowed, status]


# One for each mutant, in their order.
CASES = [
    build_case("Forbidden", allowed=False),
    ["check_stock", "", True, "invalid_arguments"],
    build_case("unknown_tool", name="Check_stock"),
    build_case("invalid_arguments", note=None),
    build_case("invalid_arguments", quantity=True),
    build_case("not_found", sku="Q", quantity=50.0),
    ["check_stock", '{"sku": "B", "sku": "B", "quantity": 1}', True, "invalid_arguments"],
    build_case("ok", sku="C"),
    build_case("invalid_arguments", allowed=False, quantity=0),
    build_case("forbidden", allowed=False, sku="Q"),
]
add_correct("dispatcher_cases")(CASES)
add_correct("dispatcher_cases")(tuple(CASES[:0:-1]))  # The last case kills the first mutant too.
for index in range(1, 10):
    add_incorrect("dispatcher_cases", f"dispatcher_{index + 1}_survives")(
        CASES[:index] + CASES[index + 1 :]
    )
for feedback_id, extra in [
    ("case_should_expect_ok", build_case("invalid_arguments", quantity=2.0)),
    ("case_should_expect_forbidden", build_case("not_found", allowed=False, sku="Q")),
    ("unknown_status", build_case("crash")),
    ("malformed_case", build_case("ok")[:3]),
    ("malformed_case", build_case("ok", allowed="False")),
]:
    add_incorrect("dispatcher_cases", feedback_id)([*CASES, extra])
add_incorrect("dispatcher_cases", "too_many_cases")(CASES * 21)
add_hardcoded("dispatcher_cases")([build_case("ok", quantity=2)])


for spelling in ("setup", "set up", "Set_Up"):
    add_correct("trace_diagnoses")(DIAGNOSES | {"trace 2": spelling})
add_correct("dispatcher_cases")([*CASES, build_case("not found", sku="Q")])


@add_correct("guarded_call")
async def guard_with_match(function, arguments, log):
    try:
        return {"status": "ok", "value": function(**arguments)}
    except Exception as error:
        match error:
            case NotFound():
                return {"status": "not_found", "message": str(error)}
            case ToolError():
                return {"status": "error", "message": str(error)}
        log += [error]
        return {"status": "error", "message": "The tool failed unexpectedly."}


@add_incorrect("guarded_call", "ignores_subclass")
def guard_exact_not_found(function, arguments, log):
    try:
        return {"status": "ok", "value": function(**arguments)}
    except ToolError as error:
        status = "not_found" if type(error) is NotFound else "error"
        return {"status": status, "message": str(error)}
    except Exception as error:
        log.append(error)
        return {"status": "error", "message": "The tool failed unexpectedly."}


@add_correct("receipt_faults")
async def compare_item_sets(receipt, order):
    expected = {item["sku"]: item["quantity"] * item["price_cents"] for item in order}
    skus = {sku for sku, _ in expected.items() ^ receipt["lines"].items()}
    return ("total",) * (receipt["total_cents"] != sum(expected.values())) + tuple(skus)
