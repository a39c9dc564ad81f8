"""Lesson 03's widget: dispatch a call, and see the outcome of each check."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import ipywidgets as widgets

from toolkit import Caller, Dispatcher, Gate, Response, Status, ToolCall
from toolkit.core import call_text, did_function_run, format_arguments
from toolkit.views.cards import card, render_badge
from toolkit.views.drafts import Draft
from toolkit.views.markup import (
    MUTED_STYLE,
    SEVERITY_ICONS,
    Severity,
    get_color,
    render_code_block,
    render_frame,
    render_inline_code,
    tag,
)
from toolkit.views.panel import Panel, show_status
from toolkit.views.picture import Picture

type Outcome = Literal["passed", "stopped", "waiting", "ran", "raised", "not reached"]

_SEVERITIES: dict[Outcome, Severity] = {
    "passed": "success",
    "ran": "success",
    "stopped": "error",
    "raised": "error",
    "waiting": "pending",
    "not reached": "neutral",
}
_QUESTIONS = {
    Gate.ALLOW_LIST: "Is the tool registered?",
    Gate.ARGUMENTS: "Do they match the schema?",
    Gate.PERMISSION: "Is the caller authorized?",
    Gate.CONTEXT: "Is its context valid?",
    Gate.APPROVAL: "Is it approved?",
    Gate.RUN: "Runs the function.",
    Gate.RESULT: "Is it the declared type?",
}


@dataclass(frozen=True)
class GateReport:
    """The outcome of each gate for one dispatched call."""

    call: ToolCall
    caller: Caller | None
    response: Response
    outcomes: dict[Gate, Outcome]

    @property
    def ran(self) -> bool:
        return did_function_run(self.response)


def dispatch_call(dispatcher: Dispatcher, call: ToolCall, caller: Caller | None) -> GateReport:
    """Dispatch `call`, and report the outcome of each gate that applies to the tools.

    Raise TypeError if `dispatcher` has an async tool.
    """
    tools = dispatcher.tools.values()
    if async_names := [tool.name for tool in tools if tool.is_async]:
        raise TypeError(f"`dispatcher` must have only synchronous tools, got async {async_names}.")
    response = dispatcher.dispatch(call, caller)
    is_relevant = {
        Gate.PERMISSION: any(tool.requires or tool.caller_parameter for tool in tools),
        Gate.CONTEXT: any(tool.context_parameter for tool in tools),
        Gate.APPROVAL: any(tool.effect == "irreversible" for tool in tools),
        Gate.RESULT: False,
    }
    outcomes: dict[Gate, Outcome] = {}
    reached = True
    for gate in Gate:
        if gate is response.gate:
            reached = False
            if response.status is Status.PENDING:
                outcomes[gate] = "waiting"
            else:
                outcomes[gate] = "raised" if gate is Gate.RUN else "stopped"
        elif is_relevant.get(gate, True):
            passed: Outcome = "ran" if gate is Gate.RUN else "passed"
            outcomes[gate] = passed if reached else "not reached"
    return GateReport(call, caller, response, outcomes)


def render_report(report: GateReport) -> Picture:
    """Render the gates in order, whether the function ran, and the tool result."""
    response = report.response
    ran = "The function ran." if report.ran else "The function did not run."
    lines = [f"{call_text(report.call)} for {_get_caller_id(report.caller)}"]
    lines += [
        f"  {_get_gate_label(gate):<12}{_format_outcome(outcome)}"
        for gate, outcome in report.outcomes.items()
    ]
    lines += [f"{ran} The model reads:", f"  {response.text}"]
    html = render_frame(
        tag(
            "div",
            render_inline_code(call_text(report.call)),
            f" for {_get_caller_id(report.caller)}",
        ),
        tag(
            "div",
            *(_render_gate(gate, outcome) for gate, outcome in report.outcomes.items()),
            style="display:flex;flex-wrap:wrap;gap:8px;margin:10px 0",
        ),
        tag("div", render_badge(response.status), " ", tag("b", ran), " The model reads:"),
        render_code_block(response.text),
        style="max-width:860px",
    )
    return Picture("\n".join(lines), html)


def gates(
    dispatcher: Dispatcher,
    callers: Sequence[Caller | None] | Mapping[str, Caller | None],
    examples: Mapping[str, ToolCall] | Sequence[ToolCall],
) -> Panel:
    """Return the widget, which dispatches each call on `dispatcher`, starting with the first.

    `callers` and `examples` are lists, or dicts keyed by label. Raise ValueError if one is empty.
    """
    if not isinstance(callers, Mapping):
        callers = {_describe_caller(caller): caller for caller in callers}
    if not isinstance(examples, Mapping):
        examples = {call_text(call): call for call in examples}
    if not callers or not examples:
        raise ValueError("`callers` and `examples` must each have at least one entry.")
    callers_by_label, calls_by_label = dict(callers), dict(examples)

    full_width = {"width": "auto"}
    example = widgets.Dropdown(
        description="Example", options=list(calls_by_label), layout=full_width
    )
    caller_menu = widgets.Dropdown(
        description="Caller", options=list(callers_by_label), layout=full_width
    )
    name = widgets.Text(description="Tool name", layout=full_width)
    arguments = widgets.Textarea(description="Arguments", rows=2, layout=full_width)
    button = widgets.Button(
        description="Send the call", button_style="primary", layout={"margin": "2px 0 8px 90px"}
    )
    output = widgets.HTML()

    def submit_call(_: object = None) -> Picture:
        call = ToolCall(name.value, arguments.value, "call_1")
        return show_status(
            output,
            render_report(dispatch_call(dispatcher, call, callers_by_label[caller_menu.value])),
        )

    def load_example(_: object = None) -> Picture:
        call = calls_by_label[example.value]
        name.value, arguments.value = call.name, format_arguments(call)
        return submit_call()

    preview, draft = load_example(), Draft("gates")
    controls = {"example": example, "caller": caller_menu, "name": name, "arguments": arguments}
    if draft.bind_controls(controls):  # A restored call may have side effects, so it is not sent.
        show_status(output, card("Restored your call. Press Send the call to dispatch it."))
    example.observe(load_example, "value")
    caller_menu.observe(submit_call, "value")
    button.on_click(submit_call)
    return Panel([draft.error_output, *controls.values(), button, output], preview)


def _render_gate(gate: Gate, outcome: Outcome) -> str:
    severity = _SEVERITIES[outcome]
    border_style, opacity = ("dashed", 0.0) if outcome == "not reached" else ("solid", 0.1)
    return tag(
        "div",
        tag("b", _get_gate_label(gate)),
        " ",
        tag("span", _QUESTIONS[gate], style=f"{MUTED_STYLE};font-size:12px;flex-grow:1"),
        " ",
        tag("span", _format_outcome(outcome), style="margin-top:4px"),
        style="flex:1 1 100px;display:flex;flex-direction:column;padding:8px 10px;"
        f"border:1px {border_style} {get_color(severity)};"
        f"background-color:{get_color(severity, opacity)};border-radius:6px",
    )


def _get_gate_label(gate: Gate) -> str:
    return "tool" if gate is Gate.RUN else gate.value


def _format_outcome(outcome: Outcome) -> str:
    return f"{SEVERITY_ICONS[_SEVERITIES[outcome]] or '–'} {outcome}"


def _get_caller_id(caller: Caller | None) -> str:
    return caller.id if caller else "no caller"


def _describe_caller(caller: Caller | None) -> str:
    if caller is None:
        return _get_caller_id(caller)
    return f"{caller.id} ({', '.join(sorted(caller.permissions)) or 'no permissions'})"
