"""A lesson's declarations: its exercises, written task and quiz."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Literal

from toolkit.course.attempt import Attempt

Audience = Literal["planners", "programmers"]
Check = Callable[[Attempt], None]


@dataclass(frozen=True)
class Exercise:
    """A name that the learner defines, and the check that evaluates its value."""

    name: str
    lesson: str
    check: Check
    points: int
    minutes: int
    audience: Audience
    hints: tuple[str, str, str]
    solution_source: str | None = None  # None if the solution is in the lesson's solution notebook.


@dataclass(frozen=True)
class Written:
    """The manually graded "Apply it" task. Its rubric is in the notebook."""

    name: str
    points: int


@dataclass(frozen=True)
class Option:
    """One answer to a quiz question. The learning record stores `id`, so it must not change."""

    id: str
    text: str
    explanation: str
    is_correct: bool


@dataclass(frozen=True)
class Question:
    """A quiz question with its options in display order. The learning record stores `id`."""

    id: str
    text: str
    options: tuple[Option, ...]


@dataclass
class Lesson:
    """The checks, hints and quiz of one lesson."""

    slug: str
    title: str
    written: Written | None = None
    exercises: dict[str, Exercise] = field(default_factory=dict)
    quiz: list[Question] = field(default_factory=list)
    # An exercise in the lesson notebook itself, which is neither recorded nor graded.
    demonstration: Exercise | None = None
    # The digest of a question's and an option's text in a format 1 record -> their two ids.
    format_1_quiz_ids: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def exercise(
        self,
        *,
        points: int,
        minutes: int,
        hints: tuple[str, str, str],
        audience: Audience = "programmers",
    ) -> Callable[[Check], Check]:
        """Return a decorator that registers a function as the check of the exercise of its name.

        `hints` go from general to specific. The decorator raises ValueError for a duplicate name.
        """

        def register_check(check: Check) -> Check:
            name = check.__name__
            if name in self.exercises:
                raise ValueError(f"{self.slug} has two exercises named {name}.")
            self.exercises[name] = Exercise(
                name, self.slug, check, points, minutes, audience, hints
            )
            return check

        return register_check

    def question(
        self,
        text: str,
        *,
        id: str,
        correct: tuple[str, str, str],
        incorrect: Sequence[tuple[str, str, str]],
    ) -> None:
        """Add a quiz question whose options are (id, text, explanation) tuples.

        Raise ValueError if the question's or an option's id is a duplicate.
        """
        option_ids = [option[0] for option in (correct, *incorrect)]
        if len(set(option_ids)) < len(option_ids) or id in (other.id for other in self.quiz):
            raise ValueError(f"{self.slug} has a duplicate question or option id in {id!r}.")
        options = [Option(*option, is_correct=False) for option in incorrect]
        # The correct option takes each position once before it takes any twice,
        # so that always picking one position scores no better than chance.
        size = len(options) + 1
        round_number, index = divmod(len(self.quiz), size)
        positions = Random(f"{self.slug} {round_number}").sample(range(size), size)
        options.insert(positions[index], Option(*correct, is_correct=True))
        self.quiz.append(Question(id, text, tuple(options)))

    def list_exercises_on_path(self, path: Audience) -> list[Exercise]:
        """Return the exercises that count on `path`. The programmers' path includes all of them."""
        return [e for e in self.exercises.values() if path in ("programmers", e.audience)]
