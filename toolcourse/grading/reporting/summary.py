"""Per-lesson statistics for the class report."""

from collections import Counter
from dataclasses import dataclass
from statistics import median

from toolcourse.grading.results import Results
from toolkit.course import registry

_MAX_FEEDBACK_COUNT = 8


@dataclass(frozen=True)
class PassRate:
    """The verdict counts of one exercise, over the students whose path includes it."""

    name: str
    passed: int
    failed: int
    unattempted: int

    @property
    def student_count(self) -> int:
        """The number of students counted."""
        return self.passed + self.failed + self.unattempted

    @property
    def percent(self) -> float:
        """The percentage who passed."""
        return 100 * self.passed / self.student_count


@dataclass(frozen=True)
class LessonSummary:
    """One lesson's statistics. Percentages are of the automatically checked points."""

    slug: str
    title: str
    student_count: int
    median_percent: float
    histogram: list[int]  # Ten bins of 10%, and one for 100%.
    pass_rates: list[PassRate]
    common_feedback: list[tuple[str, str, int]]  # Exercise, feedback and student count.


def summarize_lessons(results: Results) -> list[LessonSummary]:
    """Summarize the reported lessons, the one with the most students first.

    Written marks are excluded, so the summary is complete before they are entered.
    """
    paths = {student.student: student.path for student in results.students}
    summaries = []
    for lesson in map(registry.find_lesson, results.list_reported_lessons()):
        percents = []
        states: Counter[tuple[str, str]] = Counter()
        feedback: Counter[tuple[str, str]] = Counter()
        for submission in results.submissions:
            if submission.lesson != lesson.slug or not submission.exercises:
                continue
            marks = submission.get_counted_marks(lesson, paths[submission.student])
            # Until --lessons is given, an unattempted notebook may not have been assigned.
            if not marks or not (results.lessons or submission.is_attempted):
                continue
            max_points = sum(mark.possible for mark in marks.values())
            percents.append(100 * sum(mark.points for mark in marks.values()) / (max_points or 1))
            states.update((name, mark.state) for name, mark in marks.items())
            feedback.update((name, m.idea) for name, m in marks.items() if m.state == "not yet")
        if not percents:
            continue
        rates = [
            PassRate(name, *(states[name, s] for s in ("passed", "not yet", "not attempted")))
            for name in lesson.exercises
        ]
        bins = Counter(int(percent // 10) for percent in percents)
        summaries.append(
            LessonSummary(
                lesson.slug,
                lesson.title,
                len(percents),
                median(percents),
                [bins[index] for index in range(11)],
                [rate for rate in rates if rate.student_count],
                [(*key, count) for key, count in feedback.most_common(_MAX_FEEDBACK_COUNT)],
            )
        )
    return sorted(summaries, key=lambda summary: -summary.student_count)
