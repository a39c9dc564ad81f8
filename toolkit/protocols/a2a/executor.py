"""Execute a task: run the agent, and map the run's status to a task state."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable
from typing import Annotated

from a2a.helpers import new_task
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.tasks import TaskUpdater
from a2a.types import Message, Part, TaskState
from pydantic import Field

from toolkit import Agent, Caller, Run, ToolCall, Waiting, tool
from toolkit.core import Answer
from toolkit.protocols.a2a.task_store import BoundedTaskStore, TaskRecord, get_caller

logger = logging.getLogger(__name__)

type ApprovalCallback = Callable[[ToolCall, Caller | None], bool | Awaitable[bool]]

FAILURE_MESSAGE = "The agent failed. Part of the work may have been done."
TIMEOUT_MESSAGE = "The agent timed out. Part of the work may have been done."
STEP_LIMIT_MESSAGE = "The agent reached its step limit. Part of the work may have been done."
TRUNCATION_MESSAGE = "The agent's response was truncated. Part of the work may have been done."


@tool(effect="write", side="client")
def ask_caller(question: Annotated[str, Field(min_length=1)]) -> str:
    """Ask whoever gave you this task for something that you need, and wait for the answer."""
    raise RuntimeError(
        "ask_caller is a client-side tool: only toolkit.protocols.a2a.server runs it."
    )


def _is_question(item: Waiting) -> bool:
    return item.kind == "client" and item.call.name == ask_caller.name


class RunExecutor(AgentExecutor):
    """Sends the client only the model's questions, its final text, or a fixed failure message."""

    def __init__(
        self,
        agent: Agent,
        tasks: BoundedTaskStore,
        approve: ApprovalCallback | None,
        timeout: float,
    ) -> None:
        self._agent, self._tasks, self._approve, self._timeout = agent, tasks, approve, timeout

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        updater = _create_updater(context, event_queue)
        if context.current_task is None and context.message:
            submitted = TaskState.TASK_STATE_SUBMITTED
            await event_queue.enqueue_event(
                new_task(updater.task_id, updater.context_id, submitted, history=[context.message])
            )
        await updater.start_work()
        deadline = asyncio.timeout(self._timeout)
        try:
            record = self._tasks.get_record(updater.task_id, context.call_context)
            async with deadline:
                run = await self._advance_run(record, context)
            await _report_run(run, updater)
        except (Exception, SystemExit) as error:  # the SDK would send the exception's text
            logger.error("Task %s failed with %s", updater.task_id, type(error).__name__)
            logger.debug("Traceback of the task failure:", exc_info=True)
            await updater.failed(
                _create_message(updater, TIMEOUT_MESSAGE if deadline.expired() else FAILURE_MESSAGE)
            )

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        """Mark the task as canceled. The SDK then cancels `execute`, which stops the run."""
        await _create_updater(context, event_queue).cancel()

    async def _advance_run(self, record: TaskRecord, context: RequestContext) -> Run:
        """Run the agent until it finishes or calls `ask_caller`."""
        text = context.get_user_input()
        if record.paused_run:
            run = await self._resume_run(record.paused_run, text)
        else:
            run = await self._agent.run(text, get_caller(context.call_context))
        while run.status == "paused":
            record.paused_run = run
            if any(map(_is_question, run.waiting)):
                break
            run = await self._resume_run(run, "")
        return run

    async def _resume_run(self, run: Run, text: str) -> Run:
        answers: dict[str, Answer] = {}
        for item in run.waiting:
            if _is_question(item):  # the caller's text can never approve a call
                answers[item.id] = {"status": "ok", "value": text}
            elif item.kind == "approval" and self._approve:
                decision = self._approve(item.call, run.caller)
                answers[item.id] = (
                    await decision if inspect.isawaitable(decision) else decision
                ) is True
            else:  # no `approve` callback, or a client-side tool that A2A cannot delegate
                answers[item.id] = False
        return await self._agent.resume(run, answers)


async def _report_run(run: Run, updater: TaskUpdater) -> None:
    if run.status == "paused":
        calls = (item.call for item in run.waiting if _is_question(item))
        questions = (ask_caller.parse(call.arguments)["question"] for call in calls)
        await updater.requires_input(_create_message(updater, "\n".join(questions)))
    elif run.status == "step_limit":
        await updater.failed(_create_message(updater, STEP_LIMIT_MESSAGE))
    elif run.messages[-1].cut_off:
        await updater.failed(_create_message(updater, TRUNCATION_MESSAGE))
    else:
        await updater.add_artifact([Part(text=run.text)])
        await updater.complete()


def _create_updater(context: RequestContext, event_queue: EventQueue) -> TaskUpdater:
    return TaskUpdater(event_queue, str(context.task_id), str(context.context_id))


def _create_message(updater: TaskUpdater, text: str) -> Message:
    return updater.new_agent_message([Part(text=text)])
