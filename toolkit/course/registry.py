"""The registry of lessons: those of the installed course, and an instructor's additions."""

import re
import sys
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from toolkit.course.lesson import Exercise, Lesson

CLASS_CHECKS = "class_checks"  # The directory of a class's copy with the instructor's checks.


class ChecksFileError(Exception):
    """An instructor's checks file cannot be loaded."""


def load_entry_point(name: str) -> Any:
    """Return the function that the installed course registers as `name`."""
    return entry_points(group="toolkit.course")[name].load()


@cache
def get_lessons() -> dict[str, Lesson]:
    """Return every lesson by slug, in course order."""
    return {lesson.slug: lesson for lesson in load_entry_point("lessons")()}


def add_checks(source: str, origin: str = "The checks file") -> Lesson:
    """Execute `source`, and register and return its `lesson`, merged into any with that slug.

    Raise ChecksFileError, naming `origin`, if it fails or defines no valid lesson.
    """
    module = ModuleType(f"class_checks_{abs(hash(source))}")
    sys.modules[module.__name__] = module  # Dataclasses and pydantic look their module up.
    try:
        exec(compile(source, origin, "exec"), vars(module))
    except Exception as error:
        raise ChecksFileError(f"{origin} cannot be run: {type(error).__name__}: {error}") from error
    lesson = getattr(module, "lesson", None)
    if not isinstance(lesson, Lesson) or not lesson.exercises:
        raise ChecksFileError(
            f"{origin} has to define `lesson`, a Lesson with at least one exercise."
        )
    if not re.fullmatch(r"\d\d_\w+", lesson.slug):
        raise ChecksFileError(f"{origin} needs a slug like 20_our_shop, not {lesson.slug!r}.")
    for name, existing in get_exercises().items():
        if name in lesson.exercises and existing.lesson != lesson.slug:
            raise ChecksFileError(
                f"{origin} defines {name}, which {existing.lesson} has; rename it."
            )
    if built_in := get_lessons().get(lesson.slug):
        merged = {**built_in.exercises, **lesson.exercises}
        lesson = replace(built_in, exercises=merged, written=lesson.written or built_in.written)
    get_lessons()[lesson.slug] = lesson
    return lesson


def list_class_check_files(workspace: Path | None) -> list[Path]:
    """Return the paths of the instructor's check files in `workspace`."""
    return sorted((workspace / CLASS_CHECKS).glob("*.py")) if workspace else []


@cache
def add_class_checks(workspace: Path | None) -> None:
    """Register the instructor's checks in `workspace`, once per process."""
    for path in list_class_check_files(workspace):
        add_checks(path.read_text(encoding="utf-8-sig"), str(path))


def get_exercises() -> dict[str, Exercise]:
    """Return every graded exercise by name, in course order."""
    by_name: dict[str, Exercise] = {}
    for lesson in get_lessons().values():
        for name, exercise in lesson.exercises.items():
            if name in by_name:
                raise ValueError(f"{by_name[name].lesson} and {lesson.slug} both define {name}.")
            by_name[name] = exercise
    return by_name


def is_exercise_name(name: str) -> bool:
    """Return whether `find_exercise(name)` succeeds."""
    return name in _list_demonstrations() or name in get_exercises()


def find_exercise(name: str) -> Exercise:
    """Return the exercise or demonstration `name`. Raise LookupError or TypeError."""
    return _look_up_name("exercise", name, _list_demonstrations() | get_exercises())


def find_lesson(slug: str) -> Lesson:
    """Return the lesson `slug`. Raise LookupError if it is unknown, or TypeError for a non-str."""
    return _look_up_name("lesson", slug, get_lessons())


def _list_demonstrations() -> dict[str, Exercise]:
    return {e.name: e for lesson in get_lessons().values() if (e := lesson.demonstration)}


def _look_up_name[T](kind: str, name: object, known: dict[str, T]) -> T:
    if not isinstance(name, str):
        example = f', such as "{name.__name__}"' if hasattr(name, "__name__") else ""
        raise TypeError(f"The {kind} name must be a string in quotes{example}.")
    if name not in known:
        suggestion = "".join(f' Did you mean "{m}"?' for m in get_close_matches(name, known, 1))
        raise LookupError(f'There is no {kind} named "{name}".{suggestion}')
    return known[name]
