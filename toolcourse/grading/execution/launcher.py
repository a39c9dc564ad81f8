"""Start the worker and the checker of a run, and stop them when they exceed a limit."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolcourse.errors import CommandError
from toolcourse.grading.execution.event_log import EventLog
from toolcourse.grading.execution.plan import CheckerPlan, Settings, WorkerPlan, WorkerSettings
from toolcourse.grading.execution.process_host import ProcessHost
from toolkit.course.timeout import CALL_BUDGETS_PER_CHECK, CALL_CPU_SECONDS

_POLL_SECONDS = 0.1
_CHECKER_EXIT_SECONDS = 5  # For the checker to record the call that was in progress.


@dataclass(frozen=True)
class Run:
    """The events of one run, and the resources that it used."""

    events: list[Any]
    cpu_seconds: float
    wall_seconds: float
    violation: str = ""  # The limit at which the launcher stopped the run, if any.
    is_timeout: bool = False


class Launcher:
    """Executes one run at a time. Its fork servers start with the first run."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._hosts: dict[str, ProcessHost] = {}
        self._is_cancelled = False

    def run(self, checker_plan: CheckerPlan, worker_plan: WorkerPlan | None) -> Run:
        """Execute the plans. Without `worker_plan`, the checker only loads the checks files.

        Raise ForkServerError if a fork server has exited, and CommandError if a run cannot start.
        """
        try:
            plans = {"checker": checker_plan, "worker": worker_plan}
            with self._start_processes({role: plan for role, plan in plans.items() if plan}) as run:
                return self._monitor_run(*run)
        except BaseException:
            self.close()
            raise

    def cancel(self) -> None:
        """Make the current run raise KeyboardInterrupt. Any thread may call this."""
        self._is_cancelled = True

    def close(self) -> None:
        while self._hosts:
            self._hosts.popitem()[1].close()

    def _get_host(self, role: str) -> ProcessHost:
        if role in self._hosts and self._hosts[role].is_server_killed:
            self._hosts.pop(role).close()
        if role not in self._hosts:
            settings = self.settings
            worker_settings = WorkerSettings(
                settings.confined,
                settings.limits,
                settings.private,
                settings.lessons,
                settings.worker_imports,
            )
            self._hosts[role] = ProcessHost(
                f"{__package__}.{role}", worker_settings if role == "worker" else settings
            )
        return self._hosts[role]

    @contextmanager
    def _start_processes(self, plans: dict[str, Any]) -> Iterator[tuple[EventLog, dict[str, Path]]]:
        hosts = {role: self._get_host(role) for role in plans}
        with ExitStack() as cleanup:
            directories = {}
            for role, host in hosts.items():
                host.wait_until_ready()
                directories[role] = directory = host.create_run_directory(plans[role])
                cleanup.callback(shutil.rmtree, directory, ignore_errors=True)
            log = EventLog(directories["checker"] / "events", create=True)
            cleanup.enter_context(closing(log))
            (checker_read, worker_write), (worker_read, checker_write) = os.pipe(), os.pipe()
            pipes = {
                "checker": (checker_read, checker_write),
                "worker": (worker_read, worker_write),
            }
            try:
                for role, host in hosts.items():
                    host.start_run(directories[role], *pipes[role])
            finally:
                for fd in (*pipes["checker"], *pipes["worker"]):
                    os.close(fd)
            yield log, directories

    def _monitor_run(self, log: EventLog, directories: dict[str, Path]) -> Run:
        limits, checker = self.settings.limits, self._hosts["checker"]
        start_time = time.monotonic()
        cpu_seconds, violation, is_timeout = 0.0, "", False
        step_clock, heartbeat_clock = _ProgressClock(), _ProgressClock()
        while not violation and not checker.wait_for_exit(_POLL_SECONDS):
            if self._is_cancelled:
                raise KeyboardInterrupt
            usages = {role: self._hosts[role].measure_usage() for role in directories}
            cpu_seconds = max(cpu_seconds, sum(usage.cpu_seconds for usage in usages.values()))
            wall_seconds = time.monotonic() - start_time
            for role, usage in usages.items():
                # The worker applies the exact limits after each step; this stops a runaway step.
                violation = violation or limits.find_violation(
                    usage.memory, usage.thread_count, directories[role] / "scratch", factor=2
                )
            steps = [event for event in log.read_events() if event[0] in ("statement", "check")]
            step_clock.update(len(steps), cpu_seconds, wall_seconds)
            heartbeat_clock.update(log.get_heartbeat_count(), cpu_seconds, wall_seconds)
            budgets = [(_ProgressClock(), limits.notebook_seconds, limits.notebook_wall_seconds)]
            if steps and steps[-1][0] == "check":
                call_budget = CALL_CPU_SECONDS, limits.wait_seconds / 2
                cpu_limit, wall_limit = (CALL_BUDGETS_PER_CHECK * limit for limit in call_budget)
                budgets += [(heartbeat_clock, *call_budget), (step_clock, cpu_limit, wall_limit)]
            elif steps:  # Before the first step, the processes are still starting.
                budgets += [(heartbeat_clock, limits.step_seconds, limits.wait_seconds)]
            for clock, cpu_limit, wall_limit in budgets:
                if timeout := clock.find_timeout(cpu_seconds, cpu_limit, wall_seconds, wall_limit):
                    violation, is_timeout = timeout, True
        if "worker" in directories:
            self._hosts["worker"].kill_run()
            checker.wait_for_exit(_CHECKER_EXIT_SECONDS)
        checker.kill_run()
        if not (events := log.read_events()) and not violation:
            errors = " ".join({self._hosts[role].read_error() for role in directories})
            raise CommandError(f"The grader could not start a notebook: {errors}")
        return Run(events, cpu_seconds, time.monotonic() - start_time, violation, is_timeout)


@dataclass
class _ProgressClock:
    """The CPU and wall time of a run at which a counter last changed."""

    count: int = 0
    cpu_start: float = 0
    wall_start: float = 0

    def update(self, count: int, cpu_seconds: float, wall_seconds: float) -> None:
        if count != self.count:
            self.count, self.cpu_start, self.wall_start = count, cpu_seconds, wall_seconds

    def find_timeout(
        self, cpu_seconds: float, cpu_limit: float, wall_seconds: float, wall_limit: float
    ) -> str:
        if cpu_seconds - self.cpu_start > cpu_limit:
            return f"ran for more than {cpu_limit:g} seconds"
        if wall_seconds - self.wall_start > wall_limit:
            return f"waited for more than {wall_limit:g} seconds"
        return ""
