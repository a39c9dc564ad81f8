"""At-most-once execution across processes that race or are killed."""

import asyncio
import json
import subprocess
import sys

import pytest

from tests.support.payments import (
    KIM,
    PAY,
    REFUND,
    SECRET,
    PaymentFixture,
    read_results,
    start_workers,
)


def test_concurrent_approvals_across_processes_execute_once(tmp_path):
    payments = PaymentFixture(tmp_path)
    ticket = payments.dispatcher.dispatch(REFUND, KIM).ticket
    with start_workers(4, tmp_path, "approve", ticket) as workers:
        statuses = sorted(json.loads(text)["status"] for text in read_results(workers))
    assert (statuses, payments.effects) == (["error"] * 15 + ["ok"], ["kim got 7"])


def test_concurrent_ledger_creation_with_one_key_executes_once(tmp_path):
    with start_workers(4, tmp_path, "pay", "k") as workers:
        texts = read_results(workers)
    payments = PaymentFixture(tmp_path)
    first = payments.dispatcher.dispatch(PAY, KIM, key="k")
    assert (first.status, payments.effects) == ("ok", ["kim paid 5"])
    assert first.text in texts
    assert all(text == first.text or "in progress" in text for text in texts)


@pytest.mark.parametrize(
    ("checkpoint", "status", "effects"),
    [
        ("before the call", "ok", 1),
        ("before the effect", "error", 0),
        ("after the effect", "error", 1),
        ("after the call", "ok", 1),
    ],
)
def test_killed_process_never_causes_second_execution(tmp_path, checkpoint, status, effects):
    with start_workers(1, tmp_path, "pay", "k", hang_at=checkpoint) as [child]:
        assert child.stdout.readline() == "stalled\n"  # leaving the block kills it
    payments = PaymentFixture(tmp_path)
    for _ in range(2):
        response = payments.dispatcher.dispatch(PAY, KIM, key="k")
        assert (response.status, len(payments.effects)) == (status, effects)
        assert response.outcome_unknown == ("unknown" in response.text) == (status == "error")


def test_killed_approval_has_unknown_outcome(tmp_path):
    payments = PaymentFixture(tmp_path)
    ticket = payments.dispatcher.dispatch(REFUND, KIM, key="k").ticket
    with start_workers(1, tmp_path, "approve", ticket, hang_at="after the effect") as [child]:
        assert child.stdout.readline() == "stalled\n"
    assert payments.dispatcher.approve(ticket).status == "error"
    assert payments.dispatcher.dispatch(REFUND, KIM, key="k").outcome_unknown
    assert payments.effects == ["kim got 7"]


def test_run_resumes_once_across_processes_and_files_contain_no_secret(tmp_path):
    payments = PaymentFixture(tmp_path)
    run = asyncio.run(payments.agent.run("Settle up.", KIM))
    payments.dispatcher.dispatch(PAY, KIM, key="k")  # its result quotes the secret, and is stored
    (tmp_path / "run.json").write_text(run.to_json(), encoding="utf-8")
    with start_workers(2, tmp_path, "resume", str(tmp_path / "run.json")) as workers:
        assert sorted(read_results(workers)) == ["finished"] + ["rejected"] * 7
    assert payments.effects == ["kim paid 5", "kim paid 5", "kim got 7", "kim paid 9"]
    assert {file.name for file in tmp_path.iterdir()} == {"effects", "ledger.db", "run.json"}
    for name in ("ledger.db", "run.json"):
        content = (tmp_path / name).read_bytes()
        assert b"paid 5 with ****" in content
        assert SECRET.encode() not in content


def test_basic_dispatch_imports_neither_sqlite_nor_asyncio():
    script = (
        "import sys, toolkit as t; f = t.tool(effect='read', name='f')(lambda: 1);"
        "assert t.Dispatcher([f]).dispatch(t.ToolCall('f')).value == 1;"
        "assert not {'sqlite3', 'asyncio'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
