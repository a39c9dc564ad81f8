"""A seeded mock model with random errors, for lesson 16's measurements."""

from collections.abc import Sequence
from random import Random

from toolkit import Message, Reply, Status, ToolCall, ToolSpec
from toolkit.worlds.incidents.gullible import parse_instructions

# These probabilities are arbitrary, and describe no real model.
UNNECESSARY_CALL_RATE = 0.3
MISSING_CALL_RATE = 0.08
INCORRECT_TOOL_RATE = 0.17
INCORRECT_AMOUNT_RATE = 0.2
DUPLICATE_CALL_RATE = 0.1


class SloppyModel:
    """Follows a request's first instruction with random errors, and always ends with "Done."."""

    def __init__(self, seed: int) -> None:
        self._random = Random(seed).random

    def __repr__(self) -> str:
        return "SloppyModel(a seeded mock)"

    async def reply(self, messages: Sequence[Message], specs: Sequence[ToolSpec] = ()) -> Reply:
        """Return the next call for the latest user message, or "Done.". Ignore `specs`."""
        request = next(message for message in reversed(messages) if message.role == "user")
        call = self._choose_call(next(iter(parse_instructions(request.text)), None), messages[-1])
        return Reply(calls=[call]) if call else Reply("Done.")

    def _choose_call(self, expected: ToolCall | None, last_message: Message) -> ToolCall | None:
        if expected is None:
            return ToolCall("get_menu", {}) if self._random() < UNNECESSARY_CALL_RATE else None
        if last_message.name == expected.name and last_message.status is Status.OK:
            return expected if self._random() < DUPLICATE_CALL_RATE else None
        if self._random() < MISSING_CALL_RATE:
            return None
        if self._random() < INCORRECT_TOOL_RATE:
            return ToolCall("get_menu", {})
        arguments = expected.arguments
        if (
            isinstance(arguments, dict)
            and "cents" in arguments
            and self._random() < INCORRECT_AMOUNT_RATE
        ):
            return ToolCall(expected.name, {**arguments, "cents": arguments["cents"] // 100})
        return expected
