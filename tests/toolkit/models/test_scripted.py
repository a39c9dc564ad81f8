"""The scripted model derives its turn index from the messages."""

import asyncio

import pytest

from toolkit import Message, ModelError, ToolCall
from toolkit.models import ScriptedModel

CALL = ToolCall("f")
MODEL = ScriptedModel([CALL, [CALL, ToolCall("g", id="mine")], lambda m: f"{len(m)} so far"])


@pytest.mark.parametrize(
    "to_message", [Message.from_reply, lambda reply: Message("assistant", reply.text, reply.calls)]
)
def test_script_advances_with_or_without_raw(to_message):
    messages = [Message("user", "Go.")]
    for _ in range(3):
        messages.append(to_message(asyncio.run(MODEL.reply(messages))))
    ids = [call.id for message in messages for call in message.calls]
    assert (ids, messages[-1].text, CALL.id) == (["call_1", "call_2_1", "mine"], "3 so far", "")
    with pytest.raises(ModelError, match="no turn 4"):
        asyncio.run(MODEL.reply(messages))


def test_repr_reports_turn_count():
    assert repr(MODEL) == "ScriptedModel(3 scripted turns)"


@pytest.mark.parametrize("turns", ["Hello.", CALL, [7], [[CALL, "text"]]])
def test_invalid_script_raises_at_construction(turns):
    with pytest.raises(TypeError, match="turn"):
        ScriptedModel(turns)
