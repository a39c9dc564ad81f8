"""What the course teaches. Other packages import only the names below, and those of `toolkit`.

Read the modules in this order. The first three are one whole dispatch.

One call     messages, tools, dispatch
Its gates    context, approval, execution, results
Many calls   conversation, agent, turn_executor, run, trace
Only once    ledger, idempotency, resumption, answers
As needed    validation/, masking, background, run_digest, approval_display, diagram
"""

from toolkit.core.answers import Answer
from toolkit.core.approval import DECLINED
from toolkit.core.approval_display import get_arguments_with_defaults, is_deceptive_character
from toolkit.core.conversation import find_last_assistant_index
from toolkit.core.ledger import Ledger, compute_fingerprint
from toolkit.core.masking import MASK, mask_secrets
from toolkit.core.messages import (
    OUTCOME_UNKNOWN_MESSAGE,
    CallRejectedError,
    Gate,
    Status,
    truncate_text,
)
from toolkit.core.results import TOOL_CRASHED_MESSAGE
from toolkit.core.tools import PORTABLE_NAME_PATTERN, Effect, validate_timeout
from toolkit.core.trace import call_text, did_function_run, format_arguments
from toolkit.core.validation.json_parsing import parse_arguments

__all__ = [
    "DECLINED",
    "MASK",
    "OUTCOME_UNKNOWN_MESSAGE",
    "PORTABLE_NAME_PATTERN",
    "TOOL_CRASHED_MESSAGE",
    "Answer",
    "CallRejectedError",
    "Effect",
    "Gate",
    "Ledger",
    "Status",
    "call_text",
    "compute_fingerprint",
    "did_function_run",
    "find_last_assistant_index",
    "format_arguments",
    "get_arguments_with_defaults",
    "is_deceptive_character",
    "mask_secrets",
    "parse_arguments",
    "truncate_text",
    "validate_timeout",
]
