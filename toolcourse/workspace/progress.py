"""`toolcourse progress`: totals of the learning record for the learner's path."""

from dataclasses import replace
from pathlib import Path

from rich.console import Group
from rich.table import Table
from rich.text import Text

from toolcourse import notebooks
from toolcourse.trust import is_trusted_workspace
from toolcourse.versions import describe_excusal, find_excused_exercises
from toolkit.course import registry
from toolkit.course.lesson import Exercise, Lesson
from toolkit.course.record import History, Record


def render_progress(workspace: Path) -> Group:
    """Return a table of `workspace`'s lessons on the learner's path, followed by the next step."""
    notes = []
    if is_trusted_workspace(workspace):
        registry.add_class_checks(workspace)
    elif registry.list_class_check_files(workspace):
        notes.append("Your class's own exercises count after `toolcourse start` in this copy.")
    history = Record(workspace).read()
    slugs = notebooks.list_slugs(workspace)
    lessons = [
        _remove_excused_exercises(lesson, workspace, history, notes)
        for lesson in registry.get_lessons().values()
        if lesson.slug in slugs and lesson.list_exercises_on_path(history.path)
    ]
    if obsolete_names := _find_obsolete_passes(workspace, lessons, history):
        history.passed.difference_update(obsolete_names)
        notes.append(
            f"Changed since they passed: {', '.join(obsolete_names)}. "
            "Run each answer and its check again."
        )
    table = Table("Lesson", box=None, pad_edge=False)
    for heading in ("Exercises", "Points", "Quiz", "Hints"):
        table.add_column(heading, justify="right")
    table.add_column("")
    for lesson in lessons:
        table.add_row(lesson.slug, *_format_totals([lesson], history), _get_status(lesson, history))
    table.add_row("Total", *_format_totals(lessons, history), style="bold")
    return Group(
        Text(f"{workspace}, on the path for {history.path}\n"),
        table,
        Text("\n".join(["", *notes, _describe_next_step(lessons, history)])),
    )


def _remove_excused_exercises(
    lesson: Lesson, workspace: Path, history: History, notes: list[str]
) -> Lesson:
    """Return `lesson` without the exercises that its notebook never had, and append a note."""
    path = workspace / "exercises" / f"{lesson.slug}.ipynb"
    excused_names = {*find_excused_exercises(path, lesson.slug)} - history.passed
    if names := [
        e.name for e in lesson.list_exercises_on_path(history.path) if e.name in excused_names
    ]:
        notes.append(
            f"{lesson.slug}: {describe_excusal(names)}. `toolcourse reset {lesson.slug[:2]}` "
            "backs up your answers and installs the current notebook."
        )
    exercises = {name: e for name, e in lesson.exercises.items() if name not in excused_names}
    return replace(lesson, exercises=exercises)


def _find_obsolete_passes(workspace: Path, lessons: list[Lesson], history: History) -> list[str]:
    """Return the passed exercises whose notebook was since saved with a different answer."""
    return [
        exercise.name
        for lesson in lessons
        for exercise in lesson.list_exercises_on_path(history.path)
        if exercise.name in history.passed
        and (version := history.answer_versions.get(exercise.name))
        and version.is_obsolete(workspace, lesson.slug)
    ]


def _format_totals(lessons: list[Lesson], history: History) -> tuple[str, str, str, str]:
    exercises = [
        exercise for lesson in lessons for exercise in lesson.list_exercises_on_path(history.path)
    ]
    passed = [exercise for exercise in exercises if exercise.name in history.passed]
    quiz_results = [
        history.quiz_choices.get(lesson.slug, {}).get(question.id)
        in [option.id for option in question.options if option.is_correct]
        for lesson in lessons
        for question in lesson.quiz
    ]
    return (
        f"{len(passed)}/{len(exercises)}",
        f"{sum(e.points for e in passed)}/{sum(e.points for e in exercises)}",
        f"{sum(quiz_results)}/{len(quiz_results)}" if quiz_results else "",
        str(sum(history.hint_counts[exercise.name] for exercise in exercises)),
    )


def _list_remaining_exercises(lesson: Lesson, history: History) -> list[Exercise]:
    return [e for e in lesson.list_exercises_on_path(history.path) if e.name not in history.passed]


def _get_status(lesson: Lesson, history: History) -> str:
    if not _list_remaining_exercises(lesson, history):
        return "done"
    event_counts = history.attempt_counts + history.hint_counts
    has_events = any(event_counts[name] for name in lesson.exercises)
    return "started" if has_events or lesson.slug in history.quiz_choices else ""


def _describe_next_step(lessons: list[Lesson], history: History) -> str:
    for lesson in lessons:
        if remaining := _list_remaining_exercises(lesson, history):
            exercise, file_name = remaining[0], f"{lesson.slug}.ipynb"
            step = f"{exercise.name} (about {exercise.minutes} min) in exercises/{file_name}"
            if _get_status(lesson, history):
                return f"Next: {step}"
            return f"Next: read notebooks/{file_name}, then do {step}"
    return "You have passed every checked exercise on this path."
