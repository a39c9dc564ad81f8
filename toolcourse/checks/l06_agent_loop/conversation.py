"""Message builders, and the mock model and dispatcher that lesson 06's answers are given."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from toolkit.course.attempt import Attempt, Feedback, IncorrectAnswerError, Outcome
from toolkit.course.comparison import format_value, is_equivalent

type Message = dict[str, Any]

# The tools whose dispatch raises, each with its exception class.
FAILING_TOOLS = {"read_database": OSError, "parse_date": ValueError, "get_row": LookupError}
EMPTY_RESULT_TOOL = "get_note"


def build_call(call_id: str, name: str = "get_stock") -> dict[str, str]:
    return {"id": call_id, "name": name}


def build_question(text: str) -> Message:
    return {"role": "user", "text": text}


def build_reply(text: str = "", call_ids: Sequence[str] = ()) -> Message:
    return {"role": "assistant", "text": text, "calls": list(map(build_call, call_ids))}


def build_response(call_id: str, text: str | None = None) -> Message:
    """Return a tool message. The default `text` is what `MockRuntime.dispatch` returns."""
    return {
        "role": "tool",
        "call_id": call_id,
        "text": f"result of {call_id}" if text is None else text,
    }


def format_history(messages: object) -> str:
    """Return one short line for each message."""
    lines = []
    for message in messages if isinstance(messages, list | tuple) and messages else [messages]:
        match message:
            case {"role": "assistant", "text": text, "calls": [*calls], **extra} if not extra:
                ids = [str(c.get("id")) if isinstance(c, dict) else format_value(c) for c in calls]
                lines.append(
                    f"assistant {format_value(text)}" + f" calls {', '.join(ids)}" * bool(ids)
                )
            case {"role": "tool", "call_id": call_id, "text": text, **extra} if not extra:
                lines.append(f"tool {call_id} {format_value(text)}")
            case {"role": "user", "text": text, **extra} if not extra:
                lines.append(f"user {format_value(text)}")
            case _:
                lines.append(format_value(message))
    return "\n".join(lines)


def expect_history(
    outcome: Outcome, actual: object, expected: list[Message], feedback: Feedback
) -> None:
    """Fail if the call raised or `actual` differs from `expected`."""
    if outcome.error is not None or not is_equivalent(actual, expected):
        outcome.fail(
            feedback,
            expected=format_history(expected),
            actual="" if actual is None else format_history(actual),
        )


class MockRuntime:
    """A scripted `model` and a `dispatch`, which record how an answer calls them."""

    def __init__(self, replies: Sequence[Message] = (), *, record_requests: bool = True) -> None:
        self.replies = replies
        self.record_requests = record_requests  # Copying every history takes quadratic time.
        self.requests: list[object] = []
        self.dispatched_ids: list[str] = []
        self.usage_error: IncorrectAnswerError | None = None  # Stored, as the answer may catch it.

    async def model(self, messages: object) -> Message:
        if len(self.requests) == len(self.replies):
            self.usage_error = IncorrectAnswerError(
                Feedback(
                    "extra_model_request",
                    "The model was called again after the loop should have ended.",
                ),
                call_description=f"The model's replies:\n{format_history(self.replies)}",
            )
            raise self.usage_error
        self.requests.append(deepcopy(messages) if self.record_requests else None)
        return deepcopy(self.replies[len(self.requests) - 1])

    def dispatch(self, call: dict[str, str]) -> str:
        if not isinstance(call, dict):
            self.usage_error = IncorrectAnswerError(
                Feedback("dispatch_without_call", "Pass `dispatch` the whole call, a dict."),
                actual=f"dispatch({format_value(call)})",
            )
            raise self.usage_error
        self.dispatched_ids.append(call["id"])
        if exception_type := FAILING_TOOLS.get(call["name"]):
            raise exception_type("dummy-database-password was refused")
        return "" if call["name"] == EMPTY_RESULT_TOOL else f"result of {call['id']}"

    def run_answer(self, attempt: Attempt, scenario: str, *arguments: object) -> Outcome:
        """Call the answer with `model`, `dispatch` and `arguments`."""
        script = (
            format_history(self.replies)
            if self.record_requests
            else f"{len(self.replies) - 1} turns of one call, and then an answer"
        )
        call_description = f"{scenario}, and the model replies:\n{script}"
        outcome = attempt.run(
            call_description, attempt.answer, self.model, self.dispatch, *arguments
        )
        self.check_usage(outcome)
        return outcome

    def check_usage(self, outcome: Outcome) -> None:
        """Fail if the answer misused the interface of `model`, `dispatch` or a message."""
        if self.usage_error:
            raise self.usage_error
        match outcome.error:
            case AttributeError(name="reply"):
                outcome.fail(
                    Feedback(
                        "model_as_object",
                        "Here the model is itself a function: `await model(messages)`.",
                    )
                )
            case AttributeError(name="id" | "name" | "role" | "text" | "calls"):
                outcome.fail(
                    Feedback(
                        "dict_as_object", 'Messages and calls are dicts here, as in `call["id"]`.'
                    )
                )
            case TypeError() if self.replies and not self.requests:
                outcome.fail(
                    Feedback(
                        "model_not_awaited",
                        "The answer raised `TypeError` before the model ran. Get a reply with "
                        "`reply = await model(messages)`.",
                    )
                )
            case TypeError() if len(self.dispatched_ids) == 1 and len(self.requests) <= 1:
                outcome.fail(
                    Feedback(
                        "misuses_dispatch_result",
                        "The answer raised `TypeError` after `dispatch` returned. `dispatch` is "
                        "synchronous: use its text without `await`.",
                    )
                )

    def expect_dispatched(self, outcome: Outcome, call_ids: list[str], feedback: Feedback) -> None:
        """Fail unless exactly the calls `call_ids` were dispatched, in that order."""
        outcome.require(
            self.dispatched_ids == call_ids,
            feedback,
            expected=f"runs {format_value(call_ids)}",
            actual=f"runs {format_value(self.dispatched_ids)}",
        )
