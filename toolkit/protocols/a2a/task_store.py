"""The server's task store: a bounded number of tasks per caller, with their paused runs."""

import time
from collections import defaultdict
from dataclasses import dataclass, field

from a2a.server.context import ServerCallContext
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import ListTasksRequest, ListTasksResponse, Task, TaskState
from a2a.utils.errors import UnsupportedOperationError

from toolkit import Caller, Run
from toolkit.core import Ledger

TERMINAL_STATES = {
    TaskState.TASK_STATE_COMPLETED,
    TaskState.TASK_STATE_FAILED,
    TaskState.TASK_STATE_CANCELED,
    TaskState.TASK_STATE_REJECTED,
}


@dataclass
class TaskRecord:
    """Server-side state of a task, never sent to the client."""

    state: TaskState = TaskState.TASK_STATE_SUBMITTED
    paused_run: Run | None = None
    updated_at: float = field(default_factory=time.monotonic)


def get_caller(context: ServerCallContext) -> Caller | None:
    caller: Caller | None = context.state.get("auth")
    return caller


def get_owner_id(context: ServerCallContext) -> str:
    return caller.id if (caller := get_caller(context)) else ""


class BoundedTaskStore(InMemoryTaskStore):
    """An in-memory store in which another caller's task is indistinguishable from a missing one."""

    def __init__(self, ledger: Ledger, max_tasks: int, input_timeout: float) -> None:
        super().__init__(get_owner_id)
        self._ledger, self._max_tasks, self._input_timeout = ledger, max_tasks, input_timeout
        self._records: dict[str, dict[str, TaskRecord]] = defaultdict(dict)

    def get_record(self, task_id: str, context: ServerCallContext) -> TaskRecord:
        return self._records[get_owner_id(context)][task_id]

    async def register_task(self, task_id: str, context: ServerCallContext) -> None:
        """Register a new task, evicting one of the same caller's tasks if the store is full."""
        records = self._records[get_owner_id(context)]
        evicted_id = self._find_evictable_task(records) if len(records) >= self._max_tasks else None
        records[task_id] = TaskRecord()
        if evicted_id:
            self.discard_paused_run(records.pop(evicted_id))
            await self.delete(evicted_id, context)

    def _find_evictable_task(self, records: dict[str, TaskRecord]) -> str:
        """Return the oldest task that is terminal or has awaited input beyond the input timeout."""
        cutoff = time.monotonic() - self._input_timeout
        for task_id, record in records.items():
            awaits_input = record.state == TaskState.TASK_STATE_INPUT_REQUIRED
            if record.state in TERMINAL_STATES or (awaits_input and record.updated_at <= cutoff):
                return task_id
        raise UnsupportedOperationError("Too many open tasks. Complete or cancel one first.")

    def accept_input(self, task_id: str, context: ServerCallContext) -> None:
        """Accept one input per question. The SDK would queue a second for the next question."""
        record = self.get_record(task_id, context)
        if record.state != TaskState.TASK_STATE_INPUT_REQUIRED:
            raise UnsupportedOperationError("The task is not in the input-required state.")
        record.state = TaskState.TASK_STATE_WORKING

    def discard_paused_run(self, record: TaskRecord) -> None:
        """Remove the paused run's checkpoint from the ledger, where it would never expire."""
        run, record.paused_run = record.paused_run, None
        if run and (entry := self._ledger.find_entry("ticket", run.id)):
            self._ledger.remove_entry(entry)

    async def save(self, task: Task, context: ServerCallContext) -> None:
        if (record := self._records[get_owner_id(context)].get(task.id)) is None:
            return  # a late update to an evicted task
        await super().save(task, context)
        # On input, the SDK first saves the old state without its message. That is no new question.
        if task.status.state != TaskState.TASK_STATE_INPUT_REQUIRED or task.status.message.parts:
            record.state, record.updated_at = task.status.state, time.monotonic()
        if record.state in TERMINAL_STATES:
            self.discard_paused_run(record)

    async def list(self, params: ListTasksRequest, context: ServerCallContext) -> ListTasksResponse:
        if get_caller(context) is None:  # anonymous tasks are protected only by their IDs
            raise UnsupportedOperationError("ListTasks requires an authenticated caller.")
        return await super().list(params, context)
