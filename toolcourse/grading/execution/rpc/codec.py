"""Encode Python values as JSON: data by copy, and every other object by reference.

None, bool, float, str and small int are JSON scalars. Anything else is `[tag, *fields]`.
Decoding builds only the types listed here, so it is safe on input from a student's process.
"""

import dataclasses
import datetime as dt
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Set
from decimal import Decimal
from fractions import Fraction
from types import MappingProxyType
from typing import Any
from uuid import UUID

from toolcourse.grading.execution.rpc import classes
from toolcourse.grading.execution.rpc.containers import (
    CONTAINER_TYPES,
    SharedContainer,
    get_items,
    pair_items,
)
from toolkit import Caller, Gate, Message, Reply, Status, ToolCall, ToolSpec, Usage
from toolkit.course.attempt import IncorrectAnswerError, NotAttemptedError
from toolkit.course.evaluation import UNDEFINED

RECORD_TYPES = frozenset({Caller, Message, Reply, ToolCall, ToolSpec, Usage})

_JSON_TYPES = frozenset({str, bool, float, type(None)})
_SCALAR_NODE_TYPES = _JSON_TYPES | {int}
_CONSTANTS = (..., UNDEFINED, str, int, float, bool, bytes, list, tuple, dict, set, type(None))
_CONSTANT_INDEXES = {id(value): index for index, value in enumerate(_CONSTANTS)}
# For each type, the functions that convert a value to text and back.
_TEXT_FORMATS: dict[type, tuple[Callable[[Any], str], Callable[[str], Any]]] = {
    int: (hex, lambda text: int(text, 16)),
    bytes: (bytes.hex, bytes.fromhex),
    dt.timedelta: (
        lambda delta: str(delta // dt.timedelta.resolution),
        lambda text: int(text) * dt.timedelta.resolution,
    ),
    **{cls: (cls.isoformat, cls.fromisoformat) for cls in (dt.date, dt.time, dt.datetime)},
    **{cls: (str, cls) for cls in (complex, Decimal, Fraction, UUID, Status, Gate)},
}
_TEXT_PARSERS = {cls.__name__: parse for cls, (_, parse) in _TEXT_FORMATS.items()}
_IMMUTABLE_BUILDERS: dict[str, Callable[[list[Any]], Any]] = {
    "tuple": tuple,
    "frozenset": frozenset,
    "frozendict": lambda items: frozendict(pair_items(items)),
    "mapping": lambda items: MappingProxyType(dict(pair_items(items))),
}
# For each base class, the function that converts an instance of a subclass to it.
_BASE_CONVERTERS: dict[type, Callable[[Any], Any]] = {
    str: str.__str__,
    int: int.__int__,
    float: float.__float__,
    tuple: tuple,
}


class Codec(ABC):
    """The encoder and decoder of one process, for the duration of one check.

    Both processes append each list, dict and set to `_shared` in the same order. That preserves
    aliasing, and lets a mutation be sent as an update of an index.
    """

    def __init__(self) -> None:
        self._shared: list[SharedContainer] = []
        self._shared_indexes: dict[int, int] = {}  # By id() of the container.
        self._exports: dict[int, object] = {}  # This process's objects, by handle.
        self._export_handles: dict[int, int] = {}  # By id() of the object.
        self._imports: dict[int, object] = {}  # Proxies of the peer's objects, by handle.
        self._import_handles: dict[int, int] = {}  # By id() of the proxy.
        # Whether the peer may hold state that a new copy of the shared containers would lose.
        self._has_remote_state = False
        self._undo_log: dict[int, SharedContainer] = {}  # By id() of the container.

    @abstractmethod
    def _describe_object(self, value: object) -> list[Any]:
        """Return the JSON from which the peer builds a proxy of `value`."""

    @abstractmethod
    def _build_proxy(self, description: list[Any]) -> object:
        """Return a proxy for an object that the peer described."""

    @abstractmethod
    def _build_subclass_copy(self, name: str, value: Any) -> object:
        """Return `value` as an instance of a subclass whose other attributes are remote."""

    @abstractmethod
    def _can_send_as_record(self, cls: type) -> bool:
        """Return whether instances of the dataclass `cls` are sent by copy."""

    @abstractmethod
    def _find_record_type(self, module_name: str, name: str) -> type:
        """Return the named dataclass. Raise LookupError if the peer may not send it by copy."""

    def _encode_all(self, values: Iterable[Any]) -> list[Any]:
        return [value if type(value) in _JSON_TYPES else self._encode(value) for value in values]

    def _decode_all(self, nodes: list[Any]) -> list[Any]:
        return [node if type(node) in _SCALAR_NODE_TYPES else self._decode(node) for node in nodes]

    def _encode(self, value: Any) -> Any:
        cls, identity = type(value), id(value)
        if cls is int and value.bit_length() < 64:
            return value
        if identity in self._shared_indexes:
            return ["shared", self._shared_indexes[identity]]
        if cls is dict or cls is list:
            return self._encode_container(value, cls.__name__)
        if identity in self._import_handles:
            return ["export", self._import_handles[identity]]
        if cls is tuple:
            return ["tuple", self._encode_all(value)]
        if identity in _CONSTANT_INDEXES:
            return ["constant", _CONSTANT_INDEXES[identity]]
        if cls in _TEXT_FORMATS:
            return ["text", cls.__name__, _TEXT_FORMATS[cls][0](value)]
        return self._encode_instance(value, cls)

    def _encode_instance(self, value: Any, cls: type) -> list[Any]:
        for name, base in CONTAINER_TYPES.items():
            if issubclass(cls, base):
                return self._encode_container(value, name)
        if issubclass(cls, Mapping):
            tag = "frozendict" if cls is frozendict else "mapping"
            return [tag, self._encode_all(get_items(dict(value)))]
        if issubclass(cls, Set):
            return ["frozenset", self._encode_all(value)]
        if dataclasses.is_dataclass(cls) and self._can_send_as_record(cls):
            fields = [getattr(value, field.name) for field in dataclasses.fields(cls)]
            return ["record", cls.__module__, cls.__name__, self._encode_all(fields)]
        handle = self._export_handles.setdefault(id(value), len(self._exports))
        self._exports[handle] = value
        if issubclass(cls, BaseException):
            return ["exception", handle, *self._encode_exception(value)]
        for base, convert in _BASE_CONVERTERS.items():
            if issubclass(cls, base):
                return ["subclass", handle, cls.__name__, self._encode_all([convert(value)])]
        return ["object", handle, self._describe_object(value)]

    def _encode_container(self, container: Any, type_name: str) -> list[Any]:
        items = get_items(container)
        self._share(SharedContainer(container, items, is_original=True))
        is_subclass = type(container) is not CONTAINER_TYPES[type_name]
        return [type_name, self._encode_all(items), is_subclass]

    def _encode_exception(self, error: BaseException) -> list[Any]:
        if isinstance(error, IncorrectAnswerError | NotAttemptedError):
            error = Exception("The check has failed.")  # The original holds expected values.
        attributes = frozendict(classes.get_exception_attributes(error))
        contents = self._encode_all([error.args, attributes])
        return [classes.get_class_names(type(error)), str(error), contents]

    def _decode(self, node: Any) -> Any:
        tag = node[0]
        if tag in CONTAINER_TYPES:
            shared = SharedContainer(CONTAINER_TYPES[tag](), [], is_original=False)
            self._share(shared)
            shared.replace_items(self._decode_all(node[1]))
            if node[2]:
                self._has_remote_state = True
            return shared.container
        if tag == "export":
            return self._exports[node[1]]
        if tag in _IMMUTABLE_BUILDERS:
            return _IMMUTABLE_BUILDERS[tag](self._decode_all(node[1]))
        match node:
            case ["shared", int(index)]:
                return self._shared[index].container
            case ["constant", int(index)]:
                return _CONSTANTS[index]
            case ["text", str(type_name), str(text)]:
                return _TEXT_PARSERS[type_name](text)
            case ["record", str(module_name), str(name), list(fields)]:
                return self._decode_record(self._find_record_type(module_name, name), fields)
            case ["exception", int(handle), list(names), str(text), list(contents)]:
                args, attributes = self._decode_all(contents)
                return self._import(
                    handle, lambda: classes.build_exception(names, text, args, attributes)
                )
            case ["subclass", int(handle), str(name), list(contents)]:
                [value] = self._decode_all(contents)
                if type(value) in _BASE_CONVERTERS:
                    return self._import(handle, lambda: self._build_subclass_copy(name, value))
            case ["object", int(handle), list(description)]:
                return self._import(handle, lambda: self._build_proxy(description))
        raise ValueError(f"Cannot decode a node with the tag {tag!r}.")

    def _decode_record(self, cls: Any, nodes: list[Any]) -> object:
        record = object.__new__(cls)
        for field, value in zip(dataclasses.fields(cls), self._decode_all(nodes), strict=True):
            object.__setattr__(record, field.name, value)
        return record

    def _import(self, handle: int, build: Callable[[], object]) -> object:
        if handle not in self._imports:
            self._imports[handle] = proxy = build()
            self._import_handles[id(proxy)] = handle
        return self._imports[handle]

    def _share(self, shared: SharedContainer) -> None:
        self._shared_indexes[id(shared.container)] = len(self._shared)
        self._shared.append(shared)

    def _truncate_shared(self, count: int) -> None:
        """Stop synchronizing all but the first `count` containers."""
        while len(self._shared) > count:
            del self._shared_indexes[id(self._shared.pop().container)]

    def _encode_updates(self) -> list[Any]:
        """Return `[index, items]` for each container that was modified in this process."""
        modified = [(i, shared) for i, shared in enumerate(self._shared) if shared.is_modified()]
        if not modified:
            return []
        for _, shared in modified:
            shared.snapshot = get_items(shared.container)
        return [[index, self._encode_all(shared.snapshot)] for index, shared in modified]

    def _apply_updates(self, updates: list[Any]) -> None:
        for index, nodes in updates:
            shared = self._shared[index]
            if shared.is_original:
                self._has_remote_state = True
                self._undo_log.setdefault(id(shared.container), dataclasses.replace(shared))
            shared.replace_items(self._decode_all(nodes))

    def undo_updates(self) -> None:
        """Restore this process's containers that the peer modified."""
        for shared in self._undo_log.values():
            shared.replace_items(shared.snapshot)
