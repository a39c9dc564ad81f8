"""What passes between the model and the application: a spec, a call and a response."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

OUTCOME_UNKNOWN_MESSAGE = (
    "This call is still in progress or stopped midway, so its outcome is unknown: it may have "
    "taken effect. Check that before you call it again."
)


class _Name(StrEnum):
    def __repr__(self) -> str:
        return repr(self.value)


class Status(_Name):
    """How a call ended."""

    OK = "ok"
    UNKNOWN_TOOL = "unknown_tool"
    INVALID_ARGUMENTS = "invalid_arguments"
    FORBIDDEN = "forbidden"
    INVALID_CONTEXT = "invalid_context"
    NOT_FOUND = "not_found"
    ERROR = "error"
    PENDING = "pending"
    DECLINED = "declined"
    TIMEOUT = "timeout"


class Gate(_Name):
    """The checks that can stop a call, in the order in which they run."""

    ALLOW_LIST = "allow-list"
    ARGUMENTS = "arguments"
    PERMISSION = "permission"
    CONTEXT = "context"
    APPROVAL = "approval"
    RUN = "run"
    RESULT = "result"


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """A tool definition: all that the model knows of a tool. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(slots=True)
class ToolCall:
    """The model's request to run a tool. `arguments` is JSON text or a dict, and is untrusted."""

    name: str
    arguments: str | dict[str, Any] = "{}"
    id: str = ""


@dataclass(frozen=True, slots=True, init=False)
class Caller:
    """The user on whose behalf a call is made. The application sets it, never the model."""

    id: str
    permissions: frozenset[str]

    def __init__(self, id: str, permissions: str | Iterable[str] = ()) -> None:
        if not isinstance(id, str | int):  # the ledger stores it as JSON
            raise TypeError(f"Caller.id must be a str or an int, got {type(id).__name__}.")
        object.__setattr__(self, "id", id)
        object.__setattr__(self, "permissions", normalize_permissions(permissions))

    def __repr__(self) -> str:
        return f"Caller(id={self.id!r}, permissions={sorted(self.permissions)})"

    def to_list(self) -> list[Any]:
        """Return the caller as JSON data. `Caller(*data)` restores it."""
        return [self.id, sorted(self.permissions)]


@dataclass(slots=True)
class Response:
    """A tool result. The model reads `text`; the other fields are for the application."""

    call: ToolCall | None  # None only for an unknown ticket
    status: Status
    text: str
    value: Any = None
    message: str = ""
    gate: Gate | None = None
    exception: BaseException | None = None
    ticket: str | None = None
    outcome_unknown: bool = False  # the function started, and it may or may not have finished
    repeated: bool = False  # the ledger answered a known idempotency key, and nothing ran

    @property
    def crashed(self) -> bool:
        """Whether the function raised an exception other than a ToolError."""
        return self.gate is Gate.RUN and not isinstance(self.exception, ToolError | None)

    def __repr__(self) -> str:
        if self.status is Status.OK:
            return f"Response(status='ok', value={truncate_text(repr(self.value), 300)})"
        return f"Response(status={self.status!r}, message={self.message!r})"


class ToolError(Exception):
    """Raise this in a tool to send its message to the model."""


class NotFound(ToolError):
    """Raise this in a tool when the requested record does not exist."""


class TryAgain(ToolError):
    """Raise this in a tool when nothing took effect and a retry may succeed."""


class OutcomeUnknownError(ToolError):
    """Raise this in a tool when the operation may have taken effect. No write is retried."""


@dataclass(eq=False)
class CallRejectedError(Exception):
    """A gate stops a call. The dispatcher converts this to a response."""

    gate: Gate
    status: Status
    message: str
    exception: BaseException | None = None
    outcome_unknown: bool = False

    def __str__(self) -> str:
        return self.message

    def to_response(self, call: ToolCall | None) -> Response:
        """Return the response that tells the model why `call` was stopped."""
        message = truncate_text(self.message, 10_000)
        body: dict[str, Any] = {"status": self.status, "message": message}
        if self.outcome_unknown:
            body["outcome_unknown"] = True
        text = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
        response = Response(call, self.status, text, None, message, self.gate, self.exception)
        response.outcome_unknown = self.outcome_unknown
        return response


def normalize_permissions(names: str | Iterable[str]) -> frozenset[str]:
    """Return `names` as a set. A single string is one permission."""
    return frozenset([names] if isinstance(names, str) else names)


def truncate_text(text: str, max_length: int = 600) -> str:
    """Truncate `text` to `max_length` characters, and escape unpaired surrogates for UTF-8."""
    if len(text) > max_length:
        text = text[: max_length - 1] + "…"
    return text.encode(errors="backslashreplace").decode()
