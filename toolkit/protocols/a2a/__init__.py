"""An Agent2Agent (A2A) server and client, built on the official SDK.

`server` exposes an `Agent` under an Agent Card. `remote_agent` wraps a remote agent in a tool.
"""

import logging

from toolkit.protocols.a2a.cards import agent_card, check_card
from toolkit.protocols.a2a.client import Outcome, remote_agent
from toolkit.protocols.a2a.discovery import CardError, read_card
from toolkit.protocols.a2a.executor import ask_caller
from toolkit.protocols.a2a.server import server

__all__ = [
    "CardError",
    "Outcome",
    "agent_card",
    "ask_caller",
    "check_card",
    "read_card",
    "remote_agent",
    "server",
]

# Without a handler, logging's last resort would print a traceback into the running cell for each
# invalid request. A program that configures logging still receives every record.
for _name in ("a2a", __name__):
    logging.getLogger(_name).addHandler(logging.NullHandler())
