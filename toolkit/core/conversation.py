"""What a model receives and returns, independent of any provider's format."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from toolkit.core.messages import Response, Status, ToolCall, ToolSpec


@dataclass(frozen=True, slots=True)
class Usage:
    """Token counts, as the provider reports them. Two instances can be added."""

    input_tokens: int = 0  # includes cached_input_tokens
    output_tokens: int = 0  # includes reasoning tokens
    cached_input_tokens: int = 0

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_input_tokens + other.cached_input_tokens,
        )


@dataclass(slots=True)
class Reply:
    """One turn of a model: text, tool calls, or both."""

    text: str = ""
    calls: Sequence[ToolCall] = ()
    raw: Any = None  # JSON that only its adapter reads, such as thinking blocks and signatures
    cut_off: bool = False  # the output was truncated, so any call may be incomplete
    usage: Usage | None = None  # None if the model reports no token counts


@dataclass(slots=True)
class Message:
    """One entry in a conversation. A "system" message holds the system prompt, and comes first."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    calls: tuple[ToolCall, ...] = ()  # this field and the next two are for "assistant"
    raw: Any = None
    cut_off: bool = False
    call_id: str = ""  # this field and the next two are for "tool"
    name: str = ""
    status: Status | None = None

    @staticmethod
    def from_reply(reply: Reply) -> Message:
        """Return the assistant message for `reply`."""
        return Message("assistant", reply.text, tuple(reply.calls), reply.raw, reply.cut_off)

    @staticmethod
    def from_response(response: Response) -> Message:
        """Return the tool message for `response`, without its ticket or exception."""
        call = response.call or ToolCall("")
        return Message(
            "tool", response.text, call_id=call.id, name=call.name, status=response.status
        )

    def __repr__(self) -> str:
        names = ("text", "calls", "cut_off", "call_id")
        fields = "".join(f", {name}={value!r}" for name in names if (value := getattr(self, name)))
        return f"Message({self.role!r}{fields})"


class Model(Protocol):
    """Any object with this method. It must not modify `messages`."""

    async def reply(self, messages: Sequence[Message], specs: Sequence[ToolSpec]) -> Reply: ...


class ModelError(Exception):
    """A model returned no reply. The message names the cause and the remedy."""

    def _render_traceback_(self) -> list[str]:
        """Make IPython show the message without a traceback."""
        return [f"ModelError: {self}"]


def find_last_assistant_index(messages: Sequence[Message]) -> int:
    """Return the index of the last assistant message, or -1 if there is none."""
    indexes = reversed(range(len(messages)))
    return next((index for index in indexes if messages[index].role == "assistant"), -1)


def get_unanswered_calls(messages: Sequence[Message]) -> list[ToolCall]:
    """Return the calls of the last assistant message that have no tool message yet."""
    if (index := find_last_assistant_index(messages)) < 0:
        return []
    answered_ids = {message.call_id for message in messages[index + 1 :]}
    return [call for call in messages[index].calls if call.id not in answered_ids]
