"""The agent loop: the model returns calls and the dispatcher responds, until the model answers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from toolkit.core.answers import Answer
from toolkit.core.conversation import Message, Model, ModelError, Reply, get_unanswered_calls
from toolkit.core.dispatch import Dispatcher
from toolkit.core.ledger import generate_id
from toolkit.core.messages import Caller, Response, ToolCall
from toolkit.core.resumption import Resumption, discard_interrupted_pause, pause_run, resume_run
from toolkit.core.run import RUN_ATTRIBUTE, AgentEvent, Run
from toolkit.core.turn_executor import TurnExecutor


class Agent:
    """Runs conversations. It keeps no state between runs, so it can serve many users at once.

    `max_steps` limits the model's replies in a run, and `max_calls` the calls in a reply.
    `instructions` is the system prompt. With `parallel`, adjacent async reads run concurrently;
    with `threads`, synchronous reads run in threads. `on_event` receives each AgentEvent.
    """

    def __init__(
        self,
        model: Model,
        dispatcher: Dispatcher,
        max_steps: int = 10,
        *,
        instructions: str = "",
        max_calls: int = 64,
        parallel: bool = True,
        threads: bool = False,
        on_event: Callable[[AgentEvent], object] | None = None,
    ) -> None:
        if not callable(getattr(model, "reply", None)):
            raise TypeError("model must have the method `async def reply(messages, specs)`.")
        if not isinstance(dispatcher, Dispatcher):
            raise TypeError("dispatcher must be a Dispatcher: Agent(model, Dispatcher(tools)).")
        if not (max_steps >= 1 and max_calls >= 1):
            raise ValueError(
                f"max_steps and max_calls must be >= 1, got {max_steps} and {max_calls}."
            )
        self.model, self.dispatcher, self.instructions = model, dispatcher, instructions
        self.max_steps, self.max_calls, self.on_event = max_steps, max_calls, on_event
        self.parallel, self.threads = parallel, threads

    def __repr__(self) -> str:
        return f"Agent({self.model!r}, {self.dispatcher!r}, max_steps={self.max_steps})"

    async def run(
        self, text: str | None, caller: Caller | None = None, *, history: Sequence[Message] = ()
    ) -> Run:
        """Return the run that answers `text`. For a follow-up, pass earlier messages as `history`.

        The model's exceptions propagate; `Run.from_error` returns the partial run.
        """
        if not (isinstance(text, str) or (text is None and history)):
            raise TypeError(
                f"text must be a str, or None with a history, got {type(text).__name__}."
            )
        if get_unanswered_calls(history):
            raise ValueError("history has calls with no response. Resume its run first.")
        run = Run(list(history), caller)
        if self.dispatcher.accepts_keys:
            run.key_prefix = generate_id()
            if history and history[-1].role == "tool":
                discard_interrupted_pause(self.dispatcher.ledger, run.messages)
        if self.instructions:
            others = (message for message in history if message.role != "system")
            run.messages = [Message("system", self.instructions), *others]
        if text is not None:
            run.messages.append(Message("user", text))
            run.trace.add("person", "model", text)
        with self._start_run(run) as turns:
            return await self._run_loop(turns)

    async def resume(self, run: Run, answers: Mapping[str, Answer]) -> Run:
        """Return a new run that continues `run`, given an answer for each id in `run.waiting`.

        Raise ResumeError, and run nothing, if `run` was modified or has been resumed already.
        """
        if not isinstance(run, Run):
            raise TypeError("run must be a Run. Read a saved one with Run.from_json(text).")
        with (
            resume_run(self.dispatcher, run, answers) as resumption,
            self._start_run(resumption.run) as turns,
        ):
            for item in resumption.waiting:
                decision = resumption.decisions[item.id]
                if item.kind == "client" and isinstance(decision, Response):
                    turns.add_client_response(item.call, decision)
                else:
                    ticket = resumption.tickets[item.id]
                    await turns.apply_decision(item.call, ticket, decision, resumption.is_recovery)
            return await self._run_loop(turns, resumption)

    async def _run_loop(self, turns: TurnExecutor, resumption: Resumption | None = None) -> Run:
        run, specs = turns.run, self.dispatcher.specs
        while True:
            await turns.execute_calls(self.parallel, self.threads)
            if run.waiting:
                pause_run(self.dispatcher.ledger, run, turns.tickets)
                return run
            turns.close_turn()
            if run.steps >= self.max_steps:
                run.status = "step_limit"
                return run
            await turns.yield_to_event_loop()
            turns.emit_event("model_start")
            reply = _check_reply(await self.model.reply(run.messages, specs))
            turns.open_turn(reply, self.max_calls)
            if not reply.calls:
                run.status = "finished"
                return run
            if resumption:
                resumption.save_checkpoint()

    @contextmanager
    def _start_run(self, run: Run) -> Iterator[TurnExecutor]:
        """However the block ends, give every call a response and attach `run` to the exception."""
        turns = TurnExecutor(run, self.dispatcher, self.on_event)
        turns.emit_event("run_start")
        try:
            yield turns
        except BaseException as error:
            turns.abort_turn()
            run.status = "failed" if isinstance(error, Exception) else "cancelled"
            if vars(error).setdefault(RUN_ATTRIBUTE, run) is run:
                raise
            # Runs that await one future get the same exception object, so this run needs its own.
            duplicate = _copy_exception(error)
            vars(duplicate)[RUN_ATTRIBUTE] = run
            raise duplicate.with_traceback(error.__traceback__) from error.__cause__
        finally:
            turns.emit_event("run_end")


def _check_reply(reply: object) -> Reply:
    if not isinstance(reply, Reply):
        raise ModelError(f"reply() must return a Reply, got {type(reply).__name__}.")
    if not (
        isinstance(reply.calls, Sequence) and all(isinstance(c, ToolCall) for c in reply.calls)
    ):
        raise ModelError("Reply.calls must be a list of ToolCall, which may be empty.")
    return reply


def _copy_exception(error: BaseException) -> BaseException:
    """Return a copy made without `__init__`, whose parameters may differ from `error.args`."""
    try:
        duplicate = type(error).__new__(type(error), *error.args)
    except TypeError:
        return ModelError(f"{type(error).__name__}: {error}")
    duplicate.args = error.args
    vars(duplicate).update(vars(error))
    return duplicate
