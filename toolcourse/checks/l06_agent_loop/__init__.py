"""Checks, hints and quiz of lesson 06."""

from copy import deepcopy
from itertools import zip_longest
from random import Random

from toolcourse.checks.l06_agent_loop.conversation import (
    EMPTY_RESULT_TOOL,
    FAILING_TOOLS,
    Message,
    MockRuntime,
    build_call,
    build_question,
    build_reply,
    build_response,
    expect_history,
    format_history,
)
from toolcourse.checks.l06_agent_loop.gift_cards import check_gift_card_agent
from toolcourse.checks.mutation import require_unchanged
from toolkit.course.attempt import GENERATED_CASE, Attempt, Feedback
from toolkit.course.comparison import format_value, is_equivalent
from toolkit.course.lesson import Lesson, Written

lesson = Lesson("06_agent_loop", "The agent loop", Written("apply_agent_loop", points=4))

INCORRECT_DISPATCHES = Feedback("incorrect_dispatches", "Run each call once, in order.")
LONG_RUN_STEP_COUNT = 101  # Exceeds the step limits that answers commonly set.


def build_long_run() -> list[Message]:
    """Return `LONG_RUN_STEP_COUNT` turns of one call, and then an answer."""
    turns = [build_reply("", [f"c{index}"]) for index in range(LONG_RUN_STEP_COUNT)]
    return [*turns, build_reply("Done.")]


def generate_replies(rng: Random) -> list[Message]:
    """Return up to three turns of calls, and then an answer."""
    turns = [[f"c{n}" for n in rng.sample(range(99), rng.randint(1, 3))] for _ in range(3)]
    replies = [build_reply("", call_ids) for call_ids in turns[: rng.randint(0, 3)]]
    return [*replies, build_reply(f"{rng.randrange(99)}.")]


@lesson.exercise(
    points=1,
    minutes=3,
    hints=(
        "Step through a run in the Trace stepper, and watch which columns each event reaches.",
        "The model is sent the whole history and the tool definitions (specs), and nothing else. "
        "A tool receives one call that has passed validation.",
        "The history holds the user's messages, every call and every result. A tool gets its "
        "arguments, and the caller or its own context if it takes them. A rejected call never "
        "reaches a tool.",
    ),
)
def who_can_see(attempt: Attempt) -> None:
    attempt.choices(
        ["model", "tool", "both", "neither"],
        {
            "the words 'I am in a hurry'": (
                "model",
                Feedback(
                    "incorrect_message_visibility",
                    "The model is sent the conversation. A tool receives only its arguments.",
                ),
            ),
            "the arguments of the refused call": (
                "model",
                Feedback(
                    "incorrect_refused_call_visibility",
                    "A rejected call stays in the history, and fails validation before any tool "
                    "starts.",
                ),
            ),
            "the order id A1": (
                "both",
                Feedback(
                    "incorrect_argument_visibility", "Who wrote this argument, and who received it?"
                ),
            ),
            "the caller's permissions": (
                "tool",
                Feedback(
                    "incorrect_caller_visibility",
                    "The caller comes from the sign-in. It is in no message, but a tool may take "
                    "it.",
                ),
            ),
            "the context of create_ticket": (
                "neither",
                Feedback(
                    "incorrect_context_visibility",
                    "Tool context is in no message, and goes only to the tool that it belongs to.",
                ),
            ),
        },
    )


@lesson.exercise(
    points=2,
    minutes=5,
    hints=(
        "The list that you return is exactly as long as `calls`, whatever happens.",
        "Loop over the calls, and catch each one's exception separately, so that the next one "
        "still runs.",
        'Inside the `for`: `try: text = dispatch(call)`, `except Exception: text = "error"`. '
        'Then append a message with `call["id"]` and that text.',
    ),
)
def answer_one_round(attempt: Attempt) -> None:
    expected_texts = dict.fromkeys(FAILING_TOOLS, "error") | {EMPTY_RESULT_TOOL: ""}

    def check_case(calls: list[dict[str, str]], feedback: Feedback) -> None:
        runtime = MockRuntime()
        outcome = attempt(deepcopy(calls), runtime.dispatch)
        runtime.check_usage(outcome)
        expected = [build_response(call["id"], expected_texts.get(call["name"])) for call in calls]
        expect_history(outcome, outcome.result, expected, feedback)
        runtime.expect_dispatched(outcome, [call["id"] for call in calls], INCORRECT_DISPATCHES)

    check_case(
        [build_call("a")],
        Feedback(
            "malformed_response",
            "A response has its call's id, and the text that `dispatch(call)` returned.",
        ),
    )
    check_case([], Feedback("empty_calls", "With no calls, return an empty list."))
    check_case(
        [build_call("b"), build_call("a")],
        Feedback("omits_response", "Every call gets a response, in the order of the calls."),
    )
    for name in FAILING_TOOLS:
        check_case(
            [build_call("a", name)],
            Feedback(
                "leaks_exception",
                'Catch any exception from `dispatch`, and use just the text "error": the message '
                "may contain a secret.",
            ),
        )
    check_case(
        [build_call("a"), build_call("b", "read_database"), build_call("c")],
        Feedback("stops_after_exception", "The calls after an exception must still run."),
    )
    check_case(
        [build_call("a", EMPTY_RESULT_TOOL)],
        Feedback("empty_as_error", "An empty text is still a response, and no error."),
    )

    def generate_case(rng: Random) -> list[dict[str, str]]:
        names = ["get_stock", "get_menu", "read_database"]
        return [
            build_call(f"c{n}", rng.choice(names)) for n in rng.sample(range(99), rng.randint(1, 5))
        ]

    for calls in attempt.drawn(generate_case):
        check_case(calls, GENERATED_CASE)


@lesson.exercise(
    points=3,
    minutes=8,
    hints=(
        "There are two nested loops, and a single list of messages.",
        "For each question, append it and run the lesson's loop. Append every reply, the last "
        "one too, since the next question may refer to it.",
        "Inside `while True:`, get `reply = await model(messages)` and append it. If "
        '`not reply["calls"]`, keep its text and `break`. Otherwise answer each call.',
    ),
)
def hold_conversation(attempt: Attempt) -> None:
    def check_case(
        rounds: list[list[Message]], feedback: Feedback, record_requests: bool = True
    ) -> None:
        questions = [f"Question {number}" for number in range(1, len(rounds) + 1)]
        history: list[Message] = []
        expected_requests = []
        for question, replies in zip(questions, rounds, strict=True):
            history.append(build_question(question))
            for reply in replies:
                expected_requests.append(history[:])
                history += [reply, *(build_response(call["id"]) for call in reply["calls"])]
        runtime = MockRuntime(
            [reply for replies in rounds for reply in replies], record_requests=record_requests
        )
        outcome = runtime.run_answer(
            attempt, f"The questions are {format_value(questions)}", list(questions)
        )
        outcome.expect([replies[-1]["text"] for replies in rounds], feedback)
        if record_requests:
            for number, (request, expected) in enumerate(
                zip_longest(runtime.requests, expected_requests), 1
            ):
                text = f"This is what the model was sent for reply {number}. {feedback.text}"
                expect_history(outcome, request, expected, Feedback(feedback.id, text))
        call_ids = [message["call_id"] for message in history if message["role"] == "tool"]
        runtime.expect_dispatched(outcome, call_ids, INCORRECT_DISPATCHES)

    seven, one_call = build_reply("Seven."), build_reply("", "a")
    check_case(
        [[build_reply("Hello.")]],
        Feedback(
            "incorrect_first_turn",
            "Send the question as a user message, and return a list of the answers' texts.",
        ),
    )
    check_case(
        [[one_call, seven]],
        Feedback(
            "incomplete_history",
            "Append the model's own reply to the history, then the tool result, and call the model "
            "again.",
        ),
    )
    check_case(
        [[build_reply("", "ab"), build_reply("", "c"), seven]],
        Feedback("omits_response", "Answer every call of every turn."),
    )
    check_case(
        [[build_reply("Let me look.", "a"), seven]],
        Feedback(
            "stops_at_text",
            "A reply may have both text and calls. Only one without calls is the answer.",
        ),
    )
    check_case(
        [[seven], [one_call, build_reply("Twelve dollars.")]],
        Feedback(
            "loses_earlier_turns",
            "The model is stateless: keep one history, with its earlier answers in it.",
        ),
    )
    check_case(
        [[build_reply("")]],
        Feedback(
            "skips_empty_answer", "A reply without calls is the answer, even if its text is empty."
        ),
    )
    check_case(
        [[one_call, one_call, seven]],
        Feedback(
            "skips_repeated_call", "Run every call, even one that equals a call of an earlier turn."
        ),
    )
    check_case([], Feedback("empty_questions", "With no questions, return an empty list."))
    check_case(
        [build_long_run()],
        Feedback("limits_steps", "Loop until the model answers. Set no limit on the steps."),
        record_requests=False,
    )
    for rounds in attempt.drawn(
        lambda rng: [generate_replies(rng) for _ in range(rng.randint(1, 3))], count=6
    ):
        check_case(rounds, GENERATED_CASE)


@lesson.exercise(
    points=3,
    minutes=8,
    hints=(
        "Count the calls that have run, over the whole run. A reply itself uses no budget.",
        "The budget can run out in the middle of a turn. Finish answering that turn before you "
        "return, and return only if a call was really rejected.",
        'For each call, count it, and use `dispatch(call) if count <= max_calls else "not run"`. '
        'After the turn, return `"over_budget"` if `count > max_calls`.',
    ),
)
def run_on_budget(attempt: Attempt) -> None:
    def check_case(
        replies: list[Message], budget: int, feedback: Feedback, record_requests: bool = True
    ) -> None:
        history, call_ids, expected_requests = [build_question("Hello")], list[str](), []
        for reply in replies:
            expected_requests.append(history[:])
            history.append(reply)
            for call in reply["calls"]:
                call_ids.append(call["id"])
                history.append(
                    build_response(call["id"], "not run" if len(call_ids) > budget else None)
                )
            if len(call_ids) > budget:
                break
        runtime = MockRuntime(replies, record_requests=record_requests)
        outcome = runtime.run_answer(attempt, f"max_calls is {budget}", "Hello", budget)
        outcome.require(outcome.error is None, feedback)
        outcome.require(
            isinstance(outcome.result, tuple | list) and len(outcome.result) == 2,
            Feedback("incorrect_result_shape", "Return a pair: the status and the messages."),
        )
        expected_status = "over_budget" if len(call_ids) > budget else "finished"
        status, messages = outcome.result
        outcome.require(
            is_equivalent(status, expected_status),
            feedback,
            expected=format_value(expected_status),
            actual=format_value(status),
        )
        expect_history(outcome, messages, history, feedback)
        runtime.expect_dispatched(
            outcome,
            call_ids[:budget],
            Feedback("incorrect_dispatches", "Run each call once, and none past the budget."),
        )
        if record_requests:
            for request, expected in zip_longest(
                runtime.requests, expected_requests, fillvalue=list[Message]()
            ):
                expect_history(
                    outcome,
                    request,
                    expected,
                    Feedback(
                        "incorrect_model_request",
                        "Send the model the whole history, once for each step.",
                    ),
                )

    answer, one_call = build_reply("Done."), build_reply("", "a")
    check_case(
        [answer],
        2,
        Feedback(
            "incomplete_history",
            "The history must have the question and every reply, the last one too.",
        ),
    )
    check_case(
        [one_call, answer],
        2,
        Feedback(
            "incorrect_loop",
            "Within the budget, run each call, append its tool result and call the model again.",
        ),
    )
    check_case(
        [build_reply("", "ab"), answer],
        2,
        Feedback("off_by_one", "Using the whole budget is not exceeding it: call the model again."),
    )
    check_case(
        [build_reply("", "abcd"), answer],
        2,
        Feedback(
            "mishandles_excess_calls",
            'Count calls, not replies. Each call past the budget gets the tool result "not run".',
        ),
    )
    check_case(
        [one_call, build_reply("", "bc"), answer],
        2,
        Feedback("budget_per_turn", "The budget is for the whole run, not for each turn."),
    )
    check_case(
        [answer], 0, Feedback("zero_budget", "An answer needs no call, so it fits a budget of 0.")
    )
    check_case([one_call, answer], 0, Feedback("zero_budget", "With a budget of 0, no call runs."))
    check_case(
        [build_reply("Let me look.", "a"), answer],
        1,
        Feedback("stops_at_text", "Only a reply without calls finishes the run."),
    )
    check_case(
        [one_call, one_call, answer],
        1,
        Feedback(
            "skips_repeated_call",
            "Count every call, even one that equals a call of an earlier turn.",
        ),
    )
    check_case(
        build_long_run(),
        200,
        Feedback("limits_steps", "The only limit is on calls. Set none on steps."),
        record_requests=False,
    )
    for replies, budget in attempt.drawn(lambda rng: (generate_replies(rng), rng.randrange(7)), 15):
        check_case(replies, budget, GENERATED_CASE)


def generate_broken_history(rng: Random) -> tuple[list[Message], list[Message]]:
    """Return a broken history and its repaired form."""
    broken, repaired = [build_question("Hello")], [build_question("Hello")]
    for _ in range(rng.randint(1, 2)):
        call_ids = rng.sample("abcd", rng.randint(1, 3))
        responses = {
            i: build_response(i, str(rng.randrange(99))) for i in "abcd" if rng.random() < 0.6
        }
        broken += [build_reply("", call_ids), *responses.values()]
        repaired += [
            build_reply("", call_ids),
            *(responses.get(i, build_response(i, "unknown")) for i in call_ids),
        ]
    return broken, repaired


@lesson.exercise(
    points=3,
    minutes=10,
    hints=(
        "Build a new list. Copy no tool message where you find it: append each from its call.",
        "At an assistant message, look ahead as far as the next assistant message, and collect "
        "the tool results in that range by id. Then append one for each call.",
        '`found.setdefault(later["call_id"], later)` keeps the first of two. Then, for each '
        'call, append `found.get(call["id"])`, or the "unknown" result if there is none.',
    ),
)
def mend_history(attempt: Attempt) -> None:
    def check_case(broken: list[Message], repaired: list[Message], feedback: Feedback) -> None:
        broken_copy = [deepcopy(message) for message in broken]
        outcome = attempt.run(
            f"The history:\n{format_history(broken)}", attempt.answer, broken_copy
        )
        expect_history(outcome, outcome.result, repaired, feedback)
        require_unchanged(outcome, messages=(broken, broken_copy))
        outcome.require(
            outcome.result is not broken_copy,
            Feedback("returns_input", "Return a new list, even if the history needs no change."),
            expected="a new list",
            actual="`messages` itself",
        )

    hello, reminder, answer = build_question("Hello"), build_question("Well?"), build_reply("7.")
    one_call, two_calls = build_reply("", "a"), build_reply("", "ab")
    a, b, unknown = (
        build_response("a", "7"),
        build_response("b", "0"),
        build_response("a", "unknown"),
    )
    empty = build_response("a", "")
    orphan = Feedback("keeps_orphan_response", "Drop a tool result that matches no call.")
    check_case(
        [hello, one_call],
        [hello, one_call, unknown],
        Feedback(
            "omits_placeholder", 'A call with no tool result gets one with the text "unknown".'
        ),
    )
    check_case(
        [hello, one_call, a, answer],
        [hello, one_call, a, answer],
        Feedback("alters_valid_history", "A valid history keeps its messages and their order."),
    )
    check_case(
        [hello, two_calls, b, a],
        [hello, two_calls, a, b],
        Feedback("incorrect_order", "Tool results must be in the order of their calls."),
    )
    check_case([hello, one_call, a, b], [hello, one_call, a], orphan)
    check_case([b, hello], [hello], orphan)
    check_case(
        [hello, one_call, a, build_response("a", "8")],
        [hello, one_call, a],
        Feedback("keeps_later_duplicate", "Of two tool results for one call, keep the first."),
    )
    check_case(
        [hello, one_call, reminder, a],
        [hello, one_call, a, reminder],
        Feedback(
            "misplaces_late_response",
            "Move a late tool result to directly after its assistant message.",
        ),
    )
    check_case(
        [hello, one_call, reminder, one_call, a],
        [hello, one_call, unknown, reminder, one_call, a],
        Feedback(
            "matches_across_turns",
            "An id may come again in a later turn. A result belongs to the latest assistant "
            "message before it.",
        ),
    )
    check_case(
        [hello, one_call, answer, a],
        [hello, one_call, unknown, answer],
        Feedback(
            "matches_across_answer",
            "A result belongs to the latest assistant message before it, even one without calls.",
        ),
    )
    check_case(
        [hello, one_call, empty],
        [hello, one_call, empty],
        Feedback("empty_as_missing", "A tool result with an empty text still counts."),
    )
    check_case([], [], Feedback("empty_history", "For an empty history, return an empty list."))
    for broken, repaired in attempt.drawn(generate_broken_history):
        check_case(broken, repaired, GENERATED_CASE)


@lesson.exercise(
    points=3,
    minutes=12,
    hints=(
        "Define the tool inside `build_gift_card_agent`, so that it can call `find_card`. Then put "
        "it in a `Dispatcher`, and that in an `Agent`.",
        "The tool takes `code: str` and `caller: Caller`. One `if` covers a missing card and a "
        "card with another owner, so both get the same message.",
        'Raise `NotFound` if `card is None or card["owner"] != caller.id`, and otherwise return '
        '`card["cents"]`. Pass `max_steps=4` and `instructions=` to `Agent`.',
    ),
)
def build_gift_card_agent(attempt: Attempt) -> None:
    check_gift_card_agent(attempt)


lesson.question(
    "On its third step, how does the model know what its first call returned?",
    id="q1",
    correct=(
        "a",
        "The application sends the whole history again.",
        "Each request stands alone, so whatever the model should know has to be in it.",
    ),
    incorrect=[
        (
            "b",
            "It remembers the first step.",
            "A model is stateless: it keeps nothing between requests.",
        ),
        ("c", "It asks the dispatcher to look the result up.", "It can only read what it is sent."),
        (
            "d",
            "The tool keeps the result for it.",
            "The tool and the model never communicate directly.",
        ),
    ],
)
lesson.question(
    'A reply says "Let me check" and holds one call. What does the loop do?',
    id="q2",
    correct=(
        "a",
        "It answers the call, and asks again.",
        "Only a reply without calls is the model's answer.",
    ),
    incorrect=[
        (
            "b",
            "It ends, since there is text.",
            "The call would have no result, and nothing checked.",
        ),
        ("c", "It runs the call, and then ends.", "The model would never read the tool result."),
        (
            "d",
            "It rejects the reply, since it mixes the two.",
            "Text beside a tool call is common, and valid.",
        ),
    ],
)
lesson.question(
    "The second of three parallel tool calls is rejected. How many tool results go back?",
    id="q3",
    correct=(
        "a",
        "Three, one for each call.",
        "A rejection is a tool result too, and says what to fix.",
    ),
    incorrect=[
        (
            "b",
            "Two, for the calls that ran.",
            "The model would not learn why the other one failed.",
        ),
        ("c", "One, the rejection.", "The other two calls would have no result."),
        ("d", "None, since the turn has failed.", "Each call succeeds or fails independently."),
    ],
)
lesson.question(
    "A run ends with `step_limit`. What do you know?",
    id="q4",
    correct=(
        "a",
        "Its calls so far may have changed things.",
        "The limit stops further steps. It undoes none, so read the tool results.",
    ),
    incorrect=[
        ("b", "Its work was rolled back.", "A ticket that was opened stays open."),
        (
            "c",
            "Its last calls are still waiting for their results.",
            "The last turn is answered in full before the run stops.",
        ),
        ("d", "Its text is the final answer.", "The model was still calling tools, and gave none."),
    ],
)
