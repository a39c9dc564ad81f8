"""Lesson 05's widget: mutation testing of a dispatcher with the learner's test cases."""

from collections.abc import Iterable, Sequence

import ipywidgets as widgets

from toolkit.views.cards import card, render_badge
from toolkit.views.drafts import Draft
from toolkit.views.markup import (
    Severity,
    get_color,
    render_code_block,
    render_frame,
    render_prose,
    strip_backticks,
    tag,
)
from toolkit.views.panel import Panel, create_row, show_status
from toolkit.views.picture import Picture, stack
from toolkit.views.tables import table
from toolkit.worlds.broken_dispatchers import (
    STATUSES,
    TOOL_NAME,
    Case,
    CaseResult,
    Fault,
    evaluate_case,
    find_survivors,
)


def render_results(results: Sequence[CaseResult]) -> Picture:
    """Render the score, a tile for each mutant, and a table of the cases."""
    surviving = find_survivors(results)
    score = f"{len(Fault) - len(surviving)} of {len(Fault)} mutants killed"
    tiles = [_render_tile(fault, fault in surviving) for fault in Fault]
    grid = "display:grid;grid-template-columns:repeat(auto-fill,minmax(135px,1fr));gap:8px"
    heading = tag("div", tag("b", score), style="margin:6px 0")
    board = Picture(
        "\n".join([score, *(tile.text for tile in tiles)]),
        render_frame(heading, tag("div", *tiles, style=grid)),
    )
    rows = (
        {"case": number, **result.case._asdict(), "kills": _describe_killed(result)}
        for number, result in enumerate(results, start=1)
    )
    return stack(board, table(rows))


def render_feedback(results: Sequence[CaseResult]) -> Picture:
    """Render what the last of `results` adds to those before it."""
    *earlier, last = results
    label = f"Case {len(results)}"
    if not last.is_valid:
        title = f"{label} should expect `{last.reference_status}`, not `{last.case.expected}`."
        return card(f"{title} Change Expected, and add it again.", severity="error")
    surviving = find_survivors(earlier)
    if numbers := [str(fault.number) for fault in last.killed_faults if fault in surviving]:
        return card(f"{label} kills mutant {' and '.join(numbers)}.", severity="success")
    return card(f"{label} is valid, but kills no new mutant.")


def format_cases(results: Iterable[CaseResult]) -> str:
    """Return the valid cases as Python source for the exercise's answer cell."""
    lines = [f"    {tuple(result.case)!r}," for result in results if result.is_valid]
    return "\n".join(["dispatcher_cases = [", *lines, "]"])


def catch_dispatchers(cases: Iterable[tuple[str, str, bool, str]] = ()) -> Panel:
    """Return the widget, opened on `cases` and then the cases in the learner's draft.

    Each case is (tool name, arguments as JSON text, whether the caller is allowed, status).
    """
    initial_cases, draft = [Case(*case) for case in cases], Draft("catch_dispatchers")
    results = [evaluate_case(case) for case in initial_cases]
    preview = render_results(results)

    fill = {"flex": "1 1 250px", "width": "auto"}
    name = widgets.Text(TOOL_NAME, description="Tool name", layout=fill)
    arguments = widgets.Text('{"sku": "B", "quantity": 2}', description="Arguments", layout=fill)
    allowed = widgets.Checkbox(True, description="The caller is allowed")
    expected = widgets.Dropdown(description="Expected", options=STATUSES, layout=fill)
    add_button = widgets.Button(description="Add the case", button_style="primary")
    remove_button = widgets.Button(description="Remove the last")
    output, source = widgets.HTML(), widgets.HTML()

    def update_output(*feedback: Picture) -> None:
        show_status(output, stack(*feedback, render_results(results)))
        summary = tag("summary", "Your cases as Python, for the exercise")
        code = render_code_block(format_cases(results))
        source.value = render_frame(tag("details", summary, code))

    def save_cases() -> None:
        draft.save_values({"cases": [r.case for r in results if r.case not in initial_cases]})

    def append_result(case: Case) -> None:
        # A case with the same call is replaced, so that its expected status can be corrected.
        results[:] = [result for result in results if result.case.call != case.call]
        results.append(evaluate_case(case))

    def add_case(_: object) -> None:
        append_result(Case(name.value, arguments.value, allowed.value, expected.value))
        save_cases()
        update_output(render_feedback(results))

    def remove_last_case(_: object) -> None:
        feedback = f"Case {len(results)} is removed." if results else "There is no case to remove."
        del results[-1:]
        save_cases()
        update_output(card(feedback))

    draft.bind_controls(dict(zip(Case._fields, (name, arguments, allowed, expected), strict=True)))
    for case in draft.get_list("cases", list[Case]):
        append_result(case)
    update_output()
    add_button.on_click(add_case)
    remove_button.on_click(remove_last_case)
    rows = (
        create_row(name, allowed),
        create_row(arguments),
        create_row(expected, add_button, remove_button),
    )
    return Panel([draft.error_output, *rows, output, source], preview)


def _render_tile(fault: Fault, survives: bool) -> Picture:
    severity: Severity = "neutral" if survives else "success"
    title = f"{fault.number} · {'survives' if survives else '✓ killed'}"
    note = f"Clue: {fault.hint}" if survives else f"{fault.description}."
    border = f"1px {'dashed' if survives else 'solid'} {get_color(severity)}"
    html = tag(
        "div",
        tag("div", tag("b", title)),
        tag("div", render_prose(note), style="font-size:12px"),
        style=f"padding:6px 10px;border:{border};"
        f"background-color:{get_color(severity, 0 if survives else 0.1)};border-radius:6px",
    )
    return Picture(f"  {title:<15}{strip_backticks(note)}", html)


def _describe_killed(result: CaseResult) -> object:
    if not result.is_valid:
        return render_badge(f"should expect {result.reference_status}", severity="error")
    return ", ".join(str(fault.number) for fault in result.killed_faults) or "none"
