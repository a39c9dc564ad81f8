from tests.support.answer_bank import add_correct, add_hardcoded, add_incorrect

WEATHER = "look up the weather, with the company's key"
REFUND = "refund from the company's account, after a manager says yes"
CODE = "check a discount code, where a false 'valid' would cost us money"
EMAIL = "draft an email that the person edits and sends from their mail app"
SIDES = {
    **dict.fromkeys([WEATHER, REFUND, CODE], "Extension"),
    "convert a currency three times while working out one answer": "extension",
    "check fares at night, while no app is open": "extension ",
    EMAIL: "Function",
    "read the phone's location": "function",
    "pay with a card that must stay on the phone": "function",
    "search files on an office network that only the client can reach": "function",
    "queue a photo upload until the phone is on wi-fi": "function",
}
add_correct("ten_tool_sides")(SIDES)
add_incorrect("ten_tool_sides", "approval_only")({**SIDES, REFUND: "function"})
add_incorrect("ten_tool_sides", "untrusted_client")({**SIDES, CODE: "function"})
add_incorrect("ten_tool_sides", "user_edits_call")({**SIDES, EMAIL: "extension"})
add_incorrect("ten_tool_sides", "company_key")(dict.fromkeys(SIDES, "function"))
add_hardcoded("ten_tool_sides")(dict.fromkeys(SIDES, "extension"))

MISSING_INPUTS = {
    "To Zurich on 3 October, please": ["Origin"],
    "ICN to JFK tomorrow": [],
    "From Incheon to Zurich, in the autumn": "date",
    "Get me out of JFK": "date and destination",
    "Somewhere warm on 5 December": ("destination", "origin"),
}
add_correct("inputs_to_ask_for")(MISSING_INPUTS)
add_correct("inputs_to_ask_for")(
    {
        **MISSING_INPUTS,
        "Get me out of JFK": "the date/the destination",
        "ICN to JFK tomorrow": "Nothing.",
    }
)
add_incorrect("inputs_to_ask_for", "unknown_input")(
    {**MISSING_INPUTS, "To Zurich on 3 October, please": "nothing, origin"}
)
add_incorrect("inputs_to_ask_for", "relative_date")(
    {**MISSING_INPUTS, "ICN to JFK tomorrow": "date"}
)
add_incorrect("inputs_to_ask_for", "several_missing_inputs")(
    {**MISSING_INPUTS, "Get me out of JFK": "destination"}
)
add_incorrect("inputs_to_ask_for", "vague_destination")(
    {**MISSING_INPUTS, "Somewhere warm on 5 December": "origin"}
)
add_incorrect("inputs_to_ask_for", "unknown_input")(
    {**MISSING_INPUTS, "Get me out of JFK": "where to?"}
)
add_hardcoded("inputs_to_ask_for")(dict.fromkeys(MISSING_INPUTS, "origin, date"))

KNOWN_FACTS = {
    **dict.fromkeys(
        ["the name of the hotel", "Kim's phone number", "the booking reference"], "Yes"
    ),
    **dict.fromkeys(
        ["Kim's hotel password", "that the stay became three nights", "the price"], "no"
    ),
}
add_correct("agent_gets_to_know")(KNOWN_FACTS)
add_incorrect("agent_gets_to_know", "chat_message")({**KNOWN_FACTS, "Kim's phone number": "no"})
add_incorrect("agent_gets_to_know", "client_edit")(
    {**KNOWN_FACTS, "that the stay became three nights": "yes"}
)
add_incorrect("agent_gets_to_know", "omitted_from_result")({**KNOWN_FACTS, "the price": "yes"})
add_hardcoded("agent_gets_to_know")(dict.fromkeys(KNOWN_FACTS, "no"))

NAMES = ["city", "nights", "children"]


def build_extension(
    is_missing=lambda a, n: n not in a or a[n] is None or a[n] == "",
    max_count=3,
    searches_early=False,
):
    def hotel_extension(arguments, search):
        if searches_early:
            search(*map(arguments.get, NAMES))
        if missing := [name for name in NAMES if is_missing(arguments, name)][:max_count]:
            return {"question": f"Please tell me: {', '.join(missing)}", "status": "ask"}
        return {"status": "ok", "value": search(**arguments)}

    return hotel_extension


add_correct("hotel_extension")(build_extension())
add_incorrect("hotel_extension", "empty_input")(
    build_extension(lambda a, n: a.get(n) is None or (n == "city" and a[n] == ""))
)
add_incorrect("hotel_extension", "empty_input")(
    build_extension(lambda a, n: a.get(n, "") == "" or (n != "city" and a[n] is None))
)
add_incorrect("hotel_extension", "zero_input")(
    build_extension(lambda a, n: a.get(n) in (None, "") or (n == "nights" and a[n] == 0))
)
add_incorrect("hotel_extension", "zero_input")(build_extension(lambda a, n: not a.get(n)))
add_incorrect("hotel_extension", "empty_input")(build_extension(lambda a, n: n not in a))
add_incorrect("hotel_extension", "incomplete_question")(build_extension(max_count=1))
add_incorrect("hotel_extension", "incorrect_searches")(build_extension(searches_early=True))
add_incorrect("hotel_extension", "incorrect_searches")(
    lambda a, search: build_extension()(a, lambda **inputs: search(*inputs.values()))
)
add_hardcoded("hotel_extension")(
    lambda a, s: {"status": "ask", "question": "Please tell me: nights"}
)


def build_handler(defect=""):
    def handle_display_cities(call, guide, show_card):
        if call["name"] != "display_cities" and defect != "any name":
            return {"status": "unknown_tool"}
        cities = call["arguments"].get("cities")
        if not isinstance(cities, {"string": list | str, "dict": list | dict}.get(defect, list)):
            return {"status": "invalid_arguments"}
        if defect != "early" and any(type(city) is not str for city in cities):
            return {"status": "invalid_arguments"}
        value = {"unknown": [], "shown": []}
        for city in cities:
            if type(city) is not str:
                return {"status": "invalid_arguments"}
            if defect == "repeats" or city not in value["shown"] + value["unknown"]:
                value["shown" if city in guide else "unknown"].append(city)
                if city in guide:
                    show_card(guide[city])
        return {"status": "ok", "value": value}

    return handle_display_cities


add_correct("handle_display_cities")(build_handler())
add_incorrect("handle_display_cities", "not_a_list")(build_handler("dict"))
add_incorrect("handle_display_cities", "unknown_tool")(
    lambda call, *args: build_handler()(call | {"name": call["name"].lower()}, *args)
)
add_incorrect("handle_display_cities", "unknown_tool")(build_handler("any name"))
add_incorrect("handle_display_cities", "not_a_list")(build_handler("string"))
add_incorrect("handle_display_cities", "shown_before_validation")(build_handler("early"))
add_incorrect("handle_display_cities", "repeated_city")(build_handler("repeats"))
add_hardcoded("handle_display_cities")(
    lambda *_: {"status": "ok", "value": {"shown": ["Zermatt"], "unknown": ["Narnia"]}}
)


def prepare_search(arguments, profile):
    search = {"login": profile["login"], "date": arguments["date"]}
    for name in ("origin", "destination"):
        airport = arguments.get(name, "home").upper()
        search[name] = profile["home"] if airport == "HOME" else airport
    search["max_usd"] = min(d["max_usd"] for d in (arguments, profile) if "max_usd" in d)
    return search


def prepare_in_place(arguments, profile):
    arguments.update(prepare_search(arguments, profile))
    return arguments


def build_pass_through(key):
    return lambda a, p: prepare_search(a, p) | {k: v for k, v in a.items() if k == key}


add_correct("prepare_flight_search")(prepare_search)
add_incorrect("prepare_flight_search", "mutates_input")(prepare_in_place)
add_incorrect("prepare_flight_search", "budget_raised")(build_pass_through("max_usd"))
add_incorrect("prepare_flight_search", "login_from_model")(build_pass_through("login"))
add_incorrect("prepare_flight_search", "extra_argument")(build_pass_through("cabin"))
add_incorrect("prepare_flight_search", "incorrect_fields")(lambda a, p: p | prepare_search(a, p))
add_hardcoded("prepare_flight_search")(
    lambda a, p: prepare_search({"destination": "jfk", "date": "2026-09-10"}, p)
)
