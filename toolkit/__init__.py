"""The toolkit behind the course: the model only chooses; the application decides and acts."""

from toolkit.core.agent import Agent
from toolkit.core.context import Context
from toolkit.core.conversation import Message, Model, ModelError, Reply, Usage
from toolkit.core.dispatch import Dispatcher
from toolkit.core.execution import Retry
from toolkit.core.ledger import LedgerError
from toolkit.core.messages import (
    Caller,
    Gate,
    NotFound,
    OutcomeUnknownError,
    Response,
    Status,
    ToolCall,
    ToolError,
    ToolSpec,
    TryAgain,
)
from toolkit.core.run import AgentEvent, ResumeError, Run, Waiting
from toolkit.core.tools import Tool, tool
from toolkit.core.trace import Trace

__all__ = [
    "Agent",
    "AgentEvent",
    "Caller",
    "Context",
    "Dispatcher",
    "Gate",
    "LedgerError",
    "Message",
    "Model",
    "ModelError",
    "NotFound",
    "OutcomeUnknownError",
    "Reply",
    "Response",
    "ResumeError",
    "Retry",
    "Run",
    "Status",
    "Tool",
    "ToolCall",
    "ToolError",
    "ToolSpec",
    "Trace",
    "TryAgain",
    "Usage",
    "Waiting",
    "tool",
]
