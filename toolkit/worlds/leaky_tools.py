"""Trace where secrets leak, given two tools, a faulty update and a set of guardrails."""

from base64 import b64encode
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from pydantic import BaseModel, SecretStr

from toolkit import Context, Dispatcher, ToolCall, ToolError, tool
from toolkit.core import mask_secrets
from toolkit.worlds.cafe import ENVIRONMENT, SECRETS

REQUIRED_SETTINGS = {"lookup_order": ["ORDER_SERVICE_URL"], "create_ticket": ["SUPPORT_TOKEN"]}
CALLS = (
    ToolCall("lookup_order", {"order_id": "A-17"}),
    ToolCall("create_ticket", {"subject": "Where is A-17?"}),
)


class Update(StrEnum):
    """A change that makes one tool log an error message and raise it as a `ToolError`."""

    NONE = "None: both tools are unchanged"
    SETTINGS = "lookup_order quotes its settings in an error"
    OWN_TOKEN = "create_ticket quotes its own token in an error"
    ENCODED = "create_ticket quotes its own token, in base64"
    GLOBAL = "lookup_order reads the database password from a global"


class Guardrail(StrEnum):
    SCOPE = "Give each tool only what it needs"
    SECRET_STR = "Inject secrets as SecretStr"
    MASK_LOG = "Mask the café's secrets in the log"


class AnySettings(BaseModel):
    """A context that accepts any settings, so that only the guardrails restrict them."""

    plain: dict[str, str]
    wrapped: dict[str, SecretStr]

    def reveal_values(self) -> dict[str, str]:
        return self.plain | {name: s.get_secret_value() for name, s in self.wrapped.items()}


@dataclass(frozen=True)
class Flow:
    """The text observed at each location: either tool, the log and the model's messages."""

    locations: dict[str, str]

    def find_locations(self, secret: str) -> list[str]:
        """Return the locations that contain the secret named `secret`, verbatim or in base64."""
        encodings = SECRETS[secret], _encode_base64(SECRETS[secret])
        return [
            location
            for location, text in self.locations.items()
            if any(f in text for f in encodings)
        ]

    @property
    def leaks(self) -> list[tuple[str, str]]:
        """The (secret, location) pairs, excluding each secret in the tool that requires it."""
        occurrences = [
            (secret, location) for secret in SECRETS for location in self.find_locations(secret)
        ]
        return [
            (secret, location)
            for secret, location in occurrences
            if secret not in REQUIRED_SETTINGS.get(location, ())
        ]


def trace_secrets(update: Update, guardrails: Collection[Guardrail]) -> Flow:
    """Dispatch one call to each tool under `update` and `guardrails`, and return the `Flow`."""
    tool_settings: dict[str, dict[str, str]] = {}
    log: list[str] = []

    def log_error(text: str) -> ToolError:
        log.append(text)
        return ToolError(text)

    @tool(effect="read")
    def lookup_order(order_id: str, context: Context[AnySettings]) -> str:
        """Get the status of one order."""
        settings = tool_settings["lookup_order"] = context.reveal_values()
        log.append(f"Looking up {order_id}")
        if update is Update.SETTINGS:
            raise log_error(f"No reply. Settings: {settings}")
        if update is Update.GLOBAL:
            password = settings["DATABASE_PASSWORD"] = ENVIRONMENT["DATABASE_PASSWORD"]
            raise log_error(f"No reply from postgres://cafe:{password}@db.cafe.example")
        return "preparing"

    @tool(effect="write")
    def create_ticket(subject: str, context: Context[AnySettings]) -> str:
        """Open a support ticket."""
        settings = tool_settings["create_ticket"] = context.reveal_values()
        log.append(f"Opening a ticket: {subject}")
        if update is Update.OWN_TOKEN:
            raise log_error(f"The service rejected the token {settings['SUPPORT_TOKEN']}")
        if update is Update.ENCODED:
            raise log_error(
                f"The service rejected the header {_encode_base64(settings['SUPPORT_TOKEN'])}"
            )
        return "T3"

    contexts = {
        name: _build_context(required_names, guardrails)
        for name, required_names in REQUIRED_SETTINGS.items()
    }
    dispatcher = Dispatcher([lookup_order, create_ticket], contexts)
    messages = [dispatcher.dispatch(call).text for call in CALLS]
    if Guardrail.MASK_LOG in guardrails:
        log = mask_secrets(log, tuple(SECRETS.values()))
    in_tools = {name: str(settings) for name, settings in tool_settings.items()}
    return Flow({**in_tools, "log": "\n".join(log), "model": "\n".join(messages)})


def _build_context(
    required_names: list[str], guardrails: Collection[Guardrail]
) -> dict[str, dict[str, str]]:
    context: dict[str, dict[str, str]] = {"plain": {}, "wrapped": {}}
    for name in required_names if Guardrail.SCOPE in guardrails else ENVIRONMENT:
        is_wrapped = name in SECRETS and Guardrail.SECRET_STR in guardrails
        context["wrapped" if is_wrapped else "plain"][name] = ENVIRONMENT[name]
    return context


def _encode_base64(secret: str) -> str:
    return b64encode(secret.encode()).decode()
