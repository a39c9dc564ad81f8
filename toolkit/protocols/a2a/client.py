"""Use a remote agent as a tool. It receives only the `message` argument and its own token."""

import asyncio
import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any, Literal

import httpx
from a2a.client import ClientConfig, ClientFactory
from a2a.helpers import new_text_message
from a2a.types import (
    AgentCard,
    CancelTaskRequest,
    GetTaskRequest,
    Message,
    Role,
    SendMessageRequest,
    Task,
    TaskState,
)
from a2a.utils import errors
from pydantic import BaseModel, Field, SecretStr

from toolkit import Caller, Context, NotFound, OutcomeUnknownError, Tool, ToolError, TryAgain
from toolkit.core import Effect, mask_secrets, truncate_text, validate_timeout
from toolkit.protocols import MAX_ERROR_LENGTH
from toolkit.protocols.a2a.content import JsonObject, parse_body, render_message, render_task
from toolkit.protocols.a2a.discovery import (
    CardError,
    ResponseTooLargeError,
    create_http_client,
    read_card,
    validate_url,
)
from toolkit.protocols.a2a.task_store import TERMINAL_STATES

MAX_WAITING_TASKS = 1000  # input-required tasks per tool; one more evicts the oldest
POLL_TIMEOUT = 10  # seconds for one GetTask request
ACTIVE_STATES = {TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING}
UNKNOWN_TASK_MESSAGE = "No task with that task_id awaits input. Omit task_id to start a new task."
# These mean that a request was not processed. After any other error, it may have been.
REJECTION_ERRORS = (
    errors.ContentTypeNotSupportedError,
    errors.InvalidParamsError,
    errors.InvalidRequestError,
    errors.MethodNotFoundError,
    errors.TaskNotFoundError,
    errors.UnsupportedOperationError,
    errors.VersionNotSupportedError,
)
PROXY_TIMEOUT_STATUSES = (408, 499)  # 4xx, but the agent may have received the request

MessageText = Annotated[
    str, Field(min_length=1, description="All that the agent needs. It sees nothing else.")
]
TaskId = Annotated[
    str | None,
    Field(description="To answer an input-required result, its task_id. Otherwise leave it out."),
]


class Credentials(BaseModel):
    """The tool's context: the bearer token for this agent, if it requires one."""

    token: SecretStr | None = None


class Outcome(BaseModel):
    """The agent's result, or its question and the ID of the task that awaits the answer."""

    state: Literal["completed", "input-required"]
    text: str
    task_id: str | None = None


def remote_agent(
    url: str,
    *,
    name: str,
    description: str,
    effect: Effect,
    requires: str | Iterable[str] = (),
    timeout: float = 60,
) -> Tool[..., Any]:
    """Return a tool that delegates a task to the agent at `url` and returns an `Outcome`.

    The other arguments are those of `tool`. `description` and `effect` are required because the
    Agent Card is untrusted. Raise ValueError if `url` is insecure or `timeout` is invalid.
    """
    validate_url(url)
    if validate_timeout(timeout) is None:
        raise ValueError("timeout must be a number of seconds, got None.")
    # All callers share one token, so the remote agent cannot enforce task ownership.
    context_ids: dict[tuple[str, str], str] = {}  # by (caller ID, task ID)

    async def delegate_task(
        message: MessageText,
        credentials: Context[Credentials],
        caller: Caller,
        task_id: TaskId = None,
    ) -> Outcome:
        request = new_text_message(message, role=Role.ROLE_USER)
        if task_id:
            if (caller.id, task_id) not in context_ids:
                raise NotFound(UNKNOWN_TASK_MESSAGE)
            request.task_id, request.context_id = task_id, context_ids[caller.id, task_id]
        # The dispatcher reports `timeout` first. This bounds the write that it leaves running.
        async with asyncio.timeout(timeout + 0.1):
            try:
                card = await read_card(url)
            except CardError as error:
                raise TryAgain(f"{error} Nothing was sent.") from error
            async with create_http_client(url) as http:
                client = _TaskClient(http, card, credentials.token)
                reply, reply_json = await client.run_task(request)
        context_ids.pop((caller.id, request.task_id), None)
        if isinstance(reply, Message):
            return Outcome(state="completed", text=render_message(reply_json))
        outcome = _create_outcome(reply, reply_json, effect)
        if outcome.task_id:
            context_ids[caller.id, reply.id] = reply.context_id
            if len(context_ids) > MAX_WAITING_TASKS:
                del context_ids[next(iter(context_ids))]
        return outcome

    return Tool(
        delegate_task,
        name=name,
        description=description,
        effect=effect,
        requires=requires,
        timeout=timeout,
    )


class _TaskClient:
    """Runs one task. Keeps the last HTTP response, since the SDK's types lose part of it."""

    _response: httpx.Response

    def __init__(self, http: httpx.AsyncClient, card: AgentCard, token: SecretStr | None) -> None:
        self._secrets = (token.get_secret_value(),) if token else ()
        if token:
            http.headers["Authorization"] = f"Bearer {token.get_secret_value()}"
        http.event_hooks["response"].append(self._store_response)
        self._client = ClientFactory(ClientConfig(streaming=False, httpx_client=http)).create(card)

    async def run_task(self, message: Message) -> tuple[Task | Message, JsonObject]:
        """Send `message`, and poll until the task is inactive. Return the reply and its JSON."""
        task_id = message.task_id
        try:
            reply = await self._send_message(message)
            if isinstance(reply, Task):
                task_id = reply.id
                reply = await self._poll_task(reply)
            result = parse_body(self._response.content)["result"]
            reply_json = result.get("task") or result.get("message") or result
        except asyncio.CancelledError:  # a timeout, or the run was cancelled
            await self._cancel_task(task_id)
            raise
        except ToolError:
            raise
        except Exception as error:  # its text can be a remote traceback, so the model gets none
            raise OutcomeUnknownError from error
        supported_states = {*TERMINAL_STATES, TaskState.TASK_STATE_INPUT_REQUIRED}
        if isinstance(reply, Task) and reply.status.state not in supported_states:
            await self._cancel_task(task_id)
        return reply, reply_json

    async def _store_response(self, response: httpx.Response) -> None:
        self._response = response

    async def _send_message(self, message: Message) -> Task | Message:
        request = SendMessageRequest(message=message)
        request.configuration.history_length = 0
        # A new task can only be cancelled once its ID is known.
        request.configuration.return_immediately = not message.task_id
        try:
            [reply] = [event async for event in self._client.send_message(request)]
        except errors.A2AError as error:
            if isinstance(error.__cause__, httpx.ConnectError):
                raise TryAgain("Cannot connect to the agent. Nothing was sent.") from error
            if _is_rejection(error):
                error_type = TryAgain if self._response.status_code == 429 else ToolError
                detail = self._format_rejection(error)
                raise error_type(f"The agent rejected the message: {detail}") from error
            if not isinstance(error.__cause__, httpx.RequestError):
                error.add_note(self._format_rejection(error))
            raise
        return reply.task if reply.HasField("task") else reply.message

    async def _poll_task(self, task: Task) -> Task:
        """Poll while `task` is active. Transient failures are retried until the tool's timeout."""
        request, delay = GetTaskRequest(id=task.id, history_length=0), 0.01
        while task.status.state in ACTIVE_STATES:
            await asyncio.sleep(delay := min(delay * 1.5, 1))
            try:
                async with asyncio.timeout(POLL_TIMEOUT):
                    task = await self._client.get_task(request)
            except TimeoutError:
                continue
            except errors.A2AError as error:
                is_rejected = _is_rejection(error) and self._response.status_code != 429
                if is_rejected or isinstance(error.__cause__, ResponseTooLargeError):
                    raise
        return task

    async def _cancel_task(self, task_id: str) -> None:
        if task_id:
            with suppress(Exception):  # best effort: the agent may be unreachable
                await asyncio.wait_for(self._client.cancel_task(CancelTaskRequest(id=task_id)), 2)

    def _format_rejection(self, error: errors.A2AError) -> str:
        """Return the last response's status and error, including `data`, which the SDK drops."""
        detail = self._response.text
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            detail = json.dumps(self._response.json()["error"], ensure_ascii=False)
        status = self._response.status_code
        label = f"HTTP {status}" if self._response.is_error else type(error).__name__
        # Mask first: truncation could split the token.
        return f"{label} {truncate_text(mask_secrets(detail, self._secrets), MAX_ERROR_LENGTH)}"


def _is_rejection(error: errors.A2AError) -> bool:
    """Return whether `error` means that the agent did not process the request."""
    if isinstance(error, REJECTION_ERRORS):
        return True
    cause = error.__cause__
    return (
        isinstance(cause, httpx.HTTPStatusError)
        and cause.response.is_client_error
        and cause.response.status_code not in PROXY_TIMEOUT_STATUSES
    )


def _create_outcome(task: Task, task_json: JsonObject, effect: Effect) -> Outcome:
    """Return the outcome of a completed or input-required task. Otherwise raise ToolError."""
    state = task.status.state
    text = render_task(task_json, with_labels=state != TaskState.TASK_STATE_COMPLETED)
    match state:
        case TaskState.TASK_STATE_COMPLETED:
            return Outcome(state="completed", text=text)
        case TaskState.TASK_STATE_INPUT_REQUIRED:
            return Outcome(state="input-required", text=text, task_id=task.id)
        case TaskState.TASK_STATE_AUTH_REQUIRED:
            reason = "The agent asked for more credentials. None were sent."
        case _ if state in TERMINAL_STATES:
            state_name = TaskState.Name(state).removeprefix("TASK_STATE_").lower()
            reason = f"The task ended as {state_name}."
        case _:
            raise OutcomeUnknownError
    message = f"{reason} {text}".strip()
    # Only "rejected" is defined as a task that the agent did not perform.
    if effect == "read" or state == TaskState.TASK_STATE_REJECTED:
        raise ToolError(message)
    raise OutcomeUnknownError(message)
