"""A fake model that returns a fixed sequence of replies."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from toolkit import Message, ModelError, Reply, ToolCall, ToolSpec
from toolkit.core import find_last_assistant_index

type TurnValue = str | ToolCall | Sequence[ToolCall] | Reply
type Turn = TurnValue | Callable[[Sequence[Message]], TurnValue]


class ScriptedModel:
    """Each turn is text, a call, several calls, a `Reply`, or a function of the messages so far.

    The turn index is derived from the messages, so one script serves many conversations and
    resumes in another process. With `repeat_last`, the last turn repeats indefinitely.
    """

    def __init__(self, turns: Iterable[Turn], *, repeat_last: bool = False) -> None:
        if isinstance(turns, str | ToolCall | Reply) or callable(turns):
            raise TypeError('turns must be a list, as in ScriptedModel([call, "Done."]).')
        self._turns = [turn if callable(turn) else _convert_to_reply(turn) for turn in turns]
        self._repeat_last = repeat_last and bool(self._turns)

    def __repr__(self) -> str:
        count = len(self._turns)
        return f"ScriptedModel({count} scripted turn{'s' * (count != 1)})"

    async def reply(self, messages: Sequence[Message], specs: Sequence[ToolSpec] = ()) -> Reply:
        """Return the next turn after `messages`. Raise ModelError if the script is exhausted."""
        turn_index, count = _count_completed_turns(messages), len(self._turns)
        if turn_index >= count and not self._repeat_last:
            raise ModelError(
                f"The script has no turn {turn_index + 1}. Add one, or pass repeat_last=True."
            )
        turn = self._turns[min(turn_index, count - 1)]
        reply = _convert_to_reply(turn(messages)) if callable(turn) else turn
        calls = tuple(
            replace(
                call, id=call.id or f"call_{turn_index + 1}" + f"_{number}" * (len(reply.calls) > 1)
            )
            for number, call in enumerate(reply.calls, 1)
        )
        raw = {"scripted": turn_index + 1} if reply.raw is None else reply.raw
        return Reply(reply.text, calls, raw, reply.cut_off, reply.usage)


def _count_completed_turns(messages: Sequence[Message]) -> int:
    """Return the number of assistant turns, in constant time if the last one stores it in `raw`."""
    raw = messages[index].raw if (index := find_last_assistant_index(messages)) >= 0 else None
    if isinstance(raw, dict) and isinstance(turn_index := raw.get("scripted"), int):
        return turn_index
    return sum(message.role == "assistant" for message in messages)


def _convert_to_reply(value: object) -> Reply:
    if isinstance(value, Reply):
        return value
    if isinstance(value, str):
        return Reply(value)
    calls: Sequence[Any] = value if isinstance(value, list | tuple) else [value]
    if all(isinstance(call, ToolCall) for call in calls):
        return Reply(calls=tuple(calls))
    raise TypeError(f"A turn must be a str, ToolCall, list of ToolCall or Reply, got {value!r}.")
