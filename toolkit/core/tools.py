"""A tool: a function, the spec that the model reads, and the rules for calling it."""

import copy
import inspect
import re
from collections.abc import Callable, Iterable
from functools import partial, update_wrapper
from typing import Any, Literal, get_args

from pydantic import PydanticUserError
from pydantic_core import SchemaError

from toolkit.core.messages import Caller, ToolSpec, normalize_permissions
from toolkit.core.results import ReturnType
from toolkit.core.validation.arguments import ArgumentParser
from toolkit.core.validation.schema_generation import generate_schema
from toolkit.core.validation.signature import read_signature

Effect = Literal["read", "write", "irreversible"]
Side = Literal["agent", "client"]
type ApprovalRule = Callable[[dict[str, Any], Caller | None], bool]

PORTABLE_NAME_PATTERN = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")  # valid at every provider
_EFFECT_USAGE = 'pass @tool(effect="read"), "write" or "irreversible".'


class Tool[**P, R]:
    """A function that a model may call. `@tool` and `Tool.from_schema` describe the options."""

    def __init__(
        self,
        function: Callable[P, R],
        *,
        effect: Effect,
        requires: str | Iterable[str] = (),
        side: Side = "agent",
        name: str | None = None,
        description: str | None = None,
        parameters: dict[str, Any] | None = None,
        timeout: float | None = None,
        needs_approval: ApprovalRule | None = None,
    ) -> None:
        update_wrapper(self, function, updated=())
        self.function, self.needs_approval = function, needs_approval
        self.name: str = getattr(function, "__name__", "") if name is None else name
        self.effect, self.side, self.timeout = effect, side, validate_timeout(timeout)
        self.requires = tuple(sorted(normalize_permissions(requires or ())))
        self.is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        try:
            self._check_options(is_generated=parameters is None)
            signature = read_signature(function)
            schema = generate_schema(signature) if parameters is None else copy.deepcopy(parameters)
            self.parser = ArgumentParser(schema, signature, is_generated=parameters is None)
            self.return_type = ReturnType(signature)
        except PydanticUserError as error:
            reason = error.message.split(". ")[0].rstrip(".")
            raise TypeError(f"Tool {self.name!r}: use JSON-compatible types. {reason}.") from None
        except (TypeError, SchemaError) as error:
            raise TypeError(f"Tool {self.name!r}: {error}") from None
        if description is None:
            description = inspect.getdoc(getattr(function, "func", function)) or ""
        self.spec = ToolSpec(self.name, description, schema)
        self.parse = self.parser.parse  # the arguments gate
        self.caller_parameter = signature.caller_parameter
        self.context_parameter = signature.context_parameter
        self.context_model = signature.context_model
        self.context_fields = tuple(self.context_model.model_fields if self.context_model else ())

    def _check_options(self, is_generated: bool) -> None:
        if self.effect not in get_args(Effect):
            raise TypeError(f"effect is {self.effect!r}; {_EFFECT_USAGE}")
        if self.side not in get_args(Side):
            raise TypeError(f'side must be "agent" or "client", got {self.side!r}.')
        if is_generated and not PORTABLE_NAME_PATTERN.fullmatch(self.name):
            raise TypeError("pass a name= of at most 64 ASCII letters, digits, _ or -.")
        if not (self.needs_approval is None or callable(self.needs_approval)):
            raise TypeError("needs_approval must be a function of (arguments, caller).")

    @staticmethod
    def from_schema[**Q, S](spec: ToolSpec, function: Callable[Q, S], **options: Any) -> Tool[Q, S]:
        """Return a tool for an existing JSON Schema. `function` receives JSON values.

        `options` are those of `@tool`, except `name` and `description`.
        Raise TypeError if `spec` is invalid.
        """
        if not (isinstance(spec, ToolSpec) and spec.name and isinstance(spec.name, str)):
            raise TypeError("spec must be a ToolSpec(name=, description=, parameters=).")
        schema = spec.parameters or {"type": "object"}
        return Tool(
            function, name=spec.name, description=spec.description, parameters=schema, **options
        )

    @property
    def output_schema(self) -> dict[str, Any] | None:
        """The JSON Schema of the return type, or None if it allows any value."""
        return self.return_type.schema

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"Tool({self.name!r}, effect={self.effect!r})"


def tool[**P, R](
    function: None = None,
    /,
    *,
    effect: Effect | None = None,
    requires: str | Iterable[str] = (),
    side: Side = "agent",
    name: str | None = None,
    description: str | None = None,
    timeout: float | None = None,
    needs_approval: ApprovalRule | None = None,
) -> Callable[[Callable[P, R]], Tool[P, R]]:
    """Return a decorator that makes a function a tool. Raise TypeError for an invalid definition.

    `effect` is required, so that no tool is dangerous by omission. `requires` names the caller's
    permissions, and `side` the dispatcher that runs it. `timeout` is in seconds.
    `needs_approval(arguments, caller)` decides for each call whether it needs human approval;
    by default an irreversible tool always needs approval, and any other never does.
    """
    if function is not None or effect is None:  # a bare @tool, or @tool()
        raise TypeError(f"effect is required: {_EFFECT_USAGE}")
    return partial(
        Tool,
        effect=effect,
        requires=requires,
        side=side,
        name=name,
        description=description,
        timeout=timeout,
        needs_approval=needs_approval,
    )


def validate_timeout(seconds: float | None) -> float | None:
    """Return `seconds`. Raise ValueError unless it is None or in (0, 1,000,000]."""
    if seconds is None or (isinstance(seconds, int | float) and 0 < seconds <= 1_000_000):
        return seconds
    raise ValueError(f"timeout must be None, or above 0 and at most 1,000,000, got {seconds!r}.")
