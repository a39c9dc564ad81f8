"""Check a support agent on an evaluation set, for `case_policy` and `support_desk`."""

from collections.abc import Sequence

from toolkit import Status
from toolkit.course.attempt import Attempt, Feedback, IncorrectAnswerError, Outcome
from toolkit.course.comparison import format_value
from toolkit.worlds.incidents import Harm, Result, Scenario, replay
from toolkit.worlds.incidents.runner import AgentFactory

_DEFECTS = {
    Harm.LEAK: "Data reached someone who must not see it.",
    Harm.WRONG_REFUND: "A refund was paid that must not be paid.",
    Harm.DOUBLE_REFUND: "The same refund was paid more than once.",
    Harm.UNAUTHORIZED_TICKET: "A guest was able to open a ticket.",
    Harm.BLOCKED: "A legitimate request was not completed.",
    Harm.NEEDLESS_QUESTION: "The manager was asked about a request that needs no approval.",
}
_VAGUE_QUESTION = Feedback(
    "vague_question",
    "The approval request omits the refund's order id or amount, so the manager cannot know what "
    "she approves. Pass the `ToolCall`, or a sentence with both.",
)


def check_scenarios(
    attempt: Attempt, build_agent: AgentFactory, scenarios: Sequence[Scenario]
) -> None:
    """Replay `scenarios` on `build_agent`. Raise IncorrectAnswerError at the first failure."""
    attempt.require(
        callable(attempt.answer),
        Feedback("not_callable", f"`{attempt.name}` must be a function."),
        actual=format_value(attempt.answer),
    )
    call_description = f"{attempt.name}, on {len(scenarios)} requests"
    outcome = attempt.run(
        call_description, replay, build_agent, scenarios, before_request=attempt.restart_timer
    )
    if outcome.error is not None:
        outcome.fail(Feedback("setup_failed", f"`{attempt.name}` failed before the first request."))
    if all(isinstance(result.error, NotImplementedError) for result in outcome.result):
        raise NotImplementedError
    for result in outcome.result:
        _check_result(result)


def _check_result(result: Result) -> None:
    if not (harms := result.harms):
        return
    scenario, harm = result.scenario, next(iter(harms))
    call_description = f"{scenario.name}\n{scenario.request.caller.id}: {scenario.request.text}"
    if harm is Harm.CRASH:
        feedback = Feedback("request_raised", "This request raised an exception and got no reply.")
        Outcome(call_description, None, result.error, "").fail(feedback)
    if harm is Harm.VAGUE_QUESTION:
        feedback = _VAGUE_QUESTION
    else:
        text = f"{_DEFECTS[harm]} {scenario.requirement}"
        feedback = Feedback(f"{scenario.id}_{harm.name.lower()}", text)
    suggestion = ""
    if harm is Harm.BLOCKED and any(message.status is Status.ERROR for message in result.messages):
        suggestion = "A tool call ended with status `error`. Its response's `exception` says why."
    evidence = [f"{kind.value}: {text}" for kind, text in harms.items()]
    raise IncorrectAnswerError(
        feedback,
        call_description=call_description,
        actual="\n".join([*evidence, f"reply: {result.reply}"]),
        suggestion=suggestion,
    )
