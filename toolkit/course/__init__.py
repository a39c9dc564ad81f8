"""Checks, hints, quizzes and the learning record."""

from toolkit.course import cell_runs
from toolkit.course.learner import check, choose_path, hint, quiz, solution
from toolkit.course.verdict import Verdict, assess

__all__ = ["Verdict", "assess", "check", "choose_path", "hint", "quiz", "solution"]

# On import, because an exercise notebook's set-up cell does nothing else before the first answer.
cell_runs.register_hooks()
