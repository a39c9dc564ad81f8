"""A model that is served over HTTP in one of the four wire formats."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from toolkit import Message, ModelError, Reply, ToolSpec
from toolkit.models.clients import Client
from toolkit.models.endpoint import resolve_endpoint
from toolkit.models.errors import format_error, format_resume_advice, sanitize_text
from toolkit.models.portable import Names, convert_history
from toolkit.models.schemas import convert_schema, supports_strict_mode
from toolkit.models.wire import anthropic, chat, gemini, responses
from toolkit.models.wire.serialization import TOOL_CHOICE_MODES, Json

FORMATS = frozendict(chat=chat, responses=responses, anthropic=anthropic, gemini=gemini)
TOKEN_LIMIT_FIELDS = frozendict(
    chat="max_completion_tokens",
    responses="max_output_tokens",
    anthropic="max_tokens",
    gemini="maxOutputTokens",
)


class ProviderModel:
    """The model named `model`, reached through the official SDK of the wire format `api`.

    `tool_choice` is "auto", "none", "required", a tool name, or a dict in the provider's format.
    `options`, such as temperature=0, are added to each request unchanged.
    Raise ValueError for an invalid argument, and ModelError for a missing API key or invalid URL.
    """

    def __init__(
        self,
        api: str,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        max_tokens: int = 4096,
        stream: bool = False,
        strict: bool = False,
        tool_choice: str | Json | None = None,
        timeout: float = 300,
        retries: int = 2,
        **options: Any,
    ) -> None:
        if api not in FORMATS:
            raise ValueError(f"api must be one of {', '.join(FORMATS)}.")
        if strict and api not in ("chat", "responses"):
            raise ValueError(f"strict=True requires api 'chat' or 'responses', got {api!r}.")
        if not isinstance(tool_choice, str | dict | None):
            raise ValueError(
                f"tool_choice must be a str or dict, got {type(tool_choice).__name__}."
            )
        self.api, self.model, self.options, self.tool_choice = api, model, options, tool_choice
        self.max_tokens, self.stream, self.strict = max_tokens, stream, strict
        self.client = Client(api, resolve_endpoint(api, base_url, api_key), timeout, retries)

    def __repr__(self) -> str:
        return f"ProviderModel({self.api!r}, {self.model!r}, at {self.client.endpoint.url})"

    async def reply(self, messages: Sequence[Message], specs: Sequence[ToolSpec] = ()) -> Reply:
        """Return the model's reply to `messages`. Raise ModelError if it fails or is empty."""
        wire, endpoint = FORMATS[self.api], self.client.endpoint
        request = self.request(messages, specs)
        try:
            events = await self.client.send(request, self.options, self.stream)
            reply: Reply = wire.read_reply(
                wire.assemble_stream(events) if self.stream else events[0]
            )
            reply.cut_off |= self._has_reached_token_limit(reply)
            is_empty = not (reply.calls or reply.text.strip())
        except Exception as error:
            error_message = format_error(error, endpoint, self.model)
        else:
            if not is_empty:
                names = Names(spec.name for spec in specs)
                calls = [replace(call, name=names.back(str(call.name))) for call in reply.calls]
                return replace(reply, calls=calls, raw={**reply.raw, "model": self.model})
            stop_reason = sanitize_text(str(reply.raw["stop"] or "none"), endpoint)
            error_message = f"{self.model} returned an empty reply (stop reason: {stop_reason})."
            if reply.cut_off:
                error_message += " If it reached the token limit, pass a larger max_tokens=."
        # Raised outside `except`, so that the SDK's exception, which holds the key, is not chained.
        raise ModelError(error_message + format_resume_advice(messages))

    def request(self, messages: Sequence[Message], specs: Sequence[ToolSpec] = ()) -> Json:
        """Return the request body for `messages` and `specs`, without `options`. Send nothing.

        Raise ModelError if `tool_choice` requires a tool that is not in `specs`.
        """
        names = Names(spec.name for spec in specs)
        portable_specs = [
            ToolSpec(names.out(spec.name), spec.description, convert_schema(spec.parameters))
            for spec in specs
        ]
        history = convert_history(messages, names, self.api, self.model)
        request: Json = FORMATS[self.api].write_request(history, portable_specs)
        if self.strict:
            for spec, tool in zip(portable_specs, request.get("tools", ()), strict=True):
                tool.get("function", tool)["strict"] = supports_strict_mode(spec.parameters)
        if tool_choice := self._resolve_tool_choice(messages, specs, names):
            request |= FORMATS[self.api].write_tool_choice(tool_choice)
        limit_field = TOKEN_LIMIT_FIELDS[self.api]
        if self.api == "chat":
            _add_reasoning_placeholders(request, urlsplit(self.client.endpoint.url).hostname)
            if self.stream:
                request["stream_options"] = {"include_usage": True}
            # Ollama reads only the older field, and OpenAI rejects a request that has both.
            if not self.client.endpoint.is_official and limit_field not in self.options:
                limit_field = "max_tokens"
        return {"model": self.model, limit_field: self.max_tokens, **request}

    def _resolve_tool_choice(
        self, messages: Sequence[Message], specs: Sequence[ToolSpec], names: Names
    ) -> str | Json | None:
        """Return the tool choice for this request, with a portable name, or None to omit it."""
        choice, tool_names = self.tool_choice, [spec.name for spec in specs]
        if not isinstance(choice, str):
            return choice
        if choice in ("auto", "none"):
            return choice if specs else None
        if not specs or choice not in ("required", *tool_names):
            raise ModelError(
                f"tool_choice={choice!r} matches none of the tools {tool_names}. "
                f"Pass a tool name or one of {', '.join(TOOL_CHOICE_MODES)}."
            )
        # Forcing a call after each tool result would repeat it until max_steps.
        return "auto" if messages and messages[-1].role == "tool" else names.out(choice)

    def _has_reached_token_limit(self, reply: Reply) -> bool:
        """Detect truncation in Responses by token count: llama-server reports "completed"."""
        limit = self.options.get(TOKEN_LIMIT_FIELDS[self.api]) or self.max_tokens
        return self.api == "responses" and bool(reply.usage and reply.usage.output_tokens >= limit)


def _add_reasoning_placeholders(request: Json, host: str | None) -> None:
    """Add the fields that the chat server at `host` requires on another model's calls."""
    for message in request["messages"]:
        if calls := message.get("tool_calls"):
            if host == "generativelanguage.googleapis.com":
                signature = {"google": {"thought_signature": gemini.PLACEHOLDER_SIGNATURE}}
                calls[0].setdefault("extra_content", signature)
            elif host == "api.deepseek.com":
                message.setdefault("reasoning_content", "")
