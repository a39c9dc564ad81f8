"""Parsing of the response variants that providers and compatible servers send."""

import pytest

from toolkit import Message, ToolCall
from toolkit.models.wire import anthropic, chat, gemini, responses

A, B = '{"sku": "A"}', '{"sku": "B"}'


def build_delta(index, call_id, name, arguments):
    return {"index": index, "id": call_id, "function": {"name": name, "arguments": arguments}}


def read_chat_stream(*deltas):
    return chat.read_reply(chat.assemble_stream({"choices": [{"delta": d}]} for d in deltas))


@pytest.mark.parametrize("index", [0, None])
@pytest.mark.parametrize(
    ("deltas", "expected"),
    [
        ([("1", "f", A), ("2", "f", B)], [("f", A), ("f", B)]),
        ([("1", "clear", ""), ("2", "f", B)], [("clear", ""), ("f", B)]),
        ([("1", "f", ""), ("2", "f", B)], [("f", ""), ("f", B)]),
        ([("", "clear", ""), ("", "f", B)], [("clear", ""), ("f", B)]),
        ([("", "f", "{}"), ("", "f", A), ("", "f", B)], [("f", "{}"), ("f", A), ("f", B)]),
        ([("1", "f", ""), ("2", "g", ""), ("1", "", A), ("2", "", B)], [("f", A), ("g", B)]),
        ([("1", "f", A[:4]), ("1", "f", A[4:]), ("1", "f", "")], [("f", A)]),
        ([("", "f", A[:4]), ("", "f", A[4:]), ("", "f", "")], [("f", A)]),
        ([("1", "f", A[:4]), ("2", None, A[4:])], [("f", A)]),
        ([("1", "f", {"sku": "A"})], [("f", A)]),
    ],
)
def test_chat_stream_separates_calls_with_same_index(index, deltas, expected):
    reply = read_chat_stream(*({"tool_calls": [build_delta(index, *delta)]} for delta in deltas))
    assert [(call.name, call.arguments) for call in reply.calls] == expected


def test_anthropic_stream_separates_blocks_with_same_index():
    events = []
    for name, arguments in [("f", A), ("g", B)]:
        block = {"type": "tool_use", "id": name, "name": name, "input": {}}
        events.append({"type": "content_block_start", "index": 0, "content_block": block})
        delta = {"partial_json": arguments}
        events.append({"type": "content_block_delta", "index": 0, "delta": delta})
    reply = anthropic.read_reply(anthropic.assemble_stream(events))
    assert [(call.name, call.arguments) for call in reply.calls] == [("f", A), ("g", B)]


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_chat_replays_reasoning_and_extra_content(field):
    extra = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    calls = [build_delta(0, "1", "f", A) | extra, build_delta(1, "2", "f", B)]
    body = {"choices": [{"message": {field: "Look it up.", "tool_calls": calls}}]}
    streamed = read_chat_stream({field: "Look "}, {field: "it up."}, {"tool_calls": calls})
    for reply in (chat.read_reply(body), streamed):
        turn = chat.write_turn(Message.from_reply(reply))
        assert (reply.text, turn[field]) == ("", "Look it up.")
        assert [c.get("extra_content") for c in turn["tool_calls"]] == [
            extra["extra_content"],
            None,
        ]


def test_chat_reads_content_list():
    parts = [{"type": "thinking", "thinking": []}, *({"type": "text", "text": t} for t in "12")]
    assert chat.read_reply({"choices": [{"message": {"content": parts}}]}).text == "12"
    assert read_chat_stream(*({"content": [part]} for part in parts)).text == "12"


@pytest.mark.parametrize(
    ("phases", "expected"),
    [
        (["commentary", "final_answer"], "Seven."),
        (["commentary", "commentary"], "Checking.\n\nSeven."),
        ([None, None], "Checking.\n\nSeven."),
    ],
)
def test_responses_separates_commentary_from_final_answer(phases, expected):
    items = [
        {"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]}
        for phase, text in zip(phases, ["Checking.", "Seven."], strict=True)
    ]
    reply = responses.read_reply({"output": items, "status": "completed"})
    assert reply.text == expected
    assert responses.write_turn(Message.from_reply(reply)) == items


def test_text_before_and_after_a_call_forms_separate_paragraphs():
    first, *rest = ({"type": "text", "text": text} for text in ["One.", "Tw", "o."])
    block = {"type": "tool_use", "id": "1", "name": "f", "input": {}}
    assert anthropic.read_reply({"content": [first, block, *rest]}).text == "One.\n\nTwo."
    content = {"parts": [first, {"functionCall": {"name": "f"}}, *rest]}
    assert gemini.read_reply({"candidates": [{"content": content}]}).text == "One.\n\nTwo."


def test_gemini_placeholder_signature_is_on_first_call_only():
    parts = gemini.write_turn(Message("assistant", "Hi.", (ToolCall("f"), ToolCall("g"))))
    signatures = [part.get("thoughtSignature") for part in parts]
    assert signatures == [None, gemini.PLACEHOLDER_SIGNATURE, None]


def test_anthropic_omits_thinking_truncated_before_signature():
    text = {"type": "text", "text": "Hi."}
    body = {"content": [text, {"type": "thinking", "thinking": "So"}], "stop_reason": "max_tokens"}
    assert anthropic.write_turn(Message.from_reply(anthropic.read_reply(body))) == [text]
