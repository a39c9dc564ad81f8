"""Tool definition: the generated spec, and the errors raised at definition time."""

from __future__ import annotations  # under test: annotations stored as strings

import dataclasses
import functools
import math
import sqlite3
import subprocess
import sys
from typing import Annotated

import pytest
from pydantic import BaseModel, Field, SecretStr, create_model

from toolkit import Caller, Context, Dispatcher, Tool, ToolCall, ToolSpec, tool

read = tool(effect="read")


class Service(BaseModel):
    base_url: str
    token: SecretStr


class Envelope(BaseModel):
    sender: Caller


def dispatch_for_value(defined_tool, arguments):
    return Dispatcher([defined_tool]).dispatch(ToolCall(defined_tool.name, arguments)).value


def test_spec_contains_only_model_supplied_parameters():
    @tool(effect="write", requires="orders:write", side="client")
    def note(title: str, service: Context[Service], caller: Caller, n: int = 1) -> str:
        """Add a note."""
        return title

    properties = {"title": {"type": "string"}, "n": {"type": "integer", "default": 1}}
    closed = {"type": "object", "additionalProperties": False, "required": ["title"]}
    assert note.spec == ToolSpec("note", "Add a note.", {**closed, "properties": properties})
    assert (note.requires, note.side) == (("orders:write",), "client")
    assert note.context_fields == ("base_url", "token")
    assert note("plain", None, None) == "plain"
    assert repr(note) == "Tool('note', effect='write')"


@pytest.mark.parametrize(
    "name",
    ["title", "schema", "json", "copy", "model_id", "self", "_x", "__x__", "model_config", "type"],
)
def test_parameter_may_have_any_name(name):
    namespace = {}
    exec(f"def echo({name}: int = 1) -> int: return {name}", namespace)
    echo = read(namespace["echo"])
    assert list(echo.spec.parameters["properties"]) == [name]
    assert dispatch_for_value(echo, {name: 2}) == echo(**{name: 2}) == 2


def test_aliases_and_defaults_are_applied():
    @read
    def route(
        start: Annotated[str, Field(alias="from")],
        stops: list[str] = [],  # noqa: B006
        seats: int = Field(2, ge=1),
        budget: float = math.inf,
    ) -> list[str]:
        stops.append(start * seats)
        return stops

    assert (
        dispatch_for_value(route, {"from": "a"})
        == dispatch_for_value(route, {"from": "a"})
        == ["aa"]
    )
    assert dispatch_for_value(route, {"start": "a"}) is None
    assert route.spec.parameters["properties"]["budget"] == {"type": "number"}


def test_hints_may_name_local_classes():
    class Guest(BaseModel):
        name: str

    @dataclasses.dataclass
    class Table:
        guest: Guest

    @read
    def seat(table: Table) -> Table:
        return table

    assert dispatch_for_value(seat, {"table": {"guest": {"name": "A"}}}) == Table(Guest(name="A"))


def test_bound_method_and_partial_can_be_tools():
    class Calculator:
        def add(self, a: int, b: int) -> int:
            return a + b

    assert dispatch_for_value(read(Calculator().add), {"a": 1, "b": 2}) == 3
    bound = tool(effect="read", name="add")(functools.partial(Calculator().add, 1))
    assert dispatch_for_value(bound, {"b": 2}) == 3


@pytest.mark.parametrize(
    ("source", "suggestion"),
    [
        ("def f(x): ...", "type hint"),
        ("def f(*x: int): ...", "by name"),
        ("def f(**x: int): ...", "by name"),
        ("def f(x: int, /): ...", "by name"),
        ("def f(x: Undefined): ...", "Define or import"),
        ("def f(x: sqlite3.Connection): ...", "JSON-compatible"),
        ("def f() -> sqlite3.Connection: ...", "JSON-compatible"),
        ("def f(): yield", "return a list"),
        ("def f(x: Context[dict]): ...", "pydantic model"),
        ("def f(x: Context): ...", "pydantic model"),
        ("def f(x: Caller | None = None): ...", "the model could"),
        ("def f(x: Context[Service] | None = None): ...", "the model could"),
        ("def f(x: Envelope): ...", "the model could"),
        ("f = lambda: 1", "name="),
    ],
)
def test_invalid_definition_error_suggests_fix(source, suggestion):
    namespace = {**globals(), "sqlite3": sqlite3}
    exec(source, namespace)
    with pytest.raises(TypeError, match=suggestion):
        read(namespace["f"])


@pytest.mark.parametrize(
    "define_tool", [tool, lambda f: tool()(f), lambda f: tool(effect="safe")(f)]
)
def test_effect_is_required(define_tool):
    with pytest.raises(TypeError, match="irreversible"):
        define_tool(dispatch_for_value)


def build_context_tool(model):
    def f(context): ...

    f.__annotations__["context"] = Context[model]
    return read(f)


@pytest.mark.parametrize("name", ["token", "db_password", "api_key", "apiKey", "SECRET_KEY"])
@pytest.mark.parametrize("hint", [str, str | None, list[str]])
def test_secret_field_typed_str_is_rejected_at_any_depth(name, hint):
    inner = create_model("Inner", **{name: (hint, ...)})
    for model in (inner, create_model("Outer", inner=(list[inner], ...))):
        with pytest.raises(TypeError, match="SecretStr"):
            build_context_tool(model)


def test_non_secret_field_with_similar_name_is_accepted():
    fields = {"token_url": str, "secretary": str, "max_tokens": int, "api_key": SecretStr | None}
    assert build_context_tool(create_model("Fine", **fields)).context_fields == tuple(fields)


def test_external_schema_cannot_set_caller():
    def get_caller(caller: Caller, **arguments):
        return caller.id

    with pytest.raises(TypeError, match="caller"):
        Tool.from_schema(
            ToolSpec("get_caller", "", {"properties": {"caller": {}}}), get_caller, effect="read"
        )
    dispatcher = Dispatcher(
        [Tool.from_schema(ToolSpec("get_caller", "", {}), get_caller, effect="read")]
    )
    assert dispatcher.dispatch(ToolCall("get_caller"), Caller("u1")).value == "u1"
    forged = dispatcher.dispatch(ToolCall("get_caller", {"caller": "boss"}), Caller("u1"))
    assert forged.status == "invalid_arguments"


def test_basic_dispatch_imports_no_slow_modules():
    script = """
import sys, toolkit
@toolkit.tool(effect="read")
def f(x: int) -> int: return x
assert toolkit.Dispatcher([f]).dispatch(toolkit.ToolCall("f", {"x": 1})).value == 1
assert "integer" in toolkit.Dispatcher([f]).dispatch(toolkit.ToolCall("f", {"x": "1"})).message
print(sys.modules.keys() & {"jsonschema", "asyncio", "sqlite3", "IPython", "matplotlib"})
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_partial_arguments_are_hidden_from_model():
    def search(words: str, account: str) -> str:
        """Search one account."""
        return account

    function = functools.partial(search, account="private")
    typed = tool(effect="read", name="search")(function)
    assert "private" not in repr(typed.spec)
    assert typed.spec.description == "Search one account."
    for defined_tool in (
        typed,
        Tool.from_schema(ToolSpec("search", "", {}), function, effect="read"),
    ):
        dispatch = Dispatcher([defined_tool]).dispatch
        assert dispatch(ToolCall("search", {"words": "a"})).value == "private"
        other = dispatch(ToolCall("search", {"words": "a", "account": "other"}))
        assert other.status == "invalid_arguments"


def test_caller_subclass_is_rejected():
    class Staff(Caller):
        pass

    def refund(caller: Staff) -> None: ...

    with pytest.raises(TypeError, match="Caller"):
        tool(effect="irreversible")(refund)
