"""A quiz that shows an option's explanation as soon as it is selected."""

from collections.abc import Callable, Mapping, Sequence
from string import ascii_uppercase
from typing import Any, Protocol

import ipywidgets as widgets

from toolkit.views.markup import (
    MUTED_STYLE,
    SEVERITY_ICONS,
    Severity,
    get_color,
    render_frame,
    render_prose,
    strip_backticks,
    tag,
)
from toolkit.views.panel import Panel
from toolkit.views.picture import Picture


class Option(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def is_correct(self) -> bool: ...
    @property
    def explanation(self) -> str: ...


class Question(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def options(self) -> Sequence[Option]: ...


# A button's label can neither wrap nor contain code, so each option is HTML under a transparent
# button. Radio buttons are unsuitable: their arrow keys select every option that they pass.
_STYLE = f"""
.tc-option {{ position: relative; overflow: visible; }}
.tc-option .widget-html {{ margin: 0; }}
.tc-option button.jupyter-button {{ position: absolute; inset: 0; width: 100%; height: 100%;
  margin: 0; color: transparent; background: none; box-shadow: none !important; }}
.tc-option button.jupyter-button:hover {{ background: {get_color("neutral", 0.12)}; }}
.tc-option button.jupyter-button:active {{ color: transparent; }}
.tc-option button.jupyter-button:focus:enabled {{ outline: none; }}
.tc-option button.jupyter-button:focus-visible:enabled {{
  outline: 2px solid var(--jp-brand-color1, #1976d2); outline-offset: -2px; }}
.tc-question {{ gap: 5px; }}
"""


def create_quiz_panel[Q: Question](
    questions: Sequence[Q], selections: Mapping[str, str], on_select: Callable[[Q, Any], object]
) -> Panel:
    """Return the widget for `questions`.

    `selections` maps a question's id to the id of the option that was selected earlier.
    `on_select(question, option)` is called for each new selection.
    """
    boxes = [
        _create_question_box(number, question, selections.get(question.id), on_select)
        for number, question in enumerate(questions, 1)
    ]
    return Panel(boxes, render_quiz(questions), css=_STYLE)


def render_quiz(questions: Sequence[Question]) -> Picture:
    """Render a static quiz. The answers are collapsed in the HTML and omitted from the text."""
    lines, parts = [], []
    for number, question in enumerate(questions, 1):
        options = list(zip(ascii_uppercase, question.options, strict=False))
        lines.append(f"{number}. {strip_backticks(question.text)}")
        lines += [f"   {letter}. {strip_backticks(option.text)}" for letter, option in options]
        answers = tag(
            "details",
            tag("summary", "Answers", style=f"{MUTED_STYLE};cursor:pointer"),
            *(tag("div", f"{letter}. ", _render_feedback(option)) for letter, option in options),
        )
        rows = [tag("div", _render_option(*pair), style="margin:5px 0") for pair in options]
        heading = _render_heading(number, question)
        parts.append(tag("div", heading, *rows, answers, style="margin:10px 0"))
    return Picture("\n".join(lines), render_frame(*parts, style="max-width:860px"))


def _create_question_box[Q: Question](
    number: int, question: Q, saved_id: str | None, on_select: Callable[[Q, Any], object]
) -> widgets.VBox:
    options = list(zip(ascii_uppercase, question.options, strict=False))
    labels = [widgets.HTML() for _ in options]
    # Two lines are reserved below the options, so that feedback moves no button.
    feedback = widgets.HTML(layout={"min_height": "44px"})

    def show_selection(selected_id: str | None) -> None:
        for label, (letter, option) in zip(labels, options, strict=True):
            is_selected = option.id == selected_id
            label.value = render_frame(_render_option(letter, option, is_selected=is_selected))
            if is_selected:
                text = tag("div", f"{letter}. ", _render_feedback(option), role="status")
                feedback.value = render_frame(text, style="padding-left:12px")

    def create_button(option: Option) -> widgets.Button:
        def select_option(_: widgets.Button) -> None:
            show_selection(option.id)
            on_select(question, option)

        button = widgets.Button(description=strip_backticks(option.text))
        button.on_click(select_option)
        return button

    show_selection(saved_id)
    rows = [
        widgets.VBox([label, create_button(option)]).add_class("tc-option")
        for label, option in zip(labels, question.options, strict=True)
    ]
    heading = widgets.HTML(render_frame(_render_heading(number, question)))
    return widgets.VBox([heading, *rows, feedback]).add_class("tc-question")


def _render_heading(number: int, question: Question) -> str:
    return tag("div", tag("b", f"{number}. ", render_prose(question.text)))


def _render_option(letter: str, option: Option, *, is_selected: bool = False) -> str:
    severity: Severity = (
        "neutral" if not is_selected else "success" if option.is_correct else "error"
    )
    return tag(
        "div",
        tag("b", f"{letter}. ", style=f"{MUTED_STYLE};position:absolute;left:12px"),
        render_prose(option.text),
        style="position:relative;padding:6px 12px 6px 36px;border-radius:5px;"
        f"border:1px solid {get_color(severity, 1 if is_selected else 0.35)};"
        f"background-color:{get_color(severity, 0.1 if is_selected else 0)}",
    )


def _render_feedback(option: Option) -> str:
    icon = SEVERITY_ICONS["success" if option.is_correct else "error"]
    verdict = "Right." if option.is_correct else "Not this one."
    return tag("span", tag("b", f"{icon} {verdict} "), render_prose(option.explanation))
