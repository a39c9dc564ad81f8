"""`assess` and `Verdict`: the result of a check, rendered as text and as HTML."""

from toolkit.course.evaluation import CheckResult, evaluate_in_process
from toolkit.course.registry import find_exercise
from toolkit.course.timeout import CALL_WALL_SECONDS
from toolkit.views.cards import card
from toolkit.views.picture import Picture

NOTEBOOK_SEED = 0


class Verdict(CheckResult):
    """A check result that can be displayed. It is truthy if the answer passed."""

    @property
    def passed(self) -> bool:
        return self.state == "passed"

    @property
    def message(self) -> str:
        """The whole verdict as plain text."""
        return repr(self.picture())

    def picture(self, *extra_notes: str) -> Picture:
        """Return the verdict as a card. Captured output comes last, after `extra_notes`."""
        notes = [note for note in (self.suggestion, self.feedback, *extra_notes) if note]
        title = f"{self.name}: {self.state}"
        if self.passed:
            return card(f"✓ {title}", severity="success", notes=notes)
        if self.state == "not attempted":
            return card(f"○ {title}", severity="neutral", notes=notes)
        if self.output:
            notes.append("Printed output:")
        rows = list(self.evidence)
        return card(
            f"✗ {title}", severity="error", rows=rows, notes=notes, code=self.output or None
        )

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.message


def assess(
    name: str,
    answer: object,
    *,
    seed: int | None = NOTEBOOK_SEED,
    wall_seconds: float = CALL_WALL_SECONDS,
) -> Verdict:
    """Check `answer` against the exercise `name`, without writing to the learning record.

    The check runs its fixed cases, then cases generated from `seed` (none if it is None).
    `wall_seconds` limits each call of the answer. Raise LookupError for an unknown `name`.
    """
    return Verdict(**vars(evaluate_in_process(find_exercise(name), answer, seed, wall_seconds)))
