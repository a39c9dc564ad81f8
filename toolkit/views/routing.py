"""Lesson 07's views of the tool that the keyword model selects for each request."""

from collections import Counter
from collections.abc import Mapping

from toolkit.models.keyword import ENGLISH_ONLY_MESSAGE, is_non_latin_text
from toolkit.views.cards import render_badge
from toolkit.views.picture import Picture
from toolkit.views.plots import COLORS, TEXT_COLOR, Plot
from toolkit.views.tables import table
from toolkit.worlds.planning import REQUESTS, create_keyword_model

NO_TOOL = "no tool"


def route_requests(descriptions: Mapping[str, str]) -> dict[str, str]:
    """Return the selected tool for each request. Raise ValueError for invalid `descriptions`."""
    if not isinstance(descriptions, Mapping) or not all(
        isinstance(text, str) for text in descriptions.values()
    ):
        raise ValueError(
            '`descriptions` must map each tool name to text in quotes: {"get_menu": "Lists ..."}.'
        )
    model = create_keyword_model()
    return {request: model.choose(request, descriptions) or NO_TOOL for request in REQUESTS}


def routing_table(descriptions: Mapping[str, str]) -> Picture:
    """Render each request, its selected tool, and the words it shares with `descriptions`."""
    rows, model = [], create_keyword_model()
    for request, tool_name in route_requests(descriptions).items():
        shared = [
            f"{name}: {', '.join(words)}"
            for name, (words, _) in model.find_matches(request, descriptions).items()
            if words
        ]
        badge = render_badge(
            tool_name, severity="success" if tool_name == REQUESTS[request] else "error"
        )
        rows.append({"request": request, "went to": badge, "shared words": "\n".join(shared)})
    return table(rows, caption=_get_language_warning(descriptions))


def routing_plot(descriptions: Mapping[str, str]) -> Plot:
    """Plot a row for each request, with a marker at the tool selected from `descriptions`."""
    routes = route_requests(descriptions)
    columns = list(dict.fromkeys([*REQUESTS.values(), *descriptions, NO_TOOL]))
    correct = [request for request in REQUESTS if routes[request] == REQUESTS[request]]
    title = f"{len(correct)} of {len(REQUESTS)} requests reach the expected tool"
    plot = Plot(
        f"{title}\n{_get_language_warning(descriptions)}".strip(),
        x="Tool that the keyword model selected",
        y="Request",
        alt=", ".join(
            f"{count} went to {name}" for name, count in Counter(routes.values()).items()
        ),
        size=(8, 3.8),
    )
    incorrect = [request for request in REQUESTS if request not in correct]
    for label, requests, tool_names, marker, fill, edge in (
        ("correct", correct, routes, "o", COLORS[0], COLORS[0]),
        ("incorrect", incorrect, routes, "X", COLORS[1], COLORS[1]),
        ("expected", incorrect, REQUESTS, "o", "none", TEXT_COLOR),
    ):
        xs = [columns.index(tool_names[request]) for request in requests]
        ys = [list(REQUESTS).index(request) for request in requests]
        plot.axes.scatter(xs, ys, 80, marker=marker, color=fill, edgecolors=edge, label=label)
    plot.axes.set_xticks(range(len(columns)), columns, parse_math=False)
    plot.axes.set_yticks(range(len(REQUESTS)), list(REQUESTS))
    plot.axes.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(REQUESTS) - 0.5, -0.5))
    plot.axes.legend(frameon=False, fontsize=9.5, loc="upper left", bbox_to_anchor=(1, 1))
    return plot


def _get_language_warning(descriptions: Mapping[str, str]) -> str:
    return ENGLISH_ONLY_MESSAGE if any(map(is_non_latin_text, descriptions.values())) else ""
