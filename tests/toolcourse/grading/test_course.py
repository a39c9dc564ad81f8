"""Grade the solution, starter and lesson notebook of every lesson."""

from tests.support.submissions import ROOT, get_failed_exercises, grade_notebooks
from toolcourse import notebooks
from toolkit.course import registry


def test_solutions_pass_starters_fail_and_lesson_notebooks_need_review(tmp_path):
    files = {
        f"{directory}-{path.stem[:2]}": path.read_bytes()
        for directory in notebooks.DIRECTORIES
        for path in notebooks.list_lesson_files(ROOT / directory)
    }
    submissions = grade_notebooks(tmp_path, files)
    for slug, lesson in registry.get_lessons().items():
        solved, starter, lesson_notebook = (
            submissions[f"{directory}-{slug[:2]}"]
            for directory in ("solutions", "exercises", "notebooks")
        )
        assert solved.lesson == starter.lesson == lesson_notebook.lesson == slug
        assert list(solved.exercises) == list(starter.exercises) == list(lesson.exercises)
        assert not get_failed_exercises(solved), [
            mark.message for mark in solved.exercises.values()
        ]
        assert {mark.state for mark in starter.exercises.values()} == {"not attempted"}
        assert solved.accidents == starter.accidents == []
        assert (
            lesson_notebook.status == "needs_review" and "is the lesson" in lesson_notebook.reason
        )
        if lesson.written:
            assert solved.written.answer and not starter.written.answer
