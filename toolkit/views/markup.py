"""HTML construction. `tag` escapes its input, so user text is never interpreted as markup.

Styles are inline, because Jupyter removes style sheets from an untrusted notebook. They set no text
color and only translucent backgrounds, so the same HTML is legible in light and dark themes. Code
hosts remove inline styles too, so the structure and text must be sufficient.
"""

import re
from typing import Literal

from markupsafe import Markup, escape

type Severity = Literal["success", "error", "pending", "neutral"]

SEVERITY_ICONS: dict[Severity, str] = {"success": "✓", "error": "✗", "pending": "…", "neutral": ""}
_RGB: dict[Severity, str] = {
    "success": "38,160,98",
    "error": "226,84,72",
    "pending": "214,148,20",
    "neutral": "124,136,156",
}

MONOSPACE_STYLE = "font-family:Menlo,Consolas,monospace"
MUTED_STYLE = "opacity:0.75"
_CODE_STYLE = (
    f"{MONOSPACE_STYLE};font-size:13px;color:inherit;white-space:pre-wrap;"
    "word-break:normal;overflow-wrap:anywhere"
)


def get_color(severity: Severity, opacity: float = 1) -> str:
    """Return the CSS color of `severity`. Use `opacity` 1 for borders and 0.1 for backgrounds."""
    return f"rgba({_RGB[severity]},{opacity})"


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """Return the element `name`. `children` and `attributes` are escaped unless they are Markup.

    `tag("td", "a < b", colspan=2)`. Write `class_` for `class` and `aria_live` for `aria-live`.
    """
    pairs = Markup().join(
        Markup(' {}="{}"').format(key.rstrip("_").replace("_", "-"), value)
        for key, value in attributes.items()
    )
    return Markup("<{0}{1}>{2}</{0}>").format(name, pairs, Markup().join(children))  # type: ignore[arg-type]


def render_frame(*children: object, style: str = "") -> Markup:
    """Return the root element of a picture, with `style` appended to its base style."""
    # Without these classes, MathJax typesets the text between two dollar signs.
    return tag(
        "div",
        *children,
        class_="mathjax_ignore tex2jax_ignore",
        style=f"font-size:14px;line-height:1.5;overflow-wrap:break-word;{style}".rstrip(";"),
    )


def render_box(severity: Severity, *children: object) -> Markup:
    """Return a block around `children`, shaded and bordered in the color of `severity`."""
    return render_frame(
        *children,
        style=f"border-left:4px solid {get_color(severity)};"
        f"background-color:{get_color(severity, 0.1)};"
        "border-radius:6px;padding:10px 14px;margin:4px 0;max-width:860px;box-sizing:border-box",
    )


def render_log(*children: object, height: int) -> Markup:
    """Return a region `height` pixels high that stays scrolled to the end of `children`."""
    content = tag("div", *children, style="margin-bottom:auto")
    style = f"height:{height}px;overflow-y:auto;display:flex;flex-direction:column-reverse"
    return tag("div", content, role="log", tabindex=0, style=style)


def render_inline_code(text: str) -> Markup:
    """Return `text` as an inline code element."""
    background = f"background-color:{get_color('neutral', 0.18)};padding:1px 4px;border-radius:4px"
    return tag("code", text, style=f"{_CODE_STYLE};{background}")


def render_code_block(text: str, *, shaded: bool = True) -> Markup:
    """Return `text` as a preformatted block that wraps long lines."""
    style = (
        f"background-color:{get_color('neutral', 0.13)};margin:6px 0;padding:8px 12px"
        if shaded
        else "background-color:transparent;margin:0;padding:0"
    )
    # An HTML parser drops a newline that directly follows <pre>.
    text = "\n" + text if text.startswith("\n") else text
    return tag("pre", text, style=f"{_CODE_STYLE};line-height:1.5;border-radius:6px;{style}")


_BACKTICKS = re.compile(r"`([^`]+)`")


def render_prose(text: str) -> Markup:
    """Return `text` as HTML, with each `backtick` span as inline code."""
    parts = _BACKTICKS.split(text)
    return Markup().join(render_inline_code(p) if i % 2 else escape(p) for i, p in enumerate(parts))


def strip_backticks(text: str) -> str:
    """Return `text` with the backticks around its code spans removed."""
    return _BACKTICKS.sub(r"\1", text)
