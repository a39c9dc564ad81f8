"""Groups equal answers by fingerprint, in one pass over the submissions."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from toolcourse import solution_blocks
from toolcourse.errors import CommandError
from toolcourse.grading.results import SimilarityFlag, Submission
from toolcourse.grading.similarity.fingerprints import (
    Answer,
    extract_answers,
    hash_tokens,
    split_words,
)
from toolcourse.grading.submissions.cells import Cell
from toolcourse.grading.submissions.notebook_parsing import Course, read_cells
from toolkit.course import registry

# An answer's size is the syntax nodes that it adds to the starter, plus its own words, weighted.
MIN_SIZE = 40
WORD_WEIGHT = 3
# Below LARGE_SIZE, a form that this many students share is the idiomatic one, not a copy.
LARGE_SIZE = 70
COMMON_MIN_COUNT, COMMON_MIN_SHARE = 6, 0.2
# A written answer matches the model answer if it contains this share of its word 4-grams.
MODEL_ANSWER_MIN_SHARE = 0.5


class _Reference:
    """One lesson's published starter, solution and model answer."""

    def __init__(self, slug: str, course: Course) -> None:
        self.course, self.lesson = course, registry.find_lesson(slug)
        cells = course.get_cells("solutions", slug)
        starter = list(map(_convert_to_starter, cells))
        self.starter_words = " ".join(split_words(" ".join(cell.text for cell in starter)))
        self.starters = {name: found[-1] for name, found in self._extract_code(starter) if found}
        self.solutions = {name: found[-1] for name, found in self._extract_code(cells) if found}
        model_answer = course.get_written_text(slug, cells)
        self.model_ngrams = _build_ngrams(split_words(model_answer))
        if self.lesson.written and model_answer:
            self.solutions[self.lesson.written.name] = _build_text_answer(model_answer)

    def _extract_code(self, cells: list[Cell]) -> Iterator[tuple[str, list[Answer]]]:
        sources = [cell.text for cell in cells if cell.is_code]
        yield from extract_answers(sources, self.lesson.exercises).items()

    def iter_answers(self, cells: list[Cell]) -> Iterator[tuple[str, str, Answer]]:
        """Yield the item name, the fingerprint to group by, and each answer in `cells`."""
        for name, answers in self._extract_code(cells):
            yield from ((name, answer.fingerprint, answer) for answer in answers)
        if task := self.lesson.written:
            answer = _build_text_answer(self.course.get_written_text(self.lesson.slug, cells))
            shared_count = len(self.model_ngrams & _build_ngrams(split_words(answer.source)))
            is_model_answer = shared_count > MODEL_ANSWER_MIN_SHARE * len(self.model_ngrams)
            yield (
                task.name,
                (self.solutions[task.name] if is_model_answer else answer).fingerprint,
                answer,
            )

    def measure_size(self, item: str, answer: Answer) -> int:
        """Return the size of what `answer` adds to the published exercise `item`."""
        starter_count = self.starters[item].node_count if item in self.starters else 0
        sentences = map(split_words, answer.sentences)
        word_count = sum(
            len(words) for words in sentences if " ".join(words) not in self.starter_words
        )
        return answer.node_count - starter_count + WORD_WEIGHT * word_count


class SimilarityDetector:
    """Finds matching answers. It keeps fingerprints only, and reads sources again on request."""

    def __init__(self, ready: list[tuple[Submission, Path]], course: Course) -> None:
        self._paths = {(s.student, s.lesson or ""): path for s, path in ready}
        self._get_reference = cache(lambda slug: _Reference(slug, course))

    def find_flags(self) -> list[SimilarityFlag]:
        """Return one flag per group of matching answers, solution matches first."""
        groups: defaultdict[tuple[str, str, str], list[str]] = defaultdict(list)
        small_answers = set()
        for (student, slug), path in self._paths.items():
            reference = self._get_reference(slug)
            for item, fingerprint, answer in reference.iter_answers(read_cells(path)):
                key, size = (slug, item, fingerprint), reference.measure_size(item, answer)
                if size >= MIN_SIZE and student not in groups[key][-1:]:
                    groups[key].append(student)
                    if size < LARGE_SIZE:
                        small_answers.add(key)
        class_sizes = Counter(slug for _, slug in self._paths)
        flags = []
        for key, students in groups.items():
            slug, item, fingerprint = key
            solution = self._get_reference(slug).solutions.get(item)
            matches_solution = solution is not None and solution.fingerprint == fingerprint
            is_common = len(students) >= max(COMMON_MIN_COUNT, COMMON_MIN_SHARE * class_sizes[slug])
            if (matches_solution or len(students) > 1) and not (is_common and key in small_answers):
                flags.append(
                    SimilarityFlag(
                        lesson=slug,
                        item=item,
                        students=students,
                        matches_solution=matches_solution,
                        fingerprint=fingerprint,
                    )
                )
        return sorted(
            flags, key=lambda flag: (not flag.matches_solution, flag.lesson, flag.students)
        )

    def read_source(self, flag: SimilarityFlag, student: str | None) -> str:
        """Return the flagged answer of `student`, or the published solution for None."""
        reference = self._get_reference(flag.lesson)
        if student is None:
            lines = reference.solutions[flag.item].source.splitlines()
            markers = (solution_blocks.BEGIN, solution_blocks.END)
            return "\n".join(line for line in lines if line.strip() not in markers)
        answers = reference.iter_answers(read_cells(self._paths[student, flag.lesson]))
        return next((a.source for *key, a in answers if key == [flag.item, flag.fingerprint]), "")


def _convert_to_starter(cell: Cell) -> Cell:
    with suppress(CommandError):  # A setup cell may contain IPython magics.
        convert = (
            solution_blocks.make_code_starter
            if cell.is_code
            else solution_blocks.make_written_starter
        )
        return Cell(cell.is_code, convert(cell.text))
    return cell


def _build_text_answer(text: str) -> Answer:
    return Answer(hash_tokens(split_words(text)), 0, (text,), text)


def _build_ngrams(words: list[str]) -> set[tuple[str, ...]]:
    return set(zip(words, words[1:], words[2:], words[3:], strict=False))
