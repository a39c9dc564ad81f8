import pytest

from toolkit.views.sieve import KEYWORDS, filter_schema, find_failed_keywords, render_calls

SCHEMA = {
    "type": "object",
    "properties": {
        # A parameter may have the name of a keyword.
        "format": {"type": "string", "enum": ["small", "large"]},
        "cups": {"type": "integer", "minimum": 1, "maximum": 12},
        "day": {"type": "string", "format": "date"},
    },
    "required": ["cups"],
    "additionalProperties": False,
}
VIOLATIONS = {
    "type": {"cups": "2"},
    "required": {},
    "additionalProperties": {"cups": 2, "price": 0},
    "enum": {"cups": 2, "format": "huge"},
    "minimum": {"cups": 0},
    "maximum": {"cups": 13},
    "format": {"cups": 2, "day": "2026-02-30"},
}


@pytest.mark.parametrize("keyword", KEYWORDS)
def test_each_keyword_rejects_only_its_own_violation(keyword):
    schema = filter_schema(SCHEMA, [keyword])
    failures = {
        name: find_failed_keywords(schema, arguments) for name, arguments in VIOLATIONS.items()
    }
    assert failures == {name: [keyword] if name == keyword else [] for name in VIOLATIONS}


def test_all_keywords_give_original_schema():
    assert filter_schema(SCHEMA, KEYWORDS) == SCHEMA


def test_output_counts_accepted_calls_and_escapes_text():
    picture = render_calls(SCHEMA, {"good": {"cups": 1}, "<i>": {"cups": "<img src=x>"}})
    assert "1 of 2 calls reach the function" in picture.text
    assert "<img" not in picture.html
    assert "<i>" not in picture.html
