"""Read a function's signature: the model's arguments, the injected parameters, the return type."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from types import SimpleNamespace
from typing import Any, get_type_hints

from pydantic import BaseModel, TypeAdapter

from toolkit.core.context import CONTEXT_MARKER, check_context_model
from toolkit.core.messages import Caller
from toolkit.core.validation.type_hints import is_subclass, iter_hints, unwrap_hint


@dataclass
class Signature:
    """A function's parameters, grouped by their source. Their annotations are resolved."""

    namespace: dict[str, Any]  # the names that its type hints may refer to
    return_hint: Any
    bound_names: set[str]  # bound by functools.partial, so no argument may override them
    arguments: list[inspect.Parameter] = field(default_factory=list)
    caller_parameter: str | None = None
    context_parameter: str | None = None
    context_model: type[BaseModel] | None = None

    def build_adapter(self, hint: Any) -> TypeAdapter[Any]:
        adapter: TypeAdapter[Any] = TypeAdapter(hint)
        adapter.rebuild(_types_namespace=self.namespace)
        return adapter


def read_signature(function: Callable[..., Any]) -> Signature:
    """Return the signature of `function`. Raise TypeError if it cannot be a tool."""
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError("a call has one response, so return a list instead of yielding.")
    inner = inspect.unwrap(getattr(function, "func", function))  # inside a partial or decorator
    routine = inner if inspect.isroutine(inner) else type(inner).__call__
    namespace = {**getattr(routine, "__globals__", {}), **_get_enclosing_locals(function)}
    bound_names = set(function.keywords if isinstance(function, partial) else ())
    try:
        declared = inspect.signature(function)
        parameters = [p for p in declared.parameters.values() if p.name not in bound_names]
        hints = {parameter.name: parameter.annotation for parameter in parameters}
        if declared.return_annotation is not declared.empty:
            hints["return"] = declared.return_annotation
        annotated = SimpleNamespace(__annotations__=hints)
        hints = get_type_hints(annotated, namespace, namespace, include_extras=True)
        signature = Signature(namespace, hints.get("return", Any), bound_names)
        for parameter in parameters:
            _add_parameter(signature, parameter.replace(annotation=hints[parameter.name]))
    except NameError as error:
        raise TypeError(f"{error}. Define or import it before the tool.") from None
    return signature


def _add_parameter(signature: Signature, parameter: inspect.Parameter) -> None:
    hint, metadata = unwrap_hint(parameter.annotation)
    is_context = any(item is CONTEXT_MARKER for item in metadata)
    if hint is Caller and not signature.caller_parameter:  # a ticket cannot store a subclass
        signature.caller_parameter = parameter.name
    elif is_context and not signature.context_parameter:
        signature.context_parameter = parameter.name
        signature.context_model = check_context_model(hint, signature.namespace)
    elif any(map(_is_injected, iter_hints(parameter.annotation, signature.namespace))):
        raise TypeError(
            f"the model could set a Caller or a Context through {parameter.name!r}. Declare at "
            "most one of each, as the whole type of a parameter and without `| None`."
        )
    else:
        signature.arguments.append(parameter)


def _is_injected(hint: Any) -> bool:
    return hint is CONTEXT_MARKER or is_subclass(hint, Caller)


def _get_enclosing_locals(function: Callable[..., Any]) -> dict[str, Any]:
    """Return the enclosing functions' local names, which a quoted hint may refer to."""
    scopes = getattr(function, "__qualname__", "").split(".")[:-1]
    names: dict[str, Any] = {}
    frame = inspect.currentframe()
    while frame and scopes:
        if frame.f_code.co_name in scopes and frame.f_globals is not globals():
            names = {**frame.f_locals, **names}
        frame = frame.f_back
    return names
