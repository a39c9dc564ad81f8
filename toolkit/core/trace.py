"""A trace: the messages between components, in order. A notebook shows it as a diagram."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from toolkit.core import diagram
from toolkit.core.messages import Gate, Response, ToolCall


class Event(NamedTuple):
    """One message. An event whose sender is its receiver is rendered as a note."""

    sender: str
    receiver: str
    text: str


class Trace(list[Event]):
    """A JSON-serializable list of events: `Trace([("person", "model", "Where is A1?")])`."""

    def __init__(self, events: Iterable[Sequence[str]] = ()) -> None:
        super().__init__()
        for event in events:
            if isinstance(event, str) or len(event) != 3:
                raise ValueError(f"An event must be (sender, receiver, text), got {event!r}.")
            self.add(*event)

    def add(self, sender: str, receiver: str, text: object) -> None:
        """Append one event."""
        self.append(Event(str(sender), str(receiver), str(text)))

    def add_response(self, response: Response, *, with_call: bool = True) -> None:
        """Add the events of a call. Pass `with_call=False` if the trace has the call already.

        They hold only what the model wrote or may read: never a ticket or a context value.
        """
        call = response.call
        if call and with_call:
            self.add("model", "dispatcher", call_text(call))
        if call and did_function_run(response):
            self.add("dispatcher", "tool", f"run {call.name}")
            if response.gate is Gate.RUN and response.exception is None:
                self.add("dispatcher", "dispatcher", "stopped waiting")
            elif response.gate is Gate.RUN:
                self.add("tool", "dispatcher", f"raised {type(response.exception).__name__}")
            else:
                self.add("tool", "dispatcher", "returned a value")
        self.add("dispatcher", "model", response.text)

    @property
    def actors(self) -> list[str]:
        """The participants: the person, then the others in order of first appearance."""
        names = dict.fromkeys(name for event in self for name in event[:2])
        return sorted(names, key=lambda name: name != "person")

    def __repr__(self) -> str:
        return diagram.render_text(self) if self else "(an empty trace)"

    def _repr_html_(self) -> str:
        return diagram.render_html(self, self.actors) if self else repr(self)


def did_function_run(response: Response) -> bool:
    """Return whether the call passed every gate and reached the tool's function."""
    return response.gate in (None, Gate.RUN, Gate.RESULT) and not response.repeated


def format_arguments(call: ToolCall) -> str:
    """Return the arguments of `call` as text, whether they are text or a dict."""
    if isinstance(call.arguments, str):
        return call.arguments
    try:
        return json.dumps(call.arguments, ensure_ascii=False)
    except TypeError, ValueError, RecursionError:
        return "(arguments that are not JSON)"


def call_text(call: ToolCall) -> str:
    """Return `call` on one line: the tool's name, then its arguments."""
    return f"{call.name} {format_arguments(call)}"
