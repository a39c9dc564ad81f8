import json
import subprocess
import sys
from io import BytesIO

import ipywidgets
import pytest
from IPython.core.formatters import DisplayFormatter
from matplotlib.colors import to_rgb
from matplotlib.text import Text
from PIL import Image

from toolkit.views.cards import card, render_badge, show_json
from toolkit.views.markup import render_prose, tag
from toolkit.views.panel import PREVIEW_NOTICE, Panel
from toolkit.views.picture import Picture, side_by_side, stack
from toolkit.views.plots import COLORS, TEXT_COLOR, Plot
from toolkit.views.tables import table

MARKUP = '<img src="x">&'


def format_mime_bundle(item):
    return DisplayFormatter().format(item)[0]


def test_picture_has_text_and_html():
    assert format_mime_bundle(Picture("a\n  b", "<b>a</b>")) == {
        "text/plain": "a\n  b",
        "text/html": "<b>a</b>",
    }


def test_tag_escapes_text_and_attributes_but_not_markup():
    html = tag("p", "<", tag("b", 1), class_='"', aria_live="polite")
    assert html == '<p class="&#34;" aria-live="polite">&lt;<b>1</b></p>'


def test_prose_converts_backtick_pairs_to_code():
    html = render_prose("use `a<b` or a lone `")
    assert ">a&lt;b</code> or a lone `" in html


@pytest.mark.parametrize(
    "picture",
    [
        card(MARKUP, rows=[(MARKUP, MARKUP), ("", MARKUP)], notes=[f"`{MARKUP}`"], code=MARKUP),
        render_badge(MARKUP),
        show_json({MARKUP: MARKUP}, caption=MARKUP),
        table([{MARKUP: MARKUP}], caption=MARKUP),
        side_by_side(MARKUP, [MARKUP], titles=[MARKUP, MARKUP]),
        stack(MARKUP),
    ],
)
def test_user_text_is_escaped(picture):
    assert "<img" not in picture.html
    assert "&lt;img" in picture.html
    assert "<img" in picture.text


def test_card_aligns_labels_and_shows_icon():
    failed = card(
        "may_send: not yet",
        severity="error",
        rows=[("", "may_send('a')"), ("expected", "False"), ("got", "[1,\n 2]")],
        notes=['`hint("may_send")` has more.'],
    )
    assert failed.text.splitlines() == [
        "✗ may_send: not yet",
        "  may_send('a')",
        "  expected  False",
        "  got       [1,",
        "             2]",
        '  hint("may_send") has more.',
    ]
    assert "✗ may_send: not yet" in failed.html


def test_card_does_not_duplicate_icon():
    assert card("✓ done", severity="success").text == "✓ done"
    assert card("Solution", code="def f():\n    pass\n").text == "Solution\n  def f():\n      pass"


def test_badge_text_includes_severity_icon():
    texts = [render_badge(status).text for status in ("ok", "pending", "forbidden")]
    assert texts == ["✓ ok", "… pending", "✗ forbidden"]


def test_table_aligns_wide_characters_and_fills_missing_cells():
    rows = [{"name": "김민", "n": 7}, {"name": "Al", "status": render_badge("ok")}]
    assert table(rows, caption="People").text.splitlines() == [
        "People",
        "name  n  status",
        "----  -  ------",
        "김민  7",
        "Al       ✓ ok",
    ]
    assert render_badge("ok").html in table(rows).html


def test_empty_table_shows_placeholder():
    assert table([], caption="Refunds").text == "Refunds\n(no rows)"


def test_show_json_round_trips_and_inlines_short_values():
    value = {
        "properties": {f"field_{n}": {"enum": ["라떼", "a\u2028b"]} for n in range(5)},
        "x": [],
    }
    text = show_json(value).text
    assert json.loads(text) == value
    assert '\n    "field_0": {"enum": ["라떼", ' in text


def test_side_by_side_rejects_incorrect_title_count():
    with pytest.raises(ValueError, match=r"per item \(2\), got 1"):
        side_by_side("a", "b", titles=["A"])


def test_panel_has_widget_view_and_static_preview():
    bundle = format_mime_bundle(Panel([ipywidgets.Button()], Picture("x" * 200, "<b>x</b>")))
    assert bundle.pop("application/vnd.jupyter.widget-view+json")["model_id"]
    notice, html = bundle.pop("text/html").split("\n")
    assert PREVIEW_NOTICE in notice and html == "<b>x</b>"
    assert bundle == {"text/plain": "x" * 200}


def test_plot_is_small_deterministic_and_has_alt_text():
    def create_plot():
        plot = Plot("Keys stop double refunds", x="failure rate", y="refunds", alt="Flat at 0.")
        plot.axes.plot([0, 1, 2], [0, 3, 9], label="no key")
        plot.axes.bar([0, 1], [1, 2], label="key")
        return plot

    plot = create_plot()
    data, metadata = DisplayFormatter().format(plot)
    assert data["image/png"] == create_plot().render_png()
    assert len(data["image/png"]) < 30_000
    assert "refunds against failure rate" in data["text/plain"]
    assert metadata["image/png"]["alt"] == "Flat at 0."
    assert plot.axes.get_legend() is not None


def test_static_views_import_no_widget_or_plotting_library():
    program = (
        "import sys, toolkit.views.cards, toolkit.views.tables, toolkit.views.plots;"
        "print({'ipywidgets', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def test_plot_has_transparent_background_and_no_black_text():
    plot = Plot("Title", x="x", y="y", alt="One bar.")
    plot.axes.bar_label(plot.axes.bar(["a"], [1], label="series"))
    alpha = Image.open(BytesIO(plot.render_png())).convert("RGBA").getchannel("A")
    assert alpha.getpixel((0, 0)) == 0
    assert alpha.getextrema()[1] > 240
    assert {text.get_color() for text in plot.figure.findobj(Text)} == {TEXT_COLOR}


@pytest.mark.parametrize("background", ["#ffffff", "#111111"])
def test_plot_colors_have_contrast_in_both_themes(background):
    def get_luminance(color):
        linear = [
            c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in to_rgb(color)
        ]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    def get_contrast(color):
        darker, lighter = sorted(map(get_luminance, (color, background)))
        return (lighter + 0.05) / (darker + 0.05)

    assert get_contrast(TEXT_COLOR) > 4.3
    assert min(map(get_contrast, COLORS)) >= 3
