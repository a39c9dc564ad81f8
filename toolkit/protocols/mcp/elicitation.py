"""Request human approval of a pending call from the client, through MCP elicitation.

Up to revision 2025-11-25 the server sends a request while the call stays open. From 2026-07-28 it
returns `input_required`, and the client repeats the call with the response and `requestState`.
"""

import asyncio
import json
import secrets
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from toolkit import Caller, Dispatcher, Gate, Response, Status, ToolCall
from toolkit.core import (
    CallRejectedError,
    compute_fingerprint,
    get_arguments_with_defaults,
    is_deceptive_character,
)

MAX_PENDING_APPROVALS = 256  # per caller; one more revokes the oldest

# A checkbox, so that a client that auto-accepts forms with their defaults approves nothing.
FORM_SCHEMA = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Run it", "default": False}},
    "required": ["approve"],
}
ELICITATION_UNSUPPORTED = CallRejectedError(
    Gate.APPROVAL,
    Status.DECLINED,
    "This call requires human approval, and the client cannot ask for it: it does not support "
    "form elicitation. Nothing was run.",
)
INVALID_REQUEST_STATE = CallRejectedError(
    Gate.APPROVAL,
    Status.ERROR,
    "requestState is unknown, already used, or for another call. This request ran nothing.",
)


class PendingApproval(NamedTuple):
    ticket: str
    call_fingerprint: str  # of the name and arguments as the client sent them
    prompt: str


class ApprovalElicitor:
    """One server's pending approvals. The client gets a random state for each, never the ticket."""

    def __init__(self, dispatcher: Dispatcher, thread: bool) -> None:
        self._dispatcher, self._thread = dispatcher, thread
        self._pending: dict[Caller | None, dict[str, PendingApproval]] = defaultdict(dict)

    async def request_approval(
        self,
        request: ServerRequestContext[Any],
        call: ToolCall,
        caller: Caller | None,
        response: Response,
    ) -> Response | types.InputRequiredResult:
        """Elicit approval for `call`, whose `response` is pending."""
        assert response.ticket and response.call
        ticket = response.ticket
        if not supports_forms(request.session.client_capabilities):
            self._dispatcher.decline(ticket)
            return ELICITATION_UNSUPPORTED.to_response(call)
        prompt = self._format_prompt(response.call)  # that call has its factory defaults pinned
        if request.protocol_version in MODERN_PROTOCOL_VERSIONS:
            return self._issue_state(caller, PendingApproval(ticket, _hash_call(call), prompt))
        try:
            result = await request.session.elicit_form(prompt, FORM_SCHEMA, request.request_id)
        except BaseException as error:  # includes cancellation and disconnection
            self._dispatcher.decline(ticket)
            if isinstance(error, MCPError | ValidationError):
                return ELICITATION_UNSUPPORTED.to_response(call)
            raise
        return await self._apply_decision(call, ticket, result)

    async def resume_approval(
        self,
        call: ToolCall,
        caller: Caller | None,
        request_state: str,
        input_responses: Mapping[str, object] | None,
    ) -> Response | types.InputRequiredResult:
        """Apply the client's response to a pending approval. A state is valid for one request."""
        approval = self._pending.get(caller, {}).pop(request_state, None)
        if approval is None:
            return INVALID_REQUEST_STATE.to_response(call)
        if approval.call_fingerprint != _hash_call(call):
            self._dispatcher.decline(approval.ticket)
            return INVALID_REQUEST_STATE.to_response(call)
        if not input_responses or "approval" not in input_responses:
            return self._issue_state(caller, approval)
        return await self._apply_decision(call, approval.ticket, input_responses["approval"])

    def _issue_state(
        self, caller: Caller | None, approval: PendingApproval
    ) -> types.InputRequiredResult:
        approvals = self._pending[caller]
        if len(approvals) >= MAX_PENDING_APPROVALS:
            self._dispatcher.decline(approvals.pop(next(iter(approvals))).ticket)
        request_state = secrets.token_urlsafe(16)
        approvals[request_state] = approval
        form = types.ElicitRequestFormParams(message=approval.prompt, requested_schema=FORM_SCHEMA)
        return types.InputRequiredResult(
            input_requests={"approval": types.ElicitRequest(params=form)},
            request_state=request_state,
        )

    def _format_prompt(self, call: ToolCall) -> str:
        """Return `call` on one line, with its defaults and with deceptive characters escaped."""
        tool = self._dispatcher.tools[call.name]
        arguments = get_arguments_with_defaults(call, tool)
        text = f"{call.name} {json.dumps(arguments, ensure_ascii=False)}"
        warning = "This cannot be undone. " if tool.effect == "irreversible" else ""
        return f"{warning}Run {''.join(map(_escape_character, text))}?"

    async def _apply_decision(self, call: ToolCall, ticket: str, result: object) -> Response:
        if not (
            isinstance(result, types.ElicitResult)
            and result.action == "accept"
            and (result.content or {}).get("approve") is True
        ):
            return self._dispatcher.decline(ticket)
        if self._thread and not self._dispatcher.tools[call.name].is_async:
            return await asyncio.to_thread(self._dispatcher.approve, ticket)
        # An approved write runs to completion even if the client disconnects.
        return await asyncio.shield(self._dispatcher.aapprove(ticket))


def supports_forms(capabilities: types.ClientCapabilities | None) -> bool:
    """Return whether the client supports form mode, which an empty capability implies."""
    modes = capabilities.elicitation if capabilities else None
    return modes is not None and (modes.form is not None or modes.url is None)


def _hash_call(call: ToolCall) -> str:
    return compute_fingerprint([call.name, call.arguments])


def _escape_character(character: str) -> str:
    """Escape what is deceptive, and non-ASCII symbols, which can resemble JSON punctuation."""
    is_letter = character.isalnum() and unicodedata.bidirectional(character) == "L"
    if (character.isascii() or is_letter) and not is_deceptive_character(character):
        return character
    return json.dumps(character)[1:-1]
