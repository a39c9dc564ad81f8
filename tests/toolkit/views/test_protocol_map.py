import pytest

from toolkit.views.protocol_map import protocol_map


def test_only_named_protocol_is_highlighted():
    picture = protocol_map("A2A")
    for form in (picture.text, picture.html):
        assert "A2A (2025) · this lesson" in form
        assert form.count("this lesson") == 1
    with pytest.raises(ValueError, match="Function calling, MCP, A2A"):
        protocol_map("a2b")
