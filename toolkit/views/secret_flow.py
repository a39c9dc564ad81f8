"""Lesson 04's widget: which secret reached which tool, log and message."""

import ipywidgets as widgets

from toolkit.views.cards import card, render_badge
from toolkit.views.panel import Panel, show_status
from toolkit.views.picture import Picture, stack
from toolkit.views.tables import table
from toolkit.worlds.cafe import SECRETS
from toolkit.worlds.leaky_tools import Flow, Guardrail, Update, trace_secrets


def render_flow(flow: Flow) -> Picture:
    """Render a table of secrets by location, above the log and the tool results."""
    leaks = flow.leaks

    def render_cell(secret: str, location: str) -> object:
        if (secret, location) in leaks:
            return render_badge("exposed", severity="error")
        return (
            render_badge("needed", severity="success")
            if location in flow.find_locations(secret)
            else "–"
        )

    rows = (
        {"secret": s, **{location: render_cell(s, location) for location in flow.locations}}
        for s in SECRETS
    )
    evidence = card(
        f"Exposures: {len(leaks)}",
        severity="error" if leaks else "success",
        rows=[("The log", flow.locations["log"]), ("The model reads", flow.locations["model"])],
    )
    return stack(table(rows), evidence)


def secret_flow() -> Panel:
    """Return the widget, opened on the lesson's first leak with every guardrail off."""
    full_width = {"width": "auto"}
    update = widgets.Dropdown(
        description="Change",
        options=[(option.value, option) for option in Update],
        value=Update.SETTINGS,
        layout=full_width,
    )
    checkboxes = {
        guardrail: widgets.Checkbox(description=guardrail.value, layout=full_width)
        for guardrail in Guardrail
    }
    output = widgets.HTML()

    def update_output(_: object = None) -> Picture:
        guardrails = [guardrail for guardrail, checkbox in checkboxes.items() if checkbox.value]
        return show_status(output, render_flow(trace_secrets(update.value, guardrails)))

    controls = [update, *checkboxes.values()]
    for control in controls:
        control.observe(update_output, "value")
    return Panel([*controls, output], update_output())
