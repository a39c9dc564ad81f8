"""Computes each student's lesson scores and total. A score is None while any part is pending."""

import hashlib
import re
from collections import Counter
from dataclasses import replace

from toolcourse.grading.results import (
    Mark,
    Results,
    Score,
    ScoreState,
    Student,
    Submission,
    round_points,
)
from toolcourse.grading.scoring.excusals import Excusals, compute_max_points
from toolcourse.grading.scoring.overrides import Override, Overrides
from toolcourse.versions import describe_excusal
from toolkit.course import Verdict, registry
from toolkit.course.lesson import Audience, Lesson

_STATE_PRECEDENCE: tuple[ScoreState, ...] = ("pending", "final", "missing", "not_on_path")


def get_only_lesson(results: Results) -> list[str]:
    """Return the one lesson that was attempted or submitted, or [] if there is not exactly one."""
    slugs = results.list_attempted_lessons() or {s.lesson for s in results.submissions if s.lesson}
    return list(slugs) if len(slugs) == 1 else []


def compute_scores(results: Results, overrides: Overrides) -> list[Student]:
    """Apply `overrides` to the submissions, and return the students, including non-submitters."""
    groups = results.group_by_student()
    identities = {name: (group[0].student_id, group[0].platform) for name, group in groups.items()}
    for entry in results.roster:
        identities.setdefault(entry.student, (entry.id, entry.platform))
    student_overrides: dict[str, list[Override]] = {name: [] for name in identities}
    for override in overrides.points.values():
        student_overrides[override.student].append(override)
    pages = _build_page_names(list(identities))
    reported, excusals = results.list_reported_lessons(), Excusals(results)

    students = []
    for name, (student_id, platform) in sorted(identities.items()):
        submissions, path = groups[name], overrides.paths.get(name, results.path)
        slugs = {each.lesson or "" for each in submissions} | {
            o.lesson for o in student_overrides[name]
        }
        scores = {
            slug: _score_lesson(
                registry.find_lesson(slug),
                path,
                submissions,
                {o.item: o for o in student_overrides[name] if o.lesson == slug},
                excusals.get_names(name, slug),
            )
            for slug in sorted({*reported, *slugs} - {""})
        }
        overridden = {o.item for o in student_overrides[name] if not o.is_stale} & scores.keys()
        _mark_resolved_files(submissions, scores, reported, overridden)
        attempted = {s.lesson or "" for s in submissions if s.is_attempted} | overridden
        students.append(
            Student(
                student=name,
                student_id=student_id,
                platform=platform,
                path=path,
                lessons=scores,
                total=_sum_scores(scores, results.lessons, attempted),
                page=pages[name],
            )
        )
    return students


def _score_lesson(
    lesson: Lesson,
    path: Audience,
    submissions: list[Submission],
    overrides: dict[str, Override],
    excused_names: set[str],
) -> Score:
    excused_names = excused_names - overrides.keys()  # An override makes an exercise count.
    max_points = compute_max_points(lesson, path, excused_names)
    notebooks = [s for s in submissions if s.lesson == lesson.slug]
    for notebook in notebooks:
        for name in overrides.keys() & notebook.excused:
            verdict = Verdict(name, "not attempted", "Your notebook does not have this exercise.")
            notebook.exercises[name] = Mark(
                passed=False,
                points=0,
                possible=lesson.exercises[name].points,
                message=verdict.message,
                state=verdict.state,
            )
        notebook.excused = tuple(name for name in notebook.excused if name not in overrides)
        for name, mark in notebook.exercises.items():
            if (override := overrides.get(name)) and not override.is_stale:
                notebook.exercises[name] = replace(
                    mark, points=override.points, comment=override.comment, overridden=True
                )

    def build_pending(note: str) -> Score:
        return Score(points=None, possible=max_points, note=note, state="pending")

    if (override := overrides.get(lesson.slug)) and not override.is_stale:
        note = f"set by the instructor: {override.comment}".removesuffix(": ")
        return Score(points=override.points, possible=max_points, note=note)
    if not max_points:
        return Score(points=None, possible=0, note="not on this path", state="not_on_path")
    if any(override.is_stale for override in overrides.values()):
        return build_pending("an override predates this version and needs review")
    # An unreadable file may be this lesson's only version, or its final one.
    unknown_files = [s for s in submissions if s.lesson is None]
    has_other_version = any(not notebooks or _may_contain(s, lesson) for s in unknown_files)
    if has_other_version or any(notebook.status != "graded" for notebook in notebooks):
        return build_pending("needs review")
    if not notebooks:
        return Score(points=None, possible=max_points, note="not submitted", state="missing")
    points = sum(mark.points for mark in notebooks[0].get_counted_marks(lesson, path).values())
    if written := notebooks[0].written:
        if written.points is None:
            return build_pending("the written answer is not marked yet")
        points += written.points
    note = describe_excusal(
        e.name for e in lesson.list_exercises_on_path(path) if e.name in excused_names
    )
    return Score(points=round_points(points), possible=max_points, note=note)


def _may_contain(submission: Submission, lesson: Lesson) -> bool:
    """Return whether `submission` is unreadable and its name does not exclude `lesson`."""
    named_slugs = [slug for slug in registry.get_lessons() if slug in submission.file]
    return submission.is_unreadable and (lesson.slug in named_slugs or not named_slugs)


def _mark_resolved_files(
    submissions: list[Submission], scores: dict[str, Score], slugs: list[str], overridden: set[str]
) -> None:
    """Set `is_resolved` on the ungraded files whose marks the instructor has entered."""
    has_manual_mark = overridden or any(s.written and s.written.is_marked for s in submissions)
    is_complete = all(scores[slug].state != "pending" for slug in slugs)
    for submission in submissions:
        if submission.status == "needs_review" and submission.lesson:
            submission.is_resolved = submission.lesson in overridden
        elif submission.status == "needs_review":
            submission.is_resolved = bool(has_manual_mark) and is_complete


def _sum_scores(scores: dict[str, Score], counted: list[str], attempted: set[str]) -> Score:
    if not counted:
        notes = [f"{slug}: {s.note}" for slug, s in scores.items() if s.note and slug in attempted]
        return Score(points=None, possible=0, note="; ".join(notes), state="pending")
    notes = [
        f"{slug}: {score.note if slug in counted else 'not in the total'}"
        for slug, score in scores.items()
        if (score.note and score.possible if slug in counted else slug in attempted)
    ]
    states = {scores[slug].state for slug in counted}
    state = next(s for s in _STATE_PRECEDENCE if s in states)
    points = round_points(sum(scores[slug].points or 0 for slug in counted))
    return Score(
        points=points if state == "final" else None,
        possible=sum(scores[slug].possible for slug in counted),
        note="; ".join(notes),
        state=state,
    )


def _build_page_names(students: list[str]) -> dict[str, str]:
    """Return file names that are valid on Windows and unique on case-insensitive file systems."""
    stems = {name: re.sub(r"[^\w-]+", "_", name).strip("_")[:60] for name in students}
    counts = Counter(stem.casefold() for stem in stems.values())
    for name, stem in stems.items():
        if counts[stem.casefold()] > 1 or re.fullmatch(r"(?i)|con|prn|aux|nul|(com|lpt)\d", stem):
            stems[name] = f"{stem}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return {name: f"{stem}.html" for name, stem in stems.items()}
