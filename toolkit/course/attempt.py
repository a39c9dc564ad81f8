"""The API that checks are written with: call the answer, and assert on the outcome."""

import asyncio
import inspect
import io
import re
import sysconfig
import traceback
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, NoReturn

from toolkit.core import truncate_text
from toolkit.course.comparison import format_value, is_equivalent
from toolkit.course.timeout import CheckAborted, create_event_loop

MAX_OUTPUT_LENGTH = 60_000
LOCATION_ATTRIBUTE = "_answer_location"  # Set if the traceback is in another process.


@dataclass(frozen=True)
class Feedback:
    """One defect of an answer. Tests assert `id`, which stays the same when `text` is reworded."""

    id: str
    text: str

    def __str__(self) -> str:
        return self.text


# The feedback for a generated case, which runs only after every fixed case has passed.
GENERATED_CASE = Feedback(
    "generated_case", "This case is not among the examples. Work the answer out from the inputs."
)

_LIBRARY_DIRECTORIES = (
    str(Path(__file__).parents[1]),
    sysconfig.get_path("stdlib"),
    sysconfig.get_path("purelib"),
)


class IncorrectAnswerError(Exception):
    """The answer is incorrect. `feedback` names the defect; the other fields are evidence."""

    def __init__(
        self,
        feedback: Feedback | str,
        *,
        call_description: str = "",
        expected: str = "",
        actual: str = "",
        suggestion: str = "",
    ) -> None:
        super().__init__(feedback)
        self.feedback, self.suggestion = feedback, suggestion
        self.call_description, self.expected, self.actual = call_description, expected, actual


class NotAttemptedError(Exception):
    """The answer is still the starter. The message says where to begin."""


class OutputBuffer(io.StringIO):
    """Stores about the first `MAX_OUTPUT_LENGTH` characters written, and discards the rest."""

    def write(self, text: str) -> int:
        if self.tell() < MAX_OUTPUT_LENGTH:
            super().write(text[:MAX_OUTPUT_LENGTH])
        return len(text)

    def drain(self) -> str:
        """Return the stored text, and empty the buffer."""
        if text := self.getvalue():
            self.seek(0)
            self.truncate()
        return text


def execute_source(source: str, name: str) -> Any:
    """Execute `source` in a new namespace, and return the object that it binds to `name`."""
    namespace: dict[str, Any] = {"__name__": __name__}
    exec(source, namespace)
    return namespace[name]


class Attempt:
    """One answer under test. Calling the attempt calls the answer.

    In the grader the answer is in another process, and `answer` is a copy or a proxy.
    `define(source, name)` is `execute_source` in the answer's process. `restart_timer()` starts
    a new per-call time budget, for a `run` that calls the answer many times.
    """

    def __init__(
        self,
        name: str,
        seed: int | None,
        *,
        restart_timer: Callable[[], None] = lambda: None,
        define: Callable[[str, str], Any] = execute_source,
    ) -> None:
        self.restart_timer, self.define = restart_timer, define
        self.name = name
        self.answer: Any = None  # Set by `evaluate_attempt`.
        self.output = OutputBuffer()
        self.current_call = ""  # Describes the call in progress, in case it times out.
        self._is_implemented = False  # Whether a call has avoided the starter's `raise`.
        self._random = None if seed is None else Random(f"{name} {seed}")

    def __call__(self, /, *args: Any, **kwargs: Any) -> Outcome:
        arguments = [
            *map(format_value, args),
            *(f"{key}={format_value(value)}" for key, value in kwargs.items()),
        ]
        call_description = f"{self.name}({', '.join(arguments)})"
        if not callable(self.answer):
            raise IncorrectAnswerError(
                Feedback("not_callable", f"`{self.name}` has to be a function."),
                actual=format_value(self.answer),
            )
        return self.run(call_description, self.answer, *args, **kwargs)

    def run(
        self, call_description: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Outcome:
        """Call `function`, which uses the answer, and await its result if that is awaitable."""
        self.restart_timer()
        self.current_call = call_description
        self.output.drain()
        result, error = None, None
        try:
            result = function(*args, **kwargs)
            if inspect.isawaitable(result):
                result = asyncio.run(await_result(result), loop_factory=create_event_loop)
        except CheckAborted, IncorrectAnswerError, NotAttemptedError:
            raise
        except BaseException as raised:  # Includes SystemExit and KeyboardInterrupt.
            if isinstance(raised, NotImplementedError) and not self._is_implemented:
                raise
            result, error = None, raised
        self._is_implemented = True
        return Outcome(call_description, result, error, self.output.getvalue())

    def colocate(self, function: Callable[..., Any]) -> Any:
        """Return `function` defined in the answer's process. It must use no global names."""
        return self.define(inspect.getsource(function), function.__name__)

    def drawn[T](self, generate_case: Callable[[Random], T], count: int = 40) -> list[T]:
        """Return `count` cases that `generate_case` generates from the seed, shortest first."""
        if self._random is None:
            return []
        return sorted(
            (generate_case(self._random) for _ in range(count)), key=lambda case: len(repr(case))
        )

    def require(
        self,
        condition: object,
        feedback: Feedback | str,
        *,
        call_description: str = "",
        expected: str = "",
        actual: str = "",
    ) -> None:
        """Raise IncorrectAnswerError with `feedback` unless `condition` is truthy."""
        if not condition:
            raise IncorrectAnswerError(
                feedback, call_description=call_description, expected=expected, actual=actual
            )

    def require_keys(self, keys: Collection[str]) -> Mapping[str, Any]:
        """Return the answer, or raise IncorrectAnswerError unless it maps exactly `keys`."""
        answer = self.answer
        if not isinstance(answer, Mapping):
            raise IncorrectAnswerError(
                Feedback("not_a_dict", f"`{self.name}` has to be a dict, as in the starter."),
                actual=format_value(answer),
            )
        for key in keys:
            self.require(
                key in answer,
                Feedback(
                    "missing_entry", f"The entry {format_value(key)} is missing. Put it back."
                ),
            )
        for key in answer:
            self.require(
                key in keys,
                Feedback(
                    "unknown_entry", f"The task has no entry {format_value(key)}. Take it out."
                ),
            )
        return answer

    def choices(
        self, options: Collection[str], key: Mapping[str, tuple[str, Feedback | str]]
    ) -> None:
        """Check a dict of choices from `options`. `key` maps each entry to (option, feedback).

        Choices are compared after `normalize_option`. The feedback omits the correct option.
        """
        answer = self.require_keys(key)
        for entry, (correct_option, feedback) in key.items():
            choice = answer[entry]
            normalized = normalize_option(choice)
            call_description, actual = f"{self.name}[{format_value(entry)}]", format_value(choice)
            self.require(
                normalized in map(normalize_option, options),
                Feedback(
                    "unknown_option", "Pick one of the options, and write just that, in quotes."
                ),
                call_description=call_description,
                expected="one of " + ", ".join(map(format_value, options)),
                actual=actual,
            )
            self.require(
                normalized == normalize_option(correct_option),
                feedback,
                call_description=call_description,
                actual=actual,
            )


@dataclass(frozen=True)
class Outcome:
    """What one call of the answer returned, raised and printed."""

    call_description: str
    result: Any
    error: BaseException | None
    output: str

    def expect(self, expected: object, feedback: Feedback | str) -> None:
        """Fail unless the call returned `expected`."""
        if self.error is not None or not is_equivalent(self.result, expected):
            self.fail(feedback, expected=format_value(expected))

    def expect_error(self, kind: type[BaseException], feedback: Feedback | str) -> BaseException:
        """Return the exception that the call raised; fail unless it is an instance of `kind`."""
        if not isinstance(self.error, kind):
            self.fail(feedback, expected=f"raises {kind.__name__}", expects_value=False)
        return self.error

    def require(
        self, condition: object, feedback: Feedback | str, *, expected: str = "", actual: str = ""
    ) -> None:
        """Fail unless the call returned and the condition holds."""
        if self.error is not None:
            self.fail(feedback, expected=expected)
        if not condition:
            self.fail(feedback, expected=expected, actual=actual)

    def fail(
        self,
        feedback: Feedback | str,
        *,
        expected: str = "",
        actual: str = "",
        expects_value: bool = True,
    ) -> NoReturn:
        """Raise IncorrectAnswerError with this call and its result or exception as evidence."""
        suggestion = ""
        if self.error is not None:
            actual, suggestion = format_error(self.error), locate_error(self.error)
        elif not actual:
            actual = format_value(self.result)
            if self.result is None and expects_value:
                suggestion = (
                    "A function gives `None` when it ends without `return`, even if it prints."
                )
        raise IncorrectAnswerError(
            feedback,
            call_description=self.call_description,
            expected=expected,
            actual=actual,
            suggestion=suggestion,
        )


def normalize_option(choice: object) -> str:
    """Return `choice` without case, spacing, punctuation or a leading "the".

    A bool becomes "yes" or "no", and any other non-string "". Separators between digits stay.
    """
    if isinstance(choice, bool):
        return "yes" if choice else "no"
    text = re.sub(r"[\W_]+", " ", choice.casefold()) if isinstance(choice, str) else ""
    return re.sub(r"(?<!\d) | (?!\d)", "", text.strip().removeprefix("the "))


def format_error(error: BaseException) -> str:
    """Return "raises " and the type and message of `error`, without a traceback."""
    return truncate_text("raises " + "".join(traceback.format_exception_only(error)).strip())


def locate_error(error: BaseException, *ignored_directories: str) -> str:
    """Return a sentence that quotes the line of the answer that raised `error`, or ""."""
    if LOCATION_ATTRIBUTE in vars(error):
        return str(vars(error)[LOCATION_ATTRIBUTE])
    # The first frame is the caller of the answer.
    frames = traceback.extract_tb(error.__traceback__, limit=-200)[1:]
    if not frames and isinstance(error, TypeError):
        return "The function has to take the parameters that the starter gives it."
    ignored = (*_LIBRARY_DIRECTORIES, *ignored_directories)
    lines = [frame.line for frame in frames if not frame.filename.startswith(ignored)]
    return f"It was raised at `{truncate_text(lines[-1], 120)}`." if lines and lines[-1] else ""


async def await_result[T](awaitable: Awaitable[T]) -> T:
    """Wrap any awaitable in a coroutine, which `asyncio.run` requires."""
    return await awaitable
