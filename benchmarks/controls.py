"""Operate the controls of a lesson's widgets and time them. Runs in the lesson's kernel."""

import gc
from collections.abc import Callable, Iterator

import ipywidgets as widgets

from benchmarks.timing import Stopwatch
from toolkit.views.panel import Panel

# (view, control, seconds): wall and CPU time until the HTML updates, then total wall time.
type Update = tuple[str, str, tuple[float, float, float]]


def measure_updates() -> list[Update]:
    panels = [item for item in gc.get_objects() if type(item) is Panel]
    gc.collect()  # Otherwise one measurement would include collecting the lesson's garbage.
    return sorted(max(_time_controls(panel), key=lambda update: update[2]) for panel in panels)


def _time_controls(panel: Panel) -> Iterator[Update]:
    descendants = list(_iterate_widgets(panel))
    update_times: list[tuple[float, float]] = []
    for output in descendants:
        if isinstance(output, widgets.HTML):
            output.observe(lambda _: update_times.append(stopwatch.read()), "value")
    for control in descendants:
        if getattr(control, "disabled", True):
            continue
        update_times.clear()
        stopwatch = Stopwatch()
        _change_control(control)
        total_seconds, _ = stopwatch.read()
        if update_times:
            label = control.description or type(control).__name__
            yield _get_view_name(control), label, (*update_times[-1], total_seconds)


def _iterate_widgets(widget: widgets.Widget) -> Iterator[widgets.Widget]:
    yield widget
    for child in getattr(widget, "children", ()):
        yield from _iterate_widgets(child)


def _change_control(control: widgets.Widget) -> None:
    match control:
        case widgets.Button():
            control.click()
        case widgets.Checkbox():
            control.value = not control.value
        case widgets.Dropdown():
            control.index = (control.index + 1) % len(control.options)
        case widgets.IntSlider():
            control.value += 1
        case widgets.Text() | widgets.Textarea():
            control.value += "s"
        case _:
            raise NotImplementedError(f"No input is defined for {type(control).__name__}.")


def _get_view_name(control: widgets.Widget) -> str:
    """Return the name of the `toolkit.views` module that handles changes of `control`."""
    handlers: list[Callable] = (
        control._click_handlers.callbacks
        if isinstance(control, widgets.Button)
        else control._trait_notifiers["value"]["change"]
    )
    return handlers[-1].__module__.removeprefix("toolkit.views.")
