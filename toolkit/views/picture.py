"""A displayable value with both a plain-text and an HTML representation."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from markupsafe import Markup

from toolkit.views.markup import render_code_block, render_frame, tag


@dataclass(frozen=True, repr=False)
class Picture:
    """Jupyter displays `html`; a terminal prints `text`, which must have the same content.

    `html` is not escaped, so build it with `toolkit.views.markup.tag`.
    """

    text: str
    html: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return str(self.html)

    def __html__(self) -> str:
        """Return `html`, so that `tag` accepts a picture as a child without escaping it."""
        return str(self.html)


def to_picture(item: object) -> Picture:
    """Convert `item` to a picture, using its `_repr_html_` if it has one and else its text."""
    if hasattr(item, "_repr_html_"):
        return Picture(repr(item), item._repr_html_())
    text = item if isinstance(item, str) else repr(item)
    return Picture(text, render_code_block(text))


def stack(*items: object) -> Picture:
    """Render `items` in one column."""
    pictures = [to_picture(item) for item in items]
    return Picture(
        "\n\n".join(picture.text for picture in pictures),
        render_frame(*(tag("div", picture, style="margin-bottom:10px") for picture in pictures)),
    )


def side_by_side(*items: object, titles: Sequence[str] = ()) -> Picture:
    """Render `items` in columns that wrap in a narrow window.

    Raise ValueError if `titles` is not empty and differs in length from `items`.
    """
    if titles and len(titles) != len(items):
        raise ValueError(f"Expected one title per item ({len(items)}), got {len(titles)}.")
    texts, columns = [], []
    for picture, title in zip_longest(map(to_picture, items), titles):
        texts.append(f"{title}\n{picture.text}" if title else picture.text)
        heading = tag("div", tag("b", title), style="margin-bottom:4px") if title else Markup()
        columns.append(tag("div", heading, picture, style="flex:1 1 300px;min-width:0"))
    html = render_frame(*columns, style="display:flex;flex-wrap:wrap;gap:20px;max-width:1000px")
    return Picture("\n\n".join(texts), html)
