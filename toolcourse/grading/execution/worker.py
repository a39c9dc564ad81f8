"""The untrusted process of a run. It runs the cells, and serves the answers to the checker."""

import asyncio
import io
import json
import os
import random
import sys
import threading
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NoReturn

import toolkit.course
from toolcourse.grading.execution import fork_server, sandbox
from toolcourse.grading.execution.lesson_metadata import build_lesson
from toolcourse.grading.execution.limits import Limits
from toolcourse.grading.execution.plan import WorkerPlan, WorkerSettings
from toolcourse.grading.execution.rpc.answer_endpoint import AnswerEndpoint
from toolcourse.grading.execution.rpc.channel import HEARTBEAT, Channel, ChannelError
from toolcourse.grading.execution.shell import Shell
from toolkit.core import truncate_text
from toolkit.course import learner, registry
from toolkit.course.evaluation import UNDEFINED, reject_nested_check
from toolkit.course.timeout import CheckThread

_MAX_CHECKS_PER_CELL = 10  # Of one exercise. More would keep an infinite loop of checks alive.


def _get_peak_memory() -> int:
    """Return this process's peak resident size in bytes, or 0 on systems other than Linux."""
    if sys.platform != "linux":
        return 0
    import resource

    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main() -> NoReturn:
    """Load IPython and the lessons' libraries, but no checks, and serve runs."""
    fields = json.loads(Path(sys.argv[1], "settings.json").read_bytes())
    settings = WorkerSettings(**fields | {"limits": Limits(**fields["limits"])})
    sys.modules["toolcourse.checks"] = None  # type: ignore[assignment]  # An import now fails.
    lessons = {lesson.slug: lesson for lesson in map(build_lesson, settings.lessons)}
    registry.get_lessons = lambda: lessons  # type: ignore[assignment]
    with redirect_stdout(io.StringIO()):
        fork_server.import_modules(settings.imports)
        shell = Shell.create()
        asyncio.run(shell.run_source("pass"))  # The first cell loads what all later ones use.
    fork_server.serve_runs(
        partial(_execute_run, settings, shell),
        confined=settings.confined,
        private=[*map(Path, settings.private), *sandbox.find_package_paths("checks")],
    )


def _execute_run(settings: WorkerSettings, shell: Shell, directory: Path) -> None:
    plan = WorkerPlan(**json.loads((directory / "plan.json").read_bytes()))
    limits = settings.limits
    scratch_directory = fork_server.enter_run(directory, limits, confined=settings.confined)
    sys.path.append(str(scratch_directory))  # For a module that the notebook writes and imports.
    random.seed(0)
    channel = Channel(fork_server.READ_FD, fork_server.WRITE_FD)
    executor = NotebookExecutor(plan, channel, shell, limits, scratch_directory)
    with fork_server.report_imports(partial(executor.send_event, *HEARTBEAT)):
        asyncio.new_event_loop().run_until_complete(executor.run_cells())


@dataclass
class NotebookExecutor:
    """Runs the cells. It reports each step before it starts, so a crash can be attributed."""

    plan: WorkerPlan
    channel: Channel
    shell: Shell
    limits: Limits
    scratch_directory: Path
    cell_number: int = 0
    statement_step: str = ""
    statement_count: int = 0
    check_counts: Counter[str] = field(default_factory=Counter)  # In the current cell.
    snapshots: dict[str, tuple[object, str]] = field(default_factory=dict)
    initial_peak_memory: int = field(default_factory=_get_peak_memory)

    async def run_cells(self) -> None:
        toolkit.course.check = learner.check = self.handle_check_call
        self.shell.statement_context = self.track_statement
        for number, source in self.plan.cells:
            self.cell_number, self.statement_count = number, 0
            self.check_counts.clear()
            if self.begin_statement(str(number)) and (error := await self.shell.run_source(source)):
                summary = "".join(traceback.format_exception_only(error)).strip().splitlines()[-1]
                self.send_event("raised", truncate_text(summary), number)
            await asyncio.sleep(0)  # A kernel's event loop runs between cells.
            for name in self.plan.names:
                if self.detect_change(name):
                    self.send_event("changed", name, number)
                if self.plan.extra_checks.get(name) == number:
                    self.serve_check(f"after {name}", name, self.get_answer(name))
        for name in self.plan.extra_checks:
            self.serve_check(f"end {name}", name, self.get_answer(name))
        self.send_event("finished")

    def send_event(self, *event: object) -> None:
        try:
            self.channel.send([*event])
        except ChannelError:
            os._exit(0)

    def begin_statement(self, step: str) -> bool:
        """Report that `step` starts and return True, or return False if the plan skips it."""
        if step in self.plan.skipped_steps:
            return False
        self.statement_step = step
        self.send_event("statement", step, self.cell_number)
        return True

    @contextmanager
    def track_statement(self) -> Iterator[bool]:
        self.statement_count += 1
        yield self.begin_statement(f"{self.cell_number}.{self.statement_count}")
        self.enforce_limits()

    def handle_check_call(self, name: str) -> None:
        """Replace `toolkit.course.check`: have the checker check the current value of `name`."""
        registry.find_exercise(name)
        reject_nested_check()
        caller = sys._getframe(1)
        answer = {**caller.f_globals, **caller.f_locals}.get(name, UNDEFINED)
        self.check_counts[name] += 1
        if name in self.plan.names and self.check_counts[name] <= _MAX_CHECKS_PER_CELL:
            step = f"{self.cell_number}.{self.check_counts[name]} {name}"
            self.serve_check(step, name, answer)
            self.send_event("checked", step, name)
            self.begin_statement(self.statement_step)
            self.detect_change(name)

    def serve_check(self, step: str, name: str, answer: object) -> None:
        """Execute the checker's requests in a new thread, which has no running event loop."""
        if step in self.plan.skipped_steps:
            return

        def serve() -> None:
            try:
                AnswerEndpoint(self.channel, answer).serve()
            except BaseException:
                os._exit(0)

        self.send_event("check", step, name)
        thread = CheckThread(target=serve)
        thread.start()
        thread.join()
        self.enforce_limits()

    def get_answer(self, name: str) -> object:
        return self.shell.user_ns.get(name, UNDEFINED)

    def detect_change(self, name: str) -> bool:
        """Return whether `name` was rebound, or its container mutated, since the last call."""
        answer = self.get_answer(name)
        try:
            content = repr(answer) if isinstance(answer, dict | list | set) else ""
        except Exception:
            content = ""
        previous_answer, previous_content = self.snapshots.get(name, (UNDEFINED, ""))
        self.snapshots[name] = answer, content
        return answer is not previous_answer or content != previous_content

    def enforce_limits(self) -> None:
        """Exit if the last step exceeded a limit, so that later steps are not blamed for it."""
        # A new program starts with its parent's peak, which is not the notebook's use.
        memory = peak if (peak := _get_peak_memory()) > self.initial_peak_memory else 0
        thread_count = threading.active_count()
        if violation := self.limits.find_violation(memory, thread_count, self.scratch_directory):
            self.send_event("stopped", violation)
            os._exit(0)
