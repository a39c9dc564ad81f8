"""Jupyter's pre-save hook for a learner's notebooks."""

from typing import Any

from toolcourse.notebooks import WIDGET_VIEW_MIME_TYPE


def drop_widget_views(model: dict[str, Any], **_: object) -> None:
    """Remove each widget reference that has an HTML fallback from a notebook `model`, in place.

    A reference outlives its kernel, and JupyterLab then shows "model not found", not the HTML.
    """
    if model.get("type") != "notebook" or not model.get("content"):
        return
    for cell in model["content"].get("cells", []):
        for output in cell.get("outputs", []):
            if "text/html" in output.get("data", {}):
                output["data"].pop(WIDGET_VIEW_MIME_TYPE, None)
