"""Decides which exercises count for each student, given the version of their notebook."""

from toolcourse.grading.results import Results
from toolkit.course.lesson import Audience, Lesson


class Excusals:
    """The exercises that each student's notebook never had, by lesson."""

    def __init__(self, results: Results) -> None:
        self._by_student: dict[tuple[str, str], set[str]] = {}
        self._by_lesson: dict[str, set[str]] = {}
        for submission in results.submissions:
            if submission.lesson and (submission.status == "graded" or submission.excused):
                names = set(submission.excused)
                self._by_student[submission.student, submission.lesson] = names
                self._by_lesson[submission.lesson] = names & self._by_lesson.get(
                    submission.lesson, names
                )

    def get_names(self, student: str, slug: str) -> set[str]:
        """Return the excused exercises of `student`, or the class's if they have no notebook."""
        return self._by_student.get((student, slug), self.get_class_names(slug))

    def get_class_names(self, slug: str) -> set[str]:
        """Return the exercises of lesson `slug` that no submitted notebook had."""
        return self._by_lesson.get(slug, set())


def compute_max_points(lesson: Lesson, path: Audience, excused_names: set[str]) -> int:
    """Return the points of `lesson` on `path`. Its written task counts if any exercise does."""
    exercises = [e for e in lesson.list_exercises_on_path(path) if e.name not in excused_names]
    written_points = lesson.written.points if lesson.written and exercises else 0
    return sum(exercise.points for exercise in exercises) + written_points
