import asyncio
from uuid import uuid4

from toolkit.views.a2a_wire import (
    CANCEL,
    SEND_AS_FLORIST,
    SEND_NEW,
    SEND_REPLY,
    render_steps,
    run_steps,
    steady,
)


def test_steady_maps_equal_ids_to_equal_labels():
    one, two, context = (str(uuid4()) for _ in range(3))
    data = [{"id": one, "contextId": context}, {"taskId": two}, f"Task {one}", {"id": 1}]
    labelled = [{"id": "<task 1>", "contextId": "<context 1>"}, {"taskId": "<task 2>"}]
    assert steady(data) == [*labelled, "Task <task 1>", {"id": 1}]


def test_each_action_returns_expected_task_state():
    steps = [
        (SEND_NEW, "Cake for 9"),
        (SEND_AS_FLORIST, "Carrot"),
        (SEND_REPLY, "Lemon"),
        (CANCEL, ""),
    ]
    rows, bakery = asyncio.run(
        run_steps([*steps, (SEND_NEW, "Cake"), (CANCEL, ""), (SEND_NEW, "")])
    )
    assert [row["state"].removeprefix("TASK_STATE_") for row in rows] == [
        *("INPUT_REQUIRED", "error -32001", "COMPLETED", "error -32002"),
        *("INPUT_REQUIRED", "CANCELED", "error -32602"),
    ]
    assert [order["flavour"] for order in bakery.orders] == ["lemon"]


def test_message_text_is_escaped():
    assert "<b>cake" not in render_steps([(SEND_NEW, "<b>cake</b>")]).html
