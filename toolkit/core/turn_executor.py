"""Execute the calls of one model turn, and give each of them exactly one response."""

import time
from collections.abc import Callable
from itertools import groupby
from typing import Any, Literal
lazy import asyncio
lazy import logging

from toolkit.core import idempotency
from toolkit.core.approval import EXPIRED
from toolkit.core.conversation import (
    Message,
    Reply,
    find_last_assistant_index,
    get_unanswered_calls,
)
from toolkit.core.dispatch import Dispatcher
from toolkit.core.ledger import generate_id
from toolkit.core.messages import CallRejectedError, Gate, Response, Status, ToolCall
from toolkit.core.results import build_unknown_outcome
from toolkit.core.run import AgentEvent, Run, Waiting
from toolkit.core.trace import call_text
from toolkit.core.validation.json_parsing import InvalidArgumentsError, parse_arguments

_TRUNCATED = InvalidArgumentsError(
    "The reply was cut off, so this call was not run. Send it again, or a shorter one."
)
_TOO_MANY_CALLS = CallRejectedError(
    Gate.ALLOW_LIST, Status.ERROR, "Too many calls in one turn. This one was not run."
)
_RUN_STOPPED = CallRejectedError(
    Gate.ALLOW_LIST, Status.ERROR, "The run was stopped. This call was not run."
)


class TurnExecutor:
    """Keeps a run's messages, trace and events consistent with what happens to its calls."""

    def __init__(
        self, run: Run, dispatcher: Dispatcher, on_event: Callable[[AgentEvent], object] | None
    ) -> None:
        self.run, self._dispatcher, self._on_event = run, dispatcher, on_event
        self.tickets: dict[str, str] = {}
        self._used_ids = {call.id for message in run.messages for call in message.calls}
        self._open_calls = {call.id: call for call in get_unanswered_calls(run.messages)}
        self._started_ids: set[str] = set()
        self._last_yield_time = time.monotonic()

    def emit_event(self, kind: Any, **details: Any) -> None:
        """Call `on_event`. Its exception is logged, since it must not separate a call's steps."""
        if self._on_event:
            try:
                self._on_event(AgentEvent(kind, self.run, **details))
            except Exception:
                logging.getLogger("toolkit").exception("on_event raised for %r.", kind)

    def open_turn(self, reply: Reply, max_calls: int) -> None:
        """Record `reply`, and respond at once to the calls that must not run."""
        copies = [self._copy_call(call) for call in reply.calls]
        message = Message.from_reply(reply)
        message.text, message.calls = str(reply.text or ""), tuple(call for call, _ in copies)
        self._open_calls = {call.id: call for call in message.calls}
        self.run.messages.append(message)
        self.run.steps += 1
        if reply.usage:
            self.run.usage += reply.usage
        self.emit_event("model_end", reply=reply)
        if message.text or not copies:
            self.run.trace.add("model", "person", message.text + " (cut off)" * bool(reply.cut_off))
        for call in message.calls:
            self.run.trace.add("model", "dispatcher", call_text(call))
        for index, (call, error) in enumerate(copies):
            if (
                rejection := _TRUNCATED
                if reply.cut_off
                else _TOO_MANY_CALLS
                if index >= max_calls
                else error
            ):
                self._reject_call(call, rejection.to_response(call))

    def _copy_call(self, call: ToolCall) -> tuple[ToolCall, CallRejectedError | None]:
        """Return a JSON-compatible copy with an id that is unique in the conversation."""
        call_id, number = call.id, len(self._used_ids)
        while not (isinstance(call_id, str) and call_id) or call_id in self._used_ids:
            call_id = f"call_{(number := number + 1)}"
        self._used_ids.add(call_id)
        name, arguments = call.name if isinstance(call.name, str) else "", call.arguments
        try:
            arguments = arguments if isinstance(arguments, str) else parse_arguments(arguments)
        except CallRejectedError as rejection:
            return ToolCall(name, "(arguments that could not be read)", call_id), rejection
        return ToolCall(name, arguments, call_id), None

    async def execute_calls(self, parallel: bool, threads: bool) -> None:
        """Execute the open calls in order, and stop after a batch in which one has to wait."""
        for batch_kind, batch in groupby(list(self._open_calls.values()), self._get_batch_kind):
            calls = list(batch)
            if parallel and batch_kind == "read" and len(calls) > 1:
                await self._execute_concurrent_calls(calls, threads)
            else:
                for call in calls:
                    await self.yield_to_event_loop()
                    self._handle_response(call, await self._dispatch_call(call, threads))
            if self.run.waiting:  # later calls may depend on these, so they wait too
                return

    def _get_batch_kind(self, call: ToolCall) -> str:
        """Adjacent calls of one kind form a batch. A call that may write at once is alone."""
        tool = self._dispatcher.tools.get(call.name)
        if tool is None or tool.effect == "read":
            return "read"
        if tool.side == "client":
            return "client"
        always_waits = tool.effect == "irreversible" and tool.needs_approval is None
        return "approval" if always_waits else f"write {call.id}"

    async def _execute_concurrent_calls(self, calls: list[ToolCall], threads: bool) -> None:
        tasks = [asyncio.create_task(self._dispatch_call(call, threads)) for call in calls]
        try:
            await asyncio.gather(*tasks)
        finally:  # in call order, and including those that finished before a cancellation
            for call, task in zip(calls, tasks, strict=True):
                if not (task.cancel() or task.cancelled() or task.exception()):
                    self._handle_response(call, task.result())

    async def _dispatch_call(self, call: ToolCall, threads: bool) -> Response | None:
        """Return the response, or None if the client is to run the call."""
        tool, caller = self._dispatcher.tools.get(call.name), self.run.caller
        if tool and tool.side == "client":
            if rejection := self._dispatcher.screen(call, caller):
                self._start_call(call)
            return rejection
        self._start_call(call)
        is_read = tool is None or tool.effect == "read"
        key = None if is_read else self.run.get_idempotency_key(call)
        response = await self._dispatcher.adispatch(
            call, caller, key=key, thread=threads and is_read
        )
        self._end_call(call, response)
        return response

    def _start_call(self, call: ToolCall) -> None:
        self._started_ids.add(call.id)
        self.emit_event("tool_start", call=call)

    def _end_call(self, call: ToolCall, response: Response) -> None:
        if call.id in self._started_ids:
            self._started_ids.remove(call.id)
            self.emit_event("tool_end", call=call, response=response)

    def _reject_call(self, call: ToolCall, response: Response) -> None:
        if call.id not in self._started_ids:
            self._start_call(call)
        self._handle_response(call, response)

    def _handle_response(self, call: ToolCall, response: Response | None) -> None:
        if response is None:
            self.run.waiting.append(Waiting(generate_id(), "client", call))
            self.run.trace.add("dispatcher", "client", call_text(call))
            return
        self._end_call(call, response)
        if response.ticket:
            self.run.waiting.append(
                item := Waiting(generate_id(), "approval", response.call or call)
            )
            self.tickets[item.id] = response.ticket
            self.run.trace.add("dispatcher", "person", f"approve {call_text(item.call)}?")
        else:
            self._add_response(response)
            self.run.trace.add_response(response, with_call=False)

    async def apply_decision(
        self, call: ToolCall, ticket: str, decision: Response | Literal[True], is_recovery: bool
    ) -> None:
        """Run an approved call, or revoke the ticket of a declined one."""
        await self.yield_to_event_loop()
        verb = "approved" if decision is True else "declined"
        self.run.trace.add("person", "dispatcher", f"{verb} {call.name}")
        self._start_call(call)
        if decision is not True:
            self._dispatcher.decline(ticket)
            response = decision
        elif (response := await self._dispatcher.aapprove(ticket)).call is None:
            response = self._recover_response(call, ticket, is_recovery)
        else:
            self._dispatcher.decline(ticket)  # still valid if the call could not start
        self._handle_response(call, response)

    def _recover_response(self, call: ToolCall, ticket: str, is_recovery: bool) -> Response:
        """Respond to a call whose ticket an interrupted resume used, or that expired long ago."""
        tool = self._dispatcher.tools.get(call.name)
        if tool and (entry := self._dispatcher.ledger.find_entry("ticket", ticket)):
            return idempotency.replay_response(entry, call, tool)
        return build_unknown_outcome(call) if is_recovery else EXPIRED.to_response(call)

    def add_client_response(self, call: ToolCall, response: Response) -> None:
        self._start_call(call)
        self._end_call(call, response)
        self.run.trace.add("client", "dispatcher", response.text)
        self.run.trace.add("dispatcher", "model", response.text)
        self._add_response(response)

    def _add_response(self, response: Response) -> None:
        message = Message.from_response(response)
        del self._open_calls[message.call_id]
        self.run.messages.append(message)
        self.run.responses.append(response)

    def close_turn(self) -> None:
        """Sort the turn's responses in the order of its calls, as some providers require."""
        messages = self.run.messages
        index = find_last_assistant_index(messages)
        if index >= 0 and len(calls := messages[index].calls) > 1:
            order = {call.id: position for position, call in enumerate(calls)}
            messages[index + 1 :] = sorted(
                messages[index + 1 :], key=lambda message: order.get(message.call_id, len(order))
            )

    def abort_turn(self) -> None:
        """Respond to each open call: it was not run, or its outcome is unknown."""
        for call in list(self._open_calls.values()):
            is_started = call.id in self._started_ids
            self._reject_call(
                call, build_unknown_outcome(call) if is_started else _RUN_STOPPED.to_response(call)
            )
        self.run.waiting, self.run.id = [], ""
        self.close_turn()

    async def yield_to_event_loop(self) -> None:
        """Let other tasks and a cancellation run, since synchronous tools never await."""
        if time.monotonic() - self._last_yield_time > 0.001:
            await asyncio.sleep(0)
            self._last_yield_time = time.monotonic()
