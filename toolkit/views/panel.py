"""The container of every widget: interactive with a kernel, and a static preview without one."""

from collections.abc import Sequence
from typing import Any

import ipywidgets as widgets
from markupsafe import Markup

from toolkit.views.markup import MONOSPACE_STYLE, MUTED_STYLE, get_color, tag
from toolkit.views.picture import Picture

PREVIEW_NOTICE = "Static preview. To use this widget, run the cells above it, then its own cell."
RESTART_NOTICE = (
    "The kernel has restarted. To use this widget, run the cells above it, then its own cell. "
    "What you typed will be restored."
)

# Jupyter does not sanitize a live widget, so it can have a style sheet. A static preview cannot.
_STYLE = f"""
.tc-panel {{ max-width: 860px; box-sizing: border-box; padding: 12px 16px; gap: 4px;
  border: 1px solid {get_color("neutral", 0.4)}; border-radius: 8px; }}
.tc-panel .widget-html-content {{ min-width: 0; line-height: 1.5; }}
.tc-panel textarea, .tc-panel input[type=text] {{ {MONOSPACE_STYLE}; }}
.tc-panel textarea, .tc-panel input, .tc-panel select, .tc-panel button {{ border-radius: 5px; }}
/* ipywidgets' arrow is black in both themes. The browser's arrow inherits the text color. */
.tc-panel .widget-dropdown > select {{ appearance: auto; background-image: none; }}
/* ipywidgets sets this class on a kernel restart. The controls would accept input and lose it. */
.tc-panel.jupyter-widgets-disconnected > * {{ display: none !important; }}
.tc-panel.jupyter-widgets-disconnected::before {{ content: "{RESTART_NOTICE}";
  font: 14px/1.5 var(--jp-ui-font-family); color: inherit; text-align: left; padding: 0; }}
"""

# While a dropdown, checkbox or button has focus, JupyterLab is in command mode: arrow keys select
# another cell, and `x` cuts this one. Only Escape, Shift+Enter and chords should reach it.
_KEY_FILTER = """this.closest('.tc-panel').onkeydown = event => {
  const isChord = event.ctrlKey || event.metaKey || event.altKey;
  const isRunCell = event.shiftKey && event.key === 'Enter';
  if (!isChord && !isRunCell && event.key !== 'Escape') event.stopPropagation();
}"""


class Panel(widgets.VBox):  # type: ignore[misc]
    """A frame around `children`, with `picture` as the static preview.

    Stored outputs are compared, so `picture` must be deterministic and independent of any draft.
    `css` adds rules for the live widgets; start each selector with a class set by `add_class`.
    """

    def __init__(
        self, children: Sequence[widgets.Widget], picture: Picture, *, css: str = ""
    ) -> None:
        style = tag("style", Markup(_STYLE + css), onload=_KEY_FILTER)
        super().__init__([*children, widgets.HTML(style, layout={"display": "none"})])
        self.picture = picture
        self.add_class("tc-panel")

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        bundle = super()._repr_mimebundle_(**options)
        notice = tag("div", tag("i", PREVIEW_NOTICE), style=f"{MUTED_STYLE};font-size:12px")
        html = f"{notice}\n{self.picture.html}"
        return {**bundle, "text/plain": self.picture.text, "text/html": html}


def create_row(*children: widgets.Widget) -> widgets.HBox:
    """Return a horizontal box of `children` that wraps in a narrow window."""
    return widgets.HBox(children, layout={"flex_flow": "row wrap"})


def show_status(output: widgets.HTML, picture: Picture) -> Picture:
    """Show `picture` in `output` as an ARIA status region, and return `picture`."""
    output.value = tag("div", picture, role="status")
    return picture
