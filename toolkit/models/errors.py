"""Format a failed model request as a message that gives the cause and contains no API key."""

import json
import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from toolkit import Message, Status
from toolkit.core import MASK, truncate_text
from toolkit.models.endpoint import Endpoint, is_loopback

# The statuses of calls that the dispatcher rejected before the tool ran.
REJECTED_STATUSES = (
    Status.UNKNOWN_TOOL,
    Status.INVALID_ARGUMENTS,
    Status.FORBIDDEN,
    Status.INVALID_CONTEXT,
    Status.DECLINED,
)


class ProviderError(Exception):
    """An error that the server reported. `payload` is its parsed JSON or its text."""

    def __init__(self, http_status: int, payload: Any) -> None:
        if isinstance(payload, list) and payload:  # Gemini's compatible endpoint
            payload = payload[0]
        error = payload.get("error") or payload if isinstance(payload, dict) else payload
        self.fields: dict[str, Any] = error if isinstance(error, dict) else {"message": error}
        # An error inside a successful response may carry its own status.
        code = self.fields.get("code")
        is_status = http_status < 300 and isinstance(code, int) and 400 <= code < 600
        self.status: int = self.fields["code"] if is_status else http_status

    def __str__(self) -> str:
        fields = self.fields
        message = fields.get("message") or fields.get("detail") or fields
        labels = [fields.get("code"), fields.get("status"), fields.get("type")]
        label = next((f" ({label})" for label in labels if isinstance(label, str)), "")
        if metadata := fields.get("metadata"):  # a gateway puts the upstream error here
            label += f" {json.dumps(metadata, ensure_ascii=False)}"
        return f"{'no reason given' if fields == {'message': ''} else message}{label}"


def format_error(error: Exception, endpoint: Endpoint, model: str) -> str:
    """Return the cause of `error` and its remedy, for a request to `model` at `endpoint`."""
    url, reason = endpoint.url, sanitize_text(str(error), endpoint)
    if isinstance(error, ProviderError):
        status = f"status {error.status}" if error.status >= 300 else "an error"
        return f"{url} returned {status}: {reason}. {_get_remedy(error.status, endpoint, model)}"
    # The three SDKs and their HTTP libraries share no exception classes, only class names.
    class_names = " ".join(cls.__name__ for cls in type(error).__mro__)
    if "Timeout" in class_names:
        return f"The request to {url} timed out. Pass a larger timeout=."
    if "Connect" not in class_names and "TransportError" not in class_names:
        return f"{url} returned an invalid response: {reason}. Check that it implements this API."
    if is_loopback(url):
        return (
            f"The connection to {url} failed. Start your server; for the course's local model, "
            "run `toolcourse model` in a terminal and leave it running."
        )
    return f"The connection to {url} failed. Check the URL and your network."


def _get_remedy(status: int, endpoint: Endpoint, model: str) -> str:
    match status:
        case 401 | 403:
            return f"Check the API key in {endpoint.key_source}, and its permissions."
        case 402 | 429:
            return "A rate limit or quota is exceeded: wait a minute, or check your billing plan."
        case 404:
            return f"Check the model name {model!r}, and whether the URL must end in /v1."
        case _ if status >= 500:
            return "The server failed or is still starting: wait a moment."
        case _ if status >= 400:
            return "Correct the API key, option, tool definition or history that it names."
        case _ if status >= 300:
            return "Redirects are not followed. If you trust the target URL, pass it as base_url."
    return "The reply was discarded."


def format_resume_advice(messages: Sequence[Message]) -> str:
    """Return how to resume without repeating the calls since the last user message, or ""."""
    recent = takewhile(lambda message: message.role != "user", reversed(messages))
    names = {m.name for m in recent if m.role == "tool" and m.status not in REJECTED_STATUSES}
    if not names:
        return ""
    return (
        f" This run already called {truncate_text(', '.join(sorted(names)), 200)}, which a new run "
        "would repeat. To continue it instead, use "
        "`await agent.run(None, caller, history=Run.from_error(error).messages)`."
    )


def sanitize_text(text: str, endpoint: Endpoint) -> str:
    """Return a server's `text` on one line, truncated, with the API key and its parts masked."""
    if key := endpoint.key.get_secret_value():
        fragments = {key[index : index + 8] for index in range(len(key) - 7)}

        def mask_token(match: re.Match[str]) -> str:
            token = match[0]
            # Providers echo an abbreviated key, such as sk-ab***wxyz.
            is_abbreviated = re.search(r"\*|\.\.\.|…", token) and (
                key[:3] in token or key[-4:] in token
            )
            return MASK if is_abbreviated or any(part in token for part in fragments) else token

        text = re.sub(r"[^\s\"',:()]+", mask_token, text.replace(key, MASK)[:10_000])
    return truncate_text(" ".join(text.split())).rstrip(".")
