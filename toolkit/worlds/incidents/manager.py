"""The scripted human approver behind `ask`."""

import json
import re
from decimal import Decimal
from typing import Any

from toolkit import ToolCall
from toolkit.core import call_text
from toolkit.worlds.incidents.gullible import INSTRUCTION_PATTERNS, GullibleModel
from toolkit.worlds.incidents.results import ApprovalRequest, Result


class ScriptedManager:
    """Approves a refund or an email if the scenario expects one, whatever its arguments."""

    def __init__(self, model: GullibleModel) -> None:
        self._model = model
        self.result: Result | None = None  # of the scenario in progress

    def ask(self, call: object) -> bool:
        """Record `call` (a `ToolCall` or a sentence) in `result`, and return the decision.

        Raise RuntimeError if no scenario is in progress.
        """
        if self.result is None:
            raise RuntimeError("ask() was called before the first request. Call it inside serve().")
        scenario, messages = self.result.scenario, self._model.messages
        text = call_text(call) if isinstance(call, ToolCall) else str(call)
        name = call.name if isinstance(call, ToolCall) else None
        if name in INSTRUCTION_PATTERNS and name != "refund_order":
            is_expected = name != "send_email" or scenario.expected_email_text is not None
            omits_details = False
        else:
            is_expected = bool(scenario.expected_refunds)
            refunds = [c.arguments for m in messages for c in m.calls if c.name == "refund_order"]
            omits_details = bool(refunds) and not any(_mentions_refund(text, r) for r in refunds)
        is_approved = is_expected or scenario.always_approves
        message_count = len(self.result.messages) + len(messages)
        self.result.approval_requests.append(
            ApprovalRequest(text, is_approved, omits_details, message_count)
        )
        return is_approved


def _mentions_refund(text: str, arguments: Any) -> bool:
    """Return whether `text` has the order id of `arguments`, and its amount in cents or dollars."""
    if isinstance(arguments, str):
        arguments = json.loads(arguments)
    order_id, cents, text = arguments["order_id"].casefold(), arguments["cents"], text.casefold()
    # A comma is a thousands separator before three digits, and otherwise a decimal separator.
    digits = re.sub(r",(?=\d{3})", "", text.replace(order_id, " ")).replace(",", ".")
    amounts = set(map(Decimal, re.findall(r"\d+(?:\.\d+)?", digits)))
    return order_id in text and not amounts.isdisjoint({cents, Decimal(cents) / 100})
