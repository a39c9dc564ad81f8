"""The diagram of function calling, MCP and A2A that lessons 14 and 15 show."""

from markupsafe import Markup

from toolkit.views.markup import MUTED_STYLE, Severity, get_color, render_frame, tag
from toolkit.views.picture import Picture

AGENT_NODE = ("The café's agent", "Runs the agent loop and the dispatcher.")
# Each value is (year, payload, peer, peer's role).
LINKS = {
    "Function calling": (2023, "tool definitions, tool calls", "A model", "Chooses a call."),
    "MCP": (2024, "tool calls, tool results", "A tool server", "Runs the requested tool."),
    "A2A": (2025, "messages, task updates", "Another agent", "Chooses its own steps and tools."),
}


def protocol_map(this_lesson: str = "") -> Picture:
    """Render the agent and its three protocols, highlighting `this_lesson`.

    Raise ValueError if `this_lesson` is neither empty nor a key of `LINKS`.
    """
    if this_lesson and this_lesson not in LINKS:
        raise ValueError(f"`this_lesson` must be one of {', '.join(LINKS)}; got {this_lesson!r}.")
    lines, columns = [": ".join(AGENT_NODE)], []
    for name, (year, payload, peer, role) in LINKS.items():
        severity: Severity = "success" if name == this_lesson else "neutral"
        label = f"{name} ({year})" + (" · this lesson" if name == this_lesson else "")
        lines.append(f"  ↔ {label}: {payload} ↔ {peer}: {role}")
        parts = [
            _render_arrow(severity, "bottom"),
            tag("div", tag("b", label)),
            tag("div", payload, style=MUTED_STYLE),
            _render_arrow(severity, "top"),
            _render_node(peer, role, severity),
        ]
        columns.append(tag("div", *parts, style="flex:1 1 0;min-width:0"))
    html = render_frame(
        _render_node(*AGENT_NODE, "neutral"),
        tag("div", *columns, style="display:flex;gap:16px"),
        style="max-width:800px;text-align:center;margin:4px 0",
    )
    return Picture("\n".join(lines), html)


def _render_node(name: str, role: str, severity: Severity) -> Markup:
    style = f"border:1px solid {get_color(severity)};background-color:{get_color(severity, 0.12)}"
    lines = [tag("div", tag("b", name)), tag("div", role)]
    return tag("div", *lines, style=f"{style};border-radius:8px;padding:8px")


def _render_arrow(severity: Severity, base: str) -> Markup:
    """Render half of a two-headed arrow. `base` is the side of the head that joins the shaft."""
    apex = "top" if base == "bottom" else "bottom"
    edges = f"border:6px solid transparent;border-{apex}:none"
    head = tag(
        "div", style=f"width:0;margin:0 auto;{edges};border-{base}:9px solid {get_color(severity)}"
    )
    shaft = tag(
        "div", style=f"width:2px;height:16px;margin:0 auto;background-color:{get_color(severity)}"
    )
    return tag("div", *((head, shaft) if apex == "top" else (shaft, head)), style="margin:2px 0")
