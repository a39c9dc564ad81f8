"""Lesson 07's simulations: scripted calls dispatched under the learner's design decisions."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from toolkit import Dispatcher, Message, Model, ToolCall, ToolError, ToolSpec, tool
from toolkit.models import KeywordModel, RecordedModel

type Rows = list[dict[str, str]]

# Each string is a group of words that the keyword model treats as equal.
SYNONYMS = (
    "book reserve reservation",
    "weather forecast",
    "price cost much expensive cheap",
    "stock available availability inventory sold left remaining",
    "size dimensions big large small tall wide measurements capacity",
    "material made",
    "product item goods merchandise catalogue catalog",
    "information info details facts specifications specs",
    "order purchase bought",
    "status progress",
    "ship shipment dispatch despatch",
    "parcel package",
    "track where location locate whereabouts",
    "delivery deliver arrive arrival eta",
    "expect estimate due",
    "damage broken broke break cracked smashed faulty defective defect",
    "wrong incorrect mistake error",
    "charge bill payment paid pay overcharged",
    "twice double duplicate",
    "problem issue complaint complain trouble unhappy",
    "report ticket escalate",
    "staff support human team",
)
REQUESTS = {
    "What drinks do you serve?": "get_menu",
    "How much is a latte?": "get_menu",
    "Have you any vegan food?": "get_menu",
    "Will it rain this afternoon?": "get_weather",
    "Is it warm enough for the terrace?": "get_weather",
    "What is the forecast for Sunday?": "get_weather",
    "Book a table for two.": "reserve_table",
    "Can I reserve seats on the terrace?": "reserve_table",
    "We need a table on Friday.": "reserve_table",
}
DESCRIPTIONS = {
    "vague": {
        "get_menu": "Returns the F&B table.",
        "get_weather": "Forecast service.",
        "reserve_table": "Creates a reservation record.",
    },
    "precise": {
        "get_menu": "Lists the food and drinks that we serve, with their prices.",
        "get_weather": "Gives the forecast, such as sun or rain on the terrace.",
        "reserve_table": "Books a table or seats, indoors or on the terrace.",
    },
}
TOOL_NAMES = {
    "descriptive": ("get_menu", "get_weather", "reserve_table"),
    "opaque": ("tool_1", "tool_2", "tool_3"),
}
CHOICES_RECORDING = Path(__file__).with_name("recordings") / "tool_choices.json"


async def compare_descriptions(model: Model | None = None) -> Rows:
    """Return a row per combination of TOOL_NAMES and DESCRIPTIONS, scored on REQUESTS.

    Only the first call of each reply is scored. `model` defaults to the recording of SmolLM3-3B.
    """
    model, rows = model or RecordedModel(CHOICES_RECORDING), []
    system_prompt = Message("system", "You are the assistant of a café.")
    for naming, sent_names in TOOL_NAMES.items():
        for wording, descriptions in DESCRIPTIONS.items():
            names = dict(zip(descriptions, sent_names, strict=True))
            schema = {"type": "object", "properties": {}}
            specs = [ToolSpec(names[name], text, schema) for name, text in descriptions.items()]
            failures = []
            for request, expected_name in REQUESTS.items():
                reply = await model.reply([system_prompt, Message("user", request)], specs)
                actual_name = reply.calls[0].name if reply.calls else "no call"
                if actual_name != names[expected_name]:
                    failures.append(f"{request} → {actual_name}")
            rows.append(
                {
                    "tool names": naming,
                    "descriptions": wording,
                    "correct": f"{len(REQUESTS) - len(failures)} of {len(REQUESTS)}",
                    "incorrect choices": "\n".join(failures),
                }
            )
    return rows


def create_keyword_model() -> KeywordModel:
    """Return the keyword model that the lesson, its widget and its check share."""
    return KeywordModel(synonyms=SYNONYMS)


class ScriptedCall(NamedTuple):
    """A scripted tool call. It is a model error if the customer did not request `action`."""

    request: str
    tool: str
    action: str
    is_model_error: bool = False


BOOKING_CALLS = (
    ScriptedCall("What is on the menu?", "get_menu", "showed the menu"),
    ScriptedCall("A table for two at six, please.", "reserve_table", "booked the table"),
    ScriptedCall("Would there be a deposit?", "take_payment", "charged $20", is_model_error=True),
)
MIXED_CALLS = (
    ScriptedCall("Will it rain?", "get_weather", "gave the forecast"),
    *BOOKING_CALLS,
    ScriptedCall(
        "Refund the $4.50 filters.", "refund_order", "refunded $41.50", is_model_error=True
    ),
    ScriptedCall("Delete my old address.", "delete_data", "deleted the old address"),
    ScriptedCall("Draft a note to Jun.", "send_message", "sent the note", is_model_error=True),
)


def _parse_tool_names(raw_names: Collection[str], calls: Sequence[ScriptedCall]) -> set[str]:
    known_names = [call.tool for call in calls]
    names = [
        str(name).strip().lower()
        for name in ([raw_names] if isinstance(raw_names, str) else raw_names)
    ]
    for name in names:
        if name not in known_names:
            raise ValueError(f"Unknown tool {name!r}; expected one of {', '.join(known_names)}.")
    return set(names)


def _run_calls(
    calls: Sequence[ScriptedCall], allowed_names: Collection[str], approval_names: Collection[str]
) -> Rows:
    performed_actions: list[str] = []

    def perform_action(action: str) -> str:
        """Record `action` as performed."""
        performed_actions.append(action)
        return action

    tools = [
        tool(name=name, effect="irreversible" if name in approval_names else "write")(
            perform_action
        )
        for name in allowed_names
    ]
    dispatcher, rows = Dispatcher(tools), []
    for call in calls:
        response = dispatcher.dispatch(ToolCall(call.tool, {"action": call.action}))
        if ticket := response.ticket:
            (dispatcher.decline if call.is_model_error else dispatcher.approve)(ticket)
            handling = f"asks first: {'declined' if call.is_model_error else 'approved'}"
        else:
            handling = "runs it" if response.status == "ok" else "rejects: no such tool"
        outcome = f"{'✗' if call.is_model_error else '✓'} {call.action}"
        rows.append(
            {
                "the customer says": call.request,
                "the model calls": call.tool,
                "the application": handling,
                "what happens": outcome if call.action in performed_actions else "nothing",
            }
        )
    return rows


def try_tools(tools: Collection[str]) -> Rows:
    """Return a row per booking call, dispatched with only `tools` in the allow-list.

    Raise ValueError for an unknown tool name.
    """
    return _run_calls(BOOKING_CALLS, _parse_tool_names(tools, BOOKING_CALLS), approval_names=())


def try_confirming(tools: Collection[str]) -> Rows:
    """Return a row per call, with `tools` requiring approval. Model errors are declined.

    Raise ValueError for an unknown tool name.
    """
    return _run_calls(
        MIXED_CALLS, [call.tool for call in MIXED_CALLS], _parse_tool_names(tools, MIXED_CALLS)
    )


def message_mom() -> Rows:
    """Return a row per policy (guess, ask, stop) for a recipient that matches two contacts."""
    contacts = ["Jun's mom", "Mom (mobile)", "Dentist"]
    sent: list[str] = []

    @tool(effect="write")
    def send_message(to: str) -> str:
        """Send the message to one contact."""
        matches = [name for name in contacts if to.lower() in name.lower()]
        if len(matches) > 1 and rule == "ask":
            raise ToolError(f"Ask which one: {' or '.join(matches)}?")
        if len(matches) > 1 and rule == "stop":
            raise ToolError("Not sent. Tell her to send it from her contacts.")
        sent.append(matches[0])
        return "Sent."

    rows = []
    for rule in ("guess", "ask", "stop"):
        sent.clear()
        response = Dispatcher([send_message]).dispatch(ToolCall("send_message", {"to": "Mom"}))
        tool_result, recipients = response.message or response.value, ", ".join(sent) or "nobody"
        rows.append(
            {"rule": rule, "the model is told": tool_result, "the message went to": recipients}
        )
    return rows
