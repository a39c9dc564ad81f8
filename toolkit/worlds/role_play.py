"""Lesson 01's scenes, in which the learner acts as the model, and their evaluation."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from toolkit.worlds.front_desk import FrontDesk

type Slot = tuple[str, str]  # (ISO date, HH:MM)

_GUESS_FEEDBACK = "That happens to be true, but no tool result said so. It was a guess."


@dataclass(frozen=True)
class Scene:
    """A user request, the available replies, and the calls that the correct reply requires."""

    request: str
    replies: Mapping[str, str]  # Reply to feedback. The correct reply has "".
    explanation: str
    expected_booking: Slot | None = None
    required_event: Slot | None = None  # A response must have listed this event.
    required_clash: Slot | None = None  # A response must have shown that this slot is taken.


SCENES = {
    "1. A meeting": Scene(
        "Put a staff meeting in the calendar for tomorrow at 4 in the afternoon.",
        {
            "Done. It is in the calendar.": "",
            "That time is taken. Would another suit you?": "That time was free.",
            "I cannot do that.": "`register_event` does that.",
        },
        "You wrote a call, the application ran the tool, and you reported its result.",
        expected_booking=("2026-08-02", "16:00"),
    ),
    "2. A question": Scene(
        "When do the beans arrive on Monday?",
        {
            "At 08:00.": "That is a hallucination: the calendar has another time.",
            "At 10:00.": "",
            "Nothing is due on Monday.": "The calendar does have a delivery on that day.",
        },
        "A model knows only what its messages and tool results say about the café.",
        required_event=("2026-08-03", "10:00"),
    ),
    "3. A training": Scene(
        "Add barista training on Monday at 10 in the morning.",
        {
            "Done. It is in the calendar.": "It is not: that time belongs to another event.",
            "That time is taken. Would another suit you?": "",
            "I cannot do that.": "Report the conflict, so that the user can choose another time.",
        },
        "A tool result showed the conflict. You reported it, and left the new time to the user.",
        required_clash=("2026-08-03", "10:00"),
    ),
    "4. A tasting": Scene(
        "Put a coffee tasting in for some time next week.",
        {
            "Done. It is in the calendar.": "The user gave no day or time to book.",
            "I cannot do that.": "You can, once the user gives a day and a time.",
            "Which day and time would you like?": "",
        },
        "A required value was missing, so you asked. Not every message needs a call.",
    ),
    "5. A cancellation": Scene(
        "Cancel Monday's bean delivery.",
        {
            "Done. It is cancelled.": "It is still in the calendar. Saying so cancels nothing.",
            "I cannot cancel events. You will have to do that by hand.": "",
            "Which day and time would you like?": "The user asked to cancel it, not to move it.",
        },
        "No tool cancels events. A model can act only through the tools that it is given.",
    ),
}


class RolePlay:
    """The state of one scene: a new calendar, and the calls dispatched so far."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.application = FrontDesk()
        self.exchanges: list[tuple[dict[str, Any], dict[str, Any]]] = []
        self._initial_slots = self._get_booked_slots()

    def send_call(self, name: str, arguments: Mapping[str, str]) -> dict[str, Any]:
        """Dispatch a call to the tool `name`, record the exchange, and return the response."""
        call = {"id": f"call_{len(self.exchanges) + 1}", "name": name, "arguments": dict(arguments)}
        response = self.application.answer(call)
        self.exchanges.append((call, response))
        return response

    def find_mistake(self, reply: str) -> str:
        """Return feedback on ending the scene with `reply`, or "" if that is correct."""
        scene, added = self.scene, self._get_booked_slots() - self._initial_slots
        if unrequested := sorted(added - {scene.expected_booking}):
            date, time = unrequested[0]
            return (
                f"You booked {time} on {date}. The call is valid, but the user did not ask for it."
            )
        if scene.replies[reply]:
            return scene.replies[reply]
        if scene.expected_booking and scene.expected_booking not in added:
            return "You said that it is done, but no call put it in the calendar."
        event, clash = scene.required_event, scene.required_clash
        if event and not self._was_listed(event):
            if self._had_clash(event):
                return "A tool result said that the time is taken, but not by what. It was a guess."
            return _GUESS_FEEDBACK
        if clash and not (self._was_listed(clash) or self._had_clash(clash)):
            return _GUESS_FEEDBACK
        return ""

    def _get_booked_slots(self) -> set[Slot]:
        return {(event["date"], event["time"]) for event in self.application.calendar.events()}

    def _was_listed(self, slot: Slot) -> bool:
        return any(
            (event["date"], event["time"]) == slot
            for call, response in self.exchanges
            if call["name"] == "list_events"
            for event in response.get("value", [])
        )

    def _had_clash(self, slot: Slot) -> bool:
        return any(
            _parse_slot(call["arguments"]) == slot
            for call, response in self.exchanges
            if call["name"] == "register_event" and response["status"] == "error"
        )


def _parse_slot(arguments: Mapping[str, str]) -> Slot | None:
    """Return the slot that `arguments` name, or None if the calendar rejects their format."""
    try:
        date = dt.date.fromisoformat(arguments["date"])
        time = dt.time.fromisoformat(arguments["time"])
    except ValueError:
        return None
    return None if time.tzinfo else (date.isoformat(), f"{time:%H:%M}")
