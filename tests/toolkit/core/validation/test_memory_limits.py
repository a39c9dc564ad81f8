"""Each pydantic error stores its full path, so the error count must not grow with the input."""

import tracemalloc

import pytest
from pydantic import BaseModel, ValidationError

from toolkit import Dispatcher, ToolCall, tool

LONG_KEY, UNKNOWN_FIELDS = "k" * 20_000, {f"k{n}": 1 for n in range(2_000)}


class Guest(BaseModel):
    name: str = ""


class Party(BaseModel):
    guest: Guest | None = None
    parties: dict[str, Party] = {}


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        (dict[str, Guest], {LONG_KEY: UNKNOWN_FIELDS}),
        (dict[str, list[Guest] | int], {LONG_KEY: [UNKNOWN_FIELDS]}),
        (Party, {"parties": {LONG_KEY: {"guest": UNKNOWN_FIELDS}}}),
    ],
    ids=range(3),
)
def test_unknown_fields_under_long_key_use_bounded_memory(hint, value):
    @tool(effect="read")
    def seat_party(guests: hint) -> None: ...

    dispatcher = Dispatcher([seat_party])
    dispatcher.dispatch(ToolCall("seat_party", {"guests": {"a": {"b": 1}, "c": 1.5}}))
    tracemalloc.start()
    try:
        response = dispatcher.dispatch(ToolCall("seat_party", {"guests": value}))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "k0: unknown field" in response.message
    assert peak < 20_000_000  # a copy of the key for each field would be twice this


def test_client_result_validation_stops_at_first_error():
    @tool(effect="read", side="client")
    def get_tags() -> dict[str, list[str]]: ...

    with pytest.raises(ValueError, match="return type") as caught:
        get_tags.return_type.parse_value({LONG_KEY: [1] * 2_000})
    assert not isinstance(caught.value, ValidationError)  # which would hold 2,000 errors
