import asyncio
import sys
import threading
import time
from functools import cache
from unittest.mock import ANY

import pytest

from tests.support.sample_answers import can_supply
from toolkit.course import assess, timeout
from toolkit.course.attempt import normalize_option
from toolkit.course.comparison import format_value, is_equivalent


def test_failure_shows_call_expected_actual_and_feedback():
    verdict = assess("can_supply", lambda sku, n, stock: can_supply(sku, n, {"Z": 0, **stock}))
    assert verdict.message.splitlines() == [
        "✗ can_supply: not yet",
        '  can_supply("Z", 1, {"B": 7})',
        '  expected  {"status": "not_found"}',
        '  got       {"status": "ok", "value": {"in_stock": 0, "enough": False}}',
        "  A SKU that is no key of stock is not_found, not a stock of 0.",
    ]
    assert not verdict


def print_result(sku, quantity, stock):
    print("seven")


def read_missing_key(sku, quantity, stock):
    return stock["sku"]


def raise_interrupt(*args):
    raise KeyboardInterrupt


def recurse(*args):
    return recurse(*args)


@pytest.mark.parametrize(
    ("answer", "phrases"),
    [
        (print_result, ["without return", "Printed output:\n  seven"]),
        (read_missing_key, ["raises KeyError: 'sku'", 'raised at return stock["sku"]']),
        (lambda sku: None, ["parameters that the starter gives"]),
        (lambda *args: sys.exit(3), ["raises SystemExit: 3"]),
        (lambda *args: input("Which?"), ["input() is not available"]),
        (lambda *args: assess("can_supply", can_supply), ["runs its own check"]),
        (lambda *args: "\ud800" * 10**6, ["\\ud800"]),
        (lambda *args: 10**9999, ["not yet"]),
        (lambda *args: ANY, ["<ANY>"]),
        (raise_interrupt, ["raises KeyboardInterrupt"]),
        (recurse, ["raises RecursionError"]),
        (7, ["has to be a function"]),
    ],
)
def test_verdict_names_the_error(answer, phrases, capsys):
    verdict = assess("can_supply", answer)
    assert verdict.state == "not yet"
    for phrase in phrases:
        assert phrase in verdict.message.replace("`", "")
    assert len(verdict.message.encode()) < 3000
    assert capsys.readouterr() == ("", "")


def loop_forever(*args):
    while True:
        pass


def print_forever(*args):
    while True:
        print("again")


def catch_everything(*args):
    while True:
        try:
            int("x")
        except BaseException:
            continue


def sleep_forever(*args):
    while True:
        time.sleep(0.01)


async def await_event(*args):
    await asyncio.Event().wait()


async def await_forever(*args):
    while True:
        await asyncio.sleep(0)


@pytest.mark.parametrize(
    "answer",
    [loop_forever, print_forever, catch_everything, sleep_forever, await_forever, await_event],
)
def test_infinite_loop_times_out(answer, monkeypatch):
    monkeypatch.setattr(timeout, "CALL_CPU_SECONDS", 0.1)
    verdict = assess("can_supply", answer, wall_seconds=0.4)
    assert "never ends" in verdict.feedback
    assert 'can_supply("B", 2, {"B": 7})' in verdict.message
    assert "check" not in [thread.name for thread in threading.enumerate()]
    monkeypatch.undo()
    assert assess("can_supply", can_supply).passed


def build_slow_answer(seconds_per_call):
    def answer(*args):
        deadline = time.process_time() + seconds_per_call
        while time.process_time() < deadline:
            pass
        return can_supply(*args)

    return answer


def test_time_budget_applies_to_each_call(monkeypatch):
    monkeypatch.setattr(timeout, "CALL_CPU_SECONDS", 0.1)
    assert assess("can_supply", build_slow_answer(0.04), seed=None).passed


def test_total_time_of_a_check_is_limited(monkeypatch):
    monkeypatch.setattr(timeout, "CALL_CPU_SECONDS", 0.1)
    monkeypatch.setattr(timeout, "CALL_BUDGETS_PER_CHECK", 2)
    assert assess("can_supply", build_slow_answer(0.04)).feedback_id == "timeout"


def test_stack_allows_recursion_through_c_functions_up_to_the_default_limit():
    @cache
    def count_down(depth):
        return depth and sum(map(count_down, [depth - 1]))

    assert assess("can_supply", lambda *args: count_down(900) or can_supply(*args)).passed


def test_output_is_truncated_and_follows_the_feedback():
    verdict = assess("can_supply", lambda *args: print("line\n" * 300))
    assert verdict.output.splitlines() == ["line"] * 10 + ["…"]
    assert verdict.message.index(verdict.feedback) < verdict.message.index("Printed output:")


def test_normalize_option_ignores_separators_except_between_digits():
    assert {normalize_option(text) for text in ("setup", "Set up", "the set-up.")} == {"setup"}
    assert normalize_option("1.5") != normalize_option("15")


def test_import_time_is_excluded_from_the_budget(monkeypatch, tmp_path):
    monkeypatch.setattr(timeout, "CALL_CPU_SECONDS", 0.1)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "slow_library.py").write_text(
        "from time import process_time as now\nend = now() + 0.3\nwhile now() < end: pass", "utf-8"
    )
    assert timeout.run_with_timeout(lambda: __import__("slow_library"), timeout.CallTimer()).end > 0


def test_blocked_answer_times_out():
    release = threading.Event()
    verdict = assess("can_supply", lambda *args: release.wait(), wall_seconds=0.1)
    release.set()
    assert "long wait" in verdict.feedback


def test_async_answer_is_checked_inside_a_running_loop():
    async def answer(*args):
        return can_supply(*args)

    async def kernel():
        return assess("can_supply", answer)

    assert asyncio.run(kernel()).passed


def test_seed_determines_generated_cases():
    def record_cases(seed):
        calls = []
        assess("can_supply", lambda *args: calls.append(args) or can_supply(*args), seed=seed)
        return calls

    assert record_cases(1) == record_cases(1) != record_cases(2)
    assert record_cases(None) == record_cases(1)[:5]


def test_placeholder_is_reported_with_its_path():
    verdict = assess("predicted_statuses", {"call 1": "ok", "call 2": ...})
    assert verdict.state == "not attempted"
    assert 'predicted_statuses["call 2"]' in verdict.feedback


def test_misspelled_or_unquoted_name_raises_with_a_suggestion():
    with pytest.raises(LookupError, match='Did you mean "can_supply"'):
        assess("can_suply", can_supply)
    with pytest.raises(TypeError, match='in quotes, such as "can_supply"'):
        assess(can_supply, can_supply)


@pytest.mark.parametrize(
    ("actual", "expected", "verdict"),
    [
        (1, True, False),
        ([True], [1], False),
        ((1, 2), [1, 2], True),
        (7.0, 7, True),
        (0.1 + 0.2, 0.3, True),
        ("7", 7, False),
        ({"a": 1, "b": 2}, {"a": 1}, False),
        ({"a": ANY}, {"a": "x"}, False),
        (frozenset("a"), {"a"}, True),
    ],
)
def test_is_equivalent(actual, expected, verdict):
    assert is_equivalent(actual, expected) is verdict


def test_format_value_uses_double_quotes():
    assert (
        format_value({"b": ["it's", '"x"'], "a": format_value})
        == """{"b": ["it's", '"x"'], "a": format_value}"""
    )
