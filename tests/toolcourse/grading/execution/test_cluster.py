"""Grading on a local Dask cluster gives the same marks, even if a worker dies."""

import psutil
import pytest
from distributed import LocalCluster

from tests.support.submissions import (
    SubmissionBuilder,
    build_incorrect_submission,
    get_failed_exercises,
    grade_notebooks,
    requires_sandbox,
)
from toolcourse.grading.scoring import auto_grades

pytestmark = pytest.mark.slow


@requires_sandbox
def test_jobs_of_a_killed_worker_are_rescheduled(tmp_path, monkeypatch):
    notebooks = {
        f"s{n:02}": build_incorrect_submission() if n % 3 else SubmissionBuilder()
        for n in range(12)
    }
    for notebook in notebooks.values():
        notebook.append_cells("import time; time.sleep(0.1)")
    record_result, killed = auto_grades._record_result, []
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster:

        def kill_worker(*arguments):
            record_result(*arguments)
            if not killed:
                worker = psutil.Process(cluster.workers[0].pid)
                killed.extend([worker, *worker.children(recursive=True)])
                worker.kill()

        monkeypatch.setattr(auto_grades, "_record_result", kill_worker)
        submissions = grade_notebooks(tmp_path, notebooks, cluster=cluster.scheduler_address)
    assert [get_failed_exercises(s) for s in submissions.values()] == [
        set(),
        *[{"can_supply"}] * 2,
    ] * 4
    assert len(killed) > 1
    _, alive = psutil.wait_procs(killed, timeout=10)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
