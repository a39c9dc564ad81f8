"""The dispatcher: the model only chooses; the application decides and acts."""

import os
import time
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any

from toolkit.core import idempotency
from toolkit.core.approval import Policy, TicketStore, apply_policy, check_approval
from toolkit.core.context import check_context, copy_contexts
from toolkit.core.execution import Executor, Retry, ValidatedCall
from toolkit.core.ledger import Ledger
from toolkit.core.messages import (
    Caller,
    CallRejectedError,
    Gate,
    Response,
    Status,
    ToolCall,
    ToolSpec,
    truncate_text,
)
from toolkit.core.tools import Tool


class Dispatcher:
    """Passes each call through the gates, and gives it exactly one response.

    `contexts` maps a tool's name to the values of its `Context[...]`. `ledger` is the SQLite file
    for tickets, idempotency keys and paused runs. `policy(call, caller)` returns "run", "ask" or
    "refuse". `timeout` and `ticket_lifetime` are in seconds, and `max_result_chars` limits the
    JSON of a result. Raise TypeError or ValueError for an invalid configuration.
    """

    def __init__(
        self,
        tools: Iterable[Tool[..., Any]],
        contexts: Mapping[str, object] | None = None,
        *,
        ledger: str | os.PathLike[str] | None = None,
        policy: Policy | None = None,
        timeout: float | None = None,
        retry: Retry | None = None,
        max_result_chars: int = 200_000,
        ticket_lifetime: float = 900,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.tools = _index_tools(tools)
        self._contexts = copy_contexts(contexts or {}, self.tools.keys())
        self._policy = policy
        self.ledger = Ledger(":memory:" if ledger is None else ledger)
        self.accepts_keys = ledger is not None
        self.tickets = TicketStore(self.ledger, ticket_lifetime, clock)
        self.executor = Executor(self.ledger, timeout, retry, max_result_chars)

    def __repr__(self) -> str:
        return f"Dispatcher({self._format_tool_names()})"

    @property
    def specs(self) -> list[ToolSpec]:
        """The tool definitions to send to the model."""
        return [tool.spec for tool in self.tools.values()]

    def validate_call(self, call: ToolCall, caller: Caller | None) -> ValidatedCall:
        """Run the allow-list, arguments, permission and context checks, in that order.

        Raise CallRejectedError at the first check that fails.
        """
        tool = self._check_allow_list(call.name)
        arguments = tool.parse(call.arguments)  # the arguments check
        _check_permission(tool, caller)
        secrets = check_context(tool, self._contexts.get(tool.name), arguments)
        if tool.caller_parameter:
            arguments[tool.caller_parameter] = caller
        return ValidatedCall(call, caller, tool, arguments, secrets)

    def dispatch(
        self, call: ToolCall, caller: Caller | None = None, key: str | None = None
    ) -> Response:
        """Return the response to `call`, for a synchronous tool.

        With an idempotency `key`, the call takes effect at most once for this `caller`.
        Nothing that a model sends raises. An unusable `key` raises ValueError.
        """
        step = self._admit_call(call, caller, key)
        return step if isinstance(step, Response) else self.executor.execute(step)

    async def adispatch(
        self,
        call: ToolCall,
        caller: Caller | None = None,
        key: str | None = None,
        thread: bool = False,
    ) -> Response:
        """Like `dispatch`, for any tool. With `thread`, a synchronous one runs in a new thread."""
        step = self._admit_call(call, caller, key)
        return step if isinstance(step, Response) else await self.executor.aexecute(step, thread)

    def screen(self, call: ToolCall, caller: Caller | None = None) -> Response | None:
        """Check a call that the client will run. Return the rejection, or None if it may run."""
        try:
            tool = self._check_allow_list(call.name)
            tool.parse(call.arguments)
            _check_permission(tool, caller)
            apply_policy(self._policy, call, caller, can_ask=False)
        except CallRejectedError as rejection:
            return rejection.to_response(call)
        return None

    def held(self, ticket: str) -> tuple[ToolCall, Caller | None] | None:
        """Return the call and caller that `approve(ticket)` would run, or None."""
        return self.tickets.get_pending_call(ticket)

    def approve(self, ticket: str) -> Response:
        """Run exactly the stored call, for the stored caller, at most once."""
        step = self.tickets.claim_ticket(ticket, self.validate_call, self._policy)
        return step if isinstance(step, Response) else self.executor.execute(step)

    async def aapprove(self, ticket: str) -> Response:
        """Like `approve`, for any tool."""
        step = self.tickets.claim_ticket(ticket, self.validate_call, self._policy)
        return step if isinstance(step, Response) else await self.executor.aexecute(step)

    def decline(self, ticket: str, reason: str = "") -> Response:
        """Revoke `ticket` and run nothing. The model reads `reason`."""
        return self.tickets.decline_ticket(ticket, reason)

    def settle(
        self, caller: Caller | None, key: str, *, took_effect: bool, value: Any = None
    ) -> None:
        """Reconcile a call of unknown outcome: a repeat then gets `value`, or else runs again.

        Raise ValueError if there is no such call, and TypeError if `value` has an invalid type.
        """
        entry = self.ledger.find_entry("key", self._hash_key(caller, key))
        tool = self.tools[entry.body["tool"]] if entry and took_effect else None
        idempotency.reconcile_entry(self.ledger, entry, tool, value)

    def _admit_call(
        self, call: ToolCall, caller: Caller | None, key: str | None
    ) -> ValidatedCall | Response:
        """Return a ValidatedCall that may run now, or else the Response."""
        key_hash = None if key is None else self._hash_key(caller, key)
        try:
            validated = self.validate_call(call, caller)
            if key_hash and (repeat := self.tickets.find_repeat(validated, key_hash)):
                return repeat
            needs_approval = check_approval(validated, self._policy)
        except CallRejectedError as rejection:
            return rejection.to_response(call)
        if needs_approval or key_hash:
            return self.tickets.register_call(validated, key_hash, needs_approval)
        return validated

    def _check_allow_list(self, name: object) -> Tool[..., Any]:
        """Look `name` up in the dispatcher's own table, never with eval or getattr."""
        if isinstance(name, str) and (tool := self.tools.get(name)):
            return tool
        label = f"named {truncate_text(name, 60)!r}" if isinstance(name, str) else "without a name"
        message = f"There is no tool {label}. The tools are: {self._format_tool_names() or 'none'}."
        raise CallRejectedError(Gate.ALLOW_LIST, Status.UNKNOWN_TOOL, message)

    def _format_tool_names(self) -> str:
        names = ", ".join(truncate_text(name, 64) for name in islice(self.tools, 5))
        return names if len(self.tools) <= 5 else f"{names} and {len(self.tools) - 5} more"

    def _hash_key(self, caller: Caller | None, key: str) -> str:
        if not self.accepts_keys:
            raise ValueError('key requires Dispatcher(..., ledger=path) or ledger=":memory:".')
        return idempotency.hash_key(caller, key)


def _check_permission(tool: Tool[..., Any], caller: Caller | None) -> None:
    if caller is None:
        if tool.requires or tool.caller_parameter:
            message = f"{tool.name} needs a known caller, and this call has none."
            raise CallRejectedError(Gate.PERMISSION, Status.FORBIDDEN, message)
    elif not caller.permissions.issuperset(tool.requires):
        missing = ", ".join(name for name in tool.requires if name not in caller.permissions)
        message = f"{tool.name} needs a permission that the caller lacks: {missing}."
        raise CallRejectedError(Gate.PERMISSION, Status.FORBIDDEN, message)


def _index_tools(tools: Iterable[Tool[..., Any]]) -> Mapping[str, Tool[..., Any]]:
    tools_by_name: dict[str, Tool[..., Any]] = {}
    for tool in tools:
        if not isinstance(tool, Tool):
            name = getattr(tool, "__name__", type(tool).__name__)
            raise TypeError(f"{name} is not a tool. Put @tool(effect=...) above its def.")
        if tool.name in tools_by_name:
            raise ValueError(f"Two tools are named {tool.name!r}. Rename one with name=.")
        tools_by_name[tool.name] = tool
    return frozendict(tools_by_name)
