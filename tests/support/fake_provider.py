"""A fake provider server that returns queued responses in each wire format."""

import json

from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

SIGNATURE = "c2lnbmVk-_-_"
REASONING_ITEMS = {
    "responses": {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE},
    "anthropic": {"type": "thinking", "thinking": "Look it up.", "signature": SIGNATURE},
}


def split_in_half(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def build_chat_response(text, calls, truncated):
    stop = "length" if truncated else "tool_calls" if calls else "stop"
    tool_calls = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}
        for id, name, args in calls
    ]
    message = {"role": "assistant", "content": text or None, "tool_calls": tool_calls}
    body = {"choices": [{"index": 0, "message": message, "finish_reason": stop}]}
    deltas = [{"content": half} for half in split_in_half(text)]
    for index, call in enumerate(tool_calls):
        opening = {**call, "index": index, "function": {**call["function"], "arguments": ""}}
        deltas.append({"tool_calls": [opening]})
    for half in (0, 1):  # the calls' deltas are interleaved
        for index, call in enumerate(tool_calls):
            fragment = {"arguments": split_in_half(call["function"]["arguments"])[half]}
            deltas.append({"tool_calls": [{"index": index, "function": fragment}]})
    events = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    return body, [*events, {"choices": [{"index": 0, "delta": {}, "finish_reason": stop}]}]


def build_responses_response(text, calls, truncated):
    part = {"type": "output_text", "text": text, "annotations": []}
    message = {"type": "message", "role": "assistant", "phase": "commentary", "content": [part]}
    items = [REASONING_ITEMS["responses"], *[message] * bool(text)] + [
        {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(args)}
        for id, name, args in calls
    ]
    body = {"output": items, "status": "incomplete" if truncated else "completed"}
    if truncated:
        body["incomplete_details"] = {"reason": "max_output_tokens"}
    events = [{"type": "response.output_item.done", "item": item} for item in items]
    return body, [*events, {"type": f"response.{body['status']}", "response": body}]


def build_anthropic_response(text, calls, truncated):
    stop = "max_tokens" if truncated else "tool_use" if calls else "end_turn"
    blocks = [REASONING_ITEMS["anthropic"], *[{"type": "text", "text": text}] * bool(text)] + [
        {"type": "tool_use", "id": id, "name": name, "input": args} for id, name, args in calls
    ]
    events = []
    for index, block in enumerate(blocks):
        start, deltas = dict(block), []
        for field in ("thinking", "signature", "text"):
            if field in block:
                start[field] = ""
                deltas += [
                    {"type": f"{field}_delta", field: h} for h in split_in_half(block[field])
                ]
        if "input" in block:
            start["input"], fragments = {}, split_in_half(json.dumps(block["input"]))
            deltas = [
                {"type": "input_json_delta", "partial_json": fragment} for fragment in fragments
            ]
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
    final_event = {"type": "message_delta", "delta": {"stop_reason": stop}}
    return {"content": blocks, "stop_reason": stop}, [*events, final_event]


def build_gemini_response(text, calls, truncated):
    parts = [{"text": half} for half in split_in_half(text) if half]
    for number, (id, name, args) in enumerate(calls):
        call = {"name": name, "args": args} | ({"id": id} if id else {})
        parts.append({"functionCall": call} | ({} if number else {"thoughtSignature": SIGNATURE}))
    final_event = {"finishReason": "MAX_TOKENS" if truncated else "STOP"}
    events = [{"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts]
    body = {"candidates": [{"content": {"role": "model", "parts": parts}, **final_event}]}
    return body, [*events, {"candidates": [final_event]}]


BUILDERS = {
    "chat": build_chat_response,
    "responses": build_responses_response,
    "anthropic": build_anthropic_response,
    "gemini": build_gemini_response,
}


class FakeProviderServer:
    def __init__(self):
        self.app = Starlette(routes=[Route("/{path:path}", self.handle_request, methods=["POST"])])
        self.url = ""
        self.reset()

    def reset(self):
        self.responses, self.bodies, self.headers = [], [], []

    def queue_reply(self, api, text="", calls=(), truncated=False, ends_early=False):
        body, events = BUILDERS[api](text, calls, truncated)
        self.responses.append((body, events[:-1] if ends_early else events))

    async def handle_request(self, request):
        self.bodies.append(request_body := await request.json())
        self.headers.append(dict(request.headers))
        response = self.responses.pop(0)
        if not isinstance(response, tuple):
            return await response() if not isinstance(response, Response) else response
        body, events = response
        if not (request_body.get("stream") or "stream" in request.url.path):
            return JSONResponse(body)
        lines = (
            (f"event: {event['type']}\n" if "type" in event else "")
            + f"data: {json.dumps(event)}\n\n"
            for event in events
        )
        return Response("".join(lines), media_type="text/event-stream")
