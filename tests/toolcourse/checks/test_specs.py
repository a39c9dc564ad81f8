"""Compiling a learner's JSON Schema."""

import pytest

from toolcourse.checks.specs import compile_schema
from toolkit.course.attempt import IncorrectAnswerError


def test_external_reference_is_not_resolved(tmp_path):
    path = tmp_path / "schema.json"
    path.write_text('{"type": "object"}', encoding="utf-8")
    with pytest.raises(IncorrectAnswerError) as raised:
        compile_schema({"$ref": path.as_uri()})
    assert raised.value.feedback.id == "invalid_schema"


def test_invalid_keyword_is_reported_with_its_location():
    with pytest.raises(IncorrectAnswerError, match=r'\["properties"\]\["cents"\]\["minimum"\]'):
        compile_schema({"properties": {"cents": {"minimum": "500"}}})
