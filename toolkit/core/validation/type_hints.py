"""Inspect type hints, whichever way they are spelled."""

import dataclasses
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    ForwardRef,
    Literal,
    NewType,
    TypeVar,
    get_args,
    get_origin,
    get_type_hints,
)

from pydantic import BaseModel
from typing_extensions import is_typeddict

_STANDARD_TYPES = frozenset(
    {
        *(str, int, float, bool, NoneType, Any, UnionType, list, tuple, dict, set, frozenset),
        *(date, time, datetime, timedelta),
    }
)


def unwrap_hint(hint: Any) -> tuple[Any, list[Any]]:
    """Return the type behind any aliases, NewTypes and `Annotated`, and the collected metadata."""
    metadata: list[Any] = []
    while True:
        origin = get_origin(hint)
        if origin is Annotated:
            hint, *annotations = get_args(hint)
            metadata += annotations
        elif isinstance(hint, NewType):
            hint = hint.__supertype__
        elif _is_alias(hint):
            hint = hint.__value__
        elif _is_alias(origin):
            arguments = dict(zip(origin.__type_params__, get_args(hint), strict=False))
            hint = origin.__value__
            if isinstance(hint, TypeVar):
                hint = arguments.get(hint, hint)
            elif get_origin(hint) and (parameters := hint.__parameters__):
                hint = hint[tuple(arguments.get(parameter, Any) for parameter in parameters)]
        else:
            return hint, metadata


def _is_alias(hint: Any) -> bool:
    return type(hint).__name__ == "TypeAliasType"  # typing's or typing_extensions'


def get_field_hints(hint: Any, namespace: dict[str, Any]) -> dict[str, Any]:
    """Return the field types of a model, dataclass, TypedDict or NamedTuple; else nothing."""
    if not isinstance(hint, type):
        return {}
    if issubclass(hint, BaseModel):
        hint.model_rebuild(raise_errors=False, _types_namespace=namespace)
        return {name: field.rebuild_annotation() for name, field in hint.model_fields.items()}
    if dataclasses.is_dataclass(hint) or is_typeddict(hint) or issubclass(hint, tuple):
        module_names = getattr(sys.modules.get(hint.__module__), "__dict__", {})
        local_names = {**namespace, **module_names, hint.__name__: hint}
        with suppress(NameError):  # pydantic reports the undefined name
            return get_type_hints(hint, localns=local_names, include_extras=True)
    return {}


def get_field_values(instance: Any) -> dict[str, Any]:
    """Return the fields that are set on a model or a dataclass."""
    if isinstance(instance, BaseModel):
        return dict(BaseModel.__iter__(instance))  # a subclass may define `keys` or `__iter__`
    names = (field.name for field in dataclasses.fields(instance))
    return {name: getattr(instance, name) for name in names if hasattr(instance, name)}


def iter_hints(
    root: Any, namespace: dict[str, Any] | None = None, *, include_fields: bool = True
) -> Iterator[Any]:
    """Yield `root` and every type and metadata object that it contains, at any depth."""
    pending, visited = [root], {}
    while pending:
        hint = pending.pop()
        if id(hint) in visited:
            continue
        visited[id(hint)] = hint  # holding a reference keeps its id unique
        yield hint
        if (origin := get_origin(hint)) is Literal:
            pending += map(type, get_args(hint))
        elif origin is not None:
            pending += origin, *get_args(hint)
        elif _is_alias(hint):
            pending.append(hint.__value__)
        elif isinstance(hint, NewType):
            pending.append(hint.__supertype__)
        elif isinstance(hint, TypeVar):
            pending += hint.__bound__, hint.__default__, *hint.__constraints__
        elif isinstance(hint, dataclasses.InitVar):
            pending.append(hint.type)
        elif isinstance(hint, ForwardRef):
            with suppress(NameError):
                pending.append(hint.evaluate(locals=namespace))
        elif include_fields:
            pending += get_field_hints(hint, namespace or {}).values()


def is_subclass(hint: Any, bases: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, bases)


def is_standard_hint(hint: Any) -> bool:
    """Return whether `hint` has only standard-library types, whose schema can be cached."""
    if get_origin(hint) is Literal:
        return all(type(value) in (str, int, bool) for value in get_args(hint))
    if (origin := get_origin(hint)) is not None:
        is_standard = origin is not Annotated and is_standard_hint(origin)
        return is_standard and all(map(is_standard_hint, get_args(hint)))
    return hint is None or hint is ... or (isinstance(hint, type) and hint in _STANDARD_TYPES)
