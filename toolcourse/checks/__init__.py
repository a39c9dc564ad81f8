"""The checks, hints and quiz of each lesson. `toolkit.course` finds them by an entry point."""

import json
import re
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from toolcourse.checks.demonstration import PRACTICE_EXERCISE
from toolkit.course.lesson import Lesson

# The digests of the quiz text of version 0.1, which its learning records store. Never regenerate.
FORMAT_1_QUIZ_IDS = Path(__file__).with_name("quiz_format_1.json")


def load_lessons() -> list[Lesson]:
    """Return the `lesson` of each module named `lNN_slug`, in course order."""
    names = [module.name for module in iter_modules(__path__) if re.match(r"l\d\d_", module.name)]
    lessons: list[Lesson] = [import_module(f"{__name__}.{name}").lesson for name in sorted(names)]
    quiz_ids = json.loads(FORMAT_1_QUIZ_IDS.read_bytes())
    for lesson in lessons:
        lesson.format_1_quiz_ids = quiz_ids.get(lesson.slug, {})
        if lesson.slug == PRACTICE_EXERCISE.lesson:
            lesson.demonstration = PRACTICE_EXERCISE
    return lessons
