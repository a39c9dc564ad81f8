"""Grade one notebook: rerun it until it finishes, and select the result of each exercise.

A step that ends the process or exceeds a limit is skipped, and the notebook runs again from the
top. That rebuilds the state of the earlier cells, and the cell ends there as if it had raised.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from toolcourse.grading.execution.launcher import Launcher, Run
from toolcourse.grading.execution.plan import CheckerPlan, Job, NumberedCell, WorkerPlan
from toolcourse.grading.execution.process_host import ForkServerError
from toolcourse.grading.execution.remote_check import ABORTED_FEEDBACK
from toolkit.course.evaluation import TIMEOUT_FEEDBACK, CheckResult

_MAX_CELL_ERRORS = 20


@dataclass(frozen=True)
class JobResult:
    """The result of each exercise and the errors of cells, or the `reason` that there are none."""

    results: dict[str, CheckResult] = field(default_factory=dict)
    cell_errors: list[str] = field(default_factory=list)
    reason: str = ""


class _UnfinishedError(Exception):
    """The notebook cannot be run to its end."""


def grade_job(job: Job, launcher: Launcher) -> JobResult:
    """Return the result of `job`. Nothing that the notebook does makes this raise."""
    for _ in range(2):  # A fork server that the system killed is replaced once.
        try:
            return _JobRunner(job, launcher).select_results()
        except ForkServerError:
            continue
        except _UnfinishedError as error:
            return JobResult(reason=f"The notebook could not be run to its end: {error}.")
        except ValueError, TypeError, LookupError:
            return JobResult(reason="The notebook's code sent inconsistent events to the grader.")
    return JobResult(reason="The grader's process died twice while it ran this notebook.")


class _JobRunner:
    def __init__(self, job: Job, launcher: Launcher) -> None:
        self.job, self.launcher = job, launcher
        # The worker chooses the step names, so the exercise in the key comes from the checker.
        self.results: dict[tuple[str, str], CheckResult] = {}  # By step and exercise.
        self.check_counts = dict.fromkeys(job.names, 0)
        self.stopped_steps: list[str] = []
        self.cell_errors: list[tuple[int, str]] = []
        self.crash_count = 0
        self.cpu_seconds = self.wall_seconds = 0.0

    def select_results(self) -> JobResult:
        selected: dict[str, CheckResult] = {}
        # For each answer with no later check, the last cell that changes it.
        unchecked: dict[str, int | None] = dict.fromkeys(self.job.names)
        for event in self.run_to_end(self.job.cells, {}):
            match event:
                case ["checked", step, name]:
                    selected[name] = self.results[step, name]
                    unchecked.pop(name, None)
                case ["changed", name, cell_number]:
                    if name not in selected or selected[name].state != "passed":
                        unchecked[name] = cell_number
                case ["raised", summary, cell_number]:
                    self.cell_errors.append((cell_number, f"raised {summary}"))
        if unchecked:
            # A separate run, so that the added checks cannot affect the notebook's own.
            self.run_to_end([(0, self.job.setup), *self.job.cells], unchecked)
            for name in unchecked:
                at_end = self.results[f"end {name}", name]
                after_change = self.results.get((f"after {name}", name), at_end)
                selected[name] = at_end if at_end.state == "passed" else after_change
        cell_errors = sorted(self.cell_errors)[:_MAX_CELL_ERRORS]
        return JobResult(
            {name: selected[name] for name in self.job.names},
            [f"Cell {cell_number} {text}" for cell_number, text in cell_errors],
        )

    def run_to_end(
        self, cells: list[NumberedCell], extra_checks: dict[str, int | None]
    ) -> list[Any]:
        """Return the events of the first run that finishes. Raise _UnfinishedError at a limit."""
        limits = self.launcher.settings.limits
        while True:
            skipped_steps = [*self.stopped_steps, *(step for step, _ in self.results)]
            run = self.launcher.run(
                CheckerPlan(self.job.seed, self.check_counts),
                WorkerPlan(cells, self.job.names, skipped_steps, extra_checks),
            )
            for event in run.events:
                match event:
                    case ["check", _, name]:
                        self.check_counts[name] += 1
                    case ["result", step, fields]:
                        result = CheckResult(**fields)
                        evidence = tuple((label, text) for label, text in result.evidence)
                        self.results[step, result.name] = replace(result, evidence=evidence)
                    case ["finished"]:
                        return run.events
            self.cpu_seconds += run.cpu_seconds
            self.wall_seconds += run.wall_seconds
            if self.cpu_seconds > limits.notebook_seconds:
                raise _UnfinishedError(f"it used more than {limits.notebook_seconds:g} CPU seconds")
            if self.wall_seconds > limits.notebook_wall_seconds:
                raise _UnfinishedError(f"it took over {limits.notebook_wall_seconds:g} seconds")
            self.record_stopped_step(run)

    def record_stopped_step(self, run: Run) -> None:
        """Fail the last step of an unfinished run, so that the next run skips it."""
        reported = [event[1] for event in run.events if event[0] == "stopped"]
        violation = next(iter(reported), run.violation or "ended the interpreter")
        steps = [event for event in run.events if event[0] in ("statement", "check")]
        # `subject` is the cell number of a statement, or the exercise of a check.
        kind, step, subject = steps[-1] if steps else ["", "", ""]
        is_check_timeout = kind == "check" and run.is_timeout
        self.crash_count += not is_check_timeout  # The notebook's time limits bound those.
        max_crash_count = self.launcher.settings.limits.stopped_steps
        if not step or step in self.stopped_steps or self.crash_count > max_crash_count:
            raise _UnfinishedError(f"it repeatedly {violation}")
        self.stopped_steps.append(step)
        if kind == "statement":
            self.cell_errors.append((int(subject), f"{violation}, and was stopped there"))
            return
        feedback = replace(ABORTED_FEEDBACK, text=f"Your answer {violation} during its check.")
        if is_check_timeout:
            feedback = TIMEOUT_FEEDBACK
        partial_result = self.results.get((step, subject), CheckResult(subject, "not yet"))
        self.results[step, subject] = replace(
            partial_result, state="not yet", feedback=feedback.text, feedback_id=feedback.id
        )
