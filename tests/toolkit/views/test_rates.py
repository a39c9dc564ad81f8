from toolkit.views.rates import rates_plot


def test_plot_shows_each_rate_and_interval():
    plot = rates_plot("Title", {"ten": {"a": (0.5, 0.25, 0.75), "b": (1.0, 0.75, 1.0)}})
    assert list(plot.axes.lines[0].get_ydata()) == [50, 100]
    bars = [segment[:, 1].tolist() for segment in plot.axes.collections[0].get_segments()]
    assert bars == [[25, 75], [75, 100]]
    assert "ten, a: 50% (25% to 75%)" in plot.alt
