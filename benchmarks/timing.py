"""Timing and reporting functions shared by the benchmarks."""

import asyncio
import gc
import inspect
import time
from collections.abc import Callable, Mapping, Sequence
from statistics import median

Clock = Callable[[], float]
UNITS = {"s": 1, "ms": 1e3, "µs": 1e6}


def measure_times(
    contenders: Mapping[str, Callable[[], object]],
    *,
    rounds: int = 7,
    batch: float = 0.05,
    clock: Clock = time.process_time,
) -> dict[str, float]:
    """Return the median seconds per call of each sync or async function in `contenders`.

    `clock` defaults to CPU time. Contenders are interleaved for `rounds` rounds, in batches of at
    least `batch` seconds, so that noise affects them equally.
    """
    # Otherwise the contender that triggers a full collection is charged for all loaded libraries.
    gc.collect()
    gc.freeze()
    with asyncio.Runner() as runner:

        def time_calls(function: Callable[[], object], call_count: int) -> float:
            if inspect.iscoroutinefunction(function):
                return runner.run(_time_async_calls(function, call_count, clock))
            start = clock()
            for _ in range(call_count):
                function()
            return clock() - start

        batch_sizes = dict.fromkeys(contenders, 1)
        for name, function in contenders.items():
            time_calls(function, 1)  # warm up imports and caches
            while batch and time_calls(function, batch_sizes[name]) < batch:
                batch_sizes[name] *= 2
        samples: dict[str, list[float]] = {name: [] for name in contenders}
        for _ in range(rounds):
            for name, function in contenders.items():
                samples[name].append(time_calls(function, batch_sizes[name]) / batch_sizes[name])
    gc.unfreeze()
    return {name: median(times) for name, times in samples.items()}


async def _time_async_calls(function: Callable, call_count: int, clock: Clock) -> float:
    start = clock()
    for _ in range(call_count):
        await function()
    return clock() - start


def print_report(title: str, seconds: Mapping[str, float], unit: str = "µs") -> None:
    """Print the times. Rows named `toolkit...` are compared with the fastest of the others."""
    peers = {name: value for name, value in seconds.items() if not name.startswith("toolkit")}
    print(f"\n{title}")
    for name, value in seconds.items():
        line = f"  {name:<34}{value * UNITS[unit]:>10.2f} {unit}"
        if peers and name not in peers:
            fastest = min(peers, key=peers.__getitem__)
            line += f"   {peers[fastest] / value:.2f}x the speed of {fastest}"
        print(line)


class Stopwatch:
    """Time an operation that cannot be repeated, such as a first call."""

    def __init__(self) -> None:
        self._wall, self._cpu = time.perf_counter(), time.process_time()

    def read(self) -> tuple[float, float]:
        """Return the elapsed wall and CPU seconds."""
        return time.perf_counter() - self._wall, time.process_time() - self._cpu


def print_table(
    title: str, columns: Sequence[str], rows: Mapping[str, Sequence[float]], unit: str
) -> None:
    """Print a table of `rows` in `unit`, followed by each column's median and maximum."""
    by_column = list(zip(*rows.values(), strict=True))
    rows = {**rows, "median": [*map(median, by_column)], "worst": [*map(max, by_column)]}
    width = max(map(len, rows))
    print(f"\n{title}\n  {'':<{width}}" + "".join(f"{column:>14}" for column in columns))
    for name, seconds in rows.items():
        cells = (f"{value * UNITS[unit]:.2f} {unit}" for value in seconds)
        print(f"  {name:<{width}}" + "".join(f"{cell:>14}" for cell in cells))
