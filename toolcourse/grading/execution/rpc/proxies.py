"""Local objects that forward their operations to an object in the other process."""

import builtins
import inspect
import typing
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import cache
from typing import Any

from toolcourse.grading.execution.rpc.containers import pair_items

type Request = Callable[..., Any]  # `Endpoint.request`.
type ParameterDescription = tuple[str, int, str, bool]  # Name, kind, annotation, has a default.

_FORWARDED_SPECIAL_NAMES = frozenset({"__name__", "__qualname__", "__annotations__"})


def _get_remote_attribute(request: Request, proxy: object, name: str) -> Any:
    if name.startswith("__") and name not in _FORWARDED_SPECIAL_NAMES:
        raise AttributeError(f"{type(proxy).__name__!r} object has no attribute {name!r}")
    value = request("getattr", proxy, name)
    if name == "__annotations__":
        return {key: _sanitize_annotation(each) for key, each in value.items()}
    return value


class _OpaqueAnnotation:
    """An annotation that is data, such as a string. Only its `repr` is available."""

    def __init__(self, value: object) -> None:
        self._value = value

    def __repr__(self) -> str:
        return repr(self._value)


def _sanitize_annotation(annotation: object) -> object:
    """Wrap data, since `typing` and Pydantic would execute a string annotation in this process."""
    is_type = annotation is None or issubclass(type(annotation), type | Proxy)
    return annotation if is_type else _OpaqueAnnotation(annotation)


class Proxy:
    """A remote object. `isinstance` treats it as an instance of `apparent_class`, if given.

    A comparison with a local value is never forwarded: that would disclose the expected value
    and let the answer decide the outcome.
    """

    def __init__(self, request: Request, apparent_class: type | None = None) -> None:
        vars(self).update(_request=request, _apparent_class=apparent_class)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._apparent_class or type(self)

    def __getattr__(self, name: str) -> Any:
        return _get_remote_attribute(self._request, self, name)

    def __setattr__(self, name: str, value: object) -> None:
        self._request("setattr", self, name, value)

    def __getitem__(self, key: object) -> Any:
        return self._request("getitem", self, key)

    def __iter__(self) -> Any:
        return self._request("iter", self)

    def __next__(self) -> Any:
        return self._request("next", self)

    def __len__(self) -> Any:
        return self._request("len", self)

    def __bool__(self) -> Any:
        return self._request("bool", self)

    def __str__(self) -> Any:
        return self._request("str", self)

    def __repr__(self) -> Any:
        return self._request("repr", self)

    def __eq__(self, other: object) -> bool:
        if self is other or not issubclass(type(other), Proxy):
            return self is other
        return self._request("eq", self, other) is True

    def __hash__(self) -> int:
        return id(self)

    def __deepcopy__(self, memo: object) -> Proxy:
        return self


class CallableProxy(Proxy):
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._request("call", self, len(args), *args, *kwargs, *kwargs.values())

    @property
    def __signature__(self) -> inspect.Signature:
        rows = self._request("list_parameters", self)
        parameters = [inspect.Parameter(*row[:2], **row[2]) for row in rows]
        return inspect.Signature(
            [each.replace(annotation=_sanitize_annotation(each.annotation)) for each in parameters]
        )


class ClassProxy(CallableProxy):
    """A remote class. `issubclass` treats it as a subclass of `base`."""

    def __init__(self, request: Request, base: type) -> None:
        super().__init__(request, type)
        vars(self)["__bases__"] = (base,)

    def __instancecheck__(self, instance: object) -> bool:
        is_remote = isinstance(instance, Proxy | BaseException)
        return is_remote and self._request("isinstance", instance, self) is True


def build_coroutine(request: Request) -> Coroutine[Any, Any, Any]:
    """Return a real coroutine that awaits a remote awaitable."""

    async def await_remote() -> Any:
        return request("await", coroutine)

    coroutine = await_remote()
    return coroutine


def list_parameters(function: Callable[..., Any]) -> tuple[tuple[Any, ...], ...]:
    """Return the name, kind and keyword arguments of each `inspect.Parameter` of `function`."""
    rows = []
    for parameter in inspect.signature(function).parameters.values():
        options = {"default": parameter.default, "annotation": parameter.annotation}
        options = {key: value for key, value in options.items() if value is not parameter.empty}
        rows.append((parameter.name, int(parameter.kind), frozendict(options)))
    return tuple(rows)


def split_arguments(values: list[Any]) -> tuple[Any, list[Any], dict[str, Any]]:
    """Return the function, positional arguments and keyword arguments of a "call" request."""
    function, positional_count, *arguments = values
    keyword_items = arguments[positional_count:]
    kwargs = dict(pair_items(keyword_items)) if keyword_items else {}
    return function, arguments[:positional_count], kwargs


def build_subclass_copy(request: Request, name: str, value: Any) -> object:
    """Return a copy of the str, int, float or tuple `value` that forwards unknown attributes."""
    members = {
        "__getattr__": lambda self, attribute: _get_remote_attribute(request, self, attribute),
        "__deepcopy__": lambda self, memo: self,
    }
    return type(name, (type(value),), members)(value)


def build_function(
    request: Request,
    name: str,
    docstring: str | None,
    is_async: bool,
    parameters: tuple[ParameterDescription, ...] | None,
) -> Callable[..., Any]:
    """Return a real function that calls a remote one, so that `inspect` and `@tool` accept it."""

    def call(*args: Any, **kwargs: Any) -> Any:
        return request("call", function, len(args), *args, *kwargs, *kwargs.values())

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        return await call(*args, **kwargs)

    function: Callable[..., Any] = call_async if is_async else call
    function.__name__ = function.__qualname__ = name
    function.__doc__ = docstring
    if parameters is not None:
        vars(function)["__signature__"] = signature = _build_signature(parameters)
        function.__annotations__ = {
            parameter.name: parameter.annotation
            for parameter in signature.parameters.values()
            if parameter.annotation is not parameter.empty
        }
    return function


@cache
def _build_signature(descriptions: tuple[ParameterDescription, ...]) -> inspect.Signature:
    parameters = []
    for name, kind, source, has_default in descriptions:
        annotation = default = inspect.Parameter.empty
        with suppress(NameError, SyntaxError):  # No annotation, or a name private to the check.
            annotation = eval(source, {"__builtins__": builtins}, vars(typing))
        parameter = inspect.Parameter(name, kind, annotation=annotation)  # type: ignore[arg-type]
        parameters.append(parameter.replace(default=... if has_default else default))
    return inspect.Signature(parameters)
