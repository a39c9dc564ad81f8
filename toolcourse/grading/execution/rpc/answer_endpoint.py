"""The student's side of the connection. Nothing in this process is trusted or secret."""

import asyncio
import inspect
import threading
from collections.abc import Callable
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Any

from toolcourse.grading.execution.rpc import classes, proxies
from toolcourse.grading.execution.rpc.channel import Channel
from toolcourse.grading.execution.rpc.codec import RECORD_TYPES
from toolcourse.grading.execution.rpc.endpoint import OPERATIONS, Endpoint, Reply, run_awaitable
from toolkit.course.attempt import OutputBuffer, execute_source, locate_error
from toolkit.course.evaluation import capture_stdio

_RPC_DIRECTORY = str(Path(__file__).parent)


class AnswerEndpoint(Endpoint):
    """Executes the requests of one check on `answer`."""

    def __init__(self, channel: Channel, answer: object) -> None:
        super().__init__(channel)
        self._operations: dict[str, Callable[..., Any]] = {
            **OPERATIONS,
            "answer": lambda: answer,
            "define": execute_source,
            "list_parameters": proxies.list_parameters,
        }
        self._output = OutputBuffer()
        self._runner = asyncio.Runner()  # One event loop for all top-level requests.
        self._is_peer_in_loop = False

    def serve(self) -> None:
        """Execute requests until the check ends. Raise ChannelError if the connection is lost.

        No event loop may be running in the calling thread.
        """
        with capture_stdio(self._output), closing(self._runner), self._lock:
            self._lock_owner = threading.get_ident()
            try:
                self._serve_requests()
            finally:
                self.is_closed, self._lock_owner = True, None

    def _execute_request(self, operation: str, values: list[Any]) -> Reply:
        # In a notebook, an answer that a coroutine calls finds a running event loop.
        if self._depth == 0 and (operation == "await" or self._is_peer_in_loop):
            return self._runner.run(self._apply_async_operation(operation, values))
        if operation == "await":
            return run_awaitable(self._apply_async_operation(operation, values))
        return self._apply_operation(operation, values)

    def _apply_operation(self, operation: str, values: list[Any]) -> Reply:
        try:
            if operation == "call":
                function, args, kwargs = proxies.split_arguments(values)
                return "return", [function(*args, **kwargs)]
            return "return", [self._operations[operation](*values)]
        except BaseException as error:
            return "raise", [error, locate_error(error, _RPC_DIRECTORY)]

    async def _apply_async_operation(self, operation: str, values: list[Any]) -> Reply:
        if operation != "await":
            return self._apply_operation(operation, values)
        try:
            return "return", [await values[0]]
        except BaseException as error:
            return "raise", [error, locate_error(error, _RPC_DIRECTORY)]

    def _build_metadata(self, kind: str) -> Any:
        return self._output.drain()

    def _apply_metadata(self, metadata: Any) -> None:
        shared_count, self._is_peer_in_loop = metadata
        self._truncate_shared(shared_count)

    def _describe_object(self, value: Any) -> list[Any]:
        if isinstance(value, type):
            return ["class", classes.get_class_names(value), _get_docstring(value)]
        kind = "callable" if callable(value) else "object"
        kind = "awaitable" if inspect.isawaitable(value) else kind
        return [kind, classes.get_class_names(type(value)), _get_docstring(value)]

    def _build_proxy(self, description: list[Any]) -> object:
        match description:
            case ["function", name, docstring, is_async, parameters]:
                signature = None if parameters is None else tuple(map(tuple, parameters))
                return proxies.build_function(self.request, name, docstring, is_async, signature)
            case ["awaitable"]:
                return proxies.build_coroutine(self.request)
            case ["callable"]:
                return proxies.CallableProxy(self.request)
        return proxies.Proxy(self.request)

    def _can_send_as_record(self, cls: type) -> bool:
        return cls in RECORD_TYPES

    def _find_record_type(self, module_name: str, name: str) -> type:
        cls: type = getattr(import_module(module_name), name)
        return cls


def _get_docstring(value: object) -> str | None:
    return value.__doc__ if isinstance(value.__doc__, str) else None
