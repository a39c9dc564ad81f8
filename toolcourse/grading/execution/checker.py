"""The trusted process of a run. It runs the checks and writes the event log; no cell runs here."""

import io
import json
import sys
from contextlib import closing, redirect_stdout, suppress
from functools import partial
from pathlib import Path
from random import Random
from typing import NoReturn

from toolcourse.grading.execution import fork_server
from toolcourse.grading.execution.event_log import EventLog
from toolcourse.grading.execution.lesson_metadata import describe_lesson
from toolcourse.grading.execution.limits import Limits
from toolcourse.grading.execution.plan import CheckerPlan, Settings
from toolcourse.grading.execution.remote_check import ABORTED_FEEDBACK, evaluate_remote_answer
from toolcourse.grading.execution.rpc.channel import Channel
from toolkit.core import truncate_text
from toolkit.course import registry


def main() -> NoReturn:
    """Load the checks, and serve runs."""
    fields = json.loads(Path(sys.argv[1], "settings.json").read_bytes())
    settings = Settings(**fields | {"limits": Limits(**fields["limits"])})
    with redirect_stdout(io.StringIO()):
        registry.get_lessons()
        for source in settings.checks:
            registry.add_checks(source)
        fork_server.import_modules(settings.checker_imports)
    # The built-in checks keep no state, so runs can share a process. That is faster than a fork.
    has_custom_checks = settings.checks or settings.untrusted_checks
    fork_server.serve_runs(
        partial(_run_in_child, settings),
        confined=settings.confined,
        private=map(Path, settings.private),
        run_in_server=None if has_custom_checks else _run_in_server,
    )


def _open_run(directory: Path) -> tuple[CheckerPlan, EventLog]:
    plan = CheckerPlan(**json.loads((directory / "plan.json").read_bytes()))
    return plan, EventLog(directory / "events")


def _run_in_server(directory: Path, read_fd: int, write_fd: int) -> None:
    plan, log = _open_run(directory)
    with closing(log), fork_server.report_imports(log.record_heartbeat):
        _serve_worker(Channel(read_fd, write_fd, log.record_heartbeat), plan, log)


def _run_in_child(settings: Settings, directory: Path) -> None:
    plan, log = _open_run(directory)
    fork_server.enter_run(directory, settings.limits, confined=settings.confined)
    channel = Channel(fork_server.READ_FD, fork_server.WRITE_FD, log.record_heartbeat)
    with fork_server.report_imports(log.record_heartbeat):
        try:
            for path, source in settings.untrusted_checks:
                log.append("statement", "", 0)  # Starts the time limit of a statement.
                log.append("lesson", describe_lesson(registry.add_checks(source, path)))
        except registry.ChecksFileError as error:
            log.append("load_error", str(error))
        else:
            _serve_worker(channel, plan, log)


def _serve_worker(channel: Channel, plan: CheckerPlan, log: EventLog) -> None:
    # Any failure leaves the log without a "finished" event, which fails the current step.
    with closing(channel), suppress(BaseException):
        _process_events(channel, plan, log)


def _process_events(channel: Channel, plan: CheckerPlan, log: EventLog) -> None:
    """Validate and log the worker's events, and run the checks that it requests.

    The worker has no event with which to report a result.
    """
    check_counts = plan.check_counts
    while True:
        match channel.receive():
            case ["check", str(step), str(name)] if name in check_counts:
                log.append("check", step, name)
                seed = _derive_seed(plan.seed, check_counts[name])
                check_counts[name] += 1
                exercise = registry.find_exercise(name)
                result = evaluate_remote_answer(exercise, channel, seed, log.record_heartbeat)
                log.append("result", step, vars(result))
                if result.feedback_id == ABORTED_FEEDBACK.id:
                    return
            case ["checked", str(step), str(name)] if name in check_counts:
                log.append("checked", step, name)
            case ["changed", str(name), int(cell_number)] if name in check_counts:
                log.append("changed", name, cell_number)
            case ["statement" | "raised" as kind, str(text), int(cell_number)]:
                log.append(kind, truncate_text(text, 200), cell_number)
            case ["stopped", str(violation)]:
                log.append("stopped", truncate_text(violation))
                return
            case ["finished"]:
                log.append("finished")
                return
            case _:
                return


def _derive_seed(seed: int, check_index: int) -> int:
    """Give each repeated check new cases, so an answer cannot learn them by trial and error."""
    return Random(f"{seed} {check_index}").getrandbits(64) if check_index else seed
