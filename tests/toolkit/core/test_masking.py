"""Secrets in every form are masked, masking corrupts no value, and a context is not misread."""

import datetime as dt
import enum
import traceback
from collections import UserDict
from collections.abc import MutableMapping
from subprocess import CalledProcessError
from typing import Any

import pytest
from pydantic import (
    AnyUrl,
    Base64Str,
    BaseModel,
    Field,
    PostgresDsn,
    PrivateAttr,
    RootModel,
    Secret,
    SecretBytes,
    SecretStr,
    create_model,
)

from toolkit import Context, Dispatcher, OutcomeUnknownError, ToolCall, tool

SECRET = "dummy-hunter2"


def dispatch_with_context(model, values, function, return_hint=Any):
    @tool(effect="read")
    def use_context(context: Context[model]) -> return_hint:
        return function(context)

    return Dispatcher([use_context], {"use_context": values}).dispatch(ToolCall("use_context"))


class Login(BaseModel):
    password: SecretStr


class PrivateLogin(BaseModel):
    _password: SecretStr = PrivateAttr(SecretStr(SECRET))


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ((SecretStr, SECRET), {}),
        ((SecretStr | None, SECRET), {}),
        ((Secret[str], ...), {"value": SECRET}),
        ((Secret[dict[str, list[str]]], ...), {"value": {"keys": [SECRET, "other-value"]}}),
        ((SecretBytes, ...), {"value": SECRET.encode()}),
        ((Any, ...), {"value": frozendict(key=SecretStr(SECRET))}),
        ((AnyUrl, ...), {"value": f"postgres://cafe:{SECRET}@db.example/shop"}),
        ((PrivateLogin, ...), {"value": {}}),
    ],
)
def test_secret_of_any_form_is_masked(field, values):
    model = create_model("Settings", value=field)
    assert dispatch_with_context(model, values, lambda _: f"<{SECRET}>").value == "<**********>"


class ApiError(Exception):
    def __init__(self, body):
        super().__init__("request failed")
        self.body = body


@pytest.mark.parametrize(
    ("error", "attribute"),
    [
        (ApiError({"sent": SECRET}), "body"),
        (SyntaxError("bad", ("file", 1, 1, SECRET)), "text"),
        (ImportError("missing", name=SECRET), "name"),
        (CalledProcessError(1, "curl", stderr=SECRET.encode()), "stderr"),
    ],
)
def test_secret_in_an_exception_attribute_is_masked(error, attribute):
    def raise_error(_):
        raise error

    exception = dispatch_with_context(Login, {"password": SECRET}, raise_error).exception
    assert type(exception).__name__ == type(error).__name__
    shown = [*traceback.format_exception(exception), repr(getattr(exception, attribute, None))]
    assert SECRET not in " ".join(shown)


def test_masking_keeps_an_unknown_outcome():
    def raise_error(_):
        raise OutcomeUnknownError from ImportError("missing", name=SECRET)

    assert dispatch_with_context(Login, {"password": SECRET}, raise_error).outcome_unknown


@pytest.mark.parametrize(
    ("secret", "return_hint", "value", "status"),
    [
        ("1234", int, 112345, "ok"),
        ("1234", Any, {"cents": 112345.5}, "ok"),
        ("1234", int, 1234, "error"),
        ("12345678", Any, [9123456789], "error"),
        ("2026", dt.date, dt.date(2026, 8, 1), "error"),
        ("1234", Any, {"1234": 1, "**********": 2}, "error"),
    ],
)
def test_masking_returns_the_value_intact_or_an_error(secret, return_hint, value, status):
    response = dispatch_with_context(Login, {"password": secret}, lambda _: value, return_hint)
    assert (response.status, response.value) == (status, value if status == "ok" else None)


@pytest.mark.parametrize("blank", ["", " \n"])
def test_empty_required_secret_fails_the_context_gate(blank):
    nested = create_model("Nested", logins=(list[Login], ...))
    for model, values in [
        (Login, {"password": blank}),
        (nested, {"logins": [{"password": blank}]}),
    ]:
        response = dispatch_with_context(model, values, pytest.fail)
        assert (response.status, "password is empty" in response.message) == (
            "invalid_context",
            True,
        )
    optional = create_model("Optional", password=(SecretStr, SecretStr("")))
    assert dispatch_with_context(optional, {}, lambda _: 1).value == 1


def test_context_for_an_unknown_tool_name_raises():
    with pytest.raises(ValueError, match="chargecard"):
        Dispatcher([], {"chargecard": {}})


class Store(dict):
    pass


@pytest.mark.parametrize("hint", [Any, MutableMapping[str, str], MutableMapping[str, str] | None])
@pytest.mark.parametrize("store_class", [UserDict, Store])
def test_writes_reach_a_live_mapping(hint, store_class):
    store, model = store_class(), create_model("Storage", store=(hint, ...))
    dispatch_with_context(model, {"store": store}, lambda context: context.store.update(A1="paid"))
    assert store == {"A1": "paid"}


@pytest.mark.parametrize(
    ("hint", "value", "reveal"),
    [
        (PostgresDsn, f"postgres://u:{SECRET}@db.example/x", str),
        (PostgresDsn, f"postgres://u:other@a.example,v:{SECRET}@b.example/x", str),
        (AnyUrl, f"https://u:%41{SECRET}@db.example", str),
        (Secret[AnyUrl], f"https://u:{SECRET}@db.example", lambda s: s.get_secret_value().password),
        (Secret[enum.Enum("Key", {"A": SECRET})], SECRET, lambda s: s.get_secret_value()),
    ],
)
def test_url_passwords_and_json_forms_of_secrets_are_masked(hint, value, reveal):
    model = create_model("Settings", value=hint)
    response = dispatch_with_context(model, {"value": value}, lambda c: reveal(c.value))
    assert "**********" in response.text
    assert SECRET not in response.text


class Listing(BaseModel):
    keys: list[str]


class Numbers(RootModel[list[int]]):
    def __iter__(self):
        return iter(self.root)


class Attachment(BaseModel):
    content: Base64Str


@pytest.mark.parametrize("value", [Listing(keys=["a"]), Numbers([1]), Attachment(content="aGk=")])
def test_unusual_model_works_as_a_context_value_and_as_a_result(value):
    model = create_model("Settings", value=type(value))
    response = dispatch_with_context(model, {"value": value}, lambda c: c.value, type(value))
    assert response.value == value


def test_result_may_refer_to_its_parent_in_an_excluded_field():
    class Node(BaseModel):
        parent: Any = Field(None, exclude=True)

    node = Node()
    node.parent = node
    response = dispatch_with_context(create_model("Empty"), {}, lambda c: node, Node)
    assert response.status == "ok"
