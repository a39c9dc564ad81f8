"""Idempotency keys: the ledger records that a call has started, and later its response."""

import json
from contextlib import suppress
from decimal import Decimal
from typing import Any

from toolkit.core.ledger import Entry, Ledger, LedgerError, compute_fingerprint
from toolkit.core.messages import (
    Caller,
    CallRejectedError,
    Gate,
    Response,
    Status,
    ToolCall,
    TryAgain,
)
from toolkit.core.results import build_unknown_outcome
from toolkit.core.tools import Tool
from toolkit.core.validation.json_parsing import parse_arguments

KEY_REUSED = CallRejectedError(
    Gate.ARGUMENTS, Status.ERROR, "This key was used for a different call. Nothing was run."
)


class RunKey(str):
    """A key that an agent generates. It is random, so it is private even without a caller."""


def hash_key(caller: Caller | None, key: object) -> str:
    """Return the ledger's name for `key`. It includes the caller, so results stay private."""
    if not (isinstance(key, str) and key):
        raise ValueError(f"key must be a non-empty str, got {key!r}.")
    if caller is None and not isinstance(key, RunKey):
        raise ValueError("key requires a caller: dispatch(call, caller, key=...).")
    return compute_fingerprint([caller and caller.id, key])


def bind_call(call: ToolCall) -> dict[str, Any]:
    """Return what a key is bound to. It omits `call.id`, since a repeat may have a new one."""
    return {"tool": call.name, "arguments": compute_fingerprint(parse_arguments(call.arguments))}


def get_binding(entry: Entry) -> dict[str, Any]:
    return {name: entry.body[name] for name in ("tool", "arguments")}


def replay_response(entry: Entry, call: ToolCall, tool: Tool[..., Any]) -> Response:
    """Return the response to a call that has already started, from the ledger alone."""
    if entry.state == "started":
        response = build_unknown_outcome(call)
    else:
        data = _parse_response(text := entry.body["response"])
        value = tool.return_type.restore_value(data["value"]) if "value" in data else None
        gate = entry.body["gate"] and Gate(entry.body["gate"])
        response = Response(
            call, Status(data["status"]), text, value, data.get("message", ""), gate
        )
    response.repeated = True
    return response


def record_response(ledger: Ledger, entry: Entry, tool: Tool[..., Any], response: Response) -> None:
    """Store the response to a started call. If that fails, the outcome stays unknown."""
    had_no_effect = response.outcome_unknown and tool.effect == "read"
    with suppress(LedgerError):
        if had_no_effect or isinstance(response.exception, TryAgain):
            ledger.remove_entry(entry)  # which frees the key
        elif not response.outcome_unknown:
            _complete_entry(ledger, entry, response)
    if response.status is Status.OK:  # restored from JSON, so that it equals each repeat's value
        response.value = tool.return_type.restore_value(_parse_response(response.text)["value"])


def reconcile_entry(
    ledger: Ledger, entry: Entry | None, tool: Tool[..., Any] | None, value: Any
) -> None:
    """Store `value` as the result of a started call, or free its key if `tool` is None."""
    if entry and entry.state == "started":
        if tool is None:
            if ledger.remove_entry(entry):
                return
        else:
            response = tool.return_type.build_response(ToolCall(tool.name), value)
            if response.exception:
                raise response.exception
            if _complete_entry(ledger, entry, response):
                return
    raise ValueError("This caller has no call of unknown outcome under that key.")


def _parse_response(text: str) -> Any:
    return json.loads(text, parse_int=lambda digits: int(Decimal(digits)))  # of any length


def _complete_entry(ledger: Ledger, entry: Entry, response: Response) -> Entry | None:
    body = {**get_binding(entry), "response": response.text, "gate": response.gate}
    return ledger.update_entry(entry, "done", body)
