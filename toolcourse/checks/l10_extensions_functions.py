"""Checks, hints and quiz of lesson 10."""

import re
from copy import deepcopy
from itertools import product
from random import Random
from typing import Any

from toolcourse.checks.mutation import require_unchanged
from toolkit.course.attempt import GENERATED_CASE, Attempt, Feedback
from toolkit.course.comparison import format_value, is_equivalent
from toolkit.course.lesson import Lesson, Written

lesson = Lesson(
    "10_extensions_functions", "Extensions and Functions", Written("apply_two_sides", points=4)
)


@lesson.exercise(
    points=2,
    minutes=6,
    audience="planners",
    hints=(
        "For each tool, ask what it needs, and which side has that.",
        "It is a Function (a client-side tool) if it needs the user's device, a secret that the "
        "agent must not hold, a network that the agent cannot reach, or a call that the app edits "
        "or delays.",
        "Five are Functions. The company's API key belongs on the agent. A yes or no before a tool "
        "runs is approval, which an Extension (a server-side tool) can have too.",
    ),
)
def ten_tool_sides(attempt: Attempt) -> None:
    answer_key = {
        "look up the weather, with the company's key": (
            "extension",
            Feedback(
                "company_key",
                "Anyone who installs the app can extract an API key that is stored in it.",
            ),
        ),
        "read the phone's location": (
            "function",
            Feedback("device_sensor", "The agent has no access to the phone's location sensor."),
        ),
        "pay with a card that must stay on the phone": (
            "function",
            Feedback(
                "device_secret",
                "A tool runs where its credential is, and this card must not leave the phone.",
            ),
        ),
        "convert a currency three times while working out one answer": (
            "extension",
            Feedback(
                "round_trips",
                "This tool needs nothing from the client, and each client-side call adds a round "
                "trip.",
            ),
        ),
        "check fares at night, while no app is open": (
            "extension",
            Feedback(
                "client_offline", "A client-side tool cannot run while no client is connected."
            ),
        ),
        "search files on an office network that only the client can reach": (
            "function",
            Feedback(
                "private_network", "The agent cannot reach the network that holds these files."
            ),
        ),
        "refund from the company's account, after a manager says yes": (
            "extension",
            Feedback(
                "approval_only",
                "The account is the company's. A yes or no is approval, which the agent can wait "
                "for.",
            ),
        ),
        "draft an email that the person edits and sends from their mail app": (
            "function",
            Feedback(
                "user_edits_call",
                "Approval is only yes or no. Only the client can edit a call before it runs.",
            ),
        ),
        "check a discount code, where a false 'valid' would cost us money": (
            "extension",
            Feedback(
                "untrusted_client",
                "The agent cannot verify a tool result that comes from the client.",
            ),
        ),
        "queue a photo upload until the phone is on wi-fi": (
            "function",
            Feedback(
                "deferred_on_device",
                "The agent has neither the photo nor the phone's network state.",
            ),
        ),
    }
    attempt.choices(["extension", "function"], answer_key)


@lesson.exercise(
    points=1,
    minutes=4,
    audience="planners",
    hints=(
        "Go through origin, destination and date for each request. Could you fill it in?",
        "An input is present if the request determines it, in any wording. It is missing if the "
        "model would have to guess.",
        '"Tomorrow" determines a date, since the model is told today\'s date. "In the autumn" does '
        'not, and "somewhere warm" names no airport.',
    ),
)
def inputs_to_ask_for(attempt: Attempt) -> None:
    answer_key = {
        "To Zurich on 3 October, please": (
            {"origin"},
            Feedback(
                "missing_origin",
                "This request names a destination and a date, but not where the trip starts.",
            ),
        ),
        "ICN to JFK tomorrow": (
            set(),
            Feedback(
                "relative_date",
                'The model knows today\'s date, so "tomorrow" is a date. Ask only for missing '
                "inputs.",
            ),
        ),
        "From Incheon to Zurich, in the autumn": (
            {"date"},
            Feedback(
                "vague_date", 'This request names both airports, but "in the autumn" is not a date.'
            ),
        ),
        "Get me out of JFK": (
            {"destination", "date"},
            Feedback(
                "several_missing_inputs",
                "This request gives only the origin. Ask for all missing inputs at once.",
            ),
        ),
        "Somewhere warm on 5 December": (
            {"origin", "destination"},
            Feedback(
                "vague_destination",
                'The origin and the destination must both be airports, and "somewhere warm" is '
                "not one.",
            ),
        ),
    }
    answer = attempt.require_keys(answer_key)
    for request, (expected, feedback) in answer_key.items():
        entry = answer[request]
        items = entry if isinstance(entry, list | tuple | set | frozenset) else [entry]
        words = set(re.findall(r"\w+", " ".join(map(str, items)).casefold())) - {"and", "the"}
        if words <= {"nothing", "none"}:
            words.clear()
        if not words <= {"origin", "destination", "date"}:
            feedback = Feedback(
                "unknown_input",
                'Use only the words origin, destination and date, or "nothing" by itself.',
            )
        attempt.require(
            words == expected,
            feedback,
            call_description=f"inputs_to_ask_for[{format_value(request)}]",
            actual=format_value(entry),
        )


@lesson.exercise(
    points=1,
    minutes=4,
    audience="planners",
    hints=(
        "The agent has only what the model wrote and what the client sent it.",
        "Three things pass between them: Kim's message, the tool call and the tool result. Look "
        "for each fact in those three.",
        "It knows three of the six. The agent never gets what the client adds, but it gets what "
        "the user types into the chat.",
    ),
)
def agent_gets_to_know(attempt: Attempt) -> None:
    attempt.choices(
        ["yes", "no"],
        {
            "the name of the hotel": (
                "yes",
                Feedback(
                    "call_argument",
                    "The hotel is an argument of the call, which the model wrote on the agent's "
                    "side.",
                ),
            ),
            "Kim's hotel password": (
                "no",
                Feedback(
                    "client_credential",
                    "The client added the password, and did not put it in the result.",
                ),
            ),
            "Kim's phone number": (
                "yes",
                Feedback(
                    "chat_message",
                    "Everything typed into the chat goes to the agent, wherever the tool runs.",
                ),
            ),
            "that the stay became three nights": (
                "no",
                Feedback(
                    "client_edit",
                    "The agent does not see the client's edits, and the result does not mention "
                    "this one.",
                ),
            ),
            "the booking reference": (
                "yes",
                Feedback(
                    "result_field",
                    "The reference is in the result that the client sent to the agent.",
                ),
            ),
            "the price": (
                "no",
                Feedback(
                    "omitted_from_result",
                    "The hotel sent the price to the client, which left it out of the result.",
                ),
            ),
        },
    )


@lesson.exercise(
    points=2,
    minutes=7,
    hints=(
        "Work out which inputs are missing before you call `search`.",
        'Go through the three names in order, and keep those whose value is `None` or `""`. '
        "`arguments.get(name)` returns `None` for one that is absent.",
        '`missing = [n for n in ("city", "nights", "children") if arguments.get(n) in (None, "")]`'
        '. If there are any, the question is `"Please tell me: " + ", ".join(missing)`.',
    ),
)
def hotel_extension(attempt: Attempt) -> None:
    names = ("city", "nights", "children")

    def check_case(
        arguments: dict[str, Any], feedback: Feedback, hotels: tuple[str, ...] = ("Loft",)
    ) -> None:
        searches: list[object] = []

        def search(city: object, nights: object, children: object) -> list[str]:
            searches.append([city, nights, children])
            return list(hotels)

        outcome = attempt(dict(arguments), search)
        if missing := [name for name in names if arguments.get(name) in (None, "")]:
            question = "Please tell me: " + ", ".join(missing)
            outcome.expect({"status": "ask", "question": question}, feedback)
            feedback = Feedback(
                "premature_search", "`search` was called while an input is missing."
            )
            outcome.require(not searches, feedback, actual=format_value(searches))
        else:
            outcome.expect({"status": "ok", "value": list(hotels)}, feedback)
            expected = [[arguments[name] for name in names]]
            outcome.require(
                is_equivalent(searches, expected),
                Feedback(
                    "incorrect_searches",
                    "Call `search` once, with `city`, `nights` and `children` unchanged and in "
                    "that order.",
                ),
                expected=f"searches {format_value(expected)}",
                actual=f"searches {format_value(searches)}",
            )

    complete = {"city": "Zurich", "nights": 2, "children": 1}
    check_case(
        complete,
        Feedback(
            "complete_arguments",
            "With all three inputs, return the result of `search` as the value.",
        ),
    )
    check_case(
        dict(reversed(complete.items())),
        Feedback("argument_order", "The keys of `arguments` may come in any order."),
    )
    for name in names:
        arguments = {key: value for key, value in complete.items() if key != name}
        check_case(arguments, Feedback("absent_input", f"`{name}` is absent, so ask for it."))
    check_case({}, Feedback("incomplete_question", "Ask for all missing inputs in one question."))
    for name, value in product(names, ("", None)):
        text = f"`{name}` is `{format_value(value)}`, which counts as missing."
        check_case({**complete, name: value}, Feedback("empty_input", text))
    check_case(
        {"children": None, "nights": 2, "city": ""},
        Feedback("question_order", "List the missing inputs in the order city, nights, children."),
    )
    for name in ("children", "nights"):
        check_case(
            {**complete, name: 0},
            Feedback("zero_input", f"`{name}` is 0, which does not count as missing."),
        )
    check_case(
        complete,
        Feedback("empty_search_result", 'An empty search result still has the status `"ok"`.'),
        hotels=(),
    )

    def generate_arguments(rng: Random) -> dict[str, Any]:
        values = (f"Town {rng.randrange(99)}", rng.randint(1, 20), rng.randrange(4))
        return {n: v for n, v in zip(names, values, strict=True) if rng.random() < 0.8}

    for arguments in attempt.drawn(generate_arguments):
        check_case(arguments, GENERATED_CASE, hotels=(f"Inn {arguments.get('nights')}",))


@lesson.exercise(
    points=2,
    minutes=8,
    hints=(
        "A client is a dispatcher too: check the name, then validate the arguments, then act.",
        "Validate the whole list before you show anything. Then keep two lists, `shown` "
        "and `unknown`, and skip a city that is in either already.",
        "`isinstance(cities, list) and all(isinstance(c, str) for c in cities)` validates the "
        "list, and `dict.fromkeys(cities)` drops repeats while keeping the order.",
    ),
)
def handle_display_cities(attempt: Attempt) -> None:
    def check_case(
        arguments: dict[str, Any],
        feedback: Feedback,
        status: str = "ok",
        name: str = "display_cities",
    ) -> None:
        shown_cards: list[object] = []

        def show_card(card: object) -> None:
            shown_cards.append(card)

        outcome = attempt({"name": name, "arguments": deepcopy(arguments)}, dict(guide), show_card)
        cities = list(dict.fromkeys(arguments["cities"])) if status == "ok" else []
        shown = [city for city in cities if city in guide]
        value = {"shown": shown, "unknown": [city for city in cities if city not in guide]}
        outcome.expect({"status": status} | ({"value": value} if status == "ok" else {}), feedback)
        if status == "ok":
            feedback = Feedback(
                "incorrect_cards",
                "Call `show_card(guide[city])` once for each city in `shown`, in order.",
            )
        else:
            feedback = Feedback(
                "shown_before_validation",
                "A card was shown for a refused call. Validate the whole call first.",
            )
        expected_cards = [guide[city] for city in shown]
        outcome.require(
            is_equivalent(shown_cards, expected_cards),
            feedback,
            expected=f"shows {format_value(expected_cards)}",
            actual=f"shows {format_value(shown_cards)}",
        )

    guide = {"Zermatt": "Swiss card", "Whistler": "Canadian card"}
    valid = {"cities": ["Zermatt"]}
    check_case(valid, Feedback("known_city", "List the name of each displayed city under `shown`."))
    check_case(
        {"cities": ["Zermatt", "Oz", "Whistler", "Narnia"]},
        Feedback(
            "unknown_city", "List each city under `shown` or `unknown`, in the order of `cities`."
        ),
    )
    check_case(
        {"cities": ["Whistler", "Oz", "Whistler", "Oz"]},
        Feedback("repeated_city", "A repeated city must be reported only once."),
    )
    check_case({"cities": []}, Feedback("empty_list", "An empty list is a valid list of strings."))
    check_case(
        {**valid, "preferences": "skiing"},
        Feedback("extra_argument", "Ignore arguments other than `cities`."),
    )
    feedback = Feedback(
        "unknown_tool", 'Any name but exactly `"display_cities"` must give `"unknown_tool"`.'
    )
    for name in ("wipe_photos", "Display_Cities"):
        check_case(valid, feedback, "unknown_tool", name)
    check_case(
        {},
        Feedback("name_checked_late", "Check the name before the arguments."),
        "unknown_tool",
        "wipe_photos",
    )
    invalid = "invalid_arguments"
    check_case(
        {}, Feedback("absent_cities", "A call without `cities` has invalid arguments."), invalid
    )
    for cities in ("Zermatt", {"Zermatt": 1}, None):
        text = f"`cities` must be a list, and `{format_value(cities)}` is not one."
        check_case({"cities": cities}, Feedback("not_a_list", text), invalid)
    for item in (7, ["Oz"]):
        check_case(
            {"cities": ["Zermatt", item]},
            Feedback("non_string_item", "Every item of `cities` must be a string."),
            invalid,
        )
    for towns in attempt.drawn(lambda rng: [f"T{rng.randrange(12)}" for _ in range(6)]):
        guide = {town: f"card of {town}" for town in towns[1::2]}
        check_case({"cities": towns}, GENERATED_CASE)


@lesson.exercise(
    points=3,
    minutes=8,
    hints=(
        "Build a new dict with just the five keys, instead of editing the model's arguments.",
        "The origin defaults to the profile's airport. The budget is the lower of two numbers, one "
        "of which may be absent. The login has only one source.",
        '`min(arguments.get("max_usd", profile["max_usd"]), profile["max_usd"])` is the budget. '
        'For each airport, `"home"` becomes `profile["home"]`, and then `.upper()`.',
    ),
)
def prepare_flight_search(attempt: Attempt) -> None:
    def check_case(arguments: dict[str, Any], feedback: Feedback, **overrides: object) -> None:
        inputs = dict(arguments), dict(profile)
        outcome = attempt(*inputs)
        expected = {"origin": "ZRH", "destination": "JFK", "date": arguments["date"]}
        expected |= {key: profile[key] for key in ("max_usd", "login")}
        outcome.expect(expected | overrides, feedback)
        require_unchanged(outcome, arguments=(arguments, inputs[0]), profile=(profile, inputs[1]))

    profile: dict[str, Any] = {"home": "ICN", "max_usd": 1000, "login": "kim-key", "card": "4242"}
    trip = {"origin": "ZRH", "destination": "JFK", "date": "2026-09-10"}
    check_case(
        trip,
        Feedback(
            "incorrect_fields",
            "Return the three arguments with the profile's `max_usd` and `login`, and no other "
            "key.",
        ),
    )
    check_case(
        {**trip, "origin": "zrh", "destination": "jfk"},
        Feedback("lowercase_airport", "Convert both `origin` and `destination` to capitals."),
    )
    check_case(
        {"destination": "JFK", "date": "2026-09-11"},
        Feedback("absent_origin", "An absent `origin` means the profile's airport."),
        origin="ICN",
    )
    for name in ("origin", "destination"):
        feedback = Feedback(
            "home_airport", f'`"home"` as the `{name}` means the profile\'s airport.'
        )
        check_case({**trip, name: "home"}, feedback, **{name: "ICN"})
    check_case(
        {**trip, "max_usd": 700},
        Feedback("lower_budget", "A `max_usd` argument below the profile's must be used."),
        max_usd=700,
    )
    check_case(
        {**trip, "max_usd": 5000},
        Feedback("budget_raised", "The `max_usd` argument must never raise the profile's limit."),
    )
    check_case(
        {**trip, "max_usd": 0},
        Feedback("zero_budget", "A `max_usd` of 0 is a lower limit, not an absent one."),
        max_usd=0,
    )
    check_case(
        {**trip, "login": "lee-key"},
        Feedback(
            "login_from_model",
            "`login` must come from the profile, never from the model's arguments.",
        ),
    )
    check_case(
        {**trip, "cabin": "first"},
        Feedback("extra_argument", "Leave out any argument that is not one of the five keys."),
    )
    for limit, budget in attempt.drawn(lambda rng: (rng.randrange(3000), rng.randrange(3000))):
        profile = {"home": "GMP", "max_usd": limit, "login": f"key-{budget}"}
        arguments = {**trip, "origin": "home", "max_usd": budget}
        check_case(arguments, GENERATED_CASE, origin="GMP", max_usd=min(limit, budget))


lesson.question(
    "The model has just called a Function (a client-side tool). What has happened at the airline?",
    id="q1",
    correct=(
        "a",
        "Nothing, until the client runs the call.",
        "The agent only returns the call to the client. The airline's log in the lesson was empty.",
    ),
    incorrect=[
        (
            "b",
            "The search has run, and waits to be shown.",
            "That describes an Extension (a server-side tool), which runs immediately.",
        ),
        (
            "c",
            "A seat is being held.",
            "A call is only text, and no one has sent it to the airline.",
        ),
        (
            "d",
            "The agent has signed in there on the client's behalf.",
            "The agent has no login for a client-side tool. That is one reason to choose one.",
        ),
    ],
)
lesson.question(
    "A weather service gives your company one paid API key. Where should that tool run?",
    id="q2",
    correct=(
        "a",
        "On the agent, so the key stays with you.",
        "A tool runs where its credential belongs, and this one is the company's.",
    ),
    incorrect=[
        (
            "b",
            "On the client, since that is always safer.",
            "Every copy of the app would hold your key, for anyone to extract.",
        ),
        (
            "c",
            "On either: the tool definition is the same.",
            "The model sees no difference, but the key moves.",
        ),
        (
            "d",
            "In the model, with the key in its prompt.",
            "A model executes nothing, and may disclose the key.",
        ),
    ],
)
lesson.question(
    "What can a client do with a client-side call that an approver cannot do in lesson 08?",
    id="q3",
    correct=(
        "a",
        "Change the arguments, then run it.",
        "Approval is yes or no to the stored call. A client controls the call that it receives.",
    ),
    incorrect=[
        ("b", "Refuse it.", "Both can refuse, and then nothing runs."),
        ("c", "Read the arguments before anything runs.", "Both are shown the call first."),
        (
            "d",
            "Prove to the agent that it really ran.",
            "The agent cannot verify the client's result.",
        ),
    ],
)
lesson.question(
    '"A flight to New York, please." The tool also needs an origin. What should follow?',
    id="q4",
    correct=(
        "a",
        "The model asks where the trip starts.",
        "The tool result names the missing input, and only the user knows it.",
    ),
    incorrect=[
        (
            "b",
            "The tool tries the busiest airport.",
            "A guess gives real fares for the wrong trip.",
        ),
        (
            "c",
            "The call is forwarded to the client instead.",
            "A tool's side is part of its definition. A missing input does not change it.",
        ),
        (
            "d",
            "The conversation ends.",
            "A rejected call gets a tool result, so the model can continue.",
        ),
    ],
)
