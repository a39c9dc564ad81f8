"""The inputs of the worker and checker processes. All of them are serialized as JSON."""

from dataclasses import dataclass, field
from typing import Any

from toolcourse.grading.execution.limits import Limits

type NumberedCell = tuple[int, str]  # The 1-based position in the notebook, and the source.


@dataclass(frozen=True)
class Settings:
    """The settings that all jobs share. The worker receives only `WorkerSettings`."""

    confined: bool = True
    limits: Limits = field(default_factory=Limits)
    checks: tuple[str, ...] = ()  # The source of each of the instructor's checks files.
    private: tuple[str, ...] = ()  # Paths to deny, even inside a readable directory.
    # The path and source of each checks file that may run only inside the sandbox.
    untrusted_checks: tuple[tuple[str, str], ...] = ()
    lessons: tuple[dict[str, Any], ...] = ()  # From `lesson_metadata.describe_lesson`.
    worker_imports: tuple[str, ...] = ()  # Modules to import once, before forking.
    checker_imports: tuple[str, ...] = ()


@dataclass(frozen=True)
class WorkerSettings:
    """The part of `Settings` that a submission may know."""

    confined: bool
    limits: Limits
    private: tuple[str, ...]
    lessons: tuple[dict[str, Any], ...]
    imports: tuple[str, ...]


@dataclass(frozen=True)
class Job:
    """One notebook to grade."""

    cells: list[NumberedCell]
    names: list[str]  # The exercises of its lesson.
    setup: str  # The first code cell of the lesson's solution notebook.
    seed: int


@dataclass(frozen=True)
class WorkerPlan:
    """What the worker does in one run.

    A step is `4` (compiling cell 4), `4.2` (its second statement), `4.1 name` (its first check
    of `name`), `after name` or `end name` (the two checks that `extra_checks` adds).
    """

    cells: list[NumberedCell]
    names: list[str]
    skipped_steps: list[str]  # Steps that ended an earlier run, and checks that have a result.
    extra_checks: dict[str, int | None]  # Exercises to check after this cell, and at the end.


@dataclass(frozen=True)
class CheckerPlan:
    """What the checker needs for one run."""

    seed: int
    check_counts: dict[str, int]  # For each exercise, the number of checks in earlier runs.
