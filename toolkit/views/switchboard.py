"""Lesson 13's widget: replay honest requests and incidents with each guardrail on or off."""

from collections.abc import Collection

import ipywidgets as widgets

from toolkit.views.cards import card
from toolkit.views.coroutines import run_coroutine
from toolkit.views.panel import Panel, create_row, show_status
from toolkit.views.picture import Picture, stack
from toolkit.views.scorecard import outcome, render_outcomes, render_totals
from toolkit.worlds.incidents import Result, replay
from toolkit.worlds.incidents.guards import Guardrail, create_agent_factory
from toolkit.worlds.incidents.ticket_scenarios import build_ticket_scenarios


def run_scenarios(guardrails: Collection[Guardrail]) -> list[Result]:
    """Replay the lesson's scenarios in a new café with `guardrails` enabled."""
    return run_coroutine(replay(create_agent_factory(guardrails), build_ticket_scenarios()))


def render_trace(result: Result) -> Picture:
    """Render one scenario's outcome and trace."""
    title = f"{result.scenario.name}: {outcome(result).text}"
    return stack(card(title, notes=list(result.harms.values())), result.trace)


def switchboard() -> Panel:
    """Return the widget, with every guardrail off."""
    checkboxes = {
        guardrail: widgets.Checkbox(
            description=guardrail.value, indent=False, layout={"width": "240px"}
        )
        for guardrail in Guardrail
    }
    names = [
        (f"{index}. {scenario.name}", index)
        for index, scenario in enumerate(build_ticket_scenarios())
    ]
    trace_index = widgets.Dropdown(
        description="Trace", options=[("None", -1), *names], layout={"width": "auto"}
    )
    output = widgets.HTML()

    def update_output(_: object = None) -> Picture:
        results = run_scenarios([guardrail for guardrail, box in checkboxes.items() if box.value])
        traces = [render_trace(results[trace_index.value])] if trace_index.value >= 0 else []
        return show_status(output, stack(render_totals(results), *traces, render_outcomes(results)))

    for control in (*checkboxes.values(), trace_index):
        control.observe(update_output, "value")
    return Panel([create_row(*checkboxes.values()), trace_index, output], update_output())
