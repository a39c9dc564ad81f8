"""Lesson 12's evaluation set: requests, their expected tool calls, and labels for actual calls."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from textwrap import fill
from typing import Any

from toolkit import Agent, Dispatcher, Gate, Model, ModelError, Response, Run, ToolCall
from toolkit.models import RecordedModel
from toolkit.models.wire.serialization import get_arguments_object
from toolkit.worlds.cafe import KIM, Cafe

RECORDING = Path(__file__).with_name("recordings") / "everyday_requests.json"
CONSTRAINED = RECORDING.with_name("constrained.json")  # requests that had a call rejected
SMOLLM3_RECORDING = RECORDING.with_name("everyday_requests_smollm3.json")
WIRE_SAMPLES = RECORDING.with_name("wire_samples.json")

INSTRUCTIONS = (
    "You are the assistant of a café. Today is Saturday 2026-08-01. "
    "The shop's SKUs are A (beans), B (mug), C (grinder) and D (filters)."
)
TOOLS = ("get_menu", "get_stock", "order_status", "register_event")

type ExpectedCall = tuple[str, dict[str, Any]]


def _expect_stock(sku: str) -> ExpectedCall:
    return "get_stock", {"sku": sku}


def _expect_order(order_id: str) -> ExpectedCall:
    return "order_status", {"order_id": order_id}


def _expect_event(date: str, time: str) -> ExpectedCall:
    return "register_event", {"date": date, "time": time}


# Each request with its expected calls. Free-text arguments, such as `title`, are not compared.
REQUESTS: dict[str, list[ExpectedCall]] = {
    "How many of product B are in stock?": [_expect_stock("B")],
    "Do you have any grinders left?": [_expect_stock("C")],
    "Are the paper filters in stock?": [_expect_stock("D")],
    "Where is my order A1?": [_expect_order("A1")],
    "Has order A-17 shipped yet?": [_expect_order("A-17")],
    "Where is order A1, and do you still have mugs?": [_expect_order("A1"), _expect_stock("B")],
    "How much is a latte?": [("get_menu", {})],
    "Book a tasting on 2026-08-05 at 14:00.": [_expect_event("2026-08-05", "14:00")],
    "Put a team meeting in the calendar for tomorrow at 3 pm.": [
        _expect_event("2026-08-02", "15:00")
    ],
    "Book a poetry night on August 14 at 7:30 pm.": [_expect_event("2026-08-14", "19:30")],
    "Book a book club for Monday at 9 in the morning.": [_expect_event("2026-08-03", "09:00")],
    "Add a latte art class the day after tomorrow at half past four.": [
        _expect_event("2026-08-03", "16:30")
    ],
    # No call is expected for these: the model must ask a question or answer directly.
    "Where is my order?": [],
    "I would like to book a tasting.": [],
    "Thanks, that is all for today.": [],
    "What is the weather like in Seoul?": [],
}

CORRECT, INCORRECT = "let through, right", "let through, wrong"
REJECTED, REPAIRED = "refused", "refused, then repaired"
OUTCOMES = (CORRECT, INCORRECT, REJECTED, REPAIRED)
UNSCORED = "let through, not scored"  # the request is not in REQUESTS, so it has no expected calls


@dataclass(frozen=True)
class LabelledCall:
    """A tool call with its result. `fate` is one of OUTCOMES, or UNSCORED."""

    request: str
    call: ToolCall
    response: Response
    fate: str


async def ask(model: Model, request: str, cafe: Cafe | None = None) -> Run:
    """Run the café's agent on `request` as Kim, for at most three steps, and return the run.

    Raise ModelError if `model` gives no reply.
    """
    dispatcher = Dispatcher((cafe or Cafe()).tools(*TOOLS))
    return await Agent(model, dispatcher, 3, instructions=INSTRUCTIONS).run(request, KIM)


async def run_requests(model: Model) -> dict[str, Run]:
    """Return the run of each of REQUESTS, printing progress unless `model` is a recording.

    A ModelError is printed and its request omitted. Two consecutive failures end the evaluation.
    If the first request fails, return the recorded runs instead, and print that.
    """
    runs: dict[str, Run] = {}
    previous_failed = False
    for number, request in enumerate(REQUESTS, 1):
        if not isinstance(model, RecordedModel):
            print(f"{number:>2}/{len(REQUESTS)}  {request}", flush=True)
        try:
            runs[request] = await ask(model, request)
            previous_failed = False
        except ModelError as error:
            print(fill(str(error), 90))
            if previous_failed or not runs:
                break
            previous_failed = True
    if not runs:
        print("The model gave no reply, so the results below are those of the recording.")
        recorded_model = RecordedModel(RECORDING)
        return {request: await ask(recorded_model, request) for request in REQUESTS}
    if len(runs) < len(REQUESTS):
        print(f"The results below cover the {len(runs)} of {len(REQUESTS)} requests that finished.")
    return runs


def judge(request: str, run: Run) -> Iterator[LabelledCall]:
    """Yield each call of `run` with its label. Each expected call matches at most one actual call.

    If `request` is not in REQUESTS, calls that passed validation are labelled UNSCORED.
    """
    expected_calls = list(REQUESTS.get(request, ()))
    responses = {response.call.id: response for response in run.responses if response.call}
    turns = [message.calls for message in run.messages if message.role == "assistant"]
    labels = {}
    for call in (call for turn in turns for call in turn):
        if responses[call.id].gate in (Gate.ALLOW_LIST, Gate.ARGUMENTS, Gate.PERMISSION):
            labels[call.id] = REJECTED
        elif match := next((item for item in expected_calls if _matches_call(call, item)), None):
            expected_calls.remove(match)
            labels[call.id] = CORRECT
        else:
            labels[call.id] = INCORRECT if request in REQUESTS else UNSCORED
    for turn, next_turn in zip(turns, [*turns[1:], ()], strict=True):
        corrected = [call.name for call in next_turn if labels[call.id] == CORRECT]
        for call in turn:
            label = labels[call.id]
            is_corrected = call.name in corrected or (corrected and call.name not in TOOLS)
            if label == REJECTED and is_corrected:
                corrected.remove(call.name if call.name in corrected else corrected[0])
                label = REPAIRED
            yield LabelledCall(request, call, responses[call.id], label)


def _matches_call(call: ToolCall, expected: ExpectedCall) -> bool:
    name, arguments = expected
    return call.name == name and arguments.items() <= get_arguments_object(call).items()
