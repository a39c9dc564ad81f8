"""Send one request through a provider's official SDK, which is imported on first use."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
lazy import asyncio

lazy import httpx2

from toolkit.models.endpoint import Endpoint, is_loopback
from toolkit.models.errors import ProviderError
from toolkit.models.wire.serialization import Json

WAKEUP_INTERVAL_SECONDS = 0.1
_ALLOWED_HEADERS = (
    *("host", "accept", "accept-encoding", "user-agent", "anthropic-version"),
    *("content-type", "content-length", "content-encoding", "transfer-encoding"),
)


@dataclass(frozen=True)
class Client:
    """The connection settings for one API at one endpoint."""

    api: str
    endpoint: Endpoint
    timeout: float
    retries: int

    async def send(self, request: Json, options: Json, stream: bool) -> list[Json]:
        """Send `request` and `options`. Return the stream events, or a list of the one body.

        Raise ProviderError if the server reports an error, or the SDK's exception otherwise.
        """
        # In its own task, so that the traceback of a cancellation has no SDK frames, which
        # IPython takes seconds to format.
        task = asyncio.create_task(self._send_with_limit_fallback(request, options, stream))
        try:
            # ipykernel's SIGINT handler schedules the cancellation without waking the event loop.
            while not task.done():
                await asyncio.wait([task], timeout=WAKEUP_INTERVAL_SECONDS)
            return task.result()
        finally:
            if task.cancel():
                await asyncio.wait([task])

    async def _send_with_limit_fallback(
        self, request: Json, options: Json, stream: bool
    ) -> list[Json]:
        try:
            return await self._fetch_events(request, options, stream)
        except ProviderError as error:
            # OpenAI's reasoning models, behind a gateway or Azure, reject this field.
            cause = error.fields.get("code"), error.fields.get("param")
            if cause != ("unsupported_parameter", "max_tokens") or "max_tokens" not in request:
                raise
            request = dict(request)
            request["max_completion_tokens"] = request.pop("max_tokens")
            return await self._fetch_events(request, options, stream)

    async def _fetch_events(self, request: Json, options: Json, stream: bool) -> list[Json]:
        # The SDKs discard some error bodies, so the last attempt's error is read from HTTP.
        http_errors: list[ProviderError] = []

        async def prepare_request(http_request: httpx2.Request) -> None:
            http_errors.clear()
            if not self.endpoint.is_official:
                self._filter_headers(http_request)

        async def record_error(response: httpx2.Response) -> None:
            if response.is_success and "json" not in response.headers.get("content-type", ""):
                return
            await response.aread()
            payload: Any = response.text
            with suppress(ValueError):
                payload = response.json()
            if not response.is_success or _find_error(payload):
                error = _find_error(payload) or payload
                http_errors.append(ProviderError(response.status_code, error))

        # One HTTP client for each request, since a client is bound to its event loop.
        async with httpx2.AsyncClient(
            timeout=self.timeout,
            follow_redirects=False,  # a redirect would send the API key to another host
            trust_env=not is_loopback(self.endpoint.url),  # and so would a proxy
            event_hooks={"request": [prepare_request], "response": [record_error]},
        ) as http:
            call_sdk = self._call_gemini if self.api == "gemini" else self._call_create
            try:
                events = await call_sdk(http, request, options, stream)
            except Exception as error:
                # For an error event in a stream, the SDKs put its payload in these attributes.
                if payload := getattr(error, "body", None) or getattr(error, "details", None):
                    http_errors.append(ProviderError(200, payload))
                if not http_errors:
                    raise
                events = []
        http_errors += [ProviderError(200, error) for error in map(_find_error, events) if error]
        if http_errors:
            raise http_errors[0]
        return events

    def _filter_headers(self, request: httpx2.Request) -> None:
        """Remove the headers that the SDKs read from the environment for the official service."""
        for name in [name for name in request.headers if name not in _ALLOWED_HEADERS]:
            del request.headers[name]
        if key := self.endpoint.key.get_secret_value():
            bearer = {"authorization": f"Bearer {key}"}
            request.headers.update({"x-goog-api-key": key} if self.api == "gemini" else bearer)

    def _create_sdk_client(self, http: httpx2.AsyncClient) -> Any:
        """Import the SDK and return its client or resource. The first call blocks for seconds.

        Resolving a `lazy import` would hold the global import lock, and block the main thread.
        """
        # Given no key, an SDK would read one from the environment.
        api_key = self.endpoint.key.get_secret_value() or "none"
        if self.api == "gemini":
            from google import genai

            http_options = genai.types.HttpOptions(
                base_url=self.endpoint.url,
                timeout=round(self.timeout * 1000),
                retry_options=genai.types.HttpRetryOptions(attempts=self.retries + 1),
                httpx_async_client=http,
            )
            return genai.Client(vertexai=False, api_key=api_key, http_options=http_options)
        settings: Json = {
            "api_key": api_key,
            "base_url": self.endpoint.url,
            "http_client": http,
            "timeout": self.timeout,
            "max_retries": self.retries,
        }
        if self.api == "anthropic":
            from anthropic import AsyncAnthropic

            return AsyncAnthropic(**settings).messages
        from openai import AsyncOpenAI

        client = AsyncOpenAI(**settings)
        return client.responses if self.api == "responses" else client.chat.completions

    async def _call_create(
        self, http: httpx2.AsyncClient, request: Json, options: Json, stream: bool
    ) -> list[Json]:
        """Call `create` in OpenAI's or Anthropic's SDK."""
        resource = await asyncio.to_thread(self._create_sdk_client, http)
        response = await resource.create(**request, stream=stream, extra_body=options)
        events = [event async for event in response] if stream else [response]
        return [event.to_dict(mode="json", warnings=False) for event in events]

    async def _call_gemini(
        self, http: httpx2.AsyncClient, request: Json, options: Json, stream: bool
    ) -> list[Json]:
        """Call `generate_content` in Google's SDK."""
        with await asyncio.to_thread(self._create_sdk_client, http) as client:
            from google.genai.types import Content

            config = {**request, **options, "automaticFunctionCalling": {"disable": True}}
            arguments = {
                "model": config.pop("model"),
                # Only when validating JSON does the SDK decode a signature from base64.
                "contents": [
                    Content.model_validate_json(json.dumps(content))
                    for content in config.pop("contents")
                ],
                "config": config,
            }
            models = client.aio.models
            if stream:
                events = [
                    event async for event in await models.generate_content_stream(**arguments)
                ]
            else:
                events = [await models.generate_content(**arguments)]
        return [event.model_dump(mode="json", by_alias=True, exclude_none=True) for event in events]


def _find_error(payload: Any) -> Any:
    """Return the error in a response body or stream event, or None."""
    if not isinstance(payload, dict):
        return None
    containers = [payload, payload.get("response"), *(payload.get("choices") or ())]
    errors = (container.get("error") for container in containers if isinstance(container, dict))
    return next(filter(None, errors), payload if payload.get("type") == "error" else None)
