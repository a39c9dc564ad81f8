import asyncio

import pytest

from toolkit import Agent, Dispatcher, Message, ToolSpec
from toolkit.models import KeywordModel
from toolkit.models.keyword import ENGLISH_ONLY_MESSAGE, is_non_latin_text
from toolkit.worlds.cafe import Cafe


def test_matching_uses_stems_case_folding_and_synonyms():
    tools = {"menu": "Lists prices.", "table": "Books a table."}
    assert KeywordModel().choose("BOOKING, please", tools) == "table"
    assert KeywordModel().choose("What does it cost?", tools) is None
    assert KeywordModel(synonyms=["price cost"]).choose("What does it cost?", tools) == "menu"


def test_tie_or_stop_words_select_no_tool():
    assert KeywordModel().choose("table", {"a": "A table.", "b": "The table."}) is None
    assert KeywordModel().choose("Is it for me?", {"a": "It is for me."}) is None
    assert KeywordModel().choose("table", {}) is None


@pytest.mark.parametrize(
    "ending",
    [". Not for rain.", ", not rain", " but never rain", ". Don’t use for rain", "; rain: get_sky"],
)
def test_excluded_words_do_not_match_and_break_ties(ending):
    tools = {"book": f"Terrace tables{ending}", "get_sky": "Over the terrace."}
    assert KeywordModel().choose("rain", tools) is None
    assert KeywordModel().choose("rain on the terrace", tools) == "get_sky"


def test_negation_inside_clause_excludes_nothing():
    assert KeywordModel().choose("parcel", {"a": "Use if a parcel has not come."}) == "a"


def test_agent_runs_selected_tool():
    model = KeywordModel(arguments={"get_stock": {"sku": "B"}})
    agent = Agent(model, Dispatcher(Cafe().tools("get_stock", "order_status")))
    run = asyncio.run(agent.run("Any mugs in stock?"))
    assert (run.status, run.responses[0].value["stock"]) == ("finished", 7)
    assert asyncio.run(agent.run("Hello")).responses == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("상품의 재고를 확인합니다.", True),
        ("SKU 재고 확인. 주문은 order_status, get_menu", True),
        ("在庫を確認する", True),
        ("Check the café's stock of 김치.", False),
        ("Ｓｔｏｃｋ", False),
        ("12 ☕", False),
    ],
)
def test_non_latin_text_is_detected(text, expected):
    assert is_non_latin_text(text) == expected


@pytest.mark.parametrize(
    ("request_text", "description"), [("재고 있나요?", "Count stock."), ("Any stock?", "재고 확인")]
)
def test_unmatched_korean_text_reports_english_only(request_text, description):
    specs = [ToolSpec("get_stock", description, {})]
    reply = asyncio.run(KeywordModel().reply([Message("user", request_text)], specs))
    assert ENGLISH_ONLY_MESSAGE in reply.text
