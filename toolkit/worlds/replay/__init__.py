"""Replay a scripted model to the `openai` and `anthropic` clients, with no API key or socket."""

import json
from functools import partial
from typing import Any

import httpx2

from toolkit import Message, ModelError, Reply
from toolkit.models import ScriptedModel
from toolkit.worlds.replay.requests import API_BY_PATH, InvalidRequestError, parse_request
from toolkit.worlds.replay.responses import build_response_body


def build_client_options(script: ScriptedModel, *, hosted: bool = False) -> dict[str, Any]:
    """Return the keyword arguments for `openai.OpenAI` or `anthropic.Anthropic`.

    The client receives the turns of `script` from an in-process transport, whatever the
    environment holds. With `hosted=True` the result is empty, so the client reads its API key from
    the environment and sends paid requests. Raise TypeError if an argument has an invalid type.
    """
    if not isinstance(script, ScriptedModel):
        raise TypeError(f"script must be a ScriptedModel, got {type(script).__name__}.")
    if not isinstance(hosted, bool):  # the string "False" is truthy
        raise TypeError(f"hosted must be True or False, got {type(hosted).__name__}.")
    if hosted:
        return {}
    transport = httpx2.MockTransport(partial(_handle_request, script))
    return {
        "api_key": "placeholder",  # given no key, a client would read one from the environment
        "base_url": "https://replay.invalid",
        "http_client": httpx2.Client(transport=transport, trust_env=False),
        "max_retries": 0,
    }


def _handle_request(script: ScriptedModel, request: httpx2.Request) -> httpx2.Response:
    """Return the next turn of `script`, or HTTP 400 if `request` is invalid."""
    try:
        api = API_BY_PATH.get(request.url.path)
        if api is None or request.method != "POST":
            raise InvalidRequestError(f"The replay serves only POST {', '.join(API_BY_PATH)}.")
        body = json.loads(request.content)
        reply = _get_next_reply(script, parse_request(api, body))
        if reply.calls and not body.get("tools"):
            raise InvalidRequestError("The next scripted turn calls a tool, but `tools` is empty.")
    except (InvalidRequestError, ModelError) as error:
        details = {"type": "invalid_request_error", "message": str(error)}
        return httpx2.Response(400, json={"type": "error", "error": details})
    return httpx2.Response(200, json=build_response_body(api, reply))


def _get_next_reply(script: ScriptedModel, messages: list[Message]) -> Reply:
    """Run `script.reply`, which never suspends, without the kernel's running event loop."""
    try:
        script.reply(messages).send(None)
    except StopIteration as completion:
        reply: Reply = completion.value
        return reply
    raise ModelError("script.reply must not suspend.")
