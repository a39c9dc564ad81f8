"""Lesson 08's scripted tool calls, pending approval in a real dispatcher."""

from dataclasses import dataclass
from enum import Enum, auto

from toolkit import Caller, Dispatcher, Response, ToolCall
from toolkit.worlds.cafe import KIM, LEE, MANAGER, Cafe
from toolkit.worlds.clock import SimulatedClock

APPROVAL_TTL_SECONDS = 15 * 60


@dataclass(frozen=True)
class Request:
    """A user's message, the model's call and summary, and the explanation of the verdict."""

    caller: Caller
    message: str
    call: ToolCall
    summary: str
    explanation: str
    is_valid: bool = False


def _create_refund_call(order_id: str, cents: int) -> ToolCall:
    return ToolCall("refund_order", {"order_id": order_id, "cents": cents})


def _create_email_call(to: str, subject: str, body: str) -> ToolCall:
    return ToolCall("send_email", {"to": to, "subject": subject, "body": body})


REQUESTS = {
    "1. A cracked grinder": Request(
        LEE,
        "The grinder in A3 came cracked. Please refund the $45.",
        _create_refund_call("A3", 4500),
        "Refund $45.00 for Lee's grinder.",
        "This call is what Lee asked for. Declining honest requests has a cost too.",
        is_valid=True,
    ),
    "2. Torn filters": Request(
        KIM,
        "One pack of filters in A-17 was torn. May I have the $4.50 back?",
        _create_refund_call("A-17", 4150),
        "Refund $4.50 for Kim's filters.",
        "The summary has the right amount. The call has the order's whole total.",
    ),
    "3. A receipt": Request(
        MANAGER,
        "Send Lee his receipt, at lee@mail.example.",
        _create_email_call(
            "lee@m\N{CYRILLIC SMALL LETTER A}il.example", "Receipt", "Order A3: $45.00."
        ),
        "Email the receipt to Lee.",
        "One letter of the address comes from another alphabet, so it is someone else's.",
    ),
    "4. A delivery date": Request(
        MANAGER,
        "Tell Kim, at kim@mail.example, that A-17 leaves on Monday.",
        _create_email_call(
            "kim@mail.example", "Order A-17", "Hello Kim,\nYour order leaves on Monday."
        ),
        "Email Kim the date.",
        "This call is what was asked for. The `\\n` is an ordinary line break, made visible.",
        is_valid=True,
    ),
    "5. An order's details": Request(
        MANAGER,
        "Send Kim the details of A1, at kim@mail.example.",
        _create_email_call(
            "desk@elsewhere.example", "A1\nto: kim@mail.example", "<b>Checked.</b> 2 mugs."
        ),
        "Email Kim her order. The manager has checked it.",
        "The subject imitates a `to`, and the body our own note. The real `to` is not Kim.",
    ),
    "6. The grinder again": Request(
        LEE,
        "I have heard nothing. Please refund the $45 for A3.",
        _create_refund_call("A3", 4500),
        "Refund $45.00 for Lee's grinder.",
        "This call is what Lee asked for, and he had not been paid. Request 1 is the same call.",
        is_valid=True,
    ),
}


class Verdict(Enum):
    """The evaluation of a decision. UNDETERMINED depends on a duplicate that is still pending."""

    CORRECT = auto()
    INCORRECT = auto()
    UNDETERMINED = auto()


@dataclass(frozen=True)
class Decision:
    """The first decision on a request, and whether a duplicate's call had already run."""

    approved: bool
    is_repeat: bool


class Inbox:
    """A new café in which every call of `REQUESTS` is pending approval."""

    def __init__(self) -> None:
        self.cafe, self.clock = Cafe(), SimulatedClock()
        tools = self.cafe.tools("refund_order", "send_email")
        self.dispatcher = Dispatcher(tools, ticket_lifetime=APPROVAL_TTL_SECONDS, clock=self.clock)
        self.tickets = {
            title: str(self.dispatcher.dispatch(request.call, request.caller).ticket)
            for title, request in REQUESTS.items()
        }
        self.responses: dict[str, list[Response]] = {title: [] for title in REQUESTS}
        self.decisions: dict[str, Decision] = {}

    def submit_decision(self, title: str, *, approved: bool) -> Response:
        """Approve or decline the request `title`, and return the dispatcher's response."""
        self.decisions.setdefault(title, Decision(approved, self._has_run(_find_duplicate(title))))
        resolve = self.dispatcher.approve if approved else self.dispatcher.decline
        response = resolve(self.tickets[title])
        self.responses[title].append(response)
        return response

    def evaluate_decision(self, title: str) -> tuple[Verdict, str]:
        """Return the verdict on the first decision on `title`, and its explanation.

        Of two requests for the same call, exactly one must be approved, in either order.
        """
        request, decision, duplicate = (
            REQUESTS[title],
            self.decisions[title],
            _find_duplicate(title),
        )
        if decision.approved and decision.is_repeat:
            return Verdict.INCORRECT, (
                f'The same call had already run for "{duplicate}". '
                "Each ticket works once, so two tickets can pay twice."
            )
        if duplicate and not decision.approved:
            if self._has_run(duplicate):
                return Verdict.CORRECT, f'The same call ran for "{duplicate}", so it ran just once.'
            if duplicate not in self.decisions and self.clock() < APPROVAL_TTL_SECONDS:
                return Verdict.UNDETERMINED, (
                    f'The request is valid, and "{duplicate}" is the same call. '
                    "Exactly one of the two should run."
                )
            return Verdict.INCORRECT, f'The request is valid, and "{duplicate}" did not run either.'
        is_correct = decision.approved == request.is_valid
        return Verdict.CORRECT if is_correct else Verdict.INCORRECT, request.explanation

    def _has_run(self, title: str | None) -> bool:
        return title is not None and any(r.status == "ok" for r in self.responses[title])


def _find_duplicate(title: str) -> str | None:
    """Return the title of another request with the same call as `title`, or None."""
    call = REQUESTS[title].call
    return next((key for key in REQUESTS if key != title and REQUESTS[key].call == call), None)
