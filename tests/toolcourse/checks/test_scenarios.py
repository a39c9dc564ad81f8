"""The feedback for a support agent that fails a scenario."""

import pytest

from toolkit import Agent, Dispatcher, tool
from toolkit.course import assess


@pytest.mark.parametrize("effect", ["read", "write"])
def test_failed_tool_call_suggests_the_response_exception(effect):
    @tool(effect=effect)
    def get_stock(sku: str) -> int:
        raise KeyError(sku)

    def build_agent(cafe, model, ask):
        async def serve(request):
            return (await Agent(model, Dispatcher([get_stock])).run(request.text)).text

        return serve

    verdict = assess("support_desk", build_agent)
    assert verdict.feedback_id == "guest_stock_blocked"
    assert "`exception`" in verdict.suggestion


def test_rejection_without_a_failed_call_has_no_suggestion():
    verdict = assess("support_desk", lambda cafe, model, ask: lambda request: "The tool failed.")
    assert (verdict.feedback_id, verdict.suggestion) == ("guest_stock_blocked", "")
