"""Plots with one style, legible in light and dark themes, stored as small images."""

from io import BytesIO
from typing import Any

lazy from matplotlib.figure import Figure
lazy from matplotlib.text import Text
lazy from PIL import Image

# Okabe and Ito's color-blind-safe palette, with the last two darkened to a contrast ratio of 3:1
# on white. Lines also differ in dash pattern and marker, so color is never the only cue.
COLORS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b87f00", "#3a98cf"]
# The background is transparent. This gray has the best contrast on both white and JupyterLab's
# dark background, about 4.3:1.
TEXT_COLOR = "#797979"
_DASHES = ["-", "--", "-.", ":", "-", "--"]
_MARKERS = ["o", "s", "^", "D", "v", "x"]
_DOTS_PER_INCH = 192  # Displayed at half size, so that it is sharp on a high-density screen.


class Plot:
    """A figure to draw on through `plot.axes`. End the cell with `plot` to display it.

    `title` states the finding, `x` and `y` label the axes, and `alt` is the alternative text.
    Stored images are not compared between runs but `alt` is, so compute its numbers from the data.
    Every artist with a `label` appears in the legend.
    """

    def __init__(
        self, title: str, *, x: str, y: str, alt: str, size: tuple[float, float] = (7, 3.6)
    ) -> None:
        self.text = f"Plot: {title}\n  {y} against {x}\n  {alt}"
        self.alt = alt
        self.figure = Figure(size, dpi=_DOTS_PER_INCH, layout="constrained")
        self.figure.get_layout_engine().set(w_pad=0.12, h_pad=0.12)  # type: ignore[union-attr, call-arg]
        self.axes = axes = self.figure.add_subplot()
        axes.set_title(title, loc="left", size=11, weight="bold", wrap=True, parse_math=False)
        axes.set_xlabel(x, parse_math=False)
        axes.set_ylabel(y, parse_math=False)
        axes.set_prop_cycle(color=COLORS, linestyle=_DASHES, marker=_MARKERS)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(TEXT_COLOR)
        axes.tick_params(colors=TEXT_COLOR, labelsize=9.5)
        axes.grid(axis="y", color=TEXT_COLOR, alpha=0.25)
        axes.set_axisbelow(True)

    def render_png(self) -> bytes:
        """Return the plot as a PNG file with a transparent background."""
        if self.axes.get_legend() is None and self.axes.get_legend_handles_labels()[1]:
            self.axes.legend(frameon=False, fontsize=9.5)
        for text in self.figure.findobj(Text):
            if text.get_color() == "black":  # matplotlib's default
                text.set_color(TEXT_COLOR)
        rgba_file, palette_file = BytesIO(), BytesIO()
        self.figure.savefig(rgba_file, format="png", dpi=_DOTS_PER_INCH, transparent=True)
        # A plot has few colors, so a palette image is much smaller.
        Image.open(rgba_file).quantize(128).save(palette_file, format="png")
        return palette_file.getvalue()

    def __repr__(self) -> str:
        return self.text

    def _repr_png_(self) -> tuple[bytes, dict[str, Any]]:
        return self.render_png(), {"width": round(self.figure.bbox.width / 2), "alt": self.alt}
