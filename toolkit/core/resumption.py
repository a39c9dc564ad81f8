"""Pause a run, and resume it once. The ledger proves that a pause is genuine; its JSON cannot."""

import copy
import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from typing import Any

from toolkit.core.answers import Answer, read_answers
from toolkit.core.conversation import Message, find_last_assistant_index
from toolkit.core.dispatch import Dispatcher
from toolkit.core.ledger import Entry, Ledger, LedgerError, compute_fingerprint, generate_id
from toolkit.core.messages import CallRejectedError
from toolkit.core.run import ResumeError, Run
from toolkit.core.run_digest import compute_run_digest
from toolkit.core.trace import Trace

_NOT_PAUSED = (
    "This run has been resumed already, or it did not pause in this ledger. Nothing was run. "
    "To resume in another process, give both dispatchers the same ledger=path."
)


def pause_run(ledger: Ledger, run: Run, tickets: dict[str, str]) -> None:
    """Store the run's digest and its `tickets`, which never leave the ledger."""
    run.status, run.id = "paused", generate_id()
    ledger.add_entry(Entry(run.id, "paused", {"seal": compute_run_digest(run), "tickets": tickets}))


class Resumption:
    """One attempt to resume `paused`. `run` is the new run that continues it.

    Raise ResumeError, and leave the pause as it is, if the run or the answers are rejected.
    """

    def __init__(
        self, dispatcher: Dispatcher, entry: Entry, paused: Run, answers: Mapping[str, Answer]
    ) -> None:
        _check_run_digest(entry, paused)
        self._dispatcher, self._entry = dispatcher, entry
        self.is_recovery = entry.state == "resuming"
        self.tickets: dict[str, str] = entry.body["tickets"]
        self.waiting = copy.deepcopy(paused.waiting)
        self.decisions = read_answers(dispatcher, self.waiting, answers)
        self._check_approved_calls()
        # The last turn is copied, so that what was checked is what runs.
        self._turn_index = index = find_last_assistant_index(paused.messages)
        self._trace_length = len(paused.trace)
        self.run = replace(
            paused,
            messages=paused.messages[:index] + copy.deepcopy(paused.messages[index:]),
            id="",
            waiting=[],
            trace=Trace(),
            responses=paused.responses[:],
            key_prefix=paused.key_prefix or (paused.id if dispatcher.accepts_keys else ""),
        )
        self.run.trace += paused.trace
        self._start_attempt()

    def _check_approved_calls(self) -> None:
        for item in self.waiting:
            if self.decisions[item.id] is True and (
                held := self._dispatcher.held(self.tickets[item.id])
            ):
                try:
                    self._dispatcher.validate_call(*held)
                except CallRejectedError as rejection:
                    message = f"This dispatcher cannot run {item.call.name}: {rejection.message}"
                    raise ResumeError(message) from None

    def _start_attempt(self) -> None:
        """Record the answers, or restore the checkpoint of an attempt that was interrupted."""
        answers = {id: getattr(decision, "text", True) for id, decision in self.decisions.items()}
        fingerprint, body = compute_fingerprint(answers), self._entry.body
        if not self.is_recovery:
            self._update_entry(answers=fingerprint)
        elif body["answers"] != fingerprint:
            raise ResumeError("An interrupted resume of this run had other answers. Repeat those.")
        elif "checkpoint" in body:
            saved, run = Run.from_json(body["checkpoint"]), self.run
            run.messages[self._turn_index :] = saved.messages
            run.trace += saved.trace
            run.steps, run.usage, self.waiting = saved.steps, saved.usage, []

    def save_checkpoint(self) -> None:
        """Store the messages since the pause: a model that is asked again may answer otherwise."""
        if self._dispatcher.accepts_keys:
            run = self.run
            messages, trace = run.messages[self._turn_index :], run.trace[self._trace_length :]
            saved = Run(messages, steps=run.steps, trace=Trace(trace), usage=run.usage)
            self._update_entry(checkpoint=saved.to_json())

    def finish_attempt(self, is_complete: bool) -> None:
        """Delete the pause, unless idempotency keys make it safe to resume after a failure."""
        ledger = self._dispatcher.ledger
        with suppress(LedgerError):  # the run's result matters more than the cleanup
            if is_complete or not self._dispatcher.accepts_keys:
                ledger.remove_entry(self._entry)
            else:
                key = _hash_history(self.run.messages)
                ledger.add_entry(Entry(generate_id(), "done", {"pause": self._entry.ticket}, key))

    def _update_entry(self, **changes: Any) -> None:
        body = {**self._entry.body, **changes}
        if not (entry := self._dispatcher.ledger.update_entry(self._entry, "resuming", body)):
            raise ResumeError(_NOT_PAUSED)
        self._entry = entry


@contextmanager
def resume_run(
    dispatcher: Dispatcher, paused: Run, answers: Mapping[str, Answer]
) -> Iterator[Resumption]:
    """Lock the pause for the length of the block. Raise ResumeError if it cannot be resumed."""
    if paused.status != "paused":
        raise ResumeError(f'run.status must be "paused", got {paused.status!r}.')
    with ExitStack() as stack:
        try:
            stack.enter_context(
                dispatcher.ledger.lock_entry(_find_pause(dispatcher.ledger, paused))
            )
        except TimeoutError:
            raise ResumeError("This run is being resumed already. Nothing was run.") from None
        entry = _find_pause(dispatcher.ledger, paused)  # it may have changed before the lock
        resumption, is_complete = Resumption(dispatcher, entry, paused, answers), False
        try:
            yield resumption
            is_complete = True
        finally:
            resumption.finish_attempt(is_complete)


def discard_interrupted_pause(ledger: Ledger, history: list[Message]) -> None:
    """If `history` is that of a failed resume, delete its pause: only one of the two may go on."""
    if link := ledger.find_entry("key", _hash_history(history)):
        if pause := ledger.find_entry("ticket", link.body["pause"]):
            ledger.remove_entry(pause)
        ledger.remove_entry(link)


def _hash_history(messages: list[Message]) -> str:
    return compute_fingerprint({"history": [asdict(message) for message in messages]})


def _find_pause(ledger: Ledger, run: Run) -> Entry:
    entry = ledger.find_entry("ticket", run.id)
    if entry is None or entry.state not in ("paused", "resuming"):
        raise ResumeError(_NOT_PAUSED)
    return entry


def _check_run_digest(entry: Entry, run: Run) -> None:
    if "seal" in entry.body:
        is_unchanged = entry.body["seal"] == compute_run_digest(run)
    else:  # paused in a format 1 ledger
        is_unchanged = entry.body["run"] == compute_fingerprint(json.loads(run.to_json()))
    if not is_unchanged:
        raise ResumeError("This run was changed after it paused. Nothing was run.")
