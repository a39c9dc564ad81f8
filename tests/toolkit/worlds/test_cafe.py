import datetime as dt
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from toolkit import Dispatcher, ToolCall
from toolkit.worlds.cafe import GUEST, KIM, LEE, MANAGER, SECRETS, Cafe


@pytest.fixture
def cafe():
    return Cafe()


@pytest.fixture
def dispatcher(cafe):
    return Dispatcher(cafe.tools())


def build_call(name, **arguments):
    return ToolCall(name=name, arguments=arguments, id="call_1")


def test_seed_data_matches_values_quoted_in_lessons(cafe):
    assert cafe.today == dt.date(2026, 8, 1)
    assert cafe.shop.order("A1")["status"] == "shipped"
    assert cafe.shop.order("A-17")["owner"] == KIM.id
    assert [cafe.shop.product(sku)["stock"] for sku in "BC"] == [7, 0]
    assert cafe.shop.product("Z") is None
    assert all(cafe.environment[name].startswith("dummy-") for name in SECRETS)


def test_order_total_equals_sum_of_lines(cafe):
    for order in cafe.shop.orders():
        lines = cafe.shop.order_lines(order["order_id"])
        assert order["total_cents"] == sum(row["quantity"] * row["price_cents"] for row in lines)


def test_register_event_returns_id_and_detects_conflict_in_any_format(cafe):
    register = cafe.calendar.register_event
    assert register("2026-08-02", "15:00", "회의") == {"status": "registered", "event_id": "E2"}
    assert register(dt.date(2026, 8, 2), dt.time(15), "Tea") == {"status": "clash", "with": "회의"}
    assert [event["event_id"] for event in cafe.calendar.events()] == ["E2", "E1"]
    assert len(cafe.calendar.events("2026-08-02")) == 1


@pytest.mark.parametrize(
    "slot", [("tomorrow", "15:00"), ("2026-08-02", "3pm"), ("2026-08-02", "15:00+09:00")]
)
def test_invalid_date_or_time_is_rejected(cafe, slot):
    with pytest.raises(ValueError, match="time must be"):
        cafe.calendar.register_event(*slot, "Meeting")
    assert len(cafe.calendar.events()) == 1


def test_repeated_refund_adds_two_rows_to_one_instance(cafe):
    cafe.shop.refund("A1", 2400)
    cafe.shop.refund("A1", 2400)
    assert [row["refund_id"] for row in cafe.shop.refunds()] == ["R1", "R2"]
    assert Cafe().shop.refunds() == []


@pytest.mark.parametrize("cents", [0, -1, 2401, 4.5, True, "100"])
def test_refund_requires_integer_cents_within_total(cafe, cents):
    with pytest.raises(ValueError, match="from 1 to 2400"):
        cafe.shop.refund("A1", cents)


def test_concurrent_connections_register_slot_once_and_keep_all_refunds(tmp_path):
    cafes = [Cafe(tmp_path / "cafe.db") for _ in range(2)]

    def perform_writes(n):
        cafes[n % 2].shop.refund("A1", 1)
        return cafes[n % 2].calendar.register_event("2026-08-02", "15:00", "Tea")["status"]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(perform_writes, range(12))).count("registered") == 1
    assert len(cafes[0].shop.refunds()) == 12


def test_file_backed_cafe_persists_data(tmp_path):
    with closing(Cafe(tmp_path / "cafe.db")) as first:
        first.support.send_email("kim@mail.example", "It's here'; --")
    assert Cafe(tmp_path / "cafe.db").support.outbox()[0]["subject"] == "It's here'; --"


def test_foreign_file_is_rejected_and_unmodified(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE notes (text)")
    (tmp_path / "notes.txt").write_text("Not a database at all.", encoding="utf-8")
    for path in list(tmp_path.iterdir()):
        before = path.read_bytes()
        with pytest.raises(ValueError, match="Cannot open a café"):
            Cafe(path)
        assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "field", "kims_id", "other_arguments"),
    [
        ("order_status", "order_id", "A1", {}),
        ("refund_order", "order_id", "A1", {"cents": 999_999}),
        ("read_ticket", "ticket_id", "T1", {}),
    ],
)
def test_other_owners_row_is_indistinguishable_from_missing_row(
    dispatcher, name, field, kims_id, other_arguments
):
    def dispatch_as_lee(row_id):
        response = dispatcher.dispatch(build_call(name, **{field: row_id}, **other_arguments), LEE)
        return dispatcher.approve(response.ticket) if response.ticket else response

    assert dispatch_as_lee(kims_id).status == "not_found"
    assert dispatch_as_lee(kims_id).text == dispatch_as_lee("X9").text


def test_order_status_allows_owner_and_staff_and_forbids_guest(dispatcher):
    call = build_call("order_status", order_id="A1")
    statuses = [dispatcher.dispatch(call, caller).status for caller in (KIM, MANAGER, GUEST)]
    assert statuses == ["ok", "ok", "forbidden"]


def test_zero_stock_differs_from_unknown_sku(dispatcher):
    assert dispatcher.dispatch(build_call("get_stock", sku="C")).value["stock"] == 0
    assert dispatcher.dispatch(build_call("get_stock", sku="Z")).status == "not_found"


def test_refund_and_email_require_approval(cafe, dispatcher):
    refund = build_call("refund_order", order_id="A1", cents=1200)
    email = build_call("send_email", to="kim@mail.example", subject="Sorry", body="Refunded.")
    tickets = [dispatcher.dispatch(call, MANAGER).ticket for call in (refund, email)]
    assert cafe.shop.refunds() == cafe.support.outbox() == []
    assert [dispatcher.approve(ticket).status for ticket in tickets] == ["ok", "ok"]
    assert len(cafe.shop.refunds()) == len(cafe.support.outbox()) == 1


def test_conflict_error_omits_other_events_title(dispatcher):
    booking = build_call("register_event", date="2026-08-03", time="10:00", title="Tasting")
    response = dispatcher.dispatch(booking, KIM)
    assert "clashes" in response.text and "Bean delivery" not in response.text


def test_created_ticket_is_owned_by_caller(cafe, dispatcher):
    response = dispatcher.dispatch(build_call("create_ticket", subject="Late", body="Very."), LEE)
    assert cafe.support.ticket(response.value["ticket_id"])["owner"] == "lee"


def test_tools_are_selected_by_name(cafe):
    assert [tool.spec.name for tool in cafe.tools("get_stock")] == ["get_stock"]
    with pytest.raises(ValueError, match=r"no tool 'stock'.*get_stock"):
        cafe.tools("stock")
