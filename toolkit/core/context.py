"""The context gate: a tool receives the settings and secrets that it declares, and no others."""

import copy
import dataclasses
import re
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Collection, Iterator, Mapping, MutableMapping
from typing import TYPE_CHECKING, Annotated, Any, get_origin

from pydantic import BaseModel, ValidationError

from toolkit.core.masking import SECRET_TYPES, find_secrets
from toolkit.core.messages import CallRejectedError, Gate, Status
from toolkit.core.validation.json_parsing import iter_items
from toolkit.core.validation.type_hints import (
    get_field_hints,
    get_field_values,
    is_subclass,
    iter_hints,
    unwrap_hint,
)

if TYPE_CHECKING:
    from toolkit.core.tools import Tool

CONTEXT_MARKER = sentinel("CONTEXT_MARKER")
type Context[Model] = Annotated[Model, CONTEXT_MARKER]
"""`service: Context[OrderService]` marks a parameter that the dispatcher injects."""

# Matches api_key and db_password, but not token_url or secret_name.
_SECRET_NAME_PATTERN = re.compile(
    r"(token|password|passwd|passphrase|secret|credential|(api|access|private)_?key)s?(_|\d|$)"
    r"(?!(.*_)?(url|uri|endpoint|name|type|id|path|file|header)s?$)"
)
_DICT_TYPES = (dict, Counter, defaultdict, OrderedDict)


def check_context_model(model: Any, namespace: dict[str, Any]) -> type[BaseModel]:
    """Return `model`. Raise TypeError unless it is a pydantic model whose secrets can be masked."""
    if not (isinstance(model, type) and issubclass(model, BaseModel)):
        raise TypeError("Context[...] takes a pydantic model, as in Context[OrderService].")
    model.model_rebuild(_types_namespace=namespace)
    for owner in iter_hints(model, namespace):
        for name, hint in get_field_hints(owner, namespace).items():
            snake_case_name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
            if _SECRET_NAME_PATTERN.search(snake_case_name) and _is_unprotected_text(hint):
                raise TypeError(
                    f"the context field {name!r} looks like a secret: type it SecretStr."
                )
    return model


def _is_unprotected_text(hint: Any) -> bool:
    parts = list(iter_hints(hint, include_fields=False))
    secrets = [part for part in parts if is_subclass(get_origin(part), SECRET_TYPES)]
    is_text = any(part is str or part is bytes for part in parts)
    return is_text and not secrets and not any(get_field_hints(part, {}) for part in parts)


def copy_contexts(contexts: Mapping[str, object], tool_names: Collection[str]) -> dict[str, object]:
    """Return a copy of `contexts`. Raise ValueError if a key is not in `tool_names`."""
    for name in contexts:
        if name not in tool_names:
            raise ValueError(f"contexts has the key {name!r}, but there is no tool of that name.")
    return {
        name: copy_data(dict(values) if isinstance(values, Mapping) else values)
        for name, values in contexts.items()
    }


def check_context(
    tool: Tool[..., Any], values: object, arguments: dict[str, Any]
) -> tuple[str, ...]:
    """Add a new context built from `values` to `arguments`, and return the secrets in it.

    Raise CallRejectedError if a value is missing, invalid or not declared.
    """
    if (model := tool.context_model) is None:
        if not values:
            return ()
        problem = detail = "it takes no context, but was given some"
    else:
        if isinstance(values, BaseModel) and type(values) is not model:
            values = get_field_values(values)  # a subclass could carry more than the tool declares
        try:
            context = model.model_validate(
                copy_data({} if values is None else values), extra="forbid"
            )
            _restore_shared_mappings(context, values)
            problem = detail = ", ".join(
                f"{name} is empty" for name in _iter_empty_secrets(context)
            )
            if not problem:
                arguments[str(tool.context_parameter)] = context
                return tuple(find_secrets(context))
        except ValidationError as error:
            # pydantic's messages can quote a value, so keep only field names and error types.
            errors = [(str((*e["loc"], "the context")[0]), e["type"]) for e in error.errors()]
            detail = ", ".join(f"{name}: {error_type}" for name, error_type in errors)
            problem = ", ".join(dict.fromkeys(_describe_error(*pair, model) for pair in errors))
        except (Exception, SystemExit) as error:
            problem = detail = f"a validator raised {type(error).__name__}"
    # Raised outside the `except` block, so that it is not chained to an error that has the values.
    message = f"{tool.name} is not set up correctly: {problem}. Other arguments will not help."
    exception = ValueError(f"contexts[{tool.name!r}] is invalid: {detail}.")
    raise CallRejectedError(Gate.CONTEXT, Status.INVALID_CONTEXT, message, exception)


def _describe_error(name: str, error_type: str, model: type[BaseModel]) -> str:
    if error_type in ("extra_forbidden", "invalid_key") and name not in model.model_fields:
        return "it was given values that it does not declare"  # even their names are private
    return f"{name} is missing" if error_type == "missing" else f"{name} is not valid"


def _iter_empty_secrets(value: object) -> Iterator[str]:
    """Yield the name of each required secret field that is blank, at any depth."""
    if isinstance(value, BaseModel):
        is_required = {name: f.is_required() for name, f in type(value).__pydantic_fields__.items()}
    elif dataclasses.is_dataclass(value):
        fields = dataclasses.fields(value)
        is_required = {f.name: f.default is f.default_factory for f in fields}  # both are MISSING
    else:
        for _, item in iter_items(list(value) if isinstance(value, tuple) else value):
            yield from _iter_empty_secrets(item)
        return
    for name in is_required:
        item = getattr(value, name, None)
        if not isinstance(item, SECRET_TYPES):
            yield from _iter_empty_secrets(item)
        elif is_required[name] and isinstance(secret := item.get_secret_value(), str | bytes):
            yield from () if secret.strip() else [name]


def _restore_shared_mappings(context: object, values: object) -> None:
    """pydantic copies a `MutableMapping[...]` field to a dict. Put a live mapping back."""
    if not (isinstance(context, BaseModel) and isinstance(values, dict)):
        return
    for name, field in type(context).__pydantic_fields__.items():
        value = values.get(field.alias or name)
        if type(value) is dict:
            _restore_shared_mappings(getattr(context, name), value)
        elif isinstance(value, MutableMapping) and type(value) not in _DICT_TYPES:
            hints = iter_hints(unwrap_hint(field.annotation)[0], include_fields=False)
            if any(hint is MutableMapping for hint in hints):
                vars(context)[name] = value


def copy_data(value: Any) -> Any:
    """Return a deep copy of built-in containers, models and dataclasses. Share other objects."""
    if isinstance(value, str):
        return value
    if type(value) in _DICT_TYPES:
        duplicate = copy.copy(value)
        for key, item in value.items():
            duplicate[key] = copy_data(item)
        return duplicate
    if type(value) is frozendict:
        return frozendict(copy_data(dict(value)))
    if type(value) in (list, tuple, set, bytearray):
        return type(value)(map(copy_data, value))
    if type(value) is deque:
        return deque(map(copy_data, value), value.maxlen)
    if isinstance(value, BaseModel):
        model = value.model_copy(update=copy_data(get_field_values(value)))
        model.model_fields_set.intersection_update(value.model_fields_set)  # unset stays unset
        return model
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        instance = copy.copy(value)
        for name, item in get_field_values(value).items():
            object.__setattr__(instance, name, copy_data(item))
        return instance
    return value
