"""Checks, hints and quiz of lesson 15."""

import json
from collections.abc import Mapping
from copy import deepcopy
from random import Random
from types import SimpleNamespace
from typing import Any

from toolkit.course.attempt import GENERATED_CASE, Attempt, Feedback, IncorrectAnswerError
from toolkit.course.comparison import format_value, is_equivalent
from toolkit.course.lesson import Lesson, Written

lesson = Lesson("15_a2a", "A2A", Written("apply_a2a", points=4))

type Json = dict[str, Any]

INPUT_REQUIRED, WORKING = "TASK_STATE_INPUT_REQUIRED", "TASK_STATE_WORKING"
COMPLETED, FAILED = "TASK_STATE_COMPLETED", "TASK_STATE_FAILED"
CANCELED, REJECTED = "TASK_STATE_CANCELED", "TASK_STATE_REJECTED"


def _build_parts(*texts: str) -> Json:
    return {"parts": [{"text": text} for text in texts]}


def _build_status(state: str, *texts: str) -> Json:
    return {"state": state, "message": _build_parts(*texts)} if texts else {"state": state}


def _is_nonblank_string(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_list_of(item_type: type, value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(item, item_type) for item in value)


@lesson.exercise(
    points=2,
    minutes=6,
    hints=(
        "The bakery's Agent Card in the lesson has the same structure. Anyone can fetch a card.",
        "`supportedInterfaces` and `skills` are lists of dicts. The modes and a skill's `tags` "
        "are lists of strings. Only two of the florist's three jobs are for other agents.",
        "An interface has `url`, `protocolBinding` and `protocolVersion`, all strings. A skill "
        "has `id`, `name`, `description` and `tags`. Leave out the token and the payroll.",
    ),
)
def florist_card(attempt: Attempt) -> None:
    card = attempt.answer
    attempt.require(
        isinstance(card, Mapping),
        Feedback("not_a_dict", "`florist_card` must be a dict."),
        actual=format_value(card),
    )

    def check_field(key: str, is_valid: object, feedback: Feedback) -> None:
        attempt.require(
            is_valid,
            feedback,
            call_description=f"florist_card[{format_value(key)}]",
            actual=format_value(card.get(key)),
        )

    for key in ("name", "description", "version"):
        check_field(
            key,
            _is_nonblank_string(card.get(key)),
            Feedback("blank_field", f"`{key}` must be a non-empty string."),
        )
    card_text = json.dumps(card, default=repr, skipkeys=True).casefold()
    attempt.require(
        "dummy-florist-token" not in card_text,
        Feedback(
            "token_on_card", "The card contains the florist's token, and anyone can fetch a card."
        ),
    )
    for key in ("securitySchemes", "securityRequirements", "security"):
        check_field(
            key,
            not card.get(key),
            Feedback("security_field", f"Leave out the security field `{key}`."),
        )
    interface = {
        "url": "https://florist.example/a2a",
        "protocolBinding": "JSONRPC",
        "protocolVersion": "1.0",
    }
    check_field(
        "supportedInterfaces",
        is_equivalent(card.get("supportedInterfaces"), [interface]),
        Feedback(
            "incorrect_interface",
            "List one interface, with three strings: the `url` that takes messages, the "
            "`protocolBinding` as the bakery's card spells it, and the `protocolVersion`.",
        ),
    )
    capabilities = card.get("capabilities")
    check_field(
        "capabilities",
        isinstance(capabilities, Mapping),
        Feedback("capabilities_type", "`capabilities` must be a dict."),
    )
    check_field(
        "capabilities",
        all(
            value is False or (key, value) == ("extensions", [])
            for key, value in capabilities.items()
        ),
        Feedback(
            "unsupported_capability",
            "The florist has no optional capability, so each must be `False` or absent.",
        ),
    )
    for key in ("defaultInputModes", "defaultOutputModes"):
        check_field(
            key,
            is_equivalent(card.get(key), ["text/plain"]),
            Feedback(
                "incorrect_modes", f"`{key}` must be a list with only the media type of plain text."
            ),
        )
    skills = card.get("skills")
    check_field(
        "skills",
        skills and _is_list_of(Mapping, skills),
        Feedback("skills_type", "`skills` must be a non-empty list of dicts."),
    )
    for skill in skills:
        for key in ("id", "name", "description"):
            attempt.require(
                _is_nonblank_string(skill.get(key)),
                Feedback("blank_skill_field", f"A skill's `{key}` must be a non-empty string."),
                actual=format_value(skill),
            )
        attempt.require(
            skill.get("tags") and _is_list_of(str, skill["tags"]),
            Feedback("tags_type", "A skill's `tags` must be a non-empty list of strings."),
            actual=format_value(skill),
        )
    tag_sets = [{tag.strip().casefold() for tag in skill["tags"]} for skill in skills]
    check_field(
        "skills",
        not any("payroll" in tags for tags in tag_sets),
        Feedback("private_skill", "The card lists `payroll`, which is not a job for other agents."),
    )
    check_field(
        "skills",
        len(tag_sets) == 2
        and any("bouquet" in a and "delivery" in b for a, b in (tag_sets, tag_sets[::-1])),
        Feedback(
            "incorrect_skills",
            "List one skill for each job that other agents may ask for, with that job's tag.",
        ),
    )
    check_field(
        "skills",
        skills[0]["id"] != skills[1]["id"],
        Feedback("duplicate_skill_id", "The two skills have the same `id`."),
    )


def _build_card(urls: list[str], *skills: list[str], binding: str = "JSONRPC") -> Json:
    """Return the fields of an Agent Card that `choose_agent` reads."""
    return {
        "supportedInterfaces": [{"url": url, "protocolBinding": binding} for url in urls],
        "skills": [{"tags": tags} for tags in skills],
    }


@lesson.exercise(
    points=2,
    minutes=8,
    hints=(
        "Check two things on each card: whether a skill matches, and where the message would go.",
        "One skill must have every tag: `set(tags) <= set(skill['tags'])`. Then check "
        "all of the card's interfaces, and continue with the next card if none qualifies.",
        "Two URLs have the same origin when `urlsplit(a)[:2] == urlsplit(b)[:2]`. `startswith` "
        "also accepts a longer host name.",
    ),
)
def choose_agent(attempt: Attempt) -> None:
    a, b = "https://a.example", "https://b.example"
    url_a, url_b, cake = f"{a}/a2a", f"{b}/a2a", ["cake"]

    def check_case(
        cards: Json, expected: str | None, feedback: Feedback, tags: list[str] = cake
    ) -> None:
        attempt(list(tags), deepcopy(cards)).expect(expected, feedback)

    check_case(
        {a: _build_card([url_a], ["cake", "party"])},
        url_a,
        Feedback("matching_card", "This card qualifies, so return its interface's `url`."),
    )
    check_case(
        {a: _build_card([url_a], ["tea"])},
        None,
        Feedback("no_matching_skill", "If no skill has the tags, return `None`."),
    )
    check_case({}, None, Feedback("no_cards", "With no cards, return `None`."))
    check_case(
        {a: _build_card([url_a], ["cupcake"])},
        None,
        Feedback("partial_tag_match", "Compare whole tags, not substrings."),
    )
    check_case(
        {a: _build_card([url_a], ["tea"], cake)},
        url_a,
        Feedback("later_skill", "Check every skill of a card, not only the first."),
    )
    two_tags = ["cake", "vegan"]
    check_case(
        {a: _build_card([url_a], cake)},
        None,
        Feedback("missing_tag", "The skill must have every tag in `tags`."),
        two_tags,
    )
    check_case(
        {a: _build_card([url_a], cake, ["vegan"])},
        None,
        Feedback("tags_across_skills", "All of `tags` must be on one skill."),
        two_tags,
    )
    check_case(
        {b: _build_card([url_b], cake), a: _build_card([url_a], cake)},
        url_b,
        Feedback("card_order", "Take the first card that qualifies, in the order of `cards`."),
    )
    check_case(
        {a: _build_card([url_b], cake)},
        None,
        Feedback("foreign_origin", "This `url` is not at the origin that the card came from."),
    )
    for url in (f"{a}.b.example/a2a", f"{a}:8443/a2a", "http://a.example/a2a", f"{a}@b.example/"):
        check_case(
            {a: _build_card([url], cake)},
            None,
            Feedback(
                "similar_origin",
                "This `url` has a different origin. Compare the scheme, the whole host and the "
                "port.",
            ),
        )
    check_case(
        {a: _build_card([a], cake)},
        a,
        Feedback("url_without_path", "A `url` with no path is at its origin too."),
    )
    check_case(
        {a: _build_card([url_a], cake, binding="GRPC")},
        None,
        Feedback("incorrect_binding", 'The `protocolBinding` must be `"JSONRPC"`.'),
    )
    check_case(
        {a: _build_card([url_b, url_a, f"{a}/2"], cake)},
        url_a,
        Feedback("interface_order", "Take the first interface that qualifies."),
    )
    cards = {a: _build_card([url_b], cake), b: _build_card([f"{b}/rpc"], cake)}
    check_case(
        cards,
        f"{b}/rpc",
        Feedback(
            "later_card",
            "If a card has no interface at its own origin, continue with the next card.",
        ),
    )

    def generate_case(rng: Random) -> tuple[Json, str | None, list[str]]:
        tags, cards, valid_urls = [f"tag{rng.randrange(99)}"], {}, []
        for number in rng.sample(range(999), rng.randint(1, 3)):
            origin = f"https://s{number}.example"
            has_tags, is_same_origin = rng.random() < 0.6, rng.random() < 0.7
            url = f"{origin if is_same_origin else b}/{rng.randrange(99)}"
            cards[origin] = _build_card([url], tags if has_tags else ["tea"])
            if has_tags and is_same_origin:
                valid_urls.append(url)
        return cards, next(iter(valid_urls), None), tags

    for cards, expected, tags in attempt.drawn(generate_case):
        check_case(cards, expected, GENERATED_CASE, tags)


def _update_status(state: str, *texts: str) -> Json:
    return {"statusUpdate": {"status": _build_status(state, *texts)}}


def _update_artifact(*texts: str, **flags: bool) -> Json:
    return {"artifactUpdate": {"artifact": _build_parts(*texts), **flags}}


@lesson.exercise(
    points=3,
    minutes=8,
    hints=(
        "Keep two variables as you read: the latest status, and the artifact's text so far.",
        "Decide only after the last event. `append` and `message` may be absent, so use `.get`.",
        'With `append`, add to the text; without, replace it. Then `COMPLETED` gives "done", '
        '`INPUT_REQUIRED` "question", the other terminal states "stopped", and the rest "unknown".',
    ),
)
def follow_task(attempt: Attempt) -> None:
    def check_case(events: list[Json], verdict: str, text: str, feedback: Feedback) -> None:
        attempt(deepcopy(events)).expect((verdict, text), feedback)

    completed, artifact, draft = (
        _update_status(COMPLETED),
        _update_artifact("C1"),
        _update_artifact("Draft"),
    )
    question, working = _update_status(INPUT_REQUIRED, "Size?"), _update_status(WORKING, "Mixing")
    with_message = _update_status(COMPLETED, "Bye")
    check_case(
        [artifact, completed],
        "done",
        "C1",
        Feedback("completed_task", '`COMPLETED` gives `"done"` and the artifact\'s text.'),
    )
    check_case(
        [question],
        "question",
        "Size?",
        Feedback(
            "input_required", '`INPUT_REQUIRED` gives `"question"` and the status message\'s text.'
        ),
    )
    check_case(
        [_update_status(FAILED, "No eggs")],
        "stopped",
        "No eggs",
        Feedback("failed_task", '`FAILED` gives `"stopped"` and the status message\'s text.'),
    )
    for state in (CANCELED, REJECTED):
        check_case(
            [_update_status(state)],
            "stopped",
            "",
            Feedback("terminal_state", f'`{state}` gives `"stopped"`, and may have no `message`.'),
        )
    for events in ([working], [_update_status("TASK_STATE_SUBMITTED")], [artifact], []):
        check_case(
            events,
            "unknown",
            "",
            Feedback(
                "unfinished_stream",
                'The stream closed before the task ended, so return `("unknown", "")`.',
            ),
        )
    check_case(
        [_update_status("TASK_STATE_AUTH_REQUIRED", "Password?")],
        "unknown",
        "",
        Feedback(
            "auth_required",
            "Only `INPUT_REQUIRED` is a question. A model must never answer `AUTH_REQUIRED`.",
        ),
    )
    for event in (completed, with_message):
        check_case(
            [event],
            "done",
            "",
            Feedback("missing_artifact", 'If a completed task has no artifact, the text is `""`.'),
        )
    check_case(
        [artifact, with_message],
        "done",
        "C1",
        Feedback(
            "completion_message",
            "For a completed task, return the artifact's text, not the status message.",
        ),
    )
    check_case(
        [artifact, _update_status(FAILED, "Burnt")],
        "stopped",
        "Burnt",
        Feedback(
            "artifact_before_failure",
            "The latest status decides the result, even if an artifact arrived.",
        ),
    )
    feedback = Feedback("several_parts", "Join the text of all the parts, with no separator.")
    check_case([_update_artifact("C", "1"), completed], "done", "C1", feedback)
    check_case([_update_status(INPUT_REQUIRED, "Si", "ze?")], "question", "Size?", feedback)
    check_case(
        [artifact, _update_artifact("2", append=True), completed],
        "done",
        "C12",
        Feedback("append_true", "An update whose `append` is true adds to the artifact's text."),
    )
    check_case(
        [draft, artifact, completed],
        "done",
        "C1",
        Feedback("append_absent", "An update without `append` replaces the artifact's text."),
    )
    check_case(
        [draft, _update_artifact("C1", append=False), completed],
        "done",
        "C1",
        Feedback("append_false", "An update whose `append` is false replaces the artifact's text."),
    )
    feedback = Feedback("stale_status", "Use only the latest status, and only its own `message`.")
    check_case([question, working, artifact, completed], "done", "C1", feedback)
    check_case([working, _update_status(CANCELED)], "stopped", "", feedback)
    check_case([question, working], "unknown", "", feedback)

    def generate_case(rng: Random) -> tuple[list[Json], str, str]:
        first, second, message = (f"w{rng.randrange(999)}" for _ in range(3))
        append = rng.random() < 0.5
        endings = [(COMPLETED, "done", first * append + second), (WORKING, "unknown", "")]
        endings += [(FAILED, "stopped", message), (INPUT_REQUIRED, "question", message)]
        state, verdict, text = rng.choice(endings)
        events = [_update_artifact(first), _update_artifact(second, append=append)]
        return [*events, _update_status(state, message)], verdict, text

    for case in attempt.drawn(generate_case):
        check_case(*case, GENERATED_CASE)


_ANSWER_LIMIT = Feedback("answer_limit", "Cancel a task that asks again after three answers.")


class FakeRemoteAgent:
    """Asks each of `questions`, then ends in `final_state`. It records its calls in `calls`."""

    def __init__(self, task_id: str, questions: list[str], final_state: str) -> None:
        self._task_id, self._questions, self._final_state = task_id, iter(questions), final_state
        self.calls: list[tuple[object, ...]] = []

    def send(self, text: object, task_id: object = None) -> Json:
        """Return the task in its next state. Raise IncorrectAnswerError after 20 calls."""
        self.calls.append(("send", text, task_id))
        if len(self.calls) > 20:
            raise IncorrectAnswerError(_ANSWER_LIMIT, actual="more than 20 messages")
        if question := next(self._questions, None):
            return self._build_task(INPUT_REQUIRED, question)
        return self._build_task(self._final_state)

    def cancel(self, task_id: object) -> Json:
        """Return the task in the state `CANCELED`."""
        self.calls.append(("cancel", task_id))
        return self._build_task(CANCELED)

    def _build_task(self, state: str, *texts: str) -> Json:
        return {"id": self._task_id, "contextId": "c1", "status": _build_status(state, *texts)}


@lesson.exercise(
    points=3,
    minutes=10,
    hints=(
        "Loop while the task's state is `TASK_STATE_INPUT_REQUIRED`, and count your answers.",
        "Each answer is `remote.send(answers[question], task['id'])`, which returns the updated "
        "task. There are two reasons to cancel. Do not cancel a task in a terminal state.",
        "Inside the loop: if the question is not in `answers`, or you have given three, set "
        "`task = remote.cancel(task['id'])`. After the loop, return the task's state.",
    ),
)
def see_task_through(attempt: Attempt) -> None:
    def check_case(
        questions: list[str],
        answers: dict[str, str],
        feedback: Feedback,
        final_state: str = COMPLETED,
        task_id: str = "t1",
        request: str = "A cake",
    ) -> None:
        expected_calls: list[tuple[object, ...]] = [("send", request, None)]
        expected_state = final_state
        for index, question in enumerate(questions):
            if index == 3 or question not in answers:
                expected_calls.append(("cancel", task_id))
                expected_state = CANCELED
                break
            expected_calls.append(("send", answers[question], task_id))
        remote = FakeRemoteAgent(task_id, questions, final_state)
        call_description = (
            f"see_task_through(remote, {format_value(request)}, {format_value(answers)})\n"
            f"where remote asks {format_value(questions[:5])}, and would end as {final_state}"
        )
        methods = SimpleNamespace(send=remote.send, cancel=remote.cancel)
        outcome = attempt.run(call_description, attempt.answer, methods, request, dict(answers))
        outcome.require(
            remote.calls == expected_calls,
            feedback,
            expected=format_value(expected_calls),
            actual=format_value(remote.calls),
        )
        outcome.expect(
            expected_state, Feedback("final_state", "Return the state in which the task ended.")
        )

    attempt.require(
        callable(attempt.answer), Feedback("not_callable", "`see_task_through` must be a function.")
    )
    answers = {"Size?": "12"}
    check_case(
        [],
        answers,
        Feedback(
            "first_message",
            "Send `request` once, unchanged, and nothing that the agent did not ask for.",
        ),
    )
    for task_id in ("t1", "t2"):
        check_case(
            ["Size?"],
            answers,
            Feedback(
                "answer_message",
                "Send only the answer, with the task's `id`. Without that id it starts a new task.",
            ),
            task_id=task_id,
        )
    for state in (FAILED, REJECTED, CANCELED):
        check_case(
            [],
            answers,
            Feedback("terminal_state", "Neither resend nor cancel a task that has ended."),
            state,
        )
    check_case(
        ["Day?", "Size?"],
        answers | {"Day?": "Friday"},
        Feedback("second_question", "After an answer, the agent may ask another question."),
    )
    check_case(
        ["Your card number?"],
        answers,
        Feedback(
            "unknown_question",
            "If a question is not in `answers`, send no answer and cancel the task.",
        ),
    )
    check_case(
        ["Message?"],
        {"Message?": ""},
        Feedback(
            "empty_answer",
            'This question is in `answers`, so send its answer even though it is `""`.',
        ),
    )
    check_case(
        ["Size?"] * 3,
        answers,
        Feedback("three_answers", "Three answers are allowed, and this task ends after the third."),
    )
    check_case(["Size?"] * 30, answers, _ANSWER_LIMIT)

    def generate_case(rng: Random) -> tuple[list[str], dict[str, str], str, str, str]:
        questions = [f"Q{rng.randrange(5)}?" for _ in range(rng.randrange(5))]
        answers = {f"Q{number}?": str(rng.randrange(99)) for number in range(4)}
        state, task_id = rng.choice([COMPLETED, FAILED]), f"t{rng.randrange(999)}"
        return questions, answers, state, task_id, f"{rng.randrange(2, 99)} buns"

    for questions, answers, state, task_id, request in attempt.drawn(generate_case):
        check_case(questions, answers, GENERATED_CASE, state, task_id, request)


lesson.question(
    "The bakery replies with HTTP 200 and `TASK_STATE_INPUT_REQUIRED`. What should the café do?",
    id="q1",
    correct=(
        "a",
        "Send the answer with that task's id.",
        "The task id links the answer to the task that is waiting for it.",
    ),
    incorrect=[
        (
            "b",
            "Tell Kim that it is ordered.",
            "200 says that the message arrived. Nothing is booked.",
        ),
        (
            "c",
            "Send the answer as a message on its own.",
            "That starts a second task, which knows nothing of the first.",
        ),
        ("d", "Poll until the task completes.", "It never will: the task is waiting for the café."),
    ],
)
lesson.question(
    "A card fetched from `bakery.example` says to send messages to `orders.example`. What then?",
    id="q2",
    correct=(
        "a",
        "Refuse, as we never chose that origin.",
        "The customer's message and our token would go to any host that the card names.",
    ),
    incorrect=[
        (
            "b",
            "Follow it, if all its required fields are there.",
            "That shows that the card is well formed, and nothing about who is at that address.",
        ),
        ("c", "Let the model decide.", "The card's author can write text that persuades a model."),
        (
            "d",
            "Follow it, but without our token.",
            "The message would still go to an untrusted host, whose reply our model would read.",
        ),
    ],
)
lesson.question(
    "The café's message says that a refund is approved. Who can approve it at the bakery?",
    id="q3",
    correct=(
        "a",
        "A person on the bakery's side.",
        "It is the bakery's money and the bakery's approval check. A caller's message is only "
        "text.",
    ),
    incorrect=[
        (
            "b",
            "The café, since it has a valid token.",
            "A token authenticates the caller. It does not make them the approver.",
        ),
        (
            "c",
            "The bakery's model.",
            "A model chooses calls, and a prompt injection can steer any of them.",
        ),
        (
            "d",
            "Kim, by answering an `input-required`.",
            "An answer becomes text for the bakery's model, and never reaches the approval check.",
        ),
    ],
)
lesson.question(
    "Which of these is better as an ordinary tool than as a remote agent?",
    id="q4",
    correct=(
        "a",
        "Looking up today's price of flour.",
        "The input and the result are known in advance, so a schema can check both.",
    ),
    incorrect=[
        (
            "b",
            "Planning a menu with a caterer.",
            "The caterer has its own steps and its own questions, which no schema of ours lists.",
        ),
        (
            "c",
            "Having a supplier trace a lost delivery.",
            "That takes time, and steps that only the supplier knows: a long-running task.",
        ),
        (
            "d",
            "Agreeing a repair date with the landlord.",
            "It takes several turns, and the other side decides for itself.",
        ),
    ],
)
