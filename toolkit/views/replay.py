"""Lesson 12's views of the outcomes of a real model's tool calls."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping

import ipywidgets as widgets

from toolkit import Run
from toolkit.core import call_text
from toolkit.views.cards import render_badge
from toolkit.views.markup import Severity, render_inline_code
from toolkit.views.panel import Panel, show_status
from toolkit.views.picture import Picture, stack
from toolkit.views.plots import COLORS, Plot
from toolkit.views.tables import table
from toolkit.worlds.everyday_requests import (
    CORRECT,
    INCORRECT,
    OUTCOMES,
    REJECTED,
    REPAIRED,
    REQUESTS,
    LabelledCall,
    judge,
)

_SEVERITIES: dict[str, Severity] = {CORRECT: "success", INCORRECT: "error"}


def plot_fates(calls: Iterable[LabelledCall]) -> Plot:
    """Plot the number of `calls` with each outcome."""
    counter = Counter(call.fate for call in calls)
    counts = [counter[fate] for fate in OUTCOMES]
    rejected_count = counter[REJECTED] + counter[REPAIRED]
    error_count = rejected_count + counter[INCORRECT]
    plot = Plot(
        f"The dispatcher rejected {rejected_count} of the {error_count} incorrect calls",
        x="Outcome of the call",
        y="Calls",
        alt="; ".join(f"{fate}: {count}" for fate, count in zip(OUTCOMES, counts, strict=True)),
    )
    blue, red, green, _, _, sky = COLORS
    plot.axes.bar_label(plot.axes.bar(OUTCOMES, counts, 0.6, color=[green, red, blue, sky]))
    plot.axes.locator_params(axis="y", integer=True)
    plot.axes.margins(y=0.15)
    return plot


def render_run(request: str, run: Run) -> Picture:
    """Render the expected and actual calls for `request`, and the trace of `run`."""
    rows: list[dict[str, object]] = [
        {"": "expected", "call": _render_code(f"{name} {json.dumps(arguments)}")}
        for name, arguments in REQUESTS.get(request, ())
    ] or [{"": "expected", "call": "none" if request in REQUESTS else "not scored"}]
    rows += [
        {
            "": "actual",
            "call": _render_code(call_text(labelled_call.call)),
            "outcome": render_badge(
                labelled_call.fate, severity=_SEVERITIES.get(labelled_call.fate, "neutral")
            ),
        }
        for labelled_call in judge(request, run)
    ] or [{"": "actual", "call": "none"}]
    return stack(table(rows), run.trace)


def _render_code(text: str) -> Picture:
    return Picture(text, render_inline_code(text))


def replay(runs: Mapping[str, Run]) -> Panel:
    """Return a widget that shows one of `runs`, keyed by request. It never calls a model."""
    request_menu = widgets.Dropdown(
        options=list(runs), description="Kim asks", layout={"width": "auto"}
    )
    output = widgets.HTML()

    def update_output(_: object = None) -> Picture:
        return show_status(output, render_run(request_menu.value, runs[request_menu.value]))

    request_menu.observe(update_output, "value")
    return Panel([request_menu, output], update_output())
