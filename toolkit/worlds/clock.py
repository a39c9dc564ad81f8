"""A simulated clock that advances only on `sleep`, so that lessons run without delays."""


class SimulatedClock:
    """A fake for `time.time` (call the instance) and `time.sleep`."""

    def __init__(self) -> None:
        self._now = 0.0

    def __call__(self) -> float:
        return self._now

    def sleep(self, seconds: float) -> None:
        if not seconds >= 0:
            raise ValueError(f"seconds must be >= 0, got {seconds}.")
        self._now += seconds
