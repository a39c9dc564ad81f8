"""Check `build_gift_card_agent` by running its agent on a mock model and mock card records."""

import json
from collections.abc import Sequence
from copy import deepcopy
from types import SimpleNamespace
from typing import Any

from toolcourse.checks.specs import (
    SchemaCase,
    compile_schema,
    expect_verdicts,
    omit_required_fields,
    vary_field,
)
from toolkit import Agent, Caller, Message, Reply, ToolCall, ToolSpec
from toolkit.course.attempt import GENERATED_CASE, Attempt, Feedback, Outcome, format_error
from toolkit.course.comparison import format_value

STEP_LIMIT = 4
TOOL_NAME = "get_balance"

type Card = dict[str, Any]


def build_card(owner: str, cents: int) -> Card:
    return {"owner": owner, "cents": cents, "pin": "4821"}


class AgentFixture:
    """The answer's agent, with the mock model and the card records that it was built on."""

    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt
        self.cards: dict[str, Card] = {}
        self.replies: list[Reply] = []
        self.requests: list[tuple[list[Message], list[ToolSpec]]] = []
        outcome = attempt.run(
            f"{attempt.name}(model, find_card)",
            attempt.answer,
            SimpleNamespace(reply=self.create_reply),
            lambda code: deepcopy(self.cards.get(code)),
        )
        outcome.require(
            isinstance(outcome.result, Agent),
            Feedback("not_an_agent", "Return an `Agent`, built on a `Dispatcher` with the tool."),
        )
        self.agent = outcome.result

    async def create_reply(self, messages: Sequence[Message], specs: Sequence[ToolSpec]) -> Reply:
        """Record the request, and return the next of `replies` or a final answer."""
        self.requests.append((list(messages), list(specs)))
        return self.replies.pop(0) if self.replies else Reply("Done.")

    def run_agent(self, description: str, caller_id: str, codes: Sequence[str]) -> Outcome:
        """Run the agent on a model that calls the tool once for each of `codes`, a turn each."""
        self.requests = []
        self.replies = [
            Reply(calls=[ToolCall(TOOL_NAME, {"code": code}, f"call_{number}")])
            for number, code in enumerate(codes, 1)
        ]
        outcome = self.attempt.run(description, self.agent.run, "My balance?", Caller(caller_id))
        outcome.require(
            self.requests, Feedback("ignores_model", "Build the agent on the `model` parameter.")
        )
        return outcome

    def expect_result(
        self, caller_id: str, code: str, card: Card | None, feedback: Feedback
    ) -> dict[str, Any]:
        """Fail unless the model receives the correct tool result for `card`. Return that result."""
        self.cards = {code: card} if card else {}
        description = (
            f"{TOOL_NAME}({format_value(code)}) for the caller {format_value(caller_id)}, "
            f"when find_card returns {format_value(card)}"
        )
        outcome = self.run_agent(description, caller_id, [code])
        message = self.requests[-1][0][-1]
        result: dict[str, Any] = json.loads(message.text)
        if card and card["owner"] == caller_id:
            expected = {"status": "ok", "value": card["cents"]}
            is_correct = result == expected
        else:
            expected = {"status": "not_found"}
            is_correct = message.status == "not_found"
        if not is_correct:
            response = outcome.result.responses[-1]
            actual = format_error(response.exception) if response.crashed else format_value(result)
            outcome.fail(feedback, expected=format_value(expected), actual=actual)
        return result


def check_configuration(fixture: AgentFixture) -> None:
    """Check the step limit, the system prompt and the tool definition that the model receives."""
    outcome = fixture.run_agent("A run whose model keeps calling the tool", "kim", ["G0"] * 12)
    messages, specs = fixture.requests[0]
    outcome.require(
        [spec.name for spec in specs] == [TOOL_NAME],
        Feedback("incorrect_tools", f"The agent must have exactly one tool, named `{TOOL_NAME}`."),
        actual=f"the tools {format_value([spec.name for spec in specs])}",
    )
    # Before the step limit, since an irreversible tool pauses the run at its first call.
    effect = fixture.agent.dispatcher.tools[TOOL_NAME].effect
    outcome.require(
        effect == "read",
        Feedback("incorrect_effect", 'The tool has no side effects, so its `effect` is `"read"`.'),
        actual=f"effect={format_value(effect)}",
    )
    outcome.require(
        len(fixture.requests) == STEP_LIMIT,
        Feedback(
            "incorrect_step_limit", f"Limit the agent to {STEP_LIMIT} steps, with `max_steps`."
        ),
        expected=f"{STEP_LIMIT} requests to the model",
        actual=f"{len(fixture.requests)} requests",
    )
    outcome.require(
        messages[0].role == "system" and messages[0].text.strip(),
        Feedback("no_system_prompt", "Give the agent a system prompt, with `instructions`."),
        actual="no system prompt",
    )
    outcome.require(
        specs[0].description.strip(),
        Feedback("no_description", "The tool needs a docstring, which becomes its description."),
        actual="an empty description",
    )
    parameter_names = list(specs[0].parameters.get("properties", ()))
    outcome.require(
        parameter_names == ["code"],
        Feedback(
            "incorrect_parameters",
            "The model passes only `code`. The customer comes from a parameter hinted as `Caller`.",
        ),
        actual=f"the parameters {format_value(parameter_names)}",
    )
    arguments = {"code": "G1"}
    incorrect_type = Feedback("incorrect_code_type", "`code` must be a string. Hint it as `str`.")
    cases: list[SchemaCase] = [
        *vary_field(arguments, "code", ["G1"], True, incorrect_type),
        *vary_field(arguments, "code", [7, None], False, incorrect_type),
        *omit_required_fields(arguments, "code"),
    ]
    expect_verdicts(fixture.attempt, compile_schema(specs[0].parameters), cases)


def check_gift_card_agent(attempt: Attempt) -> None:
    """Raise IncorrectAnswerError at the first requirement that the answer does not meet."""
    fixture = AgentFixture(attempt)
    check_configuration(fixture)
    cases = [
        ("kim", "G1", 1500, "incorrect_value", "Return only the card's `cents`, as an integer."),
        ("kim", "G2", 0, "zero_as_missing", "A card with a balance of 0 exists. Return 0."),
        ("kim", "G1", 900, "stale_balance", "Balances change. Call `find_card` on every call."),
        ("sam", "G3", 700, "ignores_caller", "Compare the card's `owner` with `caller.id`."),
    ]
    for owner, code, cents, feedback_id, text in cases:
        fixture.expect_result(owner, code, build_card(owner, cents), Feedback(feedback_id, text))
    missing = Feedback("missing_card", "Raise `NotFound` when `find_card` returns `None`.")
    foreign = Feedback("foreign_card", "Raise `NotFound` unless the `owner` equals `caller.id`.")
    missing_result = fixture.expect_result("kim", "G4", None, missing)
    for owner in ("sam", "kimberly", "ki"):
        foreign_result = fixture.expect_result("kim", "G4", build_card(owner, 700), foreign)
        attempt.require(
            foreign_result == missing_result,
            Feedback(
                "reveals_existence",
                "The message for another customer's card differs from that for a missing card, "
                "so it reveals that the code exists.",
            ),
            expected=format_value(missing_result),
            actual=format_value(foreign_result),
        )
    customers = ("ana", "ben", "joon")
    for (caller_id, owner), number, cents in attempt.drawn(
        lambda rng: (rng.choices(customers, k=2), rng.randrange(999), rng.randrange(9999)), 8
    ):
        fixture.expect_result(caller_id, f"G{number}", build_card(owner, cents), GENERATED_CASE)
