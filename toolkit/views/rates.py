"""Lesson 16's plot of success rates with confidence intervals."""

from collections.abc import Mapping

from toolkit.views.plots import COLORS, Plot

type Estimate = tuple[float, float, float]  # (rate, lower bound, upper bound)


def rates_plot(title: str, series: Mapping[str, Mapping[str, Estimate]]) -> Plot:
    """Plot `series`, which maps each label to an estimate for each of the same measures."""
    measures = list(next(iter(series.values())))
    alt = " ".join(
        f"{label}, {name}: {rate:.0%} ({low:.0%} to {high:.0%})."
        for label, estimates in series.items()
        for name, (rate, low, high) in estimates.items()
    )
    plot = Plot(title, x="Measure", y="Successes, % (with interval)", alt=alt)
    for index, (label, estimates) in enumerate(series.items()):
        offset = 0.16 * (index - (len(series) - 1) / 2)
        positions = [position + offset for position in range(len(measures))]
        rates, lows, highs = ([100 * estimates[m][part] for m in measures] for part in range(3))
        color = COLORS[index % len(COLORS)]
        plot.axes.vlines(positions, lows, highs, color=color, linewidth=2)
        plot.axes.plot(positions, rates, linestyle="none", label=label)
    plot.axes.set_xticks(range(len(measures)), measures)
    plot.axes.set(xlim=(-0.5, len(measures) - 0.5), ylim=(0, 102))
    return plot
