"""Lesson 07's widget: a form for a tool set's design, saved as a one-page specification."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from toolkit.models.keyword import ENGLISH_ONLY_MESSAGE, is_non_latin_text
from toolkit.views.cards import card
from toolkit.views.drafts import Draft
from toolkit.views.markup import render_code_block, tag
from toolkit.views.panel import Panel, create_row, show_status
from toolkit.views.picture import Picture
from toolkit.views.sheet_page import find_page, load_pages, render_specification, save_page
from toolkit.worlds.planning import create_keyword_model
from toolkit.worlds.tool_sheet import (
    CHOICES,
    EXAMPLE,
    HEADER_LIMITS,
    MAX_TOOL_COUNT,
    TOOL_KEYS,
    TOOL_LIMITS,
    Sheet,
    find_problems,
    normalize_sheet,
)

EXAMPLE_LABEL = "The example"
_MAX_LISTED_PROBLEMS = 2
_PLACEHOLDERS = {
    "service": "What is your assistant called?",
    "purpose": "What is it for?",
    "never": "What must it never do?",
    "name": "Like reserve_table",
    "description": "What it does, when to use it, and when not",
    "needs": "The values that a call must state, or: nothing",
    "how": "What it asks, what it assumes, or where it sends the user",
}
_TOOL_ROWS = (("name", "needs"), ("description",), ("if unclear", "how"), ("effect", "runs"))
_STYLE = """
.tc-panel.tc-sheet textarea, .tc-panel.tc-sheet input[type=text] { font-family: inherit; }
.tc-sheet .widget-tab-contents { padding: 8px !important; }
"""


def format_answer(sheet: Sheet) -> str:
    """Return `sheet` as Python source for the exercise's answer cell."""
    return f"my_tool_sheet = {json.dumps(sheet, indent=4, ensure_ascii=False)}"


def render_review(sheet: Sheet, tab_numbers: Sequence[int]) -> Picture:
    """Render the problems in `sheet`, naming each tool by its number in `tab_numbers`."""
    if not (problems := find_problems(sheet, tab_numbers)):
        return card("Nothing is missing, and the decisions agree", severity="success")
    title = f"Still to fix: {len(problems)}"
    return card(title, severity="pending", notes=problems[:_MAX_LISTED_PROBLEMS])


def describe_routing(sheet: Sheet, request: str) -> str:
    """Return a sentence that says which tool of `sheet` the keyword model selects for `request`."""
    tools = {tool["name"]: tool for tool in sheet["tools"]}
    descriptions = {name: tool["description"] for name, tool in tools.items()}
    name = create_keyword_model().choose(request, descriptions)
    if name is not None:
        runs = "runs at once" if tools[name]["runs"] == "at once" else "waits for approval"
        return f"The keyword model selects {name}, which {runs}."
    if any(map(is_non_latin_text, [request, *descriptions.values()])):
        return ENGLISH_ONLY_MESSAGE
    return "The keyword model selects no tool: no description fits better than the others."


def _create_field(key: str) -> Any:
    label = key.capitalize()
    if key in CHOICES:
        return widgets.Dropdown(options=CHOICES[key], description=label, layout={"width": "280px"})
    field_type = widgets.Textarea if key == "description" else widgets.Text
    layout = {"flex": "0 1 auto" if key == "name" else "1 1 auto", "width": "280px"}
    return field_type(placeholder=_PLACEHOLDERS[key], description=label, layout=layout)


class SheetForm:
    """The fields of a sheet, with a tab for each tool. A tab with no text is not a tool."""

    def __init__(self) -> None:
        self._header = {key: _create_field(key) for key in HEADER_LIMITS}
        self._tools = {
            number: {key: _create_field(key) for key in TOOL_KEYS}
            for number in range(1, MAX_TOOL_COUNT + 1)
        }
        self.fields = self._header | {
            f"{number}.{key}": field
            for number, fields in self._tools.items()
            for key, field in fields.items()
        }
        pages = [
            widgets.VBox([create_row(*(fields[key] for key in row)) for row in _TOOL_ROWS])
            for fields in self._tools.values()
        ]
        self._tabs = widgets.Tab(pages, titles=[f"Tool {number}" for number in self._tools])
        self.box = widgets.VBox([*map(create_row, self._header.values()), self._tabs])

    def get_tab_numbers(self) -> list[int]:
        """Return the numbers of the tabs that contain text."""
        return [
            number
            for number, fields in self._tools.items()
            if any(fields[key].value.strip() for key in TOOL_LIMITS)
        ]

    def get_sheet(self) -> Sheet:
        """Return the form's values as a normalized sheet."""
        tools = [
            {key: field.value for key, field in self._tools[number].items()}
            for number in self.get_tab_numbers()
        ]
        return normalize_sheet(
            {**{key: field.value for key, field in self._header.items()}, "tools": tools}
        )

    def set_sheet(self, sheet: Sheet) -> None:
        """Replace the form's values with `sheet`, and clear the remaining tabs."""
        for key, field in self._header.items():
            field.value = sheet[key]
        tools = dict(enumerate(sheet["tools"], 1))
        for number, fields in self._tools.items():
            for key, field in fields.items():
                default = CHOICES[key][0] if key in CHOICES else ""
                field.value = tools.get(number, {}).get(key, default)
        self._tabs.selected_index = 0


def design_sheet(directory: str | Path = "my-designs") -> Panel:
    """Return the widget, opened on the draft, or else on the latest page in `directory`."""
    directory, form = Path(directory).resolve(), SheetForm()
    draft = Draft(f"design_sheet-{directory.name}")
    pages, load_errors = load_pages(directory)
    form.set_sheet(next(iter(pages.values()), EXAMPLE))

    request = widgets.Text(
        "Book us in for Friday.", description="Request", layout={"width": "auto"}
    )
    save_button = widgets.Button(description="Save the page", button_style="primary")
    designs = widgets.Dropdown(
        description="Designs", options=[*pages, EXAMPLE_LABEL], layout={"flex": "1"}
    )
    open_button = widgets.Button(description="Open")
    routing = widgets.HTML(layout={"height": "24px", "margin": "0 0 0 90px"})
    status, review = (widgets.HTML(layout={"flex": "1 1 300px"}) for _ in range(2))
    page, answer = widgets.HTML(), widgets.HTML()
    is_loading = False

    def update_output(_: object = None) -> None:
        sheet = form.get_sheet()
        routing.value = tag("div", describe_routing(sheet, request.value))
        show_status(review, render_review(sheet, form.get_tab_numbers()))
        page.value = render_specification(sheet).html
        answer.value = tag("div", render_code_block(format_answer(sheet)), style="user-select:all")

    def show_origin(*notes: str) -> None:
        sheet = form.get_sheet()
        if name := find_page(pages, sheet):
            title = f"Opened {name}."
        elif sheet == EXAMPLE:
            title = "This is an example. Type over it."
        else:
            title = "Restored your draft. It is not saved as a page yet."
        show_status(status, card(title, notes=notes))

    def handle_edit(_: object) -> None:
        if not is_loading:
            update_output()
            show_status(
                status, card("Edited. Press Save the page to get a file.", severity="pending")
            )

    def save_form(_: object = None) -> Path | None:
        nonlocal pages
        try:
            path = save_page(form.get_sheet(), directory)
        except OSError as error:
            notes = [str(error), "What you typed is still in the form."]
            show_status(status, card("Not saved", severity="error", notes=notes))
            return None
        pages, _ = load_pages(directory)
        designs.options = [*pages, EXAMPLE_LABEL]
        designs.value = path.name
        show_status(
            status, card(f"Saved as {path.name}", severity="success", notes=[f"In {directory}"])
        )
        return path

    def open_design(_: object) -> None:
        nonlocal is_loading
        label, current_sheet, notes = designs.value, form.get_sheet(), []
        selected_sheet = pages.get(label, EXAMPLE)
        if current_sheet != EXAMPLE and not find_page(pages, current_sheet):
            if (path := save_form()) is None:
                return
            notes.append(f"Your edits were saved first, as {path.name}.")
        is_loading = True
        form.set_sheet(selected_sheet)
        is_loading = False
        designs.value = label if label in designs.options else None
        update_output()
        show_origin(*notes)

    draft.bind_controls(form.fields)
    draft.bind_controls({"request": request})
    update_output()
    show_origin(*load_errors)
    for field in form.fields.values():
        field.observe(handle_edit, "value")
    request.observe(update_output, "value")
    save_button.on_click(save_form)
    open_button.on_click(open_design)
    children = [
        draft.error_output,
        form.box,
        request,
        routing,
        create_row(save_button, designs, open_button),
        create_row(status, review),
        widgets.Tab([page, answer], titles=["The page", "For the exercise"]),
    ]
    panel = Panel(children, render_specification(EXAMPLE), css=_STYLE)
    panel.add_class("tc-sheet")
    return panel
