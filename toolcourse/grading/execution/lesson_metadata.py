"""A lesson as JSON, without its checks, hints or quiz, for processes that must not load those."""

from typing import Annotated, Any, NoReturn

from pydantic import BaseModel, Field

from toolkit.course.lesson import Audience, Exercise, Lesson, Written


class _ExerciseMetadata(BaseModel, defer_build=True):
    name: str
    points: int | float
    minutes: int | float
    audience: Audience


class _LessonMetadata(BaseModel, defer_build=True):
    slug: Annotated[str, Field(pattern=r"^\d\d_\w+$")]
    title: str
    written: tuple[str, int | float] | None
    exercises: list[_ExerciseMetadata]


def describe_lesson(lesson: Lesson) -> dict[str, Any]:
    """Return the slug, title, written task and exercises of `lesson` as JSON data."""
    return {
        "slug": lesson.slug,
        "title": lesson.title,
        "written": lesson.written and (lesson.written.name, lesson.written.points),
        "exercises": [
            {name: getattr(exercise, name) for name in _ExerciseMetadata.model_fields}
            for exercise in lesson.exercises.values()
        ],
    }


def build_lesson(description: object) -> Lesson:
    """Return the lesson for a result of `describe_lesson`. Raise ValueError if it is malformed."""
    metadata = _LessonMetadata.model_validate(description).model_dump()
    slug, written = metadata["slug"], metadata["written"]
    exercises = {
        fields["name"]: Exercise(lesson=slug, check=_reject_check, hints=("", "", ""), **fields)
        for fields in metadata["exercises"]
    }
    return Lesson(slug, metadata["title"], written and Written(*written), exercises)


def _reject_check(attempt: object) -> NoReturn:
    raise RuntimeError("The checks are not loaded in this process.")
