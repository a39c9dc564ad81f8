"""Refer to classes by name, and rebuild an exception of the other process."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from types import WrapperDescriptorType
from typing import Any

from pydantic import ValidationError

# Exceptions from these packages control the check itself, so an answer cannot raise them.
_RESERVED_PACKAGES = ("toolkit.course", "toolcourse.grading")

type ClassName = list[str]  # The module and the name.


def get_class_names(cls: type) -> list[ClassName]:
    """Return the names of `cls` and its base classes, in method resolution order."""
    return [[str(base.__module__), base.__name__] for base in cls.__mro__]


def find_classes(names: list[ClassName]) -> Iterator[type]:
    """Yield the named classes that this process has loaded. No module is imported."""
    for module_name, name in names:
        module = (
            None if module_name.startswith(_RESERVED_PACKAGES) else sys.modules.get(module_name)
        )
        cls = vars(module).get(name) if module else None
        if isinstance(cls, type) and cls.__module__ == module_name:
            yield cls


def get_exception_attributes(error: BaseException) -> dict[str, Any]:
    """Return the public attributes that a copy of `error` needs."""
    attributes = {name: value for name, value in vars(error).items() if not name.startswith("_")}
    if isinstance(error, AttributeError | NameError):
        attributes["name"] = error.name
    if isinstance(error, ValidationError):
        attributes |= {"errors": error.errors, "error_count": error.error_count}
    return attributes


def build_exception(
    names: list[ClassName], text: str, args: tuple[Any, ...], attributes: dict[str, Any]
) -> BaseException:
    """Return an exception that the same `except` clauses catch, with `text` as its message.

    Only built-in constructors run, since `args` is untrusted.
    """
    module_name, name = names[0]
    bases = [cls for cls in find_classes(names) if issubclass(cls, BaseException)]
    for base in bases:
        with suppress(TypeError, ValueError, AttributeError):
            cls = base
            has_builtin_str = isinstance(base.__str__, WrapperDescriptorType)
            if (
                get_class_names(base)[0] != names[0]
                or not has_builtin_str
                or base is ValidationError
            ):
                members = {"__module__": module_name, "__str__": lambda self: text}
                cls = type(name, (base,), members)
            error: BaseException = _instantiate_exception(cls, base, args)
            for key, value in attributes.items():
                if not key.startswith("_"):
                    setattr(error, key, value)
            return error
    return Exception(text)


def _instantiate_exception(cls: Any, base: type, args: tuple[Any, ...]) -> Any:
    if base is ValidationError:
        return cls.from_exception_data("", [])
    if base.__module__ == "builtins":
        return cls(*args)
    builtin_base: Any = next(b for b in base.__mro__ if b.__module__ == "builtins")
    error = builtin_base.__new__(cls)
    error.args = args
    return error
