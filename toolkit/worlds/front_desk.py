"""Lesson 01's application: two calendar tools, with calls and responses as dicts."""

import datetime as dt
import json
from collections.abc import Mapping
from typing import Any

from toolkit import Dispatcher, Tool, ToolCall, ToolError, ToolSpec
from toolkit.worlds.cafe import TODAY, Cafe

SYSTEM_PROMPT = f"You help the staff of a café. Today is {TODAY:%A}, {TODAY}."


def _build_spec(name: str, description: str, /, **parameters: str) -> dict[str, Any]:
    """Return a spec in which each of `parameters` (name to description) is a required string."""
    return {
        "name": name,
        "description": description,
        "parameters": {
            "type": "object",
            "properties": {
                key: {"type": "string", "description": text} for key, text in parameters.items()
            },
            "required": list(parameters),
            "additionalProperties": False,
        },
    }


class FrontDesk:
    """A new café's calendar, with its tool specs and a dispatcher for them."""

    def __init__(self) -> None:
        self.calendar = Cafe().calendar
        self.specs = {
            spec["name"]: spec
            for spec in (
                _build_spec(
                    "register_event",
                    "Put one new event in the café's calendar.",
                    date="Like 2026-12-31",
                    time="24-hour, like 09:30",
                    title="A few words",
                ),
                _build_spec("list_events", "List one day's events.", date="Like 2026-12-31"),
            )
        }
        register_spec, list_spec = (ToolSpec(**spec) for spec in self.specs.values())
        self._dispatcher = Dispatcher(
            [
                Tool.from_schema(register_spec, self._register_event, effect="write"),
                Tool.from_schema(list_spec, self._list_events, effect="read"),
            ]
        )

    def answer(self, call: Mapping[str, Any]) -> dict[str, Any]:
        """Validate and execute `call`, and return the response as the model receives it."""
        response = self._dispatcher.dispatch(ToolCall(**call))
        return {"call_id": call.get("id", ""), **json.loads(response.text)}

    def _register_event(self, date: str, time: str, title: str) -> dict[str, Any]:
        try:
            outcome = self.calendar.register_event(date, time, title)
        except ValueError:
            raise ToolError("Write the date like 2026-12-31, and the time like 09:30.") from None
        if outcome["status"] == "clash":
            raise ToolError(f"{time} on {date} is taken. Ask for another time.")
        return {"event_id": outcome["event_id"]}

    def _list_events(self, date: str) -> list[dict[str, Any]]:
        try:
            return self.calendar.events(dt.date.fromisoformat(date))
        except ValueError:
            # An empty list would incorrectly tell the model that the date has no events.
            raise ToolError("Write the date like 2026-12-31.") from None
