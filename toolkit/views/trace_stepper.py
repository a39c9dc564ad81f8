"""Lesson 06's widget: step through a run's trace, and see what is visible to each actor."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import ipywidgets as widgets
from markupsafe import Markup

from toolkit import Dispatcher, Run
from toolkit.core import call_text, truncate_text
from toolkit.views.markup import MUTED_STYLE, get_color, render_frame, tag
from toolkit.views.panel import Panel, show_status
from toolkit.views.picture import Picture

LANES = ("person", "model", "dispatcher", "tool")
MAX_VISIBLE_EVENTS = 5  # Per lane, so that rendering time does not grow with the run.


@dataclass(frozen=True)
class ActorView:
    """What is visible to one actor: its initial state, and event texts by event number."""

    initial_state: str
    events: dict[int, str]


def get_actor_views(run: Run, dispatcher: Dispatcher, event_number: int) -> dict[str, ActorView]:
    """Return each actor's view of `run` after the 1-based `event_number`.

    Raise ValueError if `event_number` is out of range.
    """
    if not 1 <= event_number <= len(run.trace):
        raise ValueError(f"`event_number` must be from 1 to {len(run.trace)}, got {event_number}.")
    visible_events: dict[str, dict[int, str]] = {actor: {} for actor in (*LANES, *run.trace.actors)}
    for number, (sender, receiver, text) in enumerate(run.trace[:event_number], 1):
        visible_events[sender][number] = visible_events[receiver][number] = text
    names = ", ".join(dispatcher.tools) or "none"
    caller_id = run.caller.id if run.caller else "nobody"
    initial_state = {
        "person": "Only the chat",
        "model": f"The tool definitions: {names}",
        "dispatcher": f"The tools, their context, and who is signed in: {caller_id}",
    }
    lanes = {
        actor: ActorView(initial_state.get(actor, ""), events)
        for actor, events in visible_events.items()
    }
    return {**lanes, "tool": _get_tool_view(run, event_number)}


def _get_tool_view(run: Run, event_number: int) -> ActorView:
    """Return the tool's view, which has only the current call and none of the conversation."""
    event = run.trace[event_number - 1]
    if "tool" not in event[:2]:
        return ActorView("Nothing: it is not running", {})
    start = event_number if event.receiver == "tool" else event_number - 1
    events = {number: run.trace[number - 1].text for number in range(start, event_number + 1)}
    # Index from the end: a deserialized run lacks its earlier responses.
    remaining_count = sum(
        later[:2] == ("dispatcher", "model") for later in run.trace[event_number:]
    )
    if 0 < remaining_count <= len(run.responses) and (call := run.responses[-remaining_count].call):
        events[start] = f"run {call_text(call)}"
    return ActorView("This one call, and the caller or context if it asks for them", events)


def render_step(run: Run, dispatcher: Dispatcher, event_number: int) -> Picture:
    """Render a lane for each actor, highlighting `event_number` where it is visible."""
    lanes = get_actor_views(run, dispatcher, event_number)
    sender, receiver, _ = run.trace[event_number - 1]
    title = f"Event {event_number} of {len(run.trace)}: {sender} → {receiver}"
    text, columns = [title], []
    for actor, view in lanes.items():
        role = {receiver: " receives", sender: " sends"}.get(actor, "")
        latest = {
            n: truncate_text(view.events[n], 160) for n in list(view.events)[-MAX_VISIBLE_EVENTS:]
        }
        hidden_count = len(view.events) - len(latest)
        notes = [
            truncate_text(view.initial_state, 200),
            *[f"Not shown: {hidden_count} earlier"] * bool(hidden_count),
        ]
        text += [actor + role, *(f"  {note}" for note in notes)]
        text += [f"  {number}. {message}" for number, message in latest.items()]
        border_color = get_color("pending") if role else get_color("neutral", 0.4)
        columns.append(
            tag(
                "div",
                tag("div", tag("b", actor), role),
                *(tag("div", note, style=f"{MUTED_STYLE};font-size:12px") for note in notes),
                *(
                    _render_event(number, message, number == event_number)
                    for number, message in latest.items()
                ),
                style=f"flex:1 1 0;min-width:0;padding-top:4px;border-top:3px solid {border_color}",
            )
        )
    row = tag("div", *columns, style="display:flex;gap:12px;margin-top:6px")
    return Picture("\n".join(text), render_frame(tag("b", title), row, style="max-width:860px"))


def _render_event(number: int, message: str, is_current: bool) -> str:
    background = get_color("pending", 0.25) if is_current else get_color("neutral", 0.13)
    style = f"margin-top:5px;padding:3px 7px;border-radius:5px;background-color:{background}"
    # Compact JSON has no spaces, so add break points after commas and colons.
    pieces = Markup("<wbr>").join(re.split("(?<=[,:])", message))
    return tag("div", tag("b", number), " ", pieces, style=f"{style};font-size:12px")


def trace_stepper(runs: Mapping[str, Run], dispatcher: Dispatcher) -> Panel:
    """Return the widget for labeled `runs` that used `dispatcher`, opened at the first tool call.

    Raise ValueError if `runs` is empty or a run has no trace.
    """
    if not runs or not all(run.trace for run in runs.values()):
        raise ValueError('`runs` must have at least one run, each with a trace: {"A name": run}.')
    run_menu = widgets.Dropdown(description="Run", options=list(runs), layout={"width": "auto"})
    slider = widgets.IntSlider(1, min=1, description="Event", layout={"flex": "1"})
    back, forward = (widgets.Button(description=name) for name in ("Back", "Next"))
    lanes = widgets.HTML()

    def update_output(_: object = None) -> Picture:
        return show_status(lanes, render_step(runs[run_menu.value], dispatcher, slider.value))

    def reset_slider(_: object = None) -> None:
        slider.value = 1
        slider.max = len(runs[run_menu.value].trace)
        update_output()

    def move_slider(offset: int) -> None:
        slider.value += offset  # IntSlider clamps the value to its range.

    reset_slider()
    receivers = [event.receiver for event in runs[run_menu.value].trace]
    slider.value = receivers.index("tool") + 1 if "tool" in receivers else 1
    run_menu.observe(reset_slider, "value")
    slider.observe(update_output, "value")
    back.on_click(lambda _: move_slider(-1))
    forward.on_click(lambda _: move_slider(1))
    return Panel([run_menu, widgets.HBox([slider, back, forward]), lanes], update_output())
