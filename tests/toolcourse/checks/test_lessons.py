"""Requirements that every lesson and quiz must meet."""

import re
from collections import Counter

import pytest

from tests.support.notebooks import ROOT, read_cells
from toolkit.course import registry

LESSONS = registry.get_lessons()
PLANNER_LESSON_PREFIXES = ("01", "07", "08", "10")

every_lesson = pytest.mark.parametrize("slug", [s for s in LESSONS if s != "00_start_here"])


@pytest.mark.parametrize("directory", ["notebooks", "exercises", "solutions"])
def test_each_lesson_has_its_notebook(directory):
    assert sorted(path.stem for path in (ROOT / directory).glob("*.ipynb")) == list(LESSONS)


@every_lesson
def test_lesson_has_enough_exercises_for_each_path(slug):
    lesson = LESSONS[slug]
    assert len(lesson.exercises) >= 4
    planner_exercise_count = len(lesson.list_exercises_on_path("planners"))
    assert (
        planner_exercise_count >= 2
        if slug.startswith(PLANNER_LESSON_PREFIXES)
        else planner_exercise_count == 0
    )


@every_lesson
def test_exercises_are_in_registry_order_before_the_written_task(slug):
    sources = [source for _, source in read_cells("exercises", slug)]
    checks = [source for source in sources if source.startswith("check(")]
    assert checks == [f'check("{name}")' for name in LESSONS[slug].exercises]
    [task] = [source for source in sources if source.startswith("## Apply it")]
    assert f"{LESSONS[slug].written.points} points" in task
    assert "**Rubric**" in task


@every_lesson
def test_lesson_closes_with_its_review(slug):
    text = "\n".join(source for _, source in read_cells("notebooks", slug))
    closing = ["## When it goes wrong", f'quiz("{slug}")', "## Review", "## Further reading"]
    assert sorted(closing, key=text.index) == closing
    assert f"(../exercises/{slug}.ipynb)" in text


def extract_links(text):
    return re.findall(r"\]\(([^)]+)\.ipynb\)", text)


def read_map_slugs():
    """Return the lesson slugs in the order of the links in lesson 00's map."""
    [text] = [s for _, s in read_cells("notebooks", "00_start_here") if s.startswith("## The map")]
    return extract_links("\n".join(line for line in text.splitlines() if line.startswith("|")))


def test_map_links_every_lesson_in_order():
    assert [slug for slug in read_map_slugs() if slug in LESSONS] == list(LESSONS)


@pytest.mark.parametrize("slug", LESSONS)
def test_footers_link_previous_lesson_exercises_and_next_lesson(slug):
    order = read_map_slugs()
    index = order.index(slug)
    previous_slugs, later_slugs = order[:index][-1:], order[index + 1 :]
    next_slugs = later_slugs[:1] or order[:1]  # the last lesson leads back to the map
    if slug.startswith(PLANNER_LESSON_PREFIXES):
        next_slugs += [s for s in later_slugs if s.startswith(PLANNER_LESSON_PREFIXES)][:1]
    next_slugs = list(dict.fromkeys(next_slugs))

    def read_footer_links(directory):
        return extract_links(read_cells(directory, slug)[-1][1].splitlines()[-1])

    assert read_footer_links("notebooks") == [*previous_slugs, f"../exercises/{slug}", *next_slugs]
    for directory in ("exercises", "solutions"):
        assert read_footer_links(directory) == [f"../notebooks/{s}" for s in (slug, *next_slugs)]


@every_lesson
def test_option_length_and_position_do_not_predict_the_correct_option(slug):
    quiz = LESSONS[slug].quiz
    assert len(quiz) >= 3
    chance = sum(1 / len(question.options) for question in quiz)
    scores = Counter()
    for question in quiz:
        assert all(option.explanation for option in question.options)
        lengths = [len(option.text) for option in question.options]
        [correct_index] = [i for i, option in enumerate(question.options) if option.is_correct]
        scores[f"position {correct_index}"] += 1
        scores["longest"] += lengths[correct_index] == max(lengths)
        scores["shortest"] += lengths[correct_index] == min(lengths)
    assert max(scores.values()) <= chance, scores
