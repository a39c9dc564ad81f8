"""The string formats that are enforced in a spec generated from type hints."""

import re
from typing import NamedTuple


class Format(NamedTuple):
    pattern: re.Pattern[str]
    description: str  # completes "expected ..."


_DATE = r"\d{4}-\d\d-\d\d"
_TIME = r"\d\d:\d\d(:\d\d(\.\d+)?)?([Zz]|[+-]\d\d:\d\d)?"
_DURATION = r"-?P(?=.)(\d+Y)?(\d+M)?(\d+W)?(\d+D)?(T(?=.)(\d+H)?(\d+M)?(\d+(\.\d+)?S)?)?"
_UUID = r"(?i)[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}"

# Without these, pydantic would read "0" as a date and "2027" as a Unix timestamp.
FORMATS = frozendict(
    (name, Format(re.compile(pattern, re.ASCII), description))
    for names, pattern, description in [
        (["date"], _DATE, "a date such as 2026-08-01"),
        (["time"], _TIME, "a time such as 15:00:00"),
        (["date-time"], f"{_DATE}[Tt]{_TIME}", "a date and time such as 2026-08-01T15:00:00Z"),
        (["duration"], _DURATION, "a duration such as PT1H30M"),
        (["fraction"], r"-?\d+([./]\d+)?", "a fraction such as 1/3"),  # "1e999999999" would hang
        (
            ["uuid", *(f"uuid{version}" for version in range(1, 9))],
            _UUID,
            "a UUID such as 123e4567-e89b-42d3-a456-426614174000",
        ),
    ]
    for name in names
)

# jsonschema-rs would enforce these too. The parameter's type decides instead: `HttpUrl`
# accepts https://café.example, which the "uri" format does not.
UNENFORCED_FORMATS = (
    *("email", "idn-email", "hostname", "idn-hostname", "ipv4", "ipv6", "regex"),
    *("uri", "uri-reference", "uri-template", "iri", "iri-reference"),
    *("json-pointer", "relative-json-pointer"),
)
