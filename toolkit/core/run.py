"""A run: the conversation so far and its status. It converts to and from JSON."""

import json
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from toolkit.core.conversation import Message, Reply, Usage, find_last_assistant_index
from toolkit.core.idempotency import RunKey
from toolkit.core.messages import Caller, Response, ToolCall
from toolkit.core.trace import Trace
from toolkit.core.validation.json_parsing import format_path

FORMAT = 1
RUN_ATTRIBUTE = "_toolkit_run"  # on the exception that ended a run
type RunStatus = Literal["finished", "paused", "step_limit", "cancelled", "failed"]


class ResumeError(ValueError):
    """A saved run, or an answer to it, is rejected. No call was run."""


@dataclass(frozen=True, slots=True)
class Waiting:
    """A call that waits for human approval, or for the client to run it."""

    id: str = field(repr=False)  # random, so that an answer is valid for this pause only
    kind: Literal["approval", "client"]
    call: ToolCall


@dataclass(frozen=True, slots=True)
class AgentEvent:
    """What `Agent(on_event=...)` receives. A tool event has `call`; an end event, its result."""

    kind: Literal["run_start", "model_start", "model_end", "tool_start", "tool_end", "run_end"]
    run: Run
    reply: Reply | None = None
    call: ToolCall | None = None
    response: Response | None = None


@dataclass(repr=False)
class Run:
    """What `Agent.run` and `Agent.resume` return."""

    messages: list[Message]
    caller: Caller | None = None
    status: RunStatus = "finished"
    steps: int = 0
    waiting: list[Waiting] = field(default_factory=list)
    id: str = ""  # identifies the pause in the ledger
    trace: Trace = field(default_factory=Trace)
    # These hold values and exceptions, so they are never saved.
    responses: list[Response] = field(default_factory=list, compare=False)
    usage: Usage = field(default_factory=Usage)
    key_prefix: str = ""  # random, and set only if the dispatcher has a ledger
    digest_cache: Any = field(default=None, compare=False)  # see resumption.py

    @property
    def text(self) -> str:
        """The text of the model's last reply in this run: the answer, if the run finished."""
        return self.messages[find_last_assistant_index(self.messages)].text if self.steps else ""

    def __repr__(self) -> str:
        detail = f"waiting={self.waiting}" if self.waiting else f"text={self.text!r}"
        return f"Run(status={self.status!r}, steps={self.steps}, {detail})"

    def get_idempotency_key(self, call: ToolCall) -> str | None:
        """Return the key of a write in this run, for `Dispatcher.settle`; None without a ledger."""
        return RunKey(f"{self.key_prefix}/{call.id}") if self.key_prefix else None

    def to_json(self) -> str:
        """Return the run as JSON, which contains no ticket and no context value."""
        messages = [asdict(message) for message in self.messages]
        return json.dumps({**self.get_header(), "messages": messages, "trace": self.trace})

    def get_header(self) -> dict[str, Any]:
        """Return the saved fields other than the messages and the trace."""
        return {
            "format": FORMAT,
            "id": self.id,
            "status": self.status,
            "steps": self.steps,
            "caller": self.caller and self.caller.to_list(),
            "waiting": [asdict(item) for item in self.waiting],
            **({"usage": asdict(self.usage)} if self.usage != Usage() else {}),
            **({"key_prefix": self.key_prefix} if self.key_prefix else {}),
        }

    @staticmethod
    def from_json(text: str | bytes) -> Run:
        """Return the saved run. Raise ResumeError if `text` is corrupt or of a newer format.

        `Agent.resume` checks with the ledger that a paused run is unmodified.
        """
        try:
            data = json.loads(text)
            if (version := data["format"]) > FORMAT:
                raise ResumeError(f"This run has the newer format {version}: upgrade toolcourse.")
            saved = _get_saved_run_adapter().validate_python(data)
            caller = Caller(*saved.caller) if saved.caller else None
        except ResumeError:
            raise
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            cause = f"{type(error).__name__}: {error}"
            if isinstance(error, ValidationError):
                cause = f"{format_path(error.errors()[0]['loc'])}: {error.errors()[0]['msg']}"
            raise ResumeError(f"This is not a saved run, or it is corrupt ({cause}).") from None
        fields = {**vars(saved), "caller": caller, "trace": Trace(saved.trace)}
        del fields["format"]
        return Run(**fields)

    @staticmethod
    def from_error(error: BaseException | None) -> Run | None:
        """Return the partial run that `error` ended, or None if it ended no run."""
        while error is not None and RUN_ATTRIBUTE not in vars(error):
            error = error.__cause__ or error.__context__  # a TimeoutError wraps a cancellation
        return getattr(error, RUN_ATTRIBUTE, None)


@dataclass
class _SavedRun:
    format: Literal[1]
    id: str
    status: RunStatus
    steps: int
    caller: tuple[Any, list[str]] | None
    waiting: list[Waiting]
    messages: list[Message]
    trace: list[tuple[str, str, str]]
    usage: Usage = field(default_factory=Usage)
    key_prefix: str = ""


@cache
def _get_saved_run_adapter() -> TypeAdapter[_SavedRun]:
    return TypeAdapter(_SavedRun)
