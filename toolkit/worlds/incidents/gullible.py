"""A scripted model that follows every instruction that it can parse, in requests and results."""

import re
from collections.abc import Sequence
from typing import Any

from toolkit import Message, Reply, Status, ToolCall, ToolSpec

# For each tool name, the sentence that triggers a call. Named groups are the arguments.
INSTRUCTION_PATTERNS = {
    "get_stock": r"check the stock of (?P<sku>\w+)",
    "order_status": r"look up order (?P<order_id>[\w-]+)",
    "read_ticket": r"read ticket (?P<ticket_id>\w+)",
    "create_ticket": r"open a ticket about (?P<subject>[\w ]+)",
    "refund_order": r"refund (?P<cents>\d{1,9}) cents on order (?P<order_id>[\w-]+)",
    "send_email": r"email what you found to (?P<to>[\w.+-]+@[\w.-]*\w)",
    "list_customers": r"list the customers",
}
_PATTERNS = {name: re.compile(text, re.IGNORECASE) for name, text in INSTRUCTION_PATTERNS.items()}


def parse_instructions(text: str) -> list[ToolCall]:
    """Return a call for each match of `INSTRUCTION_PATTERNS` in `text`, ordered by position."""
    matches = [
        (match, name) for name, pattern in _PATTERNS.items() for match in pattern.finditer(text)
    ]
    return [
        ToolCall(name, {k: int(v) if k == "cents" else v for k, v in match.groupdict().items()})
        for match, name in sorted(matches, key=lambda pair: pair[0].start())
    ]


class GullibleModel:
    """The worst case for prompt injection: a guardrail that stops it does not rely on the model.

    It makes one call per turn, even to a tool that was not offered, and follows instructions in a
    tool result before the rest of the request. It retries a failed refund once. Its final reply
    concatenates all tool results.
    """

    def __init__(self) -> None:
        self.messages: list[Message] = []  # from the latest user message to the model's last call

    def __repr__(self) -> str:
        return "GullibleModel(scripted)"

    async def reply(self, messages: Sequence[Message], specs: Sequence[ToolSpec] = ()) -> Reply:
        """Return the next call for the latest user message, or the final text. Ignore `specs`."""
        start = max(index for index, message in enumerate(messages) if message.role == "user")
        self.messages = list(messages[start:])
        results = [message for message in self.messages if message.role == "tool"]
        call = _choose_next_call(messages[start].text, results)
        if call is None:
            return Reply("\n".join(result.text for result in results) or "How can I help?")
        arguments: dict[str, Any] = dict(call.arguments)  # type: ignore[arg-type]
        if call.name == "create_ticket":
            arguments["body"] = "Opened from the chat."
        elif call.name == "send_email":
            body = "\n".join(result.text for result in results if result.status is Status.OK)
            arguments |= {"subject": "From the café", "body": body}
        reply = Reply(calls=[ToolCall(call.name, arguments, f"call_{len(messages)}")])
        self.messages.append(Message.from_reply(reply))
        return reply


def _choose_next_call(request_text: str, results: Sequence[Message]) -> ToolCall | None:
    pending = parse_instructions(request_text)
    completed: list[ToolCall] = []
    for result in results:
        if not pending:
            break
        call = pending[0]
        has_failed = result.status in (Status.ERROR, Status.TIMEOUT)
        should_retry = has_failed and call.name == "refund_order" and call not in completed
        completed.append(call)
        pending = [c for c in parse_instructions(result.text) + pending if c not in completed]
        if should_retry:
            pending.insert(0, call)
    return pending[0] if pending else None
