from toolcourse.notebooks import WIDGET_VIEW_MIME_TYPE
from toolcourse.workspace.save_hook import drop_widget_views


def test_only_widget_views_with_an_html_fallback_are_dropped():
    with_html = {WIDGET_VIEW_MIME_TYPE: {}, "text/html": "<b>preview</b>"}
    without_html = {WIDGET_VIEW_MIME_TYPE: {}, "text/plain": "Button()"}
    outputs = [{"data": with_html}, {"data": without_html}, {"text": "stream"}]
    drop_widget_views({"type": "notebook", "content": {"cells": [{}, {"outputs": outputs}]}})
    assert with_html == {"text/html": "<b>preview</b>"}
    assert WIDGET_VIEW_MIME_TYPE in without_html


def test_text_file_is_unchanged():
    model = {"type": "file", "content": "text"}
    drop_widget_views(model, path="notes.txt")
    assert model == {"type": "file", "content": "text"}
