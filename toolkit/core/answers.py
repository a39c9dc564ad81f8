"""Validate the answers to a paused run: approval decisions and client tool results."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

from toolkit.core.approval import DECLINED, build_decline
from toolkit.core.dispatch import Dispatcher
from toolkit.core.messages import (
    CallRejectedError,
    Gate,
    OutcomeUnknownError,
    Response,
    Status,
    ToolCall,
    truncate_text,
)
from toolkit.core.results import describe_exception
from toolkit.core.run import ResumeError, Waiting
from toolkit.core.validation.json_parsing import parse_arguments

# True or False; or a response as an object, as its text, or as that text parsed.
type Answer = bool | Response | str | dict[str, Any]


def read_answers(
    dispatcher: Dispatcher, waiting: list[Waiting], answers: Mapping[str, Answer]
) -> dict[str, Response | Literal[True]]:
    """Map each approved id to True and others to a response. Raise ResumeError if invalid."""
    if not isinstance(answers, Mapping) or answers.keys() != {item.id for item in waiting}:
        raise ResumeError(
            "Answer each waiting call and no other: {item.id: answer for item in run.waiting}."
        )
    return {item.id: _read_answer(dispatcher, item, answers[item.id]) for item in waiting}


def _read_answer(dispatcher: Dispatcher, item: Waiting, answer: Answer) -> Response | Literal[True]:
    call = item.call
    match item.kind, answer:
        case _, False:
            return DECLINED.to_response(call)
        case "approval", True:
            return True
        case "approval", {"status": "declined", "message": str(reason)}:
            return build_decline(reason).to_response(call)
        case "approval", _:  # the string "no" would count as true
            raise ResumeError(
                f"{call.name} waits for approval: answer True, False or "
                '{"status": "declined", "message": reason}.'
            )
    try:
        data = parse_arguments(answer.text if isinstance(answer, Response) else answer)
        response = _read_client_response(dispatcher, call, data)
    except (CallRejectedError, ValueError) as error:
        raise ResumeError(f"The client's answer for {call.name} is refused. {error}") from None
    response.outcome_unknown |= isinstance(answer, Response) and answer.outcome_unknown
    return response


def _read_client_response(dispatcher: Dispatcher, call: ToolCall, data: dict[str, Any]) -> Response:
    """Validate a client's result like a tool's own. Raise ValueError if it is malformed."""
    if (tool := dispatcher.tools.get(call.name)) is None:
        raise ValueError("This dispatcher has no such tool.")
    status, message = data.get("status"), data.get("message", "The client gave no reason.")
    if status == "ok" and data.keys() == {"status", "value"}:
        with suppress(Exception):  # pydantic's message would quote the value, which may be private
            value = tool.return_type.parse_value(data["value"])
            return tool.return_type.build_response(
                call, value, (), dispatcher.executor.max_result_chars
            )
        raise ValueError("Its value does not match the tool's return type.")
    is_failure = status in list(Status) and status not in ("ok", "pending")
    if not (
        is_failure
        and isinstance(message, str)
        and data.keys() <= {"status", "message", "outcome_unknown"}
    ):
        raise ValueError('Send the status "ok" with a value, or a final status with a message.')
    gate = Gate.APPROVAL if status == "declined" else Gate.RUN
    rejection = CallRejectedError(gate, Status(str(status)), truncate_text(message, 1000))
    if data.get("outcome_unknown") or (status == "timeout" and tool.effect != "read"):
        rejection = describe_exception(gate, OutcomeUnknownError(rejection.message))
        rejection.status = Status(str(status))
    response = rejection.to_response(call)
    response.outcome_unknown |= status == "timeout"
    return response
