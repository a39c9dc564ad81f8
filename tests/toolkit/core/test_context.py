"""A tool receives only its own context, and secrets are masked in all output."""

import html
import json
import traceback
from subprocess import CalledProcessError
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote

import pytest
from pydantic import BaseModel, Field, SecretStr, TypeAdapter, field_validator

from toolkit import Context, Dispatcher, NotFound, ToolCall, ToolError, tool

SECRET = 'hunter2"\\é/' + "hunter2" * 20
MASK = "**********"


class Login(BaseModel):
    password: SecretStr


class Mail(BaseModel):
    sender: str
    domains: list[str]
    logins: list[Login]
    notes: Any = None

    @field_validator("sender")
    @classmethod
    def reject_secret(cls, sender):
        if "hunter2" in sender:
            raise (ValueError if sender.endswith("!") else KeyError)(sender)
        return sender


class Everything(Mail):
    database: SecretStr


class Receipt(BaseModel):
    shown: str = ""
    hidden: str = Field("", exclude=True)


def build_settings(**changes):
    base = {"sender": "cafe", "domains": ["cafe.example"], "logins": [{"password": SECRET}]}
    return base | changes


def build_dispatcher(tool_body, values, returns=Any):
    @tool(effect="read")
    def send(mail: Context[Mail]) -> returns:
        return tool_body(mail)

    return Dispatcher([send], {"send": values})


def dispatch_with_secret(tool_body, returns=Any):
    dispatcher = build_dispatcher(
        lambda mail: tool_body(mail.logins[0].password.get_secret_value()),
        build_settings(),
        returns,
    )
    return dispatcher.dispatch(ToolCall("send"))


def collect_output(response):
    shown = [response.text, response.message, repr(response), repr(response.value)]
    if response.exception:
        shown += traceback.format_exception(response.exception)
    return " ".join(shown)


@pytest.mark.parametrize(
    "values",
    [
        None,
        SECRET,
        {"sender": SECRET},
        build_settings(domains=SECRET),
        build_settings(hunter2=SECRET),
        build_settings(logins=[{"password": SECRET, "hunter2": 1}]),
        build_settings(sender=SECRET),
        build_settings(sender=SECRET + "!"),
        Everything(**build_settings(database=SECRET)),
    ],
    ids=range(9),
)
def test_invalid_context_is_rejected_without_exposing_values(values):
    response = build_dispatcher(pytest.fail, values).dispatch(ToolCall("send"))
    assert response.status == "invalid_context"
    assert "hunter2" not in response.text
    assert "hunter2hunter2" not in collect_output(response)


def test_missing_context_field_is_named():
    assert (
        "domains is missing" in build_dispatcher(pytest.fail, {}).dispatch(ToolCall("send")).message
    )


def test_context_for_tool_without_context_is_rejected():
    ping = tool(effect="read", name="ping")(lambda: 1)
    response = Dispatcher([ping], {"ping": build_settings()}).dispatch(ToolCall("ping"))
    assert response.status == "invalid_context"


@pytest.mark.parametrize("context_type", [dict, Mail])
def test_context_mutation_does_not_affect_next_call(context_type):
    def mutate_context(mail):
        mail.domains.append("other.example")
        mail.notes["seen"].append(1)
        return [len(mail.domains), len(mail.notes["seen"])]

    dispatcher = build_dispatcher(
        mutate_context, context_type(**build_settings(notes={"seen": []}))
    )
    assert [dispatcher.dispatch(ToolCall("send")).value for _ in range(2)] == [[2, 1], [2, 1]]


def test_non_secret_context_value_is_returned():
    assert (
        build_dispatcher(lambda mail: mail.sender, build_settings())
        .dispatch(ToolCall("send"))
        .value
        == "cafe"
    )


@pytest.mark.parametrize("encode", [str, repr, json.dumps, quote, str.encode, lambda s: {s: [s]}])
def test_returned_secret_is_masked(encode):
    response = dispatch_with_secret(encode)
    assert MASK in response.text
    assert "hunter2" not in collect_output(response)


def test_masked_value_keeps_its_type():
    response = dispatch_with_secret(lambda secret: Receipt(shown=f"Bearer {secret}"), Receipt)
    assert response.value == Receipt(shown=f"Bearer {MASK}")


@pytest.mark.parametrize("returns", [Receipt, int])
def test_secret_is_masked_in_excluded_field_and_invalid_result(returns):
    response = dispatch_with_secret(lambda secret: Receipt(hidden=secret), returns)
    assert "hunter2" not in collect_output(response)


@pytest.mark.parametrize("kind", [ToolError, NotFound, KeyError, RuntimeError])
def test_raised_secret_is_masked(kind):
    def tool_body(secret):
        raise kind(f"rejected {secret}") from ValueError({"sent": secret})

    response = dispatch_with_secret(tool_body)
    assert type(response.exception) is kind
    assert MASK in str(response.exception)
    assert "hunter2" not in collect_output(response)


class CustomStrError(Exception):
    def __init__(self, key):
        self.key = key

    def __str__(self):
        return self.key


def build_error_with_note(secret):
    error = ValueError()
    error.add_note(secret)
    return error


def build_validation_error(secret):
    with pytest.raises(ValueError, match="integer") as caught:
        TypeAdapter(int).validate_python(secret)
    return caught.value


@pytest.mark.parametrize("chained", [False, True])
@pytest.mark.parametrize(
    "build_error",
    [
        CustomStrError,
        build_error_with_note,
        build_validation_error,
        lambda secret: FileNotFoundError(2, "No such file", secret),
        lambda secret: HTTPError("https://mail.example", 401, secret, {}, None),
        lambda secret: CalledProcessError(1, ["curl", secret]),
        lambda secret: ExceptionGroup(secret, [ValueError()]),
    ],
)
def test_secret_is_masked_in_any_exception_attribute(build_error, chained):
    def tool_body(secret):
        if chained:
            raise NotFound("No such mail.") from build_error(secret)
        raise build_error(secret)

    response = dispatch_with_secret(tool_body)
    assert "hunter2" not in collect_output(response) + repr(response.exception)
    assert type(build_error("x")).__name__ in collect_output(response)
    assert (response.status, response.crashed) == (
        ("not_found", False) if chained else ("error", True)
    )


@pytest.mark.parametrize(
    "encode",
    [
        lambda secret: quote(secret, safe='"/'),
        lambda secret: quote(secret).lower(),
        lambda secret: quote(quote(secret, safe="")),
        lambda secret: json.dumps(json.dumps(secret)),
        lambda secret: json.dumps(secret).replace("/", "\\/"),
        html.escape,
    ],
)
def test_escaped_secret_is_masked(encode):
    assert dispatch_with_secret(encode).value.strip('"\\') == MASK


def test_secret_with_trailing_newline_is_masked_when_stripped():
    values = build_settings(logins=[{"password": "hunter2\n"}])
    dispatcher = build_dispatcher(
        lambda mail: mail.logins[0].password.get_secret_value().strip(), values
    )
    assert dispatcher.dispatch(ToolCall("send")).value == MASK
