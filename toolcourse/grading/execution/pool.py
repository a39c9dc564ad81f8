"""Grade notebooks in parallel, on this machine's cores or on a Dask cluster."""

import hashlib
import os
import sys
import threading
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from toolcourse.errors import CommandError
from toolcourse.grading.execution import runner
from toolcourse.grading.execution.launcher import Launcher
from toolcourse.grading.execution.plan import Job, Settings
from toolcourse.grading.execution.runner import JobResult

# One launcher for each batch and thread. On a cluster, each Dask worker has its own dict.
_launchers: dict[tuple[str, int], Launcher] = {}


def grade_jobs(
    jobs: Iterable[Job], settings: Settings, *, cluster: str | None = None, cores: int | None = None
) -> Generator[tuple[int, JobResult]]:
    """Yield each job's index and result as it completes. Only a few jobs are in memory at once."""
    batch = uuid4().hex
    with (
        _open_cluster(cluster, batch) if cluster else _open_thread_pool(cores, batch) as (
            executor,
            worker_count,
        )
    ):
        pending: dict[Future[JobResult], int] = {}

        def collect_results(max_pending: int) -> Iterator[tuple[int, JobResult]]:
            while len(pending) > max_pending:
                for future in wait(pending, 0.5, FIRST_COMPLETED).done:
                    yield pending.pop(future), future.result()

        for index, job in enumerate(jobs):
            pending[executor.submit(_run_job, batch, settings, job)] = index
            yield from collect_results(4 * worker_count)
        yield from collect_results(0)


def _run_job(batch: str, settings: Settings, job: Job) -> JobResult:
    return runner.grade_job(
        job, _launchers.setdefault((batch, threading.get_ident()), Launcher(settings))
    )


def _close_launchers(batch: str) -> None:
    for key in [key for key in list(_launchers) if key[0] == batch]:
        _launchers.pop(key).close()


@contextmanager
def _open_thread_pool(cores: int | None, batch: str) -> Iterator[tuple[Executor, int]]:
    if sys.platform == "linux":
        worker_count = cores or len(os.sched_getaffinity(0))
    else:
        worker_count = cores or os.cpu_count() or 1
    executor = ThreadPoolExecutor(worker_count)
    try:
        yield executor, worker_count
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
        for (launcher_batch, _), launcher in list(_launchers.items()):
            if launcher_batch == batch:
                launcher.cancel()
        executor.shutdown()
        _close_launchers(batch)


@contextmanager
def _open_cluster(address: str, batch: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise CommandError('--cluster needs Dask: pip install "toolcourse[cluster]"') from None
    try:
        client = Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CommandError(f"Cannot connect to a Dask scheduler at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
            digests = set(client.run(_compute_code_digest).values())
        except (TimeoutError, ImportError) as error:
            raise CommandError(f"{address} has no workers with toolcourse: {error}") from error
        if digests != {_compute_code_digest()}:
            raise CommandError("The cluster's workers have another version of toolcourse.")
        try:
            # Dask reschedules the jobs of a worker that died.
            yield client.get_executor(pure=False), sum(client.nthreads().values())
        except KilledWorker as error:
            raise CommandError(
                f"A job failed on several cluster workers that died: {error}"
            ) from error
        finally:
            client.run(_close_launchers, batch, on_error="ignore")


def _compute_code_digest() -> str:
    """Return a digest of both packages' source, since other checks would give other marks."""
    files = sorted(
        (
            p
            for name in ("toolkit", "toolcourse")
            for p in (Path(__file__).parents[3] / name).rglob("*.py")
        ),
        key=lambda path: path.parts,
    )
    return hashlib.sha256("".join(path.read_text("utf-8") for path in files).encode()).hexdigest()
