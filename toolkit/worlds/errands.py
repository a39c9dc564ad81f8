"""Lesson 06's four-part request, and a scripted model that calls only the tools it is given."""

from collections.abc import Sequence

from toolkit import Message, Reply, ToolCall, ToolSpec

REQUEST = (
    "Where is order A1, and have you any mugs? Please report my torn filters, "
    "and book a tasting for 5 August at 15:00."
)
TASK_CALLS = {
    "find the order": ToolCall("order_status", {"order_id": "A1"}, "call_1"),
    "count the mugs": ToolCall("get_stock", {"sku": "B"}, "call_2"),
    "report the filters": ToolCall(
        "create_ticket", {"subject": "Torn filters", "body": "One pack was torn."}, "call_3"
    ),
    "book the tasting": ToolCall(
        "register_event", {"date": "2026-08-05", "time": "15:00", "title": "Tasting"}, "call_4"
    ),
}


class ErrandModel:
    """Make each call in `TASK_CALLS` that has a spec, then report the incomplete tasks."""

    async def reply(self, messages: Sequence[Message], specs: Sequence[ToolSpec]) -> Reply:
        tool_names = {spec.name for spec in specs}
        calls = [call for call in TASK_CALLS.values() if call.name in tool_names]
        if calls and messages[-1].role == "user":
            return Reply(calls=calls)
        succeeded = {message.name for message in messages if message.status == "ok"}
        incomplete = [task for task, call in TASK_CALLS.items() if call.name not in succeeded]
        return Reply(f"I cannot {' or '.join(incomplete)}." if incomplete else "All done.")
