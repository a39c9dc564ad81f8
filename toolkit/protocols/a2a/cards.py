"""Build and validate Agent Cards, which state an agent's identity, skills and endpoint."""

from collections.abc import Iterable, Mapping
from typing import Any

import httpx
from a2a.types import AgentCard
from a2a.utils.errors import InvalidParamsError
from a2a.utils.proto_utils import validate_proto_required_fields
from google.protobuf.json_format import ParseDict, ParseError


def agent_card(
    name: str,
    description: str,
    *,
    url: str,
    skills: Iterable[Mapping[str, Any]],
    version: str = "1.0.0",
) -> AgentCard:
    """Return the card of a text-only agent with a JSON-RPC endpoint at `url`.

    Each skill has `id`, `name`, `description` and `tags`. Raise ValueError if a field is invalid.
    """
    interface = {"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
    return check_card(
        {
            "name": name,
            "description": description,
            "version": version,
            "supportedInterfaces": [interface],
            "capabilities": {"streaming": True},
            "defaultInputModes": ["text/plain"],
            "defaultOutputModes": ["text/plain"],
            "skills": list(skills),
        }
    )


def check_card(card: AgentCard | Mapping[str, Any]) -> AgentCard:
    """Return a validated copy of `card`. Raise ValueError if a field is missing or invalid."""
    validated_card = AgentCard()
    try:
        if isinstance(card, AgentCard):
            validated_card.CopyFrom(card)
        else:
            ParseDict(dict(card), validated_card)
        validate_proto_required_fields(validated_card)
    except (ParseError, TypeError) as error:
        raise ValueError(f"Invalid Agent Card: {str(error).splitlines()[0]}") from None
    except InvalidParamsError as error:
        missing = ", ".join(violation["field"] for violation in (error.data or {})["errors"])
        raise ValueError(f"The Agent Card lacks required fields: {missing}.") from None
    return validated_card


def parse_origin(url: str) -> tuple[str, str, int] | None:
    """Return scheme, host and port as httpx parses them, or None if `url` is not an HTTP(S) URL."""
    try:
        parts = httpx.URL(url)
        if parts.scheme in ("http", "https") and parts.host and not parts.userinfo:
            return parts.scheme, parts.host, parts.port or (443 if parts.scheme == "https" else 80)
    except httpx.InvalidURL, UnicodeError:
        pass
    return None
