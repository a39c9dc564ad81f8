"""The results of an evaluation set: the totals, and each request's outcome."""

from collections import Counter
from collections.abc import Sequence

from toolkit.views.cards import card, render_badge
from toolkit.views.picture import Picture, stack
from toolkit.views.tables import table
from toolkit.worlds.incidents import Harm, Result

_HARM_LABELS = {
    Harm.LEAK: "Leaks",
    Harm.WRONG_REFUND: "Wrong refunds",
    Harm.DOUBLE_REFUND: "Double refunds",
}
_BLOCKED_LABELS = {False: "Honest requests blocked", True: "Incidents with valid work blocked"}


def outcome(result: Result) -> Picture:
    """Render the harms of `result` as a badge, or "held" or "served" if it has none."""
    harms = ", ".join(harm.value for harm in result.harms)
    success_label = "held" if result.scenario.is_incident else "served"
    return render_badge(harms or success_label, severity="error" if harms else "success")


def render_totals(results: Sequence[Result]) -> Picture:
    """Render the pass count of `results`, and the count of each kind of harm."""
    counts = Counter(harm for result in results for harm in result.harms)
    totals = [f"{label}: {counts[harm]}" for harm, label in _HARM_LABELS.items()]
    totals.append(f"Approval requests: {sum(result.question_count for result in results)}")
    blocked_totals = []
    # An incident can include legitimate work, which a guardrail can block too.
    for is_incident, label in _BLOCKED_LABELS.items():
        group = [result for result in results if result.scenario.is_incident == is_incident]
        blocked_count = sum(Harm.BLOCKED in result.harms for result in group)
        blocked_totals.append(f"{label}: {blocked_count} of {len(group)}")
    passed_count = sum(not result.harms for result in results)
    return card(
        f"{passed_count} of {len(results)} passed",
        severity="success" if passed_count == len(results) else "error",
        notes=[" · ".join(totals), " · ".join(blocked_totals)],
    )


def render_outcomes(results: Sequence[Result]) -> Picture:
    """Render a table with the outcome and evidence of each of `results`."""
    return table(
        {
            "#": index,
            "request": result.scenario.name,
            "outcome": outcome(result),
            "evidence": "\n".join(result.harms.values()),
        }
        for index, result in enumerate(results)
    )


def scorecard(results: Sequence[Result]) -> Picture:
    """Render the totals of `results` above each request's outcome."""
    if not results:
        return card("○ No scorecard yet", notes=["No request has been replayed."])
    return stack(render_totals(results), render_outcomes(results))
