"""The approval gate: decide whether a call needs human approval, and store it by ticket ID."""

import copy
from collections.abc import Callable
from typing import Literal

from toolkit.core import idempotency
from toolkit.core.approval_display import pin_defaults
from toolkit.core.context import copy_data
from toolkit.core.execution import ValidatedCall
from toolkit.core.ledger import Entry, Ledger, generate_id
from toolkit.core.messages import (
    Caller,
    CallRejectedError,
    Gate,
    Response,
    Status,
    ToolCall,
    truncate_text,
)
from toolkit.core.results import describe_exception
from toolkit.core.validation.json_parsing import parse_arguments

type Policy = Callable[[ToolCall, Caller | None], Literal["run", "ask", "refuse"]]

PENDING = CallRejectedError(
    Gate.APPROVAL, Status.PENDING, "A person must approve this. Nothing has run yet."
)
DECLINED = CallRejectedError(
    Gate.APPROVAL, Status.DECLINED, "A person declined this. Nothing was run."
)
EXPIRED = CallRejectedError(
    Gate.APPROVAL, Status.DECLINED, "The approval expired. Nothing was run."
)
_UNKNOWN_TICKET = CallRejectedError(
    Gate.APPROVAL, Status.ERROR, "This ticket is unknown or already used."
)
_RETENTION_SECONDS = 86_400  # so that a late answer to an expired ticket still names its call


def check_approval(validated: ValidatedCall, policy: Policy | None) -> bool:
    """Return whether the call needs human approval. Raise CallRejectedError if it cannot run."""
    tool = validated.tool
    is_required = policy is not None and apply_policy(policy, validated.call, validated.caller)
    if tool.needs_approval is None:
        return is_required or tool.effect == "irreversible"
    try:
        decision = tool.needs_approval(copy_data(validated.arguments), validated.caller)
        if not isinstance(decision, bool):
            raise TypeError(f"needs_approval must return a bool, got {type(decision).__name__}.")
    except Exception as error:
        raise describe_exception(Gate.APPROVAL, error, validated.secrets) from None
    return is_required or decision


def apply_policy(
    policy: Policy | None, call: ToolCall, caller: Caller | None, can_ask: bool = True
) -> bool:
    """Return whether `policy` asks for approval. Raise CallRejectedError if it refuses or fails."""
    if policy is None:
        return False
    try:
        decision = policy(ToolCall(call.name, parse_arguments(call.arguments), call.id), caller)
        if decision not in ("run", "ask", "refuse"):
            raise ValueError(f'policy must return "run", "ask" or "refuse", got {decision!r}.')
    except Exception as error:
        raise describe_exception(Gate.PERMISSION, error) from None
    if decision == "refuse" or (decision == "ask" and not can_ask):
        raise CallRejectedError(Gate.PERMISSION, Status.FORBIDDEN, "The policy refuses this call.")
    return decision == "ask"


def build_decline(reason: str) -> CallRejectedError:
    """Return the rejection for a declined call, with the approver's `reason` if there is one."""
    if not isinstance(reason, str):
        raise TypeError(f"reason must be a str, got {type(reason).__name__}.")
    suffix = f" Reason: {truncate_text(reason, 1000)}" if reason.strip() else ""
    return CallRejectedError(Gate.APPROVAL, Status.DECLINED, DECLINED.message + suffix)


class TicketStore:
    """Holds calls in the ledger as text, so that no later change to a call alters what runs."""

    def __init__(self, ledger: Ledger, lifetime: float, clock: Callable[[], float]) -> None:
        if not lifetime > 0:
            raise ValueError(f"ticket_lifetime must be > 0 seconds, got {lifetime!r}.")
        self._ledger, self._lifetime, self._clock = ledger, lifetime, clock

    def find_repeat(self, validated: ValidatedCall, key_hash: str) -> Response | None:
        """Return the response for a key that is in use, or None if the key is free."""
        entry = self._ledger.find_entry("key", key_hash)
        return (
            self._repeat_call(entry, validated) if entry and not self._is_expired(entry) else None
        )

    def register_call(
        self, validated: ValidatedCall, key_hash: str | None, needs_approval: bool
    ) -> ValidatedCall | Response:
        """Store a call. Return it if it may run now, and otherwise its response."""
        call, caller = validated.call, validated.caller
        entry = Entry(
            generate_id(), "started", idempotency.bind_call(call) if key_hash else {}, key_hash
        )
        if needs_approval:
            now = self._clock()
            self._ledger.delete_expired(before=now - _RETENTION_SECONDS)
            entry.body["call"] = [call.name, pin_defaults(call, validated.tool), str(call.id)]
            entry.body["caller"] = caller and caller.to_list()
            entry = entry._replace(state="waiting", expires=now + self._lifetime)
        while (stored := self._ledger.add_entry(entry)) is not entry and self._is_expired(stored):
            self._ledger.remove_entry(stored)  # it never ran, so its key is free
        if stored is not entry:
            return self._repeat_call(stored, validated)
        if needs_approval:
            return _build_pending_response(entry, call)
        validated.entry = entry
        return validated

    def get_pending_call(self, ticket: str) -> tuple[ToolCall, Caller | None] | None:
        entry = self._find_waiting(ticket)
        return _read_call(entry) if entry and not self._is_expired(entry) else None

    def claim_ticket(
        self,
        ticket: str,
        validate_call: Callable[[ToolCall, Caller | None], ValidatedCall],
        policy: Policy | None,
    ) -> ValidatedCall | Response:
        """Return the stored call to exactly one of any concurrent claimants; else a response."""
        entry = self._find_waiting(ticket)
        if entry is None or self._is_expired(entry):
            return self._revoke_ticket(entry, EXPIRED)
        call, caller = _read_call(entry)
        try:
            validated = validate_call(call, caller)
            apply_policy(policy, call, caller)
        except CallRejectedError as rejection:
            return rejection.to_response(call)  # the ticket stays valid for another dispatcher
        if entry.key:
            validated.entry = self._ledger.update_entry(
                entry, "started", idempotency.get_binding(entry)
            )
        if not (validated.entry if entry.key else self._ledger.remove_entry(entry)):
            return _UNKNOWN_TICKET.to_response(None)
        validated.ticket_entry = entry
        return validated

    def decline_ticket(self, ticket: str, reason: str) -> Response:
        return self._revoke_ticket(self._find_waiting(ticket), build_decline(reason))

    def _revoke_ticket(self, entry: Entry | None, rejection: CallRejectedError) -> Response:
        if entry and self._ledger.remove_entry(entry):
            return rejection.to_response(_read_call(entry)[0])
        return _UNKNOWN_TICKET.to_response(None)

    def _repeat_call(self, entry: Entry, validated: ValidatedCall) -> Response:
        call = validated.call
        if idempotency.get_binding(entry) != idempotency.bind_call(call):
            return idempotency.KEY_REUSED.to_response(call)
        if entry.state == "waiting":
            return _build_pending_response(entry, call)
        return idempotency.replay_response(entry, call, validated.tool)

    def _find_waiting(self, ticket: object) -> Entry | None:
        entry = self._ledger.find_entry("ticket", ticket)
        return entry if entry and entry.state == "waiting" else None

    def _is_expired(self, entry: Entry) -> bool:
        return entry.state == "waiting" and self._clock() >= (entry.expires or 0)


def _build_pending_response(entry: Entry, call: ToolCall) -> Response:
    response = PENDING.to_response(
        ToolCall(call.name, copy.deepcopy(entry.body["call"][1]), call.id)
    )
    response.ticket = entry.ticket
    return response


def _read_call(entry: Entry) -> tuple[ToolCall, Caller | None]:
    caller = entry.body["caller"]
    return ToolCall(*entry.body["call"]), Caller(*caller) if caller else None
