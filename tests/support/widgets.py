"""Operate a widget without a browser."""

import ipywidgets as widgets


def iterate_widgets(widget):
    """Yield `widget` and its descendants, depth first."""
    yield widget
    for child in getattr(widget, "children", ()):
        yield from iterate_widgets(child)


def find_control(panel, label, index=0):
    """Return the control at `index` among those of `panel` whose description is `label`."""
    return [w for w in iterate_widgets(panel) if getattr(w, "description", "") == label][index]


def click_button(panel, label):
    find_control(panel, label).click()


def get_html(panel):
    """Return the concatenated HTML of the outputs of `panel` that are displayed."""
    outputs = (w for w in iterate_widgets(panel) if isinstance(w, widgets.HTML))
    return "".join(output.value for output in outputs if output.layout.display != "none")
