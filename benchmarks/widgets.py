"""Widget latency, from a control's change until the new HTML is sent to the browser.

Each control is changed once in the lesson's kernel, and the slowest change that updates the HTML is
reported. A widget may clean up after that. Browser rendering time is not included.
"""

from benchmarks.lessons import run_each_lesson
from benchmarks.timing import print_table
from toolcourse import notebooks

PROBE = "from benchmarks.controls import measure_updates\nprint(repr(measure_updates()), end='')"


def main() -> None:
    rows, measured_views = {}, set()
    for slug, updates in run_each_lesson("", PROBE):
        for view, control, seconds in updates:
            rows[f"{slug[:2]} {view}: {control[:24]}"] = seconds
            measured_views.add(view)
    views = (notebooks.get_course_root() / "toolkit" / "views").glob("*.py")
    widget_views = {path.stem for path in views if "-> Panel:" in path.read_text(encoding="utf-8")}
    assert widget_views <= measured_views, (
        f"No change of a control updated {widget_views - measured_views}"
    )
    print_table(
        "Each widget's slowest update", ("render, wall", "render, CPU", "done, wall"), rows, "ms"
    )
