"""Render a trace as a sequence diagram.

It is plain HTML with inline styles, because an untrusted notebook loses SVG and style sheets.
Where a code host strips the styles too, a list of "sender → receiver: text" is left.
"""

from collections.abc import Sequence
from html import escape

from toolkit.core.messages import truncate_text

type Step = tuple[str, str, str]

MAX_LABEL_LENGTH = 241
_LINE_COLOR, _LIFELINE_COLOR, _FILL_COLOR = (
    "#4a8fd9",
    "rgba(124,136,156,0.4)",
    "rgba(74,143,217,0.15)",
)


def render_text(steps: Sequence[Step]) -> str:
    """Return one numbered line for each step."""
    routes = [_format_route(sender, receiver) for sender, receiver, _ in steps]
    digits, width = len(str(len(steps))), max(map(len, routes), default=0)
    return "\n".join(
        f"{number:>{digits}}. {route:<{width}}  {_format_label(text)}".rstrip()
        for number, (route, (_, _, text)) in enumerate(zip(routes, steps, strict=True), 1)
    )


def render_html(steps: Sequence[Step], actors: Sequence[str]) -> str:
    """Return a lifeline for each actor and an arrow for each step, from top to bottom."""
    lane_width = 100 / len(actors)
    centers = {actor: lane_width * (index + 0.5) for index, actor in enumerate(actors)}
    headers = "".join(
        f'<b style="flex:1 1 0;min-width:0;margin:0 12px;padding:5px;border-radius:6px;'
        f'border:1px solid {_LINE_COLOR};background-color:{_FILL_COLOR}">{escape(actor)}</b> '
        for actor in actors
    )
    lines = "".join(
        f'<div style="position:absolute;top:0;bottom:0;left:{x:.2f}%;'
        f'border-left:1px dashed {_LIFELINE_COLOR}"></div>'
        for x in centers.values()
    )
    arrows = "".join(
        _render_arrow(number, step, centers, lane_width) for number, step in enumerate(steps, 1)
    )
    # Without the classes, Jupyter typesets whatever stands between two prices as mathematics.
    return (
        f'<div class="mathjax_ignore tex2jax_ignore" style="max-width:{240 * len(actors)}px;'
        'margin:4px 0;font-size:13px;line-height:1.4;text-align:center;overflow-wrap:break-word">'
        f'<div style="display:flex">{headers}</div>'
        f'<div style="position:relative;padding:1px 0 14px 0">{lines}{arrows}</div></div>'
    )


def _render_arrow(number: int, step: Step, centers: dict[str, float], lane_width: float) -> str:
    sender, receiver, text = step
    start, end = centers[sender], centers[receiver]
    # This text repeats the arrow, for screen readers and code hosts.
    route = (
        f'<i style="font-size:0">{escape(_format_route(sender, receiver))}:\N{NO-BREAK SPACE}</i>'
    )
    # Compact JSON has no spaces, so allow line breaks after its commas and colons.
    wrapped_text = (
        escape(_format_label(text)).replace(",", ",<wbr>").replace("&quot;:", "&quot;:<wbr>")
    )
    label = f'<b style="color:{_LINE_COLOR}">{number}</b>\N{NO-BREAK SPACE}{route}{wrapped_text}'
    if sender == receiver:
        return (
            f'<div style="margin:10px 0 0 {start - lane_width * 0.45:.2f}%;'
            f"width:{lane_width * 0.9:.2f}%;"
            f'padding:4px 0;border-radius:6px;background-color:{_FILL_COLOR}">{label}</div>'
        )
    head_side, tail_side = ("right", "left") if end > start else ("left", "right")
    return (
        f'<div style="position:relative;margin:10px 0 0 {min(start, end):.2f}%;'
        f'width:{abs(end - start):.2f}%;border-bottom:2px solid {_LINE_COLOR}">'
        f'<div style="padding:0 10px 3px 10px">{label}</div>'
        f'<i style="position:absolute;{head_side}:-5px;bottom:-6px;border:5px solid transparent;'
        f'border-{tail_side}:9px solid {_LINE_COLOR}"></i></div>'
    )


def _format_route(sender: str, receiver: str) -> str:
    return sender if sender == receiver else f"{sender} → {receiver}"


def _format_label(text: str) -> str:
    """Return one short line, so that a tool's text cannot flood a trace or imitate a step."""
    return " ".join(truncate_text(text, MAX_LABEL_LENGTH).splitlines())
