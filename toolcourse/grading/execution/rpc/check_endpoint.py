"""The trusted side of the connection. It decides what an answer may do with a check's objects."""

import inspect
import sys
from annotationlib import Format
from collections.abc import Callable, Iterator
from typing import Any

from pydantic import BaseModel

from toolcourse.grading.execution.rpc import classes, proxies
from toolcourse.grading.execution.rpc.channel import Channel
from toolcourse.grading.execution.rpc.codec import RECORD_TYPES
from toolcourse.grading.execution.rpc.endpoint import (
    OPERATIONS,
    Endpoint,
    Reply,
    is_loop_running,
    run_awaitable,
)
from toolkit.course.attempt import LOCATION_ATTRIBUTE
from toolkit.course.comparison import format_value
from toolkit.course.timeout import CheckAborted

_CUSTOM_MODULE_PREFIX = "class_checks_"  # Of the modules that `registry.add_checks` creates.
_RECORD_TYPES_BY_NAME = {(cls.__module__, cls.__name__): cls for cls in RECORD_TYPES}


class CheckEndpoint(Endpoint):
    """Gives a check proxies of the answer's objects, and serves the answer's callbacks.

    What the answer prints is written to this process's `sys.stdout`.
    """

    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        self._retained_count = 0
        self._pending_awaitables: set[int] = set()  # By id() of the proxy.
        self._prefetched_reprs: dict[int, str] = {}  # By id() of the proxy.

    def request(self, operation: str, *values: Any) -> Any:
        if operation == "repr" and id(values[0]) in self._prefetched_reprs:
            return self._prefetched_reprs[id(values[0])]
        try:
            return super().request(operation, *values)
        except StopIteration as error:
            if operation in ("call", "next"):
                raise
            # As in a generator: it would end `map` early, after which `all` returns True.
            raise RuntimeError(f"{operation}() raised StopIteration") from error
        finally:
            if operation == "await":
                self._pending_awaitables.discard(id(values[0]))

    def fetch_answer(self) -> Any:
        """Return a copy or a proxy of the answer.

        The `repr` of each object inside a data answer is fetched now. A later request would tell
        the answer that the check accepted every earlier entry.
        """
        answer = self.request("answer")
        if id(answer) not in self._import_handles:
            for proxy in list(self._imports.values()):
                if issubclass(type(proxy), proxies.Proxy):
                    self._prefetched_reprs[id(proxy)] = format_value(proxy)
        return answer

    def define(self, source: str, name: str) -> Any:
        """Execute `source` in the answer's process, and return a proxy of its `name`."""
        return self.request("define", source, name)

    def finish(self) -> None:
        """Tell the answer's process that the check has ended. The verdict is not sent."""
        self._send_message("return", [None])

    def _execute_request(self, operation: str, values: list[Any]) -> Reply:
        try:
            # The target must be an object that the check passed, not data that the answer built.
            if not values or id(values[0]) not in self._export_handles:
                raise TypeError(f"The target of {operation!r} is not an object of the check.")
            if operation == "call":
                function, args, kwargs = proxies.split_arguments(values)
                return "return", [function(*args, **kwargs)]
            if operation == "await":
                return "return", [run_awaitable(values[0])]
            return "return", [_apply_restricted_operation(operation, *values)]
        except CheckAborted:
            raise
        except BaseException as error:
            return "raise", [error]

    def _get_exception(self, results: list[Any]) -> BaseException:
        error = super()._get_exception(results)
        match results:
            case [_, str(location)]:
                vars(error)[LOCATION_ATTRIBUTE] = location
        return error

    def _build_metadata(self, kind: str) -> Any:
        # Between top-level calls, stop synchronizing containers that the answer cannot still use.
        if self._depth == 1 and kind not in ("return", "raise") and not self._pending_awaitables:
            if self._has_remote_state:
                self._retained_count, self._has_remote_state = len(self._shared), False
            self._truncate_shared(self._retained_count)
        return [len(self._shared), is_loop_running()]

    def _apply_metadata(self, metadata: Any) -> None:
        if metadata:
            sys.stdout.write(metadata)

    def _describe_object(self, value: Any) -> list[Any]:
        if inspect.isawaitable(value):
            return ["awaitable"]
        if inspect.isroutine(value):
            is_async = inspect.iscoroutinefunction(value)
            parameters = _describe_parameters(value)
            return ["function", value.__name__, value.__doc__, is_async, parameters]
        return ["callable" if callable(value) else "object"]

    def _build_proxy(self, description: list[Any]) -> object:
        kind, names, docstring = description
        if kind == "awaitable":
            coroutine = proxies.build_coroutine(self.request)
            self._pending_awaitables.add(id(coroutine))
            return coroutine
        self._has_remote_state = True
        # A proxy never appears to be a built-in type, whose methods a check would trust.
        known_classes = (cls for cls in classes.find_classes(names) if _is_library_class(cls))
        proxy: proxies.Proxy
        if kind == "class":
            proxy = proxies.ClassProxy(self.request, next(known_classes, object))
        else:
            proxy_type = proxies.CallableProxy if kind == "callable" else proxies.Proxy
            proxy = proxy_type(self.request, next(known_classes, None))
        vars(proxy)["__doc__"] = docstring if isinstance(docstring, str) else None
        return proxy

    def _can_send_as_record(self, cls: type) -> bool:
        return cls in RECORD_TYPES or cls.__module__.startswith("toolkit.worlds.")

    def _find_record_type(self, module_name: str, name: str) -> type:
        return _RECORD_TYPES_BY_NAME[module_name, name]


def _is_library_class(cls: type) -> bool:
    is_toolkit_class = cls.__module__.startswith("toolkit.") and not issubclass(cls, str | tuple)
    return cls is BaseModel or (is_toolkit_class and not issubclass(cls, BaseException))


def _describe_parameters(function: Callable[..., Any]) -> list[proxies.ParameterDescription] | None:
    """Describe the parameters. Default values are omitted, since they may be expected values."""
    if not hasattr(function, "__code__"):  # A built-in function may have no signature.
        return None
    signature = inspect.signature(function, annotation_format=Format.STRING)
    descriptions = []
    for name, parameter in signature.parameters.items():
        annotation = "" if parameter.annotation is parameter.empty else str(parameter.annotation)
        has_default = parameter.default is not parameter.empty
        descriptions.append((name, int(parameter.kind), annotation, has_default))
    return descriptions


def _apply_restricted_operation(operation: str, target: Any, *operands: Any) -> Any:
    """Apply `operation` if it is part of the public interface of `target`.

    That interface is iteration for an iterator, and what an instructor's checks file defines for
    an instance of one of its classes. It is empty for any other object.
    """
    type_name = type(target).__name__
    if operation == "repr":
        return f"<{type_name} object>"
    if operation in ("iter", "next") and isinstance(target, Iterator):
        return OPERATIONS[operation](target)
    names = _get_custom_names(target)
    if operation in ("getattr", "setattr"):
        name = operands[0]
        if type(name) is str and name in names and not name.startswith("_"):
            return OPERATIONS[operation](target, *operands)
        raise AttributeError(f"The check's {type_name} object has no public attribute {name!r}.")
    if f"__{operation}__" in names or operation == "bool":
        return OPERATIONS[operation](target, *operands)
    if operation == "str":
        return f"<{type_name} object>"
    if operation == "eq":
        return False
    raise TypeError(f"The check's {type_name} object does not support {operation}().")


def _get_custom_names(target: object) -> set[str]:
    """Return the attribute names of `target` that come from an instructor's checks file."""
    bases = [
        cls for cls in type(target).__mro__ if cls.__module__.startswith(_CUSTOM_MODULE_PREFIX)
    ]
    if not bases:
        return set()
    return {*getattr(target, "__dict__", ()), *(name for cls in bases for name in vars(cls))}
