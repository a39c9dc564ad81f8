"""Views of captured HTTP traffic."""

import re
from collections.abc import Mapping, Sequence

from markupsafe import Markup

from toolkit.views.cards import render_badge
from toolkit.views.markup import (
    MONOSPACE_STYLE,
    MUTED_STYLE,
    Severity,
    get_color,
    render_box,
    render_frame,
    tag,
)
from toolkit.views.picture import Picture
from toolkit.views.tables import table
from toolkit.worlds.travel.line import CapturedMessage

_RANDOM_ID = re.compile(r"\b[0-9a-f]{32}\b")
_DIRECTIONS = {True: "client → agent", False: "agent → client"}


def crossings(
    traffic: Sequence[CapturedMessage], secrets: Mapping[str, str], also: str = ""
) -> Picture:
    """Render, by direction, how many messages contain each of `secrets` and the text `also`.

    The start line, headers and body are searched. A match of `also` is not shown as a leak.
    """

    def build_row(label: str, text: str, *, is_secret: bool) -> dict[str, object]:
        cells: dict[str, object] = {"looking for": label}
        for to_agent, direction in _DIRECTIONS.items():
            messages = [message for message in traffic if message.to_agent == to_agent]
            match_count = sum(text in message for message in messages)
            prefix = f"FOUND in {match_count}" if match_count else "in none"
            severity: Severity = (
                "neutral" if not is_secret else "error" if match_count else "success"
            )
            cells[direction] = render_badge(f"{prefix} of {len(messages)}", severity=severity)
        return cells

    rows = [build_row(f"{name}: {text}", text, is_secret=True) for name, text in secrets.items()]
    return table([*rows, build_row(also, also, is_secret=False)] if also else rows)


def show_traffic(
    traffic: Sequence[CapturedMessage], mark: str = "", *, headers: bool = False
) -> Picture:
    """Render each message with `mark` highlighted, and random ids replaced by sequence numbers."""
    ids = dict.fromkeys(id for message in traffic for id in _RANDOM_ID.findall(message.body))
    texts, boxes = [], []
    for number, message in enumerate(traffic, 1):
        body = message.body
        for id_number, id in enumerate(ids, 1):
            if not (mark and mark.lower() in id):
                body = body.replace(id, f"‹id {id_number}›")
        route = f"{number}. {_DIRECTIONS[message.to_agent]}"
        parts = [
            tag("b", route),
            "  ",
            tag("span", _highlight_matches(message.first_line, mark), style=MONOSPACE_STYLE),
        ]
        if headers:
            attributes = {"open": ""} if mark and mark.lower() in message.headers.lower() else {}
            summary = tag("summary", "headers", style=MUTED_STYLE)
            parts.append(
                tag("details", summary, _render_block(message.headers, mark), **attributes)
            )
        severity: Severity = "pending" if mark and mark in message else "neutral"
        boxes.append(render_box(severity, *parts, _render_block(body, mark)))
        texts.append(f"{route}  {message.first_line}\n   {body}".rstrip())
    return Picture("\n".join(texts), render_frame(*boxes))


def _render_block(text: str, mark: str) -> Markup:
    style = f"{MONOSPACE_STYLE};font-size:12px;white-space:pre-wrap;overflow-wrap:anywhere"
    return tag("div", _highlight_matches(text, mark), style=style)


def _highlight_matches(text: str, mark: str) -> Markup:
    style = f"background-color:{get_color('pending', 0.45)}"
    pieces = re.split(f"({re.escape(mark)})", text, flags=re.IGNORECASE) if mark else [text]
    return Markup().join(tag("b", p, style=style) if n % 2 else p for n, p in enumerate(pieces))
