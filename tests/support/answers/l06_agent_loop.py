from contextlib import suppress
from functools import cache, partial
from itertools import takewhile

from tests.support.answer_bank import add_correct, add_hardcoded, add_incorrect
from toolkit import Agent, Caller, Dispatcher, NotFound, ToolError, tool
from toolkit.models import ScriptedModel

VISIBILITY = {
    "the words 'I am in a hurry'": "Model",
    "the arguments of the refused call": "model",
    "the order id A1": "both ",
    "the caller's permissions": "tool",
    "the context of create_ticket": "neither",
}
add_correct("who_can_see")(VISIBILITY)
add_incorrect("who_can_see", "incorrect_message_visibility")(
    {**VISIBILITY, "the words 'I am in a hurry'": "both"}
)
add_incorrect("who_can_see", "incorrect_refused_call_visibility")(
    {**VISIBILITY, "the arguments of the refused call": "neither"}
)
add_incorrect("who_can_see", "incorrect_context_visibility")(
    {**VISIBILITY, "the context of create_ticket": "tool"}
)
add_hardcoded("who_can_see")(dict.fromkeys(VISIBILITY, "model"))


def build_response(call, text):
    return {"text": text, "call_id": call["id"], "role": "tool"}


def answer_round(calls, dispatch, defect=""):
    messages = []
    for call in calls[:1] if defect == "first" else calls:
        try:
            if defect == "twice":
                dispatch(call)
            messages.append(build_response(call, dispatch(call)))
        except Exception as error:
            messages.append(build_response(call, str(error) if defect == "leak" else "error"))
            if defect == "stop":
                break
    return tuple(messages)


add_correct("answer_one_round")(answer_round)
for defect, feedback_id in {
    "first": "omits_response",
    "twice": "incorrect_dispatches",
    "leak": "leaks_exception",
    "stop": "stops_after_exception",
}.items():
    add_incorrect("answer_one_round", feedback_id)(partial(answer_round, defect=defect))
add_incorrect("answer_one_round", "leaks_exception")(
    lambda calls, dispatch: [build_response(c, dispatch(c)) for c in calls]
)
add_incorrect("answer_one_round", "empty_as_error")(
    lambda calls, dispatch: answer_round(calls, lambda call: dispatch(call) or "error")
)
add_incorrect("answer_one_round", "dispatch_without_call")(
    lambda calls, dispatch: answer_round(calls, lambda call: dispatch(call["name"]))
)
add_incorrect("answer_one_round", "dict_as_object")(
    lambda calls, dispatch: [call.id for call in calls]
)
add_hardcoded("answer_one_round")(lambda calls, dispatch: [build_response({"id": "a"}, "7")])


async def run_conversation(model, dispatch, questions, defect=""):
    history, answers = [], []
    for question in questions:
        history = [*([] if defect == "forget" else history), {"role": "user", "text": question}]
        while (reply := await model(history))["calls"]:
            if (defect == "words" and reply["text"]) or (defect == "ten" and len(history) > 20):
                break
            if defect == "await":
                await dispatch(reply["calls"][0])
            calls = reply["calls"][:1] if defect == "first" else reply["calls"]
            history = (
                history
                + [reply] * (defect != "reply")
                + [build_response(c, dispatch(c)) for c in calls]
            )
        history = history + [reply] * (defect != "answer")
        answers.append(reply["text"])
    return answers


add_correct("hold_conversation")(run_conversation)
for defect, feedback_id in {
    "forget": "loses_earlier_turns",
    "answer": "loses_earlier_turns",
    "words": "stops_at_text",
    "first": "omits_response",
    "reply": "incomplete_history",
    "ten": "limits_steps",
    "await": "misuses_dispatch_result",
}.items():
    add_incorrect("hold_conversation", feedback_id)(partial(run_conversation, defect=defect))
add_incorrect("hold_conversation", "model_as_object")(lambda model, *_: model.reply([]))
add_hardcoded("hold_conversation")(lambda model, dispatch, questions: ["Hello."])


@add_incorrect("hold_conversation", "model_not_awaited")
async def skip_await(model, dispatch, questions):
    reply = model([])
    reply.close()
    return [reply["text"]]


async def run_with_budget(model, dispatch, question, max_calls, defect=""):
    history, remaining_calls = [{"role": "user", "text": question}], max_calls
    while True:
        history.append(await model(history))
        if not (calls := history[-1]["calls"]):
            return ["finished", history]
        remaining_calls = max_calls if defect == "turn" else remaining_calls
        history += [build_response(call, dispatch(call)) for call in calls[:remaining_calls]]
        if defect == "runs":
            list(map(dispatch, calls[remaining_calls:]))
        if defect != "open":
            history += [build_response(call, "not run") for call in calls[remaining_calls:]]
        remaining_calls -= len(calls)
        if remaining_calls < (defect == "early") or (defect == "ten" and len(history) > 20):
            return ["over_budget", history]


add_correct("run_on_budget")(run_with_budget)
for defect, feedback_id in {
    "turn": "budget_per_turn",
    "runs": "incorrect_dispatches",
    "open": "mishandles_excess_calls",
    "early": "off_by_one",
    "ten": "limits_steps",
}.items():
    add_incorrect("run_on_budget", feedback_id)(partial(run_with_budget, defect=defect))
add_hardcoded("run_on_budget")(lambda model, dispatch, question, max_calls: ("finished", []))


def repair_history(messages, defect=""):
    repaired, responses_by_id = [], {}
    for message in reversed(messages):
        if message["role"] == "tool":
            if defect != "last" or message["call_id"] not in responses_by_id:
                responses_by_id[message["call_id"]] = message
            continue
        calls = message.get("calls", [])
        repaired[:0] = [
            message,
            *(responses_by_id.get(c["id"], build_response(c, "unknown")) for c in calls),
        ]
        if message["role"] == "assistant" and defect != "global" or defect == "late":  # noqa: RUF021
            responses_by_id = {}
    if defect == "in place":
        messages[:] = repaired
    return repaired


add_correct("mend_history")(repair_history)
for defect, feedback_id in {
    "last": "keeps_later_duplicate",
    "global": "matches_across_turns",
    "late": "misplaces_late_response",
    "in place": "mutates_input",
}.items():
    add_incorrect("mend_history", feedback_id)(partial(repair_history, defect=defect))
add_hardcoded("mend_history")(list)


@add_correct("answer_one_round")
async def answer_round_async(calls, dispatch):
    responses = [build_response(call, "error") for call in calls]
    for call, response in zip(calls, responses, strict=True):
        with suppress(Exception):
            response["text"] = dispatch(call)
    return tuple(responses)


@add_correct("hold_conversation")
async def converse_with_tuples(model, dispatch, questions):
    history, answers = (), []
    for question in questions:
        history += ({"role": "user", "text": question},)
        while (reply := await model(history))["calls"]:
            history += (reply, *(build_response(call, dispatch(call)) for call in reply["calls"]))
        history += (reply,)
        answers.append(reply["text"])
    return answers


@add_incorrect("hold_conversation", "limits_steps")
async def converse_with_step_limit(model, dispatch, questions):
    history, answers = [], []
    for question in questions:
        history.append({"role": "user", "text": question})
        for _ in range(20):
            history.append(reply := await model(messages=history))
            history += [build_response(call, dispatch(call)) for call in reply["calls"]]
            if not reply["calls"]:
                break
        answers.append(reply["text"])
    return answers


@add_correct("run_on_budget")
async def run_with_countdown(model, dispatch, question, max_calls):
    messages = [{"role": "user", "text": question}]
    while max_calls >= 0:
        messages.append(reply := await model(messages))
        if not reply["calls"]:
            return ["finished", messages]
        for call in reply["calls"]:
            max_calls -= 1
            messages.append(build_response(call, dispatch(call) if max_calls >= 0 else "not run"))
    return ["over_budget", messages]


@add_incorrect("mend_history", "returns_input")
def return_valid_history_itself(messages):
    repaired = repair_history(messages)
    return messages if repaired == messages else repaired


@add_correct("mend_history")
async def repair_by_lookahead(messages):
    repaired = []
    for index, message in enumerate(messages):
        if message["role"] != "tool":
            repaired.append(dict(message))
        turn = list(takewhile(lambda m: m["role"] != "assistant", messages[index + 1 :]))
        for call in message.get("calls", ()):
            matches = (m for m in turn if m.get("call_id") == call["id"])
            repaired.append(next(matches, build_response(call, "unknown")))
    return repaired


def read_balance(card, caller_id):
    if not card or card["owner"] != caller_id:
        raise NotFound("No such card.")
    return card["cents"]


def create_agent_builder(
    read=read_balance,
    *,
    name="get_balance",
    effect="read",
    code_type=str,
    description=None,
    **agent_options,
):
    def build_agent(model, find_card):
        @tool(effect=effect, name=name, description=description)
        async def look_up_card(customer: Caller, code: code_type):
            """Look up a gift card."""
            return read(find_card(code), customer.id)

        options = {"max_steps": 4, "instructions": "Report balances.", **agent_options}
        return Agent(model, Dispatcher([look_up_card]), **options)

    return build_agent


def read_with_distinct_messages(card, caller_id):
    if card and card["owner"] != caller_id:
        raise NotFound("That card is not yours.")
    return read_balance(card, caller_id)


def read_with_generic_error(card, caller_id):
    if card is None:
        raise ToolError("No such card.")
    return read_balance(card, caller_id)


def build_agent_with_owner_parameter(model, find_card):
    @tool(effect="read")
    def get_balance(code: str, owner: str):
        """Look up a gift card."""
        return read_balance(find_card(code), owner)

    return Agent(model, Dispatcher([get_balance]), 4, instructions="Report balances.")


build_correct_agent = create_agent_builder()
add_correct("build_gift_card_agent")(build_correct_agent)
for feedback_id, answer in [
    ("not_an_agent", lambda model, find_card: build_correct_agent(model, find_card).dispatcher),
    ("ignores_model", lambda _, find_card: build_correct_agent(ScriptedModel(["Hi"]), find_card)),
    ("incorrect_tools", create_agent_builder(name="balance")),
    ("incorrect_step_limit", create_agent_builder(max_steps=10)),
    ("incorrect_step_limit", create_agent_builder(max_steps=1)),
    ("no_system_prompt", create_agent_builder(instructions="")),
    ("no_description", create_agent_builder(description="")),
    ("incorrect_parameters", build_agent_with_owner_parameter),
    ("incorrect_code_type", create_agent_builder(code_type=int)),
    ("incorrect_effect", create_agent_builder(effect="write")),
    ("incorrect_effect", create_agent_builder(effect="irreversible")),
    ("incorrect_value", create_agent_builder(lambda card, _: card)),
    ("incorrect_value", create_agent_builder(lambda card, _: card["balance"])),
    (
        "zero_as_missing",
        create_agent_builder(lambda card, name: read_balance(card["cents"] and card, name)),
    ),
    ("stale_balance", lambda model, find_card: build_correct_agent(model, cache(find_card))),
    ("ignores_caller", create_agent_builder(lambda card, _: read_balance(card, "kim"))),
    ("missing_card", create_agent_builder(lambda card, _: card["cents"])),
    ("missing_card", create_agent_builder(read_with_generic_error)),
    ("foreign_card", create_agent_builder(lambda c, _: read_balance(c, c and c["owner"]))),
    ("reveals_existence", create_agent_builder(read_with_distinct_messages)),
]:
    add_incorrect("build_gift_card_agent", feedback_id)(answer)
add_hardcoded("build_gift_card_agent")(create_agent_builder(lambda card, caller_id: 1500))
