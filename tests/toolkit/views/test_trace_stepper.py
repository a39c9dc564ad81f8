import asyncio

import pytest

from toolkit import Agent, Dispatcher, ToolCall
from toolkit.models import ScriptedModel
from toolkit.views.trace_stepper import get_actor_views, render_step, trace_stepper
from toolkit.worlds.cafe import KIM, Cafe

DISPATCHER = Dispatcher(Cafe().tools("get_stock"))


def run_agent(*turns, steps=10, text="Any mugs?"):
    model = ScriptedModel(turns, repeat_last=True)
    return asyncio.run(Agent(model, DISPATCHER, steps).run(text, KIM))


def create_stock_call(sku):
    return ToolCall("get_stock", {"sku": sku})


def test_actor_sees_only_its_own_events():
    run = run_agent(create_stock_call("B"), "Seven.")
    visible = {
        actor: list(view.events) for actor, view in get_actor_views(run, DISPATCHER, 6).items()
    }
    assert visible == {
        "person": [1, 6],
        "model": [1, 2, 5, 6],
        "dispatcher": [2, 3, 4, 5],
        "tool": [],
    }
    assert list(get_actor_views(run, DISPATCHER, 4)["model"].events) == [1, 2]


def test_tool_sees_only_its_current_accepted_call():
    run = run_agent([create_stock_call(1), create_stock_call("A"), create_stock_call("B")], "Done.")
    tool = [get_actor_views(run, DISPATCHER, n + 1)["tool"].events for n in range(len(run.trace))]
    assert [list(events.values()) for events in tool if len(events) == 1] == [
        ['run get_stock {"sku": "A"}'],
        ['run get_stock {"sku": "B"}'],
    ]


def test_output_size_does_not_grow_with_run_length():
    run = run_agent(create_stock_call("B"), steps=200)
    early, late = (render_step(run, DISPATCHER, event_number) for event_number in (21, 801))
    assert len(late.html) < 1.1 * len(early.html)
    assert "Not shown: 396 earlier" in late.text


def test_event_text_is_escaped():
    assert (
        "<img" not in render_step(run_agent("<img src=x>", text="<img src=y>"), DISPATCHER, 2).html
    )


def test_out_of_range_event_number_raises():
    with pytest.raises(ValueError, match="got 0"):
        get_actor_views(run_agent("Hi."), DISPATCHER, 0)


def test_selecting_shorter_run_resets_slider():
    panel = trace_stepper(
        {"long": run_agent(create_stock_call("B")), "short": run_agent("Hi.")}, DISPATCHER
    )
    run_menu, controls, lanes, _ = panel.children
    slider, _, forward = controls.children
    slider.value = 30
    run_menu.value = "short"
    assert "Event 1 of 2" in lanes.value
    forward.click()
    forward.click()
    assert "Event 2 of 2" in lanes.value
