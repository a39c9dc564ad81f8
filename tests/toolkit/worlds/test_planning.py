import asyncio
import json
from pathlib import Path

import pytest

from toolkit import ToolCall
from toolkit.models import RecordedModel, ScriptedModel
from toolkit.worlds.planning import (
    CHOICES_RECORDING,
    DESCRIPTIONS,
    compare_descriptions,
    message_mom,
    try_confirming,
    try_tools,
)


def count_model_errors(rows):
    return sum(row["what happens"].startswith("✗") for row in rows)


def test_omitted_tool_cannot_be_misused():
    assert count_model_errors(try_tools(["get_menu", "take_payment"])) == 1
    assert count_model_errors(try_tools(" Get_Menu")) == 0


def test_approval_blocks_only_model_errors():
    rows = try_confirming(["take_payment", "refund_order", "delete_data", "send_message"])
    assert (count_model_errors(try_confirming([])), count_model_errors(rows)) == (3, 0)
    assert sum(row["what happens"].startswith("✓") for row in rows) == 4


def test_only_guess_policy_sends_message():
    assert [row["the message went to"] for row in message_mom()] == ["Jun's mom", *["nobody"] * 2]


def test_unknown_tool_name_raises():
    with pytest.raises(ValueError, match=r"Unknown tool 'menu'.*get_menu"):
        try_tools(["menu"])


def test_choices_are_scored_against_the_sent_tool_names():
    rows = asyncio.run(compare_descriptions(ScriptedModel([ToolCall("tool_2", {})])))
    assert [row["correct"] for row in rows] == ["0 of 9", "0 of 9", "3 of 9", "3 of 9"]


def test_recorded_choices_match_lesson_text_and_are_not_truncated():
    rows = asyncio.run(compare_descriptions())
    assert [row["correct"] for row in rows] == ["8 of 9", "9 of 9", "8 of 9", "9 of 9"]
    exchanges = RecordedModel(CHOICES_RECORDING).recording.exchanges.values()
    assert not any(exchange.reply.cut_off for exchange in exchanges)


def test_lesson_shows_the_recorded_descriptions():
    path = Path(__file__).parents[3] / "notebooks/07_designing_tool_sets.ipynb"
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    source = "".join(line for cell in cells for line in cell["source"])
    for descriptions in DESCRIPTIONS.values():
        assert all(f'"{name}": "{text}"' in source for name, text in descriptions.items())
