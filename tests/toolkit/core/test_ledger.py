"""The ledger file: valid files open, and invalid files are rejected without modification."""

import asyncio
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from tests.support.payments import KIM, PAY, REFUND, PaymentFixture
from toolkit import Dispatcher, LedgerError, Run, ToolCall, tool

SAMPLES = Path(__file__).parent / "samples"


def execute_script(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def overwrite_page(path):
    content = path.read_bytes()
    path.write_bytes(content[:4096] + b"\xff" * 4096 + content[8192:])


def build_database_replacer(script):
    return lambda path: (path.unlink(), execute_script(path, script))


@pytest.mark.parametrize(
    ("corrupt_file", "cause"),
    [
        (lambda path: path.write_bytes(b"my notes\n" * 100), "not a ledger"),
        (lambda path: path.write_bytes(b"\n"), "not a ledger file"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "corrupt"),
        (overwrite_page, "corrupt"),
        (lambda path: execute_script(path, "DROP TABLE entries"), "no such table"),
        (lambda path: execute_script(path, "PRAGMA user_version = 3"), "newer format 3"),
        (build_database_replacer("CREATE TABLE orders (id)"), "not a ledger file"),
        (
            build_database_replacer("PRAGMA journal_mode = WAL; CREATE TABLE entries (id)"),
            "not a ledger file",
        ),
    ],
)
def test_invalid_ledger_file_is_rejected_and_unmodified(tmp_path, corrupt_file, cause):
    payments = PaymentFixture(tmp_path)
    payments.dispatcher.dispatch(PAY, KIM, key="k")
    corrupt_file(payments.ledger)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(LedgerError, match=rf"ledger\.db.*{cause}"):
        PaymentFixture(tmp_path)
    with pytest.raises(LedgerError):  # and by a dispatcher that had opened it before
        payments.dispatcher.dispatch(PAY, KIM, key="k")
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_deleted_ledger_is_not_recreated(tmp_path):
    payments = PaymentFixture(tmp_path)
    payments.ledger.unlink()
    with pytest.raises(LedgerError):
        payments.dispatcher.dispatch(PAY, KIM, key="k")
    assert list(tmp_path.iterdir()) == []


def test_result_is_returned_when_ledger_write_fails(tmp_path):
    path, moved_path = tmp_path / "ledger.db", tmp_path / "moved.db"
    move = tool(effect="write", name="move")(lambda: path.rename(moved_path).name)
    dispatcher = Dispatcher([move], ledger=path)
    assert dispatcher.dispatch(ToolCall("move"), KIM, key="k").value == "moved.db"
    moved_path.rename(path)
    assert dispatcher.dispatch(ToolCall("move"), KIM, key="k").outcome_unknown


def test_special_character_path_works_and_file_is_closed(tmp_path):
    directory = tmp_path / "café 100% #1"
    directory.mkdir()
    payments = PaymentFixture(directory)
    ticket = payments.dispatcher.dispatch(REFUND, KIM).ticket
    assert PaymentFixture(directory).dispatcher.approve(ticket).status == "ok"
    assert payments.ledger.stat().st_size
    assert not [file for file in psutil.Process().open_files() if "100%" in file.path]


def test_format_1_opens(tmp_path):
    """The samples are files in the released format: never modify them."""
    shutil.copy(SAMPLES / "ledger-1.db", tmp_path / "ledger.db")
    payments = PaymentFixture(tmp_path, clock=lambda: 0)
    send = payments.dispatcher.dispatch
    assert send(PAY, KIM, key="done").value == "kim paid 5 with **********"
    assert send(PAY, KIM, key="started").outcome_unknown
    assert payments.dispatcher.approve(send(REFUND, KIM, key="waiting").ticket).status == "ok"
    run = Run.from_json((SAMPLES / "run-1.json").read_bytes())
    assert asyncio.run(payments.agent.resume(run, {run.waiting[0].id: True})).text == "Done."
    assert payments.effects == ["kim got 7", "kim got 7", "kim paid 9"]


@pytest.mark.parametrize("is_already_open", [False, True])
def test_changed_bit_never_repeats_or_alters_a_call(tmp_path, is_already_open):
    amounts, path = [], tmp_path / "ledger.db"

    def record_amount(cents: int) -> int:
        amounts.append(cents)
        return cents

    tools = [
        tool(effect="write", name="pay")(record_amount),
        tool(effect="irreversible", name="refund")(record_amount),
    ]
    dispatcher = Dispatcher(tools, ledger=path)
    dispatcher.dispatch(PAY, KIM, key="k")
    ticket = dispatcher.dispatch(REFUND, KIM).ticket
    original = path.read_bytes()
    offsets = [offset for offset, byte in enumerate(original) if byte and offset >= 4096]
    for offset in offsets[::3]:
        corrupted = bytearray(original)
        corrupted[offset] ^= 1 << offset % 7
        path.write_bytes(corrupted)
        amounts.clear()
        with suppress(LedgerError):
            reader = dispatcher if is_already_open else Dispatcher(tools, ledger=path)
            assert reader.dispatch(PAY, KIM, key="k").value == 5, offset
            reader.approve(ticket)
        assert amounts in ([], [7]), offset
